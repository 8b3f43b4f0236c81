"""What every loss must do."""

import numpy as np
import pytest
from scipy import optimize

import cwboost as cw
from cwboost import _core
from cwboost.losses.families import FAMILIES, LossParameter
from cwboost.losses.lookup import BY_NAME
from support.loss_cases import CASES, NONE, PARAMETERS, WEIGHTS, N, X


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
