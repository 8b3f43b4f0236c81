"""Choosing the iteration by held-out risk."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cwboost.base.typing import Floats
from cwboost.data.folds import make_folds
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot
from cwboost.resampling.refits import read_groups, refit
from cwboost.resampling.stopping import lowest

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The result of `Compboost.cross_validate`."""

    #: The mean loss on each fold's test rows: folds × iterations 0 … current.
    risk: Floats = field(repr=False)
    #: Where the mean over the folds is lowest.
    best_iteration: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the risk of each fold, and their mean."""
        from cwboost.plots.resampling import plot_stopping

        return plot_stopping(self.risk, self.best_iteration, "Held-out risk", ax)


def cross_validate(
    training: Training, fit: Snapshot, cv: Any, groups: Any, random_state: Any
) -> CrossValidation:
    observed = training.observed
    # A splitter numbers the rows as the user did, so those of weight 0 need a stand-in.
    y = np.full(training.table_rows, observed.y[0, -1])
    y[slice(None) if observed.kept is None else observed.kept] = observed.y[:, -1]
    labels, has_classes = read_groups(training, groups), fit.model.outcome.classes is not None
    folds = make_folds(cv, observed, y[:, None], y, labels, has_classes, random_state)
    splits = [split for split in zip(folds.weights, folds.tests, strict=True) if len(split[1])]
    if not splits:
        raise ValueError("Cross-validation needs at least two rows.")
    if fit.model.outcome.loss.target_kind == "survival" and all(
        len(test) == 1 for _, test in splits
    ):
        raise ValueError("LossCox compares rows, so a fold needs several. Use fewer folds.")
    risk = np.array(refit(training, fit, splits, len(splits), lambda _, risk: risk, fit.iteration))
    return CrossValidation(risk, lowest(risk.mean(axis=0)))
