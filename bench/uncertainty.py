"""Measures by simulation how many of stability selection's choices are false.

python bench/uncertainty.py   # under a minute
"""

import numpy as np
import pandas as pd

from cwboost import boost_linear

SIMULATIONS = 100


def false_selections(seed: int) -> dict[tuple[str, str], dict[str, float]]:
    found = {}
    for correlation in (0, 0.5):
        rng = np.random.default_rng(seed)
        common, own = rng.normal(size=(100, 1)), rng.normal(size=(100, 200))
        X = pd.DataFrame(np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)
        data = X.add_prefix("x").assign(y=X.iloc[:, :5].sum(axis=1) + rng.normal(0, 1.5, 100))
        model = boost_linear(data, "y", learning_rate=0.1, iterations=0)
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
    runs = pd.concat(pd.DataFrame(false_selections(seed)).T for seed in range(SIMULATIONS))
    print(runs.groupby(level=[0, 1], sort=False).mean().round(2))


if __name__ == "__main__":
    main()
