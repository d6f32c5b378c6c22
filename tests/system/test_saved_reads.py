"""Conditions save reads, and change no result. The report's decoded bytes show what was read."""

import re

import h5py
import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = pytest.mark.gpu
SWITCHES = ("H5SIFT_PRUNE", "H5SIFT_LATE_READS")
STEPS, LAT, LON = 48, 12, 20
MAP_BYTES = LAT * LON * 8
DAYS = {"units": "days since 2003-01-01", "calendar": "360_day"}
ROWS, CHUNK = 8000, 200


def packed(data, *chunks):
    return Stored(data, chunks=chunks, compression="gzip", compression_opts=1)


def field(seed=0):
    t = random(STEPS, LAT, LON, seed=seed)
    return np.where(t > 2, np.nan, t)


def monthly(t, first=0, *chunks):
    """Maps of one month each. Their times are not compressed, so only the maps are decoded."""
    time = 30.0 * np.arange(first, first + len(t)) + 15
    return {"t": packed(t, *chunks or (1, LAT, LON)), "time": Stored(time[:, None, None], DAYS)}


def table():
    columns = {f"c{k}": random(ROWS, seed=k) for k in range(3)} | {"time": np.arange(ROWS)}
    return columns, {name: packed(column, CHUNK) for name, column in columns.items()}


def decoded(report):
    return [rank["decoded_bytes"] for rank in report["ranks"]]


def described(report):
    return [{k: v for k, v in one.items() if k != "seconds"} for one in report["results"]]


def compared(sift, inputs, statements, *options):
    """The results and the report, after checking that a run which skips nothing agrees."""
    sift.env |= dict.fromkeys(SWITCHES, 0)
    want, plain_report = sift.reporting(inputs, statements, "--exact", *options)
    attributes = {path: repr(sift.attributes(path).get("missing")) for path in want}
    sift.env |= dict.fromkeys(SWITCHES)
    got, report = sift.reporting(inputs, statements, "--exact", *options)
    assert got.keys() == want.keys()
    same_results(got, want)
    assert described(report) == described(plain_report)
    assert attributes == {path: repr(sift.attributes(path).get("missing")) for path in got}
    return got, report


def damage(path, name, offset):
    with h5py.File(path) as file:
        chunk = file[name].id.get_chunk_info_by_coord(offset)
    with path.open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(b"\xff" * chunk.size)


@pytest.mark.parametrize(
    ("condition", "steps"),
    [
        ("year(time) == 2004", range(12, 24)),
        ("month(time) == 7 and t > 0", range(6, STEPS, 12)),
        ("not (index(0) < 5 or index(0) >= 7.5)", range(5, 8)),
        ("(index(0) == 3 and t > 0) or (t < 0 and time > 1400)", (3, 47)),
        (f"{2 * LAT * LON} <= index() <= {4 * LAT * LON}", range(2, 5)),
        ("time > latest - 40", (46, 47)),
        ("latest < 0", ()),
    ],
)
def test_steps_that_a_condition_rejects_are_not_decoded(sift, condition, steps):
    job = f"""latest = max(time)
              m = mean(t) over 0 where {condition}; n = count(t) over 1, 2 where {condition}
              h = histogram t bins 4 from -1 to 1 where {condition}
              s = select t, index() as i where {condition}"""
    _, report = compared(sift, monthly(field()), job)
    assert sum(decoded(report)) == len(steps) * MAP_BYTES


@pytest.mark.ranks
def test_ranks_share_the_steps_that_are_left(sift):
    t = field()
    sift.env["H5SIFT_TILE_BYTES"] = MAP_BYTES
    job = """a = mean(t) over 0 where index(0) < 10
             b = select t where t > 1 and year(time) == 2006 and month(time) >= 9"""
    out, report = sift.reporting(monthly(t), job)
    same(out["a"], np.nanmean(t[:10], 0), atol=1e-14)
    same(out["b/t"], t[-4:][t[-4:] > 1])
    assert sum(decoded(report)) == 14 * MAP_BYTES
    assert max(decoded(report)) - min(decoded(report)) <= MAP_BYTES


@pytest.mark.ranks(1, 3)
def test_a_mask_saves_the_chunks_outside_it(sift):
    t, land = field(), np.zeros((LAT, LON), "u1")
    land[1, 2] = land[11, 19] = land[5, 9:11] = 1
    job = "m = max(t) over 0 where land; s = select t where land == 1 and t > 0"
    out, report = compared(sift, {"t": packed(t, STEPS, 4, 5), "land": land}, job)
    same(out["m"], np.where(land, np.nanmax(t, 0), np.nan))
    same(out["s/t"], t[(t > 0) & (land == 1)])
    assert sum(decoded(report)) == 4 * STEPS * 4 * 5 * 8


