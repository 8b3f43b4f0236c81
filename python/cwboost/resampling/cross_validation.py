"""Choosing the iteration by held-out risk."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cwboost import _core
from cwboost.base.checks import warn
from cwboost.base.runtime import progress
from cwboost.base.typing import Floats
from cwboost.data.folds import is_count, make_folds
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot
from cwboost.resampling.refits import Draw, copies_of, read_groups, refit, resampled
from cwboost.resampling.stopping import lowest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The search for the stop, in full steps: iterations times the learning rate.
FIRST_STEPS, MOST_STEPS = 5, 500
#: Each stage of the search goes this many times as far as the last.
GROWTH = 1.5
#: Shares of the whole drop in held-out risk. A stage that adds less than the first ends the search,
#: and a last stage that adds more than the second earns a warning.
NEGLIGIBLE, UNFINISHED = 1e-4, 1e-2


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


def _splits(training: Training, cv: Any, groups: Any, random_state: Any) -> list[Draw]:
    observed = training.observed
    # A splitter numbers the rows as the user did, so those of weight 0 need a stand-in.
    y = np.full(training.table_rows, observed.y[0, -1])
    y[slice(None) if observed.kept is None else observed.kept] = observed.y[:, -1]
    labels, has_classes = read_groups(training, groups), training.outcome.classes is not None
    copies = copies_of(training) if labels is None and is_count(cv) else None
    folds = make_folds(cv, observed, y[:, None], y, labels, has_classes, random_state, copies)
    return [Draw(*split) for split in zip(folds.weights, folds.tests, strict=True) if len(split[1])]


def cross_validate(
    training: Training, fit: Snapshot, cv: Any, groups: Any, random_state: Any
) -> CrossValidation:
    splits = _splits(training, cv, groups, random_state)
    if not splits:
        raise ValueError("Cross-validation needs at least two rows.")
    if not training.outcome.loss.adds_over_rows and all(len(one.test) == 1 for one in splits):
        loss = type(training.outcome.loss).__name__
        raise ValueError(f"{loss} compares rows, so a fold needs several. Use fewer folds.")
    risk = np.array(
        refit(training, fit, splits, len(splits), lambda _, __, test: test, fit.iteration)
    )
    return CrossValidation(risk, lowest(risk.mean(axis=0)))


def iterations_for(training: Training, steps: float) -> int:
    return min(math.ceil(steps / min(training.settings.learning_rate, 1)), _core.MAX_ITERATIONS)


def search_stop(training: Training, fit: Snapshot, cv: Any, groups: Any, random_state: Any) -> int:
    """The iteration of lowest held-out risk. The folds go on until that has turned or levelled."""
    splits = _splits(training, cv, groups, random_state)
    if not splits:
        return 0
    until, most = iterations_for(training, FIRST_STEPS), iterations_for(training, MOST_STEPS)
    with (
        resampled(training, fit, len(splits)) as (booster, threads),
        progress(most, "Cross-validating") as report,
    ):
        folds, done = _core.Refits(booster, splits, 0), 0
        while True:
            trained = folds.train(until, True, threads, partial(report, done))
            risk = np.nan_to_num(np.mean([test for _, test in trained], axis=0), nan=np.inf)
            drop, late_drop = (
                risk[0] - risk.min(),
                risk[: int(until / GROWTH) + 1].min() - risk.min(),
            )
            if not late_drop > NEGLIGIBLE * drop or until == most:
                break
            done, until = until, min(math.ceil(GROWTH * until), most)
    if late_drop > UNFINISHED * drop:
        warn([f"The held-out risk is still falling at iteration {most:,}. Train further."])
    return int(risk.argmin())
