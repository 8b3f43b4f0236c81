"""Test loss, terms and fit time of the estimators and their peers, on the same splits.

python bench/accuracy.py                       # print the stored results
python bench/accuracy.py DATA cwboost ebm      # measure these again first, on the tables in DATA
"""

import argparse
import json
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_poisson_deviance, root_mean_squared_error

import tables
from accuracy_models import MODELS, OFFSET, ebm_ends_in_time

RESULTS = Path(__file__).parent / "results"
LOSSES = {
    "regression": root_mean_squared_error,
    "count": mean_poisson_deviance,
    "binary": log_loss,
    "multiclass": lambda y, shares: log_loss(y, shares, labels=range(shares.shape[1])),
}
#: The defaults were chosen on these, which span the tasks and sizes.
TUNING = [
    "bodyfat", "fuel_spectra", "airfoil", "munich_rent99", "wine_quality", "beijing_pm25",
    "california_housing", "car_insurance", "spambase", "mammography", "beps_vote", "hpc_jobs",
]  # fmt: skip
#: A table with fewer rows is scored on each quarter in turn.
SMALL_TABLE_ROWS = 5000
#: The models whose times are compared get the best of several.
REPEATS = {"cwboost": 3, "lightgbm-defaults": 3}


def load(name: str) -> tuple[pd.DataFrame, np.ndarray, str]:
    about = tables.index("real")[name]
    X = tables.read("real", name)
    y = X.pop(about["target"])
    if "exposure" in about:
        X[OFFSET] = np.log(X.pop(about["exposure"]))
    if about["task"] == "binary":
        y = y == about["positive"]
    if about["task"] == "multiclass":
        y = y.astype("category").cat.codes
    return X, y.to_numpy(float), about["task"]


def splits(X: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """Three quarters to train on. Rows with the same features stay on one side."""
    kinds = pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    quarter = (np.random.default_rng(0).permutation(kinds.max() + 1) % 4)[kinds]
    count = 4 if len(X) < SMALL_TABLE_ROWS else 1
    return [(np.flatnonzero(quarter != k), np.flatnonzero(quarter == k)) for k in range(count)]


def first_training_rows(table: str) -> tuple[pd.DataFrame, np.ndarray, str]:
    X, y, task = load(table)
    train = splits(X)[0][0]
    return X.iloc[train], y[train], task


def measure(model: str, table: str, most_splits: int = 4) -> dict[str, list[float]]:
    X, y, task = load(table)
    figures = {"loss": [], "seconds": [], "terms": []}
    for train, test in splits(X)[:most_splits]:
        training, times = X.iloc[train], []
        for _ in range(REPEATS.get(model, 1)):
            start = time.perf_counter()
            predict, terms = MODELS[model](training, y[train], task)
            times.append(time.perf_counter() - start)
        figures["seconds"].append(min(times))
        figures["loss"].append(float(LOSSES[task](y[test], predict(X.iloc[test]))))
        figures["terms"].append(terms())
    return figures


def stored(model: str) -> dict[str, dict[str, list[float]]]:
    path = RESULTS / f"accuracy-{model}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def ratio(ours: dict, theirs: dict | None, figure: str) -> float:
    """Over the splits that both were run on."""
    return (
        np.mean(ours[figure][: len(theirs[figure])]) / np.mean(theirs[figure]) if theirs else np.nan
    )


def report() -> None:
    peers = {model: stored(model) for model in MODELS}
    table = pd.DataFrame(
        {
            name: {figure: np.mean(values) for figure, values in own.items()}
            | {
                f"loss / {peer}": ratio(own, peers[peer].get(name), "loss")
                for peer in ("lightgbm", "ebm")
            }
            | {
                "time / LightGBM's defaults": ratio(
                    own, peers["lightgbm-defaults"].get(name), "seconds"
                )
            }
            for name, own in peers["cwboost"].items()
        }
    ).T
    logs, tuned = np.log(table.filter(like="/")), table.index.isin(TUNING)
    table = pd.concat([table[tuned], table[~tuned]])
    for label, rows in {"tuning half": tuned, "other half": ~tuned, "all": tuned | True}.items():
        table.loc[f"geometric mean, {label}"] = np.exp(logs[rows].mean())
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)  # such as unseen levels in the test rows
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("models", nargs="*", metavar="model", help=", ".join(MODELS))
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--splits", type=int, default=4, help="the most for a table")
    arguments = parser.parse_args()
    for model in arguments.models:
        os.environ["CWBOOST_DATA"] = arguments.data
        every = [name for name, about in tables.index("real").items() if about["task"] in LOSSES]
        for table in arguments.tables or every:
            if model == "ebm" and not ebm_ends_in_time(*first_training_rows(table)):
                print(model, table, "would take over ten minutes", flush=True)
                continue
            figures = measure(model, table, arguments.splits)
            print(model, table, np.mean(figures["loss"]), flush=True)
            lines = [
                f"{json.dumps(k)}: {json.dumps(v)}"
                for k, v in (stored(model) | {table: figures}).items()
            ]
            (RESULTS / f"accuracy-{model}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    if stored("cwboost"):
        report()


if __name__ == "__main__":
    main()
