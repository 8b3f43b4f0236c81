"""The containers in which data arrives. Each lends its columns by position, when asked for them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Data, Floats, Integers

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_PLAIN_KINDS = "fiub"
#: From this many rows, a frame's columns are borrowed one by one rather than copied together.
_LONG = 10_000


class Container(ABC):
    shape: tuple[int, int]
    #: The columns' names. An array has none.
    names: Sequence[Any] | None = None

    @property
    @abstractmethod
    def data(self) -> Any:
        """All of it, as a pandas frame, an array or a sparse array."""

    @abstractmethod
    def series(self, j: int) -> pd.Series[Any]: ...

    @abstractmethod
    def take(self, rows: Integers | None) -> Container:
        """A copy of some rows, or of all."""

    @property
    def index(self) -> pd.Index[Any]:
        return pd.RangeIndex(self.shape[0])

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.data)

    def numbers(self, positions: Sequence[int]) -> dict[int, Floats]:
        """Those of the columns that are plain numbers, perhaps in the caller's own memory."""
        columns = {j: self.series(j) for j in positions}
        return {j: _floats(c.to_numpy()) for j, c in columns.items() if _is_plain(c.dtype)}

    def cells(self, positions: list[int]) -> Sequence[Any] | None:
        """The rows of those columns as Python values, if that is quick for a few rows."""
        return None

    def sparse(self) -> tuple[list[int], csc_array[Any]] | None:
        """The positions of the sparse columns, and their stored values."""
        return None


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in _PLAIN_KINDS


def _floats(values: Any) -> Floats:
    return np.require(values, float, ["A", "E"])


def decoded(column: pd.Series[Any]) -> pd.Series[Any]:
    """An Arrow dictionary as a categorical, and a sparse column as a dense one."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return pd.Series(np.asarray(column.array), column.index, name=column.name)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        values = column.array.__arrow_array__()
        return pd.Series(_from_dictionary(values), column.index, name=column.name)
    return column


def _from_dictionary(values: Any) -> Any:
    """Unless it is marked as ordered, a dictionary's order is an accident of how it was built."""
    if values.type.ordered:
        return values.to_pandas().array
    return pd.Categorical(values.cast(values.type.value_type).to_pandas())


class Frame(Container):
    def __init__(self, frame: pd.DataFrame, named: bool = True) -> None:
        self._frame, self.shape = frame, frame.shape
        self.names = frame.columns.tolist() if named else None

    @property
    def data(self) -> pd.DataFrame:
        return self._frame

    @property
    def index(self) -> pd.Index[Any]:
        return self._frame.index

    @cached_property
    def _dtypes(self) -> list[Any]:
        return self._frame.dtypes.tolist()

    def _select(self, positions: list[int]) -> pd.DataFrame:
        whole = positions == list(range(self.shape[1]))
        return self._frame if whole else self._frame.take(positions, 1)

    def series(self, j: int) -> pd.Series[Any]:
        return decoded(self._frame.iloc[:, j])

    def take(self, rows: Integers | None) -> Container:
        if rows is not None and any(isinstance(dtype, pd.SparseDtype) for dtype in self._dtypes):
            return _SparseFrameRows(self.take(None), rows)
        taken = self._frame.copy() if rows is None else self._frame.take(rows)
        return Frame(taken, self.names is not None)

    def numbers(self, positions: Sequence[int]) -> dict[int, Floats]:
        plain = [j for j in positions if _is_plain(self._dtypes[j])]
        if self.shape[0] >= _LONG or len(plain) <= 3:
            return super().numbers(plain)
        return dict(zip(plain, _floats(self._select(plain).to_numpy(float)).T, strict=True))

    def cells(self, positions: list[int]) -> Sequence[Any]:
        rows: list[Any] = self._select(positions).to_numpy(object).tolist()
        return rows

    def sparse(self) -> tuple[list[int], csc_array[Any]] | None:
        positions = [
            j
            for j, dtype in enumerate(self._dtypes)
            if isinstance(dtype, pd.SparseDtype) and _is_plain(dtype.subtype)
        ]
        if not positions:
            return None
        from scipy.sparse import csc_array

        columns: Any = self._select(positions)
        return positions, csc_array(columns.sparse.to_coo(), dtype=float)


class _SparseFrameRows(Container):
    """Some rows of a frame with sparse columns, which pandas takes as slowly as dense ones."""

    def __init__(self, whole: Container, rows: Integers) -> None:
        self._whole, self._rows = whole, rows
        self.names, self.shape = whole.names, (len(rows), whole.shape[1])

    @cached_property
    def data(self) -> pd.DataFrame:
        return self._whole.frame().take(self._rows)

    @property
    def index(self) -> pd.Index[Any]:
        return self._whole.index[self._rows]

    def series(self, j: int) -> pd.Series[Any]:
        return self._whole.series(j).iloc[self._rows]

    def take(self, rows: Integers | None) -> Container:
        return self if rows is None else _SparseFrameRows(self._whole, self._rows[rows])

    def sparse(self) -> tuple[list[int], csc_array[Any]] | None:
        found = self._whole.sparse()
        return found and (found[0], found[1][self._rows])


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
        return {j: _floats(self._matrix[:, j]) for j in positions}

    def cells(self, positions: list[int]) -> Sequence[Any]:
        rows: list[Any] = self._matrix.take(positions, 1).tolist()
        return rows


