"""The time of every public call, through every interface, and how a fit grows.

python bench/calls.py [growth interfaces calls] [--rows 3_000] [--only PATTERN]

Times are CPU seconds on one thread. Each call is timed at a size and at ten times that size, so a
ratio above 10 is worse than linear. Peak memory includes the data, but not Python and its imports.
"""

import argparse
import re
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

import cwboost as cw

#: A call that takes less than this is timed again, as the first may import or warm up.
REPEAT_BELOW = 0.5
Calls = Iterator[tuple[str, Callable[[], object]]]


def seconds(call: Callable[[], object], repeat_below: float = REPEAT_BELOW) -> float:
    def once() -> float:
        start = time.process_time()
        call()
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
        plt.close("all")
        return time.process_time() - start

    return first if (first := once()) > repeat_below else min(first, once())


def customers(rows: int) -> tuple[pd.DataFrame, np.ndarray, np.random.Generator]:
    """Numbers that are skewed, tied or missing, two factors and a date; and their true score."""
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=[*"abcd"])
    X["income"], X["age"] = rng.lognormal(10, 1, rows), rng.integers(18, 90, rows)
    town, plan = rng.zipf(1.5, rows) % 40, rng.integers(3, size=rows)
    X["town"], X["plan"] = pd.Categorical(town), np.array(["basic", "plus", "gold"])[plan]
    X["joined"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1500, size=rows), "D")
    score = np.tanh(2 * X.a) + X.b * (plan - 1) / 2 + np.log(X.income) / 4 - X.age / 40
    X.loc[rng.random(rows) < 0.1, "c"] = np.nan
    return X, score.to_numpy() + np.sin(town) / 3 - 1, rng


def filed(name: str, model, folder: Path, score=None) -> Calls:
    yield f"{name}: save", partial(model.save, folder / "model.json")
    yield f"{name}: load", partial(cw.load, folder / "model.json")
    yield f"{name}: to_sql", partial(model.to_sql, "duckdb", score=score)


def methods(name: str, owner, arguments: dict[str, tuple]) -> Calls:
    for method, own in arguments.items():
        yield f"{name}: {method}", partial(getattr(owner, method), *own)


def regressor(X, score, rng, folder: Path) -> Calls:
    y, estimator = rng.poisson(np.exp(score)), cw.CWBoostRegressor("poisson", n_jobs=1)
    yield from methods("Poisson", estimator, {"fit": (X, y), "predict": (X,), "score": (X, y)})
    yield from filed("Poisson", estimator, folder)
    model, row = estimator.model_, X[:1]
    tables = dict.fromkeys(["predict_terms", "reason_codes", "effect_table"], (X,))
    tables |= dict.fromkeys(["calibration_table", "rebalance"], (X, y))
    tables |= {"actual_vs_expected": (X, y, "age"), "explain": (row,), "effect": ("a",)}
    tables |= {"banded": (10, X), "describe": (), "coefficient_table": (), "to_onnx": ()}
    yield from methods("Model", model, tables)
    yield "Model: importance on data", partial(model.get_feature_importance, "effect", data=X)
    rates = {"rating_table": (), "to_excel": (folder / "rates.xlsx",)}
    yield from methods("Banded model", model.banded(10, X), rates)
    plots = dict.fromkeys(["plot_effects", "plot_feature_importance", "plot_risk"], ())
    plots |= {"plot": ("a",), "plot_explanation": (row,), "plot_calibration": (X, y)}
    yield from methods("Model", model, plots)
    yield "Model: plot with data", partial(model.plot, "a", data=X, y=y)
    yield "Model: report with data", partial(model.report, folder / "page.html", data=X, y=y)
    yield "Poisson: inference", partial(estimator.inference, X, y)
    uses = {"summary": (), "interval": ("a",), "contrast": ("a", 1, 0), "plot": ("a",)}
    yield from methods("Inference", estimator.inference(X, y), uses)


