# The tests link these objects with an emulated GPU too.
add_library(hs_app OBJECT
  advice.c help.c main.c session.c suggest.c
  plot/gnuplot.c plot/picture.c plot/plot.c plot/scale.c plot/script.c
  print/array.c print/axis.c print/bars.c print/listing.c print/plan.c print/progress.c
  print/report.c print/results.c print/selection.c print/summary.c print/table.c
  support/failure.c support/files.c support/launch.c support/numbers.c
  support/options.c support/signals.c support/text.c support/values.c
  support/warnings.c)
target_include_directories(hs_app PRIVATE . ${PROJECT_SOURCE_DIR}/lib/include)
target_link_libraries(hs_app PUBLIC hs_base m ${CMAKE_DL_LIBS})
if(H5SIFT_MPI)
  target_sources(hs_app PRIVATE support/open_mpi.c support/ranks.c ucx.c)
  target_link_libraries(hs_app PUBLIC MPI::MPI_C)
else()
  target_sources(hs_app PRIVATE support/ranks_absent.c)
endif()
if(H5SIFT_SANITIZE)
  target_compile_definitions(hs_app PRIVATE H5SIFT_SANITIZED)
endif()

add_executable(h5sift-program)
set_target_properties(h5sift-program PROPERTIES OUTPUT_NAME h5sift)
target_link_libraries(h5sift-program PRIVATE hs_app h5sift)
