"""Whatever fails, all ranks end with one message and the earlier output is as it was."""

import errno
import itertools
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from faults import (
    ENDLESS,
    ENDLESS_STATEMENTS,
    Job,
    drafts,
    shim,
    stalled_process,
    wait_until,
)
from harness import Stored, random, same, same_results

PHASES = ("plan", "allocate", "stream", "merge", "layout", "write", "sync", "rename")


@pytest.fixture
def job(sift):
    return Job(sift)


def job_in_four_chunks(sift):
    """The last compressed chunk lies within the last of three ranks, which therefore writes."""
    return Job(sift, 800_001, None, compress=True)


@pytest.fixture(params=[Job, job_in_four_chunks], ids=["plain", "compressed"])
def each_job(sift, request):
    return request.param(sift)


@pytest.mark.ranks
def test_every_phase_on_every_rank(sift, job):
    for turn, phase in enumerate(PHASES):
        for rank in range(sift.ranks) if sift.ranks <= 3 else [turn % sift.ranks]:
            done = job.run({"H5SIFT_FAULT": f"{phase}:{rank}"})
            job.check_failed(done, f"rank {rank} fail in phase {phase}")
    job.check_succeeded(job.run())


@pytest.mark.gpu_only
@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize("phase", ["allocate", "stream", "merge"])
def test_a_failure_while_the_gpu_works(sift, job, phase):
    job.check_failed(job.run({"H5SIFT_FAULT": f"{phase}:{sift.ranks - 1}"}), phase)


@pytest.fixture
def emulated(pytestconfig):
    if not pytestconfig.option.emulated:
        pytest.skip("only the emulated GPU can be told to fail")


@pytest.mark.gpu_only
@pytest.mark.ranks(1, 2)
def test_kernels_fault_in_turn(emulated, sift, job):
    for count in itertools.count(1, 4 * sift.ranks - 1):
        done = job.run({"H5SIFT_EMULATED_FAULT": str(count)})
        if done.returncode == 0:
            break
        job.check_failed(done, "GPU")
    job.check_output()
    assert count > 4


@pytest.mark.gpu_only
def test_a_nearly_full_gpu(emulated, sift):
    """Less is free than the input takes, and then less than the smallest tile."""
    job = Job(sift, 600_000, None)
    job.check_succeeded(job.run({"H5SIFT_EMULATED_FREE_KIB": "4096"}))
    job.check_failed(job.run({"H5SIFT_EMULATED_FREE_KIB": "1"}), "GPU", "memory")
    sift.device = "auto"
    job.check_succeeded(job.run({"H5SIFT_EMULATED_FREE_KIB": "1", "H5SIFT_MIX": "1"}))


@pytest.mark.gpu_only
@pytest.mark.parametrize("free_kib", [1, None])
def test_a_lone_thread_keeps_its_counts_when_it_tries_the_gpu(emulated, sift, free_kib):
    sift.device = "auto"
    sift.env |= {"H5SIFT_EMULATED_FREE_KIB": free_kib, "H5SIFT_MIX": 1}
    x = np.arange(100_000) % 10
    out = sift({"x": x}, "h = histogram x from 0 to 9; s = sum(x)", "--threads", 1)
    same_results(out, {"h": np.bincount(x), "s": x.sum()})


@pytest.mark.ranks(3)
def test_a_failure_stops_ranks_that_have_hours_to_go(sift, job):
    source = sift.write(ENDLESS, "endless.h5")
    job.arguments = (source, "-e", ENDLESS_STATEMENTS, "-o", sift.output)
    job.check_failed(job.run({"H5SIFT_FAULT": "stream:1"}), "stream")


@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize(
    ("call", "error"),
    [("allocate", errno.ENOMEM), ("thread", errno.EAGAIN), ("write", errno.ENOSPC)],
)
def test_each_call_in_turn(sift, job, call, error):
    """h5sift may also do without. A launch under MPI is slow, so there the count leaps."""
    mark, failures = sift.folder / "struck", 0
    for step in itertools.count(1):
        count = step if sift.ranks == 1 else step * (step + 1) // 2
        done = job.run(shim(call, count, sift.ranks - 1, error), "--threads=2")
        if done.returncode == 0:
            job.check_succeeded(done)
        else:
            job.check_failed(done)
            failures += 1
        if not mark.exists():
            break
        mark.unlink()
    assert step > 1
    assert failures or call == "thread"


@pytest.mark.ranks(1, 3)
def test_errors_of_the_file_system(sift, each_job):
    last = sift.ranks - 1
    for call, rank, error, name in [
        ("reserve", 0, errno.EDQUOT, "out.h5"),
        ("sync", last, errno.EIO, "out.h5"),
        ("rename", 0, errno.EROFS, "out.h5"),
    ]:
        each_job.check_failed(each_job.run(shim(call, 1, rank, error)), name, os.strerror(error))


