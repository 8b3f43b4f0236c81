"""Ctrl-C, forks, limits on threads, and copies."""

import copy
import os
import pickle
import signal as signals
import subprocess
import sys
import threading
from contextlib import contextmanager

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import cwboost as cw
from cwboost.base.runtime import thread_count
from support.entry_points import large, quick_start, reloaded, signal

X, y, _ = signal()
X = X.assign(g=np.where(np.arange(300) % 3, "u", "v"))


def run(script, stdin=b"", **variables):
    """A fresh interpreter's output. A hang is a failure."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= variables
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@contextmanager
def ctrl_c_after(cpu_seconds):
    """Python's own handler for Ctrl-C, on a timer that a busy machine does not hasten."""
    earlier = signals.signal(signals.SIGVTALRM, signals.default_int_handler)
    signals.setitimer(signals.ITIMER_VIRTUAL, cpu_seconds)
    start = os.times().user
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
        assert os.times().user - start < cpu_seconds + 2, "the signal was ignored"
    finally:
        signals.setitimer(signals.ITIMER_VIRTUAL, 0)
        signals.signal(signals.SIGVTALRM, earlier)


@pytest.mark.parametrize("loss", ["quadratic", "huber"])
def test_after_ctrl_c_a_compboost_keeps_its_iterations_and_goes_on(loss):
    data = large()
    model = quick_start(*data, loss=loss, iterations=1, n_jobs=2)
    with ctrl_c_after(0.05):
        model.train(10_000_000)
    assert 1 <= model.iteration < 10_000_000
    goal = model.iteration + 10
    straight = quick_start(*data, loss=loss, iterations=goal)
    assert_array_equal(model.train(goal).predict(), straight.predict())


def test_ctrl_c_stops_a_long_factorisation():
    model = cw.Compboost(X.assign(y=y), "y", n_jobs=1)
    model.add_baselearner(["a", "b"], "surface", cw.BaselearnerTensor(n_knots=80))
    with ctrl_c_after(0.3):
        model.train(10_000_000)


def test_after_ctrl_c_an_estimator_keeps_its_earlier_fit():
    estimator, data = cw.CWBoostRegressor().fit(X, y), large(100_000)
    earlier = estimator.predict(X)
    with ctrl_c_after(0.2):
        estimator.fit(*data)
    assert_array_equal(estimator.predict(X), earlier)


@pytest.mark.parametrize("base", [None, cw.CompboostRegressor(loss="huber", iterations=10**7)])
def test_ctrl_c_leaves_no_link_running(base):
    features, target = large(200_000)
    before = set(threading.enumerate())
    with ctrl_c_after(0.5):
        cw.StackedRegressor(base, n_jobs=2).fit(features, np.outer(target, [1, 2, 3]))
    assert set(threading.enumerate()) <= before


def test_a_refit_is_a_fresh_fit():
    other = X[["b", "a"]].to_numpy()
    for estimator, first, second in (
        (cw.CWBoostRegressor(), y, -y),
        (cw.CWBoostClassifier(), X.g.rename("label"), np.digitize(y, [0, 1])),
    ):
        fresh = clone(estimator).fit(other, second)
        estimator.fit(X, first).fit(other, second)
        assert vars(estimator).keys() == vars(fresh).keys()
        assert_array_equal(estimator.model_.predict(other), fresh.model_.predict(other))


def test_forks_and_workers_fit_after_a_threaded_fit():
    run("""
import multiprocessing, joblib, numpy as np, cwboost as cw
from cwboost.base.runtime import thread_count

def fit(n_jobs):
    data = np.random.default_rng(0).random((50_000, 9))
    return cw.boost_splines(data, 8, "poisson", iterations=3, n_jobs=n_jobs).predict(data).sum()

expected = fit(2)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map(fit, [2, None]) == [expected] * 2
jobs = joblib.Parallel(2)(joblib.delayed(f)(None) for f in (fit, thread_count))
assert jobs[0] == expected and jobs[1] <= max(joblib.cpu_count() // 2, 1), jobs
""")


