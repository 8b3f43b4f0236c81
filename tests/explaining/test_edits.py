"""Dropping, banding, setting and balancing, and the table that a banded model is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cwboost as cw
from support.entry_points import reloaded
from support.models_to_explain import KINDS, ODD, fitted, table


def look_up(rates, features, row):
    """The effects of the one line of a rating table that holds a row's values."""
    found = np.ones(len(rates), bool)
    for k, name in enumerate(features, 1):
        suffix, value = f"_{k}" * (k > 1), row[name]
        level = rates[f"level_{k}"] if len(features) > 1 else rates.index.to_series()
        lower, upper = rates["lower" + suffix], rates["upper" + suffix]
        if pd.isna(value):
            found &= level == "(missing)"
        elif isinstance(value, str):
            found &= level == (value if value in set(level) else "(unseen)")
        else:
            is_code = (lower == value) & (upper == value)
            found &= is_code if is_code.any() else (lower <= value) & (value < upper)
    (effect,) = rates.effect[found]
    return effect


@pytest.mark.parametrize("base", [None, {}, {"score": -999, "g": "_q", "a": 0.9}])
def test_a_banded_model_predicts_what_its_table_says(base):
    model, data = fitted("three ways")
    tariff = model.banded({"a": [0.25, 0.5], "b": 3, "score": [500, 900]}, data)
    rates = tariff.rating_table(base)
    odd = {"a": [0.25, 0.5, -7, 1e9, None], "score": [500, 900, -999, -998, None], "b": 0.4}
    odd = pd.DataFrame(odd | {"g": ["_q", "new", None, "<r>", "new"], "grade": "fair"})
    rows = pd.concat([data[:6], odd]).assign(years=1)
    with pytest.warns(cw.DataWarning, match="Unseen"):
        scores = tariff.predict(rows)
    parts = {name: rates.loc[name] for name in rates.index.unique("feature")[1:]}
    for row, score in zip(rows.to_dict("records"), scores, strict=True):
        effects = [look_up(own, name.split(":"), row) for name, own in parts.items()]
        assert rates.effect["intercept", ""] + sum(effects) == pytest.approx(score, abs=1e-12)
    if base:
        at_base = base | {"years": 1}
        at_base["grade"] = rates.effect["grade"].abs().idxmin()
        at_base["b"] = rates.upper["b"][rates.effect["b"] == 0].clip(upper=9).iloc[0] - 1e-9
        assert rates.relativity["intercept", ""] == pytest.approx(
            tariff.predict(at_base, "response")
        )


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"code", "curves"}))
def test_banding_keeps_each_bands_mean_effect(kind):
    model, data = fitted(kind)
    before, tariff = model.predict(data), model.banded(5, data)
    pd.testing.assert_frame_equal(tariff.effect_table(data), model.effect_table(data, 5), atol=1e-9)
    assert np.isfinite(tariff.rating_table({}).effect).all()
    assert_array_equal(reloaded(tariff).predict(data), tariff.predict(data))
    assert reloaded(tariff).edits == tariff.edits != model.edits == []
    assert_array_equal(model.predict(data), before)


def test_custom_learners_are_banded_but_not_effects_of_many_features():
    model, data = fitted("code")
    with pytest.raises(ValueError, match="too many features"):
        model.banded(4, data)
    tariff = model.drop("when").banded(4, data)
    assert tariff.predict_terms(data).z.nunique() <= 4
    with pytest.raises(ValueError, match="not a step function"):
        model.rating_table()


def test_a_band_without_rows_gets_the_effect_at_its_middle():
    model, data = fitted("splines")
    tariff = model.banded({"a": [0.4, 0.6]}, data[~data.a.between(0.4, 0.6)])
    assert tariff.effect("a", 0.45).item() == pytest.approx(model.effect("a", 0.5).item())


def test_times_are_banded_as_times():
    model, data = fitted("splines")
    cut = pd.Timestamp("2024-06-01")
    tariff = model.banded({"when": [cut]}, data)
    rates = tariff.rating_table().loc["when"]
    assert rates.upper.iloc[0] == rates.lower.iloc[1] == cut
    assert_array_equal(tariff.effect("when", [cut - pd.Timedelta("1s"), cut]), rates.effect[:2])