@pytest.mark.parametrize("call", ["reserve", "lock"])
def test_a_file_system_without(job, call):
    job.check_succeeded(job.run(shim(call, error=errno.EOPNOTSUPP)))
    assert (job.sift.folder / "struck").exists()


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("compress", [False, True])
def test_a_limit_on_the_size_of_files(sift, compress):
    """The output is large, since the limit also holds for MPI's files of shared memory."""
    job = Job(sift, 4_000_000, None, compress)
    launcher = sift.command()[: 3 if sift.ranks > 1 else 0]
    limit = ["prlimit", f"--fsize={(job.x > 0).sum() * (6 if compress else 12)}"]
    command = [*launcher, *limit, *sift.command(*job.arguments)[len(launcher) :]]
    job.check_failed(sift.finish(sift.spawn(command)), "out.h5", "too large")


def test_no_room_even_for_the_header(each_job):
    done = each_job.run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    each_job.check_failed(done, "too large")
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("kind", ["plain", "spills", "compressed"])
def test_a_full_disk(sift, kind):
    private = ["unshare", "--map-root-user", "--mount"]
    probe = [*private, "mount", "-t", "tmpfs", "none", sift.folder]
    if not shutil.which("unshare") or subprocess.run(probe, check=False).returncode:
        pytest.skip("mount namespaces are not allowed")
    spills = kind == "spills"
    job = job_in_four_chunks(sift) if kind == "compressed" else Job(sift)
    sift.write({"x": Stored(None, shape=(2**26,), dtype="f8", fillvalue=1)}, "large.h5")
    script = """mkdir small && mount -t tmpfs -o size=100k none small && cp out.h5 small || exit 9
                "$@"; status=$?; cp -a small/. .; exit $status"""
    arguments = ["large.h5", "--memory=64M"] if spills else ["in.h5"]
    arguments += ["--compress"] * job.compress
    command = sift.command(*arguments, "-e", "s = select x where x > 0", "-o", "small/out.h5")
    done = sift.finish(sift.spawn([*private, "sh", "-c", script, "sh", *command]))
    job.check_failed(done, "No space left", "--scratch" if spills else "out.h5")


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return [int(word) for task in tasks for word in (task / "children").read_text().split()]


def busy_ranks(sift, process):
    """Waits until all ranks are deep in their work, and returns their process ids."""

    def ticks(pid):
        return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11])

    def ready():
        assert process.poll() is None, process.stderr.read()
        pids = children(process) if sift.ranks > 1 else [process.pid]
        return len(pids) == sift.ranks and min(map(ticks, pids)) > 30 and pids

    return wait_until(ready)


@pytest.mark.unsanitized
@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1], ids=lambda n: n.name)
def test_a_signal_to_one_rank_while_streaming(sift, job, number):
    process = sift.start(sift.write(ENDLESS), "-e", ENDLESS_STATEMENTS, "-o", sift.output)
    os.kill(busy_ranks(sift, process)[-1], number)
    job.check_failed(sift.finish(process), number.name)


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("call", ["write", "sync"])
def test_a_signal_while_writing(sift, each_job, call):
    process = each_job.start(shim(call, rank=sift.ranks - 1))
    os.kill(stalled_process(sift.folder, process), signal.SIGTERM)
    (sift.folder / "struck").unlink()
    each_job.check_failed(sift.finish(process), "SIGTERM")


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("switch", ["always", "apart"])
def test_a_signal_while_spilling(sift, job, switch):
    sift.env |= shim("write", rank=sift.ranks - 1) | {"H5SIFT_SPILL": switch}
    source = sift.write({"x": np.ones(2**21)}, "ones.h5")
    statements = "let s = select x where x > 0; n = sum(s.x)"
    process = sift.start(source, "-e", statements, "-o", sift.output)
    os.kill(stalled_process(sift.folder, process), signal.SIGTERM)
    (sift.folder / "struck").unlink()
    job.check_failed(sift.finish(process), "SIGTERM")


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("call", ["write", "sync", "rename"])
def test_a_killed_rank_and_the_same_job_again(sift, each_job, call):
    sift.env["SLURM_JOB_ID"] = 42
    process = each_job.start(shim(call, rank=0 if call == "rename" else sift.ranks - 1))
    os.kill(stalled_process(sift.folder, process), signal.SIGKILL)
    assert sift.finish(process).returncode != 0
    each_job.check_intact()
    assert len(drafts(sift.folder)) == 1
    each_job.check_succeeded(each_job.run())
    assert not drafts(sift.folder)


