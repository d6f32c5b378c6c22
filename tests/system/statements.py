"""Seeded random statements, and what NumPy says they give.

Only operations that have NumPy's bits are drawn, so that conditions and bins agree exactly.
"""

import math
import operator
from dataclasses import dataclass

import numpy as np

from harness import Stored

TYPES = ("?", "i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f4", "f8", ">f8")
EXTENTS = (1, 2, 3, 3, 5, 8, 17, 33)
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "minimum": np.minimum,
    "maximum": np.maximum,
}
BITWISE = {"&": operator.and_, "|": operator.or_, "xor": operator.xor}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
STATISTICS = [
    "count",
    "sum",
    "mean",
    "min",
    "max",
    "var",
    "std",
    "argmin",
    "argmax",
    "any",
    "all",
    "median",
    "quantile",
]


@dataclass
class Term:
    """A literal's value is a Python number; any other is an array."""

    text: str
    value: object

    @property
    def kind(self):
        return np.asarray(self.value).dtype.kind


def computed(stored):
    """An array in the type that it computes in."""
    dtype = stored.dtype.newbyteorder("=")
    if dtype.kind in "iu" and dtype != "u8":
        return stored.astype("i8")
    return stored.astype("f4" if dtype == "f2" else dtype)


def promoted(a, b, real=False):
    """An array and an array or a literal, in one type."""
    types = [x.dtype for x in (a, b) if isinstance(x, np.ndarray)]
    if all(t == "f4" for t in types):
        common = "f4"
    elif real or any(np.asarray(x).dtype.kind == "f" for x in (a, b)):
        common = "f8"
    else:
        common = "u8" if np.dtype("u8") in types else "i8"
    return np.asarray(a).astype(common), np.asarray(b).astype(common)


def quantile(values, q):
    values = np.sort(values.astype("f8"))
    return np.median(values) if q is None else np.quantile(values, q)


def statistic(name, values, places, weights, q):
    """Of one cell's elements, none of them missing. None stands for an integer's fill."""
    integers = values.dtype.kind != "f"
    if name in ("count", "any", "all"):
        count = values.sum() if values.dtype == bool else len(values)
        return {"count": count, "any": values.any(), "all": values.all()}[name]
    if name == "sum" and integers and weights is None:
        return sum(values.tolist())
    if not len(values):
        empty = {"sum": 0, "argmin": -1, "argmax": -1}
        return None if integers and name in ("min", "max") else empty.get(name, np.nan)
    if name in ("min", "max"):
        return getattr(values, name)()
    if name in ("argmin", "argmax"):
        return places[getattr(values, name)()]
    if name in ("median", "quantile"):
        return quantile(values, q)
    x = values.astype("f8")
    w = np.ones(len(x)) if weights is None else weights.astype("f8")
    if name == "sum":
        return math.fsum(w * x)
    mean = math.fsum(w * x) / math.fsum(w)
    variance = math.fsum(w * (x - mean) ** 2) / math.fsum(w)
    return {"mean": mean, "var": variance, "std": math.sqrt(variance)}[name]


@dataclass
class Expected:
    """Floats may differ by `slack`. An integer's empty cells are masked."""

    value: np.ndarray
    slack: float = 0
    attributes: dict = None


