"""10-fold aRRMSE and fit time of the multi-target models and of random forests.

python bench/multi_target.py                     # print the stored results
python bench/multi_target.py ensemble separate   # measure these again first
python bench/multi_target.py --known             # the error when the other target is known

Every fit has one thread, and is timed in CPU seconds. Ten folds of `forest-chain` are ten chains of
forests, so their total stands beside the mean fit of `ensemble`, on training sets of the same size.
"""

import argparse
import json
import time
import warnings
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
FOLDS = 10
#: Quickest first.
TABLES = ["edm", "enb", "jura", "sf2", "atp1d", "wq", "oes10", "osales"]
#: Some of its folds have constant targets, where relative errors mean little.
OUTSIDE_THE_MEAN = "sf2"


def forests(arrangement):
    forest = RandomForestRegressor(100, max_features=1 / 3, random_state=0)
    return make_pipeline(SimpleImputer(), arrangement(forest))


MODELS = {
    "separate": lambda: cwboost.MultiTargetRegressor(n_jobs=1),
    "chain": lambda: cwboost.RegressorChain(n_jobs=1),
    "stack": lambda: cwboost.StackedRegressor(n_jobs=1),
    "ensemble": lambda: cwboost.EnsembleRegressorChain(n_jobs=1),
    "forests": lambda: forests(multioutput.MultiOutputRegressor),
    "forest-chain": lambda: forests(multioutput.RegressorChain),
}


def load(table: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    data, targets = (
        tables.read("multi_target", table),
        tables.index("multi_target")[table]["targets"],
    )
    return data.drop(columns=targets), data[targets]


def splits(X: pd.DataFrame, Y: pd.DataFrame):
    for train, test in KFold(FOLDS, shuffle=True, random_state=0).split(X):
        yield X.iloc[train], Y.iloc[train], X.iloc[test], Y.iloc[test]


def measure_fold(model: str, X_train, Y_train, X_test, Y_test) -> tuple[float, float]:
    warnings.simplefilter("ignore", cwboost.DataWarning)  # some tables have constant columns
    estimator = MODELS[model]()
    start = time.process_time()
    estimator.fit(X_train, Y_train)
    seconds = time.process_time() - start
    return cwboost.arrmse(Y_test, estimator.predict(X_test), Y_train), seconds


def measure(model: str, table: str, processes: int) -> dict[str, float]:
    X, Y = load(table)
    if model.startswith("forest"):
        X = pd.get_dummies(X, dtype=float)
    folds = Parallel(processes)(delayed(measure_fold)(model, *split) for split in splits(X, Y))
    return dict(zip(["arrmse", "seconds"], np.mean(folds, axis=0).tolist(), strict=True))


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


def path_of(model: str) -> Path:
    return RESULTS / f"multi-target-{model}.json"


def stored(model: str) -> dict:
    empty = {"command": f"python bench/multi_target.py {model}", "tables": {}}
    return json.loads(path_of(model).read_text()) if path_of(model).exists() else empty


def report() -> None:
    results = {
        model: pd.DataFrame(stored(model)["tables"], ["arrmse", "seconds"]) for model in MODELS
    }
    errors, seconds = (
        pd.DataFrame(
            {model: frame.loc[figure] for model, frame in results.items()}, TABLES, None, float
        )
        for figure in ("arrmse", "seconds")
    )
    errors.loc["geometric mean"] = np.exp(np.log(errors.drop(OUTSIDE_THE_MEAN)).mean(skipna=False))
    seconds["ten forest chains / ensemble"] = FOLDS * seconds["forest-chain"] / seconds["ensemble"]
    for title, table in {"aRRMSE": errors, "CPU seconds for one fit": seconds}.items():
        print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format, na_rep='')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="model", help=", ".join(MODELS))
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--processes", type=int, default=1, help="folds measured at once")
    parser.add_argument("--known", action="store_true")
    arguments = parser.parse_args()
    if arguments.known:
        return report_known()
    for model in arguments.models:
        for table in arguments.tables:
            figures = measure(model, table, arguments.processes)
            print(model, table, figures, flush=True)
            results = stored(model)
            results["tables"][table] = figures
            path_of(model).write_text(json.dumps(results, indent=1) + "\n")
    report()


if __name__ == "__main__":
    main()
