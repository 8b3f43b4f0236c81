"""Ridge-penalised factors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cwboost import _core
from cwboost.base.checks import flag
from cwboost.data.training import TrainingFeatures, levels_shape
from cwboost.learners.base import Baselearner, Plan, check_smoothing


@dataclass(frozen=True)
class BaselearnerCategorical(Baselearner):
    """All levels of a factor at once, shrunk towards zero like a random effect.

    Parameters
    ----------
    df
        Degrees of freedom, tr(2S − S'S). With None, `penalty` is used.
    penalty
        The ridge weight λ.
    intercept
        Shrink the levels towards their common mean, which counts as one of the `df`, as the
        constant of a line or a spline does.
    """

    df: float | None = 4
    penalty: float = 0
    intercept: bool = False

    def __post_init__(self) -> None:
        check_smoothing(self.penalty, self.df, unpenalised=int(flag("intercept", self.intercept)))

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        names = self._single_features(data, groups, factor=True)
        margins = data.margins(names, levels_shape(1))
        return [
            Plan.on("category", n, m, self._spec(m.axis))
            for n, m in zip(names, margins, strict=True)
        ]

    def unpenalised_df(self, plan: Plan) -> int | None:
        return 2 if replace(self, intercept=False) == BaselearnerCategorical() else None

    def _spec(self, axis: _core.Axis) -> _core.LearnerSpec:
        if self.intercept:
            return _core.LearnerSpec(strength=self.penalty, df=self.df, pooled=True)
        return _core.LearnerSpec(_core.difference_penalty(axis, 0), self.penalty, self.df)
