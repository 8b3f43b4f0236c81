"""Awkward features, at every entry point."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cwboost as cw
from support.entry_points import ALL, MODELS, quick_start, r2, reloaded, signal

X, y, truth = signal()
ROWS = np.arange(len(X))
LEVELS = np.array(["north", "south", "west"])[ROWS % 3]
BY_LEVEL = np.array([0.0, 2.0, -1.0])[ROWS % 3]


@pytest.fixture(params=ALL, scope="module")
def fit(request):
    return ALL[request.param]


@pytest.fixture(scope="module")
def plain(fit):
    return fit(X, y)


@pytest.fixture(scope="module")
def with_factor(fit):
    return fit(X.assign(g=LEVELS), y + BY_LEVEL)


def test_clean_data(plain):
    assert r2(truth, plain(X)) > 0.99


def test_missing_numbers_get_their_own_effect_however_they_are_written(fit):
    gone = ROWS % 5 == 0
    shifted = np.where(gone, 3 + X.b, truth)
    holes = X.assign(a=X.a.mask(gone))
    predict = fit(holes, shifted + y - truth)
    expected = predict(holes)
    assert r2(shifted, expected) > 0.99
    for other in (
        holes.astype("Float64"),
        X.assign(a=X.a.astype(object).mask(gone, None)),
        X.assign(a=X.a.astype(object).mask(gone, pd.NA)),
        pl.DataFrame({"a": holes.a.to_numpy(), "b": X.b.to_numpy()}, nan_to_null=True),
    ):
        assert_array_equal(fit(other, shifted + y - truth)(other), expected)
    masked = np.ma.array(X.to_numpy(), mask=holes.isna().to_numpy())
    assert_array_equal(fit(masked, shifted + y - truth)(masked), expected)


def test_missing_levels_and_times_get_their_own_effect(fit):
    times = pd.Timestamp("2020") + pd.to_timedelta(X.b * 1000, "D")
    holes = pd.DataFrame({"a": X.a, "b": times.mask(ROWS % 7 == 0), "g": LEVELS})
    holes["g"] = holes.g.mask(holes.g == "south")
    expected = np.sin(6 * X.a) + np.where(ROWS % 7 == 0, -2, X.b) + BY_LEVEL
    assert r2(expected, fit(holes, expected + y - truth)(holes)) > 0.98


def test_what_training_never_saw_gets_the_average_effect_and_one_warning(with_factor):
    known = X.assign(g=LEVELS)
    for name, value in (("a", np.nan), ("g", None), ("g", "east")):
        average = with_factor(known.assign(**{n: known[n][0] for n in known if n != name})).mean()
        with pytest.warns(cw.DataWarning, match=f"'{name}'") as caught:
            assert_allclose(with_factor(known[:1].assign(**{name: value})), average, atol=0.05)
        assert len(caught) == 1


def test_a_near_miss_suggests_the_known_level(with_factor):
    with pytest.warns(cw.DataWarning, match=r"'north\.'.*did you mean 'north'"):
        with_factor(X.assign(g="north."))


def test_outer_spaces_do_not_make_a_level(fit, with_factor):
    padded = X.assign(g=np.where(ROWS % 2, LEVELS, " " + LEVELS + "\xa0"))
    expected = with_factor(X.assign(g=LEVELS))
    assert_array_equal(with_factor(padded), expected)
    categories = pd.CategoricalDtype(sorted(set(padded.g), key=str.strip))
    for other in (padded, padded.astype({"g": categories})):
        assert_array_equal(fit(other, y + BY_LEVEL)(padded), expected)


def test_another_case_is_the_known_level_unless_case_told_levels_apart(fit, with_factor):
    with pytest.warns(cw.DataWarning, match="another case: 'g' has 'NORTH'"):
        shouted = with_factor(X.assign(g=np.char.upper(LEVELS)))
    assert_array_equal(shouted, with_factor(X.assign(g=LEVELS)))

    genes = X.assign(g=np.array(["AA", "Aa", "bb"])[ROWS % 3])
    with pytest.warns(cw.DataWarning, match="separate levels: 'g' has 'AA' and 'Aa'"):
        predict = fit(genes, y + BY_LEVEL)
    assert r2(truth + BY_LEVEL, predict(genes)) > 0.99
    with pytest.warns(cw.DataWarning, match="Unseen.*'BB'"):
        predict(X.assign(g="BB"))


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_an_error(fit, plain, value):
    bad = X.assign(b=X.b.mask(ROWS == 17, value))
    with pytest.raises(ValueError, match=r"'b'.*infinity.*row 17"):
        fit(bad, y)
    with pytest.raises(ValueError, match=r"'b'.*infinity.*row 17"):
        plain(bad)


@pytest.mark.parametrize("values", [X.a.mask(ROWS == 0, -1.79e308), X.a * 1e-310])
def test_values_at_the_limit_of_floats_are_an_error(fit, values):
    with pytest.raises(ValueError, match=r"'a' runs from.*Rescale"):
        fit(X.assign(a=values), y)


@pytest.mark.parametrize("value", [5.0, np.nan, None, "same", np.where(ROWS % 2, 0.1 + 0.2, 0.3)])
def test_a_constant_or_empty_column_gets_no_effect(fit, plain, value):
    with pytest.warns(cw.DataWarning, match="Constant.*'g'"):
        predict = fit(X.assign(g=value), y)
    assert_array_equal(predict(X.assign(g=ROWS)), plain(X))


def test_a_constant_column_does_not_take_its_partner_s_effect_away():
    model = cw.Compboost(X.assign(k=1, y=X.b), "y", learning_rate=0.5)
    with pytest.warns(cw.DataWarning, match="Constant.*'k'"):
        model.add_baselearner(["k", "b"], "plane", cw.BaselearnerPolynomial())
    assert_allclose(model.train(50).predict(), X.b)


@pytest.mark.parametrize(
    "values", [ROWS % 2, ROWS % 3, np.where(ROWS % 10 == 0, 1 + ROWS / 300, 0), ROWS % 2 == 0]
)
def test_few_distinct_values(fit, values):
    few, expected = X.assign(c=values), truth + values
    assert r2(expected, fit(few, y + values)(few)) > 0.98


@pytest.mark.filterwarnings("ignore::cwboost.DataWarning")
def test_one_row_and_five(fit):
    assert_allclose(fit(X[:1], y[:1])(X[:2]), y[0])
    five = fit(X[:5], y[:5])(X[:5])
    assert np.mean((five - y[:5]) ** 2) <= 1.01 * np.var(y[:5])


@pytest.mark.parametrize(("every", "code"), [(300, 1e9), (20, -999), (3, -999)])
def test_outliers_and_codes_leave_the_other_rows_their_curve(fit, every, code):
    coded = ROWS % every == 0
    odd = X.assign(a=X.a.mask(coded, code))
    assert r2(truth[~coded], fit(odd, y)(odd)[~coded]) > 0.95


@pytest.mark.parametrize("rate", [8, 12])
def test_skewed_features(fit, rate):
    skewed = X.assign(a=np.exp(rate * X.a))
    assert r2(truth, fit(skewed, y)(skewed)) > 0.95


@pytest.mark.parametrize(("shift", "scale"), [(1e18, 1e17), (0, 1e-40), (1e9, 1), (0, 1e200)])
def test_a_feature_s_unit_does_not_matter(fit, plain, shift, scale):
    moved = shift + scale * X
    assert_allclose(fit(moved, y)(moved), plain(X), atol=1e-4)


@pytest.mark.parametrize("start", [cw.boost_linear, cw.boost_components])
@pytest.mark.parametrize(("shift", "scale"), [(1e18, 1e17), (0, 1e-40), (1e9, 1), (0, 1e200)])
def test_a_feature_s_unit_does_not_matter_to_lines(start, shift, scale):
    moved = quick_start(shift + scale * X, y, start=start)
    assert_allclose(moved.predict(), quick_start(X, y, start=start).predict(), atol=1e-4)


def test_times_in_any_unit_or_zone(fit):
    seconds = pd.to_timedelta((X * 1e8).round().stack(), "s").unstack()
    timed = seconds.assign(a=pd.Timestamp("2020", tz="UTC") + seconds.a)
    predict = fit(timed, y)
    expected = predict(timed)
    assert r2(truth, expected) > 0.99
    for unit in ("s", "ms", "us", "ns"):
        other = timed.assign(
            a=timed.a.dt.tz_convert("Asia/Tokyo").dt.as_unit(unit), b=timed.b.dt.as_unit(unit)
        )
        assert_array_equal(predict(other), expected)
    assert_array_equal(predict(timed.astype(object)), expected)
    utc = pl.Series(timed.a.dt.tz_localize(None).dt.as_unit("ms").to_numpy())
    in_polars = {
        "a": utc.dt.replace_time_zone("UTC").dt.convert_time_zone("America/Lima"),
        "b": timed.b.dt.as_unit("us").to_numpy(),
    }
    assert_array_equal(predict(pl.DataFrame(in_polars)), expected)
    for other in (timed.a.dt.tz_localize(None), X.a, timed.a.astype(str)):
        with pytest.raises(TypeError, match="'a' was fitted as a zoned datetime"):
            predict(timed.assign(a=other))


def test_dates_are_times_too(fit):
    days = pd.Timestamp("2020") + pd.to_timedelta((X.a * 1000).round(), "D")
    predict = fit(X.assign(a=days), y)
    assert isinstance(days.dt.date[0], datetime.date)
    for other in (days.dt.date, days.dt.to_period("D"), days.astype("category")):
        assert_array_equal(predict(X.assign(a=other)), predict(X.assign(a=days)))


class Subclass(pd.DataFrame):
    @property
    def _constructor(self):
        return Subclass


def test_containers_and_dtypes_do_not_matter(fit):
    whole = (X * 100).round().assign(c=ROWS % 2.0)
    expected = fit(whole, y)(whole)
    frozen = np.repeat(whole.to_numpy(), 2, axis=1)[:, ::2]
    frozen.flags.writeable = False
    for other in (
        whole.astype({"a": "Int64", "b": "uint8", "c": bool}),
        whole.astype({"a": "float32", "b": "Sparse[float]", "c": "boolean"}),
        whole.map(Decimal),
        Subclass(whole),
        pl.DataFrame(whole.to_dict("list")).cast({"a": pl.Decimal(9, 2), "c": pl.Boolean}),
        frozen,
        whole.to_numpy().astype(">f8"),
        whole.to_numpy().astype(object),
    ):
        assert_array_equal(fit(other, y)(other), expected)


def test_a_field_of_packed_records(plain):
    records = np.zeros(len(X), [("flag", "u1"), ("a", "f8")])
    records["a"] = X.a
    assert_array_equal(plain(pd.DataFrame({"a": records["a"], "b": X.b}, copy=False)), plain(X))


def test_the_caller_s_data_is_neither_changed_nor_kept(fit, plain):
    values, target = X.to_numpy().copy(), y.copy()
    predict = fit(pd.DataFrame(values, columns=["a", "b"], copy=False), target)
    assert_array_equal(values, X)
    assert_array_equal(target, y)
    values[:], target[:] = 0, 0
    assert_array_equal(predict(X), plain(X))


def test_changing_the_data_before_training_does_not_change_a_compboost():
    values = np.column_stack([X, y])
    model = cw.Compboost(values, target=2)
    values[:] = 0
    model.add_baselearner(0, "spline", cw.BaselearnerPSpline())
    assert r2(truth, model.train(100).predict()) > 0.8


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (X.a.round(3).astype(str).mask(ROWS == 9, "?"), r"'\?'"),
        (X.a.round(3).astype(object).mask(ROWS == 9, "n/a"), "'n/a'"),
        (X.a.round(3).astype(str).str.replace(".", ","), "'0,637'"),
        ((X.a * 100).round().astype(int).astype(str).mask(ROWS == 9, "-"), "'-'"),
        (X.a.map("{:.1%}".format), "'63.7%'"),
        (X.a.map("{:.2f} kg".format), "'0.64 kg'"),
        (X.a.round(3).astype(str).mask(ROWS % 2 == 1, "?"), r"'\?'"),
    ],
)
def test_measurements_read_as_text_are_an_error(fit, plain, text, shown):
    with pytest.raises(ValueError, match=f"'a'.*{shown}"):
        fit(X.assign(a=text), y)
    with pytest.raises(ValueError, match=f"'a'.*{shown}"):
        plain(X.assign(a=text))


def test_the_category_dtype_says_that_labels_are_meant(fit):
    labels = X.assign(g=pd.Categorical([f"{row % 15},5" for row in ROWS]))
    assert r2(truth, fit(labels, y)(labels)) > 0.98


def test_an_identifier_gets_no_effect(fit, plain):
    named = X.assign(id=[f"customer {row // 1.02:.0f}" for row in ROWS])
    with pytest.warns(cw.DataWarning, match="identifiers.*'id'"):
        predict = fit(named, y)
    assert_array_equal(predict(named), plain(X))


def test_levels_are_matched_by_label(with_factor):
    known = X.assign(g=LEVELS)
    expected = with_factor(known)
    assert r2(truth + BY_LEVEL, expected) > 0.99
    reordered = X.assign(g=pd.Categorical(LEVELS, ["west", "unused", "south", "north"]))
    assert_array_equal(with_factor(reordered), expected)
    assert_array_equal(with_factor(known[2::3].astype({"g": "category"})), expected[2::3])
    for dtype in (pl.String, pl.Categorical, pl.Enum(["west", "south", "north"])):
        frame = pl.DataFrame(known.to_dict("list")).cast({"g": dtype})
        assert_array_equal(with_factor(frame), expected)


def test_a_level_may_be_written_as_any_kind_of_number(fit):
    tens = 10 * (ROWS % 3)
    predict = fit(X.assign(g=pd.Categorical(tens)), y + BY_LEVEL)
    expected = predict(X.assign(g=tens))
    assert r2(truth + BY_LEVEL, expected) > 0.99
    for other in (tens.astype(float), tens.astype(str)):
        assert_array_equal(predict(X.assign(g=other)), expected)


@pytest.mark.parametrize("labels", [ROWS % 3 == 1, 2**60 + ROWS % 3], ids=["bool", "long"])
def test_levels_need_not_come_back_as_a_category(fit, labels):
    known = X.assign(g=pd.Categorical(labels))
    predict = fit(known, y + BY_LEVEL)
    assert_array_equal(predict(X.assign(g=labels)), predict(known))


@pytest.mark.parametrize("name", MODELS)
def test_models_match_columns_by_name_and_ignore_the_others(name):
    predict = MODELS[name](X, y)
    assert_array_equal(predict(X.assign(y=np.nan, extra="?")[["extra", "b", "y", "a"]]), predict(X))
    with pytest.raises(ValueError, match="pass a data frame"):
        predict(X.to_numpy())


def test_reordered_columns_are_never_matched_by_position(plain):
    try:
        assert_array_equal(plain(X[["b", "a"]]), plain(X))
    except ValueError as error:
        assert "same order" in str(error)  # noqa: PT017  (scikit-learn's rule for estimators)


def test_a_lost_renamed_or_repeated_column_is_an_error(plain):
    for other in (X[["a"]], X.rename(columns={"b": "B"})):
        with pytest.raises(ValueError, match=r"'b'|- b"):
            plain(other)
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        plain(X[["a", "b", "a"]])


@pytest.mark.parametrize("names", [['say "$x$", é', "<b>_\\"], [1, 0], ["a", "a_spline"], ["", 7]])
def test_any_names_will_do(fit, plain, names):
    renamed = X.set_axis(names, axis=1)
    assert_array_equal(fit(renamed, y)(renamed), plain(X))


def test_names_that_collide_once_joined_stay_apart():
    data = pd.DataFrame(
        {"g": np.where(ROWS % 2, "x_y", "z"), "g_x": np.where(ROWS % 3, "y", "<é$")}
    )
    expected = 1.0 * (data.g == "x_y") - 2 * (data.g_x == "y")
    model = reloaded(quick_start(data, expected, iterations=2000))
    assert len(set(model.baselearner_names)) == 4
    assert_allclose(model.predict(data), expected, atol=1e-6)


def test_far_outside_the_training_range_a_curve_holds_its_end(plain):
    far = pd.DataFrame({"a": [-1e12, 1e300], "b": 0.5})
    assert_allclose(plain(far), plain(far.assign(a=[X.a.min(), X.a.max()])))


def test_no_rows_to_predict(with_factor):
    assert with_factor(X.assign(g=LEVELS)[:0]).shape == (0,)


def test_no_iterations_give_the_constant():
    assert_allclose(reloaded(quick_start(X, y, iterations=0)).predict(X), y.mean())


def test_sparse_input_is_as_the_dense(fit):
    dense = np.c_[X, ROWS % 10 == 0] * (ROWS % 4 > 0)[:, None]
    target = np.sin(6 * dense[:, 0]) + dense[:, 1] + dense[:, 2] + y - truth
    expected = fit(dense, target)(dense)
    columns = pd.DataFrame(dense, columns=[*"abc"]).astype(pd.SparseDtype(float, 0))
    for other in (sparse.csr_matrix(dense), sparse.coo_array(dense), columns):
        assert_allclose(fit(other, target)(other), expected, atol=1e-6)
