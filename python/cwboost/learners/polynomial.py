"""Lines, polynomials and dummies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import _core
from .._checks import flag, whole
from ..intake.training import TrainingFeatures
from .base import Baselearner, Bound
from .transforms import Powers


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

    def _bind(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Bound]:
        if any(len(group) > 1 for group in groups):
            return [self._bind_several(data, group) for group in groups]
        names = [name for (name,) in groups]
        whole_fit, by_level = _core.LearnerSpec(), _core.LearnerSpec(by_level=True)
        return [
            Bound.on(name, margin, by_level if data.features[name].is_factor else whole_fit)
            for name, margin in zip(names, self._margins(data, names), strict=True)
        ]

    def _margins(self, data: TrainingFeatures, names: Sequence[str]) -> list[_core.Margin]:
        kind = _core.AxisKind.polynomial
        return data.margins(names, _core.AxisShape(kind, self.degree, intercept=self.intercept))

    def _bind_several(self, data: TrainingFeatures, group: tuple[str, ...]) -> Bound:
        names = self._numeric_features(data, group)
        shapes = [margin.axis.shape for margin in self._margins(data, names)]
        powers = Powers(
            int(self.degree),
            bool(self.intercept),
            tuple(shape.center for shape in shapes),
            tuple(shape.scale for shape in shapes),
            tuple(shape.missing for shape in shapes),
        )
        return Bound.dense(data, names, powers, _core.LearnerSpec())
