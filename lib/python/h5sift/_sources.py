"""Turns what a caller binds into memory that the library can read, and words that describe it."""

import datetime
import sys
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c, _device
from ._device import View

# All dates and durations get one unit, so that they can meet in a statement.
_DURATION_UNITS = "microseconds"
_TIME_UNITS = f"{_DURATION_UNITS} since 1970-01-01"
_LARGEST_EXACT_FLOAT = 2**53


@dataclass(frozen=True)
class Replicated:
    """Marks an array that every rank holds whole. Others are joined along their first axis."""

    array: object


@dataclass(slots=True)
class Source:
    view: View
    description: dict[str, str]  # the keys and values of h5sift_describe
    replicated: bool = False
    # For a coordinate that came with a DataArray: that array's name, and which of its axes it has.
    parent: tuple[str, tuple[int, ...]] | None = None
    plain_type: type | None = None  # ndarray, float or int, if the value needed no conversion


def _view_of(array: NDArray[Any]) -> View:
    return View(
        array, array.ctypes.data, _c.TYPES[array.dtype], _c.HOST, array.shape, array.strides
    )


def _mark_missing(array: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    """Returns the array if nothing is missing, and otherwise a copy with NaN or False."""
    if not missing.any():
        return array
    if array.dtype.kind == "b":  # A condition is false where data is missing, and NaN is true.
        return np.where(missing, False, array)
    if array.dtype.kind in "iu":
        large = (array > np.float64(_LARGEST_EXACT_FLOAT - 1)) | (
            array < np.float64(1 - _LARGEST_EXACT_FLOAT)
        )
        if (large & ~missing).any():
            raise ValueError(
                "it has missing elements, which need float64, and values that float64 would round"
            )
    filled = array.astype(array.dtype if array.dtype.kind == "f" else np.float64)
    filled[missing] = np.nan
    return filled


def _count_microseconds(array: NDArray[Any], missing: NDArray[np.bool_]) -> Source:
    is_date = array.dtype.kind == "M"
    if not is_date and np.datetime_data(array.dtype)[0] in ("Y", "M", "generic"):
        raise ValueError(f"its type, {array.dtype}, has no fixed length")
    missing = missing | np.isnat(array)
    counted = array.astype("M8[us]" if is_date else "m8[us]")
    if ((counted.astype(array.dtype) != array) & ~missing).any():
        raise ValueError(
            f"its times are not whole microseconds: round them with .astype('{counted.dtype}'), or "
            f"bind their counts with .view('int64')"
        )
    description = {"units": _TIME_UNITS if is_date else _DURATION_UNITS}
    if is_date:
        description["calendar"] = "proleptic_gregorian"
    return Source(_view_of(_mark_missing(counted.view(np.int64), missing)), description)


def _holds_cftime(array: NDArray[Any]) -> bool:
    cftime = sys.modules.get("cftime")
    if cftime is None or array.dtype != object or array.size == 0:
        return False
    return all(isinstance(date, cftime.datetime) for date in array.flat)


def _count_cftime(array: NDArray[Any], missing: NDArray[np.bool_]) -> Source:
    calendars = {date.calendar for date in array.flat}
    if len(calendars) > 1:
        raise ValueError("its dates are in several calendars")
    calendar = calendars.pop()
    counted = np.asarray(sys.modules["cftime"].date2num(array, _TIME_UNITS, calendar), np.int64)
    description = {"units": _TIME_UNITS, "calendar": calendar}
    return Source(_view_of(_mark_missing(counted, missing)), description)


def _source_on_host(given: NDArray[Any]) -> Source:
    array = np.asarray(given)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    missing = np.asarray(np.ma.getmask(given))
    if array.dtype.kind in "Mm":
        return _count_microseconds(array, missing)
    if _holds_cftime(array):
        return _count_cftime(array, missing)
    if array.dtype not in _c.TYPES:
        advice = "; bind each field by itself" if array.dtype.names else ""
        raise ValueError(
            f"its type, {array.dtype}, is not boolean, an integer, a float of up to 64 bits or a "
            f"time{advice}"
        )
    return Source(_view_of(_mark_missing(array, missing)), {})


def _source_of_dlpack(value: Any, stream: int) -> Source:
    if getattr(value, "is_neg", bool)():  # DLPack cannot express PyTorch's deferred negation.
        value = value.resolve_neg()
    device_type = value.__dlpack_device__()[0]
    if device_type in (_device.DLPACK_CUDA, _device.DLPACK_MANAGED):
        return Source(_device.view_of_dlpack(value, stream), {})
    if device_type not in (_device.DLPACK_CPU, _device.DLPACK_PINNED):
        raise ValueError("it is neither on the host nor on an NVIDIA GPU")
    return _source_on_host(np.from_dlpack(value))


def _source_of_array(value: Any, stream: int) -> Source:
    if isinstance(value, np.ndarray | np.generic):
        return _source_on_host(np.asanyarray(value))
    if hasattr(value, "__dlpack__"):
        return _source_of_dlpack(value, stream)
    if hasattr(value, "__cuda_array_interface__"):
        return Source(_device.view_of_cuda_array(value, stream), {})
    if isinstance(value, datetime.date | datetime.timedelta):
        if getattr(value, "tzinfo", None):
            value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)  # type: ignore[union-attr]
        as_time: Any = np.datetime64 if isinstance(value, datetime.date) else np.timedelta64
        # The times of pandas may have nanoseconds.
        return _source_on_host(np.asarray(value.asm8 if hasattr(value, "asm8") else as_time(value)))
    # The nullable types of pandas would reach NumPy as rounded floats, or as objects.
    if hasattr(value, "isna") and hasattr(getattr(value, "dtype", None), "numpy_dtype"):
        dtype = value.dtype.numpy_dtype
        if dtype in _c.TYPES:
            filled = value.to_numpy(dtype, na_value=dtype.type(0))
            return _source_on_host(np.ma.array(filled, mask=np.asarray(value.isna())))
    # These two keep the masks of netCDF4's variables and of arrays in a list.
    convert: Any = np.ma.asarray if isinstance(value, list | tuple) else np.asanyarray
    return _source_on_host(convert(value))


