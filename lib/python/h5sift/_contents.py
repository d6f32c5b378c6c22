"""The description of a run's output, which is read from the library only when it is needed."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _c
from ._c import library

_ContentsPointer = ctypes.POINTER(_c.Contents)


class Variable(NamedTuple):
    """A dataset of the output."""

    position: int
    role: int
    dtype: np.dtype[Any]
    padding: int
    variable_length: bool
    shape: tuple[int, ...]
    dimensions: tuple[str, ...] | None
    attributes: dict[str, Any]


def dtype_of(variable: _c.Variable) -> np.dtype[Any]:
    if variable.type == _c.STRING:
        return np.dtype(f"S{variable.element_size}")
    return _c.DTYPES[variable.type]  # type: ignore[no-any-return]


def _value_of(attribute: _c.Attribute) -> Any:
    if attribute.type == _c.STRING:
        return _c.decode(ctypes.string_at(attribute.values))
    dtype = _c.DTYPES[attribute.type]
    numbers = np.frombuffer(
        ctypes.string_at(attribute.values, attribute.count * dtype.itemsize), dtype
    )
    return numbers[0] if attribute.count == 1 else numbers.copy()


def _attributes_of(owner: _c.Variable | _c.Contents) -> dict[str, Any]:
    attributes = (pointer[0] for pointer in owner.attributes[: owner.attribute_count])
    return {_c.decode(attribute.name): _value_of(attribute) for attribute in attributes}


class Contents:
    """Owns an h5sift_contents. A copy or a pickle has the description alone, and no `pointer`."""

    pointer: Any = None

    def __init__(self, query: int) -> None:
        self.pointer = _ContentsPointer()
        _c.check(query, library.h5sift_take_contents(query, self.pointer))

    def __del__(self, release: Callable[[Any], None] = library.h5sift_release_contents) -> None:
        release(self.pointer)

    def __getstate__(self) -> dict[str, object]:
        names = ("positions", "variables", "attributes")
        return {name: getattr(self, name) for name in names}

    @functools.cached_property
    def listed(self) -> list[_c.Variable]:
        contents = self.pointer[0]
        return [pointer[0] for pointer in contents.variables[: contents.variable_count]]

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Each dataset's position in the list, by its path."""
        return {_c.decode(variable.path): k for k, variable in enumerate(self.listed)}

    @functools.cached_property
    def attributes(self) -> dict[str, Any]:
        return _attributes_of(self.pointer[0])

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        return {path: self._read(position) for path, position in self.positions.items()}

    def variable(self, path: str) -> Variable:
        """Reads one dataset's description, unless all have been read."""
        is_read = "variables" in vars(self)
        return self.variables[path] if is_read else self._read(self.positions[path])

    def fill_value(self, path: str) -> Any:
        """Returns a dataset's `_FillValue` or None, faster than all its attributes are read."""
        if not self.pointer:
            return self.variables[path].attributes.get("_FillValue")
        given = self.listed[self.positions[path]]
        for pointer in given.attributes[: given.attribute_count]:
            if pointer[0].name == b"_FillValue":
                return _value_of(pointer[0])
        return None

    def _read(self, position: int) -> Variable:
        given = self.listed[position]
        names = given.dimensions
        return Variable(
            position,
            given.role,
            dtype_of(given),
            given.padding,
            given.variable_length,
            tuple(given.shape[: given.axes]),
            tuple(map(_c.decode, names[: given.axes])) if names else None,
            _attributes_of(given),
        )
