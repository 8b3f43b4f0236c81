"""Losses for class labels."""

from dataclasses import dataclass

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.targets import learn_classes, read_classes
from cwboost.losses.base import Loss, TargetColumns, only_target
from cwboost.losses.links import LogitLink, SoftmaxLink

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
    link = LogitLink()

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


@dataclass(frozen=True)
class LossMultinomial(_LabelLoss):
    """The log loss of several classes, with one score for each."""

    name = "multinomial"
    scale = "log probability"
    link = SoftmaxLink()

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.multinomial_loss(0 if classes is None else len(classes))