def classifier(X, score, rng, folder: Path) -> Calls:
    y = np.argmax(np.outer(score, [-1, 0, 1]) + rng.gumbel(size=(len(X), 3)), axis=1)
    estimator = cw.CWBoostClassifier(n_jobs=1)
    yield from methods("3 classes", estimator, {"fit": (X, y), "predict_proba": (X,)})
    yield from filed("3 classes", estimator, folder, 0)


def distribution(X, score, rng, folder: Path) -> Calls:
    y = score + np.exp(X.d / 3) * rng.normal(size=len(X))
    estimator = cw.CWBoostDistributionRegressor(n_jobs=1)
    uses = {"fit": (X, y), "predict_params": (X,), "predict_interval": (X,)}
    uses |= dict.fromkeys(["log_likelihood", "plot_pit", "plot_quantiles"], (X, y))
    yield from methods("Distribution", estimator, uses)
    yield from filed("Distribution", estimator, folder, "loc")


def survival(X, score, rng, folder: Path) -> Calls:
    death, end = rng.exponential(np.exp(-score)), rng.exponential(2, len(X))
    y = pd.DataFrame({"time": np.minimum(death, end), "event": death < end})
    estimator = cw.CWBoostSurvival(n_jobs=1)
    uses = dict.fromkeys(["fit", "score", "inference"], (X, y))
    uses |= {"predict_survival": (X, np.linspace(0.1, 2, 20)), "plot_survival": (X[:5],)}
    yield from methods("Survival", estimator, uses)
    yield from filed("Survival", estimator, folder)


def chain(X, score, rng, folder: Path) -> Calls:
    Y = pd.DataFrame(score[:, None] + rng.normal(size=(len(X), 3)).cumsum(1), columns=[*"uvw"])
    estimator = cw.RegressorChain(n_jobs=1)
    uses = {"fit": (X, Y), "predict": (X,), "predict_interval": (X,), "sample": (X, 10)}
    uses |= {"score_targets": (X, Y), "get_feature_importance": (X,), "effect": ("a", X)}
    yield from methods("Chain", estimator, uses | {"explain": (X[:1],), "plot": ("a", X)})
    yield "Chain: predict with known", partial(estimator.predict, X, Y.mask(Y > 0))
    yield from filed("Chain", estimator, folder, "w")


def compboost(X, score, rng, folder: Path) -> Calls:
    data = X.assign(y=score + rng.normal(size=len(X)))
    fit = partial(cw.boost_splines, data, "y", iterations=200, n_jobs=1)
    yield "Compboost: boost_splines", fit
    uses = dict.fromkeys(["cross_validate", "information_criterion", "inference"], ())
    yield from methods("Compboost", fit(), uses | {"bootstrap": (10,), "predict": (X,)})


def time_calls(rows: int, only: str) -> pd.DataFrame:
    times: dict[int, dict[str, float]] = {}
    groups = [regressor, classifier, distribution, survival, chain, compboost]
    with TemporaryDirectory() as folder:
        for count, repeat_below in (
            (rows, np.inf),
            (10 * rows, REPEAT_BELOW),
        ):  # the first size warms up
            times[count] = {
                name: seconds(call, repeat_below)
                for group in groups
                if re.search(only, group.__name__)
                for name, call in group(*customers(count), Path(folder))
            }
    table = pd.DataFrame(times).rename(columns="{:,} rows".format)
    return table.assign(ratio=table.iloc[:, -1] / table.iloc[:, -2])


INTERFACES = {
    "pandas": lambda X: X,
    "polars": pl.from_pandas,
    "array": np.ascontiguousarray,
    "sparse": lambda X: sparse.csr_array(X.to_numpy()),
    "Dask": lambda X: dd.from_pandas(X, 2).persist(),
}


