"""The job files in inputs/, each on generated files with the layout that its field uses."""

import h5py
import numpy as np
import pytest

from harness import ROOT, Stored, random, read_all, same

pytestmark = [pytest.mark.gpu, pytest.mark.ranks(1, 3)]


def run(sift, job, *arguments):
    sift.succeeds(*arguments, "-f", ROOT / "inputs" / job, "-o", sift.output)
    return read_all(sift.output)


def binned(values, edges):
    """Each value's bin, or -1."""
    inside = (values >= edges[0]) & (values <= edges[-1])
    return np.where(inside, np.searchsorted(edges[1:-1], values, "right"), -1)


def write_dump(sift, iteration, count):
    group = f"data/{iteration}/particles/electrons/"
    rng = np.random.default_rng(iteration)
    columns = {
        "id": rng.permutation(3000)[:count].astype("u8") + np.uint64(2**63),
        "weighting": rng.random(count),
        "position/z": rng.random(count, "f4"),
        "momentum/z": rng.lognormal(4, 2, count),
    }
    unit = {"unitSI": 9.109e-31 * 2.998e8}
    stored = {group + name: Stored(data, unit) for name, data in columns.items()}
    with h5py.File(sift.write(stored, f"openpmd_{iteration}.h5"), "r+") as file:
        file.create_group(group + "mass").attrs.update(value=9.109e-31, shape=np.uint64([count]))
    return columns


def test_particles_and_their_tracks(sift):
    dumps = [write_dump(sift, *dump) for dump in ((0, 2500), (50, 1), (100, 2999))]
    group = ("--group", "/data/*/particles/electrons")
    sift.output = sift.folder / "beam.h5"
    out = run(sift, "particles.sift", "openpmd_*.h5", *group)
    unit, edges = 9.109e-31 * 2.998e8, out["spectra_edges_1"]
    uz = [dump["momentum/z"] * unit / unit for dump in dumps]
    weights = [dump["weighting"] for dump in dumps]
    spectra = [np.histogram(u, edges, weights=w)[0] for u, w in zip(uz, weights, strict=True)]
    same(out["spectra"], spectra, atol=1e-10)
    fast = np.concatenate(uz) > 200
    for column, name in (("id", "id"), ("z", "position/z")):
        same(out[f"fast/{column}"], np.concatenate([dump[name] for dump in dumps])[fast])

    sift.output = sift.folder / "earlier.h5"
    earlier = run(sift, "track.sift", "openpmd_0.h5", *group)
    tracked = np.isin(dumps[0]["id"], out["fast/id"])
    same(earlier["beam/id"], dumps[0]["id"][tracked], dtype="u8")
    same(earlier["beam/z"], dumps[0]["position/z"][tracked], dtype="f4")
    same(earlier["beam/mass"], np.full(tracked.sum(), 9.109e-31))


def test_halo(sift):
    count, box, centre = 12_000, 25_000.0, np.array([7300, 24500, 21300])
    gas = {
        "Coordinates": ((centre + 700 * random(count, 3)) % box).astype("f4"),
        "Velocities": 100 * random(count, 3, dtype="f4", seed=1),
        "Density": 10 ** (2 * random(count, dtype="f4") - 5),
        "InternalEnergy": 10 ** (random(count, dtype="f4", seed=1) + 3),
        "Masses": abs(random(count, dtype="f4", seed=2)),
        "ParticleIDs": np.arange(count, dtype="u8"),
    }
    filters = {"compression": "gzip", "shuffle": True, "fletcher32": True}
    for k, rows in enumerate(
        np.split(np.arange(count), [*range(900, 6000, 1000), 5900, 7000, 8000, 9000])
    ):
        part = {f"PartType0/{name}": Stored(x[rows], **filters) for name, x in gas.items()}
        with h5py.File(sift.write(part if len(rows) else {}, f"snap.{k}.hdf5"), "r+") as file:
            file.create_group("Header").attrs["BoxSize"] = box
    out = run(sift, "halo.sift", "snap.*.hdf5", "--group", "PartType0", "--skip-absent")

    d = (gas["Coordinates"] - centre + box / 2) % box - box / 2
    r = np.sqrt(d[:, 0] ** 2 + d[:, 1] ** 2 + d[:, 2] ** 2)
    edges = [out["phases_edges_0"], out["phases_edges_1"]]
    wide = [gas[name].astype("f8") for name in ("Density", "InternalEnergy", "Masses")]
    same(out["phases"], np.histogram2d(wide[0], wide[1], edges, weights=wide[2])[0], rtol=1e-12)
    shell, speed = binned(r, out["profile_edges_0"]), gas["Velocities"][:, 2].astype("f8")
    profile = [speed[shell == k].std() if k in shell else np.nan for k in range(50)]
    same(out["profile"], profile, rtol=1e-12)
    same(out["halo/Coordinates"], gas["Coordinates"][r < 500], dtype="f4")
    same(out["halo/ParticleIDs"], gas["ParticleIDs"][r < 500])


