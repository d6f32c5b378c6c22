"""Finds the library, and the filter plugins for its HDF5."""

import ctypes
import os

from _h5sift_command import plugin_folder


def library_path() -> str:
    """Returns the package's own library, unless H5SIFT_LIBRARY names another."""
    own = os.path.join(os.path.dirname(__file__), "lib", "libh5sift.so")
    return os.environ.get("H5SIFT_LIBRARY") or own


def prepare(library: ctypes.CDLL) -> None:
    """Lets the library's HDF5 load hdf5plugin's filters, after those on HDF5_PLUGIN_PATH.

    A symbol that is looked up in the library comes from the HDF5 that it links, so h5py's and
    netCDF4's copies stay as they are. The plugins link no HDF5, and need none to decode.
    """
    if plugins := plugin_folder():
        # HDF5 1.10 ends its search at a folder that is missing, as its default one usually is.
        add = library.H5PLappend if os.environ.get("HDF5_PLUGIN_PATH") else library.H5PLprepend
        add(os.fsencode(plugins))
