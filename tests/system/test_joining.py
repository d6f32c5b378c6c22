"""Several inputs as one: lists and patterns, pieces that differ, NetCDF, CF and openPMD."""

import resource
import shutil

import h5py
import numpy as np
import pytest

from harness import Stored, same

NAN = np.nan


def netcdf(path, variables, unlimited=("time",)):
    """`variables` maps a name to its dimensions, its stored values and its attributes."""
    netcdf4 = pytest.importorskip("netCDF4")
    with netcdf4.Dataset(path, "w") as file:
        for dimensions, values, _ in variables.values():
            for dimension, length in zip(dimensions.split(), np.shape(values), strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, None if dimension in unlimited else length)
        for name, (dimensions, stored, given) in variables.items():
            values, attributes = np.asarray(stored), dict(given)
            fill = attributes.pop("_FillValue", None)
            made = file.createVariable(name, values.dtype, dimensions.split(), fill_value=fill)
            made.set_auto_maskandscale(False)
            made.setncatts(attributes)
            made[tuple(slice(n) for n in values.shape)] = values
    return path


@pytest.mark.ranks
def test_patterns_and_wildcards_expand_in_natural_order(sift):
    for k in range(12):
        steps = {f"data/{step}/e/x": np.full(k, 100 * k + step) for step in (10, 9)}
        sift.write(steps | {"data/notes/x": [0]}, f"dump.{k}.h5")
    out = sift("dump.*.h5", "s = select x, file() as f", "--group", "/data/*/e")
    same(out["s/x"], [100 * k + step for k in range(12) for step in (9, 10) for _ in range(k)])
    same(out["s/f"], out["s/x"] // 100)


@pytest.mark.parametrize(
    ("x", "w"),
    [({1: 2, 2: 3}, {1: 3, 2: 2}), ({1: 2, 2: 2}, {2: 2, 3: 2}), ({1: 2, 2: 2}, {1: 2, 3: 2})],
    ids=["lengths", "shifted", "gap"],
)
def test_groups_that_are_out_of_step_in_one_file(sift, x, w):
    """Each maps a step to its number of rows."""
    data = {f"data/{step}/e/position/x": np.ones(rows) for step, rows in x.items()}
    data |= {f"data/{step}/e/w": np.ones(rows) for step, rows in w.items()}
    path, group = sift.write(data), ("--group", "/data/*/e")
    for job in ('r = sum("position/x" * w)', 's = select w, "position/x"'):
        sift.refuses(1, ["group by group", "/data/2"], path, job, *group)
    got = sift(path, 'a = sum("position/x"); b = sum(w)', *group)
    same([got["a"], got["b"]], [sum(x.values()), sum(w.values())])


def test_groups_that_are_paired_on_purpose(sift):
    path = sift.write({"a/x": [1, 2], "b/y": [3, 4], "s1/v": [1], "s2/v": [3], "s3/v": [7]})
    got = sift(path, 'r = "/*/x" * "/*/y"; d = "/s[23]/v" - "/s[12]/v"')
    same(got["r"], [3, 8])
    same(got["d"], [2, 4])


def test_a_name_that_looks_like_a_pattern(sift):
    sift.write({"energy [MeV]": [1, 2], "energy M": [9]}, "run[1].h5")
    sift.write({"energy [MeV]": [50]}, "run1.h5")
    same(sift("run[1].h5", 's = sum("energy [MeV]")')["s"], 3)
    sift.refuses(1, ["no file matches", "walk*.h5"], "walk*.h5", "s = sum(x)")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfa b.h5\r\n\r\n\xc3\xa9.h5",
        "a b.h5\r\né.h5\r\n".encode("utf-16"),
        '# inputs\r\t"a b.h5" \r\u201cé.h5\u201d\u00a0\r'.encode(),
        b"a*.h5\n \n./\xc3\xa9.h5\n",
    ],
    ids=["mark", "utf16", "quotes", "pattern"],
)
def test_lists_as_people_save_them(sift, saved):
    sift.write({"x": [1]}, "a b.h5")
    sift.write({"x": [2]}, "é.h5")
    (sift.folder / "list.txt").write_bytes(saved)
    sift.env["LC_ALL"] = "C"
    same(sift("@list.txt", "s = select x")["s/x"], [1, 2])


def test_a_list_names_its_faulty_line(sift):
    sift.write({"x": [1]})
    (sift.folder / "list.txt").write_text("in.h5\n\ngone.h5\n")
    sift.refuses(1, ["list.txt", "line 3", "gone.h5"], "@list.txt", "s = sum(x)")
    (sift.folder / "list.txt").write_text("\n")
    sift.refuses(1, ["list.txt", "no files"], "@list.txt", "s = sum(x)")


