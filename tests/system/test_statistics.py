"""What random statements seldom reach: empty cells, extreme values, ranges, passes and --exact."""

import math
from fractions import Fraction

import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = pytest.mark.gpu


def passes(report):
    return report["ranks"][0]["passes"]


@pytest.mark.ranks(1, 3)
def test_no_elements(sift):
    empty = {"count": 0, "sum": 0, "argmin": -1, "argmax": -1, "any": 0, "all": 1}
    empty |= dict.fromkeys(("mean", "min", "max", "var", "std", "median"), np.nan)
    forms = {"a": "(none) over 0", "b": "(x) over 0 where x > 9", "c": "(x * nan) over 0"}
    job = [f"{stat}_{key} = {stat}{form}" for stat in empty for key, form in forms.items()]
    job += [f"{stat}_d = {stat}(none) over 1" for stat in empty]
    out = sift({"none": np.zeros((0, 2)), "x": np.ones((3, 2))}, "\n".join(job))
    same_results(out, {f"{stat}_{key}": [empty[stat]] * 2 for stat in empty for key in forms})
    same_results(out, {f"{stat}_d": np.zeros(0) for stat in empty})


@pytest.mark.ranks(1, 3)
def test_integer_extremes_mark_their_empty_cells(sift):
    i = np.int64([[-(2**63)], [-(2**63) + 2], [0], [2**63 - 1]])
    data = {"i": i, "u": np.uint64([[0], [2**64 - 2], [1], [2**64 - 1]]), "small": np.uint8(i % 5)}
    job = [
        f"{stat}_{x} = {stat}({x}) over 1 where index() != 2"
        for stat in ("min", "max")
        for x in data
    ]
    later = "full = max(small) over 1 where small < 9; n = count(max_i); below = max_small - 9"
    out = sift(data, "\n".join([*job, later]))
    for name in (line.split()[0] for line in job):
        fill, values = sift.attributes(name)["_FillValue"], data[name[4:]][:, 0]
        assert (out[name] == fill).tolist() == [False, False, True, False]
        assert out[name][[0, 1, 3]].tolist() == values[[0, 1, 3]].tolist()
        assert out[name].dtype.kind == values.dtype.kind
    assert "_FillValue" not in sift.attributes("full")
    assert (out["n"], out["below"][0]) == (3, -7)


def test_integer_sums_are_exact_or_refused(sift):
    big = np.int64([2**63 - 1] * 3 + [-(2**63)] * 3 + [7])
    data = {"big": big, "u": np.uint64([2**63, 2**63 - 1, 1])}
    out = sift(data, "s = sum(big); t = sum(u[:2]); m = mean(big[:3]); n = mean(u); c = mean(big)")
    assert [out[name].tolist() for name in "stmnc"] == [4, 2**64 - 1, 2.0**63, 2**64 / 3, 4 / 7]
    for text in ("sum(big[:2])", "sum(big[3:5])", "sum(u)"):
        sift.refuses(1, ["64 bits"], data, f"s = {text}")


@pytest.mark.parametrize("options", [[], ["--exact"]], ids=["plain", "exact"])
def test_variance_is_stable(sift, options):
    noise, w = random(200_001), abs(random(200_001, seed=1))
    x = 1e9 + noise
    data = {"x": x, "w": w, "flat": np.full(777_777, 0.1), "odd": [1, np.inf], "huge": [1e200, 0]}
    data |= {
        "ticks": np.int64(1e15 + 1e6 * noise),
        "p": Stored(np.int16([1, 5]), {"scale_factor": -3.0}),
    }
    out = sift(
        data,
        """v = var(x); weighted = std(x) weight w; t = std(ticks); packed = std(p)
           zero = var(flat); weighted_zero = var(flat[:200001]) weight w
           undefined = var(odd); infinite = sum(odd); overflows = var(huge)
           no_weight = mean(x) weight 0; faint = var([1.0, 2.0, 6.0, 7.0]) weight 2.0**-1040""",
        *options,
    )
    exact = x - 1e9
    spread = np.average((exact - np.average(exact, weights=w)) ** 2, weights=w)
    want = {"v": exact.var(), "weighted": np.sqrt(spread), "t": (data["ticks"] - 10**15).std()}
    want |= {"zero": 0.0, "weighted_zero": 0.0, "undefined": np.nan, "no_weight": np.nan}
    want["faint"] = 6.5
    same_results(out, want | {"packed": 6.0, "infinite": np.inf, "overflows": np.inf}, rtol=1e-9)


