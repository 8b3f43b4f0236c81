"""Fitting an estimator to Dask collections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from cwboost.api.estimators.arguments import training_table
from cwboost.api.estimators.base import SelfTuning
from cwboost.api.estimators.statements import read_statements
from cwboost.base.checks import warn
from cwboost.base.runtime import check_jobs
from cwboost.base.typing import Integers
from cwboost.data.features import Feature, Notes
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE, TrainingFeatures
from cwboost.fitting.dask.folds import Membership, fold_rules
from cwboost.fitting.dask.partitions import Partitions, header
from cwboost.fitting.dask.reader import Drawn, Reader, merge_samples
from cwboost.fitting.dask.rows import Rows, pair_rows
from cwboost.fitting.dask.shard import Shard
from cwboost.fitting.dask.source import DaskSource
from cwboost.fitting.dask.survey import Survey, merge_surveys, survey
from cwboost.fitting.dask.vetting import vet_partitions
from cwboost.fitting.tuning.axes import Axes
from cwboost.fitting.tuning.setting import Setting, threads_for
from cwboost.fitting.tuning.sources import Sample, heaviest_held_out
from cwboost.fitting.tuning.statements import with_special
from cwboost.losses.base import Loss
from cwboost.model.outcome import Outcome, learn_outcome

#: The sample has at most so many rows and, down to a tenth of them, so many values.
SAMPLE_ROWS = 100_000
SAMPLE_VALUES = 10_000_000


def _sample_positions(counts: Sequence[int], features: int) -> list[Integers]:
    """For each partition, its part of a simple random sample. Few enough rows are all taken."""
    size = np.clip(SAMPLE_VALUES // max(features, 1), SAMPLE_ROWS // 10, SAMPLE_ROWS)
    ends = np.cumsum(counts)
    chosen = np.sort(np.random.default_rng(0).choice(ends[-1], min(size, ends[-1]), replace=False))
    parts = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
    return [part - first for part, first in zip(parts, ends - counts, strict=True)]


def _with_extremes(
    reader: Reader, drawn: Drawn, table: Table, n_jobs: int | None
) -> tuple[Sample, Axes]:
    """The sample, and with no weight the extremes, so that the axes cover every row."""
    extra, observed = (0, 3), drawn.observed
    offset = np.pad(observed.offset, extra) if len(observed.offset) else NONE
    padded = Observed(
        np.pad(observed.y, (extra, (0, 0)), "edge"), np.pad(observed.weights, extra), offset
    )
    folds = Membership(
        *(np.pad(side, ((0, 0), extra)) for side in (drawn.folds.train, drawn.folds.test))
    )
    data = TrainingFeatures(
        Table(np.broadcast_to(0.0, (len(padded.y), len(table.names))), table.names),
        padded.weights,
        n_jobs,
    )
    data.features = dict(reader.features)
    data.columns = {
        name: np.concatenate([column, drawn.extremes[name]])
        for name, column in drawn.columns.items()
    }
    shard = Shard(reader.outcome, padded, folds, reader.refit, reader.heaviest)
    groups = None if drawn.groups is None else np.pad(drawn.groups, extra)
    return shard.sample(threads_for(n_jobs, len(padded.y), len(data.features)), groups), Axes(data)


def _exposed(outcome: Outcome, rows: Rows) -> Rows:
    """With no weight on rows of no exposure, so that folds do not count them."""
    if not rows.weights.any():
        return rows
    kept = outcome.observe(Table(rows.X), {rows.target: rows.y}, rows.weights).kept
    return (
        rows
        if kept is None
        else replace(rows, weights=rows.weights * np.isin(np.arange(len(rows.y)), kept))
    )


def _without_unexposed(rows: Partitions[Rows], loss: Any, exposure: str) -> Partitions[Rows]:
    one_row, one = Table(pd.DataFrame({exposure: [1.0]})), {"": pd.Series([1.0])}
    outcome, _ = learn_outcome(one_row, one, loss, NONE, None, exposure=exposure)
    return rows.map(partial(_exposed, outcome))


def _source(
    estimator: SelfTuning,
    rows: Partitions[Rows],
    found: Survey,
    outcome: Outcome,
    features: Mapping[str, Feature],
    table: Table,
) -> tuple[DaskSource, Axes]:
    """Deals the folds, scales the weights to average 1, and draws the sample."""
    rules, refit = fold_rules(estimator.cv, found.sizes, found.groups, estimator.random_state)
    rows, rules = rows.select(found.filled), [rules[j] for j in found.filled]
    reader, count = Reader(outcome, features, refit), found.count
    totals = rows.sum(reader.totals)
    factors = estimator.class_factors(outcome, lambda: totals)
    factors = np.ones(len(totals)) if factors is None else factors
    reader = replace(reader, scales=factors * (count / (factors @ totals)))
    positions = _sample_positions(found.sizes["count"].iloc[found.filled].tolist(), len(features))
    drawn = rows.reduce(reader.sample, partial(merge_samples, features), rules, positions)
    if found.originals < 1:
        # Copies together weigh as one row does, so the workers' sums are those of merged rows.
        drawn = drawn.without_copies(count)
        count = max(round(found.originals * count), len(drawn.observed.y))
        reader = replace(reader, scales=reader.scales * count / found.count)
    reader = replace(reader, heaviest=heaviest_held_out(drawn.observed.weights))
    sample, axes = _with_extremes(reader, drawn, table, estimator.n_jobs)
    return DaskSource(rows, rules, reader, sample, count), axes


def on_dask(
    estimator: SelfTuning, X: Any, y: Any, sample_weight: Any, groups: Any, loss: Any
) -> Setting:
    table = Table(header(X))
    check_jobs(estimator.n_jobs)
    # This checks y and the columns; the rows are counted later.
    training_table(estimator, np.empty((1, len(table.positions))), y)
    statements, offset, exposure = read_statements(estimator, table)
    if isinstance(loss, Loss) and (not loss.adds_over_rows or loss.target_kind == "survival"):
        raise ValueError(
            f"{type(loss).__name__} cannot be fitted on Dask. Call .compute() on the data."
        )
    names = [name for name in table.names if name not in (offset, exposure)]

    rows = pair_rows(X, y, sample_weight, groups)
    rows = (rows if exposure is None else _without_unexposed(rows, loss, exposure)).persist()
    numeric_loss = loss if isinstance(loss, Loss) and not is_classifier(estimator) else None
    found = rows.reduce(partial(survey, names, numeric_loss), merge_surveys)
    found.require_weight()
    notes = Notes(other=found.notes)
    unused = Table(np.empty((1, 0)))  # the offset and the exposure are read on the workers
    outcome = learn_outcome(unused, found.targets, loss, NONE, None)[0]
    outcome = replace(outcome, offset=offset, exposure=exposure)
    features = with_special(found.features(notes), statements)
    rows, found = vet_partitions(rows, found, features, estimator.cv, notes)
    source, axes = _source(estimator, rows, found, outcome, features, table)
    warn(notes.sentences())
    return Setting(table, source, axes, statements)
