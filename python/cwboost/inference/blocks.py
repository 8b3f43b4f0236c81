"""A term in a small basis in which its penalty is diagonal."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, special

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.training import NONE
from cwboost.learners.base import Plan

#: A direction that keeps this share of its least-squares fit is not penalised.
UNSHRUNK = 1 - 1e-5
#: See `Block.loosened` and `Block.tightened`.
PRIOR_CONFIDENCE, PRIOR_ROUGHNESS = 0.975, 0.4


@dataclass(frozen=True, eq=False)
class Block:
    """One term and score, in directions T for which T'GT = `shares` and T'ST = 1 − `shares`."""

    plan: Plan
    score: int
    basis: Floats
    #: How much of its least-squares fit each direction keeps. They add up to the term's edf.
    shares: Floats
    #: The coefficients of the directions, from fitting each term in turn.
    values: Floats
    #: By how much dependence within groups multiplies the noise that the penalty was tuned to.
    design_effect: float = 1

    def only(self, chosen: np.typing.NDArray[np.bool_]) -> Block:
        shares, values = self.shares[chosen], self.values[chosen]
        return replace(self, basis=self.basis[:, chosen], shares=shares, values=values)

    def loosened(self) -> Block:
        """With the prior's variance at its upper confidence limit. A few levels say little about
        it, and an interval must hold for each level, not only on average."""
        count = max(len(self.shares), 1)
        return self.scaled(count / float(special.chdtri(count, PRIOR_CONFIDENCE)))

    def tightened(self, dispersion: float) -> Block:
        """The engine's prior adds 1 to the roughness that a curve shows. This adds less, which
        narrows the band of a flat curve and hardly changes that of a bent one."""
        roughness = (1 - self.shares) @ self.values**2 / dispersion
        return self.scaled(float((roughness + PRIOR_ROUGHNESS) / (roughness + 1)))

    def retuned(self, dispersion: float) -> Block:
        """With the prior's likeliest size, now that lower orders no longer count towards it."""
        seen = self.shares > 1e-12
        squares = self.values[seen] ** 2 / self.shares[seen] / dispersion
        odds = self.shares[seen] / np.maximum(1 - self.shares[seen], 1e-9)
        return self.scaled(likeliest_factor(squares, odds) if seen.any() else 1)

    def scaled(self, factor: float) -> Block:
        """With so many times the prior's variance."""
        gain = factor / (1 + (factor - 1) * self.shares)
        root, shares = np.sqrt(gain), (self.shares * gain).clip(max=1)
        return replace(self, basis=self.basis * root, shares=shares, values=self.values * root)


def likeliest_factor(squares: Floats, odds: Floats) -> float:
    """The c of highest likelihood for squared normal scores of variance 1 + c·`odds`, under the
    prior √c, which keeps it from collapsing to zero."""
    factors = np.geomspace(1e-3, 1e7, 101) / odds.max()
    variances = (1 + factor * odds for factor in factors)
    merits = np.log(factors) - [(squares / own + np.log(own)).sum() for own in variances]
    return float(factors[merits.argmax()])


def _orthogonal_to(inverse: Floats, constraints: Floats) -> Floats:
    """The posterior covariance given that constraints'β = 0."""
    constraints = constraints / np.maximum(np.linalg.norm(constraints, axis=0), 1e-300)
    spread = inverse @ constraints
    return np.asarray(
        inverse - spread @ linalg.pinvh(constraints.T @ spread, rtol=1e-11) @ spread.T
    )


def lower_orders(plan: Plan) -> Floats:
    """The coefficients of a product's functions that are constant along one of its sides."""
    sizes = [part.axis.size for part in plan.inputs]
    cube = np.eye(plan.size).reshape(plan.size, *sizes)
    return np.hstack([cube.sum(axis=1 + k).reshape(plan.size, -1) for k in range(len(sizes))])


def block_of(
    plan: Plan, score: int, gram: _core.Banded, inverse: Floats, sums: Floats, constraints: Floats
) -> Block:
    """`sums` are those of the term's partial residuals."""
    size = np.abs(inverse).max()
    inverse = (inverse + inverse.T) / 2
    if constraints.size:
        inverse = _orthogonal_to(inverse, constraints)
    factor, pivots, rank, _ = linalg.lapack.dpstrf(inverse, tol=1e-12 * size, lower=1)
    rank *= inverse.diagonal().max() > 1e-12 * size
    root = np.tril(factor)[np.argsort(pivots), :rank]
    if not rank:
        return Block(plan, score, root, NONE, NONE)
    shares, turn = np.linalg.eigh(root.T @ gram.times(root))
    basis = root @ turn
    return Block(plan, score, basis, np.where(shares > UNSHRUNK, 1, shares.clip(0)), sums @ basis)
