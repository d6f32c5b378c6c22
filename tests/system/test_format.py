"""The output as h5py, netCDF4, xarray and ncdump see it."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest

from harness import Stored, random, same

TYPES = ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "S1", "S5")


@pytest.fixture
def netcdf():
    return pytest.importorskip("netCDF4")


@pytest.fixture
def xarray(netcdf):
    return pytest.importorskip("xarray")


@pytest.fixture
def climate(sift, netcdf):
    """Twelve latitudes, as many as months. `member` has no coordinate."""
    with netcdf.Dataset(sift.folder / "in.nc", "w") as file:
        for name, length in {"time": None, "lat": 12, "member": 3}.items():
            file.createDimension(name, length)
        for name, values, units in (
            ("time", np.arange(24) * 30 + 15, "days since 2001-01-01"),
            ("lat", np.linspace(-55, 55, 12), "degrees_north"),
        ):
            file.createVariable(name, "f8", (name,))[:] = values
            file[name].units = units
        file["time"].calendar = "360_day"
        file.createVariable("t", "f4", ("time", "lat", "member"))[:] = random(24, 12, 3)
        file["t"].units = "K"
    return sift.folder / "in.nc"


def ncdump(sift, *options):
    if not shutil.which("ncdump"):
        pytest.skip("there is no ncdump")
    command = ["ncdump", *options, sift.output]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def test_objects_and_attributes(sift):
    x = np.array([-1, 0.5, 1.5, np.nan, 7, 8])
    statement = "h = histogram x bins 2 from 0 to 2 weight x"
    sift({"x": Stored(x, {"units": "µm"})}, f"s = select x where x > 1\n{statement}\nm = mean(x)")
    with h5py.File(sift.output) as file:
        assert set(file) == {"s", "h", "h_edges_0", "h_sumw2", "x_bin", "m"}
        assert [name for name in file if len(name) == 1] == ["s", "h", "m"]
        assert file.attrs["h5sift_format"] == 1
        assert "in0.h5" in file.attrs["history"]
        assert file["h"].attrs["statement"] == statement
        for name, want in {"missing": 1, "underflow": [1], "overflow": [2]}.items():
            same(file["h"].attrs[name], want)
        assert file["m"].shape == ()
        assert file["m"].attrs["units"] == file["s/x"].attrs["units"] == "µm"


@pytest.mark.ranks(2)
def test_equal_runs_give_equal_files(sift):
    job = (sift.write({"x": random(50_000)}), "s = select x where x > 0; m = mean(x)", "--exact")
    sift(*job)
    first, sift.ranks = sift.output_bytes(), 1
    sift(*job)
    equal = sift.output_bytes() == first
    assert equal


def test_every_type_in_every_reader(sift, netcdf, xarray):
    data = {f"c{k}": np.array([0, 1, 7, 0]).astype(kind) for k, kind in enumerate(TYPES)}
    out = sift(data, f"s = select {', '.join(data)}; none = select c0, c9, c12 where c1 > 9")
    # ncdump 4.9.0 crashes on the values of any array of fixed strings.
    text = ncdump(sift, "-v", ",".join(f"/s/{name}" for name in list(data)[:-1]))
    with netcdf.Dataset(sift.output) as file, xarray.open_dataset(sift.output, group="s") as group:
        assert group["c0"].dtype == bool
        for name, want in data.items():
            same(out[f"s/{name}"], want, dtype=want.dtype)
            assert f" {name}(" in text
            same(np.array(file["s"][name][:]).astype(want.dtype), want)
        assert [column.shape for column in file["none"].variables.values()] == [(0,)] * 3


def test_float16_which_netcdf_lacks(sift):
    half = np.float16([0.1, -65504, 6e-8, np.inf, np.nan])
    same(sift({"half": half}, "s = select half")["s/half"], half, dtype="f2")


@pytest.mark.ranks(1, 3)
def test_dimensions_and_coordinates(sift, climate, netcdf, xarray):
    sift(
        climate,
        """series = mean(t) over lat; monthly = mean(t) over time, member by month(time)
           h = histogram t bins 12 from -3 to 3 weight t; s = select t where t > 2
           whole = select t; warm = t > 0; peak = max(t); tall = lat[:, None] * 2
           eleven = histogram t bins 11 from 0 to 1""",
    )
    with xarray.open_dataset(sift.output) as out, xarray.open_dataset(climate) as source:
        assert out["series"].dims == ("time", "member")
        assert set(out["series"].coords) == {"time"}
        assert out["series"].attrs["units"] == "K"
        assert out["time"].equals(source["time"])
        assert out["lat"].attrs["units"] == "degrees_north"
        assert out["monthly"].dims == ("lat", "month")
        assert out["h"].dims == out["h_sumw2"].dims == ("t_bin",)
        assert out["eleven_edges_0"].dims == ("eleven_edges_0_axis_0",)
        assert out["tall"].dims == ("lat", "tall_axis_1")
        assert out["warm"].equals(source["t"] > 0)
    with netcdf.Dataset(sift.output) as file:
        assert "member" not in file.variables
        assert file["s/t"].dimensions[0].startswith("phony")
        same(file["whole/t"][:], random(24, 12, 3, dtype="f4"))
    with h5py.File(sift.output) as file:
        assert file["monthly"].dims[0][0] == file["lat"]
        assert h5py.h5ds.is_attached(file["monthly"].id, file["lat"].id, 0)
    assert "double series(time, member)" in ncdump(sift)


def test_a_result_with_the_name_of_a_dimension(sift, climate, xarray):
    t = random(24, 12, 3, dtype="f4")
    out = sift(climate, "member = max(t) over time, lat; boolean = t > 0")
    same(out["member"], t.max((0, 1)))
    with xarray.open_dataset(sift.output) as file:
        assert file["member"].dims == ("member_2",)
        same(file["boolean"], t > 0)


def test_empty_results_with_dimensions(sift, climate, xarray):
    sift(climate, "m = mean(t[:0]) over lat; s = select t where t > 99")
    with xarray.open_dataset(sift.output, decode_times=False) as out:
        assert out["m"].shape == (0, 3)
    ncdump(sift)


def test_names_and_long_statements_stay_as_written(sift, netcdf):
    statement = f'h = histogram "énergie (MeV)" edges [{", ".join(map(str, range(15_000)))}]'
    source = sift.write({"énergie (MeV)": [1.5]}, "données.h5")
    sift(source, f'{statement}\ns = select "énergie (MeV)"')
    with netcdf.Dataset(sift.output) as file:
        assert file["h"].statement == statement
        assert "données.h5" in file.history
        assert list(file["s"].variables) == ["énergie (MeV)"]
    assert "14998, 14999]" in ncdump(sift, "-h")


def test_a_thousand_results_on_one_dimension(sift, climate, netcdf):
    sift(climate, ";".join(f"r{k} = count(t > {k}) over 0, 2" for k in range(1000)))
    with netcdf.Dataset(sift.output) as file:
        assert [name for name in file.variables if name != "lat"] == [f"r{k}" for k in range(1000)]
        assert file["r999"].dimensions == ("lat",)
        same(file["r1"][:], (random(24, 12, 3, dtype="f4") > 1).sum((0, 2)))
