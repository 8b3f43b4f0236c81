"""A chain of linear models for three correlated targets, of which only two have a feature."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

from cwboost import RegressorChain

FEATURES, TARGETS = ["x1", "x2"], ["y1", "y2", "y3"]
rng = np.random.default_rng(0)


def simulate(rows):
    covariance = [[1, -0.5, 0.25], [-0.5, 1, -0.25], [0.25, -0.25, 1]]
    data = pd.DataFrame(rng.multivariate_normal([1, 2, 3], covariance, rows), columns=TARGETS)
    data[FEATURES] = data[["y1", "y2"]].to_numpy() + rng.normal(0, 0.1, (rows, 2))
    return data


data = simulate(100)
# Linear predictions of y1 and y2 would only repeat x1 and x2, so the links learn from true values.
chain = RegressorChain(LinearRegression(), inputs="true").fit(data[FEATURES], data[TARGETS])

figure = plt.figure(figsize=(10, 4.5), layout="constrained")
space = figure.add_subplot(1, 2, 1, projection="3d")
space.scatter(data.y1, data.y2, data.y3)
space.set(xlabel="y1", ylabel="y2", zlabel="y3")
chain.plot_graph(figure.add_subplot(1, 2, 2))

coefficients = {
    TARGETS[link.target]: pd.Series(
        [line.intercept_, *line.coef_], ["intercept", *line.feature_names_in_]
    )
    for link, line in zip(chain.links_, chain.estimators_, strict=True)
}
print("Coefficients of each link")
print(pd.concat(coefficients, axis=1).T.round(2).to_string(na_rep=""))

folds = KFold(3, shuffle=True, random_state=0)
held_out = cross_val_predict(chain, data[FEATURES], data[TARGETS], cv=folds)
print(f"\n3-fold RMSE of y3: {root_mean_squared_error(data.y3, held_out[:, 2]):.3f}")

new = simulate(5).assign(y1=np.nan, y2=np.nan, y3=np.nan)
new[TARGETS] = chain.predict(new)
print("\nA frame whose target columns were empty")
print(new.round(2))

plt.show()
