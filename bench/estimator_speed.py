"""The default fit beside LightGBM's defaults, both on two threads.

python bench/estimator_speed.py [small binary tall one-hot classes sparse]

Losses are on fresh rows: the mean squared error, or the log loss. Each case has a process of its
own, so the peak memory is that of Python, the case's data and our fit.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_matrix, random_array
from sklearn.metrics import log_loss, mean_squared_error, r2_score

from cwboost import CWBoostClassifier, CWBoostRegressor

THREADS = 2
TEST_ROWS = 20_000
#: A quick fit is repeated until it has run so many seconds, and its best time counts.
REPEAT_FOR = 1.5
TRUE_COLUMNS = 30


def signal(x):
    """Ten smooth effects and two interactions, of columns in [−1, 1]."""
    a, b, c, d, e, f, g, h, i, j = x[:, :10].T
    mains = np.sin(3 * a) + 2 * b**2 + c + np.exp(d) / 2 + np.tanh(4 * e) / 2 + np.cos(5 * f) / 2
    mains += g**3 + np.exp(-8 * h**2) + np.log(1.2 + i) / 2 + j / 4
    total = mains + 1.5 * a * b + np.sin(3 * c) * np.cos(2 * d)
    return total - total.mean()


def smooth(rows, columns, classes, rng):
    x = rng.uniform(-1, 1, (rows + TEST_ROWS, columns))
    X = pd.DataFrame(x).add_prefix("x")
    if not classes:
        return X, signal(x) + rng.normal(size=len(x))
    # Each class but the first has the effects on other columns.
    scores = [np.zeros(len(x)), *(signal(np.roll(x, -k, axis=1)) for k in range(classes - 1))]
    return X, np.argmax(scores + rng.gumbel(size=(classes, len(x))), axis=0)


def one_hot(rng):
    """Eight factors of 60 levels. Each level stands for a value of one or two hidden columns."""
    levels = rng.integers(60, size=(8_000 + TEST_ROWS, 8))
    hidden = rng.uniform(-1, 1, (60, 10))[levels[:, np.arange(10) % 8], np.arange(10)]
    X = pd.get_dummies(pd.DataFrame(levels).add_prefix("x").astype("category"))
    return X, signal(hidden) + rng.normal(size=len(X))


def sparse(rng):
    X = random_array((50_000 + TEST_ROWS, 20_000), density=1e-3, format="csr", random_state=rng)
    return csr_matrix(X), 5 * X[:, :TRUE_COLUMNS].sum(axis=1) + rng.normal(0, 0.1, X.shape[0])


CASES = {
    "small": ("10,000 × 20", partial(smooth, 10_000, 20, 0)),
    "binary": ("100,000 × 25, binary", partial(smooth, 100_000, 25, 2)),
    "tall": ("400,000 × 15", partial(smooth, 400_000, 15, 0)),
    "one-hot": ("8,000 × 480, one-hot", one_hot),
    "classes": ("5,000 × 20, 10 classes", partial(smooth, 5_000, 20, 10)),
    "sparse": ("50,000 × 20,000, sparse", sparse),
}


def fit_seconds(model, X, y):
    times = []
    while sum(times) < REPEAT_FOR:
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def measure(case):
    """The case's row of the table, and a remark."""
    title, simulate = CASES[case]
    X, y = simulate(np.random.default_rng(7))
    train, test = (X[:-TEST_ROWS], y[:-TEST_ROWS]), (X[-TEST_ROWS:], y[-TEST_ROWS:])
    classifies = y.dtype.kind == "i"
    ours = (CWBoostClassifier if classifies else CWBoostRegressor)(n_jobs=THREADS)
    theirs = (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=THREADS, verbose=-1)

    def loss(model):
        if classifies:
            return log_loss(test[1], model.predict_proba(test[0]))
        return mean_squared_error(test[1], model.predict(test[0]))

    seconds = fit_seconds(ours, *train)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    their_seconds = fit_seconds(theirs, *train)
    row = {
        "table": title,
        "seconds": seconds,
        "LightGBM's seconds": their_seconds,
        "ratio": seconds / their_seconds,
        "loss": loss(ours),
        "LightGBM's loss": loss(theirs),
        "peak MB": round(peak / (2**20 if sys.platform == "darwin" else 2**10)),
    }
    if case != "sparse":
        return row, None
    used = ours.feature_importances_ > 0
    return row, (
        f"Sparse: {used[:TRUE_COLUMNS].sum()} of {TRUE_COLUMNS} true columns and "
        f"{used[TRUE_COLUMNS:].sum()} others, R² {r2_score(test[1], ours.predict(test[0])):.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    cases = parser.parse_args().cases or list(CASES)
    if unknown := set(cases) - CASES.keys():
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows, remarks = zip(*pool.map(measure, cases), strict=True)
    table = pd.DataFrame(rows, cases)
    print(table.to_string(index=False, float_format="{:.3f}".format))
    if len(ratios := table.ratio.drop("sparse", errors="ignore")):
        print(f"Geometric mean of the dense tables' ratios: {geometric_mean(ratios):.2f}")
    print(*filter(None, remarks))


if __name__ == "__main__":
    main()
