"""One model of every kind that plots and tables must handle, with its data."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw
from support.entry_points import reloaded

ODD = "_cost $\\bad{$ <b>&"


def table(rows=600):
    rng = np.random.default_rng(0)
    a, b, z = rng.random(rows), rng.random(rows), rng.normal(size=rows)
    g, hours = rng.choice(["$p^$", "_q", "<r>"], rows), rng.integers(0, 9000, rows)
    signal = np.sin(6 * a) + 2 * a + (b + 1) * (g == "_q") + z * a + hours / 5000
    return pd.DataFrame(
        {
            "a": a,
            ODD: np.where(rng.random(rows) < 0.1, np.nan, b),
            "z": z,
            "g": g,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
            "y": signal + rng.normal(0, 0.3, rows),
        }
    )


def _pairs():
    data = table().assign(many=pd.Categorical(np.arange(600) % 150))
    data = data.assign(wait=data.when - data.when.min(), zoned=data.when.dt.tz_localize("UTC"))
    model = cw.Compboost(data, "y", learning_rate=0.2)
    model.add_baselearner("a", "by_z", cw.BaselearnerPSpline(by="z", df=4))
    model.add_baselearner(ODD, "by_g", cw.BaselearnerPSpline(by="g", df=3))
    for pair in (["a", "zoned"], ["many", "wait"], ["many", "g"]):
        model.add_baselearner(pair, "tensor", cw.BaselearnerTensor(n_knots=2, df=12))
    model.add_baselearner("many", "ridge", cw.BaselearnerCategorical(df=20))
    model.add_baselearner("wait", "line", cw.BaselearnerPolynomial())
    return model.train(150), data


def _code():
    data = table()
    model = cw.Compboost(data, "y", learning_rate=0.3)
    model.add_baselearner("a", "waves", cw.BaselearnerDesign(lambda x: np.c_[x, np.sin(6 * x)]))
    model.add_baselearner("z", "tree", cw.BaselearnerCustom(DecisionTreeRegressor(max_depth=2)))
    model.add_baselearner(["a", ODD, "when"], "plane", cw.BaselearnerPolynomial())
    return model.train(20), data


def _curves():
    t, rng = np.linspace(0, 1, 12), np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 12))).add_prefix("p")
    data["y"] = data @ np.sin(6 * t) / 12
    model = cw.Compboost(data, "y")
    model.add_baselearner(list(data.columns[:12]), "curve", cw.BaselearnerFunctional())
    return model.train(100), data


def _curve_targets():
    data, t = table(), np.linspace(0, 1, 9)
    curves = pd.DataFrame(np.outer(data.pop("y"), np.sin(3 * t))).add_prefix("y")
    data = data.join(curves)
    return cw.boost_splines(data, list(curves), cw.LossFunctional(t, n_knots=2)), data


def _quick(start=cw.boost_splines, change=lambda data: data, finish=lambda model: model, **options):
    data = change(table())
    return finish(start(data, "y", learning_rate=0.2, **options)), data


def _classes(data):
    return data.assign(y=pd.qcut(data.y, 3, ["_low", "$mid^$", "high"]).astype(str))


def _counts(data):
    exposure = np.linspace(0.2, 2, len(data))
    y = np.random.default_rng(0).poisson(exposure * np.exp(data.y / 2))
    return data.assign(y=y, o=np.log(exposure), w=np.arange(len(data)) % 3)


def _estimator(make, change=lambda data: data):
    data = change(table())
    pairs = [("a", "z"), (ODD, "g")]
    return make(interactions=pairs).fit(data.drop(columns="y"), data.y).model_, data


KINDS = {
    "splines": _quick,
    "loaded lines": lambda: _quick(cw.boost_linear, finish=reloaded),
    "components": lambda: _quick(cw.boost_components, iterations=400),
    "classes": lambda: _quick(change=_classes),
    "counts": lambda: _quick(change=_counts, loss="poisson", offset="o", weights="w"),
    "pairs": _pairs,
    "code": _code,
    "curves": _curves,
    "curve targets": _curve_targets,
    "regressor": lambda: _estimator(cw.CWBoostRegressor),
    "classifier": lambda: _estimator(cw.CWBoostClassifier, _classes),
}


@cache
def fitted(kind):
    return KINDS[kind]()
