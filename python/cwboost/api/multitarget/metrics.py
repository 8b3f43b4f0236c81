"""Scores of several targets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from cwboost.api.multitarget.arguments import target_cells, target_table
from cwboost.base.checks import listed, warn
from cwboost.base.typing import Data, Floats
from cwboost.data.beside import check_pairing
from cwboost.data.features import Notes
from cwboost.data.rows import refuse_rows


def target_scores(
    truth: Floats, predictions: Floats, means: Floats, names: Sequence[str], weights: Floats
) -> pd.DataFrame:
    """Each target is scored on the rows that have it. `means` are those of the training rows."""
    scores = np.full((len(names), 3), np.nan)
    for j, mean in enumerate(means):
        rows = ~np.isnan(truth[:, j]) & (weights > 0)
        if not rows.any():
            continue
        y, predicted, w = truth[rows, j], predictions[rows, j], weights[rows]
        error, spread = (np.sqrt(np.average((y - f) ** 2, weights=w)) for f in (predicted, mean))
        r2 = r2_score(y, predicted, sample_weight=w) if len(y) > 1 else np.nan
        # The mean of a constant target may be off by its rounding.
        scores[j] = r2, error, error / spread if spread > 1e-14 * abs(mean) else np.nan
    return pd.DataFrame(scores, pd.Index(names, name="target"), ["r2", "rmse", "rrmse"])


def mean_score(scores: pd.Series[float]) -> float:
    if len(undefined := scores.index[scores.isna()]):
        warn([f"The mean leaves out {listed(undefined)}, with too few different values to score."])
    return float(scores.mean())


def arrmse(Y_true: Data, Y_pred: Data, Y_train: Data) -> float:
    """The average relative root mean squared error.

    It is the mean over targets of √(Σ(y − ŷ)² / Σ(y − ȳ)²), with ȳ the training mean: 0 is perfect,
    and 1 is no better than that mean. Frames are matched by name, and an array has the columns of
    `Y_train`, as predictions do. `Y_true` may hold only some of the targets. Missing cells of
    `Y_true` and `Y_train` are skipped.

    Examples
    --------
    >>> arrmse([[1, 10], [3, 30]], [[1, 20], [3, 20]], Y_train=[[0, 0], [4, 40]])
    0.5
    """
    given = Y_true, Y_pred, Y_train
    tables = [target_table(Y) for Y in given]
    # An array takes the names of the first of these that is as wide as it is.
    orders = [table.names for table in tables[::-1] if not table.is_array] or [tables[0].names]
    for position, table in enumerate(tables):
        if table.is_array:
            order = next((names for names in orders if len(names) == len(table.names)), orders[0])
            tables[position] = target_table(given[position], order)
    names = tables[0].names
    if tables[1].rows != tables[0].rows:
        raise ValueError(f"Y_true has {tables[0].rows} rows, but Y_pred has {tables[1].rows}.")
    notes = Notes()
    check_pairing(Y_pred, tables[1].rows, "Y_pred", Y_true, tables[0].rows, notes)
    warn(notes.sentences())
    truth, predictions, training = (target_cells(table, names) for table in tables)
    gaps = np.asarray((np.isnan(predictions) & ~np.isnan(truth)).any(axis=1))
    refuse_rows(gaps, predictions, "Y_pred is missing (NaN)", "Predict every cell of Y_true.")
    means = pd.DataFrame(training).mean().to_numpy()
    scores = target_scores(truth, predictions, means, names, np.ones(len(truth)))
    return mean_score(scores["rrmse"])
