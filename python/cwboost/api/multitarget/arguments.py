"""X, Y and the inner folds, read once for all links."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from cwboost.base.checks import unique_name, unknown
from cwboost.base.typing import Data, Floats, Integers, Labels
from cwboost.data.beside import aligned_column, check_pairing, sample_weights
from cwboost.data.features import Notes
from cwboost.data.folds import Splits, fold_count, group_codes, splits_of
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.targets import checked_weights
from cwboost.data.training import NONE
from cwboost.data.values import to_numbers
from cwboost.data.vetting import refuse_leak, vet_training

Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Rows:
    """The training rows of positive weight."""

    table: Table
    #: Rows × targets; NaN is a missing cell.
    Y: Floats
    targets: list[str]
    #: The same, as Y has them: numbers stay numbers.
    labels: list[Any]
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
    elif not hasattr(Y, "columns") and (Y if hasattr(Y, "ndim") else np.array(Y, object)).ndim == 1:
        Y = np.asanyarray(Y)[:, None]
    table = Table(Y)
    if not table.is_array:
        return table
    width = len(table.positions)
    if names is not None and len(names) != width:
        raise ValueError(f"Expected a column for each of {len(names)} targets, not {width}.")
    return Table(Y, names or [f"y{j}" for j in range(width)])


def labels_of(targets: Table) -> list[Any]:
    """The names as the user has them: numbers stay numbers."""
    return targets.names if targets.is_array else list(targets.data.columns.tolist())


def target_cells(table: Table, names: Sequence[str], kept: Any = True) -> Floats:
    """Rows × names: finite numbers, or NaN. Only the `kept` rows are checked."""
    cells = np.empty((table.rows, len(names)))
    for j, name in enumerate(names):
        cells[:, j] = column = to_numbers(table.series(table.resolve(name, "target")), name)
        problem = f"The target {name!r} is infinite"
        refuse_rows(np.isinf(column) & kept, column, problem, "Use NaN for a missing cell.")
    return cells


def by_target(argument: str, values: Mapping[Any, Any], targets: Sequence[str]) -> dict[str, Any]:
    """A dict of the user's, under the targets' names."""
    for key in values:
        if str(key) not in targets:
            raise unknown(f"target in {argument}", key, targets)
    return {str(key): value for key, value in values.items()}


def targets_in(
    given: Table, role: str, targets: Sequence[str], features: Sequence[str]
) -> list[str]:
    """The targets that it has. If it lacks some, a stray column may be one of them, misspelt."""
    present = [name for name in targets if name in given.positions]
    for name in given.names if len(present) < len(targets) else ():
        if name not in targets and name not in features:
            raise unknown(f"target in {role}", name, targets)
    return present


def _repeats(table: Table, name: str, cells: Floats) -> bool:
    """Whether X has a column of that name and these values, in any precision."""
    present = ~np.isnan(cells)
    if table.is_array or name not in table.positions or not present.any():
        return False
    column = pd.to_numeric(table.series(name).astype(object), errors="coerce").to_numpy(float)
    return bool(np.allclose(column[present], cells[present], rtol=2e-7, atol=0))


def read_known(known: Data, X: Data, table: Table, names: Sequence[str], notes: Notes) -> Floats:
    """Rows × targets, NaN where unknown. A frame may lack targets, and may hold X's columns too."""
    cells = np.full((table.rows, len(names)), np.nan)
    if isinstance(known, pd.Series) and str(known.name) not in names and table.rows == 1:
        known = known.to_dict()  # one row of Y
    if isinstance(known, Mapping):
        for name, values in by_target("known", known, names).items():
            values = [values] * table.rows if np.ndim(values) == 0 else values
            column = aligned_column(values, f"known[{name!r}]", X, table, notes)
            cells[:, [names.index(name)]] = target_cells(Table(column.to_frame(name)), [name])
    elif known is not None:
        given = target_table(known, names)
        check_pairing(known, given.rows, "known", X, table.rows, notes)
        present = targets_in(given, "known", names, table.names)
        cells[:, [names.index(name) for name in present]] = target_cells(given, present)
        for name, values in zip(names, cells.T, strict=True):
            if _repeats(table, name, values):
                raise ValueError(
                    f"{name!r} is both a feature and a target, and known repeats the feature. Drop "
                    "that column from known, or pass a dict if the target does have these values."
                )
    return cells


