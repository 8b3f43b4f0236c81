"""Measures by simulation how often bootstrap bands cover, and how many selections are false.

python bench/uncertainty.py   # about three minutes
"""

import warnings

import numpy as np
import pandas as pd

from cwboost import boost_linear, boost_splines

SIMULATIONS = 100
TRUTH = {
    "strong": lambda x: np.sin(6 * x),
    "weak": lambda x: 0.2 * np.sin(6 * x),
    "none": lambda x: 0 * x,
}


def coverage(seed: int) -> dict[tuple[str, str], dict[str, float]]:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((300, 10)), columns=[*TRUTH, *(f"x{j}" for j in range(7))])
    y = sum(effect(X[name]) for name, effect in TRUTH.items()) + rng.normal(0, 0.5, len(X))
    model = boost_splines(X.assign(y=y), "y", learning_rate=0.1, iterations=400, df=4)
    best = model.cross_validate().best_iteration
    found = {}
    for stop, iteration in {"best": best, "3 × best": 3 * best}.items():
        bootstrap = model.train(iteration).bootstrap(200, random_state=seed)
        for name, effect in TRUTH.items():
            band = bootstrap.interval(name)
            truth = effect(band[name]) - effect(X[name]).mean()
            found[stop, name] = {
                "coverage": truth.between(band.lower, band.upper).mean(),
                "width": (band.upper - band.lower).mean(),
                "size": band.effect @ truth / (truth @ truth) if truth.any() else np.nan,
            }
    return found


def false_selections(seed: int) -> dict[tuple[str, str], dict[str, float]]:
    found = {}
    for correlation in (0, 0.5):
        rng = np.random.default_rng(seed)
        common, own = rng.normal(size=(100, 1)), rng.normal(size=(100, 200))
        X = pd.DataFrame(np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)
        data = X.add_prefix("x").assign(y=X.iloc[:, :5].sum(axis=1) + rng.normal(0, 1.5, 100))
        model = boost_linear(data, "y", learning_rate=0.1)
        for assumption in ("none", "unimodal"):
            result = model.stability_selection(10, assumption=assumption, random_state=seed)
            true = len({f"x{j}" for j in range(5)} & set(result.selected))
            found[f"correlation {correlation}", assumption] = {
                "bound": result.pfer,
                "false": len(result.selected) - true,
                "true of 5": true,
            }
    return found


def main() -> None:
    warnings.filterwarnings("ignore", "The best iteration is the last")
    for study in (coverage, false_selections):
        runs = pd.concat(pd.DataFrame(study(seed)).T for seed in range(SIMULATIONS))
        print(runs.groupby(level=[0, 1], sort=False).mean().round(2), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
