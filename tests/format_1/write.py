"""How the files beside this one were made. Every release must open them: never write them anew."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import cwboost as cw

FOLDER = Path(__file__).parent
NAMES = ["every_term", "classes", "survival", "curves", "custom_loss", "estimator", "chain"]


def new_rows(rows=8, step=0.37):
    """Made without a random generator, whose stream might change."""
    i = np.arange(rows)
    frame = pd.DataFrame({name: i * step * (j + 1) ** 0.5 % 1 for j, name in enumerate("abcde")})
    return frame.assign(
        a=frame.a.mask(i % 7 == 3),
        b=frame.b * (1 if rows > 8 else 1.5),
        g=np.array(["u", "v", "é", None])[i % 4],
        day=pd.Timestamp("2020") + pd.to_timedelta(i * 11 % 30, "D"),
        exposure=i % 3 / 10,
    )


def every_term(data):
    def spline(**options):
        return cw.BaselearnerPSpline(**{"n_knots": 1} | options)

    model = cw.Compboost(data, "y", "negative_binomial", offset="exposure")
    learners = [
        ("a", spline(knots="quantile")),
        ("b", spline(degree=2, extrapolate="linear")),
        ("c", spline(cyclic=(0, 1), n_knots=3)),
        ("day", spline(degree=4)),
        ("d", spline(degree=1, by="b")),
        ("e", spline(degree=1, by="g")),
        ("d", cw.BaselearnerPolynomial(2)),
        ("g", cw.BaselearnerPolynomial()),
        (["a", "e"], cw.BaselearnerPolynomial()),
        (["b", "c"], cw.BaselearnerTensor(degree=1, n_knots=1)),
        (list("bcde"), cw.BaselearnerFunctional(degree=1, n_knots=1, df=3)),
    ]
    # Mandatory, so that each takes part in the predictions.
    for id, (feature, learner) in enumerate(learners):
        model.add_baselearner(feature, str(id), learner, mandatory=True)
    model.add_baselearner("g", "ridge", cw.BaselearnerCategorical(df=2))
    model.add_logger("oob_risk", cw.LoggerOobRisk(data[:20]))
    return model.train(2)


def models():
    data = new_rows(80, 0.618)
    data["y"] = (10 * np.exp(np.sin(5 * data.b) + data.c * data.d + data.e)).round()
    few = data[["b", "c", "g", "y"]]
    coarse = (2 * data[["b", "c"]]).round() / 2
    loss = cw.LossCustom(
        lambda y, f: np.exp(f) - y * f, lambda y, f: np.exp(f) - y, np.std, response=np.exp
    )
    links = cw.CompboostRegressor(cw.BaselearnerPolynomial(), learning_rate=0.5, iterations=3)
    return [
        every_term(data),
        cw.boost_linear(
            few.assign(y=np.array(list("xyz"))[few.y.astype(int) % 3]), "y", iterations=3
        ),
        cw.boost_linear(few.assign(event=few.c < 0.3)[:20], ("y", "event"), "cox", iterations=3),
        cw.boost_linear(
            data[list("abcde")], list("cde"), cw.LossFunctional([0, 1, 3], 1, 0), 0.5, 3
        ),
        cw.boost_linear(few.assign(y=few.y / 50), "y", loss, iterations=3),
        cw.CWBoostRegressor(interactions=[("b", "c")]).fit(coarse, coarse.b * coarse.c).model_,
        cw.RegressorChain(links).fit(data[["b", "g"]], data[["c", "y"]]),
    ]


def answers(model):
    rows = new_rows()
    if not isinstance(model, cw.Model):
        X = rows[["b", "g"]]
        return np.hstack([model.predict(X), model.predict(X, known=rows[["c"]])])
    if model.loss.name == "cox":
        return model.predict_survival(rows, [20, 50])
    return np.column_stack([model.predict(rows, "response"), model.train(1).predict(rows)])


if __name__ == "__main__":
    expected = {}
    for name, model in zip(NAMES, models(), strict=True):
        model.save(FOLDER / f"{name}.json")
        expected[name] = answers(model).tolist()
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