def _is_labelled(value: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(value, xarray.DataArray | xarray.Variable)


def dimension_list(names: Any) -> str:
    """Gives the names of dimensions as h5sift_describe takes them."""
    for name in names:
        if not isinstance(name, str) or name.split() != [name]:
            raise ValueError(f"the dimension {name!r} needs a name without spaces")
    return " ".join(names)


def _source_of(value: Any, stream: int) -> Source:
    kind = type(value)
    if kind is np.ndarray and value.dtype in _c.TYPES:
        return Source(_view_of(value), {}, plain_type=kind)
    if kind is float or (kind is int and -(2**63) <= value < 2**63):
        return Source(_view_of(np.array(value)), _WEAK, plain_type=kind)
    if kind is int:
        number = np.array(value)
        return Source(_view_of(number if number.dtype != object else np.array(float(value))), _WEAK)
    if not _is_labelled(value):
        return _source_of_array(value, stream)
    source = _source_of_array(value.data, stream)
    given = {key: str(value.attrs[key]) for key in ("units", "calendar") if value.attrs.get(key)}
    source.description = given | source.description
    if value.dims:
        source.description["dimensions"] = dimension_list(value.dims)
    return source


# A Python number adapts to float32, as it does in NumPy.
_WEAK = {"weak": "true"}
_CONVERSION_ERRORS = (ValueError, TypeError, BufferError, RuntimeError, OverflowError)


def _named_source(name: str, value: object, stream: int, is_coordinate: bool = False) -> Source:
    try:
        source = _source_of(value, stream)
        # A statement would take the count of microseconds for one of another time's units.
        if source.description.get("units") is _DURATION_UNITS and not is_coordinate:
            raise ValueError(
                "it is a duration: divide it by a unit, such as np.timedelta64(1, 's')"
            )
        return source
    except _CONVERSION_ERRORS as error:
        raise ValueError(f"cannot bind {name}: {error}") from None


def _add_coordinates(
    sources: dict[str, Source], labelled: dict[str, Any], taken: Container[str], stream: int
) -> None:
    """Binds the coordinates of DataArrays under their own names, unless the caller has."""
    # An array that is named as its dimension becomes that coordinate, so it must agree too.
    seen = {
        name: (name, getattr(array, "variable", array))
        for name, array in labelled.items()
        if array.dims == (name,)
    }
    for owner, array in labelled.items():
        for name, coordinate in getattr(array, "coords", {}).items():
            variable = coordinate.variable
            if variable.ndim == 0 or not isinstance(name, str):
                continue
            first_owner, first = seen.setdefault(name, (owner, variable))
            if first is not variable and not first.equals(variable):
                if first_owner == owner:
                    raise ValueError(f"{name} would hide its own coordinate: use another keyword")
                raise ValueError(
                    f"{first_owner} and {owner} differ in their coordinate {name}: align them, or "
                    f"rename it in one"
                )
            is_numeric = variable.dtype.kind in "biufMm" or _holds_cftime(variable.values)
            if name in sources or name in taken or not is_numeric:
                continue
            axes = tuple(sorted(array.dims.index(dimension) for dimension in variable.dims))
            variable = variable.transpose(*(array.dims[axis] for axis in axes))
            source = sources[name] = _named_source(name, variable, stream, is_coordinate=True)
            source.replicated = sources[owner].replicated or 0 not in axes
            source.parent = owner, axes


def sources_of(given: dict[str, object], taken: Container[str], stream: int) -> dict[str, Source]:
    """Converts the values, and adds the coordinates whose names are not taken."""
    sources = {}
    labelled = {}
    for name, value in given.items():
        array = value.array if isinstance(value, Replicated) else value
        source = sources[name] = _named_source(name, array, stream)
        if array is not value:
            source.replicated, source.plain_type = True, None
        if "dimensions" in source.description:
            labelled[name] = array
    if labelled:
        _add_coordinates(sources, labelled, taken, stream)
    return sources


def nothing() -> Source:
    """Stands in for a coordinate that has gone, since the library cannot forget a name."""
    return Source(_view_of(np.empty(0)), {}, replicated=True)
