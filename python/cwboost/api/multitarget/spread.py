"""One target's out-of-fold errors, and how their distribution changes with the prediction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from cwboost.base.typing import Floats, Integers

#: The rows are cut into one of these numbers of bins by their prediction, none with fewer rows.
BINS, LEAST_ROWS = (1, 2, 4, 8, 16), 50
#: The bins are chosen by the pinball loss at these levels, across so many folds.
JUDGED_LEVELS, FOLDS = (0.05, 0.25, 0.75, 0.95), 5
#: Finer bins must lower that loss by this share, so that errors of one shape stay pooled.
LEAST_GAIN = 0.005


def conformal_quantiles(values: Floats, weights: Floats, levels: Sequence[float]) -> Floats:
    """Quantiles that a new value falls under at those levels: the k-th of n is at k/(n + 1)."""
    order = np.argsort(values)
    weights = weights[order] / weights.mean()
    positions = (np.cumsum(weights) + (1 - weights) / 2) / (len(weights) + 1)
    quantiles: Floats = np.interp(levels, positions, values[order])
    return quantiles


class Spread:
    """The errors in windows of rows with similar predictions. Each window is one bin wide and
    overlaps half of the next. Between their centres, all figures are interpolated."""

    def __init__(self, predictions: Floats, errors: Floats, weights: Floats, bins: int) -> None:
        """Rows whose error is NaN are left out."""
        self._given, self.bins = (predictions, errors, weights), bins
        rows = np.flatnonzero(~np.isnan(errors))
        rows = rows[np.argsort(predictions[rows], kind="stable")]
        width = -(-len(rows) // bins)
        starts = np.linspace(0, len(rows) - width, 2 * bins - 1).round().astype(int)
        windows = rows[starts[:, None] + np.arange(width)]
        self._centres = predictions[windows[:, width // 2]]
        windows.sort()  # equal errors then stand in the rows' order, which is random
        #: Windows × rows, by rising error.
        self._rows: Integers = np.take_along_axis(
            windows, np.argsort(errors[windows], kind="stable"), axis=1
        )
        self._errors, self._weights = errors[self._rows], weights[self._rows]
        self._weights /= self._weights.sum(axis=1, keepdims=True)
        self._means = (self._weights * self._errors).sum(axis=1)

    @classmethod
    def best(cls, predictions: Floats, errors: Floats, weights: Floats) -> Spread:
        """With the bins that best foretell the errors of other rows."""
        count = np.count_nonzero(~np.isnan(errors))
        options = [
            cls(predictions, errors, weights, bins)
            for bins in BINS
            if bins == 1 or bins * LEAST_ROWS <= count
        ]
        if len(options) == 1:
            return options[0]
        return min(
            options, key=lambda one: one.pinball_loss() * (1 + LEAST_GAIN * np.log2(one.bins))
        )

    def pinball_loss(self) -> float:
        predictions, errors, weights = self._given
        total = 0.0
        for rows, others in self.cross_fits():
            gaps = errors[rows, None] - others.quantiles(predictions[rows], JUDGED_LEVELS)
            total += np.nansum(weights[rows, None] * gaps * (JUDGED_LEVELS - (gaps < 0) * 1.0))
        return total

    def cross_fits(self) -> Iterator[tuple[Integers, Spread]]:
        """The rows of each fold, and the spread of the other rows."""
        predictions, errors, weights = self._given
        # Rows that have an error are dealt first, so that every fold leaves some.
        order = np.argsort(np.isnan(errors), kind="stable")
        for rows in (order[fold::FOLDS] for fold in range(FOLDS)):
            others = errors.copy()
            others[rows] = np.nan
            enough = not np.isnan(others).all()
            yield rows, Spread(predictions, others, weights, self.bins) if enough else self

    def _at(self, predictions: Floats, by_window: Floats) -> Floats:
        values: Floats = np.interp(predictions, self._centres, by_window)
        return values

    def mean(self, predictions: Floats) -> Floats:
        return self._at(predictions, self._means)

    def deviation(self, predictions: Floats, side: int = 0) -> Floats:
        """The standard deviation, or its part below the mean (−1) or above it (1)."""
        gaps = self._errors - self._means[:, None]
        squares = self._weights * gaps**2 * (side * gaps >= 0)
        return self._at(predictions, np.sqrt(squares.sum(axis=1)))

    def quantiles(self, predictions: Floats, levels: Sequence[float]) -> Floats:
        """Rows × levels."""
        windows = zip(self._errors, self._weights, strict=True)
        table = np.array([conformal_quantiles(*window, levels) for window in windows])
        return np.column_stack([self._at(predictions, column) for column in table.T])

    def _window(self, predictions: Floats, chance: Floats | float) -> Integers:
        """One of the two nearest windows. A uniform `chance` picks each by its nearness."""
        between = self._at(predictions, np.arange(len(self._centres), dtype=float))
        return np.minimum(between + chance, len(self._centres) - 1).astype(np.int64)

    def ranks(self, stand_ins: Floats) -> Floats:
        """For each given row, the share of smaller errors among rows like it. Those that have no
        error are ranked among themselves, by their `stand_ins`."""
        predictions, errors, weights = self._given
        keys, nearest = stand_ins.copy(), self._window(predictions, 0.5)
        shares = np.cumsum(self._weights, axis=1) - self._weights / 2
        keys[self._rows] = shares
        own = nearest[self._rows] == np.arange(len(self._rows))[:, None]
        keys[self._rows[own]] = shares[own]
        order, ranks = np.argsort(keys, kind="stable"), np.empty(len(keys))
        for rows in (order[np.isnan(errors[order])], order[~np.isnan(errors[order])]):
            ranks[rows] = (np.cumsum(weights[rows]) - weights[rows] / 2) / weights[rows].sum()
        return ranks

    def draw(self, predictions: Floats, ranks: Floats, random: np.random.Generator) -> Floats:
        """The errors that have these ranks, which are draws × rows."""
        windows, count = self._window(predictions, random.random(ranks.shape)), self._rows.shape[1]
        # Each window's weights add up to 1, so one running sum serves them all.
        found = np.searchsorted(np.cumsum(self._weights), windows + ranks)
        errors: Floats = self._errors.take(found.clip(windows * count, (windows + 1) * count - 1))
        return errors
