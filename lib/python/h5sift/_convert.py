"""Results as xarray and pandas hold them. Each is imported only when it is asked for."""

from collections import Counter
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._contents import Variable

if TYPE_CHECKING:
    import pandas
    import xarray

# The datasets of one group of the file, by their names within it.
Group: TypeAlias = dict[str, tuple[Variable, NDArray[Any]]]


def first_unnamed_dimension(variables: dict[str, Variable], group: str) -> int:
    """Returns the number that netCDF gives the first dimension it makes up in a group.

    It counts the named dimensions, and then goes through the groups before it comes to the root.
    """
    named: set[str] = set()
    lengths: dict[str, Counter[int]] = {}
    for path, variable in variables.items():
        named.update(variable.dimensions or ())
        if "/" in path:
            needed = lengths.setdefault(path.partition("/")[0], Counter())
            needed |= Counter(() if variable.dimensions else variable.shape)
    earlier = list(lengths)[: list(lengths).index(group)] if group else lengths
    return len(named) + sum(lengths[name].total() for name in earlier)


def _as_text(strings: NDArray[Any]) -> NDArray[Any]:
    return np.char.decode(strings, "utf-8", "backslashreplace")


def to_xarray(
    group: Group, attributes: dict[str, Any], first_unnamed: int, decoding: dict[str, Any]
) -> "xarray.Dataset":
    import xarray

    unnamed: dict[tuple[int, int], str] = {}

    def dimension(shape: tuple[int, ...], axis: int) -> str:
        """Axes of one length share a dimension, except within a variable."""
        key = shape[axis], shape[:axis].count(shape[axis])
        return unnamed.setdefault(key, f"phony_dim_{first_unnamed + len(unnamed)}")

    stored = {}
    for name, (variable, array) in group.items():
        names = variable.dimensions or [dimension(array.shape, k) for k in range(array.ndim)]
        is_text = array.dtype.kind == "S" and (array.itemsize > 1 or variable.variable_length)
        values = _as_text(array) if is_text else array
        stored[name] = xarray.Variable(names, values, dict(variable.attributes))
    return xarray.decode_cf(xarray.Dataset(stored, attrs=attributes), **decoding).load()


def _column_for_pandas(variable: Variable, array: NDArray[Any], decode_times: bool) -> Any:
    import pandas

    fill = variable.attributes.get("_FillValue")
    if decode_times and " since " in variable.attributes.get("units", ""):
        column = {"column": (variable._replace(dimensions=None), array)}
        return to_xarray(column, {}, 0, {})["column"].to_numpy()
    if array.dtype.kind in "iu" and fill is not None:
        return pandas.arrays.IntegerArray(array, array == fill)
    return _as_text(array) if array.dtype.kind == "S" else array


def to_pandas(group: Group, decode_times: bool) -> "pandas.DataFrame":
    import pandas

    names, columns = [], []
    for name, (variable, given) in group.items():
        array = np.atleast_1d(given)
        for indices in np.ndindex(array.shape[1:]):
            names.append("_".join([name, *map(str, indices)]))
            columns.append(_column_for_pandas(variable, array[(..., *indices)], decode_times))
    # The columns go in by number, since p_0 may be the name of another.
    return pandas.DataFrame(dict(enumerate(columns)), copy=False).set_axis(names, axis="columns")
