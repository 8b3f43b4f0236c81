"""Functions from several features to the columns of a dense design.

A NaN in their output stands for an unknown value, for which the engine takes the training mean.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cwboost import _core
from cwboost.base.checks import whole
from cwboost.base.typing import Floats
from cwboost.model.terms import power_change


def _check_fields(shape: tuple[int, ...], *fields: Any) -> None:
    if any(np.shape(field) != shape or not np.isfinite(field).all() for field in fields):
        raise ValueError("A transform needs finite numbers for each of its features.")


@dataclass(frozen=True)
class Powers:
    """The constant, each feature's powers, and an indicator for each that was ever missing."""

    degree: int
    intercept: bool
    centers: tuple[float, ...]
    scales: tuple[float, ...]
    missing: tuple[bool, ...]

    def __post_init__(self) -> None:
        whole("degree", self.degree, 1, _core.MAX_DEGREE)
        _check_fields((self.feature_count,), self.centers, self.scales, self.missing)
        if min(self.scales) <= 0:
            raise ValueError("A polynomial needs positive scales.")

    @property
    def feature_count(self) -> int:
        return len(self.centers)

    @property
    def width(self) -> int:
        return self.intercept + self.degree * self.feature_count + sum(self.missing)

    def __call__(self, columns: Sequence[Floats]) -> Floats:
        x = (np.column_stack(columns) - self.centers) / self.scales
        absent = np.isnan(x) & self.missing
        x[absent] = 0
        powers = np.repeat(x[:, :, None], self.degree, axis=2).cumprod(axis=2)
        powers = powers.reshape(len(x), self.degree * self.feature_count)
        constant = np.ones((len(x), int(self.intercept)))
        return np.hstack([constant, powers, absent[:, np.flatnonzero(self.missing)]])

    def own_scale(self, coefficients: Floats) -> Floats:
        result = coefficients.copy()
        indicator = self.width - sum(self.missing)
        for j, (center, scale) in enumerate(zip(self.centers, self.scales, strict=True)):
            own = slice(self.intercept + j * self.degree, self.intercept + (j + 1) * self.degree)
            changed = power_change(center, scale, self.degree)[:, 1:] @ coefficients[own]
            result[own] = changed[1:]
            result[: int(self.intercept)] += changed[0]
            if self.missing[j]:
                result[indicator] -= changed[0]
                indicator += 1
        return result


@dataclass(frozen=True)
class CurveScores:
    """The constant, and the integrals of a centred curve against each basis function."""

    grid: tuple[float, ...]
    quadrature: tuple[float, ...]
    #: The training mean at each point, which also stands in for a missing value.
    means: tuple[float, ...]
    #: A row for each point.
    basis: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        _check_fields((self.feature_count,), self.grid, self.quadrature, self.means)
        _check_fields((self.feature_count, self.width - 1), self.basis)

    @property
    def feature_count(self) -> int:
        return len(self.grid)

    @property
    def width(self) -> int:
        return 1 + np.shape(self.basis)[-1]

    def __call__(self, columns: Sequence[Floats]) -> Floats:
        curves = np.array(columns).T - self.means
        curves[np.isnan(curves)] = 0
        # A sparse product skips the basis's zeros, and its bits do not depend on the thread count.
        weighted = sparse.csr_array(np.transpose(self.basis) * self.quadrature)
        return np.column_stack([np.ones(len(curves)), (weighted @ curves.T).T])

    def own_scale(self, coefficients: Floats) -> Floats:
        """The constant, then the coefficient function at each point."""
        function = np.asarray(self.basis) @ coefficients[1:]
        constant = coefficients[0] - np.multiply(self.means, self.quadrature) @ function
        return np.vstack([constant, function])


@dataclass(frozen=True)
class UserDesign:
    """A user's function on the complete rows, and if any were missing, an indicator of the rest."""

    function: Callable[[Any], Any]
    count: int
    missing: bool

    def __call__(self, columns: Sequence[Floats]) -> Floats:
        complete = ~np.isnan(columns).any(axis=0)
        design = np.full((len(columns[0]), self.count), 0 if self.missing else np.nan, float)
        if complete.any():
            design[complete] = call_design(self.function, complete_rows(columns), self.count)
        return np.column_stack([design, ~complete]) if self.missing else design

    def own_scale(self, coefficients: Floats) -> Floats:
        return coefficients


def complete_rows(columns: Sequence[Floats]) -> Floats:
    """The rows without NaN: a vector for one feature, and else a matrix."""
    rows = np.column_stack(columns)[~np.isnan(columns).any(axis=0)]
    return rows[:, 0] if len(columns) == 1 else rows


def dense_matrix(matrix: Any) -> Floats:
    is_sparse: bool = sparse.issparse(matrix)
    return np.array(matrix.toarray() if is_sparse else matrix, np.float64)


def call_design(function: Callable[[Any], Any], values: Any, count: int | None = None) -> Floats:
    """The checked matrix that a user's function gives for the values."""
    design = dense_matrix(function(values.copy()))
    design = design[:, None] if design.ndim == 1 else design
    if design.ndim != 2 or design.shape != (len(values), count or design.shape[1] or 1):
        raise ValueError(
            f"The design must have a row for each of {len(values)} values and always the same "
            f"columns, but its shape is {design.shape}."
        )
    if not (finite := np.isfinite(design).all(axis=1)).all():
        raise ValueError(f"The design is NaN or infinite at {values[finite.argmin()]}.")
    return design
