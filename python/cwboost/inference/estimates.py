"""One effect of a joint fit: its values, their errors, and its test."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, special

from cwboost.base.typing import Floats
from cwboost.explaining.parts import Part
from cwboost.inference.joint import Joint
from cwboost.learners.base import Plan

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
        return matrix[np.ix_(self._columns, self._columns)]

    def estimate(self, evaluate: Evaluate, level: float) -> Estimate:
        joint, count = self._joint, len(self._columns)
        functions = evaluate(self._part)[..., :-2]
        # Only the differences between the scores of classes are identified.
        signs = np.eye(self._scores) - (self._scores > 1) / self._scores
        results = []
        for sign in signs:
            rows = functions * sign[self._score]
            inside, outside = rows[..., :count], rows[..., count:]
            rest = joint.dispersion * np.square(outside).sum(axis=-1)
            variances = [
                (inside @ self._own(one.covariance + joint.bias) * inside).sum(axis=-1) + rest
                for one in joint.spreads
            ]
            errors = np.sqrt(np.maximum(variances, 0))
            quantiles = [special.stdtrit(one.df, (1 + level) / 2) for one in joint.spreads]
            reach = np.max([q * error for q, error in zip(quantiles, errors, strict=True)], axis=0)
            effect = rows @ self._values
            results.append([effect, errors.max(axis=0), effect - reach, effect + reach])
        return Estimate(*np.moveaxis(np.array(results), 0, -1))

    def test(self) -> tuple[float, float]:
        """The F statistic and the p-value for no effect.

        Directions count by how little they are shrunk, so without an effect the statistic is a
        weighted sum of squares, whose distribution is matched by its first two moments."""
        joint, values = self._joint, self._values[: len(self._columns)]
        if self.edf < 1e-6:
            return np.nan, np.nan
        precision = linalg.pinvh(self._own(joint.spreads[0].covariance + joint.bias), rtol=1e-13)
        results = []
        for spread in joint.spreads:
            weights = precision @ self._own(spread.covariance)
            total = max(np.trace(weights), 1e-300)
            df = total**2 / max(np.einsum("ij,ji", weights, weights), 1e-300)
            statistic = float(values @ precision @ values / total)
            results.append((statistic, float(special.fdtrc(df, spread.df, statistic))))
        return max(results, key=lambda result: result[1])
