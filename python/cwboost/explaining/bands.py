"""Cutting a feature's values into labelled bands."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import unknown, whole
from cwboost.base.typing import Floats, Integers, Name
from cwboost.data.features import Feature
from cwboost.explaining.grids import body_of
from cwboost.explaining.labels import as_read, interval_labels, value_texts
from cwboost.explaining.occupancy import shapes_of
from cwboost.explaining.parts import column_name
from cwboost.model.additive import AdditiveModel
from cwboost.model.terms import Term

#: The most bands, or the cut points. None is a banded feature's own, and else `DEFAULT_BANDS`.
Banding: TypeAlias = int | Sequence[Any] | None
Bandings: TypeAlias = int | Mapping[Name, Banding] | None

DEFAULT_BANDS = 10
#: Cuts are placed on a sample of this many rows.
_SAMPLE = 30_000
#: A cut may move by this share of a band's weight, to land on a round number.
_LEEWAY = 0.01
_ROUND_TIMES = (86_400, 3600, 60, 1)


@dataclass(frozen=True, eq=False)
class Bands:
    """A feature's cells in the order of an axis's functions: its levels, or its intervals and then
    its special codes. The last cell is for what the engine reads as NaN.
    """

    feature: Feature
    #: A number equal to a cut is in the band above it.
    cuts: Floats
    #: A typical number of each interval.
    middles: Floats
    #: Whether each interval holds only that number.
    discrete: bool = False

    @classmethod
    def of_levels(cls, feature: Feature) -> Bands:
        return cls(feature, np.empty(0), np.empty(0))

    @classmethod
    def of_steps(cls, feature: Feature, terms: Sequence[Term]) -> Bands | None:
        """The cells within which the terms are constant, if there are such."""
        if feature.is_factor:
            return cls.of_levels(feature)
        own = [term for term in terms if feature.name in term.features]
        shapes = shapes_of(feature.name, own)
        if not shapes or len(shapes) < len(own) or not all(map(_is_stepped, shapes)):
            return None
        cuts = np.unique(np.concatenate([shape.breaks[1:-1] for shape in shapes]))
        return cls(feature, cuts, np.append(min(shape.breaks[0] for shape in shapes), cuts))

    @classmethod
    def of_rows(cls, feature: Feature, column: Floats, mass: Floats, banding: Banding) -> Bands:
        if feature.is_factor:
            return cls.of_levels(feature)
        given = banding if banding is not None and np.iterable(banding) else None
        count = DEFAULT_BANDS if banding is None or given is not None else banding
        count = whole("bands", count, 1, _core.MAX_KNOTS)
        values, masses = _distinct(feature, column, mass, count)
        if given is not None:
            cuts = _given_cuts(feature, given)
        elif 0 < len(values) <= count:
            return cls(feature, values[1:], values, discrete=True)
        else:
            first, last = body_of(values)
            starts = equal_bands(masses, count, [first, last + 1])
            cuts = _round_cuts(feature, values, masses, starts)
        return cls(feature, cuts, _middles(feature, values, cuts))

    @cached_property
    def points(self) -> Floats:
        """A value in each cell."""
        if self.feature.is_factor:
            return np.append(np.arange(len(self.feature.level_names), dtype=float), np.nan)
        return np.concatenate([self.middles, self.feature.special, [np.nan]])

    def __len__(self) -> int:
        return len(self.points)

    @property
    def fitted_size(self) -> int:
        """How many cells have an effect of their own. Any other gets the average."""
        return len(self) - (self.feature.is_factor or not self.feature.missing)

    @cached_property
    def labels(self) -> list[str]:
        feature = self.feature
        if feature.is_factor:
            return [*feature.level_names, feature.unseen_label]
        if self.discrete:
            return value_texts(feature, self.points, 6)
        labels = interval_labels(feature, self.cuts)
        return labels + value_texts(feature, self.points[len(labels) :])

    def codes(self, column: Floats) -> Integers:
        """Each value's cell."""
        last = len(self) - 1
        if self.feature.is_factor:
            return np.fmin(column, last).astype(np.int64)
        # For a few cuts, comparing with each is several times as fast as a search.
        if len(self.cuts) < 50:
            codes = (column >= self.cuts[:, None]).sum(axis=0, dtype=np.uint8).astype(np.int64)
        else:
            codes = np.searchsorted(self.cuts, column, side="right")
        for position, code in enumerate(self.feature.special, len(self.middles)):
            codes[column == code] = position
        codes[np.isnan(column)] = last
        return np.asarray(codes)

    def find(self, value: Any) -> int:
        """The cell with that label, or that holds that value of the column."""
        if isinstance(value, str) and value in self.labels:
            return self.labels.index(value)
        try:
            return int(self.codes(as_read(self.feature, [value]))[0])
        except (TypeError, ValueError):
            raise unknown(f"level of {self.feature.name!r}", value, self.labels) from None


def by_feature(what: str, given: Mapping[Name, Any], model: AdditiveModel) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise TypeError(f"{what} must be a dict by feature, not {given!r}.")
    for name in given:
        if column_name(model, name) not in model.features:
            raise unknown(f"feature in {what}", name, model.features)
    return {column_name(model, name): value for name, value in given.items()}


