"""Results that later statements read from scratch, and jobs with more cells than the budget."""

import numpy as np
import pytest

from harness import Stored, random, read_all, same, same_results

pytestmark = [pytest.mark.gpu, pytest.mark.ranks]

SMALL_BUDGET = ("--memory", "1M")
HOURS = {"units": "hours since 1970-01-01"}


def spilled(report):
    return sum(rank["spilled_bytes"] for rank in report["ranks"])


# The map takes two windows on its way between nodes.
@pytest.mark.parametrize("switch", [None, "apart"])
def test_results_larger_than_the_budget(sift, switch):
    sift.env["H5SIFT_SPILL"] = switch
    t = random(3, 601, 907, dtype="f4")
    job = """m = mean(t) over 0
        worst = max(t - m) over 1, 2
        turned = sum(m[::-1, 5::3] * m[:, 5::3]) over 1
        let s = select t, index(2) as column where t > 0
        n = histogram s.column bins 907 from 0 to 907
        step = max(s.t[1:] - s.t[:-1])"""
    out, report = sift.reporting({"t": Stored(t, chunks=(2, 100, 300))}, job, *SMALL_BUDGET)
    m = t.mean(0, "f8")
    want = {
        "m": m,
        "worst": (t - m).max((1, 2)),
        "turned": (m[::-1, 5::3] * m[:, 5::3]).sum(1),
        "n": (t > 0).sum((0, 1)),
        "step": np.diff(t[t > 0]).max(),
    }
    same_results(out, want, atol=1e-10)
    assert spilled(report) > m.nbytes + 12 * np.sum(t > 0)


