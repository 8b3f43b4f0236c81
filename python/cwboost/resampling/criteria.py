"""Choosing the iteration without refits: corrected AIC and gMDL."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice, flag
from cwboost.base.typing import Floats
from cwboost.fitting.greedy.optimizers import OptimizerCoordinateDescent
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot
from cwboost.resampling.refits import require_counts
from cwboost.resampling.stopping import lowest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAMES = {"aicc": "Corrected AIC", "gmdl": "gMDL"}
#: Every iteration multiplies a square matrix with this many rows at most.
MAX_ORDER = 3000


@dataclass(frozen=True, eq=False)
class InformationCriterion:
    """The result of `Compboost.information_criterion`."""

    criterion: str
    #: At iterations 0 … current. It is infinite where too few degrees of freedom are left.
    values: Floats = field(repr=False)
    #: The trace of the hat matrix at those iterations, not counting the starting constant.
    df: Floats = field(repr=False)
    best_iteration: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the criterion by iteration."""
        from cwboost.plots.resampling import plot_stopping

        return plot_stopping(self.values[None, :], self.best_iteration, NAMES[self.criterion], ax)


def _require_linear(training: Training, fit: Snapshot) -> None:
    """A hat matrix exists only if every step is the same share of a linear fit."""
    settings = training.settings
    obstacles = {
        "LossQuadratic": fit.model.outcome.loss.name != "quadratic",
        "the default optimizer": not isinstance(settings.optimizer, OptimizerCoordinateDescent),
        "a fixed step of at most 1": settings.step == "line_search" or settings.learning_rate > 1,
        "base-learners that are not mandatory, monotone or custom": any(training.mandatory)
        or any(one.design is None or one.spec.monotone for one in training.bound)
        or not training.bound,
    }
    for need, unmet in obstacles.items():
        if unmet:
            raise ValueError(f"An information criterion needs {need}. Use cross_validate.")


@dataclass(frozen=True, eq=False)
class _Selected:
    """A selected base-learner: a whole design, or one of its levels."""

    design: _core.Design
    spec: _core.LearnerSpec
    level: int

    @property
    def size(self) -> int:
        return 1 if self.spec.by_level else self.design.size

    def matrix(self) -> Floats:
        return self.design.times(np.eye(self.design.size, self.size, -self.level))

    def smoother(self, weights: Floats) -> Floats:
        """The map from B'Wr to its coefficients."""
        gram = self.design.gram(weights)
        if self.spec.by_level:
            return 1 / gram.band[:1, [self.level]]
        return self.spec.fit(gram, np.eye(self.size))

    def cross(self, columns: dict[_core.Design, list[int]], weights: Floats) -> Floats:
        """B'W times the chosen columns of each design."""
        if not self.spec.by_level:
            blocks = [self.design.cross(other, weights)[:, own] for other, own in columns.items()]
            return np.hstack(blocks)
        # A block of all a factor's levels against each other could be huge.
        weighted = weights * self.matrix()[:, 0]
        return np.hstack([other.project(weighted)[None, own] for other, own in columns.items()])


def _hat_traces(training: Training, fit: Snapshot) -> Floats:
    """tr B for I − B = ∏ (I − νH), over the rows or over the coefficients, whichever are fewer."""
    weights, rate = training.observed.all_weights, training.settings.learning_rate
    steps = np.column_stack([fit.history.path.selected_term, fit.history.path.selected_first])[
        : fit.iteration
    ]
    distinct, order = np.unique(steps, axis=0, return_inverse=True)
    learners = [
        _Selected(design, training.bound[j].spec, int(level))
        for j, level in distinct
        if (design := training.bound[j].design) is not None
    ]
    sizes = [one.size for one in learners]
    size = min(len(weights), sum(sizes))
    if max(size, *sizes) > MAX_ORDER:
        raise ValueError(
            f"An information criterion needs at most {MAX_ORDER:,} rows or selected coefficients, "
            f"not {max(size, *sizes):,}. Use cross_validate."
        )
    if size == len(weights):
        left = [one.matrix() for one in learners]
        projections = [matrix.T * weights for matrix in left]
    else:
        left = np.hsplit(np.eye(size), np.cumsum(sizes)[:-1])
        columns: dict[_core.Design, list[int]] = {}
        for one in learners:
            columns.setdefault(one.design, []).extend(range(one.level, one.level + one.size))
        projections = [one.cross(columns, weights) for one in learners]
    right = [
        rate * one.smoother(weights) @ projection
        for one, projection in zip(learners, projections, strict=True)
    ]
    return size - _core.product_traces(left, right, order, training.threads)


def information_criterion(
    training: Training, fit: Snapshot, criterion: str, counts: bool
) -> InformationCriterion:
    choice("criterion", criterion, NAMES)
    _require_linear(training, fit)
    weights = training.observed.all_weights
    if flag("counts", counts):
        require_counts(weights)
    n = weights.sum() if counts else len(weights)
    df = np.append(0, _hat_traces(training, fit) if fit.iteration else [])
    squares = 2 * n * fit.history.path.risk[: fit.iteration + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        if criterion == "aicc":
            values = np.log(squares / n) + (n + df) / (n - df - 2)
            defined = df < n - 2
        else:
            variance = squares / (n - df)
            ratio = (squares[0] - squares) / (df * variance)
            values = np.log(variance) + np.where(df > 0, df / n * np.log(ratio), 0)
            defined = df < n
    values = np.where(defined & ~np.isnan(values), values, np.inf)
    return InformationCriterion(criterion, values, df, lowest(values))
