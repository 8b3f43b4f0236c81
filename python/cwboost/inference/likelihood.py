"""The derivatives of a loss on the training rows, and what is known about their noise."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.data.observed import Observed
from cwboost.losses.base import Loss
from cwboost.losses.custom import UserLoss
from cwboost.losses.survival import LossAFT, LossCox
from cwboost.model.outcome import Outcome

#: Of finite differences, in units of the score.
STEP = 1e-5
#: A row whose curvature has fallen to this share is fitted with certainty.
CERTAIN = 1e-6


def require_likelihood(loss: Loss) -> None:
    if (
        loss.estimates != "mean"
        or loss.target_kind in ("curve", "parameter")
        or isinstance(loss, UserLoss)
    ):
        raise ValueError(
            f"inference needs a loss with a likelihood, which {type(loss).__name__} is not known "
            "to have. Use the bootstrap of a Compboost."
        )


@dataclass(frozen=True, eq=False)
class Likelihood:
    outcome: Outcome
    #: Their weights average 1.
    observed: Observed
    #: How many observations each row stands for.
    counts: Floats
    #: Each row's group, numbered from 0.
    groups: Integers | None = None
    #: Whether the groups are sets of equal rows.
    are_copies: bool = False

    def __post_init__(self) -> None:
        if self.groups is not None and not self.groups.any():
            raise ValueError("groups has one value only, so the noise between groups is unknown.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def engine(self) -> _core.Loss:
        return self.outcome.loss.engine(self.outcome.classes, "auto")

    @cached_property
    def targets(self) -> _core.Targets:
        return self.observed.engine()

    @cached_property
    def start(self) -> Floats:
        return self.engine.start(self.targets, self.observed.offset)

    @cached_property
    def offset(self) -> Floats:
        """Rows × scores."""
        zeros = np.zeros((len(self.counts), len(self.start)))
        return zeros + self.observed.offset[:, None] if len(self.observed.offset) else zeros

    @property
    def is_complete(self) -> bool:
        """Whether the loss states the whole distribution, so that there is no dispersion."""
        return self.outcome.loss.target_kind != "number"

    @property
    def is_exact(self) -> bool:
        """Whether the variance of the gradient is its curvature, up to the unit of the weights."""
        units = self.observed.all_weights / self.counts
        return self.is_complete and bool(np.allclose(units, units[0]))

    @property
    def has_group_effects(self) -> bool:
        """Whether each group gets a level of its own. That would change the meaning of odds and
        hazard ratios, and groups of one row cannot tell it from noise."""
        bounded = self.is_complete or self.outcome.loss.weights_are_trials
        if self.groups is None or bounded or self.are_copies:
            return False
        return bool(len(self.groups) > 1.5 * self.groups.max())

    @property
    def size(self) -> float:
        """The observations that inform the fit: for rare outcomes, twice their number."""
        y, kind, total = self.observed.y, self.outcome.loss.target_kind, self.counts.sum()
        if kind == "survival":
            return float(min(2 * self.counts @ y[:, 1], total))
        if kind == "classes":
            commonest = np.bincount(y[:, 0].astype(int), self.counts).max()
            return float(min(2 * (total - commonest), total))
        return float(total)

    def at(self, scores: Floats, state: float | None = None) -> Slopes:
        """By default the loss's own parameter, if it has one, is estimated at these scores."""
        if state is None and self.outcome.loss.has_dispersion:
            state = self.engine.best_state(self.targets, scores)
        return Slopes(self, scores, state, *self.engine.evaluate(self.targets, scores, state))


