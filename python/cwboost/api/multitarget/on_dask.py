"""One model for each target, on Dask collections."""

from __future__ import annotations

import copy
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone

from cwboost.api.estimators.arguments import record_names
from cwboost.api.multitarget.arguments import target_table
from cwboost.api.multitarget.base import LinkedRegressor
from cwboost.api.multitarget.constraints import read_constraints
from cwboost.api.multitarget.graph import Graph
from cwboost.api.multitarget.network import Network
from cwboost.api.multitarget.routing import fit_arguments
from cwboost.api.multitarget.templates import regressors_for
from cwboost.data.features import one_warning
from cwboost.data.table import Table, is_dask
from cwboost.fitting.dask.partitions import header


def fit_separately(model: LinkedRegressor, X: Any, Y: Any, sample_weight: Any, groups: Any) -> None:
    given = [part for part in (sample_weight, groups) if part is not None]
    if np.ndim(Y) != 2 or not all(map(is_dask, [Y, *given])):
        raise TypeError(
            "X is a Dask collection, so Y must be a Dask data frame or a 2-D Dask array, and any "
            "sample_weight and groups Dask collections too."
        )
    names, regressors, means = target_table(header(Y)).names, [], []
    constraints = read_constraints(model.bounds, model.total, names)
    with one_warning():
        for j, template in enumerate(regressors_for(model.estimator, names)):
            y = Y[:, j] if isinstance(Y, da.Array) else Y.iloc[:, j]
            present = y.map_blocks(pd.notna) if isinstance(y, da.Array) else y.notnull()
            # Rows that lack the target get weight 0, which keeps the partitions paired.
            weights = present.astype(float)
            if sample_weight is not None:
                weights = weights * sample_weight
            plain = sample_weight is None and present.all().compute()
            regressor = clone(template)
            regressor.fit(X, y, **fit_arguments(regressor, None if plain else weights, groups))
            weighted = da.nansum(y * weights) if isinstance(y, da.Array) else (y * weights).sum()
            means.append(weighted.compute() / weights.sum().compute())
            regressors.append(regressor)
    network = Network(Graph.separate(len(names)), regressors, names, [])
    labels = names if isinstance(Y, da.Array) else Y.columns.tolist()
    model._hold(network, labels, np.array(means), constraints.within(network.ranges()), None)
    record_names(model, header(X), Table(header(X)))


def predict_separately(model: LinkedRegressor, X: Any, as_frame: bool) -> Any:
    """Partition by partition. The model is copied, so that a later fit does not change them."""
    model._table(header(X))
    model, width = copy.copy(model), len(model.target_names_)
    model.n_jobs = 1
    empty = pd.DataFrame(columns=pd.Index(model._labels), dtype=float)
    if isinstance(X, da.Array):
        X = X.rechunk({1: -1})
        values = X.map_blocks(model.predict, chunks=(X.chunks[0], width), meta=empty.to_numpy())
        return dd.from_dask_array(values, meta=empty) if as_frame else values
    frame = X.map_partitions(model.predict, as_frame=True, meta=empty.set_axis(header(X).index[:0]))
    return frame if as_frame else frame.to_dask_array()
