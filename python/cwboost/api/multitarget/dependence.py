"""How the targets' errors go together: a correlation matrix, estimated as a whole and shrunk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from cwboost.api.multitarget.arguments import Mask
from cwboost.base.typing import Floats, Integers
from cwboost.data.copies import row_hashes

#: The ridges to choose from. The least keeps a solve bounded where two targets are copies.
RIDGES = np.geomspace(1e-5, 1e3, 17)
#: Gaps are drawn anew so many times, and the later half of the draws give the moments.
SWEEPS = 100
#: The chance that any two unrelated targets are taken for related.
FALSE_RELATION = 0.05
#: Drawn cells echo the others, so with more gaps than this only clear relations are trusted.
FEW_GAPS = 0.1
#: With r targets for each row, the ridge is at least this times r², or the rows would fit exactly.
CROWDING = 0.05


def by_pattern(known: Mask) -> Iterator[tuple[Mask, Integers]]:
    """Each distinct row of `known`, and the rows that have it."""
    if not len(known):
        return
    codes = pd.factorize(row_hashes(np.packbits(known, axis=1).T.astype(float)))[0]
    for alike in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        yield known[alike[0]], alike


def _moments(errors: Floats, weights: Floats) -> Floats:
    return (errors.T * weights) @ errors


def _pairwise(errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each pair's correlation on the rows that have both, and the effective number of those."""
    present, values = 1.0 - np.isnan(errors), np.nan_to_num(errors)
    squares = (values.T**2 * weights) @ present
    correlation = _moments(values, weights) / np.maximum(np.sqrt(squares * squares.T), 1e-200)
    return correlation, _moments(present, weights) / (weights @ weights)


def _blocks(errors: Floats, weights: Floats) -> Integers:
    """A label for each target, which it shares with those that it is clearly related to."""
    correlation, rows = _pairwise(errors, weights)
    evidence = np.arctanh(np.abs(correlation).clip(max=1 - 1e-9)) * np.sqrt((rows - 3).clip(0))
    bar = -ndtri(FALSE_RELATION / errors.shape[1] ** 2)
    return connected_components(evidence > bar)[1].astype(np.int64)


def _fill_gaps(errors: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The errors with normal draws in their gaps, and their moments, by stochastic EM."""
    gaps, filled = np.isnan(errors), np.nan_to_num(errors)
    if not gaps.any():
        return filled, _moments(filled, weights)
    # Seeded by the gaps, so that blocks draw independently of each other.
    random, history = np.random.default_rng(np.flatnonzero(gaps)[:64]), []
    # The pairs give a start near the end, which matters where gaps are many.
    values, vectors = np.linalg.eigh(_pairwise(errors, weights)[0])
    moments = (vectors * np.maximum(values, -values.min())) @ vectors.T
    for _ in range(SWEEPS if len(moments) > 1 else 1):
        precision = np.linalg.inv(moments + ridge * np.eye(len(moments)))
        for j in np.flatnonzero(gaps.any(axis=0)):
            rows, own = gaps[:, j], precision[j, j]
            noise = random.standard_normal(rows.sum()) * np.sqrt(max(1 / own - ridge, 0))
            filled[rows, j] += noise - (filled @ precision[j])[rows] / own
        moments = _moments(filled, weights)
        history.append(moments)
    return filled, np.mean(history[len(history) // 2 :], axis=0)


def _leverage(weights: Floats) -> Floats:
    """A row's part in the moments, as a column. It has also moved the means."""
    return (weights / np.maximum(1 - weights, 1e-9))[:, None]


def _best_ridge(errors: Floats, present: Mask, weights: Floats) -> tuple[float, float]:
    """The least loss of predicting each target from the others, leaving out each row in turn, and
    the ridge that gives it."""
    values, vectors = np.linalg.eigh(_moments(errors, weights))
    ridges = RIDGES.clip(CROWDING * (errors.shape[1] * (weights @ weights)) ** 2)
    weights, losses = _leverage(weights), []
    for ridge in ridges:
        precision = (vectors / (values.clip(0) + ridge)) @ vectors.T
        pulls = errors @ precision
        rest = np.maximum(1 - weights * (pulls * errors).sum(axis=1, keepdims=True), 1e-12)
        residuals = pulls / (rest * np.diag(precision) + weights * pulls**2)
        losses.append(np.log((weights * present * residuals**2).sum(axis=0) + 1e-12).sum())
    return min(zip(losses, ridges, strict=True))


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

        def shrunk(labels: Integers) -> tuple[float, Dependence, Floats]:
            total, ridges = 0.0, np.empty(targets)
            filled, moments = np.empty_like(errors), np.zeros((targets, targets))
            for block in labels == np.unique(labels)[:, None]:
                # Drawn cells only repeat what was assumed, so gaps call for a ridge of their own.
                least = (1 - present[:, block].mean()) * (weights @ weights)
                parts = _fill_gaps(errors[:, block], weights, least * block.sum())
                filled[:, block], moments[np.ix_(block, block)] = parts
                loss, ridge = _best_ridge(parts[0], present[:, block], weights)
                total, ridges[block] = total + loss, max(ridge / max(block.sum() - 1, 1), least)
            return total, cls(moments, labels == labels[:, None], ridges), filled

        # Blocks keep a close pair among many unrelated targets; one block keeps many faint ties.
        labels = _blocks(errors, weights)
        options = (
            [labels, 0 * labels] if labels.any() and present.mean() > 1 - FEW_GAPS else [labels]
        )
        return min(map(shrunk, options), key=lambda option: option[0])[1:]

    @property
    def correlation(self) -> Floats:
        shrunk = self.moments + np.diag(self.ridges)
        scale = np.sqrt(np.diag(shrunk))
        correlation: Floats = shrunk / np.outer(scale, scale)
        return correlation

    def _system(self, moments: Floats, known: Mask) -> Floats:
        ridges = self.ridges * (self.related @ (known * 1.0))
        system: Floats = moments[known][:, known] + np.diag(ridges[known])
        return system

    def slopes(self, known: Mask) -> Floats:
        """Known × unknown targets: the ridge regression of these errors on those."""
        system = self._system(self.moments, known)
        return np.asarray(np.linalg.solve(system, self.moments[known][:, ~known]), float)

    def held_out(self, errors: Floats, weights: Floats, known: Mask) -> Floats:
        """What that regression predicts for each of the rows it came from, without that row."""
        moments = _moments(errors, weights) * self.related
        pulls = errors[:, known] @ np.linalg.inv(self._system(moments, known))
        leverage = _leverage(weights) * (pulls * errors[:, known]) @ self.related[known][:, ~known]
        residuals = errors[:, ~known] - pulls @ moments[known][:, ~known]
        left_out: Floats = errors[:, ~known] - residuals / np.maximum(1 - leverage, 1e-3)
        return left_out
