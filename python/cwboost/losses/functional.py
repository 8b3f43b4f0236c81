"""The loss for curves as targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice, whole
from cwboost.base.typing import Floats, Labels
from cwboost.data.curves import check_grid_length, grid_axis, read_grid, trapezoid_weights
from cwboost.data.targets import read_numbers
from cwboost.losses.base import Loss, TargetColumns


@dataclass(frozen=True, repr=False)
class LossFunctional(Loss):
    """½ ∫ (y(t) − f(t))² dt, for a target that is a curve with a column for each point.

    Every effect becomes a spline in t, and predictions have a column for each point.

    Parameters
    ----------
    grid
        The increasing t of the target's columns.
    degree, n_knots
        The spline in t. Fewer knots give smoother curves.
    knots
        `"quantile"` puts as many of the grid's points between each two knots; `"uniform"` spaces
        the knots evenly in t.
    """

    name = "functional"
    target_kind = "curve"
    grid: Sequence[float]
    degree: int = 3
    n_knots: int = 10
    knots: str = "quantile"

    def __post_init__(self) -> None:
        object.__setattr__(self, "grid", read_grid(self.grid))
        whole("degree", self.degree, 0, _core.MAX_DEGREE)
        whole("n_knots", self.n_knots, 0, _core.MAX_KNOTS)
        choice("knots", self.knots, ("quantile", "uniform"))

    def __repr__(self) -> str:
        grid = f"{len(self.grid)} points from {self.grid[0]:g} to {self.grid[-1]:g}"
        spline = f"degree={self.degree}, n_knots={self.n_knots}, knots={self.knots!r}"
        return f"LossFunctional(<{grid}>, {spline})"

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.functional_loss(_basis(self), trapezoid_weights(np.array(self.grid)))

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        check_grid_length(self.grid, len(columns))
        return np.column_stack([read_numbers(c, "target", name) for name, c in columns.items()])

    def present(self, scores: Floats) -> Floats:
        curves: Floats = np.einsum("ik,tk->it", scores, _basis(self))
        return curves


@lru_cache(maxsize=16)
def _basis(loss: LossFunctional) -> Floats:
    """Orthonormal splines at the grid, in which the integral is a plain sum of squares.

    Gram–Schmidt gives the same functions on every machine, as saved scores need; eigenvectors
    would not.
    """
    grid = np.array(loss.grid)
    root = np.sqrt(trapezoid_weights(grid))
    axis = grid_axis(grid, loss.degree, loss.n_knots, uniform=loss.knots == "uniform")
    splines = root[:, None] * axis.evaluate(grid)
    found = np.empty((len(grid), 0))
    for spline in splines.T:
        rest = spline - found @ (found.T @ spline)
        rest -= found @ (found.T @ rest)
        if np.linalg.norm(rest) > 1e-6 * np.linalg.norm(spline):
            found = np.column_stack([found, rest / np.linalg.norm(rest)])
    basis: Floats = found / root[:, None]
    return basis