def test_sigterm_ends_a_rank_that_cannot_go_on(sift, job):
    process = job.start(shim("sync"))
    os.kill(stalled_process(sift.folder, process), signal.SIGTERM)
    assert sift.finish(process).returncode == -signal.SIGALRM
    job.check_intact()


@pytest.mark.ranks(3)
def test_a_terminated_launcher(sift, each_job):
    process = each_job.start(shim("sync", rank=1))
    stalled = stalled_process(sift.folder, process)
    process.terminate()
    assert sift.finish(process).returncode != 0
    wait_until(lambda: not os.path.exists(f"/proc/{stalled}/exe"))
    each_job.check_intact()
    each_job.check_succeeded(each_job.run())
    assert not drafts(sift.folder)


@pytest.mark.ranks(1, 2)
def test_two_writers_of_one_output(sift, each_job):
    first = each_job.start(shim("sync"))
    stalled_process(sift.folder, first)
    same(sift("in.h5", "other = min(x)")["other"], each_job.x.min())
    assert len(drafts(sift.folder)) == 1
    (sift.folder / "struck").unlink()
    each_job.check_succeeded(sift.finish(first))
    assert not drafts(sift.folder)


def test_lone_copies_under_srun(job):
    done = job.run({"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"})
    job.check_failed(done, "--mpi=pmix")


@pytest.mark.ranks(2)
def test_an_input_that_one_rank_cannot_see(sift, job):
    (sift.folder / "elsewhere").mkdir()
    rank = sift.command(*job.arguments)[3:]
    command = [sift.mpiexec, "-n", "1", *rank, ":", "-n", "1", "env", "-C", "elsewhere", *rank]
    job.check_failed(sift.finish(sift.spawn(command)), "in.h5")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_rank_bound_to_one_core(sift, job):
    core = str(min(os.sched_getaffinity(0)))
    command = [sift.mpiexec, "-n", "1", "taskset", "-c", core, *sift.command(*job.arguments)]
    done = sift.finish(sift.spawn(command))
    job.check_succeeded(done)
    assert "--bind-to none" in done.stderr


@pytest.mark.ranks(1, 3)
def test_no_gpu(sift, job):
    sift.env["CUDA_VISIBLE_DEVICES"] = "-1"
    sift.device = "gpu"
    job.check_failed(job.run(), "GPU")
    sift.device = "auto"
    job.check_succeeded(job.run())


@pytest.mark.gpu_only
@pytest.mark.ranks(2)
def test_a_gpu_hidden_from_one_rank(sift, job):
    def run():
        rank = sift.command(*job.arguments)[3:]
        blind = ["env", "CUDA_VISIBLE_DEVICES=-1", *rank]
        return sift.finish(sift.spawn([sift.mpiexec, "-n", "1", *rank, ":", "-n", "1", *blind]))

    job.check_failed(run(), "GPU")
    sift.device = "auto"
    job.check_succeeded(run())


@pytest.mark.gpu
@pytest.mark.ranks
def test_ranks_with_nothing(sift):
    data = {"three": np.arange(6.0).reshape(3, 2), "x": np.arange(7001), "none": np.zeros((0, 3))}
    out = sift(
        data,
        """rows = select three; sums = sum(three) over 1; no = select x where x < 0
           last = select x where x > 6998; empty = select none; zero = sum(none) over 0
           h = histogram none bins 2 from 0 to 1; at = argmin(none)""",
    )
    same(out["rows/three"], data["three"])
    same(out["empty/none"], data["none"])
    expected = {"sums": [1, 5, 9], "no/x": [], "last/x": [6999, 7000], "zero": [0, 0, 0]}
    for name, want in (expected | {"h": [0, 0], "at": -1}).items():
        same(out[name], want)


@pytest.mark.gpu
@pytest.mark.ranks
def test_nan_and_ties_on_each_rank_in_turn(sift):
    """Column k is NaN throughout rank k's rows, and every column's maximum comes many times."""
    x = np.round(random(33 * sift.ranks, sift.ranks)).clip(-1, 1)
    for rank in range(sift.ranks - (sift.ranks == 1)):
        x[33 * rank : 33 * (rank + 1), rank] = np.nan
    sift.env["H5SIFT_TILE_BYTES"] = 33 * sift.ranks * 8
    out = sift(
        {"x": Stored(x + 1e9, chunks=(33, sift.ranks))},
        "hi = max(x) over 0; at = argmax(x) over 0; lo = min(-x); v = var(x) over 0",
    )
    same(out["hi"], np.nanmax(x, 0) + 1e9)
    same(out["at"], np.nanargmax(x, 0))
    same(out["lo"], -np.nanmax(x) - 1e9)
    same(out["v"], np.nanvar(x, 0), rtol=1e-7)
