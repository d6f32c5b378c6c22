"""Shows how far a run has come, in a terminal or a notebook."""

import contextlib
import math
import shutil
import sys
import time
import types
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from . import _c
from ._c import library

_SECONDS_BEFORE_BAR = 0.5
_BAR_WIDTH = 24


class Progress(NamedTuple):
    """How far this rank has come in the current pass."""

    current_pass: int  # from 1
    passes: int  # how many are expected
    fraction: float
    bytes: int
    seconds: float


def is_watched() -> bool:
    """Says whether standard error is a terminal or a notebook's cell."""
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return True
    with contextlib.suppress(AttributeError, ValueError):  # It may be None, or closed.
        return sys.stderr.isatty()
    return False


def _describe(now: Progress) -> str:
    fraction = min(now.fraction, 1)
    filled = int(fraction * _BAR_WIDTH)
    text = f"h5sift [{'#' * filled:{_BAR_WIDTH}}] {int(100 * fraction)}%"
    if now.passes > 1:
        text += f" of pass {now.current_pass} of {now.passes}"
    if fraction > 0:
        passes_left = 1 - fraction + max(0, now.passes - now.current_pass)
        text += f", {math.ceil(passes_left * now.seconds / fraction)} s left"
    return text


# An exception must not leave a callback, since ctypes would only print it. A function cannot
# prevent that, because KeyboardInterrupt may strike before its `try`. A generator waits inside its
# `try`, so the callback is the method that resumes one, and the generator is its context.
_RESUME = _c.ProgressFunction(types.GeneratorType.send)


class Watcher:
    """Passes the progress of one run to a function, or else draws a bar."""

    def __init__(self, query: int, function: Callable[[Progress], object] | None) -> None:
        self._query = query
        self._function = function or self._draw
        self._due = time.monotonic() + _SECONDS_BEFORE_BAR
        self._width = 0
        self._error: BaseException | None = None

    def _draw(self, now: Progress) -> None:
        if time.monotonic() >= self._due:
            text = _describe(now)[: shutil.get_terminal_size().columns - 1]
            self._width = max(self._width, len(text))
            print(f"\r{text:{self._width}}", end="", file=sys.stderr, flush=True)

    def _receive(self) -> Generator[None, Any, None]:
        while True:
            try:
                while True:
                    now = (yield)[0]
                    if not self._error:
                        self._function(Progress(*(getattr(now, name) for name in Progress._fields)))
            except GeneratorExit:
                return
            except BaseException as error:
                self._error = error
                library.h5sift_cancel(self._query)

    def run(self) -> int:
        """Runs the query, and returns its status. Raises what the function has raised."""
        receiver = self._receive()
        next(receiver)
        library.h5sift_on_progress(self._query, _RESUME, receiver)
        try:
            status: int = library.h5sift_run(self._query)
        finally:
            receiver.close()
            if self._width:
                print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
        if self._error:
            raise self._error
        return status
