"""Each threaded part of the engine. .ci/release runs this file under ThreadSanitizer."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cwboost as cw
from support.entry_points import large, quick_start, reloaded, signal

X, y, _ = signal()
X = X.assign(g=np.where(np.arange(300) % 3, "u", "v"))
MANY, TRUTH = large()
SOME, NOISY = MANY[:3000], TRUTH[:3000] + np.random.default_rng(1).normal(0, 0.1, 3000)
TIMES = np.column_stack([np.exp(NOISY), SOME[:, 7] < 0.8])

FITS = {
    "cross-products": lambda n: quick_start(MANY, TRUTH, iterations=30, n_jobs=n),
    "screening": lambda n: quick_start(MANY, TRUTH, loss="huber", iterations=10, n_jobs=n),
    "resamples": lambda n: quick_start(SOME, NOISY, iterations=None, learning_rate=1, n_jobs=n),
    "interactions": lambda n: cw.CWBoostRegressor(n_jobs=n).fit(SOME, NOISY),
    "two classes": lambda n: cw.CWBoostClassifier(n_jobs=n).fit(MANY[:2000], TRUTH[:2000] > 0),
    "three classes": lambda n: cw.CWBoostClassifier(interactions=0, n_jobs=n).fit(
        SOME[:1000], np.digitize(NOISY[:1000], [0, 1])
    ),
    "cox": lambda n: cw.CWBoostSurvival(interactions=0, n_jobs=n).fit(SOME[:1000], TIMES[:1000]),
}


@pytest.mark.parametrize("part", FITS)
def test_the_thread_count_changes_no_bit(part):
    models = [FITS[part](n_jobs) for n_jobs in (1, 3)]
    assert_array_equal(*(getattr(model, "model_", model).predict(MANY) for model in models))


def test_threads_that_have_ended_do_not_harm_a_later_fit():
    def fit(n_jobs):
        return quick_start(MANY, TRUTH, iterations=3, n_jobs=n_jobs).predict(MANY).sum()

    for n_jobs in range(3, 9):
        with ThreadPoolExecutor(4) as pool:
            sums = set(pool.map(fit, [2] * 8))
        assert sums == {fit(n_jobs)}


def test_threads_that_share_a_model_predict_alike():
    many = X.sample(20_000, replace=True, random_state=0)
    expected = quick_start(X, y).predict(many)
    for model in (quick_start(X, y), reloaded(quick_start(X, y))):
        with ThreadPoolExecutor(4) as pool:
            for predicted in pool.map(model.predict, [many] * 8):
                assert_array_equal(predicted, expected)


def test_training_from_two_threads_at_once_is_an_error():
    inside, go_on = threading.Event(), threading.Event()

    def gradient(y, f):
        if threading.current_thread() is not threading.main_thread():
            inside.set()
            go_on.wait(60)
        return f - y

    loss = cw.LossCustom(lambda y, f: (y - f) ** 2 / 2, gradient, np.mean)
    model = quick_start(X, y, loss=loss, iterations=5)
    before = model.predict(X)
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(model.train, 20)
        try:
            assert inside.wait(60)
            with pytest.raises(RuntimeError, match="already being trained"):
                model.train(30)
            assert_array_equal(model.predict(X), before)
        finally:
            go_on.set()
        assert training.result().iteration == 20
