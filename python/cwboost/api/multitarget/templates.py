"""The regressor for each target, and what its arguments promise about the whole chain.

A feature that a link is told to treat in some way would also reach it through the earlier targets,
as an exposure does through an earlier count. So links pass on their scores without such features.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier

from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.multitarget.arguments import Rows, by_target, input_names
from cwboost.api.multitarget.graph import Graph, Link
from cwboost.api.multitarget.network import is_built_in
from cwboost.base.checks import listed
from cwboost.base.typing import Floats
from cwboost.losses.lookup import as_loss

#: A link of `CWBoostRegressor` sees at most so many earlier targets, those most like its own.
MOST_INPUTS = 12
#: The arguments that promise something about a feature's whole effect, and the others with names.
_PROMISES = ("offset", "exposure", "fixed", "mandatory", "exclude_interactions")
_WISHES = ("monotone", "interactions", "terms", "special")


def checked(regressor: Any, role: str = "estimator") -> Any:
    regressor = CWBoostRegressor() if regressor is None else regressor
    if not isinstance(regressor, BaseEstimator) or is_classifier(regressor):
        raise TypeError(f"{role} must be a scikit-learn regressor, not {regressor!r:.80}.")
    return regressor


def regressors_for(estimator: Any, targets: Sequence[str]) -> list[Any]:
    """One for each target. Those that a dict leaves out get the default."""
    if not isinstance(estimator, Mapping):
        regressors = [checked(estimator)] * len(targets)
    else:
        given, default = by_target("estimator", estimator, targets), CWBoostRegressor()
        regressors = [checked(given.get(t, default), f"estimator[{t!r}]") for t in targets]
    for regressor in filter(is_built_in, regressors):
        if regressor.loss is not None and len(as_loss(regressor.loss).score_names) > 1:
            raise ValueError(
                "A link predicts one number for each row, so its loss cannot have several "
                "quantiles. Use predict_interval or sample."
            )
    return regressors


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif np.iterable(value):
        for item in value:
            yield from _names_in(item)
        for learner in value.values() if isinstance(value, Mapping) else ():
            yield from _names_in(getattr(learner, "by", None))


def _named(regressor: Any, arguments: Sequence[str]) -> set[str]:
    """The columns that these arguments name, once `for_columns` has made them plain names."""
    if not isinstance(regressor, CWBoostRegressor):
        return set()
    values = [getattr(regressor, argument) for argument in arguments]
    return set(
        _names_in([value for value in values if not (isinstance(value, str) and value == "auto")])
    )


def _wraps_a_promise(regressor: Any) -> bool:
    """Whether a regressor inside it promises something about columns that we do not see."""
    inner = [one for one in regressor.get_params().values() if isinstance(one, CWBoostRegressor)]
    return any(getattr(one, name) is not None for one in inner for name in (*_PROMISES, "monotone"))


def _seeded(regressor: Any, seed: int) -> Any:
    """Unseeded regressors would draw from one global stream, in the order of the threads."""
    parameters = regressor.get_params()
    unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
    return clone(regressor).set_params(**dict.fromkeys(unseeded, seed))


class Templates:
    """The unfitted regressor of each link."""

    def __init__(self, estimator: Any, rows: Rows, seed: int) -> None:
        self._rows, table = rows, rows.table
        self._inputs = input_names(table.names, rows.targets)
        given, distinct = regressors_for(estimator, rows.targets), {}
        for key, regressor in {id(regressor): regressor for regressor in given}.items():
            distinct[key] = regressor = _seeded(regressor, seed)
            if isinstance(regressor, CWBoostRegressor):
                distinct[key] = regressor.for_columns(table, {n: n for n in self._inputs})
        #: By target, a key that is the same where the regressor is.
        self.kinds = list(map(id, given))
        self._by_target = [distinct[key] for key in self.kinds]
        templates, features = list(distinct.values()), set(table.names)
        signs = [
            {name: sign for name, sign in one.monotone.items() if sign}
            if isinstance(one, CWBoostRegressor) and isinstance(one.monotone, Mapping)
            else {}
            for one in templates
        ]
        # If all links follow the same constraints, one that rises with its inputs follows them too.
        self._rising = (
            bool(signs[0])
            and all(other == signs[0] for other in signs)
            and all(_named(one, _PROMISES + _WISHES) <= features for one in templates)
        )
        position = {name: j for j, name in enumerate(self._inputs)}
        #: By target, the targets that its regressor names.
        self._wanted = [
            {position[name] for name in _named(one, _PROMISES + _WISHES) if name in position}
            for one in self._by_target
        ]
        promises = _PROMISES + ("monotone",) * (not self._rising)
        #: The features whose effects no link passes on.
        self.withheld = sorted(features & {n for one in templates for n in _named(one, promises)})

    def prune(self, graph: Graph) -> Graph:
        """Without the inputs that would break a promise, or that are too many."""
        targets, templates, wanted = self._rows.targets, self._by_target, self._wanted
        crowded = max(len(link.inputs) for link in graph.links) > MOST_INPUTS
        likeness = _likeness(self._rows.Y) if crowded else np.zeros((len(targets),) * 2)
        guarded = {
            kind: _wraps_a_promise(one)
            for kind, one in dict(zip(self.kinds, templates, strict=True)).items()
        }

        def choose(target: int, earlier: list[int]) -> list[int]:
            if not isinstance(templates[target], CWBoostRegressor):
                return [] if guarded[self.kinds[target]] else earlier
            if self.withheld:  # other regressors cannot tell their features' effects apart
                earlier = [j for j in earlier if is_built_in(templates[j])]
            earlier.sort(key=lambda j: (j not in wanted[target], -likeness[target, j]))
            return earlier[: max(MOST_INPUTS, len(wanted[target]))]

        graph = graph.pruned(choose)
        seen = {(self.kinds[link.target], j) for link in graph.links for j in graph.sources(link)}
        for target, kind in enumerate(self.kinds):
            if unseen := [targets[j] for j in wanted[target] if (kind, j) not in seen]:
                raise ValueError(
                    f"The estimator names the target {listed(unseen)}, which feeds none of its "
                    "links. A link can name only the targets that come before its own."
                )
        return graph

    def for_link(self, graph: Graph, link: Link) -> Any:
        template, table = self._by_target[link.target], self._rows.table
        if not isinstance(template, CWBoostRegressor):
            return clone(template)
        if not (self._rising or self._wanted[link.target]):
            return copy.deepcopy(template)  # far quicker than a clone
        columns: dict[str, str | None] = dict.fromkeys(self._inputs)
        for position, target in enumerate(graph.sources(link), len(table.positions)):
            name = self._inputs[target]
            columns[name] = f"x{position}" if table.is_array else name
        regressor = template.for_columns(table, columns)
        if self._rising:
            rising: dict[Any, int] = dict.fromkeys(filter(None, columns.values()), 1)
            regressor.monotone = {**(regressor.monotone or {}), **rising}
        return regressor


def _likeness(Y: Floats) -> Floats:
    """The size of the targets' rank correlations. A gap counts as a middle rank."""
    ranks = pd.DataFrame(Y).rank()
    return ranks.fillna(ranks.mean()).corr().abs().fillna(0).to_numpy()
