"""Many columns that belong together: those of a one-hot code, and those of a spectrum."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold

import cwboost as cw
from cwboost.api.dask import fit as dask_fit


def shops(rows=1500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {name: pd.Categorical(rng.integers(20, size=rows)) for name in ("shop", "brand")}
    ).assign(x=rng.random(rows))
    effects = rng.normal(size=(2, 20))
    truth = effects[0, X.shop.cat.codes] + effects[1, X.brand.cat.codes] + np.sin(4 * X.x)
    return X, truth, truth + rng.normal(size=rows)


def spectra(rows, seed):
    """Three overlapping peaks on a drifting baseline. The target is the smallest one's height."""
    rng, at = np.random.default_rng(seed), np.linspace(0, 1, 40)
    shapes = [np.ones(40), at, *(np.exp(-(((at - c) / 0.2) ** 2)) for c in (0.4, 0.5, 0.6))]
    heights = rng.normal(size=(rows, 5))
    X = heights * [5, 3, 1, 0.1, 1] @ np.array(shapes) + rng.normal(0, 1e-3, (rows, 40))
    return pd.DataFrame(X).add_prefix("w"), heights[:, 3] + rng.normal(0, 0.1, rows)


def on_dask(estimator, X, y):
    frame = dd.from_pandas(X.assign(y=y), npartitions=3)
    with dask.config.set(scheduler="synchronous"):
        return estimator.fit(frame[list(X)], frame.y)


@pytest.mark.parametrize(
    "coded",
    [
        pd.get_dummies,
        lambda X: pd.get_dummies(X, dtype=int, drop_first=True),
        lambda X: csr_array(pd.get_dummies(X, dtype=float).to_numpy()),
    ],
    ids=["flags", "first dropped", "sparse"],
)
def test_one_hot_columns_give_the_fit_of_their_factors(coded):
    X, _, y = shops()
    expected = cw.CWBoostRegressor(interactions=0).fit(X, y).predict(X)
    fit = cw.CWBoostRegressor(interactions=0).fit(coded(X), y)
    assert_allclose(fit.predict(coded(X)), expected, atol=0.02)
    assert np.count_nonzero(fit.feature_importances_) > 30


def test_one_level_of_a_one_hot_code_can_interact():
    X, truth, y = shops(4000)
    extra = 6 * (X.shop == 3) * (X.x - 0.5)
    X = pd.get_dummies(X)
    fit = cw.CWBoostRegressor().fit(X, y + extra)
    terms = fit.model_.predict_terms(X)
    assert [set(name.split(":")) for name in terms if ":" in name] == [{"shop_3", "x"}]
    assert root_mean_squared_error(truth + extra, fit.predict(X)) < 0.15


def test_rare_flags_that_never_meet_by_chance_are_selected_one_by_one():
    rng = np.random.default_rng(1)
    X = np.eye(2000)[:, :120].reshape(2000, 12, 10).sum(axis=2)
    fit = cw.CWBoostRegressor().fit(X, 5 * X[:, 0] + rng.normal(size=2000))
    assert fit.feature_importances_[0] > 0.9
    assert np.count_nonzero(fit.feature_importances_) <= 3


def test_dask_fits_one_hot_columns_as_memory_does():
    X, _, y = shops(600)
    X, estimator = pd.get_dummies(X, dtype=float), cw.CWBoostRegressor(interactions=0, cv=KFold(3))
    expected = estimator.fit(X, y).predict(X)
    assert_allclose(on_dask(estimator, X, y).predict(X), expected, atol=1e-8)


def test_flags_that_meet_only_beyond_the_sample_are_no_factor(monkeypatch):
    X, _, y = shops()
    X = pd.get_dummies(X[["shop"]], dtype=float).assign(x=X.x)
    X.loc[700, :"shop_19"] = 1
    monkeypatch.setattr(dask_fit, "SAMPLE_ROWS", 200)
    fit = on_dask(cw.CWBoostRegressor(interactions=0, cv=KFold(3)), X, y)
    residuals = y - fit.predict(X)
    assert residuals.mean() == pytest.approx(0, abs=1e-8)
    assert fit.model_.get_inbag_risk()[-1] == pytest.approx(np.mean(residuals**2) / 2)


@pytest.mark.parametrize("rows", [30, 150])
def test_a_spectrum_is_fitted_as_well_as_by_a_ridge(rows):
    (X, y), (new, expected) = spectra(rows, 0), spectra(2000, 1)
    ours, ridge = (
        root_mean_squared_error(expected, model.fit(X, y).predict(new))
        for model in (cw.CWBoostRegressor(), RidgeCV(np.logspace(-6, 2, 20)))
    )
    assert ours < 1.15 * ridge < 0.2


def test_a_spectrum_with_gaps_and_a_factor_is_saved_and_explained(tmp_path):
    X, y = spectra(300, 2)
    X["lab"], X["noise"] = np.tile(["a", "b"], 150), np.where(y > 2, np.nan, np.arange(300) % 7)
    y = y + 0.5 * (X.lab == "a")
    fit = cw.CWBoostRegressor().fit(X, y)
    assert root_mean_squared_error(y, fit.predict(X)) < 0.12
    fit.save(tmp_path / "model.cwb")
    assert_allclose(cw.load(tmp_path / "model.cwb").predict(X), fit.predict(X))
    assert_allclose(fit.model_.predict_terms(X).sum(axis=1), fit.predict(X))


def test_a_spectrum_tells_classes_apart():
    (X, y), (new, expected) = spectra(300, 3), spectra(2000, 4)
    shares = cw.CWBoostClassifier().fit(X, y > 0).predict_proba(new)
    assert log_loss(expected > 0, shares) < 0.2


def test_dask_fits_a_spectrum_as_memory_does():
    X, y = spectra(150, 5)
    estimator = cw.CWBoostRegressor(interactions=0, cv=KFold(3))
    expected = estimator.fit(X, y).predict(X)
    assert_allclose(on_dask(estimator, X, y).predict(X), expected, atol=1e-6)


def test_a_few_true_columns_among_many_correlated_ones_get_no_ridge():
    rng = np.random.default_rng(6)
    X = 2 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 60))
    fit = cw.CWBoostRegressor().fit(X, X[:, 0] - X[:, 1] + rng.normal(size=400))
    assert np.count_nonzero(fit.feature_importances_) < 10
