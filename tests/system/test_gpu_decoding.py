"""Stored chunks on their way through the GPU's decoders: every codec, layout and fault."""

import ctypes.util

import h5py
import numpy as np
import pytest

import chunk_writers as codecs
from chunk_writers import write_chunks
from harness import Stored, read_all, same, same_results

pytestmark = pytest.mark.gpu_only

JOB = """total = sum(a) over 0; lit = count(a > 2) over 1, 2; top = max(a[1::3, 2:, ::-2]) over 1
         hits = select a as v where a > 4"""
CODECS = {
    "deflate": lambda size: codecs.deflate(),
    "zstd": lambda size: codecs.zstd(),
    "bitshuffle": codecs.bitshuffle,
    "bitshuffle in small blocks": lambda size: codecs.bitshuffle(size, 24),
    "bitshuffle in large blocks": lambda size: codecs.bitshuffle(size, 1 << 15),
    "bitshuffle in unannounced blocks": lambda size: codecs.Codec(
        codecs.bitshuffle(size).options, codecs.bitshuffle(size, 64).encode
    ),
    "lz4": lambda size: codecs.lz4(1000),
    "shuffled lz4": lambda size: codecs.lz4(1 << 30, shuffle=True),
    "blosc": codecs.blosc,
}


@pytest.fixture(autouse=True)
def many_small_batches(sift):
    """Several feeders take several batches each, and the host may decode nothing."""
    sift.env |= {"H5SIFT_GPU_DECODING": 1, "H5SIFT_TILE_BYTES": 1, "H5SIFT_BOX_BYTES": 20000}
    sift.env["H5SIFT_FEEDERS"] = 2
    sift.env["H5SIFT_DECODE"] = "direct"


def photons(shape, dtype, seed=0):
    return np.random.default_rng(seed).poisson(1.2, shape).astype(dtype)


def store(sift, name, values, chunks, codec, **options):
    with h5py.File(sift.folder / name, "w") as file:
        write_chunks(file, "a", values, chunks, codec, **options)
    return sift.folder / name


def check_job(sift, inputs, a):
    want = {"total": a.sum(0), "lit": (a > 2).sum((1, 2)), "top": a[1::3, 2:, ::-2].max(1)}
    same_results(sift(inputs, JOB, "--threads", 2), want | {"hits/v": a[a > 4]})


