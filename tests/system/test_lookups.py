"""Arrays as indices, lookup(), ragged rows and piece(), against NumPy."""

import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = pytest.mark.gpu
NAN = np.nan


def integers(low, high, *shape, dtype="i8"):
    return np.random.default_rng([high, *shape]).integers(low, high, shape, dtype)


def taken(table, index):
    """table[index] as floats, with NaN for the indices outside it."""
    inside = (index >= 0) & (index < len(table))
    rows = table[np.where(inside, index, 0)].astype("f8")
    rows[~inside] = NAN
    return rows


def masked(sift, out, name):
    """An integer result as floats, with NaN for its fill value."""
    return np.where(out[name] == sift.attributes(name)["_FillValue"], NAN, out[name])


def ragged(counts, spare=0):
    """The datasets of one piece, and the row of each element, which is -1 for the spare ones."""
    counts = np.asarray(counts)
    row = np.r_[np.repeat(np.arange(len(counts)), counts), np.full(spare, -1)]
    offsets = np.r_[0, counts.cumsum()]
    rows = {"starts": offsets[:-1].astype("u8"), "offsets": offsets, "n": counts.astype("u2")}
    return rows | {"v": random(len(row)), "pos": random(len(row), 3)}, row


@pytest.mark.ranks
def test_every_place_of_an_index_array(sift):
    sift.env["H5SIFT_TILE_BYTES"] = 2048
    data = {"t": random(5, 7, 3, dtype="f4"), "i": integers(0, 5, 1009, dtype="u1")}
    data |= {"j": integers(0, 7, 1009, dtype="i2"), "m": integers(0, 3, 4, 6, dtype="u8")}
    forms = ["t[i]", "t[i, j]", "t[:, j]", "t[..., m]", "t[i, j, 1]", "t[-1, j]", "t[::-2, j, 1:]"]
    forms += ["t[i[:9, None], j[None, :4]]", "t[i][5::7, :, 0]", "t[None, i]", "t[[4, 0], :2]"]
    forms += ["t[[3]]", "(t * t)[i[j]]", "t[i[:0]]", "t[m, m]", "j[m]"]
    out = sift(data, "\n".join(f"r{k} = {form}" for k, form in enumerate(forms)))
    for k, form in enumerate(forms):
        want = eval(form, data.copy())
        same(out[f"r{k}"], want, dtype=want.dtype)


@pytest.mark.ranks
def test_what_an_index_outside_gives(sift):
    i = np.array([2, -1, 0, 3, -3, 2**32, 1, -(2**63), 2**62])
    data = {"i": i, "t": random(3), "rows": random(3, 4), "n": np.int16([7, -32767, 9])}
    data |= {"full": np.uint8([0, 255, 9]), "big": np.uint64([1, 2**64 - 1, 2**63]), "none": []}
    data |= {"f": [1.9, NAN, 0], "k": Stored(np.int16([2, 1, 0]), {"_FillValue": np.int16(1)})}
    out = sift(
        data,
        """a = t[i]; b = rows[i]; c = n[i]; d = full[i]; e = (t < 9)[i]; f1 = t[int64(f)]
           g = int64(f)[i]; h = rows[big]; by_masked = t[k]; empty = none[i]; total = sum(n[i])
           over = rows[[0, 0, 1], [4, 3, -1]]""",
    )
    t, rows = data["t"], data["rows"]
    want = {"a": taken(t, i), "b": taken(rows, i), "e": (i >= 0) & (i < 3), "f1": [t[1], NAN, t[0]]}
    want |= {"h": taken(rows, np.array([1, -1, -1])), "by_masked": [t[2], NAN, t[0]]}
    want |= {"empty": np.full(9, NAN), "total": 16 - 32767, "over": [NAN, rows[0, 3], NAN]}
    same_results(out, want)
    for name, table in {"c": data["n"], "d": data["full"], "g": np.trunc(data["f"])}.items():
        same(masked(sift, out, name), taken(table, i))
    assert (out["c"].dtype, out["d"].dtype, sift.attributes("total")["missing"]) == ("i2", "i8", 6)