def test_a_child_forked_after_lightgbm_fits_on_threads():
    run("""
import multiprocessing, lightgbm, numpy as np, cwboost as cw

data = np.random.default_rng(0).random((30_000, 9))
fit = lambda: cw.boost_splines(data, 8, iterations=3, n_jobs=2)
lightgbm.train({"num_threads": 2, "verbose": -1}, lightgbm.Dataset(data, data[:, 0]), 2)
child = multiprocessing.get_context("fork").Process(target=fit, daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
""")


def test_threadpoolctl_and_the_environment_limit_the_default_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert (thread_count(None), thread_count(3)) == (1, 3)
    monkeypatch.delenv("OMP_NUM_THREADS")
    before = thread_count(None)
    with threadpool_limits(1):
        assert (thread_count(None), thread_count(3)) == (1, 3)
    assert thread_count(None) == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' affinity")
def test_threads_escape_the_binding_of_another_librarys_openmp():
    script = """
import os
cores = os.sched_getaffinity(0)
import sklearn.ensemble, numpy as np, cwboost as cw
from cwboost.base.runtime import thread_count

cw.boost_splines(np.random.default_rng(0).random((50_000, 9)), 8, "huber", iterations=9, n_jobs=2)
assert len(os.sched_getaffinity(0)) == 1
while cores not in [os.sched_getaffinity(int(task)) for task in os.listdir("/proc/self/task")]:
    pass  # until the helper has started
print(thread_count(None))
"""
    assert int(run(script, OMP_PROC_BIND="true")) == joblib.cpu_count()


def test_python_exits_cleanly_while_daemon_threads_fit():
    run("""
import threading, time, numpy as np, cwboost as cw

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

data, slow = np.random.default_rng(0).random((20_000, 9)), SlowExit()
custom = cw.LossCustom(lambda y, f: (y - f) ** 2 / 2, lambda y, f: f - y, np.mean)
for loss in ("huber", custom):
    model = cw.boost_splines(data, 8, loss, iterations=1, n_jobs=2)
    threading.Thread(target=model.train, args=[10**7], daemon=True).start()
time.sleep(0.2)
""")


def through_joblib(model, folder):
    joblib.dump(model, folder / "model.joblib")
    return joblib.load(folder / "model.joblib", mmap_mode="r")


COPIES = {
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
    "deepcopy": lambda model, _: copy.deepcopy(model),
    "joblib": through_joblib,
}


def watched():
    model = quick_start(X, y, np.arange(300) % 4, loss="huber", iterations=0)
    model.add_logger("oob", cw.LoggerOobRisk(X.assign(y=y)[:50]))
    return model


def fitted():
    return [
        watched().train(30),
        reloaded(quick_start(X, y)),
        cw.CWBoostRegressor().fit(X, y * X.b),
        cw.CWBoostClassifier().fit(X, np.digitize(y, [0, 1])),
    ]


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_predicts_alike(how, tmp_path):
    for model in fitted():
        assert_array_equal(COPIES[how](model, tmp_path).predict(X), model.predict(X))


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("reached", [0, 30])
def test_a_copy_trains_on_as_the_original_and_apart_from_it(how, reached, tmp_path):
    model = watched().train(reached).train(reached // 2)
    twin = COPIES[how](model, tmp_path).train(60)
    assert model.iteration == reached // 2
    assert_array_equal(twin.predict(), model.train(60).predict())
    assert twin.get_logger_data().equals(model.get_logger_data())


def test_a_pickle_predicts_alike_in_another_process():
    script = """
import pickle, sys
models, X = pickle.load(sys.stdin.buffer)
pickle.dump([model.predict(X) for model in models], sys.stdout.buffer)
"""
    models = fitted()
    answers = pickle.loads(run(script, pickle.dumps((models, X))))
    for model, predicted in zip(models, answers, strict=True):
        assert_array_equal(predicted, model.predict(X))
