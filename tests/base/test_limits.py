"""Limits are refused before they cost memory, and memory is given back."""

import gc
import resource
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_array_equal

import cwboost as cw
from support.entry_points import quick_start, signal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
X, y, _ = signal()
ROWS = np.arange(20_000)
HUGE = pd.DataFrame({"g": ROWS % 10_000, "h": ROWS // 2}, dtype="category").assign(
    a=np.sin(ROWS), b=np.cos(3 * ROWS), y=ROWS % 5.0
)


@contextmanager
def memory_cap(megabytes):
    """Allow so much more address space than is in use."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def train(feature, learner):
    model = cw.Compboost(HUGE, "y", n_jobs=1)
    model.add_baselearner(feature, "big", learner)
    return model.train(3)


REQUESTS = {
    "knots": lambda: cw.BaselearnerPSpline(n_knots=10**9),
    "degree": lambda: cw.BaselearnerPolynomial(degree=10**9),
    "iterations": lambda: quick_start(X, y, iterations=10**9),
    "two factors": lambda: train(["g", "h"], cw.BaselearnerTensor()),
    "two splines": lambda: train(["a", "b"], cw.BaselearnerTensor(n_knots=2000)),
    "a wide band": lambda: train(["a", "b"], cw.BaselearnerTensor(n_knots=1000)),
    "by": lambda: train("a", cw.BaselearnerPSpline(n_knots=2000, by="g")),
    "pair": lambda: cw.CWBoostRegressor(interactions=[("g", "h")], n_jobs=1).fit(
        HUGE[["g", "h"]], HUGE.y
    ),
    "classes": lambda: cw.boost_linear(HUGE, "g"),
    "folds": lambda: cw.CWBoostRegressor(cv=10**9).fit(X, y),
    "chains": lambda: cw.EnsembleRegressorChain(n_chains=10**9).fit(X, np.c_[y, y]),
    "resamples": lambda: quick_start(X, y).bootstrap(10**9),
}


@pytest.fixture(scope="module", autouse=True)
def _import_before_the_cap():
    assert all(getattr(cw, name) for name in cw.__all__)


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_beyond_a_limit_is_refused_before_it_costs_memory(name):
    with memory_cap(100), pytest.raises(ValueError, match=r"limit|must be from"):
        REQUESTS[name]()


def test_a_factor_of_ten_thousand_levels_meets_no_dense_matrix():
    with memory_cap(100):
        assert train("g", cw.BaselearnerCategorical()).iteration == 3


def test_running_out_of_memory_is_an_error_that_the_model_outlives():
    rows = np.arange(100_000)
    model = cw.Compboost(np.c_[np.sin(rows), rows % 100], 1, "multinomial", n_jobs=1)
    model.add_baselearner(0, "line", cw.BaselearnerPolynomial())
    with memory_cap(20), pytest.raises(MemoryError):
        model.train(1)
    assert_array_equal(np.isfinite(model.train(1).get_inbag_risk()), [True, True])


def growth(work, times):
    """In bytes, at the median rate of ten stretches: a leak shows in all, a new arena in one."""
    used = []
    for _ in range(11):
        for _ in range(times // 10):
            work()
        gc.collect()
        used.append(psutil.Process().memory_info().rss)
    return 10 * np.median(np.diff(used))


def test_memory_stays_flat_over_thousands_of_fits():
    data = np.c_[X, y][:40]
    assert growth(lambda: cw.boost_splines(data, 2, iterations=3, n_knots=3), 3000) < 150_000


def test_memory_stays_flat_over_estimators_callbacks_and_errors():
    loss = cw.LossCustom(lambda y, f: (y - f) ** 2, lambda y, f: 1 / 0, np.mean)
    data = np.c_[X, y]

    def work():
        cw.CWBoostRegressor(interactions=0).fit(data[:, :2], y).predict(data[:, :2])
        with pytest.raises(ZeroDivisionError):
            cw.boost_splines(data, 2, loss, iterations=3)

    assert growth(work, 200) < 500_000
