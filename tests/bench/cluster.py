"""Measures fixed memory and scaling over ranks on one node, and checks every result.

    python tests/bench/cluster.py memory [--device gpu]     needs 25 GiB under TMPDIR
    python tests/bench/cluster.py ranks balance shared-gpu

  memory      peak resident memory under --memory 256M, keeping all of 8 GiB and summing (2^28, 2)
  ranks       1, 2, 4... ranks of one thread on compressed input, beside as many independent runs
  balance     the slowest rank's work against the mean, with files that differ 100 times in size
  shared-gpu  1, 2 and 4 ranks on one GPU

Times are those of --report, after MPI's start. Higher is better for every ratio.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

from track import HERE, Track, cores, verdict

MIB = 2**20
STEP = 2**24  # rows that are written or compared at a time
FIELD = "mean = mean(t2m) over time; counts = histogram t2m bins 1024 from 240 to 300"


def stage_seconds(rank):
    return " ".join(f"{stage}={seconds:.3f}" for stage, seconds in rank["stage_seconds"].items())


def within_budget(track, name, statements, pairs):
    """`pairs` gives the output's paths, each with its values for some rows of the input."""
    device = track.options.device

    def peak(job, *options):
        (rank,) = track.report(name, device, job, "--memory=256M", *options)["ranks"]
        return rank["peak_memory"] / MIB, rank

    # A job of one element shows what the CUDA runtime takes, which the budget leaves out.
    with h5py.File(track.source) as source:
        tiny = f"n = count({next(iter(source))}[:1])"
    runtime = peak(tiny)[0] - peak(tiny, "--device=cpu")[0] if device != "cpu" else 0
    mib, rank = peak(statements)
    with h5py.File(track.source) as source, h5py.File(track.output(name)) as output:
        for path, (column, expected) in pairs.items():
            assert len(output[path]) == len(source[column])
            for start in range(0, len(source[column]), STEP):
                rows = slice(start, start + STEP)
                assert np.array_equal(output[path][rows], expected(source[column][rows]))
    print(
        f"{name}: peak {mib:.0f} MiB, of which CUDA {runtime:.0f}; {rank['seconds']:.2f} s;",
        f"spilled {rank['spilled_bytes'] / MIB:.0f} MiB, wrote {rank['written_bytes'] / MIB:.0f}",
    )
    verdict(f"{name}:{device}", (256 + 64) / (mib - runtime), 1)
    track.output(name).unlink()


def memory(track):
    track.use("particles", 8 * track.options.scale)
    columns = ("x", "ux", "uy", "uz")
    pairs = {f"all/{column}": (column, lambda values: values) for column in columns}
    within_budget(track, "keep-all", f"all = select {', '.join(columns)} where x > -99", pairs)

    values = np.random.default_rng(0).standard_normal((STEP, 2), "f4")
    with h5py.File(track.source, "w") as file:
        blocks = max(1, round(16 * track.options.scale))
        dataset = file.create_dataset("a", (blocks * STEP, 2), "f4")
        for block in range(blocks):
            dataset[block * STEP : (block + 1) * STEP] = values + block
    track.holds = None
    pairs = {"sums": ("a", lambda rows: rows[:, 0].astype("f8") + rows[:, 1])}
    within_budget(track, "last-axis", "sums = sum(a) over -1", pairs)


def run_together(track, launches):
    """Starts each (ranks, inputs, options) at once. Returns their reports and results."""
    processes = []
    for k, (count, inputs, options) in enumerate(launches):
        launcher = [track.options.mpiexec, "--oversubscribe", "--bind-to", "none", "-n", count]
        output, report = track.output(k), track.folder / f"report-{k}.json"
        command = [*launcher * (count > 1), track.options.program, *inputs, "-e", FIELD, *options]
        words = (*command, "--quiet", "-o", output, "--report", report)
        processes.append((subprocess.Popen([str(word) for word in words]), output, report))
    statuses = [process.wait() for process, _, _ in processes]
    assert not any(statuses)
    runs = []
    for _, output, report in processes:
        with h5py.File(output) as file:
            runs.append(json.loads(report.read_text()) | {name: file[name][()] for name in file})
        output.unlink()
    return runs


def slowest(*runs):
    return max((rank for run in runs for rank in run["ranks"]), key=lambda rank: rank["seconds"])


def check_copies(run, single, copies):
    assert np.array_equal(run["counts"], copies * single["counts"])
    np.testing.assert_allclose(run["mean"], single["mean"], rtol=1e-11)


def ranks(track):
    track.use("climate", 0.5 * track.options.scale)
    options = ["--device=cpu", "--threads=1"]
    for count in (2**k for k in range(cores().bit_length())):
        alone = run_together(track, [(1, [track.source], options)] * count)
        (joint,) = run_together(track, [(count, [track.source] * count, options)])
        check_copies(joint, alone[0], count)
        seconds, apart = slowest(joint)["seconds"], slowest(*alone)["seconds"]
        print(
            f"{count} ranks: {joint['bytes'] / seconds / 1e9:.2f} GB/s, {seconds:.3f} s after",
            f"{joint['mpi_start_seconds']:.2f} s of MPI's start; independent runs {apart:.3f} s",
            f"\n  rank 0: {stage_seconds(joint['ranks'][0])}",
        )
        verdict(f"ranks:{count}", apart / seconds, 0.8)


def balance(track):
    size, count = 0.5 * track.options.scale, cores()
    track.use("climate", size / 100)
    small = track.source.rename(track.folder / "small.h5")
    track.use("climate", size)
    inputs = [*[small] * 30, track.source, *[small] * 70] * max(1, count // 3)
    (run,) = run_together(track, [(count, inputs, ["--device=cpu", "--threads=1"])])
    stages = [rank["stage_seconds"] for rank in run["ranks"]]
    work = [sum(each[stage] for stage in ("read", "decode", "compute")) for each in stages]
    print(f"{count} ranks on {len(inputs)} files: seconds", *(f"{each:.2f}" for each in work))
    verdict("balance", np.mean(work) / max(work), 1 / 1.15)


def shared_gpu(track):
    track.use("climate", 0.5 * track.options.scale)
    (single,) = run_together(track, [(1, [track.source], ["--device=cpu"])])
    for count in (1, 2, 4):
        (run,) = run_together(track, [(count, [track.source] * 16, ["--device=gpu"])])
        check_copies(run, single, 16)
        assert all(rank["gpu_tiles"] > 0 for rank in run["ranks"])
        seconds = slowest(run)["seconds"]
        print(
            f"{count} ranks on {run['ranks'][0]['gpu']}: {run['bytes'] / seconds / 1e9:.2f} GB/s,",
            f"{seconds:.3f} s\n  rank 0: {stage_seconds(run['ranks'][0])}",
        )


CASES = {"memory": memory, "ranks": ranks, "balance": balance, "shared-gpu": shared_gpu}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--program", default=HERE.parents[1] / "build/h5sift")
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu", help="for memory")
    parser.add_argument("--scale", type=float, default=1, help="of the inputs' sizes")
    parser.set_defaults(runs=1)
    options = parser.parse_args()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    with tempfile.TemporaryDirectory() as folder:
        track = Track(options, Path(folder))
        for name in options.cases:
            CASES[name](track)


if __name__ == "__main__":
    main()
