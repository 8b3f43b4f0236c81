"""Fitting links: each on X and its inputs, with a prediction for each row that did not use it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from cwboost import _core
from cwboost.api.estimators.compboost_regressor import CompboostRegressor
from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.multitarget.arguments import Rows, input_names, with_inputs
from cwboost.api.multitarget.graph import Graph, Link
from cwboost.api.multitarget.parallel import on_threads
from cwboost.base.checks import gathered_notes
from cwboost.base.runtime import progress
from cwboost.base.typing import Data, Floats, Integers, Name
from cwboost.data.folds import make_folds
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE
from cwboost.fitting.tuning.axes import SharedAxes


def predict_column(regressor: Any, X: Data) -> Floats:
    # Regressors only ever get copies, as some work in place.
    return np.asarray(regressor.predict(X.copy()), float).reshape(len(X))


def fit_arguments(regressor: Any, weights: Floats | None, groups: Any) -> dict[str, Any]:
    """Weights must be taken; groups go to a regressor that has a use for them."""
    routing = get_config()["enable_metadata_routing"] and get_routing_for_object(regressor)
    if isinstance(routing, MetadataRouter):
        wants_groups = bool(routing.consumes("fit", ["groups"]))
    elif isinstance(regressor, Pipeline):
        step, last = regressor.steps[-1]
        return {f"{step}__{k}": v for k, v in fit_arguments(last, weights, groups).items()}
    else:
        searches = hasattr(regressor, "refit") and hasattr(regressor, "cv")
        wants_groups = searches or has_fit_parameter(regressor, "groups")
    given = {"sample_weight": weights, "groups": groups if wants_groups else None}
    return {name: values for name, values in given.items() if values is not None}


def _by_name(regressor: CWBoostRegressor, table: Table) -> dict[str, Any]:
    """Its arguments that name columns. A position from the end would move with a link's inputs."""

    def fixed(name: Any) -> Name:
        return table.resolve(name) if isinstance(name, Integral) and name < 0 else name  # type: ignore[arg-type]

    arguments: dict[str, Any] = {"offset": fixed(regressor.offset)}
    if isinstance(regressor.monotone, Mapping):
        arguments["monotone"] = {fixed(name): sign for name, sign in regressor.monotone.items()}
    if np.ndim(np.asarray(regressor.interactions, object)) == 2:
        pairs: Any = regressor.interactions
        arguments["interactions"] = [tuple(map(fixed, pair)) for pair in pairs]
    return arguments


