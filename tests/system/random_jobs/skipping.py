"""Statements whose conditions keep so little that tiles and chunks are skipped.

A scan is pruned only if all its statements have such conditions, so each group of these has
datasets of its own.
"""

import numpy as np

from . import terms
from .dice import UnsuitableError
from .forms import histogram, select_elements, select_rows, statistic
from .reductions import STATISTICS
from .scope import Scope
from .terms import Term

SHAPES = ((2500,), (40, 70), (300, 9), (24, 9, 14), (9, 5, 6, 11), (3, 31, 33))
SMALL, LARGE = ("window", "window", "part"), ("data window", "data window", "data")
GROUPS = 12


class NarrowScope(Scope):
    """Its conditions hold in few places. `tested` has the datasets that they may use."""

    where_chance = 1

    def __init__(self, dice, whole, parts, tested):
        super().__init__(dice, whole, parts, joined=True)
        self.tested = tested
        self.kinds = dice.pick((SMALL, SMALL, LARGE, LARGE, SMALL + LARGE))

    def window(self, on_data=False):
        """A range of positions. If it is displaced by data, only reading that can find it."""
        position = self.position()
        size = int(position.value.max()) + 1
        if on_data:
            positive = terms.compared(">", self.tested, terms.literal(0))
            position = terms.binary("+", position, positive)
        start = int(self.dice.integers(size))
        end = start + self.dice.pick((1, 1.5, size // 5 + 1))
        if self.dice.chance(0.25):
            period = terms.literal(max(size // 2, 2))
            position = terms.binary("%", position, period)
        low = terms.compared(
            self.dice.pick((">=", ">=", ">", "==")), position, terms.literal(start)
        )
        return terms.connected("and", low, terms.compared("<", position, terms.literal(end)))

    def rare(self, term):
        """Holds where a dataset has its greatest value."""
        values = term.cast("f8")
        greatest = values[np.isfinite(values)].max(initial=0)
        return terms.compared(">=", term, terms.literal(min(float(greatest), 2.0**52)))

    def narrow(self):
        kind = self.dice.pick(self.kinds)
        if "window" in kind:
            return self.window(on_data=kind != "window")
        return self.rare(self.part() if kind == "part" else self.tested)

    def condition(self, depth):
        dice, test = self.dice, self.narrow()
        if dice.chance(0.4):
            test = self.connected(test, self.narrow())
        if dice.chance(0.15):
            other = self.narrow()
            test = Term.of(
                f"(not ((not {test.text}) and not {other.text}))", test.value | other.value
            )
        on_data = Scope(dice, [self.tested], positions=False).comparison(0)
        return terms.connected("and", *dice.shuffled((test, on_data)))


def narrow_scope(job):
    dice, shape = job.dice, job.dice.pick(SHAPES)
    layouts = ("compressed", "compressed", None)
    tested, *whole = (job.inputs.dataset(shape, layout=dice.pick(layouts)) for _ in range(3))
    parts = []
    for _ in range(2):
        axis = dice.integers(len(shape))
        part = tuple(n if k == axis or dice.chance(0.2) else 1 for k, n in enumerate(shape))
        parts.append(job.inputs.dataset(part, part[0] == shape[0]))
    return NarrowScope(dice, whole, parts, tested)


def add_statements(job):
    """Returns the names of the statements that it adds."""
    dice, first = job.dice, len(job.statements)
    job.slicing, job.most_elements = False, 60_000
    for _ in range(GROUPS):
        scope = job.scope = narrow_scope(job)
        for _ in range(dice.pick((1, 1, 1, 2, 3))):
            form, arguments = dice.pick(
                (
                    (statistic, [dice.pick(STATISTICS)]),
                    (statistic, [dice.pick(STATISTICS)]),
                    (histogram, []),
                    (select_elements, [dice.chance(0.3)]),
                    (select_rows, [False, dice.chance(0.5)]),
                )
            )
            try:
                form(job, scope, *arguments)
            except UnsuitableError:
                continue
    return list(job.statements)[first:]
