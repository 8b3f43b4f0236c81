"""P-splines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import _core
from .._checks import choice, flag, number, whole
from ..intake.training import TrainingFeatures
from .base import Baselearner, Bound, check_smoothing


@dataclass(frozen=True)
class BaselearnerPSpline(Baselearner):
    """B-splines with a penalty on the differences of neighbouring coefficients.

    Parameters
    ----------
    degree, n_knots
        The degree of the pieces, and the number of knots inside the feature's range.
    penalty, differences
        The weight λ of the penalty, and the order of its differences.
    df
        Degrees of freedom, tr(2S − S'S), to have in place of `penalty`.
    knots
        `"uniform"`, `"quantile"` or `"auto"`: uniform, unless a twentieth of the range holds over
        a third of the distinct values, and then their quantiles.
    by
        A numeric column that multiplies the curve, or a factor with one curve for each level.
    cyclic
        The two ends of a period, such as `(0, 24)`, which are one point.
    monotone
        `1` to rise or `-1` to fall.
    centered
        Leave out the constant and the line, so that only the non-linear part remains.
    extrapolate
        Beyond the training range, `"constant"` holds the last value and `"linear"` the last slope.
    """

    degree: int = 3
    n_knots: int = 20
    penalty: float = 2
    differences: int = 2
    df: float | None = None
    knots: str = "auto"
    by: str | int | None = None
    cyclic: tuple[float, float] | None = None
    monotone: int | None = None
    centered: bool = False
    extrapolate: str = "constant"

    def __post_init__(self) -> None:
        whole("degree", self.degree, 0, _core.MAX_DEGREE)
        whole("n_knots", self.n_knots, 0, _core.MAX_KNOTS)
        whole("differences", self.differences, 0, _core.MAX_DEGREE)
        check_smoothing(self.penalty, self.df)
        choice("knots", self.knots, ("auto", "uniform", "quantile"))
        choice("extrapolate", self.extrapolate, ("constant", "linear"))
        flag("centered", self.centered)
        if self.monotone not in (None, 1, -1):
            raise ValueError(f"monotone must be 1, -1 or None, not {self.monotone!r}.")
        if self.cyclic is not None:
            if np.shape(self.cyclic) != (2,):
                raise ValueError(
                    f"cyclic must be the ends of a period, such as (0, 24), not {self.cyclic!r}."
                )
            number(
                "The end of cyclic", self.cyclic[1], number("The start of cyclic", self.cyclic[0])
            )

    def _margins(self, data: TrainingFeatures, names: Sequence[str]) -> list[_core.Margin]:
        shape = _core.AxisShape(
            _core.AxisKind.spline,
            degree=self.degree,
            breaks=[] if self.cyclic is None else list(self.cyclic),
            cyclic=self.cyclic is not None,
            extrapolate=self.extrapolate == "linear",
        )
        return data.margins(names, shape, _core.KnotRule[self.knots], self.n_knots)

    def _spec(self, axis: _core.Axis) -> _core.LearnerSpec:
        curve = axis.size - axis.missing
        excluded = np.empty((0, 0))
        if self.centered:
            # The constant, the line and the effect of being missing.
            present = np.arange(axis.size) < curve
            excluded = np.column_stack([present, axis.line(), ~present])[:, : 2 + axis.missing]
        return _core.LearnerSpec(
            _core.difference_penalty(axis, self.differences),
            self.penalty,
            None if self.df is None else self.df + (axis.missing and not self.centered),
            orthogonal_to=excluded,
            monotone=self.monotone or 0,
            ordered=curve,
        )

    def _bind(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Bound]:
        names = self._single_features(data, groups, factor=False)
        shared: dict[tuple[int, bool], _core.LearnerSpec] = {}
        bound = []
        for name, margin in zip(names, self._margins(data, names), strict=True):
            key = margin.axis.size, margin.axis.missing
            if self.centered or key not in shared:
                shared[key] = self._spec(margin.axis)
            bound.append(Bound.on(name, margin, shared[key]))
        return bound