def _splits(cv: Any, X: Data, y: Floats, groups: Labels | None, kept: Integers) -> Splits:
    """The splitter's folds over the kept rows, which must hold out each of them once."""
    name = "cv" if np.iterable(cv) else f"cv={type(cv).__name__}"
    advice = "Use a number of folds, or a splitter such as KFold or GroupKFold."
    codes = None if groups is None else group_codes(groups, kept)
    times_tested, splits = np.zeros(len(kept), np.int64), splits_of(cv, X, y, groups, kept)
    for train, test in splits:
        if np.isin(test, train).any():
            raise ValueError(f"{name} has a row in both parts of a split. {advice}")
        if codes is not None and np.isin(codes[test], codes[train]).any():
            raise ValueError(f"{name} has one of the groups in both parts of a split. {advice}")
        np.add.at(times_tested, test, 1)
    if (times_tested != 1).any():
        raise ValueError(
            f"{name} is no partition of the rows: {np.sum(times_tested != 1)} of them are held "
            f"out never or more than once, and each needs one out-of-fold prediction. {advice}"
        )
    return splits


def read_rows(
    X: Data, table: Table, Y: Data, sample_weight: Any, groups: Any, cv: Any, notes: Notes
) -> Rows:
    targets = target_table(Y)
    if not targets.positions:
        raise ValueError("Y has no columns. It needs one for each target.")
    check_pairing(Y, targets.rows, "Y", X, table.rows, notes)
    weights = NONE
    if sample_weight is not None:
        sample_weights(sample_weight, X, table, Notes())
        given = np.full(table.rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
        column = aligned_column(given, "sample_weight", X, table, notes)
        weights = checked_weights(column, "sample_weight", table)
    if groups is not None:
        groups = aligned_column(groups, "groups", X, table, notes).to_numpy()
    columns = {name: targets.series(name) for name in targets.names}
    vetted = vet_training(table, columns, weights)
    kept = vetted > 0 if len(vetted) else np.ones(table.rows, bool)
    cells = target_cells(targets, targets.names, kept)
    for name, values in zip(targets.names, cells.T, strict=True):
        if np.isnan(values[kept]).all():
            raise ValueError(f"The target {name!r} is missing (NaN) in every row. Drop it from Y.")
        refuse_leak(table, name, columns[name])
    kept &= ~np.isnan(cells).all(axis=1)
    if isinstance(cv, Integral):
        cv = fold_count(cv)
    elif cv is not None:
        cv = _splits(cv, X, cells[:, 0], groups, np.flatnonzero(kept))
    if not kept.all():
        table, groups = table.take(np.flatnonzero(kept)), None if groups is None else groups[kept]
    elif not table.is_array and table.rows < 10_000:
        table = table.take()  # pandas joins a copy's columns, which makes it quick to extend
    own_weights = weights[kept] if len(weights) else None
    return Rows(table, cells[kept], targets.names, labels_of(targets), own_weights, groups, cv)


def input_names(features: Sequence[str], targets: Sequence[str], plain: bool = False) -> list[str]:
    """The column in which each target reaches a link: its own name, unless X has that.

    `plain` names lack the characters that LightGBM and XGBoost refuse.
    """
    taken = {*features, *targets}
    wanted = [re.sub(r'[][{}<>":,]', "_", name) if plain else name for name in targets]
    return [
        unique_name(name, taken) if name in features or name != target else name
        for name, target in zip(wanted, targets, strict=True)
    ]


def with_inputs(table: Table, inputs: Mapping[str, Floats]) -> Data:
    """What a link sees: a frame if X is one and else an array, with the inputs after X."""
    if not table.is_array:
        return table.frame_with(inputs)
    if sparse.issparse(table.data):
        blocks: list[Any] = [table.data, *(values[:, None] for values in inputs.values())]
        return sparse.hstack(blocks, "csr")
    return np.column_stack([table.data, *inputs.values()]) if inputs else np.asarray(table.data)


def take_rows(X: Data, rows: Integers) -> Data:
    return X.iloc[rows].copy() if isinstance(X, pd.DataFrame) else X[rows]
