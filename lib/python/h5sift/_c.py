"""The structures and functions of h5sift.h. ctypes releases the GIL during each call."""

import ctypes
import os
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_void_p
from typing import Any, NoReturn

import numpy as np

from . import _locate

OK, FAILED, MISTAKE = range(3)
HOST, DEVICE = range(2)
STATISTIC, HISTOGRAM, EXPRESSION, COLUMN, EDGES, SUMW2, COORDINATE = range(7)
NUL_PADDED, NUL_TERMINATED, BLANK_PADDED = range(3)

# The numeric types, in the order of h5sift_type.
DTYPES: list[np.dtype[Any]] = [
    np.dtype(code)
    for code in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")
]
STRING = len(DTYPES)
TYPES = {dtype: number for number, dtype in enumerate(DTYPES)}


class Array(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("memory", c_int),
        ("axes", c_int),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("replicated", c_bool),
    )


class Progress(Structure):
    _fields_ = (
        ("current_pass", c_int),
        ("passes", c_int),
        ("fraction", c_double),
        ("bytes", c_int64),
        ("seconds", c_double),
    )


class Values(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("count", c_int64),
        ("device", c_int),
        ("release", ctypes.CFUNCTYPE(None, c_void_p)),
        ("owner", c_void_p),
    )


class OwnedValues(Values):
    """Elements of a result, which are released with the last reference to this object."""

    def __del__(self) -> None:
        if self.owner:
            self.release(self.owner)


class Attribute(Structure):
    _fields_ = (("name", c_char_p), ("type", c_int), ("count", c_int64), ("values", c_void_p))


class Variable(Structure):
    _fields_ = (
        ("result", c_char_p),
        ("path", c_char_p),
        ("role", c_int),
        ("type", c_int),
        ("element_size", c_int),
        ("padding", c_int),
        ("variable_length", c_bool),
        ("axes", c_int),
        ("shape", POINTER(c_int64)),
        ("dimensions", POINTER(c_char_p)),
        ("attribute_count", c_int),
        ("attributes", POINTER(POINTER(Attribute))),
        ("values", POINTER(Values)),
    )


class Contents(Structure):
    _fields_ = (
        ("variable_count", c_int),
        ("variables", POINTER(POINTER(Variable))),
        ("attribute_count", c_int),
        ("attributes", POINTER(POINTER(Attribute))),
    )


class Date(Structure):
    _fields_ = (("year", c_int), ("month", c_int), ("day", c_int), ("seconds", c_double))


class Dataset(Structure):
    _fields_ = (
        ("path", c_char_p),
        ("expression", c_char_p),
        ("type", c_char_p),
        ("numeric", c_bool),
        ("integer", c_bool),
        ("is_coordinate", c_bool),
        ("is_member", c_bool),
        ("axes", c_int),
        ("shape", POINTER(c_int64)),
        ("chunk", POINTER(c_int64)),
        ("dimensions", POINTER(c_char_p)),
        ("storage", c_char_p),
        ("units", c_char_p),
        ("bytes", c_int64),
        ("stored_bytes", c_int64),
        ("long_name", c_char_p),
        ("is_auxiliary", c_bool),
        ("has_range", c_bool),
        ("has_dates", c_bool),
        ("range", c_double * 2),
        ("dates", Date * 2),
    )


class Listing(Structure):
    _fields_ = (
        ("file", c_char_p),
        ("file_count", c_int),
        ("dataset_count", c_int),
        ("datasets", POINTER(POINTER(Dataset))),
    )


ProgressFunction = ctypes.CFUNCTYPE(None, ctypes.py_object, POINTER(Progress))

# For each function, the type of its result and then those of its arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "create": (c_void_p,),
    "destroy": (None, c_void_p),
    "message": (c_char_p, c_void_p),
    "set": (c_int, c_void_p, c_char_p, c_char_p),
    "set_comm_fortran": (c_int, c_void_p, c_int),
    "set_stream": (c_int, c_void_p, c_void_p),
    "on_progress": (c_int, c_void_p, ProgressFunction, ctypes.py_object),
    "add_input": (c_int, c_void_p, c_char_p),
    "add_job": (c_int, c_void_p, c_char_p, c_char_p, ctypes.c_size_t),
    "bind": (c_int, c_void_p, c_char_p, POINTER(Array)),
    "describe": (c_int, c_void_p, c_char_p, c_char_p, c_char_p),
    "place": (c_int, c_void_p, c_char_p, POINTER(c_int64), POINTER(c_int64)),
    "run": (c_int, c_void_p),
    "record": (c_int, c_void_p, c_double),
    "write": (c_int, c_void_p, c_char_p),
    "cancel": (None, c_void_p),
    "warning_count": (c_int, c_void_p),
    "warning_at": (c_char_p, c_void_p, c_int),
    "take_values": (c_int, c_void_p, c_char_p, c_int, POINTER(Values)),
    "copy_values": (c_int, c_void_p, c_char_p, c_int64, c_int64, c_void_p),
    "take_contents": (c_int, c_void_p, POINTER(POINTER(Contents))),
    "take_all_values": (c_int, c_void_p, POINTER(Contents), c_int),
    "release_contents": (None, POINTER(Contents)),
    "write_contents": (c_int, c_void_p, POINTER(Contents), POINTER(c_void_p), c_char_p),
    "list": (c_int, c_void_p, POINTER(POINTER(Listing))),
}


def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(_locate.library_path())
    _locate.prepare(loaded)
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, f"h5sift_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def encode(text: str | bytes | os.PathLike[str]) -> bytes:
    """Gives a text or a path as C takes it."""
    encoded = (
        text.encode("utf-8", "surrogateescape") if isinstance(text, str) else os.fsencode(text)
    )
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def decode(text: bytes) -> str:
    return text.decode("utf-8", "backslashreplace")


def integers(numbers: tuple[int, ...]) -> "ctypes.Array[c_int64]":
    return (c_int64 * len(numbers))(*numbers)


def fail(query: int, status: int) -> NoReturn:
    """Raises the exception for a call's status."""
    kind = ValueError if status == MISTAKE else OSError
    raise kind(decode(library.h5sift_message(query)))


def check(query: int, status: int) -> None:
    if status != OK:
        fail(query, status)


class Memory:
    """Shows NumPy the elements at an address, and keeps their owner for as long as the array."""

    def __init__(
        self, owner: object, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
        }
