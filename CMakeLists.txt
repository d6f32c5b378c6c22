cmake_minimum_required(VERSION 3.22)
project(h5sift VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Filters, histograms and reduces HDF5 data across MPI ranks and GPUs")

option(H5SIFT_CUDA "Build the GPU backend if there is a CUDA toolkit" ON)
option(H5SIFT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(H5SIFT_WERROR "Treat warnings as errors" OFF)
option(H5SIFT_FUZZ "Build the fuzz targets with libFuzzer, which needs clang" OFF)
set(H5SIFT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 1.10.8 REQUIRED COMPONENTS C)
if(HDF5_IS_PARALLEL) # its header includes mpi.h
  foreach(target HDF5::HDF5 hdf5::hdf5)
    target_link_libraries(${target} INTERFACE MPI::MPI_C)
  endforeach()
endif()

if(H5SIFT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(H5SIFT_CUDA AND CMAKE_CUDA_COMPILER)
  # A language cannot be disabled once it is enabled, so the compiler itself is asked first.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE cuda_banner)
  if(cuda_banner MATCHES "release ([0-9]+\\.[0-9]+)" AND CMAKE_MATCH_1 VERSION_LESS 12)
    message(WARNING "Building without the GPU backend, which needs CUDA 12 or later: "
                    "${CMAKE_CUDA_COMPILER} is CUDA ${CMAKE_MATCH_1}.")
    set(H5SIFT_CUDA OFF)
  endif()
endif()
if(H5SIFT_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Turing, Ampere, Ada and Hopper; the driver compiles the PTX for later ones.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_LINKER_PREFERENCE_PROPAGATES OFF) # programs are linked as C
endif()

# The same bits on every device: nothing is fused or reordered.
set(c_flags -ffp-contract=off -fno-math-errno -fno-trapping-math
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
    -Wmissing-prototypes -Wvla -Wformat=2 $<$<BOOL:${H5SIFT_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>" $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
add_compile_definitions(_GNU_SOURCE)
if(H5SIFT_SANITIZE)
  set(sanitize -fsanitize=${H5SIFT_SANITIZE} -fno-sanitize-recover=all -g)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
  add_link_options(${sanitize})
endif()
if(H5SIFT_FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

# A module is a static library of one folder. The modules that it may call follow USES.
function(h5sift_module name)
  cmake_parse_arguments(MODULE "" "" "SOURCES;USES" ${ARGN})
  add_library(hs_${name} STATIC ${MODULE_SOURCES})
  target_include_directories(hs_${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/kernels)
  target_link_libraries(hs_${name} PUBLIC ${MODULE_USES})
endfunction()

if(H5SIFT_TESTS)
  enable_testing()
endif()
foreach(folder lib/base lib/data kernels/cpu kernels/cuda lib/query lib/plan lib/comm lib/hdf5
        lib/input lib/output lib/run lib/api app inputs lib/package)
  add_subdirectory(${folder})
endforeach()
if(H5SIFT_TESTS)
  add_subdirectory(tests)
endif()
