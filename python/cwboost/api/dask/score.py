"""scikit-learn's scores of Dask collections, from a few sums for each partition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score

from cwboost.api.dask.predict import block_predictor, telling_client
from cwboost.api.estimators.base import SelfTuning
from cwboost.api.model import Model
from cwboost.base.typing import Data, Labels
from cwboost.data.targets import read_numbers
from cwboost.fitting.dask.rows import Rows, pair_rows


class _Tally(NamedTuple):
    weight: float = 0
    #: The summed squared error, or the weight of the wrong labels.
    error: float = 0
    #: The targets' mean, and their summed squared distance from it.
    mean: float = 0
    spread: float = 0


def _tally(predict: Callable[[Data], Labels], has_classes: bool, rows: Rows) -> _Tally:
    table, column, weights = rows.weighted()
    if not table.rows:
        return _Tally()
    predicted, weight = telling_client(predict, table.data), weights.sum()
    if has_classes:
        right = accuracy_score(column, predicted, normalize=False, sample_weight=weights)
        return _Tally(weight, weight - right)
    with table.numbered():
        y = read_numbers(column, "target", rows.target)
    mean = float(weights @ y / weight)
    error, spread = (float(weights @ (y - guess) ** 2) for guess in (predicted, mean))
    return _Tally(weight, error, mean, spread)


def _merge(tallies: Sequence[_Tally]) -> _Tally:
    weights, errors, means, spreads = np.transpose(tallies)
    mean = weights @ means / (weights.sum() or 1)
    return _Tally(weights.sum(), errors.sum(), mean, spreads.sum() + weights @ (means - mean) ** 2)


def score_on_dask(estimator: SelfTuning, X: Any, y: Any, sample_weight: Any) -> float:
    """R², or a classifier's accuracy."""
    has_classes = is_classifier(estimator)
    kind = "class" if has_classes else "response"
    predict = block_predictor(estimator, X, partial(Model.predict, type=kind))
    rows = pair_rows(X, y, sample_weight, None)
    total = rows.reduce(partial(_tally, predict, has_classes), _merge)
    if not total.weight:
        raise ValueError("The data has no row with weight to score.")
    scale = total.weight if has_classes else total.spread
    # For a constant target, as in scikit-learn.
    return float(1 - total.error / scale if scale else total.error == 0)
