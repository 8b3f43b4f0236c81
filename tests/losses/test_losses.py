"""What every loss must do, and then what is particular to each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.metrics import mean_pinball_loss

import cwboost as cw
from cwboost import _core
from cwboost.data.table import Table
from cwboost.losses.families import FAMILIES, LossParameter
from cwboost.losses.lookup import BY_NAME
from cwboost.losses.residual import LossLogQuadratic
from cwboost.model.outcome import learn_outcome

N = 400
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((N, 3)), columns=list("abc"))
SIGNAL = (np.sin(6 * X.a) + X.b).to_numpy()
NOISY = SIGNAL + RNG.normal(0, 0.2, N)
MEAN = np.exp(SIGNAL + 1)
WEIGHTS = RNG.integers(1, 4, N).astype(float)
GRID = np.linspace(0, 2, 9)
NONE = np.empty(0)
SITES = np.arange(N) % 3
EXACTLY = {"method": "Nelder-Mead", "tol": 1e-10}
LEVELS = np.array([0.2, 0.5, 0.9])


@dataclass
class Case:
    loss: object
    y: np.ndarray
    #: Each row's loss at scores f, written independently of the engine.
    formula: object
    invalid: float = np.inf
    #: How scores answer y·c: they "scale" by c, or "shift" by log c.
    rescaling: str | None = None
    #: The dispersion, δ or ramp at which `formula` holds.
    state: float | None = None

    def frame(self, factor=1):
        targets = pd.DataFrame(factor * self.y).add_prefix("y")
        sites = dict.fromkeys(self.loss.columns, SITES)
        return X.join(targets).assign(**sites), list(targets)

    def engine(self, weights=NONE):
        data, target = self.frame()
        outcome, observed = learn_outcome(Table(data), dict(data[target]), self.loss, weights, None)
        return outcome.loss.engine(outcome.classes, "fixed"), observed.engine()


def cox(y, f):
    at_risk = y[None, :, 0] >= y[:, None, 0]
    return y[:, 1] * (np.log(at_risk @ (WEIGHTS * np.exp(f))) - f)


def efron(y, f):
    """With late entry and strata, and each row repeated as its weight says."""
    rows = np.repeat(np.arange(N), WEIGHTS.astype(int))
    (entry, time, event), site, hazard = y[rows].T, SITES[rows], np.exp(f[rows])
    losses = np.zeros(N)
    for i in np.flatnonzero(y[:, 2]):
        at_risk = (site == SITES[i]) & (entry < y[i, 1]) & (y[i, 1] <= time)
        tied = hazard[at_risk & (time == y[i, 1]) & (event == 1)]
        losses[i] = np.log(hazard[at_risk].sum() - np.arange(len(tied)) * tied.mean()).mean() - f[i]
    return losses


def aft(family, life):
    def formula(y, f):
        (entry, time, event), known = y.T, life(np.exp(f))
        return known.logsf(entry) - np.where(event, known.logpdf(time), known.logsf(time))

    return Case(cw.LossAFT(family), LATE, formula, invalid=-1, state=0.8)


def ordinal(y, f):
    def losses(cuts):
        cuts = np.r_[-np.inf, cuts[0], cuts[0] + np.exp(cuts[1]), np.inf]
        return -np.log(special.expit(cuts[y + 1] - f) - special.expit(cuts[y] - f))

    return losses(optimize.minimize(lambda cuts: WEIGHTS @ losses(cuts), [-1, 1], **EXACTLY).x)


def parameter(name, position):
    """One parameter follows the signal, and the others' scores are further target columns."""
    family, rng = FAMILIES[name], np.random.default_rng(5)
    scores = rng.normal(0, 0.2, (N, len(family.links)))
    scores[:, position] = 1.2 * SIGNAL
    scores[:, 2:] += name == "t"
    scores[:, 0] += 2 * (family.is_discrete and position > 0)

    def distribution(f):
        columns = [f if k == position else column for k, column in enumerate(scores.T)]
        return family.distribution(family.values(np.column_stack(columns)))

    def formula(y, f):
        density = distribution(f).logpmf if family.is_discrete else distribution(f).logpdf
        return -density(y[:, -1]) - (np.log(y[:, -1]) if family.of_logs else 0)

    y = distribution(scores[:, position]).rvs(random_state=rng)
    y = np.clip(y, 1e-9, 1 - 1e-9) if name == "beta" else y
    loss = LossParameter(name, list(family.links)[position])
    return Case(loss, np.column_stack([np.delete(scores, position, axis=1), y]), formula)