@pytest.mark.parametrize("read", [None, "hdf5"])
def test_more_files_than_descriptors(sift, read):
    first = sift.write({"x": Stored(np.arange(9), chunks=(4,)), "y": np.ones(9)}, "0.h5")
    for k in range(1, 600):
        shutil.copy(first, sift.folder / f"{k}.h5")
    sift.env["H5SIFT_READ"] = read
    done = sift.launch(
        *("*.h5", "-e", "s = sum(x * y * file())", "--threads", 8),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert str(36 * 600 * 599 // 2) in done.stdout.replace(",", ""), done.stderr


@pytest.mark.ranks(1, 3)
def test_absent_and_empty_pieces(sift):
    inputs = [{"y": [0]}, {"x": np.ones((2, 3))}, {"x": np.zeros(0, "S1")}, {"x": [[2, 2, 2]]}]
    same(sift(inputs, "s = sum(x * file()) over 1", "--skip-absent")["s"], [3, 3, 18])
    sift.refuses(1, ["in0.h5", "/x", "--skip-absent"], inputs, "s = sum(x)")
    sift.refuses(2, ["in1.h5", "(2, 3)", "(1, 2)"], [{"x": [[1, 2]]}, inputs[1]], "s = sum(x)")


def test_rows_of_one_file_must_meet_when_others_are_skipped(sift):
    inputs = [{"x": [1, 2]}, {"x": [3, 4], "y": [30, 40]}, {"y": [50, 60]}]
    for job in ("s = x + y", "s = select y where x > 0"):
        sift.refuses(1, ["x and y", "input 1"], inputs, job, "--skip-absent")
    same(sift(inputs[::2], "s = x + y", "--skip-absent")["s"], [51, 62])


def test_misspelt_names_and_groups(sift):
    sift.write({"gas/density": [1], "gas/mass": [1]})
    sift.refuses(2, ["density"], "in.h5", "s = sum(denisty)", "--group", "gas")
    sift.refuses(2, ["gas/mass"], "in.h5", "s = sum(mass)")
    sift.refuses(2, ["group gass", "/gas"], "in.h5", "s = sum(mass)", "--group", "gass")


@pytest.mark.parametrize(
    ("types", "joined"),
    [
        (["u1", "i1"], "i2"),
        (["?", "u2", ">u4"], "u4"),
        (["u4", "i2"], "i8"),
        (["i8", "u8"], "u8"),
        (["f2", ">f4"], "f4"),
        (["f4", "i2"], "f8"),
        (["<f8", ">f8"], "f8"),
        (["S1", "S3"], "S3"),
    ],
)
def test_pieces_of_different_types(sift, types, joined):
    pieces = [(np.arange(700 + k) % 101).astype(t) for k, t in enumerate(types)]
    out = sift([{"x": piece} for piece in pieces], "s = select x")
    same(out["s/x"], np.concatenate([piece.astype(joined) for piece in pieces]), dtype=joined)


def test_strings_read_back_as_their_padding_says(sift):
    def strings(name, padding, stored):
        kind = h5py.h5t.C_S1.copy()
        kind.set_size(4)
        kind.set_strpad(padding)
        with h5py.File(sift.write({"x": [1, 1]}, name), "r+") as file:
            dataset = h5py.h5d.create(file.id, b"s", kind, h5py.h5s.create_simple((2,)))
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array(stored, "S4"), mtype=kind)
        return name

    fortran = strings("f.h5", h5py.h5t.STR_SPACEPAD, [b"ab  ", b"a cd"])
    c = strings("c.h5", h5py.h5t.STR_NULLTERM, [b"ab\0?", b"a cd"])
    for inputs in ([fortran], [c], [fortran, c]):
        out = sift(inputs, "a = select s where x; b = select a.s")
        assert out["a/s"].tolist() == out["b/s"].tolist() == [b"ab", b"a cd"] * len(inputs)


def test_tables_whose_members_lie_differently(sift):
    one = np.array([(1, [2, 3])], [("a", "i4"), ("p", "f4", 2)])
    two = np.array([([5, 6], 0, 4)], [("p", ">f8", 2), ("extra", "u1"), ("a", "i4")])
    out = sift([{"t": one}, {"t": two}], "s = select t.a, t.p")
    same(out["s/a"], [1, 4], dtype="i4")
    same(out["s/p"], [[2, 3], [5, 6]], dtype="f8")
    sift.refuses(1, ["in1.h5", "extra"], [{"t": two}, {"t": one}], "s = sum(t.extra)")


CONVENTIONS = [
    (np.int16([1, -9, 3]), {"_FillValue": np.int16(-9), "scale_factor": 0.5}, [0.5, NAN, 1.5]),
    (np.int8([-1, -2, 3]), {"_Unsigned": "true", "_FillValue": np.int8(-1)}, [NAN, 254, 3]),
    (np.int8([-9, -2, 3]), {"_Unsigned": "true", "valid_range": np.int8([4, -3])}, [247, NAN, NAN]),
    (np.uint8([200, 1, 2]), {"_Unsigned": "false", "missing_value": [1, 2]}, [200, NAN, NAN]),
    (np.float32([1e20, 1, 2]), {"missing_value": 1e20}, [NAN, 1, 2]),
    (np.float32([-1e34, 1, 2]), {"missing_value": np.bytes_("-1.e+34f")}, [NAN, 1, 2]),
    (np.float16([0.1, 1, 2]), {"_FillValue": 0.1, "valid_max": 1.5}, [NAN, 1, NAN]),
    (np.int32([0, 1, 2]), {"valid_min": 0.5, "valid_max": 1e30, "add_offset": "2"}, [NAN, 3, 4]),
    (np.uint8([0, 255, 1]), {"_FillValue": -1, "missing_value": 1.5}, [0, 255, 1]),
    (np.int16([0, 1, 2]), {"valid_min": 10**6}, [NAN, NAN, NAN]),
    (np.int64([1 - 2**63, 2**60, 5]), {"_FillValue": 1 - 2**63}, [NAN, 2.0**60, 5]),
    (np.uint64([2**64 - 1, 9, 5]), {"valid_max": np.uint64(2**63)}, [NAN, 9, 5]),
]


@pytest.mark.gpu
def test_cf_attributes_mean_the_same_alone_and_joined(sift):
    """Alone, the compiled program applies them; beside a plain piece, the reader does."""
    stored = {f"v{k}": Stored(case[0], case[1]) for k, case in enumerate(CONVENTIONS)}
    plain = {name: np.zeros(1, item.data.dtype) for name, item in stored.items()}
    job = "\n".join(f"s{name} = select {name} as v, raw({name}) as r" for name in stored)
    alone, joined = sift(stored, job), sift([stored, plain], job)
    for k, (values, _, want) in enumerate(CONVENTIONS):
        same(alone[f"sv{k}/v"], want)
        same(joined[f"sv{k}/v"], [*want, 0], dtype=alone[f"sv{k}/v"].dtype)
        same(joined[f"sv{k}/r"], np.append(values, plain[f"v{k}"]))


def test_values_that_cannot_be_decoded_are_refused(sift):
    ids = {"x": Stored([2**53 + 1], {"_FillValue": -1})}
    sift.refuses(1, ["in0.h5", "9007199254740993", "raw()"], [ids, {"x": [1]}], "s = sum(x)")
    sift.refuses(1, ["in1.h5", "negative"], [{"x": np.uint64([1])}, {"x": [-1]}], "s = sum(x)")
    sift.refuses(1, ["scale_factor"], {"x": Stored([1], {"scale_factor": "n/a"})}, "s = sum(x)")
    lengths = [{"x": Stored([1.0], {"units": units})} for units in ("m", "km")]
    sift.refuses(1, ["in1.h5", "km"], lengths, "s = sum(x)")
    sift.refuses(1, ["in1.h5", "in2.h5", "km"], [{"x": [1.0]}, *lengths], "s = sum(x)")


@pytest.mark.ranks(1, 3)
def test_what_is_not_joined_must_agree(sift):
    def dump(unit, dt):
        return {"x": Stored([1.0], {"unit": unit, "box": [[1, 2]]}), "dt": dt}

    inputs = [dump(np.float32([0.5]), 2), dump(0.5, 2.0), dump(0.25, np.uint8(3))]
    out = sift(inputs[:2], "s = sum(x * x@unit * dt); b = x@box")
    same(out["s"], 2)
    same(out["b"], [[1, 2]])
    same(sift(inputs, "s = sum(x)")["s"], 3)
    sift.refuses(1, ["in2.h5", "unit"], inputs, "s = sum(x * x@unit)")
    sift.refuses(1, ["in2.h5", "dt"], inputs, "s = sum(x * dt)")
    sift.refuses(2, ["no attribute mass"], inputs, "s = sum(x@mass)")


def test_a_star_takes_the_components_of_openpmd_records(sift):
    stored = {"id": [1, 2], "position/x": [3, 4], "position/z": [5, 6], "other/x": [7, 8]}
    with h5py.File(sift.write(stored | {"time": 1.0, "short": [1]}), "r+") as file:
        file["position"].attrs["unitDimension"] = np.eye(7)[0]
    out = sift(["in.h5", "in.h5"], "s = select * where id > 1")
    assert set(out) == {"s/id", "s/position.x", "s/position.z"}
    same(out["s/position.z"], [6, 6])


def test_openpmd_constants(sift):
    for k, (value, rows) in enumerate([(2.0, 3), (2.0, 1), (5.0, 2)]):
        with h5py.File(sift.write({"x": np.ones(rows)}, f"{k}.h5"), "r+") as file:
            file.create_group("mass").attrs.update(value=value, shape=np.uint64([rows]), unitSI=10)
    sift.write({"x": [1.0], "mass": Stored([7.0], {"unitSI": 10})}, "3.h5")
    job = "s = select mass * mass@unitSI * x as m; t = select *"
    same(sift("[01].h5", job)["s/m"], [20] * 4)
    out = sift("?.h5", job)
    same(out["s/m"], [20] * 4 + [50, 50, 70])
    same(out["t/mass"], [2] * 4 + [5, 5, 7])


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("unlimited", [(), ("time",)])
def test_netcdf_joins_along_its_record_dimension(sift, unlimited):
    sift.env["H5SIFT_TILE_BYTES"] = 200
    t = np.arange(7 * 3 * 5, dtype="i2").reshape(7, 3, 5)
    files = []
    for k, rows in enumerate([np.s_[:2], np.s_[2:3], np.s_[3:]]):
        variables = {
            "t": ("time lat lon", t[rows], {"scale_factor": 1.0 + k}),
            "across": ("lat time", t[rows, :, 0].T, {}),
            "lat": ("lat", np.array([1, 2, 4], ["f4", "f8", "i2"][k]), {}),
        }
        files.append(netcdf(sift.folder / f"{k}.nc", variables, unlimited))
    out = sift(files, "s = sum(t * lat) over lon; a = select across; n = sum(lat)")
    scaled = t * np.reshape([1, 1, 2, 3, 3, 3, 3], (7, 1, 1))
    same(out["s"], scaled.sum(2) * [1, 2, 4])
    same(out["a/across"], t[:, :, 0].T)
    same(out["n"], 7)


@pytest.mark.ranks(1, 3)
def test_a_kept_dimension_must_have_one_grid(sift):
    t, lat = np.arange(6.0).reshape(2, 3), np.array([0.1, 0.2, 0.3])
    first, rounded, flipped = (
        netcdf(sift.folder / f"{k}.nc", {"t": ("time lat", t, {}), "lat": ("lat", grid, {})})
        for k, grid in enumerate((lat, lat.astype("f4"), lat[::-1]))
    )
    out = sift([first, rounded], "m = mean(t) over time")
    same(out["m"], t.mean(0))
    same(out["lat"], lat)
    same(sift([first, flipped], "s = sum(t) over lat")["s"], [3, 12, 3, 12])
    sift.refuses(1, ["2.nc", "lat"], [first, rounded, flipped], "m = mean(t) over time")
    sift.refuses(1, ["2.nc", "lat"], [first, flipped], 's = sum(t * read("1.nc", "t")[0])')


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
def test_a_field_from_another_file_must_have_the_same_grid(sift):
    lat, lon, w = np.array([-30.1, 30.1]), np.arange(0.0, 360, 90), np.arange(8.0).reshape(2, 4)

    def field(name, lat, lon):
        variables = {"lat": ("lat", lat, {}), "lon": ("lon", lon, {"units": "degrees_east"})}
        return netcdf(sift.folder / name, variables | {"w": ("lat lon", w, {})})

    first = field("first.nc", lat, lon)
    field("alike.nc", lat.round(), (lon + 180) % 360 - 180)
    field("flipped.nc", lat[::-1], lon)
    field("turned.nc", lat, lon - 180)
    out = sift(first, 'a = w * read("alike.nc", "w"); b = w * read("flipped.nc", "w")[::-1]')
    same(out["a"], w * w)
    same(out["b"], w * w[::-1])
    sift.refuses(1, ["flipped.nc", "same lat"], first, 's = sum(w) weight read("flipped.nc", "w")')
    sift.refuses(1, ["same lon"], first, 's = select w where read("turned.nc", "w") > 2')


def test_one_grid_under_other_names_is_no_outer_product(sift):
    w = np.arange(6.0).reshape(2, 3)
    source = netcdf(sift.folder / "in.nc", {"a": ("lat lon", w, {}), "b": ("y x", w, {})})
    sift.refuses(2, ["(y: 2, x: 3)", "(lat: 2, lon: 3)"], source, "s = sum(a * b)")
    same(sift(source, "s = a[..., None, None] * b")["s"], np.multiply.outer(w, w))


def test_outputs_line_up_when_they_are_read_again(sift):
    x = np.arange(15.0).reshape(3, 5)
    bins = "x / 2 bins 2 from 0 to 7 over 1"
    job = f"every = histogram {bins}; odd = histogram {bins} where x % 2 == 1"
    first = sift({"x": x}, job + "; a = sum(x) over 1; b = max(x) over 1")
    again = sift(sift.output.rename(sift.folder / "first.h5"), "even = every - odd; c = a - b")
    same(again["even"], first["every"] - first["odd"])
    same(again["c"], x.sum(1) - x.max(1))


def test_netcdf_record_variables_shorter_than_their_dimension(sift):
    variables = {
        "long": ("time", np.arange(5.0), {}),
        "short": ("time x", np.int16([[1, 2], [3, 4]]), {"_FillValue": -9}),
        "default": ("time", np.float32([1, 2, 3]), {}),
        "x": ("time", np.ones(5), {}),  # has a dimension's name, but is not its coordinate
    }
    source = netcdf(sift.folder / "in.nc", variables)
    out = sift([source, source], "a = sum(short * long) over x; b = select default; c = sum(x)")
    same(out["a"], [0, 7, 0, 0, 0] * 2)
    same(out["b/default"], [1, 2, 3, NAN, NAN] * 2, dtype="f4")
    same(out["c"], 10)
    sift.refuses(2, ["time"], source, "s = sum(time)")


def test_times_take_the_first_files_units(sift):
    def month(name, units, calendar):
        time = ("time", np.int32([0, 12]), {"units": units, "calendar": calendar, "bounds": "b"})
        variables = {"time": time, "b": ("time two", [[0, 6], [6, 24]], {})}
        return netcdf(sift.folder / name, variables)

    first = month("a.nc", "days since 2000-01-01", "noleap")
    second = month("b.nc", "hours since 2000-3-1 12:00", "365_day")
    out = sift([first, second], "s = select time, b")
    same(out["s/time"], [0, 12, 59.5, 60])
    same(out["s/b"], [[0, 6], [6, 24], [59.5, 59.75], [59.75, 60.5]])
    other = month("c.nc", "days since 2000-01-01", "360_day")
    sift.refuses(1, ["c.nc", "calendar"], [first, other], "s = select time")


@pytest.mark.parametrize(("unit", "a_day"), [("ms", 86400 * 10**3), ("ns", 86400 * 10**9)])
def test_whole_times_stay_whole(sift, unit, a_day):
    times = np.arange(0, 10**7, 1234)
    inputs = [{"t": Stored(times, {"units": f"{unit} since 2000-01-0{day}"})} for day in (1, 2)]
    same(sift(inputs, "s = select t")["s/t"], np.append(times, times + a_day))


def test_the_two_gregorian_calendars_join_where_they_agree(sift):
    def times(origin, calendar):
        return {"t": Stored([0, 31], {"units": f"days since {origin}", "calendar": calendar})}

    first = times("2000-01-01", "gregorian")
    out = sift([first, times("2000-03-01", "proleptic_gregorian")], "m = month(t)")
    same(out["m"], [1, 2, 3, 4])
    early = times("1000-03-01", "proleptic_gregorian")
    sift.refuses(1, ["in1.h5", "calendar"], [first, early], "m = month(t)")


def test_one_step_a_file_beside_a_field_as_large(sift):
    def step(k):
        variables = {
            "area": ("y x", np.ones((2, 3)), {}),
            "t": ("time y x", np.full((1, 2, 3), k), {}),
        }
        return netcdf(sift.folder / f"{k}.nc", variables, unlimited=())

    same(sift([step(1), step(2)], "s = sum(t * area) over y, x")["s"], [6, 12])


def test_booleans_as_xarray_writes_them(sift):
    stored = {"land": Stored(np.int8([1, 0, 0]), {"dtype": "bool"}), "x": [1, 2, 4]}
    out = sift(stored, "sea = sum(x) where ~land; s = select land, raw(land) as stored")
    same(out["sea"], 6)
    same(out["s/land"], [True, False, False], dtype=bool)
    same(out["s/stored"], [1, 0, 0], dtype="i1")


def test_units_as_old_writers_spell_them(sift):
    spellings = [np.bytes_(b"\xb0C   "), "°C"]
    sift([{"x": Stored([1.0], {"units": units})} for units in spellings], "m = mean(x)")
    assert sift.attributes("m")["units"] in ("°C", "°C".encode())


def test_scales_on_some_axes_only(sift):
    with h5py.File(sift.write({"frames": np.ones((2, 3)), "x": [1, 2, 4]}), "r+") as file:
        file["x"].make_scale()
        file["frames"].dims[1].attach_scale(file["x"])
    same(sift(["in.h5", "in.h5"], "s = sum(frames * x)")["s"], 28)


def test_read_takes_other_files_from_their_root(sift):
    for k in (1, 2):
        sift.write({"w": [k]}, f"weights{k}.h5")
    job = 's = sum(x * read("weights?.h5", "w"))'
    same(sift({"g/x": [10, 100]}, job, "--group", "g")["s"], 210)
    sift.refuses(1, ["gone.h5"], {"x": [1]}, 's = sum(read("gone.h5", "w"))')


def warnings_of(sift, inputs, statements):
    done = sift.attempt(inputs, statements)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if line.startswith("h5sift: warning:")]


