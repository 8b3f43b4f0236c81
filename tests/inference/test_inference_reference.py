"""On lines and factors, inference is maximum likelihood, so it must give R's answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cwboost as cw

FOLDER = Path(__file__).parent / "reference"
DATA = pd.read_csv(FOLDER / "data.csv")
ANSWERS = pd.read_csv(FOLDER / "answers.csv", index_col=["case", "term"])
TIMES = ("time", "event")
CASES = {
    "breslow": (TIMES, cw.LossCox(), None),
    "efron": (TIMES, cw.LossCox(ties="efron"), None),
    "counts": (TIMES, cw.LossCox(), "copies"),
    "weights": (TIMES, cw.LossCox(), "weight"),
    "late": (("entry", *TIMES), cw.LossCox(strata="site"), "weight"),
    "weibull": (TIMES, cw.LossAFT(), None),
    "ordinal": ("grade", cw.LossOrdinal(), None),
    "binomial": ("event", cw.LossBinomial(), None),
}


@pytest.mark.parametrize("case", CASES)
def test_estimates_and_errors_are_those_of_r(case):
    target, loss, weights = CASES[case]
    model = cw.Compboost(DATA, target, loss, weights=weights)
    for name in ("arm", "age"):
        model.add_baselearner(name, "line", cw.BaselearnerPolynomial())
    found = model.train(3).inference(counts=case == "counts")
    arm, age = found.contrast("arm", "drug", "control"), found.summary().loc["age"]
    np.testing.assert_allclose([arm.effect, age.estimate], ANSWERS.estimate[case], rtol=1e-3)
    errors = [(arm.upper - arm.effect) / 1.96, age.error]
    np.testing.assert_allclose(errors, ANSWERS.error[case], rtol=0.012)
    assert age.p_value == pytest.approx(2 * stats.norm.sf(abs(age.estimate / age.error)), abs=1e-3)


def test_the_survival_estimator_gives_them_too():
    X, y = DATA[["arm", "age"]], DATA[list(TIMES)]
    found = cw.CWBoostSurvival(mandatory=["arm", "age"], interactions=0).fit(X, y).inference(X, y)
    own = found.summary().loc["age", ["estimate", "error"]]
    np.testing.assert_allclose(own, ANSWERS.loc["breslow", "age"], rtol=0.005)
