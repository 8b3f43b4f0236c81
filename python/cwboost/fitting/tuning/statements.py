"""What the user knows, and the terms that follow from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed, number, unknown
from cwboost.base.typing import Floats
from cwboost.data.features import Feature, Notes
from cwboost.data.training import TrainingFeatures
from cwboost.data.values import label_of
from cwboost.learners.base import Baselearner, Plan
from cwboost.learners.ladder import BROKEN_LINE, rungs
from cwboost.learners.polynomial import BaselearnerPolynomial

Group = tuple[str, ...]


@dataclass(frozen=True)
class Statements:
    """The estimators' arguments on features, by the columns' plain names."""

    terms: Mapping[Group, Baselearner] = field(default_factory=dict)
    mandatory: Sequence[str] = ()
    monotone: Mapping[str, int] = field(default_factory=dict)
    special: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    fixed: Mapping[str, Mapping[Any, float] | float] = field(default_factory=dict)
    #: None for an automatic search, the most interactions to take, or the interactions.
    interactions: int | Sequence[Group] | None = None
    #: No automatic interaction holds all the features of one of these.
    excluded: Sequence[Group] = ()
    max_order: int = 3

    @property
    def named(self) -> set[str]:
        """The features that are not fitted as by default, or are in a stated interaction."""
        groups = [
            *self.terms,
            *(self.interactions if isinstance(self.interactions, Sequence) else ()),
        ]
        return {*self.mandatory, *self.monotone, *self.special, *self.fixed}.union(*groups)


def with_special(features: Mapping[str, Feature], statements: Statements) -> dict[str, Feature]:
    marked = dict(features)
    for name in statements.special.keys() & features.keys():
        if features[name].is_factor:
            raise ValueError(f"special needs a numeric feature, but {name!r} is a factor.")
        codes = features[name].read(pd.Series(list(statements.special[name])), Notes())
        if not np.isfinite(codes).all():
            raise ValueError(f"special[{name!r}] must be finite; missing values need no mention.")
        marked[name] = replace(features[name], special=tuple(np.unique(codes).tolist()))
    return marked


def stated_plans(data: TrainingFeatures, statements: Statements) -> list[Plan]:
    """The terms that replace automatic ones."""
    lines: dict[Group, Baselearner] = {(n,): BaselearnerPolynomial() for n in statements.mandatory}
    if idle := sorted(statements.fixed.keys() - data.features.keys()):
        raise ValueError(
            f"fixed needs columns that are features in the training rows, but {listed(idle)} are "
            "constant or identifiers there. Give their effects in an offset column."
        )
    plans = []
    for group, learner in {**lines, **statements.terms}.items():
        needed = [data.table.resolve(name, "feature") for name in learner.other_features]
        present = [name in data.features for name in group]
        usable = (all if learner.needs_every_feature else any)(present)
        if not usable or not data.features.keys() >= set(needed):
            continue
        (plan,) = learner.plan(data, [group])
        if plan.design is None:
            raise ValueError(
                f"terms needs base-learners with a design, but {listed(group)} has "
                f"{type(learner).__name__}. Use Compboost for that."
            )
        transformed = {n for part in plan.inputs if part.transform for n in part.features}
        if coded := sorted(transformed & statements.special.keys()):
            raise ValueError(
                f"{listed(coded)} cannot be in special, as this {type(learner).__name__} would "
                "read the codes as numbers. Replace them by missing values."
            )
        if plan.spec.by_level:
            plan.spec = _core.LearnerSpec()
        if (free := learner.unpenalised_df(plan)) is not None:
            plan.spec = plan.spec.tuned(_core.Ladder(rungs(plan.design.size, 1.5 * free + 1)))
        plan.mandatory = not set(group).isdisjoint(statements.mandatory)
        plans.append(plan)
    return plans


def _fixed_levels(feature: Feature, effects: Mapping[Any, float], what: str) -> Floats:
    missing = feature.level_names[len(feature.levels) :]
    by_label = {
        missing[0] if missing and pd.isna(key) else label_of(key): effect
        for key, effect in effects.items()
    }
    for label in by_label.keys() - feature.level_names:
        raise unknown(f"level in {what}", label, feature.level_names)
    if absent := [label for label in feature.level_names if label not in by_label]:
        raise ValueError(f"{what} lacks the levels {listed(absent)}. Give each an effect.")
    return np.array([by_label[label] for label in feature.level_names])


def _fixed_points(feature: Feature, effects: Mapping[Any, float], what: str) -> pd.Series[float]:
    """The effects by rising value, and last any of being missing."""
    values = feature.read(pd.Series(list(effects)), Notes())
    missing = np.isnan(values)
    points: pd.Series[float] = pd.Series(list(effects.values()), values).sort_index()
    if (~missing).sum() < 2 or points.index.has_duplicates or feature.missing != missing.any():
        raise ValueError(
            f"{what} must map two or more different values to their effects, and None just if "
            "some are missing; or be one number, a slope."
        )
    return points


def fixed_effect(
    data: TrainingFeatures, name: str, given: Mapping[Any, float] | float
) -> tuple[Plan, Floats]:
    """A term and its coefficients: a factor's levels, a broken line through points, or a slope."""
    feature, what = data.features[name], f"fixed[{name!r}]"
    if not isinstance(given, Mapping):
        if feature.is_factor:
            raise TypeError(f"{what} must map each level to its effect, not be {given!r}.")
        (plan,) = BaselearnerPolynomial(intercept=False).plan(data, [(name,)])
        axis = plan.inputs[0].axis
        slope = np.zeros(axis.size)
        slope[0] = number(what, given) * axis.shape.scale
        return plan, slope
    effects = {key: number(f"Each effect of {what}", value) for key, value in given.items()}
    if feature.is_factor:
        (margin,) = data.margins([name], BROKEN_LINE)
        plan = Plan.on("category", name, margin, _core.LearnerSpec())
        return plan, _fixed_levels(feature, effects, what)
    points = _fixed_points(feature, effects, what)
    shape = _core.AxisShape(_core.AxisKind.spline, 1, breaks=points.index.dropna().tolist())
    (margin,) = data.margins([name], shape, _core.KnotRule.given)
    plan = Plan.on("spline", name, margin, _core.LearnerSpec())
    return plan, np.asarray(points, np.float64)[: plan.size]