def test_exact_variances_keep_their_released_bits(sift):
    """The values are those of version 0.1. With so large a mean, another method has other bits."""
    k = np.arange(4 * 37).reshape(4, 37) ** 2 % 101
    data = {"x": 1e9 + k / 7, "k": np.int32(2**31 - 1 - k % 9)}
    job = "v = var(x) over 1; i = var(k) over 1; c = cov(x, x) over 1"
    out = sift(data, job, "--exact")
    same(out["v"], [19.00630582134379, 18.452795916796706, 18.882694049984828, 17.724363105298263])
    same(out["i"], [7.089846603360124, 4.37107377647919, 7.869978086194302, 5.308984660336014])
    same(out["c"], out["v"])


def test_first_of_tied_extremes(sift):
    x = np.array([[[0.0, -0.0], [5, np.nan]], [[-0.0, 5], [5, np.inf]]])
    out = sift(
        {"x": x}, "low = argmin(x); high = argmax(x) over 2, 0 where x < 9; b = argmax(x > 1)"
    )
    same_results(out, {"low": 0, "high": [3, 0], "b": 2})


def test_automatic_ranges(sift):
    x = np.array([np.nan, -np.inf, -2, 0.25, 1, 4, 50, np.inf])
    labels = Stored(np.int16([-9, 4, 4, 7, 5, 4, 4, 4]), {"_FillValue": np.int16(-9)})
    out, report = sift.reporting(
        {"x": x, "labels": labels},
        """some = histogram x bins 3 where x < 9; plain = histogram x; log = histogram x logbins 2
           equal = histogram x bins 2 where x == 4; none = histogram x bins 2 where x == 9
           masked = histogram labels; one = histogram raw(labels) where x == 1
           flags = histogram x > 0""",
    )
    edges = {"some": [-2, 0, 2, 4], "plain": np.linspace(-2, 50, 101), "equal": [3.5, 4, 4.5]}
    edges |= {"none": [0, 0.5, 1], "masked": np.arange(3.5, 8), "one": [4.5, 5.5]}
    edges |= {"log": np.geomspace(0.25, 50, 3)}
    same_results(out, {f"{name}_edges_0": np.float64(e) for name, e in edges.items()}, rtol=1e-15)
    same_results(out, {"some": [1, 2, 1], "log": [2, 2], "masked": [5, 1, 0, 1], "flags": [3, 5]})
    assert [sift.attributes("plain")[key] for key in ("missing", "underflow", "overflow")] == [
        1
    ] * 3
    assert passes(report) == 2


def test_bins_from_expressions(sift):
    x = random(1000)
    out = sift(
        {"x": Stored(x, {"n": 6}), "cuts": np.int8([-1, 0, 2]), "top": 2.5},
        """m = mean(x); sd = std(x)
           near = histogram x from m - sd to m + sd bins x@n // 2
           given = histogram x edges cuts; mixed = histogram x edges [-inf, m, top]""",
    )
    same(out["near_edges_0"], np.linspace(out["m"] - out["sd"], out["m"] + out["sd"], 4))
    same(out["given_edges_0"], [-1, 0, 2], dtype="f8")
    same(out["mixed_edges_0"], [-np.inf, out["m"], 2.5])
    for name in ("near", "given", "mixed"):
        same(out[name], np.histogram(x, out[f"{name}_edges_0"])[0])


def test_valid_ranges_are_tallied_apart(sift):
    limits = {"_FillValue": np.int16(-9), "valid_max": np.int16(100)}
    data = {"v": Stored(np.int16([-9, 1, 101, 102, 103]), limits)}
    job = "a = mean(v); b = histogram v * 2 where index() < 4; c = median(v); d = sum(raw(v))"
    _, report = sift.reporting(data, job)
    found = {one["path"]: (one["missing"], one["invalid"]) for one in report["results"]}
    assert [found[name] for name in "abcd"] == [(4, 3), (3, 2), (4, 3), (0, 0)]


