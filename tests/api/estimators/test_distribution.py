"""CWBoostDistributionRegressor against known distributions, and several quantiles."""

import pickle
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

import cwboost as cw
from cwboost.losses.families import FAMILIES

#: Each parameter's score where the features have no effect.
CENTRES = {
    "normal": [0, -0.5],
    "t": [0, -0.5, 1.4],
    "lognormal": [0, -0.8],
    "gamma": [0, -0.8],
    "beta": [0, 2.5],
    "negative_binomial": [2, -1],
    "zero_inflated_poisson": [1.5, -1],
    "hurdle_gamma": [0, -0.8, -1],
}


def simulate(name="normal", rows=1500, seed=0, spread=0.8):
    """`a` moves the location, `b` the second parameter, and `c` nothing."""
    rng, family = np.random.default_rng(seed), FAMILIES[name]
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=list("abc"))
    scores = np.tile(np.array(CENTRES[name], float), (rows, 1))
    scores[:, :2] += np.column_stack([0.7 * np.sin(3 * X.a), spread * X.b])
    truth = family.distribution(family.values(scores))
    return X, truth.rvs(random_state=rng), truth


def regressor(*arguments, **options):
    return cw.CWBoostDistributionRegressor(*arguments, **{"interactions": 0} | options)


@pytest.fixture(scope="module")
def fitted():
    return regressor().fit(*simulate()[:2])


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_comes_near_the_truth_and_survives_a_file(name, tmp_path):
    model = regressor(name).fit(*simulate(name)[:2])
    new, y, truth = simulate(name, 5000, seed=1)
    best = (truth.logpmf if FAMILIES[name].is_discrete else truth.logpdf)(y).mean()
    assert best - model.log_likelihood(new, y) < 0.025
    assert np.corrcoef(model.predict(new), truth.mean())[0, 1] > 0.97
    leaders = [m.get_feature_importance().index[0] for m in list(model.models_.values())[:2]]
    assert leaders == ["a", "b"]
    for parameter, values in model.predict_params(new).items():
        np.testing.assert_array_equal(values, model.models_[parameter].predict(new, "response"))
    model.save(tmp_path / "model.json")
    for copy in (cw.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        np.testing.assert_array_equal(copy.predict_interval(new), model.predict_interval(new))
    bars = model.plot_pit(new, y, bins=5).patches[-1].get_data().values
    np.testing.assert_allclose(bars, 1, atol=0.15)
    plt.close("all")


def test_intervals_hold_their_level_where_the_spread_is_small_and_large(fitted):
    new, y, _ = simulate(rows=20_000, seed=2)
    lower, upper = fitted.predict_interval(new, 0.8).T
    inside = pd.Series((lower < y) & (y < upper)).groupby(pd.cut(new.b, 3), observed=True).mean()
    np.testing.assert_allclose(inside, 0.8, atol=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_constant_scale_stays_constant(seed):
    X, y, _ = simulate(seed=seed, spread=0)
    model = regressor().fit(X, y)
    scale = model.predict_params(X)["scale"]
    assert scale.nunique() == 1
    assert not model.models_["scale"].effect("b", [-1, 1]).to_numpy().any()
    assert scale[0] == pytest.approx(np.exp(-0.5), rel=0.06)


@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e12, 0), (1, 1e7)])
def test_the_unit_and_origin_of_y_do_not_matter(fitted, unit, origin):
    X, y, _ = simulate()
    found = regressor().fit(X, origin + unit * y).predict_interval(X)
    np.testing.assert_allclose((found - origin) / unit, fitted.predict_interval(X), atol=0.01)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("t", stats.norm(5)),
        ("negative_binomial", stats.binom(12, 0.3)),
        ("zero_inflated_poisson", stats.poisson(30)),
        ("hurdle_gamma", stats.gamma(3)),
    ],
)
def test_a_parameter_that_is_not_needed_stays_finite(name, plain):
    X, y = simulate(rows=600)[0], plain.rvs(600, random_state=0)
    model = regressor(name).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y.mean(), rtol=0.1)
    assert np.isfinite(model.predict_interval(X)).all()