@pytest.mark.parametrize(("switch", "budget"), [("always", "1G"), (None, "1M")])
def test_empty_cells_stay_missing(sift, switch, budget):
    sift.env["H5SIFT_SPILL"] = switch
    k = np.random.default_rng(0).integers(0, 1000, (3, 50_001)).astype("u2")
    job = """top = max(k) over 0 where k > 700; b = argmax(k) over 0 where k > 700
        n = count(top > 0); total = sum(top); lost = count(b < 0)
        h = histogram k bins 5 from 0 to 1000 over 0 weight 2; squares = sum(h_sumw2) over 0"""
    top = k.max(0)[k.max(0) > 700]
    want = {"n": len(top), "total": top.sum(), "lost": 50_001 - len(top)}
    want["squares"] = 4.0 * np.bincount(k.ravel() // 200)
    same_results(sift({"k": k}, job, "--memory", budget), want)


def test_groups_in_batches(sift):
    k = np.random.default_rng(0).integers(0, 2**40, 20_000).repeat(2)
    v = random(40_000)
    time = np.arange(40 * 24, step=12)
    t = random(80, 3001)
    job = """p = sum(v) by unique(k); q = max(v) by unique(k)
        gap = p - q; best = select p_keys_0 as key where p > 4
        d = mean(t) over 0 by daily(time[:, None]); spread = std(d) over 0"""
    data = {"k": k, "v": v, "t": t, "time": Stored(time, HOURS)}
    done = sift.attempt(data, job, *SMALL_BUDGET)
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    keys, pairs = np.unique(k), v.reshape(-1, 2)[np.argsort(k[::2])]
    want = {"gap": pairs.min(1), "best/key": keys[pairs.sum(1) > 4]}
    want["spread"] = t.reshape(40, 2, -1).mean(1).std(0)
    same_results(read_all(sift.output), want, atol=1e-12)
    job = "p = sum(v) by unique(k); q = sum(v) by unique(k + 1); r = p / q"
    assert "other keys" in sift.attempt(data, job, *SMALL_BUDGET, "--overwrite").stderr


@pytest.mark.parametrize("cell_bytes", [None, 0], ids=["in_one_pass", "narrowed"])
def test_quantiles_larger_than_the_budget(sift, cell_bytes):
    sift.env["H5SIFT_CELL_BYTES"] = cell_bytes
    t, w = random(2, 9, 12_001), np.arange(1.0, 10)
    t[1, 4, ::7] = np.nan
    job = """m = median(t) over 1; top = max(m)
        let pairs = quantile(t, [1, 0.5]) over 1 by index(1) % 3
        gap = pairs[..., 0] - pairs[..., 1]
        d = quantile(t, [0.5, 0]) over 1 by daily(time[:, None]); rise = max(d[:, 1:] - d[:, :-1])
        heavy = median(t) over 1 weight w[:, None] by daily(time[:, None])"""
    data = {"t": t, "w": w, "time": Stored(np.arange(72, step=8), HOURS)}
    out, report = sift.reporting(data, job, "--memory=2M")
    days = t.reshape(2, 3, 3, -1)
    order = np.argsort(days, 2)
    weights = np.take_along_axis(w.reshape(3, 3, 1) * ~np.isnan(days), order, 2).cumsum(2)
    middle = np.argmax(weights >= weights[:, :, -1:] / 2, 2, keepdims=True)
    ordered = np.take_along_axis(days, order, 2)

    def median(x, axis):
        return np.ma.median(np.ma.masked_invalid(x), axis).data

    d = np.stack([median(days, 2), np.nanmin(days, 2)], -1)
    want = {"m": median(t, 1), "top": median(t, 1).max(), "d": d, "rise": np.diff(d, axis=1).max()}
    want["gap"] = (np.nanmax(days, 1) - median(days, 1)).transpose(0, 2, 1)
    want["heavy"] = np.take_along_axis(ordered, middle, 2)[:, :, 0]
    same_results(out, want, atol=1e-14)
    assert sift.attributes("heavy")["missing"] == sift.attributes("d")["missing"] == 1715
    assert spilled(report) > d.nbytes


def test_quantiles_of_more_bins_than_the_budget(sift):
    sift.env["H5SIFT_CELL_BYTES"] = 0
    k = np.random.default_rng(0).permutation(np.arange(-2, 9003).repeat(3))
    x = random(2, len(k))
    job = "m = median(x) over 1 by k from 0 to 8999, k % 2 from 0 to 1; s = sum(m) over 2"
    out = sift({"k": k, "x": x}, job, "--memory=4M")
    same(out["s"], np.median(x[:, np.argsort(k)].reshape(2, -1, 3), 2)[:, 2:-3])
    same(sift.attributes("m")["underflow"], [12, 0])
    same(sift.attributes("m")["overflow"], [18, 0])


def test_histograms_that_do_not_fit_together(sift):
    x = np.random.default_rng(0).integers(0, 4000, 5000)
    job = "\n".join(f"h{n} = histogram x + {n} bins 4100 from 0 to 4100" for n in range(60))
    out, report = sift.reporting({"x": x}, job + "\nlast = h59 - h0", *SMALL_BUDGET)
    for n in range(60):
        same(out[f"h{n}"], np.bincount(x + n, minlength=4100))
    same(out["last"], out["h59"] - out["h0"])
    assert spilled(report) > 2**20


def test_batches_refuse_an_ambiguous_fill(sift):
    k = np.arange(20_000)
    v = np.where(k == 5, np.iinfo("i8").min + 2, k)
    job = "m = min(v) by unique(k), k % 2"
    sift.refuses(1, ["marks its empty cells"], {"k": k, "v": v}, job, *SMALL_BUDGET)


def test_failures(sift):
    data, job = {"t": random(2, 100_000)}, "m = mean(t) over 0; r = max(t - m)"
    sift.env["H5SIFT_FAULT"] = f"spill:{sift.ranks - 1}"
    sift.refuses(1, ["spill"], data, job, *SMALL_BUDGET)
    sift.env |= {"H5SIFT_FAULT": None, "H5SIFT_SPILL": "never"}
    sift.refuses(1, ["raise --memory"], data, job, *SMALL_BUDGET)


@pytest.mark.ranks(1, 3)
def test_a_climatology_larger_than_the_budget_is_looked_up(sift):
    t = random(12, 150, 200)
    job = """c = mean(t) over 0 by index(0) % 4 from 0 to 2, index(0) // 8 from 0 to 1
             a = t - lookup(c)"""
    want = np.full_like(t, np.nan)
    for step in (0, 1, 2, 4, 5, 6):
        want[step] = t[step] - t[step % 4 : 8 : 4].mean(0)
    want[8:11] = 0
    same(sift({"t": t}, job, "--memory=2M")["a"], want, atol=1e-14)


def by_day(values, day, statistic, days):
    return np.stack([statistic(values[day == d], axis=0) for d in range(days)])


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_table_of_many_bins_is_read_from_scratch(sift, axis):
    t = random(250, 23, 47, dtype="f4")
    day = np.arange(250) * 7 % 101
    along = ", ".join(":" if k == axis else "None" for k in range(3))
    job = f"""let c = mean(t) over {axis} by day[{along}] from 0 to 99
        let n = count(t > 0) over {axis} by day[{along}] from 0 to 99
        a = t - lookup(c); back = (t - lookup(c))[::-3, 1:, ::2]
        frost = sum(lookup(n)); step = max(t - shift(lookup(c), {axis}, 1))"""
    inputs = {"t": Stored(np.moveaxis(t, 0, axis), chunks=(9, 11, 13)), "day": day}
    normal = by_day(t.astype("f8"), day, np.mean, 101)[day]
    normal[day == 100] = np.nan
    a = np.moveaxis(t - normal, 0, axis)
    want = {
        "a": a,
        "back": a[::-3, 1:, ::2],
        "frost": by_day(t > 0, day, np.sum, 101)[day][day < 100].sum(),
        "step": np.nanmax(t[1:] - normal[:-1]),
    }
    same_results(sift(inputs, job, *SMALL_BUDGET), want, atol=1e-12)


@pytest.mark.ranks(1, 3)
def test_datasets_larger_than_the_budget_serve_as_tables(sift):
    table = (random(3, 9, 8, 5001) * 100).astype("i2")
    i, j = np.array([8, 0, -1, 3, 3, 9]), np.array([7, 0, 2, 5, 5, 1])
    job = """picked = table[:, i, j]; cold = count((table < 0)[:, i, j])
        halves = (table / 2)[:, :, j, ::-1]"""
    inputs = {"table": table, "i": i, "j": j}
    inside = (i >= 0) & (i < 9)
    out = sift(inputs, job, *SMALL_BUDGET)
    same(out["picked"][:, inside], table[:, i[inside], j[inside]].astype("i8"))
    assert np.all(out["picked"][:, ~inside] == np.iinfo("i8").min)
    assert out["cold"] == np.sum(table[:, i[inside], j[inside]] < 0)
    same(out["halves"], table[:, :, j, ::-1] / 2)
    everywhere = "s = sum(table[table[0, :, :, 0] % 3])"
    sift.refuses(1, ["every rank must hold", "raise --memory"], inputs, everywhere, *SMALL_BUDGET)
