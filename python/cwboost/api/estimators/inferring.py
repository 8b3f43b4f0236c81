"""`inference` for the self-tuning estimators."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.arguments import prediction_table
from cwboost.base.checks import flag
from cwboost.base.typing import Data
from cwboost.data.beside import aligned_column, sample_weights
from cwboost.data.features import Notes
from cwboost.data.folds import group_codes, is_count
from cwboost.data.table import is_dask
from cwboost.resampling.refits import require_counts

if TYPE_CHECKING:
    from cwboost.inference.result import Inference


class InferringEstimator:
    def inference(
        self: Any,
        X: Data,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        counts: bool = False,
    ) -> Inference:
        """Intervals and tests for the effects. The estimator stays as it is.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Other rows than those of the fit will do too.
        groups
            A label for each row. Rows of one group may depend on each other.
        counts
            Whether a row of weight w stands for w observations. Binomial trials always do.

        Examples
        --------
        >>> import numpy as np
        >>> from cwboost import CWBoostRegressor
        >>> rng = np.random.default_rng(0)
        >>> X = rng.random((500, 3))
        >>> y = np.sin(6 * X[:, 0]) + 2 * X[:, 1] + rng.normal(0, 0.3, 500)
        >>> found = CWBoostRegressor(mandatory=[1]).fit(X, y).inference(X, y).contrast(1, 1, 0)
        >>> bool(found["lower"] < 2 < found["upper"])
        True
        """
        from cwboost.inference.likelihood import require_likelihood
        from cwboost.inference.result import Inference
        from cwboost.inference.study import study_of_setting

        if is_dask(X):
            raise TypeError("inference cannot take Dask collections. Pass rows that fit in memory.")
        check_is_fitted(self, "model_")
        model, table = self.model_.additive, prediction_table(self, X)
        loss = model.outcome.loss
        require_likelihood(loss)
        weights = sample_weights(sample_weight, X, table, Notes())
        if flag("counts", counts):
            require_counts(weights)
        counted = (counts or loss.weights_are_trials) and len(weights) > 0
        reader = copy(self)
        reader.cv = 2  # no rows are held out, and the fit's own splits may be of other rows
        # Equal rows count once, unless weights count them or a splitter took them for separate.
        apart = groups is None and (counted or not is_count(self.cv))
        units = np.arange(table.rows) if apart else groups
        setting = reader._setting(X, y, sample_weight, units, None, loss)  # noqa: SLF001
        kept = np.flatnonzero(setting.positions >= 0)
        rows = setting.positions[kept]
        sizes = np.bincount(rows, weights[kept]) if counted else np.ones(rows.max() + 1)
        if groups is not None:
            firsts = kept[np.unique(rows, return_index=True)[1]]
            groups = group_codes(aligned_column(groups, "groups", X, table, Notes()), firsts)
        return Inference(study_of_setting(setting, model, sizes.astype(float), groups))