@pytest.mark.ranks
@pytest.mark.parametrize(("seed", "name"), list(enumerate(CODECS)))
def test_codecs_in_files_that_are_chunked_at_random(sift, seed, name):
    if name == "blosc" and not ctypes.util.find_library("blosc"):
        pytest.skip("c-blosc is not installed")
    rng = np.random.default_rng(seed)
    dtype = np.dtype(["u1", "u2", "i4", "f8"][(seed + sift.ranks) % 4])
    a = photons((29, *rng.integers(20, 40, 2)), dtype, seed)
    chunks = (rng.integers(1, 4), *(rng.choice([n, n // 2 + 1]) for n in a.shape[1:]))
    codec = CODECS[name](dtype.itemsize)
    parts = np.split(a, [16])
    check_job(sift, [store(sift, f"{k}.h5", p, chunks, codec) for k, p in enumerate(parts)], a)


def test_files_with_different_codecs_share_a_batch(sift):
    a = photons((12, 30, 40), "u2")
    each = [codecs.bitshuffle(2), codecs.deflate(), codecs.zstd(), codecs.lz4(500)]
    parts = zip(np.split(a, 4), each, strict=True)
    paths = [store(sift, f"{k}.h5", p, (1, 30, 40), codec) for k, (p, codec) in enumerate(parts)]
    check_job(sift, paths, a)


@pytest.mark.parametrize("first", ["zstd", "bitshuffle"])
def test_zstd_chunks_that_are_larger_than_a_staging_buffer(sift, first):
    """They take both buffers, or cross in parts if those are sized for another file's codec."""
    a = photons((5, 1, 290_001), "u8")
    paths = [
        store(sift, "0.h5", a[:3], a[:1].shape, CODECS[first](8)),
        store(sift, "1.h5", a[3:], a[:1].shape, codecs.zstd()),
    ]
    sift.env |= {"H5SIFT_FEEDERS": 1, "H5SIFT_BOX_BYTES": 5 << 20}
    job = "s = sum(a * index(2)) over 1, 2"
    same(sift(paths, job)["s"], (a * np.arange(a.shape[2], dtype="u8")).sum((1, 2)))


def test_chunks_that_were_never_written_or_not_compressed(sift):
    a = photons((21, 30, 41), "i4")
    missing = {(0, 0, 0), (8, 0, 21), (20, 0, 21)}
    path = store(sift, "in.h5", a, (2, 30, 21), codecs.deflate(), without=missing, fillvalue=7)
    with h5py.File(path, "a") as file:
        file["a"].id.write_direct_chunk((4, 0, 0), a[4:6, :, :21].tobytes(), filter_mask=3)
        file["a"].id.write_direct_chunk((6, 0, 0), codecs.shuffled(a[6:8, :, :21]), filter_mask=2)
        a = file["a"][()]
    check_job(sift, path, a)


MAPPINGS = {
    "runs of frames": [np.s_[:9], np.s_[9:20], np.s_[20:]],
    "frames in turn": [np.s_[0::3], np.s_[1::3], np.s_[2::3]],
    "modules with gaps": [np.s_[:, :12, 1:20], np.s_[:, :12, 22:], np.s_[:22, 15:]],
    "overlapping modules": [np.s_[:, :20], np.s_[:, 10:], np.s_[3:5, :, 7:9]],
}


@pytest.mark.ranks
@pytest.mark.parametrize("layout", MAPPINGS)
def test_a_master_file_of_virtual_datasets_and_links(sift, layout):
    a = np.full((25, 30, 41), 9, "u2")
    virtual = h5py.VirtualLayout(a.shape, a.dtype)
    with h5py.File(sift.folder / "master.nxs", "w") as master:
        for k, place in enumerate(MAPPINGS[layout]):
            a[place] = part = photons(a[place].shape, a.dtype, k)
            store(sift, f"data{k}.h5", part, (1, *part.shape[1:]), codecs.bitshuffle(2))
            master[f"entry/data/data_{k}"] = h5py.ExternalLink(f"data{k}.h5", "a")
            virtual[place] = h5py.VirtualSource(".", f"entry/data/data_{k}", part.shape)
        master.create_virtual_dataset("entry/data/data", virtual, fillvalue=9)
        master["a"] = h5py.SoftLink("entry/data/data")
    if "overlapping" in layout:  # Only the host keeps the order of the mappings.
        sift.env["H5SIFT_GPU_DECODING"] = None
    check_job(sift, sift.folder / "master.nxs", a)


@pytest.mark.ranks
def test_conditions_that_skip_chunks_and_cells_that_are_streamed(sift):
    a = photons((40, 300, 50), "u2")
    b = (np.arange(40) % 7 < 3)[:, None, None] * a
    with h5py.File(sift.folder / "in.h5", "w") as file:
        write_chunks(file, "a", a, (1, 100, 50), codecs.bitshuffle(2))
        write_chunks(file, "b", b.astype("u2"), (1, 100, 50), codecs.lz4(4096))
    for job, want in (
        ("s = sum(a) over 0 where b > 0", b.sum(0)),
        ("s = sum(a) over 1 where index(0) % 7 < 3", b.sum(1)),
    ):
        same(sift(sift.folder / "in.h5", job)["s"], want)
    job = "s = sum(a) over 2 by index(2) bins 50 from 0 to 50 where index(0) % 7 < 3"
    same(sift(sift.folder / "in.h5", job, "--memory", "2M")["s"], b)


@pytest.mark.parametrize("name", ["deflate", "zstd", "bitshuffle", "lz4"])
@pytest.mark.parametrize("frame", [0, 13, 29])
def test_a_damaged_chunk_gives_the_hosts_message(sift, name, frame):
    a = photons((30, 30, 40), "u2")
    codec = CODECS[name](2)
    path = store(sift, "in.h5", a, (1, 30, 40), codec)
    with h5py.File(path, "a") as file:
        file["a"].id.write_direct_chunk((frame, 0, 0), codec.encode(a[frame])[:-9])
    sift.env["H5SIFT_GPU_DECODING"] = None
    words = [f"cannot read the chunk at ({frame}, 0, 0)"]
    on_gpu = sift.refuses(1, words, path, "s = sum(a) over 0")
    sift.device = "cpu"
    assert on_gpu == sift.refuses(1, words, path, "s = sum(a) over 0")


def test_the_host_decodes_a_sound_chunk_that_the_gpu_rejects(sift):
    """Some writers store only those rows of the last chunk that lie within the dataset."""
    a = photons((31, 20, 20), "i4")
    path = store(sift, "in.h5", a, (2, 20, 20), codecs.deflate())
    with h5py.File(path, "a") as file:
        file["a"].id.write_direct_chunk((30, 0, 0), codecs.deflate().encode(a[30:]))
    sift.refuses(1, ["did not decode"], path, "s = sum(a)")
    sift.env["H5SIFT_GPU_DECODING"] = None
    check_job(sift, [path, path], np.concatenate([a, a]))


def test_the_host_decodes_each_chunk_of_a_box_once(sift):
    """The box crosses the bus in several parts, each of which needs all of its chunks."""
    a = photons((16, 128, 256), "i8")
    path = sift.write({"a": Stored(a, chunks=(16, 64, 64), compression="lzf")})
    sift.env |= {"H5SIFT_FEEDERS": 1, "H5SIFT_BOX_BYTES": None}
    results, report = sift.reporting(path, "s = sum(a) over 1, 2", "--threads", 1)
    same(results["s"], a.sum((1, 2)))
    assert report["ranks"][0]["decoded_bytes"] == a.nbytes


def test_chunks_that_compress_far_less_than_the_rest(sift):
    """Their batches leave no room for the next one's stored bytes."""
    a = np.zeros((120, 30, 40), "u2")
    a[50:80] = np.random.default_rng(0).integers(0, 1 << 16, (30, 30, 40))
    sift.env |= {"H5SIFT_FEEDERS": 1, "H5SIFT_BOX_BYTES": 60000}
    path = store(sift, "in.h5", a, (1, 30, 40), codecs.bitshuffle(2))
    same(sift(path, "s = sum(a) over 1")["s"], a.sum(1))


def test_a_nearly_full_gpu_gets_smaller_batches(sift, pytestconfig):
    if not pytestconfig.option.emulated:
        pytest.skip("only the emulated GPU can be made small")
    a = photons((60, 50, 100), "u4")
    sift.env |= {"H5SIFT_EMULATED_FREE_KIB": 2500, "H5SIFT_BOX_BYTES": None}
    path = store(sift, "in.h5", a, (1, 50, 100), codecs.deflate())
    same(sift(path, "s = sum(a) over 1, 2")["s"], a.sum((1, 2)))


@pytest.mark.ranks(1, 2)
def test_auto_may_leave_all_tiles_to_the_gpu(sift):
    a = photons((20, 30, 40), "u2")
    path = store(sift, "in.h5", a, (1, 30, 40), codecs.bitshuffle(2))
    sift.device = "auto"
    sift.env["H5SIFT_MIX"] = 2
    job = "s = sum(a) over 0; m = mean(a) over 1; hits = select a as v where a > 4"
    results, report = sift.reporting(path, job, "--threads", 3)
    same_results(results, {"s": a.sum(0), "m": a.mean(1), "hits/v": a[a > 4]}, rtol=1e-15)
    assert all(rank["gpu_tiles"] for rank in report["ranks"])


@pytest.mark.parametrize("device", ["gpu", "auto"])
def test_the_host_finishes_a_result_that_the_gpu_has_no_room_for(sift, pytestconfig, device):
    """The result takes over 8 KiB, so one of these GPUs has room for all but that."""
    if not pytestconfig.option.emulated:
        pytest.skip("only the emulated GPU can be made small")
    a = photons((16, 32, 32), "u2")
    path = store(sift, "in.h5", a, (1, 32, 32), codecs.bitshuffle(2))
    sift.device = device
    sift.env |= {"H5SIFT_MIX": 2, "H5SIFT_BOX_BYTES": 1, "H5SIFT_FEEDERS": 1}
    fitted = []
    for free_kib in range(80, 160, 8):
        sift.env["H5SIFT_EMULATED_FREE_KIB"] = free_kib
        done = sift.attempt(path, "m = mean(a) over 0", "--threads", 2)
        assert "the results" not in done.stderr
        fitted.append(done.returncode == 0)
        if fitted[-1]:
            same(read_all(sift.output)["m"], a.mean(0))
    assert fitted == sorted(fitted)
    assert (fitted[0], fitted[-1]) == (device == "auto", True)


@pytest.mark.unsanitized
def test_chunks_of_64_mib(sift):
    a = np.arange(2 << 24, dtype="u4").reshape(2, -1) // 5
    path = store(sift, "in.h5", a, (1, 1 << 24), codecs.deflate())
    sift.env["H5SIFT_BOX_BYTES"] = None
    same(sift(path, "s = sum(a) over 1")["s"], a.sum(1))
