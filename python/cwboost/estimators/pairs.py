"""Finding the pairs of features that interact."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from .. import _core
from .axes import Axes, Block
from .menus import pair_menu
from .stage import Engine, Stage

Pair = tuple[str, str]
MOST_PAIRS = 72
MOST_CANDIDATE_FEATURES = 64
MOST_COEFFICIENTS = 20_000
MOST_KNOTS, SCREENING_KNOTS = 32, 8
DFS, SCREENING_DFS = (8, 24, 72), (6, 20)


def _blocks(axes: Axes, pairs: Sequence[Pair], knots: int) -> list[Block]:
    """A factor goes outside, and else the longer axis: that keeps the Gram matrix's band narrow."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    inputs = dict(zip(names, axes.inputs(names, knots), strict=True))

    def outwardness(name: str) -> tuple[bool, int]:
        return axes.feature(name).is_factor, inputs[name].axis.size

    ordered = [sorted(pair, key=outwardness, reverse=True) for pair in pairs]
    return [(inputs[outer], inputs[inner]) for outer, inner in ordered]


def _knots(axes: Axes) -> int:
    return int(np.clip(np.sqrt(axes.total_weight) / 3, 4, MOST_KNOTS))


def pair_blocks(axes: Axes, pairs: Sequence[Pair]) -> tuple[list[Block], list[_core.MenuSpec]]:
    blocks = _blocks(axes, pairs, _knots(axes))
    return blocks, [pair_menu(block, DFS) for block in blocks]


def _candidates(axes: Axes, main: Stage, excluded: Collection[str]) -> list[Pair]:
    """The pairs of the leading features, unless their levels make them too large."""
    names = [block[0].features[0] for block in main.blocks[1:]]
    by_drop = np.argsort(-main.rounds[-1].drops[1:], kind="stable")
    count = int(np.clip(axes.total_weight / 40, 8, MOST_CANDIDATE_FEATURES))
    leading = sorted([j for j in by_drop if names[j] not in excluded][:count])
    sizes = {names[j]: len(axes.feature(names[j]).level_names) or _knots(axes) for j in leading}
    return [(a, b) for a, b in combinations(sizes, 2) if sizes[a] * sizes[b] <= MOST_COEFFICIENTS]


def find_pairs(
    engine: Engine, axes: Axes, main: Stage, excluded: Collection[str], most: int | None
) -> list[Pair]:
    """Screen pairs on a coarse grid of the main effects' residuals. `most` is a count, or None."""
    pairs = [] if most == 0 else _candidates(axes, main, excluded)
    if not pairs:
        return []
    coarse = _blocks(axes, pairs, min(SCREENING_KNOTS, _knots(axes)))
    merit, df = engine.merits(coarse, [pair_menu(block, SCREENING_DFS) for block in coarse], main)
    # On noise, merit is like χ²/df and its cube root near normal; simulation gives the factor.
    score = (np.cbrt(merit) - 1) * 4 * np.sqrt(df)
    best = np.argsort(-score, kind="stable")
    if most is None:
        # Screening has seen the held-out rows, so their risk alone would keep the luckiest noise.
        # One real pair opens the stage to many: weak ones show only once strong ones are fitted.
        if score[best[0]] < np.sqrt(2 * np.log(len(pairs) + 1)):
            return []
        most = min(6 * (len(main.blocks) - 1), int(axes.total_weight / 20) + 1, MOST_PAIRS)
    return [pairs[j] for j in np.sort(best[:most])]