@pytest.mark.parametrize("dtype", ["i2", "i8", "f4"])
def test_valid_ranges_are_tallied_when_files_differ_in_them(sift, dtype):
    values = np.array([-9, 1, 101, 102, 103], dtype)
    packed = {"scale_factor": 2} if dtype == "i2" else {}
    limits = [{"_FillValue": -9, "valid_min": 0, "valid_max": most} | packed for most in (100, 102)]
    _, report = sift.reporting([{"v": Stored(values, one)} for one in limits], "a = mean(v)")
    assert [(one["missing"], one["invalid"]) for one in report["results"]] == [(6, 4)]


@pytest.mark.ranks(1, 3)
def test_results_feed_later_statements_in_the_fewest_passes(sift):
    x, pos = random(5000, dtype="f4"), random(5000, 3)
    out, report = sift.reporting(
        {"x": x, "pos": pos, "id": np.arange(5000)},
        """m = mean(x); sd = std(x); limit = m + 2 * sd
           far = select id, pos where x > limit
           z = (x - m) / sd; top = max(z)
           at = argmax(x); brightest = pos[at]
           low = select id, pos where x < -2 unordered
           centre = mean(low.pos) over 0; again = count(id in low.id)""",
    )
    wide, far = x.astype("f8"), x > out["limit"]
    want = {"limit": wide.mean() + 2 * wide.std(), "far/pos": pos[far], "top": out["z"].max()}
    want |= {"z": (wide - out["m"]) / out["sd"], "brightest": pos[x.argmax()]}
    want |= {"centre": pos[x < -2].mean(0), "again": (x < -2).sum()}
    same_results(out, want, rtol=1e-13)
    assert passes(report) == 2


def test_small_passes_do_not_split_the_large_one(sift):
    frames, mask = random(64, 50, 50, dtype="f4"), random(50, 50)
    data = {"frames": frames, "mask": mask, "label": np.arange(64) % 3}
    job = """level = median(mask); a = sum(frames) where mask > level; b = max(frames)
             c = mean(frames) by label[:, None, None] weight cos(mask)"""
    out, report = sift.reporting(data, job)
    same(out["a"], frames[:, mask > np.median(mask)].sum(dtype="f8"), rtol=1e-12)
    weights = np.cos(mask)
    means = [(frames[k::3] * weights).mean() / weights.mean() for k in range(3)]
    same(out["c"], means, rtol=1e-10)
    assert frames.nbytes < report["bytes"] < 1.5 * frames.nbytes


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("memory", ["16M", "1G"])
def test_quantiles_of_more_than_memory_holds(sift, memory):
    sift.env["H5SIFT_CELL_BYTES"] = 0
    x = random(40, 150, 101) * np.exp(5 * random(40, 1, 1))
    x[x > 300] = np.nan
    ties = np.round(random(600_001)).astype("i2")
    job = """a = median(x); b = quantile(x, 0.999); pixel = quantile(x, 0.3) over 0
             frame = median(x) over 1, 2 by index(2) // 40 where x != 0; tied = quantile(ties, 0.7)
             top = quantile(x, 1); gap = median(index() // 303000 + 0 * isnan(x))"""
    out = sift({"x": Stored(x, chunks=(7, 50, 50)), "ties": ties}, job, "--memory", memory)
    frame = [np.nanmedian(x[:, :, k : k + 40], (1, 2)) for k in (0, 40, 80)]
    same_results(out, {"a": np.nanmedian(x), "b": np.nanquantile(x, 0.999), "top": np.nanmax(x)})
    same_results(out, {"frame": np.transpose(frame), "tied": np.quantile(ties, 0.7), "gap": 0.5})
    same(out["pixel"][::7], np.nanquantile(x[:, ::7], 0.3, axis=0))
    assert sift.attributes("pixel")["missing"] == np.isnan(x).sum() > 0


