"""Cached plain data is evaluated where it lies, and a file that shrinks meanwhile is an error."""

import os
import time
from pathlib import Path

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


def test_truncation_under_a_mapping(sift):
    source = sift.write({"x": np.ones(2**22)})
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
