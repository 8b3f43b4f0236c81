"""Cross-validated coverage and width of the multi-target models' 90% intervals.

python bench/multi_target_ranges.py [table ...]

`bike` is `bike_hourly` with a row for each day and a target for each hour. Widths are relative to
those of a model that ignores X. The sum's interval comes from draws.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold

import cwboost
import multi_target
import tables

LEVEL, DRAWS = 0.9, 1000


def bike_days() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The days that have all their hours, with their mean weather."""
    hours = tables.read("real", "bike_hourly")
    hours["day"] = (hours.weekday != hours.weekday.shift()).cumsum()
    days = hours.groupby("day")
    calendar = days[["season", "yr", "mnth", "holiday", "weekday", "workingday"]].first()
    X = calendar.join(days[["temp", "atemp", "hum", "windspeed"]].mean())
    X["rain"] = (
        (~hours.weathersit.isin(hours.weathersit.value_counts().index[:2]))
        .groupby(hours.day)
        .mean()
    )
    Y = hours.pivot(index="day", columns="hr", values="cnt").dropna()
    return X.loc[Y.index], Y


def ranges(model, X, known) -> dict[str, np.ndarray]:
    sums = model.sample(X, DRAWS, known).sum(axis=2)
    return {
        "each": model.predict_interval(X, LEVEL, known=known),
        "joint": model.predict_interval(X, LEVEL, joint=True, known=known),
        "sum": np.quantile(sums, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).T[:, None],
    }


def measure(model, X, Y, folds) -> list[dict[str, float]]:
    """With nothing known, and with the first half of the targets known."""
    half, found, order = Y.shape[1] // 2, {}, []
    for train, test in folds.split(X):
        order += list(test)
        blind = cwboost.MultiTargetRegressor(DummyRegressor(), cv=10)
        for name, one in {"model": model, "blind": blind}.items():
            one.fit(X.iloc[train], Y.iloc[train])
            for count in (0, half):
                known = Y.iloc[test, :count] if count else None
                for kind, ends in ranges(one, X.iloc[test], known).items():
                    found.setdefault((name, count, kind), []).append(ends)
    truth, rows = Y.to_numpy(float)[order], []
    for count in (0, half):
        row = {"known": count}
        for kind in ("each", "joint", "sum"):
            unknown = slice(0 if kind == "sum" else count, None)
            values = truth.sum(axis=1, keepdims=True) if kind == "sum" else truth[:, unknown]
            ends, blind = (
                np.concatenate(found[name, count, kind])[:, unknown] for name in ("model", "blind")
            )
            inside = (ends[..., 0] <= values) & (values <= ends[..., 1])
            if kind == "each":
                row |= {"least": inside.mean(axis=0).min(), "most": inside.mean(axis=0).max()}
            row[kind] = inside.mean() if kind == "each" else inside.all(axis=1).mean()
            row[f"{kind} width"] = np.mean(np.diff(ends).mean(axis=0) / np.diff(blind).mean(axis=0))
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["bike", "enb", "jura"])
    parser.add_argument("--loss", default="quadratic")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cwboost.DataWarning)  # some tables have constant columns
    folds, results = KFold(arguments.folds, shuffle=True, random_state=arguments.seed), {}
    for table in arguments.tables:
        X, Y = bike_days() if table == "bike" else multi_target.load(table)
        chain = cwboost.RegressorChain(cwboost.CWBoostRegressor(arguments.loss), n_jobs=1)
        results[table] = pd.DataFrame(measure(chain, X, Y, folds)).set_index("known")
    print(pd.concat(results).round(3).to_string())


if __name__ == "__main__":
    main()