def tweedie(y, f):
    return -4 * np.sqrt(y) + 2 * y * np.exp(-f / 2) + 2 * np.exp(f / 2)


def huber(y, f):
    return special.huber(0.3, y - f)


def cosh_start(y):
    return np.log(np.exp(y).sum() / np.exp(-y).sum()) / 2


def curve_error(y, f):
    return 0.5 * np.trapezoid((y - f) ** 2, GRID)


CASES = {
    "quadratic": Case(cw.LossQuadratic(), NOISY, lambda y, f: (y - f) ** 2 / 2, rescaling="scale"),
    "log_quadratic": Case(
        LossLogQuadratic(50), MEAN + NOISY - SIGNAL, lambda y, f: (y - np.exp(f)) ** 2 / 2
    ),
    "absolute": Case(cw.LossAbsolute(), NOISY, lambda y, f: abs(y - f), rescaling="scale"),
    "quantile": Case(
        cw.LossQuantile(0.7), NOISY, lambda y, f: (y - f) * (0.7 - (y < f)), rescaling="scale"
    ),
    "huber": Case(cw.LossHuber(), NOISY, huber, rescaling="scale", state=0.3),
    "huber_fixed": Case(cw.LossHuber(0.3), NOISY, huber),
    "expectile": Case(
        cw.LossExpectile(0.7),
        NOISY,
        lambda y, f: abs(0.7 - (y < f)) * (y - f) ** 2,
        rescaling="scale",
    ),
    "poisson": Case(
        cw.LossPoisson(),
        RNG.poisson(MEAN),
        lambda y, f: -stats.poisson.logpmf(y, np.exp(f)),
        invalid=-1,
        rescaling="shift",
    ),
    "negative_binomial": Case(
        cw.LossNegativeBinomial(),
        RNG.negative_binomial(5, 5 / (5 + MEAN)),
        lambda y, f: -stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + np.exp(f))),
        invalid=-1,
        state=2.5,
    ),
    "gamma": Case(
        cw.LossGamma(),
        RNG.gamma(5, MEAN / 5),
        lambda y, f: -stats.gamma.logpdf(y, 2.5, scale=np.exp(f) / 2.5),
        invalid=0,
        rescaling="shift",
        state=2.5,
    ),
    "tweedie": Case(
        cw.LossTweedie(1.5), RNG.gamma(RNG.poisson(MEAN)), tweedie, invalid=-1, rescaling="shift"
    ),
    "binomial": Case(
        cw.LossBinomial(),
        RNG.binomial(1, special.expit(2 * SIGNAL - 1)),
        lambda y, f: np.logaddexp(0, f) - y * f,
        invalid=2,
    ),
    "multinomial": Case(
        cw.LossMultinomial(),
        np.digitize(NOISY, [0, 1]),
        lambda y, f: -special.log_softmax(f, axis=1)[np.arange(N), y],
        invalid=0.5,
    ),
    "cox": Case(
        cw.LossCox(),
        np.column_stack([np.ceil(RNG.exponential(40 / MEAN)), RNG.random(N) < 0.8]),
        cox,
        invalid=-1,
    ),
    "functional": Case(
        cw.LossFunctional(GRID, n_knots=2),
        np.outer(SIGNAL, np.cos(GRID)) + RNG.normal(0, 0.2, (N, len(GRID))),
        curve_error,
        rescaling="scale",
    ),
    "custom": Case(
        cw.LossCustom(lambda y, f: np.cosh(y - f), lambda y, f: np.sinh(f - y), cosh_start),
        NOISY,
        lambda y, f: np.cosh(y - f),
    ),
}

