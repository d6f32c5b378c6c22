"""cov, corr and slope; lists of quantiles, and weights; the hyperbolic functions and sign."""

import warnings

import numpy as np
import pytest

from harness import Stored, random, same


def moments(x, y, w):
    """cov(y, x), corr(y, x) and slope(y, x) over axis 0, from deviations in extended precision."""
    x, y, w = np.broadcast_arrays(*(np.longdouble(a) for a in (x, y, w)))
    absent = np.isnan(x + y + w)
    x, y, w = (np.where(absent, 0, a) for a in (x, y, w))
    x, y = (a - (w * a).sum(0) / w.sum(0) for a in (x, y))
    xx, xy, yy = ((w * a).sum(0) / w.sum(0) for a in (x * x, x * y, y * y))
    return np.float64([xy, xy / np.sqrt(xx * yy), xy / xx])


def by_weight(x, q, w):
    """NumPy's inverted_cdf, which NumPy 1 lacks for weights."""
    kept = ~np.isnan(x + w) & (w > 0)
    if not kept.any():
        return np.full(np.shape(q), np.nan)
    order = np.argsort(x[kept])
    through = np.cumsum(w[kept][order])
    return x[kept][order][np.searchsorted(through / through[-1], q)]


@pytest.mark.gpu
@pytest.mark.ranks
@pytest.mark.parametrize("options", [(), ("--exact",)], ids=["plain", "exact"])
def test_statistics_of_pairs(sift, options):
    sift.env["H5SIFT_TILE_BYTES"] = 4096
    x, w = 1e9 + random(503, 5), abs(random(503, 5, seed=1))
    y = -3e9 + 2 * (x - 1e9) + random(503, 5, seed=2)
    x[::7, 1], y[::11], w[::13, 2] = np.nan, np.nan, np.nan
    stored = np.int16(random(503, 5, seed=3) * 99)
    stored[::5, 3] = -999
    packing = {
        "scale_factor": np.float32(0.1),
        "add_offset": np.float32(280),
        "_FillValue": np.int16(-999),
    }
    packed = np.where(stored == -999, np.nan, stored * np.float32(0.1) + np.float32(280))
    day = np.arange(503, dtype="i4")[:, None] + 40000
    data = {"x": x, "y": y, "w": w, "t": Stored(stored, packing), "day": day}
    cases = {
        "(y, x) over 0": moments(x, y, 1),
        "(y, x) over 0 weight w": moments(x, y, w),
        "(t, day) over 0": moments(day, packed, 1),
        "(t, day) by index(1) weight day where w > 1": moments(day, packed, day * (w > 1)),
        "(y, x)": moments(x.ravel(), y.ravel(), 1),
    }
    names = ["cov", "corr", "slope"]
    job = [f"{name}{k} = {name}{text}" for k, text in enumerate(cases) for name in names]
    out = sift(data, "\n".join(job), *options)
    for k, want in enumerate(cases.values()):
        same([out[f"{name}{k}"] for name in names], want, rtol=1e-10)
    same(sift.attributes("cov1")["missing"], np.isnan(x + y + w).sum())


@pytest.mark.gpu
def test_pairs_without_a_spread(sift):
    job = """c = cov(x, flat); r = corr(x, flat); s = slope(x, flat); level = slope(flat, x)
             one = corr(x, x); minus = corr(x, -3 * x); none = cov(x, x) where x > 99"""
    out = sift({"x": random(5001), "flat": np.full(5001, 0.1)}, job)
    same([out[name] for name in ["r", "s", "none"]], [np.nan] * 3)
    same([out["c"], out["level"]], [0, 0], atol=1e-25)
    same([out["one"], out["minus"]], [1, -1], rtol=3e-16)
    assert out["one"] == 1 and out["minus"] >= -1


