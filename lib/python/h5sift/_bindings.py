"""Keeps a query's arrays, and tells the library what has changed in them before each run."""

import operator
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _c, _sources
from ._c import library
from ._sources import Source

# An array's global shape, and where this rank's block starts in it.
Placement: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]


class _Binding:
    """What the library has been told of one name."""

    def __init__(self, name: str) -> None:
        self.name = _c.encode(name)
        self.array = _c.Array()
        self.layout: object = None
        self.owner: Any = None
        # The type of the value that was bound, if that was a number or an array read in place.
        self.plain_type: type | None = None
        self.description: dict[str, str] = {}
        self.placement: Placement | None = None

    def refresh(self, query: int, value: Any) -> bool:
        """Takes a value that differs from the last only in its contents or address. This is the
        usual case in a loop, so it has a short path. Returns False for any other value."""
        kind = type(value)
        if kind is not self.plain_type:
            return False
        if kind is not np.ndarray:
            fits = kind is float or -(2**63) <= value < 2**63
            if fits:
                self.owner[()] = value
            return fits
        if (_c.TYPES.get(value.dtype), _c.HOST, value.shape, value.strides, False) != self.layout:
            return False
        self.array.data = value.ctypes.data
        _c.check(query, library.h5sift_bind(query, self.name, self.array))
        self.owner = value
        return True

    def update(
        self, query: int, source: Source, description: dict[str, str], placement: Placement | None
    ) -> None:
        self.plain_type = None
        owner, address, element_type, memory, shape, strides = source.view
        replicated = source.replicated and not placement
        layout = element_type, memory, shape, strides, replicated
        if layout != self.layout:
            steps = None if strides is None else _c.integers(strides)
            self.array = _c.Array(
                None, element_type, memory, len(shape), _c.integers(shape), steps, replicated
            )
            self.layout = layout
        self.array.data = address
        status = library.h5sift_bind(query, self.name, self.array)
        if status:
            _c.fail(query, status)
        self.owner = owner
        if description != self.description:
            self._describe(query, description)
        if placement or self.placement:
            self._place(query, placement)
        self.plain_type = source.plain_type

    def _describe(self, query: int, description: dict[str, str]) -> None:
        for key in self.description | description:
            value = _c.encode(description[key]) if key in description else None
            _c.check(query, library.h5sift_describe(query, self.name, key.encode(), value))
            self.description[key] = description.get(key, "")
        self.description = dict(description)

    def _place(self, query: int, placement: Placement | None) -> None:
        shape, start = map(_c.integers, placement) if placement else (None, None)
        _c.check(query, library.h5sift_place(query, self.name, shape, start))
        self.placement = placement


def whole_numbers(numbers: int | Iterable[int]) -> tuple[int, ...]:
    try:
        result = tuple(map(operator.index, numbers if isinstance(numbers, Iterable) else [numbers]))
    except TypeError:
        raise ValueError(f"a shape or start needs whole numbers, not {numbers!r}") from None
    if any(abs(number) >= 2**63 for number in result):
        raise ValueError(f"a shape or start is too large: {result}")
    return result


class Bindings:
    def __init__(self, stream: int, statements: str) -> None:
        self._statements = statements
        self.given: dict[str, object] = {}
        # The coordinates of DataArrays that each rank is taken to hold whole.
        self.whole_coordinates: dict[str, NDArray[Any]] = {}
        self._descriptions: dict[str, dict[str, str]] = {}
        self._placements: dict[str, Placement] = {}
        self._stream = stream
        self._bound: dict[str, _Binding] = {}

    def _forget(self, name: str) -> None:
        if name in self._bound:
            self._bound[name].plain_type = None

    def describe(self, name: str, description: dict[str, str]) -> None:
        self._descriptions.setdefault(name, {}).update(description)
        self._forget(name)

    def place(self, name: str, placement: Placement) -> None:
        self._placements[name] = placement
        self._forget(name)

    def _placement_of(self, name: str, source: Source) -> Placement | None:
        placement = self._placements.get(name)
        if not placement and source.parent and source.parent[0] in self._placements:
            owner, axes = source.parent
            shape, start = self._placements[owner]
            placement = tuple(shape[k] for k in axes), tuple(start[k] for k in axes)
        count = len(source.view.shape)
        if placement and not len(placement[0]) == len(placement[1]) == count:
            raise ValueError(f"{name} has {count} axes, so its global shape and start need as many")
        return placement

    def update(self, query: int, arrays: dict[str, object]) -> bool:
        """Binds all arrays again, and returns whether any is on a GPU.

        Those of earlier calls are included, since they may have changed in place: a converted copy
        would be stale, and a GPU may have new work to wait for.
        """
        given = self.given | arrays
        bound = self._bound
        changed = {
            name: value
            for name, value in given.items()
            if name not in bound or not bound[name].refresh(query, value)
        }
        sources = _sources.sources_of(changed, given, self._stream) if changed else {}
        for name in (*self._descriptions, *self._placements):
            if name not in given and name not in sources:
                raise ValueError(f"{name} is described or placed, but no array has that name")
        for name in bound:
            if name not in given and name not in sources:
                # A statement that read the stand-in would see no elements, and give a sum of 0.
                if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self._statements):
                    raise ValueError(
                        f"{name} came with an earlier call, and this one lacks it: bind it, or "
                        f"create a new query"
                    )
                sources[name] = _sources.nothing()
        on_device = False
        self.whole_coordinates = {}
        for name, source in sources.items():
            binding = self._bound.get(name) or _Binding(name)
            description = source.description
            if name in self._descriptions:
                description = description | self._descriptions[name]
            placement = self._placement_of(name, source) if self._placements else None
            try:
                binding.update(query, source, description, placement)
            finally:
                if binding.owner is not None:
                    self._bound[name] = binding
            on_device |= source.view.memory == _c.DEVICE
            values = source.view.owner
            is_whole = source.parent and source.replicated and not placement
            if is_whole and isinstance(values, np.ndarray):
                self.whole_coordinates[name] = values
        self.given = given
        return on_device
