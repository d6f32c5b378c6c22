"""Every statistic, for each type, choice of kept axes and clause, on arrays that are on the GPU.

    python3 tests/bench/sweep.py build/lib/api/libh5sift.so [--only REGEX] [--sample N]

A case is named like var/int16/middle/where. Its `ratio` is the bytes that it reads and writes, over
its time, as a share of the rate of a flat sum. `torch` is its speed-up over eager PyTorch. Where
PyTorch takes longer for a part of the array than h5sift does for all of it, that is shown as a
lower bound, and PyTorch is not timed on the rest.

First, parallel processes compile the kernels, while one process checks each case that is ready
against PyTorch, on a part of the array. Then that process times them all, and prints the spread.
The exit status is 1 if a result is wrong or a target is missed.
"""

import argparse
import contextlib
import ctypes
import functools
import itertools
import math
import multiprocessing
import os
import random
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from binding import Query
from tensors import flat_sum_rate, once, one_line, seconds

LEAST_MEDIAN, LEAST_RATIO, LEAST_SPEED_UP = 0.75, 0.3, 0.9
PARTS = (32, 6, 1)  # PyTorch gets 1/32 of the rows, and then more. The first part is also checked.

QUANTILES = {"median": 0.5, "quantile": 0.9}
PAIRS = ("cov", "corr", "slope")
WEIGHTED = ("sum", "mean", "var", "std", *PAIRS)
ARGUMENTS = {"count": "x > 0", "any": "x > 300", "all": "x > -300", "quantile": "x, 0.9"}
ARGUMENTS |= dict.fromkeys(PAIRS, "x, y")
STATISTICS = ("count", *WEIGHTED, "min", "max", "argmin", "argmax", "any", "all", *QUANTILES)
TYPES = ("int16", "int32", "float32", "float64")
CLAUSES = ("plain", "where", "weight", "by")
# By the axes that are kept: the extents after the first, the axes that are reduced, and bins.
LAYOUTS = {
    "inner": ((16411,), (0,), 16),
    "outer": ((16411,), (1,), 16),
    "middle": ((509, 1021), (0, 2), 16),
    "none": ((), (0,), 16),
    "3_of_Nx3": ((3,), (0,), 16),
    "N_of_Nx3": ((3,), (1,), 2),  # More bins would make the result many times the input's size.
}


