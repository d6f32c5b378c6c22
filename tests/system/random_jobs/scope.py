"""Draws expressions of one shape from the datasets, lets and results that have it."""

import math

import numpy as np

from . import terms
from .dice import UnsuitableError
from .terms import Term

LITERALS = (0, 1, 2, 3, 7, -2, -5, 1000, 70000, 0.5, 0.1, 0.3, 0.75, -1.5, 2.0)


class Scope:
    where_chance = 0.5  # that a statistic or a histogram has a condition

    def __init__(self, dice, whole, parts=(), positions=True, joined=False):
        self.dice, self.shape = dice, whole[0].value.shape
        self.whole = list(whole)  # terms of the scope's shape
        self.parts = list(parts)  # terms that broadcast to it
        self.positions = positions  # whether index() counts within this shape
        self.joined = joined  # whether the first axis is the one that the inputs share

    @property
    def size(self):
        return math.prod(self.shape)

    def literal(self):
        return terms.literal(self.dice.pick(LITERALS))

    def position(self):
        axis = self.dice.pick((None, *range(-1, len(self.shape))))
        if axis is None:
            return Term.of("index()", np.arange(self.size).reshape(self.shape))
        along = np.indices(self.shape, sparse=True)[axis]
        return Term.of(f"index({axis})", along).spread(self.shape)

    def part(self):
        return self.dice.pick(self.parts or self.whole)

    def smaller(self):
        """An expression that the program may compute once, since it repeats."""
        return self.binary(self.unary(self.part()), self.literal())

    def operand(self, depth):
        """The second operand, which may be smaller than the statement."""
        makers = [self.literal, self.part, self.smaller, *[self.position] * self.positions]
        return self.dice.pick(makers)() if self.dice.chance(0.6) else self.number(depth)

    def unary(self, a):
        if a.kind == "f" and self.dice.chance(0.1):
            return terms.truncated(a)
        special = {"f": terms.ON_FLOATS, "b": {}}.get(a.kind, terms.ON_INTEGERS)
        return terms.unary(self.dice.pick(terms.ON_NUMBERS | special), a)

    def binary(self, a, b):
        a, b = self.dice.shuffled((a, b))
        symbol = self.dice.pick(
            terms.ARITHMETIC | ({} if "f" in a.kind + b.kind else terms.BITWISE)
        )
        if a.kind + b.kind == "bb" and symbol in (*terms.BITWISE, "minimum", "maximum"):
            return self.connected(a, b)
        return terms.binary(symbol, a, b)

    def connected(self, a, b):
        return terms.connected(self.dice.pick(("and", "&&", "&", "or", "||", "|")), a, b)

    def number(self, depth):
        """An expression with the scope's whole shape."""
        if depth == 0 or self.dice.chance(0.15):
            return self.dice.pick(self.whole)
        a = self.number(depth - 1)
        if self.dice.chance(0.3):
            return self.unary(a)
        b = self.operand(depth - 1)
        if self.dice.chance(0.85) or a.kind + b.kind == "bb":
            return self.binary(a, b)
        return terms.chosen(self.condition(depth - 1), a, b)

    def bounded(self):
        """A number without infinities, whose squares cannot overflow."""
        for _ in range(10):
            term = self.number(self.dice.pick((0, 0, 1, 2)))
            if not (abs(term.cast("f8")) > 1e30).any():
                return term
        raise UnsuitableError

    def comparison(self, depth):
        dice, a = self.dice, self.number(depth)
        if dice.chance(0.05):
            return Term.of(f"isnan({a.text})", a.missing)
        if dice.chance(0.1):
            members = dice.integers(-6, 7, dice.pick((2, 9))).tolist()
            return Term.of(f"({a.text} in {members})", np.isin(a.cast("f8"), members))
        b = self.literal() if dice.chance(0.4) else self.operand(0)
        return terms.compared(dice.pick(terms.COMPARISONS), a, b)

    def condition(self, depth):
        """Most conditions that hold nowhere are drawn again, since they would test little."""
        dice = self.dice
        if depth > 0 and dice.chance(0.3):
            term = self.connected(self.condition(depth - 1), self.condition(depth - 1))
            return Term.of(f"(not {term.text})", ~term.value) if dice.chance(0.3) else term
        term = self.comparison(dice.integers(depth + 1))
        return term if term.value.any() or dice.chance(0.25) else self.condition(depth)

    def subscripts(self):
        """The text and the key of a basic index that leaves at least one axis."""
        dice, keys, texts = self.dice, [], []
        kept = dice.integers(len(self.shape))
        for axis, extent in enumerate(self.shape):
            if axis != kept and extent and dice.chance(0.25):
                keys.append(int(dice.integers(-extent, extent)))
                texts.append(str(keys[-1]))
                continue
            start, step = dice.pick((None, None, 1, -2)), dice.pick((1, 1, 2, -1, -3))
            stop = dice.pick((None, None, -1 if step > 0 else 0))
            keys.append(slice(start, stop, step))
            texts.append(":".join("" if n is None else str(n) for n in (start, stop, step)))
        return f"[{', '.join(texts)}]", tuple(keys)
