"""One model of every kind that plots and tables must handle, with its data."""

from functools import cache, reduce

import numpy as np
import pandas as pd
from scipy.linalg import khatri_rao
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw
from cwboost import _core
from cwboost.data.features import Feature
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import Snapshot
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Input, Term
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
    return cw.boost_splines(data, list(curves), cw.LossFunctional(t, n_knots=2), 0.05, 100), data


def _quick(start=cw.boost_splines, change=lambda data: data, finish=lambda model: model, **options):
    data = change(table())
    return finish(start(data, "y", learning_rate=0.2, **{"iterations": 100} | options)), data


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


def _three_ways():
    """Written down, not fitted, so that it has each rare thing: a code, grades, no history."""
    rng, grades = np.random.default_rng(1), ("poor", "fair", "good", "best")
    data = table()[["a", "g"]].assign(b=lambda data: (data.a + rng.random(600)) / 2)
    data["score"] = np.where(np.arange(600) % 9, rng.uniform(300, 800, 600), -999)
    data.loc[::20, "score"] = np.nan
    data["grade"] = pd.Categorical(rng.choice(grades, 600), grades, ordered=True)
    data["years"] = rng.uniform(0.1, 1, 600)
    features = [
        Feature("a", extent=(0, 1)),
        Feature("b", extent=(0, 1)),
        Feature("score", missing=True, extent=(300, 800), special=(-999.0,)),
        Feature("g", "factor", ("$p^$", "<r>", "_q")),
        Feature("grade", "factor", grades, ordered=True),
    ]
    inputs, bases = {}, {}
    for one in features:
        shape = {"kind": _core.AxisKind.levels, "count": len(one.levels)}
        if not one.is_factor:
            shape = {"kind": _core.AxisKind.spline, "degree": 1, "missing": one.missing}
            shape |= {"breaks": np.linspace(*one.extent, 7), "special": one.special}
        column = data[one.name]
        column = pd.Index(one.levels).get_indexer(column) if one.is_factor else column
        bases[one.name] = basis = _core.Axis(_core.AxisShape(**shape)).evaluate(column)
        axis = _core.Axis(_core.AxisShape(**shape, mean=basis.mean(axis=0)))
        inputs[one.name] = Input((one.name,), axis)
    terms, coefficients = [], {}
    for names in ["a"], ["score"], ["grade"], ["score", "g"], ["a", "b", "g"], ["a", "b", "score"]:
        design = reduce(khatri_rao, [bases[name].T for name in names])
        kind = "interaction" if names[1:] else "category" if names == ["grade"] else "spline"
        waves = [np.sin(np.arange(inputs[name].axis.size) * 0.8 + len(terms)) for name in names]
        coefficients[len(terms)] = 0.4 * reduce(np.kron, waves)[:, None]
        joint = design.mean(axis=1) if names[1:] else None
        terms.append(Term("_".join(names), kind, tuple(map(inputs.get, names)), joint_mean=joint))
    outcome = Outcome(("y",), cw.LossPoisson(), exposure="years")
    by_name = {one.name: one for one in features}
    additive = AdditiveModel(
        outcome, by_name, tuple(terms), np.array([2.0]), coefficients, np.arange(6.0, 0, -1), 1, 0
    )
    model = cw.Model(Snapshot(additive, 1))
    return model, data.assign(y=rng.poisson(model.predict(data, "response")))


KINDS = {
    "splines": _quick,
    "loaded lines": lambda: _quick(cw.boost_linear, finish=reloaded),
    "components": lambda: _quick(cw.boost_components, iterations=400),
    "classes": lambda: _quick(change=_classes),
    "two classes": lambda: _quick(change=lambda data: data.assign(y=data.y > 2)),
    "counts": lambda: _quick(change=_counts, loss="poisson", offset="o", weights="w"),
    "pairs": _pairs,
    "code": _code,
    "curves": _curves,
    "curve targets": _curve_targets,
    "three ways": _three_ways,
    "regressor": lambda: _estimator(cw.CWBoostRegressor),
    "classifier": lambda: _estimator(cw.CWBoostClassifier, _classes),
}


@cache
def fitted(kind):
    return KINDS[kind]()
