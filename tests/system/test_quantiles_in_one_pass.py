"""Quantiles of cells that fit a worker: every method of selection, and what a job may cost."""

import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
LEVELS = [0.9, 0, 0.25, 0.5, 1, 0.251]


def quantiles(values, axis, levels=LEVELS):
    """NumPy's, with the list last."""
    values = np.float64(values)
    found = np.moveaxis(np.quantile(values, levels, axis), 0, -1)
    gaps = np.isnan(values).any(axis)  # np.nanquantile is slow, and so takes only these cells
    if gaps.any():
        found[gaps] = np.nanquantile(np.moveaxis(values, axis, -1)[gaps], levels, -1).T
    return found


def some_values(dtype, *shape):
    if dtype[-2] == "f":
        values = random(*shape).astype(dtype)
        values[::5, 1], values[:, 2], values[1:, 3] = np.nan, np.nan, np.nan
        return values
    limits = np.iinfo(dtype)
    values = np.random.default_rng(0).integers(limits.min, limits.max, shape, endpoint=True)
    values[0], values[-1, ::2] = limits.max, limits.min
    return values.astype(dtype)


def test_every_type_and_length(sift):
    """The lengths end in each phase of a sorting network, and pass the limits of both methods."""
    shapes = [(n, 69) for n in (1, 2, 7, 8, 9, 15, 16, 17, 33, 64, 100, 257)]
    cases = [(dtype, shape) for dtype in ("f4", "f8", "u2", "i4") for shape in shapes]
    cases += [(dtype, (37, 69)) for dtype in ("i1", "u1", "i2", ">i2", "i4", "u4", "i8", "f2")]
    cases += [(dtype, (n, 5)) for dtype in ("f4", "f8", "i1", "u2", "i4") for n in (1100, 8200)]
    data, job, want = {}, [], {}
    for k, (dtype, shape) in enumerate(cases):
        values = some_values(dtype, *shape)
        data |= {f"a{k}": values, f"b{k}": values.T.copy()}
        job += [f"p{k} = quantile(a{k}, {LEVELS}) over 0", f"q{k} = quantile(b{k}, 0.25) over 1"]
        want[f"p{k}"] = quantiles(values, 0)
        want[f"q{k}"] = want[f"p{k}"][:, 2]
    path = sift.write(data)
    for isa in ("portable", "avx2", "avx512"):
        sift.env["H5SIFT_ISA"] = isa
        same_results(sift(path, "\n".join(job)), want)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_awkward_values_have_the_bits_of_narrowing(sift, dtype):
    rising = np.arange(9000.0)
    zeros = np.where(random(9000) > 0.3, 0.0, -0.0)
    infinite = np.choose(np.arange(9000) % 4, [np.inf, -np.inf, -np.nan, rising])
    rows = [rising, -rising, rising * 0 + 7, np.minimum(rising, 9000 - rising), rising % 2]
    rows += [zeros, np.where(rising % 3, -zeros, rising - 4000), infinite, rising * 1e-44]
    a = np.array(rows, dtype)
    job = f"""m = median(a) over 1; q = quantile(a, {LEVELS}) over 1; z = quantile(a, 0.62) over 1
              n = median(a[:, :99]) over 1; r = quantile(a[:, :99], {LEVELS}) over 1"""
    out = sift({"a": a}, job)
    same(out["m"], np.nanmedian(np.float64(a), 1))
    sift.env["H5SIFT_CELL_BYTES"] = 0
    narrowed = sift({"a": a}, job)
    same_results(out, narrowed)
    for name in "mqznr":
        assert out[name].tobytes() == narrowed[name].tobytes(), name


@pytest.mark.ranks
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_weights_have_the_bits_of_narrowing(sift, dtype):
    x = (random(301, 3, 7) * 9).astype(dtype)
    w = np.floor(abs(random(301, 3, 7, seed=1)) * 3) / 10
    x[:, 0, 1], x[:, 0, 2], w[:, 0, 3], w[::9, 1] = 5, np.round(x[:, 0, 2] / 99), 0, np.nan
    job = f"""long = quantile(x, {LEVELS}) over 0 weight w; other = median(x) over 0 weight w * w
              short = quantile(x, 0.3) over 1 weight w; sides = median(x) over 0, 2 weight w
              some = median(x[::-1]) over 0 weight w where x > -3; plain = median(x) over 0
              early = median(x) over 0 weight w where 9 < index(0) < 40"""
    out, report = sift.reporting({"x": x, "w": w}, job)
    assert report["ranks"][0]["passes"] == 1
    missing = {name: sift.attributes(name).get("missing") for name in out}
    for k in range(7):
        want = np.quantile(x[:, 2, k], 0.5, weights=w[:, 2, k] ** 2, method="inverted_cdf")
        assert out["other"][2, k] == want
    sift.env["H5SIFT_CELL_BYTES"] = 0
    for name, narrowed in sift({"x": x, "w": w}, job).items():
        assert out[name].tobytes() == narrowed.tobytes(), name
        assert missing[name] == sift.attributes(name).get("missing"), name


