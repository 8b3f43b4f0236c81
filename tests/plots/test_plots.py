"""Plots show the model's numbers, with labelled axes, and the data's names as plain text."""

import base64
import runpy
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib import dates
from numpy.testing import assert_allclose, assert_array_equal

import cwboost as cw
from support.models_to_explain import KINDS, ODD, fitted, table


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def widths(ax):
    return [bar.get_width() for bar in ax.patches]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_draws_with_labelled_axes(kind):
    model, data = fitted(kind)
    figure = model.plot_effects(7)
    effects = [ax if ax.axison else ax.child_axes[0] for ax in figure.axes]
    others = plt.subplots(2, 2)[1].ravel()
    stepwise = model if model.snapshot.kept_history else fitted("splines")[0]
    assert stepwise.plot_risk(ax=others[0]) is others[0]
    model.plot_feature_importance(ax=others[1])
    stepwise.plot_baselearner_traces(ax=others[2])
    model.plot_explanation(data.iloc[0], 2, ax=others[3])
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in [*effects, *others])
    # Text that was taken for a formula would fail to parse here.
    figure.set_layout_engine("none")
    figure.draw_without_rendering()
    others[0].figure.draw_without_rendering()


def test_curves_are_the_terms_at_each_iteration():
    data = table()
    model = cw.boost_splines(data, "y", learning_rate=0.3, iterations=200).train(50)
    ax = model.plot("a_spline", iters=[20, 200], center=False)
    assert legend(ax) == ["20", "200"]
    assert model.iteration == 50
    for line, iteration in zip(ax.lines, [20, 200], strict=True):
        x, y = line.get_data()
        assert (x[0], x[-1]) == (data.a.min(), data.a.max())
        rows = data.iloc[[0] * len(x)].assign(a=x)
        assert_allclose(y, model.train(iteration).predict_terms(rows).a)
    centred = model.plot("a").lines[0].get_ydata()
    assert_allclose(centred, y - model.predict_terms(data).a.mean(), atol=1e-12)


def test_levels_missing_values_and_dates():
    model, data = fitted("loaded lines")
    terms = model.predict_terms(data)
    ax = model.plot("g", center=False)
    assert_allclose(widths(ax), terms.g.groupby(data.g).first()[ticks(ax)])
    assert ticks(model.plot("g__q_category")) == ["_q"]
    ax = model.plot(ODD, center=False)
    assert ax.get_xlabel() == ODD
    assert_allclose(ax.lines[1].get_ydata(), terms[ODD][data[ODD].isna()].iloc[0])
    assert_allclose(model.plot("when").lines[0].get_xdata()[0], dates.date2num(data.when.min()))


def test_components_show_their_parts():
    ax = fitted("components")[0].plot("a")
    assert legend(ax) == ["sum", "a_linear", "a_nonlinear"]
    total, line, curve = (one.get_ydata() for one in ax.lines)
    assert_allclose(total, line + curve, atol=1e-12)


def test_pairs_curves_and_classes():
    model, _ = fitted("pairs")
    assert legend(model.plot(ODD)) == ["$p^$", "<r>", "_q"]
    x, slope = model.plot(("a", "z")).lines[0].get_data()
    assert_allclose(slope, x, atol=0.25)
    assert model.plot("many").get_ylabel() == "many (25 of 150 levels)"
    t, coefficient = fitted("curves")[0].plot("p0…p11").lines[0].get_data()
    assert np.corrcoef(coefficient, np.sin(6 * t))[0, 1] > 0.95
    model, _ = fitted("classes")
    ax = model.plot("a")
    assert legend(ax) == list(model.classes)
    assert_array_equal(model.plot("a", score="high").lines[0].get_ydata(), ax.lines[2].get_ydata())


