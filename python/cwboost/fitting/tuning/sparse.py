"""Which columns of a large sparse table the fit reads, at a cost that follows the nonzeros.

The screen sees all rows, so a noise column that passes it looks real to the held-out rows too, and
no stop can undo that. It must therefore reject noise by itself: it keeps the share of false
discoveries low, as measured on shuffled residuals, whatever their tails.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack
from scipy.sparse.linalg import lsqr

from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Notes
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import TrainingFeatures
from cwboost.fitting.tuning.statements import Statements
from cwboost.model.outcome import Outcome

#: So many cells of sparse columns may become dense, and at least so many columns.
MOST_CELLS, LEAST_COLUMNS = 25_000_000, 100
#: More columns than this are screened even if they would fit, as most are then noise.
MOST_UNSCREENED = 500
#: A column that stores more than this share of its rows is as good as dense.
DENSE_SHARE = 0.5
FALSE_DISCOVERIES = 0.1
SHUFFLES = 10
MOST_ROUNDS = 5
#: The quick fit gives a dense number so many steps, and ends after so many iterations.
STEPS, ITERATIONS = 16, 40
#: Residuals below this share of the gradient's size are what the quick fit left unsolved.
UNSOLVED = 1e-3
FINGERPRINTS = 8


def _room(rows: int) -> int:
    return max(LEAST_COLUMNS, MOST_CELLS // max(rows, 1))


def _holding(matrix: csc_array[Any], values: Any) -> csc_array[Any]:
    return csc_array((values, matrix.indices, matrix.indptr), matrix.shape, dtype=float)


def _views(matrix: csc_array[Any]) -> csc_array[Any]:
    """Side by side: the values in units of each column's largest, where any is stored, and where
    one is missing."""
    values = _holding(matrix, np.nan_to_num(matrix.data))
    values.data /= np.repeat(abs(values).max(axis=0).toarray(), np.diff(matrix.indptr)).clip(1e-300)
    stored, missing = (_holding(matrix, v) for v in (np.ones(matrix.nnz), np.isnan(matrix.data)))
    views = csc_array(hstack([values, stored, missing], format="csc"))
    views.eliminate_zeros()
    return views


def _indicators(codes: Integers) -> csc_array[Any]:
    return csc_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _steps(data: TrainingFeatures) -> list[csc_array[Any]]:
    """The constant, and each dense feature's levels or quantile bins."""
    blocks = [_indicators(np.zeros(data.table.rows, np.int64))]
    for name, column in data.columns.items():
        if not data.features[name].is_factor:
            column = np.ceil(STEPS * pd.Series(column).rank(pct=True).to_numpy())
        blocks.append(_indicators(pd.factorize(column, use_na_sentinel=False)[0]))
    return blocks


def _residuals(blocks: Sequence[csc_array[Any]], targets: Floats, weights: Floats) -> Floats:
    """What weighted least squares leaves of each column of the targets."""
    design, roots = csc_array(hstack(blocks, format="csc")), np.sqrt(weights)
    design.data *= roots[design.indices]
    design.data /= np.repeat(np.sqrt(design.power(2).sum(axis=0)), np.diff(design.indptr))
    fits = [design @ lsqr(design, roots * own, iter_lim=ITERATIONS)[0] for own in targets.T]
    residuals: Floats = targets - np.column_stack(fits) / roots[:, None]
    return residuals


class _ScoreTests:
    """Of each view, centred, against residuals."""

    def __init__(self, views: csc_array[Any], weights: Floats, least_variance: Floats) -> None:
        self._views, self._squares = views.T, views.power(2).T
        self._weights, self._least_variance = weights[:, None], least_variance
        self._means = self._views @ self._weights / weights.sum()
        self._unit_variance = self._variance(self._weights**2)

    def _variance(self, of_rows: Floats) -> Floats:
        cross, total = self._views @ of_rows, of_rows.sum(axis=0)
        variance: Floats = self._squares @ of_rows - self._means * (2 * cross - self._means * total)
        return variance

    def __call__(self, residuals: Floats) -> Floats:
        """Two χ² for each view. The noise of all rows gives power to a strong effect on few rows.
        The noise of its own rows, where greater, keeps far residuals from drowning the others."""
        weights = self._weights
        residuals = residuals - np.average(residuals, 0, weights[:, 0])
        squares = (self._views @ (weights * residuals)) ** 2
        noise = np.maximum((residuals**2).mean(axis=0), self._least_variance)
        pooled = np.maximum(self._unit_variance * noise, np.finfo(float).tiny)
        own = np.maximum(pooled, self._variance((weights * residuals) ** 2))
        return np.stack([(squares / pooled).sum(axis=1), (squares / own).sum(axis=1)])


