"""What only a training table as a whole can show: empty rows, totals, a leaked target."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cwboost.base.typing import Floats, Integers
from cwboost.data.headers import refuse_misread
from cwboost.data.rows import RowError, refuse_infinity
from cwboost.data.table import Table
from cwboost.data.values import factorize, is_blank

#: With fewer rows, one may be the sum of the others by chance.
FEWEST_ROWS_WITH_TOTALS = 10
#: How far a total may be from the sum of values that were rounded after it was taken.
_TOTAL_TOLERANCE = 1e-3
#: A total exceeds the largest value by more than this factor, which a doubling series does not.
_TOTAL_STANDS_OUT = 2.1


def empty_rows(table: Table, suspects: NDArray[np.bool_]) -> Integers:
    """Those of the suspect rows that are blank in every column."""
    rows = np.flatnonzero(suspects)
    for name in table.positions:
        if not len(rows):
            break
        rows = rows[is_blank(table.series(name).iloc[rows])]
    return rows


def without_empty_rows(table: Table, targets: Iterable[pd.Series[Any]], weights: Floats) -> Floats:
    """The weights, with 0 for rows that have neither features nor targets."""
    empty = empty_rows(table, np.all([is_blank(column) for column in targets], axis=0))
    if not len(empty):
        return weights
    weights = weights.copy() if len(weights) else np.ones(table.rows)
    weights[empty] = 0
    return weights


def column_tally(column: pd.Series[Any]) -> Floats:
    """The sum and the largest size of all values but the last, and the last; NaN for labels."""
    if column.dtype.kind not in "fiu":
        return np.full(3, np.nan)
    values = column.to_numpy(float, na_value=np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        others = values[:-1][~np.isnan(values[:-1])]
        return np.array([others.sum(), np.abs(others).max(initial=0), values[-1]])


def refuse_totals(
    targets: Mapping[str, Floats], features: Iterable[tuple[str, Floats]], row: int
) -> None:
    """From tallies of the columns. Those of the features are read only if a target adds up."""

    def adds_up(tally: Floats) -> bool:
        total, _, last = tally.tolist()
        return bool(abs(total - last) < _TOTAL_TOLERANCE * abs(last))

    if not (summed := {name: tally for name, tally in targets.items() if adds_up(tally)}):
        return
    for name, tally in features:
        both = chain(summed.values(), [tally])
        if adds_up(tally) and any(abs(t[2]) > _TOTAL_STANDS_OUT * t[1] for t in both):
            raise RowError(
                f"The sums of {next(iter(summed))!r} and {name!r} stand in the last row,",
                row,
                ". Drop this row of totals.",
            )


def _refuse_sparse_infinity(table: Table, weights: Floats) -> None:
    """Most sparse columns are only screened, and never read as features."""
    if (sparse := table.sparse) is None:
        return
    for entry in np.flatnonzero(np.isinf(sparse.data)):
        if not len(weights) or weights[sparse.indices[entry]]:
            name = table.sparse_names[np.searchsorted(sparse.indptr, entry, "right") - 1]
            refuse_infinity(name, table.series(name).to_numpy())


def vet_training(table: Table, targets: Mapping[str, pd.Series[Any]], weights: Floats) -> Floats:
    """Refuse a table that cannot be meant. Returns the weights, with 0 for its empty rows.

    The targets may be columns of the table, or come beside it. Empty `weights` mean ones.
    """
    if not (table.positions and table.rows):
        return weights
    refuse_misread(table.container)
    weights = without_empty_rows(table, targets.values(), weights)
    if len(weights) and not weights.any():
        raise ValueError("The data has no rows but empty ones.")
    end = np.flatnonzero(weights)[-1] + 1 if len(weights) else table.rows
    with table.numbered():
        if end >= FEWEST_ROWS_WITH_TOTALS:
            others = (name for name in table.positions if name not in targets)
            refuse_totals(
                {name: column_tally(column.iloc[:end]) for name, column in targets.items()},
                ((name, column_tally(table.series(name).iloc[:end])) for name in others),
                int(end) - 1,
            )
        _refuse_sparse_infinity(table, weights)
    return weights


def _same_numbers(a: Floats, b: Floats) -> bool:
    """Whether one is the other in a shorter float, or rounded to some decimals."""

    def close(x: Floats, y: Floats, precision: float) -> bool:
        # The second test keeps a far origin from making any two columns close.
        near = np.allclose(x, y, precision, 1e-7 * np.abs(y).max())
        return near and np.abs(x - y).max() < 0.1 * np.ptp(y)

    # Two values are a threshold, as in `X.a > 0.5`, which keeps the name but is another column.
    pairs = [(x, y) for x, y in ((a, b), (b, a)) if len(np.unique(y)) > 2]
    return close(a, b, float(np.finfo(np.float16).eps)) or any(
        close(x.round(digits), y, 0) for digits in range(8) for x, y in pairs
    )


def refuse_leak(table: Table, name: str, target: pd.Series[Any]) -> None:
    """Refuse a feature with the name and the values of a target that comes beside the table."""
    if table.is_array or name not in table.positions:
        return
    column = table.series(name)
    present = ~(is_blank(column) | is_blank(target))
    pair = column[present], target[present]
    if pair[1].nunique() < 2:
        return
    if all(values.dtype.kind in "fiub" for values in pair):
        with np.errstate(all="ignore"):
            same = _same_numbers(*(values.to_numpy(float) for values in pair))
    else:
        ours, theirs = (
            np.array(labels)[codes] for codes, labels in (factorize(v, name) for v in pair)
        )
        same = np.array_equal(ours, theirs)
    if same:
        raise ValueError(f"The target {name!r} is also a column of X. Drop it from X.")
