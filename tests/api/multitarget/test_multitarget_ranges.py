"""Known targets, draws, intervals, bounds and totals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import skew
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import cwboost as cw
from cwboost.api.multitarget.constraints import Constraints

KINDS = [cw.MultiTargetRegressor, cw.RegressorChain, cw.EnsembleRegressorChain, cw.StackedRegressor]


def links(loss="quadratic"):
    return cw.CWBoostRegressor(loss, interactions=0)


def skewed(rows, seed):
    """All three share a skewed error, which grows with the mean of `far`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 2)), columns=["a", "b"])
    shared, own = rng.exponential(size=rows) - 1, rng.normal(0, 0.4, (3, rows))
    Y = {
        "near": np.cos(5 * X.b) + shared + own[0],
        "mid": 3 * X.b - shared + own[1],
        "far": 30 * X.a + (0.5 + 3 * X.a) * (shared + own[2]),
    }
    return X, pd.DataFrame(Y)


def inside(ends, Y):
    return (ends[..., 0] <= np.asarray(Y)) & (np.asarray(Y) <= ends[..., 1])


def blind_fit(Y):
    return cw.MultiTargetRegressor(DummyRegressor(), cv=5).fit(np.zeros((len(Y), 1)), Y)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("known", [[], ["near"]])
def test_intervals_cover_targets_rows_and_sums(kind, known):
    model, (X, Y) = kind(links(), cv=4).fit(*skewed(2000, 0)), skewed(1500, 1)
    each, joint = (model.predict_interval(X, 0.8, both, Y[known]) for both in (False, True))
    assert_allclose(inside(each, Y).mean(axis=0)[len(known) :], 0.8, atol=0.04)
    assert inside(joint, Y).all(axis=1).mean() == pytest.approx(0.8, abs=0.04)
    sums = np.quantile(model.sample(X, 200, Y[known]).sum(axis=2), [0.1, 0.9], axis=0).T
    assert inside(sums, Y.sum(axis=1)).mean() == pytest.approx(0.8, abs=0.04)
    if known:
        assert_array_equal(each[:, 0], Y[["near", "near"]])
        assert (
            np.diff(each)[:, 1].mean() < 0.7 * np.diff(model.predict_interval(X, 0.8))[:, 1].mean()
        )


def test_ranges_keep_the_errors_shape_size_and_dependence():
    model, (X, Y) = cw.RegressorChain(links()).fit(*skewed(3000, 0)), skewed(4000, 1)
    hits = inside(model.predict_interval(X), Y)[:, 2]
    assert_allclose([hits[X.a < 0.3].mean(), hits[X.a > 0.7].mean()], 0.9, atol=0.05)
    draws = model.sample(X[:2], 4000)
    assert draws.shape == (4000, 2, 3)
    assert skew(draws[:, 0, 0]) > 1 > -1 > skew(draws[:, 0, 1])
    assert np.corrcoef(draws[:, 0].T)[0, 1] == pytest.approx(-1 / 1.16, abs=0.05)
    assert abs(np.corrcoef(draws[:, :, 0].T)[0, 1]) < 0.06
    assert_array_equal(model.sample(X[:2], 4000), draws)
    assert (model.sample(X[:2], 4000, random_state=1) != draws).mean() > 0.9


def test_joint_intervals_cover_after_training_with_gaps():
    rng = np.random.default_rng(0)
    Y = 0.5 * rng.normal(size=(4500, 1)) + rng.laplace(size=(4500, 10))
    model = blind_fit(np.where(rng.random((1500, 10)) < 0.5, np.nan, Y[:1500]))
    hits = inside(model.predict_interval(np.zeros((3000, 1)), joint=True), Y[1500:])
    assert hits.all(axis=1).mean() == pytest.approx(0.9, abs=0.03)


def test_weights_reach_the_intervals():
    Y = np.random.default_rng(0).normal(size=(2000, 1)) * np.repeat([[1], [10]], 1000, axis=0)
    model = cw.MultiTargetRegressor(DummyRegressor()).fit(0 * Y, Y, np.repeat([1e3, 1], 1000))
    assert_allclose(model.predict_interval([[0]]).ravel(), [-1.645, 1.645], atol=0.15)


def counts(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.random(rows)})
    means = rng.gamma(3, 1 / 3, (rows, 1)) * np.exp(np.c_[3.5 - X.a, 5 * X.a - 3])
    return X, pd.DataFrame(rng.poisson(means), columns=["many", "few"]), means


def test_counts_are_drawn_as_counts_and_moved_in_proportion():
    model = cw.RegressorChain(links("poisson")).fit(*counts(5000, 0)[:2])
    rare = pd.DataFrame({"a": np.linspace(0, 0.5, 100)})
    draws = model.sample(rare, 500)
    assert_array_equal(draws, draws.round().clip(0))
    assert_allclose(draws.mean(axis=(0, 1)), model.predict(rare).mean(axis=0), rtol=0.08)
    X, Y, means = counts(2000, 1)
    alone, informed = (model.predict(X, known)[:, 1] / means[:, 1] for known in (None, Y.many))
    assert np.abs(np.log(informed)).mean() < 0.7 * np.abs(np.log(alone)).mean()


@pytest.mark.parametrize("level", [0.15, 0.5])
def test_known_targets_keep_a_quantile(level):
    model, (X, Y) = (
        cw.RegressorChain(links(cw.LossQuantile(level))).fit(*skewed(2000, 0)),
        skewed(3000, 1),
    )
    assert (model.predict(X, Y.near) > Y).mean()[1:].tolist() == pytest.approx(
        [level] * 2, abs=0.04
    )


