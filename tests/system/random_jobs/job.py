"""A whole random job: its setting, its inputs and its statements."""

import math
import re
from dataclasses import dataclass

import numpy as np

from . import axes, groups, lookups, skipping, statistics  # noqa: F401 (they add their forms)
from .checks import Expected
from .dice import Dice, UnsuitableError
from .forms import FORMS, elementwise, let, select_elements
from .inputs import Inputs
from .scope import Scope
from .setting import Setting
from .terms import Term

EXTENTS = (1, 2, 3, 3, 5, 8, 17, 33)
# These are large enough to compute repeated parts once, to stream reductions and to spill rows.
LARGE_SHAPES = ((24, 65, 89), (131_101,), (3, 40_009), (30_011, 4))
USES = ("a let", "an elementwise result", "a statistic", "a selection", "a sliced expression")
DEALS = 4  # of all the forms
STATEMENTS_A_SHAPE = 16
OPENING = (let, elementwise, select_elements)  # so that each shape has results to use


@dataclass
class Statement:
    name: str
    text: str
    forms: set
    expected: dict  # by path in the output
    conditions: set  # those that hold for this statement, beyond the job's
    unordered: bool


def names_in(text):
    """Datasets are d0, d1 and so on, and statements are s0, s1 and so on."""
    return re.findall(r"\b[ds]\d+\b", text)


class Job:
    def __init__(self, seed):
        self.seed, self.setting, self.dice = seed, Setting.of(seed), Dice(seed, 1)
        self.inputs = Inputs(self.dice, self.setting)
        self.statements = {}
        self.passed_on = {}  # the conditions that a statement gives to those that use it
        forms = self.dice.shuffled(FORMS * DEALS)
        with np.errstate(all="ignore"):
            for first in range(0, len(forms), STATEMENTS_A_SHAPE):
                self.start_shape(large=first == 0 and not self.setting.tiny_tiles)
                for form in (*OPENING, *forms[first : first + STATEMENTS_A_SHAPE]):
                    self.draw(form)
            self.narrow = skipping.add_statements(self)  # their names

    def start_shape(self, large):
        dice = self.dice
        shape = tuple(dice.pick(EXTENTS) for _ in range(dice.pick((1, 1, 2, 2, 3, 3, 4))))
        while math.prod(shape) > 2000:
            shape = shape[1:]
        shape = dice.pick(LARGE_SHAPES) if large else shape
        self.most_elements = 400_000 if large else 12_000  # of a column of rows
        whole = [self.inputs.dataset(shape) for _ in range(5)]
        parts = []
        for _ in range(3):
            last = shape[dice.integers(len(shape) + 1) :]
            part = tuple(extent if dice.chance(0.7) else 1 for extent in last)
            parts.append(self.inputs.dataset(part, len(part) == len(shape) and part[0] == shape[0]))
        self.scope = Scope(dice, whole, parts, joined=True)
        self.offered = {}

    def offer(self, kind, terms):
        """Lets later statements work in the shape of a result."""
        if terms[0].value.size <= 20_000:  # Every rank must hold it, in tight memory too.
            self.offered.setdefault(kind, []).append(Scope(self.dice, terms))

    def sliced(self, scope):
        """A scope of slices of expressions. Only a name gives index() a shape to count in."""
        subscripts, key = scope.subscripts()
        unplaced = Scope(self.dice, scope.whole, scope.parts, positions=False)
        whole = [unplaced.number(self.dice.pick((0, 1))) for _ in range(3)]
        whole = [
            t for t in whole if not self.counts_positions(t.text) or names_in(t.text) == [t.text]
        ]
        if not whole:
            raise UnsuitableError
        return Scope(self.dice, [t.cut(f"({t.text}){subscripts}", key) for t in whole])

    def counts_positions(self, text):
        return any("index(" in self.statements[name].text for name in self.needed(text))

    def draw(self, form):
        for _ in range(20):
            scope = self.scope
            if self.offered and self.dice.chance(0.3):
                scope = self.dice.pick(self.dice.pick(self.offered.values()))
            self.slicing = self.dice.chance(0.2)
            try:
                form(self, self.sliced(scope) if self.slicing else scope)
            except UnsuitableError:
                continue
            return

    def new_name(self):
        return f"s{len(self.statements)}"

    def add(self, name, text, forms, expected, offers=None, conditions=(), unordered=False):
        """`offers` is the entry of USES that holds for the statements that name this one."""
        known = self.inputs.conditions | self.passed_on
        inherited = set().union(*(known.get(used, ()) for used in names_in(text)))
        inherited |= {"a sliced expression"} if self.slicing else set()
        self.passed_on[name] = inherited | {offers}
        conditions = inherited | set(conditions)
        self.statements[name] = Statement(name, text, forms, expected, conditions, unordered)

    def scalar_result(self):
        """Adds a statement whose result is one integer."""
        test, name = self.scope.condition(0), self.new_name()
        term = Term.of(name, test.value.sum())
        self.add(name, f"{name} = count({test.text})", set(), {name: Expected(term)}, "a statistic")
        return term

    def needed(self, text):
        """The names of the statements that a text defines or depends on, in the job's order."""
        wanted = set(names_in(text))
        for name, statement in reversed(self.statements.items()):
            if name in wanted:
                wanted.update(names_in(statement.text))
        return [name for name in self.statements if name in wanted]
