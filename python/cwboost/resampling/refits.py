"""The one way to resample: other weights over the same designs, boosted in parallel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.runtime import progress, thread_count
from cwboost.base.typing import Floats, Integers
from cwboost.data.targets import are_counts
from cwboost.fitting.greedy.optimizers import OptimizerHybrid
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot
from cwboost.model.path import Path

Result = TypeVar("Result")
NO_TEST: Integers = np.empty(0, np.int64)
MAX_RESAMPLES = 100_000


def refit(
    training: Training,
    fit: Snapshot,
    resamples: Iterable[tuple[Floats, Integers]],
    count: int,
    digest: Callable[[Path, Floats], Result],
    iterations: int,
    most_learners: int = 0,
) -> list[Result]:
    """`digest(path, test risk)` for each of `count` resamples, given as weights and test rows.

    They are drawn and boosted in batches, so memory does not grow with their number.
    """
    if isinstance(training.settings.optimizer, OptimizerHybrid):
        raise ValueError(
            "OptimizerHybrid cannot be resampled, as it needs held-out rows of its own. "
            "Use OptimizerAGBM or the default."
        )
    rows = len(training.observed.y)
    threads = thread_count(training.settings.n_jobs, count * rows * len(fit.model.terms))
    batch = threads * int(np.clip(1_000_000 // rows, 1, 16))
    pending = (_core.Resample(weights, test) for weights, test in resamples)
    results: list[Result] = []
    with training.exclusive(), progress(count, "Resampling") as report:
        booster = training.booster(fit)
        while drawn := list(islice(pending, batch)):
            refits = booster.refit(drawn, iterations, most_learners, threads)
            results += [digest(Path(**path.arrays()), risk) for path, risk in refits]
            report(len(results))
    return results


def read_groups(training: Training, groups: Any) -> Any:
    """One label for each row that the model was given, or None."""
    if groups is None:
        return None
    if np.ndim(groups) != 1 or len(groups) != training.table_rows:
        raise ValueError(
            f"groups must hold one label for each of the {training.table_rows} training rows, such "
            f"as data['id'], but it has the shape {np.shape(groups)}."
        )
    return np.asarray(groups)


@dataclass(frozen=True, eq=False)
class Population:
    """What is drawn at random: groups, or rows, of which a whole-number weight is so many."""

    #: How many of each unit there are.
    counts: Integers
    unit_of_row: Integers
    #: A row's weight if its unit is drawn once.
    weight_of_row: Floats

    @classmethod
    def of(cls, training: Training, groups: Any) -> Population:
        observed, labels = training.observed, read_groups(training, groups)
        weights = observed.all_weights
        if labels is None and are_counts(weights):
            if weights.sum() >= 1e9:
                raise ValueError(
                    "Whole-number weights count repeated rows, and these add up to over a billion. "
                    "To draw whole rows, pass groups=range(len(data))."
                )
            return cls(weights.astype(np.int64), np.arange(len(weights)), np.ones(len(weights)))
        units = np.arange(len(weights))
        if labels is not None:
            kept = labels if observed.kept is None else labels[observed.kept]
            units = pd.factorize(kept, use_na_sentinel=False)[0]
        return cls(np.ones(units.max() + 1, np.int64), units, weights)

    def __post_init__(self) -> None:
        if self.size < 2:
            raise ValueError("Resampling needs at least two rows, or two groups.")

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def resample(self, drawn: Integers) -> tuple[Floats, Integers]:
        return drawn[self.unit_of_row] * self.weight_of_row, NO_TEST
