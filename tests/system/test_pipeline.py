"""The main job gives the same results however threads, tiles, memory and devices share it."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import Stored, random, same, same_results
from main_job import MAIN_JOB, check_main_job

MIB = 2**20
CUDA_AWARE = ("opal_built_with_cuda_support", "opal_cuda_support")  # what ompi_info must show


@pytest.mark.gpu
@pytest.mark.ranks
@pytest.mark.parametrize(("threads", "tile_bytes"), [(1, None), (2, 5000), (5, 40_000)])
def test_threads_and_tiles(sift, threads, tile_bytes):
    sift.env["H5SIFT_TILE_BYTES"] = tile_bytes
    dump = sift.sample(3)
    check_main_job(sift(dump, MAIN_JOB, "--threads", threads), dump)


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512"])
def test_instruction_sets(sift, isa):
    with open("/proc/cpuinfo") as processors:
        if isa != "portable" and isa not in processors.read():
            pytest.skip(f"this processor lacks {isa}")
    sift.env["H5SIFT_ISA"] = isa
    dump = sift.sample(3)
    results, report = sift.reporting(dump, MAIN_JOB)
    check_main_job(results, dump)
    assert report["ranks"][0]["cpu"].lower().replace("-", "") == isa


@pytest.mark.gpu
@pytest.mark.ranks(1, 2)
def test_threads_share_hdf5s_own_reader(sift):
    sift.env |= {"H5SIFT_READ": "hdf5", "H5SIFT_TILE_BYTES": 20_000}
    dump = sift.sample(2)
    check_main_job(sift(dump, MAIN_JOB, "--threads", 4), dump)


@pytest.mark.gpu
@pytest.mark.ranks
def test_all_results_share_one_read(sift):
    dump = sift.sample(4)
    # Late reads skip some chunks of x, and read a condition's columns twice for a GPU.
    sift.env["H5SIFT_LATE_READS"] = 0
    _, report = sift.reporting(dump, MAIN_JOB)
    assert report["bytes"] == 4 * MIB
    assert sum(rank["stored_bytes"] for rank in report["ranks"]) <= dump.stat().st_size
    assert {rank["passes"] for rank in report["ranks"]} == {1}


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("chunks", [None, (1500, 50)], ids=str)
def test_selections_spill(sift, chunks):
    a = np.random.default_rng(0).integers(0, 100, (6000, 1000), dtype="u1")
    (sift.folder / "scratch").mkdir()
    options = ("--memory", "16M", "--threads", 2, "--scratch", "scratch")
    job = "s = select a, index() where a > 1; u = select index() where a > 50 unordered"
    out, report = sift.reporting({"a": Stored(a, chunks=chunks)}, job, *options)
    same_results(out, {"s/a": a[a > 1], "s/index": np.flatnonzero(a > 1)})
    same(np.sort(out["u/index"]), np.flatnonzero(a > 50))
    assert all(rank["spilled_bytes"] > 0 for rank in report["ranks"])
    assert not list((sift.folder / "scratch").iterdir())


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize(
    ("shape", "chunks", "axis"),
    [((3_000_001, 2), None, 1), ((2, 3_000_001), None, 0), ((1500, 3, 1501), (400, 1, 300), 1)],
    ids=str,
)
def test_reductions_larger_than_memory(sift, shape, chunks, axis):
    a = np.random.default_rng(0).integers(-100, 100, shape, dtype="i1")
    job = f"s = sum(a) over {axis}; m = mean(a) over {axis}; total = sum(a)"
    out = sift({"a": Stored(a, chunks=chunks)}, job, "--memory", "16M", "--threads", 2)
    same_results(out, {"s": a.sum(axis), "m": a.mean(axis), "total": a.sum()}, rtol=1e-15)


@pytest.mark.gpu
@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize("mix", [None, 1])
def test_auto_agrees_with_cpu(sift, mix):
    """H5SIFT_MIX makes a GPU share the tiles with the cores, however small the job."""
    has_gpu = sift.device == "gpu"
    x = random(2**22 if has_gpu else 2**18, dtype="f4").round(2)
    stored = Stored(x, chunks=(2**13,), compression="gzip", compression_opts=1)
    source = sift.write({"x": stored})
    job = """let y = atan2(sin(x) * exp(x), log(abs(x) + 0.5))
             s = select x, y, index() where y > 2; h = histogram y bins 999 from -3 to 3"""
    sift.device = "cpu"
    want = sift(source, job)
    assert len(want["s/x"])
    sift.device, sift.env = "auto", {"H5SIFT_MIX": mix, "H5SIFT_TILE_BYTES": 2**15}
    sift.env["H5SIFT_BOX_BYTES"] = 2**20
    got, report = sift.reporting(source, job, "--threads", 2)
    same_results(got, want)
    if has_gpu and mix:
        assert all(rank["cpu_tiles"] and rank["gpu_tiles"] for rank in report["ranks"])


@pytest.fixture
def emulated(pytestconfig):
    if not pytestconfig.option.emulated:
        pytest.skip("only the emulated GPU can be given these properties")


@pytest.mark.gpu_only
@pytest.mark.ranks(1, 2)
def test_a_gpu_that_the_build_has_no_code_for(emulated, sift):
    sift.env |= {"H5SIFT_EMULATED_NO_CODE": 1, "H5SIFT_MIX": 1, "H5SIFT_TILE_BYTES": 4096}
    x = np.arange(100_000)
    words = ["cannot use a GPU", "no code", "-DCMAKE_CUDA_ARCHITECTURES=90"]
    assert sift.refuses(1, words, {"x": x}, "s = sum(x)").count("no code") == 1
    sift.device = "auto"
    out, report = sift.reporting({"x": x}, "s = sum(x)", "--threads", 2)
    same(out["s"], x.sum())
    assert all(rank["gpu_tiles"] == 0 for rank in report["ranks"])


@pytest.mark.gpu_only
def test_room_for_one_feeder_is_enough_for_many(emulated, sift):
    """A feeder needs a tile of 32 KiB, so only one has room, and the first must be that one."""
    sift.env |= {"H5SIFT_TILE_BYTES": 2**15, "H5SIFT_FEEDERS": 4}
    sift.env |= {"H5SIFT_EMULATED_FREE_KIB": 48, "H5SIFT_EMULATED_SLOW_MAIN": 1}
    x = np.arange(2**15)
    same(sift({"x": x}, "s = sum(x)", "--threads", 4)["s"], x.sum())


@pytest.mark.gpu_only
@pytest.mark.parametrize("device", ["gpu", "auto"])
def test_ranks_that_see_different_gpus_leave_none_idle(emulated, sift, device):
    """Slurm gives ranks to the sockets in turn, and --gpu-bind=closest shows each its socket's."""
    sift.device = device
    sift.env |= {"H5SIFT_MIX": 1, "H5SIFT_TILE_BYTES": 2**15}
    source = sift.write({"x": np.arange(2**18)})
    rank = sift.command(source, "-e", "s = sum(x)", "--threads", 1, "--report", "report.json")
    command = [sift.mpiexec]
    for visible in ("0,1", "2,3", "0,1", "2,3"):
        command += ["-n", 1, "env", f"CUDA_VISIBLE_DEVICES={visible}", *rank, ":"]
    sift.shell(*command[:-1])
    report = json.loads((sift.folder / "report.json").read_text())
    assert len({rank["gpu_uuid"] for rank in report["ranks"]}) == 4