class Generator:
    """Statements over arrays of one shape, with the datasets that they read."""

    def __init__(self, seed, prefix, shape=None):
        self.rng = np.random.default_rng(seed)
        self.prefix = prefix
        self.shape = shape or tuple(self.pick(EXTENTS) for _ in range(self.rng.integers(1, 5)))
        while not shape and math.prod(self.shape) > 3000:
            self.shape = self.shape[1:]
        self.datasets, self.lines, self.expected = {}, [], {}
        self.whole = [self.dataset(self.shape) for _ in range(5)]
        self.parts = [self.dataset(self.smaller_shape()) for _ in range(4)]

    def pick(self, choices):
        choices = list(choices)
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self, count):
        return f"{self.prefix}{count}"

    def smaller_shape(self):
        last = self.shape[self.rng.integers(len(self.shape) + 1) :]
        return tuple(n if self.chance(0.7) else 1 for n in last)

    def values(self, shape, dtype):
        if dtype.kind == "f":
            data = np.round(self.rng.standard_normal(shape) * 8, self.pick((0, 1, 6)))
            return np.where(self.rng.random(shape) < self.pick((0, 0.1)), np.nan, data)
        if dtype.kind == "b":
            return self.rng.random(shape) < 0.5
        limits = np.iinfo(dtype)
        span = self.pick((6, 40, 2**64))
        low, high = max(limits.min, -span), min(limits.max, span)
        return self.rng.integers(low, high, shape, dtype.newbyteorder("="), endpoint=True)

    def subscripts(self, shape):
        """The shape of a dataset, and the subscripts that cut `shape` from it."""
        stored, texts, keys = [], [], []
        for extent in shape:
            if self.chance(0.1) and len(stored) < 3:
                stored.append(2)
                keys.append(self.pick((0, -1)))
                texts.append(str(keys[-1]))
            step, margin = self.pick((1, 1, -1, 2, -3)), self.pick((0, 2))
            stored.append((extent - 1) * abs(step) + 1 + margin)
            keys.append(slice(margin if step > 0 else -1 - margin, None, step))
            texts.append(f"{keys[-1].start}::{step}")
        return tuple(stored), f"[{', '.join(texts)}]", tuple(keys)

    def dataset(self, shape):
        cut = shape and math.prod(shape) < 2000 and self.chance(0.4)
        stored_shape, subscripts, key = self.subscripts(shape) if cut else (shape, "", ...)
        dtype = np.dtype(self.pick(TYPES))
        data = np.asarray(self.values(stored_shape, dtype)).astype(dtype)
        value, attributes, options = computed(data), {}, {}
        if dtype.kind != "b" and dtype.itemsize < 8 and dtype != "f2" and self.chance(0.25):
            attributes["_FillValue"] = dtype.type(self.pick((0, 1, 5)))
            if dtype.kind != "f" and self.chance(0.5):
                attributes |= {"scale_factor": self.pick((0.1, -2.5)), "add_offset": 7.25}
                value = value * attributes["scale_factor"] + 7.25
            value = np.where(data == attributes["_FillValue"], np.nan, value)
        if shape and self.chance(0.6):
            options["chunks"] = tuple(int(self.rng.integers(n // 3, n) + 1) for n in stored_shape)
            options["compression"] = self.pick((None, "gzip"))
        name = self.name(f"d{len(self.datasets)}")
        self.datasets[name] = Stored(data, attributes, **options)
        return Term(name + subscripts, np.asarray(value[key]))

    def literal(self):
        value = self.pick((0, 1, 2, 3, 7, -2, -5, 1000, 70000, 0.5, 0.1, -1.5, 2.0))
        return Term(f"({value})", value)

    def position(self):
        axis = self.pick((None, *range(-1, len(self.shape))))
        if axis is None:
            return Term("index()", np.arange(math.prod(self.shape)).reshape(self.shape))
        return Term(f"index({axis})", np.indices(self.shape)[axis])

    def other(self, depth):
        """The second operand, which may be smaller than the statement."""
        makers = (self.literal, self.position, lambda: self.pick(self.parts), self.smaller)
        return self.pick(makers)() if self.chance(0.6) else self.number(depth)

    def smaller(self):
        return self.binary(self.unary(self.pick(self.parts)), self.literal())

    def binary(self, a, b):
        if self.chance(0.5):
            a, b = b, a
        integers = "f" not in a.kind + b.kind
        symbol, function = self.pick((ARITHMETIC | (BITWISE if integers else {})).items())
        value = np.asarray(function(*promoted(a.value, b.value, real=symbol == "/")))
        if a.kind + b.kind == "bb" and symbol in (*BITWISE, "minimum", "maximum"):
            return self.connect(a, b)
        if symbol.isalpha():
            return Term(f"{symbol}({a.text}, {b.text})", value)
        return Term(f"({a.text} {symbol} {b.text})", value)

    def unary(self, a):
        x = promoted(a.value, a.value)[0]
        choices = {
            "(-{})": lambda: -x,
            "abs({})": lambda: abs(x),
            "({}^2)": lambda: x * x,
            "sqrt({})": lambda: np.sqrt(promoted(x, x, real=True)[0]),
            "float32({})": lambda: x.astype("f4"),
            "float64({})": lambda: x.astype("f8"),
        }
        if a.kind == "f":
            choices |= {"floor({})": lambda: np.floor(x), "round({})": lambda: np.rint(x)}
        elif a.kind != "b":
            choices |= {
                "(~{})": lambda: ~x,
                "({}**3)": lambda: x * x * x,
                "({} >> 3)": lambda: x >> x.dtype.type(3),
                "({} << 20)": lambda: x << x.dtype.type(20),
                "int8({})": lambda: x.astype("i1").astype("i8"),
                "uint16({})": lambda: x.astype("u2").astype("i8"),
                "int32({})": lambda: x.astype("i4").astype("i8"),
                "int64({})": lambda: x.astype("i8"),
                "uint64({})": lambda: x.astype("u8"),
            }
        form, function = self.pick(choices.items())
        return Term(form.format(a.text), np.asarray(function()))

    def number(self, depth):
        """An expression with the statement's whole shape."""
        if depth == 0 or self.chance(0.15):
            return self.pick(self.whole)
        a = self.number(depth - 1)
        if self.chance(0.3):
            return self.unary(a)
        b = self.other(depth - 1)
        if self.chance(0.85) or a.kind + b.kind == "bb":
            return self.binary(a, b)
        test = self.condition(depth - 1)
        value = np.where(test.value, *promoted(a.value, b.value))
        return Term(f"where({test.text}, {a.text}, {b.text})", value)

    def connect(self, a, b):
        word = self.pick(("and", "&&", "&", "or", "||", "|"))
        both = word[0] in "a&"
        return Term(f"({a.text} {word} {b.text})", a.value & b.value if both else a.value | b.value)

    def condition(self, depth):
        if depth > 0 and self.chance(0.3):
            term = self.connect(self.condition(depth - 1), self.condition(depth - 1))
            return Term(f"(not {term.text})", ~term.value) if self.chance(0.3) else term
        a, b = self.number(depth), self.other(0)
        if self.chance(0.1):
            members = self.rng.integers(-6, 7, self.pick((2, 9))).tolist()
            return Term(f"({a.text} in {members})", np.isin(a.value.astype("f8"), members))
        symbol, function = self.pick(COMPARISONS.items())
        if "f" in a.kind + b.kind:
            value = function(*promoted(a.value, b.value))
        else:
            value = function(a.value.astype(object), np.asarray(b.value).astype(object))
        return Term(f"({a.text} {symbol} {b.text})", np.asarray(value, bool))

    def bounded(self):
        """A number without infinities, whose squares cannot overflow."""
        while True:
            term = self.number(self.pick((0, 1, 2)))
            if not (abs(term.value.astype("f8")) > 1e30).any():
                return term

    def bins(self, kept):
        """The text, the edges and the values. `kept` is where the condition holds."""
        term = self.bounded() if self.chance(0.7) else self.pick((self.position, self.smaller))()
        values = np.broadcast_to(term.value, self.shape).astype("f8")
        finite = values[kept & np.isfinite(values)]
        form = self.pick(("bins", "logbins", "edges", "integers", "automatic"))
        if form == "automatic" and len(finite) and np.ptp(finite) > 0.1 and abs(finite).max() < 1e6:
            return f"{term.text} bins 3", np.linspace(finite.min(), finite.max(), 4), values
        if form == "integers" and term.kind != "f":
            return f"{term.text} from -1 to 3", np.arange(-1.5, 4), values
        if form == "logbins":
            return f"{term.text} logbins 3 from 0.1 to 100", np.array([0.1, 1, 10, 100]), values
        if form == "edges":
            return f"{term.text} edges [-7, 0, 0.1, 5]", np.array([-7, 0, 0.1, 5]), values
        count = self.pick((1, 2, 5))
        return f"{term.text} bins {count} from -3 to 7", np.linspace(-3, 7, count + 1), values

    def axes(self):
        """The text, and the reduced axes. Most cells of a large shape would be slow to check."""
        reduced = [k for k in range(len(self.shape)) if self.chance(0.5)]
        kept_cells = math.prod(n for k, n in enumerate(self.shape) if k not in reduced)
        if kept_cells > 120 or self.chance(0.2):
            return "", range(len(self.shape))
        if not reduced or self.chance(0.3):
            digits = "".join(str(int(k in reduced)) for k in range(len(self.shape)))
            return f"over mask {digits}", reduced
        numbers = [k - len(self.shape) * self.chance(0.3) for k in self.rng.permutation(reduced)]
        return "over " + ", ".join(map(str, numbers)), reduced

    def flat(self, axes):
        """Each element's flat position within some axes."""
        position = np.zeros(self.shape, int)
        for k in sorted(axes):
            position = position * self.shape[k] + np.indices(self.shape)[k]
        return position

    def reduction(self, name):
        word = self.pick((*STATISTICS, "histogram", "histogram", "sum", "mean"))
        value, weight, q = self.bounded(), None, None
        test = self.condition(1) if self.chance(0.5) or word == "histogram" else None
        kept = test.value if test else np.ones(self.shape, bool)
        over, reduced = self.axes()
        clauses = [over, f"where {test.text}" if test else ""]
        bins = [self.bins(kept) for _ in range(self.pick((1, 2) if word[0] == "h" else (0, 0, 1)))]
        if word in ("histogram", "sum", "mean", "var", "std") and self.chance(0.4):
            weight = self.bounded()
            weight = Term(f"abs(float64({weight.text})) + 1", abs(weight.value.astype("f8")) + 1)
            clauses.append(f"weight {weight.text}")
        if word == "histogram":
            head = "histogram " + ", ".join(b[0] for b in bins)
            word, value = "sum", Term("", np.ones(self.shape, int))
        else:
            q = self.pick((0, 0.1, 0.5, 0.75, 1)) if word == "quantile" else None
            head = f"{word}({value.text}{'' if q is None else f', {q}'})"
            clauses += [f"by {b[0]}" for b in bins]
        expected = self.reduce(word, value.value, weight and weight.value, q, kept, reduced, bins)
        if expected:
            self.lines.append(f"{name} = {head} {' '.join(self.rng.permutation(clauses))}")
            self.expected[name] = expected
            self.expected |= {f"{name}_edges_{k}": Expected(b[1]) for k, b in enumerate(bins)}
            self.offer(name, word, expected, reduced, bins)

    def reduce(self, word, values, weights, q, kept, reduced, bins):
        """None if the result has no right value."""
        arrays = [values, *(b[2] for b in bins), *([] if weights is None else [weights])]
        missing = np.any([np.isnan(x) for x in arrays], axis=0)
        attributes = {"missing": (kept & missing).sum()}
        kept = kept & ~missing
        kept_axes = [k for k in range(len(self.shape)) if k not in reduced]
        cell, shape, inside = self.flat(kept_axes), [self.shape[k] for k in kept_axes], kept
        for _, edges, x in bins:
            attributes.setdefault("underflow", []).append((kept & (x < edges[0])).sum())
            attributes.setdefault("overflow", []).append((kept & (x > edges[-1])).sum())
            inside = inside & (x >= edges[0]) & (x <= edges[-1])
            cell = cell * (len(edges) - 1) + np.searchsorted(edges[1:-1], x, "right")
            shape.append(len(edges) - 1)
        order = np.argsort(cell[inside], kind="stable")
        cuts = np.searchsorted(cell[inside][order], np.arange(1, math.prod(shape)))

        def by_cell(array):
            return np.split(array[inside][order], cuts)

        each = by_cell(weights) if weights is not None else [None] * math.prod(shape)
        cells = zip(by_cell(values), by_cell(self.flat(reduced)), each, strict=True)
        results = [statistic(word, *cell, q) for cell in cells]
        return self.typed(word, results, shape, values, weights, attributes)

    @staticmethod
    def typed(word, results, shape, values, weights, attributes):
        keeps_type = word in ("min", "max") or (word == "sum" and weights is None)
        if word in ("count", "argmin", "argmax", "any", "all"):
            dtype = "i8"
        elif keeps_type and values.dtype.kind != "f":
            dtype = "u8" if values.dtype == "u8" else "i8"
            if not all(
                r is None or np.iinfo(dtype).min <= r <= np.iinfo(dtype).max for r in results
            ):
                return None
        else:
            dtype = "f8"
        filled = np.array([0 if r is None else r for r in results], dtype).reshape(shape)
        value = np.ma.array(filled, mask=np.reshape([r is None for r in results], shape))
        magnitude = np.nan_to_num(abs(values.astype("f8")))
        if word == "sum":
            slack = (magnitude * (1 if weights is None else np.nan_to_num(weights))).sum() + 8e3
        else:
            slack = {"mean": 1, "std": 1, "var": magnitude.max()}.get(word, 0) * magnitude.max()
        return Expected(value, 1e-13 * slack, attributes)

    def offer(self, name, word, expected, reduced, bins):
        """A result that is exact may be used by later statements."""
        if word in ("count", "argmax", "median") and not bins:
            keys = ["None" if k in reduced else ":" for k in range(len(self.shape))]
            value = np.expand_dims(expected.value.data, tuple(reduced))
            self.parts.append(Term(f"{name}[{', '.join(keys)}]", value))

    def selection(self, name):
        test = self.condition(2)
        columns = {f"c{k}": self.number(self.pick((0, 2))) for k in range(2)}
        columns |= {"part": self.pick(self.parts), "place": self.position()}
        if columns["part"].value.shape == self.shape[: columns["part"].value.ndim]:
            del columns["part"]
        texts = [f"{term.text} as {column}" for column, term in columns.items()]
        for column, term in columns.items():
            value = np.broadcast_to(term.value, self.shape)[test.value]
            self.expected[f"{name}/{column}"] = Expected(value)
        if math.prod(self.shape) < 500 and self.chance(0.4):
            rows = self.dataset((*self.shape, self.pick((1, 3, 19))))
            texts.append(f"{rows.text} as rows")
            self.expected[f"{name}/rows"] = Expected(rows.value[test.value])
        self.lines.append(f"{name} = select {', '.join(texts)} where {test.text}")

    def expression(self, name):
        term = self.condition(2) if self.chance(0.2) else self.number(3)
        self.lines.append(f"{name} = {term.text}")
        self.expected[name] = Expected(term.value)
        self.whole.append(Term(name, term.value))

    def let(self, name):
        term = self.number(2)
        self.lines.append(f"let {name} = {term.text}")
        self.whole.append(Term(name, term.value))

    def statements(self, count):
        kinds = (self.let, self.expression, self.selection, *[self.reduction] * 5)
        with np.errstate(all="ignore"):
            for k in range(count):
                self.pick(kinds)(self.name(k))
        return self
