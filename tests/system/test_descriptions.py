"""What a rank holds to describe many files and many statements.

tests/bench/growth.py has the same jobs at their full size.
"""

import json
import os
import re

import h5py
import netCDF4
import numpy as np
import pytest

from harness import Stored, random, same

MIB = 2**20
ALLOWANCE = 64 * MIB


def peak_of(sift, inputs, statements, *options):
    """Leaves the output unread, and returns the greatest peak of any rank."""
    report = sift.folder / "report.json"
    done = sift.attempt(inputs, statements, "--threads=1", "--report", report, *options)
    assert done.returncode == 0, done.stderr
    return max(rank["peak_memory"] for rank in json.loads(report.read_text())["ranks"])


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("read", ["direct", "hdf5"])
def test_pieces_that_are_closed_and_restored(sift, read):
    sift.env |= {"H5SIFT_PIECE_BYTES": 0, "H5SIFT_TILE_BYTES": 256, "H5SIFT_READ": read}
    sift.env["H5SIFT_MAP_BYTES"] = 0
    parts = [random(k * 7 % 11, 6, seed=k) for k in range(53)]

    def stored(k, x):
        forms = [{}, {"chunks": (3, 2), "maxshape": (None, 6)}, {"compression": "gzip"}]
        return Stored(x.astype(">f8" if k % 5 == 0 else "<f8"), **forms[k % 3 if len(x) else 0])

    files = [{"x": stored(k, x), "k": np.full(len(x), k)} for k, x in enumerate(parts)]
    out = sift(
        files,
        "all = x; m = median(x) over 0; s = select k where x[:, 1] > 0; t = max(stack(x)) over 0",
        "--threads=3",
    )
    x, k = np.concatenate(parts), np.repeat(np.arange(53), [len(x) for x in parts])
    same(out["all"], x)
    same(out["m"], np.median(x, 0))
    same(out["s/k"], k[x[:, 1] > 0])
    same(out["t"], [np.max([x[row] for x in parts if row < len(x)], 0) for row in range(10)])


@pytest.mark.ranks(1, 3)
def test_files_of_one_outline_keep_their_own_times(sift):
    paths, start = [sift.folder / f"day{k}.nc" for k in range(20)], 0
    for k, path in enumerate(paths):
        times = start + np.arange(1 + k % 3)
        start = times[-1] + (k != 16)
        with netCDF4.Dataset(path, "w") as file:
            file.createDimension("time", None)
            file.createVariable("time", "f8", "time")[:] = times
            file["time"].units = "days since 2000-01-01"
            file.createVariable("t", "f4", "time", zlib=True)[:] = 2 * times
    done = sift.attempt(paths, "d = t - 2 * raw(time); n = count(t)")
    assert done.returncode == 0, done.stderr
    assert re.search(r"backwards from \S*day16.nc \(31 to 32\) to \S*day17.nc \(32 ", done.stderr)
    with h5py.File(sift.output) as file:
        same(file["d"][()], np.zeros(39))


@pytest.mark.unsanitized
def test_a_file_takes_a_few_words(sift):
    columns = "abcdefgh"
    models = [sift.write({c: np.ones(1 + k) for c in columns}, f"{k}.h5") for k in range(50)]
    for k in range(50, 2200):
        os.link(models[k % 50], sift.folder / f"{k}.h5")

    def peak(count):
        (sift.folder / "list").write_text("\n".join(f"{k}.h5" for k in range(count)))
        job = f"s = sum({' + '.join(columns)})"
        return peak_of(sift, ["@list"], job, "--memory=64M", "--overwrite")

    # By the smaller count, the pools of descriptors and pieces are full.
    assert peak(2200) - peak(1200) < 1000 * len(columns) * 200
    with h5py.File(sift.output) as file:
        same(file["s"][()], len(columns) * 24 * 1275)


@pytest.mark.unsanitized
@pytest.mark.ranks(2)
def test_too_many_statements_are_refused_with_a_budget_that_holds(sift):
    x = random(50)
    data = sift.write({"x": x})
    job = "\n".join(f"m{k} = {('mean', 'median')[k % 2]}(x + {k})" for k in range(6000))
    (sift.folder / "job.sift").write_text(job)
    done = sift.attempt(data, "n = count(x)", "-f", "job.sift", "--memory=1M")
    advice = re.findall(r"needs about \d+ MiB to describe .* raise --memory to (\d+)M", done.stderr)
    assert done.returncode == 1 and len(advice) == 1, done.stderr
    assert not sift.output.exists()
    budget = int(advice[0])
    assert budget <= 64
    peak = peak_of(sift, data, "n = count(x)", "-f", "job.sift", f"--memory={budget}M")
    assert peak <= budget * MIB + ALLOWANCE
    with h5py.File(sift.output) as file:
        for k in range(0, 6000, 111):
            same(file[f"m{k}"][()], (np.mean, np.median)[k % 2](x + k), rtol=1e-14)


@pytest.mark.unsanitized
def test_a_refusal_comes_before_the_budget_is_passed(sift):
    job = "\n".join(f"h{k} = histogram x + {k} bins 64 from {k} to {k} + 1" for k in range(20000))
    (sift.folder / "job.sift").write_text(job)
    command = sift.command(sift.write({"x": random(50)}), "-f", "job.sift", "--memory=16M")
    limited = f'ulimit -d {(16 * MIB + ALLOWANCE) // 1024} && exec "$@"'
    done = sift.finish(sift.spawn(["sh", "-c", limited, "sh", *command]))
    assert done.returncode == 1 and "to describe these statements" in done.stderr, done.stderr
