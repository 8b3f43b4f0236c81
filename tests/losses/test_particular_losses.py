"""What is particular to each loss."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import mean_pinball_loss

import cwboost as cw
from cwboost import _core
from cwboost.losses.residual import LossLogQuadratic
from support.loss_cases import CASES, GRID, NOISY, NONE, SIGNAL, N, X


@pytest.mark.parametrize("name", ["gamma", "negative_binomial"])
def test_dispersion_is_estimated(name):
    model = cw.boost_splines(*CASES[name].frame(), name, 0.1, 150, df=4)
    assert model.dispersion == pytest.approx(5, rel=0.25)


@pytest.mark.parametrize("loss", [cw.LossAbsolute(), cw.LossHuber()], ids=repr)
@pytest.mark.parametrize("outliers", [1, 20])
def test_robust_losses_ignore_huge_outliers(loss, outliers):
    y = np.where(np.arange(N) < outliers, 1e9, NOISY)
    model = cw.boost_splines(X.assign(y=y), "y", loss, 0.1, 150, df=5)
    assert np.abs(model.predict() - SIGNAL).mean() < 0.07


@pytest.mark.parametrize(("level", "common"), [(0.5, 0.9), (0.9, 0.5), (0.98, 0.08)])
def test_quantiles_of_a_target_that_is_mostly_zeros(level, common):
    rng = np.random.default_rng(2)
    a = rng.random(4000)
    y = (rng.random(4000) < np.where(a > 0.85, common, 0.005)) * rng.uniform(2, 4, 4000)
    assert np.quantile(y, level) == 0
    data = pd.DataFrame({"a": a, "y": y})
    model = cw.boost_splines(data, "y", cw.LossQuantile(level), 0.3, 1000, penalty=2)
    best = mean_pinball_loss(y, (a > 0.85) * (4 - 2 * (1 - level) / common), alpha=level)
    start, end = model.get_inbag_risk()[[0, -1]]
    assert start - end > 0.85 * (start - best)
    assert np.abs(model.predict()[a < 0.7]).mean() < 0.03


def test_survival_curves_of_exponential_lifetimes():
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, 4000)
    life, leaving = rng.exponential(np.exp(-x)), rng.exponential(3, 4000)
    time = np.ceil(50 * np.minimum(life, leaving)) / 50  # with many ties
    data = pd.DataFrame({"x": x, "time": time, "event": life <= leaving})
    model = cw.boost_linear(data, ("time", "event"), "cox", 0.3, 100)
    new, times = pd.DataFrame({"x": [-0.5, 0.5]}), [0, 0.5, 1, 2]
    truth = np.exp(-np.outer(np.exp(new.x), times))
    np.testing.assert_allclose(model.predict_survival(new, times), truth, atol=0.025)


@pytest.mark.parametrize("offset", [-800, 800])
def test_a_common_offset_does_not_change_survival(offset):
    data, target = CASES["cox"].frame()
    data = data.assign(offset=offset)
    shifted = cw.boost_linear(data, target, "cox", offset="offset")
    plain = cw.boost_linear(data.drop(columns="offset"), target, "cox")
    curves = (model.predict_survival(data, [0, 5, 20]) for model in (shifted, plain))
    np.testing.assert_allclose(*curves, atol=1e-9)


def test_cox_stays_exact_when_scores_are_far_apart():
    y = np.column_stack([np.arange(N), np.ones(N)])
    scores = -5.0 * np.arange(N)
    risk, descent, _ = (
        cw.LossCox().engine(None, "auto").evaluate(_core.Targets(y, NONE), scores[:, None])
    )
    assert risk == pytest.approx(sum(special.logsumexp(scores[i:]) - scores[i] for i in range(N)))
    np.testing.assert_allclose(descent[10:-10], 0, atol=1e-12)


def test_curves_as_targets_recover_the_surface():
    grid = np.linspace(0, 1, 40) ** 2
    truth = np.outer(np.sin(6 * X.a), np.cos(4 * grid)) + np.outer(X.b, grid) + grid**2
    curves = pd.DataFrame(truth + np.random.default_rng(4).normal(0, 0.5, truth.shape))
    curves = curves.add_prefix("t")
    model = cw.boost_splines(X.join(curves), list(curves), cw.LossFunctional(grid), 0.1, 100, df=5)
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 0.08
    integrated = 0.5 * np.trapezoid((curves - model.predict()) ** 2, grid).mean()
    assert model.get_inbag_risk()[-1] == pytest.approx(integrated, rel=1e-9)
    terms = model.predict_terms(X)
    np.testing.assert_allclose(terms["t5"].sum(axis=1), model.predict(X)[:, 5], atol=1e-12)


def test_curves_on_a_grid_that_is_dense_where_they_move():
    minutes = np.r_[0, np.geomspace(1, 3000, 17)]
    truth = np.outer(1 + X.a, np.exp(-minutes / 200) - np.exp(-minutes / 5))
    curves = pd.DataFrame(truth + np.random.default_rng(4).normal(0, 0.01, truth.shape))
    data = X.join(curves.add_prefix("t"))
    model = cw.boost_linear(data, list(data)[3:], cw.LossFunctional(minutes), 0.3, 100)
    assert np.abs(model.predict() - truth).max() < 0.1


def test_late_entry_keeps_its_digits_when_the_late_rows_dwarf_the_early_ones():
    y = np.array([[1, 1, 0], [2, 1, 0], [4, 1, 3], [5, 1, 3]], float)
    scores = np.array([[0], [0], [60], [60]], float)
    risk, descent, _ = cw.LossCox().engine(None, "auto").evaluate(_core.Targets(y, NONE), scores)
    assert risk == pytest.approx(2 * np.log(2))
    np.testing.assert_allclose(descent.ravel(), [0.5, -0.5, 0.5, -0.5])


def test_grades_follow_their_categories():
    names = np.array(["low", "mid", "high"])[CASES["ordinal"].y]
    grades = pd.Categorical(names, ["none", "low", "mid", "high"])
    model = cw.boost_splines(X.assign(y=grades), "y", "ordinal", iterations=30)
    numbered = cw.boost_splines(*CASES["ordinal"].frame(), "ordinal", iterations=30)
    assert model.classes.tolist() == ["low", "mid", "high"]
    np.testing.assert_array_equal(model.predict(X, "response"), numbered.predict(X, "response"))
    with pytest.warns(cw.DataWarning, match="in the order 'high', 'low', 'mid'"):
        cw.Compboost(X.assign(y=pd.Categorical(names)), "y", "ordinal")


def test_a_grade_without_training_rows_gets_no_probability():
    targets = _core.Targets(np.array([[0], [1], [2], [3], [4]], float), np.array([0, 1, 0, 3, 0.0]))
    thresholds = _core.ordinal_loss(5).baseline(targets, np.zeros((5, 1)))
    shares = cw.LossOrdinal().link_at(thresholds).inverse(np.zeros(1))
    np.testing.assert_allclose(shares, [[0, 0.25, 0, 0.75, 0]], atol=1e-12)


def test_a_log_link_stops_at_twice_the_highest_target():
    model = cw.boost_linear(X.assign(y=np.exp(3 * X.a)), "y", LossLogQuadratic(), 0.3, 200)
    means = model.predict(X[:2].assign(a=[0.5, 400]), "response")
    np.testing.assert_allclose(means, [np.exp(1.5), 2 * np.exp(3 * X.a.max())], rtol=1e-3)


def test_the_positive_class_can_be_chosen():
    data = X.assign(y=np.where(CASES["binomial"].y, "case", "control"))
    last, chosen = (
        cw.boost_linear(data, "y", cw.LossBinomial(positive), iterations=20)
        for positive in (None, "case")
    )
    np.testing.assert_allclose(chosen.predict(), -last.predict(), atol=1e-12)
    np.testing.assert_array_equal(chosen.predict(type="class"), last.predict(type="class"))


def test_a_coarse_grid_needs_no_fewer_knots():
    data = X.assign(u=NOISY, v=-NOISY)
    curves = cw.boost_splines(data, ["u", "v"], cw.LossFunctional([0, 1])).predict()
    np.testing.assert_allclose(curves[:, 0], cw.boost_splines(X.assign(u=NOISY), "u").predict())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cw.LossQuantile(1), "quantile must be above 0 and below 1"),
        (lambda: cw.LossExpectile(0), "expectile must be above 0"),
        (lambda: cw.LossHuber(-1), "delta must be above 0"),
        (lambda: cw.LossTweedie(2), "power must be above 1 and below 2"),
        (lambda: cw.LossFunctional([0, 2, 1]), "1.0 follows 2.0"),
        (lambda: cw.Compboost(X, ["a", "b"], cw.LossFunctional(GRID)), "9 points.* 2 columns"),
        (lambda: cw.Compboost(X, ["a", "b"], "functional"), "needs its grid"),
        (lambda: cw.Compboost(X, "a", "cox"), "needs target="),
        (lambda: cw.Compboost(X.assign(e=0), ["a", "e"], "cox"), "censored"),
        (lambda: cw.Compboost(X, ["a", "b"]), 'needs a loss: "cox"'),
        (lambda: cw.LossQuantile([0.9, 0.1]), "rising levels"),
        (lambda: cw.LossCox(ties="exact"), "Unknown ties"),
        (lambda: cw.LossAFT("weibul"), "Did you mean 'weibull'"),
        (lambda: cw.Compboost(X.assign(e=1), ["a", "e"], cw.LossCox("sight")), "strata column"),
        (lambda: cw.Compboost(X.assign(t=0, e=1), ["t", "e"], "aft"), "zero or negative.* row 0"),
        (lambda: cw.Compboost(X.assign(e=1), ["e", "a"], "cox"), "Put the event last"),
        (lambda: cw.Compboost(X.assign(y=["u", "v"] * 200), "y", "ordinal"), "has no order"),
        (lambda: cw.Compboost(X.assign(y=X.a > 0.5), "y", cw.LossBinomial("x")), "none of the"),
        (lambda: cw.Compboost(X.assign(y=2 * X.a), "y", "binomial"), "not from 0 to 1"),
        (lambda: cw.Compboost(X.assign(y=0), "y", "tweedie"), "all zeros"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
