"""Sparse tables that are too large to hold dense."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random_array

import cwboost as cw
from cwboost.fitting.tuning import sparse

ROWS, WIDTH = 3000, 600


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(sparse, "MOST_CELLS", 100 * ROWS)


def table(seed, density=0.02):
    rng = np.random.default_rng(seed)
    return random_array((ROWS, WIDTH), density=density, random_state=rng).toarray(), rng


def fit(X, y, estimator=cw.CWBoostRegressor, sample_weight=None, **options):
    model = estimator(interactions=0, n_jobs=1, **options)
    return model.fit(sparse.csc_array(X) if isinstance(X, np.ndarray) else X, y, sample_weight)


def read(model):
    return set(model.model_.additive.features)


def test_values_presence_gaps_and_masked_columns_are_found():
    X, rng = table(1)
    X[:, 1] = np.where(X[:, 1], rng.normal(size=ROWS), 0)
    X[:, 3] = np.where(np.arange(ROWS) < 6, 1e-9, 0)
    truth = 50 * X[:, 0] + (X[:, 1] != 0) + 0.3 * X[:, 2] + 1e9 * X[:, 3]
    X[100:140, 4] = np.nan
    truth[100:140] += 1
    model = fit(X, truth + rng.normal(0, 0.1, ROWS))
    assert read(model) >= {f"x{j}" for j in range(5)}
    assert len(read(model)) < 12
    assert model.score(sparse.csc_array(X), truth) > 0.99


@pytest.mark.parametrize("noise", ["standard_normal", "lognormal", "standard_cauchy"])
def test_noise_stays_out(noise):
    X, rng = table(2, 0.005)
    assert len(read(fit(X, getattr(rng, noise)(size=ROWS)))) <= 2


def test_classes_and_rows_without_weight():
    X, rng = table(3)
    y = np.where(X[:, 7] > 0, 2, rng.integers(2, size=ROWS))
    y[(misleading := X[:, 8] > 0)] = 2
    found = read(fit(X, y, cw.CWBoostClassifier, 1.0 * ~misleading))
    assert "x7" in found
    assert "x8" not in found


def test_stated_columns_are_read():
    X, rng = table(4)
    model = fit(X, rng.normal(size=ROWS), mandatory=[5], fixed={6: 1.0})
    assert read(model) >= {"x5", "x6"}


def test_a_frames_dense_columns_do_not_mask_its_sparse_ones():
    X, rng = table(5)
    frame = pd.DataFrame(
        {f"s{j}": pd.arrays.SparseArray(X[:, j], fill_value=0) for j in range(150)}
    )
    frame = frame.assign(shop=rng.choice(list("abc"), ROWS))
    y = 100 * (frame.shop == "a") + X[:, 9] + rng.normal(0, 0.2, ROWS)
    assert read(fit(frame, y)) >= {"shop", "s9"}


def test_copies_do_not_make_noise_stand_out():
    X, rng = table(6)
    rows = np.arange(ROWS) // 3
    with pytest.warns(cw.DataWarning, match="copies of others"):
        model = fit(X[rows], rng.integers(2, size=ROWS)[rows], cw.CWBoostClassifier)
    assert len(read(model)) <= 2


def test_a_full_working_set_is_told():
    X, rng = table(7)
    with pytest.warns(cw.DataWarning, match="than the 100 that are fitted"):
        model = fit(X, (X[:, :130] > 0).sum(axis=1) + rng.normal(0, 0.1, ROWS), cv=2)
    assert len(read(model)) == 100


def test_a_small_table_is_fitted_as_its_dense_array():
    X, rng = table(8)
    X, y = X[:500, :120], X[:500, 0] + rng.normal(0, 0.1, 500)
    dense = cw.CWBoostRegressor(interactions=0, n_jobs=1).fit(X, y)
    assert_allclose(fit(X, y).predict(X), dense.predict(X))
