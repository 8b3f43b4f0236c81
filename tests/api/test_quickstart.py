"""The quick starts under their defaults."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit

import cwboost as cw


def simulate(rows=300, seed=0, noise=0.4):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((rows, 4)), columns=list("abcd"))
    truth = np.sin(6 * data.a) + data.b
    return data.assign(y=truth + rng.normal(0, noise, rows)), truth


@pytest.mark.parametrize("options", [{}, {"learning_rate": 0.3}, {"oob_fraction": 0.3}])
def test_a_classifier_is_fitted_in_full(options):
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    data["y"] = rng.random(2000) < expit(1.5 * data.a - data.b)
    coefficients = cw.boost_linear(data, "y", **options).get_coef()
    exact = LogisticRegression(C=1e6).fit(data[["a", "b"]], data.y).coef_[0]
    assert_allclose([coefficients[f"{x}_linear"][1] for x in "ab"], exact, rtol=0.2)


def test_the_stop_follows_the_signal_and_not_the_weights_unit():
    data, truth = simulate()
    model = cw.boost_splines(data, "y")
    longer = cw.boost_splines(data, "y", iterations=3000)
    best = min(np.var(longer.train(m).predict() - truth) for m in range(100, 3000, 100))
    assert np.var(model.predict() - truth) < 1.3 * best
    heavy = cw.boost_splines(data.assign(w=3000), "y", weights="w")
    assert_allclose(heavy.predict(), model.predict(), atol=1e-6)
    noises = np.random.default_rng(1).normal(size=(5, 300))
    assert (
        np.median([cw.boost_splines(data.assign(y=y), "y").predict().std() for y in noises]) < 0.07
    )


@pytest.mark.parametrize("rows", [2, 3, 7])
def test_a_tiny_table_is_fitted(rows):
    assert np.isfinite(cw.boost_splines(simulate(rows)[0], "y").predict()).all()


@pytest.mark.parametrize("options", [{}, {"oob_fraction": 0.3}])
def test_copies_and_groups_are_held_out_together(options):
    data = simulate(80, noise=1)[0]
    copies = pd.concat([data] * 4)
    settings = {"penalty": 2, "learning_rate": 0.2} | options
    with pytest.warns(cw.DataWarning, match="copies"):
        found = cw.boost_splines(copies, "y", **settings)
    grouped = cw.boost_splines(copies, "y", groups=copies.index, **settings)
    assert_array_equal(found.predict(data), grouped.predict(data))
    assert found.iteration < 300  # rows that leak lead to thousands


def test_held_out_rows_leave_a_model_that_trains_on_and_takes_the_users_groups():
    model = cw.boost_splines(simulate()[0], "y", learning_rate=0.3, oob_fraction=0.25)
    assert model.iteration < 400
    assert model.train(600).iteration == 600
    groups = np.arange(300) // 3
    kept = groups[model.training.retained]
    assert_array_equal(model.cross_validate(3, groups).risk, model.cross_validate(3, kept).risk)


def test_an_empty_row_is_neither_fitted_nor_predicted():
    data = simulate(60)[0]
    blank = cw.boost_linear(data.reindex([*range(30), -1, *range(30, 60)]), "y", offset="d")
    assert_array_equal(
        blank.predict(), np.insert(cw.boost_linear(data, "y", offset="d").predict(), 30, np.nan)
    )


def test_a_splitter_can_choose_the_stop():
    data, splitter = simulate(100)[0], TimeSeriesSplit(3)
    best = cw.boost_splines(data, "y", iterations=1000).cross_validate(splitter).best_iteration
    assert cw.boost_splines(data, "y", cv=splitter).iteration == best
    with pytest.raises(ValueError, match="cv has no use"):
        cw.boost_splines(data, "y", iterations=5, cv=splitter)


def test_no_class_is_held_out_whole():
    data = simulate(90)[0].assign(y=lambda d: np.r_[10:18, (2 * d.a[8:]).astype(int)])
    model = cw.boost_linear(data, "y", "multinomial", iterations=20, oob_fraction=0.4)
    assert len(model.classes) == 10


@pytest.mark.parametrize("start", [cw.boost_linear, cw.boost_splines, cw.boost_components])
def test_mandatory_features_are_a_line_or_a_factor_from_iteration_0(start):
    data = simulate()[0].assign(g=list("pqr") * 100)
    model = start(data, "y", mandatory=["g", "b"])
    design = np.c_[data.b, pd.get_dummies(data.g)].astype(float)
    assert_allclose(design.T @ (data.y - model.predict()), 0, atol=1e-8)
    assert_allclose(model.train(0).predict(), design @ np.linalg.lstsq(design, data.y)[0])


@pytest.mark.parametrize(("name", "message"), [("bb", "'b'"), ("y", "cannot be mandatory")])
def test_a_mandatory_name_must_be_a_feature(name, message):
    with pytest.raises(ValueError, match=message):
        cw.boost_linear(simulate()[0], "y", mandatory=[name])


def test_predictions_are_proportional_to_an_exposure():
    data = simulate()[0].assign(y=lambda d: np.random.default_rng(0).poisson(9 * d.d * np.exp(d.a)))
    model = cw.boost_linear(data, "y", "poisson", exposure="d")
    assert "d_linear" not in model.baselearner_names
    assert_allclose(model.predict(type="response"), 9 * data.d * np.exp(data.a), rtol=0.15)
