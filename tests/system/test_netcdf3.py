"""NetCDF-3 in its three variants, against the netCDF library that writes and reads the files."""

import struct

import numpy as np
import pytest

from harness import random, same

netcdf = pytest.importorskip("netCDF4")

VARIANTS = ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA")
CLASSIC_TYPES = ["i1", "S1", "i2", "i4", "f4", "f8"]
WIDE_TYPES = ["u1", "u2", "u4", "i8", "u8"]


def write(path, dimensions, variables, variant=VARIANTS[0], **attributes):
    """Each variable is (the names of its dimensions, its stored values[, its attributes])."""
    with netcdf.Dataset(path, "w", format=variant) as file:
        file.setncatts(attributes)
        for name, length in dimensions.items():
            file.createDimension(name, length)
        for name, (axes, values, *more) in variables.items():
            given = dict(*more)
            variable = file.createVariable(
                name, values.dtype, axes.split(), fill_value=given.pop("_FillValue", None)
            )
            variable.set_auto_maskandscale(False)
            variable.set_auto_chartostring(False)
            variable.setncatts(given)
            if values.size:
                variable[...] = values
    return path


def draw_values(dice, dtype, shape):
    if dtype == "S1":
        return dice.integers(97, 123, shape, "u1").view("S1")
    if dtype[0] == "f":
        return dice.standard_normal(shape).astype(dtype)
    return dice.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def draw_file(dice, path, variant, record_variables):
    """Odd lengths of narrow types need padding, as do names and attributes of every length."""
    lengths = {"t": int(dice.choice([1, 2, 5, 301])), "a": 1, "bb": 3, "ccc": 7, "d" * 300: 2}
    lengths = {name[:200]: length for name, length in lengths.items()}
    types = CLASSIC_TYPES + WIDE_TYPES * (variant == VARIANTS[2])
    variables = {}
    for k in dice.permutation(record_variables + int(dice.integers(1, 7))):
        axes = ["t"] * int(k < record_variables)
        axes += [str(name) for name in dice.permutation(list(lengths)[1:])[: dice.integers(4)]]
        dtype = str(dice.choice(types[:3] if record_variables == 1 and k == 0 else types))
        dtype = "i1" if dtype == "S1" and not axes else dtype
        notes = {
            "note": "n" * int(dice.choice([1, 2, 3, 4, 9000])),
            "marks": draw_values(dice, str(dice.choice(types[2:])), dice.integers(2, 6)),
        }
        values = draw_values(dice, dtype, [lengths[axis] for axis in axes])
        variables[f"v{k}" + "x" * int(dice.integers(4))] = (" ".join(axes), values, notes)
    return write(path, lengths | {"t": None}, variables, variant)


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("variant", VARIANTS)
def test_random_files(sift, variant):
    for seed, record_variables in enumerate([0, 1, 1, 2, 3, 9]):
        dice = np.random.default_rng([seed, sift.ranks, VARIANTS.index(variant)])
        path = draw_file(dice, sift.folder / f"{seed}.nc", variant, record_variables)
        sift.env["H5SIFT_TILE_BYTES"] = dice.choice([256, 4096, 1 << 19])
        sift.env["H5SIFT_MAP_BYTES"] = dice.choice([1, 1 << 30])
        want, job = {}, []
        with netcdf.Dataset(path) as file:
            file.set_auto_maskandscale(False)
            for name, variable in file.variables.items():
                want[f"m_{name}"] = variable.marks
                job.append(f"m_{name} = {name}@marks")
                if variable.dtype.kind == "S":
                    want[f"all_{name}/{name}"] = variable[...]
                    job.append(f"all_{name} = select {name}")
                    continue
                want[f"all_{name}"] = variable[...]
                job.append(f"all_{name} = raw({name})")
                if variable.ndim:
                    want[f"part_{name}"] = variable[len(variable) // 3 :: 2]
                    job.append(f"part_{name} = raw({name})[{len(variable) // 3}::2]")
        got = sift(path, "\n".join(job), "--memory", "8G")
        for name, values in want.items():
            same(got[name], values)


def weather(path, variant, start, steps):
    """A packed field with missing values, a time, a fixed coordinate and text."""
    field = (np.arange(steps * 3) + 3 * start).reshape(steps, 3).astype("i2")
    field[:, 1] = -9
    packing = {"_FillValue": np.int16(-9), "scale_factor": 0.5, "units": "K"}
    return write(
        path,
        {"time": None, "lat": 3, "letters": 2},
        {
            "lat": ("lat", np.float32([-10, 0, 10])),
            "time": (
                "time",
                np.arange(steps, dtype="f8"),
                {"units": f"days since 2000-1-{start + 1}"},
            ),
            "t": ("time lat", field, packing),
            "code": ("time letters", np.full((steps, 2), b"a", "S1")),
        },
        variant,
        version=np.int32(3),
    )


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
def test_variants_join_with_netcdf4(sift):
    plan = [(VARIANTS[0], 0, 3), ("NETCDF4", 3, 2), (VARIANTS[1], 5, 0), (VARIANTS[2], 5, 4)]
    paths = [weather(sift.folder / f"{k}.nc", *piece) for k, piece in enumerate(plan)]
    job = 'r = t; m = max(lat + "/"@version); s = select code; n = count("t*e")'
    got, report = sift.reporting(paths, job)
    want = np.arange(27.0).reshape(9, 3) / 2
    want[:, 1] = np.nan
    same(got["r"], want)
    same(got["time"], np.arange(9))
    same([got["m"], got["n"]], [13, 9])
    same(got["s/code"], np.full((9, 2), b"a"))
    assert sift.attributes("r")["units"] == "K"
    assert not report["warnings"]
    explained = sift.succeeds(paths[0], "-e", "r = mean(t)", "--explain").stdout
    assert "direct" in explained
    assert "H5Dread" not in explained


def test_fixed_files_join_where_coordinates_differ(sift):
    field = random(2, 6)
    paths = [
        write(
            sift.folder / f"{k}.nc",
            {"y": 2, "x": 3},
            {
                "x": ("x", np.arange(3.0) + 3 * k),
                "y": ("y", np.arange(2.0)),
                "v": ("y x", field[:, 3 * k : 3 * k + 3]),
            },
            variant,
        )
        for k, variant in enumerate([VARIANTS[1], "NETCDF4"])
    ]
    same(sift(paths, "r = v")["r"], field)
    same(sift(paths[::-1], "r = v")["r"], np.roll(field, 3, 1))


def stations(path, names, width, variant, label="station", start=0, **more):
    rows = np.array(names, f"S{width}").view("S1").reshape(-1, width)
    variables = {
        "time": ("time", start + np.arange(2.0)),
        label: ("station length", rows),
        "t": ("time station", np.ones((2, len(names))), {"coordinates": "name"}),
    }
    dimensions = {"time": None, "station": len(names), "length": width}
    return write(path, dimensions, variables | more, variant)


@pytest.mark.parametrize("variant", [VARIANTS[0], "NETCDF4_CLASSIC"])
@pytest.mark.parametrize("label", ["station", "name"])
def test_names_in_rows_of_characters_are_compared(sift, variant, label):
    """Their width is no difference. The file that differs is neither the first nor the last."""
    names = [f"gauge {k}" for k in range(200)]
    first = stations(sift.folder / "a.nc", names, 9, variant, label)
    other = stations(sift.folder / "b.nc", names[::-1], 9, variant, label, 2)
    wider = stations(sift.folder / "c.nc", names, 12, variant, label, 4)
    same(sift([first, wider], "r = sum(t) over time")["r"], [4] * 200)
    same(sift([first, other, wider], "r = sum(t) over station")["r"], [200] * 6)
    for job in ("r = sum(t) over time", "r = sum(t[:, 3])"):
        sift.refuses(1, ["b.nc", f"/{label} differs"], [first, other, wider], job)


def test_names_beside_identifiers_that_agree_get_a_warning(sift):
    numbers = {"station": ("station", np.int32([1, 2]))}
    paths = [
        stations(sift.folder / f"{k}.nc", names, 6, VARIANTS[0], "name", 2 * k, **numbers)
        for k, names in enumerate((["a b", "c"], ["a b   ", "c     "], ["c", "a b"]))
    ]
    assert "differs" not in sift.succeeds(*paths[:2], "-e", "r = sum(t) over time").stderr
    assert "2.nc: /name differs" in sift.succeeds(*paths, "-e", "r = sum(t) over time").stderr


@pytest.mark.ranks(1, 3)
def test_files_join_along_names_which_label_the_result(sift):
    paths = []
    for k, names in enumerate((["ab", "c"], ["def"], ["g", "h"])):
        rows = np.array(names, "S").view("S1").reshape(len(names), -1)
        dimensions = {"time": 3, "station": len(names), "length": rows.shape[1]}
        variables = {
            "time": ("time", np.arange(3.0)),
            "station": ("station length", rows, {"_Encoding": "utf-8"}),
            "t": ("time station", np.full((3, len(names)), k, "f4")),
        }
        paths.append(write(sift.folder / f"{k}.nc", dimensions, variables))
    same(sift(paths, "r = sum(t) over time")["r"], [0, 0, 3, 6, 6])
    with netcdf.Dataset(sift.output) as file:
        assert list(file["station"][:]) == ["ab", "c", "def", "g", "h"]
        assert "_Encoding" not in file["station"].ncattrs()


def test_unwritten_values_are_missing(sift):
    path = sift.folder / "a.nc"
    with netcdf.Dataset(path, "w", format=VARIANTS[2]) as file:
        file.createDimension("n", None)
        file.createVariable("long", "f8", "n")[:] = np.ones(5)
        for dtype in ("f4", "f8", "i2", "i4", "u2", "i8", "u8", "i1"):
            file.createVariable(dtype, dtype, "n")[:2] = [1, 2]
        names = list(file.variables)[1:]
    got = sift(path, ";".join(f"n_{name} = count({name})" for name in names))
    same([got[f"n_{name}"] for name in names], [2] * 7 + [5])


def interleaved(path, variant=VARIANTS[0]):
    """Its last variable leaves one byte of padding at the end of the file."""
    a, b = np.arange(5.0), np.arange(15, dtype="i1").reshape(5, 3)
    variables = {"x": ("x", np.int16([1, 2, 3])), "a": ("t", a), "b": ("t x", b)}
    content = write(path, {"t": None, "x": 3}, variables, variant).read_bytes()
    # netCDF's library may leave unused bytes at the end.
    return content[: content.index(b[-1].tobytes()) + 4]


@pytest.mark.parametrize("variant", VARIANTS)
def test_streamed_and_unpadded_files(sift, variant):
    path = sift.folder / "a.nc"
    whole = interleaved(path, variant)
    width = 8 if variant == VARIANTS[2] else 4
    streamed = whole[:4] + b"\xff" * width + whole[4 + width :]
    for content, records in (
        (whole[:-1], 5),
        (streamed, 5),
        (streamed[:-1], 5),
        (streamed[:-24], 3),
    ):
        path.write_bytes(content)
        got = sift(path, "ra = a; rb = b")
        same(got["ra"], np.arange(records))
        same(got["rb"], np.arange(3 * records).reshape(-1, 3))
    path.write_bytes(streamed[:-2])
    sift.refuses(1, ["a.nc", "truncated"], path, "ra = a")

    content = write(path, {"x": 3}, {"v": ("x", np.int16([1, 2, 3]))}, variant).read_bytes()
    path.write_bytes(content[: content.index(b"\0\1\0\2\0\3") + 6])
    same(sift(path, "r = v")["r"], [1, 2, 3])


@pytest.mark.ranks(1, 3)
def test_truncated_files(sift):
    good, bad = sift.folder / "good.nc", sift.folder / "bad.nc"
    whole = interleaved(good)
    for length in (len(whole) - 2, len(whole) - 12, len(whole) - 63, 50, 7, 3)[:: sift.ranks]:
        bad.write_bytes(whole[:length])
        words = ["bad.nc", "truncated" if length > 3 else "damaged"]
        sift.refuses(1, words, [good, good, bad], "r = sum(a)")


def test_damaged_headers(sift):
    path = sift.folder / "bad.nc"
    whole = interleaved(path)
    end = len(whole) - 5 * 12 - 8  # of the header, which ends with b's type, size and address
    length_of_x = whole.index(b"x\0\0\0") + 4
    address = struct.unpack_from(">I", whole, end - 4)[0]
    for place, value in [
        (4, 6),  # the number of records
        (8, 11),  # the tag of the dimensions
        (12, 1 << 30),  # their number
        (length_of_x, 1),
        (length_of_x, 5),
        (length_of_x, 0),
        (end - 12, 9),  # a type that only CDF-5 has
        (end - 12, 5),
        (end - 4, 8),
        (end - 4, address - 4),
        (end - 4, address + 4),
    ]:
        path.write_bytes(whole[:place] + struct.pack(">I", value) + whole[place + 4 :])
        sift.refuses(1, ["bad.nc is"], path, "r = sum(b)")

    # The size of a variable is redundant, and netCDF's library ignores it.
    path.write_bytes(whole[: end - 8] + struct.pack(">I", 999) + whole[end - 4 :])
    same(sift(path, "r = sum(b)")["r"], 105)


@pytest.mark.parametrize("rows", [None, 1], ids=["second unlimited", "first unlimited"])
def test_a_dimension_that_has_lost_its_length(sift, rows):
    """It reads as unlimited, and the file has no records."""
    variables = {"a": ("t", np.zeros(rows or 0)), "v": ("x", np.arange(3.0))}
    path = write(sift.folder / "bad.nc", {"t": rows, "x": 3}, variables)
    same(sift(path, "r = sum(v)")["r"], 3)
    path.write_bytes(path.read_bytes().replace(b"x\0\0\0\0\0\0\3", b"x" + bytes(7), 1))
    sift.refuses(1, ["bad.nc is damaged"], path, "r = sum(v)")


@pytest.mark.parametrize("variant", VARIANTS[1:])
def test_values_beyond_four_gib(sift, variant):
    path = sift.folder / "sparse.nc"
    with netcdf.Dataset(path, "w", format=variant) as file:
        file.set_fill_off()
        file.createDimension("y", 5)
        file.createDimension("x", 1 << 28)
        file.createVariable("v", "f4", ("y", "x"))[4, -3:] = [1, 2, 3]
    same(sift(path, "r = v[4, -3:]")["r"], [1, 2, 3])
    path.unlink()
