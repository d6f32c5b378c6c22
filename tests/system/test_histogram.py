"""Histograms of one dimension: each value lands in the bin that the written edges say."""

import numpy as np
import pytest

from harness import Stored, random, same, same_results

pytestmark = [pytest.mark.gpu, pytest.mark.ranks]


def counts(values, bins, low, high):
    return np.histogram(values[np.isfinite(values)].astype("f8"), np.linspace(low, high, bins + 1))[
        0
    ]


def left_out(sift, name):
    attributes = sift.attributes(name)
    return [np.ravel(attributes[key])[0] for key in ("underflow", "overflow", "missing")]


@pytest.mark.parametrize(
    ("bins", "low", "high"), [(10, 0.9, 1.1), (1000, -3, 7), (333, 1e9, 1e9 + 1), (7, -1e30, 3e30)]
)
def test_values_at_the_edges(sift, bins, low, high):
    edges = np.linspace(low, high, bins + 1)
    data = {}
    for name, at in (("x", edges), ("y", edges.astype("f4"))):
        around = [at, np.nextafter(at, -np.inf), np.nextafter(at, np.inf)]
        data[name] = np.concatenate([*around, at.dtype.type([np.nan, np.inf, -np.inf])])
    job = (f"h{name} = histogram {name} bins {bins} from {low} to {high}" for name in data)
    out = sift(data, "\n".join(job))
    for name, values in data.items():
        wide = values.astype("f8")
        same(out[f"h{name}_edges_0"], edges)
        same(out[f"h{name}"], counts(values, bins, low, high), dtype="i8")
        same(left_out(sift, f"h{name}"), [np.sum(wide < low), np.sum(wide > high), 1])


@pytest.mark.parametrize("tile_bytes", [None, 16384])
def test_any_number_of_bins(sift, tile_bytes):
    """The counts straddle a core's caches and a GPU's shared memory."""
    sift.env["H5SIFT_TILE_BYTES"] = tile_bytes
    x, sizes = random(200_003, dtype="f4"), (1, 2, 255, 4096, 12_289, 58_113, 1_000_003)
    job = (f"h{n} = histogram x bins {n} from -3 to 2.5" for n in sizes)
    out = sift({"x": x}, "\n".join(job), "--threads", 3)
    same_results(out, {f"h{n}": counts(x, n, -3, 2.5) for n in sizes})


def test_integers(sift):
    labels = np.random.default_rng(0).integers(0, 2**16, 100_003)
    data = {"a": np.int16([-32768, 0, 32766]), "b": np.int8([-60, -1, 10, 63])}
    data |= {"c": labels.astype("u1"), "d": labels.astype(">u2"), "e": labels - 30_000}
    job = """p = histogram a bins 100 from -32768 to 32767; q = histogram b bins 4 from -60 to 64
             r = histogram c from 0 to 255; s = histogram d from 0 to 65535
             t = histogram e from -5 to 20"""
    out = sift(data, job)
    same(np.flatnonzero(out["p"]), [0, 50, 99])
    want = {"q": [1, 1, 1, 1], "r": np.bincount(data["c"]), "t_edges_0": np.arange(-5.5, 21)}
    want |= {"s": np.bincount(labels, minlength=2**16), "t": counts(data["e"], 26, -5.5, 20.5)}
    same_results(out, want)


def test_where_decides_what_is_counted_as_left_out(sift):
    x, keep = random(70_001), random(70_001, seed=1) > 0
    x[::97] = np.nan
    out = sift({"x": x, "keep": keep}, "h = histogram x bins 9 from -1 to 2 where keep")
    kept = x[keep]
    same(out["h"], counts(kept, 9, -1, 2))
    same(left_out(sift, "h"), [np.sum(kept < -1), np.sum(kept > 2), np.isnan(kept).sum()])


def test_packed_values(sift):
    packed = np.random.default_rng(0).integers(-20_000, 20_000, (9, 101, 77)).astype("i2")
    packed[:, ::10, 3] = -32767
    attrs = {"scale_factor": 0.002, "add_offset": 270.0, "_FillValue": np.int16(-32767)}
    stored = Stored(packed, attrs, chunks=(1, 60, 40), compression="gzip", shuffle=True)
    out = sift({"t": stored}, "h = histogram t bins 512 from 240 to 300; m = mean(t) over 0")
    kelvin = np.where(packed == -32767, np.nan, packed * 0.002 + 270.0)
    same_results(out, {"h": counts(kelvin, 512, 240, 300), "m": kelvin.mean(0)}, rtol=1e-13)
    same(left_out(sift, "h"), [np.sum(kelvin < 240), np.sum(kelvin > 300), 99])


@pytest.mark.unsanitized
def test_float32_keeps_counting(sift):
    ones = Stored(None, shape=(20_000_000, 2), dtype="f4", chunks=(500_000, 2), fillvalue=1)
    out = sift({"x": ones}, "m = mean(x) over 0; h = histogram x bins 2 from 0 to 4")
    same_results(out, {"m": [1, 1], "h": [40_000_000, 0]})
