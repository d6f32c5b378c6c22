"""--compress: the same values as without it, for any ranks, threads, shapes, budget and faults."""

import errno
import itertools
import os
import resource
import signal

import h5py
import netCDF4
import numpy as np
import pytest

from faults import Job, compressing_job, drafts, shim, stalled_process
from harness import Stored, random, read_all, same, same_results

MIB = 2**20


def is_compressed(sift, path):
    with h5py.File(sift.output) as file:
        return file[path].compression == "gzip" and file[path].shuffle


@pytest.mark.ranks
def test_every_kind_of_result(sift):
    rows = 700_001
    data = {
        "x": random(rows).round(1),
        "pos": random(rows, 3, dtype="f4"),
        "k": np.arange(rows, dtype="i2"),
        "name": np.char.mod("n%04d", np.arange(rows) % 9973).astype("S5"),
        "field": random(3, 301, 1201, dtype="f4"),
    }
    job = """s = select x, pos, k, name where x > -0.5;  twice = 2 * field;  above = field > 0
             top = max(field) over 0;  few = select x where x > 4;  total = count(x)"""
    got = sift(data, job, "--compress", "--threads=2")
    kept, field = data["x"] > -0.5, data["field"]
    same_results(got, {f"s/{name}": data[name][kept] for name in ("x", "pos", "k", "name")})
    same_results(got, {"twice": 2 * field, "above": field > 0, "top": field.max(0), "total": rows})
    for path, values in got.items():
        assert is_compressed(sift, path) == (values.nbytes >= MIB), path
    with netCDF4.Dataset(sift.output) as file:
        same(file["twice"][:], 2 * field)
    same(sift(sift.output.rename(sift.folder / "again.h5"), "t = twice")["t"], 2 * field)


