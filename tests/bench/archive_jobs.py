"""The jobs of archive.py, as statements and as NumPy. Run as a script, this is the peer.

python tests/bench/archive_jobs.py JOB INPUT OUTPUT
"""

import functools
import importlib
import multiprocessing
import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import h5py
import numpy as np

from track import cores

# How the results of chunks are joined, unless they are added.
JOINED_ROWS = {"lit", "radial", "peaks", "hits/a"}
GREATEST = {"top"}


class Job(NamedTuple):
    name: str
    statements: str
    of_chunk: Callable  # From the values of one chunk, and the mask, to results by their paths.


@functools.cache
def rings(shape):
    y, x = np.ogrid[: shape[0], : shape[1]]
    ring = np.searchsorted(np.linspace(0, 1500, 1001), np.hypot(y - 1081, x - 1034), "right") - 1
    return ring.ravel(), np.bincount(ring.ravel(), minlength=1000)


def of_frames(a, _):
    ring, pixels = rings(a.shape[1:])
    with np.errstate(invalid="ignore"):
        radial = [np.bincount(ring, frame.ravel(), 1000) / pixels for frame in a]
    return {"total": a, "lit": np.count_nonzero(a > 2, axis=(1, 2)), "radial": np.array(radial)}


def of_hits(a, mask):
    good = mask == 0
    peaks = np.count_nonzero((a > 100) & good, axis=(1, 2))
    return {"total": a * good, "peaks": peaks, "hits/a": a[peaks > 100]}


def of_fields(a, _):
    return {"total": a, "top": a.max(0), "h": np.histogram(a, 512, (240, 320))[0]}


FRAMES = Job(
    "frames",
    "total = sum(a) over 0; lit = count(a > 2) over 1, 2; radial = mean(a) over 1, 2"
    " by hypot(index(1) - 1081, index(2) - 1034) bins 1000 from 0 to 1500",
    of_frames,
)
HITS = Job(
    "hits",
    """total = sum(a) over 0 where mask == 0; peaks = count(a > 100) over 1, 2 where mask == 0
       hits = select a where peaks > 100""",
    of_hits,
)
FIELDS = Job(
    "fields",
    "total = sum(a) over 0; top = max(a) over 0; h = histogram a bins 512 from 240 to 320",
    of_fields,
)
JOBS = {job.name: job for job in (FRAMES, HITS, FIELDS)}


def results_of_repeats(parts, order):
    """The results for an archive whose chunks have the results `parts`, taken in this order."""
    repeats = np.bincount(order, minlength=len(parts))

    def joined(name):
        each = [part[name] for part in parts]
        if name in JOINED_ROWS:
            return np.concatenate([each[k] for k in order])
        if name in GREATEST:
            return np.max([each[k] for k in np.flatnonzero(repeats)], axis=0)
        each = [values.sum(0, dtype="f8") for values in each] if name == "total" else each
        return sum(values * count for values, count in zip(each, repeats, strict=True))

    return {name: joined(name) for name in parts[0]}


def join(parts):
    """Folds the results of chunks, or of processes, as they come."""
    whole = {}
    for part in parts:
        for name, values in part.items():
            if name in JOINED_ROWS:
                whole.setdefault(name, []).append(values)
            elif name == "total":
                kind = "f8" if values.dtype.kind == "f" else "u8"
                total = whole.setdefault(name, np.zeros((1, *values.shape[1:]), kind))
                for plane in values:
                    total += plane
            elif name in whole:
                (np.maximum if name in GREATEST else np.add)(whole[name], values, out=whole[name])
            else:
                whole[name] = values
    return whole | {name: np.concatenate(whole[name]) for name in JOINED_ROWS & whole.keys()}


def scan(name, source, starts):
    with h5py.File(source) as file:
        a, mask = file["a"], file["mask"][()]
        return join(JOBS[name].of_chunk(a[at : at + a.chunks[0]], mask) for at in starts)


def peer(name, source, output):
    importlib.import_module("hdf5plugin")  # It registers the filters.
    with h5py.File(source) as file:
        starts = np.arange(0, len(file["a"]), file["a"].chunks[0])
    shares = np.array_split(starts, min(cores(), len(starts)))
    with multiprocessing.get_context("fork").Pool(len(shares)) as pool:
        results = join(pool.imap(functools.partial(scan, name, source), shares))
    with h5py.File(output, "w") as file:
        file.update(results | {"total": results["total"][0]})
    with open(output, "rb") as written:
        os.fsync(written.fileno())


if __name__ == "__main__":
    peer(*sys.argv[1:])
