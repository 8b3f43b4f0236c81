"""The one way to resample: other weights over the same designs, boosted in parallel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cwboost import _core
from cwboost.base.checks import flag, warn
from cwboost.base.runtime import cells_of, check_cancelled, progress, thread_count
from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Notes
from cwboost.data.folds import group_codes
from cwboost.data.targets import are_counts
from cwboost.fitting.greedy.optimizers import OptimizerHybrid
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot

Result = TypeVar("Result")
MAX_RESAMPLES = 100_000
#: NumPy draws without replacement only from fewer units than this.
MAX_UNITS = 10**9


class Draw(NamedTuple):
    """Other weights for the training rows, any rows to test on, and other targets if not empty."""

    weights: Floats
    test: Integers = np.empty(0, np.int64)
    y: Floats = np.empty((0, 0))


def own_stream(random_state: Any) -> np.random.Generator:
    """Not the seed's own numbers: data simulated from those would decide which rows are drawn."""
    return np.random.default_rng(np.random.default_rng(random_state).integers(2**63))


@contextmanager
def resampled(training: Training, fit: Snapshot, count: int) -> Iterator[tuple[_core.Booster, int]]:
    """The booster to refit so many times, and the threads for that."""
    if isinstance(training.settings.optimizer, OptimizerHybrid):
        raise ValueError(
            "OptimizerHybrid cannot be resampled, as it needs held-out rows of its own. "
            "Use OptimizerAGBM or the default."
        )
    cells = count * cells_of(len(training.observed.y), len(fit.model.terms))
    with training.exclusive():
        yield training.booster(fit), thread_count(training.settings.n_jobs, cells)


def refit(
    training: Training,
    fit: Snapshot,
    draws: Iterable[Draw],
    count: int,
    digest: Callable[[Draw, _core.Path, Floats], Result],
    iterations: int,
    most_learners: int = 0,
) -> list[Result]:
    """`digest(draw, path, test risk)` for each of `count` draws.

    They are drawn and boosted in batches, so memory does not grow with their number.
    """
    pending = iter(draws)
    results: list[Result] = []
    with (
        resampled(training, fit, count) as (booster, threads),
        progress(count, "Resampling") as report,
    ):
        batch = threads * int(np.clip(1_000_000 // len(training.observed.y), 1, 16))
        while drawn := list(islice(pending, batch)):
            refits = _core.Refits(booster, drawn, most_learners)
            trained = refits.train(iterations, False, threads, check_cancelled)
            results += [digest(draw, *one) for draw, one in zip(drawn, trained, strict=True)]
            report(len(results))
    return results


def copies_of(training: Training) -> Integers | None:
    """The codes of copied rows, which are resampled together, with a warning if there are any."""
    notes = Notes()
    copies = training.copies(notes)
    warn(notes.sentences())
    return copies


def read_groups(training: Training, groups: Any) -> Any:
    """One label for each row that the model was given, or None."""
    if groups is None:
        return None
    if training.retained is not None and np.shape(groups) == training.retained.shape:
        return np.asarray(groups)[training.retained]
    if np.shape(groups) != (training.table_rows,):
        rows = training.table_rows if training.retained is None else len(training.retained)
        raise ValueError(
            f"groups must hold one label for each of the {rows} training rows, such "
            f"as data['id'], but it has the shape {np.shape(groups)}."
        )
    return np.asarray(groups)


@dataclass(frozen=True, eq=False)
class Population:
    """What is drawn at random: groups, sets of copies, rows, or what the rows' weights count."""

    #: How many of each unit there are.
    counts: Integers
    unit_of_row: Integers
    #: A row's weight if its unit is drawn once.
    weight_of_row: Floats
    #: Whether the units are each row's successes, and then each row's failures.
    trials: bool = False

    @classmethod
    def of(cls, training: Training, groups: Any, counts: bool) -> Population:
        observed, labels = training.observed, read_groups(training, groups)
        weights, rows = observed.all_weights, np.arange(len(observed.y))
        if flag("counts", counts):
            require_counts(weights)
        if labels is not None:
            units = group_codes(labels, observed.kept)
        elif training.outcome.loss.weights_are_trials and _are_trials(weights, observed.y[:, 0]):
            successes = np.round(weights * observed.y[:, 0])
            both = np.r_[successes, weights - successes].astype(np.int64)
            return cls(both, rows, np.ones(len(rows)), trials=True)
        elif counts:
            return cls(weights.astype(np.int64), rows, np.ones(len(rows)))
        else:
            units = rows if (copies := copies_of(training)) is None else copies
        return cls(np.ones(units.max() + 1, np.int64), units, weights)

    def __post_init__(self) -> None:
        if self.size < 2:
            raise ValueError("Resampling needs at least two rows, or two groups.")
        if self.size >= MAX_UNITS:
            raise ValueError(
                "The weights count over a billion observations. To draw whole rows, pass "
                "groups=range(len(data))."
            )

    @property
    def size(self) -> int:
        return int(self.counts.sum(dtype=float))

    def draw(self, drawn: Integers) -> Draw:
        """The sample that holds each unit so many times."""
        if not self.trials:
            return Draw(drawn[self.unit_of_row] * self.weight_of_row)
        successes, failures = np.split(drawn.astype(float), 2)
        trials = successes + failures
        return Draw(trials, y=(successes / np.maximum(trials, 1))[:, None])


def _are_trials(weights: Floats, shares: Floats) -> bool:
    return are_counts(weights) and np.allclose(weights * shares, np.round(weights * shares))


def require_counts(weights: Floats) -> None:
    if not are_counts(weights):
        raise ValueError("counts=True needs weights that are whole numbers.")
