"""The columns that pandas' to_hdf writes, by their names."""

import h5py
import numpy as np
import pytest

from harness import random, read_all, same, same_results

pd = pytest.importorskip("pandas")
pytest.importorskip("tables")

STORES = {
    "fixed": {},
    "fixed_deflated": {"complevel": 1},
    "table": {"format": "table"},
    "table_of_data_columns": {"format": "table", "data_columns": ["b", "t"], "complevel": 1},
}
each_store = pytest.mark.parametrize("store", STORES.values(), ids=STORES)


def frame(rows, unit="ns"):
    days = pd.Series(pd.date_range("2019-12-20", periods=rows, freq="h", unit=unit))
    return pd.DataFrame(
        {
            "a": random(rows),
            "k": np.arange(rows, dtype="i4"),
            "b": random(rows, seed=1),
            "é [m/s] 😀": random(rows, seed=2),
            "flag": np.arange(rows) % 3 == 0,
            "t": days.where(np.arange(rows) % 5 > 0),
            "wait": pd.to_timedelta(pd.Series(np.arange(rows)).where(days.dt.hour > 0), unit="s"),
        }
    ).set_index(days.rename("when"))


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
@each_store
def test_columns_join_by_name(sift, store):
    """The second file has its columns in another order, and its times in another unit."""
    sift.env["H5SIFT_TILE_BYTES"] = 4096
    parts = [frame(1025), frame(333, "s").iloc[:, ::-1]]
    paths = [sift.folder / f"{k}.h5" for k in range(2)]
    for part, path in zip(parts, paths, strict=True):
        part.to_hdf(path, key="d", **store)
    job = """ra = a; rb = b[5::3]; rk = k; re = "é [m/s] 😀"; n = count(flag); waits = count(wait)
             years = sum(k) by year(t); days = day(when); s = select a, b where flag"""
    for count in (1, 2):
        want = pd.concat(parts[:count])
        got = sift(paths[:count], job, "--group", "d")
        same(got["ra"], want.a)
        same(got["rb"], want.b.to_numpy()[5::3])
        same(got["rk"], want.k, dtype="i4")
        same(got["re"], want["é [m/s] 😀"])
        same([got["n"], got["waits"]], [want.flag.sum(), want.wait.count()])
        same(got["years"], want.k.groupby(want.t.dt.year.to_numpy()).sum())
        same(got["days"], want.index.day)
        same(got["s/b"], want.b[want.flag])


@each_store
def test_all_columns_and_the_listing(sift, store):
    path = sift.folder / "a.h5"
    want = frame(7).drop(columns="é [m/s] 😀")
    want.to_hdf(path, key="d", **store)
    for through in (None, "hdf5"):
        sift.env["H5SIFT_READ"] = through
        got = sift(path, "s = select * where k >= 0", "--group", "d")
        assert {name[2:] for name in got if name.startswith("s/")} == {*want.columns, "when"}
        same(got["s/b"], want.b)
    listing = sift.succeeds(path).stdout
    assert "d/flag" in listing
    assert "block" not in listing
    assert 'histogram "d/' in listing
    assert "flag" in sift.refuses(2, ["did you mean"], path, "r = sum(flog)", "--group", "d")


@each_store
def test_select_all_gives_the_stored_datasets_beside_the_columns(sift, store):
    """The result `a` does not count as naming the column."""
    path = sift.folder / "a.h5"
    want = frame(9).drop(columns="é [m/s] 😀")
    want.to_hdf(path, key="d", **store)
    with h5py.File(path) as file:
        stored = {name: v[()] for name, v in file["d"].items() if isinstance(v, h5py.Dataset)}
    if "table" in stored:
        stored = {name: stored["table"][name] for name in stored["table"].dtype.names}
    got = sift(path, "a = 1; s = select *; r = a", "--group", "d")
    assert {name[2:] for name in got if name.startswith("s/")} == {*stored, *want.columns, "when"}
    for name, values in stored.items():
        same(got[f"s/{name}"], values, dtype=values.dtype)
    same(got["s/flag"], want.flag)
    same(got["r"], 1)


def test_select_all_on_files_with_other_blocks_or_other_columns(sift):
    paths = [sift.folder / f"{k}.h5" for k in range(3)]
    want = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]})
    parts = (want, want.astype({"b": "f4"}), want.rename(columns={"b": "c"}))
    for path, part in zip(paths, parts, strict=True):
        part.to_hdf(path, key="d")
    same(sift(paths[:2], "s = select *", "--group", "d")["s/b"], [3, 4, 3, 4])
    done = sift.succeeds(*paths[::2], "--group", "d", "-e", "s = select *", "-o", sift.output)
    assert "leaves out the column" in done.stderr
    same(read_all(sift.output)["s/block0_values"], np.tile(want, (2, 1)))


