"""Losses for class labels."""

from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.targets import learn_classes, read_classes
from cwboost.losses.base import Loss, TargetColumns, only_target

MAX_CLASSES = 1000


class _LabelLoss(Loss):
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
class LossBinomial(_LabelLoss):
    """The log loss of two classes. The score is the log odds of the class that sorts last."""

    name = "binomial"
    scale = "log odds"

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.binomial_loss()

    def learn_classes(self, columns: TargetColumns) -> Labels:
        classes = super().learn_classes(columns)
        if len(classes) > 2:
            raise ValueError(
                f"LossBinomial needs two classes, but the target {listed(columns)} has "
                f"{listed(classes.tolist())}. Use LossMultinomial."
            )
        return classes

    def inverse_link(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            shares: Floats = np.reciprocal(1 + np.exp(-scores))
        return shares


@dataclass(frozen=True)
class LossMultinomial(_LabelLoss):
    """The log loss of several classes, with one score for each."""

    name = "multinomial"
    scale = "log probability"

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.multinomial_loss(0 if classes is None else len(classes))

    def inverse_link(self, scores: Floats) -> Floats:
        shares: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        return shares
