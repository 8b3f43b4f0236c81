"""One effect of a joint fit: its values, their errors, and its test."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cwboost.base.typing import Floats
from cwboost.explaining.parts import Part
from cwboost.inference.joint import Joint
from cwboost.learners.base import Plan

#: A test weighs a term's directions as a fit with this many penalised degrees of freedom would.
PRESET_DF = 2
#: What the p-value under the tuned weights is multiplied by.
TUNED_TEST_COST = 100
#: Gives points × columns for a part whose model has a column of coefficients for each function.
Evaluate = Callable[[Part], Floats]


@dataclass(frozen=True, eq=False)
class Estimate:
    """Each array is points × scores."""

    effect: Floats
    error: Floats
    lower: Floats
    upper: Floats


class Effect:
    def __init__(self, part: Part, plans: dict[Plan, int], joint: Joint) -> None:
        """`plans` are the part's, with their positions among the model's terms."""
        self._joint, self._scores = joint, len(part.model.start)
        placed = [(block, own) for block, own in joint.columns.placed() if block.plan in plans]
        self._columns = np.concatenate([[], *(np.r_[own] for _, own in placed)]).astype(int)
        rest = [block for block in joint.rest if block.plan in plans]
        blocks = [*(block for block, _ in placed), *rest]
        self._values = np.concatenate([joint.values[self._columns], *(b.values for b in rest)])
        self._score = np.repeat([b.score for b in blocks], [len(b.shares) for b in blocks])
        variances = [joint.dispersion * block.design_effect for block in rest]
        self._rest_variances = np.repeat(variances, [len(block.shares) for block in rest])
        self.edf = float(joint.edf[self._columns].sum() + sum(b.shares.sum() for b in rest))
        # Two columns of zeros come last, so that even one function is read as several scores.
        functions = {
            j: np.hstack(
                [
                    b.basis if b.plan is plan else np.zeros((plan.size, len(b.shares)))
                    for b in blocks
                ]
                + [np.zeros((plan.size, 2))]
            )
            for plan, j in plans.items()
        }
        model = replace(part.model, start=np.zeros(len(self._values) + 2), coefficients=functions)
        self._part = replace(part, model=model)

    def _own(self, matrix: Floats) -> Floats:
        return np.asarray(matrix[np.ix_(self._columns, self._columns)])

    def estimate(self, evaluate: Evaluate, level: float) -> Estimate:
        joint, count = self._joint, len(self._columns)
        functions = evaluate(self._part)[..., :-2]
        # Only the differences between the scores of classes are identified.
        signs = np.eye(self._scores) - (self._scores > 1) / self._scores
        results = []
        for sign in signs:
            rows = functions * sign[self._score]
            inside, outside = rows[..., :count], rows[..., count:]
            bias, *noises = (
                (inside @ self._own(matrix) * inside).sum(axis=-1).clip(0)
                for matrix in (joint.bias, *(one.covariance for one in joint.spreads))
            )
            bias += np.square(outside) @ self._rest_variances
            error = reach = np.zeros_like(bias)
            for one, noise in zip(joint.spreads, noises, strict=True):
                own = np.sqrt(noise + bias) * (noise >= one.margin * noises[0])
                error = np.maximum(error, own)
                reach = np.maximum(reach, own * special.stdtrit(one.df, (1 + level) / 2))
            effect = rows @ self._values
            results.append([effect, error, effect - reach, effect + reach])
        return Estimate(*np.moveaxis(np.array(results), 0, -1))

    def test(self) -> tuple[float, float]:
        """The F statistic and the p-value for no effect."""
        joint, values = self._joint, self._values[: len(self._columns)]
        if self.edf < 1e-6:
            return np.nan, np.nan
        # The model's own covariance sets the weights, as a sandwich's errors would inflate them.
        noise = self._own(joint.nominal)
        sizes, axes = np.linalg.eigh(self._own(joint.posterior))
        axes = axes[:, sizes > 1e-13 * sizes[-1]] / np.sqrt(sizes[sizes > 1e-13 * sizes[-1]])
        # Independent directions of unit noise, and the share that smoothing leaves of each.
        shares, turn = np.linalg.eigh(axes.T @ noise @ axes)
        axes = (axes @ turn)[:, shares > 1e-6] / np.sqrt(shares[shares > 1e-6])
        shares = shares[shares > 1e-6].clip(max=1)
        if not len(shares):
            return np.nan, np.nan

        def tested(weights: Floats) -> tuple[float, float]:
            weighted = axes * np.sqrt(weights)
            squares = np.square(values @ weighted).sum()
            noises = [weighted.T @ self._own(one.covariance) @ weighted for one in joint.spreads]
            results = [
                _f_test(squares, noise, one.df)
                for one, noise in zip(joint.spreads, noises, strict=True)
                if noise is noises[0] or np.trace(noise) >= one.margin * np.trace(noises[0])
            ]
            return max(results, key=lambda result: result[1])

        own = tested(shares)
        if all(term.kind == "category" for term in self._part.terms):
            return own
        # The tuned weights have seen the noise, so they count only where they show far more.
        preset = tested(_with_total(shares, PRESET_DF * max(self._scores - 1, 1)))
        return min(preset, (own[0], own[1] * TUNED_TEST_COST), key=lambda result: result[1])


def _with_total(shares: Floats, df: float) -> Floats:
    """The shares under the multiple of the penalty that leaves `df` beside the free directions."""
    ladder = shares / (shares + np.geomspace(1e-2, 1e5, 200)[:, None] * (1 - shares))
    return np.asarray(ladder[np.abs(ladder.sum(axis=1) - ladder[-1].sum() - df).argmin()])


def _f_test(squares: float, covariance: Floats, df: float) -> tuple[float, float]:
    """For the squared length of a normal vector, whose first two moments an F matches."""
    total = max(np.trace(covariance), 1e-300)
    own_df = total**2 / max(np.square(covariance).sum(), 1e-300)
    return float(squares / total), float(special.fdtrc(own_df, df, squares / total))