@pytest.mark.ranks(1, 3)
def test_a_streamed_reduction_finishes_the_cells_that_are_skipped(sift):
    t = random(3, 400, 500, dtype="f4")
    job = "m = mean(t) over 0 where 150 <= index(1) < 200 and index(0) != 1"
    out, report = sift.reporting({"t": packed(t, 1, 5, 100)}, job, "--memory", "4M")
    want = np.full(t.shape[1:], np.nan)
    want[150:200] = t[::2, 150:200].mean(0, "f8")
    same(out["m"], want)
    assert sum(decoded(report)) == t[::2, 150:200].nbytes


@pytest.mark.ranks(1, 3)
@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize(("year", "steps"), [(2004, slice(12, 24)), (1990, slice(0, 0))])
def test_quantiles_read_only_the_steps_that_their_condition_spans(sift, year, steps):
    t, condition = field(), f"where year(time) == {year} and t > -1"
    job = f"""m = median(t) over 0 {condition}
              b = quantile(t, [0.1, 0.7]) over 0 by index(0) % 2 bins 2 from 0 to 2 {condition}"""
    sift.device = "cpu"
    out, report = compared(sift, monthly(t), job)
    kept = np.full_like(t, np.nan)
    kept[steps] = np.where(t > -1, t, np.nan)[steps]
    same(out["m"], np.nanmedian(kept, 0))
    assert sum(decoded(report)) <= max(t[steps].nbytes, MAP_BYTES) * min(sift.ranks, 2)


@pytest.mark.ranks(1, 3)
@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize(
    ("over", "way"), [((0,), "direct"), ((0,), "staged"), ((1, 2), "direct"), ((2,), "cached")]
)
def test_quantiles_skip_the_chunks_between_those_that_they_need(sift, over, way):
    t, land = field(), np.zeros((LAT, LON), "u1")
    land[1, 2] = land[11, 19] = 1
    sift.device, sift.env["H5SIFT_DECODE"] = "cpu", way
    job = f"m = median(t[::-1]) over {str(over)[1:-1].strip(',')} where land and index(0) % 24 == 7"
    out, report = compared(sift, {"t": packed(t, 4, 4, 5), "land": land}, job)
    kept = (land == 1) & (np.arange(STEPS) % 24 == 7)[:, None, None]
    same(out["m"], np.nanmedian(np.where(kept, t[::-1], np.nan), over))
    assert sum(decoded(report)) == 4 * (4 * 4 * 5 * 8)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_quantiles_read_their_values_late(sift):
    t, flag = field(), np.zeros((STEPS, LAT, LON), "u1")
    flag[5:7, 2, 3] = flag[40, 2:5, 3] = 1
    sift.device, sift.env["H5SIFT_DECODE"] = "cpu", "direct"
    inputs = {"t": packed(t, 4, 4, 5), "flag": packed(flag, 4, 4, 5)}
    out, report = compared(sift, inputs, "m = median(t) over 0 where flag")
    same(out["m"], np.nanmedian(np.where(flag, t, np.nan), 0))
    assert sum(decoded(report)) == flag.nbytes + 3 * (4 * 4 * 5 * 8)


@pytest.mark.ranks(1, 2)
def test_files_with_nothing_needed_are_not_read(sift):
    t = field()
    paths = [
        sift.write(monthly(t[k : k + 12], k, 5, LAT, LON), f"{k}.h5") for k in range(0, STEPS, 12)
    ]
    for path in paths[:1] + paths[2:]:
        for step in (0, 5, 10):
            damage(path, "t", (step, 0, 0))
    job = "m = mean(t) over 0 where year(time) == 2004 and month(time) > 5"
    out, report = sift.reporting(paths, job)
    same(out["m"], np.nanmean(t[17:24], 0), atol=1e-14)
    assert sum(decoded(report)) <= 2 * 5 * MAP_BYTES * sift.ranks
    sift.refuses(1, ["0.h5"], paths, "m = mean(t) over 0 where month(time) == 2")


@pytest.mark.ranks(1, 3)
def test_a_damaged_coordinate_is_an_error_on_every_rank(sift):
    path = sift.write({"t": field(), "time": packed(np.arange(48.0)[:, None, None], 8, 1, 1)})
    damage(path, "time", (40, 0, 0))
    sift.refuses(1, ["in.h5", "time"], path, "m = mean(t) where time < 3")


