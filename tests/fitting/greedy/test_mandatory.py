"""Mandatory terms stand at their joint penalised optimum, always and under every loss."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from scipy.special import expit, softmax
from sklearn.linear_model import QuantileRegressor

import cwboost as cw
from cwboost import BaselearnerCategorical as Ridge
from cwboost import BaselearnerPolynomial as Line
from cwboost import BaselearnerPSpline as Spline
from support import dense_reference as dense

N = 900
RNG = np.random.default_rng(7)
YEAR = RNG.uniform(1990, 2020, N)
X = pd.DataFrame({"year": YEAR, "square": YEAR**2, "dose": (YEAR - 2005) / 15 + RNG.normal(size=N)})
X = X.assign(other=X.dose + RNG.normal(size=N), w=RNG.integers(1, 4, N))
X["site"] = pd.Categorical(RNG.integers(0, 6, N))
X["unit"] = pd.Categorical(np.arange(N) % 450)
SIGNAL = (0.4 * X.dose - ((YEAR - 2005) / 15) ** 2 + 0.3 * X.other).to_numpy()
NOISE = RNG.normal(size=N)
#: A target, and the negative gradient at the scores, up to a factor.
LOSSES = {
    "quadratic": (SIGNAL + NOISE, lambda y, f: y - f),
    "poisson": (RNG.poisson(30 * np.exp(SIGNAL)), lambda y, f: y - np.exp(f)),
    "binomial": (1 * (RNG.random(N) < expit(SIGNAL - 1)), lambda y, f: y - expit(f)),
    "gamma": (RNG.gamma(3, np.exp(SIGNAL)), lambda y, f: y / np.exp(f) - 1),
    "multinomial": (
        np.digitize(SIGNAL + NOISE, [-1, 0]),
        lambda y, f: np.eye(3)[y] - softmax(f, 1),
    ),
}


def model_of(y, loss, mandatory, **options):
    model = cw.Compboost(X.assign(y=y), "y", loss, 0.1, **options)
    for name, learner in mandatory.items():
        model.add_baselearner(name, "held", learner, mandatory=True)
    model.add_baselearner("other", "line", Line())
    return model


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("iteration", [0, 25])
def test_collinear_lines_and_a_factor_leave_no_gradient(loss, iteration):
    y, gradient = LOSSES[loss]
    lines = dict.fromkeys(["year", "square", "dose", "site"], Line())
    model = model_of(y, loss, lines, weights="w").train(25).train(iteration)
    root = np.sqrt(X.w.to_numpy())[:, None]
    design = np.c_[np.vander(YEAR - 2005, 3), X.dose, pd.get_dummies(X.site, drop_first=True)]
    residuals = root * gradient(y, model.predict()).reshape(N, -1)
    explained = np.linalg.qr(root * design)[0].T @ residuals
    assert np.linalg.norm(explained) < 2e-4 * np.linalg.norm(residuals)
    assert model.get_selected_baselearner() == ["other_line"] * iteration


@pytest.mark.parametrize("loss", ["quadratic", "poisson", "binomial"])
@pytest.mark.parametrize("factor", ["site", "unit"])
@pytest.mark.parametrize("pooled", [False, True])
def test_a_ridge_keeps_its_penalty_beside_a_free_intercept(loss, factor, pooled):
    y, gradient = LOSSES[loss]
    learners = {factor: Ridge(None, 3, intercept=pooled), "dose": Line(intercept=False)}
    model = model_of(y, loss, learners).train(15)
    residuals = gradient(y, model.predict())
    by_level = np.bincount(X[factor].cat.codes, residuals)
    assert_allclose(by_level, 3 * model.get_coef()[f"{factor}_held"], atol=0.02)
    assert_allclose([residuals.mean(), np.mean(residuals * X.dose)], 0, atol=1e-3)


def test_a_splines_degrees_of_freedom_do_not_depend_on_the_size_of_the_counts():
    y = LOSSES["poisson"][0]
    small, large = (model_of(k * y, "poisson", {"year": Spline(df=3)}).predict() for k in (1, 1000))
    assert_allclose(large - small, np.log(1000), atol=1e-4)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_curve_is_the_constrained_optimum_given_the_rest(direction):
    y = LOSSES["quadratic"][0]
    curve = Spline(n_knots=6, penalty=5, monotone=direction)
    model = model_of(y, "quadratic", {"dose": Line(), "year": curve}).train(60)
    rest = model.predict_terms(X)["other"].to_numpy()
    rises = np.tri(10)
    basis = dense.spline(YEAR, 6, 3, 2)[0] @ rises
    roughness = np.sqrt(5) * np.diff(rises, 2, axis=0)
    stacked = np.block([[basis, np.c_[X.dose]], [roughness, np.zeros((8, 1))]])
    bounds = np.r_[-np.inf, np.zeros(9), -np.inf], np.inf
    best = lsq_linear(direction * stacked, np.r_[y - rest, np.zeros(8)], bounds, "bvls").x
    assert_allclose(model.predict() - rest, direction * stacked[:N] @ best, atol=1e-5)


def test_a_quantile_is_fitted_from_iteration_0():
    y = LOSSES["quadratic"][0]
    model = model_of(y, cw.LossQuantile(0.9), {"dose": Line()})
    exact = QuantileRegressor(quantile=0.9, alpha=0).fit(X[["dose"]], y).predict(X[["dose"]])
    assert_allclose(model.predict(), exact, atol=0.08)


def test_iteration_0_is_logged_and_counts_towards_importance(tmp_path):
    y = LOSSES["quadratic"][0]
    model = model_of(y, "quadratic", {"dose": Line(), "site": Ridge()})
    model.add_logger("again", cw.LoggerOobRisk(X.assign(y=y)))
    risk = model.train(10).get_inbag_risk()
    assert_allclose(model.snapshot.history.logs["again"], risk)
    assert model.get_feature_importance().sum() == pytest.approx(y.var() / 2 - risk[-1])
    model.save(tmp_path / "model")
    assert_allclose(cw.load(tmp_path / "model").train(0).predict(X), model.train(0).predict())
