"""What inference starts from: the rows, and every term that a fit was offered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import comb, prod
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.checks import listed, warn
from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Feature, Notes
from cwboost.data.folds import group_codes
from cwboost.data.training import NONE
from cwboost.fitting.greedy.training import Training
from cwboost.fitting.tuning import options
from cwboost.fitting.tuning.recipe import main_plans
from cwboost.fitting.tuning.setting import Setting, averaging_one
from cwboost.fitting.tuning.statements import fixed_effect
from cwboost.inference.likelihood import Likelihood, require_likelihood
from cwboost.learners.base import Plan
from cwboost.learners.ladder import product_spec
from cwboost.learners.spline import BaselearnerPSpline
from cwboost.model.additive import AdditiveModel
from cwboost.model.terms import Term

#: A term's covariance is dense, and takes time of its size cubed.
MOST_COEFFICIENTS = 4000
#: So an interaction gives up knots until it has no more coefficients than this.
PRODUCT_SIZE, MOST_SIDE_KNOTS = 700, 20
#: The knots of an interaction that the user stated and the fit left out.
DROPPED_SIDE_KNOTS = 8


@dataclass(frozen=True, eq=False)
class Study:
    likelihood: Likelihood
    features: Mapping[str, Feature]
    plans: Sequence[Plan]
    #: One for each plan.
    terms: Sequence[Term]
    threads: int
    array_widths: tuple[int, ...]
    #: The interactions that hold nothing of lower orders, and among how many a search found each.
    pure: Mapping[Plan, int] = field(default_factory=dict)

    def blank_model(self) -> AdditiveModel:
        """A model that names and evaluates the terms, but has no coefficients."""
        outcome, start = self.likelihood.outcome, self.likelihood.start
        terms = tuple(self.terms)
        return AdditiveModel(
            outcome, self.features, terms, start, {}, NONE, 0, 0, self.array_widths
        )


def design_of(plan: Plan) -> _core.Design:
    assert plan.design is not None
    return plan.design


def _with_joint_mean(term: Term, plan: Plan, weights: Floats) -> Term:
    if len(plan.inputs) == 1:
        return term
    return replace(term, joint_mean=design_of(plan).project(weights) / weights.sum())


def _retuned(plan: Plan, mandatory: bool) -> Plan:
    """A base-learner's degrees of freedom keep the competition fair, and say nothing about how
    smooth the effect is. So its penalty is tuned, unless it does not compete."""
    spec = plan.spec.unconstrained()
    if spec.penalised and not mandatory:
        spec = spec.tuned(_core.Ladder([plan.size]))
    return replace(plan, spec=spec, mandatory=mandatory)


def study_of_training(training: Training, groups: Any, counts: bool) -> Study:
    """`groups` has a label for each row of the table."""
    require_likelihood(training.outcome.loss)
    if opaque := [term.name for term in training.terms if term.opaque is not None]:
        raise ValueError(
            f"inference needs base-learners with a design, which {listed(opaque)} lack. "
            "Use bootstrap."
        )
    observed = averaging_one(training.observed)
    plans = [_retuned(*one) for one in zip(training.bound, training.mandatory, strict=True)]
    terms = [
        _with_joint_mean(term, plan, observed.all_weights)
        for term, plan in zip(training.terms, plans, strict=True)
    ]
    counts = counts or training.outcome.loss.weights_are_trials
    sizes = training.observed.all_weights if counts else np.ones(len(observed.y))
    likelihood, notes = Likelihood(training.outcome, observed, sizes), Notes()
    if groups is not None:
        likelihood = replace(likelihood, groups=group_codes(groups, observed.kept))
    elif not counts and (copies := training.copies(notes)) is not None:
        likelihood = replace(likelihood, groups=copies, are_copies=True)
        warn(notes.sentences())
    return Study(
        likelihood, dict(training.features), plans, terms, training.threads, training.array_widths
    )


def _interactions(setting: Setting, mains: Sequence[Plan], model: AdditiveModel) -> dict[Plan, int]:
    """The model's interactions, and those stated that it left out, on these rows."""
    stated = setting.statements.interactions
    groups = stated if isinstance(stated, Sequence) else ()
    knots = {frozenset(group): dict.fromkeys(group, DROPPED_SIDE_KNOTS) for group in groups}
    for term in model.terms:
        if term.kind == "interaction":
            knots[frozenset(term.features)] = {p.features[0]: p.axis.size for p in term.inputs}
    singles = {plan.features[0]: plan for plan in mains if len(plan.features) == 1}
    taken, found = {frozenset(plan.features) for plan in mains}, {}
    for group, counts in knots.items():
        if group in taken or not group <= singles.keys():
            continue
        for most in range(MOST_SIDE_KNOTS, 1, -1):
            sides = [
                setting.axes.sides([singles[name]], int(np.clip(count, 2, most)))[0]
                for name, count in counts.items()
            ]
            if (size := prod(side.input.axis.size for side in sides)) <= PRODUCT_SIZE:
                break
        if size > MOST_COEFFICIENTS:
            warn([f"The interaction {listed(counts)} has too many cells, and counts as noise."])
            continue
        spec = product_spec([side.penalty for side in sides], [size])
        plan = Plan.product("interaction", list(counts), [side.margin for side in sides], spec)
        found[plan] = 1 if groups else comb(len(singles), len(group))
    return found


def study_of_setting(
    setting: Setting, model: AdditiveModel, counts: Floats, groups: Integers | None
) -> Study:
    sample, data, statements = setting.source.sample, setting.axes.data, setting.statements
    observed = sample.observed
    # An estimate at the edge of a constraint is not normal, and a free band holds either way.
    free = {
        group: replace(own, monotone=None) if isinstance(own, BaselearnerPSpline) else own
        for group, own in statements.terms.items()
    }
    statements = replace(statements, terms=free, monotone={})
    mains = main_plans(setting.axes, statements, sample.rows, options.DEFAULTS.resolution)
    # What the user stated is kept as it was stated.
    mains = [plan if plan.spec.droppable else replace(plan, mandatory=True) for plan in mains]
    for name in statements.fixed.keys() & data.features.keys():
        plan, values = fixed_effect(data, name, statements.fixed[name])
        given = design_of(plan).times(values[:, None])[:, 0]
        observed = replace(
            observed, offset=given + (observed.offset if len(observed.offset) else 0)
        )
    pure = _interactions(setting, mains, model)
    plans = [*mains, *pure]
    terms = [
        _with_joint_mean(
            Term(":".join(plan.features), plan.kind, plan.inputs), plan, observed.all_weights
        )
        for plan in plans
    ]
    likelihood = Likelihood(sample.outcome, observed, counts, groups)
    widths = setting.table.array_widths
    return Study(likelihood, data.features, plans, terms, sample.threads, widths, pure)
