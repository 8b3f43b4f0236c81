"""Fitting an estimator to Dask collections."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from cwboost.api.estimators.arguments import record_names, training_table
from cwboost.api.estimators.base import SelfTuning
from cwboost.base.checks import warn
from cwboost.base.runtime import check_jobs
from cwboost.base.typing import Integers
from cwboost.data.features import Notes
from cwboost.data.table import Table
from cwboost.data.training import NONE, TrainingFeatures
from cwboost.fitting.dask.folds import fold_rules
from cwboost.fitting.dask.partitions import header
from cwboost.fitting.dask.rows import pair_rows
from cwboost.fitting.dask.shard import Reader, Sample, merge_samples
from cwboost.fitting.dask.source import DaskSource
from cwboost.fitting.dask.survey import merge_surveys, survey
from cwboost.fitting.tuning.axes import Axes
from cwboost.fitting.tuning.recipe import run_recipe
from cwboost.losses.base import Loss
from cwboost.model.outcome import learn_outcome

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


def _knot_rows(reader: Reader, sample: Sample, n_jobs: int | None) -> TrainingFeatures:
    """The sample, and with no weight the extremes, so that the axes cover every row."""
    weights = np.pad(sample.observed.weights, (0, 3))
    data = TrainingFeatures(Table(np.empty((len(weights), 0))), weights, n_jobs)
    data.features = dict(reader.features)
    data.columns = {
        name: np.concatenate([column, sample.extremes[name]])
        for name, column in sample.columns.items()
    }
    return data


def fit_on_dask(estimator: SelfTuning, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
    columns = header(X)
    table = Table(columns)
    # This checks y and the columns; the rows are counted later.
    training_table(estimator, np.empty((1, len(table.positions))), y)
    loss, n_jobs = estimator._loss(), check_jobs(estimator.n_jobs)
    offset = None if estimator.offset is None else table.resolve(estimator.offset, "offset column")
    names = [name for name in table.names if name != offset]

    rows = pair_rows(X, y, sample_weight, groups).persist()
    numeric_loss = loss if isinstance(loss, Loss) and not is_classifier(estimator) else None
    found = rows.map(partial(survey, names, numeric_loss)).merge(merge_surveys)
    unit, notes = found.weight_unit(), Notes(other=found.notes)
    unused = Table(np.empty((1, 0)))  # the offset is read on the workers
    outcome = replace(learn_outcome(unused, found.targets, loss, NONE, None)[0], offset=offset)
    reader = Reader(outcome, found.features(notes), unit)
    recipe = estimator._recipe(table, reader.features, outcome, min(found.count, SAMPLE_ROWS))
    rules, refit = fold_rules(estimator.cv, found.sizes, found.groups, estimator.random_state)

    used = np.flatnonzero(found.sizes["count"]).tolist()
    filled, rules = rows.select(used), [rules[j] for j in used]
    positions = _sample_positions(found.sizes["count"].iloc[used].tolist(), len(reader.features))
    sample = filled.map(reader.sample, rules, positions).merge(merge_samples)
    warn(notes.sentences())

    source = DaskSource(filled, rules, refit, reader, sample)
    weight = found.count if unit != 1 else found.sizes["weight"].sum()
    axes = Axes(_knot_rows(reader, sample, n_jobs), weight)
    stages = run_recipe(source, axes, list(reader.features), recipe)
    estimator._adopt(source, stages, outcome, reader.features, table)
    record_names(estimator, columns, table)
