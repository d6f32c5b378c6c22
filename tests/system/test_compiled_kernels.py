"""Kernels that are compiled at run time: their results, their cache, and the fall-back.

The emulated GPU has an NVRTC of its own. Given a real one, it compiles real machine code, which its
driver then refuses; that is how spills are found without a GPU.
"""

import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest

from harness import Stored, random, read_all, same
from random_jobs.job import Job
from test_random_statements import Trial

pytestmark = pytest.mark.gpu_only
# H5SIFT_SAMPLE=SEED:COUNT compiles that many statements of one random job instead.
CHOSEN = os.environ.get("H5SIFT_SAMPLE")
SAMPLES = [tuple(map(int, CHOSEN.split(":")))] if CHOSEN else [(seed, 6) for seed in range(6)]
PASS_OVER_EMULATED_NVRTC = {"H5SIFT_EMULATED_NVRTC": 1100}  # It then seems too old.


@pytest.fixture(autouse=True)
def empty_cache(sift):
    sift.env |= {"H5SIFT_CACHE_DIR": sift.folder / "cache", "H5SIFT_KERNELS": "awaited"}


@pytest.fixture
def emulated(pytestconfig):
    if not pytestconfig.option.emulated:
        pytest.skip("only the emulated GPU can be given these properties")


def run(sift, threshold=0.25, length=3001, top=3):
    """Checks a small job. Returns the first rank's report, with the summary added."""
    x, report = random(length), sift.folder / "report.json"
    job = f"h = histogram x bins 10 from -3 to {top} where x > {threshold}"
    done = sift.attempt({"x": x}, job, "--report", report)
    assert done.returncode == 0, done.stderr
    same(read_all(sift.output)["h"], np.histogram(x[x > threshold], 10, (-3, top))[0])
    return json.loads(report.read_text())["ranks"][0] | {"summary": done.stderr}


def compiled(sift, **changes):
    """The number of kernels that a run had to compile. It must not use the interpreter."""
    rank = run(sift, **changes)
    assert rank["interpreter_reason"] is None
    assert "interpreter" not in rank["summary"]
    assert (rank["compile_seconds"] > 0) == (rank["compiled_kernels"] > 0)
    return rank["compiled_kernels"]


def interpreted(sift, words):
    rank = run(sift)
    assert words in rank["interpreter_reason"]
    assert f"interpreter, because {rank['interpreter_reason']}" in rank["summary"]


def entries(folder):
    return list(folder.rglob("*.kernel*"))


def test_only_structure_is_compiled(sift):
    assert compiled(sift) == 1
    assert compiled(sift) == 0
    assert compiled(sift, threshold=-0.7, top=4.5) == 0
    assert compiled(sift, length=7919) == 0


def kernels_of(sift, data, job):
    out, report = sift.reporting(data, job)
    return out, report["ranks"][0]["compiled_kernels"]


@pytest.fixture(params=["streamed", "resident"])
def either_source(sift, request):
    """The kernels of a file, and those that an array on the GPU would get."""
    sift.env |= {"H5SIFT_KERNELS": "compiled", "H5SIFT_STREAMED": int(request.param == "streamed")}


@pytest.mark.parametrize(
    ("statement", "counts"),
    [("histogram x", (3, 17, 1000, 20000)), ("mean(x) by x", (33, 500, 4000))],
)
def test_resident_arrays_have_a_kernel_for_each_method(sift, statement, counts):
    sift.env["H5SIFT_STREAMED"] = 0
    jobs = [f"r = {statement} bins {count} from -3 to 3" for count in counts]
    first, *others = (kernels_of(sift, {"x": random(3001, dtype="f4")}, job)[1] for job in jobs)
    assert first == 1
    assert not any(others)


