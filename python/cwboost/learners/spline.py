"""P-splines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice, flag, number
from cwboost.base.typing import Floats
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan, check_basis, check_smoothing
from cwboost.model.terms import TermKind

DEFAULT_DF = 4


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
        Degrees of freedom, tr(2S − S'S), to have in place of `penalty`. With neither, `df` is 4,
        so that all splines compete fairly; in an estimator's `terms` it then tunes itself.
    knots
        `"uniform"`, `"quantile"` or `"auto"`: uniform, unless a twentieth of the range holds over
        a third of the distinct values, and then their quantiles.
    by
        A numeric column that multiplies the curve, or a factor with one curve for each level.
        Each curve has `df` degrees of freedom, on average.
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
    penalty: float | None = None
    differences: int = 2
    df: float | None = None
    knots: str = "auto"
    by: str | int | None = None
    cyclic: tuple[float, float] | None = None
    monotone: int | None = None
    centered: bool = False
    extrapolate: str = "constant"

    def __post_init__(self) -> None:
        check_basis(self.degree, self.n_knots, self.differences)
        choice("knots", self.knots, ("auto", "uniform", "quantile"))
        choice("extrapolate", self.extrapolate, ("constant", "linear"))
        flag("centered", self.centered)
        if self.monotone not in (None, 1, -1) or isinstance(self.monotone, bool):
            raise ValueError(f"monotone must be 1, -1 or None, not {self.monotone!r}.")
        if self.cyclic is not None:
            if np.shape(self.cyclic) != (2,):
                raise ValueError(
                    f"cyclic must be the ends of a period, such as (0, 24), not {self.cyclic!r}."
                )
            number(
                "The end of cyclic", self.cyclic[1], number("The start of cyclic", self.cyclic[0])
            )
        self._check_combination()
        check_smoothing(0 if self.penalty is None else self.penalty, self.df, self.unpenalised)

    def _check_combination(self) -> None:
        cyclic, monotone = self.cyclic is not None, self.monotone is not None
        conflicts = {
            "A cyclic curve cannot be monotone": cyclic and monotone,
            'A cyclic curve has no ends for extrapolate="linear"': (
                cyclic and self.extrapolate == "linear"
            ),
            'A cyclic curve cannot have knots="quantile"': cyclic and self.knots == "quantile",
            "A centered curve cannot be monotone": self.centered and monotone,
            "A centered curve needs a degree of 1 or more": self.centered and self.degree == 0,
            "A curve with by cannot be monotone": self.by is not None and monotone,
        }
        for conflict, found in conflicts.items():
            if found:
                raise ValueError(f"{conflict}. Drop one of the two options.")

    @property
    def unpenalised(self) -> int:
        """The dimension of the curves that the penalty leaves free."""
        if self.cyclic is not None:
            return min(self.differences, 1) - self.centered
        return self.differences - 2 * self.centered

    @property
    def _df(self) -> float | None:
        if self.df is None and self.penalty is None:
            return max(DEFAULT_DF, self.unpenalised + 1)
        return self.df

    @property
    def other_features(self) -> tuple[str | int, ...]:
        return () if self.by is None else (self.by,)

    def unpenalised_df(self, plan: Plan) -> int | None:
        if self.df is not None or self.penalty is not None:
            return None
        curves = plan.inputs[0].axis.size if self.by is not None else 1
        return curves * (0 if self.centered else self.unpenalised)

    def margins(self, data: TrainingFeatures, names: Sequence[str]) -> list[_core.Margin]:
        shape = _core.AxisShape(
            _core.AxisKind.spline,
            degree=self.degree,
            breaks=[] if self.cyclic is None else list(self.cyclic),
            cyclic=self.cyclic is not None,
            extrapolate=self.extrapolate == "linear",
        )
        return data.margins(names, shape, _core.KnotRule[self.knots], self.n_knots)

    def _spec(self, axis: _core.Axis, curves: int = 1) -> _core.LearnerSpec:
        size, indicators = axis.curve_size, axis.size - axis.curve_size
        penalty = _core.difference_penalty(axis, self.differences)
        if curves > 1:
            penalty = _core.tensor_penalty(_core.Banded(np.zeros((1, curves))), penalty)
        excluded: Floats = np.empty((0, 0))
        if self.centered:
            if curves * axis.size > _core.MAX_DENSE_COLUMNS:
                raise ValueError(
                    f"{curves:,} centered curves of {axis.size} coefficients are beyond the limit "
                    f"of {_core.MAX_DENSE_COLUMNS:,} in all. Use fewer knots or levels."
                )
            # The constant, the line and the effects of special codes and of being missing.
            parts: list[Any] = [np.arange(axis.size) < size, np.eye(axis.size, indicators, -size)]
            parts += [axis.line()] if self.cyclic is None else []
            excluded = np.kron(np.eye(curves), np.column_stack(parts)).astype(float)
        return _core.LearnerSpec(
            penalty,
            self.penalty or 0,
            None if self._df is None else curves * (self._df + indicators * (not self.centered)),
            orthogonal_to=excluded,
            monotone=int(self.monotone or 0),
            ordered=size,
        )

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        names = self._single_features(data, groups, factor=False)
        margins = dict(zip(names, self.margins(data, names), strict=True))
        if self.by is not None:
            by = data.table.resolve(self.by, "feature")
            return [self._bind_by(data, by, name, margin) for name, margin in margins.items()]
        kind: TermKind = "nonlinear" if self.centered else "spline"
        shared: dict[tuple[int, int], _core.LearnerSpec] = {}
        plans = []
        for name, margin in margins.items():
            axis = margin.axis
            key = axis.size, axis.curve_size
            if self.centered or key not in shared:
                shared[key] = self._spec(axis)
            plans.append(Plan.on(kind, name, margin, shared[key]))
        return plans

    def _bind_by(self, data: TrainingFeatures, by: str, name: str, margin: _core.Margin) -> Plan:
        if by == name:
            raise ValueError(f"by must be another column than the feature {name!r}.")
        line = _core.AxisShape(_core.AxisKind.polynomial, 1, intercept=False)
        (outer,) = data.margins([by], line)
        return Plan.product(
            "varying", (by, name), (outer, margin), self._spec(margin.axis, outer.axis.size)
        )