ENTRIES = np.floor(CASES["cox"].y[:, 0] * RNG.random(N) * (RNG.random(N) < 0.5))
LATE = np.column_stack([ENTRIES, CASES["cox"].y])
CASES |= {
    "cox_efron": Case(cw.LossCox("site", "efron"), LATE, efron, invalid=1e6),
    "aft": aft("weibull", lambda scale: stats.weibull_min(1.25, scale=scale)),
    "aft_lognormal": aft("lognormal", lambda scale: stats.lognorm(0.8, scale=scale)),
    "aft_loglogistic": aft("loglogistic", lambda scale: stats.fisk(1.25, scale=scale)),
    "ordinal": Case(cw.LossOrdinal(), np.digitize(NOISY, [0, 1]), ordinal, invalid=0.5),
    "quantiles": Case(
        cw.LossQuantile(LEVELS),
        NOISY,
        lambda y, f: ((y[:, None] - f) * (LEVELS - (y[:, None] < f))).sum(axis=1),
        rescaling="scale",
    ),
    "binomial_shares": Case(
        cw.LossBinomial().for_numbers(),
        RNG.binomial(8, special.expit(SIGNAL)) / 8,
        lambda y, f: np.logaddexp(0, f) - y * f,
        invalid=1.5,
    ),
}
PARAMETERS = {
    f"{name}_{label}": parameter(name, position)
    for name, family in FAMILIES.items()
    for position, label in enumerate(family.links)
}


def cases(keep=lambda case: True, among=CASES):
    chosen = {name: case for name, case in among.items() if keep(case)}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def random_scores(case):
    loss, targets = case.engine()
    scores = np.random.default_rng(1).normal(size=(N, len(loss.start(targets, NONE))))
    return 0.2 + abs(scores) if case.loss == LossParameter("t", "df") else scores


def test_the_suite_has_every_loss():
    assert set(BY_NAME) <= {case.loss.name for case in (CASES | PARAMETERS).values()}


@cases(among=CASES | PARAMETERS)
def test_risk_is_the_documented_formula(case):
    loss, targets = case.engine(WEIGHTS)
    scores = random_scores(case)
    expected = WEIGHTS @ case.formula(case.y, case.loss.present(scores))
    assert loss.evaluate(targets, scores, case.state)[0] == pytest.approx(expected, rel=1e-10)


@cases(among=CASES | PARAMETERS)
def test_gradient_matches_finite_differences(case):
    loss, targets = case.engine(WEIGHTS)
    scores = random_scores(case)
    _, descent, curvature = loss.evaluate(targets, scores, case.state)
    for row in range(0, N, 20):
        step = np.zeros_like(scores)
        step[row, row % scores.shape[1]] = 1e-5
        low, high = (loss.evaluate(targets, scores + s, case.state)[0] for s in (-step, step))
        assert descent[step > 0].item() == pytest.approx((low - high) / 2e-5, abs=1e-5, rel=1e-6)
    assert (curvature >= 0).all()


@cases(
    lambda case: case.loss.estimates not in ("quantile", "centre") and case.loss.name != "custom"
)
def test_curvature_is_the_second_derivative_or_near_it(case):
    """A stand-in is judged by its sum, near the fit."""
    loss, targets = case.engine(WEIGHTS)
    data, target = case.frame()
    scores = cw.boost_splines(data, target, case.loss, 0.3, 20).additive.scores(data)
    curvature = loss.evaluate(targets, scores, case.state)[2]
    rows = np.arange(0, N, 4)
    found = []
    for row in rows:
        step = np.zeros_like(scores)
        step[row, 0] = 1e-5
        low, high = (loss.evaluate(targets, scores + s, case.state)[1] for s in (-step, step))
        found.append((low - high)[row, 0] / 2e-5)
    if loss.exact_curvature:
        np.testing.assert_allclose(curvature[rows, 0], found, rtol=1e-6)
    assert 0.89 < curvature[rows, 0].sum() / sum(found) < 1.6


