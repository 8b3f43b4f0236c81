"""Forecasts of two tables in time order, beside LightGBM's on the same features.

python bench/forecasts.py DATA

Each model trains on all rows before an origin, and forecasts the next tenth of the table. Ours
gets `cv=TimeSeriesSplit()`. LightGBM is stopped early on the same splits and then fitted to all
training rows, or has its defaults.
"""

import os
import sys
import warnings

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from accuracy import LOSSES, load
from accuracy_models import MODELS

TABLES = ("bike_hourly", "beijing_pm25")
#: In per cent of the table. A loss varies far more between origins than between models.
ORIGINS = range(30, 91, 5)


def stopped_lightgbm(X, y, task):
    settings = {"objective": "poisson" if task == "count" else task, "verbose": -1}
    stop = [lgb.early_stopping(50, verbose=False)]
    losses = lgb.cv(settings, lgb.Dataset(X, y), 5000, TimeSeriesSplit(), callbacks=stop)
    return lgb.train(settings, lgb.Dataset(X, y), len(next(iter(losses.values())))).predict, None


FORECASTERS = {
    "cwboost": lambda *rows: MODELS["cwboost"](*rows, cv=TimeSeriesSplit()),
    "LightGBM, stopped": stopped_lightgbm,
    "LightGBM's defaults": MODELS["lightgbm-defaults"],
}


def losses(table, origin):
    X, y, task = load(table)
    start, end = len(y) * origin // 100, len(y) * (origin + 10) // 100
    past, future = slice(start), slice(start, end)
    return {
        name: LOSSES[task](y[future], fit(X[past], y[past], task)[0](X[future]))
        for name, fit in FORECASTERS.items()
    }


def main():
    os.environ["CWBOOST_DATA"] = sys.argv[1]
    warnings.simplefilter("ignore", UserWarning)  # such as values beyond the training range
    for table in TABLES:
        results = pd.DataFrame({f"{origin}%": losses(table, origin) for origin in ORIGINS})
        results["geometric mean"] = np.exp(np.log(results).mean(axis=1))
        print(table, results.to_string(float_format="{:.4g}".format), sep="\n")


if __name__ == "__main__":
    main()
