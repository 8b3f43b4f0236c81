"""How the targets' errors go together: a correlation matrix, estimated as a whole and shrunk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from cwboost.api.multitarget.arguments import Mask
from cwboost.base.typing import Floats, Integers

#: The ridges to choose from. The least keeps a solve bounded where two targets are copies.
RIDGES = np.geomspace(1e-5, 1e3, 17)
#: Gaps are drawn anew so many times, and the later half of the draws give the moments.
SWEEPS = 100
#: The chance that any two unrelated targets are taken for related.
FALSE_RELATION = 0.05
#: A row's say in its own prediction is capped, as the moments are not exactly the rows' own.
MOST_LEVERAGE = 0.95


def by_pattern(known: Mask) -> Iterator[tuple[Mask, Integers]]:
    """Each distinct row of `known`, and the rows that have it."""
    rows: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(known, axis=1)):
        rows.setdefault(pattern.tobytes(), []).append(row)
    for alike in rows.values():
        yield known[alike[0]], np.array(alike)


def _moments(errors: Floats, weights: Floats) -> Floats:
    return (errors.T * weights) @ errors


def _fill_gaps(errors: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The errors with normal draws in their gaps, and their moments, by stochastic EM."""
    gaps, filled = np.isnan(errors), np.nan_to_num(errors)
    if not gaps.any():
        return filled, _moments(filled, weights)
    random, history = np.random.default_rng(0), []
    # Each pair's own rows give a start near the end, which matters where gaps are many.
    shared = _moments(1.0 - gaps, weights)
    values, vectors = np.linalg.eigh(_moments(filled, weights) / np.maximum(shared, weights.max()))
    moments = (vectors * np.maximum(values, -values.min())) @ vectors.T
    for _ in range(SWEEPS):
        precision = np.linalg.inv(moments + ridge * np.eye(len(moments)))
        for j in np.flatnonzero(gaps.any(axis=0)):
            rows, own = gaps[:, j], precision[j, j]
            noise = random.standard_normal(rows.sum()) * np.sqrt(max(1 / own - ridge, 0))
            filled[rows, j] += noise - (filled @ precision[j])[rows] / own
        moments = _moments(filled, weights)
        history.append(moments)
    return filled, np.mean(history[SWEEPS // 2 :], axis=0)


def _best_ridge(errors: Floats, present: Mask, weights: Floats) -> tuple[float, float]:
    """The least loss of predicting each target from the others, leaving out each row in turn, and
    the ridge that gives it."""
    values, vectors = np.linalg.eigh(_moments(errors, weights))
    weights, losses = weights[:, None], []
    for ridge in RIDGES:
        precision = (vectors / (values.clip(0) + ridge)) @ vectors.T
        pulls = errors @ precision
        rest = np.maximum(1 - weights * (pulls * errors).sum(axis=1, keepdims=True), 1e-12)
        residuals = pulls / (rest * np.diag(precision) + weights * pulls**2)
        losses.append(np.log((weights * present * residuals**2).sum(axis=0) + 1e-12).sum())
    return min(zip(losses, RIDGES, strict=True))


@dataclass(frozen=True, eq=False)
class Dependence:
    #: The second moments of standardised errors. They are zero between blocks.
    moments: Floats
    #: Targets × targets: whether they are in one block.
    related: Mask
    #: By target, what its diagonal gains for each known target of its block.
    ridges: Floats

    @classmethod
    def learn(cls, errors: Floats, weights: Floats) -> tuple[Dependence, Floats]:
        """From standardised errors with gaps, whose weights add up to 1. Also fills the gaps."""
        present, targets = ~np.isnan(errors), errors.shape[1]
        # Drawn cells only repeat what was assumed, so gaps call for a ridge of their own.
        least = (1 - present.mean()) * (weights @ weights)
        filled, moments = _fill_gaps(errors, weights, least * targets)
        pairs = _moments(present * 1.0, weights) / (weights @ weights)
        bar = -ndtri(FALSE_RELATION / targets**2)
        labels = connected_components(np.abs(moments) * np.sqrt(pairs) > bar)[1]

        def shrunk(labels: Integers) -> tuple[float, Dependence]:
            total, ridges = 0.0, np.empty(targets)
            for block in labels == np.unique(labels)[:, None]:
                loss, ridge = _best_ridge(filled[:, block], present[:, block], weights)
                total, ridges[block] = total + loss, max(ridge / max(block.sum() - 1, 1), least)
            related = labels == labels[:, None]
            return total, cls(moments * related, related, ridges)

        # Blocks keep a close pair among many unrelated targets; one block keeps many faint ties.
        options = map(shrunk, [labels, 0 * labels] if labels.any() else [labels])
        return min(options, key=lambda option: option[0])[1], filled

    @property
    def correlation(self) -> Floats:
        shrunk = self.moments + np.diag(self.ridges)
        scale = np.sqrt(np.diag(shrunk))
        correlation: Floats = shrunk / np.outer(scale, scale)
        return correlation

    def _system(self, known: Mask) -> Floats:
        ridges = self.ridges * (self.related @ (known * 1.0))
        system: Floats = self.moments[known][:, known] + np.diag(ridges[known])
        return system

    def slopes(self, known: Mask) -> Floats:
        """Known × unknown targets: the ridge regression of these errors on those."""
        return np.linalg.solve(self._system(known), self.moments[known][:, ~known])

    def held_out(self, errors: Floats, weights: Floats, known: Mask) -> Floats:
        """What that regression predicts for each of the rows it came from, without that row."""
        pulls = errors[:, known] @ np.linalg.inv(self._system(known))
        leverage = weights[:, None] * (pulls * errors[:, known]) @ self.related[known][:, ~known]
        leverage = np.minimum(leverage, MOST_LEVERAGE)
        fitted = pulls @ self.moments[known][:, ~known]
        left_out: Floats = (fitted - leverage * errors[:, ~known]) / (1 - leverage)
        return left_out
