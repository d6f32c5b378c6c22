"""Filters, histograms and reductions of HDF5 and NetCDF files, and of arrays in memory.

    r = h5sift.run("m = mean(t) over time; hot = select x where e > cut", "run_*.nc", cut=5.0)
    r["m"], r["hot"]["x"], r.to_xarray()

`run` runs statements once, a `Query` runs them many times, and `datasets` lists a file.
"""

from ._c import library as _library
from ._datasets import Dataset, Listing, datasets
from ._device import DeviceArray
from ._progress import Progress
from ._query import Query, QueryWarning, run
from ._results import Results, Selection
from ._sources import Replicated

__version__: str = _library.h5sift_version().decode()

__all__ = [
    "Dataset",
    "DeviceArray",
    "Listing",
    "Progress",
    "Query",
    "QueryWarning",
    "Replicated",
    "Results",
    "Selection",
    "datasets",
    "run",
]
