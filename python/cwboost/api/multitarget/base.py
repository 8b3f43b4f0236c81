"""Fitting and scoring, as the four multi-target models share them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, get_tags

from cwboost.api.estimators.arguments import record_names, training_table
from cwboost.api.multitarget.arguments import (
    Rows,
    read_rows,
    target_cells,
    target_table,
    targets_in,
)
from cwboost.api.multitarget.constraints import Constraints, read_constraints
from cwboost.api.multitarget.errors import Errors, Scale
from cwboost.api.multitarget.explaining import ReadableLinks
from cwboost.api.multitarget.graph import Graph
from cwboost.api.multitarget.links import LinkFitter
from cwboost.api.multitarget.metrics import mean_score, target_scores
from cwboost.api.multitarget.network import Network, is_built_in
from cwboost.api.multitarget.templates import checked
from cwboost.base.checks import choice
from cwboost.base.runtime import check_jobs, thread_count
from cwboost.base.typing import Data, Floats
from cwboost.data.beside import check_pairing, sample_weights
from cwboost.data.features import Notes, one_warning
from cwboost.data.table import Table


class LinkedRegressor(ReadableLinks):
    """The base of the multi-target models.

    Attributes
    ----------
    target_names_ : list of str
        Y's columns; those of an array are y0, y1, ….
    estimators_ : list
        The fitted links, each after those that feed it.
    links_ : list of Link
        For each of them, its `target` as a position in Y and its `inputs` as positions in the list.
    target_means_ : numpy.ndarray
        The targets' training means.
    residual_covariance_ : numpy.ndarray or None
        The shrunk covariance of the out-of-fold residuals.
    """

    estimator: Any
    cv: Any
    bounds: Any
    total: float | None
    random_state: Any

    def _arrange(self, targets: Sequence[str], random: np.random.Generator) -> Graph:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        given = (
            [*self.estimator.values(), None]
            if isinstance(self.estimator, Mapping)
            else [self.estimator]
        )
        tags, own = super().__sklearn_tags__(), [get_tags(checked(one)) for one in given]
        tags.input_tags.allow_nan = all(one.input_tags.allow_nan for one in own)
        tags.input_tags.sparse = all(one.input_tags.sparse for one in own)
        tags.input_tags.string = all(one.input_tags.string for one in own)
        tags.target_tags.positive_only = any(one.target_tags.positive_only for one in own)
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def _input_kind(self) -> str | None:
        inputs = choice("inputs", self.inputs, ("cv", "fitted", "true"))
        if inputs == "cv" and self.cv is None:
            raise ValueError('inputs="cv" needs folds. Give cv, or use inputs="true" or "fitted".')
        return inputs

    def fit(
        self,
        X: Data,
        Y: Data = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        y: Data = None,
    ) -> Self:
        """Fit the links.

        Parameters
        ----------
        X
            A pandas or polars frame, or a 2-D array.
        Y
            A column for each target. A link trains on the rows that have its target.
        sample_weight
            Passed to every fit of a link. Rows of weight 0 are dropped.
        groups
            Rows of one group stay together in the inner folds.
        y
            scikit-learn's name for `Y`.
        """
        if Y is not None and y is not None:
            raise TypeError("Y and y are two names for the targets. Pass only one.")
        self._fit(X, y if Y is None else Y, sample_weight, groups)
        return self

    def _fit(self, X: Data, Y: Data, sample_weight: Any, groups: Any) -> None:
        self._refuse_dask(X, Y, sample_weight, groups)
        inputs, threads = self._input_kind(), thread_count(check_jobs(self.n_jobs))
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        with one_warning() as notes:
            table = training_table(self, X, Y)
            rows = read_rows(X, table, Y, sample_weight, groups, self.cv, notes)
            constraints = read_constraints(self.bounds, self.total, rows.targets, rows.Y)
            graph = self._arrange(rows.targets, np.random.default_rng(seed))
            fitter = LinkFitter(self.estimator, rows, graph, inputs, int(seed), threads)
            with rows.table.numbered():
                network, held_out = fitter.run()
        weights = _weights(rows.weights, rows.Y, rows.table, Notes())
        constraints, errors = _learn_errors(
            network, constraints, rows, held_out, weights, int(seed)
        )
        means = weights @ np.nan_to_num(rows.Y) / (weights @ ~np.isnan(rows.Y))
        self._hold(network, rows.labels, means, constraints, errors)
        record_names(self, X, table)

    def score_targets(self, X: Data, Y: Data, sample_weight: Any = None) -> pd.DataFrame:
        """Score each of the targets in Y, on the rows that have it.

        Returns
        -------
        pandas.DataFrame
            A row for each target: `r2`, `rmse`, and `rrmse`, which is the RMSE relative to that of
            the training mean.
        """
        self._refuse_dask(X, Y)
        with one_warning() as notes:
            predictions, names = self.predict(X), self.target_names_
            targets = target_table(Y, names)
            given = targets_in(targets, "Y", names, self.columns_.names) or names
            check_pairing(Y, targets.rows, "Y", X, len(predictions), notes)
            weights = _weights(sample_weight, X, targets, notes)
        truth, scored = target_cells(targets, given, weights > 0), list(map(names.index, given))
        return target_scores(
            truth, predictions[:, scored], self.target_means_[scored], given, weights
        )

    def score(self, X: Data, y: Data, sample_weight: Any = None) -> float:
        """The mean of the targets' R²."""
        with one_warning():
            return mean_score(self.score_targets(X, y, sample_weight)["r2"])


def _learn_errors(
    network: Network,
    constraints: Constraints,
    rows: Rows,
    held_out: Floats,
    weights: Floats,
    seed: int,
) -> tuple[Constraints, Errors | None]:
    """The constraints as the links complete them, and the errors that are left under them."""
    scales = []
    for j, y in enumerate(rows.Y.T):
        first, relative = network.links_of(j)[0], network.is_positive(j)
        loss = first.model_.loss if is_built_in(first) else None
        quantile = getattr(loss, "quantile", 0.5) if loss and loss.estimates == "quantile" else None
        scales.append(Scale(relative, relative and not np.nan_to_num(y % 1).any(), quantile))
    constraints = constraints.within(network.ranges())
    if constraints.total is not None and not all(scale.relative for scale in scales):
        variances = pd.DataFrame((rows.Y - held_out) ** 2).mean()
        give = variances.fillna(variances.mean()).fillna(1).to_numpy(float)
        constraints = replace(constraints, give=give)
    bound = constraints.apply(held_out, np.zeros(held_out.shape, bool))
    # A row with a gap has no total to meet.
    held_out = np.where(np.isnan(bound), held_out, bound)
    return constraints, Errors.keep(rows.Y, held_out, weights, scales, seed)


def _weights(sample_weight: Any, X: Data, table: Table, notes: Notes) -> Floats:
    return sample_weights(1 if sample_weight is None else sample_weight, X, table, notes)