def time_interfaces(rows: int, only: str) -> pd.DataFrame:
    """On 20 numeric columns that are 70% zeros, which every interface can hold."""
    times: dict[str, dict[str, float]] = {name: {} for name in INTERFACES if re.search(only, name)}
    for count in (rows, 10 * rows):
        rng = np.random.default_rng(count)
        X = pd.DataFrame(rng.random((count, 20)) * (rng.random((count, 20)) < 0.3)).add_prefix("x")
        y = np.sin(5 * X.x0) + X.x1 - X.x2**2 + rng.normal(size=count)
        for name, own in times.items():
            data, estimator = INTERFACES[name](X), cw.CWBoostRegressor(n_jobs=1)
            target = INTERFACES[name](y) if name == "Dask" else y.to_numpy()
            for method, arguments in {"fit": [target], "predict": [], "score": [target]}.items():
                call = partial(getattr(estimator, method), data, *arguments)
                own[f"{method}, {count:,} rows"] = seconds(lambda call=call: dask.compute(call()))
            if name != "Dask":
                own[f"predict_terms, {count:,} rows"] = seconds(
                    partial(estimator.model_.predict_terms, data)
                )
                own[f"inference, {count:,} rows"] = seconds(
                    partial(estimator.inference, data, target)
                )
                own["predict, 1 row"] = seconds(partial(estimator.predict, data[:1]))
    return pd.DataFrame(times)


def problem(rows=5000, features=10, levels=0, classes=0, targets=0, nonzeros=0):
    """An estimator and its data. Three features matter, and any factor."""
    rng = np.random.default_rng(1)
    if nonzeros:
        X = sparse.random_array((nonzeros // 20, 2000), density=0.01, format="csr", rng=rng)
        y = 5 * X[:, :20].sum(axis=1) + rng.normal(size=X.shape[0])
        return cw.CWBoostRegressor(n_jobs=1), X, y
    X = pd.DataFrame(rng.normal(size=(rows, features))).add_prefix("x")
    score = (np.tanh(2 * X.x0) + X.x1 * np.sin(X.x2)).to_numpy()
    if levels:
        X["g"] = pd.Categorical(codes := rng.integers(levels, size=rows))
        score = score + rng.normal(size=levels)[codes]
    width = max(classes, targets, 1)
    Y = np.outer(score, np.linspace(1, -1, width)) + rng.gumbel(size=(rows, width))
    if classes:
        return cw.CWBoostClassifier(n_jobs=1), X, Y.argmax(axis=1)
    if targets:
        return cw.RegressorChain(n_jobs=1), X, Y
    return cw.CWBoostRegressor(n_jobs=1), X, Y[:, 0]


#: What grows tenfold, from what, and the other sizes.
GROWTH = {
    "rows": (30_000, {}),
    "levels": (1000, {"rows": 50_000}),
    "nonzeros": (100_000, {}),
    "features": (40, {}),
    "classes": (3, {"rows": 3000}),
    "targets": (3, {"rows": 1000}),
}


def peak_megabytes() -> float:
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def fit_costs(sizes: dict[str, int]) -> tuple[float, float]:
    warm, X, y = problem(200)
    warm.fit(X, y)
    before = peak_megabytes()
    estimator, X, y = problem(**sizes)
    return seconds(partial(estimator.fit, X, y)), peak_megabytes() - before


def time_growth(_: int, only: str) -> pd.DataFrame:
    """Each fit has a process of its own."""
    table = {}
    with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name, (size, others) in GROWTH.items():
            if re.search(only, name):
                small, large = (
                    pool.apply(fit_costs, [others | {name: n}]) for n in (size, 10 * size)
                )
                table[f"{name}: {size:,} to {10 * size:,}"] = [
                    figure
                    for first, second in zip(small, large, strict=True)
                    for figure in (first, second, second / first)
                ]
    columns = ["seconds", "then", "ratio", "peak MB", "then", "ratio"]
    return pd.DataFrame.from_dict(table, "index", columns=columns)


#: Growth comes first, as its processes inherit whatever memory this one has used.
TABLES = {"growth": time_growth, "interfaces": time_interfaces, "calls": time_calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, help=", ".join(TABLES))
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--only", default="", help="a pattern of the sizes, interfaces or models")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cw.DataWarning)
    plt.switch_backend("Agg")
    with dask.config.set(scheduler="synchronous"), threadpool_limits(1):
        for name in arguments.tables:
            table = TABLES[name](arguments.rows, arguments.only)
            print(table.to_string(float_format="{:.3g}".format, na_rep=""), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