def test_files_have_one_kernel_for_any_bins_and_shape(sift):
    """The tables are copied, share the memory unequally, overflow, or are not worth having."""
    cases = [(3, (2, 3), 2), (17, (900, 3), 2.5), (256, (9, 4), 9.75), (6000, (3001, 2), 1)]
    cases += [(40000, (9001, 2), 1), (300000, (40001, 2), 3), (5000, (11, 37), 3)]
    for turn, (bins, shape, least) in enumerate(cases):
        dice = np.random.default_rng(bins)
        k, x = dice.integers(-1, bins + 1, shape), dice.integers(0, 256, shape).astype("u1")
        job = f"""s = sum(x / 4) over 0 by k from 0 to {bins - 1} where x > {least}
                  h = count(x) over 0 by x from 0 to {min(bins, 256) - 1}"""
        out, kernels = kernels_of(sift, {"k": k.astype("i4"), "x": x}, job)
        assert kernels == (turn == 0)
        counted = np.where((k >= 0) & (k < bins) & (x > least), x / 4, 0)
        columns = zip(k.T.clip(0, bins - 1), counted.T, strict=True)
        same(out["s"], [np.bincount(codes, terms, bins) for codes, terms in columns])
        same(out["h"], [np.bincount(column, minlength=256)[:bins] for column in x.T])


@pytest.mark.usefixtures("either_source")
@pytest.mark.parametrize(("shape", "bins"), [((9001, 2), 7), ((9001, 2), 30000), ((5, 301), 3)])
def test_exact_sums_by_bins_equal_those_of_the_cpu(sift, shape, bins):
    """Windows rise from tile to tile, and some sums are not finite."""
    dice = np.random.default_rng(3)
    x = random(*shape) * 10.0 ** np.linspace(-150, 150, shape[0]).round()[:, None]
    x[:, 1] = random(shape[0]) * 1e-310
    k = dice.integers(-1, bins + 1, shape) // dice.choice([1, bins], shape)
    x[1:4, 0], k[1:4, 0] = [np.inf, np.nan, 0], 2
    data, by = {"x": x, "k": k}, f"over 0 by k from 0 to {bins - 1}"
    job = f"s = sum(x) {by}; v = var(x) {by}"
    sift.env |= {"H5SIFT_TILE_BYTES": 2**15, "H5SIFT_BOX_BYTES": 2**15}
    out, tallies = sift(data, job, "--exact"), sift.attributes("s")
    sift.env["H5SIFT_KERNELS"] = "alternated"
    alternated = sift(data, job, "--exact")
    sift.device = "cpu"
    want = sift(data, job, "--exact")
    for name in "sv":
        assert out[name].tobytes() == alternated[name].tobytes() == want[name].tobytes()
    for name in ("missing", "underflow", "overflow"):
        same(tallies[name], sift.attributes("s")[name])


FRAMES_JOB = """total = sum(a) over 0; top = max(a) over 0; lit = count(a > 2) over 1, 2
    rings = mean(a) over 1, 2 by hypot(index(1) - 9, index(2) - 8) bins 40 from 0.05 to 20.05
    h = histogram a bins 8 from 0 to 8; rows = select a as value where a > 4"""


def check_frames(sift, count, chunks):
    """Runs boxes of up to four chunks, which get thinner towards the end. Returns the report."""
    a = np.random.default_rng(count).poisson(1.5, (count, 18, 20)).clip(0, 7).astype("u4")
    sift.env |= {"H5SIFT_TILE_BYTES": 4 * np.prod(chunks), "H5SIFT_BOX_BYTES": 17 * np.prod(chunks)}
    out, report = sift.reporting({"a": Stored(a, chunks=chunks, compression="gzip")}, FRAMES_JOB)
    same([out["total"], out["top"]], [a.sum(0), a.max(0)])
    same(out["lit"], (a > 2).sum((1, 2)))
    same(out["h"], np.bincount(a.ravel(), minlength=8))
    same(out["rows/value"], a[a > 4])
    ring = np.digitize(np.hypot(*np.ogrid[-9:9, -8:12]), np.linspace(0.05, 20.05, 41)) - 1
    means = [a[:, ring == k].mean(1) if k in ring else np.full(count, np.nan) for k in range(40)]
    same(out["rings"], np.transpose(means), rtol=1e-15)
    return report["ranks"][0]


