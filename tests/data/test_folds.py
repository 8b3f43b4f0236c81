"""Folds, the single hold-out, and copies of rows."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

from cwboost.data.copies import find_copies, merge_copies
from cwboost.data.features import Notes
from cwboost.data.folds import deal, hold_out, make_folds, splits_of
from cwboost.data.observed import Observed
from cwboost.data.training import NONE


def copies_in(X, y, offset=NONE):
    notes = Notes()
    observed = Observed(np.asarray(y, float).reshape(len(X), -1), NONE, offset)
    codes = find_copies({str(j): x for j, x in enumerate(X.T.astype(float))}, observed, notes)
    assert bool(notes.other) == (codes is not None)
    return codes


def test_groups_of_one_class_are_dealt_class_by_class():
    groups = np.repeat(np.arange(50), 3)
    classes = 1.0 * (groups < 5)
    fold = deal(5, classes, groups, 150, 0)
    assert (fold.reshape(50, 3).std(axis=1) == 0).all()
    assert np.bincount(fold, classes).tolist() == [3] * 5


def test_hold_out_takes_a_share_of_each_class_in_whole_groups():
    groups = np.repeat(np.arange(100), 2)
    held = hold_out(0.25, groups < 20, groups, 200, 1)
    assert (held[::2] == held[1::2]).all()
    assert (held[:40].sum(), held[40:].sum()) == (10, 40)


def test_splits_are_renumbered_to_the_kept_rows():
    splits = splits_of(KFold(2), np.zeros((6, 1)), np.zeros(6), None, np.array([0, 2, 3, 5]))
    assert [[part.tolist() for part in split] for split in splits] == [
        [[2, 3], [0, 1]],
        [[0, 1], [2, 3]],
    ]


@pytest.mark.parametrize("classes", [False, True])
def test_copies_are_found_and_stay_in_one_fold(classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 7)), rng.normal(size=200)
    X[::9, 2] = np.nan
    y = 1.0 * (y > 0) if classes else y
    source = np.r_[np.arange(200), rng.integers(0, 200, 60)]
    codes = copies_in(X[source], y[source])
    assert codes.tolist() == source.tolist()

    observed = Observed(y[source, None], NONE, NONE)
    for test in make_folds(4, observed, X, y, None, classes, 0, codes).tests:
        assert not np.isin(np.delete(source, test), source[test]).any()
    merged, first = merge_copies(observed, codes)
    assert first.tolist() == list(range(200))
    assert merged.weights.tolist() == np.bincount(source).tolist()


def test_rows_that_are_no_copies():
    rng = np.random.default_rng(1)
    coarse = rng.integers(0, 3, (5000, 3))
    assert copies_in(coarse, coarse.sum(axis=1) + rng.normal(size=5000) > 3) is None
    twice = np.tile(rng.random((300, 4)), (2, 1))
    assert copies_in(twice, rng.random(600) < 0.5) is None  # measured again
    assert copies_in(twice, twice[:, 0], offset=rng.random(600)) is None
    assert copies_in(twice[:303], twice[:303, 0]) is None  # too few to matter
