"""Build a loss and a base-learner from plugins.cpp, and boost with them."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from cwboost import BaselearnerCompiled, Compboost, LossCompiled


def build(folder: Path) -> ctypes.CDLL:
    """Compile plugins.cpp into a shared library in the folder, and load it."""
    source, library = Path(__file__).with_suffix(".cpp"), folder / "plugins.so"
    compiler = os.environ.get("CXX", "c++")
    flags = ["-std=c++17", "-O2", "-shared", "-fPIC"]
    subprocess.run([compiler, *flags, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def main(folder: Path) -> None:
    library = build(folder)
    loss = LossCompiled(library.log_cosh, library.log_cosh_gradient)
    stump = BaselearnerCompiled(library.stump_fit, library.stump_predict, n_parameters=3)

    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((2000, 3)), columns=["a", "b", "noise"])
    truth = 2.0 * (data.a > 0.3) - 1.0 * (data.b > 0.6)
    model = Compboost(data.assign(y=truth + 0.2 * rng.standard_cauchy(2000)), "y", loss, 0.2)
    for feature in data:
        model.add_baselearner(feature, "stump", stump)
    model.train(100)

    print(model.get_feature_importance().round(4).to_string())
    print(
        f"Mean absolute error against the truth: {np.abs(model.predict(data) - truth).mean():.3f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
