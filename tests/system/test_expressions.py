"""Operators, functions, literals, indexing and broadcasting, against NumPy."""

import numpy as np
import pytest

from harness import Stored, random, same

pytestmark = pytest.mark.gpu


def check(sift, data, cases, **tolerances):
    """Each case is an expression and its value, whose type counts if it is an array."""
    out = sift(data, "\n".join(f"r{k} = {text}" for k, text in enumerate(cases)))
    for k, (text, want) in enumerate(cases.items()):
        try:
            same(out[f"r{k}"], want, dtype=getattr(want, "dtype", None), **tolerances)
        except AssertionError as error:
            raise AssertionError(f"{text}: {error}") from None


def test_literals_and_precedence_are_pythons(sift):
    texts = """0xffff; 0o17 + 0b101; 1_000; 1e-3; .5 + 5.; -2**2; 2**-1; 2**3**2; 7 - 2 - 1; 10**-3
        -7 // 2; -7 % 3; 7 % -3; 7.5 // -2; 1 + 2 * 3 << 1; 6 & 3 | 8; ~5; 1 << 62; -9 >> 1
        2**64 - 1; 2**63; 10**30; 2**200 / 2**199; 1 < 2 <= 2 != 3; 3 > 2 > 2; not 1 > 2
        9007199254740993 == 9007199254740992; 2**70 + 1 > 2**70; 3 in [1, 3]; 3 not in [1, 3]"""
    cases = {text: eval(text) for text in texts.replace("\n", ";").split(";")}
    cases = {text: float(value) if value >= 2**64 else value for text, value in cases.items()}
    cases |= {"2^3": 8, "1 && !0 || 0": True, "7 // 0 + 7 % 0": 0, "PI": np.pi, "-inf": -np.inf}
    check(sift, {"x": [1]}, cases | {"nan": np.nan, "[[1, 2], [3, 4.5]]": [[1, 2], [3, 4.5]]})


def test_types(sift):
    f, h, d = random(9, dtype="f4"), random(9, dtype="f2"), random(9)
    i, u, b = np.arange(-4, 5, dtype="i1"), np.arange(9, dtype="u8"), d > 0
    wide = i.astype("i8")
    cases = {
        "f * 2*pi": f * 2 * np.float32(np.pi),
        "f * (2*pi)": f * (2 * np.pi),
        "f * h": f * h,
        "h + 1": h.astype("f4") + 1,
        "f + i": f.astype("f8") + i,
        "f * b": f.astype("f8") * b,
        "f * float64(2)": f.astype("f8") * 2,
        "f * [2]": f.astype("f8") * 2,
        "f * d@scale": f * np.float64(0.1),
        "f^2 + f^0.5 + f^-1": f * f + np.sqrt(np.where(f < 0, np.nan, f)) + 1 / f,
        "i * 100": wide * 100,
        "i / 2": wide / 2,
        "i^3 + i^0": wide**3 + 1,
        "i^2.0": wide**2.0,
        "i^41": wide**41,
        "u - 1": u - np.uint64(1),
        "u + i": u + wide.astype("u8"),
        "abs(u)": u,
        "b + b": 2 * b.astype("i8"),
        "~b": ~b,
        "xor(b, i > 0)": b ^ (i > 0),
        "clip(i, -1, 2) + floor(i) + round(i) + ceil(i)": wide.clip(-1, 2) + 3 * wide,
        "where(b, i, 7)": np.where(b, wide, 7),
        "where(b, f, nan)": np.where(b, f, np.nan),
        "round(i / 2)": np.round(wide / 2),
        "int16(d * 100)": (d * 100).astype("i2"),
        "uint8(i)": i.astype("u1"),
        "uint32(i)": i.astype("u4"),
        "int64(f * 9)": (f * 9).astype("i8"),
        "float32(d)": d.astype("f4"),
        "i << 70": 0 * wide,
        "i": i,
    }
    check(sift, {"f": f, "h": h, "d": Stored(d, {"scale": 0.1}), "i": i, "u": u, "b": b}, cases)


def test_integers_compare_exactly(sift):
    u = np.uint64([0, 2**53, 2**53 + 1, 2**63, 2**64 - 1])
    i = np.int64([-1, 2**53 + 1, 2**53 + 1, 2**63 - 1, -1])
    texts = ["u == i", "u > i", "i <= u", "u != -1", "u < 2**64", "i < 2**63", "u >= 2**64 - 1"]
    texts += ["u == 9007199254740993", "i > -10**30"]
    names = {"u": u.astype(object), "i": i.astype(object)}
    check(sift, {"u": u, "i": i}, {text: eval(text, names).astype(bool) for text in texts})
    check(sift, {"u": u}, {"clip(u, -5, 5)": np.uint64([0, 5, 5, 5, 5])})
    a, thresholds = np.int16([-3, -2, 0, 2, 3]), ("2.5", "-2.5", "2.0", "-0.0", "1e300")
    texts = [f"a {sign} {at}" for sign in ("<", "<=", ">", ">=", "==") for at in thresholds]
    check(sift, {"a": a}, {text: eval(text, {"a": np.float64(a)}) for text in texts})