@pytest.mark.parametrize("far", [40, -1e7])
def test_one_gross_target_hides_no_effect(far):
    X, y, truth = simulate()
    with pytest.warns(cw.DataWarning, match="1 of the targets"):
        found = regressor().fit(X, np.r_[far, y[1:]]).predict_params(X)
    assert np.abs(found["loc"] - truth.mean()).mean() < 0.06
    assert np.abs(np.log(found["scale"] / truth.std())).mean() < 0.15


def test_features_limit_a_parameter():
    X, y, _ = simulate()
    model = regressor(features={"loc": [0], "scale": []}).fit(X.to_numpy(), y)
    assert list(model.models_["loc"].get_feature_importance().index) == ["x0"]
    assert model.predict_params(X.to_numpy())["scale"].nunique() == 1


def test_counts_are_proportional_to_their_exposure():
    rng, X = np.random.default_rng(3), simulate()[0]
    X["years"] = rng.choice([0, 0.5, 4], len(X))
    y = rng.poisson(X.years * np.exp(1 + X.a) * rng.gamma(3, 1 / 3, len(X)))
    model = regressor("negative_binomial", exposure="years").fit(X, y)
    np.testing.assert_allclose(model.predict(X), model.predict(X.assign(years=1)) * X.years)
    assert model.predict_params(X)["dispersion"].mean() == pytest.approx(1 / 3, rel=0.2)


def test_rows_without_weight_are_ignored_and_groups_reach_the_folds(fitted):
    X, y, _ = simulate()
    more, weights = pd.concat([X, X[:50]]), np.r_[np.ones(len(y)), np.zeros(50)]
    model = regressor().fit(more, np.r_[y, np.full(50, np.nan)], weights)
    np.testing.assert_allclose(model.predict_interval(X), fitted.predict_interval(X), atol=1e-6)
    # Shops can be memorised, but new shops are as uncertain as ever.
    shops = np.arange(len(y)) % 50
    X = pd.DataFrame({"size": np.random.default_rng(4).random(50)[shops]})
    y = 0.1 * y + np.random.default_rng(5).normal(size=50)[shops]
    assert regressor().fit(X, y, groups=shops).predict_params(X)["scale"].median() > 0.7


