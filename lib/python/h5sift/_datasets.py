"""Looking into a file."""

import ctypes
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from . import _c, _text
from ._c import library
from ._handle import Handle, Options, Path, add_inputs, set_options


@dataclass(frozen=True)
class Dataset:
    """What a file says of one dataset."""

    path: str
    expression: str  # how a statement names it; empty if none can
    type: str  # such as "float32", "string[5]" or "compound"
    shape: tuple[int, ...]
    dimensions: tuple[str | None, ...]
    chunks: tuple[int, ...] | None
    storage: str  # such as "shuffle+deflate" or "contiguous"
    units: str
    long_name: str
    bytes: int
    stored_bytes: int
    is_coordinate: bool
    range: tuple[float, float] | None  # a coordinate's least and greatest value
    dates: tuple[str, str] | None  # the same as dates in its calendar, if it is a time


def _date_text(date: _c.Date) -> str:
    minutes, seconds = divmod(int(date.seconds), 60)
    clock = f" {minutes // 60:02}:{minutes % 60:02}:{seconds:02}" if date.seconds else ""
    return f"{date.year:04}-{date.month:02}-{date.day:02}{clock}"


def _read(given: _c.Dataset) -> Dataset:
    axes = given.axes
    names = given.dimensions[:axes] if given.dimensions else [None] * axes
    return Dataset(
        path=_c.decode(given.path),
        expression=_c.decode(given.expression),
        type=_c.decode(given.type),
        shape=tuple(given.shape[:axes]),
        dimensions=tuple(_c.decode(name) if name else None for name in names),
        chunks=tuple(given.chunk[:axes]) if given.chunk else None,
        storage=_c.decode(given.storage),
        units=_c.decode(given.units),
        long_name=_c.decode(given.long_name),
        bytes=given.bytes,
        stored_bytes=given.stored_bytes,
        is_coordinate=given.is_coordinate,
        range=(given.range[0], given.range[1]) if given.has_range else None,
        dates=(_date_text(given.dates[0]), _date_text(given.dates[1])) if given.has_dates else None,
    )


def _row(name: str, dataset: Dataset) -> list[str]:
    ends = dataset.dates or [f"{end:.6g}" for end in dataset.range or ()]
    shape = _text.describe_shape(dataset.shape, dataset.dimensions)
    return [name, dataset.type, shape, dataset.storage, dataset.units, " to ".join(ends)]


class Listing(Mapping[str, Dataset]):
    """Maps the paths of a file's datasets, without the leading slash, to their descriptions."""

    def __init__(self, file: str, found: Iterable[Dataset]) -> None:
        self.file = file
        self._datasets = {dataset.path.removeprefix("/"): dataset for dataset in found}

    def __getitem__(self, path: str) -> Dataset:
        return self._datasets[path.removeprefix("/")]

    def __iter__(self) -> Iterator[str]:
        return iter(self._datasets)

    def __len__(self) -> int:
        return len(self._datasets)

    def __repr__(self) -> str:
        rows = [_row(name, dataset) for name, dataset in self.items()]
        return _text.table(f"<h5sift.Listing {self.file}>", rows)


def datasets(*inputs: Path | Iterable[Path], options: Options | None = None) -> Listing:
    """Lists the datasets of a file, or of the first of several."""
    with Handle() as query:
        set_options(query, options or {})
        add_inputs(query, inputs)
        pointer = ctypes.POINTER(_c.Listing)()
        _c.check(query, library.h5sift_list(query, pointer))
        listing = pointer[0]
        found = (_read(entry[0]) for entry in listing.datasets[: listing.dataset_count])
        return Listing(os.fsdecode(listing.file), found)
