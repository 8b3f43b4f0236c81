"""The automatic stop finds a clear signal in awkward rows, and none in noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import log_loss, mean_pinball_loss
from sklearn.model_selection import KFold, TimeSeriesSplit

import cwboost as cw


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 6)), columns=list("abcdef"))
    truth = (np.cos(2 * X.a) + X.b).to_numpy()
    return X, truth + rng.normal(size=rows), truth


NEW, _, TRUTH = table(3000, 50)


@pytest.mark.parametrize("loss", ["quadratic", "poisson", "gamma"])
def test_a_far_target_hides_no_effect_and_still_counts_in_the_total(loss):
    X, _, truth = table(2500, 1)
    y = np.random.default_rng(2).gamma(5, np.exp(1 + truth / 3) / 5)
    y[77] = 20_000
    predicted = cw.CWBoostRegressor(loss).fit(X, y).predict(X)
    assert stats.spearmanr(predicted, truth)[0] > 0.8
    assert predicted.sum() == pytest.approx(y.sum())


def test_one_heavy_weight_does_not_decide_the_stop():
    X, y, _ = table(1500, 3)
    weights = np.where(np.arange(1500) == 9, 5000.0, 1)
    assert np.std(cw.CWBoostRegressor().fit(X, y, weights).predict(NEW) - TRUTH) < 0.45


@pytest.mark.parametrize("loss", ["quadratic", "absolute", cw.LossQuantile(0.05)])
def test_noise_gives_nearly_a_constant(loss):
    spreads = []
    for seed in range(6):
        X, y, truth = table(600, seed)
        spreads.append(cw.CWBoostRegressor(loss).fit(X, y - truth).predict(NEW).std())
    assert np.mean(spreads) < 0.12


@pytest.mark.parametrize(("level", "cv"), [(0.02, 5), (0.95, TimeSeriesSplit(3))])
def test_an_extreme_quantile_follows_a_strong_cycle(level, cv):
    rng, hour = np.random.default_rng(4), np.arange(6000) % 24
    X = pd.DataFrame({"hour": hour, "other": rng.random(6000)})
    mean = np.where(hour < 5, 3, 180)
    y = rng.poisson(mean)
    predicted = cw.CWBoostRegressor(cw.LossQuantile(level), cv=cv).fit(X, y).predict(X)
    best = mean_pinball_loss(y, stats.poisson.ppf(level, mean), alpha=level)
    assert mean_pinball_loss(y, predicted, alpha=level) < 1.15 * best


def test_six_points_on_a_line():
    X = pd.DataFrame({"x": [0.0, 1, 2, 4, 5, 7]})
    assert cw.CWBoostRegressor().fit(X, 1 - 3 * X.x).score(X, 1 - 3 * X.x) > 0.95


def test_a_few_separable_rows_do_better_than_a_coin():
    losses = []
    for seed in range(5):
        X = table(30, seed)[0]
        classifier = cw.CWBoostClassifier().fit(X, X.a > X.b)
        losses.append(log_loss(NEW.a > NEW.b, classifier.predict_proba(NEW)))
    assert np.mean(losses) < 0.5


def test_copies_fit_as_weights_do():
    X, y, _ = table(400, 5)
    counts = np.random.default_rng(6).integers(1, 4, 400)
    rows = np.repeat(np.arange(400), counts)
    with pytest.warns(cw.DataWarning, match="copies"):
        copied = cw.CWBoostRegressor().fit(X.iloc[rows], y[rows])
    weighted = cw.CWBoostRegressor().fit(X, y, counts)
    np.testing.assert_allclose(copied.predict(NEW), weighted.predict(NEW), atol=1e-8)


@pytest.mark.parametrize("loss", ["gamma", "tweedie", "negative_binomial"])
def test_counts_and_amounts_add_up_to_their_total(loss):
    X, y, _ = table(2000, 7)
    amounts, weights = np.ceil(np.exp(y)), np.random.default_rng(8).uniform(0.5, 2, 2000)
    predicted = cw.CWBoostRegressor(loss).fit(X, amounts, weights).predict(X)
    assert weights @ predicted == pytest.approx(weights @ amounts)


def test_counts_that_can_be_fitted_exactly_are_not_overshot():
    rng = np.random.RandomState(42)
    X, y, weights = rng.rand(15, 30), rng.randint(0, 3, 15), rng.randint(0, 5, 15)
    fit = cw.CWBoostRegressor("poisson", interactions=0, cv=KFold(3))
    fit.fit(np.tile(X, (3, 1)), np.tile(y, 3), np.r_[weights, np.ones(30)])
    assert fit.predict(X) == pytest.approx(y, abs=0.05)


def test_rounding_in_the_weights_does_not_steer_the_classes():
    rng = np.random.default_rng(11)
    X, weights = rng.random((600, 4)), rng.uniform(0.5, 1.5, 600)
    y = np.argmax(3 * X[:, :3] + rng.gumbel(size=(600, 3)), axis=1)
    one, other = (
        cw.CWBoostClassifier().fit(X, y, own).decision_function(X)
        for own in (weights, weights * (1 + 1e-14 * rng.random(600)))
    )
    assert np.abs(one - other).max() < 1e-8
