"""Draws datasets, with their types, attributes and storage, and writes them as a job's files."""

import itertools
import math
from dataclasses import dataclass, replace

import h5py
import numpy as np

from . import cf
from .dice import Dice

try:
    from hdf5plugin import Bitshuffle

    IN_BLOCKS = dict(Bitshuffle(nelems=8, cname="lz4"))
except ImportError:
    IN_BLOCKS = {"compression": "lzf"}

TYPES = ("?", "i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f4", "f8", ">f8")
FILTERS = (
    {"compression": "gzip", "compression_opts": 1},
    {"compression": "gzip", "compression_opts": 1, "shuffle": True},
    {"compression": "lzf", "fletcher32": True},
    IN_BLOCKS,
    IN_BLOCKS,
)
LAYOUTS = ("contiguous", "chunked", "compressed", "virtual", "compound")
CONDITIONS = (*LAYOUTS, *cf.ENCODINGS, "default fill", "sliced dataset", "read()")
SIDE_FILE = "side.h5"
MOST_CHUNKS = 300


@dataclass
class Piece:
    """One file's part of a dataset."""

    name: str
    data: np.ndarray
    attributes: dict
    layout: str
    options: dict  # for h5py's create_dataset

    def write(self, file):
        data = self.data
        if self.layout == "compound":
            data = np.zeros(data.shape, [("before", "u1"), ("member", data.dtype), ("after", "f4")])
            data["member"] = self.data
        if self.layout == "virtual" and data.size:
            dataset = self.write_virtual(file)
        else:
            dataset = file.create_dataset(self.name, data=data, **self.options)
        dataset.attrs.update(self.attributes)

    def write_virtual(self, file):
        """Two sources alternate, unless HDF5 would take minutes to open so long a mapping."""
        rows = len(self.data)
        keys = np.s_[::2, 1::2] if rows < 200 else np.s_[: rows // 3, rows // 3 :]
        layout = h5py.VirtualLayout(self.data.shape, self.data.dtype)
        for k, key in enumerate(keys[:rows]):
            source = file.create_dataset(f"sources/{self.name}_{k}", data=self.data[key])
            layout[key] = h5py.VirtualSource(".", source.name, source.shape, source.dtype)
        return file.create_virtual_dataset(self.name, layout, self.options.get("fillvalue"))


class Inputs:
    def __init__(self, dice, setting):
        self.dice, self.setting = dice, setting
        self.paths = [f"in{k}.h5" for k in range(setting.files)]
        self.pieces = {path: [] for path in (*self.paths, SIDE_FILE)}
        self.conditions = {}  # by dataset
        self.cut_seed = int(dice.integers(2**32))

    def cuts(self, rows):
        """Where the files divide this many rows. A file may get none."""
        inner = Dice(self.cut_seed, rows).integers(rows + 1, size=len(self.paths) - 1)
        return [0, *sorted(inner.tolist()), rows]

    def values(self, shape, dtype):
        dice = self.dice
        if dtype.kind == "f":
            data = np.round(dice.standard_normal(shape) * 8, dice.pick((0, 1, 6)))
            data = np.where(dice.random(shape) < dice.pick((0, 0.1)), np.nan, data)
        elif dtype.kind == "b":
            data = dice.random(shape) < dice.pick((0.1, 0.5))
        else:
            limits, span = np.iinfo(dtype), dice.pick((6, 40, 2**64))
            low, high = max(limits.min, -span), min(limits.max, span)
            data = dice.integers(low, high, shape, dtype.newbyteorder("="), endpoint=True)
        return np.array(data, dtype)

    def storage(self, layout, shape):
        dice = self.dice
        if not shape or 0 in shape or layout in ("contiguous", "virtual"):
            return {}
        chunks = [dice.pick((1, n, *dice.integers(n // 4, n, 2) + 1)) for n in shape]
        while math.prod(shape) > MOST_CHUNKS * math.prod(chunks):
            axis = dice.integers(len(shape))
            chunks[axis] = min(2 * chunks[axis] + 1, shape[axis])
        growing = {"maxshape": (None, *shape[1:])} if dice.chance(0.3) else {}
        filters = {"chunked": [{}], "compressed": FILTERS, "compound": [{}, *FILTERS]}[layout]
        return {"chunks": tuple(chunks)} | growing | dice.pick(filters)

    def subscripts(self, shape, keep_rows):
        """The shape of a dataset, and the text and the key that cut `shape` from it."""
        stored, keys = ([shape[0]], [slice(0, None, 1)]) if keep_rows else ([], [])
        for extent in shape[len(stored) :]:
            if self.dice.chance(0.1) and len(stored) < 3:
                stored.append(2)
                keys.append(self.dice.pick((0, -1)))
            step, margin = self.dice.pick((1, 1, -1, 2, -3)), self.dice.pick((0, 2))
            stored.append((extent - 1) * abs(step) + 1 + margin)
            keys.append(slice(margin if step > 0 else -1 - margin, None, step))
        texts = [f"{k.start}::{k.step}" if isinstance(k, slice) else str(k) for k in keys]
        return tuple(stored), f"[{', '.join(texts)}]", tuple(keys)

    def dataset(self, shape, joined=True, plain=False, layout=None):
        """A term of this shape. If it is `joined`, the inputs share its first axis.

        A plain one is never sliced, and is always in the inputs rather than in the side file.
        """
        dice, several = self.dice, len(self.paths) > 1
        name = f"d{len(self.conditions)}"
        aside = (several and bool(shape) and not joined) or (not plain and dice.chance(0.12))
        sliced = not plain and shape and 0 < math.prod(shape) < 2000 and dice.chance(0.35)
        subscripts, key = "", ...
        if sliced:
            shape, subscripts, key = self.subscripts(shape, keep_rows=several and not aside)
        layout = (layout or dice.pick(LAYOUTS)) if shape else "contiguous"
        encoding = dice.pick(cf.ENCODINGS) if layout != "compound" and dice.chance(0.55) else None
        data = self.values(shape, np.dtype(dice.pick(cf.ENCODINGS.get(encoding, [TYPES])[0])))
        conditions = {layout, encoding, sliced and "sliced dataset", aside and "read()"}
        self.conditions[name] = conditions.intersection(CONDITIONS)

        text = f'read("{SIDE_FILE}", "/{name}")' if aside else name
        text += ".member" * (layout == "compound") + subscripts
        term = self.store(Piece(name, data, {}, layout, {}), encoding, aside)
        return term.cut(text, key)

    def store(self, whole, encoding, aside):
        """Deals a dataset out to its files. Returns what it reads as."""
        dice, data = self.dice, whole.data
        netcdf = self.setting.netcdf and whole.layout != "compound"
        draw = cf.ENCODINGS[encoding][1] if encoding else lambda *_: {}
        attributes = draw(dice, data)
        fill = cf.default_fill(data.dtype) if netcdf and "_FillValue" not in attributes else None
        if fill is not None and dice.chance(0.6):
            data[dice.random(data.shape) < 0.15] = fill
            self.conditions[whole.name].add("default fill")

        paths = [SIDE_FILE] if aside else self.paths
        if aside or not data.ndim:
            parts = [data] * len(paths)
        else:
            parts = [data[start:end] for start, end in itertools.pairwise(self.cuts(len(data)))]
        repacked = data.ndim and encoding in ("float64 packing", "float32 packing")
        repacked = repacked and dice.chance(0.3)
        terms = []
        for path, part in zip(paths, parts):
            if repacked:
                attributes = attributes | cf.packing(dice, type(attributes["scale_factor"]))
            options = self.storage(whole.layout, part.shape) | {"fillvalue": fill}
            self.pieces[path].append(Piece(whole.name, part, attributes, whole.layout, options))
            terms.append(cf.decode(whole.name, part, attributes, netcdf))
        if not data.ndim:
            return terms[0]
        value = np.concatenate([term.value for term in terms])
        return replace(terms[0], value=value, missing=np.concatenate([t.missing for t in terms]))

    def write(self, folder):
        for path, pieces in self.pieces.items():
            with h5py.File(folder / path, "w", libver=(self.setting.libver, "v110")) as file:
                if self.setting.netcdf:
                    file.attrs["_NCProperties"] = np.bytes_("version=2,netcdf=4.9.2,hdf5=1.14.3")
                for piece in pieces:
                    piece.write(file)
