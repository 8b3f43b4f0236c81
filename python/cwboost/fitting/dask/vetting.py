"""A row of totals and copies of rows, which only all partitions together can show."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cwboost.base.typing import Floats, Integers
from cwboost.data.copies import Hashes, find_copies, row_hashes, within
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.folds import is_count
from cwboost.data.observed import Observed
from cwboost.data.rows import RowError
from cwboost.data.table import Table
from cwboost.data.training import NONE
from cwboost.data.vetting import FEWEST_ROWS_WITH_TOTALS, column_tally, refuse_totals
from cwboost.fitting.dask.folds import GROUP_BUCKETS, bucket_sizes, group_buckets
from cwboost.fitting.dask.partitions import Partitions
from cwboost.fitting.dask.rows import Rows
from cwboost.fitting.dask.survey import Survey

#: Copies are looked for among the rows with the lowest hashes, whose twins are all there too.
COPY_SAMPLE = 20_000


class _Tallies(NamedTuple):
    """By column, as `column_tally` gives them; and the last row's position in its partition."""

    columns: dict[str, Floats]
    last: int


def _tallies(names: Sequence[str] | None, rows: Rows) -> _Tallies:
    """Of the named features, or else of the target."""
    table, y, _ = rows.weighted()
    columns = {rows.target: y} if names is None else {name: table.series(name) for name in names}
    tallies = {name: column_tally(column) for name, column in columns.items()}
    return _Tallies(tallies, int(np.flatnonzero(rows.weights)[-1]))


def _merge_tallies(parts: Sequence[_Tallies]) -> _Tallies:
    merged = {}
    for name in parts[0].columns:
        sums, sizes, lasts = np.transpose([part.columns[name] for part in parts])
        inner = np.nan_to_num(lasts[:-1])
        merged[name] = np.array(
            [np.r_[sums, inner].sum(), np.r_[sizes, abs(inner)].max(), lasts[-1]]
        )
    return _Tallies(merged, parts[-1].last)


def _refuse_totals(filled: Partitions[Rows], names: Sequence[str]) -> None:
    def of_features() -> Iterator[tuple[str, Floats]]:
        yield from filled.reduce(partial(_tallies, names), _merge_tallies).columns.items()

    targets = filled.reduce(partial(_tallies, None), _merge_tallies)
    try:
        refuse_totals(targets.columns, of_features(), targets.last)
    except RowError as error:
        raise ValueError(f"In partition {filled.numbers[-1]}: {error}") from None


class _Sample(NamedTuple):
    hashes: Hashes
    #: Rows × features.
    values: Floats
    y: np.ndarray[Any, Any]
    groups: Integers


def _lowest(hashes: Hashes) -> Integers:
    return np.argpartition(hashes, min(COPY_SAMPLE, len(hashes)) - 1)[:COPY_SAMPLE]


def _columns(features: Sequence[Feature], table: Table) -> list[Floats]:
    return list(read_features(table, features, Notes(), 1).values())


def _sample(features: Sequence[Feature], rows: Rows) -> _Sample:
    table, y, _ = rows.weighted()
    columns = _columns(features, table)
    chosen = _lowest(hashes := row_hashes(columns))
    values = np.column_stack([column[chosen] for column in columns])
    buckets = group_buckets(rows)
    groups = np.zeros(len(chosen), np.int64) if buckets is None else buckets[chosen]
    return _Sample(hashes[chosen], values, y.iloc[chosen].to_numpy(), groups)


def _merge_samples(samples: Sequence[_Sample]) -> _Sample:
    whole = [np.concatenate(parts) for parts in zip(*samples, strict=True)]
    chosen = _lowest(whole[0])
    return _Sample(*(part[chosen] for part in whole))


def _grouped_by_values(features: Sequence[Feature], rows: Rows) -> Rows:
    groups = np.zeros(len(rows.y), np.int64)
    if rows.weights.any():
        hashes = row_hashes(_columns(features, rows.weighted()[0]))
        groups[rows.weights > 0] = hashes % GROUP_BUCKETS
    return replace(rows, groups=pd.Series(groups))


def vet_partitions(
    rows: Partitions[Rows], found: Survey, features: Mapping[str, Feature], cv: Any, notes: Notes
) -> tuple[Partitions[Rows], Survey]:
    """Refuse a row of totals. If rows have copies, find how many, and unless the user has given
    groups make a group of all rows with equal features."""
    filled, usable = rows.select(found.filled), list(features.values())
    if found.count >= FEWEST_ROWS_WITH_TOTALS:
        _refuse_totals(filled, list(features))
    if not usable or not is_count(cv):
        return rows, found
    sample = filled.reduce(partial(_sample, usable), _merge_samples)
    observed = Observed(pd.factorize(sample.y)[0][:, None].astype(float), NONE, NONE)
    columns, grouped = dict(zip(features, sample.values.T, strict=True)), found.groups is not None
    copies = find_copies(columns, observed, Notes() if grouped else notes, found.count)
    if copies is None:
        return rows, found
    found = replace(found, originals=(within(copies, [sample.groups]).max() + 1) / len(copies))
    if grouped:
        return rows, found
    rows = rows.map(partial(_grouped_by_values, usable)).persist()
    return rows, replace(found, groups=rows.sum(bucket_sizes))
