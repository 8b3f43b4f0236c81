"""The values of a feature at which an effect is shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.explaining.labels import as_given, interval_labels, value_texts

#: A value is far if the gap before it is this many times as wide as the body of the data.
FAR_GAP = 2
#: The most far values at either end.
MOST_FAR = 3
_POINTS_IN_A_GAP = 12


@dataclass(frozen=True, eq=False)
class Grid:
    feature: Feature
    #: Positions of levels; or rising numbers, then any special codes, then NaN if it has an effect.
    points: Floats
    rug: Floats = field(default_factory=lambda: np.empty(0))
    #: Where nearly all values lie, and the few points far from there, such as an unstated −999.
    body: tuple[float, float] = (0.0, 0.0)
    far: Floats = field(default_factory=lambda: np.empty(0))
    #: If the effect is a broken line or steps, their knots; and whether it is steps.
    corners: Floats = field(default_factory=lambda: np.empty(0))
    stepped: bool = False

    @classmethod
    def over(cls, feature: Feature, shapes: Sequence[_core.AxisShape], count: int) -> Grid:
        """All levels; or `count` even points and the knots, so that no corner is cut."""
        if feature.is_factor:
            return cls(feature, np.arange(len(feature.level_names), dtype=float))
        knots = np.concatenate([np.empty(0), *(shape.breaks for shape in shapes)])
        stepped = bool(shapes) and all(shape.degree == 0 for shape in shapes)
        cyclic = bool(shapes) and all(shape.cyclic for shape in shapes)
        if not (stepped or cyclic):
            knots = knots.clip(*feature.extent)  # some may only say how the curve goes on
        rug = np.setdiff1d(next((shape.rug for shape in shapes), []), feature.special)
        extent = np.setdiff1d(feature.extent, feature.special)
        # Without knots, the rug tells whether an end of the range is far from the other values.
        marks = np.unique(knots) if len(knots) else np.union1d(rug.clip(*feature.extent), extent)
        if feature.extent[0] == feature.extent[1] or not len(marks):
            marks = np.array(feature.extent[:1])
        first, last = body_of(marks)
        if any(shape.degree > 1 for shape in shapes) and last - first + 1 < len(marks):
            # Knots at quantiles leave plain values in the gap, about a cell deep.
            ends = 2 * marks[[first, last]] - marks[[first + 1, last - 1]]
            marks = np.union1d(marks, ends.clip(marks[0], marks[-1]))
            last += (first > 0) + (ends[1] < marks[-1])
        low, high = marks[first], marks[last]
        gaps = [*pairwise(marks[: first + 1]), *pairwise(marks[last:])]
        stretches = [np.linspace(*gap, _POINTS_IN_A_GAP) for gap in gaps]
        inner = knots[(knots > low) & (knots < high)]
        points = np.unique(np.concatenate([np.linspace(low, high, count), inner, *stretches]))
        if cyclic:
            rug = marks[0] + (rug - marks[0]) % (np.ptp(marks) or 1)
        return cls(
            feature,
            np.concatenate([points, feature.special, [np.nan] * feature.missing]),
            rug.clip(marks[0], marks[-1]),
            (low, high),
            np.append(marks[:first], marks[last + 1 :]),
            np.unique(knots) if all(shape.degree <= 1 for shape in shapes) else knots[:0],
            stepped,
        )

    @classmethod
    def along(cls, name: str, points: Sequence[float]) -> Grid:
        """The points of a curve."""
        return cls(Feature(name), np.array(points), body=(points[0], points[-1]))

    @property
    def labels(self) -> pd.Index[Any]:
        return as_given(self.feature, self.points)

    @property
    def curve_size(self) -> int:
        """How many of the points are joined by a line. The others stand apart."""
        return len(self.points) - len(self.feature.special) - self.feature.missing

    @property
    def slices(self) -> dict[int, str] | None:
        """The positions and labels of points that tell the whole effect, if there are such."""
        feature, corners = self.feature, self.corners
        if feature.is_factor:
            return dict(enumerate(self.labels))
        if not len(corners):
            return None
        apart = np.arange(self.curve_size, len(self.points))
        labels = value_texts(feature, corners, 4)
        if self.stepped:
            corners, labels = corners[:-1], interval_labels(feature, corners[1:-1])
        positions = np.append(np.searchsorted(self.points[: self.curve_size], corners), apart)
        labels += value_texts(feature, self.points[apart])
        return dict(zip(positions.tolist(), labels, strict=True))


def body_of(marks: Floats) -> tuple[int, int]:
    """The positions of the first and last of the rising marks that are not far."""
    count, gaps = len(marks), np.concatenate([[np.inf], np.diff(marks), [np.inf]])
    for below, above in sorted(product(range(MOST_FAR + 1), repeat=2), key=sum, reverse=True):
        first, last = below, count - 1 - above
        # With too few marks, the far ones may as well be the data.
        if last - first <= max(below + above, 2):
            continue
        if min(gaps[first], gaps[last + 1]) > FAR_GAP * (marks[last] - marks[first]):
            return first, last
    return 0, count - 1