class SparseMatrix(Container):
    def __init__(self, matrix: Any) -> None:
        from scipy.sparse import csc_array

        if matrix.dtype.kind not in _PLAIN_KINDS:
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


class _Converted(Container):
    """Columns that become pandas series one by one."""

    names: Sequence[Any]

    @cached_property
    def data(self) -> pd.DataFrame:
        columns = {name: self.series(j) for j, name in enumerate(self.names)}
        return pd.DataFrame(columns, pd.RangeIndex(self.shape[0]), copy=False)


class Records(_Converted):
    """A dict for each row. A key that only some rows lack is missing there."""

    def __init__(self, records: Sequence[Mapping[Any, Any]]) -> None:
        self._records = records
        keys = records[0] if len(records) == 1 else {key: 0 for row in records for key in row}
        self.names = list(keys)
        self.shape = len(records), len(self.names)

    def series(self, j: int) -> pd.Series[Any]:
        name = self.names[j]
        values = [row.get(name) for row in self._records]
        return pd.Series(values, dtype=object, name=name).infer_objects()

    def take(self, rows: Integers | None) -> Container:
        return Frame(self.data).take(rows)

    def cells(self, positions: list[int]) -> Sequence[Any]:
        names = [self.names[j] for j in positions]
        return [list(map(row.get, names)) for row in self._records]


class OtherFrame(_Converted):
    """A narwhals frame, around one of polars, Arrow or another library."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.names, self.shape = frame, frame.columns, frame.shape

    def series(self, j: int) -> pd.Series[Any]:
        name = self.names[j]
        values = self._values(self._frame.get_column(name))
        dtype = object if values.dtype == object else None  # spares a conversion of text
        return pd.Series(values, dtype=dtype, name=name, copy=False)

    def numbers(self, positions: Sequence[int]) -> dict[int, Floats]:
        import narwhals.stable.v2 as nw

        columns = {j: self._frame.get_column(self.names[j]) for j in positions}
        plain = nw.Float64, nw.Float32, nw.Int64, nw.Int32
        return {j: _floats(c.to_numpy()) for j, c in columns.items() if c.dtype in plain}

    def cells(self, positions: list[int]) -> Sequence[Any]:
        rows: list[Any] = self._frame.select([self.names[j] for j in positions]).rows()
        return rows

    @staticmethod
    def _values(column: Any) -> Any:
        import narwhals.stable.v2 as nw

        dtype = column.dtype
        if isinstance(dtype, nw.Enum):
            return pd.Categorical(column.to_numpy(), dtype.categories, ordered=True)
        if isinstance(dtype, nw.Categorical):
            if column.implementation.is_pyarrow():
                return _from_dictionary(column.to_native())
            return pd.Categorical(column.to_numpy())
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            return pd.to_datetime(column.to_numpy(), utc=True)
        if isinstance(dtype, nw.Int128 | nw.UInt128) or dtype.is_nested():
            return pd.Series(column.to_list(), dtype=object)
        return column.to_numpy()

    def take(self, rows: Integers | None) -> OtherFrame:
        return OtherFrame(self._frame[np.arange(self.shape[0]) if rows is None else rows])


def _from_array(data: Data) -> Container:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float if _is_plain(data.dtype) else object), np.nan)
    sparse = hasattr(data, "tocsc")
    matrix = data if sparse else np.asarray(data)
    if matrix.dtype.kind in "US" and not isinstance(data, np.ndarray):
        matrix = np.asarray(data, dtype=object)  # or the numbers in mixed rows would become text
    if matrix.ndim != 2:
        raise ValueError(
            f"Expected a data frame or a 2-D array, not {type(data).__name__} of shape "
            f"{matrix.shape}. Reshape your data: array.reshape(-1, 1) is a single feature."
        )
    if sparse:
        return SparseMatrix(matrix)
    return Matrix(matrix) if _is_plain(matrix.dtype) else Frame(pd.DataFrame(matrix), named=False)


def container_of(data: Data) -> Container:
    if isinstance(data, pd.DataFrame):
        return Frame(data)
    if isinstance(data, np.ndarray) or hasattr(data, "tocsc"):
        return _from_array(data)
    if isinstance(data, Mapping):
        # One row, unless it holds a column under each name.
        columns = len(data) > 0 and all(map(pd.api.types.is_list_like, data.values()))
        return Frame(pd.DataFrame(dict(data))) if columns else Records([data])
    if isinstance(data, list | tuple):
        named = len(data) > 0 and all(isinstance(row, Mapping) for row in data)
        return Records(data) if named else _from_array(data)
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("Lazy frames are not supported here. Collect or compute the frame first.")
    return OtherFrame(frame) if isinstance(frame, nw.DataFrame) else _from_array(data)
