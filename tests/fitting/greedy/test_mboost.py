"""Agreement with mboost, whose answers mboost/reference.R stores."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cwboost as cw
from cwboost import BaselearnerPolynomial as Polynomial
from cwboost import BaselearnerPSpline as Spline
from cwboost import BaselearnerTensor as Tensor

FOLDER = Path(__file__).parent / "mboost"
DATA = pd.read_csv(FOLDER / "data.csv")
ANSWERS = [json.loads(line) for line in (FOLDER / "answers.jsonl").read_text().splitlines()]

LOSSES = {
    "quadratic": ("y", cw.LossQuadratic()),
    "poisson": ("count", cw.LossPoisson()),
    "binomial": ("label", cw.LossBinomial()),
    "absolute": ("y", cw.LossAbsolute()),
    "quantile": ("y", cw.LossQuantile(0.8)),
    "huber": ("y", cw.LossHuber(0.5)),
    "expectile": ("y", cw.LossExpectile(0.8)),
    "gamma": ("amount", cw.LossGamma()),
    "negative_binomial": ("count", cw.LossNegativeBinomial()),
    "cox": (("time", "event"), cw.LossCox()),
}


def each(learner, features="abc"):
    return [(feature, learner) for feature in features]


def waves(x):
    return np.column_stack([np.sin(5 * x), np.cos(5 * x)])


LINE = ("a", Polynomial())
PAIRS = [["a", "b"], ["b", "z"]]
STEPS = np.diff(np.eye(6), axis=0)
LEVELS = pd.DataFrame(np.eye(6), list("abcdef"))
LEARNERS = {
    "spline": each(Spline(n_knots=8, penalty=2)),
    "spline_df": each(Spline(df=4)),
    "spline_first_order": each(Spline(degree=1, n_knots=6, differences=1, penalty=5)),
    "line": each(Polynomial()),
    "line_through_origin": each(Polynomial(intercept=False)),
    "parabola": each(Polynomial(2)),
    "plane": each(Polynomial(), [["a", "b"], ["c", "z"]]),
    "dummies": [LINE, ("g", Polynomial(intercept=False))],
    "ridge": [LINE, ("g", cw.BaselearnerCategorical(df=None, penalty=10))],
    "ridge_df": [LINE, ("g", cw.BaselearnerCategorical(df=3))],
    "cyclic": [LINE, ("hour", Spline(n_knots=8, penalty=2, cyclic=(0, 24)))],
    "monotone": [(x, Spline(n_knots=8, penalty=2, monotone=s)) for x, s in (("a", -1), ("b", 1))],
    "by_number": [LINE, ("a", Spline(n_knots=8, df=4, by="z"))],
    "by_factor": [LINE, ("a", Spline(n_knots=4, penalty=2, by="g"))],
    "tensor": each(Tensor(n_knots=5, df=None), PAIRS),
    "tensor_df": each(Tensor(n_knots=5), PAIRS),
    "tensor_factor": [LINE, (["a", "g"], Tensor(n_knots=4, df=None))],
    "markov_field": [LINE, ("g", cw.BaselearnerDesign(LEVELS, STEPS.T @ STEPS, df=3))],
    "design": [("b", Polynomial()), ("a", cw.BaselearnerDesign(waves, 3 * np.eye(2)))],
}


def tolerance(loss, learner):
    if loss in ("gamma", "negative_binomial"):
        return 1e-4  # mboost finds the dispersion only to about this
    by_df = any(getattr(one, "df", None) for _, one in LEARNERS[learner])
    return 1e-5 if by_df else 1e-8  # mboost perturbs the Gram matrix when it solves for λ


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda a: "{loss}-{learner}-{weights}".format(**a))
def test_path_risk_and_predictions_agree(answer):
    target, loss = LOSSES[answer["loss"]]
    weights = None if answer["weights"] == "none" else answer["weights"]
    train, new = DATA[DATA.new == 0], DATA[DATA.new == 1]
    model = cw.Compboost(train, target, loss, 0.1, weights=weights, step="fixed")
    for position, (feature, learner) in enumerate(LEARNERS[answer["learner"]]):
        model.add_baselearner(feature, str(position), learner)
    model.train(40)

    selected = [model.baselearner_names.index(n) + 1 for n in model.get_selected_baselearner()]
    assert selected == answer["selected"]
    risk = model.get_inbag_risk()[[1, 10, 40]]
    if answer["loss"] == "quadratic":
        risk *= 2
    if answer["loss"] == "gamma":  # mboost leaves out the density's term log y
        risk -= np.average(np.log(train.amount), weights=weights and train[weights])
    close = tolerance(answer["loss"], answer["learner"])
    np.testing.assert_allclose(risk, answer["risk"], rtol=close)
    np.testing.assert_allclose(model.predict(new), answer["prediction"], atol=close, rtol=0)


def test_every_loss_and_learner_has_answers_with_and_without_weights():
    for weights in ("none", "whole"):
        stored = [answer for answer in ANSWERS if answer["weights"] == weights]
        assert {answer["loss"] for answer in stored} == set(LOSSES)
        assert {answer["learner"] for answer in stored} == set(LEARNERS)
