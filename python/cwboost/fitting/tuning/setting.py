"""From a table to what the self-tuning fit starts from, and on to its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cwboost.base.runtime import thread_count
from cwboost.base.typing import Floats, Integers
from cwboost.data.copies import find_copies, merge_copies
from cwboost.data.features import Notes
from cwboost.data.folds import Folds
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE
from cwboost.fitting.tuning import options
from cwboost.fitting.tuning.axes import Axes, SharedAxes
from cwboost.fitting.tuning.recipe import Recipe
from cwboost.fitting.tuning.sources import Sample, Source
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.fitting.tuning.statements import Statements, with_special
from cwboost.model.outcome import Outcome


def averaging_one(observed: Observed) -> Observed:
    """The unit of weights must not matter, so a row counts once on average."""
    if not len(weights := observed.weights):
        return observed
    weights = weights / weights.max()
    return replace(observed, weights=NONE if (weights == 1).all() else weights / weights.mean())


def threads_for(n_jobs: int | None, rows: int, features: int) -> int:
    return thread_count(n_jobs, 50 * rows * features)


@dataclass(frozen=True, eq=False)
class Setting:
    """All that a fit starts from."""

    #: The columns of X.
    table: Table
    source: Source
    axes: Axes
    statements: Statements
    #: In memory: each row's position in the sample, which copies share, or −1; and the rows to
    #: which the user gave weight.
    positions: Integers | None = None
    weighted: Integers | None = None


@dataclass(frozen=True, eq=False)
class Tuned:
    setting: Setting
    recipe: Recipe
    stage: Stage

    def held_out_scores(self) -> Floats:
        sample, table, rows = self.recipe.solver.sample, self.setting.table, self.setting.weighted
        assert rows is not None
        assert self.setting.positions is not None
        scores = sample.held_out_scores(self.stage.effects)
        scores = np.vstack([scores, np.full(sample.scores, np.nan)])[self.setting.positions[rows]]
        outcome = sample.outcome
        if outcome.exposure is not None and outcome.loss.exposure_as == "weight":
            scores += outcome.loss.link(outcome.read_exposure(table.take(rows)))[:, None]
        return scores


def tune(setting: Setting) -> Tuned:
    recipe = Recipe(Solver(setting.source, options.DEFAULTS), setting.axes, setting.statements)
    return Tuned(setting, recipe, recipe.run())


def in_memory(
    table: Table,
    outcome: Outcome,
    observed: Observed,
    statements: Statements,
    make_folds: Callable[[Observed], Folds],
    merges_copies: bool,
    shared: SharedAxes,
    notes: Notes,
    n_jobs: int | None,
) -> Setting:
    names = [name for name in table.names if name not in outcome.reserved]
    observed = averaging_one(observed)
    axes = shared.on(table, observed, names, notes)
    positions, kept = (
        np.full(table.rows, -1),
        slice(None) if observed.kept is None else observed.kept,
    )
    positions[kept] = np.arange(len(observed.y))
    if (
        merges_copies
        and (copies := find_copies(shared.own(axes.data.columns), observed, notes)) is not None
    ):
        positions[kept] = copies
        observed = averaging_one(merge_copies(observed, copies)[0])
        axes = shared.on(table, observed, list(axes.data.features), Notes())
    axes.data.features = with_special(axes.data.features, statements)
    threads = threads_for(n_jobs, len(observed.y), len(names))
    return Setting(
        table, Sample(outcome, observed, make_folds(observed), threads), axes, statements, positions
    )
