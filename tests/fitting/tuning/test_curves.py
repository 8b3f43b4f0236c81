"""What a default fit shows is what the truth has."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cwboost as cw
from cwboost.fitting.tuning import options

GRID = pd.DataFrame({"x": np.linspace(0.01, 0.99, 300)})


def curve(truth, rows=4000, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.random(rows)})
    return cw.CWBoostRegressor().fit(X, truth(X.x) + rng.normal(0, noise, rows)).predict(GRID)


def interactions(estimator):
    names = estimator.model_.get_feature_importance().index
    return [set(name.split(":")) for name in names if ":" in name]


@pytest.mark.parametrize("seed", range(3))
def test_a_wave_has_only_its_own_turns(seed):
    slopes = np.diff(curve(lambda x: np.sin(2 * np.pi * x), seed=seed))
    assert np.count_nonzero(np.diff(slopes > 0)) == 2


def test_a_jump_is_sharp_and_its_sides_are_calm():
    errors = curve(lambda x: 1.0 * (x > 0.6)) - (GRID.x > 0.6)
    assert np.abs(errors[np.abs(GRID.x - 0.6) > 0.02]).max() < 0.08


def test_one_rough_fold_leaves_no_jitter():
    for seed in range(25):
        slopes = np.diff(curve(lambda x: 1.0 * (x > 0.6), rows=1000, noise=1, seed=seed))
        assert np.count_nonzero(np.diff(slopes > 0)) < 10


def test_curves_on_few_rows_do_not_jitter():
    grid = pd.DataFrame(dict.fromkeys("abcdef", GRID.x))
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((300, 6)), columns=list("abcdef"))
        y = rng.random(300) < expit(np.sin(6 * X.a) + (X.b > 0.4) + X.c / 2 + X.d**2 - 1)
        effects = cw.CWBoostClassifier(interactions=0).fit(X, y).model_.predict_terms(grid)
        assert np.diff(np.diff(effects, axis=0) > 1e-9, axis=0).sum(axis=0).max() < 7


def test_calming_keeps_the_margins_of_nearly_separated_classes(monkeypatch):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.lognormal(0, 2, (1000, 3)), columns=list("abc"))
    y = np.digitize(np.log(X.a) + rng.normal(0, 0.05, 1000), [-2, -1, 0, 1, 2])
    calm = cw.CWBoostClassifier(interactions=0).fit(X, y).decision_function(X)
    finishing = replace(options.DEFAULTS.finishing, most_calming=0)
    monkeypatch.setattr(options, "DEFAULTS", replace(options.DEFAULTS, finishing=finishing))
    raw = cw.CWBoostClassifier(interactions=0).fit(X, y).decision_function(X)
    assert 0 < np.abs(calm - raw).max() < 1


@pytest.mark.parametrize("seed", range(3))
def test_a_strong_pair_brings_no_false_ones_with_a_large_factor(seed):
    rng = np.random.default_rng(seed)
    X, shop = (
        pd.DataFrame(rng.normal(size=(10_000, 10))).add_prefix("x"),
        rng.integers(0, 500, 10_000),
    )
    y = np.tanh(2 * X.x0) + X.x1 * np.sin(X.x2) + rng.normal(size=500)[shop]
    fit = cw.CWBoostRegressor().fit(
        X.assign(shop=pd.Categorical(shop)), y + rng.gumbel(size=len(y))
    )
    assert interactions(fit) == [{"x1", "x2"}]


def test_a_spike_at_a_common_value_is_kept():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"x": rng.integers(0, 60, 6000)})
    fit = cw.CWBoostRegressor().fit(X, X.x / 60 + 2 * (X.x == 40) + rng.normal(0, 0.5, 6000))
    near = pd.DataFrame({"x": [39, 40, 41]})
    assert fit.predict(near) == pytest.approx(near.x / 60 + [0, 2, 0], abs=0.15)


def test_a_code_leaves_its_neighbours_alone():
    rng = np.random.default_rng(2)
    x, coded = rng.integers(0, 51, 8000), rng.random(8000) < 0.15
    y = np.where(coded, 4, x / 25) + rng.normal(size=8000)
    fit = cw.CWBoostRegressor().fit(pd.DataFrame({"x": np.where(coded, -9999, x)}), y)
    assert fit.predict(pd.DataFrame({"x": [-9999, 0, 1]})) == pytest.approx([4, 0, 0.04], abs=0.15)


def test_a_code_does_not_bend_a_weak_curve():
    errors = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, coded = rng.integers(0, 81, 15_000), rng.random(15_000) < 0.12
        y = rng.random(15_000) < expit(np.where(coded, 1.5, x / 30 - 3))
        fit = cw.CWBoostClassifier().fit(pd.DataFrame({"x": np.where(coded, -999, x)}), y)
        errors.append(fit.decision_function(pd.DataFrame({"x": [0]}))[0] + 3)
    assert abs(np.mean(errors)) < 0.06


def test_one_gap_earns_no_large_effect():
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.random((3000, 2)), columns=["a", "b"])
    y = rng.random(3000) < expit(2 * X.a - 3.5)
    X.loc[y.idxmax(), "a"] = np.nan
    shares = cw.CWBoostClassifier().fit(X, y).predict_proba(X.assign(a=np.nan))[:, 1]
    assert shares.mean() < 2.5 * y.mean()


def test_correlated_effects_have_their_size_and_noise_is_left_out():
    rng = np.random.default_rng(4)
    X = pd.DataFrame(2 * rng.normal(size=(5000, 1)) + rng.normal(size=(5000, 12))).add_prefix("x")
    fit = cw.CWBoostRegressor().fit(X, X.x0 - X.x1 + rng.normal(0, 2, 5000))
    terms = fit.model_.predict_terms(X)
    slopes = [np.polyfit(X[name], terms[name], 1)[0] for name in ("x0", "x1")]
    assert slopes == pytest.approx([1, -1], abs=0.08)
    assert len(terms.columns.difference(["x0", "x1", "intercept"])) <= 3


def test_an_ordered_factor_is_smooth_along_its_order():
    rng = np.random.default_rng(5)
    codes = rng.integers(0, 25, 400)
    grades = pd.Categorical.from_codes(codes, [f"grade {j}" for j in range(25)], ordered=True)
    y = codes / 10 + rng.normal(size=400)
    tables = pd.DataFrame({"g": grades}), pd.DataFrame({"g": grades.as_unordered()})
    errors = [np.std(cw.CWBoostRegressor().fit(X, y).predict(X) - codes / 10) for X in tables]
    assert errors[0] < 0.6 * errors[1]


def test_a_tail_that_separates_the_classes_stays_bounded():
    rng = np.random.default_rng(6)
    X = pd.DataFrame(rng.lognormal(0, 1.5, (3000, 8)) * (rng.random((3000, 8)) < 0.15))
    y = rng.random(3000) < expit(np.log1p(X) @ np.tile([3, -3], 4))
    assert cw.CWBoostClassifier().fit(X, y).model_.predict_terms(X).abs().max().max() < 40


def test_a_pure_pair_is_found_in_the_last_columns_and_alone():
    rng = np.random.default_rng(7)
    X = pd.DataFrame(rng.normal(size=(1500, 70))).add_prefix("x")
    fit = cw.CWBoostRegressor().fit(X, X.x68 * X.x69 + rng.normal(0, 0.5, 1500))
    assert interactions(fit) == [{"x68", "x69"}]


def test_a_triple_is_found_and_is_pure():
    rng = np.random.default_rng(8)
    X = pd.DataFrame(rng.random((5000, 5)), columns=list("abcde"))
    fit = cw.CWBoostRegressor().fit(X, 12 * X.a * X.b * X.c + rng.normal(0, 0.2, 5000))
    assert set("abc") in interactions(fit)
    pure = 12 * (X.a - 0.5) * (X.b - 0.5) * (X.c - 0.5)
    terms = fit.model_.predict_terms(X)
    (triple,) = (terms[name] for name in terms if set(name.split(":")) == set("abc"))
    assert np.std(triple - pure) < 0.25 * pure.std()
    assert abs(np.corrcoef(triple, X.a * X.b)[0, 1]) < 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_a_pair_of_dependent_features_is_tame_where_no_row_lies(seed):
    rng = np.random.default_rng(seed)
    a = rng.lognormal(0, 0.5, 1200)
    X = pd.DataFrame({"a": a, "b": a * rng.lognormal(0, 0.1, 1200), "c": rng.random(1200)})
    y = np.log(a) * X.c + rng.normal(0, 0.1, 1200)
    apart = X.assign(b=rng.permutation(X.b))
    assert np.abs(cw.CWBoostRegressor().fit(X, y).predict(apart)).max() < 2 * np.abs(y).max()


def test_a_forecast_takes_the_recent_average():
    rng = np.random.default_rng(9)
    days = pd.DataFrame({"day": pd.date_range("2025-01-01", periods=230).repeat(30)})
    y = 10 - 5 * (days.day.dt.day_of_year >= 229) + rng.normal(size=len(days))
    fit = cw.CWBoostRegressor().fit(days, y)
    asked = pd.DataFrame({"day": pd.to_datetime(["2025-08-18", "2025-09-30"])})
    assert fit.predict(asked) == pytest.approx([5, 9.7], abs=0.4)
