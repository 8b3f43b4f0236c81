"""Finding the pairs of features that interact."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from .. import _core
from .axes import Axes, Block
from .menus import pair_menu
from .sources import Source
from .stage import Stage, block_starts, padded
from .tuning import T

MOST_COEFFICIENTS = 20_000


def _blocks(axes: Axes, pairs: Sequence[tuple[str, str]], knots: int) -> list[Block]:
    """A factor goes outside, and else the longer axis: that keeps the Gram matrix's band narrow."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    inputs = dict(zip(names, axes.inputs(names, knots), strict=True))

    def outwardness(name: str) -> tuple[bool, int]:
        return axes.feature(name).is_factor, inputs[name].axis.size

    return [
        tuple(inputs[name] for name in sorted(pair, key=outwardness, reverse=True))
        for pair in pairs
    ]


def chosen_pairs(
    axes: Axes, pairs: Sequence[tuple[str, str]]
) -> tuple[list[Block], list[_core.MenuSpec]]:
    blocks = _blocks(axes, pairs, int(np.clip(np.sqrt(axes.total_weight) / T.pdiv, 4, T.pk)))
    return blocks, [pair_menu(block, T.pdf) for block in blocks]


def find_pairs(
    source: Source,
    axes: Axes,
    main: Stage,
    excluded: Collection[str],
    most: int | None,
    threads: int,
) -> tuple[list[Block], list[_core.MenuSpec]]:
    """Screen pairs of the leading features on a coarse grid of the main effects' residuals."""
    names = [block[0].features[0] for block in main.blocks[1:]]
    leading = np.argsort(-main.rounds[-1].drops[1:], kind="stable")
    leading = np.sort([j for j in leading if names[j] not in excluded][: T.pfeat])
    pairs = [(names[a], names[b]) for a, b in combinations(leading, 2)] if most != 0 else []
    coarse = dict(zip(pairs, _blocks(axes, pairs, T.sk), strict=True))
    pairs = [pair for pair in pairs if block_starts([coarse[pair]])[-1] * 4 <= MOST_COEFFICIENTS]
    if not pairs:
        return [], []
    blocks = main.blocks + [coarse[pair] for pair in pairs]
    menus = main.menus + [pair_menu(coarse[pair], T.sdf) for pair in pairs]
    start = padded(main.result.fold_coefficients, blocks)
    merit, df = _core.merits(source.sums(blocks), menus, start, len(source.start), threads)[
        :, len(main.blocks) :
    ]
    if most is None:
        most = min(int(T.per * len(names)), T.pmax)
    best = np.sort(np.argsort(-merit, kind="stable")[:most])
    return chosen_pairs(axes, [pairs[j] for j in best])