def bandings(model: AdditiveModel, bands: Bandings) -> dict[str, Banding]:
    """What the user asked for, for each feature."""
    if not isinstance(bands, Mapping):
        return dict.fromkeys(model.features, None if bands is None else whole("bands", bands, 1))
    chosen = by_feature("bands", bands, model)
    if factors := [name for name in chosen if model.features[name].is_factor]:
        raise ValueError(f"bands are for numbers, but {factors[0]!r} is a factor.")
    return dict.fromkeys(model.features) | chosen


def equal_bands(masses: Floats, count: int, fixed: Sequence[int] = ()) -> Integers:
    """Among rising values with these masses, where each band but the first begins.

    Bands begin at the `fixed` positions, and a value heavy enough to fill a band is one. The
    other values share the remaining bands.
    """
    heavy = np.flatnonzero(masses * count >= masses.sum())
    heavy = heavy[np.argsort(-masses[heavy], kind="stable")]
    beside = dict.fromkeys([*fixed, *np.column_stack([heavy, heavy + 1]).ravel().tolist()])
    forced = sorted([start for start in beside if 0 < start < len(masses)][: count - 1])
    runs = [masses[first:end] for first, end in pairwise([0, *forced, len(masses)])]
    totals, lengths = np.array([[run.sum(), len(run)] for run in runs]).T
    shares = np.ones(len(runs), int)
    for _ in range(count - len(runs)):
        shares[np.argmax(totals / shares * (shares < lengths))] += 1
    starts = [
        first + np.searchsorted(run.cumsum() - run / 2, run.sum() * np.arange(share) / share)
        for first, run, share in zip([0, *forced], runs, shares, strict=True)
    ]
    return np.setdiff1d(np.concatenate(starts), [0, len(masses)])


def _is_stepped(shape: _core.AxisShape) -> bool:
    # On even knots, rounding decides the side of a value that equals one.
    regular = not (shape.uniform or shape.cyclic)
    return shape.kind == _core.AxisKind.spline and shape.degree == 0 and regular


def _distinct(feature: Feature, column: Floats, mass: Floats, count: int) -> tuple[Floats, Floats]:
    """The rising plain values and their masses: a sample's, unless it has `count` or fewer."""
    rows: Any = slice(None)
    if len(column) > 2 * _SAMPLE:
        rows = np.sort(np.random.default_rng(0).integers(len(column), size=_SAMPLE))
    found = _tally(feature, column[rows], mass[rows])
    if isinstance(rows, slice) or len(found[0]) > count:
        return found
    strangers = ~np.isnan(column)
    for value in (*found[0], *feature.special):
        strangers &= column != value
    return _tally(feature, column, mass) if strangers.any() else found


def _tally(feature: Feature, column: Floats, mass: Floats) -> tuple[Floats, Floats]:
    codes, values = pd.factorize(column + 0.0, sort=True)
    masses = np.bincount(codes + 1, mass)[1:].astype(float)
    plain = ~np.isin(values, feature.special)
    return values[plain], masses[plain]


def _given_cuts(feature: Feature, given: Any) -> Floats:
    cuts = as_read(feature, given)
    if not len(cuts) or np.isnan(cuts).any() or (np.diff(cuts) <= 0).any():
        raise ValueError(f"The bands of {feature.name!r} must be rising cut points, not {given!r}.")
    return cuts[np.isfinite(cuts)]


def _round_cuts(feature: Feature, values: Floats, masses: Floats, starts: Integers) -> Floats:
    """For each band's first value, the roundest number that parts the rows nearly as it does."""
    totals = masses.cumsum()
    sizes = np.diff(totals[starts - 1], prepend=0, append=masses.sum())
    leeway = _LEEWAY * np.minimum(sizes[:-1], sizes[1:])
    below = np.searchsorted(totals, totals[starts - 1] - leeway).clip(max=starts - 1)
    above = np.searchsorted(totals, totals[starts - 1] + leeway, side="right")
    lows, highs = values[below], values[above.clip(starts, len(values) - 1)]
    # Across a wide gap, such as after a code, a cut stays near the plain values.
    first, last = body_of(values)
    span = values[last] - values[first]
    lows = np.maximum(lows, np.minimum(highs, values[first]) - span)
    ends = zip(lows, np.minimum(highs, np.maximum(lows, values[last]) + span), strict=True)
    return np.unique([_roundest(feature, low, high) for low, high in ends])


def _roundest(feature: Feature, low: float, high: float) -> float:
    """In (low, high]."""
    if feature.kind != "number":
        candidates = [high // unit * unit for unit in _ROUND_TIMES]
    else:
        first = -math.ceil(math.log10(max(abs(low), abs(high))))
        candidates = [round(float(high), digits) for digits in range(first, first + 16)]
        middles = [round(float(low / 2 + high / 2), digits) for digits in range(first, first + 16)]
        candidates = [one for pair in zip(candidates, middles, strict=True) for one in pair]
    return next((cut for cut in candidates if low < cut <= high), high)


def _middles(feature: Feature, values: Floats, cuts: Floats) -> Floats:
    """The middle one of each band's values; for an empty band, the middle of its range."""
    ends = np.concatenate([cuts[:1], cuts, cuts[-1:]]) if len(cuts) else np.array(feature.extent)
    middles = ends[:-1] / 2 + ends[1:] / 2
    starts = np.concatenate([[0], np.searchsorted(values, cuts), [len(values)]])
    filled = np.diff(starts) > 0
    middles[filled] = values[((starts[:-1] + starts[1:]) // 2)[filled]]
    return middles
