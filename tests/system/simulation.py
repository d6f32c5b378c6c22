"""A stand-in for a simulation, which records a grid through the C API on 1 or 2 x 2 ranks.

    simulation.py LIBRARY RANKS OUTPUT FIRST_STEP END_STEP PERIOD

After every PERIOD steps it writes the series, unless OUTPUT is empty, and prints its peak memory.
"""

import ctypes as c
import resource
import sys

import numpy as np

SHAPE = (121, 203)
STATEMENTS = b"""zonal = mean(t) over lon; twice = 2 * t; peak = argmax(t)
h = histogram t bins 5 from 0 to 800; hot = select t, index() as i where t > 900"""
FLOAT64 = 11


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


def field(step):
    return np.random.default_rng(step).integers(0, 1000, SHAPE).astype("f8")


def numbers(values):
    return (c.c_int64 * len(values))(*values)


def main(library, ranks, output, first, end, period):
    library = c.CDLL(library)
    library.h5sift_create.restype = c.c_void_p
    library.h5sift_message.restype = c.c_char_p
    query = c.c_void_p(library.h5sift_create())

    def call(name, *arguments):
        if getattr(library, f"h5sift_{name}")(query, *arguments):
            raise RuntimeError(library.h5sift_message(query).decode())

    def bind(name, x, replicated=False):
        array = Array(x.ctypes.data, FLOAT64, 0, x.ndim, numbers(x.shape), numbers(x.strides))
        array.replicated = replicated
        call("bind", name, c.byref(array))

    rows, columns = slice(0, SHAPE[0]), slice(0, SHAPE[1])
    if int(ranks) == 4:
        from mpi4py import MPI  # Importing it starts MPI.

        call("set_comm_fortran", MPI.COMM_WORLD.py2f())
        rows = (slice(50, SHAPE[0]), slice(0, 50))[MPI.COMM_WORLD.rank % 2]
        columns = (slice(7, SHAPE[1]), slice(0, 7))[MPI.COMM_WORLD.rank // 2]
    for option, value in (b"device", b"cpu"), (b"memory", b"16M"), (b"compress", b"true"):
        call("set", option, value)
    t, lat, clock = np.empty(SHAPE), np.arange(SHAPE[0]) - 60.0, np.zeros(())
    bind(b"t", t[rows, columns])
    call("place", b"t", numbers(SHAPE), numbers([rows.start, columns.start]))
    call("describe", b"t", b"dimensions", b"lat lon")
    call("describe", b"t", b"units", b"K")
    bind(b"lat", lat, replicated=True)
    bind(b"time", clock)
    call("describe", b"time", b"units", b"days since 2001-01-01")
    call("add_statements", STATEMENTS)
    for step in range(int(first), int(end)):
        t[...] = field(step)
        call("run")
        call("record", c.c_double(step / 4))
        if (step + 1 - int(first)) % int(period) == 0:
            if output:
                call("write", output.encode())
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, flush=True)
    library.h5sift_destroy(query)


if __name__ == "__main__":
    main(*sys.argv[1:])
