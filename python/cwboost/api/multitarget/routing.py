"""Getting weights and groups to a regressor, and to the estimators inside it."""

from __future__ import annotations

from typing import Any

from sklearn import get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from cwboost.base.typing import Floats


def _takes_groups(estimator: Any) -> bool:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        return False
    searches = hasattr(estimator, "refit") and hasattr(estimator, "cv")
    return searches or bool(has_fit_parameter(estimator, "groups"))


def _inner_takers(estimator: Any) -> list[Any]:
    inner = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return list(filter(_takes_groups, inner))


def _names(estimator: Any, argument: str) -> list[str]:
    """The arguments of its `fit` that lead to each place where `argument` is of use."""
    if isinstance(estimator, Pipeline):
        steps = estimator.steps if argument == "groups" else estimator.steps[-1:]
        return [f"{name}__{inner}" for name, step in steps for inner in _names(step, argument)]
    if isinstance(estimator, TransformedTargetRegressor) and estimator.regressor is not None:
        return _names(estimator.regressor, argument)
    if argument != "groups":
        return [argument]
    if inner := _inner_takers(estimator):
        raise ValueError(
            f"groups cannot reach the {type(inner[0]).__name__} inside {type(estimator).__name__}, "
            "whose folds would then part them. Turn on scikit-learn's metadata routing, and call "
            "set_fit_request(groups=True) on it."
        )
    return [argument] * _takes_groups(estimator)


def fit_arguments(regressor: Any, weights: Floats | None, groups: Any) -> dict[str, Any]:
    """Weights must be taken; groups go to every estimator that has a use for them."""
    given = {k: v for k, v in {"sample_weight": weights, "groups": groups}.items() if v is not None}
    router = get_config()["enable_metadata_routing"] and get_routing_for_object(regressor)
    if not isinstance(router, MetadataRouter):
        return {name: values for key, values in given.items() for name in _names(regressor, key)}
    # If an estimator that could use them has not asked for them, scikit-learn says so.
    if not (router.consumes("fit", ["groups"]) or _inner_takers(regressor)):
        given.pop("groups", None)
    return given
