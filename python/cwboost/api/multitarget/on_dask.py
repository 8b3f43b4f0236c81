"""One model for each target, on Dask collections."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.arguments import record_names
from cwboost.api.multitarget.arguments import target_table
from cwboost.api.multitarget.base import LinkedRegressor
from cwboost.api.multitarget.graph import Graph
from cwboost.api.multitarget.links import fit_arguments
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
    with one_warning():
        for j in range(len(names)):
            y = Y[:, j] if isinstance(Y, da.Array) else Y.iloc[:, j]
            present = y.map_blocks(pd.notna) if isinstance(y, da.Array) else y.notnull()
            # Rows that lack the target get weight 0, which keeps the partitions paired.
            weights = present.astype(float)
            if sample_weight is not None:
                weights = weights * sample_weight
            plain = sample_weight is None and present.all().compute()
            regressor = clone(model._regressor())
            regressor.fit(X, y, **fit_arguments(regressor, None if plain else weights, groups))
            weighted = da.nansum(y * weights) if isinstance(y, da.Array) else (y * weights).sum()
            means.append(weighted.compute() / weights.sum().compute())
            regressors.append(regressor)
    model._adopt(Graph.separate(len(names)), regressors, names, np.array(means), None)
    record_names(model, header(X), Table(header(X)))


def predict_separately(model: LinkedRegressor, X: Any) -> Any:
    check_is_fitted(model)
    if not isinstance(X, da.Array):
        by_name = {str(name): name for name in X.columns}
        X = X[[by_name[name] for name in model._table(header(X)).names]]
    columns = [da.asarray(regressor.predict(X)) for regressor in model.estimators_]
    return da.stack(columns, axis=1, allow_unknown_chunksizes=True).rechunk({1: -1})
