"""Arrays on a GPU, which come and go through DLPack and `__cuda_array_interface__`."""

import contextlib
import ctypes
import functools
import math
from collections.abc import Iterator
from ctypes import POINTER, byref, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _c

DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_MANAGED = 1, 2, 3, 13
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
# Both protocols give this number to CUDA's default stream, since 0 would be ambiguous.
_DEFAULT_STREAM = 1
_DEVICE_ORDINAL = 9  # CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL


class _Tensor(ctypes.Structure):
    """DLTensor, with which a DLManagedTensor begins."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: object) -> _Tensor:
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))


# ---- The driver ----


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    status = getattr(_driver(), function)(*arguments)
    if status != 0:
        raise OSError(f"{function} failed with CUDA's error {status}")


@contextlib.contextmanager
def _on_device(device: int) -> Iterator[None]:
    context = c_void_p()
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    _call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", byref(context))
        _call("cuDevicePrimaryCtxRelease_v2", device)


# ---- Arrays that are bound ----


class View(NamedTuple):
    """Where an array's elements lie."""

    owner: object
    address: int
    type: int
    memory: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes


def stream_address(stream: Any) -> int:
    """Returns the cudaStream_t of a stream of PyTorch, CuPy or another library."""
    if hasattr(stream, "__cuda_stream__"):
        described = stream.__cuda_stream__
        stream = (described() if callable(described) else described)[1]
    stream = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(stream, int) or isinstance(stream, bool) or stream < 0:
        raise ValueError(f"stream must be a CUDA stream or its address, not {stream!r}")
    return stream


def view_of_dlpack(array: Any, stream: int) -> View:
    """The producer makes `stream` wait for its own work. The capsule keeps the memory."""
    capsule = array.__dlpack__(stream=stream or _DEFAULT_STREAM)
    tensor = _tensor_in(capsule)
    size = tensor.bits // 8
    kind = _DLPACK_KINDS.get(tensor.code)
    if not kind or tensor.lanes != 1 or size not in (1, 2, 4, 8):
        raise ValueError(f"its type, {getattr(array, 'dtype', 'unknown')}, is not supported")
    axes = tensor.ndim
    return View(
        capsule,
        (tensor.data or 0) + tensor.byte_offset,
        _c.TYPES[np.dtype(f"{kind}{size}")],
        _c.DEVICE,
        tuple(tensor.shape[:axes]),
        tuple([step * size for step in tensor.strides[:axes]]) if tensor.strides else None,
    )


def view_of_cuda_array(array: Any, stream: int) -> View:
    """Waits for the producer's stream, if it names another than `stream`."""
    interface = array.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    if dtype not in _c.TYPES:
        raise ValueError(f"its type, {dtype}, is not supported on a GPU")
    if interface.get("mask") is not None:
        raise ValueError("it is a masked array on a GPU; put NaN in place of the masked elements")
    address, theirs = interface["data"][0], interface.get("stream")
    if address and theirs and theirs != (stream or _DEFAULT_STREAM):
        device = c_int()
        _call("cuPointerGetAttribute", byref(device), _DEVICE_ORDINAL, c_uint64(address))
        with _on_device(device.value):
            _call("cuStreamSynchronize", c_void_p(theirs))
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if strides is not None and len(strides) != len(shape):
        raise ValueError("its shape and its strides differ in length")
    strides = None if strides is None else tuple(strides)
    return View(array, address, _c.TYPES[dtype], _c.DEVICE, shape, strides)


# ---- Results ----


class DeviceArray:
    """A complete result in a GPU's memory, in C order.

    `torch.from_dlpack` and `cupy.from_dlpack` take it without a copy, and keep the memory for as
    long as they need it. `numpy.asarray` copies it to the host.
    """

    def __init__(
        self, values: _c.OwnedValues, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._values = values
        self.shape = shape
        self.dtype = dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return {
            "version": 3,
            "data": (self._values.data or 0, False),
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": None,
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._values.device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if dl_device and dl_device[0] == DLPACK_CPU and copy is not False:
            return np.asarray(self).__dlpack__()
        if copy or (dl_device and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a result is shared only in place, or copied to the host")
        # A consumer may free the tensor from any thread, even while Python shuts down. NumPy's
        # deleter copes with that, so NumPy makes the capsule, of an array that it never reads.
        address = self._values.data
        stand_in = (
            np.asarray(_c.Memory(self._values, address, self.shape, self.dtype))
            if address
            else np.empty(self.shape, self.dtype)
        )
        capsule = stand_in.__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.data = address
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a result on a GPU reaches NumPy only as a copy")
        array = np.empty(self.shape, self.dtype)
        if array.size:
            with _on_device(self._values.device):
                to, size = c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
                _call("cuMemcpyDtoH_v2", to, c_uint64(self._values.data), size)
        return array if dtype is None else array.astype(dtype, copy=False)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __int__(self) -> int:
        return int(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"<h5sift.DeviceArray {self.dtype} {self.shape} on GPU {self._values.device}>"
