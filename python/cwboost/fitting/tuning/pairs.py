"""Finding the pairs of features that interact, and the learners to offer on them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from cwboost.base.typing import Floats
from cwboost.fitting.tuning.axes import Axes
from cwboost.fitting.tuning.menus import Menus, pair_menu
from cwboost.fitting.tuning.stage import Engine, Stage
from cwboost.model.terms import Input

Pair = tuple[str, str]
MOST_PAIRS = 72
MOST_LEADING_FEATURES = 64
MOST_COEFFICIENTS = 20_000
MOST_KNOTS, SCREENING_KNOTS = 32, 8
DFS, SCREENING_DFS = (8, 24, 72), (6, 20)


class Pairs:
    """The pairs that can be added to the main effects of `main`, other than `excluded` ones."""

    def __init__(self, axes: Axes, main: Stage, excluded: Collection[str]) -> None:
        self._axes, self._main = axes, main
        self._knots = int(np.clip(np.sqrt(axes.total_weight) / 3, 4, MOST_KNOTS))
        self._mains = {block[0].features[0]: block for block in main.blocks[1:]}
        drops = np.maximum(main.rounds[-1].drops[1:], 0)
        self._shares = dict(zip(self._mains, drops / (drops.sum() or 1), strict=True))
        count = int(np.clip(axes.total_weight / 40, 16, MOST_LEADING_FEATURES))
        allowed = [name for name in self._mains if name not in excluded]
        leading = set(sorted(allowed, key=self._shares.__getitem__, reverse=True)[:count])
        #: The features with the strongest main effects, in the columns' order.
        self.leading = [name for name in allowed if name in leading]

    def _main_effect(self, part: Input) -> Floats:
        """The feature's main effect on this coarser axis, centred and of size 1."""
        name, axis = part.features[0], part.axis
        (fine,) = block = self._mains[name]
        effect = self._main.by_block[block].mean(axis=1)
        if not self._axes.feature(name).is_factor:
            curve = len(effect) - axis.missing
            coarse = np.interp(axis.shape.breaks, fine.axis.shape.breaks, effect[:curve])
            effect = np.append(coarse, effect[curve:])
        effect = effect - axis.shape.mean @ effect
        scaled: Floats = effect / (np.abs(effect).max() or 1)
        return scaled

    def _menus(self, pairs: Sequence[Pair], knots: int, dfs: Sequence[float]) -> Menus:
        names = list(dict.fromkeys(name for pair in pairs for name in pair))
        inputs = dict(zip(names, self._axes.inputs(names, knots), strict=True))
        one_score = self._main.rounds[-1].coefficients.shape[1] == 1
        effects = {name: self._main_effect(part) for name, part in inputs.items() if one_score}

        def outwardness(name: str) -> tuple[bool, int]:
            """A factor goes outside, and else the longer axis, to keep the Gram band narrow."""
            return self._axes.feature(name).is_factor, inputs[name].axis.size

        menus = {}
        for pair in (sorted(pair, key=outwardness, reverse=True) for pair in pairs):
            block = tuple(inputs[name] for name in pair)
            menus[block] = pair_menu(block, dfs, [effects[name] for name in pair if one_score])
        return menus

    def menus(self, pairs: Sequence[Pair]) -> Menus:
        return self._menus(pairs, self._knots, DFS)

    def _candidates(self) -> list[Pair]:
        """The pairs of the leading features, unless their levels make them too large."""
        sizes = {n: len(self._axes.feature(n).level_names) or self._knots for n in self.leading}
        return [
            (a, b) for a, b in combinations(sizes, 2) if sizes[a] * sizes[b] <= MOST_COEFFICIENTS
        ]

    def find(self, engine: Engine, most: int | None, excess: float) -> list[Pair]:
        """Screen pairs on a coarse grid of the residuals. `most` is a count, or None.

        `excess`, from 0 to 1, is how far the main effects overfit.
        """
        if not (pairs := self._candidates()):
            return []
        coarse = self._menus(pairs, min(SCREENING_KNOTS, self._knots), SCREENING_DFS)
        score = engine.surprises(coarse, self._main)
        noise = np.sqrt(2 * np.log(len(pairs) + 1))
        if most is None:
            # Screening has seen the held-out rows, so their risk alone would keep the luckiest
            # noise. One real pair opens the stage to many: weak ones show once strong ones are in.
            # Overfitted effects lower all scores, by a margin found in simulation. On a wide table,
            # what they have left unfitted makes up for it.
            margin = 0 if engine.wide else 0.4 * excess
            if score.max() < noise - margin:
                return []
            most = min(6 * len(self._mains), int(self._axes.total_weight / 10) + 1, MOST_PAIRS)
        # Pairs that stand out come first. Of the rest, those of strong features are likelier.
        prior = np.log([self._shares[a] * self._shares[b] + 1e-12 for a, b in pairs])
        best = np.argsort(-np.where(score > noise, score, score + prior), kind="stable")
        return [pairs[j] for j in np.sort(best[:most])]
