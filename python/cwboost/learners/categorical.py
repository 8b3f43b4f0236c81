"""Ridge-penalised factors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import _core
from ..intake.training import TrainingFeatures, levels_shape
from .base import Baselearner, Bound, check_smoothing


@dataclass(frozen=True)
class BaselearnerCategorical(Baselearner):
    """All levels of a factor at once, shrunk towards zero like a random effect.

    Parameters
    ----------
    df
        Degrees of freedom, tr(2S − S'S). With None, `penalty` is used.
    penalty
        The ridge weight λ.
    """

    df: float | None = 4
    penalty: float = 0

    def __post_init__(self) -> None:
        check_smoothing(self.penalty, self.df)

    def _margins(self, data: TrainingFeatures, names: Sequence[str]) -> list[_core.Margin]:
        return data.margins(names, levels_shape(1))

    def _bind(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Bound]:
        names = self._single_features(data, groups, factor=True)
        return [
            Bound.on(
                name,
                m,
                _core.LearnerSpec(_core.difference_penalty(m.axis, 0), self.penalty, self.df),
            )
            for name, m in zip(names, self._margins(data, names), strict=True)
        ]
