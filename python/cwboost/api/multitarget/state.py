"""A fitted multi-target model as plain values and its links' models, for files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.model import Model
from cwboost.api.multitarget import models as arrangements
from cwboost.api.multitarget.arguments import input_names
from cwboost.api.multitarget.base import LinkedRegressor
from cwboost.api.multitarget.graph import Graph, Link
from cwboost.api.multitarget.prediction import is_built_in


@dataclass(frozen=True)
class _About:
    kind: Literal[
        "MultiTargetRegressor", "RegressorChain", "EnsembleRegressorChain", "StackedRegressor"
    ]
    features: list[str]
    fitted_on_array: bool
    targets: list[str]
    links: list[Link]
    outputs: list[int]
    means: list[float]
    covariance: list[list[float]] | None


def to_state(model: LinkedRegressor) -> tuple[dict[str, Any], list[Model]]:
    check_is_fitted(model)
    if not all(map(is_built_in, model.estimators_)):
        name = type(model.estimators_[0]).__name__
        raise TypeError(
            f"A file holds no code, so it cannot hold links of {name}. "
            "Use pickle, or CWBoostRegressor or CompboostRegressor as the estimator."
        )
    covariance = model.residual_covariance_
    about = {
        "kind": next(
            c for c in type(model).__mro__ if c.__module__ == arrangements.__name__
        ).__name__,
        "features": model._column_names,
        "fitted_on_array": model.additiveted_on_array,
        "targets": model.target_names_,
        "links": [[link.target, list(link.inputs)] for link in model.links_],
        "outputs": model._graph.outputs,
        "means": model.target_means_.tolist(),
        "covariance": None if covariance is None else covariance.tolist(),
    }
    return about, [regressor.model_ for regressor in model.estimators_]


def _check(about: _About, links: int) -> None:
    targets = range(len(about.targets))
    rows = [about.means, *(about.covariance or [])]
    fits = (
        len(about.links) == links > 0
        and all(link.target in targets for link in about.links)
        and all(0 <= j < i for i, link in enumerate(about.links) for j in link.inputs)
        and all(0 <= i < links for i in about.outputs)
        and {about.links[i].target for i in about.outputs} == set(targets)
        and all(len(set(names)) == len(names) for names in (about.features, about.targets))
        and all(len(row) == len(targets) for row in rows)
        and (about.covariance is None or len(about.covariance) == len(targets))
        and (about.covariance is None or (np.diag(about.covariance) >= 0).all())
    )
    if not fits:
        raise ValueError("its targets and links do not fit together")


def _name_columns(estimator: Any, names: list[str], on_array: bool) -> None:
    estimator._column_names, estimator._fitted_on_array = names, on_array
    estimator.n_features_in_ = len(names)
    if not on_array:
        estimator.feature_names_in_ = np.array(names, object)


def from_state(values: dict[str, Any], models: list[Model]) -> LinkedRegressor:
    try:
        about = msgspec.convert(values, _About)
    except msgspec.ValidationError as error:
        raise ValueError(f"its targets and links are damaged ({error})") from None
    _check(about, len(models))
    graph, width = Graph(about.links, about.outputs), len(about.features)
    inputs, regressors = input_names(about.features, about.targets), []
    for link, model in zip(about.links, models, strict=True):
        names = about.features + graph.input_names(link, inputs)
        if about.fitted_on_array:
            names[width:] = [f"x{j}" for j in range(width, len(names))]
        regressor = CWBoostRegressor(model.loss, offset=model.additive.outcome.offset)
        regressor._loss()  # refuses a model of anything but one number
        if len(set(names)) < len(names) or not set(model.additive.features) <= set(names):
            raise ValueError("a link needs a column that it is not given")
        regressor.model_ = model
        _name_columns(regressor, names, about.fitted_on_array)
        regressors.append(regressor)
    result: LinkedRegressor = getattr(arrangements, about.kind)()
    covariance = None if about.covariance is None else np.array(about.covariance)
    result._adopt(graph, regressors, about.targets, np.array(about.means), covariance)
    _name_columns(result, about.features, about.fitted_on_array)
    result._picks_columns = True
    return result
