"""Cross-validation, information criteria, stability selection and the bootstrap."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, LeaveOneOut, PredefinedSplit, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw
from cwboost.resampling.stability import error_bounds
from cwboost.resampling.stopping import lowest

pytestmark = pytest.mark.filterwarnings("ignore:The best iteration is the last:cwboost.DataWarning")

REFERENCE = Path(__file__).parent / "resampling_reference"
DATA = pd.read_csv(REFERENCE / "data.csv")
MBOOST = pd.read_csv(REFERENCE / "mboost.csv", index_col="iteration")


def like_mboost(target="y", n_knots=5, **options):
    columns = ["a", "b", "c", target, *(["w"] if "weights" in options else [])]
    settings = {"n_knots": n_knots, "df": 4, "knots": "uniform", "step": "fixed"} | options
    return cw.boost_splines(DATA[columns], target, learning_rate=0.1, iterations=60, **settings)


def simulate(rows=200, features=4, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((rows, features))).add_prefix("x")
    return data.assign(y=np.sin(6 * data.x0) + 2 * data.x1 + rng.normal(0, 0.5, rows))


@pytest.mark.parametrize(
    ("loss", "target", "scale"), [("quadratic", "y", 2), ("poisson", "count", 1)]
)
def test_risks_agree_with_cvrisk(loss, target, scale):
    risk = like_mboost(target, loss=loss).cross_validate(PredefinedSplit(DATA.fold)).risk
    assert risk.shape == (3, 61)
    assert_allclose(scale * risk[:, MBOOST.index].T, MBOOST.filter(like=loss), rtol=1e-5)


@pytest.mark.parametrize("criterion", ["aicc", "gmdl"])
@pytest.mark.parametrize(
    ("case", "options"), [("plain", {}), ("weighted", {"weights": "w"}), ("wide", {"n_knots": 40})]
)
def test_criteria_agree_with_mboost(criterion, case, options):
    result = like_mboost(**options).information_criterion(criterion, counts=True)
    assert_allclose(result.df[MBOOST.index], MBOOST[f"{case}_df"], rtol=1e-5)
    assert_allclose(result.values[MBOOST.index], MBOOST[f"{case}_{criterion}"], atol=1e-5)
    assert result.best_iteration == result.values.argmin()


@pytest.mark.parametrize("criterion", ["aicc", "gmdl"])
def test_criteria_ignore_the_targets_origin_and_the_weights_unit(criterion):
    data = simulate(80).assign(w=1 + np.arange(80) % 3)
    one, other = (
        cw.boost_linear(table, "y", iterations=150, weights="w").information_criterion(criterion)
        for table in (data, data.assign(y=data.y - 500, w=700 * data.w))
    )
    assert_allclose(one.values, other.values, atol=1e-8)


def test_degrees_of_freedom_are_the_sensitivity_of_the_fit_to_its_targets():
    data = simulate(24, 2).assign(g=list("abc") * 8)
    data["y"] += 2 * (data.g == "b")
    model = cw.boost_linear(data, "y", learning_rate=0.3, iterations=12)
    assert "g_b_category" in model.get_selected_baselearner()
    # These nudges leave the starting constant alone, whose own trace is not counted.
    nudges = 1e-6 * (np.eye(24) - 1 / 24)
    fits = [
        cw.boost_linear(data.assign(y=data.y + nudge), "y", learning_rate=0.3, iterations=12)
        for nudge in nudges
    ]
    centred = sum(fit.predict()[i] - model.predict()[i] for i, fit in enumerate(fits)) / 1e-6
    fitted_ones = np.zeros(24)
    for name in model.get_selected_baselearner():
        feature, *rest = name.split("_")
        X = np.c_[data.g == rest[0]] * 1.0 if feature == "g" else np.c_[np.ones(24), data[feature]]
        fitted_ones += 0.3 * X @ np.linalg.lstsq(X, 1 - fitted_ones)[0]
    assert_allclose(model.information_criterion().df[-1], centred + fitted_ones.mean(), rtol=1e-6)


@pytest.mark.parametrize(
    "options", [{"loss": "absolute"}, {"step": "line_search"}, {"optimizer": cw.OptimizerAGBM()}]
)
def test_criteria_refuse_fits_without_a_hat_matrix(options):
    with pytest.raises(ValueError, match="Use cross_validate"):
        cw.boost_splines(simulate(), "y", iterations=5, **options).information_criterion()


@pytest.mark.parametrize(
    "loss", ["quadratic", "poisson", "gamma", "negative_binomial", "absolute", cw.LossHuber(1.0)]
)
def test_a_fold_is_a_fit_on_its_training_rows_scored_on_its_test_rows(loss):
    data = simulate(120, 3)
    data = data.assign(y=np.ceil(np.exp(data.y)), w=np.arange(120) % 4, o=data.pop("x2") / 5)
    options = {"loss": loss, "weights": "w", "offset": "o"}
    splitter = TimeSeriesSplit(2, test_size=15, gap=5)
    risk = cw.boost_linear(data, "y", iterations=30, **options).cross_validate(splitter).risk
    for fold, (train, test) in enumerate(splitter.split(data)):
        alone = cw.boost_linear(data.iloc[train], "y", iterations=0, **options)
        alone.add_logger("oob", cw.LoggerOobRisk(data.iloc[test]))
        assert_allclose(risk[fold, 1:], alone.train(30).get_logger_data().oob, rtol=1e-6)


def test_best_iteration_and_its_warning():
    model = cw.boost_splines(simulate(), "y", learning_rate=0.2, iterations=300)
    result = model.cross_validate(5)
    assert 5 < result.best_iteration == result.risk.mean(axis=0).argmin() < 300
    with pytest.warns(cw.DataWarning, match="last one tried, 5"):
        assert_array_equal(model.train(5).cross_validate(5).risk, result.risk[:, :6])


def test_a_lowest_point_just_before_the_end_also_warns():
    with pytest.warns(cw.DataWarning, match="nearly: 99 of 100"):
        assert lowest(np.abs(np.arange(101) - 99.0)) == 99


def test_groups_and_copies_are_held_out_together():
    rows = simulate(40)
    data, groups = pd.concat([rows] * 5), np.tile(np.arange(40), 5)
    model = cw.boost_splines(data, "y", learning_rate=0.5, iterations=300, penalty=2)
    leaking = model.cross_validate(5, np.arange(200)).risk[:, -1].mean()
    with pytest.warns(cw.DataWarning, match="copies"):
        assert model.cross_validate(5).risk[:, -1].mean() > 3 * leaking
    for cv in (5, GroupKFold(5)):
        assert model.cross_validate(cv, groups).risk[:, -1].mean() > 3 * leaking
    with pytest.raises(ValueError, match="each of the 200 training rows"):
        model.cross_validate(5, groups[:50])


@pytest.mark.parametrize("classes", [2, 3])
def test_no_resample_fails_for_lack_of_a_class_or_level(classes):
    data = simulate(60).assign(g=["rare"] + ["p", "q"] * 29 + ["p"])
    data["y"] = [classes - 1] + [k % (classes - 1) for k in range(59)]
    model = cw.boost_splines(data.astype({"y": "category"}), "y", iterations=30)
    assert np.isfinite(model.cross_validate(5).risk).all()
    assert np.isfinite(model.bootstrap(10, iterations=30).interval("g")[["lower", "upper"]]).all(
        axis=None
    )
    assert model.stability_selection(1, n_pairs=5).frequency.sum() <= 1


def test_resampling_leaves_the_model_alone_and_ignores_threads_and_pickling():
    data = simulate(3000, 12)
    untouched = cw.boost_splines(data, "y", iterations=120)
    answers = []
    for n_jobs in (1, 2):
        model = cw.boost_splines(data, "y", iterations=60, n_jobs=n_jobs).train(40)
        model = pickle.loads(pickle.dumps(model)) if n_jobs == 2 else model
        answers.append(
            [
                model.cross_validate(3).risk,
                model.stability_selection(3, n_pairs=3).frequency,
                model.bootstrap(4, iterations=40).interval("x0"),
            ]
        )
        assert model.iteration == 40
        assert_array_equal(model.train(120).predict(), untouched.predict())
    for one, other in zip(*answers, strict=True):
        assert_array_equal(one, other)


def test_python_losses_and_learners_are_resampled_on_threads():
    loss = cw.LossCustom(lambda y, f: (y - f) ** 2 / 2, lambda y, f: f - y, np.mean)
    risks = []
    for one in (loss, "quadratic"):
        model = cw.Compboost(simulate(), "y", one, n_jobs=2)
        model.add_baselearner("x1", "line", cw.BaselearnerPolynomial())
        model.add_baselearner(
            "x0", "tree", cw.BaselearnerCustom(DecisionTreeRegressor(max_depth=2))
        )
        risks.append(model.train(8).cross_validate(2).risk)
    assert_allclose(*risks, rtol=1e-6)
    assert (risks[0][:, -1] < risks[0][:, 0]).all()


def test_resamples_that_would_mislead_are_refused():
    data = simulate(40)
    hybrid = cw.boost_splines(data, "y", optimizer=cw.OptimizerHybrid(), oob_fraction=0.2)
    with pytest.raises(ValueError, match="OptimizerHybrid"):
        hybrid.cross_validate()
    cox = cw.boost_linear(data.assign(y=np.exp(data.y), event=1), ("y", "event"), "cox")
    with pytest.raises(ValueError, match="fewer folds"):
        cox.cross_validate(LeaveOneOut())


def test_stability_selection_on_mulled_wine(public_data):
    wine = pd.read_csv(public_data / "mulled_wine.csv").drop(columns="mw_consumption_cups")
    for model in (
        cw.boost_splines(wine, "mw_consumption", iterations=0),
        cw.boost_components(wine, "mw_consumption", iterations=0),
    ):
        assert sorted(model.stability_selection(q=8).selected) == ["age", "country", "gender"]


@pytest.mark.parametrize(
    ("q", "features", "cutoff", "bound"),
    [(10, 205, 0.63, 0.976), (25, 200, 0.93, 0.98), (3, 500, 0.52, 0.3), (5, 30, 0.72, 0.969)],
)
def test_unimodal_cutoffs_agree_with_stabs(q, features, cutoff, bound):
    cutoffs, bounds = error_bounds(q, features, 50, "unimodal")
    assert bounds[np.isclose(cutoffs, cutoff)] == pytest.approx(bound, abs=5e-4)


def test_the_bound_on_false_selections_holds():
    false = []
    for seed in range(20):
        model = cw.boost_linear(simulate(100, 60, seed), "y", learning_rate=0.1, iterations=0)
        result = model.stability_selection(q=5, n_pairs=20, random_state=seed)
        assert result.frequency.sum() == pytest.approx(5)
        assert {"x0", "x1"} <= set(result.selected)
        false.append(len(result.selected) - 2)
    assert np.mean(false) <= result.pfer <= 1


def test_a_feature_counts_once_and_mandatory_ones_do_not_compete():
    data = simulate(300, 12).assign(g=np.tile(list("abcdef"), 50))
    data["y"] += np.tile([-9, -6, -3, 3, 6, 9], 50)
    model = cw.Compboost(data, "y")
    for name in data.columns.drop("y"):
        model.add_baselearner(name, "line", cw.BaselearnerPolynomial(), mandatory=name == "x1")
    result = model.stability_selection(2, n_pairs=10)
    assert sorted(result.selected) == ["g", "x0"]
    assert "x1" not in result.frequency
    with pytest.warns(cw.DataWarning, match="only by 3, not by pfer=1"):
        assert model.stability_selection(6, n_pairs=2).cutoff == 1
    with pytest.raises(ValueError, match="below the 12 features"):
        model.stability_selection(12)


def test_weights_are_drawn_as_repeated_rows_only_on_request():
    rows = simulate(50).assign(w=np.arange(50) % 2 * 16)
    repeated = rows.loc[rows.index.repeat(rows.w)].drop(columns="w")

    def width(data, weights=None, **options):
        model = cw.boost_linear(data, "y", learning_rate=0.5, iterations=30, weights=weights)
        band = model.bootstrap(300, **options).interval("x1")
        return (band.upper - band.lower).mean()

    separate = width(repeated, groups=np.arange(400))
    assert width(rows, "w", counts=True) == pytest.approx(separate, rel=0.2)
    assert width(rows, "w") == pytest.approx(width(repeated, groups=repeated.index))
    assert width(rows, "w") > 3 * separate
    with pytest.raises(ValueError, match="whole numbers"):
        width(rows.assign(w=rows.w + 0.5), "w", counts=True)


def test_binomial_trials_are_drawn_one_by_one():
    data = pd.DataFrame({"dose": [0.0, 1], "y": [0.2, 0.5], "trials": [400, 300]})
    model = cw.boost_linear(
        data, "y", "binomial", iterations=0, weights="trials", mandatory=["dose"]
    )
    band = model.bootstrap(400, iterations=0).interval("dose")
    error = np.sqrt(1 / 80 + 1 / 320 + 1 / 150 + 1 / 150)
    assert (band.upper - band.lower).iloc[[0, -1]].sum() == pytest.approx(3.92 * error, rel=0.15)


@pytest.mark.parametrize("rows", [1, 3])
def test_a_rare_levels_band_is_as_wide_as_the_noise_implies(rows):
    rng = np.random.default_rng(4)
    g = np.r_[["rare"] * rows, rng.choice(["p", "q"], 250)]
    data = pd.DataFrame({"g": g, "y": -5 * (g == "rare") + rng.normal(0, 0.5, len(g))})
    band = cw.boost_linear(data, "y", learning_rate=0.2).bootstrap(100).interval("g").set_index("g")
    assert band.lower["rare"] < -5 < band.upper["rare"] < -3
    assert band.upper["rare"] - band.lower["rare"] == pytest.approx(1.96 / rows**0.5, rel=0.3)


def test_bands_reach_past_the_shrinkage_of_an_early_stop():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=400)})
    model = cw.boost_linear(data.assign(y=data.x + rng.normal(size=400)), "y", iterations=10)
    shrunk, default = (model.bootstrap(50, iterations=m).interval("x").iloc[-1] for m in (10, None))
    assert shrunk.upper < default.x - data.x.mean() < default.upper


def test_each_refit_of_a_custom_learner_has_its_own_fits():
    model = cw.Compboost(simulate(), "y", learning_rate=0.5)
    model.add_baselearner("x0", "tree", cw.BaselearnerCustom(DecisionTreeRegressor(max_depth=2)))
    band = model.train(2).bootstrap(8, iterations=5).interval("x0")
    truth = np.sin(6 * band.x0) - np.sin(6 * band.x0).mean()
    assert truth.between(band.lower, band.upper).mean() > 0.7
    assert (band.upper - band.lower).mean() < 1


def test_bands_of_a_converged_line_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    data = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=500)})
    bootstrap = cw.boost_linear(data, "y", learning_rate=0.5, iterations=30).bootstrap(600)
    band = bootstrap.interval("x", level=0.9)
    assert_allclose(band.effect, np.polyfit(x, data.y, 1)[0] * (band.x - x.mean()), atol=1e-6)
    error = np.abs(band.x - x.mean()) / np.sqrt(500 * x.var())
    assert_allclose(band.upper - band.lower, 2 * 1.645 * error, rtol=0.15)


def test_degrees_of_freedom_of_a_large_factor_count_its_selected_levels():
    levels = np.arange(30_000) % 10_000
    data = pd.DataFrame({"g": pd.Categorical(levels), "y": np.sin(levels)})
    model = cw.boost_linear(data, "y", learning_rate=1, iterations=40)
    assert_allclose(model.information_criterion().df, np.arange(41))


def test_resamples_do_not_follow_data_simulated_from_the_same_seed():
    # On one stream, a resample would leave out exactly the rows with the low numbers.
    rng = np.random.default_rng(0)
    rare = rng.random(500) < 0.2
    data = pd.DataFrame({"x": rare + 1e-3 * rng.random(500), "y": rare + rng.normal(0, 0.3, 500)})
    band = cw.boost_linear(data, "y", iterations=50).bootstrap(10, iterations=200).interval("x")
    assert (band.upper - band.lower).max() < 0.2
