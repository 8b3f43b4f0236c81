"""Distributions and survival: against simulated truths, and against peers on public tables.

python bench/distributions.py truths              # each family, and nine deciles
python bench/distributions.py tables cwboost      # or ngboost
python bench/distributions.py survival cwboost    # or sksurv

The tables are read from the folder that CWBOOST_DATA names. Times are CPU seconds on one thread.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import RepeatedKFold

import tables

ROWS, TEST_ROWS, SEEDS = 4000, 20_000, (101, 102, 103)
#: By family, each parameter's score as a function of the location's signal and the spread's.
TRUTHS = {
    "normal": lambda m, s: [2 * m, s],
    "t": lambda m, s: [2 * m, s, np.full_like(m, np.log(4))],
    "lognormal": lambda m, s: [m, s - 0.7],
    "gamma": lambda m, s: [m, 0.7 * s - 0.7],
    "beta": lambda m, s: [0.7 * m, 2.5 + s],
    "negative_binomial": lambda m, s: [1.5 + 0.7 * m, 1.5 * s - 1],
    "zero_inflated_poisson": lambda m, s: [1.2 + 0.6 * m, 2 * s - 0.8],
    "hurdle_gamma": lambda m, s: [m, 0.7 * s - 0.7, m - s - 0.5],
}


def simulate(name, rows, rng):
    """Six features, of which two are noise, with the true distribution of each row."""
    from cwboost.losses.families import FAMILIES

    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 5)), columns=list("abcde"))
    X["group"] = pd.Categorical(rng.choice(list("pqr"), rows))
    signal = np.sin(3 * X.a) + 0.5 * X.b + 0.4 * (X.group == "q")
    spread = 0.5 * X.c + 0.4 * np.cos(3 * X.b) - 0.3 * (X.group == "r")
    family = FAMILIES[name]
    truth = family.distribution(family.values(np.column_stack(TRUTHS[name](signal, spread))))
    return X, truth.rvs(random_state=rng), truth


def timed(fit, *arguments):
    start = time.process_time()
    return fit(*arguments), time.process_time() - start


def truths():
    import cwboost as cw

    print("family                 log-likelihood short of the truth's, by seed; seconds")
    for name in TRUTHS:
        gaps = []
        for rng in map(np.random.default_rng, SEEDS):
            (X, y, _), (new, seen, truth) = (simulate(name, n, rng) for n in (ROWS, TEST_ROWS))
            model, seconds = timed(cw.CWBoostDistributionRegressor(name, n_jobs=1).fit, X, y)
            best = getattr(truth, "logpmf" if hasattr(truth, "pmf") else "logpdf")
            gaps.append(best(seen).mean() - model.log_likelihood(new, seen))
        print(f"{name:22}", np.round(gaps, 4), f"{seconds:.1f}")
    levels = np.arange(1, 10) / 10
    for rng in map(np.random.default_rng, SEEDS):
        (X, y, _), (new, seen, truth) = (simulate("normal", n, rng) for n in (ROWS, TEST_ROWS))
        model, seconds = timed(cw.CWBoostRegressor(cw.LossQuantile(levels), n_jobs=1).fit, X, y)
        found = model.predict(new).T
        ours, best = (
            sum(mean_pinball_loss(seen, q, alpha=p) for p, q in zip(levels, deciles, strict=True))
            for deciles in (found, truth.ppf(levels[:, None]))
        )
        miss = np.abs((seen <= found).mean(axis=1) - levels).max()
        print(f"deciles: off by {miss:.3f} at most, pinball {ours / best:.3f}, {seconds:.1f} s")


def cwboost_normal(X, y, new):
    import cwboost as cw

    return cw.CWBoostDistributionRegressor(n_jobs=1).fit(X, y).predict_dist(new)


def ngboost_normal(X, y, new):
    from ngboost import NGBRegressor

    both = pd.get_dummies(pd.concat([X, new]), dtype=float)
    both = both.fillna(both[: len(X)].median()).to_numpy()
    model = NGBRegressor(verbose=False, random_state=0).fit(both[: len(X)], y)
    return stats.norm(**model.pred_dist(both[len(X) :]).params)


def on_tables(model):
    print("table               negative log-likelihood, cover of 90% intervals, seconds")
    for name in ("munich_rent99", "wine_quality", "california_housing"):
        X = tables.read("real", name)
        y = X.pop(tables.index("real")[name]["target"]).to_numpy(float)
        test = np.random.default_rng(0).permutation(len(y)) % 4 == 0
        fit = {"cwboost": cwboost_normal, "ngboost": ngboost_normal}[model]
        found, seconds = timed(fit, X[~test], y[~test], X[test])
        cover = np.mean(np.abs(found.cdf(y[test]) - 0.5) < 0.45)
        print(f"{name:20}{-found.logpdf(y[test]).mean():7.3f} {cover:.3f} {seconds:5.1f}")


def survival(model):
    X = tables.read("real", "gbsg2")
    y = np.rec.fromarrays([X.pop("cens") == 1, X.pop("time")], names=["event", "time"])
    if model == "cwboost":
        import cwboost as cw

        losses = ["cox", *map(cw.LossAFT, ("weibull", "lognormal", "loglogistic"))]
        estimators = {loss: cw.CWBoostSurvival(loss, n_jobs=1) for loss in losses}
    else:
        from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis as Booster

        X = pd.get_dummies(X, dtype=float)
        X = (X - X.mean()) / X.std()
        estimators = {f"{n} iterations": Booster(n_estimators=n) for n in (100, 500)}
    splits = list(RepeatedKFold(n_splits=5, n_repeats=3, random_state=0).split(X))
    for name, estimator in estimators.items():
        scores = [estimator.fit(X.iloc[a], y[a]).score(X.iloc[b], y[b]) for a, b in splits]
        print(f"{name!s:32} concordance {np.mean(scores):.4f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    {"truths": truths, "tables": on_tables, "survival": survival}[sys.argv[1]](*sys.argv[2:])
