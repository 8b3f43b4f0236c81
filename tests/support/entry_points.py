"""Every way to fit a model behind one call, `fit(X, y, ...)`, which returns a function of new X."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import cwboost as cw


def signal(rows=300, seed=0):
    """Features, a noisy target, and the truth."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.random(rows), "b": rng.random(rows)})
    truth = (np.sin(6 * X.a) + X.b).to_numpy()
    return X, truth + 0.1 * rng.normal(size=rows), truth


def large(rows=20_000, columns=8):
    """Enough cells that threads are used."""
    features = np.random.default_rng(0).random((rows, columns))
    return features, np.sin(6 * features[:, 0]) + features[:, 1] * features[:, 2]


def r2(truth, predicted):
    return 1 - np.mean((truth - predicted) ** 2) / np.var(truth)


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        return cw.load(Path(folder, "model.json"))


def _joined(X, **columns):
    columns = {name: values for name, values in columns.items() if values is not None}
    if isinstance(X, pd.DataFrame):
        return X.assign(**columns)
    if isinstance(X, np.ndarray):
        return np.ma.column_stack([X, *columns.values()])
    if sparse.issparse(X):
        return sparse.hstack([X, np.column_stack(list(columns.values()))])
    import polars as pl

    return X.with_columns(pl.Series(name, values) for name, values in columns.items())


def quick_start(X, y, weights=None, start=cw.boost_splines, **options):
    target = "y" if hasattr(X, "columns") else -1
    return start(
        _joined(X, y=y, w=weights),
        target,
        weights=None if weights is None else "w",
        **{"learning_rate": 0.1, "iterations": 200} | options,
    )


def step_by_step(X, y, weights=None, iterations=400, **options):
    data = _joined(X, y=y, w=weights)
    target = "y" if hasattr(X, "columns") else -1
    model = cw.Compboost(data, target, weights=None if weights is None else "w", **options)
    names = getattr(X, "columns", range(X.shape[1]))
    for name in names:
        if name in ("g", "id"):
            model.add_baselearner(name, "ridge", cw.BaselearnerCategorical())
        elif name != options.get("offset"):
            model.add_baselearner(name, "spline", cw.BaselearnerPSpline())
    return model.train(iterations)


def _model(make, finish=lambda model: model):
    return lambda *data, **options: partial(finish(make(*data, **options)).predict, type="response")


def _estimator(make):
    return lambda X, y, weights=None, **options: make(**options).fit(X, y, weights).predict


def _chain(finish=lambda model: model):
    def fit(X, y, weights=None, **options):
        present = pd.notna(np.asarray(y))
        other = np.where(present, (np.cumsum(present) - 1) % 7 + 1.0, np.nan)
        Y = pd.DataFrame({"other": other, "y": y}, getattr(X, "index", None))
        chain = cw.RegressorChain(cw.CWBoostRegressor(**options) if options else None)
        chain = finish(chain.fit(X, Y, weights))
        return lambda X: chain.predict(X)[:, 1]

    return fit


MODELS = {
    "Compboost": _model(step_by_step),
    "quick start": _model(quick_start),
    "loaded": _model(quick_start, reloaded),
}
ESTIMATORS = {
    "CWBoostRegressor": _estimator(cw.CWBoostRegressor),
    "CompboostRegressor": _estimator(partial(cw.CompboostRegressor, iterations=400)),
    "chain": _chain(),
}
WITH_OFFSET = [*MODELS, "CWBoostRegressor", "chain"]
ALL = MODELS | ESTIMATORS
