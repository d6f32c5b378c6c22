"""The results of a run, which own their memory and need no query."""

import ctypes
import math
import threading
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _c, _convert, _mpi, _text
from ._c import library
from ._contents import Contents, Variable, dtype_of
from ._device import DeviceArray
from ._handle import Handle, Options, Path, set_options

if TYPE_CHECKING:
    import pandas
    import xarray

# A run that writes an output leaves larger results there, since they may not fit in memory.
_MOST_BYTES_BESIDE_OUTPUT = 64 * 2**20
_WRITING_OPTIONS = ("compress", "overwrite", "memory", "scratch", "threads")


class Delivery(NamedTuple):
    """The settings of a query that decide what its results hold, and how they are written."""

    options: Options
    comm: Any  # None for a single rank
    gather: bool

    def is_divided(self, role: int, axes: int) -> bool:
        """Says whether each rank gets only its own elements of such a result."""
        by_element = role in (_c.COLUMN, _c.EXPRESSION) and axes > 0
        return self.comm is not None and not self.gather and by_element


def _gather(query: int, variable: _c.Variable, comm: Any) -> NDArray[Any]:
    error = None
    try:
        array = np.empty(variable.shape[: variable.axes], dtype_of(variable))
    except MemoryError as caught:
        error = OSError(f"{caught}; pass gather=False, or set the option output")
    _mpi.agree(comm, error)
    _c.check(
        query, library.h5sift_copy_values(query, variable.result, 0, array.size, array.ctypes.data)
    )
    return array


def _take_each(
    query: int, contents: Contents, delivery: Delivery, on_device: bool
) -> dict[int, Any]:
    """Returns the arrays that the ranks have gathered, and None for those left in the output."""
    has_output = delivery.options.get("output") is not None
    arrays: dict[int, Any] = {}
    error = None
    for position, variable in enumerate(contents.listed):
        size = math.prod(variable.shape[: variable.axes]) * variable.element_size
        if has_output and size > _MOST_BYTES_BESIDE_OUTPUT:
            arrays[position] = None
        elif delivery.comm is not None and not delivery.is_divided(variable.role, variable.axes):
            arrays[position] = _gather(query, variable, delivery.comm)
        else:
            is_label = variable.role in (_c.EDGES, _c.COORDINATE) or variable.type == _c.STRING
            memory = _c.DEVICE if on_device and not is_label else _c.HOST
            status = library.h5sift_take_values(query, variable.result, memory, variable.values)
            try:
                _c.check(query, status)
            except (OSError, ValueError) as caught:
                error = error or caught
    _mpi.agree(delivery.comm, error)
    return arrays


def take_results(query: int, delivery: Delivery, on_device: bool) -> "Results":
    contents = Contents(query)
    if delivery.comm is not None or delivery.options.get("output") is not None:
        return Results(contents, _take_each(query, contents, delivery, on_device), delivery)
    memory = _c.DEVICE if on_device else _c.HOST
    _c.check(query, library.h5sift_take_all_values(query, contents.pointer, memory))
    return Results(contents, {}, delivery)


def _without_padding(strings: NDArray[Any], padding: int) -> NDArray[Any]:
    """NumPy ends a string before its trailing NULs, so other paddings become those."""
    if padding == _c.NUL_PADDED:
        return strings
    characters = strings.reshape(-1, 1).view(np.uint8)
    if padding == _c.NUL_TERMINATED:
        is_padding = np.logical_or.accumulate(characters == 0, axis=1)
    else:
        is_padding = np.logical_and.accumulate(characters[:, ::-1] == ord(" "), axis=1)[:, ::-1]
    cleared: NDArray[Any] = np.where(is_padding, np.uint8(0), characters)
    return cleared.view(strings.dtype).reshape(strings.shape)


