"""The self-tuning fit: main effects, then pairs, each boosted while the held-out risk falls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cwboost.fitting.tuning.axes import Axes
from cwboost.fitting.tuning.blocks import Fixed
from cwboost.fitting.tuning.menus import Menus, intercept_menu, line_leverage, main_menu
from cwboost.fitting.tuning.pairs import Pairs
from cwboost.fitting.tuning.sources import FoldSizes, Source
from cwboost.fitting.tuning.stage import Engine, Stage
from cwboost.losses.base import Loss

MOST_KNOTS = 256
#: A constrained fit costs the square of its knots, and has no use for so many.
MOST_MONOTONE_KNOTS = 48


@dataclass(frozen=True)
class Recipe:
    loss: Loss
    #: "auto", the most pairs to take, or the pairs themselves.
    interactions: str | int | Sequence[tuple[str, str]] = "auto"
    monotone: Mapping[str, int] = field(default_factory=dict)
    threads: int = 1


def _rests_on_far_rows(stage: Stage, total_weight: float) -> bool:
    """Whether a feature that matters has values so far out that one row can tilt its line."""
    drops = stage.rounds[-1].drops
    leading = np.flatnonzero(drops[1:] > 0.02 * drops.sum()) + 1
    return any(line_leverage(stage.blocks[j][0].axis) > 0.02 * total_weight + 16 for j in leading)


def _main_stage(
    engine: Engine, axes: Axes, names: Sequence[str], monotone: Mapping[str, int]
) -> tuple[Stage, bool]:
    """The main effects, and whether they may be straight lines."""
    # Rows that must serve many features cannot resolve fine detail in any.
    rows_per_knot = max(4, len(names) / 10)
    knots = int(np.clip(axes.total_weight / rows_per_knot, 8, MOST_KNOTS))
    inputs = axes.inputs([name for name in names if name not in monotone], knots)
    inputs += axes.inputs(
        [name for name in names if name in monotone], min(knots, MOST_MONOTONE_KNOTS)
    )

    def boost(lines: bool) -> Stage:
        menus: Menus = {(): intercept_menu()}
        for part in inputs:
            menus[part,] = main_menu(part.axis, monotone.get(part.features[0], 0), lines)
        return engine.boost(menus, engine.constant())

    # A line follows a long tail at no cost if the effect is linear, and fails badly if it is not.
    # Only held-out rows can tell which.
    stage = boost(lines=True)
    if not engine.wide and _rests_on_far_rows(stage, axes.total_weight):
        rival = boost(lines=False)
        if rival.test_risk < stage.test_risk - 0.1 * abs(stage.test_risk):
            return rival, False
    return stage, True


def _overfit(stage: Stage, folds: FoldSizes) -> float:
    """The share of the drop in training risk that held-out rows do not see."""
    first, last = stage.rounds[0], stage.rounds[-1]
    trained = (first.train_risk - last.train_risk) / folds.train_weight
    tested = (first.test_risk - last.test_risk) / folds.test_weight
    return 1 - tested / trained if trained > tested else 0


def _shrunk(main: Stage, share: float, monotone: Mapping[str, int]) -> Fixed:
    """The main effects, drawn by that share towards their means. Monotone ones stay whole."""
    parts = [
        own - share * (own - block[0].axis.shape.mean @ own)
        if block and block[0].features[0] not in monotone
        else own
        for block, own in main.by_block.items()
    ]
    parts[0] = parts[0] + main.fixed.coefficients
    return Fixed(main.blocks, np.vstack(parts))


def _pair_stage(
    engine: Engine, axes: Axes, main: Stage, lines: bool, recipe: Recipe
) -> Stage | None:
    pairs, chosen = Pairs(axes, main, recipe.monotone), recipe.interactions
    excess = min(1, 10 * _overfit(main, engine.source.folds))
    if isinstance(chosen, str | int):
        chosen = pairs.find(engine, None if isinstance(chosen, str) else chosen, excess)
    if not chosen:
        return None
    # Main effects that overfit have also taken what belongs to pairs. So they give up to half of
    # themselves back, pairs have the first claim on it, and no one learner may take a long step.
    free = {*pairs.leading, *(name for pair in chosen for name in pair)}
    mains = {
        block: main_menu(block[0].axis, 0, lines, priority=1 - 0.9 * excess)
        for block in main.blocks[1:]
        if block[0].features[0] in free
    }
    menus = {(): intercept_menu(), **mains, **pairs.menus(chosen)}
    return engine.boost(menus, _shrunk(main, excess / 2, recipe.monotone), main, 1 + 9 * excess**2)


def _at_its_level(stage: Stage, source: Source, loss: Loss) -> Stage:
    """Shift a quantile until the right share of held-out rows lies below it.

    The smoothed loss draws it towards the median, and so does fitting the training rows.
    """
    observed, scores = source.held_out(stage.reached())
    (shift,) = loss.engine(None, "auto").start(observed.engine(), scores[:, 0])
    return replace(stage, shift=shift)


def run_recipe(source: Source, axes: Axes, names: Sequence[str], recipe: Recipe) -> list[Stage]:
    """The main effects, and the stage with pairs if it lowers their held-out risk."""
    loss, wide = recipe.loss, len(names) > axes.total_weight / 4
    engine = Engine(source, axes.total_weight, wide, loss.constant_curvature, recipe.threads)
    main, lines = _main_stage(engine, axes, names, recipe.monotone)
    paired = _pair_stage(engine, axes, main, lines, recipe) if recipe.interactions else None
    helps = paired and len(paired.rounds) > 1 and paired.test_risk < main.test_risk
    stages = [main, paired] if paired and helps else [main]
    # The folds of a refit may be far smaller than the model, so their errors are not its errors.
    if loss.estimates == "quantile" and not source.folds.refit and len(stages[-1].rounds) > 1:
        stages[-1] = _at_its_level(stages[-1], source, loss)
    return stages