@pytest.mark.gpu
@pytest.mark.ranks
def test_clauses_and_joined_files(sift):
    sift.env["H5SIFT_TILE_BYTES"] = 4096
    t = random(23, 7, 19, dtype="f4")
    t[::4, 2] = np.nan
    stored = np.int16(np.nan_to_num(t * 99, nan=-999))
    files = []
    for k, rows in enumerate((slice(0, 9), slice(9, 23))):
        packed = Stored(
            stored[rows], {"_FillValue": np.int16(-999)}, chunks=(2, 3, 19), compression=1
        )
        files.append(sift.write({"t": t[rows], "p": packed}, f"part{k}.h5"))
    out = sift(
        files,
        f"""m = median(t) over 0; q = quantile(t, {LEVELS}) over 0; total = sum(t) over 2
            sides = median(t) over 0, 2; turned = median(t[::-1, ::2, ::-3]) over 1
            w = median(t) over 0 where t > -0.5; filled = median(p) over 0
            step = median(t - shift(t, 2, 1)) over 0; late = median(shift(t, 0, 2)) over 0
            binned = median(t) over 0 by index(0) edges [0, 5, 5.5, 6, 20]
            own = quantile(t, [0.1, 0.7]) over 0 by t edges [-1, 0, 2]
            anomaly = max(t - m) over 0""",
        "--threads",
        2,
    )
    t = np.float64(t)
    same(out["m"], np.nanmedian(t, 0))
    same(out["q"], quantiles(t, 0))
    same(out["total"], np.nansum(t, 2), atol=1e-12)
    same(out["sides"], np.nanmedian(t, (0, 2)))
    same(out["turned"], np.nanmedian(t[::-1, ::2, ::-3], 1))
    same(out["w"], np.nanmedian(np.where(t > -0.5, t, np.nan), 0))
    same(out["filled"], np.nanmedian(np.where(stored == -999, np.nan, stored), 0))
    steps = np.diff(np.float32(t), axis=2, prepend=np.float32("nan"))
    same(out["step"], np.nanmedian(np.float64(steps), 0))
    same(out["late"], np.nanmedian(t[:-2], 0))
    groups = (t[:5], t[5:6], t[:1] * np.nan, t[6:21])
    same(out["binned"], np.stack([np.nanmedian(group, 0) for group in groups], -1))
    groups = (np.where((t >= -1) & (t < 0), t, np.nan), np.where((t >= 0) & (t <= 2), t, np.nan))
    same(out["own"], np.stack([quantiles(group, 0, [0.1, 0.7]) for group in groups], -2))
    same(out["anomaly"], np.nanmax(t - np.nanmedian(t, 0), 0))
    for name in ("m", "q", "filled", "binned"):
        same(sift.attributes(name)["missing"], np.isnan(t).sum())
    same(sift.attributes("w")["missing"], 0)
    same(sift.attributes("binned")["overflow"], [np.isfinite(t[21:]).sum()])


@pytest.mark.ranks
def test_maps_larger_than_the_budget_take_one_pass(sift):
    t = np.random.default_rng(1).integers(0, 200, (3, 480, 500), np.uint8)
    job = "m = median(t) over 0; q = quantile(t, [0.75, 0.1, 0.3]) over 0"
    out = sift({"t": t}, job + "; top = max(q) over 2; gap = max(t - m)", "--memory", "6M")
    same(out["top"], np.quantile(t, 0.75, 0))
    same(out["gap"], (t - np.median(t, 0)).max())
    out, report = sift.reporting({"t": t}, job, "--memory", "6M")
    same(out["m"], np.median(t, 0))
    same(out["q"], quantiles(t, 0, [0.75, 0.1, 0.3]))
    assert report["ranks"][0]["passes"] == 1


def test_many_medians(sift):
    t = random(9, 33)
    job = [
        f"m{k} = median(t + {k}) over 0; q{k} = quantile(t, {k / 300}) over 0" for k in range(260)
    ]
    out = sift({"t": t}, "\n".join(job), "--memory", "16M")
    for k in range(260):
        same(out[f"m{k}"], np.median(t + k, 0))
        same(out[f"q{k}"], np.quantile(t, k / 300, 0))


@pytest.mark.gpu
@pytest.mark.ranks
def test_small_integers_are_counted_once(sift):
    sift.env["H5SIFT_CELL_BYTES"] = 0
    wide, narrow = some_values("i2", 100_001, 2), some_values("u1", 999, 4)
    job = """b = median(narrow) over 0 where narrow > 9
              c = median(narrow) by index(1); d = median(narrow) weight narrow > 99"""
    out = sift({"narrow": narrow}, job)
    same(out["b"], np.nanmedian(np.where(narrow > 9, narrow, np.nan), 0))
    same(out["c"], np.median(narrow, 0))
    same(out["d"], np.quantile(narrow[narrow > 99], 0.5, method="inverted_cdf"))
    # The budget holds a count of each value, but not the values.
    out, report = sift.reporting({"a": wide}, f"q = quantile(a, {LEVELS})", "--memory", "24M")
    same(out["q"], np.quantile(np.float64(wide), LEVELS))
    assert report["ranks"][0]["passes"] == 1
