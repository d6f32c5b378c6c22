"""Chunks with independent blocks are evaluated in strips, and only the blocks that a strip needs
are decoded. H5SIFT_STRIP_SEEDS=FIRST:END tries other seeds."""

import os
import re

import h5py
import numpy as np
import pytest

from harness import Stored, same, same_results

plugin = pytest.importorskip("hdf5plugin")

SEEDS = range(*map(int, os.environ.get("H5SIFT_STRIP_SEEDS", "0:16").split(":")))
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20}
BLOCK = 256


def photons(*shape, dtype="u4", seed=0):
    """Mostly zeros, with a few pixels at the greatest value, as detectors mark bad ones."""
    random = np.random.default_rng(seed)
    values = random.poisson(0.7, shape).astype(dtype)
    values[random.random(shape) < 0.01] = np.iinfo(dtype).max
    return values


def frames(values, chunks=None, **options):
    chunks = chunks or (1, *values.shape[1:])
    codec = plugin.Bitshuffle(nelems=BLOCK // values.itemsize, cname="lz4")
    return Stored(values, chunks=chunks, **(options or codec))


def run(sift, inputs, statements, *options):
    """Returns the results, and the bytes that were decoded and read. --explain must foresee the
    former."""
    results, report = sift.reporting(inputs, statements, *options)
    decoded, stored = (
        sum(rank[key] for rank in report["ranks"]) for key in ("decoded_bytes", "stored_bytes")
    )
    plan = sift.attempt(inputs, statements, "--explain", *options).stdout
    number, unit = re.search(r"decodes about ([\d.]+) (\w+)", plan).groups()
    assert 1 / 1.5 <= float(number) * UNITS[unit] / decoded <= 1.5, (decoded, plan)
    return results, decoded, stored


def stored_bytes(path):
    with h5py.File(path) as file:
        return file["a"].id.get_storage_size()


def detector_job(a):
    rows, columns = np.ogrid[: a.shape[1], : a.shape[2]]
    ring = (np.hypot(rows - 20, columns - 31) // 5).astype(int)
    statements = """total = sum(a) over 0; top = max(a) over 0; lit = count(a > 2) over 1, 2
        radial = mean(a) over 1, 2 by hypot(index(1) - 20, index(2) - 31) bins 10 from 0 to 50"""
    radial = np.stack([a[:, ring == k].mean(1, "f8") for k in range(10)], 1)
    return statements, {
        "total": a.sum(0, "i8"),
        "top": a.max(0),
        "lit": (a > 2).sum((1, 2)),
        "radial": radial,
    }


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_each_block_is_read_and_decoded_once(sift, dtype):
    a = photons(75, 53, 67, dtype=dtype)
    path = sift.write({"a": frames(a)})
    statements, expected = detector_job(a)
    sift.env["H5SIFT_TILE_BYTES"] = 5000
    results, decoded, stored = run(sift, path, statements, "--threads", 3)
    same_results(results, expected, rtol=1e-14)
    assert (decoded, stored) == (a.nbytes, stored_bytes(path))


@pytest.mark.parametrize("way", ["joined", "virtual"])
def test_a_region_needs_only_its_blocks(sift, way):
    a = photons(12, 200, 64)
    parts = np.split(a, [5, 6])
    inputs = [sift.write({"a": frames(part)}, f"part{k}.h5") for k, part in enumerate(parts)]
    if way == "virtual":
        layout = h5py.VirtualLayout(a.shape, a.dtype)
        for start, path, part in zip((0, 5, 6), inputs, parts):
            layout[start : start + len(part)] = h5py.VirtualSource(path.name, "a", part.shape)
        inputs = sift.folder / "master.h5"
        with h5py.File(inputs, "w") as file:
            file.create_virtual_dataset("a", layout)
    sift.env["H5SIFT_TILE_BYTES"] = 5000
    statements = "r = sum(a[:, 70:90, 5:40]) over 1, 2; s = max(a[:, 150::20]) over 0"
    results, decoded, _ = run(sift, inputs, statements)
    same_results(results, {"r": a[:, 70:90, 5:40].sum((1, 2)), "s": a[:, 150::20].max(0)})
    assert decoded == len(a) * (20 + 3) * BLOCK


def test_a_condition_on_rows_needs_only_their_blocks(sift):
    a = photons(6, 200, 64)
    sift.env["H5SIFT_TILE_BYTES"] = 5000
    results, decoded, _ = run(sift, {"a": frames(a)}, "r = sum(a) over 1, 2 where index(1) < 30")
    same(results["r"], a[:, :30].sum((1, 2)))
    assert decoded == len(a) * 30 * BLOCK


def test_blosc_decodes_its_own_blocks(sift):
    a = photons(2, 1100, 1001)
    codec = plugin.Blosc(cname="lz4", clevel=3, shuffle=plugin.Blosc.BITSHUFFLE)
    path = sift.write({"a": frames(a, **codec)})
    results, report = sift.reporting(path, "r = a[:, 1000:, 7:900]")
    same(results["r"], a[:, 1000:, 7:900])
    assert report["ranks"][0]["decoded_bytes"] < a.nbytes / 3
    same(sift(path, "r = sum(a) over 0")["r"], a.sum(0))


def random_dataset(random, shape, seed):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    values = photons(*shape, dtype=pick("u1", "i2", "u2", ">u2", "u4"), seed=seed)
    elements = pick(8, 24, 64, 104)
    codec = pick(
        *(plugin.Bitshuffle(elements, cname=name) for name in ("lz4", "lz4", "zstd", "none")),
        plugin.LZ4(pick(64, 333)),
    )
    chunks = (pick(1, 1, 1, 4), pick(shape[1], shape[1], 19), pick(shape[2], shape[2], 30))
    return frames(values, chunks, fletcher32=bool(pick(0, 0, 1)), **codec)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_frames_and_slices(sift, seed):
    random = np.random.default_rng(seed)
    shape = tuple(int(n) for n in random.integers((20, 30, 35), (45, 60, 70)))
    inputs = {name: random_dataset(random, shape, seed + ord(name)) for name in "ab"}
    mask, hit = random.random(shape[1:]) < 0.7, random.random((shape[0], 1, 1)) < 0.3
    flat = random.integers(1, 5, shape[1:]).astype("f4")
    inputs |= {"mask": mask, "hit": hit, "flat": Stored(flat, chunks=(7, 9), compression="lzf")}
    a, b = (inputs[name].data.astype("i8") for name in "ab")
    steps = random.choice([1, 1, -1, 2, -3, 11], 3)
    key = tuple(slice(int(random.integers(9)) if s > 0 else None, None, int(s)) for s in steps)
    text = ", ".join(f"{'' if s.start is None else s.start}::{s.step}" for s in key)
    jobs = (
        (
            f"x = sum(a[{text}]) over 0; y = max(a[{text}]) over 2; z = a[{text}]",
            {"x": a[key].sum(0), "y": a[key].max(2), "z": a[key]},
        ),
        (
            "x = sum(a * flat) over 0 where a < 3; y = sum(b) over 1 where a < 3",
            {"x": (a * flat * (a < 3)).sum(0), "y": (b * (a < 3)).sum(1)},
        ),
        (
            "x = sum(a) over 0 where hit and a >= 0 and mask;"
            "s = select a, index(0) as k where hit and a == 3",
            {
                "x": (a * (hit & mask)).sum(0),
                "s/a": a[hit & (a == 3)],
                "s/k": np.nonzero(hit & (a == 3))[0],
            },
        ),
        ("x = sum(abs(a[1:] - a[:-1])) over 0", {"x": abs(np.diff(a, axis=0)).sum(0)}),
        ("x = sum(a[:, 2:] - a[:, :-2]) over 0", {"x": (a[:, 2:] - a[:, :-2]).sum(0)}),
        (
            "x = max(b - b[0]) over 0; y = argmax(b) over 0",
            {"x": (b - b[0]).max(0), "y": b.argmax(0)},
        ),
        (
            "x = count(a >= 0) over 0 by a bins 40 from 0 to 40",
            {"x": np.stack([(a == k).sum(0) for k in range(40)], -1)},
        ),
    )
    path = sift.write(inputs)
    sift.ranks = 3 if seed % 8 == 7 else 1
    for k in random.permutation(len(jobs))[: 2 if sift.ranks > 1 else 5]:
        sift.env["H5SIFT_TILE_BYTES"] = random.choice([300, 550, 1000])
        options = (
            "--memory",
            random.choice(["3M", "1G", "1G"]),
            "--threads",
            random.choice([1, 3]),
        )
        same_results(sift(path, jobs[k][0], *options), jobs[k][1])


def rewrite_chunk(path, change, filter_mask=0):
    with h5py.File(path, "r+") as file:
        _, stored = file["a"].id.read_direct_chunk((2, 0, 0))
        file["a"].id.write_direct_chunk((2, 0, 0), bytes(change(bytearray(stored))), filter_mask)


def spoil_block(stored, number):
    """Makes an LZ4 block start with a match that reaches before its beginning."""
    at = 12
    for _ in range(number):
        at += 4 + int.from_bytes(stored[at : at + 4], "big")
    stored[at + 4 : at + 7] = b"\x00\xff\xff"
    return stored


@pytest.mark.ranks(1, 3)
def test_a_damaged_block_matters_only_if_it_is_needed(sift):
    a = photons(4, 40, 64)
    path = sift.write({"a": frames(a)})
    rewrite_chunk(path, lambda stored: spoil_block(stored, 30))
    sift.env["H5SIFT_TILE_BYTES"] = 2000
    same(sift(path, "r = sum(a[:, :30]) over 0")["r"], a[:, :30].sum(0))
    words = ["chunk at (2, 0, 0)", "its bitshuffle data does not decode"]
    sift.refuses(1, words, path, "r = sum(a[:, :31]) over 0")


@pytest.mark.parametrize(
    ("checksum", "change", "words"),
    [
        (True, lambda stored: spoil_block(stored, 30), "its Fletcher-32 checksum is wrong"),
        (False, lambda stored: stored[:-9], "its bitshuffle data does not decode"),
        (False, lambda stored: stored[:7], "its bitshuffle data does not decode"),
        (False, lambda stored: (2560).to_bytes(8, "big") + stored[8:], "2560 bytes, not 10240"),
    ],
)
def test_a_chunk_is_checked_before_any_of_its_blocks(sift, checksum, change, words):
    codec = plugin.Bitshuffle(BLOCK // 4, cname="lz4")
    path = sift.write({"a": frames(photons(4, 40, 64), fletcher32=checksum, **codec)})
    rewrite_chunk(path, change)
    sift.env["H5SIFT_TILE_BYTES"] = 2000
    sift.refuses(1, ["chunk at (2, 0, 0)", words], path, "r = sum(a[:, :3])")


def test_a_chunk_may_differ_from_what_its_filter_announces(sift):
    """One chunk is a single block, and one was never written."""
    a = photons(4, 40, 64)
    other = sift.write({"a": frames(a, **plugin.Bitshuffle(4096, cname="lz4"))}, "other.h5")
    with h5py.File(other) as source, h5py.File(sift.folder / "in.h5", "w") as file:
        data = file.create_dataset("a", a.shape, a.dtype, fillvalue=7, **frames(a).options)
        data[0] = a[0]
        data.id.write_direct_chunk((1, 0, 0), source["a"].id.read_direct_chunk((1, 0, 0))[1])
        data.id.write_direct_chunk((2, 0, 0), a[2].tobytes(), filter_mask=1)
    a[3] = 7
    sift.env["H5SIFT_TILE_BYTES"] = 2000
    results, report = sift.reporting(sift.folder / "in.h5", "r = sum(a) over 0", "--threads", 1)
    same(results["r"], a.sum(0))
    assert report["ranks"][0]["decoded_bytes"] == a[:2].nbytes


@pytest.mark.unsanitized
def test_frames_too_large_to_stage_hold_the_budget(sift):
    rows = np.random.default_rng(0).integers(0, 64, (64, 4096), "u4")
    frame = rows.repeat(40, 0)
    shape = (3, *frame.shape)
    path = sift.write(
        {
            "x": Stored(
                None, shape=shape, dtype="u4", chunks=(1, *frame.shape), **plugin.Bitshuffle()
            )
        }
    )
    with h5py.File(path, "r+") as file:
        file["x"][0] = frame
        for k in (1, 2):
            file["x"].id.write_direct_chunk((k, 0, 0), file["x"].id.read_direct_chunk((0, 0, 0))[1])
    out, report = sift.reporting(path, "s = sum(x[1:] + x[:-1])", "--memory=16M")
    same(out["s"], 4 * frame.sum(dtype="u8"))
    assert report["ranks"][0]["peak_memory"] <= (16 + 64) * 2**20 and not report["warnings"]
