add_executable(h5sift-sample sample.c)
target_link_libraries(h5sift-sample PRIVATE hdf5::hdf5 m)