def test_exact_results_do_not_depend_on_the_split(sift):
    x = random(20_000, 3) * np.exp(12 * random(20_000, 1))
    packed = {"scale_factor": 0.1, "add_offset": 1e-3}
    job = """s = sum(x); c = mean(x) over 0 weight abs(x[:, :1]); v = std(x) over 0; p_sum = sum(p)
             h = histogram x bins 5 from -1 to 1 weight exp(x)
             w = var(x) by index(1) weight abs(p)"""
    outputs = []
    for ranks, threads, chunks, tile in (
        (1, 1, None, None),
        (3, 2, (999, 2), 4096),
        (2, 1, (50, 1), 700),
    ):
        sift.ranks, sift.env["H5SIFT_TILE_BYTES"] = ranks, tile
        p = Stored(np.int16(random(20_000, 3) * 999), packed, chunks=chunks)
        out = sift({"x": Stored(x, chunks=chunks), "p": p}, job, "--exact", "--threads", threads)
        outputs.append({name: value.tobytes() for name, value in out.items()})
        sift.device = "cpu"
    assert outputs[0] == outputs[1] == outputs[2]
    same(out["s"], math.fsum(x.ravel()), rtol=2e-16)


def test_exact_sums_of_extreme_values(sift):
    rows = [
        [5e-324] * 3,
        [1e308, 1e308, -1e308],
        [1e308] * 3,
        [np.inf, -np.inf, 1],
        [1e20, 1, -1e20],
    ]
    out = sift(
        {"x": rows, "tenth": np.full(1000, 0.1)}, "s = sum(x) over 1; t = sum(tenth)", "--exact"
    )
    same(out["s"], [1.5e-323, 1e308, np.inf, np.nan, 1])
    same(out["t"], float(1000 * Fraction(0.1)))


@pytest.mark.ranks(1, 3)
def test_sums_of_an_earlier_integer_result(sift):
    """The plan is first made before the result, and so its range, is known."""
    job = """n = count(x); big = max(ids)
             m = mean(n) where x > 2; s = sum(n) by x bins 3; b = mean(big) where x > 2"""
    out = sift({"x": np.arange(10.0), "ids": np.uint64([1, 2**63])}, job)
    same_results(out, {"m": 10, "s": [30, 30, 40], "b": 2.0**63})


def test_shallow_cells_that_outweigh_their_input(sift):
    """One thread streams these, although they would fit in memory."""
    x = random(300_001, 3, dtype="f4")
    job = "v = var(x) over 1; m = mean(x) over 1; p = argmax(x) over 1; c = corr(x, -x) over 1"
    out = sift({"x": x}, job, "--threads", 1)
    x = np.float64(x)
    same(out["v"], x.var(1), rtol=1e-12)
    same(out["m"], x.mean(1), atol=1e-15)
    same(out["p"], x.argmax(1))
    same(out["c"], np.full(len(x), -1.0), rtol=1e-12)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4"])
def test_integers_at_their_limits_are_compared_and_binned_in_their_own_type(sift, dtype):
    """The rows are long enough to overflow a word that holds both a bin's count and its sum."""
    limits = np.iinfo(dtype)
    a = np.empty((3, 300_001), dtype)
    a[0], a[1] = limits.max, limits.min
    a[2] = np.random.default_rng(0).integers(limits.min, limits.max, a.shape[1], dtype, True)
    group = (np.arange(a.shape[1]) % 97 == 0).astype("i4")
    statements = ["m = mean(a) over 1 by group bins 2 from 0 to 2; s = sum(a) over 1"]
    expected = {"m": np.stack([a[:, group == k].mean(1, "f8") for k in (0, 1)], 1), "s": a.sum(1)}
    for k, limit in enumerate((limits.min, 2, limits.max // 2 + 1, limits.max)):
        statements.append(f"above{k} = count(a > {limit}) over 1; at{k} = count(a == {limit})")
        statements.append(f"below{k} = sum(a) over 0 where a < {limit}")
        expected[f"above{k}"], expected[f"at{k}"] = (a > limit).sum(1), (a == limit).sum()
        expected[f"below{k}"] = (a * (a < limit)).sum(0)
    sift.env["H5SIFT_TILE_BYTES"] = 1 << 23
    results = sift({"a": a, "group": group}, ";".join(statements), "--threads", 1)
    same_results(results, expected, rtol=1e-13)
