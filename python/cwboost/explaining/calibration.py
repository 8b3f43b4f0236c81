"""Predictions against what was observed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import listed, whole
from cwboost.base.typing import Data, Floats
from cwboost.data.features import require_columns
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.explaining.bands import quantile_edges
from cwboost.explaining.columns import beside, row_weights
from cwboost.explaining.parts import present, score_labels
from cwboost.model.additive import AdditiveModel


def _binned(
    fit: AdditiveModel, y: Floats, predicted: Floats, weights: Floats, bins: int
) -> pd.DataFrame:
    edges = quantile_edges(predicted, weights, bins)
    cell = np.searchsorted(edges, predicted, side="right") - 1
    weight = np.bincount(cell, weights)
    mean = np.bincount(cell, weights * predicted) / weight
    observed = np.bincount(cell, weights * y) / weight
    if fit.outcome.loss.estimates != "mean":
        # The constant that the loss would add to the bin's predictions.
        loss = fit.outcome.loss.engine(None, "fixed")
        for position in range(len(edges)):
            rows = cell == position
            targets = Observed(y[rows, None], weights[rows], predicted[rows]).engine()
            observed[position] = mean[position] + loss.start(targets, predicted[rows])[0]
    columns = {"rows": np.bincount(cell), "weight": weight, "predicted": mean, "observed": observed}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(edges) + 1, name="bin"))


def calibration_table(
    fit: AdditiveModel, data: Data, target: Any, bins: int, sample_weight: Any
) -> pd.DataFrame:
    bins, outcome = whole("bins", bins, 1, 10_000), fit.outcome
    if len(outcome.target) > 1:
        raise ValueError(
            f"Calibration needs one target column, but the model has {listed(outcome.target)}."
        )
    table = Table(data)
    if target is None:
        require_columns(table, outcome.target)
    (name,) = outcome.target
    column = table.series(name) if target is None else beside(data, table, target, "y")
    observed = outcome.observe(table, {name: column}, row_weights(fit, data, table, sample_weight))
    y, weights = observed.y[:, 0], observed.all_weights
    predicted = outcome.loss.inverse_link(present(fit, fit.scores(observed.rows_of(table))))
    labels: list[Any] = score_labels(fit)
    if labels == [None]:
        return _binned(fit, y, predicted[:, 0], weights, bins)
    by_class = [_binned(fit, y == k, one, weights, bins) for k, one in enumerate(predicted.T)]
    return pd.concat(by_class, keys=labels, names=["class"])
