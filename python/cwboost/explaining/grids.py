"""The values of a feature at which an effect is shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.features import Feature


def as_given(feature: Feature, values: Floats) -> pd.Index[Any]:
    """The engine's values in the user's terms: labels, times or numbers."""
    shown: Any = values
    if feature.is_factor:
        labels = np.array([*feature.level_names, "(unseen)"], object)
        shown = labels[np.nan_to_num(values, nan=-1).astype(int)]
    elif feature.kind != "number":
        shown = np.round(values * 1e6).astype("timedelta64[us]")
    if feature.kind.endswith("datetime"):
        shown = pd.to_datetime(np.datetime64(0, "us") + shown, utc=feature.kind != "datetime")
    index: pd.Index[Any] = pd.Index(shown, name=feature.name)
    return index


@dataclass(frozen=True, eq=False)
class Grid:
    feature: Feature
    #: Positions of levels, or rising numbers and then NaN if training values were missing.
    points: Floats
    rug: Floats

    @classmethod
    def over(cls, feature: Feature, shapes: Sequence[_core.AxisShape], count: int) -> Grid:
        """All levels; or `count` even points and the knots, so that no corner is cut."""
        if feature.is_factor:
            return cls(feature, np.arange(len(feature.level_names), dtype=float), np.empty(0))
        # A period may be wider than the data, and rows beyond it are wrapped.
        knots = np.concatenate([np.empty(0), *(shape.breaks for shape in shapes)])
        ends = np.append(knots, () if _periodic(shapes) else feature.extent)
        low, high = feature.extent if np.ptp(feature.extent) == 0 else (ends.min(), ends.max())
        points = np.union1d(np.linspace(low, high, count), knots[(knots > low) & (knots < high)])
        rug = next((shape.rug for shape in shapes), np.empty(0))
        rug = low + (rug - low) % (high - low) if _periodic(shapes) else rug.clip(low, high)
        return cls(feature, np.append(points, [np.nan] * feature.missing), rug)

    @classmethod
    def along(cls, name: str, points: Sequence[float]) -> Grid:
        """The points of a curve."""
        return cls(Feature(name), np.array(points), np.empty(0))

    @property
    def labels(self) -> pd.Index[Any]:
        return as_given(self.feature, self.points)


def _periodic(shapes: Sequence[_core.AxisShape]) -> bool:
    return bool(shapes) and all(shape.cyclic for shape in shapes)
