"""The size and time of model files and exports.

python bench/files.py ridge    a factor of 10,000 levels at 3,000 iterations
python bench/files.py chain    a chain of 24 links, for the hours of a day of bike_hourly
python bench/files.py export   the default models of adult and car_insurance, in each engine
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import cwboost as cw
import tables


def report_file(model, history: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, start = Path(folder, "model.json"), time.process_time()
        tracemalloc.start()
        model.save(file, history=history)
        peak, saved = tracemalloc.get_traced_memory()[1], time.process_time()
        tracemalloc.stop()
        cw.load(file)
        print(
            f"history={history}: {file.stat().st_size / 1e6:.2f} MB, {peak / 1e6:.0f} MB to write, "
            f"save {saved - start:.2f} s, load {time.process_time() - saved:.2f} s"
        )


def ridge() -> None:
    rng = np.random.default_rng(0)
    codes = rng.integers(10_000, size=100_000)
    y = rng.normal(size=10_000)[codes] + rng.normal(size=len(codes))
    model = cw.Compboost(pd.DataFrame({"g": pd.Categorical(codes), "y": y}), "y", n_jobs=1)
    model.add_baselearner("g", "ridge", cw.BaselearnerCategorical())
    for history in (True, False):
        report_file(model.train(3000), history)


def chain() -> None:
    hours = tables.read("real", "bike_hourly")
    target = tables.index("real")["bike_hourly"]["target"]
    day = (hours.hr.diff() <= 0).cumsum()
    Y = hours.pivot_table(target, day, "hr").add_prefix("h")
    model = cw.RegressorChain().fit(hours.drop(columns=[target, "hr"]).groupby(day).first(), Y)
    for history in (True, False):
        report_file(model, history)


def export() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.engines import ENGINES, started

    estimators = {"adult": cw.CWBoostClassifier(), "car_insurance": cw.CWBoostRegressor("poisson")}
    for name, estimator in estimators.items():
        X = tables.read("real", name)
        y = X.pop(tables.index("real")[name]["target"])
        model, rows = estimator.fit(X, y).model_, X[:1000]
        print(f"{name}: {len(model.additive.coefficients)} terms")
        for kind in ENGINES:
            with started(kind) as engine:
                error = np.abs(engine.predict(model, rows) - model.predict(rows, "response")).max()
            size = model.to_onnx().ByteSize() if kind == "onnx" else len(model.to_sql(kind))
            print(f"  {kind}: {size / 1e6:.2f} MB, largest error {error:.1e}")


if __name__ == "__main__":
    {"ridge": ridge, "chain": chain, "export": export}[sys.argv[1]]()
