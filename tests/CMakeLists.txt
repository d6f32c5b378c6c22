# The first python3 on the path, so that an active environment counts.
find_program(Python3_EXECUTABLE python3 NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH
             DOC "Python with pytest, NumPy and h5py, for the system tests")

# The tests of the GPU's LZ4 decoders compress their data with liblz4.
get_target_property(H5SIFT_HAS_LZ4 hs_with_lz4 INTERFACE_COMPILE_DEFINITIONS)

foreach(folder unit emulation system python fuzz bench)
  add_subdirectory(${folder})
endforeach()
