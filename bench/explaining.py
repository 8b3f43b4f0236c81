"""Tables of a million rows against `predict`, and one row against LightGBM.

Usage: python bench/explaining.py [rows]
"""

import sys
import timeit

import lightgbm
import numpy as np
import pandas as pd

import cwboost as cw

TRAINING_ROWS = 50_000


def policies(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((rows, 6))).add_prefix("x")
    X["age"] = rng.integers(18, 85, rows)
    for name, count in {"area": 6, "body": 13, "fuel": 2}.items():
        labels = [f"{name} {level}" for level in range(count)]
        X[name] = pd.Categorical.from_codes(rng.integers(count, size=rows), labels)
    diesel = X.fuel.cat.codes
    log_rate = np.sin(5 * X.x0) + X.x1 * X.x2 + diesel * np.cos(4 * X.x3) / 2 + X.x4**2 - X.x5
    log_rate += np.exp(-(X.age - 18) / 8) + X.area.cat.codes / 10 + X.body.cat.codes % 3 / 5
    return X, rng.poisson(np.exp(log_rate - 1))


def seconds(call, number: int = 1) -> float:
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def main(rows: int) -> None:
    X, y = policies(rows)
    few, their_y = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    model = cw.CWBoostRegressor("poisson", n_jobs=1).fit(few, their_y).model_
    print(f"{rows:,} rows, {len(model.get_feature_importance())} effects")
    for n_jobs, threads in (1, "one thread"), (None, "all threads"):
        model.n_jobs = n_jobs
        predict = seconds(lambda: model.predict(X, "response"))
        print(f"predict, {threads}: {predict:.3f} s")
        tables = {
            "effect_table": lambda: model.effect_table(X, relativities=True),
            "actual_vs_expected": lambda: model.actual_vs_expected(X, y, by="age"),
        }
        for name, call in tables.items():
            print(f"  {name}: {(took := seconds(call)):.3f} s, {took / predict:.1f} times predict")

    coded = few.apply(lambda one: one.cat.codes if one.dtype == "category" else one).to_numpy(float)
    options = {"objective": "poisson", "verbose": -1, "num_threads": 1}
    trees = lightgbm.train(options, lightgbm.Dataset(coded, their_y, categorical_feature=[7, 8, 9]))
    row, array = X[:1].to_dict("records")[0], coded[:1]
    scorers = {
        "cwboost, a dict": lambda: model.predict(row, "response"),
        "LightGBM, an array with coded levels": lambda: trees.predict(array, num_threads=1),
    }
    for name, call in scorers.items():
        print(f"one row, {name}: {1e6 * seconds(call, 500):.0f} µs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
