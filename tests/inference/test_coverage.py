"""Intervals hold known truths, and are as wide as the noise implies. bench/inference.py measures
their level closely."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cwboost as cw


def curve(x):
    return np.sin(5 * x)


def covered(found, truth):
    return np.mean((found["lower"] <= truth) & (truth <= found["upper"]))


def error(found):
    return (found["upper"] - found["lower"]) / 2 / 1.96


DRAWS = {
    "quadratic": lambda rng, f: f + rng.normal(size=len(f)),
    "poisson": lambda rng, f: rng.poisson(np.exp(f + 1) * rng.gamma(2, 0.5, len(f))),
    "negative_binomial": lambda rng, f: rng.poisson(np.exp(f + 1) * rng.gamma(2, 0.5, len(f))),
    "gamma": lambda rng, f: rng.gamma(2, np.exp(f)),
    "tweedie": lambda rng, f: rng.gamma(rng.poisson(2 * np.exp(f / 2)), np.exp(f / 2)),
    "binomial": lambda rng, f: rng.binomial(1, special.expit(f)),
}


@pytest.mark.parametrize("loss", DRAWS)
def test_bands_cover_a_curve_and_a_feature_that_selection_dropped(loss):
    rng, shares, estimator = np.random.default_rng(1), [], None
    for _ in range(12):
        X = pd.DataFrame(rng.random((300, 2)), columns=["x", "noise"])
        y = DRAWS[loss](rng, curve(X.x))
        kind = cw.CWBoostClassifier if loss == "binomial" else cw.CWBoostRegressor
        estimator = estimator or kind(loss, interactions=0).fit(X, y)
        found = estimator.inference(X, y)
        band, null = found.interval("x", X.x), found.interval("noise", X.noise)
        shares.append([covered(band, curve(X.x) - curve(X.x).mean()), covered(null, 0)])
        assert abs(band.effect.mean()) < 1e-6
        assert 0.02 < error(null).mean() < error(band).mean() * 1.5 < 0.5
    assert (np.mean(shares, axis=0) > 0.88).all()


def test_tests_hold_their_level_and_find_an_effect_with_no_trend():
    rng, p_values, estimator = np.random.default_rng(2), [], None
    for _ in range(25):
        X = pd.DataFrame(rng.random((300, 7))).add_prefix("x")
        y = np.sin(25 * X.x0) + rng.normal(size=300)
        estimator = estimator or cw.CWBoostRegressor(interactions=0).fit(X, y)
        p_values.append(estimator.inference(X, y).summary().p_value)
    p_values = np.array(p_values)
    assert p_values[:, 0].max() < 1e-3
    assert stats.kstest(p_values[:, 1:].ravel(), "uniform").pvalue > 0.01


def test_errors_follow_unequal_variances():
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"arm": np.repeat(["calm", "wild", "also calm"], [900, 200, 900])})
    y = rng.normal(size=2000) * np.where(X.arm == "wild", 5, 1)
    found = cw.CWBoostRegressor(mandatory=["arm"]).fit(X, y).inference(X, y)
    assert error(found.contrast("arm", "wild", "calm")) == pytest.approx(0.355, rel=0.15)
    assert error(found.contrast("arm", "also calm", "calm")) == pytest.approx(0.047, rel=0.15)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_level_with_no_event_is_not_taken_for_certain(weighted):
    rng = np.random.default_rng(4)
    X = pd.DataFrame({"kind": np.repeat(["a", "b", "rare"], [300, 300, 3])})
    y = rng.binomial(1, 0.3, len(X)) * (X.kind != "rare")
    weights = rng.uniform(0.5, 2, len(X)) if weighted else None
    unshrunk = cw.CWBoostClassifier(mandatory=["kind"]).fit(X, y, weights)
    with pytest.warns(cw.DataWarning, match="fitted with certainty"):
        unbounded = unshrunk.inference(X, y, weights)
    shrunk = cw.CWBoostRegressor("poisson").fit(X, y, weights).inference(X, y, weights)
    for found in (unbounded, shrunk):
        assert found.contrast("kind", "rare", "a").upper > 0
        assert error(found.contrast("kind", "b", "a")) < 0.25


def test_groups_widen_what_lies_between_them_and_narrow_what_lies_within():
    rng = np.random.default_rng(5)
    unit = np.arange(1000) // 10
    X = pd.DataFrame({"between": rng.normal(size=100)[unit], "within": rng.normal(size=1000)})
    y = 2 * rng.normal(size=100)[unit] + rng.normal(size=1000)
    estimator = cw.CWBoostRegressor(mandatory=list(X), interactions=0).fit(X, y, groups=unit)
    errors = estimator.inference(X, y, groups=unit).summary().error
    np.testing.assert_allclose(errors, [0.2, 1 / 30], rtol=0.25)


@pytest.mark.parametrize("kind", [cw.CWBoostRegressor, cw.CWBoostClassifier])
def test_slopes_that_differ_by_group_widen_the_interval(kind):
    rng = np.random.default_rng(6)
    unit, X = np.arange(3000) // 60, rng.normal(size=(3000, 1))
    y = 1 * (2 * rng.normal(size=50)[unit] * X[:, 0] + rng.logistic(size=3000) > 0)
    estimator = kind(mandatory=[0]).fit(X, y)
    plain, grouped = (estimator.inference(X, y, groups=g).summary().error.x0 for g in (None, unit))
    assert grouped > 3 * plain


@pytest.mark.parametrize("kind", [cw.CWBoostRegressor, cw.CWBoostClassifier])
def test_a_curve_does_not_take_the_noise_of_groups_for_an_effect(kind):
    rng, unit, shares, estimator = np.random.default_rng(10), np.arange(800) // 20, [], None
    for _ in range(10):
        X = rng.random((40, 1))[unit]
        y = rng.binomial(1, special.expit(1.5 * rng.normal(size=40)[unit]))
        estimator = estimator or kind().fit(X, y)
        found = estimator.inference(X, y, groups=unit)
        shares.append(covered(found.interval(0, X[:, 0]), 0))
        assert found.summary().edf.x0 < 10
    assert np.mean(shares) > 0.9


def test_a_pair_is_pure_and_its_band_covers():
    rng = np.random.default_rng(7)
    X = pd.DataFrame(rng.uniform(-1, 1, (1200, 3)), columns=list("abc"))
    y = curve(X.a) + 2 * X.a * X.b + rng.normal(0, 0.5, len(X))
    estimator = cw.CWBoostRegressor(interactions=[("a", "b"), ("b", "c")]).fit(X, y)
    found = estimator.inference(X, y)
    assert covered(found.interval(("b", "a"), X), 2 * X.a * X.b) > 0.85
    assert covered(found.interval("a", X.a), curve(X.a) - curve(X.a).mean()) > 0.8
    assert error(found.interval("b", X.b)).mean() < 0.05
    p_values = found.summary().p_value
    assert p_values[found._part(("a", "b")).name] < 1e-10
    assert p_values[found._part(("b", "c")).name] > 0.01


def test_a_pair_does_not_make_its_main_effect_smoother():
    rng, edfs = np.random.default_rng(12), []
    estimator = cw.CWBoostRegressor(interactions=[(0, 1)])
    for run in range(8):
        X = rng.uniform(-1, 1, (1000, 2))
        y = np.tanh(3 * X[:, 0]) + rng.normal(size=1000)
        estimator = estimator if run else estimator.fit(X, y)
        targets = y, y + 1.5 * np.sin(2.5 * X[:, 0]) * X[:, 1]
        edfs.append([estimator.inference(X, own).summary().edf.x0 for own in targets])
    alone, beside = np.mean(edfs, axis=0)
    assert beside > 0.97 * alone


def test_classes_get_intervals_for_their_centred_scores():
    rng = np.random.default_rng(8)
    X = pd.DataFrame({"x": rng.normal(size=3000), "noise": rng.random(3000)})
    slopes = np.array([1, 0, -1])
    y = np.array(list("abc"))[(np.outer(X.x, slopes) + rng.gumbel(size=(3000, 3))).argmax(axis=1)]
    found = cw.CWBoostClassifier(mandatory=["x"], interactions=0).fit(X, y).inference(X, y)
    contrast = found.contrast("x", 1, 0, level=0.99)
    assert list(contrast.index) == list("abc")
    assert covered(contrast, slopes) == 1
    assert 0.02 < found.summary().error["x[b]"] < 0.04
    assert list(found.interval("noise", [0.2, 0.8]).score) == list("abcabc")


@pytest.mark.parametrize("bent", [False, True])
def test_double_selection_finds_confounders_that_barely_move_the_target(bent):
    rng = np.random.default_rng(9)
    X = pd.DataFrame(rng.normal(size=(200, 300))).add_prefix("x")
    cause = X.x7**2 if bent else X.x7
    X["dose"] = 2 * cause + X.x8 + rng.normal(size=200)
    y = X.dose + 0.4 * cause + X.x9 + rng.normal(size=200)
    found = cw.CWBoostRegressor(mandatory=["dose"], interactions=0).fit(X, y).inference(X, y)
    assert {"x7", "x8", "x9"} <= set(found.adjusted_for("dose"))
    assert len(found.adjusted_for("dose")) < 15
    assert covered(found.contrast("dose", 1, 0, level=0.99), 1)
    assert (
        np.mean([covered(found.interval(name, X[name]), 0) for name in X.columns[100:106]]) > 0.85
    )
    summary = found.summary()
    assert set(summary.index[summary.p_value < 0.001]) <= {"dose", "x7", "x9"}


def test_a_compboost_of_lines_selects_too():
    rng = np.random.default_rng(11)
    data = pd.DataFrame(rng.normal(size=(150, 200))).add_prefix("x")
    data["arm"] = np.where(data.x3 + rng.normal(size=150) > 0, "drug", "control")
    data["y"] = (data.arm == "drug") + data.x3 + rng.normal(size=150)
    found = cw.boost_linear(data, "y", mandatory=["arm"], iterations=5).inference()
    assert "x3" in found.adjusted_for("arm")
    assert covered(found.contrast("arm", "drug", "control", level=0.99), 1)
    assert error(found.contrast("arm", "drug", "control")) < 0.3
