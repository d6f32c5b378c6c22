"""Statistics that share a reducer, and the cases in which the CPU's loops take shortcuts."""

import numpy as np
import pytest

from harness import random, same_results

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

STATISTICS = ("count", "sum", "mean", "var", "std", "min", "max", "argmin", "argmax")


def expect(statistic, x, axis):
    """Of an array that has NaN for the elements that are left out."""
    present = ~np.isnan(x)
    if statistic == "count":
        return present.sum(axis)
    if statistic.startswith("arg"):
        extreme = getattr(np, "nan" + statistic[3:])(x, axis, keepdims=True)
        return np.where(present.any(axis), (x == extreme).argmax(axis), -1)
    return getattr(np, "nan" + statistic)(x, axis)


@pytest.mark.ranks(1, 3)
def test_statistics_of_one_value(sift):
    """The same statistics are held for a later statement, and are too many for one reducer."""
    x, w = random(70, 333, dtype="f4"), abs(random(70, 333, seed=1))
    x[5, 200] = x[9] = x[:, 7] = np.nan
    job, want = [], {}
    for axis, over in ((None, ""), (0, "over 0"), (1, "over 1")):
        for copy, statistic in enumerate(3 * STATISTICS):
            job.append(f"r{copy}_{axis} = {statistic}(x) {over} where w > 0.1")
            want[f"r{copy}_{axis}"] = expect(
                statistic, np.where(w > 0.1, np.float64(x), np.nan), axis
            )
    job += ["span = r6_0 - r5_0", "h = histogram w bins 4 from 0 to 2 weight w"]
    job += ["m = mean(w) by w bins 4 from 0 to 2"]
    want["span"] = np.float32(want["r6_0"]) - np.float32(want["r5_0"])
    counts, sums, squares = (np.histogram(w, 4, (0, 2), weights=w**k)[0] for k in range(3))
    want |= {"h": sums, "h_sumw2": squares, "m": sums / counts}
    same_results(sift({"x": x, "w": w}, "\n".join(job)), want, rtol=1e-11)
    missing = (np.isnan(x) & (w > 0.1)).sum()
    assert [sift.attributes(f"r{k}_1")["missing"] for k in range(9)] == [missing] * 9


@pytest.mark.ranks(1, 3)
def test_shared_statistics_that_are_streamed(sift):
    x = np.int16(100 * random(6, 700_001))
    job = "n = count(x) over 0; s = sum(x) over 0; v = var(x) over 0; d = std(x) over 0"
    out = sift({"x": x}, job + "; a = argmax(x) over 0; b = argmin(x) over 0", "--memory", "64M")
    want = {"n": np.full(700_001, 6), "s": x.sum(0), "v": x.var(0), "d": x.std(0)}
    same_results(out, want | {"a": x.argmax(0), "b": x.argmin(0)}, rtol=1e-12)


def test_extremes_at_the_ends_of_their_types(sift):
    """A cell that holds only the least value of a type is not empty, and both zeros tie."""
    data, job, want = {"keep": np.int8(random(40, 70) > 0)}, [], {}
    for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"):
        info = None if dtype[0] == "f" else np.iinfo(dtype)
        ends = [-np.inf, -0.0, 0.0, np.inf] if info is None else [info.min, 0, 1, info.max]
        x = np.array(ends, dtype)[np.int64(abs(random(40, 70, seed=2) * 1e4)) % 4]
        for k, end in enumerate(ends):
            x[k] = x[:, k] = end
        x[:4, :4] = ends[0]
        x[:, 0] = x[0] = ends[0]
        data[dtype] = x
        for statistic in ("min", "max", "argmin", "argmax"):
            for axis in (0, 1):
                for key, clause in (("all", ""), ("some", "where keep")):
                    name = f"{statistic}_{dtype}_{axis}_{key}"
                    job.append(f"{name} = {statistic}(raw({dtype})) over {axis} {clause}")
                    kept = np.where(data["keep"] | (not clause), np.float64(x), np.nan)
                    want[name] = expect(statistic, kept, axis)
    same_results(sift(data, "\n".join(job)), want)


def test_dense_sets_of_integers(sift):
    members = {"near": np.arange(-70, 58, 3), "full": np.arange(-64, 64), "far": 7 ** np.arange(20)}
    members |= {"top": 2**31 - 9 + np.arange(20), "least": -(2**63) + np.arange(9)}
    small = np.r_[-200:200, 2**31 - 100 : 2**31, -(2**31) : -(2**31) + 100]
    data = {"i4": np.int32(small), "i8": np.r_[small, 2**63 - 1, -(2**63) + 1, 2**32 + 2]}
    data |= {"u8": np.uint64(data["i8"])}
    job, want = [], {}
    for name, x in data.items():
        for kind, values in members.items():
            job.append(f"{name}_{kind} = raw({name}) in raw({kind})")
            want[f"{name}_{kind}"] = [int(v) in values.tolist() for v in x]
    same_results(sift(data | members, "\n".join(job)), want)