@pytest.mark.parametrize(("dtype", "rtol"), [("f4", 3e-7), ("f8", 6e-16)])
def test_functions(sift, dtype, rtol):
    x, y = np.linspace(0.01, 0.99, 99, dtype=dtype), random(99, dtype=dtype)
    names = [
        "abs",
        "sqrt",
        "exp",
        "log",
        "log10",
        "log2",
        "sin",
        "cos",
        "tan",
        "arcsin",
        "arccos",
        "arctan",
        "radians",
        "degrees",
    ]
    cases = {f"{name.replace('arc', 'a')}(x)": getattr(np, name)(x) for name in names}
    cases |= {"atan2(y, x)": np.arctan2(y, x), "HYPOT(x, y)": np.hypot(x, y), "x^y": x**y}
    z = np.array([np.nan, np.inf, -np.inf, 1], dtype)
    cases |= {f"{name}(z)": getattr(np, name)(z) for name in ("isnan", "isfinite", "isinf")}
    cases |= {"minimum(z, 0)": np.minimum(z, 0), "maximum(0, z)": np.maximum(0, z)}
    check(sift, {"x": x, "y": y, "z": z}, cases, rtol=rtol)


def test_indexing(sift):
    a = np.arange(7 * 5 * 6).reshape(7, 5, 6)
    texts = """a[1]; a[-1, -5, 5]; a[..., 0]; a[2:-2:2, ::-1]; a[:, None, 1]; a[None, ..., None]
        a[5:2]; a[100:-100:-3]; a[-100:100, :0]; a[::2][1:][:, 3]; (a * a[0])[3, 1:]; a[None:2,]
        a[6 // 2 - 1]; a[1:] - a[:-1]; a[:, :, 0][:, None, :] * a[0, :, 0][:, None]; a[::10**20]
        a[:1] + a[:, :, :]; a[a[0, 0, 2]]; a[: a[0, 0, 3]]"""
    cases = {text: eval(text, {"a": a}) for text in texts.replace("\n", ";").split(";")}
    check(sift, {"a": Stored(a, chunks=(3, 2, 4))}, cases)


def test_index_counts_within_the_statements_shape(sift):
    a = np.zeros((4, 6), "i8")
    out = sift(
        {"a": a},
        """let row = index(0) * 10
           whole = a + row + index(-1)
           part = (a + index())[1:, ::2]
           later = whole[2:, ::-1]""",
    )
    same(out["whole"], np.arange(4)[:, None] * 10 + np.arange(6))
    same(out["part"], np.arange(9).reshape(3, 3))
    same(out["later"], out["whole"][2:, ::-1])


@pytest.mark.ranks(1, 3)
def test_file_numbers(sift):
    lengths = [3, 0, 1, 5]
    inputs = [{"x": np.ones((n, 2))} for n in lengths]
    out = sift(inputs, "s = select file() where x[::-2, 0] > 0; n = count(x) by file()")
    same(out["s/file"], np.repeat(range(4), lengths)[::-2])
    same(out["n"], [6, 0, 2, 10])
    sift.refuses(2, ["file()", "joined"], inputs, "n = sum(x[0] * file())")


def test_membership(sift):
    ids = np.random.default_rng(0).permutation(300_000).astype("u8") + np.uint64(2**63 - 9)
    x, i = np.array([0.0, -0.0, np.nan, 0.5, 3, np.inf]), np.arange(-3, 3)
    sift.write({"ids": ids[::3], "none": np.zeros(0), "x": np.tile(x[1:4], 3)}, "sets.h5")
    cases = {
        'ids in read("sets.h5", "ids")': np.arange(300_000) % 3 == 0,
        'x in read("sets.h5", "x")': np.isin(x, x[1:4]),
        'i not in read("sets.h5", "none")': np.ones(6, bool),
        "i in ids": np.zeros(6, bool),
        "uint64(i) in i": i >= 0,
        "i in x": i == 0,
        "x in i + 3": np.isin(x, i + 3),
        "i in [-3, 2.5, 2]": np.isin(i, [-3, 2]),
        "i in []": np.zeros(6, bool),
        "i in [i[0], i[1] + 3]": np.isin(i, [-3, 1]),
    }
    check(sift, {"ids": ids, "x": x, "i": i}, cases)


