"""Running statements, once or again and again."""

import contextlib
import os
import pathlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _c, _device, _mpi, _progress, _sources
from ._bindings import Bindings, whole_numbers
from ._c import library
from ._handle import Handle, Options, Path, add_inputs, set_options
from ._results import Delivery, Results, take_results

Statements: TypeAlias = str | os.PathLike[str]
ProgressChoice: TypeAlias = bool | Callable[[_progress.Progress], object] | None


class QueryWarning(UserWarning):
    """The job is valid, but probably not what was meant."""


def _add_statements(query: int, statements: Statements) -> str:
    """Returns their text, in which the NULs of UTF-16 do not part the letters of a name."""
    if isinstance(statements, str):
        name, text = None, _c.encode(statements)
    elif isinstance(statements, os.PathLike):
        name, text = _c.encode(statements), pathlib.Path(statements).read_bytes()
    else:
        raise ValueError("the statements must be a string, or the pathlib.Path of a job file")
    _c.check(query, library.h5sift_add_job(query, name, text, len(text)))
    return text.replace(b"\0", b"").decode("utf-8", "replace")


def _check_settings(options: object, gather: object, progress: object) -> None:
    """Catches an array or a number that was meant to be bound under one of these names."""
    is_right = {
        "options": options is None or isinstance(options, Mapping),
        "gather": isinstance(gather, int | np.bool_),
        "progress": progress is None or isinstance(progress, int | np.bool_) or callable(progress),
    }
    for name, right in is_right.items():
        if not right:
            raise ValueError(
                f"the setting {name} cannot take this value; to bind that name, give it in a call "
                f"of the query, as in query({name}=array)"
            )


def _time_of_step(time: Any) -> float:
    # NumPy would turn a date or a duration into its count of nanoseconds.
    if getattr(getattr(time, "dtype", None), "kind", None) not in ("M", "m"):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return float(time)
    raise ValueError(f"the time of a step must be a number, not {time!r}")


class Query:
    """Statements that stay prepared. Calling the query runs them, and returns `Results`.

    `statements` is a text, or the `pathlib.Path` of a job file. `inputs` are paths, patterns or
    lists of them. Further keywords bind numbers and arrays, here or in a call.

    `options` are the program's, such as {"exact": True, "memory": "4G"}. `comm` is a communicator
    of mpi4py; every rank then makes the same calls, and gets the whole results. With
    `gather=False`, a rank gets only its own elements of selections and expressions. `stream` is the
    CUDA stream on which arrays are read. `progress` is True, False, or a function that takes a
    `Progress`; by default a bar is shown in a terminal or a notebook.

    A mistake raises ValueError, and a failure OSError. Threads that share a query take turns.
    """

    def __init__(
        self,
        statements: Statements,
        /,
        *inputs: Path | Iterable[Path],
        options: Options | None = None,
        comm: Any = None,
        gather: bool = True,
        stream: Any = None,
        progress: ProgressChoice = None,
        **arrays: object,
    ) -> None:
        self._statements = statements
        self._handle = Handle()
        self._comm = None
        with self._handle as query:
            if comm is not None:
                _mpi.set_comm(query, comm)
                self._comm = comm if comm.Get_size() > 1 else None
            error = None
            try:
                _check_settings(options, gather, progress)
                options = dict(options or {})
                address = 0 if stream is None else _device.stream_address(stream)
                library.h5sift_set_stream(query, address)
                set_options(query, options)
                add_inputs(query, inputs)
                text = _add_statements(query, statements)
            except Exception as caught:
                error = caught
            _mpi.agree(self._comm, error)
        self._stream = stream  # It must outlive the query.
        self._bindings = Bindings(address, text)
        self._bindings.given = arrays
        if progress is None:
            progress = _progress.is_watched()
        if progress is True and self._comm is not None and self._comm.Get_rank() > 0:
            progress = False
        self._progress = progress
        self._delivery = Delivery(options or {}, self._comm, gather)

    def __call__(self, /, **arrays: object) -> Results:
        """Runs the statements. Arrays stay bound, so give only those that are new. Collective."""
        return self._run(arrays)

    def _run(self, arrays: dict[str, object]) -> Results:
        with self._handle as query:
            error, on_device = None, False
            try:
                on_device = self._bindings.update(query, arrays)
            except Exception as caught:
                error = caught
            _mpi.agree(self._comm, error, self._bindings.whole_coordinates)
            if self._progress:
                function = self._progress if callable(self._progress) else None
                status = _progress.Watcher(query, function).run()
            else:
                status = library.h5sift_run(query)
            _c.check(query, status)
            results = take_results(query, self._delivery, on_device)
            count = library.h5sift_warning_count(query)
            texts = [_c.decode(library.h5sift_warning_at(query, k)) for k in range(count)]
        for text in texts:
            warnings.warn(text, QueryWarning, stacklevel=3)
        return results

    def _convert(self, conversion: Callable[[Any], object], argument: object) -> object:
        """Converts the argument of a collective call, which fails on all ranks or on none."""
        converted, error = None, None
        try:
            converted = conversion(argument)
        except Exception as caught:
            error = caught
        _mpi.agree(self._comm, error)
        return converted

    def describe(
        self,
        name: str,
        *,
        dimensions: str | Sequence[str] | None = None,
        units: str | None = None,
        calendar: str | None = None,
    ) -> None:
        """Labels the array `name` in later runs. A 1-D array named as its dimension is its
        coordinate."""
        if dimensions is not None and not isinstance(dimensions, str):
            dimensions = _sources.dimension_list(dimensions)
        given = {"dimensions": dimensions, "units": units, "calendar": calendar}
        with self._handle:
            self._bindings.describe(
                name, {key: text for key, text in given.items() if text is not None}
            )

    def place(
        self, name: str, global_shape: int | Iterable[int], start: int | Iterable[int]
    ) -> None:
        """Says that in later runs this rank's array `name` is a block of a global one."""
        with self._handle:
            self._bindings.place(name, (whole_numbers(global_shape), whole_numbers(start)))

    def record(self, time: float) -> None:
        """Keeps the latest run's results as a step of the series that `write` writes.
        Call it before changing those results in place. Collective."""
        with self._handle as query:
            _c.check(query, library.h5sift_record(query, self._convert(_time_of_step, time)))

    def write(self, path: Path) -> None:
        """Writes the recorded series, or else the latest run's results. Collective."""
        with self._handle as query:
            _c.check(query, library.h5sift_write(query, self._convert(_c.encode, path)))

    def cancel(self) -> None:
        """Makes the current or next run or write raise OSError. Any thread may call it."""
        self._handle.cancel()

    def close(self) -> None:
        """Frees the query's threads, files and memory. Its results stay valid."""
        self._handle.close()
        self._bindings = Bindings(0, "")

    def __enter__(self) -> "Query":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<h5sift.Query {self._statements!r}{', closed' if self._handle.closed else ''}>"


def run(
    statements: Statements,
    /,
    *inputs: Path | Iterable[Path],
    options: Options | None = None,
    comm: Any = None,
    gather: bool = True,
    stream: Any = None,
    progress: ProgressChoice = None,
    **arrays: object,
) -> Results:
    """Runs statements once, on files and on the numbers and arrays that keywords bind.

        run("hot = select x, id where e > cut", "run_*.h5", cut=5.0)["hot"]["id"]

    The arguments are those of `Query`.
    """
    with Query(
        statements,
        *inputs,
        options=options,
        comm=comm,
        gather=gather,
        stream=stream,
        progress=progress,
    ) as query:
        return query._run(arrays)
