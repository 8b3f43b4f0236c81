"""How often the default 95% bootstrap bands of a default quick start cover the truth.

python bench/bootstrap_coverage.py --resamples 99 --learning-rate 0.25   # about five minutes
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from cwboost import boost_splines

CURVES = {
    "strong": lambda x: 1.5 * np.exp(-12 * (x - 0.35) ** 2) + 0.6 * x,
    "weak": lambda x: 0.35 * np.tanh(5 * x - 3),
    "null": lambda x: 0 * x,
}
LEVELS = pd.DataFrame(
    {"share": [0.5, 0.3, 0.18, 0.02], "effect": [0, 0.5, -0.15, 0.8]}, index=[*"abc", "rare"]
)


@dataclass(frozen=True)
class Scenario:
    rows: int
    loss: str
    draw: Callable[[np.random.Generator, pd.Series], np.ndarray]
    group_size: int = 1


SCENARIOS = {
    "normal": Scenario(300, "quadratic", lambda rng, f: rng.normal(f, 0.7)),
    "Poisson": Scenario(300, "poisson", lambda rng, f: rng.poisson(np.exp(f))),
    "binomial": Scenario(500, "binomial", lambda rng, f: rng.binomial(1, expit(f - 1))),
    "overdispersed": Scenario(
        300, "poisson", lambda rng, f: rng.poisson(np.exp(f) * rng.gamma(2, 0.5, len(f)))
    ),
    "grouped": Scenario(
        300, "quadratic", lambda rng, f: rng.normal(f + rng.normal(0, 0.5, 60).repeat(5), 0.5), 5
    ),
}


def simulate(scenario: Scenario, seed: int, resamples: int, rate: float) -> dict[str, list[float]]:
    """By effect, the share of its points that the band covers, and the band's mean width."""
    rng, rows = np.random.default_rng(seed), scenario.rows
    groups = np.arange(rows) // scenario.group_size
    mixed = 0.7 * rng.random((rows, 5)) + 0.3 * rng.random(rows)[groups, None]
    X = pd.DataFrame(mixed, columns=[*CURVES, "u", "v"])
    X["factor"] = rng.permutation(LEVELS.index.repeat((rows * LEVELS.share).round().astype(int)))
    truths = CURVES | {"factor": lambda labels: labels.astype(object).map(LEVELS.effect)}
    y = scenario.draw(rng, sum(truth(X[name]) for name, truth in truths.items()))
    model = boost_splines(X.assign(y=y), "y", scenario.loss, rate, groups=groups, n_jobs=1)
    bootstrap = model.bootstrap(resamples, groups=groups, random_state=seed)
    found = {}
    for name, truth in truths.items():
        band = bootstrap.interval(name)
        covered = (truth(band[name]) - truth(X[name]).mean()).between(band.lower, band.upper)
        table = np.c_[covered, band.upper - band.lower]
        if name == "factor":
            found |= {"levels": table[:-1].mean(axis=0), "rare level": table[-1]}
        else:
            found[name] = table.mean(axis=0)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--learning-rate", type=float, default=0.05)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    options = parser.parse_args()
    for name in options.scenarios:
        runs = [
            pd.DataFrame(simulate(SCENARIOS[name], seed, options.resamples, options.learning_rate))
            for seed in range(options.first_seed, options.first_seed + options.simulations)
        ]
        means = (sum(runs) / len(runs)).set_axis([f"{name} coverage", "width"])
        print(means.round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