def ensemble(path, members, times, units="days since 2020-01-01"):
    """No dimension is unlimited, and the time is not the first."""
    v = np.add.outer(100.0 * np.arange(len(members)), times) + len(path.stem)
    variables = {
        "member": ("member", members, {}),
        "time": ("time", times, {"units": units}),
        "w": ("member", np.arange(1.0, 1 + len(members)), {}),
        "v": ("member time", v, {}),
    }
    return netcdf(path, variables, unlimited=())


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("epochs", [(1, 1, 1, 1), (1, 4, 7, 10)], ids=["one_epoch", "own_epochs"])
def test_files_join_along_the_coordinate_that_differs(sift, epochs):
    xarray = pytest.importorskip("xarray")
    files = [
        ensemble(
            sift.folder / f"{k}.nc",
            np.array([0.1, 0.2], "f4" if k else "f8"),
            np.arange(3.0) + 3 * k + 1 - day,
            f"days since 2020-01-{day:02}",
        )
        for k, day in enumerate(epochs)
    ]
    want = xarray.concat(map(xarray.load_dataset, files), "time", join="override", data_vars="all")
    out = sift(files, "m = mean(v * w) over member; d = day(time)")
    same(out["m"], (want.v * want.w).mean("member"))
    same(out["d"], want.time.dt.day)
    same(sift(files, "s = sum(w)")["s"], 3)
    assert not warnings_of(sift, files, "m = mean(v) over time")


