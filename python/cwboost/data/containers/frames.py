"""Frames of pandas and of other libraries, and dicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Floats, Integers
from cwboost.data.containers.base import Container, as_floats, is_plain

if TYPE_CHECKING:
    from scipy.sparse import csc_array

#: From this many rows, a frame's columns are borrowed one by one rather than copied together.
_LONG = 10_000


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
        plain = [j for j in positions if is_plain(self._dtypes[j])]
        if self.shape[0] >= _LONG or len(plain) <= 3:
            return super().numbers(plain)
        return dict(zip(plain, as_floats(self._select(plain).to_numpy(float)).T, strict=True))

    def cells(self, positions: list[int]) -> Sequence[Any]:
        rows: list[Any] = self._select(positions).to_numpy(object).tolist()
        return rows

    def sparse(self) -> tuple[list[int], csc_array[Any]] | None:
        positions = [
            j
            for j, dtype in enumerate(self._dtypes)
            if isinstance(dtype, pd.SparseDtype) and is_plain(dtype.subtype)
        ]
        if not positions:
            return None
        from scipy.sparse import csc_array

        # The frame's own `to_coo` refuses fill values other than 0.
        arrays: list[Any] = [column.array for _, column in self._select(positions).items()]
        values = np.concatenate([array.sp_values for array in arrays], dtype=float)
        rows = np.concatenate([array.sp_index.indices for array in arrays])
        starts = np.cumsum([0, *(array.npoints for array in arrays)])
        return positions, csc_array((values, rows, starts), (self.shape[0], len(arrays)))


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
        return {j: as_floats(c.to_numpy()) for j, c in columns.items() if c.dtype in plain}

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
