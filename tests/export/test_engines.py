"""What is exported predicts as the model does, in each real engine."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from numpy.testing import assert_allclose

import cwboost as cw
from format_1.write import FOLDER, new_rows
from support.entry_points import signal
from support.random_models import (
    GENERATORS,
    OUTCOMES,
    awkward_rows,
    largest_default_model,
    random_model,
)

pytestmark = pytest.mark.filterwarnings("ignore::cwboost.DataWarning")


def assert_agrees(engine, model, rows, type="response", expected=None, scores=None):
    expected = model.predict(rows, type) if expected is None else expected
    if scores is None and expected.ndim == 2:
        scores = list(
            model.additive.outcome.score_names if model.classes is None else model.classes
        )
    if scores is not None and engine.dialect != "onnx":  # which needs a query for each
        scores, expected = scores[1:2], expected[:, 1:2]
    found = engine.predict(model, rows, type, scores)
    if type == "class":
        assert list(map(str, found)) == list(map(str, expected))
    else:
        assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), max_examples=10)
@given(GENERATORS)
def test_any_model_on_awkward_rows(engine, rng):
    model = random_model(rng)
    types = ["link", "response", "class"][: 2 + (model.classes is not None)]
    assert_agrees(engine, model, awkward_rows(rng, model), str(rng.choice(types)))


@pytest.mark.parametrize("which", range(len(OUTCOMES)))
def test_every_link(engine, which):
    model = random_model(rng := np.random.default_rng(which), which)
    assert_agrees(engine, model, awkward_rows(rng, model))


def test_the_largest_default_model_is_within_the_limits(engine):
    rng = np.random.default_rng(0)
    model = largest_default_model(rng)
    assert_agrees(engine, model, awkward_rows(rng, model))


@pytest.mark.parametrize("name", ["every_term", "survival", "custom_loss"])
def test_models_of_the_first_release(engine, name):
    assert_agrees(engine, cw.load(FOLDER / f"{name}.json"), new_rows())


X, y, _ = signal(150)
X = X.assign(flag=X.index % 2 == 0, g=np.array(["u", "v", None])[X.index % 3])
y = y + X.flag + (X.g == "u") * X.a
GRADES = pd.cut(y, 3, labels=["low", "mid", "high"])
Y = pd.DataFrame({"y": np.exp(y), "z": np.exp(y * X.b), "a share": X.a})
Y = 4 * Y.div(Y.sum(axis=1), axis=0)


@pytest.fixture(scope="module")
def fitted():
    """By name: what is exported, its type, its scores, and what they should be."""
    classifier = cw.CWBoostClassifier().fit(X, GRADES)
    binary = cw.CWBoostClassifier(interactions=0).fit(X, pd.cut(y, 2, labels=["low", "high"]))
    ordinal = cw.boost_splines(X.assign(y=GRADES), "y", "ordinal", iterations=20)
    levels = [0.49, 0.5, 0.51]
    quantiles = cw.CWBoostRegressor(cw.LossQuantile(levels)).fit(X, y)
    banded = cw.CWBoostRegressor().fit(X, y).model_.banded({"a": [0.2, X.a[0] / 2 + 0.5]}, X)
    spread = cw.CWBoostDistributionRegressor().fit(X, y)
    links = {"z": cw.CWBoostRegressor("gamma"), "y": cw.CompboostRegressor(iterations=9)}
    chains = cw.EnsembleRegressorChain(links, n_chains=2, bounds=(0, None), total=4).fit(X, Y)
    return {
        "probabilities": (classifier, "response", classifier.classes_, classifier.predict_proba(X)),
        "second class": (binary, "response", None, binary.predict_proba(X)[:, 1]),
        "its log odds": (binary, "link", None, binary.decision_function(X)),
        "grades": (ordinal, "response", ordinal.classes, ordinal.predict(X, "response")),
        "grade": (ordinal, "class", None, None),
        "quantiles": (quantiles, "response", levels, quantiles.predict(X)),
        "banded": (banded, "link", None, None),
        "parameters": (spread, "response", spread.models_, spread.predict_params(X).to_numpy()),
        "chains": (chains, "response", Y, chains.predict(X)),
    }


def test_fitted_models_and_estimators(engine, fitted):
    for model, type, scores, expected in fitted.values():
        assert_agrees(engine, model, X, type, expected, None if scores is None else list(scores))


def test_a_missing_offset_gives_no_prediction(engine):
    data = X.assign(y=y > 1, shift=0.1)
    model = cw.boost_linear(data, "y", offset="shift", iterations=5)
    rows = data[:2].assign(shift=np.nan)
    assert np.isnan(engine.predict(model, rows)).all()
    assert all(label == "" or np.isnan(label) for label in engine.predict(model, rows, "class"))


def test_a_factor_of_many_levels(engine):
    data = pd.DataFrame({"g": [f"Unit {j % 1500}" for j in range(3000)], "y": np.arange(3000.0)})
    model = cw.Compboost(data.astype({"g": "category"}), "y")
    model.add_baselearner("g", "ridge", cw.BaselearnerCategorical(df=1000))
    assert_agrees(engine, model.train(1), data[::37].assign(g=lambda rows: rows.g.str.upper()))
