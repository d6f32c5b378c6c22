# Adds run-time compilation to a GPU backend, which will look for NVRTC in `nvrtc_folder` first.
function(h5sift_add_kernel_compiler target nvrtc_folder)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${root}/kernels/common/*.h
       ${root}/kernels/cuda/device/*.h ${root}/kernels/cuda/device/*.cuh)
  list(APPEND headers ${root}/lib/base/integers.h)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/headers.c)
  add_custom_command(OUTPUT ${embedded} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DHEADERS=${headers}" -DOUTPUT=${embedded}
            -P ${here}/embed.cmake
    DEPENDS ${headers} ${here}/embed.cmake ${here}/standard.h)
  target_sources(${target} PRIVATE ${embedded} ${here}/background.c ${here}/disk_cache.c
                 ${here}/driver.c ${here}/kernel.c ${here}/locate.c ${here}/log.c ${here}/nvrtc.c)
  set_source_files_properties(${here}/locate.c PROPERTIES
                              COMPILE_DEFINITIONS HS_NVRTC_FOLDER="${nvrtc_folder}")
  target_link_libraries(${target} PUBLIC ${CMAKE_DL_LIBS})
endfunction()