def test_importance_risk_and_traces_show_the_models_numbers():
    model = cw.boost_splines(table(), "y", learning_rate=0.5, iterations=500, oob_fraction=0.3)
    ax, importance = model.plot_feature_importance(3), model.get_feature_importance()[:3]
    assert_array_equal(widths(ax), importance)
    assert ticks(ax) == list(importance.index)
    ax = model.plot_risk()
    assert legend(ax) == ["training", "oob_risk", f"iteration {model.iteration}"]
    assert ax.lines[1].get_ydata().argmin() == model.iteration
    lines = model.plot_baselearner_traces().lines
    assert sum(line.get_ydata()[-1] for line in lines) == model.iteration


def test_a_waterfall_runs_from_the_intercept_to_the_score():
    model, data = fitted("counts")
    ax = model.plot_explanation(data.iloc[5], num_feat=2)
    assert ticks(ax)[-2:] == ["3 more", "score"]
    assert model.intercept + sum(widths(ax)) == pytest.approx(model.predict(data)[5])


@pytest.mark.filterwarnings("ignore:The best iteration")
def test_plots_of_resampling_and_calibration():
    model, data = fitted("splines")
    folds = model.cross_validate(3)
    assert_array_equal(folds.plot().lines[3].get_ydata(), folds.risk.mean(axis=0))
    assert model.information_criterion().plot().get_ylabel() == "Corrected AIC"
    stable = model.stability_selection(2, n_pairs=2)
    assert_array_equal(widths(stable.plot()), stable.frequency)
    bootstrap = model.bootstrap(5)
    outline = bootstrap.plot("a").collections[0].get_paths()[0].vertices[:, 1]
    assert outline.max() == bootstrap.interval("a").upper.max()
    line = model.plot_calibration(data).lines[0]
    assert_array_equal(line.get_ydata(), model.calibration_table(data).observed)


def test_the_constant_model_draws_and_reports(tmp_path):
    model = cw.boost_splines(table(), "y", iterations=0)
    assert not model.plot("a").lines[0].get_ydata().any()
    assert not model.plot_baselearner_traces().lines
    model.report(tmp_path / "report.html")
    assert len(Page((tmp_path / "report.html").read_text(encoding="utf-8")).images) == 2


@pytest.mark.parametrize(
    ("kind", "name", "options", "message"),
    [
        ("splines", "a_splin", {}, "Did you mean 'a_spline'"),
        ("splines", "a", {"iters": [101]}, "from 0 to 100"),
        ("splines", "a", {"score": 1}, "single score"),
        ("classes", "a", {"score": "hig"}, "Did you mean 'high'"),
        ("pairs", "a", {}, "only together"),
        ("pairs", "zoned:a", {"iters": [1, 2]}, "one iteration"),
        ("code", "when", {}, "3 features"),
    ],
)
def test_bad_requests(kind, name, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(kind)[0].plot(name, **options)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.images = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}
        self.images += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_report_and_notebook_view_are_self_contained_and_keep_names_as_text(tmp_path):
    odd = '"><script onload="x">é</script>'
    data = table().rename(columns={"a": odd, "y": "</title><i>"})
    model = cw.boost_splines(data[[odd, "g", "</title><i>"]], "</title><i>")
    model.report(tmp_path / "report.html")
    assert not plt.get_fignums()
    report = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    for page in (report, Page(model._repr_html_())):
        assert not page.tags & {"script", "onload", "i", "link"}
        assert {odd, "</title><i>"} <= set(page.texts)
    assert len(report.images) == 4
    for image in report.images:
        assert b"<svg" in base64.b64decode(image.removeprefix("data:image/svg+xml;base64,"))


def test_fitting_imports_no_plotting_or_scikit_learn():
    script = (
        "import sys, cwboost as cw;"
        "cw.boost_splines(cw.datasets.make_mulled_wine(), 'age', iterations=100);"
        "print([name for name in ('matplotlib', 'sklearn', 'jinja2') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_example_finds_the_true_features(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["mulled_wine.py", str(tmp_path)])
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mulled_wine.py"))
    assert set(names["importance"].index[:3]) == {"age", "country", "gender"}
    assert 0 < names["best"] < 6000
    assert len(list(tmp_path.glob("*.png"))) == 6
    assert str(tmp_path) in capsys.readouterr().out
