"""The containers in which data arrives."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cwboost.base.typing import Data
from cwboost.data.containers.base import Container, is_plain
from cwboost.data.containers.frames import Frame, OtherFrame, Records, decoded
from cwboost.data.containers.matrices import Matrix, SparseMatrix

__all__ = ["Container", "Records", "container_of", "decoded"]


def _from_array(data: Data) -> Container:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float if is_plain(data.dtype) else object), np.nan)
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
    return Matrix(matrix) if is_plain(matrix.dtype) else Frame(pd.DataFrame(matrix), named=False)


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
