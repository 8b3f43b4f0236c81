"""What the estimators can be told: it holds, wherever they are fitted or kept."""

import pickle
from functools import cache

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from cwboost import (
    BaselearnerPolynomial,
    BaselearnerPSpline,
    BaselearnerTensor,
    CWBoostClassifier,
    CWBoostRegressor,
    DataWarning,
    RegressorChain,
    load,
)

GRADES = pd.CategoricalDtype(["poor", "fair", "good", "best"], ordered=True)
FUEL = {"diesel": 0.1, "petrol": 0, "gas": -0.3}
CYCLE = BaselearnerPSpline(cyclic=(0, 24))


def policies(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "years": rng.uniform(0.2, 2, rows),
            "hour": rng.uniform(0, 24, rows),
            "age": rng.uniform(18, 80, rows),
            "area": rng.choice(["town", "coast", "hills"], rows),
            "score": np.where(rng.random(rows) < 0.1, -999, rng.uniform(0, 100, rows)),
            "fuel": rng.choice(list(FUEL), rows),
            "grade": pd.Categorical.from_codes(rng.integers(4, size=rows), dtype=GRADES),
        }
    )
    age = (frame.age - 50) / 30
    log_rate = (
        0.5 * np.sin(frame.hour * np.pi / 12)
        + np.select([frame.area == "town", frame.area == "coast"], [age**2, -0.5 * age], 0.3)
        + np.where(frame.score == -999, 0.8, 0.5 * np.tanh((frame.score - 50) / 20))
    )
    mean = frame.years * np.exp(log_rate)
    return frame.assign(
        log_rate=log_rate,
        claims=rng.poisson(mean),
        amount=mean * rng.gamma(4 * frame.years, 1 / (4 * frame.years)),
        y=log_rate + rng.normal(0, 0.3, rows),
    )


FRAME = policies(900, 1)
#: Each grade is better than the last, but for a dip that a constraint must flatten.
FRAME["graded"] = FRAME.y + np.array([0, 0.6, 0.3, 1])[FRAME.grade.cat.codes]
FRAME["joint"] = FRAME.y + np.cos(FRAME.hour * np.pi / 12) * np.where(
    FRAME.score == -999, 2, FRAME.score / 50 - 1
)
FRAME["triple"] = FRAME.y + 4 * (FRAME.years - 1.1) * (FRAME.age / 30 - 1.6) * (
    FRAME.area == "town"
)
FRAME["label"] = np.where(FRAME.claims > 2, "many", "few")

#: The target, the columns and the arguments.
CASES = {
    "terms": (
        "y",
        "hour age area years fuel",
        {
            "terms": {
                "hour": CYCLE,
                "age": BaselearnerPSpline(by="area"),
                ("years", "fuel"): BaselearnerTensor(n_knots=3),
            }
        },
    ),
    "mandatory": ("y", "hour age fuel score", {"mandatory": ["age", "fuel"]}),
    "poisson": ("claims", "years hour area", {"loss": "poisson", "exposure": "years"}),
    "tweedie": ("claims", "years hour area", {"loss": "tweedie", "exposure": "years"}),
    "gamma": ("amount", "years hour area", {"loss": "gamma", "exposure": "years"}),
    "special": ("y", "hour score", {"special": {"score": [-999]}, "monotone": {"score": 1}}),
    "fixed": (
        "y",
        "hour fuel age years",
        {"fixed": {"fuel": FUEL, "age": 0.01, "years": {0: 0, 1: 0.5, 2: 0.6}}},
    ),
    "ordered": ("graded", "hour grade", {"monotone": {"grade": 1}}),
    "pairs": (
        "joint",
        "hour score",
        {"terms": {"hour": CYCLE}, "special": {"score": [-999]}, "interactions": "auto"},
    ),
    "excluded": (
        "joint",
        "hour score age area",
        {"exclude_interactions": [("score", "hour")], "interactions": "auto"},
    ),
    "triple": ("triple", "years age area", {"interactions": [("area", "years", "age")]}),
    "class_weight": ("label", "years hour", {"class_weight": {"many": 3}}),
}


