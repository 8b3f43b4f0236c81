"""Faults of a training table as a whole, at every entry point."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer

import cwboost as cw
from cwboost.data.table import Table
from cwboost.data.vetting import refuse_leak, vet_training
from support.entry_points import ALL, ESTIMATORS, signal

X, y, truth = signal(120, seed=3)
ROWS = np.arange(len(X))
DATA = X.assign(g=np.where(ROWS % 2, "on", "off"), y=y, w=1 + X.b)


@pytest.fixture(params=ALL)
def fit(request):
    return ALL[request.param]


def fit_frame(fit, data, weighted=False):
    features = data.drop(columns=["y", "w"])
    return fit(features, data.y.to_numpy(), data.w.to_numpy() if weighted else None)


@pytest.mark.parametrize("weighted", [False, True])
def test_empty_rows_are_as_if_dropped(fit, weighted):
    gappy = DATA.reindex([-1, *ROWS[:50], -2, *ROWS[50:], -3]).reset_index(drop=True)
    gappy.loc[0, "g"] = " "
    new = DATA[["a", "b", "g"]]
    expected = fit_frame(fit, DATA, weighted)(new)
    assert_allclose(fit_frame(fit, gappy, weighted)(new), expected, atol=1e-9)


@pytest.mark.parametrize("trailing", [0, 2])
def test_a_row_of_totals_is_an_error(fit, trailing):
    totals = DATA.sum(numeric_only=True).to_frame().T.assign(g="Total")
    sheet = pd.concat([DATA, totals], ignore_index=True).round(2).reindex(range(121 + trailing))
    with pytest.raises(ValueError, match=r"'y' and 'a'.*row 120.*totals"):
        fit_frame(fit, sheet)


def test_totals_are_found_before_rows_are_held_out():
    sheet = X.assign(y=y)
    sheet.loc[120] = sheet.sum()
    with pytest.raises(ValueError, match=r"row 120.*totals"):
        cw.boost_linear(sheet, "y", oob_fraction=0.5)


@pytest.mark.parametrize(
    "values",
    [2.0 ** np.arange(20), [1, -1] * 8 + [1, 1], [-2, -1, 1, 2] * 4 + [0], [0] * 20 + [1, 1]],
    ids=["doubling", "signs", "centre point", "rare"],
)
def test_a_last_row_may_be_the_sum_by_chance(values):
    table = Table(pd.DataFrame({"x": values}))
    assert len(vet_training(table, {"y": pd.Series(values)}, np.empty(0))) == 0


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_target_among_the_features_is_an_error(name):
    with pytest.raises(ValueError, match="'y' is also a column of X"):
        ALL[name](X.assign(y=y.astype("float32")), y)


def test_a_leak_in_any_precision_but_not_a_namesake():
    target, labels = pd.Series(y), DATA.g
    for column, leaked in [
        (target.astype("float16"), target),
        (target.round(1), target),
        (target, target.round(2)),
        (target.mask(ROWS == 3), target),
        (labels.astype("category"), labels),
    ]:
        with pytest.raises(ValueError, match="also a column"):
            refuse_leak(Table(column.to_frame("y")), "y", leaked)
    for column, other in [
        (truth, y),
        (1e9 + X.a, 1e9 + y),
        (labels[::-1].array, labels),
        (X.a, ROWS % 2),
    ]:
        assert refuse_leak(Table(pd.DataFrame({"y": column})), "y", pd.Series(other)) is None


def test_a_feature_with_the_target_s_name_is_never_taken_for_it():
    places = X.set_axis(["x", "y"], axis=1)
    model = cw.CWBoostRegressor().fit(places, y).model_
    with pytest.raises(ValueError, match="'target'"):
        model.calibration_table(places)
    assert model.calibration_table(places, y=y).equals(
        model.calibration_table(places.assign(target=y))
    )


def read(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_misread_features_are_an_error(name):
    with pytest.raises(ValueError, match="sep=';'"):
        ALL[name](read(X.to_csv(sep=";", index=False)), y)
    with pytest.raises(ValueError, match=r"'Unnamed: 1'.*title above the header"):
        ALL[name](read("Survey,\n" + X.to_csv(index=False))[1:], y)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DATA.to_csv(sep=";", decimal=",", index=False), "sep=';'"),
        (DATA.to_csv(sep="\t", index=False), r"sep='\\t'"),
        ("Survey,,,,\n" + DATA.to_csv(index=False), "title above the header"),
        ("Survey\n" + DATA.to_csv(index=False), "title above the header"),
    ],
    ids=["semicolons", "tabs", "title cell", "title line"],
)
def test_a_misread_file_is_named_in_training_and_in_new_data(text, cause):
    with pytest.raises(ValueError, match=cause):
        cw.boost_linear(read(text), "y", iterations=5)
    with pytest.raises(ValueError, match=cause):
        cw.boost_linear(DATA, "y", iterations=50).predict(read(text))


def test_a_lone_column_may_have_commas():
    places = pd.DataFrame({"city, state": np.where(ROWS % 2, "Reno, NV", "Waco, TX")})
    assert cw.CWBoostRegressor().fit(places, ROWS % 2).score(places, ROWS % 2) > 0.99


def test_the_row_numbers_of_a_saved_frame_get_no_effect(fit):
    ordered = X.assign(y=y).sort_values("y", ignore_index=True)
    saved = read(ordered.to_csv())
    with pytest.warns(cw.DataWarning, match="Row numbers.*'Unnamed: 0'"):
        predict = fit(saved.drop(columns="y"), saved.y.to_numpy())
    new = saved.drop(columns="y")
    assert_array_equal(predict(new.assign(**{"Unnamed: 0": 0})), predict(new))


@pytest.mark.parametrize("unit", [1e-6, 1000, 1e6])
def test_the_unit_of_survey_weights_does_not_matter(fit, unit):
    weights = np.random.default_rng(0).integers(1, 10, len(y))
    new = DATA[["a", "b", "g"]]
    assert_allclose(fit(new, y, unit * weights)(new), fit(new, y, weights)(new), atol=1e-4)


def test_copies_fit_as_weights_do():
    times = 1 + ROWS % 3
    with pytest.warns(cw.DataWarning, match="copies"):
        copied = cw.CWBoostRegressor().fit(X.iloc[ROWS.repeat(times)], y.repeat(times))
    assert_allclose(copied.predict(X), cw.CWBoostRegressor().fit(X, y, times).predict(X), atol=1e-6)
    with warnings.catch_warnings(action="error"):
        cw.CWBoostRegressor().fit(X.iloc[ROWS.repeat(2)], y.repeat(2), groups=ROWS.repeat(2))


def test_the_last_category_is_the_event_and_scorers_still_agree():
    ill = pd.Categorical(np.where(X.b + y - truth > 0.5, "case", "control"), ["control", "case"])
    ends = pd.DataFrame({"a": 0.5, "b": [0.0, 1.0]})
    classifier = cw.CWBoostClassifier().fit(X, ill)
    for model in (cw.boost_linear(X.assign(y=ill), "y", iterations=100), classifier.model_):
        assert np.diff(model.predict(ends)) > 0
        assert model.predict(ends, "class").tolist() == ["control", "case"]
    assert classifier.classes_.tolist() == ["case", "control"]
    assert classifier.predict_proba(ends).argmax(axis=1).tolist() == [1, 0]
    assert get_scorer("roc_auc")(classifier, X, ill) > 0.9
    assert get_scorer("neg_log_loss")(classifier, X, ill) > -0.4
