"""Groups by distinct keys and by periods, unusual edges, and the names of a result's parts."""

import h5py
import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = [pytest.mark.gpu, pytest.mark.ranks]

SMALL_BUDGET = ("--memory", "1M")
HOURS = {"units": "hours since 1970-01-01"}


def sparse(count, distinct, dtype, seed=0):
    """Keys from the whole range of a type, with its ends and zero."""
    rng, limits = np.random.default_rng(seed), np.iinfo(dtype)
    keys = rng.integers(limits.min, limits.max, distinct, dtype, endpoint=True)
    keys[:3] = limits.min, limits.max, 0
    return keys[rng.integers(0, distinct, count)]


def group(*keys):
    """The distinct tuples, as a column for each key, and the cell of each row."""
    tuples, cell = np.unique(np.rec.fromarrays(keys), return_inverse=True)
    return [tuples[name] for name in tuples.dtype.names], cell


def same_keys(out, name, columns):
    for k, column in enumerate(columns):
        same(out[f"{name}_keys_{k}"], column, dtype=column.dtype)


@pytest.mark.parametrize("options", [(), SMALL_BUDGET], ids=["held", "in batches"])
@pytest.mark.parametrize("types", ["u8", "i8", "i1 u2 i4", "u8 i8 u8"])
def test_sums_by_keys(sift, types, options):
    types, v = types.split(), random(40_001)
    distinct = 60_000 if len(types) == 1 else 35
    keys = [sparse(len(v), distinct, dtype, seed) for seed, dtype in enumerate(types)]
    data = {f"k{k}": key for k, key in enumerate(keys)}
    by = f"by unique({', '.join(data)}) where v > -1"
    out = sift(data | {"v": v}, f"s = sum(v) {by}; at = argmax(v) {by}", *options)
    columns, cell = group(*(key[v > -1] for key in keys))
    same(out["s"], np.bincount(cell, v[v > -1]), atol=1e-12)
    largest = np.full(len(columns[0]), -np.inf)
    np.maximum.at(largest, cell, v[v > -1])
    same(v[out["at"]], largest)
    same_keys(out, "s", columns)
    same_keys(out, "at", columns)


@pytest.mark.parametrize("options", [(), SMALL_BUDGET], ids=["held", "in batches"])
def test_keys_among_other_axes_and_missing_values(sift, options):
    a, x = random(30_011, 2), random(30_011)
    k = np.random.default_rng(1).integers(-1, 25_000, len(x)).astype("i4") * 1000
    k[::97], a[::89, 0] = -1000, np.nan
    data = {"a": a, "x": x, "k": Stored(k, {"_FillValue": np.int32(-1000)})}
    job = "h = histogram unique(k[:, None]), x[:, None] bins 2 from -1 to 1 over 0 weight a"
    out = sift(data, job, *options)
    keys = np.unique(k[k >= 0])
    edges = [np.append(keys, keys[-1] + 1), [-1, 0, 1]]
    for name, w in {"h": np.nan_to_num(a), "h_sumw2": np.nan_to_num(a) ** 2}.items():
        want = [np.histogram2d(k, x, edges, weights=column)[0] for column in w.T]
        same(out[name], want, atol=1e-12)
    same_keys(out, "h", [keys])
    same(out["h_edges_1"], edges[1])
    present = (k >= 0)[:, None] & ~np.isnan(a)
    tallies = sift.attributes("h")
    same(np.ravel(tallies["missing"]), [np.sum(~present)])
    same(tallies["overflow"], [0, np.sum(present & (x > 1)[:, None])])


def test_few_keys_or_none(sift):
    k, v = np.int16([7, -3, 7, 7, 900]), np.array([1.0, 2, 3, 8, 5])
    job = """none = sum(v) by unique(k) where v > 9; one = max(k) by unique(k) where v == 2
             mid = median(v) by unique(k); both = count(v) by unique(v > 2), unique(k // 10, k)"""
    out = sift({"k": k, "v": v}, job)
    want = {"none": np.zeros(0), "none_keys_0": k[:0], "one": [-3], "one_keys_0": [-3]}
    want |= {"mid": [2, 3, 5], "both": [[1, 1, 0], [0, 2, 1]]}
    same_results(out, want | {"both_keys_0": [0, 1], "both_keys_2": [-3, 7, 900]})


def test_results_with_other_keys_get_a_warning(sift):
    data = {"a": [1, 5, 5], "b": [1, 6, 6], "c": np.uint8([5, 1, 1])}
    job = "p = count(a) by unique(a); q = count(b) by unique({}); r = p / q"
    assert "other keys" in sift.attempt(data, job.format("b")).stderr
    assert "warning" not in sift.attempt(data, job.format("c")).stderr