def unfitted(case):
    kind = CWBoostClassifier if case == "class_weight" else CWBoostRegressor
    return kind(**{"interactions": 0, "cv": KFold(3)} | CASES[case][2])


def table(case, frame=FRAME):
    target, columns, _ = CASES[case]
    return frame[columns.split()], frame[target]


@cache
def fitted(case):
    return unfitted(case).fit(*table(case))


def interactions(estimator):
    terms = estimator.model_.additive.terms
    return {frozenset(term.features) for term in terms if term.kind == "interaction"}


def test_one_call_recovers_the_rate_of_policies():
    frame, columns = policies(20_000), ["years", "hour", "age", "area", "score"]
    fit = CWBoostRegressor(
        "poisson",
        exposure="years",
        terms={"hour": CYCLE, "age": BaselearnerPSpline(by="area")},
        monotone={"score": 1},
        special={"score": [-999]},
    ).fit(frame[columns], frame.claims)
    rates = fit.predict(FRAME[columns]) / FRAME.years
    assert r2_score(FRAME.log_rate, np.log(rates)) > 0.98
    assert fit.predict(frame[columns]).sum() == pytest.approx(frame.claims.sum())


def test_a_polynomial_extrapolates_a_trend():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(500.0), "heat": rng.random(500)})
    truth = 0.02 * X.day + np.sin(6 * X.heat)
    fit = CWBoostRegressor(terms={"day": BaselearnerPolynomial()})
    fit.fit(X[:300], truth[:300] + rng.normal(0, 0.1, 300))
    np.testing.assert_allclose(fit.predict(X[300:]), truth[300:], atol=0.15)


def test_terms_replace_the_automatic_ones():
    model = fitted("terms").model_
    kinds = {term.features: term.kind for term in model.additive.terms}
    assert kinds["area", "age"] == "varying"
    assert ("age",) not in kinds
    np.testing.assert_allclose(model.effect("hour", [0, 5]), model.effect("hour", [24, 29]))


def test_mandatory_terms_are_least_squares_beside_the_others():
    fit, (X, y) = fitted("mandatory"), table("mandatory")
    design = pd.get_dummies(X[["age", "fuel"]], dtype=float)
    np.testing.assert_allclose(np.linalg.lstsq(design, y - fit.predict(X))[0], 0, atol=1e-8)
    np.testing.assert_allclose(np.diff(fit.model_.effect("age", [20, 50, 80, 110]), 2), 0, 0, 1e-12)


@pytest.mark.parametrize("case", ["poisson", "tweedie", "gamma"])
def test_predictions_are_totals_in_proportion_to_the_exposure(case):
    fit, (X, y) = fitted(case), table(case)
    totals = fit.predict(X)
    assert totals.sum() == pytest.approx(y.sum())
    np.testing.assert_allclose(fit.predict(X.assign(years=3 * X.years)), 3 * totals)
    in_days = X.assign(years=365 * X.years)
    np.testing.assert_allclose(clone(fit).fit(in_days, y).predict(in_days), totals, 1e-6)


def test_a_special_code_stands_outside_the_curve_and_its_constraint():
    code, *curve = fitted("special").model_.effect("score", [-999, *range(101)])
    assert np.diff(curve).min() >= -1e-12
    assert code - curve[0] == pytest.approx(1.3, abs=0.2)
    assert code > curve[-1]


def test_fixed_effects_are_as_given_and_the_rest_fits_around_them():
    fit, (X, y) = fitted("fixed"), table("fixed")
    effect = fit.model_.effect
    np.testing.assert_allclose(effect("fuel", list(FUEL)), list(FUEL.values()), atol=1e-12)
    np.testing.assert_allclose(effect("age", [20, 100]), [0.2, 1])
    np.testing.assert_allclose(effect("years", [0.5, 1, 2]), [0.25, 0.5, 0.6])
    given = X.fuel.map(FUEL) + 0.01 * X.age + np.interp(X.years, [0, 1, 2], [0, 0.5, 0.6])
    rest = CWBoostRegressor(cv=KFold(3)).fit(X[["hour"]], y - given).predict(X[["hour"]])
    np.testing.assert_allclose(fit.predict(X), given + rest, atol=1e-6)