@pytest.mark.ranks(1, 3)
def test_every_file_has_a_say_in_the_joining_dimension(sift):
    def files(*grids):
        return [ensemble(sift.folder / f"{k}.nc", *grid) for k, grid in enumerate(grids)]

    early, late = ([0, 1], [0.0, 1, 2]), ([0, 1], [3.0, 4])
    assert sift(files(early, early, early, late), "r = v")["r"].shape == (2, 11)
    # With two coordinates that differ, or none, the first dimension joins.
    others = ([2, 3], [5.0, 6, 7])
    assert sift(files(early, early, others), "r = sum(v) over time")["r"].shape == (6,)
    assert sift(files(early, early), "r = v")["r"].shape == (4, 3)
    inputs = files(early, late)
    with h5py.File(inputs[1], "r+") as file:
        file["w"][0] = 9
    sift.refuses(1, ["1.nc", "/w", "must be the same"], inputs, "s = sum(w)")


def test_the_same_dates_in_other_units_do_not_differ(sift):
    def tile(name, x, times, units):
        variables = {"time": ("time", times, {"units": units}), "x": ("x", x, {})}
        variables["v"] = ("time x", np.ones((2, len(x))), {})
        return netcdf(sift.folder / name, variables, unlimited=())

    west = tile("west.nc", [0, 1], [31, 31 + 1 / 3], "days since 2020-01-01")
    east = tile("east.nc", [2, 3, 4], [0, 8], "hours since 2020-02-01")
    out = sift([west, east], "s = sum(v) over x; h = hour(time)")
    same([out["s"], out["h"]], [[5, 5], [0, 8]])


