"""The commands that pip installs, which become the programs inside the package h5sift.

This is a package of its own because importing h5sift, and with it NumPy, takes longer than a small
job does.
"""

import os
import signal
import sys
from importlib.util import find_spec


def folder_in(package: str, folder: str) -> str | None:
    """Returns the path of a folder in an installed package, without importing the package."""
    spec = find_spec(package)
    places = (spec and spec.submodule_search_locations) or []
    return next(filter(os.path.isdir, (os.path.join(place, folder) for place in places)), None)


def plugin_folder() -> str | None:
    """Returns the folder of hdf5plugin's filters, if that package is installed."""
    return folder_in("hdf5plugin", "plugins")


def execute(name: str) -> None:
    programs = folder_in("h5sift", "bin")
    if not programs:
        sys.exit(f"{name}: the Python package has no programs; install it with pip")
    if plugins := plugin_folder():
        own = os.environ.get("HDF5_PLUGIN_PATH")
        os.environ["HDF5_PLUGIN_PATH"] = f"{own}:{plugins}" if own else plugins
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(programs, name), [name, *sys.argv[1:]])


def h5sift() -> None:
    execute("h5sift")


def sample() -> None:
    execute("h5sift-sample")
