"""Features' effects through the links."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import cwboost as cw

KINDS = [cw.MultiTargetRegressor, cw.RegressorChain, cw.EnsembleRegressorChain, cw.StackedRegressor]
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.random((400, 4)), columns=["a", "b", "c", "noise"])
INDEX = X.a + 2 * X.b - 1.5
Y = pd.DataFrame({"index": INDEX, "wave": np.sin(3 * INDEX) * (1 + X.c), "own": X.c - 0.5})
Y += rng.normal(0, 0.05, Y.shape)
WITH_PAIRS = cw.CWBoostRegressor(interactions=[("index", "c"), ("a", "b"), ("index", "own")])


@pytest.fixture(scope="module")
def chain():
    return cw.RegressorChain(cv=4).fit(X, Y)


@pytest.mark.parametrize("kind", KINDS)
def test_explanations_add_up_to_the_prediction(kind):
    base = {cw.MultiTargetRegressor: None, cw.RegressorChain: cw.CompboostRegressor()}
    model = kind(base.get(kind, WITH_PAIRS), cv=3, bounds={"own": (-0.2, 0.2)}).fit(X, Y)
    for row in range(4):
        parts = model.explain(X.iloc[row, ::-1].to_dict())
        assert list(parts.index[:5]) == [*X, "intercept"]
        assert_allclose(parts.sum(), model.predict(X[row : row + 1])[0], atol=1e-10)
    each = [model.explain(X[row : row + 1]).iloc[:4].abs() for row in range(4)]
    assert_allclose(model.get_feature_importance(X[:4]), sum(each) / 4, atol=1e-12)


@pytest.mark.parametrize("kind", [cw.RegressorChain, cw.EnsembleRegressorChain])
def test_explanations_of_counts_add_up_to_the_score(kind):
    data, counts = (
        X.assign(e=X.noise),
        np.random.default_rng(1).poisson(np.exp(Y.add(X.noise + 2, axis=0))),
    )
    model = kind(cw.CWBoostRegressor("poisson", offset="e", interactions=0), cv=3).fit(data, counts)
    parts = model.explain(data[:1])
    assert list(parts.index) == [*X, "intercept", "offset"]
    assert_allclose(parts.loc["offset"], data.e[0])
    assert_allclose(parts.sum(), np.log(model.predict(data[:1])[0]))


def test_an_earlier_targets_share_goes_back_to_its_features(chain):
    assert chain.link("wave").model_.get_feature_importance().index[0] == "index"
    importance = chain.get_feature_importance(X)
    assert_allclose(importance["index"], [0.25, 0.5, 0, 0], atol=0.02)
    assert importance.wave.b > importance.wave.a > importance.wave.c > 5 * importance.wave.noise
    assert importance.own.drop("c").max() < 0.02


def test_a_linear_chain_is_explained_by_its_total_slopes():
    lines = cw.CompboostRegressor(cw.BaselearnerPolynomial(), learning_rate=0.3)
    model = cw.RegressorChain(lines, inputs="true", cv=None).fit(
        X, Y.assign(own=3 * Y["index"] + X.c)
    )
    slopes = np.diff(model.predict(pd.DataFrame(np.tri(5, 4, -1), columns=X.columns)), axis=0)
    assert_allclose(model.explain(X[:1])[:4], slopes * (X - X.mean())[:1].T.to_numpy(), atol=1e-9)


def test_total_and_direct_effects():
    model = cw.RegressorChain(LinearRegression(), inputs="true").fit(
        X, Y.assign(own=3 * Y["index"] - X.a)
    )
    effect = model.effect("a", X)
    slopes = effect.apply(lambda values: np.polyfit(effect.index, values, 1)[0])
    assert_allclose([slopes["total", "own"], slopes["direct", "own"]], [2, -1], atol=0.05)
    assert_allclose(effect.mean(), 0, atol=1e-12)
    with pytest.raises(TypeError, match="LinearRegression cannot split"):
        model.explain(X[:1])


@pytest.mark.parametrize("name", ["a", r"$\kind$", "day"])
def test_plot_draws_both_effects_as_plain_text(name):
    data = X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X.c * 300, "D"))
    data[r"$\kind$"] = np.where(X.b > 0.5, r"$\high$", "low")
    targets = Y.set_axis([r"$\u$", "_v", "w"], axis=1)
    model = cw.RegressorChain(cw.CWBoostRegressor(interactions=0), cv=2).fit(data, targets)
    ax = model.plot(name, data, ["_v", 0])
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == name
    assert [t.get_text() for t in ax.get_legend().get_texts()] == ["_v", r"$\u$", "Total", "Direct"]
    assert_allclose(ax.lines[0].get_ydata(), model.effect(name, data)["total", "_v"])


def test_links_by_target(chain):
    assert chain.link("own") is chain.link(-1) is chain.estimators_[2]
    ensemble = cw.EnsembleRegressorChain(LinearRegression(), 4, cv=2).fit(X, Y)
    assert len(ensemble.link("own")) == 4
    with pytest.raises(ValueError, match="Did you mean 'wave'"):
        chain.link("Wave")
    with pytest.raises(ValueError, match="Unknown feature 'index'"):
        chain.plot("index", X)
