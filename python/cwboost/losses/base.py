"""What every loss does on the Python side: read targets, and turn scores into predictions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.targets import read_numbers

TargetColumns: TypeAlias = "dict[str, pd.Series[Any]]"


class Loss(ABC):
    """The base of all losses. Each is a frozen dataclass of its parameters."""

    #: The name by which it can be passed, and under which it is saved.
    name: ClassVar[str]
    #: What the scores are, for axis labels.
    scale: ClassVar[str] = ""
    #: What the target is. Only a `"number"` suits the regressors, and `"classes"` the classifier.
    target_kind: ClassVar[Literal["number", "classes", "survival", "curve"]] = "number"
    #: What predictions are. A `"centre"` lies between the median and the mean.
    estimates: ClassVar[Literal["mean", "quantile", "centre", "expectile"]] = "mean"
    #: Whether the response is exp(score), so that effects multiply and no target is negative.
    log_link: ClassVar[bool] = False
    #: Whether a dispersion is estimated along with the scores.
    has_dispersion: ClassVar[bool] = False
    #: Whether the second derivative is the same at any scores.
    constant_curvature: ClassVar[bool] = False

    @abstractmethod
    def engine(self, classes: Labels | None, step: str) -> _core.Loss: ...

    def learn_classes(self, columns: TargetColumns) -> Labels | None:
        return None

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        """The targets as the engine takes them: a matrix with a row for each row."""
        name, column = only_target(self, columns)
        y = read_numbers(column, "target", name)
        self._check(y, name)
        return y[:, None]

    def _check(self, y: Floats, name: str) -> None:  # noqa: B027
        """Refuse targets for which the loss is undefined."""

    def check_learnable(self, y: Floats, name: str) -> None:  # noqa: B027
        """Refuse training targets for which no constant is best."""

    def present(self, scores: Floats) -> Floats:
        """The engine's n × K scores as users get them. This must be linear."""
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def inverse_link(self, scores: Floats) -> Floats:
        return scores


class LogLinkLoss(Loss):
    scale = "log scale"
    log_link = True

    def inverse_link(self, scores: Floats) -> Floats:
        return np.exp(scores)


def only_target(loss: Loss, columns: TargetColumns) -> tuple[str, pd.Series[Any]]:
    if len(columns) != 1:
        raise ValueError(f"{type(loss).__name__} takes one target column, not {listed(columns)}.")
    return next(iter(columns.items()))
