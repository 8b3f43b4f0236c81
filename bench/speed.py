"""The speed and memory of `Compboost`, and of predictions.

python bench/speed.py            # all but `huge`
python bench/speed.py headline
python bench/speed.py huge       # 10 million × 50, in about 12 GB
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cwboost as cw
import peers
from workloads import WORKLOADS, Workload


def seconds(call: Callable[[], object], repeats: int = 3, number: int = 1) -> float:
    return min(timeit.repeat(call, repeat=repeats, number=number)) / number


def fit_seconds(
    workload: Workload, data: pd.DataFrame | None = None, repeats: int = 3, **options
) -> float:
    data = workload.simulate() if data is None else data
    return seconds(lambda: cw.boost_splines(data, "y", **workload.options | options), repeats)


def headline() -> pd.DataFrame:
    """Seconds on two threads, and how many times as long the peers take."""
    ours = pd.Series({name: fit_seconds(w, repeats=5, n_jobs=2) for name, w in WORKLOADS.items()})
    table = pd.DataFrame({"cwboost": ours})
    for peer, times in peers.seconds().items():
        table[peer] = times
        table[f"{peer} ×"] = table[peer] / ours
    return table


def floor() -> pd.DataFrame:
    """What must be spent: setting every learner up, and the iterations of a single one."""
    rows = {}
    for name, workload in WORKLOADS.items():
        data = workload.simulate()
        rows[name] = {
            "set-up": fit_seconds(workload, data, iterations=1),
            "one learner": fit_seconds(workload, data[["x0", "y"]]),
            "whole fit": fit_seconds(workload, data),
        }
    table = pd.DataFrame(rows).T
    return table.assign(ratio=table["whole fit"] / (table["set-up"] + table["one learner"]))


def threads() -> pd.DataFrame:
    """Seconds on one and two threads, and on two while another process keeps a core busy."""
    table = pd.DataFrame(
        {
            f"{n} thread": {name: fit_seconds(w, n_jobs=n) for name, w in WORKLOADS.items()}
            for n in (1, 2)
        }
    )
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            table["2, one core busy"] = [fit_seconds(w, n_jobs=2) for w in WORKLOADS.values()]
        finally:
            busy.kill()
    return table


def scaling() -> pd.DataFrame:
    """How many times as long ten times the rows, features or iterations take."""
    rows = {}
    for loss in ("quadratic", "binomial"):
        base = Workload(20_000, 50, loss, 20, 0.05, 300)
        once = fit_seconds(base)
        rows[loss] = {
            size: fit_seconds(replace(base, **{size: 10 * getattr(base, size)}), repeats=2) / once
            for size in ("rows", "features", "iterations")
        }
    return pd.DataFrame(rows).T


def awkward() -> pd.DataFrame:
    """Seconds for 300 iterations on 50,000 × 30 tables of other kinds than the workloads'."""
    workload = Workload(50_000, 30, "quadratic", 20, 0.05, 300)
    plain, rng = workload.simulate(seed=7), np.random.default_rng(8)
    X, y = plain.drop(columns="y"), plain.y
    tables = {
        "normal": plain,
        "skewed": np.exp(3 * X).assign(y=y),
        "tied": X.round(0).assign(y=y),
        "a third missing": X.mask(rng.random(X.shape) < 1 / 3).assign(y=y),
        "correlation 0.99": (0.1 * X).add(X.x0, axis=0).assign(y=y),
        "no signal": X.assign(y=rng.normal(size=len(y))),
        "10,000 levels": plain.assign(shop=pd.Categorical(rng.integers(10_000, size=len(y)))),
    }
    return pd.DataFrame(
        {
            name: {
                "quadratic": fit_seconds(workload, data, 2),
                "binomial": fit_seconds(workload, data.assign(y=data.y > 0), 2, loss="binomial"),
                "estimator": seconds(
                    partial(cw.CWBoostRegressor().fit, data.drop(columns="y"), data.y), 1
                ),
            }
            for name, data in tables.items()
        }
    ).T