def test_an_ordered_factor_is_monotone_in_its_own_order():
    steps = np.diff(fitted("ordered").model_.effect("grade", list(GRADES.categories)))
    assert steps.min() >= -1e-12
    np.testing.assert_allclose(steps, [0.45, 0, 0.55], atol=0.15)


def test_interactions_respect_cycles_and_special_codes():
    fit = fitted("pairs")
    assert interactions(fit) == {frozenset(["hour", "score"])}

    def at(hour):
        return fit.predict(pd.DataFrame({"hour": hour, "score": [-999, -500, 0, 5, 95]}))

    np.testing.assert_allclose(at(24 - 1e-9), at(0), atol=1e-6)
    np.testing.assert_allclose(at(30), at(6))
    np.testing.assert_allclose(at(0) - at(12), [4, -2, -2, -1.8, 1.8], atol=0.6)
    assert at(0)[1] == pytest.approx(at(0)[2])


def test_excluded_pairs_and_features_join_no_interaction():
    assert interactions(fitted("excluded")) == {frozenset(["age", "area"])}
    fit = unfitted("excluded").set_params(exclude_interactions=["area"]).fit(*table("excluded"))
    assert frozenset(["hour", "score"]) in interactions(fit)
    assert "area" not in frozenset().union(*interactions(fit))


@pytest.mark.parametrize("most", [1, 2, 3])
def test_max_order_limits_the_search(most):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = 8 * X.prod(axis=1) + rng.normal(0, 0.1, 3000)
    fit = CWBoostRegressor(max_order=most, cv=3).fit(X, y)
    assert max(map(len, interactions(fit)), default=1) == most


def test_a_stated_triple_is_fitted_whatever_max_order():
    X, y = table("triple")
    fit = unfitted("triple").set_params(max_order=1).fit(X, y)
    assert frozenset(X.columns) in interactions(fit)
    assert (
        fit.score(X, y) > unfitted("triple").set_params(interactions=0).fit(X, y).score(X, y) + 0.2
    )


@pytest.mark.parametrize("given", [{"many": 3}, "balanced"])
def test_class_weights_are_sample_weights(given):
    X, y = table("class_weight")
    factors = {"few": 1, **given} if isinstance(given, dict) else 1 / y.value_counts()
    plain = CWBoostClassifier(interactions=0)
    np.testing.assert_allclose(
        clone(plain).set_params(class_weight=given).fit(X, y).predict_proba(X),
        plain.fit(X, y, y.map(factors)).predict_proba(X),
        atol=1e-8,
    )


@pytest.mark.parametrize("case", CASES)
def test_clones_pickles_and_files(case, tmp_path):
    fit, (X, y) = fitted(case), table(case)
    fit.save(tmp_path / "fit.json")
    loaded = load(tmp_path / "fit.json")
    refitted = clone(loaded).set_params(cv=fit.cv).fit(X, y)
    for other in (pickle.loads(pickle.dumps(fit)), loaded, refitted):
        np.testing.assert_array_equal(other.model_.predict(X), fit.model_.predict(X))


@pytest.mark.parametrize("case", CASES)
def test_on_dask(case):
    with dask.config.set(scheduler="synchronous"):
        on_dask = unfitted(case).fit(*table(case, dd.from_pandas(FRAME, 2)))
    np.testing.assert_allclose(
        on_dask.model_.predict(FRAME), fitted(case).model_.predict(FRAME), 0, 1e-8
    )


@pytest.mark.parametrize("case", [case for case in CASES if case != "class_weight"])
def test_in_the_links_of_a_chain(case):
    X, y = table(case)
    Y = pd.DataFrame({"first": y, "second": y * np.random.default_rng(0).uniform(0.9, 1.1, len(y))})
    chain = RegressorChain(unfitted(case), cv=KFold(3)).fit(X, Y)
    predicted = chain.predict(X)
    np.testing.assert_allclose(predicted[:, 0], fitted(case).predict(X), 0, 1e-8)
    assert r2_score(predicted[:, 0], predicted[:, 1]) > 0.8
    first, second = (chain.link(name).get_params(deep=False) for name in Y)
    if first["monotone"]:  # or else the earlier target could undo the constraint
        first["monotone"] = first["monotone"] | {"first": 1}
    assert all(first[name] == second[name] for name in CASES[case][2])


