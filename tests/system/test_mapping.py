"""Cached data is used where it lies, and a file that shrinks meanwhile is an error."""

import os
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import Stored, random, same

ROOMY = ("--memory", "8G")


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("chunks", [None, (1, 61, 47), (9, 64, 64), (4, 20, 47)])
def test_views_of_mapped_pieces(sift, chunks):
    parts = [random(n, 61, 47, dtype="f4") for n in (23, 10)]
    limits = {"maxshape": (None,) * 3, "chunks": chunks} if chunks else {}
    sift.env.update(H5SIFT_MAP_BYTES="1", H5SIFT_TILE_BYTES="3000")
    out = sift(
        [{"a": Stored(part, **limits)} for part in parts],
        """s = select a, index() where a > 1; t = max(a[::-1, 3::2]) over 0
           d = a[:, 1:] - a[:, :-1]; c = a[:, :, 5]""",
        *ROOMY,
    )
    a = np.concatenate(parts)
    same(out["s/a"], a[a > 1])
    same(out["s/index"], np.flatnonzero(a > 1))
    same(out["t"], a[:, 3::2].max(0))
    same(out["d"], np.diff(a, axis=1))
    same(out["c"], a[:, :, 5])


@pytest.mark.ranks(1, 3)
def test_transposed_and_swapped_from_huge_pages(sift):
    sift.env.update(H5SIFT_MAP_BYTES="1", H5SIFT_TILE_BYTES="9000", H5SIFT_HUGE_PAGES="1")
    a = np.abs(random(2, 131, 107)) * 40
    types = ("u1", "i2", "f4", "f8", ">f4", ">i2")
    turned = {f"b{k}": a[::-1].swapaxes(1, 2).astype(dtype) for k, dtype in enumerate(types)}
    axes = dict(zip("tyx", map(np.arange, a.shape), strict=True))
    path = sift.write({"a": a} | turned | axes)
    with h5py.File(path, "r+") as file:
        for axis in axes:
            file[axis].make_scale(axis)
        for name in ("a", *turned):
            for dimension, axis in zip(
                file[name].dims, "tyx" if name == "a" else "txy", strict=True
            ):
                dimension.attach_scale(file[axis])
    job = [f"p{b} = a * {b}; s{b} = max({b}) over 0" for b in turned]
    job += [f"q{b} = sum(a[:, 3:, ::2] - {b}[:, ::2, 3:]) over 0" for b in turned]
    out = sift(path, "\n".join(job), *ROOMY)
    for name, b in turned.items():
        same(out[f"p{name}"], a * b.swapaxes(1, 2))
        same(out[f"q{name}"], (a - b.swapaxes(1, 2))[:, 3:, ::2].sum(0))
        assert np.array_equal(out[f"s{name}"], b.max(0))


@pytest.mark.gpu
@pytest.mark.parametrize("codec", ["gzip", "lzf"])
def test_chunks_are_decoded_from_the_mapping(sift, codec):
    a = random(7, 101, 97)
    sift.env["H5SIFT_MAP_BYTES"] = 1
    stored = Stored(a, chunks=(2, 60, 97), compression=codec, shuffle=True, fletcher32=True)
    same(sift({"a": stored}, "t = max(a[1:, ::3]) over 2", *ROOMY)["t"], a[1:, ::3].max(2))


@pytest.mark.parametrize("options", [{}, {"chunks": (2**15,), "fletcher32": True}])
def test_truncation_under_a_mapping(sift, options):
    source = sift.write({"x": Stored(np.ones(2**22), **options)})
    slow = "s = sum(" + "sin(" * 150 + "x" + ")" * 150 + ")"
    process = sift.start(source, "-e", slow, "-o", sift.output, "--threads", "2", *ROOMY)
    while str(source) not in Path(f"/proc/{process.pid}/maps").read_text():
        assert process.poll() is None, "the input was never mapped"
        time.sleep(0.005)
    time.sleep(0.02)
    os.truncate(source, 4096)
    done = sift.finish(process)
    assert done.returncode == 1
    assert f"{source} " in done.stderr
    assert "truncated" in done.stderr
    assert not sift.output.exists()
