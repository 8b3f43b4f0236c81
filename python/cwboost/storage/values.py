"""Parameters as records: plain values here, and objects by whoever knows their classes."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Mapping, MappingView, Sequence
from dataclasses import fields
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from cwboost.storage import schema
from cwboost.storage.arrays import pack, unpack

#: By kind, the types that are written as text, and what reads that text.
_WRITTEN: dict[Any, tuple[Any, Callable[[Any], Any]]] = {
    "float": (float, float),
    "int": (int, int),
    "Decimal": (Decimal, Decimal),
    "Timestamp": (datetime.datetime | np.datetime64, pd.Timestamp),
    "Timedelta": (datetime.timedelta | np.timedelta64, pd.Timedelta),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
}
_COLLECTIONS: dict[str, Callable[[list[Any]], Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "array": lambda items: np.array(items, object),
    "dict": lambda items: dict(zip(items[::2], items[1::2], strict=True)),
    "Series": lambda items: pd.Series(items[1::2], items[::2]),
    "DataFrame": lambda items: pd.DataFrame(
        dict(zip(items[1::2], items[2::2], strict=True)), items[0]
    ),
}


def _items(value: object) -> tuple[Any, Any] | None:
    if isinstance(value, pd.DataFrame):
        columns = [half for name, column in value.items() for half in (name, column.to_numpy())]
        return "DataFrame", [value.index, *columns]
    if isinstance(value, Mapping | pd.Series):
        kind = "Series" if isinstance(value, pd.Series) else "dict"
        return kind, [half for pair in value.items() for half in pair]
    if isinstance(value, np.ndarray):
        return "array", value
    for collection in (tuple, set, frozenset):
        if isinstance(value, collection):
            return collection.__name__, value
    return ("list", value) if isinstance(value, Sequence | MappingView | pd.Index) else None


def describe_value(value: Any, describe_object: Callable[[Any], schema.Value]) -> schema.Value:
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int | float) and (
        math.isfinite(value) if isinstance(value, float) else abs(value) < 2**63
    ):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return pack(value)
    for kind, (types, read) in _WRITTEN.items():
        if isinstance(value, types):
            return schema.Written(kind, str(read(value) if kind.startswith("Time") else value))
    if (found := _items(value)) is None:
        return describe_object(value)
    return schema.Items(found[0], [describe_value(item, describe_object) for item in found[1]])


def restore_value(record: schema.Value, restore_object: Callable[[Any], Any] | None = None) -> Any:
    if isinstance(record, schema.Array):
        return unpack(record)
    if isinstance(record, schema.Written):
        return _WRITTEN[record.kind][1](record.text)
    if isinstance(record, schema.Items):
        return _COLLECTIONS[record.kind]([restore_value(i, restore_object) for i in record.items])
    if not isinstance(record, schema.Record):
        return record
    if restore_object is None:
        raise ValueError("an object stands where a plain value must")
    return restore_object(record)


def parameters_of(instance: Any) -> dict[str, Any]:
    """The arguments of a dataclass."""
    return {f.name: getattr(instance, f.name) for f in fields(instance) if f.init}
