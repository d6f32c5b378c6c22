"""What keywords bind gives NumPy's and xarray's numbers, or a clear error."""

import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import h5sift

BASE = np.arange(60).reshape(3, 4, 5) % 7


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("code", ["?", "i1", "u2", ">i4", "u8", "f2", ">f4", "f8"])
def test_types_and_strides(code):
    whole = BASE.astype(code)
    unaligned = np.zeros(whole.shape, [("pad", "u1"), ("x", code)])["x"]
    unaligned[...] = whole
    views = [whole, whole.T, whole[::-1, 1:, ::-2], np.broadcast_to(whole[0], (2, 4, 5)), unaligned]
    with h5sift.Query("y = x; s = sum(x) over 0") as query:
        for view in views:
            r = query(x=view)
            assert_array_equal(r["y"], view)
            assert_array_equal(r["s"], view.sum(0))


def test_other_kinds_of_array(pd):
    values = np.array([1.0, 2, 4])
    for x in (OnlyDLPack(values[::-1]), [1, 2, 4], pd.Series([1, None, 2, 4], dtype="Int64")):
        assert h5sift.run("s = sum(x)", x=x)["s"] == 7
    assert h5sift.run("rows = select x", x=values[:0])["rows"]["x"].shape == (0,)


@pytest.mark.parametrize("code", ["f8", ">f4"])
def test_changes_in_place_are_seen(code):
    x = np.ones(4, code)
    query = h5sift.Query("s = sum(x * k)", x=x)
    assert query(k=1)["s"] == 4
    x += 1
    assert (query()["s"], query(k=2.5)["s"]) == (8, 20)


def test_what_is_bound_may_change_in_kind():
    query = h5sift.Query("y = x")
    shaped = np.arange(4.0)
    for x in (1, 2, 2**63, 3, 0.5, 1.5, shaped, shaped + 1, shaped.view("i8"), shaped[::2], 4):
        y = query(x=x)["y"]
        assert (y.tolist(), y.dtype) == (np.array(x).tolist(), np.array(x).dtype)


def test_numbers_adapt_as_in_numpy():
    x = np.array([0.1, 0.2, 0.3], "f4")
    query = h5sift.Query("n = count(x) where x > c; y = x * c; z = x^c + c^2 + 2^c", x=x)
    for c in (0.1, 0.2, 3, np.float64(0.1), np.float32(0.2)):
        r = query(c=c)
        assert (r["n"], r["y"].dtype) == ((x > c).sum(), (x * c).dtype)
        assert_array_equal(r["y"], x * c)
        assert_allclose(r["z"], x**c + c**2 + 2**c, rtol=1e-6)


def test_numbers_serve_as_bins_and_indices():
    x = np.arange(10.0)
    query = h5sift.Query("h = histogram x bins n from 0 to top; y = x[n]; big = id + 1", x=x)
    for n, top in ((2, 10.0), (5, 10.0), (5, 20.0)):
        r = query(n=n, top=top, id=2**62 + n)
        assert_array_equal(r["h"], np.histogram(x, n, (0, top))[0])
        assert (r["y"], r["big"]) == (n, 2**62 + n + 1)


def test_masked_elements_are_missing():
    for code in ("f4", "i2", ">i8"):
        x = np.ma.array(np.array([1, 999, 3], code), mask=[0, 1, 0])
        r = h5sift.run("m = mean(x); n = count(x)", x=x)
        assert (r["m"], r["n"], x.data[1]) == (2, 2, 999)
    assert h5sift.run("m = mean(x)", x=[x, x])["m"] == 2


def test_a_masked_condition_is_false():
    x = np.ma.array([1.0, 2, 3, 4], mask=[0, 0, 1, 0])
    r = h5sift.run("n = count(hot); k = select index() where hot", hot=x > 1)
    assert (r["n"], r["k"]["index"].tolist()) == ((x > 1).sum(), [1, 3])


def test_nullable_series(pd):
    assert h5sift.run("n = count(x)", x=pd.Series([True, None, False], dtype="boolean"))["n"] == 1
    assert h5sift.run("m = max(x)", x=pd.Series([2**60 + 1], dtype="Int64"))["m"] == 2**60 + 1
    with pytest.raises(ValueError, match="would round"):
        h5sift.run("m = max(x)", x=pd.Series([2**60 + 1, None], dtype="Int64"))


@pytest.mark.parametrize("name", ["options", "gather", "progress"])
def test_arrays_named_as_settings(name):
    with pytest.raises(ValueError, match=f"setting {name}"):
        h5sift.run(f"s = sum({name})", **{name: BASE})
    assert h5sift.Query(f"s = sum({name})")(**{name: BASE})["s"] == BASE.sum()


