"""Cross-validated aRRMSE, terms and fit time of the multi-target models and of random forests.

python bench/multi_target.py                     # print the stored results
python bench/multi_target.py ensemble forests    # measure these again first
python bench/multi_target.py --known             # the error when the other target is known
python bench/multi_target.py --many              # the time of an ensemble on 200 targets

Every fit has one thread, and is timed in CPU seconds. Terms are the mean number in a link.
`--folds` measures only the first few folds; models are compared on the folds that they all have.
"""

import argparse
import json
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import multioutput
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import cwboost
import tables

RESULTS = Path(__file__).parent / "results"
FOLDS, SEED = 5, 5113
#: Changes to the chains are tried on the first half only.
HALVES = {"tuned": ["edm", "jura", "atp1d", "osales"], "untouched": ["enb", "meats", "wq", "oes10"]}
#: Some folds of sf2 have constant targets, where relative errors mean little: it is in no mean.
TABLES = [*HALVES["tuned"], *HALVES["untouched"], "sf2"]
FIGURES = {"arrmse": "aRRMSE", "terms": "Terms in a link", "seconds": "CPU seconds for one fit"}


def forests():
    forest = RandomForestRegressor(100, max_features=1 / 3, random_state=0)
    return make_pipeline(SimpleImputer(), multioutput.MultiOutputRegressor(forest))


MODELS = {
    "separate": lambda: cwboost.MultiTargetRegressor(n_jobs=1),
    "chain": lambda: cwboost.RegressorChain(n_jobs=1),
    "stack": lambda: cwboost.StackedRegressor(n_jobs=1),
    "ensemble": lambda: cwboost.EnsembleRegressorChain(n_jobs=1),
    "forests": forests,
}


def load(table: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    data, targets = (
        tables.read("multi_target", table),
        tables.index("multi_target")[table]["targets"],
    )
    return data.drop(columns=targets), data[targets]


def splits(X: pd.DataFrame, Y: pd.DataFrame):
    for train, test in KFold(FOLDS, shuffle=True, random_state=SEED).split(X):
        yield X.iloc[train], Y.iloc[train], X.iloc[test], Y.iloc[test]


def measure_fold(model: str, table: str, fold: int) -> tuple[float, float, float]:
    warnings.simplefilter("ignore", cwboost.DataWarning)  # some tables have constant columns
    X, Y = load(table)
    if model == "forests":
        X = pd.get_dummies(X, dtype=float)
    X_train, Y_train, X_test, Y_test = list(splits(X, Y))[fold]
    estimator, start = MODELS[model](), time.process_time()
    estimator.fit(X_train, Y_train)
    seconds = time.process_time() - start
    links = [] if model == "forests" else estimator.estimators_
    terms = np.mean([len(link.model_.additive.effects.group_names) for link in links] or [0])
    return cwboost.arrmse(Y_test, estimator.predict(X_test), Y_train), terms, seconds


def measure(model: str, names: list[str], folds: int, processes: int) -> None:
    """Fold after fold over all tables, and stored at once, so that a run may be cut short."""
    jobs, results = list(product(range(folds), names)), stored(model)
    measured = Parallel(processes, return_as="generator", batch_size=1)(
        delayed(measure_fold)(model, table, fold) for fold, table in jobs
    )
    for (fold, table), figures in zip(jobs, measured, strict=True):
        print(f"{model}, {table}, fold {fold}: {figures[0]:.4f}", flush=True)
        own = results["tables"].setdefault(table, {})
        for name, value in zip(FIGURES, figures, strict=True):
            own[name] = [*own.get(name, [])[:fold], float(value)]
        path_of(model).write_text(json.dumps(results, indent=1) + "\n")


def report_known() -> None:
    """aRRMSE of the ensemble, and when each target is predicted with the other one known."""
    for table in ("enb", "edm"):
        errors = []
        for X_train, Y_train, X_test, Y_test in splits(*load(table)):
            model = MODELS["ensemble"]().fit(X_train, Y_train)
            informed = [
                model.predict(X_test, known=Y_test.drop(columns=name))[:, position]
                for position, name in enumerate(Y_test)
            ]
            both = model.predict(X_test), np.column_stack(informed)
            errors.append([cwboost.arrmse(Y_test, values, Y_train) for values in both])
        print("{}: {:.4f} alone, {:.4f} with known".format(table, *np.mean(errors, axis=0)))


def report_many(targets: int = 200, rows: int = 500) -> None:
    """Wall seconds on all cores. The targets mix four smooth functions of ten features."""
    rng = np.random.default_rng(0)
    X = rng.random((2 * rows, 10))
    factors = np.c_[np.sin(6 * X[:, 0]), X[:, 1] * X[:, 2], np.abs(X[:, 3] - 0.5), X[:, 4:7].sum(1)]
    signal = (factors / factors.std(axis=0)) @ rng.normal(0, 0.5, (4, targets))
    Y = signal + rng.normal(0, 0.5, (2 * rows, 1)) + rng.normal(0, 0.5, signal.shape)
    model, new = cwboost.EnsembleRegressorChain(), X[rows:]
    known = np.where(rng.random((rows, targets)) < 0.5, Y[rows:], np.nan)
    calls = {
        "fit": lambda: model.fit(X[:rows], Y[:rows]),
        "predict": lambda: model.predict(new),
        "the first predict with known": lambda: model.predict(new, known),
        "the next": lambda: model.predict(new, known),
        "predict_interval, joint": lambda: model.predict_interval(new, joint=True),
    }
    for name, call in calls.items():
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        print(f"{name}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU s")
    print(f"aRRMSE {cwboost.arrmse(Y[rows:], model.predict(new), Y[:rows]):.4f}")


def path_of(model: str) -> Path:
    return RESULTS / f"multi-target-{model}.json"


def stored(model: str) -> dict:
    empty = {"command": f"python bench/multi_target.py {model}", "tables": {}}
    return json.loads(path_of(model).read_text()) if path_of(model).exists() else empty


def report() -> None:
    results = {model: found for model in MODELS if (found := stored(model)["tables"])}
    folds = {
        table: min(
            (len(one[table]["arrmse"]) for one in results.values() if table in one), default=0
        )
        for table in TABLES
    }
    print("Folds:", folds)
    for figure, title in FIGURES.items():
        means = {
            model: {name: np.mean(one[figure][: folds[name]]) for name, one in found.items()}
            for model, found in results.items()
        }
        table = pd.DataFrame(means, TABLES, dtype=float)
        if figure == "arrmse":
            logs = np.log(table)
            for name, members in (HALVES | {"both": TABLES[:-1]}).items():
                table.loc[f"geometric mean, {name}"] = np.exp(logs.loc[members].mean(skipna=False))
            table["ensemble / forests"] = table.get("ensemble", np.nan) / table.get(
                "forests", np.nan
            )
        print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format, na_rep='')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="model", help=", ".join(MODELS))
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--processes", type=int, default=1, help="folds measured at once")
    parser.add_argument("--folds", type=int, default=FOLDS)
    parser.add_argument("--known", action="store_true")
    parser.add_argument("--many", action="store_true")
    arguments = parser.parse_args()
    if arguments.many:
        return report_many()
    if arguments.known:
        return report_known()
    for model in arguments.models:
        measure(model, arguments.tables, arguments.folds, arguments.processes)
    report()


if __name__ == "__main__":
    main()
