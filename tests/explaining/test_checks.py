"""Single effects, importance, reasons, and actual against expected."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cwboost as cw
from support.models_to_explain import KINDS, ODD, fitted, table


def test_an_effect_is_that_of_predict_terms_in_any_order_of_its_features():
    model, data = fitted("three ways")
    terms = model.predict_terms(data)
    assert_array_equal(model.effect("score", data.score), terms.score)
    assert_array_equal(model.effect("grade")[data.grade], terms.grade)
    tuples = list(zip(data.g, data.a, data.b, strict=True))
    for name, at in ("b:g:a", data), ("g:a:b", tuples), (("g", "a", "b"), data.to_dict("list")):
        assert_array_equal(model.effect(name, at), terms["a:b:g"])
    assert model.effect("g:score", {"score": -999, "g": "_q"}).index.tolist() == [(-999, "_q")]
    with pytest.raises(ValueError, match="a value of 'a', 'b', 'g'"):
        model.effect("a:b:g", [1, 2])
    model, data = fitted("classes")
    assert list(model.effect("when", data.when[:2]).columns) == list(model.classes)


@pytest.mark.parametrize("kind", ["splines", "loaded lines", "regressor", "three ways"])
def test_effect_importance_is_the_mean_absolute_centred_effect(kind):
    model, data = fitted(kind)
    terms = model.predict_terms(data)
    exact = model.get_feature_importance("effect", data=data)
    assert_allclose(exact, (terms - terms.mean()).abs().mean()[exact.index])
    assert exact.is_monotonic_decreasing
    remembered = model.get_feature_importance("effect")[exact.index]
    assert_allclose(remembered, exact, rtol=0.15, atol=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_dicts_are_rows(kind):
    model, data = fitted(kind)
    rows = data[:21].to_dict("records")
    assert_allclose(model.predict(rows), model.predict(data[:21]), rtol=1e-13, atol=1e-15)
    singly = np.concatenate([model.predict(row) for row in rows])
    assert_allclose(singly, model.predict(rows), rtol=1e-13, atol=1e-15)


def test_a_dict_gets_the_errors_and_warnings_of_a_frame():
    model, data = fitted("three ways")
    row = data[1:2].to_dict("records")[0]
    for change in {"g": "new"}, {"a": None}:
        with pytest.warns(cw.DataWarning):
            model.predict(row | change)
    for change, message in ({"a": np.inf}, "infinity"), ({"years": -1}, "negative"):
        with pytest.raises(ValueError, match=message):
            model.predict(row | change)
    with pytest.raises(ValueError, match="lacks the columns 'score'"):
        model.predict({name: value for name, value in row.items() if name != "score"})


def test_reasons_are_the_largest_departures_from_the_average_row():
    model, data = fitted("splines")
    terms = model.predict_terms(data).drop(columns="intercept")
    terms, rows = (terms - terms.mean())[5:50], data[5:50]
    reasons = model.reason_codes(rows, top=2)
    assert list(reasons) == ["reason_1", "contribution_1", "reason_2", "contribution_2"]
    assert reasons.reason_1.to_dict() == terms.abs().idxmax(axis=1).to_dict()
    raising = model.reason_codes(rows, top=9, direction="up").filter(like="contribution")
    assert_allclose(raising.sum(axis=1), terms.clip(lower=0).sum(axis=1), atol=1e-12)
    model, data = fitted("classes")
    assert_array_equal(model.reason_codes(data).score, model.predict(data, "class"))
    assert model.reason_codes(data[:0], score="high").empty


def test_actual_and_expected_are_weighted_sums_by_any_column():
    model, data = fitted("counts")
    data = data.assign(agent=np.where(data.z > 1, None, np.where(data.z > 0, "b", "a")))
    sums = data.assign(actual=data.w * data.y, expected=data.w * model.predict(data, "response"))
    sums = sums.assign(exposure=data.w * np.exp(data.o), agent=data.agent.fillna("(missing)"))
    columns = ["exposure", "actual", "expected"]
    for by in "g", "agent", ["agent", "g"]:
        found = model.actual_vs_expected(data, by=by)
        assert_allclose(found[columns], sums.groupby(by)[columns].sum().loc[found.index])
        assert found.rows.sum() == 400
    pd.testing.assert_frame_equal(
        model.actual_vs_expected(
            data.drop(columns=["y", "w"]), data.y, data.a, sample_weight=data.w
        ),
        model.actual_vs_expected(data, by="a"),
    )
    bands = model.actual_vs_expected(data, by=ODD, bands=[0.5])
    assert list(bands.index) == ["< 0.5", "≥ 0.5", "(missing)"]
    with pytest.raises(ValueError, match="Did you mean 'agent'"):
        model.actual_vs_expected(data, by="agnet")


def test_calibration_shows_no_lift_from_the_exposure():
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"x": rng.random(8000), "years": rng.uniform(0.01, 3, 8000)})
    X.loc[0, "years"] = 0
    y = rng.poisson(X.years * (1 + X.x / 10))
    for loss in "poisson", "tweedie":
        model = cw.CWBoostRegressor(loss, exposure="years").fit(X, y).model_
        bins = model.calibration_table(X, y, bins=4)
        assert bins.observed.between(0.95, 1.15).all()
        assert bins.exposure @ bins.observed == pytest.approx(y.sum())


def test_a_target_without_a_name_is_not_looked_up():
    X = table()[["a", "z"]].rename(columns={"z": "y"})
    model = cw.CWBoostRegressor(interactions=0).fit(X, (X.a + X.y + 9).to_numpy()).model_
    with pytest.raises(ValueError, match="or pass y"):
        model.actual_vs_expected(X)


def test_grades_and_several_quantiles():
    data = table()[["a", "z", "y"]]
    graded = data.assign(y=pd.qcut(data.y, 3, ["low", "mid", "high"]))
    model = cw.boost_splines(graded, "y", "ordinal", 0.3, 100)
    totals = model.banded(5, data).actual_vs_expected(graded)
    assert list(totals.index.unique("class")) == ["low", "mid", "high"]
    assert_allclose(totals.ratio, 1, atol=0.1)
    model = cw.boost_splines(data, "y", cw.LossQuantile([0.1, 0.9]), 0.3, 300)
    bins = model.calibration_table(data, bins=2)
    assert_allclose(bins.observed, bins.predicted, atol=0.2)
    with pytest.raises(ValueError, match="no means"):
        model.actual_vs_expected(data)
