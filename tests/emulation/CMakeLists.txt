# The GPU backend's own source, run on the host. It needs a C++ compiler, but no CUDA.
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER OR (H5SIFT_SANITIZE AND NOT H5SIFT_FUZZ)) # they do not follow fibers
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(cxx_flags -O1 -ffp-contract=off -fno-strict-aliasing -Wall -Wextra -Wno-unknown-pragmas
    $<$<BOOL:${H5SIFT_WERROR}>:-Werror>
    # A GPU does not forgive an unaligned access.
    -fsanitize=alignment -fsanitize-undefined-trap-on-error)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

set(cuda_dir ${PROJECT_SOURCE_DIR}/kernels/cuda)
include(${cuda_dir}/sources.cmake)
list(TRANSFORM cuda_host_sources PREPEND ${cuda_dir}/)
list(TRANSFORM cuda_kernel_sources PREPEND ${cuda_dir}/)
set_source_files_properties(${cuda_kernel_sources} PROPERTIES LANGUAGE CXX)
h5sift_module(emulated SOURCES driver.cpp fibers.cpp runtime.cpp ${cuda_host_sources}
              ${cuda_kernel_sources} USES hs_base)
target_include_directories(hs_emulated PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# Generated kernels are compiled for the host too, and call the fibers of the program that loads them.
include(${cuda_dir}/compile/compile.cmake)
h5sift_add_kernel_compiler(hs_emulated ${CMAKE_CURRENT_BINARY_DIR})
add_library(emulated_nvrtc SHARED nvrtc.cpp)
set_target_properties(emulated_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
target_compile_definitions(emulated_nvrtc PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           EMULATION_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(hs_emulated emulated_nvrtc)
target_link_options(hs_emulated INTERFACE -rdynamic)

if(H5SIFT_FUZZ) # only the decoders are watched, and not their stack
  target_compile_options(hs_emulated PRIVATE -fno-sanitize=all)
  set_source_files_properties(${cuda_dir}/decode/filters.cu ${cuda_dir}/decode/inflate.cu
                              ${cuda_dir}/decode/lz4.cu PROPERTIES COMPILE_OPTIONS
                              "${sanitize};-fsanitize=fuzzer-no-link;-mllvm;-asan-stack=0")
  return()
endif()

# A unit test of the GPU, as test_NAME_emulated.
function(h5sift_emulated_test name)
  add_executable(test_${name}_emulated ../unit/test_${name}.c)
  target_link_libraries(test_${name}_emulated PRIVATE ${ARGN} hs_emulated)
  set_target_properties(test_${name}_emulated PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# A test runs on generated kernels, unless its name says otherwise.
function(h5sift_emulated_run name shared_kib)
  add_test(NAME emulated.${name} COMMAND ${ARGN})
  set(kernels compiled)
  if(name MATCHES interpreted)
    set(kernels interpreted)
  endif()
  set(settings H5SIFT_EMULATED_SHARED_KIB=${shared_kib} H5SIFT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache
      H5SIFT_KERNELS=${kernels})
  set_tests_properties(emulated.${name} PROPERTIES LABELS emulated TIMEOUT 600
                       ENVIRONMENT "${settings}")
endfunction()

h5sift_emulated_test(backend hs_backend_trials)
h5sift_emulated_run(backend.interpreted.hopper 227 test_backend_emulated gpu 200 1)
h5sift_emulated_run(backend.interpreted.turing 64 test_backend_emulated gpu 200 1001)
h5sift_emulated_run(backend.hopper 227 test_backend_emulated gpu 10 1)
h5sift_emulated_run(backend.turing 64 test_backend_emulated gpu 10 1001)
find_package(ZLIB REQUIRED)
h5sift_emulated_test(inflate hs_input ZLIB::ZLIB)
h5sift_emulated_run(inflate 64 test_inflate_emulated)
if(H5SIFT_HAS_LZ4)
  h5sift_emulated_test(lz4 hs_input hs_with_lz4 hs_with_blosc ZLIB::ZLIB)
  h5sift_emulated_run(lz4 64 test_lz4_emulated)
endif()
h5sift_emulated_test(compile)
h5sift_emulated_run(compile 64 test_compile_emulated)
h5sift_emulated_test(locate)
h5sift_emulated_run(locate 64 test_locate_emulated)
h5sift_emulated_test(kernels)
h5sift_emulated_run(kernels 64 test_kernels_emulated)

# The emulation must catch these faults. Each is planted in a copy of a kernel, which then takes the
# place of the library's.
function(h5sift_planted_fault name part kernel right wrong)
  file(READ ${cuda_dir}/${kernel}.cu source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cuda_dir}/${kernel}.cu)
  string(REPLACE "${right}" "${wrong}" faulty "${source}")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${faulty}" @ONLY)
  add_executable(${name} ../unit/test_kernels.c ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE hs_emulated)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  h5sift_emulated_run(catches.${name} 64 ${name} ${part})
  set_tests_properties(emulated.catches.${name} PROPERTIES PASS_REGULAR_EXPRESSION "failed: ")
endfunction()

h5sift_planted_fault(deleted_barrier sum generate/partials "hs_sync_block();" "")
h5sift_planted_fault(interpreted_skipped_shuffle filter interpret/gather
                     "count = hs_shuffle(through, HS_WARP - 1);"
                     "count = hs_lane_id() < 31 ? hs_shuffle(through, 31) : through;")

# The whole program, so that the pipeline that feeds a GPU is tested too.
if(NOT TARGET h5sift)
  return()
endif()
add_executable(h5sift-emulated)
target_link_libraries(h5sift-emulated PRIVATE hs_app hs_api hs_run hs_emulated)

# The public API on device arrays.
get_target_property(api_sources test_api SOURCES)
list(TRANSFORM api_sources PREPEND ../unit/)
add_executable(test_api_emulated ${api_sources})
target_compile_definitions(test_api_emulated PRIVATE TEST_WITH_CUDA TEST_WITHOUT_COUNTING)
target_link_libraries(test_api_emulated PRIVATE hs_api hs_run hs_emulated)
set_target_properties(test_api_emulated PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
h5sift_emulated_run(api 227 test_api_emulated alone gpu)
h5sift_emulated_run(api.steps.interpreted 227 test_api_emulated alone gpu steps)
h5sift_emulated_run(api.steps.interpreted.n4 227 ${MPIEXEC_EXECUTABLE} -n 4
                    $<TARGET_FILE:test_api_emulated> mpi gpu steps)
get_directory_property(mpi_settings DIRECTORY ../unit DEFINITION mpi_settings)
set_property(TEST emulated.api.steps.interpreted.n4 APPEND PROPERTY ENVIRONMENT ${mpi_settings}
             H5SIFT_TRIALS=4)