class LinkFitter:
    """Fits the links of a graph.

    `inputs` says what a link learns from in place of an earlier target: `"cv"`, `"fitted"` or
    `"true"`. It is None if no link has inputs.
    """

    def __init__(
        self, regressor: Any, rows: Rows, graph: Graph, inputs: str | None, seed: int, threads: int
    ) -> None:
        self._rows, self._graph, self._inputs = rows, graph, inputs
        self._seed, self._threads = seed, threads
        self._names = input_names(rows.table.names, rows.targets)
        self._shared = SharedAxes(rows.table.names, threads)
        self._feeding = {source for link in graph.links for source in link.inputs}

        self._template = clone(regressor)
        # Unseeded regressors would draw from one global stream, in the order of the threads.
        parameters = self._template.get_params()
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        self._template.set_params(**dict.fromkeys(unseeded, seed))
        self._folds: dict[str, Any] = {}
        self._lockstep = type(regressor) is CWBoostRegressor
        if isinstance(regressor, CWBoostRegressor):
            self._template.set_params(**_by_name(regressor, rows.table))
        if self._lockstep:
            if not isinstance(regressor.cv, Integral | None):
                self._lockstep = inputs != "cv"  # its own splitter is kept, inside our folds
            elif inputs == "cv" or isinstance(rows.cv, list):
                self._folds = {"cv": rows.cv, "random_state": seed}

        #: By link: the regressor; what later links learn from; and its out-of-fold prediction, with
        #: predicted inputs as on new data, which is NaN where there is none.
        self.regressors: dict[int, Any] = {}
        self.passed_on: dict[int, Floats] = {}
        self.held_out: dict[int, Floats] = {}

    def run(self) -> None:
        with progress(len(self._graph.links), "Links") as report:
            for level in self._graph.levels():
                on_threads(self._fit, level, self._threads, lambda: report(len(self.regressors)))

    def _fit(self, index: int, threads: int) -> None:
        link = self._graph.links[index]
        try:
            self._fit_link(index, link, threads)
        except Exception as error:
            error.add_note(f"This arose in a link for {self._rows.targets[link.target]!r}.")
            raise

    def _fit_link(self, index: int, link: Link, threads: int) -> None:
        y = self._rows.Y[:, link.target]
        present = np.flatnonzero(~np.isnan(y))
        X = self._columns(link, [self.passed_on[source] for source in link.inputs])
        held_out = np.full(len(y), np.nan)
        fit = self._fit_in_lockstep if self._lockstep else self._fit_fold_by_fold
        regressor, held_out[present] = fit(self._template_for(link), X, link, present, threads)

        # What the link makes of its own training rows is not worth a warning.
        with gathered_notes():
            if index in self._feeding:
                self.passed_on[index] = self._pass_on(regressor, X, link.target, held_out)
            if link.inputs and self._inputs != "cv" and not np.isnan(held_out).all():
                # On new data its inputs are predictions, which moves its own prediction so.
                predicted = [
                    np.where(np.isnan(self.held_out[j]), self.passed_on[j], self.held_out[j])
                    for j in link.inputs
                ]
                held_out += predict_column(regressor, self._columns(link, predicted))
                held_out -= predict_column(regressor, X)
        self.held_out[index], self.regressors[index] = held_out, regressor

    def _template_for(self, link: Link) -> Any:
        template = self._template
        if not isinstance(template, CWBoostRegressor) or not isinstance(template.monotone, Mapping):
            return template
        # Earlier links follow the constraints, so a link that rises with them does too.
        width, names = len(self._rows.table.names), self._graph.input_names(link, self._names)
        if self._rows.table.is_array:
            names = [f"x{width + j}" for j in range(len(names))]
        rising: dict[Name, int] = dict.fromkeys(names, int(any(template.monotone.values())))
        return clone(template).set_params(monotone={**template.monotone, **rising})

    def _columns(self, link: Link, inputs: Sequence[Floats]) -> Data:
        names = self._graph.input_names(link, self._names)
        return with_inputs(self._rows.table, dict(zip(names, inputs, strict=True)))

    def _pass_on(self, regressor: Any, X: Data, target: int, held_out: Floats) -> Floats:
        if self._inputs == "fitted":
            return predict_column(regressor, X)
        y = self._rows.Y[:, target]
        values = (y if self._inputs == "true" else held_out).copy()
        gaps = np.flatnonzero(np.isnan(values))
        # A lone value gives a constant, which tells a later link nothing about its row.
        if np.isfinite(y[gaps]).any() and np.isfinite(y).sum() > 1:
            raise ValueError(
                f"A split of cv has no training row with a value of {self._rows.targets[target]!r}"
                ", so it has no out-of-fold predictions. Use a number of folds."
            )
        if len(gaps):
            values[gaps] = predict_column(regressor, X.take(gaps, axis=0))
        return values

    def _fit_in_lockstep(
        self, template: Any, X: Data, link: Link, present: Integers, threads: int
    ) -> tuple[Any, Floats]:
        rows, target = self._rows, link.target
        regressor = clone(template).set_params(**self._folds, n_jobs=threads)
        y = rows.target(target)
        # Rows of weight 0 are as if dropped, but a splitter's positions still hold.
        weights = ~np.isnan(rows.Y[:, target]) * (1.0 if rows.weights is None else rows.weights)
        stage = regressor._fit_in_memory(X, y, weights, rows.groups, self._shared)
        assert isinstance(stage.sums, _core.FoldRows)
        scores = stage.sums.held_out_scores(stage.coefficients)[:, 0] + stage.shift
        regressor.n_jobs = regressor.model_.n_jobs = template.n_jobs
        return regressor, regressor.model_.loss.inverse_link(scores)

    def _fit_fold_by_fold(
        self, template: Any, X: Data, link: Link, present: Integers, threads: int
    ) -> tuple[Any, Floats]:
        rows, target = self._rows, link.target
        y, ours = rows.target(target), isinstance(template, CWBoostRegressor | CompboostRegressor)

        def fit(train: Integers, threads: int) -> Any:
            regressor = clone(template).set_params(**({"n_jobs": threads} if ours else {}))
            weights, groups = (v if v is None else v[train] for v in (rows.weights, rows.groups))
            values = y.iloc[train] if ours else rows.Y[train, target]
            regressor.fit(
                X.take(train, axis=0), values, **fit_arguments(regressor, weights, groups)
            )
            return regressor

        def predict_fold(split: tuple[Integers, Integers], threads: int) -> Floats:
            with gathered_notes():  # such as a level that only this fold has
                return predict_column(fit(split[0], threads), X.take(split[1], axis=0))

        # The first link has told of X, and an input that is constant is no fault of the user's.
        with gathered_notes() if link.inputs else nullcontext():
            regressor = fit(present, threads)
        if ours:
            regressor.n_jobs = template.n_jobs
        splits, held_out = self._splits(X, target, present), np.full(len(y), np.nan)
        for (_, test), values in zip(
            splits, on_threads(predict_fold, splits, threads), strict=True
        ):
            held_out[test] = values
        return regressor, held_out[present]

    def _splits(self, X: Data, target: int, present: Integers) -> list[tuple[Integers, Integers]]:
        """The same folds as the built-in regressor boosts together."""
        rows, y = self._rows, self._rows.Y[:, target]
        if rows.cv is None:
            return []
        observed = Observed(y[present, None], NONE, NONE, present)
        folds = make_folds(rows.cv, observed, X, y, rows.groups, False, self._seed)
        return [
            (present[weights > 0], present[test])
            for weights, test in zip(folds.weights, folds.tests, strict=True)
            if len(test)
        ]
