"""Awkward inputs for the multi-target models and CompboostRegressor."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from cwboost import (
    BaselearnerPolynomial,
    CompboostRegressor,
    CWBoostRegressor,
    DataWarning,
    EnsembleRegressorChain,
    MultiTargetRegressor,
    RegressorChain,
    StackedRegressor,
    arrmse,
    boost_linear,
    boost_splines,
)

MAIN_EFFECTS = CWBoostRegressor(interactions=0)
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.random((80, 2)), columns=["a", "b"])
Y = pd.DataFrame({"u": np.sin(6 * X.a), "v": np.sin(6 * X.a) + X.b}) + rng.normal(0, 0.1, (80, 2))


def chain(**options):
    return RegressorChain(MAIN_EFFECTS, **options)


@pytest.mark.filterwarnings("ignore::cwboost.DataWarning")
@parametrize_with_checks(
    [
        MultiTargetRegressor(MAIN_EFFECTS),
        RegressorChain(MAIN_EFFECTS, cv=3),
        EnsembleRegressorChain(MAIN_EFFECTS, n_chains=2, cv=3),
        StackedRegressor(Ridge(), cv=2),
        CompboostRegressor(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": ["u", "vv"]}, "Did you mean 'v'"),
        ({"order": ["u"]}, "each of 'u', 'v' once"),
        ({"order": [0, 0]}, "each of 'u', 'v' once"),
        ({"order": [0, 2]}, "from 0 to 1"),
        ({"order": "randon"}, "Did you mean 'random'"),
        ({"inputs": "truth"}, "Did you mean 'true'"),
        ({"cv": None}, "needs folds"),
        ({"cv": 1}, "cv must be from 2"),
        ({"cv": ShuffleSplit(3)}, "ShuffleSplit is no partition"),
        ({"cv": TimeSeriesSplit(3)}, "TimeSeriesSplit is no partition"),
        ({"cv": RepeatedKFold()}, "RepeatedKFold is no partition"),
        ({"cv": [(np.arange(80), np.arange(80))]}, "a row in both parts"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        chain(**options).fit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y.assign(v=np.nan)), "'v' is missing .* in every row"),
        ((X, Y.assign(v=Y.v.mask(Y.index == 7, np.inf))), "'v' is infinite .* row 7"),
        ((X, Y.assign(v="text")), "'v' must hold numbers"),
        ((X, Y[:50]), "80 and 50"),
        ((X, Y[["u", "u"]]), "duplicate"),
        ((X, Y[[]]), "no columns"),
        ((X.join(Y.v), Y), "'v' is also a column of X"),
        ((X.assign(b=np.inf), Y), "'b' holds infinity"),
        ((X, Y, -X.a), "negative"),
        ((X, Y, None, np.arange(80) % 5), "one of the groups in both parts"),
        ((X, Y.assign(u=Y.u[:10])), "no training row with a value of 'u'|no split with both"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored by KFold")
def test_bad_data_leaves_the_earlier_fit(arguments, message):
    model = chain(cv=KFold(4)).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert_array_equal(model.predict(X), before)


def test_classifier_is_refused():
    with pytest.raises(TypeError, match="must be a scikit-learn regressor"):
        StackedRegressor(LogisticRegression()).fit(X, Y)


def test_bad_known():
    model = chain().fit(X, Y)
    for known, message in [
        (Y.rename(columns={"u": "U"}), "Did you mean 'u'"),
        (Y[:5], "80 and 5"),
        (Y.to_numpy()[:, :1], "each of 2 targets"),
        (Y * np.inf, "infinite"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(X, known=known)
    with pytest.warns(DataWarning, match="index of known"):
        model.predict(X, known=Y[::-1])
    with pytest.raises(ValueError, match="cv=None"):
        MultiTargetRegressor(Ridge(), cv=None).fit(X, Y).predict(X, known=Y)


@pytest.mark.parametrize("base", [MAIN_EFFECTS, CompboostRegressor(iterations=10)])
def test_one_warning_for_each_call(base):
    data = X.assign(flat=1, kind=["p", "q"] * 39 + ["p", "rare"])
    with pytest.warns(DataWarning) as caught:
        model = EnsembleRegressorChain(base, cv=3, n_jobs=2).fit(data, Y[::-1])
    with pytest.warns(DataWarning) as later:
        model.predict(data.assign(kind="new"))
    for (warning,), words in [(caught, ["'flat'", "index of Y"]), (later, ["'new'"])]:
        assert [str(warning.message).count(word) for word in words] == [1] * len(words)
        assert "rare" not in str(warning.message)
        assert warning.filename == __file__


@pytest.mark.parametrize("base", [MAIN_EFFECTS, CompboostRegressor(iterations=10)])
def test_constant_target_is_predicted_without_a_warning(base):
    assert_allclose(RegressorChain(base, cv=2).fit(X, Y.assign(u=3.0)).predict(X)[:, 0], 3)


def test_columns_of_new_data():
    model = chain().fit(X, Y)
    expected = model.predict(X)
    whole = X.assign(u=np.nan, v=None)[["u", "a", "v", "b"]]
    assert_array_equal(model.predict(whole), expected)
    assert_array_equal(model.predict(whole, known=whole), expected)
    assert model.predict(X[:0], known=Y[:0]).shape == (0, 2)
    for wrong in (X[["b", "a"]], X[["a"]], X.assign(extra=1)):
        with pytest.raises(ValueError, match="feature names"):
            model.predict(wrong)


@pytest.mark.parametrize("base", [MAIN_EFFECTS, Ridge()])
@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: frame.set_axis([0, 1], axis=1),
        lambda frame: frame.astype("Float64"),
        lambda frame: frame.set_axis([0] * len(frame)),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
    ],
    ids=["polars", "names that collide", "nullable", "repeated index", "array", "list"],
)
def test_containers(base, convert):
    gappy = Y.mask(Y > 1.2)
    expected = RegressorChain(base).fit(X, gappy).predict(X, known=gappy)
    model = RegressorChain(base).fit(convert(X), convert(gappy))
    assert_allclose(model.predict(convert(X), known=convert(gappy)), expected, atol=1e-12)


def test_whole_number_names_are_names():
    targets = Y.set_axis([1, 0], axis=1)
    model = chain(order=[1, 0]).fit(X.set_axis([5, 6], axis=1), targets)
    assert model.target_names_[model.order_[0]] == "1"
    with pytest.raises(ValueError, match="lacks the columns"):
        model.predict(X.set_axis([5, 7], axis=1))
    assert_array_equal(
        model.predict(X.set_axis([5, 6], axis=1).iloc[:, ::-1]),
        model.predict(X.set_axis([5, 6], axis=1)),
    )


def test_masked_targets_are_missing():
    masked = np.ma.masked_greater(Y.to_numpy(), 1.2)
    expected = chain().fit(X, Y.mask(Y > 1.2)).predict(X)
    assert_array_equal(chain().fit(X, masked).predict(X), expected)


def test_offset_counted_from_the_end_stays_in_x():
    features = np.column_stack([X, np.log(1 + 9 * X.b)])
    counts = rng.poisson(np.exp(Y.to_numpy() + features[:, 2:]))
    base = CWBoostRegressor("poisson", interactions=0, offset=-1)
    model = RegressorChain(base).fit(features, counts)
    assert [link.model_.additive.outcome.offset for link in model.estimators_] == ["x2", "x2"]
    first = model.estimators_[0].predict(features)
    second = model.estimators_[1].predict(np.column_stack([features, first / (1 + 9 * X.b)]))
    assert_allclose(model.predict(features), np.column_stack([first, second]))


@pytest.mark.parametrize("base", [MAIN_EFFECTS, Ridge()])
def test_rows_of_weight_zero_are_dropped(base):
    kept = X.index % 4 > 0
    spoilt = RegressorChain(base).fit(X.where(X.a.notna() & kept, np.inf), Y, kept * 1.0)
    dropped = RegressorChain(base).fit(X[kept], Y[kept])
    assert_allclose(spoilt.predict(X, known=Y.u), dropped.predict(X, known=Y.u), atol=1e-12)


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-12, 0), (1, 1e9)])
def test_predictions_follow_the_targets_scale(scale, shift):
    moved = Y * scale + shift
    predictions = chain().fit(X, moved).predict(X, known=moved.u)
    expected = chain().fit(X, Y).predict(X, known=Y.u)
    assert_allclose((predictions - shift) / scale, expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore::cwboost.DataWarning")
@pytest.mark.parametrize("base", [None, CompboostRegressor()])
def test_very_few_rows(base):
    assert_allclose(StackedRegressor(base).fit(X[:1], Y[:1]).predict(X[:1]), Y[:1])
    assert np.isfinite(StackedRegressor(base).fit(X[:5], Y[:5]).predict(X, known=Y.u)).all()
    lone = RegressorChain(base).fit(X, Y.assign(u=Y.u[:1]))
    assert_allclose(lone.predict(X)[:, 0], Y.u[0])


def test_arrmse_refuses_gaps_and_tells_of_constant_targets():
    with pytest.raises(ValueError, match="Y_pred is missing"):
        arrmse(Y, Y.mask(Y > 1), Y)
    assert arrmse(Y, Y[["v", "u"]], Y.to_numpy()) == 0
    flat = Y.assign(v=0.1)
    with pytest.warns(DataWarning, match="leaves out 'v'"):
        assert arrmse(flat, flat * 0 + flat.mean(), flat) == pytest.approx(1)


@pytest.mark.parametrize("as_array", [False, True])
def test_dask_collections_reach_the_estimator(as_array):
    gappy = Y.mask(Y > 1.2)
    features, targets = (dd.from_pandas(frame, npartitions=2) for frame in (X, gappy))
    if as_array:
        features, targets = (frame.to_dask_array(lengths=True) for frame in (features, targets))
    model = MultiTargetRegressor(MAIN_EFFECTS).fit(features, targets)
    predictions = model.predict(features).compute()
    assert_array_equal(predictions, model.predict(features.compute()))
    assert_allclose(model.target_means_, gappy.mean())
    assert arrmse(gappy, predictions, gappy) < 0.3


@pytest.mark.parametrize(
    "kind", [RegressorChain, EnsembleRegressorChain, StackedRegressor, CompboostRegressor]
)
def test_others_refuse_dask(kind):
    with pytest.raises(TypeError, match=f"{kind.__name__} cannot take Dask"):
        kind().fit(dd.from_pandas(X), dd.from_pandas(Y))


@pytest.mark.parametrize(
    ("learner", "boost"), [(None, boost_splines), (BaselearnerPolynomial(), boost_linear)]
)
def test_compboost_regressor_is_compboost(learner, boost):
    data = X.assign(y=pd.cut(X.b, 3, labels=["p", "q", "r"]), sample_weight=X.a**2)
    counts, weights = rng.poisson(np.exp(Y.v)), 0.5 + X.b
    regressor = CompboostRegressor(learner, "poisson", 0.1, 50).fit(data, counts, weights)
    model = boost(data.assign(n=counts, w=weights), "n", "poisson", 0.1, 50, weights="w")
    assert_allclose(regressor.predict(data), model.predict(data, type="response"), rtol=1e-10)
    assert regressor.model_.baselearner_names == model.baselearner_names
