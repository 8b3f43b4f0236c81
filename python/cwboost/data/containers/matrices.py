"""Arrays of plain numbers, dense and sparse."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Floats, Integers
from cwboost.data.containers.base import Container, as_floats, is_plain

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Matrix(Container):
    """An array of plain numbers."""

    def __init__(self, matrix: np.ndarray[Any, Any]) -> None:
        self._matrix, self.shape = matrix, matrix.shape

    @property
    def data(self) -> np.ndarray[Any, Any]:
        return self._matrix

    def series(self, j: int) -> pd.Series[Any]:
        column = self._matrix[:, j]
        return pd.Series(column.astype(column.dtype.newbyteorder("=")))

    def take(self, rows: Integers | None) -> Matrix:
        return Matrix(self._matrix.copy() if rows is None else self._matrix[rows])

    def numbers(self, positions: Sequence[int]) -> dict[int, Floats]:
        return {j: as_floats(self._matrix[:, j]) for j in positions}

    def cells(self, positions: list[int]) -> Sequence[Any]:
        rows: list[Any] = self._matrix.take(positions, 1).tolist()
        return rows


class SparseMatrix(Container):
    def __init__(self, matrix: Any) -> None:
        from scipy.sparse import csc_array

        if not is_plain(matrix.dtype):
            raise ValueError(f"Complex data not supported: the matrix has dtype {matrix.dtype}.")
        self._matrix, self.shape = csc_array(matrix, dtype=float), matrix.shape
        if not self._matrix.has_canonical_format:
            self._matrix = self._matrix.copy()  # it may share the caller's memory
            self._matrix.sum_duplicates()

    @property
    def data(self) -> csc_array[Any]:
        return self._matrix

    def _dense(self, j: int) -> Floats:
        column, stored = np.zeros(self.shape[0]), slice(*self._matrix.indptr[j : j + 2])
        column[self._matrix.indices[stored]] = self._matrix.data[stored]
        return column

    def series(self, j: int) -> pd.Series[Any]:
        return pd.Series(self._dense(j))

    def take(self, rows: Integers | None) -> SparseMatrix:
        return SparseMatrix(self._matrix.copy() if rows is None else self._matrix[rows])

    def frame(self) -> pd.DataFrame:
        # Column by column, as the frame's own `from_spmatrix` fills with NaN in some versions.
        columns = range(self.shape[1])
        return pd.DataFrame(
            {j: pd.arrays.SparseArray(self._dense(j), fill_value=0) for j in columns}
        )

    def numbers(self, positions: Sequence[int]) -> dict[int, Floats]:
        return {j: self._dense(j) for j in positions}

    def sparse(self) -> tuple[list[int], csc_array[Any]]:
        return list(range(self.shape[1])), self._matrix