@pytest.mark.gpu_only
@pytest.mark.ranks(4)
def test_every_rank_uses_the_gpu(sift):
    dump = sift.sample(16)
    results, report = sift.reporting(dump, MAIN_JOB)
    check_main_job(results, dump)
    assert len(report["ranks"]) == 4
    for rank in report["ranks"]:
        assert rank["gpu"] and rank["gpu_tiles"] > 0 and rank["cpu_tiles"] == 0


@pytest.mark.gpu_only
@pytest.mark.ranks(4)
def test_cuda_aware_mpi_is_given_device_buffers(sift):
    settings = sift.shell(
        Path(shutil.which(sift.mpiexec)).with_name("ompi_info"), "--parsable", "-a"
    )
    if not all(f":{name}:value:true" in settings for name in CUDA_AWARE):
        pytest.skip("this MPI is not CUDA-aware")
    sift.env["OMPI_MCA_btl"] = "self,vader,smcuda"
    dump = sift.sample(16)
    results, report = sift.reporting(dump, MAIN_JOB)
    check_main_job(results, dump)
    assert [rank["mpi_device_buffers"] for rank in report["ranks"]] == [True] * 4


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(2500,), (7, 1, 300)])
def test_a_constant_is_sent_once_and_repeated(sift, shape):
    a = random(*shape)
    with h5py.File(sift.write({"a": a}, "in.h5"), "r+") as file:
        file.create_group("mass").attrs.update(value=2.5, shape=np.uint64(shape))
    sift.env["H5SIFT_TILE_BYTES"] = 4096
    out = sift(sift.folder / "in.h5", "s = select mass where a > 0; t = sum(mass[::-1]) over 0")
    same(out["s/mass"], np.full((a > 0).sum(), 2.5))
    same(out["t"], np.full(shape, 2.5).sum(0))
