"""Linear fits, run until they converge, against stored answers of coxph, survreg, polr and glm."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cwboost as cw

FOLDER = Path(__file__).parent / "reference"
DATA = pd.read_csv(FOLDER / "data.csv")
ANSWERS = pd.read_csv(FOLDER / "answers.csv").set_index("name").groupby("case").value
NEW = pd.DataFrame({"a": [0.5, 1.5, 0.5], "b": [-1, -1, 0], "site": "s"})


def converged(target, loss, weights="w"):
    model = cw.Compboost(DATA, target, loss, 0.5, weights=weights, step="line_search")
    for name in "ab":
        model.add_baselearner(name, "line", cw.BaselearnerPolynomial())
    return model.train(150)


def check(case, model, **figures):
    scores = model.predict(NEW)
    found = dict(zip("ab", scores[1:] - scores[0], strict=True)) | figures
    assert found == pytest.approx(ANSWERS.get_group(case).to_dict(), abs=1e-6)


def survival(model):
    return dict(zip(["s3", "s9"], model.predict_survival(NEW, [3, 9])[0], strict=True))


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("strata", [False, True])
def test_cox(ties, entry, strata):
    loss = cw.LossCox("site" if strata else None, ties)
    model = converged(["entry"] * entry + ["time", "event"], loss)
    check(f"cox {ties} " + f"{entry} {strata}".upper(), model, **survival(model))


@pytest.mark.parametrize("family", ["weibull", "lognormal", "loglogistic"])
def test_accelerated_failure_times(family):
    model = converged(["time", "event"], cw.LossAFT(family))
    risk = model.get_inbag_risk()[-1]
    check(family, model, scale=model.dispersion, risk=risk, **survival(model))


def test_ordinal():
    model = converged("grade", "ordinal")
    shares = model.predict(NEW, "response")
    check("ordinal", model, **{f"p{k}": share for k, share in enumerate(shares[0])})
    np.testing.assert_array_equal(model.predict(NEW, "class"), shares.argmax(axis=1))


def test_shares():
    check("shares", converged("share", cw.LossBinomial(), "trials"))
