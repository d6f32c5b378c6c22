"""Variances and covariances of values that no one shift suits, in every pattern of cells."""

import numpy as np
import pytest

from harness import random, same

SHAPE = (70, 99, 3)
# Rows, columns, a few columns, and bins that are scattered or come in runs.
CELLS = {
    "all": "",
    "rows": "over 1, 2",
    "columns": "over 0",
    "few": "over 0, 1",
    "scattered": "by key bins 4 from 0 to 4",
    "runs": "over 0 by index(0) bins 2 from 0 to 70",
}


def cells_of(name, key):
    """The cell of each element."""
    i, j, k = np.indices(SHAPE)
    cells = {"all": 0 * i, "rows": i, "columns": 3 * j + k, "few": k, "scattered": key}
    return cells.get(name, 2 * (3 * j + k) + i // 35).ravel()


def covariance(x, y, cells, weights):
    """In three passes, since the first mean is too coarse where it dwarfs the spread."""

    def mean(values):
        return np.bincount(cells, weights * values) / np.bincount(cells, weights)

    for _ in range(2):
        x, y = x - mean(x)[cells], y - mean(y)[cells]
    return mean(x * y)


def awkward(kind):
    """Returns two arrays and their weights."""
    x, y, w = random(*SHAPE), random(*SHAPE, seed=1), abs(random(*SHAPE, seed=2))
    step = np.indices(SHAPE)[0]
    if kind == "outliers first":
        return 1e9 + x - 1e9 * (step == 0), np.float32(y + 1e4 * (step == 0)), w
    if kind == "faint outliers":
        return np.where(step < 3, x, 1e6 + x), y, np.where(step < 3, 1e-30 * w * (w > 1), w)
    if kind == "growing weights":
        return 1e3 * step + x, y, w * 3.0**step
    if kind == "negative weights":
        return 1e9 + x, y, w + 0.5 - 2 * (random(*SHAPE, seed=3) > 2)
    if kind == "missing":
        return np.where(w < 0.001, np.nan, 1e9 + x), np.where(w > 3.5, np.nan, y), np.float32(w)
    if kind == "integers":
        return np.int32(2e9 + 1e3 * x), np.int32(10.0 ** (step / 9) * y), np.int16(1 + 9 * w)
    return np.int32(1e4 * x), np.float32(1e5 + y), w


@pytest.mark.parametrize(
    "kind",
    [
        "outliers first",
        "faint outliers",
        "growing weights",
        "negative weights",
        "missing",
        "integers",
        "mixed",
    ],
)
def test_moments_are_as_accurate_as_two_passes(sift, kind):
    x, y, w = awkward(kind)
    key = np.random.default_rng(0).integers(4, size=SHAPE)
    keep = random(*SHAPE, seed=4) > -0.5
    clauses = {"": 1, "weight w": w, "where keep": keep, "weight w where keep": w * keep}
    cases = [(name, clause) for name in CELLS for clause in clauses]
    job = [
        f"{s}{n} = {s}({arguments}) {CELLS[name]} {clause}"
        for n, (name, clause) in enumerate(cases)
        for s, arguments in (("var", "x"), ("cov", "x, y"), ("slope", "x, y"))
    ]
    out = sift({"x": x, "y": y, "w": w, "key": key, "keep": keep}, "\n".join(job))
    a, b = (np.nan_to_num(v.ravel().astype("f8")) for v in (x, y))
    for n, (name, clause) in enumerate(cases):
        cells = cells_of(name, key)
        weights = np.ravel(clauses[clause] * ~np.isnan(x)).astype("f8")
        same(out[f"var{n}"].ravel(), covariance(a, a, cells, weights), rtol=1e-12)
        weights *= ~np.isnan(y).ravel()
        aa, ab, bb = (covariance(*pair, cells, weights) for pair in ((a, a), (a, b), (b, b)))
        scale = np.sqrt(abs(aa * bb))
        same(out[f"cov{n}"].ravel() / scale, ab / scale, atol=1e-12)
        same(out[f"slope{n}"].ravel() * bb / scale, ab / scale, atol=1e-12)


def test_equal_values_have_no_variance_and_infinities_keep_their_sums(sift):
    key = np.random.default_rng(0).integers(4, size=SHAPE)
    x = np.float32(np.round(100 * random(*SHAPE)))
    x[0, 0, 0], x[40, 7, 1], x[50, 7, 1], x[69, 98, 2] = np.inf, np.inf, -np.inf, -np.inf
    job = [
        f"""zero_{name} = var(flat) {cells}; weighted_{name} = cov(flat, w) {cells} weight w
            var_{name} = var(x) {cells}; sum_{name} = sum(x) {cells}"""
        for name, cells in CELLS.items()
    ]
    data = {"flat": np.full(SHAPE, 0.1), "w": abs(random(*SHAPE)), "x": x, "key": key}
    out = sift(data, "\n".join(job))
    for name in CELLS:
        with np.errstate(invalid="ignore"):
            numbers = cells_of(name, key)
            cells = [x.ravel()[numbers == n].astype("f8") for n in range(numbers.max() + 1)]
            same(out[f"sum_{name}"].ravel(), [cell.sum() for cell in cells])
            same(out[f"var_{name}"].ravel(), [cell.var() for cell in cells], rtol=1e-13)
        assert not out[f"zero_{name}"].any()
        assert not out[f"weighted_{name}"].any()


@pytest.mark.parametrize("weight", ["", "weight w"])
def test_trends_against_a_distant_time(sift, weight):
    """The input is large enough for what depends on the time alone to be computed beforehand."""
    steps = np.arange(40.0).reshape(40, 1)
    x, w = np.float32(280 + random(40, 4099) + steps / 9), 1 + steps % 3
    out = sift({"x": x, "t": 1e9 + steps / 8, "w": w}, f"s = slope(x, abs(t)) over 0 {weight}")
    fit = np.polyfit(steps.ravel() / 8, np.float64(x) - 280, 1, w=w.ravel() ** (0.5 * bool(weight)))
    same(out["s"], fit[0], rtol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_equal_values_have_no_variance_under_weights_that_repeat(sift, dtype):
    """Every row is rounded in the same way, so the errors do not cancel."""
    data = {
        "x": np.full((8000, 64), 273.15, dtype),
        "w": np.float32(np.exp(-(np.linspace(-6, 6, 64) ** 2))),
        "row": np.arange(8000).reshape(-1, 1) % 2,
    }
    job = """a = std(x) weight w; b = std(x) weight w by row bins 2 from 0 to 2
             c = corr(x, w) weight w"""
    out = sift(data, job, "--threads", 1)
    same(out["a"], 0)
    same(out["b"], [0, 0])
    same(out["c"], np.nan)


def test_equal_values_have_no_negative_variance_under_exact(sift):
    values = np.linspace(1, 300, 100)
    data = {
        "x": np.broadcast_to(values.reshape(-1, 1, 1), (100, 30, 64)),
        "w": np.float32(np.exp(-(np.linspace(-6, 6, 64) ** 2))),
    }
    same(
        sift(data, "s = std(x) over 1, 2 weight w", "--exact")["s"] / values, 0 * values, atol=1e-11
    )


def test_one_crowded_bin_among_many_is_as_accurate(sift):
    rng = np.random.default_rng(0)
    count, bins = 1 << 20, 4000
    key = np.int16(rng.integers(bins, size=count) * (rng.random(count) < 0.2))
    x = np.where(rng.random(count) < 0.08, 0.1, 1.3)
    key[:20], x[:20] = 0, [0.1] + 3 * [1.3] + 16 * [0.1]  # The shift is the rarer value.
    job = f"v = var(x) by key bins {bins} from 0 to {bins}"
    out = sift({"x": x, "key": key}, job, "--threads", 1)
    same(out["v"][0], x[key == 0].var(), rtol=2e-12)
