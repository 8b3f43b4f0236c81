"""Between a coefficient path and its record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs
from numpy.lib.stride_tricks import sliding_window_view

from cwboost.base.typing import Floats, Integers
from cwboost.model.path import Path
from cwboost.model.terms import Term
from cwboost.storage import schema
from cwboost.storage.arrays import counts, floats, pack, unpack
from cwboost.storage.consistency import check_path, require

FLOATS = ("start", "risk", "state", "drop", "values")


def _blocks(path: Path) -> Iterator[tuple[Floats, Integers]]:
    """For each length of a step, all windows of that length on the values, and those of steps."""
    lengths = np.diff(path.value_end, prepend=0)
    for length in np.unique(lengths[lengths > 0]):
        steps = np.flatnonzero(lengths == length)
        steps = steps[np.argsort(path.term[steps], kind="stable")]
        windows = sliding_window_view(path.values, length, writeable=path.values.flags.writeable)
        yield windows, path.value_end[steps] - length


def describe_path(path: Path) -> schema.Path:
    lists = {n: pack(getattr(path, n)) for n in schema.Path.__struct_fields__ if n != "values"}
    return schema.Path(**lists, values=[pack(windows[rows]) for windows, rows in _blocks(path)])


def restore_path(record: schema.Path, terms: Sequence[Term]) -> Path:
    lists = {
        name: floats(array) if name in FLOATS else counts(array)
        for name, array in structs.asdict(record).items()
        if name not in ("values", "state")
    }
    size = sum(np.prod(block.shape, dtype=np.int64) for block in record.values)
    path = Path(**lists, state=unpack(record.state), values=np.empty(size))  # type: ignore[arg-type]
    check_path(path, terms)
    for (windows, rows), block in zip(_blocks(path), record.values, strict=True):
        require(block.shape == (len(rows), windows.shape[1]), "the values must suit the steps")
        windows[rows] = floats(block, 2)
    require(np.isfinite(path.values).all(), "the steps must be finite")
    return path
