# Benchmarks are built with the tests, but are not tests: nothing here has a time limit to meet.

set(H5SIFT_BENCHMARK_ARCHITECTURES "" CACHE STRING
    "CUDA architectures of the benchmarks' own kernels, if not those of the library")
if(H5SIFT_BENCHMARK_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES ${H5SIFT_BENCHMARK_ARCHITECTURES})
endif()

add_executable(bench-steps steps.c)
target_link_libraries(bench-steps PRIVATE h5sift)

if(CMAKE_CUDA_COMPILER_LOADED AND H5SIFT_HAS_LZ4)
  find_package(ZLIB REQUIRED)
  add_executable(bench-decode bench_decode.cu)
  target_link_libraries(bench-decode PRIVATE hs_cuda hs_with_lz4 ZLIB::ZLIB)
  find_path(NVCOMP_INCLUDE_DIR nvcomp/deflate.h)
  find_library(NVCOMP_LIBRARY nvcomp)
  if(NVCOMP_INCLUDE_DIR AND NVCOMP_LIBRARY)
    target_compile_definitions(bench-decode PRIVATE HS_HAVE_NVCOMP)
    target_include_directories(bench-decode SYSTEM PRIVATE ${NVCOMP_INCLUDE_DIR})
    target_link_libraries(bench-decode PRIVATE ${NVCOMP_LIBRARY})
  endif()
endif()

if(CMAKE_CUDA_COMPILER_LOADED)
  add_executable(bench-kernels kernels/histograms.cu kernels/main.cu kernels/selections.cu
                 kernels/sums.cu)
  target_link_libraries(bench-kernels PRIVATE h5sift)
  set_target_properties(bench-kernels PROPERTIES CUDA_STANDARD 17)
endif()
