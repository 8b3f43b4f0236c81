"""What the schema cannot check: that a model's sizes and indices agree."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from numbers import Real

import numpy as np

from cwboost import _core
from cwboost.data.features import Feature
from cwboost.losses.links import LogitLink
from cwboost.model.additive import AdditiveModel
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


def check_steps(path: Path) -> None:
    iterations, steps, scores = path.iterations, len(path.term), len(path.start)
    require(scores, "a model needs a score")
    require(
        len(path.risk) == len(path.state) == len(path.step_end) == iterations + 1
        and len(path.selected_first) == iterations
        and len(path.first) == len(path.value_end) == len(path.drop) == steps,
        "the path needs one entry for each iteration or step",
    )
    require(
        path.step_end[-1] == steps and (np.diff(path.step_end) >= 0).all(),
        "the iterations must take the steps in order",
    )
    lengths = np.diff(path.value_end, prepend=0)
    require(
        (lengths >= 0).all() and lengths.sum() == len(path.values) and not (lengths % scores).any(),
        "the steps must take the values in order, a whole row at a time",
    )


def check_path(path: Path, terms: Sequence[Term]) -> None:
    check_steps(path)
    lengths, scores = np.diff(path.value_end, prepend=0), len(path.start)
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
        "classes go with a loss of classes",
    )
    if classes is not None:
        require(len(classes) >= 2 and distinct(classes.tolist()), "classes must differ")
        require(len(classes) == 2 or not isinstance(loss.link, LogitLink), "odds need two classes")
    scores = loss.present(fit.start[None]).size
    require(scores == len(outcome.score_names), "scores must suit the loss")
    if fit.baseline is not None:
        require(loss.has_baseline and _are_floats(fit.baseline, 2), "a baseline must be a matrix")
        if classes is None:
            require(fit.baseline.shape[1] == 2 + bool(loss.columns), "hazards need their times")
        else:
            require(fit.baseline.shape == (len(classes) - 1, 1), "thresholds must part the classes")


def check_terms(terms: Sequence[Term], features: Mapping[str, Feature]) -> None:
    for feature in features.values():
        require(distinct(feature.levels), f"the levels of {feature.name!r} must differ")
    for term in terms:
        for part in term.inputs:
            _check_input(part, features)
        require(term.size <= _core.MAX_COEFFICIENTS, f"{term.name!r} must be within the limit")
        require(len(term.level_names) in (0, term.size), f"{term.name!r} must name each level")
        require(
            term.joint_mean is None or len(term.joint_mean) == term.size,
            f"{term.name!r} needs a mean for each function",
        )
    require(distinct([term.name for term in terms]), "the terms' names must differ")


def _are_floats(values: object, dimensions: int) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == float and values.ndim == dimensions


def check_fit(fit: AdditiveModel) -> None:
    require(_are_floats(fit.start, 1) and len(fit.start), "a model needs a score")
    require(
        all(np.isfinite(values).all() for values in [fit.start, *fit.coefficients.values()])
        and all(values.shape[1] == len(fit.start) for values in fit.coefficients.values()),
        "a coefficient needs a finite value for each score",
    )
    require(
        _are_floats(fit.importance, 1) and len(fit.importance) == len(fit.terms),
        "each term needs an importance",
    )
    require(isinstance(fit.risk, Real) and isinstance(fit.state, Real), "a model needs its risk")
    _check_outcome(fit)