def write_season(netcdf, path, season):
    with netcdf.Dataset(path, "w") as file:
        axes = {"time": np.arange(15) * 6 + 3, "latitude": np.linspace(88, -88, 37)}
        for name, values in (axes | {"longitude": np.arange(72) * 5}).items():
            file.createDimension(name, None if name == "time" else len(values))
            file.createVariable(name, "f8", (name,))[:] = values
        start = f"{2001 + season // 4}-{1 + 3 * (season % 4):02}-01"
        file["time"].setncatts({"units": f"days since {start}", "calendar": "360_day"})
        file["latitude"].units = "degrees_north"
        sp = file.createVariable("sp", "i2", (*axes, "longitude"), zlib=True, fill_value=-32767)
        sp.set_auto_maskandscale(False)
        sp.setncatts({"units": "Pa", "scale_factor": 0.7 + season, "add_offset": 9e4 - season})
        packed = (random(15, 37, 72, seed=season) * 3000).astype("i2")
        sp[:] = np.where(packed > 5000, -32767, packed)


def test_climate(sift):
    netcdf, xarray = pytest.importorskip("netCDF4"), pytest.importorskip("xarray")
    paths = [sift.folder / f"era5_{season}.nc" for season in range(6)]
    for season, path in enumerate(paths):
        write_season(netcdf, path, season)
    run(sift, "climate.sift", "era5_*.nc")
    sp = xarray.concat([xarray.load_dataset(path).sp for path in paths], "time")
    out = xarray.load_dataset(sift.output)
    climatology = sp.groupby("time.month").mean().transpose(..., "month")
    xarray.testing.assert_allclose(out.climatology, climatology, rtol=1e-13)
    weighted = sp.weighted(np.cos(np.radians(sp.latitude))).mean(("latitude", "longitude"))
    xarray.testing.assert_allclose(out["global"], weighted, rtol=1e-13)
    assert (out.climatology.units, out.latitude.units) == ("Pa", "degrees_north")


def test_detector(sift):
    plugin = pytest.importorskip("hdf5plugin")
    rng = np.random.default_rng(0)
    frames = rng.poisson(rng.choice([1, 4], (11, 1, 1)), (11, 140, 170)).astype("u2")
    frames[:, rng.random((140, 170)) < 0.01] = 65535
    mask = rng.choice(np.uint32([0, 0, 0, 2, 0x10000]), (140, 170))
    master = sift.write({"entry/instrument/detector/detectorSpecific/pixel_mask": mask})
    with h5py.File(master, "r+") as file:
        for k, part in enumerate(np.split(frames, [4, 8])):
            stored = Stored(part, chunks=(1, 140, 170), **plugin.Bitshuffle())
            name = sift.write({"data": stored}, f"frames{k}.h5").name
            file[f"entry/data/data_{k:06}"] = h5py.ExternalLink(name, "data")
    out = run(sift, "detector.sift", master)

    good = ((mask & 0xFFFF) == 0) & (frames != 65535)
    rows, columns = np.indices(mask.shape)
    ring = binned(np.hypot(rows - 1081, columns - 1034), out["radial_edges_0"])
    lit = ((frames > 10) & good).sum((1, 2))
    same(out["image"], (frames * good).sum(0))
    for frame, kept, radial in zip(frames, good, out["radial"], strict=True):
        counts = np.bincount(ring[kept], minlength=1000)
        sums = np.bincount(ring[kept], frame[kept], 1000)
        same(radial, sums / np.where(counts, counts, np.nan), rtol=1e-15)
    same(out["lit"], lit)
    assert 0 < (lit > 50).sum() < len(lit)
    same(out["hits/I"], frames[lit > 50], dtype="u2")


@pytest.mark.parametrize("layout", ["table", "columns"])
def test_events(sift, layout):
    fields = [("TDCcount", "u1"), ("energy", "f8"), ("name", "S7"), ("pressure", "f4")]
    table = np.zeros(5003, fields)
    table["TDCcount"], table["name"] = np.arange(5003) % 11, np.arange(5003).astype("S7")
    table["energy"], table["pressure"] = np.exp(2 * random(5003)), random(5003, seed=1)
    stored = {"detector/readout": Stored(table, chunks=(100,), compression="gzip")}
    if layout == "columns":
        stored = {f"detector/readout/{name}": table[name][:, None] for name, _ in fields}
    out = run(sift, "events.sift", sift.write(stored), "--group", "/detector/readout")

    early = table[table["TDCcount"] < 5]
    weights = early["pressure"].astype("f8")
    spectrum = np.histogram(early["energy"], [0, 1, 1.5, 2, 3, 5], weights=weights)[0]
    same(out["spectrum"], spectrum, atol=1e-10)
    for name, dtype in fields:
        same(out[f"skim/{name}"], early[name][early["energy"] > 10], dtype=dtype)
