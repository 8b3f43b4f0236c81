"""How the files beside this one were made. Every release must open them: never write them anew.

`python -m format_2.write`, in the folder of the tests, adds those that are missing.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import cwboost as cw
from format_1 import write as format_1

FOLDER = Path(__file__).parent
NAMES = [
    *("every_term", "curves", "custom_loss", "ordinal", "banded", "regressor", "classifier"),
    *("quantiles", "greedy", "survival", "accelerated", "distribution", "chain", "stack"),
    *("log_link", "separate", "ensemble", "shares"),
]
WITHOUT_HISTORY = ["classifier", "quantiles", "accelerated", "distribution", "stack", "ensemble"]


def new_rows(rows=8, step=0.37):
    frame, i = format_1.new_rows(rows, step), np.arange(rows)
    return frame.assign(
        u=np.where(i % 5 == 4, -9, i % 4),
        v=i // 2 % 3,
        w=i // 3 % 2,
        grade=pd.Categorical(np.array(["low", "mid", "high"])[i % 3], ["low", "mid", "high"], True),
        years=1 + i % 3 / 2,
    )


def models():
    data = new_rows(120, 0.618)
    data["y"] = y = (10 * np.exp(np.sin(5 * data.b) + data.v * data.w / 2 + data.e)).round()
    X, few = data[["v", "w", "g"]], data[["c", "g", "y"]]
    Y = pd.DataFrame({"y": y, "z": y / 9 + data.c})
    times = pd.DataFrame({"time": y, "event": data.c < 0.3})
    loss = cw.LossCustom(
        lambda y, f: np.exp(f) - y * f, lambda y, f: np.exp(f) - y, np.std, response=np.exp
    )
    line = cw.CompboostRegressor(cw.BaselearnerPolynomial(), "huber", 0.5, 3)
    regressor = cw.CWBoostRegressor(
        cw.LossTweedie(1.2),
        exposure="years",
        terms={"c": cw.BaselearnerPSpline(n_knots=3, cyclic=(0, 1))},
        special={"u": [-9]},
        monotone={"grade": 1},
        interactions=[("v", "w"), ("u", "v", "w")],
        cv=KFold(2),
    ).fit(data[["c", "u", "v", "w", "grade", "years"]], y)
    plain = {"interactions": 0, "cv": 2}
    return [
        format_1.every_term(data),
        cw.boost_linear(
            data[list("abcde")], list("cde"), cw.LossFunctional([0, 1, 3], 1, 0), 0.5, 3
        ),
        cw.boost_linear(few.assign(y=y / 50), "y", loss, iterations=3),
        cw.boost_linear(few.assign(y=np.digitize(y, [15, 40])), "y", "ordinal", iterations=3),
        regressor.model_.banded({"c": [0.5], "u": [2], "v": [1], "w": [1]}, data).drop("grade"),
        regressor,
        cw.CWBoostClassifier(class_weight={0: 1, 1: 2, 2: 1}, **plain).fit(X, y.astype(int) % 3),
        cw.CWBoostRegressor(cw.LossQuantile([0.2, 0.8]), **plain).fit(X, y),
        cw.CompboostRegressor(cw.BaselearnerPSpline(n_knots=2), iterations=3).fit(data[["b"]], y),
        cw.CWBoostSurvival(cw.LossCox(strata="w", ties="efron"), **plain).fit(X, times),
        cw.CWBoostSurvival(cw.LossAFT("lognormal"), **plain).fit(X, times),
        cw.CWBoostDistributionRegressor("gamma", {"cv": ["v"]}, **plain).fit(X, y),
        cw.RegressorChain(line, order=[1, 0], bounds=(0, None), cv=2).fit(X, Y),
        cw.StackedRegressor({"y": cw.CWBoostRegressor(**plain), "z": line}, cv=2).fit(X, Y),
        cw.CWBoostRegressor(link="log", **plain).fit(X, y),
        cw.MultiTargetRegressor(cw.CWBoostRegressor("poisson", **plain), cv=2).fit(X, Y),
        cw.EnsembleRegressorChain(line, n_chains=2, total=1, cv=2).fit(
            X, Y.div(Y.sum(axis=1), axis=0)
        ),
        cw.CWBoostRegressor("binomial", **plain).fit(X, y % 5 / 4, np.full(len(y), 4)),
    ]


def columns_for(model, rows):
    return rows if isinstance(model, cw.Model) else rows.filter(model.columns_.names)


def answers(model):
    rows = columns_for(model, new_rows())
    if isinstance(model, cw.Model):
        found = [model.predict(rows, "response"), np.full(8, model.dispersion or 0)]
        if model.snapshot.kept_history is not None:
            found.append(model.train(1).predict(rows))
        return np.column_stack(found)
    calls = {"predict": (), "predict_proba": (), "predict_params": (), "predict_survival": ([30],)}
    known = [name for name in calls if hasattr(model, name)]
    return np.hstack([np.reshape(getattr(model, n)(rows, *calls[n]), (8, -1)) for n in known])


if __name__ == "__main__":
    expected = json.loads((FOLDER / "expected.json").read_bytes())
    for name, model in zip(NAMES, models(), strict=True):
        if name not in expected:
            model.save(FOLDER / f"{name}.json", history=name not in WITHOUT_HISTORY)
            expected[name] = answers(model).tolist()
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