def test_a_coordinate_that_has_gone_is_not_empty(xr):
    t = xr.DataArray([1.0, 2], {"lat": [10, 20]})
    reads, ignores = h5sift.Query("s = sum(lat)"), h5sift.Query("flat = sum(t)")
    assert (reads(t=t)["s"], ignores(t=t)["flat"], ignores(t=t.values)["flat"]) == (30, 3, 3)
    with pytest.raises(ValueError, match="lat came with an earlier call"):
        reads(t=t.values)


def test_dates(xr):
    days = np.array(["1999-12-31", "NaT", "2004-02-29"], "M8[D]")
    job = "y = year(t); late = select t where t > start"
    for t, start in (
        (days, np.datetime64("2000")),
        (days.astype("M8[ns]"), datetime.datetime(2004, 2, 28, 23)),
        (days.astype(">M8[s]"), datetime.date(2000, 1, 1)),
    ):
        r = h5sift.run(job, t=t, start=start)
        assert np.ma.masked_invalid(r["y"]).tolist() == [1999, None, 2004]
        assert_array_equal(r["late"].to_xarray()["t"], days[2:])


def test_dates_meet_those_of_a_file(climate, tmp_path):
    job = "n = count(e) where time >= start; m = count(e) where start <= time; d = time - start"
    climate().to_netcdf(tmp_path / "in.nc")
    r = h5sift.run(job, tmp_path / "in.nc", start=np.datetime64("2001-01-21"))
    assert (r["n"], r["m"], r["d"][0]) == (41, 41, -20)
    climate("360_day").to_netcdf(tmp_path / "in.nc")
    with pytest.raises(ValueError, match="360_day"):
        h5sift.run(job, tmp_path / "in.nc", start=np.datetime64("2001-01-21"))


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.zeros(2, complex), "complex128"),
        (np.zeros(2, "i4,f4"), "each field"),
        ("text", "U4"),
        (None, "object"),
        ([[1], [2, 3]], ""),
        (np.array([1], "M8[ns]"), "whole microseconds"),
        (np.array([1], "m8[s]"), "duration"),
        (np.ma.array([2**60 + 1, 0], mask=[0, 1]), "would round"),
    ],
)
def test_refusals_leave_the_query_usable(x, words):
    query = h5sift.Query("s = sum(y)", y=np.ones(2))
    with pytest.raises(ValueError, match=f"cannot bind x: .*{words}"):
        query(x=x)
    assert query()["s"] == 2


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_data_arrays(xr, climate, calendar):
    t = climate(calendar).t
    job = """m = mean(t[lat from -5 to 40]) over time by monthly(time)
             scaled = t * w; a = sum(area)"""
    w = np.cos(np.radians(t.lat))
    got = h5sift.run(job, t=t, w=w).to_xarray()
    wanted = t.sel(lat=slice(-5, 40)).resample(time="MS").mean()
    assert_allclose(got.m, wanted, rtol=1e-6)
    assert_array_equal(got[got.m.dims[0]], wanted.time)
    assert_array_equal(got[got.m.dims[1]], wanted.lat)
    assert_allclose(got.scaled, t * w)
    assert (got.m.units, got.a) == ("K", 66)
    with pytest.raises(ValueError, match="differ in their coordinate lat"):
        h5sift.run(job, t=t, w=w[::-1])
    with pytest.raises(ValueError, match="hide its own coordinate"):
        h5sift.run("y = lat", lat=w)
    assert_array_equal(h5sift.run("y = lat", lat=t.lat, t=t)["y"], t.lat)


def test_labels_go_with_their_array(climate):
    t = climate().t
    query = h5sift.Query("m = mean(t) over time by month(time)")
    assert query(t=t)["m"].shape == (3, 4, 12)
    for bare in (t.drop_vars("time"), t.values):
        with pytest.raises(ValueError, match="time"):
            query(t=bare)
    assert query(t=t)["m"].shape == (3, 4, 12)


def test_describing_and_mistakes_in_placing():
    query = h5sift.Query("m = mean(u[z from 15 to 35]) over y")
    query.describe("u", dimensions=["y", "z"], units="m/s")
    query.describe("z", dimensions="z")
    r = query(u=BASE[0], z=np.arange(5) * 10.0)
    assert_allclose(r["m"], BASE[0][:, 2:4].mean(0))
    assert (r["z"].tolist(), r.attributes("m")["units"]) == ([20, 30], "m/s")
    query.place("u", [4], [0])
    with pytest.raises(ValueError, match="2 axes"):
        query()
    query.place("v", [4], [0])
    with pytest.raises(ValueError, match="no array has that name"):
        query()
