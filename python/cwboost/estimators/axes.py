"""The bases that the estimators give each feature."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _core
from ..intake.features import Feature
from ..intake.training import TrainingFeatures
from ..model.terms import Input

#: The inputs of a term: none for the intercept, one for a main effect, two for a pair.
Block = tuple[Input, ...]
_BROKEN_LINE = _core.AxisShape(_core.AxisKind.spline, degree=1)


class Axes:
    """Features on broken-line or level axes, each built once."""

    def __init__(self, data: TrainingFeatures, total_weight: float) -> None:
        self.data = data
        self.total_weight = total_weight
        self.margins: dict[Input, _core.Margin] = {}
        self._inputs: dict[tuple[str, int], Input] = {}

    def feature(self, name: str) -> Feature:
        return self.data.features[name]

    def inputs(self, names: Sequence[str], knots: int) -> list[Input]:
        """Each feature with at most so many knots, the ends included; a factor on its levels."""
        keys = [(name, 0 if self.feature(name).is_factor else knots) for name in names]
        fresh = [key for key in dict.fromkeys(keys) if key not in self._inputs]
        rule = _core.KnotRule.observed
        margins = self.data.margins([name for name, _ in fresh], _BROKEN_LINE, rule, knots - 2)
        for key, margin in zip(fresh, margins, strict=True):
            self._inputs[key] = part = Input(key[:1], margin.axis)
            self.margins[part] = margin
        return [self._inputs[key] for key in keys]
