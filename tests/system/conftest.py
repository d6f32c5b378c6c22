"""The `sift` fixture, and the marks and options that choose its ranks and device.

    pytest tests/system [--program build/h5sift] [--device gpu] [--ranks 1,3]

A test that needs an optional package asks for it with `pytest.importorskip`. A run in which
every case is skipped ends with status 77. Under H5SIFT_NO_SKIPS=1, which .ci/run sets after it has
installed everything, a case that is skipped for any reason but the hardware fails the run.
"""

import ctypes
import os
import shutil
import zlib
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import ROOT, Sift, is_hydra  # noqa: E402 - only after the line above

MARKS = (
    "ranks(*counts): runs at each of these rank counts, by default 1, 2, 3 and 7; unmarked, at 1",
    "gpu: also runs under --device gpu",
    "gpu_only: runs only under --device gpu",
    "open_mpi: depends on the parameters or the launcher of Open MPI",
    "unsanitized: measures memory or handles gigabytes, so not for --sanitized or --emulated",
)
SKIPPED = 77  # the exit status that CTest shows so
# Parts of the reasons for a skip that no installation can remove.
HARDWARE_REASONS = ("this processor lacks", "needs two", "not CUDA-aware", "only the emulated GPU")


def gpu_count():
    """Asks the driver, so that a program that misses the GPU fails its tests."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetCount(ctypes.byref(count))
    return count.value


def pytest_addoption(parser):
    parser.addoption("--program", type=Path, default=ROOT / "build/h5sift")
    parser.addoption("--mpiexec", default="mpiexec")
    parser.addoption("--device", choices=("cpu", "gpu"), default="cpu")
    parser.addoption(
        "--ranks",
        type=lambda text: [int(word) for word in text.split(",")],
        help="counts for the tests with a bare `ranks` mark",
    )
    parser.addoption("--sanitized", action="store_true", help="the program has sanitizers")
    parser.addoption("--emulated", action="store_true", help="the program emulates its GPU")


def pytest_configure(config):
    for mark in MARKS:
        config.addinivalue_line("markers", mark)
    os.environ.setdefault("H5SIFT_CACHE_DIR", str(config.option.program.resolve().parent / "cache"))
    if config.option.emulated:  # Compiling every test's kernels for the host would take minutes.
        os.environ.setdefault("H5SIFT_KERNELS", "interpreted")
    else:  # A test's input would be done before its kernels are, and so would never run them.
        os.environ.setdefault("H5SIFT_KERNELS", "awaited")


def pytest_sessionstart(session):
    option = session.config.option
    if option.device == "gpu" and not option.emulated and not gpu_count():
        pytest.exit("there is no GPU", SKIPPED)


def usual_ranks(name, device):
    """For a bare `ranks` mark. A process on a GPU costs half a second, so a test gets one count."""
    return (1, 2, 3, 7) if device == "cpu" else [(1, 3)[zlib.crc32(name.encode()) % 2]]


def pytest_generate_tests(metafunc):
    mark, option = metafunc.definition.get_closest_marker("ranks"), metafunc.config.option
    if mark and "ranks" in metafunc.fixturenames:
        counts = mark.args or option.ranks or usual_ranks(metafunc.function.__name__, option.device)
        metafunc.parametrize("ranks", counts, ids=lambda count: f"n{count}")


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        marks = {mark.name for mark in item.iter_markers()}
        if (config.option.sanitized or config.option.emulated) and "unsanitized" in marks:
            return False
        if "open_mpi" in marks and is_hydra(config.option.mpiexec):
            return False
        if config.option.device == "gpu":
            return bool(marks & {"gpu", "gpu_only"})
        return "gpu_only" not in marks

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def pytest_sessionfinish(session, exitstatus):
    if exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    reasons = {report.nodeid: report.longrepr[2] for report in reporter.stats.get("skipped", [])}
    avoidable = [
        f"H5SIFT_NO_SKIPS forbids this: {case}: {reason}"
        for case, reason in reasons.items()
        if not any(words in reason for words in HARDWARE_REASONS)
    ]
    if avoidable and os.environ.get("H5SIFT_NO_SKIPS") == "1":
        reporter.write_line("\n".join(["", *avoidable]))
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
    elif not reporter.stats.get("passed") and not session.config.option.collectonly:
        session.exitstatus = SKIPPED


@pytest.fixture(scope="session")
def program(pytestconfig):
    return pytestconfig.option.program.resolve()


@pytest.fixture
def ranks():
    return 1


@pytest.fixture
def sift(pytestconfig, program, ranks, tmp_path):
    option = pytestconfig.option
    yield Sift(program, option.mpiexec, tmp_path, tmp_path / "out.h5", ranks, option.device)
    shutil.rmtree(tmp_path, ignore_errors=True)
