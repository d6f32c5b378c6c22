# The public API and the in-situ example: alone and across ranks, on host and device arrays.
h5sift_unit_test(api h5sift MPI::MPI_C m ${CMAKE_DL_LIBS})
target_sources(test_api PRIVATE api_allocations.c api_blocks.c api_cells.c api_main.c api_mistakes.c
               api_steps.c api_taking.c)
if(H5SIFT_SANITIZE)
  target_compile_definitions(test_api PRIVATE TEST_WITHOUT_COUNTING)
endif()
if(CMAKE_CUDA_COMPILER_LOADED)
  find_package(CUDAToolkit REQUIRED)
  target_compile_definitions(test_api PRIVATE TEST_WITH_CUDA)
  target_link_libraries(test_api PRIVATE CUDA::cudart_static)
endif()

set(on_ranks ${MPIEXEC_EXECUTABLE} -n)
add_test(NAME unit.api.n2 COMMAND ${on_ranks} 2 $<TARGET_FILE:test_api> mpi)
add_test(NAME unit.api.n4 COMMAND ${on_ranks} 4 $<TARGET_FILE:test_api> mpi)
add_test(NAME unit.api.tiny_tiles COMMAND test_api)
add_test(NAME unit.in_situ COMMAND ${on_ranks} 3 $<TARGET_FILE:h5sift-in-situ> in_situ.h5)
add_test(NAME unit.api.gpu COMMAND test_api alone gpu)
add_test(NAME unit.api.gpu.n4 COMMAND ${on_ranks} 4 $<TARGET_FILE:test_api> mpi gpu)
set_tests_properties(unit.api.n2 unit.api.n4 unit.in_situ PROPERTIES
                     LABELS unit TIMEOUT 300 ENVIRONMENT "${mpi_settings}")
set_tests_properties(unit.api.tiny_tiles PROPERTIES LABELS unit ENVIRONMENT H5SIFT_TILE_BYTES=512)
add_test(NAME unit.api.steps COMMAND test_api alone cpu steps)
set_tests_properties(unit.api.steps PROPERTIES LABELS unit)
foreach(ranks 2 3 4 7)
  add_test(NAME unit.api.steps.n${ranks}
           COMMAND ${on_ranks} ${ranks} $<TARGET_FILE:test_api> mpi cpu steps)
  set_tests_properties(unit.api.steps.n${ranks} PROPERTIES
                       LABELS unit TIMEOUT 300 ENVIRONMENT "${mpi_settings}")
endforeach()
set_property(TEST unit.api.steps.n3 APPEND PROPERTY ENVIRONMENT H5SIFT_TILE_BYTES=256)
add_test(NAME unit.api.steps.gpu.n4 COMMAND ${on_ranks} 4 $<TARGET_FILE:test_api> mpi gpu steps)
# Device buffers need the transports that a site's MPI chooses for itself.
set(gpu_settings ${mpi_settings})
list(FILTER gpu_settings EXCLUDE REGEX "_(pml|btl)=")
set_tests_properties(unit.api.gpu unit.api.gpu.n4 unit.api.steps.gpu.n4 PROPERTIES
                     LABELS gpu SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT "${gpu_settings}")
# Each trial compiles a dozen kernels.
set_property(TEST unit.api.steps.gpu.n4 APPEND PROPERTY ENVIRONMENT H5SIFT_TRIALS=3)
