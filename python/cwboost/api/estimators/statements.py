"""Reading the arguments in which users state what they know about columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import choice, listed, whole
from cwboost.data.table import Table
from cwboost.fitting.tuning.statements import Group, Statements
from cwboost.learners.base import Baselearner
from cwboost.learners.spline import BaselearnerPSpline

#: From a name as it was given, and what it was given as, to a plain name; or None to leave it out.
Resolver = Callable[[Any, str], "str | None"]


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def _mapping(argument: str, value: Any, example: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping | None):
        raise TypeError(f"{argument} must be a dict such as {example}, not {value!r}.")
    return value or {}


def _items(value: Any) -> Iterable[Any]:
    return () if value is None else value if _is_list(value) else [value]


def plain_arguments(estimator: Any, resolve: Resolver) -> dict[str, Any]:
    """The arguments that name columns, under plain names."""

    def group(names: Any, what: str) -> Group | None:
        own = [resolve(name, what) for name in _items(names)]
        if (len(set(own)) < len(own) and None not in own) or not own:
            raise ValueError(f"Each {what} must name different columns, not {names!r}.")
        return None if None in own else tuple(map(str, own))

    def groups(values: Any, what: str) -> list[Group]:
        return [own for names in _items(values) if (own := group(names, what))]

    def by_name(argument: str, example: str) -> dict[str, Any]:
        given = _mapping(argument, getattr(estimator, argument), example).items()
        return {
            own: v for name, v in given if (own := resolve(name, f"{argument} feature")) is not None
        }

    terms = {}
    for names, learner in _mapping(
        "terms", estimator.terms, '{"age": BaselearnerPSpline()}'
    ).items():
        if not isinstance(learner, Baselearner):
            raise TypeError(
                f"terms[{names!r}] must be an object such as BaselearnerPSpline(), not {learner!r}."
            )
        own = group(names, "feature in terms")
        if isinstance(learner, BaselearnerPSpline) and learner.by is not None:
            by = resolve(learner.by, "by feature")
            own, learner = (own, replace(learner, by=by)) if by is not None else (None, learner)
        if own in terms:
            raise ValueError(f"terms names {listed(own or ())} twice.")
        if own:
            terms[own] = learner
    interactions = estimator.interactions
    if _is_list(interactions):
        if odd := [
            names for names in interactions if not _is_list(names) or len(names) not in (2, 3)
        ]:
            raise ValueError(f"Each of interactions must be two features or three, not {odd[0]!r}.")
        interactions = groups(interactions, "interaction feature")
    side_columns = {
        role: None if name is None else resolve(name, f"{role} column")
        for role, name in (("offset", estimator.offset), ("exposure", estimator.exposure))
    }
    return side_columns | {
        "terms": terms,
        "mandatory": [
            plain
            for name in _items(estimator.mandatory)
            if (plain := resolve(name, "mandatory feature")) is not None
        ],
        "monotone": by_name("monotone", '{"dose": 1}'),
        "special": by_name("special", '{"score": [-999]}'),
        "fixed": by_name("fixed", '{"fuel": {"diesel": 0.1, "petrol": 0}}'),
        "interactions": interactions,
        "exclude_interactions": groups(
            estimator.exclude_interactions, "feature in exclude_interactions"
        ),
    }


def _with_monotone(
    terms: Mapping[Group, Baselearner], monotone: Mapping[str, int]
) -> dict[Group, Baselearner]:
    result = dict(terms)
    for group, learner in terms.items():
        for name in monotone.keys() & {*group, *learner.other_features}:
            if not (
                isinstance(learner, BaselearnerPSpline)
                and group == (name,)
                and learner.monotone in (None, monotone[name])
            ):
                raise ValueError(f"{name!r} cannot be monotone, as terms gives it {learner!r}.")
            result[group] = replace(learner, monotone=monotone[name])
    return result


def _refuse_contradictions(stated: Statements, reserved: Mapping[str, str | None]) -> None:
    in_terms = {
        str(name)
        for group, learner in stated.terms.items()
        for name in (*group, *learner.other_features)
    }
    given = stated.interactions if isinstance(stated.interactions, list) else []
    named = {
        "terms": in_terms,
        "mandatory": set(stated.mandatory),
        "monotone": set(stated.monotone),
        "special": set(stated.special),
        "fixed": set(stated.fixed),
        "interactions": set().union(*given),
    } | {role: {name} - {None} for role, name in reserved.items()}
    # A monotone effect holds for the whole prediction, so its feature joins no interaction.
    at_odds = {
        frozenset(pair) for pair in [("monotone", "interactions"), ("monotone", "mandatory")]
    }
    for first, second in combinations(named, 2):
        alone = {first, second} & {"fixed", *reserved}
        if (alone or {first, second} in at_odds) and (both := named[first] & named[second]):
            raise ValueError(
                f"{listed(sorted(map(str, both)))} cannot be in both {first} and {second}."
            )
    whole_terms = {
        g[0]
        for g, own in stated.terms.items()
        if len(g) == 1 and not own.other_features and not getattr(own, "monotone", None)
    }
    for group in given:
        if banned := [own for own in stated.excluded if set(own) <= set(group)]:
            raise ValueError(
                f"The interaction {listed(group)} has {listed(banned[0])} of exclude_interactions."
            )
        if others := set(group) & set().union(*stated.terms) - whole_terms:
            raise ValueError(
                f"The interaction {listed(group)} has {listed(sorted(others))}, whose term is "
                "monotone or has several features. State it in terms, with BaselearnerTensor."
            )


def read_statements(estimator: Any, table: Table) -> tuple[Statements, str | None, str | None]:
    """The statements, the offset and the exposure. Whatever needs no rows is checked here."""
    plain = plain_arguments(estimator, table.resolve)
    for name, direction in plain["monotone"].items():
        if direction not in (1, 0, -1):
            raise ValueError(f"monotone[{name!r}] must be 1 or -1, not {direction!r}.")
    monotone = {name: int(direction) for name, direction in plain["monotone"].items() if direction}
    interactions = plain["interactions"]
    if isinstance(interactions, str):
        interactions = choice("interactions", interactions, ["auto"]) and None
    elif isinstance(interactions, Integral) or not _is_list(interactions):
        interactions = whole("interactions", interactions, 0)
    else:
        interactions = list({frozenset(group): group for group in interactions}.values())
    stated = Statements(
        _with_monotone(plain["terms"], monotone),
        plain["mandatory"],
        monotone,
        {name: list(_items(codes)) for name, codes in plain["special"].items()},
        {
            name: own.to_dict() if isinstance(own, pd.Series) else own
            for name, own in plain["fixed"].items()
        },
        interactions,
        plain["exclude_interactions"],
        whole("max_order", estimator.max_order, 1, 3),
    )
    _refuse_contradictions(stated, {role: plain[role] for role in ("offset", "exposure")})
    return stated, plain["offset"], plain["exposure"]
