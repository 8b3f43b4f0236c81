"""Coefficients, effect tables, explanations and calibration."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cwboost as cw
from support.models_to_explain import KINDS, ODD, fitted, table


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_sum_to_the_score(kind):
    model, data = fitted(kind)
    for row in (data.iloc[[7]], data.iloc[7], data.iloc[7].to_dict()):
        assert_allclose(model.explain(row).sum(), model.predict(data)[7], rtol=1e-12, atol=1e-13)


def test_explain_orders_its_parts_and_wants_one_row():
    model, data = fitted("counts")
    parts = model.explain(data.iloc[3])
    assert list(parts.index[:2]) == ["intercept", "offset"]
    assert parts["offset"] == data.o[3]
    assert parts.iloc[2:].abs().is_monotonic_decreasing
    with pytest.raises(ValueError, match="one row, not 2"):
        model.explain(data[:2])
    array = data[["a", "z", "y"]].to_numpy(float)
    model = cw.boost_linear(array, 2)
    assert model.explain(array[0]).sum() == pytest.approx(model.predict()[0])


@pytest.mark.parametrize("kind", KINDS)
def test_effect_tables_account_for_every_row_and_the_mean_score(kind):
    model, data = fitted(kind)
    effects = model.effect_table(data)
    counted = data[data.w > 0] if "w" in data else data
    offset = counted.o if "o" in data else np.log(data.years) if "years" in data else 0
    mass = counted.get("w", np.ones(len(data))) * np.exp(offset)
    scores = model.predict(counted) - np.asarray(offset)
    count = scores[0].size
    assert (effects.rows.groupby("feature").sum() == count * len(counted)).all()
    totals = effects.effect * effects.get("exposure", effects.weight)
    assert_allclose(totals.to_numpy().reshape(-1, count).sum(axis=0), mass @ scores, atol=1e-8)
    assert np.isfinite(model.coefficient_table()).all(axis=None)


def test_a_rating_table_multiplies_out_to_the_prediction():
    data = fitted("counts")[1][["g", "z", "y", "o"]].assign(z=lambda data: data.z.round())
    model = cw.boost_splines(data, "y", "poisson", offset="o", iterations=300)
    rates = model.effect_table(data, relativities=True, base={"g": "<r>"}).relativity
    assert rates["g", "<r>"] == rates["z", "0"] == 1
    levels = data.z.astype(int).astype(str)
    product = rates["intercept", ""] * rates["g"][data.g].to_numpy() * rates["z"][levels].to_numpy()
    assert_allclose(product * np.exp(data.o), model.predict(type="response"))


def test_negative_zero_is_labelled_zero():
    data = pd.DataFrame({"x": [-0.0, 1.0] * 5, "y": [0, 1] * 5})
    assert list(cw.boost_splines(data, "y").effect_table(data).loc["x"].index) == ["0", "1"]


def test_bands_are_cut_where_asked():
    model, data = fitted("splines")
    effects = model.effect_table(data, {ODD: [0.25, 0.5], "when": [pd.Timestamp("2024-06-01")]})
    assert list(effects.loc[ODD].index) == ["< 0.25", "[0.25, 0.5)", "≥ 0.5", "(missing)"]
    middle = data[ODD].between(0.25, 0.5)
    assert effects.rows[ODD, "[0.25, 0.5)"] == middle.sum()
    assert_allclose(
        effects.effect[ODD, "[0.25, 0.5)"], model.predict_terms(data)[ODD][middle].mean()
    )
    assert effects.rows["when", "< 2024-06-01"] == (data.when < "2024-06-01").sum()
    assert effects.rows["a"].between(59, 61).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"relativities": True}, "log scale"),
        ({"base": {"g": "r"}}, "level of 'g'"),
        ({"base": {"gg": "_q"}}, "Did you mean 'g'"),
        ({"bands": {"a": [0.5, 0.2]}}, "rising"),
        ({"bands": {"g": 3}}, "factor"),
        ({"bands": 0}, "at least 1"),
    ],
)
def test_bad_table_options(options, message):
    model, data = fitted("splines")
    with pytest.raises(ValueError, match=message):
        model.effect_table(data, **options)


@pytest.mark.parametrize("together", [False, True])
def test_coefficients_reproduce_the_predictions(together):
    data = table().assign(a=lambda data: 1000 + 50 * data.a)
    model = cw.Compboost(data, "y", learning_rate=0.5)
    for features in [["a", ODD]] if together else ["a", ODD]:
        model.add_baselearner(features, "square", cw.BaselearnerPolynomial(2))
    model.add_baselearner("g", "dummy", cw.BaselearnerPolynomial())
    beta = model.train(100).coefficient_table().coefficient

    def square(name):
        return beta[name, "linear"] * data[name] + beta[name, "power 2"] * data[name] ** 2

    by_hand = square("a") + square(ODD).fillna(beta[ODD, "(missing)"]) + data.g.map(beta["g"])
    assert_allclose(beta["intercept", ""] + by_hand, model.predict(), atol=1e-8)


def test_calibration_is_weighted_and_on_the_response_scale():
    model, data = fitted("counts")
    bins = model.calibration_table(data, bins=5)
    assert bins.rows.sum() == 400
    assert bins.predicted.is_monotonic_increasing
    assert_allclose(bins.exposure @ bins.observed, data.w @ data.y)
    assert_allclose(bins.exposure @ bins.predicted, data.w @ model.predict(data, "response"))


def test_an_estimator_on_arrays_takes_targets_and_weights_apart():
    data = table()
    X, y, w = data[["a", "z"]].to_numpy(), data.y.to_numpy(), data.a.to_numpy() / 7
    model = cw.CWBoostRegressor(interactions=0).fit(X, y, w).model_
    bins = model.calibration_table(X, y, sample_weight=w)
    assert_allclose(bins.weight @ bins.observed, w @ y)
    assert_allclose(model.effect_table(X, sample_weight=w).weight["x1"].sum(), w.sum())
    assert model.plot(1).get_xlabel() == "x1"
    with pytest.raises(ValueError, match="600 and 599"):
        model.calibration_table(X, y[1:])


def test_calibration_by_class_and_of_a_quantile():
    model, data = fitted("classifier")
    bins = model.calibration_table(data)
    assert_allclose((bins.weight * bins.observed).groupby("class").sum(), [200] * 3)
    data = table()
    model = cw.boost_splines(data, "y", cw.LossQuantile(0.9), 0.3, 300)
    bins = model.calibration_table(data, bins=3)
    assert_allclose(bins.observed, bins.predicted, atol=0.15)
    assert_array_equal(model.train(0).calibration_table(data).rows, [600])


def test_relativities_hold_at_the_base_levels_of_an_interaction():
    rng = np.random.default_rng(4)
    X = pd.DataFrame(
        {"use": rng.choice([*"ppw"], 3000), "cover": rng.choice([1e6, 1e6, 5e6], 3000)}
    )
    y = rng.poisson(np.where((X.use == "w") & (X.cover > 1e6), 6, 2))
    fit = cw.CWBoostRegressor("poisson", interactions=[("use", "cover")]).fit(X, y)
    base = {"use": "w", "cover": 5_000_000}
    rates = fit.model_.effect_table(X, relativities=True, base=base).relativity
    corners = fit.predict(pd.DataFrame([base, base | {"use": "p"}, base | {"cover": 1e6}]))
    assert rates["intercept", ""] == pytest.approx(corners[0])
    assert_allclose([rates["use", "p"], rates["cover", "1000000"]], corners[1:] / corners[0])


@pytest.mark.parametrize(
    ("usual", "share", "rows"), [(0, 0.93, 600), (200, 0.93, 70_000), (-999, 0.03, 600)]
)
def test_a_frequent_or_far_value_has_a_band_of_its_own(usual, share, rows):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.where(rng.random(rows) < share, usual, rng.uniform(1, 100, rows))})
    model = cw.boost_linear(data.assign(y=data.x)[:600], "y", iterations=1)
    counts = model.effect_table(data).rows["x"].tolist()
    assert counts.pop(-1 if usual > 0 else 0) == (data.x == usual).sum()
    assert len(counts) == 9
    assert max(counts) < 1.3 * min(counts)


def test_a_level_named_as_the_missing_one_stays_apart():
    data = pd.DataFrame({"g": ["(missing)", None] * 20, "y": [1.0, 3.0] * 20})
    model = cw.boost_linear(data, "y", learning_rate=1, iterations=9)
    effects = model.effect_table(data, base={"g": None}).effect["g"]
    assert effects.to_dict() == pytest.approx({"(missing)": -2, "((missing))": 0})
    assert len(model.coefficient_table().loc["g"]) == 2