@pytest.mark.gpu
@pytest.mark.ranks
@pytest.mark.parametrize("options", [(), ("--memory", "16M")], ids=["collected", "narrowed"])
def test_lists_of_quantiles_and_weights(sift, options):
    sift.env["H5SIFT_CELL_BYTES"] = 0 if options else None
    x = random(20011, 6)
    x[:, 1], x[:, 2], x[::3, 3] = np.round(x[:, 1] * 3), np.nan, np.nan
    x[:, 4] += 1e6
    w = np.floor(abs(random(20011, 6, seed=1)) * 4) / 4
    w[::17, 0] = np.nan
    q = [0.9, 0, 0.5, 0.25, 1, 0.5, 0.50001]
    job = f"""let q = {q}; columns = quantile(x, q) over 0; all = quantile(x, fine)
              binned = quantile(x, q) over 0 by w > 0.5; rows = quantile(x[:999], [0.1, 0.7]) over 1
              heavy = quantile(x, q) over 0 weight w; middle = median(x) weight w
              keyed = quantile(x, fine) by index(1) weight w
              spread = columns[:, 0] - columns[:, 3]"""
    fine = np.linspace(0, 1, 41)
    out = sift({"x": x, "w": w, "fine": fine}, job, *options)

    def plain(values, fractions):
        values = values[~np.isnan(values)]
        return np.quantile(values, fractions) if values.size else np.full(len(fractions), np.nan)

    same(out["columns"], [plain(column, q) for column in x.T])
    same(out["all"], plain(x, fine))
    same(
        out["binned"],
        [[plain(x[(w[:, k] > 0.5) == side, k], q) for side in (0, 1)] for k in range(6)],
    )
    same(out["rows"], [plain(row, [0.1, 0.7]) for row in x[:999]])
    same(out["heavy"], [by_weight(x[:, k], q, w[:, k]) for k in range(6)])
    same(out["middle"], by_weight(x, 0.5, w))
    same(out["keyed"], [by_weight(x[:, k], fine, w[:, k]) for k in range(6)])
    same(out["spread"], out["columns"][:, 0] - out["columns"][:, 3])
    same(out["quantile"], q)
    assert sum(name.startswith("quantile") for name in out) == 3


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "axes", "bins", "dtype"),
    [
        ((301, 3), (1,), 2, "f4"),
        ((16, 37), (0,), 5, "f8"),
        ((17, 37), (0,), 3, "f4"),
        ((21, 130), (1,), 7, "f8"),
        ((7, 3, 101), (0, 2), 300, "f4"),
        ((1100, 35), (0,), 0, "f4"),
        ((17001, 3), (0,), 0, "f8"),
        ((33001, 3), (0,), 2, "f4"),
    ],
)
def test_quantiles_of_each_layout(sift, shape, axes, bins, dtype):
    """A GPU chooses its method by the length of a cell, its bins, and which axis is innermost."""
    x = random(*shape, dtype=dtype)
    x[..., 0] = np.round(x[..., 0] * 2)
    x[random(*shape, seed=1) > 1.5] = np.nan
    key = np.random.default_rng(2).integers(-1, bins + 1, shape)
    by = f"by key from 0 to {bins - 1}" if bins else ""
    job = f"q = quantile(x, [0.5, 1, 0.1]) over {', '.join(map(str, axes))} {by}"
    got = sift({"x": x, "key": key}, job)["q"]
    chosen = [np.where(key == k, x, np.nan) for k in range(bins)] or [x]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty cells
        want = [np.nanquantile(values.astype("f8"), [0.5, 1, 0.1], axes).T for values in chosen]
    same(got, np.stack(want, 1) if bins else want[0])
    same(sift.attributes("q")["missing"], np.isnan(x).sum())


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "axis", "bins", "dtype"),
    [
        ((101, 3), 1, 0, "f4"),
        ((70, 37), 0, 2, "f8"),
        ((9, 300), 1, 3, "f4"),
        ((999, 2), 0, 0, "f8"),
    ],
)
def test_weighted_quantiles_of_each_layout(sift, shape, axis, bins, dtype):
    x, w = random(*shape, dtype=dtype), np.floor(abs(random(*shape, seed=1)) * 4) / 4
    x[..., 0] = np.round(x[..., 0] * 2)
    x[random(*shape, seed=2) > 1.5], w[random(*shape, seed=3) > 2] = np.nan, np.nan
    key, q = np.random.default_rng(2).integers(-1, bins + 1, shape), [0.5, 1, 0, 0.1]
    by = f"by key from 0 to {bins - 1}" if bins else ""
    got = sift({"x": x, "w": w, "key": key}, f"q = quantile(x, {q}) over {axis} {by} weight w")["q"]
    for k in range(max(bins, 1)):
        chosen = np.where(key == k, x, np.nan) if bins else x
        cells = zip(np.moveaxis(chosen, axis, 1), np.moveaxis(w, axis, 1), strict=True)
        want = [by_weight(values, q, weights) for values, weights in cells]
        same(got[:, k] if bins else got, want)
    same(sift.attributes("q")["missing"], np.isnan(x + w).sum())


