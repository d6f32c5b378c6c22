"""How results and listings are printed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._contents import Variable

_MOST_ROWS = 60
_SHOWN_AT_EACH_END = 2


def table(title: str, rows: Sequence[Sequence[str]]) -> str:
    shown = rows[:_MOST_ROWS]
    widths = [max(map(len, cells)) for cells in zip(*shown)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    if len(rows) > len(shown):
        lines.append(f"  ... and {len(rows) - len(shown)} more")
    return "\n".join([title, *lines])


def describe_shape(shape: Sequence[int], dimensions: Sequence[str | None] | None) -> str:
    axes = zip(dimensions or [None] * len(shape), shape)
    return f"({', '.join(f'{name}: {length}' if name else str(length) for name, length in axes)})"


def _describe_element(element: Any) -> str:
    if isinstance(element, np.floating):
        return f"{element:.6g}"
    return repr(bytes(element)) if isinstance(element, bytes) else str(element)


def _preview(array: Any) -> str:
    flat = array.reshape(-1)
    if flat.size <= 2 * _SHOWN_AT_EACH_END + 1:
        return " ".join(map(_describe_element, flat))
    return f"{_preview(flat[:_SHOWN_AT_EACH_END])} ... {_preview(flat[-_SHOWN_AT_EACH_END:])}"


def describe_result(label: str, variable: Variable, array: Any) -> list[str]:
    """Returns the cells of a result's row. `array` is None if it is only in the output."""
    shape = describe_shape(variable.shape, variable.dimensions) if variable.shape else ""
    if array is None:
        values = "in the output"
    elif isinstance(array, np.ndarray):
        values = _preview(array)
    else:
        values = "on the GPU" if array.shape else f"{_preview(np.asarray(array))}, on the GPU"
    if array is not None and array.shape != variable.shape:
        shape = f"{array.size} elements of {shape}"
    return [label, str(variable.dtype), shape, values, variable.attributes.get("units", "")]
