"""Losses of the residual y − f."""

from dataclasses import dataclass

from cwboost import _core
from cwboost.base.checks import number
from cwboost.base.typing import Labels
from cwboost.losses.base import Loss


@dataclass(frozen=True)
class LossQuadratic(Loss):
    """½(y − f)², for the mean."""

    name = "quadratic"
    constant_curvature = True

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.quadratic_loss()


@dataclass(frozen=True)
class LossAbsolute(Loss):
    """|y − f|, for the median."""

    name = "absolute"
    estimates = "quantile"

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.absolute_loss(smooth=step != "fixed")


@dataclass(frozen=True)
class LossQuantile(Loss):
    """The pinball loss, for a quantile.

    Parameters
    ----------
    quantile
        Between 0 and 1.
    """

    name = "quantile"
    estimates = "quantile"
    quantile: float = 0.5

    def __post_init__(self) -> None:
        number("quantile", self.quantile, 0, 1)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.quantile_loss(self.quantile, smooth=step != "fixed")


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