def test_files_do_not_wait_for_the_compiler(sift):
    """A run leaves its kernels to the next, and they serve boxes of every depth."""
    sift.env |= {"H5SIFT_KERNELS": None, "H5SIFT_FEEDERS": 2}
    runs = [check_frames(sift, 23, (1, 18, 20))]
    while runs[-1]["compiled_kernels"] > 0 and len(runs) < 5:  # One core may leave some for later.
        assert runs[-1]["compile_seconds"] > 0
        assert runs[-1]["interpreter_reason"] in (None, "its kernels were still being compiled")
        runs.append(check_frames(sift, 23, (1, 18, 20)))
    assert runs[-1]["interpreter_reason"] is None
    assert sum(run["compiled_kernels"] for run in runs) == len(entries(sift.folder / "cache")) == 5
    assert check_frames(sift, 37, (3, 18, 20))["compiled_kernels"] == 0


def test_tiles_switch_between_interpreter_and_kernels(sift):
    sift.env |= {"H5SIFT_KERNELS": "alternated", "H5SIFT_FEEDERS": 1}
    assert "still being compiled" in check_frames(sift, 23, (1, 9, 10))["interpreter_reason"]
    x = random(500, 7) * 10.0 ** np.arange(-250, 250)[:, None]
    job = "s = sum(x) over 0; at = argmax(x) over 0"
    out = sift({"x": x}, job, "--exact")
    same(out["at"], x.argmax(0))
    sift.device = "cpu"
    same(out["s"], sift({"x": x}, job, "--exact")["s"])


def test_a_damaged_entry_is_replaced(sift):
    compiled(sift)
    (entry,) = entries(sift.folder / "cache")
    entry.write_bytes(entry.read_bytes()[:-100] + b"\xee" * 100)
    assert [compiled(sift), compiled(sift)] == [1, 0]


def test_where_the_cache_is(sift):
    home, xdg = sift.folder / "home", sift.folder / "xdg"
    sift.env |= {"H5SIFT_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": home}
    assert compiled(sift) == len(entries(home / ".cache/h5sift")) == 1
    xdg.mkdir()
    (home / ".cache/h5sift").rename(xdg / "h5sift")
    sift.env["XDG_CACHE_HOME"] = xdg
    assert compiled(sift) == 0
    sift.env["XDG_CACHE_HOME"] = sift.folder / "in0.h5"  # No folder can be made in a file.
    assert compiled(sift) == 1


@pytest.mark.ranks(3)
def test_ranks_share_a_cache(sift):
    run(sift)
    assert len(entries(sift.folder / "cache")) == 1
    assert compiled(sift) == 0


def test_another_compiler_or_gpu_has_its_own_entries(emulated, sift):
    for change in ({}, {"H5SIFT_EMULATED_NVRTC": 1301}, {"H5SIFT_EMULATED_CAPABILITY": 80}):
        sift.env |= change
        assert compiled(sift) == 1


def test_auto_compiles_only_for_a_gpu_that_it_uses(sift):
    sift.device = "auto"
    assert compiled(sift) == 0
    assert not (sift.folder / "cache").exists()
    sift.env |= {"H5SIFT_MIX": 1, "H5SIFT_TILE_BYTES": 4096}
    assert compiled(sift) > 0


def test_without_nvrtc(sift):
    sift.env["H5SIFT_NVRTC"] = sift.folder / "absent.so"
    interpreted(sift, "H5SIFT_NVRTC")
    sift.env["H5SIFT_KERNELS"] = "compiled"
    sift.refuses(1, ["H5SIFT_NVRTC"], {"x": random(9)}, "s = sum(x)")
    sift.env |= {"H5SIFT_NVRTC": None, "H5SIFT_KERNELS": "interpreted"}
    interpreted(sift, "H5SIFT_KERNELS")


def test_thousands_of_statements_are_interpreted(sift):
    x = np.arange(50)
    job = "\n".join(f"s{k} = sum(x * {k + 2})" for k in range(2000))
    out, report = sift.reporting({"x": x}, job)
    same([out[f"s{k}"] for k in range(2000)], x.sum() * np.arange(2, 2002))
    assert report["ranks"][0]["compiled_kernels"] == 0
    assert "too many statements" in report["ranks"][0]["interpreter_reason"]


