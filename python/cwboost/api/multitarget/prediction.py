"""Predicting through the links, in the order in which they feed each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cwboost.api.estimators.compboost_regressor import CompboostRegressor
from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.multitarget.arguments import input_names, with_inputs
from cwboost.api.multitarget.graph import Graph
from cwboost.api.multitarget.links import predict_column
from cwboost.base.checks import warn
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Floats
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.table import Table


def is_built_in(regressor: Any) -> bool:
    """Whether its `model_` alone gives its predictions, as a subclass's need not."""
    return type(regressor) in (CWBoostRegressor, CompboostRegressor)


def mean_outputs(graph: Graph, values: Mapping[int, Floats], targets: int) -> Floats:
    """Rows × targets, from the values of each link."""
    outputs = map(graph.outputs_of, range(targets))
    return np.column_stack([sum(values[i] for i in links) / len(links) for links in outputs])


class _Columns:
    """X as the engine takes it, read once for all the built-in links."""

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        self._table = table
        self._threads = thread_count(n_jobs, table.rows * len(table.positions))
        self._read: dict[object, Floats] = {}

    def predict(self, regressor: Any, inputs: Sequence[Floats]) -> Floats:
        fit, table = regressor.model_.additive, self._table
        columns = dict(zip(regressor._column_names[len(table.positions) :], inputs, strict=True))
        # Links that trained on different rows may know different levels.
        keys = {_key(f): f for f in fit.features.values() if f.name not in columns}
        fresh, notes = [f for key, f in keys.items() if key not in self._read], Notes()
        if fresh:
            read = read_features(table, fresh, notes, self._threads)
            self._read |= {_key(feature): read[feature.name] for feature in fresh}
            warn(notes.sentences())
        columns |= {feature.name: self._read[key] for key, feature in keys.items()}
        scores = fit.effects.total(columns, table.rows, self._threads)[:, 0]
        offset = fit.outcome.read_offset(table)
        means: Floats = fit.outcome.loss.inverse_link(scores + offset if len(offset) else scores)
        return means


def _key(feature: Feature) -> object:
    return feature.name, feature.kind, feature.levels, feature.missing


def predict_targets(
    graph: Graph,
    regressors: Sequence[Any],
    table: Table,
    targets: Sequence[str],
    n_jobs: int | None,
) -> Floats:
    if table.rows == 0:
        return np.empty((0, len(targets)))
    names, columns = input_names(table.names, targets), _Columns(table, n_jobs)
    values: dict[int, Floats] = {}
    for index, (link, regressor) in enumerate(zip(graph.links, regressors, strict=True)):
        inputs = [values[source] for source in link.inputs]
        if is_built_in(regressor):
            values[index] = columns.predict(regressor, inputs)
        else:
            named = dict(zip(graph.input_names(link, names), inputs, strict=True))
            values[index] = predict_column(regressor, with_inputs(table, named))
    return mean_outputs(graph, values, len(targets))
