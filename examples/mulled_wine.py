"""Who drinks how much mulled wine? An analysis from the first fit to a custom loss.

python examples/mulled_wine.py [folder for the figures]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from cwboost import (
    BaselearnerPolynomial,
    BaselearnerPSpline,
    Compboost,
    LoggerOobRisk,
    LoggerTime,
    LossCustom,
    LossQuadratic,
    boost_splines,
)
from cwboost.datasets import make_mulled_wine

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "mulled_wine_figures")
folder.mkdir(parents=True, exist_ok=True)


def save(ax, name):
    ax.figure.savefig(folder / f"{name}.png", dpi=150)
    plt.close(ax.figure)


# 200 customers and 205 features, of which only country, gender and age matter.
wine = make_mulled_wine()
litres = wine.drop(columns="mw_consumption_cups")
cups = wine.drop(columns="mw_consumption")

print("1. The quick start: a spline for each number, and a dummy for each level\n")
model = boost_splines(
    litres,
    target="mw_consumption",
    loss=LossQuadratic(),
    learning_rate=0.005,
    iterations=6000,
    trace=600,
    penalty=2,
)
print(model)
save(model.plot("age_spline", iters=[200, 500, 1000, 3000]), "age_effect")

print("\n2. The training risk only ever falls, so hold out a quarter of the customers\n")
train = litres.sample(frac=0.75, random_state=0)
test = litres.drop(train.index)
model = Compboost(train, target="mw_consumption", loss=LossQuadratic(), learning_rate=0.005)
for feature in train.columns.drop("mw_consumption"):
    if feature in ("country", "gender"):
        model.add_baselearner(feature, "category", BaselearnerPolynomial(intercept=False))
    else:
        model.add_baselearner(feature, "spline", BaselearnerPSpline(n_knots=10, penalty=2))
model.add_logger("oob_risk", LoggerOobRisk(test))
model.add_logger("microseconds", LoggerTime(unit="microseconds"))
model.train(6000, trace=1500)

log = model.get_logger_data().set_index("_iterations")
best = log["oob_risk"].idxmin()
print(f"\n3. Back to iteration {best}, where the held-out risk is lowest\n")
model.train(best)
importance = model.get_feature_importance()
print(importance.head().round(3).to_string())
save(model.plot_risk(), "risk")
save(model.plot_feature_importance(), "importance")
save(model.plot_baselearner_traces(), "traces")
save(model.plot("country"), "country_effect")
model.report(folder / "report.html")

print("\n4. Cups are counts: the Poisson loss, written out (it is also built in)\n")
poisson = LossCustom(
    loss=lambda y, f: np.exp(f) - y * f,
    gradient=lambda y, f: np.exp(f) - y,
    init=lambda y: np.log(y.mean()),
    response=np.exp,
)
model = boost_splines(
    cups, "mw_consumption_cups", poisson, 0.005, 300, trace=100, n_knots=10, penalty=2
)
print(f"\nThe first three customers drank {cups['mw_consumption_cups'].head(3).tolist()} cups.")
print(f"The model expects {model.predict(cups.head(3), type='response').round(1).tolist()}.")
save(model.plot("age"), "age_effect_on_cups")

print(f"\nThe figures and report.html are in {folder.resolve()}")