def test_equal_weights_reach_their_share(sift):
    job = """q = quantile(x, [0.1, 0.3, 0.5, 0.7]) weight 0.1
             one = quantile(x, [0.5]); scalar = quantile(x, half)"""
    out = sift({"x": np.arange(1.0, 11), "half": [0.5]}, job)
    same(out["q"], [1, 3, 5, 7])
    same(out["one"], [5.5])
    same(out["scalar"], 5.5)


@pytest.mark.gpu
@pytest.mark.ranks
def test_weights_that_a_quantile_cannot_take(sift):
    data = {"x": [1.0, 2, 3], "w": [1, -1, 2]}
    sift.refuses(1, "negative weight", data, "m = median(x) weight w")
    sift.refuses(1, "sum to infinity", data, "m = median(x) weight 1 / (x - 1)")
    same(sift(data, "m = median(x) weight w where w > 0")["m"], 3)
    sift.refuses(1, "negative weight", data, "m = median(x) by x edges [0, 2.5] weight w")
    out = sift(data, "m = median(x) by x edges [0, 5], w edges [0, 1.5, 3] weight w")
    same(out["m"], [[1, 3]])


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("q = quantile(x, [0.5, 50])", "from 0 to 1"),
        ("q = quantile(x, [])", "has 1 to"),
        ("q = quantile(x, [[0.1, 0.2]])", "single number"),
        ("c = cov(x)", "second value"),
    ],
)
def test_mistakes(sift, statement, words):
    sift.refuses(2, words, {"x": [1.0, 2]}, statement)


@pytest.mark.gpu
def test_hyperbolic_functions_and_sign(sift):
    x = np.r_[
        0, 1e-30, 1e-9, 1 - 1e-12, 1, 1 + 1e-12, 25, 89, 710, 711, 1e30, np.inf, np.nan, random(99)
    ]
    data = {"x": np.r_[x, -x], "f": np.float32(np.r_[x, -x])}
    integers = {"i": np.int64([-(2**63), -3, 0, 7]), "u": np.uint64([0, 2**64 - 1])}
    names = ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sign"]
    job = [f"{name}_{of} = {name}({of})" for name in names for of in data]
    out = sift(data | integers, "\n".join([*job, "si = sign(i); su = sign(u)"]))
    for of, values in data.items():
        for name in names:
            with np.errstate(all="ignore"):
                want = getattr(np, name.replace("a", "arc", name[0] == "a"))(np.longdouble(values))
                want = want.astype(values.dtype)
            same(out[f"{name}_{of}"], want, rtol=2 * np.finfo(values.dtype).eps, dtype=values.dtype)
    same(out["si"], [-1, -1, 0, 1], dtype="i8")
    same(out["su"], [0, 1])
