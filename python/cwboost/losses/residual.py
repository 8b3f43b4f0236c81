"""Losses of the residual y − f."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.checks import number
from cwboost.base.typing import Floats, Labels
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.values import to_numbers
from cwboost.losses.base import Loss, TargetColumns, only_target
from cwboost.losses.links import IdentityLink, Link, LogLink, SortedLink

CEILING_OVER_HIGHEST = 2


@dataclass(frozen=True)
class LossQuadratic(Loss):
    """½(y − f)², for the mean."""

    name = "quadratic"
    constant_curvature = True

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.quadratic_loss()


@dataclass(frozen=True)
class LossLogQuadratic(Loss):
    """½(y − eᶠ)², for a mean whose effects multiply. It is the regressor's `link="log"`."""

    name = "log_quadratic"
    scale = "log scale"
    #: The highest prediction, so that a sum of effects cannot explode. A fit sets it.
    ceiling: float | None = None

    def __post_init__(self) -> None:
        if self.ceiling is not None:
            number("ceiling", self.ceiling, 0)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.log_quadratic_loss()

    @property
    def link(self) -> Link:
        return LogLink(self.ceiling or np.inf)

    def adapted(self, table: Table, targets: TargetColumns) -> Loss:
        name, column = only_target(self, targets)
        highest = float(np.fmax.reduce(to_numbers(column, name), initial=0))
        known = self.ceiling is not None or not 0 < highest < np.inf
        return self if known else LossLogQuadratic(CEILING_OVER_HIGHEST * highest)


@dataclass(frozen=True)
class LossAbsolute(Loss):
    """|y − f|, for the median."""

    name = "absolute"
    estimates = "quantile"

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.absolute_loss(smooth=step != "fixed")


@dataclass(frozen=True)
class LossQuantile(Loss):
    """The pinball loss, for a quantile, or its sum over several.

    Parameters
    ----------
    quantile
        Between 0 and 1, or a rising list of such levels. Predictions are then rows × levels, and
        each row of responses is sorted, so that they never cross.
    """

    name = "quantile"
    estimates = "quantile"
    quantile: float | Sequence[float] = 0.5

    def __post_init__(self) -> None:
        if isinstance(self.quantile, str) or not np.iterable(self.quantile):
            number("quantile", self.quantile, 0, 1)
            return
        levels = tuple(number("quantile", level, 0, 1) for level in self.quantile)
        if not levels or (np.diff(levels) <= 0).any():
            raise ValueError(f"quantile must be a level or rising levels, not {self.quantile!r}.")
        object.__setattr__(self, "quantile", levels)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.quantile_loss(np.atleast_1d(self.quantile), smooth=step != "fixed")

    @property
    def score_names(self) -> tuple[float, ...]:
        return self.quantile if isinstance(self.quantile, tuple) else ()

    @property
    def link(self) -> Link:
        return SortedLink() if self.score_names else IdentityLink()

    def present(self, scores: Floats) -> Floats:
        return scores if self.score_names else scores[:, 0]

    def best_shift(self, observed: Observed, scores: Floats) -> Floats:
        engine, targets = self.engine(None, "auto"), observed.engine()
        return np.array([engine.start(targets, column)[k] for k, column in enumerate(scores.T)])


@dataclass(frozen=True)
class LossHuber(Loss):
    """Quadratic for small residuals and linear for large ones, for a mean that resists outliers.

    Parameters
    ----------
    delta
        Where it turns linear. By default, the median absolute residual at each iteration.
    """

    name = "huber"
    estimates = "centre"
    delta: float | None = None

    def __post_init__(self) -> None:
        if self.delta is not None:
            number("delta", self.delta, 0)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.huber_loss(self.delta)


@dataclass(frozen=True)
class LossExpectile(Loss):
    """Asymmetric least squares, for an expectile.

    Parameters
    ----------
    expectile
        Between 0 and 1: the weight of positive residuals.
    """

    name = "expectile"
    estimates = "expectile"
    expectile: float = 0.5

    def __post_init__(self) -> None:
        number("expectile", self.expectile, 0, 1)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.expectile_loss(self.expectile)
