"""Predictions against what was observed, by the size of the prediction."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import whole
from cwboost.base.typing import Floats, Integers
from cwboost.data.observed import Observed
from cwboost.explaining.bands import equal_bands
from cwboost.explaining.sample import Sample


def residual_centres(sample: Sample, k: int, cell: Integers, count: int) -> Floats:
    """By cell, what a loss that estimates no mean would add to its k-th prediction."""
    y, expected, centres = sample.actual, sample.expected, np.full(count, np.nan)
    order = np.argsort(cell, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(cell[order])) + 1):
        observed = Observed(y[rows], sample.weights[rows], np.empty(0))
        centres[cell[rows[0]]] = sample.model.outcome.loss.best_shift(observed, expected[rows])[k]
    return centres


def cell_sizes(sample: Sample, cell: Integers, count: int) -> dict[str, Any]:
    sums = {name: np.bincount(cell, size, count) for name, size in sample.sizes.items()}
    return {"rows": np.bincount(cell, minlength=count), **sums}


def stacked(sample: Sample, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The tables of each class or quantile as one."""
    if sample.response_labels == [None]:
        return tables[0]
    name = "score" if sample.model.outcome.classes is None else "class"
    return pd.concat(tables, keys=sample.response_labels, names=[name])


def _binned(sample: Sample, k: int, bins: int) -> pd.DataFrame:
    # Sorted by their totals, rows would show a lift that is only their exposure.
    rates = sample.expected if sample.exposure is None else sample.responses(sample.term_scores)
    codes, values = pd.factorize(rates[:, k], sort=True)
    starts = equal_bands(np.bincount(codes, sample.mass).astype(float), bins)
    cell, count = np.searchsorted(starts, np.arange(len(values)), "right")[codes], len(starts) + 1
    table = pd.DataFrame(cell_sizes(sample, cell, count))
    mass = table.iloc[:, -1]
    table["predicted"] = np.bincount(cell, sample.weights * sample.expected[:, k]) / mass
    if sample.model.outcome.loss.estimates == "mean":
        table["observed"] = np.bincount(cell, sample.weights * sample.actual[:, k]) / mass
    else:
        table["observed"] = table["predicted"] + residual_centres(sample, k, cell, count)
    table = table[mass > 0]
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="bin"))


def calibration_table(sample: Sample, bins: int) -> pd.DataFrame:
    bins = whole("bins", bins, 1, 10_000)
    sample.require_one_target()
    return stacked(sample, [_binned(sample, k, bins) for k in range(sample.expected.shape[1])])
