"""Awkward targets, weights and arguments, at every entry point."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, PredefinedSplit

import cwboost as cw
from support.entry_points import ALL, MODELS, WITH_OFFSET, quick_start, r2, reloaded, signal

X, y, truth = signal()
ROWS = np.arange(len(X))
SINGLE = [name for name in ALL if "chain" not in name]


@pytest.fixture(params=ALL, scope="module")
def fit(request):
    return ALL[request.param]


@pytest.fixture(params=["quick start", "loaded", "CWBoostClassifier"])
def classify(request):
    """Returns a function for the probabilities of all classes."""

    def fit(X, labels):
        if request.param == "CWBoostClassifier":
            return cw.CWBoostClassifier().fit(X, labels).predict_proba
        loss = "multinomial" if pd.Series(labels).nunique() > 2 else "binomial"
        predict = ALL[request.param](X, labels, loss=loss)
        return predict if loss == "multinomial" else lambda X: np.c_[1 - predict(X), predict(X)]

    return fit


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_target_must_be_finite(name, value):
    with pytest.raises(ValueError, match=r"'y'.* 2 of 300 rows, first in row 40"):
        ALL[name](X, np.where(np.isin(ROWS, [40, 50]), value, y))


def test_no_rows_is_an_error(fit):
    with pytest.raises(ValueError, match=r"no rows|0 sample"):
        fit(X[:0], y[:0])


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="300 and 299"):
        cw.CWBoostRegressor().fit(X, y[1:])
    with pytest.raises(ValueError, match=r"sample_weight.*300 and 299"):
        cw.CWBoostRegressor().fit(X, y, np.ones(299))


def test_a_shuffled_index_is_never_paired_silently():
    shuffled = pd.Series(y).sample(frac=1, random_state=0)
    with pytest.warns(cw.DataWarning, match="index of y"):
        cw.CWBoostRegressor().fit(X, shuffled)
    with pytest.warns(cw.DataWarning, match="index of sample_weight"):
        cw.CWBoostRegressor().fit(X, y, shuffled.abs())


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "huber", "poisson", "gamma"])
def test_a_constant_target_is_predicted(fit, loss):
    assert_allclose(fit(X, np.full(len(X), 0.3), loss=loss)(X), 0.3)


@pytest.mark.parametrize("loss", ["quadratic", "absolute", cw.LossQuantile(0.8), "huber"], ids=str)
@pytest.mark.parametrize("name", ALL)
def test_predictions_scale_and_shift_with_the_target(name, loss):
    fit = ALL[name]
    expected = fit(X, y, loss=loss)(X)
    assert r2(truth, expected) > 0.95
    for scale in (2.0**40, 2.0**-40):  # about 1e±12, and they round no value of y
        assert_allclose(fit(X, scale * y, loss=loss)(X) / scale, expected, atol=1e-9)
    shifted = fit(X, 1e9 + y, loss=loss)(X) - 1e9
    assert r2(expected, shifted) > 0.999


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_a_target_whose_square_cannot_be_held_is_an_error(fit, scale):
    with pytest.raises(ValueError, match=r"'y'.*Rescale"):
        fit(X, y * scale)


@pytest.mark.parametrize("mean", [0.005, 20, 1e4, 1e6])
def test_poisson_converges_at_any_mean(fit, mean):
    rate = np.exp(truth) / np.exp(truth).mean()
    assert r2(rate, fit(X, mean * rate, loss="poisson")(X) / mean) > 0.98


@pytest.mark.parametrize("mean", [0.005, 20, 1e4, 1e6])
def test_the_poisson_risk_never_rises(mean):
    many, _, effect = signal(3000)
    counts = np.random.default_rng(1).poisson(mean * np.exp(effect) / np.exp(effect).mean())
    risk = quick_start(many, counts, loss="poisson").get_inbag_risk()
    assert (np.diff(risk) <= 1e-12 * np.abs(risk[0])).all()


@pytest.mark.parametrize("loss", ["absolute", cw.LossQuantile(0.6)], ids=str)
def test_a_mostly_zero_target_is_learnt_where_it_is_not_zero(fit, loss):
    target = np.where(X.a > 0.75, 5 + y - truth, 0)
    predicted = fit(X, target, loss=loss)(X)
    assert_allclose(np.median(predicted[X.a > 0.8]), 5, atol=0.5)
    assert_allclose(np.median(predicted[X.a < 0.7]), 0, atol=0.1)


def test_impossible_counts_are_an_error(fit):
    with pytest.raises(ValueError, match="'y' is all zeros"):
        fit(X, 0 * y, loss="poisson")
    with pytest.raises(ValueError, match=r"'y' is negative.*row 8"):
        fit(X, np.where(ROWS == 8, -1, 2), loss="poisson")


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.full(300, "yes"), "one class"),
        (y, "continuous"),
        (np.where(ROWS == 4, None, np.where(y > 0, "yes", "no")), r"missing.*row 4"),
        (np.where(ROWS == 4, np.nan, y > 0), r"missing.*row 4"),
        (np.where(ROWS == 4, np.inf, y > 0), r"inf"),
        (np.where(ROWS == 4, "", np.where(y > 0, "yes", "no")), r"missing.*row 4"),
        (np.where(ROWS == 4, "Yes ", np.where(y > 0, "yes", "no")), "differ only in case"),
    ],
)
def test_impossible_labels_are_an_error(classify, labels, cause):
    with pytest.raises(ValueError, match=cause):
        classify(X, labels)


def test_separable_classes_get_finite_scores(classify):
    shares = classify(X, X.a > 0.5)(X)
    assert np.isfinite(shares).all()
    assert (shares.argmax(axis=1) == (X.a > 0.5)).mean() > 0.98


def test_a_rare_class_keeps_its_rate(classify):
    many = signal(2000)[0]
    assert_allclose(classify(many, np.arange(2000) % 200 == 0)(many)[:, 1].mean(), 0.005, rtol=0.1)


def test_a_class_and_a_level_of_one_row_fail_no_fold(classify):
    lone = X.assign(g=np.where(ROWS == 1, "lone", np.where(ROWS % 2, "odd", "even")))
    labels = np.where(ROWS == 0, "rare", np.where(truth > 0.5, "high", "low"))
    shares = classify(lone, labels)(lone)
    assert_allclose(shares.sum(axis=1), 1)
    assert (np.unique(labels)[shares.argmax(axis=1)] == labels).mean() > 0.9


def test_rows_of_weight_zero_are_as_if_dropped(fit):
    kept = ROWS % 4 > 0
    known = X.assign(g=np.where(ROWS % 3, "u", "v"))
    wild = known.assign(a=X.a.where(kept, 1e6), g=known.g.where(kept, "ghost"))
    weighted = fit(wild, np.where(kept, y, np.nan), kept * 1.0)
    dropped = fit(known[kept], y[kept])
    if fit in [ALL[name] for name in SINGLE]:
        assert_array_equal(weighted(known), dropped(known))
    else:  # the helper's other target is not the same
        assert r2(dropped(known), weighted(known)) > 0.99


def test_errors_count_rows_of_weight_zero_too(fit):
    weights, at_200 = 1.0 * (ROWS >= 100), ROWS == 200
    for features, target, options in (
        (X.assign(a=X.a.mask(at_200, np.inf)), y, {}),
        (X, np.where(at_200, np.inf, y), {}),
        (X, np.where(at_200, -1, 1), {"loss": "poisson"}),
    ):
        with pytest.raises(ValueError, match="row 200"):
            fit(features, target, weights, **options)


def test_errors_count_held_out_rows_too():
    for row in range(200, 206):
        with pytest.raises(ValueError, match=f"row {row}"):
            quick_start(X, np.where(row == ROWS, np.nan, y), oob_fraction=0.5)
        with pytest.raises(ValueError, match=f"row {row}"):
            quick_start(X, y, np.where(row == ROWS, -1, 1), oob_fraction=0.5)


def test_splitters_and_groups_number_rows_as_the_caller_does():
    kept, fold = ROWS % 4 > 0, ROWS // 100
    features = X.to_numpy()
    weighted = cw.CWBoostRegressor(cv=PredefinedSplit(fold)).fit(features, y, kept)
    dropped = cw.CWBoostRegressor(cv=PredefinedSplit(fold[kept])).fit(features[kept], y[kept])
    assert_array_equal(weighted.predict(features), dropped.predict(features))
    weighted = cw.CWBoostRegressor().fit(X, y, kept, groups=ROWS // 10)
    dropped = cw.CWBoostRegressor().fit(X[kept], y[kept], groups=ROWS[kept] // 10)
    assert_array_equal(weighted.predict(X), dropped.predict(X))


def test_training_predictions_keep_the_rows_of_weight_zero():
    model = quick_start(X, y, ROWS % 3)
    assert_allclose(model.predict(), model.predict(X))


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.where(ROWS == 3, -1, 1), r"negative.*row 3"),
        (np.where(ROWS == 3, np.nan, 1), r"missing.*row 3"),
        (0 * y, "all zero"),
    ],
)
def test_impossible_weights_are_an_error(fit, weights, cause):
    with pytest.raises(ValueError, match=f"weight.*{cause}"):
        fit(X, y, weights)


@pytest.mark.parametrize("weight", [1e-6, 1e300])
def test_equal_weights_are_as_none(fit, weight):
    assert_array_equal(fit(X, y, np.full(len(X), weight))(X), fit(X, y)(X))


@pytest.mark.parametrize("name", [*MODELS, "CompboostRegressor"])
@pytest.mark.parametrize("loss", ["quadratic", "poisson", "huber", "absolute"])
def test_whole_weights_are_as_repeated_rows(name, loss):
    counts, target = ROWS % 3 + 1, np.exp(y)
    repeated = ROWS.repeat(counts)
    fit = partial(ALL[name], loss=loss, iterations=100)
    expected = fit(X.iloc[repeated], target[repeated])(X)
    assert_allclose(fit(X, target, counts)(X), expected, atol=1e-8)


def test_whole_weights_are_as_repeated_rows_in_the_same_folds():
    counts = ROWS % 3 + 1
    repeated = ROWS.repeat(counts)
    weighted = cw.CWBoostRegressor(cv=KFold(5)).fit(X, y, counts)
    expected = cw.CWBoostRegressor(cv=PredefinedSplit(repeated // 60))
    expected.fit(X.iloc[repeated], y[repeated])
    assert_allclose(weighted.predict(X), expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("name", WITH_OFFSET)
def test_an_offset_is_needed_in_every_row_and_in_new_data(name):
    fit, shifted = ALL[name], X.assign(o=ROWS % 5)
    with pytest.raises(ValueError, match=r"'o' is missing.*row 200"):
        fit(X.assign(o=np.where(ROWS == 200, np.nan, 0)), y, 1.0 * (ROWS >= 100), offset="o")
    predict = fit(shifted, y + shifted.o.to_numpy(), offset="o")
    assert r2(truth, predict(shifted) - shifted.o) > 0.98
    with pytest.raises(ValueError, match=r"'o'|- o"):
        predict(X)


def test_numpy_integers_and_tuples_are_accepted():
    model = cw.Compboost(X.assign(y=y), "y", learning_rate=np.float32(0.5), n_jobs=np.int8(1))
    model.add_baselearner(("a",), "spline", cw.BaselearnerPSpline(np.int32(3), np.uint8(10)))
    assert reloaded(model.train(np.int64(20))).train(np.uint16(7)).iteration == 7
    estimator = cw.CWBoostRegressor(interactions=(("a", "b"),), cv=np.int64(3))
    assert r2(truth, estimator.fit(X, tuple(y)).predict(X)) > 0.98


def _add(*arguments, **options):
    cw.Compboost(X.assign(region=ROWS % 3, y=y).astype({"region": str}), "y").add_baselearner(
        *arguments, **options
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: _add("Regoin", "s", cw.BaselearnerPolynomial()), "Did you mean 'region'"),
        (lambda: _add("y", "s", cw.BaselearnerPolynomial()), "'y' is the target"),
        (lambda: _add("region", "s", cw.BaselearnerPSpline(monotone=1)), "'region' is a factor"),
        (lambda: cw.Compboost(X, "B"), "Did you mean 'b'"),
        (lambda: quick_start(X, y, loss="poison"), "Did you mean 'poisson'"),
        (lambda: quick_start(X, y, knots="quantiles"), "Did you mean 'quantile'"),
        (lambda: quick_start(X, y, learning_rate=0), "learning_rate must be above 0"),
        (lambda: quick_start(X, y).predict(X, "respons"), "Did you mean 'response'"),
        (lambda: quick_start(X, y).plot("a_splin"), "Did you mean 'a_spline'"),
        (lambda: cw.CWBoostRegressor(monotone={"A": 1}).fit(X, y), "Did you mean 'a'"),
        (
            lambda: cw.CWBoostRegressor(monotone={"g": 1}).fit(
                X.assign(g=y > 0).astype({"g": str}), y
            ),
            "'g' is a factor",
        ),
    ],
)
def test_a_wrong_argument_fails_at_the_call_that_passed_it(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def _raise(values):
    raise KeyError("mine")


@pytest.mark.parametrize(
    ("damage", "error", "cause"),
    [
        (_raise, KeyError, "mine"),
        (lambda values: values * np.nan, ValueError, "gradient.*NaN"),
        (lambda values: values[1:], ValueError, "gradient.*shape"),
    ],
)
def test_a_failing_custom_function_leaves_the_last_whole_iteration(damage, error, cause):
    calls = []

    def gradient(y, f):
        calls.append(1)
        return damage(f - y) if len(calls) == 12 else f - y

    loss = cw.LossCustom(lambda y, f: (y - f) ** 2 / 2, gradient, np.mean)
    model = quick_start(X, y, loss=loss, iterations=0)
    with pytest.raises(error, match=cause):
        model.train(50)
    assert 0 < model.iteration < 12
    assert_allclose(model.predict(), quick_start(X, y, iterations=model.iteration).predict())
    assert_allclose(model.train(50).predict(), quick_start(X, y, iterations=50).predict())
