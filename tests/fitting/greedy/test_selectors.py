"""Both selectors choose what a full scan chooses, whatever the threads and the calls."""

import numpy as np
import pandas as pd
import pytest

import cwboost as cw
from support import dense_reference as dense

# Under the quadratic loss, many rows go to Gram tracking and few to screening.
CASES = [
    ("quadratic", 60, 12),
    ("quadratic", 1500, 6),
    ("quadratic", 26_000, 3),
    ("poisson", 300, 8),
    ("binomial", 300, 8),
    ("binomial", 26_000, 3),
]


def random_problem(seed, loss, rows, count, n_jobs=1):
    """A model with a random mix of learners, and the same problem for the dense reference."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, count)) + rng.normal(size=(rows, 1))
    X[:, 1] = X[:, 1].round(1)
    level = rng.integers(4, size=rows)
    offset = 0.2 * rng.normal(size=rows)
    signal = 0.5 * np.sin(X[:, 0]) + 0.2 * np.tanh(X[:, 1]) + 0.4 * (level == 2) + offset
    mean = dense.MEANS[loss](signal)
    draws = {"quadratic": rng.normal(mean), "poisson": rng.poisson(np.abs(mean))}
    y = draws.get(loss, rng.random(rows) < mean).astype(float)
    X[rng.random(rows) < 0.1, 2] = np.nan
    weights = rng.integers(1, 4, rows).astype(float) if seed % 2 else np.ones(rows)
    data = pd.DataFrame(X).add_prefix("x").assign(g=level.astype(str), y=y, w=weights, o=offset)

    model = cw.Compboost(data, "y", loss, 0.1, weights="w", offset="o", step="fixed", n_jobs=n_jobs)
    learners = {}
    for j, x in enumerate(X.T):
        degree, n_knots = int(rng.integers(1, 4)), int(rng.integers(4, 10))
        df = float(rng.uniform(2.5, 5)) if rng.random() < 0.5 else None
        spline = cw.BaselearnerPSpline(degree, n_knots, penalty=30, df=df, knots="uniform")
        model.add_baselearner(f"x{j}", "s", spline)
        design, penalty = dense.spline(x, n_knots, degree, 2)
        extra = np.isnan(x).any()
        strength = 30 if df is None else dense.strength_for(design, penalty, weights, df + extra)
        learners[f"x{j}_s"] = design, strength * penalty
    model.add_baselearner("x1", "p", cw.BaselearnerPolynomial(degree=2))
    learners["x1_p"] = np.vander(X[:, 1], 3), 0
    model.add_baselearner("g", "d", cw.BaselearnerPolynomial(intercept=False))
    learners |= {f"g_{k}_d": ((level == k)[:, None] * 1.0, 0) for k in range(4)}
    return model, (learners, y, weights, offset, loss, 0.1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("loss", "rows", "count"), CASES)
def test_the_path_is_that_of_a_full_scan(seed, loss, rows, count):
    iterations = 40 if rows > 10_000 else 250
    model, problem = random_problem(seed, loss, rows, count, n_jobs=1 + seed % 3)
    selected, scores = dense.boost(*problem, iterations)
    assert model.train(iterations).get_selected_baselearner() == selected
    np.testing.assert_allclose(model.predict(), scores, atol=1e-8)


@pytest.mark.parametrize(("loss", "rows", "count"), CASES)
def test_neither_threads_nor_pauses_change_a_bit(loss, rows, count):
    at_once = random_problem(1, loss, rows, count)[0].train(90)
    in_parts = random_problem(1, loss, rows, count, n_jobs=3)[0]
    in_parts.train(1).train(37).train(5).train(90)
    np.testing.assert_array_equal(in_parts.get_inbag_risk(), at_once.get_inbag_risk())
    np.testing.assert_array_equal(in_parts.predict(), at_once.predict())
    early = random_problem(1, loss, rows, count)[0].train(20)
    np.testing.assert_array_equal(at_once.train(20).predict(), early.predict())


def test_threads_that_share_the_rows_of_each_learner_change_no_bit():
    one, three = (random_problem(2, "binomial", 50_001, 3, n)[0].train(30) for n in (1, 3))
    np.testing.assert_array_equal(one.get_inbag_risk(), three.get_inbag_risk())


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_bounds_in_single_precision_change_no_selection_at_any_scale(scale):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 30)) + rng.normal(size=(150, 1)))
    y, weights = np.sin(X[0]) + X[1] + rng.normal(size=150), np.exp(3 * rng.normal(size=150))
    data = X.assign(y=scale * y, w=weights)
    model = cw.boost_splines(data, "y", iterations=400, penalty=9, knots="uniform", weights="w")
    splines = {f"{j}_spline": dense.spline(X[j].to_numpy(), 20, 3, 2) for j in X}
    learners = {name: (design, 9 * penalty) for name, (design, penalty) in splines.items()}
    problem = y.to_numpy(), weights / weights.mean(), np.zeros(150), "quadratic", 0.05, 400
    assert model.get_selected_baselearner() == dense.boost(learners, *problem)[0]


def test_gram_tracking_hands_over_to_screening_when_many_learners_are_chosen():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 300)), rng.normal(size=400)
    model = cw.boost_linear(pd.DataFrame(X).assign(y=y), "y", learning_rate=0.5, iterations=300)
    lines = {f"{j}_linear": (np.vander(x, 2), 0) for j, x in enumerate(X.T)}
    selected, scores = dense.boost(lines, y, np.ones(400), np.zeros(400), "quadratic", 0.5, 300)
    assert len(set(selected)) > 130
    assert model.get_selected_baselearner() == selected
    np.testing.assert_allclose(model.predict(), scores, atol=1e-9)


def test_tracked_risk_stays_exact_as_it_falls_to_nothing():
    X = np.random.default_rng(0).normal(size=(500, 3))
    data = pd.DataFrame(X).assign(y=X @ [1, 2, 3])
    model = cw.boost_linear(data, "y", learning_rate=0.3, iterations=130)
    risk = np.mean((model.predict() - data.y) ** 2) / 2
    assert risk < 1e-11
    assert model.get_inbag_risk()[-1] == pytest.approx(risk, rel=1e-6)


@pytest.mark.parametrize("rows", [50, 3000])
def test_the_first_of_equal_learners_wins(rows):
    x = np.random.default_rng(0).normal(size=rows)
    model = cw.boost_splines(pd.DataFrame({"a": x, "b": x, "y": np.sin(x)}), "y", iterations=30)
    assert set(model.get_selected_baselearner()) == {"a_spline"}


@pytest.mark.parametrize(
    ("target", "loss", "n_knots", "every", "risks"),
    [
        ("mw_consumption", "quadratic", 20, 600, "5.6 2.5 1.3 .8 .51 .34 .24 .17 .12 .087 .064"),
        ("mw_consumption_cups", "poisson", 10, 100, "5.3 3.0 2.7 2.6 2.6 2.5"),
    ],
)
def test_the_published_mulled_wine_traces(public_data, target, loss, n_knots, every, risks):
    wine = pd.read_csv(public_data / "mulled_wine.csv")
    wine = wine.iloc[:, 2:].copy().assign(y=wine[target])
    expected = [float(risk) for risk in risks.split()]
    iterations = [1, *range(every, every * len(expected), every)]
    model = cw.boost_splines(wine, "y", loss, 0.005, iterations[-1], n_knots=n_knots, penalty=2)
    assert len(model.baselearner_names) == 210
    assert [float(f"{risk:.2g}") for risk in model.get_inbag_risk()[iterations]] == expected
