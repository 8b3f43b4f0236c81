"""One parameter at a time, each given the others' out-of-fold scores.

On training scores the scale would follow residuals that the location has already fitted, and
intervals would be too narrow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.observed import Observed
from cwboost.losses.families import LossParameter
from cwboost.model.history import Snapshot

MOST_CYCLES = 3
#: The held-out log-likelihood that features must gain over a constant, and a cycle to be repeated.
WORTHWHILE_GAIN = 3.0
#: A parameter is not fitted again while its gradient has this correlation with the last fit's.
SAME_PROBLEM = 0.995
#: Constants take turns until none moves further, or for so many sweeps.
SETTLED, MOST_SWEEPS = 1e-3, 50

#: Fits parameter k, given rows × the others' scores. Returns it and its out-of-fold scores.
FitParameter = Callable[[int, Floats], tuple[Snapshot, Floats]]


@dataclass(frozen=True)
class Estimate:
    """A parameter's score is its model's, if it has one, plus `shift`."""

    model: Snapshot | None
    shift: float


class Likelihood:
    """The rows' likelihood as a function of rows × scores."""

    def __init__(self, losses: Sequence[LossParameter], observed: Observed) -> None:
        self.losses, self._observed = losses, observed
        weights = observed.all_weights
        self._weights = weights / weights.mean()

    def _given(self, k: int, scores: Floats) -> tuple[_core.Loss, _core.Targets]:
        y = np.column_stack([self._observed.y[:, 0], np.delete(scores, k, axis=1)])
        return self.losses[k].engine(None, "auto"), _core.Targets(y, self._weights)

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
    losses: Sequence[LossParameter], observed: Observed, varying: Sequence[int], fit: FitParameter
) -> tuple[list[Estimate], float]:
    """The estimates, and their mean held-out loss. Only the `varying` parameters get models."""
    likelihood, everyone = Likelihood(losses, observed), range(len(losses))
    scores = np.zeros((len(observed.y), len(losses)))
    scores[:, 0] = observed.offset if len(observed.offset) else 0
    # With the scale first, no later step sees residuals in y's own unit.
    shifts = likelihood.best_shifts(scores, [1])
    shifts += likelihood.best_shifts(scores + shifts, everyone)
    scores += shifts
    models: list[Snapshot | None] = [None for _ in everyone]
    risk, fitted_at = likelihood.risk(scores), dict[int, Floats]()
    for _ in range(MOST_CYCLES):
        at_start = risk
        for k in varying:
            if k in fitted_at and likelihood.same_problem(k, scores, fitted_at[k]):
                continue
            fitted_at[k], trial = scores, scores.copy()
            model, trial[:, k] = fit(k, np.delete(scores, k, axis=1))
            # The location's own fit sets its intercept, on the rows whose total it must match.
            moves = likelihood.best_shifts(trial, everyone[0 if models[0] is None and k else 1 :])
            gain = risk - likelihood.risk(trial + moves)
            needed = 0.0 if models[k] is not None else WORTHWHILE_GAIN if k else -np.inf
            if gain > needed:
                models[k], shifts[k] = model, 0
                scores, shifts, risk = trial + moves, shifts + moves, risk - gain
        if at_start - risk < WORTHWHILE_GAIN:
            break
    estimates = [Estimate(model, shift) for model, shift in zip(models, shifts, strict=True)]
    return estimates, risk / len(scores)


def shifted(fit: Snapshot, shift: float, target: tuple[str, ...]) -> Snapshot:
    """The same model and history with another intercept, as a model of `target` alone."""
    model, history = fit.model, fit.kept_history
    outcome = replace(model.outcome, target=target)
    model = replace(model, outcome=outcome, start=model.start + shift)
    if history is not None:
        path = replace(history.path, start=history.path.start + shift)
        history = replace(history, path=path, last=model)
    return Snapshot(model, fit.iteration, history)
