# Each test_NAME.py is system.NAME, and also system.NAME.gpu if it marks tests for the GPU.
function(h5sift_pytest name label program file)
  add_test(NAME ${name}
           COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${file}
                   --program=$<TARGET_FILE:${program}> --mpiexec=${MPIEXEC_EXECUTABLE} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${label}" SKIP_RETURN_CODE 77 TIMEOUT 1200)
endfunction()

if(H5SIFT_SANITIZE)
  set(options --sanitized --ranks=1,3)
endif()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file ${files})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "system.\\1" name ${file})
  file(STRINGS ${file} all_for_gpu REGEX "^pytestmark = pytest\\.mark\\.gpu_only")
  if(NOT all_for_gpu)
    h5sift_pytest(${name} system h5sift-program ${file} ${options})
  endif()
  file(STRINGS ${file} gpu_marks REGEX "mark\\.gpu")
  if(gpu_marks)
    h5sift_pytest(${name}.gpu gpu h5sift-program ${file} ${options} --device=gpu)
    if(NOT CMAKE_CUDA_COMPILER_LOADED)
      set_tests_properties(${name}.gpu PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
    endif()
  endif()
endforeach()

# The pipeline that feeds a GPU, with the kernels emulated on the host.
if(TARGET h5sift-emulated)
  foreach(name select histogram reduce pipeline gpu_decoding faults compiled_kernels)
    h5sift_pytest(system.${name}.emulated emulated h5sift-emulated
                  ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py --device=gpu --emulated --ranks=2)
  endforeach()
  # A lone rank finishes statistics and selects quantiles on its GPU.
  h5sift_pytest(system.pairs_and_quantiles.emulated emulated h5sift-emulated
                ${CMAKE_CURRENT_SOURCE_DIR}/test_pairs_and_quantiles.py --device=gpu --emulated
                --ranks=1)
endif()
