"""Between a term's inputs and their records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import structs

from cwboost import _core
from cwboost.model.terms import Input
from cwboost.model.transforms import CurveScores, Powers
from cwboost.storage import schema
from cwboost.storage.arrays import floats, pack
from cwboost.storage.consistency import require

TRANSFORMS: dict[type[Any], type[Any]] = {Powers: schema.Powers, CurveScores: schema.CurveScores}
ARRAYS = ("mean", "breaks", "rug", "special")


class AxisList:
    """The distinct axes of all the models in a file."""

    def __init__(self) -> None:
        self.records: list[schema.Axis] = []
        self._positions: dict[bytes, int] = {}

    def position(self, axis: _core.Axis) -> int:
        shape = axis.shape
        values = {name: getattr(shape, name) for name in schema.Axis.__struct_fields__}
        values |= {name: pack(values[name]) if len(values[name]) else None for name in ARRAYS}
        values["kind"] = shape.kind.name
        record = schema.Axis(**values)
        position = self._positions.setdefault(msgspec.msgpack.encode(record), len(self.records))
        if position == len(self.records):
            self.records.append(record)
        return position


def restore_axis(record: schema.Axis) -> _core.Axis:
    values = {name: value for name, value in structs.asdict(record).items() if value is not None}
    values |= {name: floats(values[name]) for name in ARRAYS if name in values}
    # The means are in the file, so they bound what the engine is asked to allocate.
    require(len(values["mean"]) >= max(record.count, 1), "an axis needs a mean for each function")
    values["kind"] = _core.AxisKind[record.kind]
    return _core.Axis(_core.AxisShape(**values))


def describe_input(part: Input, axes: AxisList) -> schema.Input:
    record = schema.Input(part.features, axes.position(part.axis))
    if part.transform is not None:
        record.transform = TRANSFORMS[type(part.transform)](**vars(part.transform))
    return record


def restore_input(record: schema.Input, axes: Sequence[_core.Axis]) -> Input:
    require(record.axis < len(axes), "an input must name an axis")
    axis = axes[record.axis]
    if record.transform is None:
        return Input(record.features, axis)
    kind = next(kind for kind, saved in TRANSFORMS.items() if isinstance(record.transform, saved))
    transform = kind(**structs.asdict(record.transform))
    require(
        (transform.feature_count, transform.width) == (len(record.features), axis.column_count),
        "a transform must suit its features and its axis",
    )
    return Input(record.features, axis, transform)
