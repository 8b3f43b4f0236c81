"""One view of frames, arrays, sparse matrices and dicts."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from cwboost.base.checks import listed, unknown
from cwboost.base.typing import Data, Floats, Integers, Name
from cwboost.data.containers import Container, container_of
from cwboost.data.headers import explain_absent
from cwboost.data.rows import RowError

if TYPE_CHECKING:
    from scipy.sparse import csc_array

#: Plain numbers come as an array, which may be the caller's own memory; all else as a series.
RawColumn: TypeAlias = "Floats | pd.Series[Any]"


def is_dask(X: Data) -> bool:
    return hasattr(X, "__dask_graph__")


@lru_cache(maxsize=8)
def _array_positions(width: int) -> Mapping[str, int]:
    return {f"x{j}": j for j in range(width)}


def _positions(names: Sequence[Any]) -> Mapping[str, int]:
    positions = {str(name): j for j, name in enumerate(names)}
    if len(positions) < len(names):
        repeated = [name for name, count in Counter(map(str, names)).items() if count > 1]
        raise ValueError(f"The data has duplicate column names: {listed(repeated)}. Rename them.")
    return positions


class Table:
    """Columns by name, each read only when asked for.

    Those of an array are named x0, x1, … unless `names` are given.
    """

    def __init__(self, data: Data, names: Sequence[str] | None = None) -> None:
        self.container: Container = container_of(data)
        self.is_array = self.container.names is None
        self.rows, width = self.container.shape
        #: If it was taken from another table, each row's position in the one that the user passed.
        self.origin: Integers | None = None
        names = self.container.names if names is None else names
        self.positions = _array_positions(width) if names is None else _positions(names)

    @property
    def data(self) -> Any:
        """All of it, as a pandas frame, an array or a sparse array."""
        return self.container.data

    @property
    def names(self) -> list[str]:
        return list(self.positions)

    @property
    def index(self) -> pd.Index[Any]:
        return self.container.index

    @property
    def array_widths(self) -> tuple[int, ...]:
        """The width that new arrays must have, if this is an array."""
        return (len(self.positions),) if self.is_array else ()

    @cached_property
    def _sparse(self) -> tuple[list[int], csc_array[Any]] | None:
        return self.container.sparse()

    @property
    def sparse(self) -> csc_array[Any] | None:
        """The values that the columns `sparse_names` store, for screening. Never change it.

        A pandas column's fill value counts as 0 here; `columns` gives the true values. Stored
        values may be NaN.
        """
        return self._sparse[1] if self._sparse else None

    @property
    def sparse_names(self) -> list[str]:
        names = self.names
        return [names[j] for j in self._sparse[0]] if self._sparse else []

    def resolve(self, name: Name, what: str = "column") -> str:
        if self.is_array and isinstance(name, int | np.integer):
            width = len(self.positions)
            name = self.names[name] if -width <= name < width else name
        if str(name) not in self.positions:
            error = unknown(what, name, self.positions)
            cause = self.why_absent(str(name))
            raise ValueError(f"Unknown {what} {name!r}. {cause}") if cause else error
        return str(name)

    def why_absent(self, name: str) -> str | None:
        """How the file was misread, if that shows why there is no such column."""
        return None if self.is_array else explain_absent(name, self.container)

    def take(self, rows: Integers | None = None) -> Table:
        """A copy of some rows, or of all."""
        table = copy.copy(self)
        vars(table).pop("_sparse", None)
        table.container = self.container.take(rows)
        if rows is not None:
            table.rows = len(rows)
            table.origin = rows if self.origin is None else self.origin[rows]
        return table

    @contextmanager
    def numbered(self) -> Iterator[None]:
        """Let errors about this table's rows count them as the user does."""
        try:
            yield
        except RowError as error:
            if self.origin is not None:
                before, row, after = error.args
                error.args = before, self.origin[row], after
            raise

    def frame_with(self, extra: Mapping[str, Any]) -> pd.DataFrame:
        """A frame under this table's names, with the `extra` columns after its own."""
        frame = self.container.frame().set_axis(self.names, axis=1)
        return pd.concat([frame, pd.DataFrame(extra, frame.index)], axis=1) if extra else frame

    def series(self, name: str) -> pd.Series[Any]:
        return self.container.series(self.positions[name])

    def columns(self, names: Sequence[str]) -> list[RawColumn]:
        """The columns, dense."""
        positions = [self.positions[name] for name in names]
        numbers = self.container.numbers(positions)
        return [numbers[j] if j in numbers else self.container.series(j) for j in positions]
