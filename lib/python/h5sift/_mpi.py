"""Communicators of mpi4py, which is never imported here."""

import ctypes
import sys
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._c import library

_LONGEST_VERSION = 16384  # more than MPI_MAX_LIBRARY_VERSION_STRING in any MPI


def _address_of_mpi(loaded: ctypes.CDLL) -> int | None:
    """Tells which MPI a shared object is linked to, by where one of its functions lies."""
    return ctypes.cast(loaded.PMPI_Init, ctypes.c_void_p).value


def _first_words(version: str) -> str:
    return " ".join(version.replace(",", "\n").split("\n")[0].split())


def _check_same_mpi(mpi: Any) -> None:
    if _address_of_mpi(library) == _address_of_mpi(ctypes.CDLL(mpi.__file__)):
        return
    ours = ctypes.create_string_buffer(_LONGEST_VERSION)
    library.MPI_Get_library_version(ours, ctypes.byref(ctypes.c_int()))
    raise ValueError(
        f"this communicator is from another MPI: mpi4py uses "
        f"{_first_words(mpi.Get_library_version())}, and h5sift was built with "
        f"{_first_words(_c.decode(ours.value))}; build both against one MPI, as with "
        f"`pip install --force-reinstall --no-binary mpi4py mpi4py`"
    )


def set_comm(query: int, comm: Any) -> None:
    mpi: Any = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise ValueError(f"comm must be a communicator of mpi4py, not {type(comm).__name__}")
    if hasattr(library, "h5sift_set_comm"):  # A build without MPI gives its own message below.
        _check_same_mpi(mpi)
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ValueError("MPI is not running")
    if comm == mpi.COMM_NULL or comm.Is_inter():
        raise ValueError("comm is null, freed or an intercommunicator")
    _c.check(query, library.h5sift_set_comm_fortran(query, comm.py2f()))


def agree(
    comm: Any, error: Exception | None, coordinates: dict[str, NDArray[Any]] | None = None
) -> None:
    """Raises on every rank if any has an error, so that none is left waiting, or if the ranks
    differ in `coordinates`. Collective."""
    if comm is not None:
        mpi = sys.modules["mpi4py.MPI"]
        if mpi.Is_finalized():
            raise ValueError("MPI has been finalized")
        checksums = {
            name: zlib.crc32(values.tobytes()) for name, values in (coordinates or {}).items()
        }
        total = sum(checksums.values())
        greatest = np.empty(3, np.int64)
        comm.Allreduce(np.array([error is not None, total, -total], np.int64), greatest, mpi.MAX)
        if greatest[0]:
            told = comm.allgather(error and (isinstance(error, OSError), str(error)))
            rank, (is_failure, text) = next(pair for pair in enumerate(told) if pair[1])
            error = error or (OSError if is_failure else ValueError)(f"on rank {rank}: {text}")
        elif greatest[1] != -greatest[2]:
            each = comm.allgather(checksums)
            name = next(key for own in each for key in own if len({c.get(key) for c in each}) > 1)
            error = ValueError(
                f"the ranks differ in the coordinate {name}, but their arrays are joined along the "
                f"first axis or replicated: blocks of a grid need Query.place"
            )
    if error:
        raise error
