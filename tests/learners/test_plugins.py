"""Losses and base-learners from C function pointers."""

import ctypes
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import LowLevelCallable

import cwboost as cw

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugins" / "plugins.py"
SCALAR = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_double)
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.random((60, 2)), columns=["a", "b"]).assign(w=RNG.integers(1, 4, 60))
DATA["y"] = RNG.poisson(50 * np.exp(DATA.a))


def test_the_example_builds_and_finds_the_steps(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[1:3]] == ["a", "b"]
    assert float(lines[-1].split()[-1]) < 0.05


def numba_scalar(function):
    return pytest.importorskip("numba").cfunc("float64(float64, float64)")(function)


@pytest.mark.parametrize(
    "wrap",
    [SCALAR, numba_scalar, lambda function: LowLevelCallable(SCALAR(function))],
    ids=["ctypes", "numba", "scipy"],
)
def test_a_compiled_poisson_loss_is_the_built_in_one(wrap):
    compiled = cw.LossCompiled(
        wrap(lambda y, f: np.exp(min(f, 700)) - y * f),
        wrap(lambda y, f: np.exp(min(f, 700)) - y),
        response=np.exp,
    )
    first, second = (
        cw.boost_splines(DATA, "y", loss, 0.1, 10, weights="w", step="line_search")
        for loss in (compiled, "poisson")
    )
    assert first.get_selected_baselearner() == second.get_selected_baselearner()
    means = (model.predict(type="response") for model in (first, second))
    np.testing.assert_allclose(*means, rtol=1e-7)


def test_a_numba_learner_is_the_built_in_line():
    numba = pytest.importorskip("numba")
    array = "CPointer(float64)"

    @numba.cfunc(f"void({array}, int64, int64, {array}, {array}, {array})")
    def fit(x, rows, columns, residuals, weights, parameters):
        product = square = 0.0
        for i in range(rows):
            product += weights[i] * x[i * columns + 1] * residuals[i]
            square += weights[i] * x[i * columns + 1] ** 2
        parameters[0] = product / square

    @numba.cfunc(f"void({array}, int64, int64, {array}, {array})")
    def predict(x, rows, columns, parameters, out):
        for i in range(rows):
            out[i] = parameters[0] * x[i * columns + 1]

    compiled, built_in = (cw.Compboost(DATA, "y", weights="w") for _ in range(2))
    compiled.add_baselearner(["b", "a"], "line", cw.BaselearnerCompiled(fit, predict, 1))
    built_in.add_baselearner("a", "line", cw.BaselearnerPolynomial(intercept=False))
    np.testing.assert_allclose(compiled.train(20).predict(DATA), built_in.train(20).predict(DATA))


def test_wrong_functions_are_refused():
    right = SCALAR(lambda y, f: f - y)
    with pytest.raises(TypeError, match="gradient must be a ctypes function"):
        cw.LossCompiled(right, np.subtract)
    with pytest.raises(TypeError, match=r"loss must be double \(double, double\)"):
        cw.LossCompiled(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs), right)
    with pytest.raises(TypeError, match="fit must be void"):
        cw.BaselearnerCompiled(right, right, 1)
    with pytest.raises(ValueError, match="gradient function returned NaN"):
        cw.boost_linear(DATA, "y", cw.LossCompiled(right, SCALAR(lambda y, f: np.nan)))
