"""What every base-learner must do, and then the truth that each should recover."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

import cwboost as cw
from cwboost import BaselearnerCustom as Custom
from cwboost import BaselearnerDesign as Design
from cwboost import BaselearnerFunctional as Functional
from cwboost import BaselearnerPolynomial as Polynomial
from cwboost import BaselearnerPSpline as Spline
from cwboost import BaselearnerTensor as Tensor

N = 600
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.random((N, 3)), columns=list("abc")).assign(
    g=RNG.choice(list("uvw"), N), h=RNG.choice(list("pq"), N)
)
A, B, C = DATA.a, DATA.b, DATA.c
NOISE = RNG.normal(0, 0.1, N)
SLOPES = DATA.g.map({"u": -1.0, "v": 0.5, "w": 2.0})
LEVELS = pd.DataFrame([[1, 0], [1, 1], [1, 2]], list("uvw"))


def waves(x):
    return np.column_stack([np.ones_like(x), np.sin(6 * x), np.cos(6 * x)])


def bend(x):
    curve = np.sin(6 * x)
    return curve - np.polyval(np.polyfit(x, curve, 1), x)


#: Features, the learner, and a truth within its reach.
CASES = {
    "spline": ("a", Spline(), np.sin(6 * A)),
    "cyclic": ("a", Spline(cyclic=(0, 1)), np.sin(2 * np.pi * A)),
    "monotone": ("a", Spline(monotone=-1, df=8), -np.tanh(8 * A - 4)),
    "centered": ("a", Spline(centered=True, df=3), bend(A)),
    "centered_cyclic": ("a", Spline(centered=True, cyclic=(0, 1)), np.sin(2 * np.pi * A)),
    "by_number": ("a", Spline(by="b", df=6), B * np.sin(2 * np.pi * A)),
    "by_factor": ("a", Spline(by="g", df=5), SLOPES * np.sin(6 * A)),
    "polynomials": (["a", "b"], Polynomial(2), 3 * A**2 - 2 * B),
    "ridge": ("g", cw.BaselearnerCategorical(df=2), SLOPES),
    "pooled": ("g", cw.BaselearnerCategorical(df=2, intercept=True), SLOPES),
    "surface": (["a", "b"], Tensor(df=12), 2 * np.sin(3 * A) * np.cos(3 * B)),
    "cylinder": (["a", "b"], Tensor(cyclic={"b": (0, 1)}), 2 * A * np.sin(2 * np.pi * B)),
    "curves_by_level": (["a", "g"], Tensor(df=12), SLOPES * np.sin(3 * A)),
    "cells": (["g", "h"], Tensor(df=3), SLOPES * (DATA.h == "p")),
    "curve": (["a", "b", "c"], Functional(df=4), A + 4 * B + 3 * C),
    "factor_design": ("g", Design(LEVELS), SLOPES),
    "design": ("a", Design(waves), np.sin(6 * A + 1)),
    "tree": (["a", "g"], Custom(DecisionTreeRegressor(max_depth=3)), SLOPES * (A > 0.5)),
}
HOLD_CODE = ("design", "tree")
every_learner = pytest.mark.parametrize("name", CASES)


def build(feature, learner, y, data=DATA, rate=0.3, **options):
    model = cw.Compboost(data.assign(y=y), "y", learning_rate=rate, **options)
    model.add_baselearner(feature, "it", learner)
    return model


def model_of(name, data=DATA, **options):
    feature, learner, truth = CASES[name]
    return build(feature, learner, truth + NOISE, data, **options)


def r_squared(predicted, truth):
    return 1 - np.mean((predicted - truth) ** 2) / np.var(truth)


@every_learner
def test_recovers_its_truth_and_logs_the_same_risk(name):
    truth = CASES[name][2]
    model = model_of(name)
    model.add_logger("again", cw.LoggerOobRisk(DATA.assign(y=truth + NOISE)))
    model.train(15 if name == "tree" else 100)
    assert r_squared(model.predict(DATA), truth) > 0.99
    np.testing.assert_allclose(model.predict(), model.predict(DATA), atol=1e-10)
    np.testing.assert_allclose(model.predict_terms(DATA).sum(axis=1), model.predict(), atol=1e-10)
    np.testing.assert_allclose(model.get_logger_data().again, model.get_inbag_risk()[1:])
    assert model.predict(DATA[:0]).shape == (0,)


@every_learner
def test_rewinds_and_trains_on_after_pickling(name):
    model = model_of(name).train(4)
    early = model.predict(DATA)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.train(8).predict(DATA), model.train(8).predict(DATA))
    np.testing.assert_array_equal(copy.train(4).predict(DATA), early)


@every_learner
def test_is_saved_unless_it_holds_code(name, tmp_path):
    model, path = model_of(name).train(4), tmp_path / "model.json"
    if name in HOLD_CODE:
        with pytest.raises((TypeError, ValueError), match=r"(?i)pickle"):
            model.save(path)
    else:
        model.save(path)
        np.testing.assert_array_equal(cw.load(path).predict(DATA), model.predict(DATA))


@every_learner
def test_plots_and_cross_validates(name):
    model = model_of(name).train(4)
    assert model.plot(model.baselearner_names[0]) is not None
    with pytest.warns(cw.DataWarning, match="Train further"):
        risk = np.asarray(model.cross_validate(cv=2).risk)
    assert (risk[:, -1] < risk[:, 0]).all()


@every_learner
def test_whole_weights_are_repeated_rows(name):
    feature, learner, truth = CASES[name]
    counts = np.arange(N) % 3
    data = DATA.assign(y=truth + NOISE)
    weighted = build(feature, learner, data.y, data.assign(w=counts), weights="w").train(3)
    repeated = data.loc[data.index.repeat(counts)].reset_index(drop=True)
    plain = build(feature, learner, repeated.y, repeated).train(3)
    np.testing.assert_allclose(weighted.predict(repeated), plain.predict(), atol=1e-6)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"centered", "centered_cyclic"}))
def test_missing_values_leave_the_other_rows_well_fitted(name):
    feature, _, truth = CASES[name]
    first, absent = np.atleast_1d(feature)[0], np.arange(N) % 10 == 0
    model = model_of(name, DATA.assign(**{first: DATA[first].mask(absent)}))
    model.train(15 if name == "tree" else 100)
    assert r_squared(model.predict()[~absent], truth[~absent]) > 0.97


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"design", "tree"}))
@pytest.mark.parametrize("factor", [1e-40, 1e18])
def test_the_units_of_features_do_not_matter(name, factor):
    feature, learner, truth = CASES[name]
    if (periods := getattr(learner, "cyclic", None)) is not None:
        period = (0, factor)
        learner = replace(learner, cyclic={"b": period} if "b" in periods else period)
    data = DATA.assign(a=factor * A, b=factor * B, c=factor * C)
    rescaled = build(feature, learner, truth + NOISE, data).train(5)
    np.testing.assert_allclose(rescaled.predict(), model_of(name).train(5).predict(), atol=1e-7)


@pytest.mark.parametrize(
    "learner", [Spline(), Design(waves), Custom(DecisionTreeRegressor(max_depth=2))]
)
def test_a_value_missing_only_in_new_data_gets_the_average_effect(learner):
    model = build("a", learner, np.sin(6 * A)).train(5)
    with pytest.warns(cw.DataWarning, match="'a'"):
        unknown = model.predict(DATA[:1].assign(a=np.nan))
    assert unknown[0] == pytest.approx(model.predict().mean(), abs=1e-10)


def test_monotone_holds_against_the_data():
    model = build("a", Spline(monotone=1, extrapolate="linear"), np.sin(6 * A) + 2 * A).train(200)
    curve = model.predict(pd.DataFrame({"a": np.linspace(-1, 2, 500)}))
    assert np.diff(curve).min() > -1e-12
    assert curve[-1] > curve[0] + 0.5


def test_cyclic_wraps_at_the_stated_period():
    hours = DATA.assign(a=np.floor(24 * A))
    model = build("a", Spline(cyclic=(0, 24)), np.sin(hours.a * np.pi / 12), hours).train(50)
    at = model.predict(pd.DataFrame({"a": [0, 24, -1, 23]}))
    np.testing.assert_allclose(at, [0, 0, -0.2588, -0.2588], atol=0.01)


def test_centered_is_orthogonal_to_the_line_in_each_level():
    model = build("a", Spline(centered=True, by="g", df=2), SLOPES * np.exp(A)).train(20)
    effect = model.predict() - model.intercept
    assert effect.std() > 0.01
    for level in "uvw":
        rows = DATA.g == level
        np.testing.assert_allclose(np.polyfit(A[rows], effect[rows], 1), 0, atol=1e-9)


def test_coefficients_are_on_the_features_own_scale():
    data = DATA.assign(a=100 + A, b=(50 * B).mask(C < 0.1))
    y = 1 + 2 * data.a + (0.5 * data.b + 0.1 * data.b**2).fillna(7)
    model = build(["a", "b"], Polynomial(2), y, data, rate=1).train(2)
    coefficients = model.get_coef()["a_b_it"] + [model.intercept, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(coefficients, [1, 2, 0, 0.5, 0.1, 7], atol=1e-6)

    data = DATA.assign(b=50 * (B - B.mean()))
    model = build("a", Spline(by="b"), 3 * data.b, data, rate=1).train(2)
    np.testing.assert_allclose(model.get_coef()["a_it"], 3)


def test_pooled_ridge_is_the_dense_penalty():
    data = DATA.assign(g=np.floor(8 * A**2).astype(str).astype("category"))
    dense = Design(pd.DataFrame(np.eye(8), data.g.cat.categories), np.eye(8) - 1 / 8, df=3)
    pooled = cw.BaselearnerCategorical(df=3, intercept=True)
    first, second = (
        build("g", learner, np.exp(A), data, loss="gamma").train(5) for learner in (pooled, dense)
    )
    np.testing.assert_allclose(first.predict(), second.predict(), atol=1e-8)


def test_a_markov_random_field_borrows_from_neighbours():
    rng = np.random.default_rng(1)
    east, north = np.divmod(np.arange(100), 10)
    neighbours = abs(east[:, None] - east) + abs(north[:, None] - north) == 1
    laplacian = pd.DataFrame(np.diag(neighbours.sum(axis=1)) - neighbours)
    shuffled = rng.permutation(100)
    region = rng.integers(0, 100, 300)  # some regions have no rows
    truth = (np.sin(east / 2) + np.cos(north / 3))[region]
    data = pd.DataFrame({"region": pd.Categorical(region)})
    y = truth + rng.normal(size=300)
    field = Design(pd.DataFrame(np.eye(100)), laplacian.iloc[shuffled, shuffled], df=25)
    errors = [
        np.mean((build("region", learner, y, data, rate=1).train(1).predict() - truth) ** 2)
        for learner in (field, cw.BaselearnerCategorical(df=75))
    ]
    assert errors[0] < 0.65 * errors[1]


def test_a_curve_recovers_its_coefficient_function():
    rng = np.random.default_rng(2)
    grid = np.linspace(0, 3, 60) ** 1.2
    curves = rng.normal(size=(N, 60)) + rng.normal(size=(N, 1)) * np.cos(grid) + 5
    curves[:, 0] = 0  # constant, which must not shift the grid
    beta = np.sin(2 * grid)
    data = pd.DataFrame(curves).add_prefix("x")
    y = np.trapezoid(curves * beta, grid) + NOISE / 2
    with pytest.warns(cw.DataWarning, match="'x0'"):
        model = build(list(data), Functional(grid, df=10), y, data).train(30)
    (coefficients,) = model.get_coef().values()
    assert np.abs(coefficients[1:] - beta[1:]).mean() < 0.04
    by_hand = coefficients[0] + np.trapezoid(curves * np.append(0, coefficients[1:]), grid)
    np.testing.assert_allclose(model.intercept + by_hand, model.predict(data))


def test_fuel_spectra_predict_the_heating_value(public_data):
    fuel = pd.read_csv(public_data / "real" / "fuel_spectra.csv")
    predicted = np.empty(len(fuel))
    for fold in range(5):
        held = np.arange(len(fuel)) % 5 == fold
        model = cw.Compboost(fuel[~held], "heatan", learning_rate=0.3)
        for kind in ("uvvis", "nir"):
            columns = [name for name in fuel if name.startswith(kind)]
            wavelengths = [float(name.split("_")[1]) for name in columns]
            model.add_baselearner(columns, "curve", Functional(wavelengths))
        predicted[held] = model.train(200).predict(fuel[held])
    assert r_squared(predicted, fuel.heatan) > 0.88


def test_a_mandatory_treatment_effect_is_not_shrunk(public_data):
    gbsg2 = pd.read_csv(public_data / "real" / "gbsg2.csv")

    def hazard_ratio(mandatory):
        model = cw.Compboost(gbsg2, ("time", "cens"), "cox", 0.1)
        model.add_baselearner("horTh", "level", Polynomial(), mandatory=mandatory)
        for name in ("age", "tsize", "pnodes", "progrec", "estrec"):
            model.add_baselearner(name, "spline", Spline(df=4))
        for name in ("menostat", "tgrade"):
            model.add_baselearner(name, "ridge", cw.BaselearnerCategorical())
        treated, untreated = (
            model.train(100).predict(gbsg2[:1].assign(horTh=h)) for h in ("yes", "no")
        )
        return np.exp(treated - untreated).item()

    assert 0.62 < hazard_ratio(True) < 0.71
    assert hazard_ratio(False) > 0.75


@pytest.mark.parametrize("learner", [Polynomial(), Custom(DecisionTreeRegressor())])
def test_a_constant_column_leaves_its_partner_an_effect(learner):
    with pytest.warns(cw.DataWarning, match="'b'"):
        model = build(["b", "a"], learner, A, DATA.assign(b=1), rate=1)
    np.testing.assert_allclose(model.train(1).predict(), A, atol=1e-3)


def test_random_regressors_are_repeatable_on_any_threads_and_left_unfitted():
    tree = ExtraTreeRegressor(max_depth=2)

    def predictions(n_jobs):
        model = build("a", Custom(tree), np.sin(6 * A) + B, n_jobs=n_jobs)
        model.add_baselearner("b", "tree", Custom(tree))
        return model.train(40).predict(DATA)

    np.testing.assert_array_equal(predictions(1), predictions(2))
    assert r_squared(predictions(1), np.sin(6 * A) + B) > 0.95
    assert tree.random_state is None
    assert not hasattr(tree, "tree_")


def test_a_regressor_without_sample_weight():
    learner = Custom(make_pipeline(FunctionTransformer(lambda x: 2 * x), KNeighborsRegressor()))
    model = build("a", learner, A, DATA.assign(w=1 + np.arange(N) % 2), weights="w").train(10)
    assert r_squared(model.predict(), A) > 0.99
    with pytest.raises(ValueError, match=r"Pipeline\.fit takes no sample_weight"):
        build("a", learner, A, DATA.assign(w=B), weights="w").train(1)


@pytest.mark.parametrize(
    ("feature", "make", "message"),
    [
        ("a", lambda: Spline(cyclic=(0, 1), monotone=1), "cyclic curve cannot be monotone"),
        ("a", lambda: Spline(cyclic=(0, 1), extrapolate="linear"), "no ends"),
        ("a", lambda: Spline(cyclic=(0, 1), knots="quantile"), "cyclic curve cannot have"),
        ("a", lambda: Spline(cyclic=(1, 0)), "end of cyclic must be above 1"),
        ("a", lambda: Spline(centered=True, monotone=1), "centered curve cannot"),
        ("a", lambda: Spline(centered=True, degree=0), "degree of 1 or more"),
        ("a", lambda: Spline(by="g", monotone=1), "with by cannot"),
        ("a", lambda: Spline(by="a"), "another column"),
        ("a", lambda: Spline(by="gg"), "Did you mean 'g'"),
        ("a", lambda: Spline(df=1), "df must be at least 2"),
        ("g", lambda: Spline(monotone=1), "'g' is a factor"),
        (["a", "g"], Polynomial, "needs numbers, not 'g'"),
        ("a", Tensor, "two features"),
        (["a", "b"], lambda: Tensor(df=3), "df must be at least 4"),
        (["a", "b"], lambda: Tensor(cyclic={"c": (0, 1)}), "Unknown cyclic feature 'c'"),
        (["a", "b"], lambda: Tensor(n_knots=2000), "beyond the limit"),
        (["a", "b"], lambda: Functional([0, 1, 2]), "3 points.* 2 columns"),
        ("a", Functional, "list of columns"),
        ("a", lambda: Design(np.eye(N)), "function of the feature"),
        ("a", lambda: Design(LEVELS), "needs one factor"),
        ("g", lambda: Design(LEVELS[:2]), "no row for the levels 'w'"),
        ("a", lambda: Design(lambda x: x - x.mean()), "must not depend on the other rows"),
        ("a", lambda: Design(lambda x: x[:5]), "a row for each of 600"),
        ("a", lambda: Design(lambda x: x * np.nan), "NaN or infinite"),
        ("a", lambda: Design(waves, np.eye(2)), "3 × 3"),
        ("a", lambda: Design(waves, -np.eye(3)), "positive semi-definite"),
        ("a", lambda: Custom(DecisionTreeRegressor), "scikit-learn regressor"),
    ],
)
def test_bad_arguments(feature, make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build(feature, make(), A)
