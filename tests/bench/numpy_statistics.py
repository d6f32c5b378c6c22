"""Each statistic as a careful NumPy user would write it, in h5sift's precision.

A cell with no elements may hold anything. Nothing here looks for NaN, although h5sift must.
"""

import math

import numpy as np

QUANTILES = {"median": 0.5, "quantile": 0.9}
PAIRS = ("cov", "corr", "slope")
CONDITIONS = {"count": 0, "any": 300, "all": -300}  # These are taken of x > the number.


def wide(x):
    return np.float64 if x.dtype.kind == "f" else np.int64


def loser(x, least):
    limits = (np.finfo if x.dtype.kind == "f" else np.iinfo)(x.dtype)
    return limits.max if least else limits.min


def as_rows(x, axes):
    """A row for each cell."""
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape(-1, math.prod(x.shape[axis] for axis in axes))


def interpolate(ordered, starts, counts, q):
    """The quantile of each stretch of a flat array that is sorted within the stretches."""
    place = np.maximum(counts - 1, 0) * q
    low, high = (
        ordered.take(starts + f(place).astype(np.intp), mode="clip") for f in (np.floor, np.ceil)
    )
    return low + (high - low.astype(np.float64)) * (place % 1)


class Axes:
    """Cells along the kept axes, of the elements that `keep` marks or that have `weights`."""

    def __init__(self, shape, axes, keep=None, weights=None):
        self.shape, self.axes, self.keep, self.weights = shape, axes, keep, weights
        self.factors = [a for a in (keep, weights) if a is not None]
        self.kept = [axis for axis in range(len(shape)) if axis not in axes]

    def size(self):
        if self.weights is not None:
            return self.total()
        if self.keep is None:
            return math.prod(self.shape[axis] for axis in self.axes)
        return self.count(True)

    def total(self, *factors):
        """The sum of a product. Einsum needs no temporary array, and is faster on short rows."""
        factors = [*factors, *self.factors]
        dtype = np.result_type(*map(wide, factors))
        if len(factors) == 1 and self.shape[-1] > 8:
            return factors[0].sum(self.axes, dtype)
        every = range(len(self.shape))
        return np.einsum(*(a for x in factors for a in (x, every)), self.kept, dtype=dtype)

    def spread(self, cells):
        return np.expand_dims(cells, self.axes)

    def count(self, holds):
        if self.keep is not None:
            holds = self.keep if holds is True else holds & self.keep
        return np.count_nonzero(holds, self.axes if self.kept else None)

    def any(self, holds):
        return (holds if self.keep is None else holds & self.keep).any(self.axes)

    def masked(self, x, least):
        return x if self.keep is None else np.where(self.keep, x, loser(x, least))

    def extreme(self, x, least):
        return (np.min if least else np.max)(self.masked(x, least), self.axes)

    def position(self, x, least):
        """Two axes take two steps, which spares a transposed copy."""
        x, find = self.masked(x, least), np.argmin if least else np.argmax
        if len(self.axes) == 1:
            return find(x, self.axes[0])
        outer, inner = self.axes
        places = find(x, inner, keepdims=True)
        rows = find(np.take_along_axis(x, places, inner), outer, keepdims=True)
        return rows * x.shape[inner] + np.take_along_axis(places, rows, outer)

    def quantile(self, x, q):
        # NumPy sorts with SIMD from 32 bits up, and only in native byte order.
        dtype = np.promote_types(x.dtype, np.int32 if x.dtype.kind == "i" else np.float32)
        rows = np.array(as_rows(self.masked(x, True), self.axes), dtype, order="C")
        length = rows.shape[1]
        if self.weights is not None:
            order = rows.argsort()
            sums = np.take_along_axis(as_rows(self.weights, self.axes), order, 1).cumsum(1, "f8")
            reached = (sums >= q * sums[:, -1:]).argmax(1, keepdims=True)
            return np.take_along_axis(rows, np.take_along_axis(order, reached, 1), 1).astype("f8")
        counts = np.ravel(self.size())
        if counts.size == 1 and counts[0] > 64:
            low = int((counts[0] - 1) * q)
            rows.partition(low + 1)
            rows[:, low] = rows[:, : low + 1].max(1)
        else:
            rows.sort()
        return interpolate(rows.ravel(), np.arange(0, rows.size, length), counts, q)


