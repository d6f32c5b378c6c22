"""A job with an earlier output, ways to make it fail, and what must hold when it has."""

import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from harness import Stored, random, read_all, same

STATEMENTS = """s = select x, index() where x > 0; h = histogram x bins 8 from -4 to 4
                at = argmax(x); above = count(x > 0 and index() > at)"""
# Hours of work on a file of a few kilobytes.
ENDLESS = {"x": Stored(None, shape=(2**40,), dtype="f4", chunks=(2**26,), fillvalue=1)}
ENDLESS_STATEMENTS = "s = sum(sin(x * index()))"
PATIENCE = 60  # seconds, on a busy machine, for what should take a moment


@functools.cache
def shim_folder():
    folder = tempfile.TemporaryDirectory()
    source = Path(__file__).with_name("shim.c")
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE"]
    subprocess.run(["cc", *flags, source, "-o", f"{folder.name}/shim.so", "-ldl"], check=True)
    return folder


def shim(call, count=1, rank=0, error=0):
    """The environment in which a call fails with this errno, or without one stalls; see shim.c."""
    return {
        "LD_PRELOAD": f"{shim_folder().name}/shim.so",
        "SHIM": f"{call} {count} {rank} {error}",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }


def wait_until(condition):
    """Returns what it gave."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.01)
    return value


def stalled_process(folder, launched=None):
    """Waits for the shim to stall a call, and returns the id of that process."""
    mark = folder / "struck"

    def stalled():
        assert not launched or launched.poll() is None, launched.stderr.read()
        return mark.exists() and mark.read_text()

    return int(wait_until(stalled))


def drafts(folder):
    return sorted(path.name for path in folder.glob(".*h5sift*"))


def messages(text):
    return [line for line in text.splitlines() if line.startswith("h5sift: ")]


class Job:
    """Two passes with every kind of sink, whose output replaces an earlier one."""

    def __init__(self, sift, length=30_011, compression="gzip", compress=False):
        self.sift, self.x, self.compress = sift, random(length), compress
        source = sift.write({"x": Stored(self.x, chunks=(1000,), compression=compression)})
        self.arguments = (source.name, "-e", STATEMENTS, "-o", sift.output)
        self.arguments += ("--compress",) * compress
        earlier = [sift.program, "--device=cpu", source, "-e", "n = count(x)", "-o", sift.output]
        assert sift.finish(sift.spawn(earlier)).returncode == 0
        self.earlier = sift.output_bytes()
        sift.seconds = PATIENCE

    def start(self, environment=None, *options, **popen):
        env = self.sift.environment() | (environment or {})
        return self.sift.start(*self.arguments, *options, env=env, **popen)

    def run(self, environment=None, *options, **popen):
        return self.sift.finish(self.start(environment, *options, **popen))

    def check_intact(self):
        intact = self.sift.output_bytes() == self.earlier
        assert intact, "the earlier output changed"

    def check_failed(self, done, *words):
        """One message, the earlier output as it was, and nothing left behind."""
        __tracebackhide__ = True
        assert done.returncode == 1, done.stderr
        assert len(messages(done.stderr)) == 1, done.stderr
        assert "HDF5-DIAG" not in done.stderr
        for word in words:
            assert word in done.stderr
        self.check_intact()
        assert not drafts(self.sift.folder)

    def check_succeeded(self, done):
        assert done.returncode == 0, done.stderr
        self.check_output()

    def check_output(self):
        out, x = read_all(self.sift.output), self.x
        same(out["s/x"], x[x > 0])
        same(out["s/index"], np.flatnonzero(x > 0))
        same(out["h"], np.histogram(x, np.linspace(-4, 4, 9))[0])
        same(out["above"], (x[x.argmax() + 1 :] > 0).sum())
        with h5py.File(self.sift.output) as file:
            assert (file["s/x"].compression == "gzip") == self.compress
        self.earlier = self.sift.output_bytes()


def compressing_job(sift):
    """Its columns are just large enough to be compressed, in two chunks each."""
    return Job(sift, 270_001, None, compress=True)
