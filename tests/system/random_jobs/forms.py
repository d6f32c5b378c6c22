"""The forms of statement.

A form is a function of the job and a scope, which adds a statement with `job.add` or raises
UnsuitableError to be called again. `@form` lists the names under which it reports its statements,
and the test then demands that each name meets every condition.
"""

import functools
import math

import numpy as np

from . import terms
from .bins import BIN_FORMS, Bins, draw_bins
from .checks import Expected
from .dice import UnsuitableError
from .reductions import STATISTICS, WEIGHTED, reduce
from .scope import Scope
from .terms import Term

FORMS = []  # Every job deals all of these out, several times.
NAMES = []
ROWS_ARE_CUT = "rows wider than a tile"  # a condition that only selections of rows can meet


def form(*names, times=1, **arguments):
    def register(function):
        NAMES.extend(name for name in names if name not in NAMES)
        FORMS.extend([functools.partial(function, **arguments)] * times)
        return function

    return register


@form("let")
def let(job, scope):
    term, name = scope.number(2), job.new_name()
    job.add(name, f"let {name} = {term.text}", {"let"}, {}, offers="a let")
    scope.whole.append(term.named(name))


@form("elementwise")
def elementwise(job, scope):
    term, name = scope.condition(2) if job.dice.chance(0.2) else scope.number(3), job.new_name()
    expected = {name: Expected(term, attributes={"missing": term.missing.sum()})}
    job.add(
        name, f"{name} = {term.text}", {"elementwise"}, expected, offers="an elementwise result"
    )
    scope.whole.append(term.named(name))


def draw_axes(dice, shape):
    """The text of an `over` clause, and the reduced axes."""
    axes = range(len(shape))
    if dice.chance(0.35):
        return "", list(axes)
    reduced = [axis for axis in axes if dice.chance(0.5)]
    if not reduced or dice.chance(0.3):
        return "over mask " + "".join(str(int(axis in reduced)) for axis in axes), reduced
    numbers = [axis - len(shape) * dice.chance(0.3) for axis in dice.shuffled(reduced)]
    return "over " + ", ".join(map(str, numbers)), reduced


class Clauses:
    """The `over`, `where` and `weight` of a statistic or a histogram."""

    def __init__(self, scope, weighted):
        dice = scope.dice
        over, self.reduced = draw_axes(dice, scope.shape)
        self.texts = [over] if over else []
        self.kept, self.weight = np.ones(scope.shape, bool), None
        if dice.chance(scope.where_chance):
            test = scope.condition(1)
            self.kept = test.value
            self.texts.append(f"where {test.text}")
        if weighted and dice.chance(0.5):
            size = terms.unary("abs({})", terms.unary("float64({})", scope.bounded()))
            self.weight = terms.binary("+", size, terms.literal(1))
            self.texts.append(f"weight {self.weight.text}")

    def reduce(self, word, term, bins, q=None):
        return reduce(word, term, self.kept, self.reduced, bins, self.weight, q)

    def forms(self, word):
        return {word} | {f"{word} {text.split()[0]}" for text in self.texts}


def with_edges(name, expected, bins):
    edges = [Expected(Term.of("", one.edges), one.slack * np.nan_to_num(one.edges)) for one in bins]
    return {name: expected} | {f"{name}_edges_{k}": one for k, one in enumerate(edges)}


def offer_result(job, scope, name, expected, clauses, bins):
    """A result that has no rounding error may be used by later statements."""
    term = expected.term.named(name)
    if np.any(expected.slack):
        return
    if term.kind == "i":  # The minimum of an unsigned dataset is a uint64.
        term = term.named(f"int64({name})")
    if term.value.ndim:
        job.offer("a statistic", [term])
    if not bins:
        key = tuple(None if k in clauses.reduced else slice(None) for k in range(len(scope.shape)))
        subscripts = ", ".join("None" if k is None else ":" for k in key)
        scope.parts.append(term.cut(f"{term.text}[{subscripts}]", key))


def statistic(job, scope, word):
    dice, term = job.dice, scope.bounded()
    clauses = Clauses(scope, weighted=word in WEIGHTED)
    bins = [draw_bins(job, scope, clauses.kept) for _ in range(dice.pick((0, 0, 0, 1, 1, 2)))]
    if bins:
        clauses.texts.append("by " + ", ".join(one.text for one in bins))
    q = dice.pick((0, 0.1, 0.5, 0.75, 1)) if word == "quantile" else None
    expected, name = clauses.reduce(word, term, bins, q), job.new_name()
    head = f"{word}({term.text}{'' if q is None else f', {q}'})"
    text = " ".join([name, "=", head, *dice.shuffled(clauses.texts)])
    job.add(name, text, clauses.forms(word), with_edges(name, expected, bins), offers="a statistic")
    offer_result(job, scope, name, expected, clauses, bins)


for word in STATISTICS:
    clause_words = ("over", "by", "where", *["weight"] * (word in WEIGHTED))
    form(word, *(f"{word} {clause}" for clause in clause_words), times=2, word=word)(statistic)