def use_real_nvrtc(sift):
    sift.env |= PASS_OVER_EMULATED_NVRTC
    if "not found" in run(sift)["interpreter_reason"]:
        pytest.skip("needs NVRTC")


def test_a_driver_that_refuses_the_code(emulated, sift):
    use_real_nvrtc(sift)
    interpreted(sift, "the driver cannot load")


def run_sample(sift, seed, count, keep):
    """Checks some statements of a random job against NumPy, and returns the report."""
    job, sift.seconds = Job(seed), 600
    sift.env["H5SIFT_STREAMED"] = int(seed % 4 in (0, 3))  # Arrays on a GPU get other variants.
    results = [name for name, statement in job.statements.items() if statement.expected]
    chosen = job.dice.shuffled(results)[:count]
    trial = Trial(sift, job, keep)
    report = trial.run(job.needed(" ".join(chosen)), replace(job.setting, ranks=1), "job.sift")
    trial.finish()
    return report["ranks"][0]


@pytest.mark.parametrize(("seed", "count"), SAMPLES)
def test_random_statements_compiled(sift, seed, count, tmp_path_factory):
    sift.env |= {"H5SIFT_KERNELS": "compiled", "H5SIFT_EMULATED_SHARED_KIB": (227, 64)[seed % 2]}
    assert run_sample(sift, seed, count, tmp_path_factory)["compiled_kernels"] > 0


@pytest.mark.parametrize(
    ("capability", "shared_kib", "seed"), [(75, 64, 6), (75, 64, 7), (90, 227, 8), (90, 227, 9)]
)
def test_no_kernel_spills(emulated, sift, capability, shared_kib, seed, tmp_path_factory):
    dump = tmp_path_factory.mktemp("kernels")
    sift.env |= {"H5SIFT_EMULATED_CAPABILITY": capability, "H5SIFT_EMULATED_SHARED_KIB": shared_kib}
    sift.env["H5SIFT_KERNEL_DUMP"] = dump
    use_real_nvrtc(sift)
    sift.env["H5SIFT_KERNELS"] = "attempted"
    rank = run_sample(sift, seed, 6, tmp_path_factory)
    logs = list(dump.glob("*.log"))
    assert len(logs) > rank["compiled_kernels"] > 0
    for log in logs:
        text = log.read_text()
        spills = re.findall(r"(\d+) bytes spill", text)
        assert f"for 'sm_{capability}'" in text, f"{log}:\n{text}"
        assert set(spills) == {"0"}, f"{log}:\n{text}"


def test_large_tables_of_float32_sums(sift):
    """Such sums are kept in fixed point, which must lose neither large nor small values."""
    sift.env |= {"H5SIFT_KERNELS": "compiled", "H5SIFT_STREAMED": 0}
    dice, n = np.random.default_rng(1), 40000
    k = np.where(dice.random(n) < 0.5, 7, dice.integers(-5, 20005, n)).astype("i4")
    # The sums of bin 7 are so far above the first values that they wrap around.
    x = np.where(k == 7, 2.0**20, 1) * dice.uniform(1, 2, n)
    x[:20000] = dice.uniform(1, 2, 20000)
    wild = dice.normal(size=n) * 10.0 ** dice.integers(-44, 37, n)
    arrays = {"k": k, "up": x.astype("f4"), "down": -x.astype("f4"), "wild": wild.astype("f4")}
    names = ("up", "down", "wild")
    job = "\n".join(f"sum_{name} = sum({name}) by k from 0 to 19999" for name in names)
    out = sift(arrays, job)
    inside = (k >= 0) & (k < 20000)
    for name in names:
        values = arrays[name][inside].astype("f8")
        want, sizes = (np.bincount(k[inside], v, 20000) for v in (values, abs(values)))
        assert np.all(abs(out[f"sum_{name}"] - want) <= 1e-12 * sizes)