def test_a_kept_time_must_have_the_same_dates_in_every_file(sift):
    times, units = 1.6e9 + np.arange(2), "seconds since 1970-01-01"
    first = ensemble(sift.folder / "first.nc", [0, 1], times, units)
    for other in ((times + 10, units), (times, "seconds since 1971-01-01")):
        second = ensemble(sift.folder / "second.nc", [2, 3], *other)
        sift.refuses(1, ["second.nc", "time"], [first, second], "m = mean(v) over member")


def test_files_join_along_names_that_differ(sift):
    xarray = pytest.importorskip("xarray")
    for k, names in enumerate((["Oslo", "Bern"], ["Rome", "Riga"])):
        values = {"v": (("time", "station"), np.full((3, 2), k))}
        xarray.Dataset(values, {"time": [1, 2, 3], "station": names}).to_netcdf(
            sift.folder / f"{k}.nc"
        )
    same(sift("?.nc", "s = sum(v) over time")["s"], [0, 0, 3, 3])


@pytest.mark.parametrize("lengths", [(4, 4), (4, 6)])
def test_rows_without_a_coordinate_join_beside_a_time_that_differs(sift, lengths):
    for k, length in enumerate(lengths):
        variables = {"x": ("n", np.full(length, k + 1), {}), "time": ("time", [k], {})}
        netcdf(sift.folder / f"{k}.nc", variables | {"dt": ("time", [1], {})}, unlimited=())
    same(sift("?.nc", "s = sum(x)")["s"], lengths[0] + 2 * lengths[1])


