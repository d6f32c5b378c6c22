"""Each chunk is decoded about once, whatever the slices, shifts, chunk shapes and budget, and
--explain predicts how much that is. H5SIFT_DECODING_SEEDS=FIRST:END tries other seeds."""

import errno
import os
import re
from dataclasses import dataclass

import h5py
import numpy as np
import pytest

from faults import shim
from harness import Stored, same, same_results

SEEDS = range(*map(int, os.environ.get("H5SIFT_DECODING_SEEDS", "0:24").split(":")))
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20}


def whole_numbers(*shape, seed=0):
    """Their sums are exact, in any order."""
    return np.random.default_rng(seed).integers(0, 8, shape).astype("f4")


def packed(values, chunks):
    return Stored(values, chunks=chunks, compression="lzf")


def predicted_bytes(plan):
    number, unit = re.search(r"decodes about ([\d.]+) (\w+)", plan).groups()
    return float(number) * UNITS[unit]


def run(sift, inputs, statements, *options):
    """Returns the results, the bytes that all ranks decoded, and what --explain said."""
    results, report = sift.reporting(inputs, statements, *options)
    assert report["ranks"][0]["passes"] == 1
    plan = sift.attempt(inputs, statements, "--explain", *options).stdout
    decoded = sum(rank["decoded_bytes"] for rank in report["ranks"])
    assert 1 / 1.5 <= predicted_bytes(plan) / decoded <= 1.5, (decoded, statements, plan)
    return results, decoded, plan


@dataclass
class Dataset:
    """Remembers which of its elements the statements read."""

    name: str
    values: np.ndarray
    chunks: tuple
    read: np.ndarray

    def take(self, slices):
        self.read[slices] = True
        text = (
            ":".join("" if n is None else str(n) for n in (s.start, s.stop, s.step)) for s in slices
        )
        return f"{self.name}[{', '.join(text)}]", self.values[slices].astype("f8")

    def needed_bytes(self, files):
        """Of the chunks that hold anything that is read. Each file has its own grid."""
        count = 0
        for piece in np.array_split(self.read, files):
            touched = piece
            for axis, length in enumerate(self.chunks):
                touched = np.logical_or.reduceat(
                    touched, range(0, touched.shape[axis], length), axis
                )
            count += touched.sum()
        return count * np.prod(self.chunks) * self.values.itemsize


