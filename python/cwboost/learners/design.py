"""A user's own design and penalty."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.data.training import TrainingFeatures, levels_shape
from cwboost.data.values import label_of
from cwboost.learners.base import Baselearner, Plan, check_smoothing
from cwboost.model.transforms import UserDesign, call_design, complete_rows, dense_matrix


@dataclass(frozen=True, eq=False)
class BaselearnerDesign(Baselearner):
    """Penalised least squares on your own basis.

    On a factor its coefficients are shown as each level's effect, and the model can be saved.

    Parameters
    ----------
    design
        A function from the feature's values to a matrix with a row for each. It gets a factor's
        labels as text, and several numeric features as a matrix. For a factor it may also be a
        data frame with a row for each label.
    penalty_matrix
        Symmetric and positive semi-definite, with a row for each column of the design. A data
        frame is matched to a design frame by name. With `df` alone it is the identity.
    df
        Degrees of freedom, reached by scaling the penalty. With None it is used as it is.
    """

    design: Callable[[Any], Any] | pd.DataFrame
    penalty_matrix: Any = None
    df: float | None = None

    def __post_init__(self) -> None:
        if not (callable(self.design) or isinstance(self.design, pd.DataFrame)):
            raise TypeError(
                "design must be a function of the feature, or a data frame with a row for each "
                f"level, so that new data can be predicted. It is a {type(self.design).__name__}."
            )
        check_smoothing(0, self.df)

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        return [
            self._bind_factor(data, data.features[group[0]])
            if len(group) == 1 and data.features[group[0]].is_factor
            else self._bind_numbers(data, group)
            for group in groups
        ]

    def _bind_factor(self, data: TrainingFeatures, feature: Feature) -> Plan:
        """The rows stay codes, and the design is a map on the side of the coefficients."""
        function = self.design if callable(self.design) else self._look_up
        table = call_design(function, np.array(feature.levels, object))
        span = linalg.block_diag(table, np.eye(int(feature.missing)))
        (margin,) = data.margins([feature.name], levels_shape(1))
        return Plan.on(
            "design", feature.name, margin, self._spec(table.shape[1], feature.missing, span)
        )

    def _look_up(self, labels: Any) -> pd.DataFrame:
        assert isinstance(self.design, pd.DataFrame)
        table = self.design.rename(index=label_of)
        if table.index.has_duplicates:
            twice = table.index[table.index.duplicated()]
            raise ValueError(f"The design has several rows for the levels {listed(twice)}.")
        if absent := [label for label in labels if label not in table.index]:
            raise ValueError(f"The design has no row for the levels {listed(absent)}.")
        return table.loc[list(labels)]

    def _bind_numbers(self, data: TrainingFeatures, group: tuple[str, ...]) -> Plan:
        if not callable(self.design):
            raise ValueError(
                f"A design that is a data frame needs one factor, not {listed(group)}. "
                'Give it the "category" dtype, or pass a function.'
            )
        names = self._numeric_features(data, group, positional=True)
        values = complete_rows([data.columns[name] for name in names])
        if not len(values):
            raise ValueError(f"No row has a value for each of {listed(names)}.")
        design = call_design(self.design, values)
        # A function that learns from its input, such as its range, would mispredict new data.
        half = (len(values) + 1) // 2
        for rows in (slice(1), slice(half)):
            again = call_design(self.design, values[rows], design.shape[1])
            if (np.abs(again - design[rows]) > 1e-9 * np.abs(design).max(axis=0)).any():
                raise ValueError(
                    "The design of a row must not depend on the other rows. Fix any centre, "
                    "scale or knots outside the function."
                )
        missing = len(values) < data.table.rows
        transform = UserDesign(self.design, design.shape[1], missing)
        return Plan.dense("design", data, names, transform, self._spec(design.shape[1], missing))

    def _spec(self, count: int, missing: bool, span: Floats | None = None) -> _core.LearnerSpec:
        if count > _core.MAX_DENSE_COLUMNS:
            raise ValueError(
                f"The design has {count:,} columns; the limit is {_core.MAX_DENSE_COLUMNS:,}."
            )
        penalty = _core.Banded.from_dense(np.pad(self._penalty(count), (0, int(missing))))
        df = None if self.df is None else self.df + missing
        return _core.LearnerSpec(penalty, 1, df, span=np.empty((0, 0)) if span is None else span)

    def _penalty(self, count: int) -> Floats:
        given = self.penalty_matrix
        if given is None:
            return np.eye(count) * (self.df is not None)
        if isinstance(given, pd.DataFrame):
            names = self.design.columns if isinstance(self.design, pd.DataFrame) else given.columns
            if not set(names) == set(given.index) == set(given.columns):
                raise ValueError(f"penalty_matrix needs the rows and columns {listed(names)}.")
            given = given.loc[names, names]
        matrix = dense_matrix(given)
        if matrix.shape != (count, count) or not np.isfinite(matrix).all():
            raise ValueError(
                f"penalty_matrix must be finite and {count} × {count}, as the design has {count} "
                f"columns. Its shape is {matrix.shape}."
            )
        rounding = 1e-10 * np.abs(matrix).max()
        eigenvalues = linalg.eigvalsh(matrix)
        if np.abs(matrix - matrix.T).max() > rounding or eigenvalues[0] < -rounding:
            raise ValueError("penalty_matrix must be symmetric and positive semi-definite.")
        check_smoothing(0, self.df, int((eigenvalues <= 1e-3 * rounding).sum()))
        return matrix
