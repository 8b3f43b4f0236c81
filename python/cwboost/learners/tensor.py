"""Surfaces of two features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

from cwboost import _core
from cwboost.base.checks import listed, unknown
from cwboost.base.typing import Name
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan, check_smoothing
from cwboost.learners.spline import BaselearnerPSpline


@dataclass(frozen=True)
class BaselearnerTensor(Baselearner):
    """The products of two features' bases, with the penalty λ(K₁⊗I + I⊗K₂).

    A numeric feature brings a P-spline, and a factor its levels with a ridge penalty.

    Parameters
    ----------
    degree, n_knots, differences, knots
        The spline of each numeric feature, as for `BaselearnerPSpline`.
    df
        Degrees of freedom of the whole surface. With None, `penalty` is used.
    penalty
        The weight λ.
    cyclic
        The periods of cyclic features by name, such as `{"hour": (0, 24)}`.
    """

    needs_every_feature = True

    degree: int = 3
    n_knots: int = 10
    penalty: float = 2
    differences: int = 2
    df: float | None = 6
    knots: str = "auto"
    cyclic: Mapping[Name, tuple[float, float]] | None = None

    def __post_init__(self) -> None:
        check_smoothing(self.penalty, self.df)
        if not isinstance(self.cyclic, Mapping | None):
            raise TypeError(f"cyclic must map features to periods, not be {self.cyclic!r}.")
        for period in (None, *(self.cyclic or {}).values()):
            self._spline(period)

    def _spline(self, period: tuple[float, float] | None) -> BaselearnerPSpline:
        knots = self.knots if period is None else "uniform"
        return BaselearnerPSpline(
            self.degree, self.n_knots, differences=self.differences, knots=knots, cyclic=period
        )

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        return [self._bind_pair(data, group) for group in groups]

    def unpenalised_df(self, plan: Plan) -> int | None:
        default = BaselearnerTensor()
        return (
            self.differences**2
            if (self.df, self.penalty) == (default.df, default.penalty)
            else None
        )

    def _bind_pair(self, data: TrainingFeatures, pair: tuple[str, ...]) -> Plan:
        if len(pair) != 2:
            raise ValueError(f"BaselearnerTensor takes two features, not {listed(pair)}.")
        numeric = [name for name in pair if not data.features[name].is_factor]
        periods = {data.table.resolve(n, "feature"): p for n, p in (self.cyclic or {}).items()}
        for name in periods.keys() - numeric:
            raise unknown("cyclic feature", name, numeric)
        # With a factor outermost, the matrices are block diagonal.
        names = sorted(pair, key=numeric.__contains__)
        margins, penalties, free = [], [], []
        for name in names:
            spline = self._spline(periods.get(name))
            (margin,) = spline.margins(data, [name])
            order = self.differences if name in numeric else 0
            margins.append(margin)
            penalties.append(_core.difference_penalty(margin.axis, order))
            free.append(spline.unpenalised if name in numeric else 0)
        check_smoothing(self.penalty, self.df, prod(free))
        # The effects of being missing come on top of `df`.
        of_missing = prod(
            f + m.axis.size - m.axis.curve_size for f, m in zip(free, margins, strict=True)
        )
        df = None if self.df is None else self.df + of_missing - prod(free)
        spec = _core.LearnerSpec(_core.tensor_penalty(*penalties), self.penalty, df)
        return Plan.product("interaction", names, margins, spec)