def test_masked_and_packed_values(sift):
    stored = np.int16([-9, 0, 3, 50, 200])
    limits = {"_FillValue": np.int16(-9), "valid_range": np.int16([0, 100])}
    data = {
        "m": Stored(stored, limits),
        "p": Stored(stored, limits | {"scale_factor": np.float32(0.1), "add_offset": 2.0}),
        "f": Stored(stored.astype("f4"), {"missing_value": np.float32(3)}),
        "wide": Stored(np.int64([-(2**63) + 2, 2**53, -(2**60)]), {"_FillValue": -(2**63) + 2}),
    }
    masked = np.array([np.nan, 0, 3, 50, np.nan])
    cases = {
        "m": masked,
        "p": masked * np.float64(np.float32(0.1)) + 2,
        "f": np.float32([-9, 0, np.nan, 50, 200]),
        "raw(p)": stored,
        "raw(m[1:]) & 1": stored[1:].astype("i8") & 1,
        "m != 3": masked != 3,
        "int64(m) < 4": masked < 4,
        "int64(m) / 2": masked / 2,
        "wide": np.array([np.nan, 2**53, -(2**60)]),
    }
    check(sift, data, cases)
    assert sift.attributes("r0")["missing"] == 2
    odd = {"id": Stored(np.int64([-1, 2**53 + 1]), {"_FillValue": -1})}
    sift.refuses(1, ["raw(id)"], odd, "s = select id")
    same(sift(odd, "s = max(raw(id))")["s"], 2**53 + 1)


CALENDARS = [
    "standard",
    "gregorian",
    "proleptic_gregorian",
    "julian",
    "noleap",
    "365_day",
    "all_leap",
    "360_day",
]
TIMES = {
    "days since 1582-10-01": np.arange(-400, 500) * 1.25,
    "days since 0001-01-01 00:00:00": np.arange(1500) * 499.0 + np.arange(1500) % 24 / 24,
    "hours since 1900-1-1 06:30:00.0": np.arange(-9000, 1_800_000, 1777, dtype="i4"),
    "seconds since 1970-01-01T00:00:00Z": np.arange(-(2**33), 2**33, 9_999_937),
    "minutes since 2000-02-28 22:00 -06:00": np.arange(0, 5000, 7, dtype="f4"),
    "milliseconds since 2099-12-30": np.arange(0, 2**33, 9_999_937, dtype="u8"),
}


@pytest.mark.filterwarnings("ignore")
def test_calendars_agree_with_cftime(sift):
    cftime = pytest.importorskip("cftime")
    fields = {
        "year": "year",
        "month": "month",
        "day": "day",
        "dayofyear": "dayofyr",
        "hour": "hour",
    }
    data, cases = {}, {}
    for calendar in CALENDARS:
        for units, times in TIMES.items():
            name = f"t{len(data)}"
            data[name] = Stored(times, {"units": units, "calendar": calendar})
            dates = cftime.num2date(times, units, calendar)
            for function, field in fields.items():
                cases[f"{function}({name})"] = np.int64([getattr(date, field) for date in dates])
    check(sift, data, cases)


def test_missing_times(sift):
    days = Stored([0, np.nan, 40, 45], {"units": "days since 2001-01-01"})
    ticks = Stored([-(2**63), 86400 * 10**9 - 1], {"units": "nanoseconds since 2001-01-01"})
    out = sift(
        {"t": days, "n": ticks},
        """h = histogram month(t); m = max(year(t) * 100 + month(t)); s = select day(t) as d
           other = count(month(t) != 2); late = min(hour(n))""",
    )
    fill = sift.attributes("s/d")["_FillValue"]
    for name, want in {"h": [1, 2], "m": 200102, "s/d": [1, fill, 10, 15], "other": 2}.items():
        same(out[name], want, dtype="i8")
    assert (out["late"], sift.attributes("h")["missing"]) == (23, 1)


def test_exact_results_have_one_nan(sift):
    """Which NaN an operation gives depends on the device, and on the NaN that it is given."""
    bits = np.uint32([0x7FC00001, 0xFFC00000, 0x7F800000, 0x3F800000])
    job = "e = x * 0; s = select float64(x) - x as d"
    out = sift({"x": bits.view("f4")}, job, "--exact")
    same(out["e"].view("u4"), [0x7FC00000] * 3 + [0])
    same(out["s/d"].view("u8"), [0x7FF8 << 48] * 3 + [0])
