import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cwboost import CWBoostClassifier, CWBoostRegressor, LossQuantile
from cwboost.datasets import make_mulled_wine


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def features(rng, rows=1000):
    return pd.DataFrame(rng.random((rows, 4)), columns=list("abcd"))


def additive(X):
    return np.sin(6 * X.a) + X.b


@pytest.mark.filterwarnings("ignore::cwboost.DataWarning")
@parametrize_with_checks([CWBoostRegressor(), CWBoostClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_additive_data_gets_no_pairs(rng):
    X = features(rng)
    estimator = CWBoostRegressor().fit(X, additive(X) + rng.normal(0, 0.3, len(X)))
    assert r2_score(additive(X), estimator.predict(X)) > 0.99
    assert not any(":" in name for name in estimator.model_.get_feature_importance().index)


def test_a_pair_is_found_and_is_pure(rng):
    X = features(rng, 3000)
    truth = additive(X) + 6 * X.c * X.d
    estimator = CWBoostRegressor().fit(X, truth + rng.normal(0, 0.2, len(X)))
    assert r2_score(truth, estimator.predict(X)) > 0.995
    terms = estimator.model_.predict_terms(X)
    np.testing.assert_allclose(terms.sum(axis=1), estimator.predict(X))
    np.testing.assert_allclose(terms.drop(columns="intercept").mean(), 0, atol=1e-7)
    pair = terms.filter(regex="c:d|d:c").iloc[:, 0]
    assert r2_score(6 * (X.c - 0.5) * (X.d - 0.5), pair) > 0.97
    assert abs(pair @ X.c) / len(X) < 1e-7


def test_a_pair_without_main_effects_is_found_among_many_features(rng):
    X = rng.random((2000, 40))
    y = (X[:, 37] > 0.5) ^ (X[:, 38] > 0.5)
    assert CWBoostClassifier(interactions=1).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("interactions", [1, "auto"])
def test_a_weak_pair_of_unimportant_features_beats_pairs_of_important_ones(rng, interactions):
    X = rng.normal(size=(3000, 30))
    y = X[:, :20].sum(axis=1) + 0.25 * X[:, 27] * X[:, 28] + rng.normal(size=3000)
    model = CWBoostRegressor(interactions=interactions).fit(X, y).model_
    leading_pair = model.get_feature_importance().filter(like=":").index[0]
    assert set(leading_pair.split(":")) == {"x27", "x28"}


def test_one_strong_pair_is_not_drowned_by_many_weak_ones():
    X, truth = make_friedman1(5400, random_state=0)
    y = truth[:400] + np.random.default_rng(0).normal(size=400)
    assert CWBoostRegressor().fit(X[:400], y).score(X[400:], truth[400:]) > 0.975


def test_effects_that_multiply_are_learnt_from_few_rows(rng):
    def truth(X):
        return np.exp(1.2 * X[:, :5].sum(axis=1))

    new, errors = rng.random((5000, 12)), {0: [], "auto": []}
    for X in rng.random((6, 300, 12)):
        y = truth(X) * rng.gamma(10, 0.1, 300)
        for interactions, own in errors.items():
            estimator = CWBoostRegressor(interactions=interactions).fit(X, y)
            own.append(np.mean((estimator.predict(new) - truth(new)) ** 2))
    assert np.mean(errors["auto"]) < 0.6 * np.mean(errors[0])


@pytest.mark.parametrize("cv", [5, ShuffleSplit(3, random_state=0)])
def test_the_path_with_pairs_adds_up(rng, cv):
    X = features(rng, 500)
    y = additive(X) + 6 * X.c * X.d + rng.normal(0, 0.2, 500)
    model = CWBoostRegressor(cv=cv).fit(X, y).model_
    risk, held_out = model.get_inbag_risk(), model.get_logger_data().cv_risk
    terms, errors = model.predict_terms(X), model.predict(X) - y
    for name, importance in model.get_feature_importance().items():
        rise = np.mean((errors - terms[name]) ** 2 - errors**2) / 2
        assert importance == pytest.approx(max(rise, 0), abs=1e-10)
    assert held_out.idxmin() == len(held_out) - 1
    for iteration, own in enumerate(risk):
        errors = model.train(iteration).predict(X) - y
        assert np.mean(errors**2) / 2 == pytest.approx(own)


def test_interactions_can_be_counted_or_named(rng):
    X = features(rng)
    y = 6 * X.c * X.d + 3 * X.a * X.b + rng.normal(0, 0.1, len(X))

    def pairs(interactions):
        names = CWBoostRegressor(interactions=interactions).fit(X, y).model_.predict_terms(X)
        return [set(name.split(":")) for name in names if ":" in name]

    assert pairs(0) == []
    assert pairs(1) == [{"c", "d"}]
    assert pairs([("a", "b")]) == [{"a", "b"}]


def test_counts_with_an_offset(rng):
    X = features(rng, 4000).assign(log_exposure=np.log(rng.uniform(0.1, 5, 4000)))
    mean = np.exp(0.5 * additive(X) + X.log_exposure)
    y = rng.poisson(mean)
    estimator = CWBoostRegressor("poisson", offset="log_exposure").fit(X, y)
    assert r2_score(mean, estimator.predict(X)) > 0.99
    longer = X.assign(log_exposure=X.log_exposure + np.log(2))
    np.testing.assert_allclose(estimator.predict(longer), 2 * estimator.predict(X))
    assert cross_val_score(estimator, X, y, cv=2).min() > 0.5


@pytest.mark.parametrize(
    "loss", ["absolute", "huber", "expectile", "gamma", "tweedie", "negative_binomial"]
)
def test_other_losses_recover_the_centre(rng, loss):
    X = features(rng, 2000)
    mean = 30 * np.exp(0.5 * additive(X))
    estimator = CWBoostRegressor(loss).fit(X, np.maximum(rng.poisson(mean), 1))
    assert r2_score(mean, estimator.predict(X)) > 0.99


@pytest.mark.parametrize("level", [0.05, 0.5, 0.95])
def test_a_quantile_covers_its_share_of_new_rows(rng, level):
    new, shares = features(rng, 20_000), []
    for X in (features(rng, 1500) for _ in range(8)):
        y = additive(X) + rng.normal(0, 0.2 + X.c)
        quantile = CWBoostRegressor(LossQuantile(level)).fit(X, y).predict(new)
        shares.append(norm.cdf(quantile, additive(new), 0.2 + new.c).mean())
    assert np.mean(shares) == pytest.approx(level, abs=0.008)


def test_several_classes(rng):
    X = features(rng, 4000)
    shares = softmax(np.column_stack([2 * np.sin(6 * X.a), 3 * X.b - 1, 0 * X.c]), axis=1)
    labels = np.array(["x", "y", "z"])[(rng.random((4000, 1)) > shares.cumsum(axis=1)).sum(axis=1)]
    estimator = CWBoostClassifier().fit(X, labels)
    assert np.abs(estimator.predict_proba(X) - shares).mean() < 0.025
    terms = estimator.model_.predict_terms(X)
    np.testing.assert_allclose(terms["y"].sum(axis=1), estimator.decision_function(X)[:, 1])


def test_monotone_holds_for_the_whole_prediction(rng):
    X = features(rng, 2000)
    y = X.a + 0.2 * np.sin(15 * X.a) - X.b**2 + 3 * X.a * X.c + rng.normal(0, 0.2, 2000)
    estimator = CWBoostRegressor(monotone={"a": 1, "b": -1}).fit(X, y)
    assert estimator.score(X, y) > 0.85
    grid = np.linspace(-0.2, 1.2, 300)
    for row in range(5):
        rows = X.iloc[[row] * 300]
        assert np.diff(estimator.predict(rows.assign(a=grid))).min() > -1e-10
        assert np.diff(estimator.predict(rows.assign(b=grid))).max() < 1e-10


def test_a_factor_with_thousands_of_levels(rng):
    level, effects = rng.integers(3000, size=30_000), rng.normal(size=3000)
    X = features(rng, 30_000).assign(shop=pd.Categorical(level))
    truth = additive(X) + effects[level]
    estimator = CWBoostRegressor().fit(X, truth + rng.normal(size=30_000))
    assert r2_score(truth, estimator.predict(X)) > 0.92


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_keep_repeated_rows_from_being_memorised(rng, cv):
    X, noise = features(rng, 150), rng.normal(size=150)
    groups = np.repeat(np.arange(150), 8)
    X, y = X.iloc[groups].reset_index(drop=True), noise[groups]
    new = features(rng)  # the truth is zero everywhere, so any variance here is error
    alike = X + rng.normal(0, 1e-6, X.shape)  # exact copies need no groups
    assert CWBoostRegressor().fit(alike, y).predict(new).var() > 0.3
    assert CWBoostRegressor(cv=cv).fit(X, y, groups=groups).predict(new).var() < 0.05


@pytest.mark.parametrize("cv", [TimeSeriesSplit(4), ShuffleSplit(3, random_state=0)])
def test_a_splitter_that_is_no_partition_still_fits_all_rows(rng, cv):
    X = features(rng).assign(late=np.arange(1000) >= 950)
    truth = additive(X) + 2 * X.late
    estimator = CWBoostRegressor(cv=cv).fit(X, truth + rng.normal(0, 0.3, 1000))
    assert r2_score(truth, estimator.predict(X)) > 0.98


def test_the_true_features_lead_among_many():
    wine = make_mulled_wine()
    estimator = CWBoostRegressor().fit(wine.iloc[:, 2:], wine.mw_consumption)
    assert set(estimator.model_.get_feature_importance().index[:3]) == {"age", "country", "gender"}


def test_the_true_features_lead_in_the_published_table(public_data):
    wine = pd.read_csv(public_data / "mulled_wine.csv")
    estimator = CWBoostRegressor().fit(wine.iloc[:, 2:], wine.mw_consumption)
    assert set(estimator.model_.get_feature_importance().index[:3]) == {"age", "country", "gender"}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_in_a_pipeline_and_a_grid_search(rng, frame):
    X = features(rng, 400)
    y = 6 * X.c * X.d + rng.normal(0, 0.1, 400)
    pipeline = make_pipeline(StandardScaler(), CWBoostRegressor())
    search = GridSearchCV(pipeline, {"cwboostregressor__interactions": [0, "auto"]}, cv=2)
    search.fit(frame(X.to_dict("list")), y.to_numpy())
    assert search.best_params_ == {"cwboostregressor__interactions": "auto"}


def test_threads_change_no_bit(rng):
    X = features(rng, 8000)
    y = additive(X) + 3 * X.c * X.d + rng.logistic(size=8000) > 1
    one, three = (CWBoostClassifier(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
