"""A query through the C API, for the benchmarks that time libh5sift inside their own process."""

import ctypes as c

import numpy as np

# In the order of h5sift_type.
TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()  # noqa: SIM905
HOST = 0


class Array(c.Structure):
    """h5sift_array."""

    _fields_ = (
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("memory", c.c_int),
        ("axes", c.c_int),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("replicated", c.c_bool),
    )


def describe(x):
    """A NumPy array, or a contiguous tensor of PyTorch's."""
    numbers = c.c_int64 * x.ndim
    kind = TYPES.index(str(x.dtype).removeprefix("torch."))
    if isinstance(x, np.ndarray):
        return Array(x.ctypes.data, kind, HOST, x.ndim, numbers(*x.shape), numbers(*x.strides))
    return Array(x.data_ptr(), kind, x.is_cuda, x.ndim, numbers(*x.shape))


class Query:
    """Statements on arrays that outlive it, for a `with` block. They may start with "exact: "."""

    def __init__(self, library, statements, arrays, inputs=(), **settings):
        library.h5sift_create.restype = c.c_void_p
        library.h5sift_message.restype = c.c_char_p
        self.library, self.handle = library, c.c_void_p(library.h5sift_create())
        if statements.startswith("exact: "):
            settings["exact"] = "true"
        for name, value in settings.items():
            self.call("set", name.encode(), str(value).encode())
        for path in inputs:
            self.call("add_input", bytes(path))
        for name, x in arrays.items():
            self.call("bind", name.encode(), c.byref(describe(x)))
        self.call("add_statements", statements.removeprefix("exact: ").encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.h5sift_destroy(self.handle)

    def call(self, name, *arguments):
        if getattr(self.library, f"h5sift_{name}")(self.handle, *arguments):
            raise RuntimeError(self.library.h5sift_message(self.handle).decode())

    def run(self):
        self.call("run")

    def values(self, path, like):
        """A copy of a result that has the type and shape of the NumPy array `like`."""
        return self.copy_values(path, np.empty_like(like, order="C"))

    def copy_values(self, path, values):
        """Fills a contiguous NumPy array with a result, and returns it."""
        count, address = c.c_int64(values.size), c.c_void_p(values.ctypes.data)
        self.call("copy_values", path.encode(), c.c_int64(0), count, address)
        return values

    def view(self, path, dtype):
        """A result as one flat array in the library's memory, which lasts until the next run."""
        data, count = c.c_void_p(), c.c_int64()
        self.call("local_values", path.encode(), HOST, c.byref(data), c.byref(count))
        memory = c.c_char * (count.value * dtype.itemsize)
        return np.frombuffer(memory.from_address(data.value) if count.value else b"", dtype)
