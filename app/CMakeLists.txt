add_executable(h5sift-program array.c bars.c explain.c failure.c files.c gnuplot.c help.c launch.c
               listing.c main.c numbers.c options.c plot.c print.c progress.c report.c selection.c
               session.c signals.c suggest.c summary.c table.c text.c values.c)
set_target_properties(h5sift-program PROPERTIES OUTPUT_NAME h5sift)
target_link_libraries(h5sift-program PRIVATE h5sift MPI::MPI_C m ${CMAKE_DL_LIBS})
if(H5SIFT_SANITIZE)
  target_compile_definitions(h5sift-program PRIVATE H5SIFT_SANITIZED)
endif()
