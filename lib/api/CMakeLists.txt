# The tests link these objects with an emulated GPU too.
add_library(hs_api OBJECT
  bind.c join.c communicator.c dry_run.c listing.c planned_reads.c prepare.c preview.c
  query.c run.c settings.c
  results/dates.c results/deferred.c results/report.c results/results.c results/values.c results/warnings.c
  results/contents.c results/take.c results/write.c state/interrupt.c state/loan.c
  state/bindings.c state/call.c state/host.c state/outcome.c state/spilled.c
  steps/series.c steps/spare_rows.c steps/tracks.c)
target_compile_definitions(hs_api PRIVATE H5SIFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(hs_api PUBLIC hs_run)
if(H5SIFT_MPI)
  target_link_libraries(hs_api PUBLIC MPI::MPI_C)
else()
  set_source_files_properties(communicator.c PROPERTIES COMPILE_DEFINITIONS HS_WITHOUT_MPI)
endif()

add_library(h5sift SHARED)
add_library(h5sift::h5sift ALIAS h5sift)
target_include_directories(h5sift PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include>)
target_link_libraries(h5sift PRIVATE hs_api hs_run hs_cuda)
