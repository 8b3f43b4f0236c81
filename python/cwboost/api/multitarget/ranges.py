"""Draws and intervals for whole rows of targets, from the out-of-fold errors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cwboost.api.multitarget.arguments import Mask
from cwboost.api.multitarget.constraints import Constraints
from cwboost.api.multitarget.dependence import by_pattern
from cwboost.api.multitarget.errors import Errors, errors_of, with_errors
from cwboost.api.multitarget.spread import Spread, conformal_quantiles
from cwboost.base.typing import Floats, Integers

#: A window must have so many errors beyond each end of an interval.
LEAST_BEYOND = 2


@dataclass(frozen=True, eq=False)
class _Pattern:
    """New rows that know the same targets, and the kept rows' errors with that knowledge."""

    rows: Integers
    #: The kept rows' predictions, and their errors with draws in the `gaps`.
    predictions: Floats
    errors: Floats
    gaps: Mask
    #: By unknown target.
    spreads: dict[int, Spread]

    def ranks(self, target: int) -> Floats:
        spread, own = self.spreads[target], self.predictions[:, target]
        standard = (self.errors[:, target] - spread.mean(own)) / (spread.deviation(own) + 1e-200)
        return spread.ranks(standard)


def _patterns(
    kept: Errors, constraints: Constraints, known: Mask, tail: float = 0.5
) -> Iterator[_Pattern]:
    for pattern, rows in by_pattern(known):
        predictions = kept.predictions
        if pattern.any():
            fixed = np.broadcast_to(pattern, predictions.shape)
            totals = kept.values.sum(axis=1)
            predictions = constraints.apply(kept.held_out_given(pattern), fixed, totals)
        errors = np.nan_to_num(errors_of(kept.values, predictions, kept.relative))
        observed, spreads = np.where(np.isnan(kept.errors), np.nan, errors), {}
        for j in np.flatnonzero(~pattern).tolist():
            bins = min(kept.spreads[j].bins, max(int(kept.counts[j] * tail / LEAST_BEYOND), 1))
            spreads[j] = Spread(predictions[:, j], observed[:, j], kept.weights, bins)
        yield _Pattern(rows, predictions, errors, np.isnan(kept.errors), spreads)


def draws(
    kept: Errors,
    constraints: Constraints,
    predictions: Floats,
    known: Mask,
    count: int,
    random: np.random.Generator,
) -> Floats:
    """Draws × rows × targets. Each borrows the ranks of one kept row's errors, and takes the errors
    that have those ranks among predictions like its own."""
    errors = np.zeros((count, *predictions.shape))
    for pattern in _patterns(kept, constraints, known):
        donors = random.choice(len(kept.weights), (count, len(pattern.rows)), p=kept.weights)
        for j, spread in pattern.spreads.items():
            own = predictions[pattern.rows, j]
            errors[:, pattern.rows, j] = spread.draw(own, pattern.ranks(j)[donors], random)
    values = with_errors(predictions, errors, kept.relative)
    whole = ~known & [scale.whole for scale in kept.scales]
    if whole.any():  # up or down at random, which keeps the mean
        values = np.where(whole, np.floor(values + random.random(values.shape)), values)
    return constraints.apply(values, np.broadcast_to(known, values.shape))


def _steps(spread: Spread, predictions: Floats) -> Floats:
    """Rows × 2: the step by which each end of one target's interval widens."""
    steps = [side * (spread.deviation(predictions, side) + 1e-200) for side in (-1, 1)]
    return np.column_stack(steps)


def _joint_steps(pattern: _Pattern, weights: Floats, level: float) -> float:
    """How far all intervals must widen to hold whole rows. No row judges ends that it has set."""
    needed, tail = np.zeros(len(weights)), (1 - level) / 2
    for j, spread in pattern.spreads.items():
        own, gaps = np.empty(len(weights)), pattern.gaps[:, j]
        for rows, others in spread.cross_fits():
            at = pattern.predictions[rows, j]
            ends, steps = others.quantiles(at, [tail, 1 - tail]), _steps(others, at)
            # Where the other rows all erred alike, no number of steps would reach this one.
            steps = np.where(np.abs(steps) > 1e-6 * np.std(pattern.errors[:, j]), steps, np.inf)
            own[rows] = ((pattern.errors[rows, j, None] - ends) / steps).max(axis=1)
        if gaps.any():  # a gap needs as much as the error of its rank
            ranks = pattern.ranks(j)
            order = np.argsort(ranks[~gaps])
            own[gaps] = np.interp(ranks[gaps], ranks[~gaps][order], own[~gaps][order])
        needed = np.maximum(needed, own)
    return float(conformal_quantiles(needed, weights, [level])[0])


def intervals(
    kept: Errors,
    constraints: Constraints,
    predictions: Floats,
    known: Mask,
    level: float,
    joint: bool,
) -> Floats:
    """Rows × targets × 2."""
    errors, tail = np.zeros((2, *predictions.shape)), (1 - level) / 2
    for pattern in _patterns(kept, constraints, known, tail):
        several = joint and len(pattern.spreads) > 1
        widening = _joint_steps(pattern, kept.weights, level) if several else 0
        for j, spread in pattern.spreads.items():
            own = predictions[pattern.rows, j]
            ends = spread.quantiles(own, [tail, 1 - tail])
            errors[:, pattern.rows, j] = (
                ends + widening * _steps(spread, own) if widening else ends
            ).T
    values = with_errors(predictions, errors, kept.relative)
    return np.moveaxis(values.clip(*constraints.reach(predictions, known)), 0, -1)
