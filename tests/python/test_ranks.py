"""Every rank runs these tests, with mpi4py's COMM_WORLD."""

import runpy
import sys
import types
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import h5sift
from conftest import optional

X = np.arange(101.0) % 13


@pytest.fixture
def comm():
    return optional("mpi4py.MPI").COMM_WORLD


@pytest.fixture
def folder(comm, tmp_path):
    yield comm.bcast(tmp_path)
    comm.Barrier()


def part(comm, array):
    """The ranks hold unequal parts, and the second has none."""
    ends = [0, len(array)] if comm.size == 1 else [0, 30, 30, len(array)]
    return array[ends[comm.rank] : ends[comm.rank + 1]]


def test_every_rank_gets_whole_results(comm, folder):
    job = """h = histogram x bins 13 from 0 to 13; y = x * table[2]
             rows = select x, index() as k where x > cut
             least = min(int64(x)) by x bins 2 from 0 to 26"""
    r = h5sift.run(job, comm=comm, x=part(comm, X), table=h5sift.Replicated(X), cut=9)
    assert_array_equal(r["h"], np.bincount(X.astype(int)))
    assert_array_equal(r["y"], 2 * X)
    assert_array_equal(r["rows"]["k"], np.flatnonzero(X > 9))
    assert r["least"].tolist() == [0, None]
    r.write(folder / "out.h5")
    with h5py.File(folder / "out.h5") as file:
        assert_array_equal(file["rows/x"], X[X > 9])


def test_rows_stay_on_their_rank(comm, folder):
    mine = part(comm, X)
    with h5sift.Query("rows = select x where x > 9; s = sum(x)", comm=comm, gather=False) as query:
        r = query(x=mine)
        query.write(folder / "out.h5")
    assert_array_equal(r["rows"]["x"], mine[mine > 9])
    assert r["s"] == X.sum()
    with h5py.File(folder / "out.h5") as file:
        assert_array_equal(file["rows/x"], X[X > 9])


def test_files_and_data_arrays(comm, folder, climate, xr):
    data = climate()
    if comm.rank == 0:
        data.to_netcdf(folder / "in.nc")
    comm.Barrier()
    job = "m = mean(t) over time by monthly(time)"
    wanted = data.t.resample(time="MS").mean()
    r = h5sift.run(job, folder / "in.nc", comm=comm)
    r.write(folder / "out.nc")
    with xr.open_dataset(folder / "out.nc") as opened:
        xr.testing.assert_identical(r.to_xarray(), opened)
    assert_allclose(r["m"], wanted, rtol=1e-6)
    assert_allclose(h5sift.run(job, comm=comm, t=part(comm, data.t))["m"], wanted, rtol=1e-6)

    mine = np.array_split(np.arange(4), comm.size)[comm.rank]
    query = h5sift.Query("m = mean(t[lon from 80 to 300]) over time, lat", comm=comm)
    query.place("t", data.t.shape, (0, 0, mine[0]))
    got = query(t=data.t[:, :, mine]).to_xarray().m
    assert_allclose(got, data.t[:, :, 1:].mean(["time", "lat"]), rtol=1e-6)
    assert_array_equal(got.lon, data.lon[1:])


def test_one_ranks_mistake_is_raised_on_all(comm, folder):
    is_last = comm.rank == comm.size - 1
    with pytest.raises(ValueError, match="memory"):
        h5sift.Query("s = 1", comm=comm, options={"memory": "much" if is_last else "1G"})
    query = h5sift.Query("s = sum(x)", comm=comm)
    with pytest.raises(ValueError, match="cannot bind x"):
        query(x=np.ones(2, complex if is_last else float))
    r = query(x=np.ones(2))
    assert r["s"] == 2 * comm.size
    with pytest.raises(OSError, match="absent"):
        r.write(folder / "absent/out.h5")
    for time in (None, np.datetime64("2001-01-01", "ns")):
        with pytest.raises(ValueError, match="must be a number"):
            query.record(time if is_last else 0.0)
    with pytest.raises(ValueError, match="NUL"):
        query.write("\0" if is_last else folder / "out.h5")


def test_labelled_blocks_need_placing(comm, xr):
    whole = xr.DataArray(np.arange(12.0).reshape(2, 6), {"y": [0, 1], "x": np.arange(6.0)})
    width = 6 // comm.size
    start = width * comm.rank
    query = h5sift.Query("s = sum(u) over y", comm=comm, u=whole[:, start : start + width])
    if comm.size > 1:
        with pytest.raises(ValueError, match="differ in the coordinate x"):
            query()
    query.place("u", whole.shape, (0, start))
    assert_array_equal(query()["s"], whole.sum("y"))


def test_unusable_communicators(comm, monkeypatch):
    mpi = sys.modules["mpi4py.MPI"]
    with pytest.raises(ValueError, match="null"):
        h5sift.Query("s = 1", comm=mpi.COMM_NULL)
    # Another MPI shows in the address of its functions.
    addresses = iter([1, 2])
    monkeypatch.setattr(h5sift._mpi, "_address_of_mpi", lambda loaded: next(addresses))
    other = types.SimpleNamespace(**vars(mpi) | {"Get_library_version": lambda: "Other 1.0\nmore"})
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", other)
    with pytest.raises(ValueError, match=r"another MPI: mpi4py uses Other 1\.0, and .* with \w"):
        h5sift.Query("s = 1", comm=comm)


def test_the_in_situ_example(comm, folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["in_situ.py", str(folder / "series.h5")])
    example = runpy.run_path(Path(__file__).parents[2] / "inputs/in_situ.py", run_name="__main__")
    u = example["initial_heat"](np.arange(example["COLUMNS"]))
    with h5py.File(folder / "series.h5") as file:
        hot = []
        for step in range(example["STEPS"]):
            padded = np.pad(u, 1, "wrap")
            around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
            u = u + 0.2 * (around - 4 * u)
            assert_allclose(file["profile"][step], u.mean(0))
            assert_array_equal(file["spread"][step], np.histogram(u, 10, (0, 1))[0])
            hot.append(np.sort(u[u > 0.8]))
        assert_allclose(file["time"], 0.5 * np.arange(1, len(hot) + 1))
        steps = np.split(file["hot/u"][:], np.cumsum(file["hot_counts"])[:-1])
    assert sum(map(len, hot)) > 0
    for got, wanted in zip(steps, hot, strict=True):
        assert_allclose(np.sort(got), wanted)
