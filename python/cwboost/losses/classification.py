"""Losses for class labels."""

from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.targets import learn_classes, read_classes
from cwboost.data.values import kind_of, to_numbers
from cwboost.losses.base import Loss, TargetColumns, only_target
from cwboost.losses.links import LogitLink, SoftmaxLink

MAX_CLASSES = 1000


class LabelLoss(Loss):
    target_kind = "classes"

    def learn_classes(self, columns: TargetColumns) -> Labels:
        name, column = only_target(self, columns)
        classes = learn_classes(column, name)
        if len(classes) > MAX_CLASSES:
            raise ValueError(
                f"The target {name!r} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}."
            )
        return classes

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        name, column = only_target(self, columns)
        if classes is None:
            raise ValueError(f"{type(self).__name__} needs a model that was trained on classes.")
        return read_classes(column, name, classes)[:, None]


@dataclass(frozen=True)
class LossBinomial(LabelLoss):
    """The log loss of two classes, or of shares between 0 and 1 with the trials as weights.

    Parameters
    ----------
    positive
        The class whose log odds the score is. By default, the last.
    """

    name = "binomial"
    scale = "log odds"
    link = LogitLink()
    positive: str | int | float | bool | None = None

    def __post_init__(self) -> None:
        if isinstance(self.positive, np.generic):
            object.__setattr__(self, "positive", self.positive.item())

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.binomial_loss()

    def for_numbers(self) -> Loss:
        if self.positive is not None:
            raise ValueError(f"positive={self.positive!r} names a class, but the target is shares.")
        return LossShares()

    def adapted(self, table: Table, targets: TargetColumns) -> Loss:
        name, column = only_target(self, targets)
        if kind_of(column, name) != "number":
            return self
        y = to_numbers(column, name)
        return self.for_numbers() if (np.floor(y) < y).any() else self

    def learn_classes(self, columns: TargetColumns) -> Labels:
        classes = super().learn_classes(columns)
        if len(classes) > 2:
            raise ValueError(
                f"LossBinomial needs two classes, but the target {listed(columns)} has "
                f"{listed(classes.tolist())}. Use LossMultinomial, or for numbers of successes, "
                "their shares with the trials as weights."
            )
        if self.positive is None:
            return classes
        if self.positive not in (labels := classes.tolist()):
            raise ValueError(f"positive={self.positive!r} is none of the classes {listed(labels)}.")
        return classes if self.positive == labels[1] else classes[::-1].copy()


@dataclass(frozen=True)
class LossShares(Loss):
    """What `LossBinomial` becomes for a target of shares."""

    name = "binomial_shares"
    scale = "log odds"
    link = LogitLink()
    weights_are_trials = True

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.binomial_loss()

    def _check(self, y: Floats, name: str) -> None:
        advice = "Give successes / trials as the target, and the trials as weights."
        refuse_rows((y < 0) | (y > 1), y, f"The share {name!r} is not from 0 to 1", advice)

    def check_learnable(self, y: Floats, name: str) -> None:
        if not y.any() or (y == 1).all():
            raise ValueError(f"The share {name!r} is {y[0, 0]:g} in every row.")


@dataclass(frozen=True)
class LossMultinomial(LabelLoss):
    """The log loss of several classes, with one score for each."""

    name = "multinomial"
    scale = "log probability"
    link = SoftmaxLink()

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.multinomial_loss(0 if classes is None else len(classes))
