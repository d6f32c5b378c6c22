"""Times a sum over NetCDF-3 beside the same sum over big-endian contiguous HDF5.

    python tests/bench/netcdf3.py [GIB] [--program build/h5sift] [--threads N] [--cpu-time]

Each record holds a row of the float32 variable and one float64 of another variable. Both files have
the same fill value, and are in the page cache. The runs alternate, and the fastest of each counts.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import netCDF4
import numpy as np

CASES = [(2**20, False), (2**20, True), (4096, True), (512, True), (64, True)]
RUNS = 7


def write_inputs(folder, values, in_records):
    with h5py.File(folder / "in.h5", "w") as file:
        file["v"] = values.astype(">f4")
        file["v"].attrs["_FillValue"] = np.float32(netCDF4.default_fillvals["f4"])
    with netCDF4.Dataset(folder / "in.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        file.createDimension("t", None if in_records else len(values))
        file.createDimension("x", values.shape[1])
        file.createVariable("other", "f8", "t")
        file.createVariable("v", "f4", ("t", "x"))[:] = values
    return folder / "in.nc", folder / "in.h5"


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command, clock):
    """Returns the time that it took, and what it printed."""
    start = clock()
    done = subprocess.run(command, check=True, capture_output=True)
    return clock() - start, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gib", nargs="?", type=float, default=0.5)
    parser.add_argument("--program", default="build/h5sift")
    parser.add_argument("--threads")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    job = [options.program, "--device=cpu", "-e", "r = sum(v)"]
    job += [f"--threads={options.threads}"] if options.threads else []
    clock = cpu_seconds if options.cpu_time else time.perf_counter
    values = np.resize(np.arange(251, dtype="f4"), int(options.gib * 1024) * 2**18)
    print(f"{'layout':8}{'row bytes':>10}{'NetCDF-3':>10}{'HDF5':>10}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for row_bytes, in_records in CASES:
            paths = write_inputs(Path(folder), values.reshape(-1, row_bytes // 4), in_records)
            runs = [run([*job, path], clock) for _ in range(RUNS) for path in paths]
            assert len({printed for _, printed in runs}) == 1, "the sums differ"
            ours, peer = min(runs[::2])[0], min(runs[1::2])[0]
            layout = "records" if in_records else "fixed"
            print(f"{layout:8}{row_bytes:10}{ours:9.3f}s{peer:9.3f}s{ours / peer:7.2f}", flush=True)


if __name__ == "__main__":
    main()
