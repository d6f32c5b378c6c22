find_package(ZLIB REQUIRED)

h5sift_module(output
  SOURCES
    deliver.c destination.c dimensions.c draft.c driver.c journal.c layout.c placement.c publish.c
    spill_pool.c store.c written_attributes.c
    compress/compress.c compress/encoder.c compress/queue.c
    objects/attributes.c objects/datasets.c objects/scales.c objects/types.c
  USES hs_base hs_comm)
target_link_libraries(hs_output PRIVATE hs_hdf5 ZLIB::ZLIB hs_with_libdeflate)
