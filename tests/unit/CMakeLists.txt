# test_NAME.c, linked with the modules that follow its name.
function(h5sift_unit_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit SKIP_RETURN_CODE 77)
  # Its main must begin with check_arguments.
  add_test(NAME unit.${name}.unknown_part
           COMMAND sh -c [[test $("$0" no-such-part >&2 || echo $?) = 2]] $<TARGET_FILE:test_${name}>)
  set_tests_properties(unit.${name}.unknown_part PROPERTIES LABELS unit)
endfunction()

set(mpi_settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
    OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
    LSAN_OPTIONS=detect_leaks=0) # MPI's own; ours show when the test runs alone

# A test that uses ranks.h: alone, and under mpiexec with each of these counts of ranks.
function(h5sift_mpi_test name)
  h5sift_unit_test(${name} hs_output MPI::MPI_C HDF5::HDF5)
  foreach(ranks ${ARGN})
    add_test(NAME unit.${name}.n${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:test_${name}> mpi)
    set_tests_properties(unit.${name}.n${ranks} PROPERTIES
                         LABELS unit TIMEOUT 300 ENVIRONMENT "${mpi_settings}")
  endforeach()
endfunction()

h5sift_mpi_test(comm 1 2 3 7)
h5sift_mpi_test(store 3)
h5sift_mpi_test(publish 2 3 7)
h5sift_unit_test(limits hs_comm)
h5sift_unit_test(gpus hs_comm)

include(api.cmake)
if(TARGET h5sift_fortran)
  add_executable(test_fortran test_fortran.f90)
  target_link_libraries(test_fortran PRIVATE h5sift::fortran)
  set_target_properties(test_fortran PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.fortran COMMAND test_fortran)
  set_tests_properties(unit.fortran PROPERTIES LABELS unit)
endif()

h5sift_unit_test(functions hs_base m)
h5sift_unit_test(plan hs_plan)

# Any backend against a scalar reference: here the CPU, with each instruction set that it has.
add_library(hs_backend_trials STATIC backend/data.c backend/reference.c backend/scans.c)
target_link_libraries(hs_backend_trials PUBLIC hs_cpu)
h5sift_unit_test(backend hs_backend_trials hs_cuda)
h5sift_unit_test(bins hs_cpu)
h5sift_unit_test(exact hs_base)
# Those take the best set, so AVX2 needs tests of its own only on a machine with AVX-512.
file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512 LIMIT_COUNT 1)
set(lower_sets portable)
if(has_avx512)
  list(APPEND lower_sets avx2)
endif()
foreach(isa ${lower_sets})
  add_test(NAME unit.backend.${isa} COMMAND test_backend)
  add_test(NAME unit.bins.${isa} COMMAND test_bins)
  set_tests_properties(unit.backend.${isa} unit.bins.${isa} PROPERTIES
                       LABELS unit ENVIRONMENT H5SIFT_ISA=${isa})
endforeach()

h5sift_unit_test(bytes hs_input)
h5sift_unit_test(reader hs_input)
# The GPU's kernels. tests/emulation runs the same tests without one.
h5sift_unit_test(kernels hs_cuda)
add_test(NAME unit.kernels.huge COMMAND test_kernels huge)
add_test(NAME unit.backend.gpu COMMAND test_backend gpu 300)
set(compiled_tests unit.kernels unit.kernels.huge)
foreach(first RANGE 1 300 50) # The same trials, in parts, since each compiles its kernels.
  add_test(NAME unit.backend.gpu.compiled.${first} COMMAND test_backend gpu 50 ${first})
  list(APPEND compiled_tests unit.backend.gpu.compiled.${first})
endforeach()
set_tests_properties(${compiled_tests} unit.backend.gpu PROPERTIES
                     LABELS gpu SKIP_RETURN_CODE 77 TIMEOUT 300)
set_tests_properties(${compiled_tests} PROPERTIES
                     ENVIRONMENT "H5SIFT_KERNELS=compiled;H5SIFT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
set_tests_properties(unit.backend.gpu PROPERTIES ENVIRONMENT H5SIFT_KERNELS=interpreted)
h5sift_unit_test(disk_cache hs_base)
target_sources(test_disk_cache PRIVATE ${PROJECT_SOURCE_DIR}/kernels/cuda/compile/disk_cache.c)

find_package(ZLIB REQUIRED)
h5sift_unit_test(inflate hs_cuda hs_input ZLIB::ZLIB)
set_tests_properties(unit.inflate PROPERTIES LABELS gpu TIMEOUT 300)
if(H5SIFT_HAS_LZ4)
  h5sift_unit_test(lz4 hs_cuda hs_input hs_with_lz4 hs_with_blosc ZLIB::ZLIB)
  set_tests_properties(unit.lz4 PROPERTIES LABELS gpu TIMEOUT 300)
endif()
if(CMAKE_CUDA_COMPILER_LOADED)
  h5sift_unit_test(compile hs_cuda)
  set_tests_properties(unit.compile PROPERTIES LABELS gpu)
  add_executable(test_functions_gpu test_functions_gpu.cu)
  target_link_libraries(test_functions_gpu PRIVATE hs_base)
  target_compile_options(test_functions_gpu PRIVATE -Xcompiler=-ffp-contract=off)
  set_target_properties(test_functions_gpu PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.functions.gpu COMMAND test_functions_gpu)
  set_tests_properties(unit.functions.gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
endif()

h5sift_unit_test(text hs_base)
h5sift_unit_test(calendar hs_data)
h5sift_unit_test(parser hs_query)
h5sift_unit_test(programs hs_query)