class Bins:
    """Cells along the kept axes and in even bins of `key`, which lies between 0 and 1."""

    def __init__(self, axes, key, bins):
        self.axes, self.bins, self.shape = axes, bins, key.shape
        kept = [1 if axis in axes else extent for axis, extent in enumerate(key.shape)]
        self.cells = math.prod(kept) * bins
        self.codes = (key * bins).astype(np.intp)
        if self.cells > bins:
            self.codes += np.arange(0, self.cells, bins).reshape(kept)

    def size(self):
        return np.bincount(self.codes.ravel(), minlength=self.cells)

    def total(self, first, second=None):
        terms = first if second is None else first * second
        return np.bincount(self.codes.ravel(), terms.ravel(), self.cells).astype(wide(terms))

    def spread(self, cells):
        return cells.take(self.codes)

    def count(self, holds):
        return np.bincount(self.codes.ravel(), holds.ravel(), self.cells).astype(np.int64)

    def any(self, holds):
        return np.bincount(self.codes[holds], minlength=self.cells) > 0

    def extreme(self, x, least):
        """Ufunc.at is fast only for flat arrays of the same native type."""
        cells = np.full(self.cells, loser(x, least), x.dtype.newbyteorder("="))
        values = x.ravel().astype(cells.dtype, copy=False)
        (np.minimum if least else np.maximum).at(cells, self.codes.ravel(), values)
        return cells

    def position(self, x, least):
        ties = np.flatnonzero(x == self.spread(self.extreme(x, least)))
        index = np.unravel_index(ties, self.shape)
        places = np.ravel_multi_index(
            *zip(*((index[a], self.shape[a]) for a in self.axes), strict=True)
        )
        cells = np.full(self.cells, x.size)
        np.minimum.at(cells, self.codes.ravel()[ties], places)
        return cells

    def quantile(self, x, q):
        """Sorts each row by value, and then by bin with a radix sort."""
        rows = as_rows(x, self.axes).astype(np.promote_types(x.dtype, np.float32), order="C")
        order = rows.argsort()
        bins = np.take_along_axis(as_rows(self.codes.astype(np.uint8), self.axes), order, 1)
        order = np.take_along_axis(order, bins.argsort(kind="stable"), 1)
        counts = self.size()
        ordered = np.take_along_axis(rows, order, 1).ravel()
        return interpolate(ordered, counts.cumsum() - counts, counts, q)


def moments(statistic, cells, x, y):
    size = cells.size()
    mean = cells.total(x) / size
    if statistic == "mean":
        return mean
    x = x - cells.spread(mean)
    if statistic not in PAIRS:
        variance = cells.total(x, x) / size
        return variance if statistic == "var" else np.sqrt(variance)
    y = y - cells.spread(cells.total(y) / size)
    if statistic == "cov":
        return cells.total(x, y) / size
    squares = cells.total(y, y)
    divisor = squares if statistic == "slope" else np.sqrt(squares * cells.total(x, x))
    return cells.total(x, y) / divisor


@np.errstate(all="ignore")
def compute(statistic, cells, x, y=None):
    """`cells` is an Axes or a Bins. The result is flat."""
    if statistic == "all":
        result = ~cells.any(x <= CONDITIONS[statistic])
    elif statistic in CONDITIONS:
        result = getattr(cells, statistic)(x > CONDITIONS[statistic])
    elif statistic in QUANTILES:
        result = cells.quantile(x, QUANTILES[statistic])
    elif statistic in ("min", "max"):
        result = cells.extreme(x, statistic == "min")
        result = result.astype(np.int64 if x.dtype.kind == "i" else x.dtype.name, copy=False)
    elif statistic in ("argmin", "argmax"):
        result = cells.position(x, statistic == "argmin")
    else:
        result = cells.total(x) if statistic == "sum" else moments(statistic, cells, x, y)
    return np.ravel(result)
