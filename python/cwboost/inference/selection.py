"""Double selection: the terms to adjust for, where the rows cannot bear all of them.

Leaving a term out biases an effect by the product of its ties to the target and to the effect's
own feature. So it stays if either tie shows, and only the product of two weak ties is missed.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg, special

from cwboost import _core
from cwboost.base.checks import listed, warn
from cwboost.base.runtime import check_cancelled
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.axes import is_broken_line
from cwboost.inference.study import Study, design_of
from cwboost.learners.base import Plan

#: About what a penalised term costs when it has no effect.
IDLE_DF = 3
#: All terms are refitted if they cost no more than this share of the observations, nor than this.
MOST_DF_SHARE, MOST_DF = 1 / 3, 1500
#: How many lines and levels, and how many bends, each search may be expected to take from noise.
FALSE_LINES, FALSE_BENDS = 2.0, 0.2
#: A bend is a power of the feature up to this.
HIGHEST_POWER = 3
#: The share of the observations that selected terms may cost.
MOST_SELECTED_SHARE = 0.6
CROWDED = (
    "More terms are tied to {} or to the target than the rows can bear, so some bias may remain."
)


def _cost(plan: Plan) -> int:
    return min(IDLE_DF, plan.size - 1) if plan.spec.penalised else max(plan.size - 1, 1)


def needs_selection(study: Study) -> bool:
    optional = sum(not plan.mandatory for plan in study.plans)
    budget = min(MOST_DF_SHARE * study.likelihood.size, MOST_DF / len(study.likelihood.start))
    return optional > 1 and sum(map(_cost, study.plans)) > budget


def probes_of(plan: Plan) -> tuple[Floats, int]:
    """Rows × a few functions of the term, and how many of the first are bends."""
    design, axis = design_of(plan), plan.inputs[-1].axis
    shape, count = axis.shape, axis.curve_size
    if shape.kind != _core.AxisKind.spline:
        constant = len(plan.inputs) == 1 and shape.kind == _core.AxisKind.polynomial
        return design.times(np.eye(plan.size)[:, int(constant and shape.intercept) :]), 0
    # The functions of a spline are in order, so powers of their positions follow the feature.
    at = np.array(shape.breaks) if is_broken_line(axis) else np.arange(count, dtype=float)
    powers = np.arange(max(min(HIGHEST_POWER, count - 1), 1), 0, -1)
    values = np.eye(axis.size, len(powers) + axis.size - count, len(powers) - count)
    values[:count, : len(powers)] = ((at[:, None] - at[count // 2]) / (np.ptp(at) or 1)) ** powers
    if len(plan.inputs) == 1:
        return design.times(values), len(powers) - 1
    line = values[:, [len(powers) - 1]]
    return design.times(np.kron(np.eye(plan.size // axis.size), line)), 0


class Selection:
    def __init__(self, study: Study) -> None:
        self._study = study

    def __getstate__(self) -> None:
        raise TypeError("An inference that still has to select terms cannot be pickled.")

    @cached_property
    def _candidates(self) -> tuple[Floats, np.typing.NDArray[np.intp], Floats]:
        """Rows × standardised probes, the term of each, and the squared t statistic it needs."""
        probes = [probes_of(plan) for plan in self._study.plans]
        x = np.hstack([own for own, _ in probes])
        x -= x.mean(axis=0)
        x /= np.maximum(np.linalg.norm(x, axis=0), 1e-12)
        owner = np.repeat(np.arange(len(probes)), [own.shape[1] for own, _ in probes])
        is_bend = np.concatenate([np.arange(own.shape[1]) < bends for own, bends in probes])
        chance = np.where(
            is_bend, FALSE_BENDS / max(is_bend.sum(), 1), FALSE_LINES / max((~is_bend).sum(), 1)
        )
        return x, owner, special.ndtri(np.minimum(chance, 0.3) / 2) ** 2

    def around(self, positions: Sequence[int]) -> list[int]:
        """The terms to refit for the sake of these, which are among them."""
        plans, likelihood = self._study.plans, self._study.likelihood
        x, owner, needed = self._candidates
        named = {name for j in positions for name in plans[j].features}
        chosen = np.array([plan.mandatory or set(plan.features) <= named for plan in plans])
        own = np.isin(owner, positions)
        # Of a term that is selected, only the probes that earned it join the search.
        active, costs = chosen[owner], np.array([_cost(plan) for plan in plans])
        scores, ones = likelihood.offset + likelihood.start, np.ones((len(x), 1))
        while True:
            check_cancelled()
            scores, tests = self._on_target(np.hstack([ones, x[:, active]]), scores)
            if own.any():
                # The term's own bends have long tails, so their ties need as much as any bend.
                others, trust = np.hstack([ones, x[:, active & ~own]]), needed.min() / needed[own]
                tests = np.maximum(tests, self._on_term(others, x[:, own], trust))
            merits = np.where(active, 0, tests / needed)
            if merits[best := merits.argmax()] < 1:
                break
            if not chosen[owner[best]] and costs @ chosen > MOST_SELECTED_SHARE * likelihood.size:
                warn([CROWDED.format(listed(sorted(named)))] if named else [])
                break
            active[best] = chosen[owner[best]] = True
        return np.flatnonzero(chosen).tolist()

    def _tests(self, basis: Floats, root: Floats, residuals: Floats) -> Floats:
        """Each probe's squared score statistic beside an orthonormal `basis`, at unit noise."""
        x = self._candidates[0]
        explained = np.square((basis * root).T @ x).sum(axis=0)
        whole = np.einsum("ij,ij,i->j", x, x, root[:, 0] ** 2)
        sums = np.square((residuals * root).T @ x).max(axis=0)
        return np.asarray(sums / np.maximum(whole - explained, 1e-8 * whole + 1e-300))

    def _on_target(self, columns: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The scores after a Newton step along the columns, and the tests of all probes there."""
        likelihood = self._study.likelihood
        slopes = likelihood.at(scores)
        root = np.sqrt(slopes.curvature.mean(axis=1, keepdims=True)) + 1e-150
        basis, residuals = linalg.orth(columns * root), slopes.descent / root
        fitted = basis @ (basis.T @ residuals)
        trials = (likelihood.at(scores + share * fitted / root) for share in (1, 0.5, 0.1))
        moved = next((trial for trial in trials if trial.risk < slopes.risk), slopes)
        residuals = moved.descent / root
        residuals -= basis @ (basis.T @ residuals)
        return moved.scores, self._tests(basis, root, residuals) / moved.dispersion(basis.shape[1])

    def _on_term(self, columns: Floats, probes: Floats, trust: Floats) -> Floats:
        root = np.sqrt(self._study.likelihood.observed.all_weights)[:, None]
        basis, residuals = linalg.orth(columns * root), probes * root
        residuals -= basis @ (basis.T @ residuals)
        variances = np.square(residuals).sum(axis=0) / max(len(root) - basis.shape[1], 1)
        return self._tests(basis, root, residuals * np.sqrt(trust / (variances + 1e-20)))
