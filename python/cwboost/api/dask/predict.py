"""Lazy predictions for Dask collections."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import dask.array as da
import distributed
import pandas as pd

from cwboost.api.estimators.arguments import prediction_table
from cwboost.api.estimators.base import SelfTuning
from cwboost.api.model import Model
from cwboost.base.checks import DataWarning, gathered_notes
from cwboost.base.typing import Data, Labels
from cwboost.data.table import Table
from cwboost.fitting.dask.partitions import Partitions, header, located


def _predict(
    predict: Callable[[Model, Table], Labels], model: Model, names: list[str], block: Data
) -> Labels:
    return predict(model, Table(block, names))


def telling_client(predict_block: Callable[[Data], Labels], block: Data) -> Labels:
    """Predict on a worker, and warn the client of what the data holds."""
    with gathered_notes() as notes:
        predictions = predict_block(block)
    if notes:
        # An ordinary warning would stay in the worker's log.
        distributed.warn(" ".join(notes), DataWarning)
    return predictions


def block_predictor(
    estimator: SelfTuning, X: Any, predict: Callable[[Model, Table], Labels]
) -> Callable[[Data], Labels]:
    """A function of one of X's partitions. The columns are checked at once."""
    names = prediction_table(estimator, header(X)).names
    # A copy, which a later refit or rewind leaves alone. Dask supplies the parallelism.
    model = copy.copy(estimator.model_)
    model.n_jobs = 1
    return partial(_predict, predict, model, names)


def _with_index(
    predict_block: Callable[[Data], Labels],
    columns: list[Any] | None,
    block: pd.DataFrame,
    partition_info: Mapping[str, Any] | None = None,
) -> pd.Series[Any] | pd.DataFrame:
    values = located(partition_info["number"] if partition_info else 0, predict_block, block)
    if values.ndim == 1:
        return pd.Series(values, block.index, values.dtype)
    return pd.DataFrame(values, block.index, columns)


def lazy_predictions(
    X: Any, predict_block: Callable[[Data], Labels], columns: list[Any] | None = None
) -> Any:
    """For a Dask array an array. For a frame a series, or a frame of those `columns`, with X's
    index: after a merge or a shuffle, nothing else would pair predictions with their rows."""
    predict_block = partial(telling_client, predict_block)
    if not isinstance(X, da.Array):
        meta = _with_index(predict_block, columns, header(X))
        return X.map_partitions(partial(_with_index, predict_block, columns), meta=meta)
    empty, blocks = predict_block(header(X)), Partitions.of(X).map(predict_block).parts
    chunks = [
        da.from_delayed(block, (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, X.chunks[0], strict=True)
    ]
    return da.concatenate(chunks)


def predict_on_dask(
    estimator: SelfTuning, X: Any, predict: Callable[[Model, Table], Labels]
) -> Any:
    predict_block = block_predictor(estimator, X, predict)
    columns = getattr(estimator, "classes_", estimator.model_.additive.outcome.score_names)
    return lazy_predictions(X, predict_block, list(columns))