@pytest.mark.parametrize(
    "options",
    [
        {"terms": {"scor": CYCLE}},
        {"terms": {"age": BaselearnerPSpline(by="scor")}},
        {"terms": {("age", "score"): BaselearnerTensor(cyclic={"scor": (0, 1)})}},
        {"mandatory": ["scor"]},
        {"exposure": "scor"},
        {"offset": "scor"},
        {"special": {"scor": [-999]}},
        {"fixed": {"scor": 1}},
        {"monotone": {"scor": 1}},
        {"interactions": [("age", "scor")]},
        {"exclude_interactions": ["scor"]},
    ],
)
def test_unknown_columns_get_near_matches(options, monkeypatch):
    monkeypatch.delattr("cwboost.fitting.tuning.recipe.Recipe.run")
    with pytest.raises(ValueError, match=r"'scor'.*Did you mean 'score'"):
        CWBoostRegressor("poisson", **options).fit(FRAME[["age", "score"]], FRAME.claims)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"age": 1}, "mandatory": ["age"]}, "both mandatory and fixed"),
        ({"fixed": {"age": 1}, "terms": {"age": CYCLE}}, "both terms and fixed"),
        ({"exposure": "years", "monotone": {"years": 1}}, "both monotone and exposure"),
        ({"exposure": "years", "offset": "years"}, "both offset and exposure"),
        ({"exposure": "years"}, "takes no exposure"),
        ({"monotone": {"age": 1}, "interactions": [("age", "area")]}, "both monotone and inter"),
        ({"monotone": {"age": 1}, "terms": {"age": CYCLE}}, "cyclic curve cannot be monotone"),
        ({"monotone": {"age": 1}, "terms": {"age": BaselearnerPSpline(monotone=-1)}}, "cannot be"),
        ({"monotone": {"age": 1}, "terms": {("age", "years"): BaselearnerTensor()}}, "cannot be"),
        (
            {"special": {"age": [-1]}, "terms": {("age", "years"): BaselearnerPolynomial()}},
            "would read the codes as numbers",
        ),
        ({"monotone": {"area": 1}}, "no order"),
        ({"monotone": {"age": 2}}, "must be 1 or -1"),
        ({"interactions": [("age", "area")], "exclude_interactions": ["age"]}, "of exclude_inter"),
        ({"interactions": [("age", "age")]}, "different columns"),
        ({"special": {"area": ["town"]}}, "is a factor"),
        ({"special": {"age": [np.nan]}}, "must be finite"),
        ({"fixed": {"area": {"town": 0, "coast": 1}}}, "lacks the levels 'hills'"),
        ({"fixed": {"area": {"town": 0, "coast": 1, "hill": 2}}}, "Did you mean 'hills'"),
        ({"fixed": {"age": {30: 1}}}, "two or more"),
        ({"fixed": {"age": {30: 1, 60: 2, None: 3}}}, "None just if some are missing"),
        ({"max_order": 4}, "max_order"),
    ],
)
def test_contradictions_are_refused_before_fitting(options, message, monkeypatch):
    monkeypatch.delattr("cwboost.fitting.tuning.recipe.Recipe.run")
    with pytest.raises(ValueError, match=message):
        CWBoostRegressor(**options).fit(FRAME[["age", "years", "area"]], FRAME.y)


def test_an_unknown_class_gets_a_near_match():
    with pytest.raises(ValueError, match="Did you mean 'many'"):
        CWBoostClassifier(class_weight={"man": 2}).fit(*table("class_weight"))


def test_a_fixed_effect_is_never_dropped_with_its_constant_column():
    X = FRAME[["age"]].assign(fuel="gas")
    with pytest.warns(DataWarning, match="Constant"), pytest.raises(ValueError, match="an offset"):
        CWBoostRegressor(fixed={"fuel": FUEL}).fit(X, FRAME.y)
