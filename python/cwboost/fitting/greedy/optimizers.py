"""Ways of taking boosting steps."""

from dataclasses import dataclass

from cwboost.base.checks import number, whole


@dataclass(frozen=True)
class OptimizerCoordinateDescent:
    """Plain component-wise boosting, the default."""


@dataclass(frozen=True)
class OptimizerAGBM:
    """Accelerated boosting. It needs far fewer iterations, and so also overfits sooner.

    The momentum starts afresh whenever the training risk rises, unless `step="fixed"`.

    Parameters
    ----------
    momentum
        The momentum model's learning rate, as a share of the model's.
    """

    momentum: float = 0.1

    def __post_init__(self) -> None:
        number("momentum", self.momentum, 0, 1)


@dataclass(frozen=True)
class OptimizerHybrid(OptimizerAGBM):
    """Accelerated boosting until the out-of-bag risk stalls, and plain steps from there.

    Parameters
    ----------
    momentum
        As for `OptimizerAGBM`.
    patience
        How many iterations in a row the first `LoggerOobRisk` must fail to fall.
    """

    patience: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole("patience", self.patience, 1, 10**9)


Optimizer = OptimizerCoordinateDescent | OptimizerAGBM
