# What `cmake --install` and CPack deliver. The installed tree can be moved.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(python.cmake)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Within a major version the interface only grows.
set_target_properties(h5sift PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

# The program finds the library beside it, and both find MPI and HDF5 where the build did.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET h5sift-program APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_target_properties(h5sift h5sift-program h5sift-sample PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/h5sift)
install(TARGETS h5sift EXPORT h5sift INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET h5sift_fortran)
  set(module_dir ${CMAKE_INSTALL_LIBDIR}/h5sift/fortran) # .mod files belong to one compiler
  install(TARGETS h5sift_fortran EXPORT h5sift INCLUDES DESTINATION ${module_dir})
  install(DIRECTORY $<TARGET_PROPERTY:h5sift_fortran,Fortran_MODULE_DIRECTORY>/
          DESTINATION ${module_dir})
endif()
install(TARGETS h5sift-program h5sift-sample)
install(FILES ../include/h5sift.h TYPE INCLUDE)
if(H5SIFT_MPI)
  install(FILES ../include/h5sift_mpi.h TYPE INCLUDE)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/docs/h5sift.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC PATTERN *.1 EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/inputs TYPE DOC FILES_MATCHING PATTERN *.sift
        PATTERN in_situ.c PATTERN *.f90)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/jobs TYPE DOC USE_SOURCE_PERMISSIONS FILES_MATCHING
        PATTERN *.sbatch PATTERN scaling)

install(EXPORT h5sift NAMESPACE h5sift:: FILE h5sift-config.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(h5sift-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/h5sift-config-version.cmake DESTINATION ${cmake_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(h5sift.pc.in h5sift.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/h5sift.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_CONTACT "The h5sift developers" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION "One read of the input feeds any number of selections, histograms and
statistics, in bounded memory. Holds the program, the library and its headers.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin, gnuplot-nox | gnuplot")
  set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
      GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  include(CPack)
endif()
