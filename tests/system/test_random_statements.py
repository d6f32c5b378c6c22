"""Random statements, shapes and types against NumPy. H5SIFT_SEEDS=FIRST:END tries other seeds."""

import os

import h5py
import numpy as np
import pytest

from harness import same
from statements import Generator

pytestmark = pytest.mark.gpu
SEEDS = range(*map(int, os.environ.get("H5SIFT_SEEDS", "0:6").split(":")))


def check(dataset, expected):
    got, want = dataset[()], expected.value
    empty = np.ma.getmaskarray(want)
    assert got.shape == want.shape
    assert (got.dtype.kind == "f") == (want.dtype.kind == "f")
    if empty.any():
        same(got == dataset.attrs["_FillValue"], empty)
    got, want = np.asarray(got)[~empty], np.ma.getdata(want)[~empty]
    if got.dtype.kind == "f":
        same(got, want, atol=expected.slack)
    else:
        assert got.tolist() == want.tolist()
    for name, value in (expected.attributes or {}).items():
        same(np.ravel(dataset.attrs[name]), np.ravel(value))


def run(sift, generators, *options):
    datasets = {name: data for one in generators for name, data in one.datasets.items()}
    job = sift.folder / "job.sift"
    job.write_text("\n".join(line for one in generators for line in one.lines))
    sift.succeeds(sift.write(datasets), "-f", job, "-o", sift.output, *options)
    with h5py.File(sift.output) as file:
        for one in generators:
            for path, expected in one.expected.items():
                try:
                    check(file[path], expected)
                except AssertionError as error:
                    name = path.split("/")[0].split("_edges")[0]
                    line = next(line for line in one.lines if line.startswith(f"{name} ="))
                    raise AssertionError(f"{path} of {one.shape}: {line}\n{error}") from None


def small_jobs(*seed):
    return [Generator([*seed, k], f"g{k}n").statements(16) for k in range(8)]


@pytest.mark.parametrize("seed", SEEDS)
def test_on_one_rank(sift, seed):
    sift.env["H5SIFT_TILE_BYTES"] = (None, 64, 700)[seed % 3]
    run(sift, small_jobs(seed), *["--exact"] * (seed % 2))


@pytest.mark.ranks
def test_on_ranks_under_tiny_tiles(sift, ranks):
    sift.env["H5SIFT_TILE_BYTES"] = 256
    run(sift, small_jobs(SEEDS[0], ranks), "--threads", "2")


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_scans_large_enough_for_hoisting(sift, seed):
    run(sift, [Generator([seed, 99], "n", shape=(24, 65, 89)).statements(24)])
