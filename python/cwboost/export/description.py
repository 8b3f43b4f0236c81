"""A model's predictions as formulas, which is all that the writers of SQL and ONNX see of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from cwboost.base.checks import choice, listed
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.export.formula import (
    Value,
    apply,
    clip,
    column,
    look_up,
    maximum,
    minimum,
    total,
    where,
)
from cwboost.export.pieces import Pieces, pieces_of
from cwboost.losses import links
from cwboost.model.additive import AdditiveModel
from cwboost.model.terms import Input, Term
from cwboost.model.transforms import UserDesign

#: exp(±700) is far within the range of a double, which PostgreSQL refuses to leave.
EXPONENT_LIMIT = 700.0


def _refuse_code(terms: Sequence[Term]) -> None:
    names = [
        term.name
        for term in terms
        if term.opaque is not None or any(isinstance(p.transform, UserDesign) for p in term.inputs)
    ]
    if names:
        raise ValueError(f"{listed(names)} cannot be exported, as predicting runs your own code.")


def _term(inputs: Sequence[Pieces], coefficients: Floats) -> Value:
    """For one score. A product's table has a dimension for each input."""
    table = coefficients.reshape([part.table.shape[1] for part in inputs])
    for dimension, part in enumerate(inputs):
        moved = np.moveaxis(table, dimension, 0)
        expanded = part.table @ moved.reshape(len(moved), -1)
        table = np.moveaxis(expanded.reshape(-1, *moved.shape[1:]), 0, dimension)
    start = inputs[0].first
    for part, size in zip(inputs[1:], table.shape[1:], strict=True):
        start = part.first if start.equals(0) else start * size + part.first
    corners = np.indices([len(part.weights) for part in inputs])
    offsets = np.ravel_multi_index(tuple(corners), table.shape).ravel().tolist()
    values = look_up(table.ravel(), start, offsets)
    for part in reversed(inputs):
        width = len(part.weights)
        values = [
            total(w * v for w, v in zip(part.weights, values[at : at + width], strict=True))
            for at in range(0, len(values), width)
        ]
    return values[0]


def _exp(value: Value) -> Value:
    return apply("exp", clip(value, -EXPONENT_LIMIT, EXPONENT_LIMIT))


def _expit(score: Value) -> Value:
    return 1 / (1 + _exp(-score))


def _largest(values: Sequence[Value]) -> Value:
    half = len(values) // 2
    return maximum(_largest(values[:half]), _largest(values[half:])) if half else values[0]


def _responses(model: AdditiveModel, scores: list[Value]) -> list[Value]:
    match link := model.link:
        case links.IdentityLink():
            return scores
        case links.LogLink():
            capped = [clip(score, -np.inf, np.log(link.ceiling)) for score in scores]
            return [where(score < -EXPONENT_LIMIT, 0, apply("exp", score)) for score in capped]
        case links.LogitLink():
            return [_expit(score) for score in scores]
        case links.SoftmaxLink():
            top = _largest(scores)
            odds = [_exp(score - top) for score in scores]
            whole = total(odds)
            return [value / whole for value in odds]
        case links.SortedLink():
            values = list(scores)
            for sweep in range(len(values)):  # an odd-even sorting network
                for j in range(sweep % 2, len(values) - 1, 2):
                    pair = values[j : j + 2]
                    values[j : j + 2] = reduce(minimum, pair), reduce(maximum, pair)
            return values
        case links.CumulativeLogitLink():
            link.inverse(np.zeros(1))  # says so if the thresholds are not known
            below = [_expit(cut - scores[0]) for cut in link.thresholds]
            return [
                below[0],
                *(b - a for a, b in pairwise(below)),
                1 - below[-1],
            ]
    raise ValueError(
        f"The response of {type(model.outcome.loss).__name__} cannot be exported, as it is your "
        'own code. Export type="link".'
    )


def _likeliest(values: Sequence[Value], labels: Sequence[Any]) -> Value:
    """The first label with the largest value. One value is the log odds of the second label."""
    if len(values) == 1:
        position = where(values[0] > 0, 1, 0)
    else:
        top = _largest(values)
        position = total([len(values) - 1])
        for j in reversed(range(len(values) - 1)):
            position = where(apply("equal", values[j], top), j, position)
    known = where(apply("missing", values[0]), len(labels), position)
    return apply("label", known, data=[*labels, None])


class Formulas:
    """Writes models as formulas. Those that it writes share the reading of their columns."""

    def __init__(self) -> None:
        self._columns: dict[object, Value] = {}
        self._pieces: dict[object, Pieces] = {}

    @property
    def features(self) -> list[Feature]:
        """The columns that the formulas so far need."""
        return [value.data for value in self._columns.values()]

    def column(self, feature: Feature) -> Value:
        key = feature.name, feature.kind, feature.levels, feature.missing and feature.is_factor
        return self._columns.setdefault(key, column(feature))

    def _input(self, part: Input, columns: Mapping[str, Value]) -> Pieces:
        key = part.axis, part.transform, *(columns[name] for name in part.features)
        if key not in self._pieces:
            self._pieces[key] = pieces_of(part, [columns[name] for name in part.features])
        return self._pieces[key]

    def _offset(self, model: AdditiveModel) -> list[Value]:
        outcome, parts = model.outcome, []
        if outcome.offset is not None:
            parts.append(self.column(Feature(outcome.offset)))
        if outcome.exposure is not None:
            parts.append(apply("log", self.column(Feature(outcome.exposure))))
        return parts

    def scores(self, model: AdditiveModel, given: Mapping[str, Value] | None = None) -> list[Value]:
        """As `predict(type="link")`. Features that are `given` are not read from columns."""
        given = given or {}
        columns = {n: given[n] if n in given else self.column(f) for n, f in model.features.items()}
        _refuse_code([model.terms[j] for j in model.coefficients])

        def present(values: Floats) -> Floats:
            return model.outcome.loss.present(values).reshape(len(values), -1).T

        constants, offset = present(model.effects.constant[None])[:, 0], self._offset(model)
        parts: list[list[Value]] = [[] for _ in constants]
        for j, coefficients in model.coefficients.items():
            if inputs := [self._input(part, columns) for part in model.terms[j].inputs]:
                for found, values in zip(parts, present(coefficients), strict=True):
                    found.append(_term(inputs, values))
        # An offset is added to each of the engine's scores, before they are presented.
        shares = present(np.ones((1, len(model.start))))[:, 0]
        return [
            total([constant, *found, *(part * share for part in offset)])
            for constant, found, share in zip(constants, parts, shares, strict=True)
        ]

    def responses(
        self, model: AdditiveModel, given: Mapping[str, Value] | None = None
    ) -> list[Value]:
        return _responses(model, self.scores(model, given))

    def predictions(self, model: AdditiveModel, type: str) -> dict[Any, Value]:
        """What `predict` gives for a type, by the names of its columns."""
        choice("type", type, ("link", "response", "class"))
        outcome = model.outcome
        labels = None if outcome.classes is None else outcome.classes.tolist()
        if type == "class" and labels is None:
            raise ValueError(
                f'type="class" needs a model of classes, not one with {outcome.loss!r}.'
            )
        values = self.scores(model)
        graded = isinstance(model.link, links.CumulativeLogitLink) and type != "link"
        if type == "response" or graded:
            values = _responses(model, values)
        if type == "class":
            return {outcome.target[0]: _likeliest(values, labels or ())}
        # One value for two classes is that of the second.
        by_class = labels is not None and len(labels) in (len(values), 2)
        names = labels[-len(values) :] if labels and by_class else outcome.score_names
        return dict(zip(names, values, strict=True))
