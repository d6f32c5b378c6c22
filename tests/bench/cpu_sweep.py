"""Every statistic, for each type, choice of kept axes and clause, on one core beside NumPy.

    python tests/bench/cpu_sweep.py build/lib/api/libh5sift.so [--only REGEX] [--sample N]

A case is named like var/int16/middle/where/plain. The last word says how the input lies in memory.
Every case is run on plain arrays, and one in three again on strided, reversed or big-endian ones.
The library binds only native arrays, so both sides take big-endian ones from a file.

Each result is checked against NumPy's (numpy_statistics.py). A case's `ahead` is NumPy's CPU time
over h5sift's, each the least of --runs. The exit status is 1 if a result is wrong, if a case is
behind NumPy, or if the median is less than 3 times ahead.

Three things keep the sweep short. The cases that take longest for an element get a quarter or an
eighth of --mib, unless --same-size is given. NumPy is timed only once where it is far behind.
A case that is clearly ahead is not repeated once its runs have taken 0.05 s.
"""

import argparse
import ctypes
import functools
import itertools
import math
import os
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from binding import Query
from numpy_statistics import CONDITIONS, PAIRS, QUANTILES, Axes, Bins, compute

LEAST_AHEAD, LEAST_MEDIAN = 1, 3
FAR_AHEAD = 6  # Another run of NumPy would not bring such a case near either target.
CLEARLY_AHEAD, ENOUGH_SECONDS = 1.5, 0.05

WEIGHTED = ("sum", "mean", "var", "std", *PAIRS, *QUANTILES)
STATISTICS = (*WEIGHTED, "min", "max", "argmin", "argmax", *CONDITIONS)
ARGUMENTS = {name: f"x > {limit}" for name, limit in CONDITIONS.items()}
ARGUMENTS |= dict.fromkeys(PAIRS, "x, y") | {"quantile": f"x, {QUANTILES['quantile']}"}
TYPES = ("int16", "int32", "float32", "float64")
CLAUSES = ("plain", "where", "weight", "by")
AWKWARD_FORMS = ("strided", "reversed", "big_endian")
# By the axes that are kept: the extents after the first, the axes that are reduced, and bins.
LAYOUTS = {
    "inner": ((8192,), (0,), 16),
    "outer": ((8192,), (1,), 16),
    "middle": ((128, 256), (0, 2), 16),
    "none": ((), (0,), 16),
    "odd_inner": ((37, 61), (0,), 16),
    "odd_outer": ((173,), (1,), 4),
    "3_of_Nx3": ((3,), (0,), 16),
    "N_of_Nx3": ((3,), (1,), 2),  # More bins would make the result many times the input's size.
}


@functools.lru_cache(1)
def random_arrays(dtype, size):
    """Twice as long as a case needs, so that it can take every other element."""
    count = 2 * size // np.dtype(dtype).itemsize
    rng = np.random.default_rng(1)
    # A block of prime length repeats, which is quicker than drawing them all.
    x, y = (100 * rng.standard_normal((2, 1_000_003))).astype(dtype)
    w = rng.random(1_000_033, np.float32)
    return {"x": np.resize(x, count), "y": np.resize(y, count), "w": np.resize(w, count)}


