"""What inference takes, returns, draws and refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw
from cwboost.inference import columns

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"x": RNG.random(400), "dose": RNG.normal(size=400), "area": RNG.choice(list("nsw"), 400)}
)
Y = (np.sin(5 * X.x) + 0.5 * X.dose + (X.area == "s") + RNG.normal(0, 0.5, 400)).rename("y")
WEIGHTS = RNG.integers(1, 4, 400)


@pytest.fixture(scope="module")
def estimator():
    return cw.CWBoostRegressor(mandatory=["dose"], interactions=0).fit(X, Y)


@pytest.fixture(scope="module")
def found(estimator):
    return estimator.inference(X, Y)


def test_tables(found):
    summary = found.summary()
    assert list(summary.index) == ["x", "dose", "area", "area[n]", "area[s]", "area[w]"]
    assert summary.edf.dose == pytest.approx(1)
    assert summary.statistic.dose == pytest.approx(
        (summary.estimate / summary.error).dose ** 2, rel=0.02
    )
    np.testing.assert_allclose(
        found.contrast("dose", 3, 2), summary.loc["dose", ["estimate", "lower", "upper"]]
    )
    levels = found.interval("area")
    assert list(levels) == ["area", "effect", "lower", "upper"]
    np.testing.assert_allclose(levels.upper, summary.upper[-3:])
    grid = found.interval("x", level=0.5)
    pd.testing.assert_frame_equal(found.interval("x", grid.x, 0.5), grid)
    assert (grid.upper < found.interval("x").upper).all()


def test_it_can_be_pickled(found):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(found)).summary(), found.summary())


def test_the_effect_is_close_to_the_models(estimator, found):
    own = estimator.model_.effect("x", X.x)
    np.testing.assert_allclose(found.interval("x", X.x).effect, own - own.mean(), atol=0.1)


def test_units_do_not_matter(estimator):
    plain = estimator.inference(X, Y, WEIGHTS).contrast("x", 0.2, 0.9)
    scaled = estimator.inference(X, 1e6 * Y + 1e7, WEIGHTS / 1000).contrast("x", 0.2, 0.9)
    np.testing.assert_allclose(scaled / 1e6, plain, rtol=0.01)


def test_counts_are_repeated_rows_and_other_weights_are_not(estimator):
    rows = np.repeat(np.arange(len(X)), WEIGHTS)
    apart = cw.CWBoostRegressor(mandatory=["dose"], interactions=0).fit(X, Y)
    repeated = apart.inference(X.iloc[rows], Y.iloc[rows], np.ones(len(rows)), counts=True)
    counted, weighted = (estimator.inference(X, Y, WEIGHTS, counts=c) for c in (True, False))
    errors = [one.summary().error.dose for one in (repeated, counted, weighted)]
    assert errors[1] == pytest.approx(errors[0], rel=0.02)
    assert errors[2] > 1.4 * errors[1]


def test_copies_count_once(estimator, found):
    twice = pd.concat([X.assign(y=Y)] * 2, ignore_index=True)
    with pytest.warns(UserWarning, match="copies"):
        own = estimator.inference(twice[list(X)], twice.y).summary().error.dose
    with pytest.warns(UserWarning, match="copies"):
        greedy = cw.boost_splines(twice, "y", iterations=1).inference().contrast("area", "s", "n")
    assert own == pytest.approx(found.summary().error.dose, rel=0.01)
    once = found.contrast("area", "s", "n")
    assert greedy.upper - greedy.lower == pytest.approx(once.upper - once.lower, rel=0.15)


def test_rows_of_no_weight_are_left_out_with_their_groups(estimator):
    groups, kept = np.arange(len(X)) // 5, np.arange(len(X)) % 7 > 0
    pd.testing.assert_frame_equal(
        estimator.inference(X, Y, 1.0 * kept, groups).summary(),
        estimator.inference(X[kept], Y[kept], groups=groups[kept]).summary(),
    )


def test_shares_without_trials_have_the_noise_that_they_show():
    shares = 0.5 + np.random.default_rng(3).normal(0, 0.05, len(X))
    estimator = cw.CWBoostRegressor("binomial", mandatory=["dose"]).fit(X[["dose"]], shares)
    own = estimator.inference(X[["dose"]], shares).summary().error.dose
    assert own == pytest.approx(4 * 0.05 / np.sqrt(len(X)), rel=0.2)


def test_trials_are_counts():
    table = pd.DataFrame({"arm": ["a", "b"], "share": [0.3, 0.5], "trials": [200, 100]})
    model = cw.boost_linear(table, "share", loss="binomial", weights="trials", iterations=1)
    ratio = model.inference().contrast("arm", "b", "a")
    assert ratio.effect == pytest.approx(np.log(7 / 3), abs=1e-4)
    woolf = np.sqrt(1 / 60 + 1 / 140 + 1 / 50 + 1 / 50)
    assert ratio.upper - ratio.effect == pytest.approx(1.96 * woolf, rel=0.01)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_an_exposure_gives_rate_ratios(loss):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"arm": np.repeat(["a", "b"], 1000)})
    data["years"] = rng.uniform(0.5, 1.5, 2000) * np.where(data.arm == "b", 3, 1)
    y = rng.poisson(data.years * np.where(data.arm == "b", 2, 1))
    estimator = cw.CWBoostRegressor(loss, exposure="years", mandatory=["arm"]).fit(data, y)
    ratio = estimator.inference(data, y).contrast("arm", "b", "a")
    sums = pd.DataFrame({"y": y, "years": data.years}).groupby(data.arm).sum()
    assert ratio.effect == pytest.approx(np.log(sums.y / sums.years).diff().b, abs=1e-4)
    assert ratio.upper - ratio.effect == pytest.approx(1.96 * (1 / sums.y).sum() ** 0.5, rel=0.1)


def test_chunks_of_rows_change_nothing(estimator, monkeypatch):
    groups = np.arange(len(X)) % 40
    whole = estimator.inference(X, Y, groups=groups).summary()
    monkeypatch.setattr(columns, "CHUNK_CELLS", 3000)
    pd.testing.assert_frame_equal(estimator.inference(X, Y, groups=groups).summary(), whole)


def test_stated_terms_codes_and_missing_values():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.random((1500, 4)), columns=["score", "hour", "size", "load"])
    data["area"] = rng.choice(list("ns"), len(data))
    y = data.score + np.sin(2 * np.pi * data.hour) + data["size"] * (data.area == "s")
    y += 3 * data.load + rng.normal(0, 0.3, len(data))
    data.loc[:99, "score"], data.loc[100:199, "score"] = -999, np.nan
    y[:100] += 2
    found = cw.CWBoostRegressor(
        terms={
            "hour": cw.BaselearnerPSpline(cyclic=(0, 1)),
            "size": cw.BaselearnerPSpline(by="area"),
        },
        monotone={"score": 1},
        special={"score": [-999]},
        fixed={"load": 3},
        interactions=0,
    ).fit(data, y)
    found = found.inference(data, y)
    for name, value, base, truth in [
        ("score", -999, np.nan, 2),
        ("score", 0.9, 0.1, 0.8),
        ("hour", 0.25, 0.75, 2),
        (("area", "size"), ("s", 0.9), ("s", 0.1), 0.8),
    ]:
        own = found.contrast(name, value, base, level=0.999)
        assert truth - 0.5 < own.lower < truth < own.upper < truth + 0.5
    with pytest.raises(ValueError, match="'load' is fixed"):
        found.interval("load")


def test_compboost_sums_the_learners_of_a_feature_at_any_iteration():
    model = cw.Compboost(X.assign(y=Y), "y")
    model.add_baselearner("x", "line", cw.BaselearnerPolynomial())
    model.add_baselearner("x", "bend", cw.BaselearnerPSpline(centered=True, df=1))
    model.add_baselearner("dose", "line", cw.BaselearnerPolynomial(), mandatory=True)
    model.add_baselearner("dose", "rise", cw.BaselearnerPSpline(monotone=1))
    model.add_baselearner("area", "ridge", cw.BaselearnerCategorical(df=2, intercept=True))
    model.add_baselearner(["x", "dose"], "pair", cw.BaselearnerTensor(n_knots=3))
    early = model.inference()
    pd.testing.assert_frame_equal(model.train(50).inference().summary(), early.summary())
    for *question, truth in [("x", 0.3, 0.9, 1.975), ("dose", 1, 0, 0.5), ("area", "s", "n", 1)]:
        own = early.contrast(*question)
        assert truth - 0.4 < own.lower < truth < own.upper < truth + 0.4


def test_what_the_rows_cannot_tell_apart_has_no_narrow_interval():
    twins = X.assign(twin=2 * X.dose)
    estimator = cw.CWBoostRegressor(mandatory=["dose", "twin"], interactions=0).fit(twins, Y)
    summary = estimator.inference(twins, Y).summary()
    assert summary.error.dose > 10
    assert summary.error["area[s]"] < 0.05


def test_the_strongest_effects_lead_even_if_all_p_values_are_zero():
    rng = np.random.default_rng(1)
    rows = rng.random((1500, 3))
    y = rows @ [1, 9, 3] + rng.normal(0, 0.02, 1500)
    found = cw.CWBoostRegressor(interactions=0).fit(rows, y).inference(rows, y)
    assert not found.summary().p_value.any()
    assert [ax.get_xlabel() for ax in found.plot_effects(2).axes] == ["x1", "x2"]


def test_plots_and_the_report_draw_the_band(estimator, found, tmp_path):
    ax, band = found.plot("x"), found.interval("x")
    drawn = np.concatenate([p.vertices[:, 1] for c in ax.collections[:1] for p in c.get_paths()])
    np.testing.assert_allclose([drawn.min(), drawn.max()], [band.lower.min(), band.upper.max()])
    assert len(found.plot_effects().subfigs) == 3
    estimator.model_.report(tmp_path / "report.html", inference=found)
    assert (tmp_path / "report.html").stat().st_size


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.interval("dosis"), "Did you mean 'dose'"),
        (lambda f: f.interval("x", level=95), "level must be"),
        (lambda f: f.contrast("area", "east", "n"), "say nothing about.*east"),
        (lambda f: f.interval("x", [np.nan]), "say nothing about a missing 'x'"),
    ],
)
def test_bad_questions(found, call, message):
    with pytest.raises(ValueError, match=message):
        call(found)


def test_refusals(estimator):
    with pytest.raises(NotFittedError):
        cw.CWBoostRegressor().inference(X, Y)
    with pytest.raises(ValueError, match="likelihood, which LossAbsolute"):
        cw.CWBoostRegressor("absolute", interactions=0).fit(X, Y).inference(X, Y)
    with pytest.raises(ValueError, match="whole numbers"):
        estimator.inference(X, Y, WEIGHTS / 2, counts=True)
    with pytest.raises(ValueError, match="one value only"):
        estimator.inference(X, Y, groups=np.zeros(len(X)))
    with pytest.raises(ValueError, match="feature names"):
        estimator.inference(X[["x", "dose"]], Y)
    with pytest.raises(ValueError, match="rows exactly"):
        cw.boost_linear(pd.DataFrame({"x": [0, 1], "y": [0.5, 2]}), "y", iterations=1).inference()
    model = cw.Compboost(X.assign(y=Y), "y")
    model.add_baselearner("x", "tree", cw.BaselearnerCustom(DecisionTreeRegressor()))
    with pytest.raises(ValueError, match="'x_tree' lack"):
        model.inference()


def test_dask_is_refused(estimator):
    frame = pytest.importorskip("dask.dataframe").from_pandas(X.assign(y=Y), 2)
    with pytest.raises(TypeError, match="cannot take Dask"):
        estimator.inference(frame[list(X)], frame.y)