@pytest.mark.ranks(1, 3)
def test_each_variable_joins_along_its_own_unlimited_dimension(sift):
    for k in range(3):
        variables = {
            "energy": ("events", np.full(9 + k, k), {}),
            "corner": ("two flashes", np.full((2, 1 + k), k), {}),
            "t": ("time station", np.full((2, 3), k), {}),
            "height": ("station", [1, 2, 4], {}),
        }
        netcdf(sift.folder / f"{k}.nc", variables, ("events", "flashes", "time", "station"))
    out = sift("?.nc", "e = energy; c = corner; s = sum(t * height) over time")
    same(out["e"], np.repeat([0, 1, 2], [9, 10, 11]))
    same(out["c"], [[0, 1, 1, 2, 2, 2]] * 2)
    same(out["s"], [6, 12, 24])


def series(sift, pieces):
    """A file for each piece of a time, which is its values or those and their attributes."""
    for k, piece in enumerate(pieces):
        times, attributes = piece if isinstance(piece, tuple) else (piece, {})
        variables = {"time": ("time", times, attributes), "v": ("time", np.ones(len(times)), {})}
        netcdf(sift.folder / f"{k}.nc", variables | {"lat": ("lat", [1, 2], {})})
    return "?.nc"


def since(epoch, *times):
    return list(times), {"units": epoch}


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize(
    "pieces",
    [
        [[0, 1], [2, 3], [3, 4]],
        [[0, 1], [4, 5], [2, 3]],
        [[0], [1], [1]],
        [[9, 8], [7, 6], [4, 5]],
        [since("days since 2000-01-01", 2, 3), since("hours since 2000-01-03", 24, 48)],
    ],
    ids=["overlap", "order", "repeat", "turn", "epochs"],
)
def test_a_joined_coordinate_out_of_order_gets_a_warning(sift, pieces):
    inputs, last = series(sift, pieces), len(pieces) - 1
    (warning,) = warnings_of(sift, inputs, "s = sum(v); t = max(time)")
    for word in (f"{last - 1}.nc", f"{last}.nc", "time", "by file()"):
        assert word in warning
    assert not warnings_of(sift, inputs, "s = sum(lat)")