class Case(NamedTuple):
    statistic: str
    type: str
    kept: str
    clause: str

    @property
    def name(self):
        return "/".join(self)

    def statement(self):
        _, axes, bins = LAYOUTS[self.kept]
        clauses = {"where": "where w > 0.25", "weight": "weight w"}
        clause = (clauses | {"by": f"by w bins {bins} from 0 to 1"}).get(self.clause, "")
        argument = ARGUMENTS.get(self.statistic, "x")
        return f"r = {self.statistic}({argument}) over {', '.join(map(str, axes))} {clause}"

    def arrays(self, source, part=1):
        """Views of 1 / part of the source's `x`, and of its `y` and `w` if they are used."""
        x, y, w = source
        rest = LAYOUTS[self.kept][0]
        shape = (len(x) // part // math.prod(rest) - 1 | 1, *rest)
        used = {"x": x} if self.clause == "plain" else {"x": x, "w": w}
        used |= {"y": y} if self.statistic in PAIRS else {}
        return {name: array[: math.prod(shape)].view(shape) for name, array in used.items()}

    def cells(self, shape):
        _, axes, bins = LAYOUTS[self.kept]
        kept = math.prod(extent for axis, extent in enumerate(shape) if axis not in axes)
        return kept * (bins if self.clause == "by" else 1)

    def peer(self, x, y=None, w=None, statistic=None):
        """For few bins, a mask for each is faster in PyTorch than a scatter."""
        _, axes, bins = LAYOUTS[self.kept]
        statistic = statistic or self.statistic
        if self.clause == "by":
            codes = (w * bins).int()
            return torch.stack([eager(statistic, x, y, axes, codes == k) for k in range(bins)], -1)
        keep = w > 0.25 if self.clause == "where" else None
        return eager(statistic, x, y, axes, keep, w if self.clause == "weight" else None)


@functools.lru_cache(1)
def random_arrays(name, size, device):
    dtype = getattr(torch, name)
    count = size // dtype.itemsize
    torch.manual_seed(1)
    x, y = (torch.randn(count, device=device).mul_(100).to(dtype) for _ in range(2))
    return x, y, torch.rand(count, device=device)


@functools.lru_cache(1)
def zeros(size):
    return torch.zeros(2 * size, dtype=torch.uint8, device="cuda")


def compile_kernels(options, case):
    """Runs a case on zeros. Its kernel may depend on whether a cell's sums could overflow, so long
    cells are run at both sizes. Any failure is left for the check to report."""
    torch.set_num_threads(1)
    x = zeros(options.size)[: options.size].view(getattr(torch, case.type))
    source = x, x, zeros(options.size).view(torch.float32)[: len(x)]
    cells_grow = 0 in LAYOUTS[case.kept][1] and case.statistic not in QUANTILES
    for part in (PARTS[0], 1) if cells_grow else (PARTS[0],):
        library, arrays = ctypes.CDLL(options.library), case.arrays(source, part)
        with contextlib.suppress(RuntimeError), Query(library, case.statement(), arrays) as query:
            query.run()


def masked(x, keep, otherwise):
    return x if keep is None else torch.where(keep, x, otherwise)


def along_one_axis(x, axes):
    """The array and its axis, for functions that reduce only one."""
    if len(axes) == 1:
        return x, axes[0]
    return x.movedim(axes, tuple(range(-len(axes), 0))).flatten(-len(axes)), -1


def moments(statistic, x, axes, weights):
    if weights is None:
        if statistic == "sum":
            return x.sum(axes, dtype=torch.float64 if x.is_floating_point() else torch.int64)
        if statistic == "mean":
            return x.mean(axes, dtype=torch.float64)
        return getattr(x.double(), statistic)(axes, correction=0)
    x = x.double()
    if statistic == "sum":
        return (x * weights).sum(axes)
    total = weights.sum(axes, keepdim=True, dtype=torch.float64)
    mean = (x * weights).sum(axes, keepdim=True) / total
    if statistic == "mean":
        return mean.squeeze(axes)
    variance = ((x - mean).square_() * weights).sum(axes) / total.squeeze(axes)
    return variance if statistic == "var" else variance.sqrt()


def of_pairs(statistic, x, y, axes, weights):
    total = None if weights is None else weights.sum(axes, keepdim=True, dtype=torch.float64)

    def mean(a):
        if weights is None:
            return a.mean(axes, keepdim=True)
        return (a * weights).sum(axes, keepdim=True) / total

    x, y = (a - mean(a) for a in (x.double(), y.double()))
    result = mean(x * y)
    if statistic != "cov":
        result /= mean(y * y) if statistic == "slope" else (mean(x * x) * mean(y * y)).sqrt()
    return result.squeeze(axes)


def quantile(q, x, axes, keep, greatest):
    """torch.quantile refuses large arrays."""
    values, axis = along_one_axis(masked(x, keep, greatest), axes)
    values = values.sort(axis)[0]
    count = torch.full_like(values.narrow(axis, 0, 1), values.shape[axis], dtype=torch.int64)
    if keep is not None:
        count = keep.sum(axes).unsqueeze(axis).clamp(min=1)
    place = (count - 1).double() * q
    low, high = (values.gather(axis, at.long()).double() for at in (place.floor(), place.ceil()))
    return low.lerp(high, place.frac()).squeeze(axis)


def eager(statistic, x, y, axes, keep=None, weights=None):
    """The statistic in PyTorch, in h5sift's precision. Cells with no elements may hold anything."""
    limits = (torch.finfo if x.is_floating_point() else torch.iinfo)(x.dtype)
    if statistic == "size":
        return masked(torch.ones_like(x, dtype=torch.bool), keep, False).sum(axes)
    if statistic == "count":
        return masked(x > 0, keep, False).sum(axes)
    if statistic == "any":
        return masked(x > 300, keep, False).any(axes)
    if statistic == "all":
        return masked(x > -300, keep, True).all(axes)
    if statistic == "sum":
        return moments("sum", masked(x, keep, 0), axes, weights)
    if statistic in PAIRS:
        return of_pairs(statistic, x, y, axes, weights if keep is None else keep)
    if statistic in WEIGHTED:
        return moments(statistic, x, axes, weights if keep is None else keep)
    if statistic in QUANTILES:
        return quantile(QUANTILES[statistic], x, axes, keep, limits.max)
    x = masked(x, keep, limits.max if statistic.endswith("min") else limits.min)
    if statistic.startswith("arg"):
        return getattr(torch, statistic)(*along_one_axis(x, axes))
    extreme = getattr(x, "a" + statistic)(axes)
    return extreme if x.is_floating_point() else extreme.long()


def check(options, case):
    """Returns the bytes in an element of the result, or else what is wrong."""
    arrays = case.arrays(random_arrays(case.type, options.size, options.device), PARTS[0])
    want = case.peer(**arrays)
    try:
        with Query(ctypes.CDLL(options.library), case.statement(), arrays) as query:
            query.run()
            got = torch.empty(want.shape, dtype=want.dtype, pin_memory=want.is_cuda)
            query.copy_values("r", got.numpy())
            got = got.to(options.device)
    except RuntimeError as error:
        return one_line(error)
    close = got.isclose(want, 1e-9, 1e-6, True) if want.is_floating_point() else got == want
    judged = case.peer(**arrays, statistic="size") > 0
    if case.statistic in ("corr", "slope"):  # Without a spread, PyTorch divides rounding errors.
        for name in "xy":
            judged &= case.peer(arrays[name], w=arrays.get("w"), statistic="var") > 1e-3
    wrong = int((~close & judged).sum())
    return f"{wrong} of {want.numel()} cells differ" if wrong else want.element_size()


def check_all(options, cases):
    if options.device == "cpu":
        return [check(options, case) for case in cases]
    # Forking is safe, since this process has not touched the GPU yet.
    processes = min(max(len(os.sched_getaffinity(0)) - 1, 1), 15, len(cases))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        compiled = pool.map(functools.partial(compile_kernels, options), cases)
        return [check(options, case) for case, _ in zip(cases, compiled, strict=True)]


def make_room(case):
    """The results of many short cells need the memory that PyTorch would keep."""
    if case.kept != "N_of_Nx3" or not torch.cuda.is_initialized():
        return
    if torch.cuda.memory_reserved() > torch.cuda.mem_get_info()[1] // 6:
        torch.cuda.empty_cache()


class Timing(NamedTuple):
    case: Case
    ratio: float
    time: float
    speed_up: float
    is_bound: bool  # The speed-up is at least this.

    def __str__(self):
        peer = f"torch{'>' if self.is_bound else '='}{self.speed_up:.2f}"
        return f"{self.case.name} ratio={self.ratio:.3f} ms={self.time * 1e3:.2f} {peer}"


def measure(options, case, element_bytes, flat_rate):
    source = random_arrays(case.type, options.size, options.device)
    arrays = case.arrays(source)
    with Query(ctypes.CDLL(options.library), case.statement(), arrays) as query:
        ours = seconds(query.run, 5, patience=0.003)
    for part in PARTS:
        peer = functools.partial(case.peer, **case.arrays(source, part))
        theirs = min(once(peer), once(peer))
        if theirs > ours:
            break
    moved = sum(a.nbytes for a in arrays.values()) + case.cells(arrays["x"].shape) * element_bytes
    return Timing(case, moved / ours / flat_rate, ours, theirs / ours, part > 1)


def print_spread(label, timings):
    if timings:
        spread = np.percentile([timing.ratio for timing in timings], [0, 10, 25, 50, 75, 100])
        print(f"{label:<20}{len(timings):>6}", *(f"{ratio:7.2f}" for ratio in spread))


def summarize(timings):
    """Prints the spread of the ratios, and returns the targets that were missed."""
    folds = [timing for timing in timings if timing.case.statistic not in QUANTILES]
    print(f"{'':<20} cases   least     10%     25%  median     75%    most")
    for field in Case._fields:
        among = timings if field == "statistic" else folds
        for value in dict.fromkeys(getattr(timing.case, field) for timing in among):
            print_spread(value, [t for t in among if getattr(t.case, field) == value])
        print()
    print_spread("all but quantiles", folds)
    slow = sorted((t for t in folds if t.ratio < LEAST_RATIO), key=lambda t: t.ratio)
    behind = sorted((t for t in timings if t.speed_up < LEAST_SPEED_UP), key=lambda t: t.speed_up)
    misses = []
    for what, listed in ((f"below {LEAST_RATIO}", slow), ("behind PyTorch", behind)):
        if listed:
            misses.append(f"{len(listed)} cases are {what}")
            print(f"\n{misses[-1]}, the worst being:", *listed[:12], sep="\n")
    if folds and statistics.median(timing.ratio for timing in folds) < LEAST_MEDIAN:
        misses.append(f"the median is below {LEAST_MEDIAN}")
    return misses


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sample", type=int, help="takes only so many cases, drawn at random")
    parser.add_argument("--seed", type=int, default=0, help="of that sample")
    parser.add_argument("--table", type=Path, default=os.devnull, help="gets a line for each case")
    parser.add_argument("--mib", type=int, default=1024, help="the size of x; at least 256")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    options = parser.parse_args()
    if options.mib < 256:
        parser.error("--mib must be at least 256")
    options.size = options.mib << 20
    return options


def main():
    options, began = parse_options(), time.perf_counter()
    crossed = itertools.product(TYPES, STATISTICS, LAYOUTS, CLAUSES)
    cases = [Case(s, t, kept, c) for t, s, kept, c in crossed if c != "weight" or s in WEIGHTED]
    cases = [case for case in cases if re.search(options.only, case.name)]
    if options.sample is not None and options.sample < len(cases):
        chosen = set(random.Random(options.seed).sample(cases, options.sample))
        cases = [case for case in cases if case in chosen]
    if not cases:
        return "--only matches no case"
    checked = check_all(options, cases)
    print(f"checked {len(cases)} cases in {time.perf_counter() - began:.0f} s", flush=True)

    flat_rate, timings = flat_sum_rate(options.size, options.device), []
    with options.table.open("w") as table:
        for case, outcome in zip(cases, checked, strict=True):
            make_room(case)
            try:
                if isinstance(outcome, str):
                    raise RuntimeError(outcome)
                timings.append(measure(options, case, outcome, flat_rate))
                print(timings[-1], file=table, flush=True)
            except RuntimeError as error:
                print(f"{case.name} FAILED {one_line(error)}", flush=True)
    misses = summarize(timings)
    if len(timings) < len(cases):
        misses.append(f"{len(cases) - len(timings)} cases failed")
    print(f"\nall took {time.perf_counter() - began:.0f} s")
    return "; ".join(misses) or 0


if __name__ == "__main__":
    sys.exit(main())