def write_series(sift, hours, values, **options):
    """Writes t(z, time, x) in two files, with a time that is the coordinate of its dimension."""
    paths = [sift.folder / f"part{k}.nc" for k in range(2)]
    for path, rows in zip(paths, np.array_split(np.arange(len(hours)), 2)):
        with h5py.File(path, "w") as file:
            time = file.create_dataset("time", data=hours[rows], maxshape=(None,))
            time.attrs.update(HOURS)
            time.make_scale("time")
            most = (values.shape[0], None, values.shape[2])
            t = file.create_dataset("t", data=values[:, rows], maxshape=most, **options)
            t.dims[1].attach_scale(time)
    return paths


def periods_of(hours, word):
    """Each time's period, counted from the first, and the hours at which the periods start."""
    unit = {"hourly": "h", "daily": "D", "yearly": "Y"}.get(word, "M")
    numbers = np.floor(hours).astype("i8").astype("M8[h]").astype(f"M8[{unit}]").astype("i8")
    length, lead = (3, 1) if word == "seasonal" else (1, 0)
    numbers = (numbers + lead) // length
    starts = np.arange(numbers.min(), numbers.max() + 2) * length - lead
    return numbers - numbers.min(), starts.astype(f"M8[{unit}]").astype("M8[h]").astype("i8")


STEPS = {"hourly": 0.25, "daily": 5, "monthly": 131, "seasonal": 401, "yearly": 1501}


@pytest.mark.parametrize("word", STEPS)
def test_periods(sift, word):
    hours = (np.r_[:40, 70:120] - 30) * STEPS[word]
    t = random(2, len(hours), 3)
    by = f"over time by {word}(time)"
    job = f"""s = sum(t) {by}; n = count(t) {by} where t > 0; let m = median(t) {by}
              twice = 2 * m; h = histogram {word}(time), t edges [-9, 0, 9] over time, 2"""
    out = sift(write_series(sift, hours, t), job)
    cell, starts = periods_of(hours, word)
    parts = [t[:, cell == k] for k in range(len(starts) - 1)]
    assert any(part.size == 0 for part in parts)
    same(out["s"], np.stack([part.sum(1) for part in parts], 1), atol=1e-12)
    same(out["n"], np.stack([(part > 0).sum(1) for part in parts], 1))
    medians = [np.median(part, 1) if part.size else np.full((2, 3), np.nan) for part in parts]
    same(out["twice"], 2 * np.stack(medians, 1), atol=1e-14)
    same(out["h"][..., 1], out["n"].sum(2))
    same(out["time"], starts[:-1], dtype=hours.dtype)
    assert sift.attributes("time")["units"] in (HOURS["units"], HOURS["units"].encode())
    assert "s_edges_0" not in out and "h_edges_1" in out


@pytest.mark.parametrize("shuffled", [False, True])
def test_periods_in_batches(sift, shuffled):
    hours = np.r_[:150, 260:400] * 24.0 + 12
    if shuffled:
        np.random.default_rng(0).shuffle(hours)
    hours[[3, 200]] = np.nan
    t = np.random.default_rng(1).integers(0, 1000, (2, len(hours), 700), "i2")
    job = "m = mean(t) over time by monthly(time); top = max(t) over time by monthly(time)"
    out = sift(write_series(sift, hours, t, compression="gzip"), job, "-q", *SMALL_BUDGET)
    known = ~np.isnan(hours)
    cell, starts = periods_of(hours[known], "monthly")
    fill = sift.attributes("top")["_FillValue"]
    for k in range(len(starts) - 1):
        part = t[:, known][:, cell == k]
        same(out["m"][:, k], part.mean(1) if part.size else np.full((2, 700), np.nan), rtol=1e-14)
        same(out["top"][:, k], part.max(1) if part.size else np.full((2, 700), fill))
    same(np.ravel(sift.attributes("m")["missing"]), [2 * 2 * 700])