@dataclass(frozen=True, eq=False)
class Slopes:
    """The summed risk, and its weighted derivatives as rows × scores."""

    likelihood: Likelihood
    scores: Floats
    state: float | None
    risk: float
    descent: Floats
    curvature: Floats

    def _change(self, direction: Floats | float) -> Floats:
        """The Hessian times a direction."""
        step = STEP / max(np.abs(direction).max(), 1e-300)
        moved = self.likelihood.at(self.scores + step * direction, self.state)
        return np.asarray((self.descent - moved.descent) / step)

    def exact(self) -> Slopes:
        """With the second derivative in place of a stand-in, unless that is negative somewhere."""
        of = self.likelihood
        if of.engine.exact_curvature or of.is_complete:
            return self
        curvature = self._change(1.0)
        return replace(self, curvature=curvature) if (curvature >= 0).all() else self

    @property
    def squares(self) -> Floats:
        """Each row's squared gradient, summed over the observations that it stands for."""
        of = self.likelihood
        # Trials differ within a row, so their gradients are squared only once they are summed.
        counts = 1 if of.outcome.loss.weights_are_trials else of.counts[:, None]
        return np.asarray(self.descent**2 / counts)

    @property
    def nominal(self) -> Floats:
        """What the squares would be on average at a dispersion of 1."""
        of = self.likelihood
        return np.asarray(self.curvature * (of.observed.all_weights / of.counts)[:, None])

    @property
    def is_separated(self) -> bool:
        """Whether some rows are fitted with certainty, which takes an infinite effect."""
        of = self.likelihood
        loss = of.outcome.loss
        if not (loss.weights_are_trials or loss.log_link or of.is_complete):
            return False
        return bool((self.curvature < CERTAIN * of.at(of.offset + of.start).curvature).any())

    def residual_df(self, edf: float) -> float:
        of = self.likelihood
        return (
            float(len(of.counts) if of.outcome.loss.weights_are_trials else of.counts.sum()) - edf
        )

    def dispersion(self, edf: float) -> float:
        """The gradient's variance over the curvature, after a fit of so many degrees of freedom."""
        of, mass = self.likelihood, max(self.curvature.sum(), 1e-300)
        known, left = float(self.nominal.sum() / mass), self.residual_df(edf)
        if of.is_complete:
            return max(known, 1e-300)
        estimate = float(self.squares.sum() / mass * (left + edf) / max(left, 1))
        # Rounding is all the noise that an exact fit has.
        rounding = float(np.mean((1e-8 * self.scores) ** 2 * self.curvature)) + 1e-300
        has_trials = of.outcome.loss.weights_are_trials and (of.counts != 1).any()
        return max(estimate, known if has_trials else rounding)

    def information(self, x: Floats, score: Integers, rows: slice) -> Floats:
        """X'HX, for these rows of columns that each add to one `score`.

        A loss that does not add over rows needs all of them."""
        of = self.likelihood
        if not of.outcome.loss.adds_over_rows:
            product = x.T @ np.hstack([self._change(column[:, None]) for column in x.T])
            return np.asarray(product + product.T) / 2
        if self.scores.shape[1] == 1:
            rooted = x * np.sqrt(self.curvature[rows])
            return np.asarray(rooted.T @ rooted)
        shares = of.outcome.loss.link.inverse(self.scores[rows])[:, score]
        weighted = x * np.sqrt(of.observed.all_weights[rows, None])
        own, shared = weighted * np.sqrt(shares), weighted * shares
        return np.asarray((own.T @ own) * (score == score[:, None]) - shared.T @ shared)

    def lost_to_state(self) -> Floats | None:
        """The v for which estimating the state takes X'vv'X off the information.

        Under censoring, the scale of failure times is not orthogonal to their location."""
        of = self.likelihood
        if not isinstance(of.outcome.loss, LossAFT) or self.state is None:
            return None
        below, above = (of.at(self.scores, self.state * (1 + way * 1e-3)) for way in (-1, 1))
        bend = max(below.risk + above.risk - 2 * self.risk, 1e-300)
        return np.asarray((above.descent - below.descent) / (2 * np.sqrt(bend)))

    def influence(self, x: Floats, score: Integers, rows: slice) -> Floats:
        """Rows × columns: each row's part of the gradient, such that the parts are independent."""
        parts = x * (
            self.descent[rows] if self.scores.shape[1] == 1 else self.descent[rows][:, score]
        )
        if isinstance(self.likelihood.outcome.loss, LossCox):
            y = self.likelihood.observed.y
            strata = y[:, 3] if y.shape[1] > 3 else np.zeros(len(y))
            for stratum in np.unique(strata):
                own = strata == stratum
                weights = self.likelihood.observed.all_weights[own]
                parts[own] -= _risk_set_means(x[own], y[own], weights, self.scores[own, 0])
        return parts


def _risk_set_means(x: Floats, y: Floats, weights: Floats, scores: Floats) -> Floats:
    """∫ x̄(t) dM(t) for each row's martingale M, where x̄ is the mean of the rows at risk."""
    events, hazard = weights * y[:, 1], weights * np.exp(scores - scores.max())
    times = np.unique(y[events > 0, 0])
    last = np.searchsorted(times, y[:, 0], "right")
    first = np.searchsorted(times, y[:, 2], "right") if y.shape[1] > 2 else 0 * last
    values = hazard[:, None] * np.column_stack([np.ones(len(x)), x])
    changes = np.zeros((len(times) + 1, values.shape[1]))
    np.add.at(changes, last, values)
    np.subtract.at(changes, first, values)
    at_risk = changes[::-1].cumsum(axis=0)[::-1]
    at_risk[0] = 1  # the period before the first event
    means = at_risk[:, 1:] / at_risk[:, :1]
    steps = np.bincount(last, events, len(at_risk)) / at_risk[:, 0]
    lived = (means * steps[:, None]).cumsum(axis=0)
    return np.asarray(
        events[:, None] * means[last] - hazard[:, None] * (lived[last] - lived[first])
    )