@pytest.mark.parametrize("seed", range(6))
def test_any_ranks_and_threads_give_the_same_chunks(sift, seed):
    """With few rows the ranks split a later axis, so that most chunks are shared between them."""
    rng = np.random.default_rng(seed)
    dtype = ["u1", "i2", "f4", "f8", "i8", "f4"][seed]
    shape = [int(rng.choice([1, 2, 5, 301])) for _ in range(rng.integers(1, 3))]
    shape.append(int(rng.integers(2, 5) * MIB) // (np.prod(shape) * np.dtype(dtype).itemsize) + 1)
    a = rng.integers(0, 100, shape).astype(dtype)
    source = sift.write({"a": Stored(a, chunks=(*shape[:-1], -(-shape[-1] // 37)))})
    stored = []
    for sift.ranks, threads in ((1, 1), (1, 3), (int(rng.integers(2, 6)), 2)):
        same(sift(source, "s = select a", "--compress", f"--threads={threads}")["s/a"], a)
        with h5py.File(sift.output) as file:
            dataset = file["s/a"]
            starts = [tuple(part.start for part in box) for box in dataset.iter_chunks()]
            stored.append([dataset.id.read_direct_chunk(start) for start in starts])
    assert stored[0] == stored[1] == stored[2]


@pytest.mark.unsanitized
@pytest.mark.ranks(1, 2)
def test_incompressible_rows_hold_the_budget(sift):
    x = np.random.default_rng(0).integers(0, 2**63, 20 * MIB)
    options = ("--compress", "--memory=16M", "--threads=8")
    got, report = sift.reporting({"x": x}, "s = select x", *options)
    same(got["s/x"], x)
    assert max(rank["peak_memory"] for rank in report["ranks"]) <= (16 + 64) * MIB


@pytest.mark.ranks(1, 3)
def test_a_failure_in_any_phase_leaves_the_earlier_output(sift):
    job = Job(sift, 700_001, None, compress=True)
    for turn, phase in enumerate(("compress", "layout", "write", "sync", "rename")):
        rank = (turn + 1) % sift.ranks
        done = job.run({"H5SIFT_FAULT": f"{phase}:{rank}"})
        job.check_failed(done, f"rank {rank} fail in phase {phase}")
    job.check_succeeded(job.run())


@pytest.mark.ranks(1, 2)
def test_a_disk_that_fills_up_at_any_write(sift):
    """The budget is so small that rows, fragments and compressed chunks all go to scratch."""
    job, mark = Job(sift, 700_001, None, compress=True), sift.folder / "struck"
    for step in itertools.count():
        fault = shim("write", 1 + step**2, sift.ranks - 1, errno.ENOSPC)
        done = job.run(fault, "--memory=1M", "--threads=2")
        if not mark.exists():
            break
        mark.unlink()
        job.check_failed(done, "No space left")
    job.check_succeeded(done)
    assert step > 3


def calls_until_second_column(job, call, *options):
    """Counts the last rank's calls, up to where it has compressed the first column."""
    rank = job.sift.ranks - 1
    done = job.run(shim(call, 0, rank) | {"H5SIFT_FAULT": f"compress:{rank}"}, *options)
    job.check_failed(done, "phase compress")
    return (job.sift.folder / "calls").stat().st_size


@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize(
    ("call", "error", "memory"), [("allocate", errno.ENOMEM, "1G"), ("read", errno.EIO, "1M")]
)
def test_each_call_from_the_compression_on(sift, call, error, memory):
    """The reads are of scratch and all alike, and a launch under MPI is slow, so those leap."""
    job, mark = compressing_job(sift), sift.folder / "struck"
    options, failures = ("--threads=2", f"--memory={memory}"), 0
    first = calls_until_second_column(job, call, *options)
    for count in itertools.count(first, 1 if (sift.ranks, call) == (1, "allocate") else 7):
        done = job.run(shim(call, count, sift.ranks - 1, error), *options)
        if done.returncode == 0:
            job.check_succeeded(done)
        else:
            job.check_failed(done)
            failures += 1
        if not mark.exists():
            break
        mark.unlink()
    assert failures


def test_threads_that_do_not_start(sift):
    """The scans have one tile, so the first thread that is started is one that compresses."""
    job = compressing_job(sift)
    done = job.run(
        shim("thread", error=errno.EAGAIN) | {"H5SIFT_TILE_BYTES": "9999999"}, "--threads=2"
    )
    assert (sift.folder / "struck").exists()
    (job.check_failed if done.returncode else job.check_succeeded)(done)


@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_while_compressing(sift, number):
    """It comes as the second column's first chunk or fragment goes to scratch."""
    job, options = compressing_job(sift), ("--threads=1", "--memory=1M")
    count = calls_until_second_column(job, "write", *options) + 1
    process = job.start(shim("write", count, sift.ranks - 1), *options)
    os.kill(stalled_process(sift.folder, process), number)
    assert not drafts(sift.folder)
    (sift.folder / "struck").unlink()
    done = sift.finish(process)
    if number == signal.SIGTERM:
        job.check_failed(done, "SIGTERM")
    assert done.returncode != 0
    job.check_intact()
    assert not drafts(sift.folder)


def test_a_result_of_known_size_is_refused_before_the_work(sift):
    """The work would take days: the input stands for 2 PiB."""
    huge = {"x": Stored(None, shape=(2**25, 2**24), dtype="f4", chunks=(16, 16))}
    sift.refuses(1, ["out.h5", "are free", "No space left"], huge, "m = x")
    source = sift.write({"x": np.zeros(MIB)})

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    done = sift.launch(source, "-e", "m = x", "-o", sift.output, preexec_fn=limit)
    assert done.returncode == 1 and "ulimit -f" in done.stderr
    sift.succeeds(source, "-e", "m = x", "-o", sift.output, "--compress", preexec_fn=limit)
    same(read_all(sift.output)["m"], np.zeros(MIB))


def test_it_needs_an_output(sift):
    done = sift.launch(sift.write({"x": np.zeros(3)}), "-e", "m = x", "--compress")
    assert done.returncode == 2 and "-o" in done.stderr
