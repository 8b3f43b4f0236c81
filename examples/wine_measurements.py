"""Eleven measurements of scikit-learn's wines, predicted from the other two."""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

from cwboost import EnsembleRegressorChain, MultiTargetRegressor, RegressorChain

wines = load_wine(as_frame=True).data
X = wines[["alcohol", "flavanoids"]]
Y = wines.drop(columns=X.columns)
# One forest for all targets would otherwise split for proline alone, whose unit is the largest.
Y = (Y - Y.mean()) / Y.std()

models = {
    "mean": DummyRegressor(),
    "one per target": MultiTargetRegressor(),
    "forest": RandomForestRegressor(min_samples_leaf=5, random_state=0),
    "chain": RegressorChain(),
    "ensemble": EnsembleRegressorChain(),
}
folds = KFold(10, shuffle=True, random_state=0)
scores = pd.DataFrame(index=Y.columns)
for name, model in models.items():
    held_out = cross_val_predict(model, X, Y, cv=folds)
    scores[name] = r2_score(Y, held_out, multioutput="raw_values")
scores.loc["all targets"] = scores.mean()

print("10-fold R²")
print(scores.round(3).to_string())
scores[::-1].plot.barh(xlabel="10-fold R²", figsize=(8, 7), width=0.8)
plt.tight_layout()
plt.show()
