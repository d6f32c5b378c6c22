find_package(ZLIB REQUIRED)

h5sift_module(input
  SOURCES
    catalog/attribute.c catalog/catalog.c catalog/digest.c catalog/file_list.c catalog/join.c
    catalog/all_columns.c catalog/formats.c catalog/matches.c
    catalog/join_rule.c catalog/listing.c catalog/metadata_exchange.c catalog/order.c
    catalog/reconcile.c catalog/stack.c
    catalog/cf/annotate.c catalog/cf/attributes.c catalog/cf/labels.c catalog/cf/related.c
    catalog/cf/strings.c
    codec/blocks.c codec/bytes.c codec/codecs.c codec/decoder.c codec/device_encoding.c
    codec/lzf.c
    hdf5/access.c hdf5/attributes.c hdf5/crash_context.c hdf5/dataset_io.c hdf5/describe.c
    hdf5/dimensions.c hdf5/filters.c hdf5/format.c hdf5/links.c hdf5/global_heap.c
    hdf5/matlab.c hdf5/metadata.c hdf5/samples.c
    hdf5/strings.c hdf5/types.c hdf5/virtual/boxes.c hdf5/virtual/mappings.c
    hdf5/chunk_index/btree1.c hdf5/chunk_index/index.c hdf5/chunk_index/map.c
    hdf5/chunk_index/root.c hdf5/chunk_index/validate.c
    hdf5/pandas/columns.c hdf5/pandas/frame.c hdf5/pandas/pickle.c
    model/byte_order.c model/conventions.c model/convert.c model/coordinate_sample.c model/object.c
    model/coordinate_values.c model/outline.c model/paths.c model/serialize.c model/stamps.c
    netcdf3/format.c netcdf3/header.c netcdf3/placement.c
    read/fallback.c read/mapped_parts.c read/part.c read/pieces.c read/plain_file.c read/pool.c
    read/reader.c
    read/source.c read/storage.c read/transfer.c
    read/chunked/block_transfer.c read/chunked/cache.c read/chunked/chunks.c
    read/chunked/open_chunks.c read/chunked/spill.c read/chunked/stored_chunks.c
    read/copies/gathered.c read/copies/shared_cache.c read/copies/staged_copy.c
    read/mapping/mapped_view.c read/mapping/mmap.c
  USES hs_data hs_comm hs_hdf5 ZLIB::ZLIB)

if(H5SIFT_SANITIZE MATCHES thread)
  target_compile_definitions(hs_input PRIVATE HS_ONE_INSTRUCTION_SET)
endif()

# Each codec is optional. Without one, its chunks are left to HDF5's plugins; deflate falls back to
# zlib. LZF needs no library.
set(H5SIFT_WITHOUT "" CACHE STRING "Codec libraries to leave out: libdeflate;zstd;lz4;blosc")
# The target hs_with_NAME gives its user the library and the macro HS_HAVE_NAME, or nothing.
function(h5sift_codec name header library)
  string(TOUPPER ${name} upper)
  add_library(hs_with_${name} INTERFACE)
  target_link_libraries(hs_input PRIVATE hs_with_${name})
  find_path(H5SIFT_${upper}_INCLUDE ${header} PATH_SUFFIXES lib${library})
  find_library(H5SIFT_${upper}_LIBRARY ${library})
  mark_as_advanced(H5SIFT_${upper}_INCLUDE H5SIFT_${upper}_LIBRARY)
  if(H5SIFT_${upper}_INCLUDE AND H5SIFT_${upper}_LIBRARY AND NOT name IN_LIST H5SIFT_WITHOUT)
    target_include_directories(hs_with_${name} SYSTEM INTERFACE ${H5SIFT_${upper}_INCLUDE})
    target_link_libraries(hs_with_${name} INTERFACE ${H5SIFT_${upper}_LIBRARY})
    target_compile_definitions(hs_with_${name} INTERFACE HS_HAVE_${upper})
  else()
    message(STATUS "h5sift: building without ${name}")
  endif()
endfunction()
h5sift_codec(libdeflate libdeflate.h deflate)
h5sift_codec(zstd zstd.h zstd)
h5sift_codec(lz4 lz4.h lz4)
h5sift_codec(blosc blosc.h blosc)
