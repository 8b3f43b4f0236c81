"""One row from a dict, read without pandas, which would take far longer than scoring it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.model.outcome import Outcome

_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
#: Values that `str` spells as their level is spelt.
_LABELS = frozenset({str, int, bool, np.str_, np.int64, np.int32, np.bool_})


class RowReader:
    """Reads plain values only. All that needs a conversion, a warning or an error it declines."""

    def __init__(self, features: Mapping[str, Feature], outcome: Outcome) -> None:
        self._features = [
            (feature, {level: float(j) for j, level in enumerate(feature.levels)})
            for feature in features.values()
        ]
        self._names = list(features)
        self._offset, self._exposure = outcome.offset, outcome.exposure

    def read(self, row: Mapping[Any, Any]) -> tuple[dict[str, Floats], float] | None:
        """The features' columns and the offset, or None if the row needs a `Table`."""
        values = []
        for feature, levels in self._features:
            value = row.get(feature.name, ...)
            if levels and type(value) in _LABELS and str(value) in levels:
                values.append(levels[str(value)])
            elif feature.kind == "number" and _is_finite(value):
                values.append(value)
            elif feature.missing and (value is None or (type(value) is float and value != value)):
                values.append(len(levels) if feature.is_factor else math.nan)
            else:
                return None
        offset: Any = 0.0 if self._offset is None else row.get(self._offset)
        exposure: Any = 1.0 if self._exposure is None else row.get(self._exposure)
        if not (_is_finite(offset) and _is_finite(exposure) and exposure > 0):
            return None
        if self._exposure is not None:
            offset = np.log(float(exposure)) + float(offset)
        return dict(zip(self._names, np.array(values, float)[:, None], strict=True)), offset


def _is_finite(value: Any) -> bool:
    return type(value) in _NUMBERS and math.isfinite(value)
