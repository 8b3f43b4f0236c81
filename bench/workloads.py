"""The six simulated workloads of the speed benchmark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

EFFECTS = [
    lambda x: np.sin(2 * x),
    lambda x: x,
    np.abs,
    lambda x: np.tanh(2 * x),
    lambda x: 2 * np.exp(-(x**2)),
]


@dataclass(frozen=True)
class Workload:
    rows: int
    features: int
    loss: str
    n_knots: int
    learning_rate: float
    iterations: int

    def simulate(self, seed: int = 0) -> pd.DataFrame:
        """Standard normal features with correlation 0.3, of which ten have an effect on `y`."""
        rng = np.random.default_rng(seed)
        common = rng.normal(size=(self.rows, 1))
        X = np.sqrt(0.3) * common + np.sqrt(0.7) * rng.normal(size=(self.rows, self.features))
        signal = sum(0.85**j * EFFECTS[j % 5](X[:, j]) for j in range(10))
        signal -= signal.mean()
        if self.loss == "binomial":
            y = rng.binomial(1, 1 / (1 + np.exp(-signal)))
        elif self.loss == "poisson":
            y = rng.poisson(np.exp(0.4 * signal))
        else:
            y = signal + rng.normal(size=self.rows)
        return pd.DataFrame(X).add_prefix("x").assign(y=y)

    @property
    def options(self) -> dict:
        """The arguments of `boost_splines` after the data and the target."""
        shared = ("loss", "n_knots", "learning_rate", "iterations")
        return {name: getattr(self, name) for name in shared} | {"df": 4}


WORKLOADS = {
    "small": Workload(200, 207, "quadratic", 10, 0.005, 6000),
    "mid": Workload(10_000, 100, "quadratic", 20, 0.05, 2000),
    "tall": Workload(100_000, 50, "quadratic", 20, 0.05, 1000),
    "wide": Workload(500, 5000, "quadratic", 20, 0.05, 1000),
    "binary": Workload(100_000, 50, "binomial", 20, 0.1, 1000),
    "counts": Workload(100_000, 50, "poisson", 20, 0.05, 1000),
}
