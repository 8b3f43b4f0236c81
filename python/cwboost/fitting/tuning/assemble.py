"""From the stages of a fit to the terms and path of a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cwboost import _core
from cwboost.base.checks import unique_name
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.blocks import Block, block_starts
from cwboost.fitting.tuning.checkpoints import checkpoints
from cwboost.fitting.tuning.sources import Source
from cwboost.fitting.tuning.stage import Stage
from cwboost.model.path import Path
from cwboost.model.terms import Term


class _Parts:
    """By block, coefficients (size × checkpoint × score) and drops in risk (by checkpoint)."""

    def __init__(self, checkpoints: int) -> None:
        self.coefficients: dict[Block, Floats] = {}
        self.drops: dict[Block, Floats] = {}
        self._no_drop = np.zeros(checkpoints)

    def add(self, block: Block, coefficients: Floats, drops: Floats | float = 0.0) -> None:
        self.coefficients[block] = self.coefficients.get(block, 0) + coefficients
        self.drops[block] = self.drops.get(block, self._no_drop) + drops

    def add_centered(self, block: Block, coefficients: Floats, drops: Floats | float) -> None:
        # The functions sum to one in every row, so a constant comes off all coefficients alike.
        mean = np.einsum("i,ijk->jk", block[0].axis.shape.mean, coefficients)[None]
        self.add(block, coefficients - mean, drops)
        self.add((), mean)

    def add_pure(
        self, block: Block, coefficients: Floats, drops: Floats, gram: _core.Banded
    ) -> None:
        """Move the additive function nearest to a pair's surface into its two main effects."""
        outer, inner = (part.axis.size for part in block)
        surface = coefficients.reshape(outer * inner, -1)
        effects = _core.additive_part(gram, inner, surface)
        first, second = effects[:outer], effects[outer:]
        pure = surface - (first[:, None] + second[None, :]).reshape(surface.shape)
        # The drop in risk is shared as the last surface's squared norm is.
        last = np.s_[:, -coefficients.shape[2] :]
        total, rest = (np.vdot(one[last], gram.times(one[last])) for one in (surface, pure))
        share = min(max(1 - rest / total, 0), 1) if total > 0 else 0.0
        self.add(block, pure.reshape(coefficients.shape), (1 - share) * drops)
        for part, effect in zip(block, (first, second), strict=True):
            self.add_centered(
                (part,), effect.reshape(-1, *coefficients.shape[1:]), share / 2 * drops
            )


def _term(block: Block, is_main: bool, taken: set[str]) -> Term:
    if not block:
        return Term(unique_name("intercept", taken), "intercept")
    stem = "_".join(part.features[0] for part in block)
    if len(block) == 2:
        id = "tensor"
    elif block[0].axis.shape.kind == _core.AxisKind.levels:
        id = "category"
    else:
        id = "spline" if is_main else "from_pairs"
    return Term(
        unique_name(f"{stem}_{id}", taken),
        "interaction" if len(block) > 1 else "category" if id == "category" else "spline",
        block,
    )


def _path(parts: _Parts, blocks: Sequence[Block], start: Floats, risk: Floats) -> Path:
    increments = [np.diff(parts.coefficients[block], axis=1) for block in blocks]
    drops = np.diff([parts.drops[block] for block in blocks], axis=1)
    moved = np.array([increment.any(axis=(0, 2)) for increment in increments])
    iteration, term = np.nonzero(moved.T)
    values = [increments[j][:, i].ravel() for i, j in zip(iteration, term, strict=True)]
    return Path(
        start=start,
        risk=risk,
        state=np.zeros(len(risk)),
        step_end=np.searchsorted(iteration, np.arange(len(risk))),
        selected_term=drops.argmax(axis=0),
        selected_first=np.zeros(len(risk) - 1, np.int64),
        term=term,
        first=np.zeros_like(term),
        value_end=np.cumsum([len(step) for step in values], dtype=np.int64),
        drop=drops[term, iteration],
        values=np.concatenate([np.empty(0), *values]),
    )


def assemble(source: Source, stages: Sequence[Stage]) -> tuple[tuple[Term, ...], Path, Floats]:
    """The terms, their path, and the held-out risk along it. Effects are centred and pairs pure."""
    points = checkpoints(source, stages)
    blocks, stacked, drops = points.blocks, points.coefficients, points.drops
    starts = block_starts(blocks)
    used = np.flatnonzero(np.logical_or.reduceat(stacked.any(axis=(1, 2)), starts[:-1]))
    pairs = [blocks[j] for j in used if len(blocks[j]) == 2]
    grams = dict(zip(pairs, source.grams(pairs) if pairs else [], strict=True))

    parts = _Parts(len(drops))
    parts.add((), stacked[:1])
    for j in used[used > 0]:
        block, coefficients = blocks[j], stacked[starts[j] : starts[j + 1]]
        if len(block) == 1:
            parts.add_centered(block, coefficients, drops[:, j])
        else:
            parts.add_pure(block, coefficients, drops[:, j], grams[block])

    kept, main = list(parts.coefficients), set(stages[0].blocks)
    taken: set[str] = set()
    terms = tuple(_term(block, block in main, taken) for block in kept)
    return terms, _path(parts, kept, source.start, points.train_risk), points.test_risk