def test_a_dropped_feature_takes_its_interactions_and_leaves_the_mean():
    model, data = fitted("three ways")
    edited = model.drop("g")
    assert edited.edits == ["Dropped 'score:g', 'a:b:g'."]
    gone = model.predict_terms(data)[["score:g", "a:b:g"]].sum(axis=1)
    assert_allclose(
        edited.predict(data.drop(columns="g")), model.predict(data) - gone + gone.mean()
    )
    for name in "g:b:a", ("b", "g", "a"), [("g", "a", "b")]:
        assert list(model.drop(name).get_feature_importance().index[3:]) == ["score:g", "a:b:score"]
    nothing = model.drop(["a", "score", "grade"])
    assert_allclose(
        nothing.predict(data.assign(years=1)), model.predict(data.assign(years=1)).mean()
    )
    assert len(nothing.rating_table({})) == len(nothing.effect_table(data)) == 1
    with pytest.raises(ValueError, match="Unknown"):
        model.drop("a:b")


def test_dropping_from_a_compboost_keeps_the_constant_that_the_learner_carried():
    model, data = fitted("splines")
    assert model.drop(["a", "g"]).predict(data).mean() == pytest.approx(model.predict().mean())


def test_set_effect_changes_only_the_named_cells():
    model, data = fitted("three ways")
    tariff = model.banded({"score": [500], "a": [0.5], "b": [0.5]}, data)
    edited = tariff.set_effect("grade", {"best": 0.5}).set_effect("score", {-999: 1, "< 500": 2})
    edited = edited.set_effect(("g", "a", "b"), {("_q", 0.1, 0.2): -1})
    expected = tariff.predict_terms(data)
    expected.loc[data.grade == "best", "grade"] = 0.5
    expected.loc[data.score < 500, "score"] = np.where(data.score == -999, 1, 2)[data.score < 500]
    expected.loc[(data.g == "_q") & (data.a < 0.5) & (data.b < 0.5), "a:b:g"] = -1
    pd.testing.assert_frame_equal(edited.predict_terms(data), expected, check_like=True)
    assert len(edited.edits) == 4
    assert edited.edits[1].endswith("to 0.5.")
    assert_array_equal(model.set_effect("grade", [1, 2, 3, 4]).effect("grade"), [1, 2, 3, 4])
    assert_array_equal(model.set_effect("g", {"<r>": 1}).effect("g"), [0, 1, 0])


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a", {0.5: 1}, "banded"),
        ("grade", {"goood": 1}, "Did you mean 'good'"),
        ("grade", {"(unseen)": 1}, "Training had no"),
        ("grade", {"good": np.nan}, "finite"),
        ("grade", {"good": "1"}, "finite"),
        ("grade", [1, 2], "each of 'poor'"),
        ("grade", {}, "at least one"),
    ],
)
def test_bad_effects(name, values, message):
    with pytest.raises(ValueError, match=message):
        fitted("three ways")[0].set_effect(name, values)


@pytest.mark.parametrize("kind", ["splines", "counts", "three ways", "classes", "two classes"])
def test_rebalancing_matches_the_total_by_the_intercept_alone(kind):
    model, data = fitted(kind)
    rows = data[data.a < 0.5]
    edited = model.rebalance(rows)
    assert not np.allclose(model.actual_vs_expected(rows).ratio, 1, rtol=1e-4)
    assert_allclose(edited.actual_vs_expected(rows).ratio, 1, rtol=1e-9)
    assert np.ptp(edited.predict(data) - model.predict(data), axis=0).max() < 1e-12


def test_totals_that_cannot_be_matched():
    model, data = fitted("counts")
    with pytest.raises(ValueError, match="0 in every row"):
        model.rebalance(data.assign(y=0))
    with pytest.raises(ValueError, match="means or probabilities"):
        cw.boost_linear(table(), "y", cw.LossQuantile(0.9), iterations=2).rebalance(table())


def test_an_edited_model_does_all_that_needs_no_history():
    model, _ = fitted("splines")
    edited = model.drop(ODD)
    assert "Dropped" in repr(edited)
    assert edited.get_coef().keys() < model.get_coef().keys()
    assert np.isfinite(edited.coefficient_table()).all(axis=None)
    for call in edited.get_inbag_risk, edited.get_logger_data, lambda: edited.train(1):
        with pytest.raises(ValueError, match="no history"):
            call()
