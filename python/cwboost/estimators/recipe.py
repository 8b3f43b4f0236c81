"""The self-tuning fit: main effects, then pairs, each boosted until the held-out risk stops falling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .. import _core
from .._typing import Floats
from .axes import Axes, Block
from .menus import intercept_menu, main_menu
from .pairs import chosen_pairs, find_pairs
from .sources import Source
from .stage import Stage, boost_stage
from .tuning import T


@dataclass(frozen=True)
class Recipe:
    #: "auto", the most pairs to take, or the pairs themselves.
    interactions: str | int | Sequence[tuple[str, str]] = "auto"
    monotone: Mapping[str, int] = field(default_factory=dict)
    constant_curvature: bool = False
    threads: int = 1


def _main_stage(source: Source, axes: Axes, names: Sequence[str], recipe: Recipe) -> Stage:
    knots = int(np.clip(axes.total_weight / T.kdiv, 8, T.kmax))
    free = [name for name in names if name not in recipe.monotone]
    constrained = [name for name in names if name in recipe.monotone]
    # A constrained fit costs the square of its knots, and has no use for so many.
    inputs = axes.inputs(free, knots) + axes.inputs(constrained, min(knots, 48))
    blocks: list[Block] = [(), *((part,) for part in inputs)]
    menus = [intercept_menu()]
    menus += [main_menu(part.axis, recipe.monotone.get(part.features[0], 0)) for part in inputs]
    start: Floats = np.tile(source.start, (1, len(source.train_weights)))
    return boost_stage(source, blocks, menus, start, recipe.constant_curvature, recipe.threads)


def run_recipe(source: Source, axes: Axes, names: Sequence[str], recipe: Recipe) -> list[Stage]:
    """The stages that make up the model. Each goes on from the one before."""
    main = _main_stage(source, axes, names, recipe)
    blocks: list[Block]
    menus: list[_core.MenuSpec]
    if isinstance(recipe.interactions, str | int):
        most = None if isinstance(recipe.interactions, str) else recipe.interactions
        blocks, menus = find_pairs(source, axes, main, recipe.monotone, most, recipe.threads)
    else:
        blocks, menus = chosen_pairs(axes, recipe.interactions)
    if not blocks:
        return [main]
    paired = boost_stage(
        source,
        main.blocks + blocks,
        main.menus + menus,
        main.result.fold_coefficients,
        recipe.constant_curvature,
        recipe.threads,
    )
    return [main, paired] if len(paired.rounds) > 1 else [main]
