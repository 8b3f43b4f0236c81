"""What every loss does on the Python side: read targets, and turn scores into predictions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias

import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers
from cwboost.losses.links import IdentityLink, Link, LogLink

TargetColumns: TypeAlias = "dict[str, pd.Series[Any]]"
TargetKind: TypeAlias = Literal["number", "classes", "survival", "curve", "parameter"]


class Loss(ABC):
    """The base of all losses. Each is a frozen dataclass of its parameters."""

    #: The name by which it can be passed, and under which it is saved.
    name: ClassVar[str]
    #: What the scores are, for axis labels only.
    scale: ClassVar[str] = ""
    #: What the target is. Only a `"number"` suits the regressors, and `"classes"` the classifier.
    target_kind: ClassVar[TargetKind] = "number"
    #: What predictions are. A `"centre"` lies between the median and the mean.
    estimates: ClassVar[Literal["mean", "quantile", "centre", "expectile"]] = "mean"
    #: Whether the loss is built on the log link, so that no target is negative.
    log_link: ClassVar[bool] = False
    #: How an exposure enters: as an offset of its log, or as the weight of a rate.
    exposure_as: ClassVar[Literal["offset", "weight"] | None] = None
    #: Whether a dispersion is estimated along with the scores.
    has_dispersion: ClassVar[bool] = False
    #: Whether the second derivative is the same at any scores.
    constant_curvature: ClassVar[bool] = False
    #: Whether the risk is a sum of one term for each row, as Dask needs.
    adds_over_rows: ClassVar[bool] = True
    #: Whether predictions need `baseline`, which is estimated from the training rows' scores.
    has_baseline: ClassVar[bool] = False
    #: Whether weights are numbers of trials, and so always count.
    weights_are_trials: ClassVar[bool] = False

    @abstractmethod
    def engine(self, classes: Labels | None, step: str) -> _core.Loss: ...

    @property
    def link(self) -> Link:
        """What turns presented scores into responses."""
        return IdentityLink()

    def link_at(self, baseline: Floats | None) -> Link:
        """The link of a fitted model, which may depend on its baseline."""
        return self.link

    def baseline(self, observed: Observed, scores: Floats) -> Floats | None:
        """A matrix that completes the training rows' n × K scores: hazards, or thresholds."""
        return None

    def best_shift(self, observed: Observed, scores: Floats) -> Floats:
        """The constant to add to each column of n × K scores so that the risk is least."""
        return self.engine(None, "auto").start(observed.engine(), scores[:, 0])

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of the data that it reads beside the target, such as strata."""
        return ()

    @property
    def score_names(self) -> tuple[Any, ...]:
        """The names of several presented scores, if the loss itself sets them."""
        return ()

    def for_numbers(self) -> Loss:
        """Its form for a regressor, if it has one; else itself."""
        return self

    def adapted(self, table: Table, targets: TargetColumns) -> Loss:
        """The loss as the training rows complete it."""
        return self

    def learn_classes(self, columns: TargetColumns) -> Labels | None:
        return None

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        """The targets as the engine takes them: a matrix with a row for each row."""
        name, column = only_target(self, columns)
        y = read_numbers(column, "target", name)
        self._check(y, name)
        return y[:, None]

    def read_beside(self, y: Floats, table: Table) -> Floats:
        """The targets, with what the engine needs from `columns`."""
        return y

    def _check(self, y: Floats, name: str) -> None:  # noqa: B027
        """Refuse targets for which the loss is undefined."""

    def check_learnable(self, y: Floats, name: str) -> None:  # noqa: B027
        """Refuse training targets for which no constant is best."""

    def present(self, scores: Floats) -> Floats:
        """The engine's n × K scores as users get them. This must be linear."""
        return scores[:, 0] if scores.shape[1] == 1 else scores


class LogLinkLoss(Loss):
    scale = "log scale"
    link = LogLink()
    log_link = True


def only_target(loss: Loss, columns: TargetColumns) -> tuple[str, pd.Series[Any]]:
    if len(columns) != 1:
        raise ValueError(f"{type(loss).__name__} takes one target column, not {listed(columns)}.")
    return next(iter(columns.items()))
