"""From the user's partitions to shards, and to the sample that the client plans on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cwboost.base.typing import Floats, Integers
from cwboost.data.copies import find_copies, merge_copies, within
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE
from cwboost.fitting.dask.folds import Membership, Rule, group_buckets
from cwboost.fitting.dask.rows import Rows
from cwboost.fitting.dask.shard import Shard
from cwboost.fitting.tuning.sources import Tempering
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Input


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads any partition by what was learnt from all of them."""

    outcome: Outcome
    features: Mapping[str, Feature]
    #: As in `Folds`.
    refit: bool
    #: What weights are multiplied by, for each class or for all rows; and their cap when held out.
    scales: Floats = field(default_factory=lambda: np.ones(1))
    heaviest: float = np.inf
    tempering: Tempering | None = None

    def _observed(self, rows: Rows) -> Observed:
        return self.outcome.observe(Table(rows.X), {rows.target: rows.y}, rows.weights)

    def _classes(self, observed: Observed) -> Integers:
        return (
            observed.y[:, 0].astype(int)
            if self.outcome.classes is not None
            else np.zeros(len(observed.y), int)
        )

    def totals(self, rows: Rows) -> Floats:
        """The summed weight, by class if there are classes."""
        observed = self._observed(rows)
        count = 1 if self.outcome.classes is None else len(self.outcome.classes)
        return np.bincount(self._classes(observed), observed.all_weights, count).astype(float)

    def shard(self, rows: Rows, rule: Rule) -> Shard:
        """One with no margins yet."""
        observed = self._observed(rows)
        weights = observed.all_weights * self.scales[self._classes(observed)]
        if self.tempering is not None:
            weights *= self.tempering(observed.y)
        folds = rule(rows, None if self.outcome.classes is None else observed.y[:, 0])
        observed = replace(observed, weights=weights)
        return Shard(self.outcome, observed, folds, self.refit, self.heaviest)

    def _columns(self, names: Iterable[str], shard: Shard, rows: Rows) -> dict[str, Floats]:
        features, notes = [self.features[name] for name in names], Notes()
        columns = read_features(shard.observed.rows_of(Table(rows.X)), features, notes, 1)
        if notes.unseen:
            raise ValueError(
                f"A column holds numbers here and labels elsewhere: {notes.unseen[0]}. "
                "Give it one dtype in all partitions."
            )
        return columns

    def extend(self, inputs: Sequence[Input], shard: Shard, rows: Rows) -> Shard:
        names = dict.fromkeys(name for part in inputs for name in part.features)
        return shard.with_margins(inputs, self._columns(names, shard, rows))

    def sample(self, rows: Rows, rule: Rule, chosen: Integers) -> Drawn:
        shard = self.shard(rows, rule)
        observed, columns = shard.observed, self._columns(self.features, shard, rows)
        offset = observed.offset[chosen] if len(observed.offset) else NONE
        buckets = group_buckets(rows)
        return Drawn(
            Observed(observed.y[chosen], observed.all_weights[chosen], offset),
            shard.folds.take(chosen),
            None if buckets is None else buckets[chosen],
            {name: column[chosen] for name, column in columns.items()},
            {
                name: _extremes(column, self.features[name].special)
                for name, column in columns.items()
            },
        )


@dataclass(frozen=True, eq=False)
class Drawn:
    """The only rows that come to the client."""

    observed: Observed
    folds: Membership
    groups: Integers | None
    columns: dict[str, Floats]
    #: Of all rows: the lowest value, the highest, and NaN if any is missing.
    extremes: dict[str, Floats]

    def without_copies(self, drawn_from: int) -> Drawn:
        """Those of one group as one row, with their summed weight."""
        copies = find_copies(self.columns, self.observed, Notes(), drawn_from)
        if copies is None or self.groups is None:
            return self
        observed, first = merge_copies(self.observed, within(copies, [self.groups]))
        observed = replace(observed, weights=observed.weights / observed.weights.mean())
        columns = {name: column[first] for name, column in self.columns.items()}
        return Drawn(observed, self.folds.take(first), self.groups[first], columns, self.extremes)


def _extremes(column: Floats, codes: Sequence[float] = ()) -> Floats:
    regular = np.where(np.isin(column, codes), np.nan, column) if codes else column
    ends = np.array([np.fmin.reduce(regular), np.fmax.reduce(regular), column.max()])
    # A partition of codes alone has no ends, and no missing value either.
    return np.where(np.isnan(ends), ends[2], ends)


def merge_samples(features: Mapping[str, Feature], samples: Sequence[Drawn]) -> Drawn:
    names = samples[0].columns
    groups = [one.groups for one in samples if one.groups is not None]
    return Drawn(
        Observed(
            np.concatenate([one.observed.y for one in samples]),
            np.concatenate([one.observed.weights for one in samples]),
            np.concatenate([one.observed.offset for one in samples]),
        ),
        Membership(
            np.hstack([one.folds.train for one in samples]),
            np.hstack([one.folds.test for one in samples]),
        ),
        np.concatenate(groups) if groups else None,
        {name: np.concatenate([one.columns[name] for one in samples]) for name in names},
        {
            name: _extremes(
                np.concatenate([s.extremes[name] for s in samples]), features[name].special
            )
            for name in names
        },
    )