class Case(NamedTuple):
    statistic: str
    type: str
    kept: str
    clause: str
    form: str

    @property
    def name(self):
        return "/".join(self)

    def statement(self):
        _, axes, bins = LAYOUTS[self.kept]
        clauses = {"where": "where w > 0.25", "weight": "weight w"}
        clause = (clauses | {"by": f"by w bins {bins} from 0 to 1"}).get(self.clause, "")
        argument = ARGUMENTS.get(self.statistic, "x")
        return f"r = {self.statistic}({argument}) over {', '.join(map(str, axes))} {clause}"

    def size(self, options):
        """The bytes of `x`. NumPy gains from a smaller input, as its temporaries stay in cache."""
        is_slow = self.statistic in ("var", "std", *PAIRS)
        is_slow |= self.clause == "by" or self.kept == "N_of_Nx3"
        divisor = 8 if self.statistic in QUANTILES else 4 if is_slow else 1
        return (options.mib << 20) // (1 if options.same_size else divisor)

    def arrays(self, size, pool):
        """`x`, which has about `size` of the pool's bytes, and `y` and `w` if they are used."""
        rest = LAYOUTS[self.kept][0]
        shape = (max(size // np.dtype(self.type).itemsize // math.prod(rest), 1), *rest)
        step = 2 if self.form == "strided" else 1
        names = "x" + "y" * (self.statistic in PAIRS) + "w" * (self.clause != "plain")
        flat = random_arrays(self.type, pool)
        arrays = {name: flat[name][::step][: math.prod(shape)].reshape(shape) for name in names}
        return {name: np.flip(x) if self.form == "reversed" else x for name, x in arrays.items()}

    def cells(self, x, w=None, **_):
        _, axes, bins = LAYOUTS[self.kept]
        if self.clause == "by":
            return Bins(axes, w, bins)
        keep = w > 0.25 if self.clause == "where" else None
        return Axes(x.shape, axes, keep, w if self.clause == "weight" else None)

    def peer(self, arrays):
        return compute(self.statistic, self.cells(**arrays), arrays["x"], arrays.get("y"))


def all_cases():
    crossed = itertools.product(TYPES, STATISTICS, LAYOUTS, CLAUSES)
    rng = random.Random(1)
    for dtype, statistic, kept, clause in crossed:
        if clause != "weight" or statistic in WEIGHTED:
            yield Case(statistic, dtype, kept, clause, "plain")
            if rng.random() < 1 / 3:
                yield Case(statistic, dtype, kept, clause, rng.choice(AWKWARD_FORMS))


@functools.lru_cache(1)
def write_big_endian(path, dtype, kept, size, pool):
    """Writes the arrays for all cases of this shape, and returns where each lies in the file."""
    arrays = Case("cov", dtype, kept, "weight", "plain").arrays(size, pool)
    places = {}
    with h5py.File(path, "w") as file:
        for name, x in arrays.items():
            dataset = file.create_dataset(name, data=x.astype(x.dtype.newbyteorder(">")))
            places[name] = (dataset.dtype, "r", dataset.id.get_offset(), x.shape)
    return places


def check(case, arrays, got, want):
    if got.shape != want.shape:
        raise RuntimeError(f"{got.size} cells, and not {want.size}")
    wrong = got != want
    if want.dtype.kind == "f" and wrong.any():
        with np.errstate(invalid="ignore"):
            wrong &= ~(np.abs(got - want) <= 1e-6 + 1e-9 * np.abs(want)) | np.isinf(want)
        wrong &= ~(np.isnan(got) & np.isnan(want))
    if not wrong.any():
        return
    cells = case.cells(**arrays)
    wrong &= np.ravel(cells.size()) > 0
    if case.statistic in ("corr", "slope"):  # Without a spread, NumPy divides rounding errors.
        for name in "xy":
            wrong &= compute("var", cells, arrays[name]) > 1e-3
    if wrong.any():
        raise RuntimeError(f"{wrong.sum()} of {want.size} cells differ")


class Timing(NamedTuple):
    case: Case
    ours: float
    numpy: float

    @property
    def ahead(self):
        return self.numpy / self.ours

    def __str__(self):
        times = f"h5sift={self.ours * 1e3:.2f}ms numpy={self.numpy * 1e3:.2f}ms"
        return f"{self.case.name} ahead={self.ahead:.2f} {times}"


def timed(action):
    start = time.process_time()
    result = action()
    return result, time.process_time() - start


def measure(options, case, folder):
    size, pool = case.size(options), options.mib << 20
    arrays = case.arrays(size, pool)
    inputs = [folder / "input.h5"] if case.form == "big_endian" else []
    places = write_big_endian(inputs[0], case.type, case.kept, size, pool) if inputs else {}

    def peer():
        mapped = {name: np.asarray(np.memmap(*inputs, *places[name])) for name in arrays if inputs}
        return case.peer(mapped or arrays)

    want, theirs = timed(peer)
    library, bound = ctypes.CDLL(options.library), {} if inputs else arrays
    with Query(library, case.statement(), bound, inputs, device="cpu", threads=1) as query:

        def run():
            query.run()
            return query.view("r", want.dtype)

        got, ours = timed(run)
        check(case, arrays, got, want)
        spent = ours + theirs
        for _ in range(options.runs - 1):
            if spent > ENOUGH_SECONDS and theirs > CLEARLY_AHEAD * ours:
                break
            start = time.process_time()
            ours = min(ours, timed(run)[1])
            if theirs < FAR_AHEAD * ours:
                theirs = min(theirs, timed(peer)[1])
            spent += time.process_time() - start
    return Timing(case, ours, theirs)


def print_spread(label, timings):
    spread = np.percentile([timing.ahead for timing in timings], [0, 10, 25, 50, 75, 100])
    print(f"{label:<14}{len(timings):>6}", *(f"{ahead:7.2f}" for ahead in spread))


def summarize(timings):
    """Prints the spread, and returns the targets that were missed."""
    print(f"{'':<14} cases   least     10%     25%  median     75%    most")
    for field in Case._fields:
        for value in dict.fromkeys(getattr(timing.case, field) for timing in timings):
            print_spread(value, [t for t in timings if getattr(t.case, field) == value])
        print()
    print_spread("all", timings)
    misses = []
    if behind := sorted((t for t in timings if t.ahead < LEAST_AHEAD), key=lambda t: t.ahead):
        misses.append(f"{len(behind)} cases are behind NumPy")
        print(f"\n{misses[-1]}, the worst being:", *behind[:20], sep="\n")
    if np.median([timing.ahead for timing in timings]) < LEAST_MEDIAN:
        misses.append(f"the median is less than {LEAST_MEDIAN} times ahead")
    return misses


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sample", type=int, help="runs this many of those, chosen at random")
    parser.add_argument("--seed", type=int, default=1, help="of the sample")
    parser.add_argument("--table", type=Path, default=os.devnull, help="gets a line for each case")
    parser.add_argument("--mib", type=int, default=32, help="the size of x in the quick cases")
    parser.add_argument("--same-size", action="store_true", help="and in the others too")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.mib < 1 or options.runs < 1:
        parser.error("--mib and --runs must be at least 1")
    cases = [case for case in all_cases() if re.search(options.only, case.name)]
    if options.sample is not None and options.sample < len(cases):
        chosen = set(random.Random(options.seed).sample(cases, max(options.sample, 0)))
        cases = [case for case in cases if case in chosen]
    if not cases:
        return "no case is chosen"
    cases.sort(key=lambda case: (case.type, case.kept, case.size(options)))  # These share inputs.

    timings = []
    with options.table.open("w") as table, tempfile.TemporaryDirectory() as folder:
        for case in cases:
            try:
                timings.append(measure(options, case, Path(folder)))
                print(timings[-1], file=table, flush=True)
            except RuntimeError as error:
                print(f"{case.name} FAILED {error}", flush=True)
    misses = summarize(timings) if timings else []
    if len(timings) < len(cases):
        misses.append(f"{len(cases) - len(timings)} cases failed")
    return "; ".join(misses) or 0


if __name__ == "__main__":
    sys.exit(main())
