"""Makes inputs, times whole processes and the bare disk, and checks that outputs agree."""

import json
import mmap
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np

HERE = Path(__file__).resolve().parent
PIECE = 2**20


def cores():
    return len(os.sched_getaffinity(0))


def each_piece(size, threads, action):
    """Calls action(buffer, offset) over `size` bytes. The buffers are aligned to pages."""

    def share(k):
        buffer = mmap.mmap(-1, PIECE)
        for offset in range(k * PIECE, size, threads * PIECE):
            action(buffer, offset)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(share, range(threads)))


def read_once(path, threads=None, flags=0):
    with open(os.open(path, os.O_RDONLY | flags), "rb") as file:
        number, size = file.fileno(), path.stat().st_size
        each_piece(size, threads or cores(), lambda buffer, at: os.preadv(number, [buffer], at))


def write_and_sync(path, size):
    with open(path, "wb") as file:
        number, data = file.fileno(), memoryview(os.urandom(4096) * (PIECE // 4096))
        each_piece(size, cores(), lambda _, at: os.pwrite(number, data[: size - at], at))
        os.fsync(number)


def evict(path):
    """From the page cache."""
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def check_equal(expected_path, path, tolerances):
    """`tolerances` gives numpy's rtol and atol for the results that need them."""
    with h5py.File(expected_path) as expected, h5py.File(path) as file:
        for name, want in [*expected.items(), *expected.get("rows", {}).items()]:
            if name == "rows":
                continue
            got = file[name] if name in file else file["rows"][name]
            label = f"{path.name} {name}"
            assert got.shape == want.shape, f"{label}: shape {got.shape}, not {want.shape}"
            assert (got.dtype.kind == "f") == (want.dtype.kind == "f"), f"{label}: type {got.dtype}"
            if name in tolerances:
                np.testing.assert_allclose(got[()], want[()], *tolerances[name], err_msg=label)
            else:  # assert_allclose would round 64-bit integers to float64
                assert np.array_equal(got[()], want[()]), f"{label} differs"


def verdict(name, ratio, target):
    """Higher is better for every ratio."""
    print(f"{name} ratio={ratio:.2f} target={f'{target:.3g}' if target else 'none'}", flush=True)


class Track:
    """A scratch folder with one input at a time, and the times of one case."""

    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.source, self.holds = folder / "input.h5", None
        self.seconds, self.processor_seconds = {}, {}

    def use(self, kind, gib=None):
        wanted = (kind, str(gib or self.options.gib))
        if wanted != self.holds:
            self.source.unlink(missing_ok=True)
            command = [sys.executable, HERE / "workloads.py", kind, self.source, wanted[1]]
            subprocess.run(command, check=True)
            os.sync()
            self.holds = wanted

    def output(self, name):
        return self.folder / f"output-{name}.h5"

    def time(self, name, action, before=None, runs=None):
        """The fastest of some runs."""

        def used():
            kinds = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
            return sum(sum(resource.getrusage(kind)[:2]) for kind in kinds)

        def once():
            if before:
                before()
            processor, start = used(), time.perf_counter()
            action()
            return time.perf_counter() - start, used() - processor

        results = [once() for _ in range(runs or self.options.runs)]
        self.seconds[name], self.processor_seconds[name] = map(min, zip(*results))
        return self.seconds[name]

    def run(self, name, command, **timing):
        """Times a command whose last argument is to be its output. By default none is there yet."""
        output = self.output(name)
        words = [str(word) for word in (*command, output)]
        timing.setdefault("before", lambda: output.unlink(missing_ok=True))
        return self.time(name, lambda: subprocess.run(words, check=True), **timing)

    def peer(self, name, script, *arguments, **timing):
        return self.run(name, [sys.executable, HERE / script, *arguments, self.source], **timing)

    def sift(self, name, device, job, *options, launcher=(), **timing):
        """`job` is statements, or the name of a file in jobs/."""
        statements = ["-e", job] if "=" in job else ["-f", HERE / f"jobs/{job}.sift"]
        program = [*launcher, self.options.program, self.source, "--quiet", "--device", device]
        return self.run(name, [*program, *statements, *options, "-o"], **timing)

    def report(self, name, device, job, *options, **timing):
        """As `sift`, but returns the --report of the last run."""
        path = self.folder / "report.json"
        self.sift(name, device, job, *options, "--report", path, **timing)
        return json.loads(path.read_text())

    def bare(self, like):
        """Reads the input, then writes and syncs as many bytes as the output `like` has."""
        size, output = self.output(like).stat().st_size, self.output("bare")

        def action():
            read_once(self.source)
            write_and_sync(output, size)

        return self.time("bare", action, lambda: output.unlink(missing_ok=True))

    def check(self, expected, name, **tolerances):
        check_equal(self.output(expected), self.output(name), tolerances)

    def finish(self, case):
        for label, times in ((case, self.seconds), ("  processor", self.processor_seconds)):
            print(label, *(f"{name}={value:.3f}" for name, value in times.items()), flush=True)
            times.clear()
        for output in self.folder.glob(self.output("*").name):
            output.unlink()