def calls() -> pd.DataFrame:
    """Seconds for other calls on the model of `mid`."""
    workload = WORKLOADS["mid"]
    data = workload.simulate()
    model = cw.boost_splines(data, "y", **workload.options)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.json"
        timed = {
            "import cwboost": lambda: subprocess.run([sys.executable, "-c", "import cwboost"]),
            "import boost_splines": lambda: subprocess.run(
                [sys.executable, "-c", "from cwboost import boost_splines"]
            ),
            "fit, a fifth held out": lambda: cw.boost_splines(
                data, "y", oob_fraction=0.2, patience=2000, **workload.options
            ),
            "rewind and predict": lambda: model.train(1000).predict(data),
            "predict_terms": lambda: model.train(2000).predict_terms(data),
            "save": lambda: model.save(file),
            "load": lambda: cw.load(file),
            "pickle and unpickle": lambda: pickle.loads(pickle.dumps(model)),
            "plot": lambda: model.plot("x0").figure.savefig(Path(folder) / "plot.png"),
            "cross_validate": model.cross_validate,
        }
        warnings.filterwarnings("ignore", "The best iteration is the last")
        return pd.DataFrame({"seconds": {name: seconds(call) for name, call in timed.items()}})


def prediction() -> pd.DataFrame:
    """Models of 5,000 × 10 rows with one interaction: a million rows, and one."""
    from interpret.glassbox import ExplainableBoostingRegressor
    from lightgbm import LGBMRegressor

    data = Workload(1_000_000, 10, "quadratic", 0, 0, 0).simulate().to_numpy()
    X, y = np.ascontiguousarray(data[:, :-1]), data[:, -1] + data[:, 0] * data[:, 1]
    models = {
        "cwboost": cw.CWBoostRegressor(),
        # Bags and rounds add up to one table for each term, so they do not change its speed.
        "EBM": ExplainableBoostingRegressor(outer_bags=1, max_rounds=50, n_jobs=1),
        "LightGBM": LGBMRegressor(verbose=-1),
    }
    rows = {}
    for name, model in models.items():
        model.fit(X[:5000], y[:5000])
        rows[name] = {
            "million rows, s": seconds(partial(model.predict, X)),
            "one row, µs": 1e6 * seconds(partial(model.predict, X[:1]), number=200),
        }
    return pd.DataFrame(rows).T


def _memory(workload: Workload) -> dict[str, float]:
    """In a process of its own: the rise of its peak memory over a fit."""
    program = f"""
import re, time, numpy as np, pandas as pd
from cwboost import boost_splines
def peak():  # getrusage would report the parent's
    return 1024 * int(re.findall("VmHWM:(.*)kB", open("/proc/self/status").read())[0])
X = np.random.default_rng(0).standard_normal(({workload.features + 1}, {workload.rows}))
for j in range(10):
    X[-1] += np.sin(X[j])
data = pd.DataFrame(X.T, copy=False)
before, start = peak(), time.perf_counter()
boost_splines(data, {workload.features}, **{workload.options})
print(time.perf_counter() - start, X.nbytes / 1e6, (peak() - before) / 1e6, peak() / 1e6)
"""
    figures = map(float, subprocess.check_output([sys.executable, "-c", program]).split())
    return dict(zip(("seconds", "input MB", "extra MB", "process MB"), figures, strict=True))


def memory() -> pd.DataFrame:
    """Peak memory beyond the input."""
    sizes = {
        "tall": WORKLOADS["tall"],
        "ten times the rows": replace(WORKLOADS["tall"], rows=10**6),
    }
    return pd.DataFrame({name: _memory(workload) for name, workload in sizes.items()}).T


def huge() -> pd.DataFrame:
    """`tall` with 10 million rows."""
    return pd.DataFrame({"huge": _memory(replace(WORKLOADS["tall"], rows=10**7))}).T


def main() -> None:
    tables = {
        f.__name__: f
        for f in (headline, floor, threads, scaling, awkward, calls, prediction, memory, huge)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(tables))
    arguments = parser.parse_args()
    for name in arguments.tables or list(tables)[:-1]:
        table = tables[name]()
        print(
            f"\n{name}: {tables[name].__doc__}\n{table.to_string(float_format='{:.4g}'.format)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
