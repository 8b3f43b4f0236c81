"""Codes, far dates, long labels, three features, and rows beside an effect."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cwboost as cw
from cwboost.plots.canvas import short_names
from support.models_to_explain import fitted, table


def marks(ax):
    return [text.get_text() for text in ax.get_xticklabels(minor=True)]


def test_codes_and_gaps_are_points_beside_the_curve():
    model, _ = fitted("three ways")
    ax = model.plot("score", center=False)
    assert marks(ax) == ["−999", "missing"]
    assert ax.get_xlim()[0] > 200
    assert max(ax.get_xticks()) <= 800
    assert_allclose(ax.lines[1].get_ydata()[-2:], model.effect("score", [-999, None]))


@pytest.mark.parametrize(
    ("name", "codes", "shown"),
    [("a", [-999, 9999], ["−999", "9999"]), ("when", [pd.Timestamp("9999-12-31")], ["9999-12-31"])],
)
def test_far_values_do_not_squeeze_the_curve(name, codes, shown):
    data = table()
    X = data[[name]].astype("datetime64[s]" if name == "when" else float)
    X.iloc[: 40 * len(codes), 0] = np.array(codes, X[name].dtype).repeat(40)
    ax = cw.CWBoostRegressor().fit(X, data.y).model_.plot(name)
    x, y = ax.lines[0].get_data()
    assert marks(ax) == shown
    assert np.ptp(x[np.isfinite(y)]) > 0.6 * np.ptp(ax.get_xlim())
    line = cw.boost_linear(X.assign(y=data.y), "y", iterations=3).plot(name)
    line.figure.draw_without_rendering()


def test_grades_stay_in_order_on_a_line():
    model, _ = fitted("three ways")
    ax = model.plot("grade", center=False)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["poor", "fair", "good", "best"]
    assert_allclose(ax.lines[0].get_ydata(), model.effect("grade"))


def test_three_features_are_panels_on_one_scale_that_fade_where_no_rows_were():
    model, _ = fitted("three ways")
    panels = model.plot(("g", "b", "a")).child_axes
    assert [ax.get_title() for ax in panels] == ["g: $p^$", "g: <r>", "g: _q"]
    assert len({ax.collections[0].get_clim() for ax in panels}) == 1
    surface, veil = (mesh.get_array() for mesh in panels[2].collections[:2])
    assert_allclose(surface, model.effect("a:b:g").xs("_q", level="g").unstack("a"))
    # b lies between a/2 and (1 + a)/2.
    assert veil[-1, 0, 3] == veil[0, -1, 3] == 1
    assert veil[len(veil) // 2, len(veil) // 2, 3] == 0
    assert len(model.plot("score:b:a").child_axes) == 3


def test_rows_are_bars_and_rings_show_what_the_model_misses():
    model, data = fitted("three ways")
    y = model.predict(data, "response") * np.where(data.grade == "good", 2, 1)
    ax = model.plot("grade", data=data, y=y, scale="relativity")
    assert_allclose(np.log(ax.lines[0].get_ydata()), model.plot("grade").lines[0].get_ydata())
    assert_allclose(ax.collections[-1].get_offsets()[:, 1] / ax.lines[0].get_ydata(), [1, 1, 2, 1])
    bars = [bar.get_height() for bar in ax.figure.axes[1].patches]
    assert_allclose(bars, data.groupby("grade", observed=True).years.sum())
    histogram = model.plot("score", data=data.drop(columns="y")).figure.axes[1]
    assert sum(bar.get_height() for bar in histogram.patches) == pytest.approx(data.years.sum())
    with pytest.raises(ValueError, match="log scale"):
        fitted("splines")[0].plot("a", scale="relativity")


@pytest.mark.parametrize("kind", ["classes", "pairs", "curve targets", "curves"])
def test_other_models_draw_with_their_rows(kind):
    model, data = fitted(kind)
    figure = model.plot_effects(3, data=data)
    assert len(figure.subfigs) == min(3, len(model.get_feature_importance()))


@pytest.mark.parametrize(
    "names",
    [
        [f"{'north ' * 9}{k} {'office ' * 9}" for k in range(12)],
        [f"{'x' * 30}{a}{'y' * 90}{b}{'z' * 30}" for a in "01" for b in "01"],
        ["a b", "a  b", "a\nb"],
    ],
)
def test_shortened_names_stay_apart(names):
    texts = short_names(names)
    assert len(set(texts)) == len(names)
    assert max(map(len, texts)) < 46


def test_the_report_has_edits_checks_and_any_script_as_text(tmp_path):
    data = pd.DataFrame({"town": ["서울", "मुंबई", "<b>"] * 20, "y": [1.0, 2.0, 4.0] * 20})
    model = cw.boost_linear(data, "y", learning_rate=1, iterations=9).set_effect("town", {"<b>": 0})
    model.report(tmp_path / "report.html", data=data)
    page = (tmp_path / "report.html").read_text("utf-8")
    images = [base64.b64decode(one).decode() for one in re.findall(r'base64,([^"]+)', page)]
    assert len(images) == 3
    assert ">서울</text>" in images[-1]
    assert "&lt;b&gt;&#39; from" in page
    error = np.sqrt(np.mean((model.predict(data) - data.y) ** 2))
    assert f">{error:.4g}<" in page


def test_a_survival_report_has_the_risk_but_no_rings(tmp_path):
    X, y = table()[["a"]], pd.DataFrame({"time": np.exp(table().y), "event": True})
    model = cw.CWBoostSurvival().fit(X, y).model_
    model.report(tmp_path / "report.html", data=X, y=y)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Risk of the constant model" in page
    assert "rings" not in page
    with pytest.raises(ValueError, match="no observed values"):
        model.plot("a", data=X, y=y)


def test_the_report_draws_bands_for_curves_and_surfaces(tmp_path):
    model = cw.Compboost(table(), "y", learning_rate=0.5)
    model.add_baselearner("when", "spline", cw.BaselearnerPSpline())
    model.add_baselearner(["a", "z"], "tensor", cw.BaselearnerTensor(n_knots=2))
    bootstrap = model.train(20).bootstrap(5, iterations=20)
    assert any(mesh.get_hatch() for mesh in bootstrap.plot("z:a").collections)
    model.report(tmp_path / "report.html", inference=bootstrap)
    assert "95% intervals" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(ValueError, match="edited"):
        model.drop("when").report(tmp_path / "report.html", inference=bootstrap)
