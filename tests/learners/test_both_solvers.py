"""Every base-learner with a design finds its own kind of effect, under either solver."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from cwboost import (
    BaselearnerCategorical,
    BaselearnerDesign,
    BaselearnerFunctional,
    BaselearnerPolynomial,
    BaselearnerPSpline,
    BaselearnerTensor,
    Compboost,
    CWBoostRegressor,
    load,
)

RNG = np.random.default_rng(3)
FRAME = pd.DataFrame(RNG.random((900, 3)), columns=[*"abc"]).assign(g=RNG.choice([*"uvwxyz"], 900))
A, B, C = FRAME.a, FRAME.b, FRAME.c
LEVEL = FRAME.g.map(dict(zip("uvwxyz", [0, 1, -1, 2, 0.5, -2], strict=True))).astype(float)
WAVE, NOISE = np.sin(2 * np.pi * A), RNG.normal(size=900)
TRAIN, TEST = slice(600), slice(600, None)
CONTRASTS = pd.DataFrame(np.tri(6), [*"uvwxyz"])
FRAME["d"] = A - A[TRAIN].mean()


def waves(x):
    return np.column_stack([np.ones(len(x)), np.sin(2 * np.pi * x), np.cos(2 * np.pi * x)])


CASES = {
    "line": ("a", BaselearnerPolynomial(), A),
    "line through the origin": ("d", BaselearnerPolynomial(intercept=False), FRAME.d),
    "cubic": ("a", BaselearnerPolynomial(3), (A - 0.4) ** 3),
    "plane": (("a", "b"), BaselearnerPolynomial(), A - 2 * B),
    "dummies": ("g", BaselearnerPolynomial(), LEVEL),
    "ridge": ("g", BaselearnerCategorical(), LEVEL),
    "pooled ridge": ("g", BaselearnerCategorical(intercept=True), LEVEL),
    "spline": ("a", BaselearnerPSpline(), WAVE),
    "spline of given df": ("a", BaselearnerPSpline(df=7), WAVE),
    "spline of given penalty": ("a", BaselearnerPSpline(penalty=2), WAVE),
    "steps": ("a", BaselearnerPSpline(0, 40, differences=1), WAVE),
    "cyclic": ("a", BaselearnerPSpline(cyclic=(0, 1)), WAVE),
    "monotone": ("a", BaselearnerPSpline(monotone=-1), -np.tanh(8 * A - 4)),
    "centered": ("a", BaselearnerPSpline(centered=True), FRAME.d**2),
    "by a number": ("a", BaselearnerPSpline(by="b"), WAVE * B),
    "by a factor": ("a", BaselearnerPSpline(by="g"), WAVE * LEVEL),
    "surface": (("a", "b"), BaselearnerTensor(), np.sin(3 * A) * B),
    "cyclic surface": (("a", "b"), BaselearnerTensor(cyclic={"a": (0, 1)}), WAVE * B),
    "curves by level": (("a", "g"), BaselearnerTensor(), A * LEVEL),
    "design of numbers": ("a", BaselearnerDesign(waves), WAVE),
    "design of levels": ("g", BaselearnerDesign(CONTRASTS, df=5), LEVEL),
    "functional": (("a", "b", "c"), BaselearnerFunctional(n_knots=2, df=3), A + B - C),
}


def greedy(features, learner, X, y):
    boost = Compboost(X.assign(y=y), "y", learning_rate=0.5)
    boost.add_baselearner(
        list(features) if isinstance(features, tuple) else features, "it", learner
    )
    boost.train(300)
    return boost


def self_tuning(features, learner, X, y):
    return CWBoostRegressor(terms={features: learner}, interactions=0).fit(X, y).model_


@pytest.mark.parametrize("solver", [greedy, self_tuning])
@pytest.mark.parametrize("case", CASES)
def test_a_learner_recovers_its_effect(case, solver, tmp_path):
    features, learner, effect = CASES[case]
    truth = effect / effect.std()
    X = FRAME[[*features, *learner.other_features]]
    model = solver(features, learner, X[TRAIN], (truth + 0.2 * NOISE)[TRAIN])
    predicted = model.predict(X[TEST])
    assert r2_score(truth[TEST], predicted) > 0.98
    if case != "design of numbers":  # a file holds no code
        model.save(tmp_path / "model.json")
        np.testing.assert_array_equal(load(tmp_path / "model.json").predict(X[TEST]), predicted)
