"""Fitted links, and predicting through them in the order in which they feed each other."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from cwboost.api.estimators.arguments import Columns
from cwboost.api.estimators.compboost_regressor import CompboostRegressor
from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.multitarget.arguments import input_names, with_inputs
from cwboost.api.multitarget.graph import Graph
from cwboost.base.checks import warn
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data, Floats
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.table import Table
from cwboost.losses.links import IdentityLink, LogitLink, LogLink
from cwboost.losses.links import Link as LinkFunction
from cwboost.model.additive import AdditiveModel


def is_built_in(regressor: Any) -> bool:
    """Whether its `model_` alone gives its predictions, as a subclass's need not."""
    return type(regressor) in (CWBoostRegressor, CompboostRegressor)


def predict_column(regressor: Any, X: Data) -> Floats:
    # Regressors only ever get copies, as some work in place.
    return np.asarray(regressor.predict(X.copy()), float).reshape(X.shape[0])


def _key(feature: Feature) -> object:
    return feature.name, feature.kind, feature.levels, feature.missing


class Reader:
    """X as the engine takes it, read once for all the built-in links."""

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        self.table = table
        self._threads = thread_count(n_jobs, table.rows * len(table.positions))
        self._read: dict[object, Floats] = {}

    def columns(self, regressor: Any, inputs: Sequence[Floats]) -> dict[str, Floats]:
        names = regressor.columns_.names[len(self.table.positions) :]
        columns = dict(zip(names, inputs, strict=True))
        # Links that trained on different rows may know different levels.
        features = regressor.model_.additive.features.values()
        keys = {_key(f): f for f in features if f.name not in columns}
        fresh, notes = [f for key, f in keys.items() if key not in self._read], Notes()
        if fresh:
            read = read_features(self.table, fresh, notes, self._threads)
            self._read |= {_key(feature): read[feature.name] for feature in fresh}
            warn(notes.sentences())
        return columns | {feature.name: self._read[key] for key, feature in keys.items()}

    def offset(self, fit: AdditiveModel) -> Floats:
        offset = fit.outcome.read_offset(self.table)
        return offset if len(offset) else np.zeros(self.table.rows)

    def scores(
        self, regressor: Any, inputs: Sequence[Floats], withheld: Collection[str]
    ) -> tuple[Floats, Floats]:
        """A link's scores, and those that it passes on."""
        fit, rows = regressor.model_.additive, self.table.rows
        columns, offset = self.columns(regressor, inputs), self.offset(fit)
        scores = fit.effects.total(columns, rows, self._threads)[:, 0]
        part = passed_model(fit, withheld)
        same = part.coefficients is fit.coefficients
        passed = scores if same else part.effects.total(columns, rows, self._threads)[:, 0]
        return scores + offset, passed + offset if part.outcome.offset_columns else passed


def passed_model(fit: AdditiveModel, withheld: Collection[str]) -> AdditiveModel:
    """The part of a link that it passes on. Only those from format 1 pass their offset on."""
    if not withheld:
        return fit
    if set(withheld).issuperset(fit.outcome.offset_columns):
        fit = replace(fit, outcome=replace(fit.outcome, offset=None, exposure=None))
    kept = {
        j: c for j, c in fit.coefficients.items() if set(withheld).isdisjoint(fit.terms[j].features)
    }
    return fit if len(kept) == len(fit.coefficients) else replace(fit, coefficients=kept)


@dataclass(frozen=True, eq=False)
class Network:
    graph: Graph
    regressors: list[Any]
    targets: list[str]
    #: The features whose effects no built-in link passes on.
    withheld: list[str]

    def run(
        self, table: Table, n_jobs: int | None, inputs: Mapping[int, Floats] | None = None
    ) -> tuple[Floats, dict[int, Floats]]:
        """Rows × targets, and what each link passes on. Given `inputs`, links get those instead."""
        if table.rows == 0:
            return np.empty((0, len(self.targets))), {}
        reader, names = Reader(table, n_jobs), input_names(table.names, self.targets, plain=True)
        outputs: dict[int, Floats] = {}
        passed: dict[int, Floats] = {}
        for index, link in enumerate(self.graph.links):
            regressor, values = self.regressors[index], [(inputs or passed)[j] for j in link.inputs]
            if is_built_in(regressor):
                scores = reader.scores(regressor, values, self.withheld)
                outputs[index], passed[index] = map(regressor.model_.loss.link.inverse, scores)
            else:
                own = names
                if isinstance(regressor, CWBoostRegressor):
                    own = input_names(table.names, self.targets)
                named = {own[j]: v for j, v in zip(self.graph.sources(link), values, strict=True)}
                outputs[index] = passed[index] = predict_column(
                    regressor, with_inputs(table, named)
                )
        return self.graph.mean_outputs(outputs), passed

    def check(self, columns: Columns) -> None:
        """Refuse parts from a file that do not fit together."""
        self.graph.check(len(self.targets))
        links, width = self.graph.links, len(columns.names)
        if len(links) != len(self.regressors) or len(set(self.targets)) < len(self.targets):
            raise ValueError("its targets and links do not fit together")
        for link, regressor in zip(links, self.regressors, strict=True):
            if not is_built_in(regressor) or regressor.model_.additive.start.size != 1:
                raise ValueError("a link is no regressor of one number")
            names = regressor.columns_.names
            if not (
                names[:width] == columns.names
                and len(set(names)) == len(names) == width + len(set(link.inputs))
                and set(regressor.model_.additive.features) <= set(names)
            ):
                raise ValueError("a link needs a column that it is not given")

    def require_built_in(self, action: str) -> None:
        if others := [type(one).__name__ for one in self.regressors if not is_built_in(one)]:
            raise TypeError(
                f"Links of {others[0]} cannot {action}. Those of CWBoostRegressor and "
                "CompboostRegressor can."
            )

    def links_of(self, target: int) -> list[Any]:
        return [self.regressors[index] for index in self.graph.outputs_of(target)]

    def link_function(self, target: int) -> LinkFunction:
        """From its prediction to its score: that of its links, if they are known to share one."""
        links = self.links_of(target)
        found = {type(one.model_.loss.link) if is_built_in(one) else None for one in links}
        if found == {LogLink}:
            return LogLink()
        return LogitLink() if found == {LogitLink} else IdentityLink()

    def scale_of(self, target: int) -> str:
        """What its score is, for labels."""
        plain = isinstance(self.link_function(target), IdentityLink)
        return "" if plain else str(self.links_of(target)[0].model_.loss.scale)

    def ranges(self) -> list[tuple[float, float]]:
        """By target, the values that its links can take."""
        return [
            (0, 1)
            if isinstance(self.link_function(j), LogitLink)
            else (0 if self.is_positive(j) else -np.inf, np.inf)
            for j in range(len(self.targets))
        ]

    def is_positive(self, target: int) -> bool:
        """Whether its links only take targets of 0 or more."""
        first = self.links_of(target)[0]
        if is_built_in(first):
            return isinstance(self.link_function(target), LogLink)
        return bool(get_tags(first).target_tags.positive_only)
