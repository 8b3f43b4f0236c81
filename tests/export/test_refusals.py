"""What cannot be exported is refused by name."""

import sqlite3
import sys
from contextlib import closing

import numpy as np
import onnx
import pytest
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw
from support.entry_points import quick_start, signal

X, y, _ = signal(60)
EXPORTS = [lambda model, **o: model.to_sql("sqlite", **o), lambda model, **o: model.to_onnx(**o)]


@pytest.mark.parametrize("export", EXPORTS)
def test_code_is_refused(export):
    for learner in (cw.BaselearnerCustom(DecisionTreeRegressor()), cw.BaselearnerDesign(np.sin)):
        model = cw.Compboost(X.assign(y=y), "y")
        model.add_baselearner("b", "mine", learner)
        with pytest.raises(ValueError, match="'b_mine' cannot be exported"):
            export(model.train(1))
    loss = cw.LossCustom(lambda y, f: (y - f) ** 2 / 2, lambda y, f: f - y, np.mean, response=abs)
    model = quick_start(X, y, loss=loss, iterations=2)
    with pytest.raises(ValueError, match="response of LossCustom cannot be exported"):
        export(model)
    assert export(model, type="link")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"dialect": "duck", "score": 0}, "Did you mean 'duckdb'"),
        ({"dialect": "duckdb"}, "score must be one of '0', '1', '2'"),
        ({"dialect": "duckdb", "score": 3}, "score must be one of"),
        ({"dialect": "duckdb", "type": "links"}, "Did you mean 'link'"),
    ],
)
def test_wrong_arguments(arguments, cause):
    model = quick_start(X, np.arange(60) % 3, loss="multinomial", iterations=2)
    with pytest.raises(ValueError, match=cause):
        model.to_sql(**arguments)


@pytest.mark.parametrize(
    ("names", "dialect"), [(["a", "A"], "duckdb"), (["x" * 63 + "1", "x" * 63 + "2"], "postgres")]
)
def test_names_that_a_database_takes_for_one(names, dialect):
    with pytest.raises(ValueError, match="are one column"):
        quick_start(X.set_axis(names, axis=1), y, iterations=2).to_sql(dialect)


def test_sqlite_does_not_take_an_absent_column_for_text():
    expression = quick_start(X, y, iterations=5).to_sql("sqlite")
    with closing(sqlite3.connect(":memory:")) as base, pytest.raises(sqlite3.Error, match="column"):
        base.execute(f"SELECT {expression} FROM (SELECT 1 AS other)")


def test_the_onnx_model_is_valid_and_has_an_input_for_each_feature():
    model = quick_start(X.assign(g=["u", "v"] * 30), y, iterations=30).to_onnx()
    onnx.checker.check_model(model, full_check=True)
    types = {wanted.name: wanted.type.tensor_type.elem_type for wanted in model.graph.input}
    double, string = onnx.TensorProto.DOUBLE, onnx.TensorProto.STRING
    assert types == {"a": double, "b": double, "g": string}


@pytest.mark.parametrize(
    ("extra", "library", "module", "arguments"),
    [
        ("sql", "sqlglot", "sql", ["duckdb"]),
        ("onnx", "onnx", "onnx_graph", []),
        ("excel", "openpyxl", "workbook", ["unwritten.xlsx"]),
    ],
)
def test_a_call_names_the_extra_that_it_needs(extra, library, module, arguments, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"cwboost.export.{module}", raising=False)
    with pytest.raises(ImportError, match=rf"cwboost\[{extra}\]"):
        getattr(quick_start(X, y, iterations=1), f"to_{extra}")(*arguments)
