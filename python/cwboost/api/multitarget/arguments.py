"""X, Y and the inner folds, read once for all links."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from cwboost.base.checks import unique_name, unknown
from cwboost.base.typing import Data, Floats, Integers, Labels
from cwboost.data.beside import aligned_column, check_pairing, sample_weights
from cwboost.data.features import Notes
from cwboost.data.folds import MAX_FOLDS, fold_count
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.values import to_numbers

Splits: TypeAlias = list[tuple[Integers, Integers]]


@dataclass(frozen=True, eq=False)
class Rows:
    """The training rows of positive weight."""

    table: Table
    #: Rows × targets; NaN is a missing cell.
    Y: Floats
    targets: list[str]
    #: As the user gave them: each regressor has its own rule for their scale.
    weights: Floats | None
    groups: Labels | None
    #: A number of folds to deal, the folds themselves, or None for none.
    cv: int | Splits | None

    def target(self, position: int) -> pd.Series[float]:
        return pd.Series(self.Y[:, position], self.table.index, name=self.targets[position])


def target_table(Y: Data, names: Sequence[str] | None = None) -> Table:
    """The columns of an array are named y0, y1, …, unless there are `names` for them."""
    if hasattr(Y, "to_frame"):
        Y = Y.to_frame()
    elif not hasattr(Y, "columns") and np.asarray(Y, object).ndim == 1:
        Y = np.asanyarray(Y)[:, None]
    table = Table(Y)
    if not table.is_array:
        return table
    width = len(table.positions)
    if names is not None and len(names) != width:
        raise ValueError(f"Expected a column for each of {len(names)} targets, not {width}.")
    return Table(Y, names or [f"y{j}" for j in range(width)])


def target_cells(table: Table, names: Sequence[str], kept: Any = True) -> Floats:
    """Rows × names: finite numbers, or NaN. Only the `kept` rows are checked."""
    cells = np.empty((table.rows, len(names)))
    for j, name in enumerate(names):
        cells[:, j] = column = to_numbers(table.series(table.resolve(name, "target")), name)
        problem = f"The target {name!r} is infinite"
        refuse_rows(np.isinf(column) & kept, column, problem, "Use NaN for a missing cell.")
    return cells


def read_known(known: Data, X: Data, table: Table, names: Sequence[str], notes: Notes) -> Floats:
    """Rows × targets, NaN where unknown. `known` may lack targets, and may hold X's columns too."""
    given = target_table(known, names)
    check_pairing(known, given.rows, "known", X, table.rows, notes)
    for name in given.names:
        if name not in names and name not in table.positions:
            raise unknown("target in known", name, names)
    cells = np.full((table.rows, len(names)), np.nan)
    present = [j for j, name in enumerate(names) if name in given.positions]
    cells[:, present] = target_cells(given, [names[j] for j in present])
    return cells


def _splits(cv: Any, X: Data, y: Floats, groups: Labels | None, kept: Any) -> Splits:
    """The splitter's folds over the kept rows. It is asked once, as it may shuffle anew."""
    name = "cv" if np.iterable(cv) else f"cv={type(cv).__name__}"
    advice = "Use a number of folds, or a splitter such as KFold or GroupKFold."
    codes = None if groups is None else pd.factorize(groups, use_na_sentinel=False)[0][kept]
    positions = np.where(kept, np.cumsum(kept) - 1, -1)
    times_tested = np.zeros(kept.sum(), np.int64)
    splits = []
    for split in check_cv(cv).split(X, y, groups):
        train, test = (rows[rows >= 0] for rows in (positions[part] for part in split))
        if np.isin(test, train).any():
            raise ValueError(f"{name} has a row in both parts of a split. {advice}")
        if codes is not None and np.isin(codes[test], codes[train]).any():
            raise ValueError(f"{name} has one of the groups in both parts of a split. {advice}")
        np.add.at(times_tested, test, 1)
        splits.append((train, test))
        if len(splits) > MAX_FOLDS:
            raise ValueError(f"{name} has more than {MAX_FOLDS} splits. {advice}")
    if (times_tested != 1).any():
        raise ValueError(
            f"{name} is no partition of the rows: {np.sum(times_tested != 1)} of them are held "
            f"out never or more than once, and each needs one out-of-fold prediction. {advice}"
        )
    return splits


def _refuse_leak(table: Table, name: str, cells: Floats) -> None:
    if table.is_array or name not in table.positions:
        return
    column, present = table.columns([name])[0], ~np.isnan(cells)
    if (pd.Series(column)[present] == cells[present]).fillna(False).all():
        raise ValueError(f"The target {name!r} is also a column of X. Drop it from X.")


def read_rows(
    X: Data, table: Table, Y: Data, sample_weight: Any, groups: Any, cv: Any, notes: Notes
) -> Rows:
    targets = target_table(Y)
    if not targets.positions:
        raise ValueError("Y has no columns. It needs one for each target.")
    check_pairing(Y, targets.rows, "Y", X, table.rows, notes)
    weights, kept = None, np.ones(table.rows, bool)
    if sample_weight is not None:
        kept = sample_weights(sample_weight, X, table, notes) > 0
        weights = np.broadcast_to(np.ravel(np.asarray(sample_weight, float)), table.rows)[kept]
    if groups is not None:
        groups = aligned_column(groups, "groups", X, table, notes).to_numpy()
    cells = target_cells(targets, targets.names, kept)
    for name, column in zip(targets.names, cells.T, strict=True):
        if np.isnan(column[kept]).all():
            raise ValueError(f"The target {name!r} is missing (NaN) in every row. Drop it from Y.")
        _refuse_leak(table, name, column)
    if isinstance(cv, Integral):
        cv = fold_count(cv)
    elif cv is not None:
        cv = _splits(cv, X, cells[:, 0], groups, kept)
    if not kept.all():
        table, groups = table.take(np.flatnonzero(kept)), None if groups is None else groups[kept]
    elif not table.is_array and table.rows < 10_000:
        table = table.take()  # pandas joins a copy's columns, which makes it quick to extend
    return Rows(table, cells[kept], targets.names, weights, groups, cv)


def input_names(features: Sequence[str], targets: Sequence[str]) -> list[str]:
    """The column in which each target reaches a link: its own name, unless X has that."""
    taken = {*features, *targets}
    return [unique_name(name, taken) if name in features else name for name in targets]


def with_inputs(table: Table, inputs: Mapping[str, Floats]) -> Data:
    """What a link sees: a frame if X is one and else an array, with the inputs after X."""
    if table.is_array:
        return np.column_stack([table.data, *inputs.values()]) if inputs else np.asarray(table.data)
    return table.frame_with(inputs)
