h5sift_module(hdf5 SOURCES scope.c USES hs_base HDF5::HDF5)

# A parallel HDF5's headers include mpi.h.
if(HDF5_IS_PARALLEL)
  target_link_libraries(hs_hdf5 PUBLIC MPI::MPI_C)
endif()
