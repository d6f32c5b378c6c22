"""Files that a simulation writes through the library: blocks of a grid, and series of steps."""

import signal
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import read_all, same, same_results
from simulation import SHAPE, field

# Python cannot load a library that has sanitizers.
pytestmark = pytest.mark.unsanitized


def command(sift, *arguments):
    launcher = [sift.mpiexec, "-n", sift.ranks] if sift.ranks > 1 else []
    library = sift.program.parent / "lib/api/libh5sift.so"
    script = Path(__file__).with_name("simulation.py")
    words = (*launcher, sys.executable, "-B", script, library, sift.ranks, *arguments)
    return [str(word) for word in words]


def simulate(sift, *arguments):
    done = sift.finish(sift.spawn(command(sift, *arguments)))
    assert done.returncode == 0, done.stderr
    return done.stdout


def expected(steps):
    t = np.array([field(step) for step in steps])
    hot = t > 900
    return {
        "time": np.array(steps) / 4,
        "lat": np.arange(SHAPE[0]) - 60.0,
        "zonal": t.mean(axis=2),
        "twice": 2 * t,
        "peak": t.reshape(len(steps), -1).argmax(axis=1),
        "h": [np.histogram(one, 5, (0, 800))[0] for one in t],
        "h_edges_0": np.linspace(0, 800, 6),
        "hot/t": t[hot],
        "hot/i": np.concatenate([np.flatnonzero(one) for one in hot]),
        "hot_counts": hot.sum(axis=(1, 2)),
    }


@pytest.mark.ranks(1, 4)
def test_series_of_restarts_join(sift):
    xarray = pytest.importorskip("xarray")
    simulate(sift, "run_1.h5", 0, 7, 7)
    sift.ranks = 1
    simulate(sift, "run_2.h5", 7, 10, 3)
    first = expected(range(7))
    same_results(read_all(sift.folder / "run_1.h5"), first, rtol=1e-15)
    with h5py.File(sift.folder / "run_1.h5") as file:
        assert file["twice"].compression == "gzip"
        same(file["h"].attrs["overflow"], [(first["twice"] > 1600).sum()])
    with xarray.open_dataset(sift.folder / "run_1.h5") as data:
        assert data.zonal.dims == ("step", "lat")
        assert data.zonal.units == "K"
        assert data.zonal.time.values[4] == np.datetime64("2001-01-02")

    job = """z = zonal; t = time; i = "hot/i"; days = mean(zonal) over step by day(time)
             n = count("hot/t") by segment_counts(hot_counts)"""
    done = sift.launch("run_*.h5", "-e", job, "-o", "out.h5")
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    both, got = expected(range(10)), read_all(sift.output)
    want = {"z": both["zonal"], "t": both["time"], "i": both["hot/i"], "n": both["hot_counts"]}
    same_results(got, want, rtol=1e-15)
    same(got["days"][:, 1], both["zonal"][4:8].mean(axis=0), rtol=1e-14)


def test_a_kill_leaves_the_last_series_whole(sift):
    """The simulation writes after every step, so it is nearly always killed within a write."""
    path = sift.folder / "series.h5"
    process = sift.spawn(command(sift, path, 0, 10**6, 1))
    try:
        for _ in range(3):
            assert process.stdout.readline()
        time.sleep(0.02)
    finally:
        process.send_signal(signal.SIGKILL)
        process.communicate()
    got = read_all(path)
    assert len(got["time"]) >= 3
    same_results(got, expected(range(len(got["time"]))), rtol=1e-15)


def test_a_long_series_holds_the_budget(sift):
    """300 steps are 70 MB, and the budget is 16 MiB."""
    peaks = [int(line) for line in simulate(sift, "", 0, 300, 50).split()]
    assert peaks[-1] - peaks[0] < 4 * 1024
