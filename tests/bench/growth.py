"""How CPU time and peak memory grow with ten times the statements, files or input.

    python3 tests/bench/growth.py build/h5sift [--only REGEX] [--steps 2] [--folder DIR]

Each job runs at three sizes on one thread. A row fails if a step takes more than 12 times the CPU
time of the one before, or if the peak passes the budget by more than 64 MiB. A job whose
statements are too large for the budget must be refused, and then runs with the budget that the
message names.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np

MIB = 2**20
MOST_GROWTH, ALLOWANCE, BUDGET = 12, 64 * MIB, 64 * MIB
# Jobs on large inputs count the quickest of so many runs. The kernel's time to fill the page cache
# varies severalfold on a virtual machine, with whether it has touched those pages before.
RUNS = 3
SOME_DAY = np.float64(12345.678)  # Its bytes are easy to find in a file.

# Statement k of each job, which has 100, 1,000 and 10,000 of them.
STATEMENTS = {
    "selections": "s{k} = select k where k == {k}",
    "wide selections": "s{k} = select k, x where x > 0.9 + {k}e-6",
    "expressions": "e{k} = x[:100] * {k}",
    "sums": "s{k} = sum(x * {k})",
    "conditions": "m{k} = mean(x) where k > {k}",
    "slices": "m{k} = mean(x[{k}:{k} + 100])",
    "histograms": "h{k} = histogram x + {k} bins 64 from {k} to {k} + 1",
    "cut histograms": "h{k} = histogram x bins 64 from 0 to 1 where k > {k}",
    "groups": "g{k} = mean(x + {k}) by k % 7",
    "maps": "m{k} = max(t + {k}) over 0",
    "medians": "m{k} = median(x + {k})",
    "reused": "c{k} = max(x - c0 * {k})",
    "chain": "c{k} = sum(x[:64] + c{j} / 64)",
}
# These may be refused, which the row shows as the budget that they ask for.
LARGE = {"histograms", "chain"}
# These run on 1,000, 10,000 and 100,000 files.
FILES = {
    "hdf5 files": ("dump.h5", "s = sum(x); h = histogram y bins 8 from 0 to 1"),
    "netcdf files": ("day.nc", "m = mean(t) over time"),
}
# These run on 8, 80 and 800 MiB, with a tenth of that as the budget.
INPUTS = {
    "filter": "s = select t where t > 0.5",
    "map": "m = std(t) over 0",
    "anomaly": "m = mean(t) over 0; a = max(t - m) over 1, 2",
    "refiltered": "s = select t where t > 0.5; m = mean(s.t)",
    "median map": "m = median(t) over 0",
    "narrowed map": "m = median(t) over 0 weight index(0) by index(0) % 2",
}


def statement_jobs(folder, form, count):
    path = folder / "table.h5"
    if not path.exists():
        rng = np.random.default_rng(0)
        with h5py.File(path, "w") as file:
            file["k"], file["x"] = np.arange(10100), rng.random(10100)
            file["t"] = rng.random((16, 16, 16))
    lines = ["c0 = mean(x)"] + [form.format(k=k, j=k - 1) for k in range(1, count + 1)]
    (folder / "job.sift").write_text("\n".join(lines))
    return [path, "-f", folder / "job.sift"], BUDGET


def small_file(path, rows):
    """Writes a file of so many rows, and returns its bytes."""
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["x"], file["y"] = np.arange(rows * 1.0), np.arange(rows) / rows
        return path.read_bytes()
    with netCDF4.Dataset(path, "w") as file:
        for name, length in (("time", None), ("lat", 2), ("lon", 4)):
            file.createDimension(name, length)
            options = {"chunksizes": [length or 1]}
            file.createVariable(name, "f8", name, **options)[:] = np.arange(length or 0)
        file["time"].units, file["time"][:1] = "days since 2000-01-01", SOME_DAY
        t = file.createVariable("t", "f4", ("time", "lat", "lon"), zlib=True, fill_value=-1)
        t.units, t[:] = "K", np.ones((1, 2, 4))
    return path.read_bytes()


def file_jobs(folder, job, count):
    """The dumps have many lengths, and each day has its own time."""
    name, statements = job
    (folder / name).mkdir(exist_ok=True)
    paths = [folder / name / f"{k}-{name}" for k in range(count)]
    day = small_file(folder / "model.nc", 1)
    for k, path in enumerate(paths):
        if path.exists():
            continue
        if path.suffix == ".nc":
            path.write_bytes(day.replace(SOME_DAY.tobytes(), np.float64(k).tobytes()))
        elif k < 500:
            small_file(path, 8 + k)
        else:
            os.link(paths[k % 500], path)
    (folder / "files.txt").write_text("\n".join(map(str, paths)))
    return [f"@{folder / 'files.txt'}", "-e", statements], BUDGET


def input_jobs(folder, statements, mib):
    path = folder / f"cube{mib}.h5"
    if not path.exists():
        rng = np.random.default_rng(0)
        with h5py.File(path, "w") as file:
            t = file.create_dataset("t", (8, mib * 32, 1024), "f4", chunks=(1, 32, 1024))
            for k in range(8):
                t[k] = rng.random(t.shape[1:], "f4")
    return [path, "-e", statements], max(mib * MIB // 10, MIB)


def measure(program, folder, arguments, budget):
    """Returns the CPU seconds and the peak resident bytes of one run, or its error."""
    command = [program, *arguments, "-o", folder / "out.h5", "--overwrite", "--threads", "1"]
    command += ["--device", "cpu", "--memory", str(budget), "--report", folder / "report.json"]
    before = os.times()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = os.times()
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[0])
    ranks = json.loads((folder / "report.json").read_text())["ranks"]
    return sum(after[2:4]) - sum(before[2:4]), ranks[0]["peak_memory"]


def measure_as_advised(program, folder, arguments, budget):
    """Returns the figures of `measure`, and the budget that they were taken with."""
    try:
        return *measure(program, folder, arguments, budget), budget
    except RuntimeError as error:
        if not (advice := re.search(r"to describe .* raise --memory to (\d+)M", str(error))):
            raise
        return *measure(program, folder, arguments, int(advice[1]) * MIB), int(advice[1]) * MIB


def run_row(options, folder, name, make, job, first):
    cells, held, previous = [], True, None
    for size in (first * 10**step for step in range(options.steps)):
        arguments, budget = make(folder, job, size)
        try:
            runs = [
                measure_as_advised(options.program, folder, arguments, budget)
                for _ in range(RUNS if make is input_jobs else 1)
            ]
        except RuntimeError as error:
            cells, held = [*cells, str(error)], False
            break
        seconds, peak, given = min(r[0] for r in runs), max(r[1] for r in runs), runs[0][2]
        # The clock counts hundredths of a second.
        held &= previous is None or seconds <= MOST_GROWTH * (previous + 0.01)
        held &= peak <= given + ALLOWANCE and (given == budget or name in LARGE)
        cells.append(f"{size:>7} {seconds:6.2f} s {peak // MIB:4} MiB")
        cells[-1] += "" if given == budget else f", refused below {given // MIB}M"
        previous = seconds
    print(f"{name:16}", *cells, "" if held else "FAILS", sep=" |", flush=True)
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    parser.add_argument("--steps", type=int, default=3, help="how many sizes to run")
    parser.add_argument("--folder", type=Path, help="keeps the inputs there for the next run")
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    kinds = ((STATEMENTS, statement_jobs, 100), (FILES, file_jobs, 1000), (INPUTS, input_jobs, 8))
    try:
        rows = [
            run_row(options, folder, name, make, job, first)
            for jobs, make, first in kinds
            for name, job in jobs.items()
            if re.search(options.only, name)
        ]
    finally:
        if not options.folder:
            shutil.rmtree(folder)
    return not all(rows)


if __name__ == "__main__":
    sys.exit(main())
