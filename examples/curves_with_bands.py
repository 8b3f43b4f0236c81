"""Fits simulated rents with nothing tuned, and draws the effects with their 95% bands.

python examples/curves_with_bands.py [PICTURE]
"""

import sys

import numpy as np
import pandas as pd

import cwboost as cw

rng = np.random.default_rng(0)
X = pd.DataFrame({"area": rng.uniform(20, 140, 2000), "built": rng.uniform(1900, 2020, 2000)})
X["district"] = rng.choice(["centre", "east", "north", "west"], 2000)
rent = 9 + 60 / X.area + np.cos((X.built - 1900) / 20) + 1.5 * (X.district == "centre")
y = rent + rng.normal(0, 1.5, 2000)

estimator = cw.CWBoostRegressor().fit(X, y)
print(estimator.model_.get_feature_importance())

figure = estimator.inference(X, y).plot_effects()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "curves_with_bands.png", dpi=110)
