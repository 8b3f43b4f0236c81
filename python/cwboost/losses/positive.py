"""Losses for counts and amounts. The score is the log of the mean."""

from dataclasses import dataclass

from cwboost import _core
from cwboost.base.checks import number
from cwboost.base.typing import Floats, Labels
from cwboost.data.rows import refuse_rows
from cwboost.losses.base import LogLinkLoss


class _NonNegativeLoss(LogLinkLoss):
    def _check(self, y: Floats, name: str) -> None:
        advice = f"{type(self).__name__} needs values of 0 or more."
        refuse_rows(y < 0, y, f"The target {name!r} is negative", advice)

    def check_learnable(self, y: Floats, name: str) -> None:
        if not y.any():
            raise ValueError(
                f"The target {name!r} is all zeros. {type(self).__name__} needs a positive value."
            )


@dataclass(frozen=True)
class LossPoisson(_NonNegativeLoss):
    """The Poisson negative log-likelihood, for counts and rates."""

    name = "poisson"
    exposure_as = "offset"

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.poisson_loss()


@dataclass(frozen=True)
class LossNegativeBinomial(_NonNegativeLoss):
    """The negative log-likelihood of counts with variance μ + μ²/θ, where θ is estimated."""

    name = "negative_binomial"
    exposure_as = "offset"
    has_dispersion = True

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.negative_binomial_loss()


@dataclass(frozen=True)
class LossTweedie(_NonNegativeLoss):
    """Half the Tweedie deviance, for amounts that are often exactly zero.

    Parameters
    ----------
    power
        Between 1 (Poisson) and 2 (Gamma): the variance is proportional to μ to this power.
    """

    name = "tweedie"
    exposure_as = "weight"
    power: float = 1.5

    def __post_init__(self) -> None:
        number("power", self.power, 1, 2)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.tweedie_loss(self.power)


@dataclass(frozen=True)
class LossGamma(LogLinkLoss):
    """The Gamma negative log-likelihood, for positive amounts. The shape is estimated."""

    name = "gamma"
    exposure_as = "weight"
    has_dispersion = True

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.gamma_loss()

    def _check(self, y: Floats, name: str) -> None:
        advice = "LossGamma needs positive values; LossTweedie allows zeros."
        refuse_rows(y <= 0, y, f"The target {name!r} is zero or negative", advice)
