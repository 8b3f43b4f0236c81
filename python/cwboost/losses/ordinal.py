"""The loss for ordered grades."""

from dataclasses import dataclass, field, replace

import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed, warn
from cwboost.base.typing import Floats, Labels
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.targets import class_array
from cwboost.losses.base import Loss, TargetColumns, only_target
from cwboost.losses.classification import LabelLoss
from cwboost.losses.links import CumulativeLogitLink, Link


@dataclass(frozen=True)
class LossOrdinal(LabelLoss):
    """Proportional odds: P(grade ≤ k) = expit(θₖ − score), with thresholds θ that are estimated.

    The grades are in the order of the target's categories, or of its numbers. exp(effect) is the
    ratio of the odds of a higher grade, wherever the grades are cut.
    """

    name = "ordinal"
    scale = "log odds of a higher grade"
    link = CumulativeLogitLink()
    adds_over_rows = False
    has_baseline = True
    #: How many grades a fit has found.
    grades: int = field(default=0, repr=False, compare=False, kw_only=True)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.ordinal_loss(self.grades if classes is None else len(classes))

    def adapted(self, table: Table, targets: TargetColumns) -> Loss:
        return replace(self, grades=len(super().learn_classes(targets)))

    def learn_classes(self, columns: TargetColumns) -> Labels:
        grades = super().learn_classes(columns).tolist()
        name, column = only_target(self, columns)
        text = any(isinstance(grade, str) for grade in grades)
        advice = "Give it as pd.Categorical(values, categories=[lowest, ...], ordered=True)."
        if isinstance(column.dtype, pd.CategoricalDtype):
            grades.sort(key=column.dtype.categories.get_loc)
            if text and not column.dtype.ordered and grades == sorted(grades, key=str):
                warn([f"The grades of {name!r} are taken in the order {listed(grades)}. {advice}"])
        elif text:
            raise ValueError(f"The target {name!r} is text, which has no order. {advice}")
        return class_array(grades)

    def baseline(self, observed: Observed, scores: Floats) -> Floats:
        return _core.ordinal_loss(self.grades).baseline(observed.engine(), scores)

    def link_at(self, baseline: Floats | None) -> Link:
        return (
            self.link if baseline is None else CumulativeLogitLink(tuple(baseline[:, 0].tolist()))
        )