class Results(Mapping[str, Any]):
    """Maps each statement's name to a NumPy array, or for a selection to a `Selection`.

    If arrays on a GPU were bound, a `DeviceArray` takes the place of NumPy's. Coordinates are found
    by name too, but are not listed. The results outlive later runs and the query.
    """

    def __init__(self, contents: Contents, arrays: dict[int, Any], delivery: Delivery) -> None:
        self._contents = contents
        # By position. The contents hold the elements of a variable until it is first asked for.
        self._arrays = arrays
        self._moving = threading.RLock()
        self._delivery = delivery

    def _is_divided(self, variable: Variable) -> bool:
        return self._delivery.is_divided(variable.role, len(variable.shape))

    def _move_out(self, position: int) -> Any:
        """Returns an array that owns a variable's elements, and so keeps nothing else alive."""
        variable = self._contents.listed[position]
        held, values = variable.values[0], _c.OwnedValues()
        owner, held.owner = held.owner, None
        ctypes.memmove(ctypes.byref(values), variable.values, ctypes.sizeof(values))
        values.owner = owner
        shape = tuple(variable.shape[: variable.axes])
        if self._delivery.is_divided(variable.role, variable.axes):
            shape = (values.count,)
        dtype = dtype_of(variable)
        if values.device >= 0:
            return DeviceArray(values, shape, dtype)
        if not values.data:
            return np.empty(shape, dtype)
        return np.asarray(_c.Memory(values, values.data, shape, dtype))

    def _stored(self, path: str) -> Any:
        """Returns the elements as the file would hold them."""
        position = self._contents.positions[path]
        with self._moving:
            if position not in self._arrays:
                self._arrays[position] = self._move_out(position)
        if self._arrays[position] is None:
            output = self._delivery.options["output"]
            raise ValueError(f"{path} is over 64 MiB, so it is only in the output, {output}")
        return self._arrays[position]

    def _is_held(self, position: int) -> bool:
        return self._arrays.get(position, True) is not None

    def _array(self, path: str, *, on_host: bool = False) -> Any:
        array = np.asarray(self._stored(path)) if on_host else self._stored(path)
        if array.dtype.kind in "fb" or isinstance(array, DeviceArray):
            return array
        if array.dtype.kind == "S":
            return _without_padding(array, self._contents.variable(path).padding)
        fill = self._contents.fill_value(path)
        return array if fill is None else np.ma.array(array, mask=array == fill, fill_value=fill)

    def __getitem__(self, name: str) -> Any:
        positions = self._contents.positions
        if name in positions:
            return self._array(name)
        prefix = f"{name}/"
        columns = [path.removeprefix(prefix) for path in positions if path.startswith(prefix)]
        if not columns:
            raise KeyError(f"there is no result {name!r}; the results are {', '.join(self)}")
        return Selection(self, name, columns)

    def __contains__(self, name: object) -> bool:
        return name in self._contents.positions or name in self._names()

    def _names(self) -> dict[str, None]:
        return dict.fromkeys(
            path.partition("/")[0]
            for path, variable in self._contents.variables.items()
            if variable.role != _c.COORDINATE
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def attributes(self, path: str | None = None) -> dict[str, Any]:
        """Gives the attributes of a result, such as "m" or "hot/x", or else those of the file."""
        contents = self._contents
        return dict(contents.attributes if path is None else contents.variable(path).attributes)

    def _group(self, name: str) -> _convert.Group:
        members = {}
        for path, variable in self._contents.variables.items():
            group, _, member = path.partition("/") if "/" in path else ("", "", path)
            if group == name:
                array = np.ma.getdata(self._array(path, on_host=True))
                flat = variable._replace(shape=array.shape, dimensions=None)
                members[member] = flat if self._is_divided(variable) else variable, array
        return members

    def _to_xarray(self, name: str, decoding: dict[str, Any]) -> "xarray.Dataset":
        first = _convert.first_unnamed_dimension(self._contents.variables, name)
        attributes = {} if name else self.attributes()
        return _convert.to_xarray(self._group(name), attributes, first, decoding)

    def to_xarray(self, **decoding: Any) -> "xarray.Dataset":
        """Gives what xarray would open from the written file, which leaves out selections.

        Keywords, such as decode_times=False, go to `xarray.decode_cf`.
        """
        return self._to_xarray("", decoding)

    def _write_alone(self, path: Path, options: Options) -> None:
        if not self._contents.pointer:
            raise ValueError("these results are a copy, and only the original can be written")
        arrays = [np.asarray(self._stored(name)) for name in self._contents.positions]
        for array, variable in zip(arrays, self._contents.variables.values()):
            if self._is_divided(variable):
                raise ValueError("with gather=False, write the results with Query.write")
            if array.nbytes != math.prod(variable.shape) * variable.dtype.itemsize:
                raise ValueError("a result has been resized")
        addresses = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        inherited = {name: self._delivery.options.get(name) for name in _WRITING_OPTIONS}
        with Handle() as query:
            set_options(query, inherited | dict(options))
            contents, name = self._contents.pointer, _c.encode(path)
            _c.check(query, library.h5sift_write_contents(query, contents, addresses, name))

    def write(
        self, path: Path, *, compress: bool | None = None, overwrite: bool | None = None
    ) -> None:
        """Writes the file that the program would write, whole or not at all. Collective."""
        given = {"compress": compress, "overwrite": overwrite}
        comm, error = self._delivery.comm, None
        try:
            if comm is None or comm.Get_rank() == 0:
                self._write_alone(path, {key: on for key, on in given.items() if on is not None})
        except Exception as caught:
            error = caught
        _mpi.agree(comm, error)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._delivery.gather and self._delivery.comm is not None:
            raise TypeError("with gather=False, pickle the arrays and not the results")
        arrays = {
            position: self._stored(path) if self._is_held(position) else None
            for path, position in self._contents.positions.items()
        }
        return Results, (self._contents, arrays, self._delivery._replace(comm=None))

    def _row(self, path: str, label: str) -> list[str]:
        variable = self._contents.variable(path)
        is_held = self._is_held(variable.position)
        return _text.describe_result(label, variable, self._array(path) if is_held else None)

    def __repr__(self) -> str:
        rows = [
            self._row(path, path)
            for path, variable in self._contents.variables.items()
            if variable.role != _c.COORDINATE
        ]
        return _text.table("<h5sift.Results>", rows)


class Selection(Mapping[str, Any]):
    """Maps the columns of a selection to arrays."""

    def __init__(self, results: Results, name: str, columns: list[str]) -> None:
        self._results = results
        self._name = name
        self._columns = dict.fromkeys(columns)

    def __getitem__(self, column: str) -> Any:
        if column not in self._columns:
            raise KeyError(f"{self._name} has no column {column!r}, only {', '.join(self)}")
        return self._results._array(f"{self._name}/{column}")

    def __contains__(self, column: object) -> bool:
        return column in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def to_xarray(self, **decoding: Any) -> "xarray.Dataset":
        """Gives what xarray would open from this group of the written file."""
        return self._results._to_xarray(self._name, decoding)

    def to_pandas(self, *, decode_times: bool = True) -> "pandas.DataFrame":
        """Gives a table. A column `p` of several elements a row becomes `p_0`, `p_1` and so on.

        Turning times into dates needs xarray.
        """
        return _convert.to_pandas(self._results._group(self._name), decode_times)

    def __repr__(self) -> str:
        rows = [self._results._row(f"{self._name}/{column}", column) for column in self]
        return _text.table(f"<h5sift.Selection {self._name}>", rows)
