"""Results from files, beside the output as h5py, xarray and pandas read it."""

import pickle

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import h5sift

JOB = """
m = mean(t) over time by monthly(time)
field = max(t) over time
warm = t[0] > 280
least = min(n) over time where n > 127
spectrum = histogram e bins 5 from 1 to 8 weight e
first = min(time)
hot = select time, e, n where e > cut
picks = select e as energy where e < 1
"""


@pytest.fixture
def dump(tmp_path):
    with h5py.File(tmp_path / "dump.h5", "w") as file:
        file["x"] = np.arange(10.0)
        file["p"] = np.arange(20, dtype=">i2").reshape(10, 2)
        file["square"] = np.arange(100.0).reshape(10, 10)
        file["name"] = np.array([f"n{k}" * (k % 3) for k in range(10)], "S5")
    return tmp_path / "dump.h5"


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
def test_to_xarray_equals_the_file(xr, climate, tmp_path, calendar):
    data = climate(calendar)
    data.isel(time=slice(20)).to_netcdf(tmp_path / "run_0.nc", unlimited_dims="time")
    data.isel(time=slice(20, None)).to_netcdf(tmp_path / "run_1.nc", unlimited_dims="time")
    r = h5sift.run(JOB, tmp_path / "run_*.nc", cut=5.0)
    r.write(tmp_path / "out.nc")
    with xr.open_dataset(tmp_path / "out.nc") as opened:
        xr.testing.assert_identical(r.to_xarray(), opened)
        assert dict(r.to_xarray().dtypes) == dict(opened.dtypes)
    for name in ("hot", "picks"):
        with xr.open_dataset(tmp_path / "out.nc", group=name) as opened:
            xr.testing.assert_identical(r[name].to_xarray(), opened)
    assert_allclose(r["m"], data.t.resample(time="MS").mean(), rtol=1e-6)
    assert r["least"].tolist() == [None, None, 128]
    assert r.to_xarray(decode_times=False)["first"].dtype.kind in "if"
    assert_array_equal(r["hot"].to_pandas()["time"], data.time[data.e > 5])


def test_axes_without_names_are_as_in_the_file(xr, dump, tmp_path):
    r = h5sift.run("s = 2 * square; y = x[:3]; rows = select p, name where x > 2", dump)
    r.write(tmp_path / "out.h5")
    with xr.open_dataset(tmp_path / "out.h5") as opened:
        xr.testing.assert_identical(r.to_xarray(), opened)
    with xr.open_dataset(tmp_path / "out.h5", group="rows") as opened:
        xr.testing.assert_identical(r["rows"].to_xarray(), opened)


@pytest.mark.parametrize("compress", [False, True])
def test_writing_later_gives_the_librarys_file(dump, tmp_path, compress):
    job = "big = square[:, :, None] * z; rows = select x, name where x > 2; h = histogram x bins 3"
    options = {"compress": compress, "output": tmp_path / "at_once.h5"}
    r = h5sift.run(job, dump, z=np.arange(2000.0), options=options)
    r.write(tmp_path / "later.h5")
    assert (tmp_path / "later.h5").read_bytes() == (tmp_path / "at_once.h5").read_bytes()


def test_writing_spares_inputs_and_other_files(dump, tmp_path):
    r = h5sift.run("s = sum(x)", dump)
    with pytest.raises((OSError, ValueError), match="input"):
        r.write(dump, overwrite=True)
    (tmp_path / "notes").write_text("mine")
    with pytest.raises((OSError, ValueError), match="overwrite"):
        r.write(tmp_path / "notes")
    r.write(tmp_path / "notes", overwrite=True)
    with h5py.File(tmp_path / "notes") as file, h5py.File(dump, "w"):  # No input is still open.
        assert file["s"][()] == 45


def test_a_large_result_stays_in_the_output(tmp_path):
    job = "big = a[:, None] + a; n = count(a)"
    r = h5sift.run(job, a=np.zeros(3000), options={"output": tmp_path / "out.h5"})
    assert r["n"] == 3000
    assert "in the output" in repr(r)
    with pytest.raises(ValueError, match="only in the output"):
        r["big"]


