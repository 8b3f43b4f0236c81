"""Curves as features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.data.curves import check_grid_length, grid_axis, read_grid, trapezoid_weights
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan, check_basis, check_smoothing, mean_of
from cwboost.model.transforms import CurveScores


@dataclass(frozen=True)
class BaselearnerFunctional(Baselearner):
    """A constant plus ∫ x(t) β(t) dt, for a curve x with a column for each point, and a smooth β.

    Its coefficients are shown as the constant, then β at each point.

    Parameters
    ----------
    grid
        The increasing t of the columns. By default they are evenly spaced from 0 to 1.
    degree, n_knots, differences
        The P-spline of β, as for `BaselearnerPSpline`.
    df
        Degrees of freedom, the constant included.
    """

    grid: Sequence[float] | None = None
    degree: int = 3
    n_knots: int = 20
    differences: int = 1
    df: float = 6

    def __post_init__(self) -> None:
        if self.grid is not None:
            object.__setattr__(self, "grid", read_grid(self.grid))
        check_basis(self.degree, self.n_knots, self.differences)
        check_smoothing(0, self.df, unpenalised=self.differences + 1)

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        return [self._bind_curve(data, group) for group in groups]

    def _bind_curve(self, data: TrainingFeatures, group: tuple[str, ...]) -> Plan:
        if len(group) < 2:
            raise ValueError(f"BaselearnerFunctional needs a list of columns, not {group[0]!r}.")
        grid = np.linspace(0, 1, len(group)) if self.grid is None else np.array(self.grid)
        check_grid_length(grid, len(group))
        names = self._numeric_features(data, group)
        varying = np.isin(group, names)
        axis = grid_axis(grid, self.degree, self.n_knots)
        transform = CurveScores(
            tuple(grid[varying].tolist()),
            tuple(trapezoid_weights(grid)[varying].tolist()),
            tuple(mean_of(data, name) for name in names),
            tuple(map(tuple, axis.evaluate(grid[varying]).tolist())),
        )
        differences = _core.difference_penalty(axis, self.differences).times(np.eye(axis.size))
        penalty = _core.Banded.from_dense(np.pad(differences, (1, 0)))
        return Plan.dense(
            "functional", data, names, transform, _core.LearnerSpec(penalty, df=self.df)
        )
