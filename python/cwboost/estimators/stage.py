"""One run of Newton rounds."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .. import _core
from .._typing import Floats, Integers
from .axes import Block
from .sources import Source
from .tuning import T


@dataclass(frozen=True, eq=False)
class Stage:
    blocks: list[Block]
    menus: list[_core.MenuSpec]
    sums: _core.RowSums
    result: _core.RoundsResult
    #: From the start to the best round.
    rounds: list[_core.Round]


def block_starts(blocks: list[Block]) -> Integers:
    """Where each block's coefficients start when stacked, and then their total."""
    return np.cumsum([0, *(math.prod(part.axis.size for part in block) for block in blocks)])


def padded(coefficients: Floats, blocks: list[Block]) -> Floats:
    """The coefficients of the first blocks, with zeros for the rest."""
    return np.pad(coefficients, ((0, block_starts(blocks)[-1] - len(coefficients)), (0, 0)))


def boost_stage(
    source: Source,
    blocks: list[Block],
    menus: list[_core.MenuSpec],
    start: Floats,
    constant_curvature: bool,
    threads: int,
) -> Stage:
    options = _core.RoundOptions()
    options.scores = len(source.start)
    options.refit = source.refit
    options.constant_curvature = constant_curvature
    for k in [
        "decay",
        "reach",
        "power",
        "damping",
        "most_active",
        "patience",
        "tolerance",
        "most_rounds",
    ]:
        setattr(options, k, T.p.get(k, getattr(T, k)) if len(blocks[-1]) == 2 else getattr(T, k))
    sums = source.sums(blocks)
    result = _core.run_rounds(sums, menus, padded(start, blocks), options, threads)
    return Stage(blocks, menus, sums, result, result.rounds)
