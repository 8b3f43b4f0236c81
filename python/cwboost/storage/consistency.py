"""What the schema cannot check: that a model's sizes and indices agree."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np

from cwboost import _core
from cwboost.data.features import Feature
from cwboost.losses.classification import LossBinomial
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import Snapshot
from cwboost.model.path import Path
from cwboost.model.terms import Input, Term


def require(condition: object, rule: str) -> None:
    if not condition:
        raise ValueError(f"it is inconsistent: {rule}")


def distinct(items: Collection[Hashable]) -> bool:
    return len(set(items)) == len(items)


def _check_input(part: Input, features: Mapping[str, Feature]) -> None:
    require(features.keys() >= set(part.features), "an input must read known features")
    shape, first = part.axis.shape, features[part.features[0]]
    if part.transform is not None:
        require(shape.kind == _core.AxisKind.dense, "a transform needs a dense axis")
    elif shape.kind == _core.AxisKind.dense:
        require(len(part.features) == shape.count, "a dense axis needs a feature for each column")
    else:
        levels = shape.count if shape.kind == _core.AxisKind.levels else None
        require(
            len(part.features) == 1
            and levels == (len(first.level_names) if first.is_factor else None),
            f"an axis must suit its feature {first.name!r}",
        )


def _check_path(path: Path, terms: Sequence[Term]) -> None:
    iterations, steps, scores = path.iterations, len(path.term), len(path.start)
    require(
        len(path.risk) == len(path.state) == len(path.step_end) == iterations + 1
        and len(path.selected_first) == iterations
        and len(path.first) == len(path.value_end) == len(path.drop) == steps,
        "the path needs one entry for each iteration or step",
    )
    require(
        path.step_end[0] == 0
        and path.step_end[-1] == steps
        and (np.diff(path.step_end) >= 0).all(),
        "the iterations must take the steps in order",
    )
    lengths = np.diff(path.value_end, prepend=0)
    require(
        (lengths >= 0).all() and lengths.sum() == len(path.values) and not (lengths % scores).any(),
        "the steps must take the values in order, a whole row at a time",
    )
    require(
        (path.term < len(terms)).all() and (path.selected_term < len(terms)).all(),
        "a step must name a term",
    )
    sizes = np.array([term.size for term in terms], np.int64)
    learners = np.array([len(term.learner_names) for term in terms], np.int64)
    require(
        (path.first + lengths // scores <= sizes[path.term]).all()
        and (path.selected_first < learners[path.selected_term]).all(),
        "a step must lie within its term",
    )


def _check_outcome(fit: AdditiveModel) -> None:
    outcome = fit.outcome
    loss, classes = outcome.loss, outcome.classes
    require(
        (classes is not None) == (loss.target_kind == "classes"),
        "classes go with the binomial and multinomial losses",
    )
    shape: tuple[int, ...] = (1, len(outcome.target)) if loss.target_kind == "curve" else (1,)
    if classes is not None:
        require(len(classes) >= 2 and distinct(classes.tolist()), "classes must differ")
        if isinstance(loss, LossBinomial):
            require(len(classes) == 2, "the binomial loss has two classes")
        else:
            shape = 1, len(classes)
    require(loss.present(fit.start[None]).shape == shape, "scores must suit the loss")


def check_fit(now: Snapshot) -> None:
    fit, history = now.model, now.history
    for feature in fit.features.values():
        require(distinct(feature.levels), f"the levels of {feature.name!r} must differ")
    for term in fit.terms:
        for part in term.inputs:
            _check_input(part, fit.features)
        require(term.size <= _core.MAX_COEFFICIENTS, f"{term.name!r} must be within the limit")
        require(len(term.level_names) in (0, term.size), f"{term.name!r} must name each level")
    require(distinct([term.name for term in fit.terms]), "the terms' names must differ")
    _check_outcome(fit)
    _check_path(history.path, fit.terms)
    require(now.iteration <= history.path.iterations, "the iteration must lie on the path")
    require(
        all(len(values) == history.path.iterations + 1 for values in history.logs.values())
        and history.logs.keys() >= set(history.held_out),
        "a logger needs one value for each iteration",
    )
