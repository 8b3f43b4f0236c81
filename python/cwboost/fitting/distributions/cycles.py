"""One parameter at a time, each given the others' out-of-fold scores.

On training scores the scale would follow residuals that the location has already fitted, and
intervals would be too narrow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cwboost import _core
from cwboost.base.checks import warn
from cwboost.base.typing import Floats
from cwboost.data.observed import Observed
from cwboost.losses.families import FAMILIES, LossParameter
from cwboost.model.history import Snapshot

#: A third gained nothing on real tables.
MOST_CYCLES = 2
#: The held-out log-likelihood that features must gain over a constant, and a cycle to be repeated.
WORTHWHILE_GAIN = 3.0
#: A parameter is not fitted again while its gradient has this correlation with the last fit's.
SAME_PROBLEM = 0.995
#: Constants take turns until none moves further, or for so many sweeps.
SETTLED, MOST_SWEEPS = 1e-3, 50
#: A residual is gross beyond so many times the one of this rank, if there are enough rows to tell.
GROSS_FACTOR, GROSS_RANK, GROSS_FEWEST_ROWS = 3, 5, 50


class ParameterFit(NamedTuple):
    model: Snapshot
    held_out: Floats
    #: How many rows the fit counted: copies of a row count once.
    rows: int


@dataclass(frozen=True)
class Estimate:
    """A parameter's score is its model's, if it has one, plus `shift`."""

    model: Snapshot | None
    shift: float


class Likelihood:
    """The rows' likelihood as a function of rows × scores."""

    def __init__(self, losses: Sequence[LossParameter], observed: Observed) -> None:
        self.losses, self._observed = losses, observed
        self._full_weights = self.weights = observed.all_weights / observed.all_weights.mean()

    @property
    def tamed(self) -> int:
        return int((self.weights < self._full_weights).sum())

    def tame(self, location: Floats) -> None:
        """Under the normal likelihood one gross residual would decide the scale, and hide all
        effects. The further it lies beyond the bound, the less it counts."""
        if not FAMILIES[self.losses[0].family].has_thin_tails or len(location) < GROSS_FEWEST_ROWS:
            return
        sizes = np.abs(self._observed.y[:, 0] - location)
        if bound := GROSS_FACTOR * np.partition(sizes, -GROSS_RANK)[-GROSS_RANK]:
            self.weights = self._full_weights * (bound / np.clip(sizes, bound, 1e50 * bound)) ** 4

    def _given(self, k: int, scores: Floats) -> tuple[_core.Loss, _core.Targets]:
        y = np.column_stack([self._observed.y[:, 0], np.delete(scores, k, axis=1)])
        return self.losses[k].engine(None, "auto"), _core.Targets(y, self.weights)

    def _evaluate(self, k: int, scores: Floats) -> tuple[float, Floats, Floats]:
        loss, targets = self._given(k, scores)
        return loss.evaluate(targets, scores[:, [k]])

    def risk(self, scores: Floats) -> float:
        return self._evaluate(0, scores)[0]

    def same_problem(self, k: int, scores: Floats, before: Floats) -> bool:
        """Whether the others have moved so little that parameter k would be fitted as before."""
        before = np.where(np.arange(len(self.losses)) == k, scores, before)
        now, then = (self._evaluate(k, s)[1][:, 0] for s in (scores, before))
        return bool(now @ then >= SAME_PROBLEM * np.linalg.norm(now) * np.linalg.norm(then))

    def best_shifts(self, scores: Floats, free: Sequence[int]) -> Floats:
        """The constants to add to the `free` columns for the highest likelihood."""
        shifts = np.zeros(len(self.losses))
        for _ in range(MOST_SWEEPS if len(free) > 1 else 1):
            before = shifts.copy()
            for k in free:
                loss, targets = self._given(k, scores + shifts)
                shifts[k] += loss.start(targets, scores[:, k] + shifts[k])[0]
            # The location has y's unit, and has settled once the others have.
            if np.abs(shifts - before)[1:].max() < SETTLED:
                break
        return shifts


def fit_in_cycles(
    losses: Sequence[LossParameter],
    observed: Observed,
    varying: Sequence[int],
    fit: Callable[[int, Floats, Floats], ParameterFit],
) -> tuple[list[Estimate], float]:
    """The estimates, and their mean held-out loss. Only the `varying` parameters get models.

    `fit(k, others, weights)` fits parameter k, given rows × the others' scores.
    """
    likelihood, everyone = Likelihood(losses, observed), range(len(losses))
    scores = np.zeros((len(observed.y), len(losses)))
    scores[:, 0] = observed.offset if len(observed.offset) else 0
    likelihood.tame(scores[:, 0] + np.median(observed.y[:, 0] - scores[:, 0]))
    # With the scale first, no later step sees residuals in y's own unit.
    shifts = likelihood.best_shifts(scores, [1])
    shifts += likelihood.best_shifts(scores + shifts, everyone)
    scores += shifts
    models: list[Snapshot | None] = [None for _ in everyone]
    rejected: dict[int, Snapshot] = {}
    risk, fitted_at = likelihood.risk(scores), dict[int, Floats]()
    for _ in range(MOST_CYCLES):
        at_start, worthwhile = risk, 0.0
        for k in varying:
            if k in fitted_at and likelihood.same_problem(k, scores, fitted_at[k]):
                continue
            fitted_at[k], trial = scores, scores.copy()
            model, trial[:, k], rows = fit(k, np.delete(scores, k, axis=1), likelihood.weights)
            if k == 0 and models[0] is None:
                likelihood.tame(trial[:, 0])
            worthwhile = WORTHWHILE_GAIN * len(scores) / rows
            # The location's own fit sets its intercept, on the rows whose total it must match.
            moves = likelihood.best_shifts(trial, everyone[0 if models[0] is None and k else 1 :])
            gain = risk - likelihood.risk(trial + moves)
            needed = 0.0 if models[k] is not None else worthwhile if k else -np.inf
            if gain > needed:
                models[k], shifts[k] = model, 0
                scores, shifts, risk = trial + moves, shifts + moves, risk - gain
            elif models[k] is None:
                rejected[k] = _without_effects(model, risk / len(scores))
        if at_start - risk <= worthwhile:
            break
    if likelihood.tamed:
        warn(
            [
                f"{likelihood.tamed} of the targets lie far beyond all others, and were given less "
                'weight. Check them; if they are real, use family="t".'
            ]
        )
    estimates = [Estimate(models[k] or rejected.get(k), shifts[k]) for k in everyone]
    return estimates, risk / len(scores)


def _without_effects(fit: Snapshot, risk: float) -> Snapshot:
    """A score of 0, which still knows its features, and so can say that they have no effect."""
    model = fit.model
    blank = replace(model, coefficients={}, start=0 * model.start, importance=0 * model.importance)
    return Snapshot(replace(blank, risk=risk), 0)


def restated(fit: Snapshot, shift: float = 0, **outcome: Any) -> Snapshot:
    """The same model and history, with its intercept shifted and parts of its outcome replaced."""
    model, history = fit.model, fit.kept_history
    model = replace(model, outcome=replace(model.outcome, **outcome), start=model.start + shift)
    if history is not None:
        path = replace(history.path, start=history.path.start + shift)
        history = replace(history, path=path, last=model)
    return Snapshot(model, fit.iteration, history)