@form("histogram", "histogram over", "histogram where", "histogram weight", "histogram 2-D")
def histogram(job, scope, bin_form=None):
    dice, clauses = job.dice, Clauses(scope, weighted=True)
    bins = [draw_bins(job, scope, clauses.kept, bin_form, whole=True)]
    if not bin_form or dice.chance(0.3):
        bins = dice.shuffled([*bins, draw_bins(job, scope, clauses.kept)])
    ones = Term.of("", np.ones(scope.shape, int))
    counts, name = clauses.reduce("sum", ones, bins), job.new_name()
    expected = with_edges(name, counts, bins)
    if clauses.weight:
        squares = clauses.reduce("sum", clauses.weight, bins)
        expected[f"{name}_sumw2"] = Expected(squares.term, squares.slack)
    head = "histogram " + ", ".join(one.text for one in bins)
    text = " ".join([name, "=", head, *dice.shuffled(clauses.texts)])
    forms = clauses.forms("histogram") | {f"histogram {bin_form}"}
    forms |= {"histogram 2-D"} if len(bins) == 2 else set()
    job.add(name, text, forms, expected, offers="a statistic")
    offer_result(job, scope, name, counts, clauses, bins)


for bin_form in BIN_FORMS:
    form(f"histogram {bin_form}", times=2, bin_form=bin_form)(histogram)


def add_selection(job, kind, columns, test, unordered, conditions=()):
    """Every column has the shape of the condition, or one that starts with it."""
    name = job.new_name()
    text = f"{name} = select " + ", ".join(f"{c.text} as c{k}" for k, c in enumerate(columns))
    text += (f" where {test.text}" if test else "") + " unordered" * unordered
    key = test.value if test else ...
    kept = [column.cut(f"{name}.c{k}", key) for k, column in enumerate(columns)]
    expected = {f"{name}/c{k}": Expected(column) for k, column in enumerate(kept)}
    forms = {f"select {kind}" + " unordered" * unordered}
    job.add(name, text, forms, expected, "a selection", conditions, unordered)
    if not unordered:
        shape = job.dice.pick(kept).value.shape
        job.offer("a selection", [column for column in kept if column.value.shape == shape])


def element_columns(scope):
    dice = scope.dice
    columns = [scope.number(dice.pick((0, 0, 2))) for _ in range(dice.pick((1, 2)))]
    return columns + ([scope.position()] if scope.positions and dice.chance(0.5) else [])


@form("select elements")
@form("select elements unordered", times=2, unordered=True)
def select_elements(job, scope, unordered=False):
    columns, part = element_columns(scope), scope.part()
    if part.value.shape != scope.shape[: part.value.ndim]:
        columns.append(part.spread(scope.shape))
    add_selection(job, "elements", job.dice.shuffled(columns), scope.condition(2), unordered)


@form("select rows", times=2, unordered=False, mixed=False)
@form("select rows unordered", times=4, unordered=True, mixed=False)
@form("select mixed rows", times=2, unordered=False, mixed=True)
@form("select mixed rows unordered", times=2, unordered=True, mixed=True)
def select_rows(job, scope, unordered, mixed):
    """The condition has the scope's shape, and at least one column has more axes.

    Columns of one shape share a selector, which may reorder; `mixed` ones may need several.
    """
    dice = job.dice
    tails = [(1,), (3,), (2, 3), (17,), (19,), (3, 6), (7, 11), (130,), (5, 4, 9), (33, 40)]
    tails = [tail for tail in tails if 0 < scope.size * math.prod(tail) <= job.most_elements]
    if not tails:
        raise UnsuitableError
    count = dice.pick((1, 2, 3))
    tails = [dice.pick(tails) for _ in range(count)] if mixed else [dice.pick(tails)] * count
    # A tile holds whole compressed chunks, so it may hold a part of each of several rows.
    layout = dice.pick(("compressed", "compressed", None))
    test = scope.condition(1)
    if test.value.sum() < 2 and dice.chance(0.9):
        raise UnsuitableError
    wide = [job.inputs.dataset(scope.shape + tail, scope.joined, layout=layout) for tail in tails]
    if dice.chance(0.3):
        key = (..., *[-1] * len(tails[0]))
        last = wide[0].cut(f"{wide[0].text}[...{', -1' * len(tails[0])}]", key)
        test = scope.connected(test, terms.compared(">", last, scope.literal()))
    columns = [Scope(dice, [term], positions=False).number(dice.pick((0, 0, 1))) for term in wide]
    columns += (
        element_columns(scope) if mixed and (len(set(tails)) == 1 or dice.chance(0.5)) else []
    )
    # An element has at least one byte.
    cut = max(map(math.prod, tails)) > (job.setting.tile_bytes or math.inf)
    kind = "mixed rows" if mixed else "rows"
    add_selection(job, kind, dice.shuffled(columns), test, unordered, [ROWS_ARE_CUT] * cut)


@form("select all", times=2)
def select_all(job, scope):
    columns = [scope.number(job.dice.pick((0, 1))) for _ in range(2)]
    add_selection(job, "all", columns, None, unordered=False)


@form()
def by_file(job, scope):
    """It reads one dataset and nothing else, so it reports no name to cross with conditions."""
    if not scope.joined:
        raise UnsuitableError
    dataset = job.inputs.dataset(scope.shape, plain=True)
    files = job.setting.files
    numbers = np.repeat(np.arange(files), np.diff(job.inputs.cuts(scope.shape[0])))
    numbers = np.broadcast_to(numbers.reshape(-1, *[1] * (len(scope.shape) - 1)), scope.shape)
    bins = [Bins("", numbers, np.arange(-0.5, files))]
    word, name = job.dice.pick(("count", "max", "mean")), job.new_name()
    expected = reduce(word, dataset, np.ones(scope.shape, bool), range(len(scope.shape)), bins)
    text = f"{name} = {word}({dataset.text}) by file() from 0 to {files - 1}"
    job.add(name, text, set(), with_edges(name, expected, bins))