@pytest.mark.parametrize(
    "pieces",
    [
        [[0, 1], [], [2], [5, 9]],
        [[9, 8], [7], [3, 1]],
        [[2**60, 2**60 + 1], [2**60 + 2]],
        [since(f"days since 2000-0{month}-01", 0, 27) for month in (1, 2, 3)],
        [since(f"months since {year}-01-01", 0.5, 11.5) for year in (2000, 2001)],
        [(np.int16([0, 1]), {"add_offset": offset}) for offset in (0.0, 2.0)],
        [([0, -9], {"_FillValue": -9}), [2, 3]],
    ],
    ids=["rising", "falling", "wide", "epochs", "months", "packed", "missing"],
)
def test_a_joined_coordinate_in_order_gets_no_warning(sift, pieces):
    assert not warnings_of(sift, series(sift, pieces), "s = sum(v)")


def test_one_map_a_file_gets_a_warning(sift):
    for k in range(2):
        variables = {"t": ("lat lon", np.full((2, 3), k), {}), "lat": ("lat", [10, 20], {})}
        netcdf(sift.folder / f"{k}.nc", variables)
    (warning,) = warnings_of(sift, "?.nc", "m = mean(t) over lon")
    assert "0.nc and 1.nc have the same lat" in warning


@pytest.mark.ranks(1, 3)
def test_empty_arrays_of_matlab(sift):
    def empty(name, *shape):
        return Stored(np.uint64(shape), {"MATLAB_class": np.bytes_(name), "MATLAB_empty": 1})

    first = sift.write({"e": empty("single", 0, 3), "x": empty("double", 0, 0)}, userblock_size=512)
    out = sift(first, "n = count(e); s = sum(e) over 1; r = e")
    same(out["n"], 0)
    same(out["s"], [0, 0, 0])
    same(out["r"], np.zeros((3, 0)), dtype="f4")
    same(sift([first, {"x": [[1.0], [2]]}, first], "r = x")["r"], [[1], [2]])
    sift.refuses(1, ["MATLAB_empty"], {"e": empty("double", 2, 3)}, "n = count(e)")


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("largest", ["cell corner", "level cell"])
def test_a_static_variable_is_not_repeated_because_it_is_the_largest(sift, largest):
    for k in range(2):
        variables = {
            "time": ("time", [k], {}),
            "v": ("time cell", np.full((1, 5), k + 1), {}),
            "area": ("cell", np.ones(5), {}),
            "z": (largest, np.ones((5, 5)), {}),
        }
        netcdf(sift.folder / f"{k}.nc", variables, unlimited=())
    out = sift("?.nc", "a = sum(area); b = sum(z); c = sum(v) weight area")
    same([out["a"], out["b"], out["c"]], [5, 25, 15])


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize(
    "names",
    [["Oslo", "Bern"], [100000001, 100000002], [100000001.0, 100000002.0]],
    ids=["texts", "integers", "floats"],
)
def test_stations_must_be_in_the_same_order_in_every_file(sift, names):
    xarray = pytest.importorskip("xarray")
    for k, order in enumerate((names, names, names[::-1])):
        dataset = xarray.Dataset({"v": (("time", "st"), [[1, 2]])}, {"time": [k], "st": order})
        dataset.to_netcdf(sift.folder / f"{k}.nc", unlimited_dims=["time"])
    same(sift("[01].nc", "s = sum(v) over time")["s"], [2, 4])
    same(sift("?.nc", "s = sum(v * v) over st")["s"], [5, 5, 5])
    for job in ("m = mean(v) over time", "m = mean(v[:, 0])"):
        sift.refuses(1, ["2.nc", "/st differs"], "?.nc", job)


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("stations", [{}, {"st": ("st", [7, 8, 9], {})}], ids=["bare", "named"])
def test_of_two_unlimited_dimensions_the_one_that_differs_joins(sift, stations):
    for k in range(2):
        variables = {
            "v": ("st time", np.full((3, 2), k + 1), {}),
            "time": ("time", [2 * k, 2 * k + 1], {}),
            "height": ("st", [1, 2, 4], {}),
        }
        netcdf(sift.folder / f"{k}.nc", variables | stations, ("st", "time"))
    out = sift("?.nc", "s = sum(v) over time; h = sum(height)")
    same(out["s"], [6, 6, 6])
    same(out["h"], 7)


@pytest.mark.parametrize("length", [None, 3], ids=["unlimited", "fixed"])
def test_a_dimension_does_not_join_for_its_namesake_in_another_group(sift, length):
    netcdf4 = pytest.importorskip("netCDF4")
    for k in range(2):
        with netcdf4.Dataset(sift.folder / f"{k}.nc", "w") as file:
            for name, size, values in (("a", length, np.arange(3) + 3 * k), ("b", 2, [1, 2])):
                group = file.createGroup(name)
                group.createDimension("n", size)
                for variable in ("n", "w"):
                    group.createVariable(variable, "i4", ("n",))[:] = values
    out = sift("?.nc", 'joined = sum("a/w"); fixed = sum("b/w")')
    same([out["joined"], out["fixed"]], [15, 3])


def test_unsorted_identifiers_get_a_warning_only_if_they_repeat(sift):
    assert not warnings_of(sift, series(sift, [[5, 90, 7], [3, 50, 8], [6, 4]]), "s = sum(v)")
    assert warnings_of(sift, series(sift, [[5, 90, 7], [5, 90, 7], [6, 4]]), "s = sum(v)")
