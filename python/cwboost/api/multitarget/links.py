"""Fitting links: each on X and its inputs, with a prediction for each row that did not use it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from cwboost.api.estimators.compboost_regressor import CompboostRegressor
from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.multitarget.arguments import Rows, input_names, take_rows, with_inputs
from cwboost.api.multitarget.graph import Graph, Link
from cwboost.api.multitarget.network import Network, Reader, is_built_in, predict_column
from cwboost.api.multitarget.parallel import on_threads
from cwboost.api.multitarget.routing import fit_arguments
from cwboost.api.multitarget.templates import Templates
from cwboost.base.checks import gathered_notes, warn
from cwboost.base.runtime import progress
from cwboost.base.typing import Data, Floats, Integers, Labels
from cwboost.data.copies import find_copies
from cwboost.data.features import Notes
from cwboost.data.folds import Splits, group_codes, is_count, make_folds
from cwboost.data.observed import Observed
from cwboost.data.training import NONE
from cwboost.fitting.tuning.axes import SharedAxes

#: If the folds leave more than this share of a link's rows unpredicted, the user is told.
MOST_UNPREDICTED = 0.1


def _predict_what_it_can(regressor: Any, X: Data) -> Floats:
    """NaN for the rows that it refuses, such as those with a level that its fold has not seen."""
    try:
        return predict_column(regressor, X)
    except ValueError:
        if X.shape[0] == 1:
            return np.full(1, np.nan)
    halves = np.array_split(np.arange(X.shape[0]), 2)
    return np.concatenate([_predict_what_it_can(regressor, take_rows(X, rows)) for rows in halves])


class LinkFitter:
    """Fits the links of a graph.

    `inputs` says what a link learns from in place of an earlier target: `"cv"`, `"fitted"` or
    `"true"`. It is None if no link has inputs.
    """

    def __init__(
        self, estimator: Any, rows: Rows, graph: Graph, inputs: str | None, seed: int, threads: int
    ) -> None:
        self._templates = Templates(estimator, rows, seed)
        self._rows, self._graph, self._inputs = rows, self._templates.prune(graph), inputs
        self._seed, self._threads = seed, threads
        self._names = {
            own: input_names(rows.table.names, rows.targets, not own) for own in (True, False)
        }
        self._reader = Reader(rows.table, 1)
        # Links that are told the same about X read it alike.
        shared = {key: SharedAxes(rows.table.names, threads) for key in self._templates.kinds}
        self._shared = [shared[key] for key in self._templates.kinds]
        self._feeding = {source for link in self._graph.links for source in link.inputs}
        #: By link: the regressor; what later links learn from; what they would get on new data; and
        #: its out-of-fold prediction, with such inputs, which is NaN where there is none.
        self._regressors: dict[int, Any] = {}
        self._taught: dict[int, Floats] = {}
        self._passed: dict[int, Floats] = {}
        self._held_out: dict[int, Floats] = {}

    def run(self) -> tuple[Network, Floats]:
        """The fitted links, and rows × targets of out-of-fold predictions."""
        graph, levels = self._graph, self._graph.levels()
        # The links of a level share the threads, but each waits only for its own inputs.
        threads = {j: max(self._threads // len(level), 1) for level in levels for j in level}
        positions = {j: position for position, j in enumerate(threads)}
        with progress(len(graph.links), "Links") as report:
            on_threads(
                lambda j, _: self._fit(j, threads[j]),
                list(threads),
                min(self._threads, max(map(len, levels))),
                lambda: report(len(self._regressors)),
                lambda j: [positions[source] for source in graph.links[j].inputs],
            )
        regressors = [self._regressors[index] for index in range(len(graph.links))]
        network = Network(graph, regressors, self._rows.targets, self._templates.withheld)
        return network, graph.mean_outputs(self._held_out)

    def _fit(self, index: int, threads: int) -> None:
        link = self._graph.links[index]
        try:
            self._fit_link(index, link, threads)
        except Exception as error:
            error.add_note(f"This arose in a link for {self._rows.targets[link.target]!r}.")
            raise

    def _fit_link(self, index: int, link: Link, threads: int) -> None:
        template = self._templates.for_link(self._graph, link)
        y, inputs = self._rows.Y[:, link.target], [self._taught[j] for j in link.inputs]
        present = np.flatnonzero(~np.isnan(y))
        if isinstance(self._rows.cv, list) and self._inputs == "cv" and index in self._feeding:
            self._require_training_rows(link.target, self._rows.cv)
        # A splitter of the estimator's own is kept, inside our folds.
        lockstep = type(template) is CWBoostRegressor and (
            is_count(template.cv) or self._inputs != "cv"
        )
        fit = self._fit_in_lockstep if lockstep else self._fit_fold_by_fold
        held_out = np.full(len(y), np.nan)
        X = self._columns(template, link, inputs)
        regressor, held_out[present] = fit(template, X, link, present, threads)

        # What the link makes of its own training rows is not worth a warning. Where the exposure is
        # 0, scores are infinite and their differences NaN.
        with gathered_notes(), np.errstate(invalid="ignore"):
            if link.inputs and self._inputs != "cv" and not np.isnan(held_out).all():
                # On new data its inputs are predictions, which moves its own prediction so.
                held_out += self._predict(regressor, link, [self._passed[j] for j in link.inputs])
                held_out -= self._predict(regressor, link, inputs)
            if index in self._feeding:
                self._pass_on(index, regressor, inputs, held_out)
        if is_built_in(regressor):
            held_out = regressor.model_.loss.link.inverse(held_out)
        self._held_out[index] = held_out
        self._regressors[index] = regressor

    def _predict(self, regressor: Any, link: Link, inputs: Sequence[Floats]) -> Floats:
        """On the training rows: a built-in link's scores, or another's predictions."""
        if is_built_in(regressor):
            return self._reader.scores(regressor, inputs, ())[0]
        return _predict_what_it_can(regressor, self._columns(regressor, link, inputs))

    def _pass_on(self, index: int, regressor: Any, inputs: list[Floats], held_out: Floats) -> None:
        """Where a row has no other value to pass on, the link's own prediction stands in."""
        link, withheld = self._graph.links[index], self._templates.withheld
        true, gaps = self._rows.Y[:, link.target], np.isnan(held_out)
        if not (withheld or gaps.any() or self._inputs == "fitted"):
            fitted = held_out  # none is needed
        elif is_built_in(regressor):
            scores, fitted = self._reader.scores(regressor, inputs, withheld)
            held_out = held_out - (scores - fitted)
            if withheld and self._inputs == "true":
                function = regressor.model_.loss.link
                true = function.inverse(function(true) - (scores - fitted))
        else:
            fitted = predict_column(regressor, self._columns(regressor, link, inputs))
        passed = np.where(np.isfinite(held_out), held_out, fitted)
        if is_built_in(regressor):
            passed, fitted = map(regressor.model_.loss.link.inverse, (passed, fitted))
        taught = {"cv": passed, "fitted": fitted, "true": np.where(np.isfinite(true), true, fitted)}
        self._passed[index], self._taught[index] = passed, taught[self._inputs or "cv"]

    def _columns(self, regressor: Any, link: Link, inputs: Sequence[Floats]) -> Data:
        names = self._names[is_built_in(regressor) or isinstance(regressor, CWBoostRegressor)]
        named = {names[j]: v for j, v in zip(self._graph.sources(link), inputs, strict=True)}
        return with_inputs(self._rows.table, named)

    def _require_training_rows(self, target: int, splits: Splits) -> None:
        present = ~np.isnan(self._rows.Y[:, target])
        if present.sum() > 1 and not all(present[train].any() for train, _ in splits):
            raise ValueError(
                f"A split of cv has no training row with a value of {self._rows.targets[target]!r}"
                ", so it has no out-of-fold predictions. Use a number of folds."
            )

    def _groups(self, target: int, present: Integers) -> Labels | None:
        """The user's groups, unless the target is measured in only one of them."""
        rows = self._rows
        if rows.groups is None or group_codes(rows.groups, present).any():
            return rows.groups
        warn(
            [
                f"{rows.targets[target]!r} is measured in one group only, so its folds hold "
                "out rows, and its errors are those within that group."
            ]
        )
        return None

    def _fit_in_lockstep(
        self, regressor: Any, X: Data, link: Link, present: Integers, threads: int
    ) -> tuple[Any, Floats]:
        """The regressor and its out-of-fold scores, from the folds that it boosts together."""
        rows, n_jobs, cv = self._rows, regressor.n_jobs, regressor.cv
        if is_count(regressor.cv) and (self._inputs == "cv" or isinstance(rows.cv, list)):
            regressor.cv, regressor.random_state = rows.cv, self._seed
        regressor.n_jobs = threads
        # Rows of weight 0 are as if dropped, but a splitter's positions still hold.
        weights = ~np.isnan(rows.Y[:, link.target]) * (
            1.0 if rows.weights is None else rows.weights
        )
        groups = self._groups(link.target, present)
        y, shared = rows.target(link.target), self._shared[link.target]
        scores = regressor.fit_held_out(X, y, weights, groups, shared)
        regressor.n_jobs = regressor.model_.n_jobs = n_jobs
        if isinstance(rows.cv, list):  # every link of a file would hold all the splits
            regressor.cv = cv
        return regressor, scores[:, 0]

    def _fit_fold_by_fold(
        self, template: Any, X: Data, link: Link, present: Integers, threads: int
    ) -> tuple[Any, Floats]:
        """The regressor and its out-of-fold predictions, or scores if it is built in."""
        rows, target = self._rows, link.target
        y, ours = rows.target(target), isinstance(template, CWBoostRegressor | CompboostRegressor)
        all_groups = self._groups(target, present)

        def fit(train: Integers, threads: int) -> Any:
            regressor = clone(template).set_params(**({"n_jobs": threads} if ours else {}))
            weights, groups = (v if v is None else v[train] for v in (rows.weights, all_groups))
            values = y.iloc[train] if ours else rows.Y[train, target]
            regressor.fit(take_rows(X, train), values, **fit_arguments(regressor, weights, groups))
            return regressor

        def predict_fold(split: tuple[Integers, Integers], threads: int) -> Floats:
            with gathered_notes():  # such as a level that only this fold has
                try:
                    regressor, test = fit(split[0], threads), take_rows(X, split[1])
                except ValueError:  # it took all the rows, so this fold lacks some that it needs
                    return np.full(len(split[1]), np.nan)
                if is_built_in(regressor):
                    return np.asarray(regressor.model_.predict(test))
                return _predict_what_it_can(regressor, test)

        # The first link has told of X, and an input that is constant is no fault of the user's.
        with gathered_notes() if link.inputs else nullcontext():
            regressor = fit(present, threads)
        if ours:
            regressor.n_jobs = template.n_jobs
        splits, held_out = self._splits(X, target, present, all_groups), np.full(len(y), np.nan)
        for (_, test), values in zip(
            splits, on_threads(predict_fold, splits, threads), strict=True
        ):
            held_out[test] = values
        if (
            splits
            and self._inputs == "cv"
            and np.isnan(held_out[present]).mean() > MOST_UNPREDICTED
        ):
            warn(
                [
                    f"The link for {rows.targets[target]!r} refuses many held-out rows, so "
                    "its in-sample predictions stand in for them."
                ]
            )
        return regressor, held_out[present]

    @cached_property
    def _copies(self) -> Integers | None:
        rows, notes = self._rows, Notes()
        if rows.groups is not None or not is_count(rows.cv):
            return None
        columns = {n: pd.factorize(rows.table.series(n))[0].astype(float) for n in rows.table.names}
        copies = find_copies(columns, Observed(rows.Y, NONE, NONE), notes)
        warn(notes.sentences())
        return copies

    def _splits(self, X: Data, target: int, present: Integers, groups: Labels | None) -> Splits:
        """The same folds as the built-in regressor boosts together."""
        rows, y = self._rows, self._rows.Y[:, target]
        if rows.cv is None:
            return []
        observed = Observed(y[present, None], NONE, NONE, present)
        copies = None if self._copies is None else group_codes(self._copies, present)
        folds = make_folds(rows.cv, observed, X, y, groups, False, self._seed, copies)
        return [
            (present[weights > 0], present[test])
            for weights, test in zip(folds.weights, folds.tests, strict=True)
            if len(test)
        ]