@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize(
    ("condition", "steps"),
    [("month(time) == 7 and t > 0", 4), ("index(0) < 6", 6), ("time >= latest", 1)],
)
def test_the_plan_shows_what_is_left(sift, condition, steps):
    """The maps are large enough that the month is computed in a pass of its own."""
    path = sift.write(monthly(np.zeros((STEPS, 64, 64)), 0, 1, 64, 64))
    job = f"latest = max(time); m = mean(t) over 0 where {condition}"
    plan = sift.succeeds(path, "-e", job, "--explain").stdout
    number, unit = re.search(r"decodes about ([\d.]+) (KiB|MiB)", plan).groups()
    assert float(number) * (1024 if unit == "MiB" else 1) == steps * 32


@pytest.mark.parametrize(
    ("condition", "words"),
    [("u > 0", "at most"), ("time > peak", "at most"), ("t > 0", "about"), ("time > 9", "about")],
)
def test_the_plan_says_what_it_cannot_know(sift, condition, words):
    maps = Stored(np.zeros((40, 256, 256), "f4"), chunks=(1, 256, 256), compression="lzf")
    path = sift.write({"t": maps, "u": maps, "time": np.arange(40.0)[:, None, None]})
    job = f"peak = max(u); m = mean(t) over 0 where {condition}"
    assert f"decodes {words} " in sift.succeeds(path, "-e", job, "--explain").stdout


def test_plain_data_is_skipped_too(sift):
    t = random(40, 128, 128, dtype="f4")
    out, report = sift.reporting({"t": t}, "m = max(t) over 0 where index(0) % 20 == 9")
    same(out["m"], t[9::20].max(0))
    read = sum(rank["bytes"] for rank in report["ranks"])
    assert t[9::20].nbytes <= read <= t[9::20].nbytes * (1.01 if sift.device == "cpu" else 8.01)


def on_gpu(sift, chunks):
    """The further chunks that a GPU decodes.

    Its columns are tested on the host, and decoded again where something is kept. After two such
    chunks in a row, the next is taken untested.
    """
    return chunks * (sift.device == "gpu")


@pytest.mark.ranks
def test_other_columns_are_read_only_where_a_condition_keeps_something(sift):
    columns, stored = table()
    kept = np.isin(columns["time"], [199, 200, 4321, ROWS - 1])
    where = "where time in [199, 200, 4321, 7999]"
    out, report = compared(sift, stored, f"r = select * {where}; m = argmax(c1) {where}")
    same_results(out, {f"r/{name}": column[kept] for name, column in columns.items()})
    chunks = sum(decoded(report)) / (CHUNK * 8)
    assert 0 <= chunks - (ROWS / CHUNK + 3 * 4) <= on_gpu(sift, 4 + 3)


def test_each_condition_reads_only_its_own_columns(sift):
    columns, stored = table()
    job = """all = sum(time); few = sum(c0 * time) where time < 300
             other = select c1, c2 where time >= 7900"""
    out, report = compared(sift, stored, job)
    same(out["other/c2"], columns["c2"][7900:])
    chunks = sum(decoded(report)) / (CHUNK * 8)
    assert chunks == ROWS / CHUNK + 2 + 2 + on_gpu(sift, ROWS / CHUNK)


def test_wide_rows_and_shifted_columns_are_read_late(sift):
    columns, stored = table()
    wide = random(ROWS, 24)
    job = """r = select wide where time == 1000
             d = select c0 - shift(c0, 0, 1) as d where shift(time, 0, -1) == 401"""
    out, report = compared(sift, stored | {"wide": packed(wide, CHUNK, 8)}, job)
    same(out["r/wide"], wide[1000:1001])
    same(out["d/d"], np.diff(columns["c0"])[399:400])
    assert sum(decoded(report)) < wide.nbytes / 5


def test_a_condition_that_keeps_most_decodes_everything_once(sift):
    columns, stored = table()
    _, report = compared(sift, stored, "r = select * where c0 > 0")
    chunks = sum(decoded(report)) / (CHUNK * 8)
    assert 0 <= chunks - len(columns) * ROWS / CHUNK <= on_gpu(sift, 12)


def test_each_switch_turns_off_one_mechanism(sift):
    t = field()
    stored = monthly(t) | {"u": packed(field(1), 1, LAT, LON)}
    job = "m = mean(u) where index(0) < 2 and t > 0"
    maps = {}
    for switch in (None, *SWITCHES):
        sift.env |= dict.fromkeys(SWITCHES) | ({switch: 0} if switch else {})
        maps[switch] = sum(decoded(sift.reporting(stored, job)[1])) / MAP_BYTES
    assert maps[None] == 4 + on_gpu(sift, 2)
    assert maps["H5SIFT_PRUNE"] == STEPS + 2 + on_gpu(sift, 2 + 1)
    assert maps["H5SIFT_LATE_READS"] == 4
