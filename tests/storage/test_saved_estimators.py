"""A saved estimator comes back as that estimator, and a clone of it refits the same."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import cwboost as cw
from cwboost.storage.values import describe_value, restore_value
from support.entry_points import reloaded, signal

X, y, _ = signal(120)
X = X.assign(g=np.array(["u", "v", "w"])[np.arange(120) % 3], c=np.arange(120) * 7 % 24.0)
Y = pd.DataFrame({"y": y, "z": y * X.b})
SQUARED = (lambda y, f: (y - f) ** 2 / 2, lambda y, f: f - y, np.mean)
DESIGN = pd.DataFrame({"low": [1, 0, 0], "high": [0.0, 1, 1]}, ["u", "v", "w"])

ESTIMATORS = {
    "told everything": lambda: (
        cw.CWBoostRegressor(
            cw.LossTweedie(1.3),
            terms={"c": cw.BaselearnerPSpline(cyclic=(0, 24)), ("a", "c"): cw.BaselearnerTensor()},
            monotone={"b": 1},
            special={"a": [-999]},
            fixed={"g": {"u": 0.1, "v": 0, "w": 0}},
            exclude_interactions=["g", ("a", "b")],
            cv=model_selection.KFold(3, shuffle=True, random_state=1),
        ),
        np.exp(y),
    ),
    "a design": lambda: (cw.CWBoostRegressor(terms={"g": cw.BaselearnerDesign(DESIGN)}), y),
    "classes": lambda: (
        cw.CWBoostClassifier(
            class_weight={False: 1, True: 2},
            cv=model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        ),
        y > 0,
    ),
    "splits": lambda: (cw.CWBoostRegressor(cv=[(np.arange(80), np.arange(80, 120))]), y),
    "folds": lambda: (cw.CWBoostRegressor(cv=model_selection.PredefinedSplit(X.index % 3)), y),
    "greedy": lambda: (cw.CompboostRegressor(cw.BaselearnerPolynomial(2), "huber", 0.2, 9), y),
    "chain": lambda: (
        cw.RegressorChain(
            {"z": cw.CompboostRegressor(iterations=7)},
            order=[1, 0],
            bounds=(-1, None),
            cv=model_selection.KFold(2),
            inputs="true",
        ),
        Y,
    ),
    "distribution": lambda: (cw.CWBoostDistributionRegressor(features={"scale": ["a"]}), y),
    "survival": lambda: (
        cw.CWBoostSurvival(cw.LossCox(strata="g", ties="efron")),
        pd.DataFrame({"time": np.exp(-y), "event": X.index % 4 > 0}),
    ),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_it_predicts_and_refits_the_same(name):
    estimator, target = ESTIMATORS[name]()
    loaded = reloaded(reloaded(estimator.fit(X, target)))
    assert (type(loaded), repr(loaded)) == (type(estimator), repr(estimator))
    assert list(loaded.feature_names_in_) == list(X)
    calls = {"predict": (), "predict_proba": (), "predict_interval": (), "predict_survival": ([1],)}
    for method, arguments in calls.items():
        if hasattr(estimator, method):
            expected = getattr(estimator, method)(X, *arguments)
            for again in (loaded, clone(loaded).fit(X, target)):
                assert_array_equal(getattr(again, method)(X, *arguments), expected, strict=True)


@pytest.mark.parametrize(
    "value",
    [
        {("a", 1): [None, -np.inf, 2**70], 3: {"x"}, "z": frozenset([1.0])},
        (pd.Timestamp("2020-01-01 00:00:00.000000001"), pd.Timedelta(1), Decimal("0.10")),
        [datetime.date(2020, 2, 29), datetime.time(23, 59), True, 1, 1.0, "1"],
        np.array(["u", 1], object),
        pd.Series({"u": 0.5, "v": 0.25}),
        DESIGN,
    ],
    ids=type,
)
def test_a_parameter_keeps_its_type(value):
    assert repr(restore_value(describe_value(value, pytest.fail))) == repr(value)


def test_a_random_state_goes_on_where_it_stood():
    estimator = cw.CWBoostRegressor(random_state=np.random.RandomState(3)).fit(X, y)
    assert reloaded(estimator).random_state.random() == estimator.random_state.random()


class Halves(model_selection.KFold):
    pass


def test_a_parameter_that_is_code_is_named_and_the_fit_is_kept():
    estimator = cw.CWBoostRegressor(cv=Halves(2)).fit(X, y)
    with pytest.warns(cw.DataWarning, match="leaves out 'Halves'"):
        loaded = reloaded(estimator)
    assert_array_equal(loaded.predict(X), estimator.predict(X))
    with pytest.raises(ValueError, match="Halves, which a model file cannot hold"):
        clone(reloaded(loaded)).fit(X, y)
    assert_array_equal(loaded.set_params(cv=Halves(2)).fit(X, y).predict(X), estimator.predict(X))


def test_a_custom_loss_predicts_but_does_not_refit():
    loss = cw.LossCustom(*SQUARED, response=np.exp)
    estimator = cw.CompboostRegressor(loss=loss, iterations=5).fit(X, y)
    loaded = reloaded(estimator)
    assert_array_equal(loaded.predict(X), estimator.predict(X))
    with pytest.raises(ValueError, match="custom loss cannot be evaluated"):
        loaded.fit(X, y)


class Doubled(cw.CWBoostRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (cw.CWBoostRegressor, NotFittedError, "CWBoostRegressor"),
        (lambda: Doubled().fit(X, y), TypeError, "Doubled"),
        (lambda: cw.RegressorChain(Ridge()).fit(X[["a"]], Y), TypeError, "Ridge"),
    ],
)
def test_what_a_file_cannot_stand_for_is_refused(make, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        make().save(tmp_path / "model.json")
    with pytest.raises(error, match=cause):
        make().to_sql("duckdb")
    assert not list(tmp_path.iterdir())
