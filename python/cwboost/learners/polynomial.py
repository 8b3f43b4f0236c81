"""Lines, polynomials and dummies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cwboost import _core
from cwboost.base.checks import flag, whole
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan
from cwboost.model.terms import TermKind
from cwboost.model.transforms import Powers


@dataclass(frozen=True)
class BaselearnerPolynomial(Baselearner):
    """An unpenalised polynomial. On a factor, one base-learner for each level.

    On a list of numeric features it has the powers of each, and no products of them.

    Parameters
    ----------
    degree
        The highest power.
    intercept
        Whether it includes a constant. Without one, the curve passes through the origin.
    """

    degree: int = 1
    intercept: bool = True

    def __post_init__(self) -> None:
        whole("degree", self.degree, 1, _core.MAX_DEGREE)
        flag("intercept", self.intercept)

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        if any(len(group) > 1 for group in groups):
            return [self._bind_several(data, group) for group in groups]
        names = [name for (name,) in groups]
        whole_fit, by_level = _core.LearnerSpec(), _core.LearnerSpec(by_level=True)
        return [
            Plan.on("category", name, margin, by_level)
            if data.features[name].is_factor
            else Plan.on(self._kind, name, margin, whole_fit)
            for name, margin in zip(names, self._margins(data, names), strict=True)
        ]

    @property
    def _kind(self) -> TermKind:
        return "linear" if self.degree == 1 else "polynomial"

    def _margins(self, data: TrainingFeatures, names: Sequence[str]) -> list[_core.Margin]:
        kind = _core.AxisKind.polynomial
        return data.margins(names, _core.AxisShape(kind, self.degree, intercept=self.intercept))

    def _bind_several(self, data: TrainingFeatures, group: tuple[str, ...]) -> Plan:
        names = self._numeric_features(data, group)
        shapes = [margin.axis.shape for margin in self._margins(data, names)]
        powers = Powers(
            int(self.degree),
            bool(self.intercept),
            tuple(shape.center for shape in shapes),
            tuple(shape.scale for shape in shapes),
            tuple(shape.missing for shape in shapes),
        )
        return Plan.dense(self._kind, data, names, powers, _core.LearnerSpec())
