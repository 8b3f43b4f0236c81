"""From a table to what the self-tuning fit starts from, and on to its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cwboost.base.runtime import thread_count
from cwboost.base.typing import Floats, Integers
from cwboost.data.copies import find_copies, merge_copies, within
from cwboost.data.features import Notes
from cwboost.data.folds import Folds, group_codes
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE
from cwboost.fitting.tuning import options
from cwboost.fitting.tuning.axes import Axes, SharedAxes
from cwboost.fitting.tuning.recipe import Recipe
from cwboost.fitting.tuning.sources import Sample, Source
from cwboost.fitting.tuning.sparse import SparseColumns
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


def _within_folds(copies: Integers, observed: Observed, folds: Folds, groups: Any) -> Integers:
    """The user's groups and splits stand, so only copies that they treat alike are one row."""
    rows = np.arange(len(copies))
    trains = [np.round(weights / observed.all_weights) for weights in folds.weights]
    tests = [np.isin(rows, test) for test in folds.tests]
    labels = [] if groups is None else [group_codes(groups, observed.kept)]
    return within(copies, [*labels, *trains, *tests])


def in_memory(
    table: Table,
    outcome: Outcome,
    observed: Observed,
    statements: Statements,
    make_folds: Callable[[Observed], Folds],
    deals_folds: bool,
    groups: Any,
    shared: SharedAxes,
    notes: Notes,
    n_jobs: int | None,
) -> Setting:
    names = [name for name in table.names if name not in outcome.reserved]
    observed = averaging_one(observed)
    sparse = SparseColumns.of(table, names, statements)
    axes = shared.on(table, observed, [n for n in names if n not in sparse.names], notes)
    positions, kept = (
        np.full(table.rows, -1),
        slice(None) if observed.kept is None else observed.kept,
    )
    positions[kept] = np.arange(len(observed.y))
    folds = None if deals_folds else make_folds(observed)
    columns = shared.own(axes.data.columns) | sparse.fingerprints(observed)
    # The other parameters' scores stand beside the target, and may differ between copies.
    targets = observed.y[:, :1] if outcome.loss.target_kind == "parameter" else observed.y
    found = find_copies(columns, replace(observed, y=targets), notes if deals_folds else Notes())
    if found is not None:
        copies = found if folds is None else _within_folds(found, observed, folds, groups)
        positions[kept] = copies
        merged, first = merge_copies(observed, copies)
        merged = averaging_one(merged)
        if folds is not None:
            scale = merged.all_weights / observed.all_weights[first]
            tests = [np.unique(copies[test]) for test in folds.tests]
            folds = Folds([weights[first] * scale for weights in folds.weights], tests, folds.refit)
        observed, axes = merged, shared.on(table, merged, list(axes.data.features), Notes())
    if sparse.names:
        chosen = sparse.working_set(outcome, observed, axes.data, notes)
        names = [name for name in names if name in chosen or name in axes.data.features]
        axes = shared.on(table, observed, names, Notes())
    axes.data.features = with_special(axes.data.features, statements)
    threads = threads_for(n_jobs, len(observed.y), len(names))
    codes = None if groups is None else group_codes(groups, observed.kept)
    sample = Sample(outcome, observed, folds or make_folds(observed), threads, groups=codes)
    return Setting(
        table,
        sample,
        axes,
        statements,
        positions,
    )
