add_executable(h5sift-sample sample.c)
target_link_libraries(h5sift-sample PRIVATE hdf5::hdf5 m)

if(H5SIFT_MPI)
  add_executable(h5sift-in-situ in_situ.c)
  target_link_libraries(h5sift-in-situ PRIVATE h5sift MPI::MPI_C m)
endif()
