"""What the intake must know of all rows, found without fetching them.

Each column is cut down to its witnesses: every level or else both extremes, and a missing value if
it has one. From these few values the intake learns what it would learn from the whole column.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from cwboost.base.typing import Integers
from cwboost.data.features import Feature, Notes, learn_features, read_features
from cwboost.data.table import Table
from cwboost.data.targets import read_weights, sorted_order
from cwboost.data.values import factorize, kind_of
from cwboost.fitting.dask.folds import bucket_sizes
from cwboost.fitting.dask.rows import Rows
from cwboost.losses.base import Loss

MOST_LEVELS = 100_000


@dataclass(frozen=True, eq=False)
class Survey:
    #: A row for each partition: its `rows`, and the `count` of those with weight.
    sizes: pd.DataFrame
    #: By column, its witnesses, and its numbers of them summed over partitions.
    witnesses: dict[str, pd.Series[Any]]
    distinct: pd.Series[int]
    #: The witnesses of the target, by its name.
    targets: dict[str, pd.Series[Any]]
    #: The number of rows in each bucket of groups, or None without groups.
    groups: Integers | None
    notes: list[str]
    #: The share of the rows that is left if copies count once.
    originals: float = 1.0

    @property
    def count(self) -> int:
        return int(self.sizes["count"].sum())

    @property
    def filled(self) -> list[int]:
        """The partitions that have some weight."""
        return np.flatnonzero(self.sizes["count"]).tolist()

    def require_weight(self) -> None:
        if not self.sizes["rows"].any():
            raise ValueError("The data has no rows.")
        read_weights(self.sizes["count"], "sample_weight")  # refuses zeros throughout

    def features(self, notes: Notes) -> dict[str, Feature]:
        """The columns that can have an effect."""
        features = {}
        for name, values in self.witnesses.items():
            # Some rules compare levels with rows. Repeats stand for as many rows as matter.
            repeats = np.arange(min(self.count, 2 * len(values) + 100)) % len(values)
            table = Table(values.iloc[repeats].to_frame(name))
            if (learnt := learn_features(table, [name], notes, 1)[name]) is None:
                continue
            if len(learnt[0].levels) <= MOST_LEVELS:
                features[name] = learnt[0]
            elif self.distinct[name] > 0.9 * self.count:
                notes.identifiers.append(name)
            else:
                raise ValueError(
                    f"Column {name!r} has more than {MOST_LEVELS:,} levels, the limit on Dask. "
                    "Merge its rare levels, or drop it."
                )
        return features


def _first_of_each(column: pd.Series[Any], name: str) -> pd.Series[Any]:
    """Each label once, after a missing value if there is any."""
    return column.iloc[np.unique(factorize(column, name)[0], return_index=True)[1]]


def _bounded(values: pd.Series[Any]) -> pd.Series[Any]:
    """Too many levels are cut to just too many."""
    values = values.iloc[: MOST_LEVELS + 2]
    if isinstance(values.dtype, pd.CategoricalDtype) and len(values.dtype.categories) > MOST_LEVELS:
        values = values.cat.remove_unused_categories()
    return values.reset_index(drop=True)


def _witnesses(table: Table, name: str) -> pd.Series[Any]:
    column = table.series(name)
    if (kind := kind_of(column, name)) == "factor":
        return _first_of_each(column, name)
    values = read_features(table, [Feature(name, kind)], Notes(), 1)[name]
    missing = np.isnan(values)
    extremes = [] if missing.all() else [np.nanargmin(values), np.nanargmax(values)]
    return column.iloc[np.unique([*extremes, *np.flatnonzero(missing)[:1]]).astype(int)]


def survey(names: Sequence[str], numeric_loss: Loss | None, rows: Rows) -> Survey:
    """Survey one partition. `numeric_loss` is None if the target has classes."""
    table, y, _ = rows.weighted()
    sizes = {"rows": len(rows.y), "count": table.rows}
    found, targets = {}, {}
    if table.rows:
        found = {name: _witnesses(table, name) for name in names}
        if numeric_loss is None:
            targets[rows.target] = _bounded(_first_of_each(y, rows.target).dropna())
        else:
            with table.numbered():
                numbers = numeric_loss.read({rows.target: y}, None)
            targets[rows.target] = pd.Series([numbers.min(), numbers.max()])
    return Survey(
        pd.DataFrame([sizes]),
        {name: _bounded(values) for name, values in found.items()},
        pd.Series({name: len(found.get(name, ())) for name in names}, dtype=np.int64),
        targets,
        bucket_sizes(rows),
        rows.notes,
    )


def _joined(columns: Sequence[pd.Series[Any]]) -> pd.Series[Any]:
    # A column that is all missing in some partition has no telling type there.
    typed = next((column for column in columns if column.notna().any()), columns[0])
    gap = typed.iloc[:0].reindex([0])
    parts = [column if column.notna().any() else gap.iloc[: len(column)] for column in columns]
    categories = [part.dtype for part in parts if isinstance(part.dtype, pd.CategoricalDtype)]
    stated = all(
        one == typed.dtype and one.categories.equals(categories[0].categories) for one in categories
    )
    joined: pd.Series[Any] = concat(parts, ignore_order=not stated)
    if not stated and isinstance(joined.dtype, pd.CategoricalDtype):
        # Each partition found its own, so their order would depend on the order of the rows.
        found = joined.dtype.categories
        return joined.cat.reorder_categories(found[sorted_order(found)])
    return joined


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    filled = [one for one in surveys if one.targets] or surveys
    groups = [one.groups for one in surveys if one.groups is not None]
    columns = {
        name: Table(_joined([one.witnesses[name] for one in filled]).to_frame(name))
        for name in filled[0].witnesses
    }
    return Survey(
        pd.concat([one.sizes for one in surveys], ignore_index=True),
        {name: _bounded(_witnesses(table, name)) for name, table in columns.items()},
        sum((one.distinct for one in surveys[1:]), surveys[0].distinct),
        {
            name: _bounded(_first_of_each(_joined([one.targets[name] for one in filled]), name))
            for name in filled[0].targets
        },
        np.sum(groups, axis=0) if groups else None,
        list(dict.fromkeys(note for one in surveys for note in one.notes)),
    )
