"""What links are told, what reaches them, and the folds that they do without."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cwboost as cw

LINKED = [cw.RegressorChain, cw.EnsembleRegressorChain, cw.StackedRegressor]
rng = np.random.default_rng(3)
X = pd.DataFrame(rng.random((300, 3)), columns=["a", "b", "years"])
RATE = np.exp(2 + np.sin(5 * X.a) + X.b)
Y = pd.DataFrame(rng.poisson(np.outer(RATE * X.years, [3, 1])), columns=["calls", "visits"])


def links(loss="quadratic", **options):
    return cw.CWBoostRegressor(loss, **{"interactions": 0} | options)


@pytest.mark.parametrize("kind", LINKED)
@pytest.mark.parametrize("inputs", ["cv", "fitted", "true"])
def test_every_target_is_proportional_to_the_offset(kind, inputs):
    data = X.assign(years=np.log(X.years))
    model = kind(links("poisson", offset="years"), inputs=inputs, cv=3).fit(data, Y)
    one, three = (model.predict(X.assign(years=np.log(years))) for years in (1, 3))
    assert_allclose(three, 3 * one)
    assert np.abs(np.log(one[:, 1] / RATE)).mean() < 0.15


@pytest.mark.parametrize("first", [links("poisson"), Ridge()])
def test_a_promise_holds_though_earlier_links_make_none(first):
    data, last = (
        X.assign(years=np.log(X.years)),
        links("poisson", offset="years", monotone={"a": 1}),
    )
    model = cw.RegressorChain({"calls": first, "visits": last}, cv=3).fit(data, Y)
    grid = pd.DataFrame({"a": np.linspace(0, 1, 30), "b": 0.5, "years": 0.0})
    assert np.diff(model.predict(grid)[:, 1]).min() > -1e-12
    assert_allclose(model.predict(grid.assign(years=-1.0))[:, 1], model.predict(grid)[:, 1] / np.e)


def test_an_estimator_for_each_target():
    model = cw.RegressorChain({"visits": links("poisson")}, cv=3)
    model.set_params(estimator__visits__loss="tweedie").fit(X, Y)
    assert [model.link(name).model_.loss.name for name in Y] == ["quadratic", "tweedie"]
    with pytest.raises(ValueError, match="Did you mean 'visits'"):
        cw.RegressorChain({"visit": Ridge()}).fit(X, Y)
    with pytest.raises(ValueError, match="several quantiles"):
        cw.RegressorChain(links(cw.LossQuantile([0.1, 0.9]))).fit(X, Y)


@pytest.mark.parametrize("as_array", [False, True])
def test_arguments_may_name_an_earlier_target(as_array):
    first = np.sin(5 * X.a) + X.years
    targets = pd.DataFrame({"first": first, "second": first * (X.b - 0.5), "third": first**2})
    data, b = (X.to_numpy(), 1) if as_array else (X, "b")
    estimators = {
        "second": links(interactions=[("first", b)]),
        "third": links(monotone={"first": 1}),
    }
    model = cw.RegressorChain(estimators, cv=3).fit(data, targets)
    assert model.score_targets(data, targets).r2["second"] > 0.95
    assert model.link("third").monotone == {"x3" if as_array else "first": 1}
    with pytest.raises(ValueError, match="'first', which feeds none of its links"):
        cw.RegressorChain(estimators, ["third", "first", "second"]).fit(data, targets)


def test_a_link_among_many_sees_the_targets_most_like_its_own():
    targets = np.random.default_rng(0).normal(size=(60, 15))
    targets[:, 14] += 2 * targets[:, 0]
    model = cw.RegressorChain(links(), cv=2).fit(X[:60], targets)
    assert len(model.links_[14].inputs) == 12
    assert 0 in model.links_[14].inputs


@pytest.mark.parametrize(
    "wrap",
    [
        TransformedTargetRegressor,
        lambda inner: TransformedTargetRegressor(make_pipeline(StandardScaler(), inner)),
    ],
)
def test_groups_reach_a_wrapped_estimator(wrap):
    groups = np.arange(300) // 6
    data, noise = X.to_numpy()[groups] + 1e-4 * X.to_numpy(), rng.normal(size=(50, 1))[groups]
    noise += 0.01 * rng.normal(size=noise.shape)
    wrapped, plain = (
        cw.MultiTargetRegressor(base, cv=None).fit(data, noise, groups=groups).predict(data)
        for base in (wrap(links()), links())
    )
    assert_allclose(wrapped, plain, atol=0.02)
    search = GridSearchCV(wrap(links()), {})
    with pytest.raises(ValueError, match="groups cannot reach the CWBoostRegressor inside Grid"):
        cw.MultiTargetRegressor(search).fit(data, noise, groups=groups)


@pytest.mark.parametrize("base", [KNeighborsRegressor(1), links()])
def test_copies_stay_in_one_fold(base):
    noise = np.random.default_rng(0).normal(size=(100, 2))
    with pytest.warns(cw.DataWarning, match="(?i)copies"):
        model = cw.RegressorChain(base).fit(np.tile(X[:100], (3, 1)), np.tile(noise, (3, 1)))
    assert np.diag(model.residual_covariance_).min() > 0.7


@pytest.mark.parametrize("kind", [cw.MultiTargetRegressor, cw.RegressorChain])
def test_a_row_that_its_fold_cannot_predict_is_left_out(kind):
    data = X.assign(kind=["lone", *["p", "q", "r"] * 99, "p", "q"])
    coded = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = kind(make_pipeline(coded, Ridge()), cv=2).fit(data, Y)
    assert np.isfinite(model.predict_interval(data)).all()


def test_folds_that_are_too_small_for_a_link():
    with pytest.warns(cw.DataWarning, match="refuses many held-out rows"):
        model = cw.RegressorChain(KNeighborsRegressor(6)).fit(X[:6], Y[:6])
    assert_allclose(model.predict(X[:1])[0], Y[:6].mean())


@pytest.mark.parametrize("base", [Ridge(), links()])
def test_target_measured_in_one_group(base):
    groups = X.index % 3
    with pytest.warns(cw.DataWarning, match="'calls' is measured in one group only"):
        model = cw.RegressorChain(base).fit(X, Y.assign(calls=Y.calls[groups == 1]), groups=groups)
    assert model.score_targets(X, Y).r2.min() > 0.5


def test_other_regressors_get_plain_names():
    model = cw.RegressorChain(Ridge(), cv=2).fit(X, Y.add_suffix(": [n]"))
    assert model.estimators_[1].feature_names_in_[-1] == "calls_ _n_"
    assert list(model.predict(X, as_frame=True)) == ["calls: [n]", "visits: [n]"]


def test_a_feature_with_a_targets_name():
    with pytest.raises(ValueError, match="'calls' is also a column of X"):
        cw.RegressorChain(Ridge()).fit(X.assign(calls=RATE.astype("float32")), Y.assign(calls=RATE))
    lagged = X.assign(calls=Y.calls.shift(fill_value=0))
    model = cw.RegressorChain(Ridge(), cv=2).fit(lagged, Y)
    assert_array_equal(model.predict(lagged, Y[["calls"]])[:, 0], Y.calls)
    with pytest.raises(ValueError, match="'calls' is both a feature and a target"):
        model.predict(lagged, lagged.assign(visits=Y.visits))


def test_scores_match_targets_by_name():
    model = cw.RegressorChain(Ridge(), cv=2).fit(X, Y)
    scores, predictions = model.score_targets(X, Y), model.predict(X)
    pd.testing.assert_frame_equal(model.score_targets(X, Y.visits), scores[1:])
    assert cw.arrmse(Y.iloc[:, ::-1], predictions, Y) == pytest.approx(scores.rrmse.mean())
    assert cw.arrmse(Y[["visits"]], predictions, Y) == pytest.approx(scores.rrmse["visits"])
    with pytest.raises(ValueError, match="Did you mean 'calls'"):
        model.score(X, Y.rename(columns={"calls": "cals"}))


def test_a_saved_model_keeps_its_parameters_ranges_and_promises(tmp_path):
    data, targets = X.assign(years=np.log(X.years)), Y.set_axis([7, 8], axis=1)
    base = {8: links("poisson", offset="years")}
    model = cw.RegressorChain(base, [8, 7], "true", 3, bounds=(0, None)).fit(data, targets)
    model.save(tmp_path / "chain.json")
    loaded = cw.load(tmp_path / "chain.json")
    for copy in (loaded, clone(loaded).fit(data, targets)):
        assert_array_equal(copy.sample(data, 3, {8: 20}), model.sample(data, 3, {8: 20}))
        pd.testing.assert_frame_equal(copy.explain(data[:1]), model.explain(data[:1]))


def test_kept_errors_do_not_give_the_targets_back():
    targets = pd.DataFrame({"rate": RATE})
    kept = cw.MultiTargetRegressor(Ridge()).fit(X, targets)._errors
    assert np.isclose(kept.predictions + kept.errors, RATE.to_numpy(), rtol=1e-9).sum() == 0


@pytest.mark.parametrize("options", [{}, {"total": 1}, {"total": 1, "bounds": (0.2, 0.45)}])
@pytest.mark.parametrize("loss", ["quadratic", "poisson"])
def test_sql_predicts_the_same(options, loss):
    import duckdb

    parts = Y.assign(other=30) + 1
    base = links(loss, offset="b") if not options else links(loss)
    model = cw.EnsembleRegressorChain(base, 2, cv=2, **options)
    model.fit(X, parts.div(parts.sum(axis=1), axis=0))
    query = f"select {model.to_sql('duckdb', score='visits')} from data"
    found = duckdb.connect().register("data", X).sql(query).fetchall()
    assert_allclose(np.ravel(found), model.predict(X)[:, 1], atol=1e-9)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
@pytest.mark.parametrize("inputs", ["cv", "true"])
def test_every_target_is_proportional_to_the_exposure(loss, inputs):
    exposed = X.index > 4
    data, targets = X.assign(years=X.years * exposed), Y.mul(exposed, axis=0)
    model = cw.RegressorChain(links(loss, exposure="years"), inputs=inputs, cv=3).fit(data, targets)
    rates = model.predict(X.assign(years=1))
    assert_allclose(model.predict(data), rates * data[["years"]].to_numpy())
    assert np.abs(np.log(rates[:, 1] / RATE)).mean() < 0.15
    calls, visits = np.random.default_rng(0).poisson(np.outer([3, 1], RATE * data.years))
    ends = model.predict_interval(data, known={"calls": calls})[:, 1]
    assert_array_equal(ends[:5], 0)
    # Where 0 is likely, no count lies below the interval.
    assert 0.88 < pd.Series(visits).between(*ends.T).mean() < 0.98
    assert list(model.get_feature_importance(data).index) == ["a", "b"]


def test_what_links_are_told_holds_for_the_whole_chain():
    random = np.random.default_rng(0)
    data = X.assign(
        fuel=random.choice(["diesel", "petrol"], 300),
        treated=random.integers(0, 2, 300),
        score=np.where(X.index % 9, random.random(300), -999),
    )
    first = np.sin(5 * X.a) + X.b + (data.fuel == "diesel") + data.treated + (data.score < 0)
    targets = pd.DataFrame({"first": first, "second": (first - 2) ** 2 + 2 * first})
    told = cw.CWBoostRegressor(
        terms={"first": cw.BaselearnerPolynomial(2)},
        fixed={"fuel": {"diesel": 0.25, "petrol": 0}},
        mandatory=["treated"],
        special={"score": [-999]},
        exclude_interactions=["b"],
    )
    model = cw.RegressorChain(told, cv=3).fit(data, targets + random.normal(0, 0.1, (300, 2)))

    def change(name, before, after):
        low, high = (model.predict(data.assign(**{name: value})) for value in (before, after))
        return high - low

    assert_allclose(change("fuel", "petrol", "diesel"), 0.25)
    assert np.ptp(change("b", 0.1, 0.9), axis=0).max() < 1e-9
    assert change("score", 0.5, -999)[:, 0].mean() == pytest.approx(1, abs=0.2)
    own = model.link("second").model_.effect("treated", [0, 1])
    assert_allclose(change("treated", 0, 1)[:, 1].mean(), np.diff(own)[0], rtol=0.2)
    assert_allclose(model.explain(data[:1]).sum(), model.predict(data[:1])[0])


@pytest.mark.parametrize(("targets", "chains"), [(3, 6), (60, 10), (100, 6), (400, 3)])
def test_many_targets_get_fewer_chains(targets, chains):
    graph = cw.EnsembleRegressorChain()._arrange(range(targets), np.random.default_rng(0))
    assert len(graph.outputs) == chains * targets


def test_a_wrapped_estimator_stays_proportional_to_its_exposure():
    model = cw.RegressorChain(make_pipeline(links("poisson", exposure="years")), cv=2).fit(X, Y)
    assert_allclose(model.predict(X.assign(years=2)), 2 * model.predict(X.assign(years=1)))
