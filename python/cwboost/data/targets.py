"""Targets, weights and offsets: columns that must be complete."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.values import (
    factorize,
    folded,
    is_blank,
    kind_of,
    label_of,
    text_holds_numbers,
    to_numbers,
)
from cwboost.data.vetting import empty_rows


def read_numbers(column: pd.Series[Any], role: str, name: str) -> Floats:
    """A copy of the column as finite numbers."""
    values = np.array(to_numbers(column, name))
    problem = f"The {role} {name!r} is missing (NaN) or infinite"
    refuse_rows(~np.isfinite(values), values, problem, "Drop or fill those rows.")
    return values


def are_counts(weights: Floats) -> bool:
    # Beyond 2⁵³ every float is whole.
    return bool((weights == np.round(weights)).all() and weights.max(initial=0) <= 2**53)


def checked_weights(column: pd.Series[Any], name: str, table: Table | None = None) -> Floats:
    """The weights in their own unit. An empty row of the table needs none, and gets 0."""
    if table is not None and len(empty := empty_rows(table, is_blank(column))):
        values = np.array(to_numbers(column, name))
        values[empty] = 0
        column = pd.Series(values)
    weights = read_numbers(column, "weight", name)
    refuse_rows(weights < 0, weights, f"The weight {name!r} is negative", "Use 0 to drop a row.")
    return weights


def read_weights(column: pd.Series[Any], name: str, table: Table | None = None) -> Floats:
    """Whole numbers keep their size, for users who state a penalty or say that they are counts.

    Others are rescaled to average 1 where positive.
    """
    weights = checked_weights(column, name, table)
    if not weights.any():
        raise ValueError(f"The weights {name!r} are all zero. At least one must be positive.")
    if not are_counts(weights):
        weights /= weights.max()
        weights /= weights[weights > 0].mean()
    return weights


def holds_labels(column: pd.Series[Any], name: str) -> bool:
    if pd.api.types.infer_dtype(column, skipna=True) == "boolean":
        return True
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if kind_of(column, name) != "factor":
        return False
    return not text_holds_numbers(factorize(column, name)[1], len(column), name)


def class_array(labels: list[Any]) -> Labels:
    return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)


def sorted_order(classes: Any) -> list[int]:
    """The positions that sort the classes, as scikit-learn's metrics assume of `classes_`."""
    mixed = len({isinstance(value, str) for value in classes}) > 1
    keys = [label_of(value) if mixed else value for value in classes]
    return sorted(range(len(keys)), key=keys.__getitem__)


def learn_classes(column: pd.Series[Any], name: str) -> Labels:
    """The distinct labels in their own type: in the order of the categories, or else sorted."""
    holds_labels(column, name)  # refuses damaged numbers
    values = column[factorize(column, name)[0] >= 0].unique().tolist()
    distinct = list({label_of(value): value for value in values}.values())
    if isinstance(column.dtype, pd.CategoricalDtype):
        distinct.sort(key=column.dtype.categories.tolist().index)
    else:
        distinct = [distinct[j] for j in sorted_order(distinct)]
    classes = class_array(distinct)
    if classes.dtype.kind == "f" and (odd := [c for c in classes.tolist() if not c.is_integer()]):
        raise ValueError(
            f"Unknown label type: the target {name!r} is continuous, with values such as "
            f"{odd[0]}. Use a regression loss, or give labels."
        )
    if not isinstance(column.dtype, pd.CategoricalDtype):
        usual = {folded(label_of(value)): value for value in distinct}
        if odd := [value for value in distinct if usual[folded(label_of(value))] != value]:
            raise ValueError(
                f"The target {name!r} has the labels {odd[0]!r} and "
                f"{usual[folded(label_of(odd[0]))]!r}, which differ only in case, spaces or dots. "
                'Make them one, or if they are different classes, use the "category" dtype.'
            )
    if len(classes) < 2:
        raise ValueError(
            f"The target {name!r} has one class or none ({listed(distinct)}). It needs two."
        )
    return classes


def read_classes(column: pd.Series[Any], name: str, classes: Labels) -> Floats:
    """Each row's position among `classes`."""
    codes, labels = factorize(column, name)
    refuse_rows(codes < 0, column, f"The target {name!r} is missing (NaN)", "Drop those rows.")
    known = {label_of(value): position for position, value in enumerate(classes.tolist())}
    positions = np.array([known.get(label, -1) for label in labels], float)[codes]
    problem = f"The target {name!r} has a class that training did not"
    refuse_rows(positions < 0, column, problem, f"The classes are {listed(known)}.")
    return positions
