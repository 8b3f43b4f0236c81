"""Folds for rows that the client never sees. Each partition gets a rule for its own rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.utils import check_random_state

from cwboost.base.typing import Floats, Integers
from cwboost.data.folds import (
    Folds,
    deal,
    fold_count,
    is_count,
    make_folds,
    partition,
    require_groups,
)
from cwboost.data.observed import Observed
from cwboost.data.training import NONE
from cwboost.data.values import factorize
from cwboost.fitting.dask.rows import Rows

#: Groups are hashed into buckets, and whole buckets are dealt, so any number of groups will do.
GROUP_BUCKETS = 2**16
#: The splitters that need nothing but the number of rows.
BY_POSITION = (KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit, PredefinedSplit)


@dataclass(frozen=True, eq=False)
class Membership:
    """By fold and row of positive weight: how often the row trains, and whether it tests."""

    train: NDArray[Any]
    test: NDArray[np.bool_]

    @staticmethod
    def of(folds: Folds) -> Membership:
        """From folds whose rows have weight 1."""
        most = int(max(weights.max(initial=0) for weights in folds.weights))
        train = np.array(folds.weights, np.min_scalar_type(most))
        test = np.zeros(train.shape, bool)
        for fold, rows in enumerate(folds.tests):
            test[fold, rows] = True
        return Membership(train, test)

    def take(self, rows: Integers) -> Membership:
        return Membership(self.train[:, rows], self.test[:, rows])


#: From a partition, and the classes of its rows if they have any.
Rule: TypeAlias = Callable[[Rows, Floats | None], Membership]


def group_buckets(rows: Rows) -> Integers | None:
    if rows.groups is None:
        return None
    codes, labels = factorize(rows.groups[rows.weights > 0], "groups")
    hashes = pd.util.hash_array(np.array([*labels, ""], object), categorize=False)
    return (hashes % GROUP_BUCKETS).astype(np.int64)[codes]


def bucket_sizes(rows: Rows) -> Integers | None:
    buckets = group_buckets(rows)
    return None if buckets is None else np.bincount(buckets, minlength=GROUP_BUCKETS)


def _one_fold_each(fold_of_row: Integers, count: int) -> Membership:
    return Membership.of(partition(fold_of_row, count, np.ones(len(fold_of_row))))


def _dealt(count: int, first: int, seed: int, rows: Rows, classes: Floats | None) -> Membership:
    # Each partition goes on where the last one stopped, so that tiny ones fill all folds too.
    dealt = deal(count, classes, None, int(np.count_nonzero(rows.weights)), seed)
    return _one_fold_each((dealt + first) % count, count)


def _grouped(count: int, fold_of_bucket: Integers, rows: Rows, _: Floats | None) -> Membership:
    return _one_fold_each(fold_of_bucket[group_buckets(rows)], count)


def _given(membership: Membership, rows: Rows, _: Floats | None) -> Membership:
    return membership.take(np.flatnonzero(rows.weights))


def _split(cv: Any, sizes: pd.DataFrame) -> tuple[list[Rule], bool]:
    if type(cv) not in BY_POSITION and hasattr(cv, "split"):
        raise ValueError(
            f"cv={cv!r} may need the rows, which stay on the Dask workers. Pass a number of folds, "
            "which respects classes and groups, a list of splits, or one of "
            f"{', '.join(splitter.__name__ for splitter in BY_POSITION)}."
        )
    blank = np.zeros((sizes["rows"].sum(), 1))
    folds = make_folds(cv, Observed(blank, NONE, NONE), blank, blank[:, 0], None, False, None)
    whole, ends = Membership.of(folds), np.cumsum(sizes["rows"])[:-1]
    parts = zip(*(np.split(side, ends, axis=1) for side in (whole.train, whole.test)), strict=True)
    return [partial(_given, Membership(*part)) for part in parts], folds.refit


def fold_rules(
    cv: Any, sizes: pd.DataFrame, groups: Integers | None, random_state: Any
) -> tuple[list[Rule], bool]:
    """A rule for each partition, and whether the last fold is a refit on all rows."""
    if not is_count(cv):
        return _split(cv, sizes)
    random = check_random_state(random_state)
    count = fold_count(cv)
    if groups is None:
        count = min(count, sizes["count"].sum())
        firsts = np.cumsum(sizes["count"]) - sizes["count"]
        seeds = random.randint(2**31, size=len(sizes))
        return [partial(_dealt, count, *own) for own in zip(firsts, seeds, strict=True)], count == 1
    count = min(count, int(np.count_nonzero(groups)))
    require_groups(count)
    largest_first = -groups.astype(float)
    fold_of_bucket = deal(count, largest_first, None, GROUP_BUCKETS, random)
    return [partial(_grouped, count, fold_of_bucket)] * len(sizes), False
