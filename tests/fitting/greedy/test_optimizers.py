"""Accelerated boosting, against a plain transcription of the algorithm."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cwboost as cw

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 5)) + RNG.normal(size=(300, 1))).add_prefix("x")
SIGNAL = X.x0 - X.x1 + 0.3 * X.x2
DATA = X.assign(y=SIGNAL + RNG.normal(size=300))


FAMILIES = {
    "quadratic": (DATA.y.to_numpy(), lambda f: f, lambda y, f: (y - f) ** 2),
    "binomial": (1 * (DATA.y.to_numpy() > 0), expit, lambda y, f: np.logaddexp(0, f) - y * f),
}


def transcription(loss, start, weights, rate, momentum, restart):
    """The scores after each iteration, with a line on each feature."""
    y, mean, risk = FAMILIES[loss]
    lines = [np.vander(X[name], 2) for name in X]
    solvers = [np.linalg.solve(b.T * weights @ b, b.T * weights) for b in lines]

    def best_fit(target):
        fits = [line @ (solver @ target) for line, solver in zip(lines, solvers, strict=True)]
        return min(fits, key=lambda fit: weights @ (target - fit) ** 2)

    f = h = np.full(len(y), start)
    m = unexplained = 0
    while True:
        m += 1
        theta = 2 / (m + 1)
        g = (1 - theta) * f + theta * h
        u = y - mean(g)
        before, f = f, g + rate * best_fit(u)
        c = u + m / (m + 1) * unexplained
        h = h + momentum * rate / theta * best_fit(c)
        unexplained = c - best_fit(c)
        if restart and weights @ risk(y, f) > weights @ risk(y, before):
            h, m, unexplained = f, 0, 0
        yield f


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("step", ["fixed", "auto"])
def test_momentum_follows_the_transcription(loss, weighted, step):
    weights = 1.0 + weighted * (np.arange(300) % 3)
    data = X.assign(y=FAMILIES[loss][0], w=weights)
    options = {"weights": "w", "step": step, "optimizer": cw.OptimizerAGBM(0.2)}
    model = cw.boost_linear(data, "y", loss, 0.1, 70, **options)
    expected = list(
        islice(transcription(loss, model.intercept, weights, 0.1, 0.2, step == "auto"), 70)
    )
    for iteration in (70, 15):
        np.testing.assert_allclose(
            model.train(iteration).predict(X), expected[iteration - 1], atol=1e-9
        )


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "poisson"])
def test_momentum_does_not_diverge_in_long_runs(loss):
    data = DATA.assign(y=np.exp(DATA.y / 2).round()) if loss == "poisson" else DATA
    model = cw.boost_splines(data, "y", loss, iterations=1500, df=4, optimizer=cw.OptimizerAGBM())
    risk = model.get_inbag_risk()
    assert (risk < 1.01 * np.minimum.accumulate(risk)).all()


def test_momentum_needs_fewer_iterations_for_the_same_risk():
    plain = cw.boost_splines(DATA, "y", iterations=2000, df=4).get_inbag_risk()
    fast = cw.boost_splines(DATA, "y", iterations=200, df=4, optimizer=cw.OptimizerAGBM())
    assert fast.get_inbag_risk()[-1] < plain[-1]


def test_hybrid_turns_to_plain_steps_when_the_held_out_risk_stalls():
    def train(optimizer):
        model = cw.Compboost(DATA[:200], "y", optimizer=optimizer)
        for name in X:
            model.add_baselearner(name, "spline", cw.BaselearnerPSpline())
        model.add_logger("held_out", cw.LoggerOobRisk(DATA[200:]))
        return model.train(300)

    accelerated, hybrid = train(cw.OptimizerAGBM()), train(cw.OptimizerHybrid(patience=3))
    risks = [model.get_logger_data().held_out.to_numpy() for model in (accelerated, hybrid)]
    rising = np.diff(risks[0]) >= 0
    turn = (rising[:-2] & rising[1:-1] & rising[2:]).argmax() + 4
    np.testing.assert_array_equal(risks[0][:turn], risks[1][:turn])
    assert risks[1][-1] < risks[0][-1]
    before, after = (hybrid.train(m).predict_terms(X) for m in (turn, turn + 1))
    assert ((after - before).abs().max() > 1e-12).sum() == 1


def test_hybrid_needs_held_out_rows():
    with pytest.raises(ValueError, match="LoggerOobRisk"):
        cw.boost_linear(DATA, "y", optimizer=cw.OptimizerHybrid())