@pytest.mark.parametrize("spread", [0, 9])
def test_large_tables_round_the_squares_of_weights(sift, spread):
    """Bins whose weights are far below or above the usual ones must be as accurate as any."""
    sift.env |= {"H5SIFT_KERNELS": "compiled", "H5SIFT_STREAMED": 0}
    dice, n = np.random.default_rng(1), 60000
    k = np.where(dice.random(n) < 0.5, 7, dice.integers(0, 9000, n)).astype("i4")
    k[:20000] = dice.integers(8, 9000, 20000)
    w = dice.uniform(1, 2, n) * np.where(k == 7, 50, np.choose(k % 20 // 17, [1, 1e-4]))
    w[k == 100], w[k == 101], w[k == 102] = 0, 1e30, 1e-30
    w = np.float32(w * 2.0 ** dice.uniform(-spread, spread, n))
    out = sift({"k": k, "w": w}, "h = histogram k from 0 to 8999 weight w")
    for name, terms in (("h", w.astype("f8")), ("h_sumw2", w.astype("f8") ** 2)):
        np.testing.assert_allclose(out[name], np.bincount(k, terms, 9000), 1e-13)


@pytest.mark.usefixtures("either_source")
@pytest.mark.parametrize("bins", [40, 900])
def test_bins_that_come_in_runs(sift, bins):
    x, time = random(1000 * 37).reshape(1000, 37).astype("f8"), np.arange(1000.0)[:, None]
    x[::7, ::3] = np.nan
    time[500:520] = time[100:120]
    job = f"m = mean(x) over 0 by time bins {bins} from 45 to 945"
    out = sift({"x": x, "time": time}, job)
    edges = np.linspace(45, 945, bins + 1)
    for column, got in zip(x.T, out["m"], strict=True):
        valid = ~np.isnan(column)
        sums, counts = (
            np.histogram(time[valid, 0], edges, weights=w)[0] for w in (column[valid], None)
        )
        np.testing.assert_allclose(got, sums / np.where(counts, counts, np.nan), 1e-12, 1e-12)


@pytest.mark.usefixtures("either_source")
@pytest.mark.parametrize(
    ("statistic", "width", "bins"),
    [("sum", 56, 40), ("mean", 53, 40), ("sum", 56, 7680), ("sum", 56, 30720)],
)
def test_bins_common_to_all_frames(sift, statistic, width, bins):
    """Some pixels have no ring, and the sums carry in both directions."""
    frames = np.random.default_rng(2).integers(-(2**31), 2**31, (11, 37, width)).astype("i4")
    frames[:, ::2] //= 2**29
    radius = "sqrt((index(1) - 15)^2 + (index(2) - 20)^2)"
    job = f"r = {statistic}(a) over 1, 2 by {radius} bins {bins} from 4.5 to 34.5 where a != 1"
    got = sift({"a": frames}, job)["r"]
    i, j = np.ogrid[-15:22, -20 : width - 20]
    rings = np.digitize(np.sqrt(i * i + j * j), np.linspace(4.5, 34.5, bins + 1)) - 1
    for a, frame in zip(frames, got, strict=True):
        counts = (rings >= 0) & (rings < bins) & (a != 1)
        want = np.bincount(rings[counts], a[counts], bins)
        want /= np.bincount(rings[counts], None, bins) if statistic == "mean" else 1
        np.testing.assert_allclose(frame, want, 1e-15)
    same(sift.attributes("r")["underflow"], [((rings < 0) & (frames != 1)).sum()])


def test_listed_edges_of_any_number(sift):
    sift.env["H5SIFT_KERNELS"] = "compiled"
    x = np.append(np.arange(-2, 5000, 0.5), [np.nan, np.inf, -np.inf])
    lists = {f"h{bins}": np.arange(bins + 1) ** 2 for bins in (1, 3, 16, 17, 70)}
    job = "\n".join(f"{name} = histogram x edges {at.tolist()}" for name, at in lists.items())
    out = sift({"x": x}, job)
    for name, edges in lists.items():
        same(out[name], np.histogram(x[np.isfinite(x)], edges)[0])
