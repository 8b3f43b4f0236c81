"""Choosing the iteration without refits: corrected AIC and gMDL."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._checks import choice
from .._typing import Floats
from ..model.fitted import Fit
from ..optimizers import OptimizerCoordinateDescent
from ..training import Training
from .stopping import lowest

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
        from ..plots.resampling import plot_stopping

        return plot_stopping(self.values[None, :], self.best_iteration, NAMES[self.criterion], ax)


def _require_linear(training: Training, fit: Fit) -> None:
    """A hat matrix exists only if every step is the same share of a linear fit."""
    settings = training.settings
    obstacles = {
        "LossQuadratic": fit.outcome.loss.name != "quadratic",
        "the default optimizer": not isinstance(settings.optimizer, OptimizerCoordinateDescent),
        "a fixed step of at most 1": settings.step == "line_search" or settings.learning_rate > 1,
        "base-learners that are not mandatory, monotone or custom": any(training.mandatory)
        or any(one.design is None or one.spec.monotone for one in training.bound)
        or not training.bound,
    }
    for need, unmet in obstacles.items():
        if unmet:
            raise ValueError(f"An information criterion needs {need}. Use cross_validate.")


def _hat_traces(training: Training, fit: Fit) -> Floats:
    """tr B for I − B = ∏ (I − νH), over the rows or over the coefficients, whichever are fewer."""
    weights, rate = training.observed.all_weights, training.settings.learning_rate
    steps = np.column_stack([fit.path.selected_term, fit.path.selected_first])[: fit.iteration]
    learners, order = np.unique(steps, axis=0, return_inverse=True)
    designs, picks, smoothers = [], [], []
    for j, level in learners:
        design, spec = training.bound[j].design, training.bound[j].spec
        assert design is not None
        gram = design.gram(weights)
        pick = np.eye(design.size, 1, -level) if spec.by_level else np.eye(design.size)
        designs.append(design)
        picks.append(pick)
        smoothers.append(1 / gram.band[:1, [level]] if spec.by_level else spec.fit(gram, pick))

    sizes = [len(smoother) for smoother in smoothers]
    if (size := min(len(weights), sum(sizes))) > MAX_ORDER:
        raise ValueError(
            f"An information criterion needs at most {MAX_ORDER:,} rows or selected coefficients, "
            f"not {size:,}. Use cross_validate."
        )
    if size == len(weights):
        left = [design.times(pick) for design, pick in zip(designs, picks, strict=True)]
        projections = [matrix.T * weights for matrix in left]
    else:
        left = np.hsplit(np.eye(size), np.cumsum(sizes)[:-1])
        cross = cache(lambda first, second: first.cross(second, weights))
        pairs = list(zip(designs, picks, strict=True))
        projections = [
            np.hstack([pick.T @ cross(design, other) @ its for other, its in pairs])
            for design, pick in pairs
        ]
    right = [rate * one @ other for one, other in zip(smoothers, projections, strict=True)]
    return size - _core.product_traces(left, right, order, training.threads)


def information_criterion(training: Training, fit: Fit, criterion: str) -> InformationCriterion:
    choice("criterion", criterion, NAMES)
    _require_linear(training, fit)
    observed = training.observed
    n = observed.all_weights.sum()
    df = np.append(0, _hat_traces(training, fit) if fit.iteration else [])
    squares = 2 * n * fit.path.risk[: fit.iteration + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        if criterion == "aicc":
            values = np.log(squares / n) + (n + df) / (n - df - 2)
            defined = df < n - 2
        else:
            y = observed.y[:, 0] - (observed.offset if len(observed.offset) else 0)
            variance = squares / (n - df)
            ratio = (observed.all_weights @ y**2 - squares) / (df * variance)
            values = np.log(variance) + np.where(df > 0, df / n * np.log(ratio), 0)
            defined = df < n
    values = np.where(defined & ~np.isnan(values), values, np.inf)
    return InformationCriterion(criterion, values, df, lowest(values))
