"""Owns an h5sift_query, and guards it against other threads, fork() and use after closing."""

import os
import threading
from collections.abc import Iterable, Mapping
from typing import NoReturn, TypeAlias

import numpy as np

from . import _c
from ._c import library

Path: TypeAlias = str | bytes | os.PathLike[str]
Options: TypeAlias = Mapping[str, object]

# These would let the library reset the GPU under other modules, or leave results uncomputed.
_PROGRAM_ONLY = ("standalone", "on-demand")


class Handle:
    """`with handle as query` gives the query's address to one thread at a time."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._in_use = threading.RLock()
        self._lifetime = threading.RLock()  # Cancelling must not wait for the run that it cancels.
        self._busy = False
        self._query: int = library.h5sift_create() or 0
        if not self._query:
            raise MemoryError("could not create a query")
        _c.check(self._query, library.h5sift_set(self._query, b"interruptible", b"true"))

    def __enter__(self) -> int:
        # This comes first, since a thread that did not survive the fork may hold the lock.
        if self._process != os.getpid():
            raise ValueError(
                "this query was inherited through fork(): create a new query in this process"
            )
        self._in_use.acquire()
        if self._busy or not self._query:
            self._in_use.release()
            if self._query:
                raise ValueError("the query is running, and cannot be used from within that run")
            raise ValueError("the query is closed")
        self._busy = True
        return self._query

    def __exit__(self, *exception: object) -> None:
        self._busy = False
        self._in_use.release()

    @property
    def closed(self) -> bool:
        return not self._query

    def cancel(self) -> None:
        if self._process == os.getpid():
            with self._lifetime:
                library.h5sift_cancel(self._query)

    def close(self) -> None:
        if self._process != os.getpid():  # The files and threads are the parent's to end.
            self._query = 0
            return
        with self._in_use:
            if self._busy:
                raise ValueError("the query is running, and cannot be closed from within that run")
            with self._lifetime:
                query, self._query = self._query, 0
            library.h5sift_destroy(query)

    def __del__(self) -> None:
        # An exception from a signal handler may have left it marked as busy.
        self._busy = False
        self._in_use = threading.RLock()
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a query cannot be copied or pickled: create one in each process")


def set_options(query: int, options: Options) -> None:
    for key, value in options.items():
        name = key.removeprefix("--").replace("_", "-")
        if name in _PROGRAM_ONLY:
            raise ValueError(f"the option '{name}' is not for Python")
        if value is None:
            continue
        if isinstance(value, bool | np.bool_):
            text = b"true" if value else b"false"
        else:
            text = _c.encode(value if isinstance(value, bytes | os.PathLike) else str(value))
        _c.check(query, library.h5sift_set(query, _c.encode(name), text))


def add_inputs(query: int, inputs: Iterable[Path | Iterable[Path]]) -> None:
    for given in inputs:
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        paths = list(given) if isinstance(given, Iterable) and several else [given]
        if not paths:
            raise ValueError("a list of inputs is empty")
        for path in paths:
            if not isinstance(path, str | bytes | os.PathLike):
                raise ValueError(
                    f"an input must be a path, a pattern or a list of them, and this is of type "
                    f"{type(given).__name__}; give an array as a keyword, such as x=array"
                )
            _c.check(query, library.h5sift_add_input(query, _c.encode(path)))
