"""Writes compressed chunks with the codecs' own libraries, so that no HDF5 plugin is needed."""

import ctypes
import itertools
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

BLOSC, LZ4, BITSHUFFLE, ZSTD = 32001, 32004, 32008, 32015


class Codec(NamedTuple):
    """Options for h5py's create_dataset, and what they make of one chunk's values."""

    options: dict
    encode: Callable


def lz4_block(data):
    room = ctypes.create_string_buffer(2 * len(data) + 99)
    size = ctypes.CDLL("liblz4.so.1").LZ4_compress_default(data, room, len(data), len(room))
    return room.raw[:size]


def shuffled(values):
    return np.ascontiguousarray(values).view("u1").reshape(-1, values.itemsize).T.tobytes()


def plugin(number, values, shuffle=False):
    options = {"compression": number, "compression_opts": values, "allow_unknown_filter": True}
    return options | {"shuffle": shuffle}


def framed(size, block_bytes, blocks):
    parts = (struct.pack(">I", len(block)) + block for block in blocks)
    return struct.pack(">QI", size, block_bytes) + b"".join(parts)


def deflate():
    options = {"shuffle": True, "compression": "gzip"}
    return Codec(options, lambda values: zlib.compress(shuffled(values), 1))


def zstd():
    def encode(values):
        data, size_t = shuffled(values), ctypes.c_size_t
        room = ctypes.create_string_buffer(2 * len(data) + 99)
        compress = ctypes.CDLL("libzstd.so.1").ZSTD_compress
        size = compress(room, size_t(len(room)), data, size_t(len(data)), 3)
        return room.raw[:size]

    return Codec(plugin(ZSTD, (3,), shuffle=True), encode)


def lz4(block_bytes, shuffle=False):
    def encode(values):
        data = shuffled(values) if shuffle else values.tobytes()
        plain = [data[at : at + block_bytes] for at in range(0, len(data), block_bytes)]
        blocks = [min(block, lz4_block(block), key=len) for block in plain]
        return framed(len(data), min(block_bytes, len(data)), blocks)

    return Codec(plugin(LZ4, (block_bytes,), shuffle), encode)


def bitshuffle(size, block_elements=0):
    step = block_elements or 8192 // size

    def encode_block(elements):
        bits = np.unpackbits(elements.view("u1"), bitorder="little").reshape(-1, 8 * size)
        return lz4_block(np.packbits(bits.T, bitorder="little").tobytes())

    def encode(values):
        flat = values.ravel()
        whole, rest = np.split(flat, [flat.size // 8 * 8])
        blocks = [encode_block(whole[at : at + step]) for at in range(0, whole.size, step)]
        return framed(flat.nbytes, step * size, blocks) + rest.tobytes()

    return Codec(plugin(BITSHUFFLE, (0, 4, size, block_elements, 2)), encode)


def blosc(size, shuffle=1):
    def encode(values):
        data, size_t = values.tobytes(), ctypes.c_size_t
        room = ctypes.create_string_buffer(len(data) + 16)
        length = ctypes.CDLL("libblosc.so.1").blosc_compress_ctx(
            5, shuffle, size_t(size), size_t(len(data)), data, room, size_t(len(room)), b"lz4",
            size_t(0), 1,
        )  # fmt: skip
        return room.raw[:length]

    return Codec(plugin(BLOSC, (2, 2, size, 0, 5, shuffle, 1)), encode)


def write_chunks(file, path, values, chunks, codec, *, without=(), **options):
    """Creates a dataset of these values, but for the chunks whose corners are in `without`."""
    dataset = file.create_dataset(
        path, values.shape, values.dtype, chunks=chunks, **codec.options, **options
    )
    for corner in itertools.product(*map(range, [0] * values.ndim, values.shape, chunks)):
        part = values[tuple(slice(at, at + step) for at, step in zip(corner, chunks, strict=True))]
        padding = [(0, step - length) for step, length in zip(chunks, part.shape, strict=True)]
        if corner not in without:
            dataset.id.write_direct_chunk(corner, codec.encode(np.pad(part, padding)))
    return dataset
