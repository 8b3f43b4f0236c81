"""Holding rows out: folds, a single hold-out and users' splitters, for every entry point."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cwboost.base.checks import whole
from cwboost.base.typing import Floats, Integers
from cwboost.data.observed import Observed

MAX_FOLDS = 1000
#: The training rows and the test rows of each split.
Splits: TypeAlias = list[tuple[Integers, Integers]]


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold's training weights and test rows."""

    weights: list[Floats]
    tests: list[Integers]
    #: The last fold has every row and no test. It is the model; the others only choose the stop.
    refit: bool = False


def is_count(cv: object) -> bool:
    """Whether we deal the folds ourselves, as `cv` is no splitter."""
    return cv is None or isinstance(cv, Integral)


def fold_count(cv: object) -> int:
    return whole("cv", 5 if cv is None else cv, 2, MAX_FOLDS)


def group_codes(groups: Any, kept: Integers | None = None) -> Integers:
    """The groups of the kept rows, numbered from 0. Missing labels are one group."""
    labels = np.asarray(groups)
    return pd.factorize(labels if kept is None else labels[kept], use_na_sentinel=False)[0]


def require_groups(count: int) -> None:
    if count < 2:
        raise ValueError("groups has one value only, so no group can be held out.")


def _unit_strata(strata: Any, groups: Integers | None, rows: int) -> NDArray[Any]:
    """The stratum of each row or group. Groups have one only if none of them is mixed."""
    if groups is None:
        return np.zeros(rows) if strata is None else np.asarray(strata)
    of_group = np.zeros(groups.max() + 1)
    if strata is None:
        return of_group
    of_group[groups] = strata
    return of_group * np.array_equal(of_group[groups], strata)


def deal(
    count: int, strata: Floats | None, groups: Integers | None, rows: int, random_state: Any
) -> Integers:
    """Deal shuffled rows, or whole groups, largest first, to the folds in turn, class by class."""
    from sklearn.utils import check_random_state  # slow to import, and the quick starts need none

    keys = _unit_strata(strata, groups, rows)
    order = check_random_state(random_state).permutation(len(keys))
    if groups is not None:
        order = order[np.argsort(-np.bincount(groups)[order], kind="stable")]
    if strata is not None:
        order = order[np.argsort(keys[order], kind="stable")]
    fold_of_unit = np.empty(len(keys), np.int64)
    fold_of_unit[order] = np.arange(len(keys)) % count
    return fold_of_unit if groups is None else fold_of_unit[groups]


def hold_out(
    fraction: float, strata: Any, groups: Integers | None, rows: int, random_state: Any
) -> NDArray[np.bool_]:
    """Which rows are held out: that share of each class's rows or groups, rounded down."""
    keys = _unit_strata(strata, groups, rows)
    order = np.random.default_rng(random_state).permutation(len(keys))
    by_stratum = pd.Series(order).groupby(keys[order])
    held = np.empty(len(keys), bool)
    held[order] = by_stratum.cumcount() < np.floor(fraction * by_stratum.transform("size"))
    return held if groups is None else held[groups]


def partition(fold_of_row: Integers, count: int, weights: Floats) -> Folds:
    """With one fold only, nothing can be held out."""
    if count == 1:
        return Folds([weights], [np.empty(0, np.int64)], refit=True)
    folds = range(count)
    return Folds(
        [weights * (fold_of_row != fold) for fold in folds],
        [np.flatnonzero(fold_of_row == fold) for fold in folds],
    )


def splits_of(
    cv: Any, X: Any, y: Any, groups: Any, kept: Integers | None, classifier: bool = False
) -> Splits:
    """A splitter's splits, as positions among the `kept` rows. It sees all rows as they were
    passed, and is asked once, as it may shuffle anew."""
    from sklearn.model_selection import check_cv

    positions = np.full(len(y), -1)
    positions[slice(None) if kept is None else kept] = np.arange(len(y if kept is None else kept))
    splits = []
    for split in check_cv(cv, y, classifier=classifier).split(X, y, groups):
        train, test = (rows[rows >= 0] for rows in (positions[part] for part in split))
        splits.append((train, test))
        if len(splits) > MAX_FOLDS:
            raise ValueError(f"cv has more than {MAX_FOLDS} splits. Use fewer, such as cv=10.")
    return splits


def make_folds(
    cv: Any,
    observed: Observed,
    X: Any,
    y: Any,
    groups: Any,
    classifier: bool,
    random_state: Any,
    copies: Integers | None = None,
) -> Folds:
    """Folds over the observed rows. A splitter sees the other arguments as the user passed them.

    `copies`, from `find_copies`, stay in one fold, unless the user has given groups or splits.
    """
    weights, rows = observed.all_weights, len(observed.y)
    if is_count(cv):
        units = copies if groups is None else group_codes(groups, observed.kept)
        if groups is not None and units is not None:
            require_groups(units.max() + 1)
        strata = observed.y[:, 0] if classifier else None
        fold_of_row = deal(fold_count(cv), strata, units, rows, random_state)
        return partition(fold_of_row, int(fold_of_row.max()) + 1, weights)

    splits = [s for s in splits_of(cv, X, y, groups, observed.kept, classifier) if all(map(len, s))]
    if not splits:
        raise ValueError("cv gives no split with both training rows and test rows.")
    trains, tests = ([np.bincount(s[side], minlength=rows) for s in splits] for side in (0, 1))
    folds = Folds([weights * train for train in trains], [np.flatnonzero(test) for test in tests])
    if (np.sum(tests, axis=0) == 1).all() and (np.add(trains, tests) == 1).all():
        return folds
    return Folds([*folds.weights, weights], [*folds.tests, np.empty(0, np.int64)], refit=True)
