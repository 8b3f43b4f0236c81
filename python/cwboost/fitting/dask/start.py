"""The best constant for rows on the workers."""

from __future__ import annotations

from functools import cache, partial

import numpy as np
from scipy.optimize import brentq

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.training import NONE
from cwboost.fitting.dask.partitions import Partitions
from cwboost.fitting.dask.shard import Sample, Shard
from cwboost.model.outcome import Outcome


def _totals(shard: Shard) -> tuple[Floats, float, float]:
    """The weight, of each class if there are any, and the weighted sums of targets and offsets."""
    observed, classes = shard.observed, shard.outcome.classes
    y, weights = observed.y[:, 0], observed.all_weights
    offset = float(weights @ observed.offset) if len(observed.offset) else 0.0
    if classes is None:
        return weights.sum(keepdims=True), float(weights @ y), offset
    return np.bincount(y.astype(int), weights, len(classes)).astype(float), 0.0, offset


def _derivatives(constant: float, shard: Shard) -> Floats:
    observed = shard.observed
    scores = constant + (observed.offset if len(observed.offset) else np.zeros(len(observed.y)))
    _, descent, curvature = shard.loss.evaluate(observed.engine(), scores[:, None])
    return np.array([descent.sum(), curvature.sum(), np.abs(descent).sum()])


def best_constant(shards: Partitions[Shard], outcome: Outcome, sample: Sample) -> Floats:
    loss = outcome.loss.engine(outcome.classes, "auto")
    if outcome.loss.estimates in ("quantile", "centre"):
        # No sums give a quantile. The sample's serves, and rounds then move it.
        return loss.start(sample.observed.engine(), sample.observed.offset)
    weights, target, offset = shards.map(_totals).sum()
    y = np.array([target / weights[0]]) if outcome.classes is None else np.arange(len(weights))
    guess: Floats = loss.start(_core.Targets(y[:, None].astype(float), weights), NONE)
    if len(guess) > 1:
        return guess

    @cache
    def derivatives(constant: float) -> Floats:
        return shards.map(partial(_derivatives, constant)).sum()

    near = guess[0] - offset / weights.sum()
    slope, curvature, scale = derivatives(near)
    if abs(slope) <= 1e-12 * scale:
        return np.array([near])
    step = slope / curvature if curvature > 0 else np.sign(slope)
    for _ in range(60):
        if not derivatives(near + step)[0] * slope > 0:
            root = brentq(lambda c: derivatives(c)[0], near, near + step, xtol=1e-13 * abs(step))
            return np.array([root])
        near, step = near + step, 2 * step
    raise ValueError(f"No constant minimises {outcome.loss!r} on this target.")
