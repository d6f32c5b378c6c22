"""Results outlive their query, and a query copes with threads, signals and fork()."""

import gc
import io
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import h5sift

JOB = "h = histogram x bins 4 from 0 to 4; s = sum(x); t = sum(x); rows = select x where x > 0"
# This has 10^13 elements, so a run of it ends in time only if it is stopped.
ENDLESS = "s = sum(a[:, None] * a)"
LONG = np.broadcast_to(1.0, 3 * 10**6)


def test_results_outlive_runs_and_the_query(tmp_path):
    query = h5sift.Query(JOB)
    kept = [query(x=np.full(50000, k)) for k in range(4)]
    arrays = [r["rows"]["x"] for r in kept]
    query.close()
    kept[1]["s"][...] += 1
    for k, r in enumerate(kept):
        assert_array_equal(r["h"], 50000 * np.eye(4)[k])
        assert r["t"] == 50000 * k
    kept[2].write(tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert file["s"][()] == 100000
    del query, kept, r
    gc.collect()
    assert [array.sum() for array in arrays] == [0, 50000, 100000, 150000]


def test_a_closed_query_raises():
    with h5sift.Query(JOB, x=np.ones(1)) as query:
        pass
    query.close()
    query.cancel()
    for call in (query, lambda: query.write("out.h5"), lambda: query.record(0)):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_threads_share_a_query():
    query = h5sift.Query(JOB)
    with ThreadPoolExecutor(4) as pool:
        shared = pool.map(lambda k: query(x=np.full(100 + k, 2.0))["s"], range(40))
        own = pool.map(lambda k: h5sift.run(JOB, x=np.full(100 + k, 2.0))["s"], range(40))
        assert list(shared) == list(own) == list(range(200, 280, 2))


def test_another_thread_runs_meanwhile_and_cancels():
    query = h5sift.Query(ENDLESS, a=LONG)
    threading.Timer(0.1, query.cancel).start()
    with pytest.raises(OSError, match="cancelled"):
        query()
    assert query(a=np.zeros(2))["s"] == 0


def test_cancelling_comes_before_inputs_are_opened(tmp_path):
    (tmp_path / "in.h5").write_text("Opening this would be an error of its own.")
    query = h5sift.Query(JOB, tmp_path / "in.h5")
    query.cancel()
    with pytest.raises(OSError, match="cancelled"):
        query()


@pytest.mark.parametrize("progress", [False, lambda now: None])
def test_ctrl_c(progress):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    query = h5sift.Query(ENDLESS, a=LONG, progress=progress)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.25, os.kill, (os.getpid(), signal.SIGINT)).start()
        query()
    signal.signal(signal.SIGINT, previous)
    assert query(a=np.zeros(2))["s"] == 0


def test_a_progress_function_stops_the_run_by_raising():
    seen = []

    def watch(now):
        seen.append(now)
        query()

    query = h5sift.Query(ENDLESS, a=LONG, progress=watch)
    with pytest.raises(ValueError, match="from within"):
        query()
    assert [(now.current_pass, 0 <= now.fraction < 1) for now in seen] == [(1, True)]


def test_a_terminal_gets_a_bar_that_goes_again(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def flush(self):
            query.cancel()

    monkeypatch.setattr(sys, "stderr", Terminal())
    query = h5sift.Query(ENDLESS, a=LONG)
    with pytest.raises(OSError, match="cancelled"):
        query()
    lines = sys.stderr.getvalue().split("\r")
    assert lines[1].startswith("h5sift [")
    assert lines[-2].isspace()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork():
    x = np.ones(10**6)
    query = h5sift.Query(JOB, x=x, options={"threads": 2})
    r = query()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(60)
            with pytest.raises(ValueError, match="fork"):
                query()
            query.close()
            status = int(not r["s"] == h5sift.run(JOB, x=x)["s"] == 10**6)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert query()["s"] == 10**6