def _discoveries(real: Floats, shuffled: Floats) -> Integers:
    """The highest statistics, in order, down to where noise would give too large a share."""
    order = np.argsort(-real, kind="stable")
    as_high = shuffled.size - np.searchsorted(np.sort(shuffled, axis=None), real[order])
    false = (1 + as_high) / SHUFFLES
    passed = np.flatnonzero(false <= FALSE_DISCOVERIES * np.arange(1, len(real) + 1))
    return order[: passed.max(initial=-1) + 1]


def _descent(outcome: Outcome, observed: Observed) -> Floats:
    """Each row's negative gradient at the best constant, for a unit of weight."""
    loss, targets = outcome.loss.engine(outcome.classes, "auto"), observed.engine()
    scores = np.tile(loss.start(targets, observed.offset), (len(observed.y), 1))
    if len(observed.offset):
        scores += observed.offset[:, None]
    descent = loss.evaluate(targets, scores)[1] / observed.all_weights[:, None]
    scaled: Floats = descent / (np.abs(descent).max() or 1)
    return scaled


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """The columns that are screened before any is read. There are none if they are few."""

    #: Their positions in the matrix.
    names: Mapping[str, int]
    matrix: csc_array[Any]

    @classmethod
    def of(cls, table: Table, names: Sequence[str], statements: Statements) -> SparseColumns:
        unscreened = min(_room(table.rows), MOST_UNSCREENED)
        if len(names) <= unscreened or table.sparse is None:
            return cls({}, csc_array((0, 0)))
        matrix = table.sparse.copy()
        if table.is_array:  # in a frame, a stored 0 differs from the column's fill value
            matrix.eliminate_zeros()
        beside = (name for learner in statements.terms.values() for name in learner.other_features)
        free = set(names) - statements.named - {table.resolve(name, "feature") for name in beside}
        thin = np.diff(matrix.indptr) <= DENSE_SHARE * table.rows
        found = {name: j for j, name in enumerate(table.sparse_names) if thin[j] and name in free}
        if len(found) <= unscreened:
            return cls({}, csc_array((0, 0)))
        return cls({name: j for j, name in enumerate(found)}, matrix[:, list(found.values())])

    def _rows(self, observed: Observed) -> csc_array[Any]:
        return self.matrix if observed.kept is None else self.matrix[observed.kept]

    def fingerprints(self, observed: Observed) -> dict[str, Floats]:
        """A few columns that stand for all in the search for copies, each under a member's name."""
        if not self.names:
            return {}
        views = _views(self._rows(observed))
        factors = np.random.default_rng(0).uniform(1, 2, views.shape[1])
        share = np.arange(views.shape[1]) % len(self.names) % FINGERPRINTS
        prints = (views @ (factors * (share == k)) for k in range(FINGERPRINTS))
        return dict(zip(self.names, prints, strict=False))

    def working_set(
        self, outcome: Outcome, observed: Observed, dense: TrainingFeatures, notes: Notes
    ) -> set[str]:
        """The columns that stand out from noise, beside the dense ones and each other."""
        views, weights = _views(self._rows(observed)), observed.all_weights
        descent, steps = _descent(outcome, observed), _steps(dense)
        tests = _ScoreTests(views, weights, UNSOLVED**2 * descent.var(axis=0))
        names, room, rng = list(self.names), _room(len(weights)), np.random.default_rng(0)
        owners, chosen = np.arange(views.shape[1]) % len(names), np.empty(0, np.int64)

        def by_column(residuals: Floats) -> Floats:
            statistics: Floats = tests(residuals).reshape(2, -1, len(names)).max(axis=1)
            statistics[:, chosen] = 0
            return statistics

        for _ in range(MOST_ROUNDS):
            residuals = _residuals([*steps, views[:, np.isin(owners, chosen)]], descent, weights)
            real = by_column(residuals)
            orders = (rng.permutation(len(weights)) for _ in range(SHUFFLES))
            shuffled = np.stack([by_column(residuals[order]) for order in orders], axis=1)
            found = np.union1d(*map(_discoveries, real, shuffled))
            if not len(found):
                break
            # Half of the room stays free for columns that the first ones mask.
            best = found[np.argsort(-real[0, found], kind="stable")]
            taken, best = np.split(best, [(room - len(chosen) + 1) // 2])
            chosen = np.append(chosen, taken)
        else:
            chosen, best = np.split(np.append(chosen, best), [room])
            if len(best):
                notes.other.append(
                    f"More sparse columns bear on the target than the {room} that are fitted. "
                    "To offer all, pass them dense."
                )
        return {names[j] for j in chosen}