@pytest.mark.ranks
def test_a_large_table_joined_from_files(sift):
    table, i, x = 1 + abs(random(100_003)), integers(-9, 100_020, 300_007), random(300_007)
    files = [{"t": table[:70_001], "i": i[:11], "x": x[:11]}]
    files += [{"t": table[70_001:], "i": i[11:], "x": x[11:]}]
    out = sift(
        files, "h = histogram x / t[i] bins 50 from -2 to 2; s = select t[i] as c where x > 2"
    )
    ratio = x / taken(table, i)
    same(out["h"], np.histogram(ratio[~np.isnan(ratio)], 50, (-2, 2))[0])
    same(out["s/c"], taken(table, i)[x > 2])


def test_an_index_of_one_element_is_a_scalar(sift):
    pos = random(5, 3)
    out = sift({"pos": pos, "k": [-1]}, "s = select index() where pos[:, 0] == pos[2, 0]\n"
               "a = pos[k]; b = pos[s.index]")  # fmt: skip
    same_results(out, {"a": pos[-1], "b": pos[2]})


@pytest.mark.ranks
def test_lookup_follows_the_bins(sift):
    data = {"x": [0.5, 0.5, 1, 3, 4], "k": [0, 1, 1, 0, 0], "v": np.int32([1, 2, 4, 8, 16])}
    data |= {"p": [-0.1, 0, 1, 1.99, 2, 4, 4.1, NAN, 0], "q": [0, 0, 1, 0, 0, 0, 0, 0, 2]}
    out = sift(
        data,
        """s = mean(v) by x edges [0, 1, 2, 4]; let m = max(v) by x edges [0, 1, 2, 4], k
           let h = histogram k where x < 2; let qs = quantile(v, [0, 1]) by k; let all = sum(v)
           one = lookup(s, p); two = lookup(m, p, q); own = lookup(h); single = lookup(s, 1.5)
           ends = lookup(qs); share = v / lookup(all)""",
    )
    want = {"one": [NAN, 1.5, 4, 4, 12, 12, NAN, NAN, 1.5], "own": [1, 2, 2, 1, 1], "single": 4.0}
    want |= {"ends": np.float64([[1, 16], [2, 4]])[data["k"]], "share": data["v"] / 31}
    same_results(out, want)
    same(masked(sift, out, "two"), [NAN, 1, 4, NAN, 16, 16, NAN, NAN, NAN])


@pytest.mark.ranks
def test_lookup_puts_kept_axes_back(sift):
    """The result `days` is large enough to be transposed."""
    a, day, k = random(40, 31, 33), np.arange(40) % 7, integers(0, 3, 33)
    out = sift(
        {"a": a, "day": day, "k": k},
        """let rows = mean(a) over 1; let groups = max(a) over 0, 2 by k
           let days = min(a) over 0 by day[:, None, None]; let ring = (index(1) + index(2)) % 2
           let rings = max(a) over 1, 2 by ring; let off = a - lookup(rings)
           b = a - lookup(rows); c = a - lookup(groups); d = a - lookup(days)
           e = lookup(days, day[:, None, None] + 1)[:, 3]; f = off[3:, 1::2]""",
    )
    days = np.stack([a[day == key].min(0) for key in range(7)])
    ring = np.add.outer(np.arange(31), np.arange(33)) % 2
    rings = np.stack([a[:, ring == key].max(1) for key in range(2)], 1)
    want = {"b": a - a.mean(1, keepdims=True), "d": a - days[day], "e": taken(days, day + 1)[:, 3]}
    want["c"] = a - np.stack([a[:, :, k == key].max((0, 2)) for key in k], -1)
    same_results(out, want | {"f": (a - rings[:, ring])[3:, 1::2]}, atol=1e-14)


