"""Peers built on other libraries: python library_peers.py ENGINE INPUT OUTPUT

Each library has two ways to use several cores. The race counts the faster.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import h5py
import numpy as np

from peers import read_blocks
from synced_peers import sync

CORES = len(os.sched_getaffinity(0))


def weighted_histogram(own_threads, source, target):
    """With boost-histogram's own threads on large blocks, or a histogram for each of ours."""
    import boost_histogram as bh

    step, inner, outer = (2**23, CORES, 1) if own_threads else (2**18, None, CORES)

    def fill(part):
        axis = bh.axis.Regular(256, -4, 4, underflow=False, overflow=False)
        histogram = bh.Histogram(axis, axis, storage=bh.storage.Weight())
        columns = [file[name] for name in ("ux", "uy", "x")]
        for _, ux, uy, x in read_blocks(columns, step, (part, outer)):
            histogram.fill(ux, uy, weight=np.abs(x), threads=inner)
        return histogram

    with h5py.File(source) as file, ThreadPoolExecutor(outer) as pool:
        total = sum(pool.map(fill, range(outer)))
    with h5py.File(target, "w") as file:
        file.update(phases=total.values(), phases_sumw2=total.variances())


def climatology(scheduler, source, target):
    """Dask's threads take turns in HDF5; its processes pay to pass arrays instead."""
    import flox.xarray
    import xarray as xr

    with xr.open_dataset(source, engine="netcdf4", chunks={"time": 16}) as data:
        means = flox.xarray.xarray_reduce(data.t2m, data.time.dt.month, func="nanmean")
        means = means.compute(scheduler=scheduler, num_workers=CORES)
    with h5py.File(target, "w") as file:
        file["monthly"] = means.transpose("lat", "lon", "month").values


ENGINES = {
    "boost": partial(weighted_histogram, True),
    "boost-pool": partial(weighted_histogram, False),
    "xarray": partial(climatology, "threads"),
    "xarray-processes": partial(climatology, "processes"),
}

if __name__ == "__main__":
    engine, source, target = sys.argv[1:]
    ENGINES[engine](source, target)
    sync(target)