@cases(among=PARAMETERS)
def test_curvature_of_a_parameter_is_near_its_information(case):
    family, loss = FAMILIES[case.loss.family], case.engine()[0]
    position = list(family.links).index(case.loss.parameter)
    scores = np.tile([0.9, -0.4, 1.3][: len(family.links)], (20_000, 1))
    scores[:, 1] += 3 * (case.loss.family == "beta")
    y = family.distribution(family.values(scores)).ppf(np.arange(0.5, 20_000) / 20_000)
    columns = [np.log(y) if family.of_logs else y, np.delete(scores, position, axis=1)]
    targets = _core.Targets(np.column_stack(columns), NONE)
    _, descent, curvature = loss.evaluate(targets, scores[:, [position]])
    stand_in = case.loss.parameter in ("cv", "dispersion")
    assert 0.97 < curvature.sum() / (descent**2).sum() < (1.25 if stand_in else 1.03)


# Huber's starts at the median, before δ is known.
@cases(lambda case: case.loss != cw.LossHuber(), CASES | PARAMETERS)
@pytest.mark.parametrize("with_offset", [False, True])
def test_start_is_the_constant_of_least_risk(case, with_offset):
    loss, targets = case.engine(WEIGHTS)
    offset = X.c.to_numpy() if with_offset else NONE
    if with_offset and case.loss.name == "functional":
        with pytest.raises(ValueError, match="takes no offset"):
            loss.start(targets, offset)
        return
    start = loss.start(targets, offset)
    base = X[["c"]].to_numpy() * with_offset

    state = loss.best_state(targets, base + start) if case.loss.name == "aft" else None

    def risk(constant):
        return loss.evaluate(targets, base + constant, state)[0]

    best = optimize.minimize(risk, start + 0.3, method="Powell", tol=1e-10)
    assert risk(start) <= best.fun + 1e-9 * abs(best.fun)


@cases()
@pytest.mark.parametrize("kind", ["missing", "invalid"])
def test_invalid_targets_are_refused(case, kind):
    data, target = case.frame(1.0)
    data.loc[7, "y0"] = np.nan if kind == "missing" else case.invalid
    with pytest.raises(ValueError, match="'y0'"):
        cw.Compboost(data, target, case.loss)


@cases(lambda case: case.rescaling)
@pytest.mark.parametrize("factor", [1e-12, 1e12])
@pytest.mark.parametrize("step", ["auto", "line_search"])
def test_rescaling_the_target(case, factor, step):
    def scores(factor):
        return cw.boost_splines(*case.frame(factor), case.loss, 0.1, 150, step=step).predict()

    rescaled = scores(factor)
    undone = rescaled / factor if case.rescaling == "scale" else rescaled - np.log(factor)
    # Where the gradient grows with y, "auto" changes from the fixed step to a searched one.
    same_rule = step == "line_search" or case.loss.name not in ("poisson", "tweedie")
    assert np.abs(undone - scores(1)).mean() < (1e-4 if same_rule else 0.05)


@cases()
def test_whole_weights_are_repeated_rows(case):
    data, target = case.frame()
    weighted = cw.boost_splines(data.assign(w=WEIGHTS), target, case.loss, 0.1, 30, weights="w")
    repeated = cw.boost_splines(data.loc[data.index.repeat(WEIGHTS)], target, case.loss, 0.1, 30)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-6)
    np.testing.assert_allclose(weighted.get_inbag_risk(), repeated.get_inbag_risk(), rtol=1e-6)


@cases()
def test_it_learns_and_rewinds(case):
    data, target = case.frame()
    model = cw.boost_splines(data, target, case.loss, 0.1, 200, oob_fraction=0.2)
    held_out = model.get_logger_data().oob_risk
    assert held_out.iloc[-1] < held_out.iloc[0]
    assert list(model.get_feature_importance().index[:2]) == ["a", "b"]
    early = cw.boost_splines(data, target, case.loss, 0.1, 5, oob_fraction=0.2)
    np.testing.assert_array_equal(model.train(early.iteration).predict(X), early.predict(X))


@cases(lambda case: case.loss.name != "custom")
def test_it_survives_saving(case, tmp_path):
    model = cw.boost_splines(*case.frame(), case.loss, iterations=10)
    model.save(tmp_path / "model.json")
    loaded = cw.load(tmp_path / "model.json")
    assert loaded.loss == case.loss
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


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
