"""Bands around effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import gathered_notes, number, unique_name, whole
from cwboost.base.typing import Floats, Name
from cwboost.explaining.parts import Part, score_labels
from cwboost.fitting.greedy.training import Training
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import Snapshot, along
from cwboost.model.path import Path, with_fits
from cwboost.resampling.cross_validation import iterations_for, search_stop
from cwboost.resampling.refits import MAX_RESAMPLES, Draw, Population, own_stream, refit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Refits go this many times as far as the stop, so that little of their shrinkage is left,
UNDERSMOOTHING = 5
#: and at least this many full steps, as a weak effect may be too weak to move the stop.
LEAST_STEPS = 60


@dataclass(frozen=True, eq=False)
class _Refit:
    model: AdditiveModel
    #: By factor, which of its levels the resample holds.
    present: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class _Levels:
    """What a factor's own rows say, given the rest of the model, as levels × scores."""

    #: Newton's step from the model's effects, and its standard error under one dispersion.
    shifts: Floats
    errors: Floats


class Bootstrap:
    """The result of `Compboost.bootstrap`: the model, and its refits on resampled rows."""

    def __init__(
        self,
        fit: AdditiveModel,
        refits: Sequence[_Refit],
        levels: Mapping[str, _Levels],
        iterations: int,
    ) -> None:
        self._fit, self._refits, self._levels = fit, refits, levels
        #: How far each refit was trained.
        self.iterations = iterations

    def __repr__(self) -> str:
        return f"Bootstrap(n_resamples={len(self._refits)}, iterations={self.iterations})"

    def _band(self, name: Name | Sequence[Name], level: float) -> tuple[Part, Floats, Floats]:
        tail = (1 - number("level", level, 0, 1)) / 2
        part = Part.named(self._fit, name)
        effect = part.values(self._fit.coefficients)
        draws = np.array([self._effect(part, one) for one in self._refits])
        unseen = np.isnan(draws).all(axis=0)
        draws[:, unseen] = effect[unseen]
        quantile = np.nanquantile if np.isnan(draws).any() else np.quantile
        lower, upper = quantile(draws, [tail, 1 - tail], axis=0, method="weibull")
        if len(part.features) == 1 and (levels := self._levels.get(part.features[0])):
            shown = part.grids[0].points.astype(int)
            unshrunk = effect + levels.shifts[shown]
            reach = NormalDist().inv_cdf(1 - tail) * levels.errors[shown]
            lower, upper = np.minimum(lower, unshrunk - reach), np.maximum(upper, unshrunk + reach)
        return part, effect, np.stack([np.minimum(lower, effect), np.maximum(upper, effect)])

    @staticmethod
    def _effect(part: Part, one: _Refit) -> Floats:
        """NaN at the levels that the resample lacks, about which it says nothing."""
        own = replace(part, model=one.model) if any(term.opaque for term in part.terms) else part
        values = own.values(one.model.coefficients)
        for axis, grid in enumerate(part.grids):
            if (present := one.present.get(grid.feature.name)) is not None:
                np.moveaxis(values, axis, 0)[~present[grid.points.astype(int)]] = np.nan
        return values

    def interval(self, name: Name | Sequence[Name], level: float = 0.95) -> pd.DataFrame:
        """Pointwise percentile intervals for the effect of a feature, pair or base-learner.

        A band holds the model's own effect too. A level's band also holds the interval that its
        residuals give under the noise of all rows, as a few rows tell little of their own spread.

        Returns
        -------
        pandas.DataFrame
            A row for each level or grid point: the feature's value, then `effect`, `lower` and
            `upper`. With several scores there is a row for each, named in `score`.
        """
        part, effect, (lower, upper) = self._band(name, level)
        scores = score_labels(self._fit)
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


def _factor_designs(training: Training) -> dict[str, _core.Design]:
    """The indicators of each factor that has a term."""
    return {
        part.features[0]: _core.Design(margin)
        for plan in training.bound
        if plan.design is not None
        for part, margin in zip(plan.inputs, plan.design.margins, strict=True)
        if part.axis.shape.kind == _core.AxisKind.levels
    }


def _levels(
    training: Training,
    fit: AdditiveModel,
    factors: Mapping[str, _core.Design],
    population: Population,
) -> dict[str, _Levels]:
    outcome, observed = training.outcome, training.observed
    if not factors or outcome.loss.target_kind == "curve":
        return {}
    loss = outcome.loss.engine(outcome.classes, training.settings.step)
    _, descent, curvature = loss.evaluate(observed.engine(), training.scores(fit), fit.state)
    # A row's gradient is that of one draw of this weight, or the sum of several such.
    unit = population.weight_of_row[:, None]
    variance = unit * curvature
    variance *= (descent**2 * unit / observed.all_weights[:, None]).sum(0) / variance.sum(0)

    def levels(design: _core.Design) -> _Levels:
        slope, spread, information = (
            np.column_stack([design.project(column) for column in rows.T])
            for rows in (descent, variance, curvature)
        )
        information = np.maximum(information, np.finfo(float).tiny)
        total = information.sum(axis=0)
        shifts = slope / information - slope.sum(axis=0) / total
        return _Levels(shifts, np.sqrt(spread) * (1 / information - 1 / total))

    return {name: levels(design) for name, design in factors.items()}


def bootstrap(
    training: Training,
    fit: Snapshot,
    count: int,
    iterations: int | None,
    groups: Any,
    counts: bool,
    random_state: Any,
) -> Bootstrap:
    count = whole("n_resamples", count, 2, MAX_RESAMPLES)
    population, rng = Population.of(training, groups, counts), own_stream(random_state)
    if iterations is None:
        with gathered_notes():  # they are about the stop, which is only a guide here
            stop = search_stop(training, fit, None, groups, int(rng.integers(2**32)))
        enough = max(UNDERSMOOTHING * stop, iterations_for(training, LEAST_STEPS), fit.iteration)
        iterations = min(enough, _core.MAX_ITERATIONS)
    iterations = whole("iterations", iterations, 0, _core.MAX_ITERATIONS)
    factors = _factor_designs(training)

    def digest(draw: Draw, path: _core.Path, _: Floats) -> _Refit:
        blank = replace(fit.model, terms=with_fits(fit.model.terms, path))
        present = {name: design.project(draw.weights) > 0 for name, design in factors.items()}
        return _Refit(along(blank, Path(**path.arrays()), path.iterations), present)

    shares = population.counts / population.size
    draws = (population.draw(rng.multinomial(population.size, shares)) for _ in range(count))
    refits = refit(training, fit, draws, count, digest, iterations)
    levels = _levels(training, fit.model, factors, population)
    return Bootstrap(fit.model, refits, levels, iterations)