def test_results_are_mappings(dump, pd):
    r = h5sift.run("h = histogram x bins 2; rows = select x, p, name where x > 6", [dump])
    assert list(r) == ["h", "h_edges_0", "rows"]
    assert "rows" in r
    assert "x" not in r
    assert list(r["rows"]) == ["x", "p", "name"]
    assert r.attributes("h")["statement"] == "h = histogram x bins 2"
    columns = {"x": [7.0, 8, 9], "p_0": [14, 16, 18], "p_1": [15, 17, 19]}
    wanted = pd.DataFrame(columns | {"name": ["n7", "n8n8", ""]})
    pd.testing.assert_frame_equal(r["rows"].to_pandas(), wanted, check_dtype=False)
    assert repr(r).splitlines()[3].split() == ["rows/x", "float64", "(3)", "7", "8", "9"]
    with pytest.raises(KeyError, match="h, h_edges_0, rows"):
        r["other"]
    copy = pickle.loads(pickle.dumps(r))
    assert_array_equal(copy["rows"]["p"], r["rows/p"])
    assert repr(copy) == repr(r)


def test_missing_integers_are_masked(pd):
    k = np.array([0, 2])
    r = h5sift.run("rows = select least[k] as v", k=k, least=np.array([5, 6]))
    assert r["rows"]["v"].tolist() == [5, None]
    assert r["rows"].to_pandas()["v"].isna().tolist() == [False, True]


def test_strings_lose_their_padding(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        for name, padding, stored in (
            (b"blank", h5py.h5t.STR_SPACEPAD, b"a b     "),
            (b"ended", h5py.h5t.STR_NULLTERM, b"a\0zzbc\0z"),
        ):
            kind = h5py.h5t.C_S1.copy()
            kind.set_size(4)
            kind.set_strpad(padding)
            dataset = h5py.h5d.create(file.id, name, kind, h5py.h5s.create_simple((2,)))
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.frombuffer(stored, "S4"), kind)
    rows = h5sift.run("rows = select blank, ended", tmp_path / "in.h5")["rows"]
    assert (rows["blank"].tolist(), rows["ended"].tolist()) == ([b"a b", b""], [b"a", b"bc"])


def test_datasets(climate, tmp_path):
    climate("360_day").to_netcdf(tmp_path / "in.nc")
    listing = h5sift.datasets(tmp_path / "in.nc")
    t = listing["t"]
    assert (t.type, t.shape, t.dimensions) == ("float32", (43, 3, 4), ("time", "lat", "lon"))
    assert listing["/time"].dates == ("2001-01-01", "2002-03-01")
    assert "-30 to 30" in repr(listing)


def test_errors_and_warnings(dump, tmp_path):
    for words, arguments, keywords in (
        ("did you mean", ["s = sum(xx)", dump], {}),
        ("did you mean 'exact'", ["s = 1"], {"options": {"exakt": True}}),
        ("not for Python", ["s = 1"], {"options": {"standalone": True}}),
        ("as a keyword", ["s = sum(x)", np.zeros(3)], {}),
        ("empty", ["s = sum(x)", []], {}),
        ("NUL", ["s = 1\0; t = 2"], {}),
        ("communicator", ["s = 1"], {"comm": 1}),
    ):
        with pytest.raises(ValueError, match=words):
            h5sift.run(*arguments, **keywords)
    with pytest.raises(OSError, match="absent"):
        h5sift.run("s = sum(x)", tmp_path / "absent.h5")
    with pytest.warns(h5sift.QueryWarning, match="float32") as caught:
        h5sift.run("y = float32(x) * 1e60", dump)
    assert caught[0].filename == __file__


def test_a_job_file(dump, tmp_path):
    (tmp_path / "job.sift").write_text("s = sum(x)\n", "utf-16")
    assert h5sift.run(tmp_path / "job.sift", dump, options={"skip_absent": True})["s"] == 45