def test_columns_that_are_named_like_stored_datasets(sift):
    path = sift.folder / "a.h5"
    want = pd.DataFrame({"axis1": [5.0, 6], "index": [7.0, 8], "table": [9.0, 10]})
    want.to_hdf(path, key="fixed")
    want.to_hdf(path, key="table", format="table")
    want["index"].to_hdf(path, key="series")
    for group, columns in {
        "fixed": {"axis1": [0, 1], "axis1_": [5, 6], "index": [7, 8], "table": [9, 10]},
        "table": {"axis1": [5, 6], "index": [0, 1], "index_": [7, 8], "table_": [9, 10]},
        "series": {"index": [0, 1], "index_": [7, 8], "values": [7, 8]},
    }.items():
        got = sift(path, "s = select *", "--group", group)
        same_results(got, {f"s/{name}": values for name, values in columns.items()})
    assert "axis1_" in sift.succeeds(path, "--group", "fixed", "-e", "r = sum(axis1)").stderr
    same(sift(path, "r = axis1_", "--group", "fixed")["r"], [5, 6])


def test_select_all_gives_the_stored_datasets_to_a_job_that_names_them(sift):
    path = sift.folder / "a.h5"
    values = random(5, 2)
    want = pd.DataFrame(values, columns=["a", "values"])
    want.to_hdf(path, key="fixed")
    want.to_hdf(path, key="table", format="table")
    want.a.to_hdf(path, key="series")
    for group, job, column, expected in [
        ("fixed", "s = select * where axis1 > 1", "block0_values", values[2:]),
        ("fixed", "s = select *; m = sum(s.block0_values)", "axis1", range(5)),
        ("table", "s = select * where table.index > 1", "values_block_0", values[2:]),
        ("table", "s = select *; m = sum(s.values_block_0)", "values_block_0", values),
        ("series", "s = select * where index > 1", "values", values[2:, 0]),
        ("fixed", "s = select * where values < 99", "a", values[:, 0]),
    ]:
        same(sift(path, job, "--group", group)[f"s/{column}"], expected)


@pytest.mark.parametrize("labels", [[0.5, 1.5], pd.MultiIndex.from_product([["a"], ["x", "y"]])])
def test_select_all_keeps_columns_without_names(sift, labels):
    path = sift.folder / "a.h5"
    pd.DataFrame(random(5, 2), columns=labels).to_hdf(path, key="d")
    same(sift(path, "s = select *", "--group", "d")["s/block0_values"], random(5, 2))


def test_the_stored_booleans_of_a_series_keep_their_type(sift):
    path = sift.folder / "a.h5"
    pd.Series([True, False]).to_hdf(path, key="d")
    same(sift(path, "r = values", "--group", "d")["r"], [1, 0], dtype="u1")


def test_a_block_is_read_once(sift):
    path = sift.folder / "a.h5"
    values = random(5000, 4)
    pd.DataFrame(values, columns=list("abcd")).to_hdf(path, key="d")
    got, report = sift.reporting(path, "r = a + b + c + d", "--group", "d")
    same(got["r"], values.sum(1), atol=1e-14)
    assert report["ranks"][0]["stored_bytes"] == values.nbytes


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_series_and_numbered_columns(sift, layout):
    path = sift.folder / "a.h5"
    pd.DataFrame(random(4, 3)).to_hdf(path, key="n", format=layout)
    times = pd.date_range("2020-02-28", periods=3)
    pd.Series([1.0, 2, 3], times, name="v").to_hdf(path, key="s", format=layout)
    got = sift(path, 'r = "n/2"; m = sum("s/v") by month("s/index")')
    same(got["r"], random(4, 3)[:, 2])
    same(got["m"], [3, 3])


def test_empty_frames_and_columns_that_are_not_numbers(sift):
    paths = [sift.folder / f"{k}.h5" for k in range(3)]
    full = pd.DataFrame({"a": [1.0, 2], "k": [3, 4], "name": ["x", "y"]})
    full[:0].to_hdf(paths[0], key="d")
    full.to_hdf(paths[1], key="d")
    same(sift(paths[0], "n = count(k)", "--group", "d")["n"], 0)
    same(sift(paths[:2], "r = k", "--group", "d")["r"], [3, 4], dtype="i8")
    sift.refuses(2, ["pickled"], paths[1], "s = select name", "--group", "d")

    full.assign(k=pd.Categorical([30, 40])).to_hdf(paths[2], key="d", format="table")
    sift.refuses(2, ["category"], paths[2], "r = sum(k)", "--group", "d")
    same(sift(paths[2], "s = select name", "--group", "d")["s/name"], [b"x", b"y"])