def test_a_splitter_may_leave_rows_unused():
    X, y, truth = simulate()
    model = regressor(cv=TimeSeriesSplit(3)).fit(X, y)
    assert np.corrcoef(model.predict_params(X)["scale"], truth.std())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("name", "bad"), [("gamma", 0), ("lognormal", -1), ("beta", 1), ("negative_binomial", 0.5)]
)
def test_a_target_outside_the_support_names_its_row(name, bad):
    X, y, _ = simulate(name, 50)
    with pytest.raises(ValueError, match=rf"support .* row 7 .*'{name}' needs"):
        regressor(name).fit(X, np.where(np.arange(50) == 7, bad, y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "normol"}, "Did you mean 'normal'"),
        ({"features": {"cv": ["a"]}}, "Unknown parameter of 'normal' 'cv'"),
        ({"features": {"scale": ["d"]}}, "Unknown feature 'd'"),
        ({"features": {"loc": ["a"]}, "mandatory": ["b"]}, "mandatory names 'b'"),
        ({"exposure": "a"}, "takes no exposure"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        regressor(**options).fit(*simulate(rows=50)[:2])


@pytest.mark.parametrize("name", ["zero_inflated_poisson", "hurdle_gamma"])
def test_zero_inflated_distributions_agree_with_their_draws(name):
    truth = simulate(name, 3)[2]
    draws = truth.rvs((100_000, 3), random_state=0)
    np.testing.assert_allclose(truth.mean(), draws.mean(axis=0), rtol=0.02)
    np.testing.assert_allclose(truth.std(), draws.std(axis=0), rtol=0.02)
    for level in (0.05, 0.6, 0.9):
        value = truth.ppf(level)
        np.testing.assert_allclose(truth.cdf(value), (draws <= value).mean(axis=0), atol=0.01)
        assert (truth.cdf(value) > level - 1e-9).all()
        assert (truth.sf(value - 1e-6) > 1 - level).all()


def test_plots_show_the_predictions(fitted):
    X, y, _ = simulate(rows=100)
    assert [ax.get_title() for ax in fitted.plot("b")] == ["loc", "scale"]
    x, medians = fitted.plot_quantiles(X, y, by="a").lines[0].get_data()
    np.testing.assert_array_equal(x, np.sort(X.a))
    np.testing.assert_allclose(medians, fitted.predict(X.sort_values("a")))
    plt.close("all")


def test_several_quantiles_hold_their_levels_and_never_cross():
    levels = [0.1, 0.48, 0.5, 0.9]
    model = cw.CWBoostRegressor(cw.LossQuantile(levels), interactions=0).fit(*simulate()[:2])
    new, y, truth = simulate(rows=10_000, seed=6)
    found = model.predict(new)
    assert (np.diff(found) >= 0).all()
    np.testing.assert_allclose((y[:, None] < found).mean(axis=0), levels, atol=0.03)
    assert np.corrcoef(found[:, -1] - found[:, 0], truth.std())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("levels", "names"),
    [
        ([0.05, 0.25, 0.5, 0.75, 0.95], ["90%", "50%", "median"]),
        ([0.1, 0.3, 0.8], ["10% to 80%", "30% quantile"]),
        ([0.1, 0.9], ["80%"]),
    ],
)
def test_the_fan_of_several_quantiles_shows_their_predictions(levels, names):
    X, y, _ = simulate(rows=100)
    data = X.assign(y=y)
    model = cw.boost_splines(data, "y", cw.LossQuantile(levels), iterations=20)
    ax, in_order = model.plot_quantiles(data, by="a"), data.sort_values("a")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names
    outline = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(outline) == set(model.predict(X, "response")[:, [0, -1]].ravel())
    np.testing.assert_array_equal(ax.lines[-1].get_xydata(), in_order[["a", "y"]])
    assert len(model.plot_quantiles(X).lines) == len(levels) % 2
    with pytest.raises(ValueError, match="needs several"):
        cw.boost_linear(data, "y", iterations=1).plot_quantiles(data)


@pytest.mark.parametrize(
    "make", [cw.CWBoostRegressor, partial(cw.CompboostRegressor, iterations=9)]
)
def test_several_quantiles_are_scored_by_the_pinball_loss_that_they_save(make):
    X, y, _ = simulate(rows=201)
    levels = np.array([0.1, 0.8])
    model = make(loss=cw.LossQuantile(levels)).fit(X, y)

    def pinball(predicted):
        return ((y[:, None] - predicted) * (levels - (y[:, None] < predicted))).sum(axis=0)

    saved = 1 - pinball(model.predict(X)) / pinball(np.quantile(y, levels))
    assert model.score(X, y) == pytest.approx(saved.mean())


def test_copies_of_rows_fit_as_weights_do():
    X, y, _ = simulate(rows=600)
    counts = np.random.default_rng(7).integers(1, 4, len(y))
    with pytest.warns(cw.DataWarning, match="copies") as caught:
        repeated = regressor().fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert len(caught) == 1
    weighted = regressor().fit(X, y, counts)
    np.testing.assert_allclose(repeated.predict_params(X), weighted.predict_params(X), atol=1e-3)


def test_under_given_splits_repeats_are_weights_and_the_order_of_rows_does_not_matter():
    X, y, _ = simulate(rows=600)
    rng = np.random.default_rng(8)
    counts, shuffled = rng.integers(0, 5, len(y)), rng.permutation(len(y))

    def parameters(rows, weights=None):
        model = regressor(cv=PredefinedSplit(rows % 3))
        return model.fit(X.iloc[rows], y[rows], weights).predict_params(X)

    repeated = parameters(np.arange(len(y)).repeat(counts))
    np.testing.assert_allclose(repeated, parameters(shuffled, counts[shuffled]), atol=1e-3)


#: These are the test above, but on 15 rows of 30 features, and to seven digits.
EXACT_FITS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "an exact fit magnifies rounding errors"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::cwboost.DataWarning")
@parametrize_with_checks([regressor()], expected_failed_checks=lambda _: EXACT_FITS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
