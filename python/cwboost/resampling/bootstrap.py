"""Bands around effects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost.base.checks import number, unique_name, whole
from cwboost.base.typing import Floats, Name
from cwboost.explaining.parts import Part, score_labels
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot
from cwboost.resampling.refits import MAX_RESAMPLES, Population, refit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Bootstrap:
    """The result of `Compboost.bootstrap`: the model, and its refits on resampled rows."""

    def __init__(self, fit: Snapshot, refits: Sequence[dict[int, Floats]]) -> None:
        self._fit, self._refits = fit, refits

    def __repr__(self) -> str:
        return f"Bootstrap(n_resamples={len(self._refits)}, iteration={self._fit.iteration})"

    def _band(self, name: Name | Sequence[Name], level: float) -> tuple[Part, Floats, Floats]:
        tail = (1 - number("level", level, 0, 1)) / 2
        part = Part.named(self._fit.model, name)
        effects = [part.values(coefficients) for coefficients in self._refits]
        band = np.quantile(effects, [tail, 1 - tail], axis=0, method="weibull")
        return part, part.values(self._fit.model.coefficients), band

    def interval(self, name: Name | Sequence[Name], level: float = 0.95) -> pd.DataFrame:
        """Pointwise percentile intervals for the effect of a feature, pair or base-learner.

        They show how much the estimate varies, not how far boosting has shrunk it towards zero.
        They cover better at about three times the cross-validated iteration.

        Returns
        -------
        pandas.DataFrame
            A row for each level or grid point: the feature's value, then `effect`, `lower` and
            `upper`. With several scores there is a row for each, named in `score`.
        """
        part, effect, (lower, upper) = self._band(name, level)
        scores = score_labels(self._fit.model)
        table = part.index.repeat(len(scores)).to_frame(index=False)
        taken = {"score", "effect", "lower", "upper"}
        table.columns = pd.Index([unique_name(feature, taken) for feature in table.columns])
        if scores != [None]:
            table["score"] = scores * len(part.index)
        return table.assign(effect=effect.ravel(), lower=lower.ravel(), upper=upper.ravel())

    def plot(
        self,
        name: Name | Sequence[Name],
        level: float = 0.95,
        *,
        score: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the effect as `Model.plot` does, with the band of `interval`."""
        from cwboost.plots.effects import draw_effect

        return draw_effect(*self._band(name, level), score, ax)


def bootstrap(
    training: Training, fit: Snapshot, count: int, groups: Any, random_state: Any
) -> Bootstrap:
    count = whole("n_resamples", count, 2, MAX_RESAMPLES)
    population, rng = Population.of(training, groups), np.random.default_rng(random_state)
    shares = population.counts / population.size
    draws = (population.resample(rng.multinomial(population.size, shares)) for _ in range(count))
    refits = refit(
        training,
        fit,
        draws,
        count,
        lambda path, _: path.coefficients(fit.model.terms, path.iterations),
        fit.iteration,
    )
    return Bootstrap(fit, refits)
