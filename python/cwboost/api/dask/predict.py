"""Lazy predictions for Dask collections."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import distributed
import numpy as np

from cwboost.api.estimators.arguments import prediction_table
from cwboost.api.estimators.base import SelfTuning
from cwboost.api.model import Model
from cwboost.base.checks import DataWarning, gathered_notes
from cwboost.base.typing import Data, Labels
from cwboost.data.table import Table
from cwboost.fitting.dask.partitions import Partitions, header


def _predict(
    predict: Callable[[Model, Table], Labels], model: Model, names: list[str], block: Data
) -> Labels:
    with gathered_notes() as notes:
        predictions = predict(model, Table(block, names))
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


def predict_on_dask(
    estimator: SelfTuning, X: Any, predict: Callable[[Model, Table], Labels]
) -> Any:
    """A Dask array with a chunk for each partition."""
    predict_block = block_predictor(estimator, X, predict)
    empty, blocks = predict_block(header(X)), Partitions.of(X).map(predict_block).parts
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(blocks)
    chunks = [
        da.from_delayed(block, (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(chunks)
