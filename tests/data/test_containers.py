"""The same values give the same columns, in whatever container they come."""

import datetime as dt
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from cwboost.data.features import Feature, Notes, learn_features, read_features
from cwboost.data.table import Table
from cwboost.data.vetting import vet_training

NAN = np.nan


def learnt(data):
    feature, values = learn_features(Table(data), ["x"], Notes(), 1)["x"]
    return feature.kind, feature.levels, values


@pytest.mark.parametrize(
    ("values", "kind", "levels", "expected"),
    [
        (pa.array([True, None, False]), "number", (), [1, NAN, 0]),
        (pa.array([Decimal("1.5"), None, Decimal(2)]), "number", (), [1.5, NAN, 2]),
        (pa.array([1, None, 2], pa.date32()), "datetime", (), [86400, NAN, 172800]),
        (pa.array([dt.time(1), None, dt.time(2)]), "duration", (), [3600, NAN, 7200]),
        (pa.DictionaryArray.from_arrays([1, None, 0], ["a", "b"]), "factor", ("a", "b"), [1, 2, 0]),
        (
            pa.DictionaryArray.from_arrays([0, 1, 2], ["b", None, "a"]),
            "factor",
            ("a", "b"),
            [1, 2, 0],
        ),
    ],
    ids=["bool", "decimal", "date", "time", "null index", "null entry"],
)
def test_arrow_columns(values, kind, levels, expected):
    table = pa.table({"x": values})
    in_pandas = table.to_pandas(types_mapper=pd.ArrowDtype)
    for data in (table, in_pandas, pl.from_arrow(table), table.to_pylist()):
        np.testing.assert_equal(learnt(data), (kind, levels, expected))


def test_stated_orders_are_kept():
    ordered = pa.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True)
    enum = pl.Series("x", ["high", "low"], pl.Enum(["low", "high"]))
    for data in (pa.table({"x": ordered}), enum.to_frame()):
        feature, _ = learn_features(Table(data), ["x"], Notes(), 1)["x"]
        assert (feature.levels, feature.ordered) == (("low", "high"), True)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ([Decimal("0.5"), 2, pd.NA, Fraction(1, 4), True], "number", [0.5, 2, NAN, 0.25, 1]),
        ([dt.time(0, 1), pd.NaT, dt.time(0, 2)], "duration", [60, NAN, 120]),
        ([dt.date(1970, 1, 2), None, pd.Timestamp(60, unit="s")], "datetime", [86400, NAN, 60]),
    ],
)
def test_columns_of_mixed_objects(cells, kind, expected):
    np.testing.assert_equal(learnt(pd.DataFrame({"x": cells}, dtype=object)), (kind, (), expected))


def test_unused_columns_are_not_read():
    wide = pl.DataFrame({"x": [0.5, 2.0], "id": pl.Series([2**100, 1], dtype=pl.Int128)})
    late = pl.Series("day", [10**8, 0]).cast(pl.Date)  # beyond Python's dates
    for data in (wide.with_columns(late), pd.DataFrame({"x": [0.5, 2], "id": [[1], {}]})):
        assert read_features(Table(data), [Feature("x")], Notes(), 1)["x"].tolist() == [0.5, 2]


FEATURES = [Feature("x", missing=True), Feature("g", "factor", ("1", "True", "a"), missing=True)]


@pytest.mark.parametrize("x", [1, 0.5, np.float32(2), True, None, NAN, pd.NA, Decimal(3), "4"])
@pytest.mark.parametrize("g", ["a", " a", "A", "b", "", 1, 1.0, True, None, NAN])
def test_one_row_is_read_as_among_many(x, g):
    row, results = {"g": g, "x": x, "other": "?"}, []
    for data in (row, [row], pd.DataFrame([row]), pd.DataFrame([row] * 600), [row] * 600):
        columns = read_features(Table(data), FEATURES, notes := Notes(), 1)
        results.append((columns["x"][0], columns["g"][0], notes.sentences()))
    np.testing.assert_equal(results, results[:1] * 5)


def test_dicts_of_columns_and_rows_that_lack_a_key():
    expected = {"x": [1, NAN], "g": [3, 2]}
    for data in ({"x": [1, None], "g": [None, "a"]}, [{"x": 1}, {"g": "a"}]):
        np.testing.assert_equal(read_features(Table(data), FEATURES, Notes(), 1), expected)
    with pytest.raises(ValueError, match="lacks the columns 'g'"):
        read_features(Table({"x": 1}), FEATURES, Notes(), 1)


def test_a_level_may_have_the_name_of_missing_values():
    feature, _ = learn_features(Table({"x": ["(missing)", None, "a"]}), ["x"], Notes(), 1)["x"]
    assert feature.level_names == ("(missing)", "a", "((missing))")


def test_old_levels_with_outer_spaces_stay_apart():
    feature = Feature("x", "factor", (" a", "a", "b "))
    columns = read_features(Table({"x": ["a", " a", "b ", "b"]}), [feature], Notes(), 1)
    assert columns["x"].tolist() == [1, 0, 2, 2]


def test_a_sparse_matrix_never_becomes_dense():
    # The first cell is stored twice.
    matrix = sparse.coo_array(([1, 2, 5], ([0, 0, 40_000], [7, 7, 9999])), (50_000, 10_000))
    tracemalloc.start()
    table = Table(matrix).take(np.array([40_000, 0]))
    columns = read_features(table, [Feature("x7"), Feature("x9999")], Notes(), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_equal(columns, {"x7": [0, 3], "x9999": [5, 0]})
    assert peak < 20e6


def test_sparse_columns_keep_their_fill_value():
    frame = pd.DataFrame(
        {
            "zero": pd.arrays.SparseArray([0, 2, 0]),
            "dense": [1, 2, 3],
            "gaps": pd.arrays.SparseArray([NAN, NAN, 4]),
        }
    )
    table = Table(frame).take(np.array([2, 1]))
    assert table.sparse_names == ["zero", "gaps"]
    assert_array_equal(table.sparse.toarray(), [[0, 4], [2, 0]])
    assert_array_equal(table.columns(table.names), [[0, 2], [3, 2], [4, NAN]])
    assert Table(frame[["dense"]]).sparse is None


def test_infinity_in_a_sparse_column_is_found_without_reading_it():
    table = Table(sparse.csr_array([[0, 0, 1], [0, 0, np.inf]]))
    with pytest.raises(ValueError, match=r"'x2' holds infinity.*row 1"):
        vet_training(table, {"y": pd.Series([1.0, 2.0])}, np.empty(0))
