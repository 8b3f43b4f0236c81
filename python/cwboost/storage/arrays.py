"""Arrays of numbers, packed without loss.

Each number is 64 bits. An array may be replaced by differences of its rows, taken on those bits as
integers, which leaves little of rows that change smoothly, as a term's steps do. Then all first
bytes are written, all second bytes and so on, so that zlib finds what the numbers share.
"""

from __future__ import annotations

import math
import zlib
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from cwboost.storage import schema

#: The corner of an array on which each order of differences is tried.
SAMPLE_ROWS, SAMPLE_COLUMNS = 128, 32
FEWEST_TO_TRY = 128


def _packed(bits: NDArray[np.int64], differences: int) -> bytes:
    if differences:
        bits = bits.copy()
        for _ in range(differences):
            bits[1:] -= bits[:-1]
        sign = bits >> 63  # moved to the lowest bit, or small negatives would fill every byte
        bits <<= 1
        bits ^= sign
    packer = zlib.compressobj(1)
    planes = np.ascontiguousarray(bits, "<i8").reshape(-1, 1).view(np.uint8).T
    return b"".join([*(packer.compress(plane.tobytes()) for plane in planes), packer.flush()])


def pack(values: Any) -> schema.Array:
    array = np.asarray(values)
    dtype: Any = {"f": "float64", "b": "bool"}.get(array.dtype.kind, "int64")
    bits = np.asarray(array, np.float64 if dtype == "float64" else np.int64).view(np.int64)
    differences = 0
    if array.size >= FEWEST_TO_TRY:
        sample = bits.reshape(len(bits), bits.size // len(bits))[:SAMPLE_ROWS, :SAMPLE_COLUMNS]
        orders = range(schema.MAX_DIFFERENCES + 1)
        differences = min(orders, key=lambda order: len(_packed(sample, order)))
    return schema.Array(dtype, array.shape, _packed(bits, differences), differences)


def unpack(record: schema.Array) -> NDArray[Any]:
    size, unpacker = unpacked_bytes(record), zlib.decompressobj()
    try:
        planes = unpacker.decompress(record.data, size + 1)
    except zlib.error as error:
        raise ValueError(f"an array is damaged ({error})") from None
    if len(planes) != size or not unpacker.eof or (record.differences and not record.shape):
        raise ValueError("an array does not have its shape")
    numbers = np.frombuffer(planes, np.uint8).reshape(8, size // 8).T.copy()
    del planes
    bits = numbers.view("<i8").astype(np.int64, copy=False).reshape(record.shape)
    if record.differences:
        sign = -(bits & 1)
        bits.view(np.uint64)[:] >>= 1
        bits ^= sign
        for _ in range(record.differences):
            np.cumsum(bits, axis=0, out=bits)
    return bits.view(np.float64) if record.dtype == "float64" else bits.astype(record.dtype)


def floats(record: schema.Array, dimensions: int = 1) -> NDArray[np.float64]:
    return _expected(record, "float64", dimensions)


def counts(record: schema.Array) -> NDArray[np.int64]:
    values = _expected(record, "int64", 1)
    if not ((values >= 0) & (values < 2**31)).all():
        raise ValueError("a count or position is out of range")
    return values


def _expected(record: schema.Array, dtype: str, dimensions: int) -> NDArray[Any]:
    if (record.dtype, len(record.shape)) != (dtype, dimensions):
        raise ValueError(f"an array must be of {dtype} and have {dimensions} dimensions")
    return unpack(record)


def unpacked_bytes(record: object) -> int:
    """The memory that all the arrays in a record will take."""
    if isinstance(record, schema.Array):
        return 8 * math.prod(record.shape)
    if isinstance(record, Struct):
        record = structs.astuple(record)
    elif isinstance(record, dict):
        record = list(record.values())
    return sum(map(unpacked_bytes, record)) if isinstance(record, list | tuple) else 0
