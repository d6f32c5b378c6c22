"""count, sum, mean, min and max over any axes of any view."""

import itertools
import warnings

import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = [pytest.mark.gpu, pytest.mark.ranks]


def statistics(values, axes):
    """NumPy's answers, leaving out NaN."""
    wide = values.astype("f8") if values.dtype.kind == "f" else values
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # cells with no elements
        found = {
            name: getattr(np, "nan" + name)(wide, axes) for name in ("sum", "mean", "min", "max")
        }
    return found | {"count": np.sum(wide == wide, axes)}


def over_every_mask(expression, values, clause=""):
    """A job with each statistic over each mask, and its results."""
    job, want = [], {}
    for mask in itertools.product((0, 1), repeat=values.ndim):
        digits = "".join(map(str, mask))
        for name, result in statistics(values, tuple(np.flatnonzero(mask))).items():
            job.append(f"{name}{digits} = {name}({expression}) over mask {digits} {clause}")
            want[name + digits] = result
    return "\n".join(job), want


@pytest.mark.parametrize(
    "shape", [(70_001,), (9001, 3), (3, 9001), (33, 1, 257), (33, 5, 17, 3)], ids=str
)
def test_every_mask(sift, shape):
    a = random(*shape, dtype="f4")
    a[a > 1.5] = np.nan
    job, want = over_every_mask("a", a)
    same_results(sift({"a": a}, job), want, atol=1e-9)


@pytest.mark.parametrize(
    "chunks", [None, (4, 5, 6), (21, 2, 29), (21, 34, 2), (1, 34, 29)], ids=str
)
def test_every_mask_for_any_chunks_and_tiny_tiles(sift, chunks):
    sift.env["H5SIFT_TILE_BYTES"] = 2048
    a = (random(21, 34, 29) * 1000).astype("i4")
    job, want = over_every_mask("a", a)
    stored = Stored(a, chunks=chunks, compression="gzip" if chunks else None)
    same_results(sift({"a": stored}, job, "--threads", 3), want, rtol=1e-14)


def test_where_with_a_broadcast_condition(sift):
    sift.env["H5SIFT_TILE_BYTES"] = 8192
    a, good = random(19, 40, 33), random(40, 1) > -0.5
    job, want = over_every_mask(
        "a * 2", np.where(good & (a < 1), a * 2, np.nan), "where good && a < 1"
    )
    same_results(sift({"a": a, "good": good}, job), want, atol=1e-10)


def test_every_type_at_its_extremes(sift):
    rng, data, job, want = np.random.default_rng(0), {}, [], {}
    for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"):
        if code[0] == "f":
            values = random(1031, 67, dtype=code)
        else:  # sums of the widest stay within 64 bits, but not within float64's 53
            low, high = max(np.iinfo(code).min, -(2**52)), min(np.iinfo(code).max, 2**52)
            values = rng.choice(np.array([low, high, high - 1, 1], code), (1031, 67))
        for name, order in ((f"little_{code}", "<"), (f"big_{code}", ">")):
            data[name] = values.astype(order + code)
            for axis, stat in itertools.product((0, 1), ("sum", "min", "max")):
                job.append(f"{stat}{axis}_{name} = {stat}({name}) over {axis}")
                want[f"{stat}{axis}_{name}"] = statistics(values, axis)[stat]
    out = sift(data, "\n".join(job))
    same_results(out, want, atol=1e-10)
    assert [out[f"sum0_big_{code}"].dtype for code in ("i1", "u8", "f2")] == ["i8", "u8", "f8"]


@pytest.mark.parametrize("chunks", [None, (2, 2, 3, 1, 4, 2)], ids=str)
def test_strided_views_of_six_axes(sift, chunks):
    a = (random(4, 3, 7, 2, 9, 5) * 100).astype("i2")
    view, b = "a[::-1, :, 1::2, ..., 4:0:-3]", a[::-1, :, 1::2, ..., 4:0:-3]
    job = f"""s = sum({view}) over 0, 2, -1; m = min({view}) over 1, 4; v = mean({view}) over 3
              d = sum(a[1:] - a[:-1]) over 0, 4; one = max(a[2, :, -1]) over 1"""
    want = {"s": b.sum((0, 2, 5)), "m": b.min((1, 4)), "v": b.mean(3)}
    want |= {"d": np.diff(a, axis=0).sum((0, 4)), "one": a[2, :, -1].max(1)}
    same_results(sift({"a": Stored(a, chunks=chunks)}, job), want, rtol=1e-14)


def test_thirty_two_axes(sift):
    a = np.arange(2**12).reshape((2, 1, 2, 2, 1, 1, 1, 1) * 4)
    out = sift({"a": a}, f"s = sum(a) over mask {'100' * 10}10")
    same(out["s"], a.sum(tuple(range(0, 32, 3))))


def test_arithmetic_gives_numpys_bits(sift):
    x, y, i = random(999, dtype="f4"), random(999, dtype="f4", seed=1), np.uint16([60000, 3])
    data = {"x": x, "y": y, "i": i, "t": np.float32([0.1]), "id": np.uint64([2**53, 2**53 + 1])}
    job = """s = select sqrt(x^2 + y^2) * 0.3 - x / y as v; q = sum(i * i); n = count(t > 0.1)
             k = select id where id == 9007199254740993; d = sum(-i // 7 + -i % 7)"""
    out = sift(data, job)
    same(out["s/v"], np.sqrt(x * x + y * y) * 0.3 - x / y, dtype="f4")
    same_results(out, {"q": 3_600_000_009, "n": 0, "d": sum(-v // 7 + -v % 7 for v in (60000, 3))})
    assert out["k/id"].tolist() == [2**53 + 1]