@pytest.mark.ranks
@pytest.mark.parametrize("tile_bytes", [None, 1000])
def test_ragged_rows(sift, tile_bytes):
    sift.env["H5SIFT_TILE_BYTES"] = tile_bytes
    counts = np.r_[0, 0, integers(0, 9, 3001) * integers(0, 2, 3001), 9001, 0]
    data, row = ragged(counts, spare=13)
    v, pos, centre = data["v"], data["pos"], random(len(counts), 3)
    out = sift(
        data | {"centre": centre},
        """let r = segment_counts(n); let d = pos - centre[r]; let mid = mean(pos) over 0 by r
           a = sum(v) by r; b = sum(v) by segment_offsets(offsets)
           c = histogram segment(starts) weight v
           e = count(v > 0) by segment(starts[5:]); part = d[100::-3, 1]
           centred = pos - lookup(mid); again = lookup(a, [3, -1])
           s = select r, centre[r] as c where v > 2; rows = v * 0 + r""",
    )
    inside, cells = row >= 0, len(counts)
    sums = np.bincount(row[inside], v[inside], cells)
    open_row = np.where(inside, row, cells - 1)
    mid = [np.bincount(row[inside], x, cells) / np.maximum(counts, 1) for x in pos[inside].T]
    want = {"a": sums, "b": sums, "c": np.bincount(open_row, v), "again": [sums[3], NAN]}
    want |= {
        "e": np.bincount(open_row[v > 0], minlength=cells)[5:],
        "s/c": taken(centre, row)[v > 2],
    }
    want |= {"part": (pos - taken(centre, row))[100::-3, 1], "rows": np.where(inside, row, NAN)}
    same_results(out, want | {"centred": pos - taken(np.transpose(mid), row)}, atol=1e-11)
    assert sift.attributes("a")["missing"] == 13


