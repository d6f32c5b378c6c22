# The Python package, from the source tree, on the library of this build.
if(H5SIFT_SANITIZE OR NOT TARGET h5sift) # Python cannot load a library that has sanitizers.
  return()
endif()

function(h5sift_python_test name label)
  add_test(NAME python.${name}
           COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/launch.py
                   $<TARGET_FILE:h5sift> "${MPIEXEC_EXECUTABLE}" ${ARGN})
  set_tests_properties(python.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

h5sift_python_test(alone system 1 test_arrays.py test_lifetimes.py test_results.py)
h5sift_python_test(gpu gpu 1 test_gpu.py)
if(H5SIFT_MPI)
  h5sift_python_test(n1 system 1 test_ranks.py)
  h5sift_python_test(n3 system 3 test_ranks.py)
endif()
