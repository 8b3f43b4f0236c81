"""The few points of a fit's path that its model keeps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.blocks import Block, block_starts
from cwboost.fitting.tuning.sources import Source
from cwboost.fitting.tuning.stage import Stage

#: For each stage. A pair has up to a thousand coefficients at each point.
MOST_POINTS = 8


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """From the constant model on. Risks are means over rows."""

    blocks: list[Block]
    #: Stacked blocks × points × scores, without the starting constant.
    coefficients: Floats
    #: Points × blocks: the drop in training risk so far.
    drops: Floats
    train_risk: Floats
    test_risk: Floats


def _spread(rounds: Sequence[_core.Round]) -> list[_core.Round]:
    """A few rounds, evenly spaced and ending with the last."""
    ends = np.linspace(0, len(rounds), min(len(rounds), MOST_POINTS) + 1).round().astype(int)
    return [rounds[end - 1] for end in ends[1:]]


def _after_main(source: Source, main: Stage, paired: Stage) -> tuple[Floats, Floats]:
    """The coefficients and drops of the main effects, as the stage with pairs takes them over."""
    folds = paired.fixed.coefficients.reshape(len(main.coefficients), -1, len(source.start))
    coefficients = folds[:, -1].copy() if source.folds.refit else folds.mean(axis=1)
    coefficients[0] -= source.start
    drops, lost = main.rounds[-1].drops, paired.rounds[0].train_risk - main.rounds[-1].train_risk
    return coefficients, drops * (1 - lost / (drops.sum() or np.inf))


def checkpoints(source: Source, stages: Sequence[Stage]) -> Checkpoints:
    main, last = stages[0], stages[-1]
    blocks = list(dict.fromkeys(main.blocks + last.blocks))
    starts, positions = block_starts(blocks), {block: j for j, block in enumerate(blocks)}
    early = [main.rounds[0], *_spread(main.rounds[1:])]
    # Pairs start from shrunk main effects, so their first rounds only win back what was given up.
    late = _spread([one for one in last.rounds[1:] if one.test_risk < main.test_risk])
    rounds = early + late

    coefficients = np.zeros((starts[-1], len(rounds), len(source.start)))
    drops = np.zeros((len(rounds), len(blocks)))
    main_rows, main_blocks = slice(len(main.coefficients)), slice(len(main.blocks))
    for point, one in enumerate(early):
        coefficients[main_rows, point], drops[point, main_blocks] = one.coefficients, one.drops
    if late:
        kept = _after_main(source, main, last)
        own = [positions[block] for block in last.blocks]
        rows = np.concatenate([np.arange(starts[j], starts[j + 1]) for j in own])
        for point, one in enumerate(late, len(early)):
            coefficients[main_rows, point], drops[point, main_blocks] = kept
            coefficients[rows, point] += one.coefficients
            drops[point, own] += one.drops
    coefficients[0, -1] += last.shift

    sizes = source.folds
    return Checkpoints(
        blocks,
        coefficients,
        drops / sizes.train_weight,
        np.array([one.train_risk for one in rounds]) / sizes.train_weight,
        np.array([one.test_risk for one in rounds]) / sizes.test_weight,
    )
