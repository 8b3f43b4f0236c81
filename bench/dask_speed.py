"""The default fit on Dask beside the same fit in memory, all on two cores.

python bench/dask_speed.py [binary tall] [--partitions 2] [--scale 1]

The partitions are in the workers' memory before the clock starts. Losses are on fresh rows.
"""

import argparse
import time
import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss, mean_squared_error

from cwboost import CWBoostClassifier, CWBoostRegressor
from estimator_speed import TEST_ROWS, THREADS, smooth

#: Rows, columns and classes.
CASES = {"binary": (100_000, 25, 2), "tall": (400_000, 15, 0)}


def measure(shape: tuple[int, ...], partitions: int | None, repeats: int) -> dict[str, float]:
    """The best time, in memory if there are no partitions."""
    X, y = smooth(*shape, np.random.default_rng(7))
    train, classifies = X[:-TEST_ROWS].assign(y=y[:-TEST_ROWS]), y.dtype.kind == "i"
    if partitions:
        train = dd.from_pandas(train, partitions).persist()
        len(train)  # waits for the workers
    estimator, times = (CWBoostClassifier if classifies else CWBoostRegressor)(n_jobs=THREADS), []
    for _ in range(repeats):
        start = time.perf_counter()
        estimator.fit(train[list(X)], train["y"])
        times.append(time.perf_counter() - start)
    predict = estimator.predict_proba if classifies else estimator.predict
    loss = (log_loss if classifies else mean_squared_error)(y[-TEST_ROWS:], predict(X[-TEST_ROWS:]))
    return {"seconds": min(times), "loss": loss}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--partitions", type=int, default=THREADS)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the rows")
    parser.add_argument("--repeats", type=int, default=2)
    arguments, results = parser.parse_args(), {}

    def run(place: str, partitions: int | None) -> None:
        for case in arguments.cases:
            rows, columns, classes = CASES[case]
            rows *= arguments.scale
            title = f"{rows:,} × {columns}" + ", binary" * bool(classes)
            results[title, place] = measure((rows, columns, classes), partitions, arguments.repeats)

    warnings.filterwarnings("ignore", "Sending large graph")
    run("in memory", None)
    with dask.config.set(scheduler="threads", num_workers=THREADS):
        run("Dask's threads", arguments.partitions)
    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=THREADS, threads_per_worker=1, **local) as cluster, Client(cluster):
        run("two worker processes", arguments.partitions)
    table = pd.DataFrame.from_dict(results, "index")
    table.insert(1, "ratio", table.seconds / table.seconds.groupby(level=0).transform("first"))
    print(table.sort_index(level=0, sort_remaining=False).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
