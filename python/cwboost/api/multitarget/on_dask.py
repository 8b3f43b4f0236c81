"""One model for each target, on Dask collections."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from sklearn.base import clone

from cwboost.api.multitarget.graph import Graph
from cwboost.api.multitarget.network import Network
from cwboost.api.multitarget.routing import fit_arguments
from cwboost.api.multitarget.templates import regressors_for
from cwboost.base.typing import Floats
from cwboost.data.features import one_warning
from cwboost.data.table import is_dask


def check_collections(Y: Any, *beside: Any) -> None:
    if np.ndim(Y) != 2 or not all(is_dask(part) for part in (Y, *beside) if part is not None):
        raise TypeError(
            "X is a Dask collection, so Y must be a Dask data frame or a 2-D Dask array, and any "
            "sample_weight and groups Dask collections too."
        )


def fit_separately(
    estimator: Any, names: list[str], X: Any, Y: Any, sample_weight: Any, groups: Any
) -> tuple[Network, Floats]:
    """The links, and the targets' means."""
    regressors, means = [], []
    with one_warning():
        for j, template in enumerate(regressors_for(estimator, names)):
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
    return Network(Graph.separate(len(names)), regressors, names, []), np.array(means)
