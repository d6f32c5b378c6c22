"""Times libh5sift on arrays in the host's memory, beside NumPy and a plain read of the array.

    python tests/bench/in_memory.py --mib 1024 --cases sum,histogram

These are the cases of bench-kernels, on one core. Each result is checked against NumPy's before it
is timed, and each time is the least of --runs, on the processor's clock. The last lines are
`NAME ratio=R target=T`, where higher is better: `:numpy` is NumPy's time over ours, and `:read` is
our rate, in bytes read and written, over the rate of the plain read.
"""

import argparse
import ctypes as c
import itertools
import math
import time
from functools import partial

import numpy as np

from binding import Query
from track import HERE, verdict


class Bench:
    def __init__(self, options):
        self.options, self.verdicts = options, []
        self.rng = np.random.default_rng(1)
        self.library = c.CDLL(options.library)

    def count(self, dtype):
        return self.options.mib * 2**20 // np.dtype(dtype).itemsize

    def draw(self, dtype, distribution, top):
        """Values from 0 to `top`. A block repeats, which is quicker than drawing them all."""
        size = 2**22 + 1
        blocks = {
            "uniform": lambda: self.rng.random(size),
            "normal": lambda: self.rng.normal(0.5, 0.1, size).clip(0, 0.999),
            "one-value": lambda: np.full(size, 0.3),
        }
        return np.resize((blocks[distribution]() * top).astype(dtype), self.count(dtype))

    def case(self, name, statements, arrays, peer, read_target=None):
        """`peer` gives what NumPy makes of the arrays, by the path of each result."""
        if self.options.match not in name:
            return
        expected = {path: np.ravel(values) for path, values in peer().items()}
        with Query(self.library, statements, arrays, device="cpu", threads=1) as query:

            def ours():
                query.run()
                return {path: query.view(path, like.dtype) for path, like in expected.items()}

            for path, values in ours().items():
                check(name, values, expected[path])
            times = least_times([ours, peer, partial(read, arrays)], self.options.runs)
        size = sum(array.nbytes for array in arrays.values())
        moved = size + sum(values.nbytes for values in expected.values())
        print(
            name, *(f"{k}={t:.4f}" for k, t in zip(("h5sift", "numpy", "read"), times)), flush=True
        )
        self.verdicts.append((f"{name}:numpy", times[1] / times[0], 1))
        if read_target:
            self.verdicts.append((f"{name}:read", moved / size * times[2] / times[0], read_target))


def check(name, values, expected):
    if name.startswith("sum"):
        np.testing.assert_allclose(values, expected, rtol=1e-10, err_msg=name)
    elif name.endswith("unordered"):
        assert np.array_equal(np.sort(values), np.sort(expected)), name
    else:
        assert np.array_equal(values, expected), name


def read(arrays):
    """In the order of memory. NumPy's maximum of integers is as fast as the loads."""
    for array in arrays.values():
        ahead = array[tuple(slice(None, None, np.sign(stride)) for stride in array.strides)]
        ahead.ravel("K").view(f"u{array.itemsize}").max()


def least_times(actions, runs):
    """They take turns, so that all meet the same conditions."""

    def once(action):
        start = time.process_time()
        action()
        return time.process_time() - start

    return np.min([[once(action) for action in actions] for _ in range(runs)], axis=0)


def selections(bench):
    for dtype in ("int32", "float32", "float64"):
        x = bench.draw(dtype, "uniform", 1000)
        for percent, order in itertools.product((1, 50, 99), ("ordered", "unordered")):
            statement = f"s = select x where x < {10 * percent} {order.removeprefix('ordered')}"
            peer = partial(lambda x, limit: {"s/x": x[x < limit]}, x, 10 * percent)
            bench.case(f"select-{dtype}-{percent}%-{order}", statement, {"x": x}, peer)


def even_histogram(x, bins, top):
    """A float64 range gives float64 edges, as ours are."""
    return np.histogram(x, bins, (np.float64(0), np.float64(top)))[0]


def histograms(bench):
    def of_floats(x, distribution, bins):
        name = f"histogram-{x.dtype}-{bins}-{distribution}"
        statement = f"h = histogram x bins {bins} from 0 to 1"
        bench.case(name, statement, {"x": x}, lambda: {"h": even_histogram(x, bins, 1)})

    def of_integers(dtype, distribution):
        top = np.iinfo(dtype).max
        x = bench.draw(dtype, distribution, top + 1)
        name, statement = f"histogram-{dtype}-{distribution}", f"h = histogram x from 0 to {top}"
        bench.case(name, statement, {"x": x}, lambda: {"h": np.bincount(x, minlength=top + 1)})

    for distribution in ("uniform", "normal", "one-value"):
        for dtype in ("float32", "float64"):
            x = bench.draw(dtype, distribution, 1)
            for bins in (256, 4096, 32768):
                of_floats(x, distribution, bins)
        for dtype in ("uint8", "uint16"):
            of_integers(dtype, distribution)
    of_floats(bench.draw("float32", "uniform", 1), "uniform", 2**20)


def every_mask(bench, kind, x, read_target):
    def peer(axes):
        return {"s": x.sum(axes, np.float64)}

    for number in range(1, 2**x.ndim):
        mask = f"{number:0{x.ndim}b}"
        axes = tuple(axis for axis, digit in enumerate(mask) if digit == "1")
        statement = f"s = sum(x) over mask {mask}"
        bench.case(f"sum-{kind}-{mask}", statement, {"x": x}, partial(peer, axes), read_target)


def shaped(values, axes, kind):
    """As many of the values as fill about a cube, with a power of two or an odd number a side."""
    side = 2 ** int(math.log2(values.size) / axes) - (kind == "odd")
    first = values.size // side ** (axes - 1)
    shape = (first - (kind == "odd" and first % 2 == 0), *[side] * (axes - 1))
    return values[: math.prod(shape)].reshape(shape)


def sums(bench):
    values = bench.draw("float32", "uniform", 1)
    for kind, axes in itertools.product(("even", "odd"), (1, 2, 3, 4)):
        every_mask(bench, kind, shaped(values, axes, kind), 0.8)
    every_mask(bench, "Nx3", values[: values.size // 3 * 3].reshape(-1, 3), 0.8)
    for axes in (2, 3):
        x = shaped(values, axes, "even")
        every_mask(bench, "transposed", x.T, None)
        every_mask(bench, "reversed", np.flip(x), None)


def expression(bench):
    ux, uy, uz = bench.rng.standard_normal((3, bench.count("float32") // 3), "float32")
    statements = """let speed = sqrt(ux^2 + uy^2 + uz^2)
                    fast = select index() where speed > 3.4
                    h = histogram speed bins 1024 from 0 to 6"""

    def peer():
        speed = np.sqrt(ux**2 + uy**2 + uz**2)
        return {"fast/index": np.flatnonzero(speed > 3.4), "h": even_histogram(speed, 1024, 6)}

    bench.case("expression", statements, {"ux": ux, "uy": uy, "uz": uz}, peer)


GROUPS = {"select": selections, "histogram": histograms, "sum": sums, "expression": expression}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--library", default=HERE.parents[1] / "build/lib/api/libh5sift.so")
    parser.add_argument("--mib", type=int, default=256, help="the size of the input")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cases", default=",".join(GROUPS), help="default: %(default)s")
    parser.add_argument("--match", default="", help="only cases whose name holds this")
    bench = Bench(parser.parse_args())
    for group in bench.options.cases.split(","):
        GROUPS[group](bench)
    for line in bench.verdicts:
        verdict(*line)


if __name__ == "__main__":
    main()
