"""Keeps a query's arrays, and tells the library what has changed in them before each run."""

import operator
from collections.abc import Iterable
from typing import TypeAlias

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
        self.owner: object = None
        self.description: dict[str, str] = {}
        self.placement: Placement | None = None

    def update(
        self, query: int, source: Source, description: dict[str, str], placement: Placement | None
    ) -> None:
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
    def __init__(self, stream: int) -> None:
        self.given: dict[str, object] = {}
        self.descriptions: dict[str, dict[str, str]] = {}
        self.placements: dict[str, Placement] = {}
        self._stream = stream
        self._bound: dict[str, _Binding] = {}

    def _placement_of(self, name: str, source: Source) -> Placement | None:
        placement = self.placements.get(name)
        if not placement and source.parent and source.parent[0] in self.placements:
            owner, axes = source.parent
            shape, start = self.placements[owner]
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
        sources = _sources.sources_of(given, self._stream)
        for name in (*self.descriptions, *self.placements):
            if name not in sources:
                raise ValueError(f"{name} is described or placed, but no array has that name")
        for name in self._bound:
            if name not in sources:
                sources[name] = _sources.nothing()
        on_device = False
        for name, source in sources.items():
            binding = self._bound.get(name) or _Binding(name)
            description = source.description
            if name in self.descriptions:
                description = description | self.descriptions[name]
            placement = self._placement_of(name, source) if self.placements else None
            try:
                binding.update(query, source, description, placement)
            finally:
                if binding.owner is not None:
                    self._bound[name] = binding
            on_device |= source.view.memory == _c.DEVICE
        self.given = given
        return on_device
