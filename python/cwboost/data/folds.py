"""Folds from a number or a splitter, for the estimators, cross-validation and chains."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from cwboost.base.checks import whole
from cwboost.base.typing import Floats, Integers
from cwboost.data.observed import Observed

MAX_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold's training weights and test rows."""

    weights: list[Floats]
    tests: list[Integers]
    #: The last fold has every row and no test. It is the model; the others only choose the stop.
    refit: bool = False


def fold_count(cv: object) -> int:
    return whole("cv", 5 if cv is None else cv, 2, MAX_FOLDS)


def partition(fold_of_row: Integers, count: int, weights: Floats) -> Folds:
    folds = range(count)
    return Folds(
        [weights * (fold_of_row != fold) for fold in folds],
        [np.flatnonzero(fold_of_row == fold) for fold in folds],
    )


def deal(
    count: int, strata: Floats | None, groups: Integers | None, rows: int, random_state: Any
) -> Integers:
    """Deal shuffled rows, class by class, or whole groups, largest first, to the folds in turn."""
    units = rows if groups is None else int(groups.max()) + 1
    order = check_random_state(random_state).permutation(units)
    keys = strata if groups is None else -np.bincount(groups)
    if keys is not None:
        order = order[np.argsort(keys[order], kind="stable")]
    fold_of_unit = np.empty(units, np.int64)
    fold_of_unit[order] = np.arange(units) % count
    return fold_of_unit if groups is None else fold_of_unit[groups]


def make_folds(
    cv: Any, observed: Observed, X: Any, y: Any, groups: Any, classifier: bool, random_state: Any
) -> Folds:
    """Folds over the observed rows. A splitter sees the other arguments as the user passed them."""
    weights = observed.all_weights
    kept = slice(None) if observed.kept is None else observed.kept
    if cv is None or isinstance(cv, Integral):
        count = fold_count(cv)
        codes = (
            None
            if groups is None
            else pd.factorize(np.asarray(groups)[kept], use_na_sentinel=False)[0]
        )
        if codes is not None and codes.max() == 0:
            raise ValueError("groups has one value only, so no group can be held out.")
        fold_of_row = deal(
            count, observed.y[:, 0] if classifier else None, codes, len(weights), random_state
        )
        if len(weights) == 1:
            return Folds([weights], [np.empty(0, np.int64)], refit=True)
        return partition(fold_of_row, int(fold_of_row.max()) + 1, weights)

    def counts(rows: Any) -> Integers:
        return np.bincount(np.arange(len(y))[rows], minlength=len(y))[kept]

    trains: list[Integers] = []
    tests: list[Integers] = []
    for train, test in check_cv(cv, y, classifier=classifier).split(X, y, groups):
        if len(trains) == MAX_FOLDS:
            raise ValueError(f"cv has more than {MAX_FOLDS} splits. Use fewer, such as cv=10.")
        if (in_train := counts(train)).any() and (in_test := counts(test)).any():
            trains.append(in_train)
            tests.append(in_test)
    if not trains:
        raise ValueError(f"cv={cv!r} gives no split with both training rows and test rows.")
    folds = Folds([weights * train for train in trains], [np.flatnonzero(test) for test in tests])
    if (np.sum(tests, axis=0) == 1).all() and (np.add(trains, tests) == 1).all():
        return folds
    return Folds([*folds.weights, weights], [*folds.tests, np.empty(0, np.int64)], refit=True)