@pytest.mark.ranks
def test_rows_start_again_in_each_piece(sift):
    pieces = [ragged([2, 0, 3, 0], 2), ragged([0, 0]), ragged([0, 101, 1], 1), ragged([4])]
    firsts = np.cumsum([0] + [len(data["n"]) for data, _ in pieces])
    row = np.concatenate([np.where(r < 0, -1, r + k) for (_, r), k in zip(pieces, firsts)])
    piece = np.repeat(np.arange(4), [len(r) for _, r in pieces])
    v = np.concatenate([data["v"] for data, _ in pieces])
    files = [
        {f"g{k}/{name}": x for k in pair for name, x in pieces[k][0].items()}
        for pair in ((0, 1), (2, 3))
    ]
    sift.write({"starts": [1, 7, 109]}, "side.h5")
    out = sift(
        files,
        """a = sum(v) by segment_counts(n); b = sum(v) by segment_offsets(offsets)
           through = count(v) by segment(read("side.h5", "starts")); p = sum(v) by piece()
           s = select piece(), file() where v < 9; back = (v * 0)[::-2] + piece()
           head = count(v[:9]) by segment(starts)
           let top = max(v) by piece(); gap = lookup(top) - v""",
        "--group",
        "g*",
    )
    sums = np.bincount(row[row >= 0], v[row >= 0], 10)
    want = {"a": sums, "b": sums, "through": [6, 102, 5], "p": np.bincount(piece, v)}
    want |= {"s/piece": piece, "s/file": piece // 2, "back": piece[::-2].astype("f8")}
    want |= {
        "head": [2, 0, 3, 2, 0, 0, 0, 2, 0, 0],
        "gap": [v[piece == k].max() for k in piece] - v,
    }
    same_results(out, want, atol=1e-12)


@pytest.mark.ranks
def test_more_rows_than_the_budget_holds(sift):
    """They are read in batches, which begin and end both inside the files and with them."""
    counts = [integers(0, 3, rows) for rows in (200_001, 1, 0, 130_007)]
    pieces = [ragged(n, spare=5) for n in counts]
    job = """a = sum(v) by segment_counts(n); b = argmax(v) by segment_offsets(offsets)
             c = sum(pos) over 0 by segment(starts)"""
    out = sift([data for data, _ in pieces], job, "--memory", "64M")
    want = {"a": [], "b": [], "c": []}
    first = 0
    for n, (data, row) in zip(counts, pieces):
        v, open_row = data["v"][:-5], np.where(row < 0, len(n) - 1, row)
        want["a"].append(np.bincount(row[:-5], v, len(n)))
        want["b"].append(np.full(len(n), -1))
        want["b"][-1][n > 0] = first + np.lexsort((v, row[:-5]))[n.cumsum()[n > 0] - 1]
        if len(n):
            want["c"].append([np.bincount(open_row, x, len(n)) for x in data["pos"].T])
        first += len(row)
    same_results(out, {name: np.hstack(parts) for name, parts in want.items()}, atol=1e-13)
    assert sift.attributes("a")["missing"] == 20
    plan = sift.succeeds("in0.h5", "-e", job, "--memory", "64M", "--explain").stdout
    assert "6 passes" in plan


@pytest.mark.ranks(1, 3)  # With more ranks, each one's rows fit its cache.
def test_more_rows_than_the_cache_holds(sift):
    """Batches reuse each other's buffers. An integer extreme keeps to one, to choose its fill."""
    n = integers(0, 3, 900_001)
    n[::1000] = integers(30, 70, 901)
    row = np.repeat(np.arange(len(n)), n)
    v = integers(-99, 99, len(row))
    v[0] = np.iinfo("i8").min + 2
    data = {"starts": n.cumsum() - n, "v": v, "x": random(len(row))}
    job = "total = sum(x) by segment(starts); least = min(v) by segment(starts)"
    out, report = sift.reporting(data, job, "--threads", "1")
    same(out["total"], np.bincount(row, data["x"], len(n)), atol=1e-13)
    same(out["least"][n > 0], np.minimum.reduceat(v, data["starts"][n > 0]))
    same(out["least"] == sift.attributes("least")["_FillValue"], n == 0)
    assert report["ranks"][0]["passes"] >= 6


def test_no_rows_and_no_data(sift):
    data = {"none": np.int64([]), "v": [1.0, 2], "one": [0], "pos": [[1.0, 2]], "t": [[5.0, 7]] * 2}
    out = sift(
        data,
        """a = sum(v) by segment(none); b = sum(v) by segment_offsets(one)
           c = sum(none) by segment([0, 0]); d = t[segment(one)] - pos; e = v + segment(none)""",
    )
    same_results(out, {"a": [], "b": [], "c": [0, 0], "d": [[4.0, 5]], "e": [NAN, NAN]})


def test_starts_that_count_through_the_files_get_a_warning(sift):
    files = [{"v": random(4), "starts": [0, 2]}, {"v": random(4), "starts": [4, 6]}]
    done = sift.attempt(files, "s = sum(v) by segment(starts)")
    assert done.returncode == 0
    assert "warning" in done.stderr
    assert "read()" in done.stderr


@pytest.mark.parametrize(
    ("status", "words", "statements"),
    [
        (2, ["float", "int64()", "^"], "r = v[v]"),
        (2, ["condition", "select"], "r = v[v > 0]"),
        (2, ["next to each other"], "r = t[i, :, 0]"),
        (2, ["single number"], "r = v[i:]"),
        (2, ["text"], "r = select name[i] as c"),
        (2, ["from a dataset"], "r = t[segment(i)]"),
        (2, ["index(0)"], "r = t + t[index()]"),
        (2, ["first axis"], "r = v * t[:, segment(i), 0]"),
        (2, ["let"], "r = v + t[segment(i)][:2, 0, 0]"),
        (2, ["earlier statistic"], "r = lookup(v, i)"),
        (2, ["1 key", "gives 2"], "m = sum(v) by i; r = lookup(m, i, i)"),
        (2, ["1-D", "[:, 0]"], "r = sum(v) by segment(int64(t))"),
        (2, ["float"], "r = sum(v) by segment(v)"),
        (1, ["cannot fall", "entry 2", "segment_counts"], "r = sum(v) by segment([0, 2, 1])"),
        (1, ["negative", "entry 0"], "r = sum(v) by segment_counts(i - 1)"),
        (1, ["entry 3", "missing"], "r = sum(v) by segment(i[i + 1])"),
    ],
)
def test_mistakes(sift, status, words, statements):
    data = {"v": random(4), "i": np.arange(4), "t": random(4, 4, 4), "name": np.bytes_(["a"] * 4)}
    sift.refuses(status, words, data, statements)


@pytest.mark.ranks
def test_data_without_its_starts(sift):
    files = [{"a/v": [1.0], "b/v": [2.0], "starts": [0]}]
    sift.refuses(2, ["input 0", "read()"], files, 'r = sum("*/v") by segment(starts)')


@pytest.mark.ranks
def test_a_table_beyond_the_budget(sift):
    data = {"t": Stored(None, shape=(2**27,), dtype="f8", chunks=(2**16,)), "i": [[1, 2], [3, 4]]}
    sift.refuses(1, ["1024.0 MiB", "--memory", "^"], data, "r = t[i]", "--memory", "256M")
