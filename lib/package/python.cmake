# What the Python package holds beside its modules. A wheel has no symbolic links, so the library
# has one name, without a version.
set_property(TARGET h5sift-program APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(h5sift h5sift-program h5sift-sample PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS h5sift h5sift-program h5sift-sample
        LIBRARY DESTINATION h5sift/lib RUNTIME DESTINATION h5sift/bin)
