"""The out-of-fold errors of whole rows, and what known targets say about the others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cwboost.api.multitarget.arguments import Mask
from cwboost.api.multitarget.dependence import Dependence, by_pattern
from cwboost.api.multitarget.spread import Spread, conformal_quantiles
from cwboost.base.typing import Floats

#: Each target keeps the errors of so many rows, or more while all fit into so many cells.
KEPT_ROWS, KEPT_CELLS = 2000, 40_000
#: Kept predictions are pooled into at most so many values, of at least so many rows each, so that
#: they and the errors do not give the training targets back.
POOLS, POOL_ROWS = 32, 10
#: Known targets scale a positive prediction linearly down to this factor, and then ever less.
SOFT_FLOOR = 0.1
#: The least variance of the part of a relative error that other targets may share.
LEAST_SHARED = 0.01


def errors_of(values: Floats, predictions: Floats, relative: Mask) -> Floats:
    """y − ŷ, or y/ŷ − 1 where `relative`. A prediction of 0 has no relative error."""
    return (values - predictions) / np.where(
        relative, np.where(predictions > 0, predictions, np.nan), 1
    )


def with_errors(predictions: Floats, errors: Floats, relative: Mask) -> Floats:
    return predictions + errors * np.where(relative, predictions, 1)


def _pooled(predictions: Floats) -> Floats:
    gaps = np.isnan(predictions)
    predictions = np.where(gaps, 0 if gaps.all() else np.nanmedian(predictions), predictions)
    pooled, order = np.empty_like(predictions), np.argsort(predictions, kind="stable")
    for rows in np.array_split(order, min(max(len(order) // POOL_ROWS, 1), POOLS)):
        pooled[rows] = predictions[rows].mean()
    return pooled


@dataclass(frozen=True)
class Scale:
    """How one target errs."""

    #: Whether in proportion to its prediction, as under a log link.
    relative: bool = False
    #: Whether it is a count.
    whole: bool = False
    #: The quantile that is predicted, if one is.
    quantile: float | None = None


@dataclass(frozen=True, eq=False)
class Errors:
    """Training rows in random order, each predicted by fits that left it out."""

    #: Rows × targets. An error is NaN where the target is missing or no fold predicted it.
    predictions: Floats
    errors: Floats
    #: They add up to 1.
    weights: Floats
    scales: list[Scale]

    @classmethod
    def keep(
        cls, Y: Floats, predictions: Floats, weights: Floats, scales: list[Scale], seed: int
    ) -> Errors | None:
        """None if no row has an out-of-fold prediction."""
        errors = errors_of(Y, predictions, np.array([scale.relative for scale in scales]))
        rows = np.random.default_rng(seed).permutation(len(Y))
        present = ~np.isnan(errors[rows])
        early = present.cumsum(axis=0) <= max(KEPT_ROWS, KEPT_CELLS // len(scales))
        rows = rows[(present & early).any(axis=1)]
        if not len(rows):
            return None
        pooled = np.column_stack([_pooled(column) for column in predictions[rows].T])
        return cls(pooled, errors[rows], weights[rows] / weights[rows].sum(), scales)

    def suits(self, targets: int) -> bool:
        """Whether the parts, which may come from a file, fit together."""
        shape = self.weights.size, targets
        return bool(
            self.predictions.shape
            == self.errors.shape
            == shape
            == (*self.weights.shape, len(self.scales))
            and np.isfinite(self.predictions).all()
            and not np.isinf(self.errors).any()
            and (self.weights > 0).all()
            and np.isclose(self.weights.sum(), 1)
        )

    @cached_property
    def relative(self) -> Mask:
        return np.array([scale.relative for scale in self.scales])

    @cached_property
    def counts(self) -> Floats:
        """By target, the number of its errors."""
        counts: Floats = (~np.isnan(self.errors)).sum(axis=0)
        return counts

    @cached_property
    def _usable(self) -> Floats:
        """A target that has no errors neither tells nor is told anything, like a constant one."""
        return np.where(self.counts > 0, self.errors, 0)

    @cached_property
    def spreads(self) -> list[Spread]:
        pairs = zip(self.predictions.T, self._usable.T, strict=True)
        return [Spread.best(*pair, self.weights) for pair in pairs]

    def _moments(self, predictions: Floats) -> tuple[Floats, Floats]:
        """The errors' means and deviations at these predictions."""
        pairs = list(zip(self.spreads, predictions.T, strict=True))
        means = np.column_stack([spread.mean(column) for spread, column in pairs])
        deviations = np.column_stack([spread.deviation(column) for spread, column in pairs])
        # What is left of a constant target is rounding.
        noise = 1e-14 * np.where(self.relative, 1, np.abs(predictions))
        return means, deviations * (deviations > noise)

    @cached_property
    def _kept_moments(self) -> tuple[Floats, Floats]:
        return self._moments(self.predictions)

    @cached_property
    def _learnt(self) -> tuple[Dependence, Floats]:
        means, deviations = self._kept_moments
        standard = (self._usable - means) / np.where(deviations > 0, deviations, np.inf)
        return Dependence.learn(standard, self.weights)

    @property
    def standardised(self) -> Floats:
        """The errors with mean 0 and deviation 1, and with draws in their gaps."""
        return self._learnt[1]

    @cached_property
    def values(self) -> Floats:
        """The targets that the kept predictions and errors stand for, with draws in their gaps."""
        means, deviations = self._kept_moments
        errors = np.where(
            np.isnan(self.errors), means + deviations * self.standardised, self.errors
        )
        return with_errors(
            self.predictions, errors.clip(np.where(self.relative, -1, -np.inf)), self.relative
        )

    @cached_property
    def covariance(self) -> Floats:
        """Of y − ŷ."""
        squares = (self._usable * np.where(self.relative, self.predictions, 1)) ** 2
        scale = np.sqrt(self.weights @ np.nan_to_num(squares) / (self.weights @ ~np.isnan(squares)))
        covariance: Floats = self._learnt[0].correlation * np.outer(scale, scale)
        return covariance

    def _reach(self, predictions: Floats) -> Floats:
        """How much other targets say about an error here, compared with the kept rows' mean.

        A relative error has the variance φ + κ/ŷ, where κ is the size of one event. Only the part φ
        is shared: whether a rare event happens is mostly chance.
        """
        reach = np.ones_like(predictions)
        for j in np.flatnonzero(self.relative & (self.counts > 0)).tolist():
            rows = ~np.isnan(self.errors[:, j]) & (self.predictions[:, j] > 0)
            kept, errors, weights = (
                self.predictions[rows, j],
                self.errors[rows, j],
                self.weights[rows],
            )
            if not (self.scales[j].whole or (errors == -1).any()):
                continue
            event = 1 if self.scales[j].whole else kept[errors == -1].mean()
            shared = np.average(errors**2 - event / kept, weights=weights * kept**2)
            even = event / max(shared, LEAST_SHARED)  # the prediction at which both parts are equal
            here, there = (np.sqrt(at / (at + even)) for at in (predictions[:, j], kept))
            reach[:, j] = here / np.average(there, weights=weights)
        return reach

    def given(self, predictions: Floats, known: Floats) -> Floats:
        """The known cells as they are, and the others as the errors on those move them."""
        means, deviations = self._moments(predictions)
        errors = errors_of(known, predictions, self.relative) - means
        errors /= np.where(deviations > 0, deviations, np.nan)
        # One event where next to none was expected is a ratio beyond anything that was learnt.
        errors = np.minimum(errors, np.where(self.relative, self.standardised.max(axis=0), np.inf))
        moves, reach = np.zeros_like(errors), self._reach(predictions)
        for telling, rows in by_pattern(~np.isnan(errors)):
            if telling.any():
                slopes = self._learnt[0].slopes(telling)
                cells = rows[:, None], np.flatnonzero(~telling)
                expected = errors[rows][:, telling] @ slopes
                moves[cells] = self._moves(
                    expected * reach[cells], means[cells], deviations[cells], telling, slopes
                )
        return np.where(np.isnan(known), self._moved(predictions, moves), known)

    def held_out_given(self, known: Mask) -> Floats:
        """The kept rows' predictions, had those targets been known."""
        dependence, moves = self._learnt[0], np.zeros_like(self.errors)
        means, deviations = (part[:, ~known] for part in self._kept_moments)
        expected = dependence.held_out(self.standardised, self.weights, known)
        expected *= self._reach(self.predictions)[:, ~known]
        moves[:, ~known] = self._moves(expected, means, deviations, known, dependence.slopes(known))
        return np.where(known, self.values, self._moved(self.predictions, moves))

    def _moves(
        self, expected: Floats, means: Floats, deviations: Floats, known: Mask, slopes: Floats
    ) -> Floats:
        """How far the unknown predictions move, from their `expected` standardised errors.

        Less doubt is left, so a prediction that is not the mean also draws nearer to it.
        """
        dependence, errors = self._learnt[0], self.standardised
        explained = (slopes * dependence.moments[known][:, ~known]).sum(axis=0)
        nearer = means * (1 - np.sqrt(1 - explained.clip(0, 1)))
        unknown = np.flatnonzero(~known)
        levels = {i: q for i, j in enumerate(unknown) if (q := self.scales[j].quantile) is not None}
        if levels:
            left = errors[:, unknown] - dependence.held_out(errors, self.weights, known)
        for i, level in levels.items():
            before, after = (
                conformal_quantiles(column, self.weights, [level])
                for column in (errors[:, unknown[i]], left[:, i])
            )
            nearer[:, i] = deviations[:, i] * (after - before)
        moves: Floats = deviations * expected + nearer
        return moves

    def _moved(self, predictions: Floats, moves: Floats) -> Floats:
        floor = SOFT_FLOOR**2 / (2 * SOFT_FLOOR - np.minimum(1 + moves, SOFT_FLOOR))
        moves = np.where(self.relative & (1 + moves < SOFT_FLOOR), floor - 1, moves)
        return with_errors(predictions, moves, self.relative)


def shifted_by_covariance(predictions: Floats, known: Floats, covariance: Floats) -> Floats:
    """For a model from a file of format 1, which has no errors: Σ_uk Σ_kk⁻¹ (y_k − ŷ_k)."""
    scale, errors = np.sqrt(np.diag(covariance)), known - predictions
    shifted = predictions.copy()
    for telling, rows in by_pattern(~np.isnan(known) & (scale > 0)):
        scaled = covariance[telling] / scale[telling, None]
        slopes = np.linalg.solve(scaled[:, telling] / scale[telling], scaled)
        shifted[rows] += errors[rows][:, telling] / scale[telling] @ slopes
    return np.where(np.isnan(known), shifted, known)