def test_seasons(sift):
    hours = np.arange(-400, 400) * 24
    out = sift({"time": Stored(hours, HOURS)}, "s = season(time); n = histogram season(time)")
    month = hours.astype("M8[h]").astype("M8[M]").astype("i8") % 12
    same_results(out, {"s": (month + 1) % 12 // 3, "season": range(4), "n": np.bincount(out["s"])})


def test_a_mean_of_many_times_in_nanoseconds(sift):
    t = np.array(["2023-07-01T12", "1971-02-03T12"], "M8[ns]").astype("i8")
    data = {"t": Stored(t, {"units": "nanoseconds since 1970-01-01"})}
    out = sift(data, "a = year((t + t + t + t + t + t) // 6); b = year((7 * t) / 7)")
    same_results(out, {"a": [2023, 1971], "b": [2023, 1971]})


def test_edges_that_repeat(sift):
    x = np.array([-1, 0, 1, 2, 2, 4, 5, 6.0])
    lists = {"a": [0, 0, 2, 2, 5, 5], "b": [2, 2], "c": [-np.inf, -np.inf, 2, 2, 2, np.inf]}
    out = sift({"x": x}, "\n".join(f"{name} = histogram x edges {e}" for name, e in lists.items()))
    same_results(out, {name: np.histogram(x, e)[0] for name, e in lists.items()})


@pytest.mark.parametrize(("dtype", "base"), [("i8", 2**60), ("i8", -(2**63)), ("u8", 2**64 - 9)])
def test_integer_edges_are_exact(sift, dtype, base):
    x, edges = (np.array([base + k for k in steps], dtype) for steps in (range(9), [1, 2, 2, 5, 7]))
    job = """h = histogram x edges e; g = histogram x edges [0, 2^60]
             small = histogram -y edges e"""
    out = sift({"x": x, "e": edges, "y": np.int8([1])}, job)
    same(out["h"], [1, 0, 3, 3])
    same(out["h_edges_0"], edges, dtype=dtype)
    same([sift.attributes("h")[key] for key in ("underflow", "overflow")], [[1], [1]])
    same(out["g"], [base == 2**60])
    same(out["g_edges_0"], [0, 2**60], dtype="f8")
    same(out["small"], [0, 0, 0, 0])


def test_parts_are_names(sift):
    data = {"x": [0.5, 1.5, 1.5, 3], "w": [1.0, 3, 4, 2], "k": [70, -5, 70, 9], "g_edges_0": [42]}
    job = """let h = histogram x edges [0, 1, 2, 4] weight w; s = sum(w) by unique(k)
             g = histogram x bins 2; let e = h_edges_0; error = sqrt(h_sumw2) / (e[1:] - e[:-1])
             best = argmax(s); key = s_keys_0[best]; stored = sum(g_edges_0)"""
    same_results(sift(data, job), {"error": [1, 5, 1], "key": 70, "stored": 42})


MISTAKES = {
    "r = sum(v) by unique(v)": "holds floats",
    "r = unique(k)": "stands alone after `by`",
    "r = sum(v) by monthly(k)": "needs a time",
    "r = sum(v[:, None] * [1, 2]) over 1 by daily(time[:, None])": "`over` must include 0",
    "r = sum(v) by daily(time), yearly(time)": "only one axis of periods",
    "r = histogram v edges [0, 2, 1]": "edges must increase",
    "s = sum(v) by unique(k % 3); r = s_edges_0": "s has no s_edges_0",
    "s = sum(v) by unique(k); r = lookup(s, k)": "needs all the keys of s",
    "r = median(v) by unique(k)": "raise --memory",
}


@pytest.mark.parametrize("job", MISTAKES)
def test_mistakes(sift, job):
    k = np.arange(20_000)
    data = {"k": k, "v": k / 2, "time": Stored(k, HOURS)}
    status = 1 if "unique(k)" in job and "by" in job else 2  # a want of memory is no mistake
    sift.refuses(status, [MISTAKES[job], "^"], data, job, *SMALL_BUDGET)


@pytest.mark.parametrize(
    ("job", "warns"),
    [
        ("m = mean(t) by file()", False),
        ("let a = 2 * t; m = mean(a) over time by piece()", False),
        ("let f = file(); m = count(t) by unique(f, t > 0)", False),
        ("let a = 2 * t; m = mean(a) by file(); all = mean(a)", True),
    ],
)
def test_files_that_are_kept_apart_may_repeat_their_times(sift, job, warns):
    done = sift.attempt(write_series(sift, np.tile([0, 1], 2), random(1, 4, 1)), job)
    assert done.returncode == 0 and ("same time" in done.stderr) == warns, done.stderr


def test_keys_and_edges_label_the_printed_cells(sift):
    data = {"a": [7, 7, 2**60 + 1], "b": np.int8([-3, -3, 5]), "time": Stored([0, 1, 30], HOURS)}
    jobs = {
        "r = histogram unique(a)": f"{2**60 + 1} ",
        "r = sum(a) by unique(b, a)": "-3, 7 ",
        "r = count(a) by daily(time), b edges [-4, 1, 9]": "[1, 9]",
        "r = histogram a edges [0, 2^60 + 1]": f"[0, {2**60 + 1}]",
    }
    for job, label in jobs.items():
        assert label in sift.succeeds(sift.write(data), "-e", job).stdout