class Job:
    """A few random statements of one kind, over two datasets that are chunked at random."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.files = self.pick(1, 1, 3)
        self.shape = (3 * self.pick(20, 33, 50), self.pick(48, 61, 80), self.pick(64, 75))
        self.a, self.b = (self.dataset(name, seed) for name in "ab")
        self.statements, self.expected = [], {}
        kinds = (self.regions, self.shifts, self.pairs, self.medians)
        kinds[seed % len(kinds)]()

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def dataset(self, name, seed):
        steps, rows, columns = self.shape[0] // self.files, *self.shape[1:]
        box = (self.pick(3, 7, 16), self.pick(10, 16, rows), self.pick(16, 25, columns))
        chunks = self.pick((1, rows, columns), (steps, 8, 8), (steps, 1, columns), box, box)
        values = whole_numbers(*self.shape, seed=seed + ord(name))
        return Dataset(name, values, chunks, np.zeros(self.shape, bool))

    def inputs(self):
        return [
            {
                d.name: packed(np.array_split(d.values, self.files)[k], d.chunks)
                for d in (self.a, self.b)
            }
            for k in range(self.files)
        ]

    def counts(self):
        return [self.pick(n, n - 1, n // 2, n // 3) for n in self.shape]

    def slices(self, counts):
        def along(count, extent):
            step = self.pick(1, 1, 1, 1, -1, min(extent // count, 3))
            span = (count - 1) * abs(step) + 1
            first = int(self.random.integers(extent - span + 1))
            if step > 0:
                return slice(first, first + span, step)
            return slice(first + span - 1, first - 1 if first else None, step)

        return tuple(map(along, counts, self.shape))

    def reduce(self, text, values, statistic="sum", over=None):
        over = over or self.pick((0,), (1, 2), (0, 1, 2), (2,))
        name = f"r{len(self.statements)}"
        self.statements.append(f"{name} = {statistic}({text}) over {', '.join(map(str, over))}")
        self.expected[name] = getattr(np, statistic)(values, over)

    def regions(self):
        for _ in range(self.pick(2, 6, 20)):
            self.reduce(*self.a.take(self.slices(self.counts())))

    def shifts(self):
        counts = self.counts()
        texts, values = zip(*(self.a.take(self.slices(counts)) for _ in range(self.pick(2, 3, 5))))
        self.reduce(" * ".join(texts), np.prod(values, 0))

    def pairs(self):
        for _ in range(self.pick(1, 1, 4)):
            counts = self.counts()
            (a, x), (b, y) = (d.take(self.slices(counts)) for d in (self.a, self.b))
            self.reduce(f"{a} * {b}", x * y)
        self.statements.append(f"difference = {a} - {b}")
        self.expected["difference"] = x - y

    def medians(self):
        self.reduce(*self.a.take(self.slices(self.counts())), "median", self.pick((0,), (1,)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_slices_are_decoded_as_predicted(sift, seed):
    job = Job(seed)
    sift.ranks = 5 if seed % 9 == 8 else 1
    sift.env["H5SIFT_TILE_BYTES"] = job.pick(None, 4096, 30_000)
    sift.env["H5SIFT_WINDOW_BYTES"] = job.pick(None, 50_000)
    options = ["--memory", job.pick("2M", "4M", "8M", "1G"), "--threads", job.pick(1, 3)]
    results, decoded, plan = run(sift, job.inputs(), "\n".join(job.statements), *options)
    for name, values in job.expected.items():
        same(results[name], values)
    needed = sum(dataset.needed_bytes(job.files) for dataset in (job.a, job.b))
    assert needed <= decoded <= 2.5 * needed, plan


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
def test_regions_share_windows_of_a_dataset_that_exceeds_the_budget(sift):
    t = whole_numbers(180, 96, 128)
    statements = [f"r{k} = sum(t[:, {k}:{2 * k + 9}, {k}:]) over 1, 2" for k in range(12)]
    statements.append("s = select t[:, 3, :] as t where t[:, 3, :] > 6")
    inputs = {"t": packed(t, (1, 96, 128))}
    results, decoded, plan = run(
        sift, inputs, ";".join(statements), "--memory", "8M", "--threads", 2
    )
    for k in range(12):
        same(results[f"r{k}"], t[:, k : 2 * k + 9, k:].sum((1, 2), "f8"))
    same(results["s/t"], t[:, 3][t[:, 3] > 6])
    assert decoded <= 1.2 * t.nbytes and "cached" in plan


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("rows", [40, 20])
def test_modules_with_gaps_between_them_are_decoded_once(sift, rows):
    layout = h5py.VirtualLayout((9, 87, 133), "i2")
    a = np.zeros(layout.shape, "i2")
    with h5py.File(sift.folder / "in.h5", "w") as file:
        for k, (y, x) in enumerate([(0, 0), (0, 69), (47, 2), (45, 69)]):
            place = np.s_[:, y : y + 40, x : x + 64]
            a[place] = whole_numbers(9, 40, 64, seed=k)
            layout[place] = h5py.VirtualSource(
                file.create_dataset(f"m{k}", data=a[place], chunks=(1, rows, 64), compression=1)
            )
        file.create_virtual_dataset("a", layout, fillvalue=0)
    sift.env["H5SIFT_TILE_BYTES"] = 1
    results, decoded, _ = run(sift, sift.folder / "in.h5", "s = sum(a) over 0", "--threads", 3)
    same(results["s"], a.sum(0))
    assert decoded == 4 * a[place].nbytes


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
def test_crossed_chunks_meet_through_scratch(sift):
    t = whole_numbers(200, 96, 128)
    inputs = {"maps": packed(t, (1, 96, 128)), "series": packed(t[::-1], (200, 8, 8))}
    statement = "r = sum(abs(maps - series)) over 0"
    results, decoded, plan = run(sift, inputs, statement, "--memory", "4M", "--threads", 2)
    same(results["r"], abs(t - t[::-1]).sum(0, "f8"))
    assert decoded == 2 * t.nbytes and plan.count("staged") == 1


@pytest.mark.ranks(1, 3)
def test_slabs_of_quantiles_read_a_copy(sift):
    sift.env["H5SIFT_CELL_BYTES"] = 0
    t = whole_numbers(9, 96, 128)
    attributes = {"valid_max": np.float32(t.max() - 1)}
    inputs = {"t": Stored(t, attributes, chunks=(1, 96, 128), compression="gzip")}
    results, report = sift.reporting(inputs, "m = quantile(t[:, ::-1], 1) over 0", "--memory=1M")
    same(results["m"], np.where(t < t.max(), t, -np.inf).max(0)[::-1])
    assert sift.attributes("m")["missing"] == np.sum(t == t.max())
    assert sum(rank["decoded_bytes"] for rank in report["ranks"]) <= 1.5 * t.nbytes


def run_in_passes(sift, inputs, statements, *options):
    """Returns the results and the bytes that all ranks decoded, which --explain must foretell."""
    results, report = sift.reporting(inputs, statements, *options)
    plan = sift.attempt(inputs, statements, "--explain", *options).stdout
    decoded = sum(rank["decoded_bytes"] for rank in report["ranks"])
    assert 1 / 1.5 <= predicted_bytes(plan) / decoded <= 1.5, (decoded, plan)
    return results, decoded


def daily(steps):
    days = {"units": "days since 2000-01-01", "calendar": "360_day"}
    return Stored(np.arange(steps, dtype="f8")[:, None, None], days)


@pytest.mark.ranks(1, 3)
def test_batches_of_periods_share_a_copy_of_time_series(sift):
    t = whole_numbers(360, 40, 96)
    inputs = {"t": packed(t, (360, 8, 8)), "time": daily(360)}
    job = "s = sum(t) over 0 by monthly(time); m = max(t) over 0 by monthly(time) where t < 7"
    results, decoded = run_in_passes(sift, inputs, job, "--memory=1M")
    months = t.reshape(12, 30, 40, 96)
    same(results["s"], months.sum(1, "f8"))
    same(results["m"], np.where(months < 7, months, 0).max(1))
    assert decoded == t.nbytes


@pytest.mark.ranks(1, 3)
def test_batches_of_keys_read_copies(sift):
    keys = np.random.default_rng(0).permutation(120_000) // 2 * 1001
    x = whole_numbers(len(keys))
    inputs = {"k": packed(keys, (5000,)), "x": packed(x, (5000,))}
    results, report = sift.reporting(inputs, "s = sum(x) by unique(k)", "--memory=1M")
    same(results["s"], np.bincount(keys // 1001, x))
    same(results["s_keys_0"], np.unique(keys))
    assert report["ranks"][0]["passes"] > 6
    assert sum(rank["decoded_bytes"] for rank in report["ranks"]) == 2 * keys.nbytes + x.nbytes


@pytest.mark.ranks(1, 2)
@pytest.mark.parametrize(
    "job",
    [
        "r = sum(t[day from 10 to 19])",
        "r = sum(t) where index(0) in chosen",
        "last = argmax(chosen); r = sum(t[last:last + 10])",
    ],
)
def test_the_plan_reads_the_small_arrays_that_it_depends_on(sift, job):
    t = whole_numbers(100, 40, 300)
    path = sift.write({"t": packed(t, (1, 40, 300)), "chosen": np.arange(0, 100, 10)})
    with h5py.File(path, "r+") as file:
        for axis, name in enumerate(("day", "y", "x")):
            file[name] = np.arange(t.shape[axis])
            file[name].make_scale(name)
            file["t"].dims[axis].attach_scale(file[name])
    assert run_in_passes(sift, path, job)[1] == t[:10].nbytes


@pytest.mark.parametrize(
    "job", [["r = sum(maps - series)"], ["r = median(maps) over 0", "--explain"]], ids=str
)
def test_a_warning_where_a_copy_has_no_room(sift, job):
    t = whole_numbers(40, 96, 128)
    source = sift.write({"maps": packed(t, (1, 96, 128)), "series": packed(t, (40, 8, 8))})
    for folder, warnings in ((".", 0), ("absent", 1)):
        sift.env |= {"TMPDIR": sift.folder / folder, "H5SIFT_CELL_BYTES": 0}
        done = sift.succeeds(source, "-e", *job, "--memory=1M", "--threads=1")
        assert done.stderr.count("decoded many times") == warnings


@pytest.mark.ranks(1, 2)
def test_a_full_disk_names_the_folder_of_a_staged_copy(sift):
    (sift.folder / "small").mkdir()
    sift.env |= shim("write", 1, sift.ranks - 1, errno.ENOSPC) | {"H5SIFT_DECODE": "staged"}
    inputs = {"t": packed(whole_numbers(16, 96, 128), (1, 96, 128))}
    options = ("--memory", "1M", "--scratch", "small")
    sift.refuses(1, ["scratch file in small", "no space"], inputs, "r = sum(t)", *options)


@pytest.mark.ranks(3)
def test_one_rank_decodes_a_chunk_that_exceeds_the_budget(sift):
    x = whole_numbers(600, 1000)
    inputs = {"x": Stored(x, chunks=x.shape, compression="gzip", compression_opts=1)}
    results, decoded, _ = run(sift, inputs, "r = sum(x) over 0", "--memory", "8M")
    same(results["r"], x.sum(0, "f8"))
    assert decoded == x.nbytes


def test_every_way_gives_the_same_results(sift):
    t = whole_numbers(40, 30, 20)
    inputs = {"t": packed(t, (7, 8, 9))}
    statements = """d = t[1:] - t[:-1]; a = t - t[0]; far = shift(t, 0, 50); near = shift(t, 1, -3)
        r = rolling_sum(t, 0, 9); back = sum(t[::-3] * t[::3]) over 1; none = sum(t[:0]) over 0"""
    expected = sift({"t": t}, statements)
    sift.env |= {"H5SIFT_TILE_BYTES": 2000, "H5SIFT_WINDOW_BYTES": 10_000}
    decoded = {}
    for way in ("direct", "cached", "staged"):
        sift.env["H5SIFT_DECODE"] = way
        results, report = sift.reporting(inputs, statements, "--threads", 2)
        same_results(results, expected)
        decoded[way] = report["ranks"][0]["decoded_bytes"]
    assert decoded["staged"] == 42 * 32 * 27 * 4 <= decoded["cached"] < decoded["direct"]


@pytest.mark.ranks(1, 3)
@pytest.mark.parametrize("way", ["cached", "staged"])
def test_a_damaged_chunk_is_named_in_every_way(sift, way):
    path = sift.write({"t": Stored(whole_numbers(40, 300), chunks=(4, 300), compression="gzip")})
    with h5py.File(path, "r+") as file:
        file["t"].id.write_direct_chunk((28, 0), b"not deflate")
    sift.env |= {"H5SIFT_DECODE": way, "H5SIFT_TILE_BYTES": 1000, "H5SIFT_WINDOW_BYTES": 10_000}
    sift.refuses(1, ["chunk at (28, 0)"], path, "d = t[1:] - t[:-1]", "--threads", 3)


@pytest.mark.gpu
@pytest.mark.ranks(1, 3)
def test_operands_whose_fastest_axes_differ(sift):
    a = whole_numbers(3, 70, 90)
    others = {
        f"b{size}": whole_numbers(90, 3, 70, seed=size).astype(f"u{size}") for size in (1, 2, 4, 8)
    }
    path = sift.write({"a": a, "z": packed(others["b4"], (40, 2, 33))} | others)
    with h5py.File(path, "r+") as file:
        for axis, name in enumerate(("time", "y", "x")):
            file[name] = np.arange(a.shape[axis])
            file[name].make_scale(name)
            for item in ("a", "z", *others):
                file[item].dims[axis if item == "a" else (axis + 1) % 3].attach_scale(file[name])
    statements = [f"s{name} = sum(a * {name}) over y" for name in others]
    statements.append("d = a[:, 2:, ::-1] - z[::-1, :, 2:]")
    turned = {name: values.transpose(1, 2, 0).astype("f8") for name, values in others.items()}
    expected = {f"s{name}": (a * values).sum(1) for name, values in turned.items()}
    expected["d"] = (a - turned["b4"])[:, 2:, ::-1]
    for tile_bytes in (2000, None):
        sift.env["H5SIFT_TILE_BYTES"] = tile_bytes
        same_results(sift(path, ";".join(statements)), expected)