@pytest.mark.parametrize(("rows", "targets", "missing"), [(400, 10, 0.6), (40, 60, 0)])
def test_knowing_more_does_not_hurt(rows, targets, missing):
    rng = np.random.default_rng(1)
    Y = rng.normal(size=(rows + 2000, 1)) + rng.normal(size=(rows + 2000, targets))
    model = blind_fit(np.where(rng.random((rows, targets)) < missing, np.nan, Y[:rows]))
    X, new, errors = np.zeros((2000, 1)), Y[rows:], []
    for count in (0, 1, targets - 1):
        known = np.where(np.arange(targets) < count, new, np.nan)
        errors.append(np.std(new[:, -1] - model.predict(X, known)[:, -1]))
    assert errors[0] > errors[1] > errors[2] < 1.2
    assert inside(model.predict_interval(X, 0.8, known=known), new)[:, -1].mean() > 0.68


def test_a_close_pair_is_found_among_unrelated_targets():
    Y = np.random.default_rng(0).normal(size=(600, 40))
    Y[:, 0] = Y[:, 1] + 0.1 * Y[:, 0]
    known = Y[100:] * np.r_[np.nan, np.ones(39)]
    assert np.std(blind_fit(Y[:100]).predict(np.zeros((500, 1)), known)[:, 0] - Y[100:, 0]) < 0.11


def test_known_may_be_a_dict_and_predictions_a_frame():
    X, Y = (part.set_axis(np.arange(100)[::-1] + 7) for part in skewed(100, 0))
    Y.columns = [10, 20, 30]
    model = cw.RegressorChain(LinearRegression()).fit(X, Y)
    frame = model.predict(X, {10: Y[10], 30: 2.5, 20: None}, as_frame=True)
    expected = model.predict(X, pd.DataFrame({10: Y[10], 30: 2.5}))
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected, X.index, Y.columns))
    with pytest.raises(ValueError, match="Unknown target in known 40"):
        model.predict(X, {40: 1})


def shares(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.random(rows)})
    parts = rng.gamma(np.exp(X.to_numpy() * [-6, 1, 0] + [1.5, 0, 1]))
    return X, pd.DataFrame(parts / parts.sum(axis=1, keepdims=True), columns=[*"pqr"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("base", [LinearRegression(), links("poisson")])
def test_bounds_and_total_hold_everywhere(kind, base):
    model, (X, Y) = kind(base, cv=3, bounds=(0, 0.8), total=1).fit(*shares(300, 0)), shares(200, 1)
    known = Y[["r"]].where(Y.r.between(0.2, 0.8))
    for values in (model.predict(X), model.predict(X, known), model.sample(X, 20, known)):
        assert_allclose(values.sum(axis=-1), 1)
        assert 0 <= values.min() <= values.max() <= 0.8
    ends = model.predict_interval(X, joint=True)
    assert 0 <= ends.min() < ends.max() <= 0.8
    last = model.predict_interval(X[:1], known={"p": 0.2, "q": 0.5})
    assert_allclose(last[0, 2], 0.3)
    with pytest.warns(cw.DataWarning, match="keep 1 rows from total=1"):
        assert_allclose(model.predict(X[:1], {"p": 0.7, "q": 0.7}), [[0.7, 0.7, 0]])


def test_the_total_is_met_by_the_nearest_row():
    rng = np.random.default_rng(0)
    rows, give = rng.normal(size=(20, 5)), rng.uniform(0.2, 2, 5)
    found = Constraints(np.zeros(5), np.full(5, 0.4), 1, give).apply(rows, np.zeros((20, 5), bool))
    for row, nearest in zip(rows, found, strict=True):
        solved = minimize(
            lambda x, row=row: ((x - row) ** 2 / give).sum(),
            np.full(5, 0.2),
            bounds=[(0, 0.4)] * 5,
            constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
            tol=1e-12,
        )
        assert_allclose(nearest, solved.x, atol=1e-5)


def test_bounds_by_target():
    X, Y = skewed(100, 0)
    free, bound = (
        cw.RegressorChain(LinearRegression(), bounds=bounds).fit(X, Y).predict(X)
        for bounds in (None, {"far": (None, 9)})
    )
    assert_array_equal(bound, np.minimum(free, [np.inf, np.inf, 9]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (1, 0)}, "lower end first"),
        ({"bounds": 0}, "must be a pair"),
        ({"bounds": {"P": (0, 1)}}, "Did you mean 'p'"),
        ({"bounds": (0, np.nan)}, "An end of bounds"),
        ({"bounds": (0, 0.3), "total": 1}, "out of reach"),
        ({"total": 100}, "adds up to 1"),
    ],
)
def test_bad_constraints(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cw.RegressorChain(**options).fit(*shares(30, 0))


def test_ranges_that_cannot_be_given():
    X, Y = skewed(30, 0)
    model = cw.MultiTargetRegressor(LinearRegression()).fit(X, Y)
    assert model.predict_interval(X[:0]).shape == (0, 3, 2)
    with pytest.warns(cw.DataWarning, match="needs 199 training rows"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="level must be above 0 and below 1"):
        model.predict_interval(X, 90)
    with pytest.raises(ValueError, match="n must be from 1"):
        model.sample(X, 10**9)
    with pytest.raises(ValueError, match="cv=None"):
        model.set_params(cv=None).fit(X, Y).sample(X, 1)


def test_a_constant_target_has_no_range():
    X, Y = skewed(200, 0)
    model = cw.RegressorChain(links()).fit(X, Y.assign(mid=0.1))
    assert_allclose(model.predict_interval(X, joint=True, known=Y.near)[:, 1], 0.1)
    assert_allclose(model.sample(X, 5)[..., 1], 0.1)
