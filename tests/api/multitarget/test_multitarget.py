"""The four multi-target models: agreement with scikit-learn, folds, gaps and known targets."""

import pickle
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, multioutput
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from cwboost import (
    CompboostRegressor,
    CWBoostRegressor,
    EnsembleRegressorChain,
    MultiTargetRegressor,
    RegressorChain,
    StackedRegressor,
    arrmse,
    load,
)

KINDS = [MultiTargetRegressor, RegressorChain, EnsembleRegressorChain, StackedRegressor]
FOLDS = KFold(4, shuffle=True, random_state=1)
MAIN_EFFECTS = CWBoostRegressor(interactions=0)


def sample(rows=200, seed=0):
    """The noise of u and v has correlation 0.96; w has its own."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 3)), columns=["a", "b", "c"])
    common, first, second = 0.3 * rng.standard_normal((3, rows))
    wave = np.sin(6 * X.a)
    Y = {"u": wave + X.b + common, "v": 5 * (wave + common + 0.3 * first), "w": X.c + second}
    return X, pd.DataFrame(Y)


class Recorder(RegressorMixin, BaseEstimator):
    """Predicts 1 for a row whose value of `a` it trained on, and else 0."""

    def fit(self, X, y, sample_weight=None, groups=None):
        self.X_, self.y_, self.weights_, self.groups_ = X, y, sample_weight, groups
        return self

    def predict(self, X):
        return X.a.isin(self.X_.a).to_numpy(float)


@pytest.mark.parametrize("base", [Ridge(), DecisionTreeRegressor(max_depth=4, random_state=0)])
@pytest.mark.parametrize(("inputs", "cv"), [("true", None), ("cv", FOLDS)])
def test_chain_equals_scikit_learns(base, inputs, cv):
    (X, Y), new = sample(), sample(seed=1)[0]
    ours = RegressorChain(base, ["w", "u", "v"], inputs, FOLDS).fit(X, Y)
    theirs = multioutput.RegressorChain(base, order=[2, 0, 1], cv=cv).fit(X.values, Y.values)
    assert_allclose(ours.predict(new), theirs.predict(new.values), atol=1e-10)
    assert_array_equal(ours.order_, theirs.order_)


def test_chain_of_built_in_links_on_true_inputs_equals_scikit_learns():
    X, Y = (part.to_numpy() for part in sample())
    theirs = multioutput.RegressorChain(CWBoostRegressor()).fit(X, Y)
    assert_array_equal(RegressorChain(inputs="true").fit(X, Y).predict(X), theirs.predict(X))


def test_ensemble_is_the_mean_of_its_chains():
    X, Y = sample()
    ensemble = EnsembleRegressorChain(MAIN_EFFECTS, cv=FOLDS).fit(X, Y)
    assert len({tuple(order) for order in ensemble.orders_}) == len(ensemble.orders_) == 6
    assert len(ensemble.estimators_) == 3 + 6 + 6
    chains = [RegressorChain(MAIN_EFFECTS, order, cv=FOLDS) for order in ensemble.orders_]
    mean = np.mean([chain.fit(X, Y).predict(X) for chain in chains], axis=0)
    assert_allclose(ensemble.predict(X), mean, atol=1e-13)


def test_sharing_changes_no_link():
    X, Y = sample()
    X["level"] = pd.cut(X.c, 3, labels=["low", "mid", "high"])
    Y.loc[::5, "w"] = np.nan
    chain = RegressorChain(inputs="true").fit(X, Y)
    for position, (name, link) in enumerate(zip(Y, chain.estimators_, strict=True)):
        columns, rows = X.join(Y.iloc[:, :position]), Y[name].notna()
        alone = CWBoostRegressor().fit(columns[rows], Y[name][rows])
        assert_array_equal(link.predict(columns), alone.predict(columns))


def test_stacking_by_hand():
    X, Y = sample()
    base = DecisionTreeRegressor(max_depth=3, random_state=0)
    held_out = Y.apply(lambda y: cross_val_predict(base, X, y, cv=FOLDS))
    first = Y.apply(lambda y: clone(base).fit(X, y).predict(X))

    def second(y):
        others = Y.columns.drop(y.name)
        return clone(base).fit(X.join(held_out[others]), y).predict(X.join(first[others]))

    assert_allclose(StackedRegressor(base, cv=FOLDS).fit(X, Y).predict(X), Y.apply(second))


def test_links_see_the_frame_and_named_inputs():
    X, Y = sample()
    X = X.assign(b=X.b.mask(X.b < 0.1), c=pd.cut(X.c, 3)).set_axis(X.index[::-1])
    last = RegressorChain(Recorder(), inputs="true").fit(X, Y.set_axis(X.index)).estimators_[-1]
    pd.testing.assert_frame_equal(last.X_, X.assign(u=Y.u.values, v=Y.v.values))


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_no_input_comes_from_a_fit_on_its_own_group(cv):
    X, Y = sample()
    X["a"] = groups = np.arange(len(X)) // 10
    weights = 1 + X.b.to_numpy()
    link = RegressorChain(Recorder(), cv=cv).fit(X, Y, weights, groups).estimators_[1]
    assert not link.X_.u.any()
    assert_array_equal(link.weights_, weights)
    assert_array_equal(link.groups_, groups)
    assert RegressorChain(Recorder(), inputs="fitted").fit(X, Y).estimators_[1].X_.u.all()


def test_built_in_folds_honour_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(300) // 10
    X = pd.DataFrame({"site": pd.Categorical(groups)})
    Y = pd.DataFrame({"u": rng.standard_normal(30)[groups] + 0.1 * rng.standard_normal(300)})
    assert RegressorChain().fit(X, Y).residual_covariance_[0, 0] < 0.1
    assert RegressorChain().fit(X, Y, groups=groups).residual_covariance_[0, 0] > 0.8 * Y.u.var()


def test_built_in_inputs_are_out_of_fold():
    """On many features, in-sample errors are far too small; these must match those on new data."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2150, 30))
    Y = (X[:, :15].sum(axis=1) + 2 * rng.standard_normal(2150))[:, None]
    chain = RegressorChain().fit(X[:150], Y[:150])
    on_new_rows = np.mean((chain.predict(X[150:]) - Y[150:]) ** 2)
    assert chain.residual_covariance_[0, 0] == pytest.approx(on_new_rows, rel=0.25)


def test_weights_reach_the_inner_folds():
    X, Y = sample()
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    chain = RegressorChain(make_pipeline(StandardScaler(), Ridge()), cv=FOLDS).fit(X, Y, weights)
    assert chain.estimators_[0][0].n_samples_seen_ == np.count_nonzero(weights)
    base = DecisionTreeRegressor(max_depth=2, random_state=0)
    inputs = cross_val_predict(base, X, Y.u, cv=FOLDS, params={"sample_weight": weights})
    by_hand = clone(base).fit(X.assign(u=inputs), Y.v, weights)
    link = RegressorChain(base, cv=FOLDS).fit(X, Y, weights).estimators_[1]
    assert_allclose(link.tree_.threshold, by_hand.tree_.threshold)


def test_a_pipeline_gets_weights_and_groups_by_metadata_routing():
    X, Y = sample()
    weights, groups = 1 + X.b.to_numpy(), np.arange(len(X)) // 10
    with config_context(enable_metadata_routing=True):
        base = make_pipeline(Recorder().set_fit_request(sample_weight=True, groups=True))
        link = StackedRegressor(base, cv=2, n_jobs=2).fit(X, Y, weights, groups).estimators_[-1]
    assert_array_equal(link[-1].weights_, weights)
    assert_array_equal(link[-1].groups_, groups)


def test_estimators_own_splitter_is_kept():
    X, Y = sample()
    chain = RegressorChain(CWBoostRegressor(interactions=0, cv=TimeSeriesSplit(2)), cv=3).fit(X, Y)
    assert all(isinstance(link.cv, TimeSeriesSplit) for link in chain.estimators_)
    assert chain.score_targets(X, Y).r2["u"] > 0.7


@pytest.mark.parametrize("inputs", ["cv", "fitted", "true"])
def test_each_link_trains_on_the_rows_that_have_its_target(inputs):
    X, Y = sample()
    Y = Y.mask(np.random.default_rng(0).random(Y.shape) < 0.3)
    chain = RegressorChain(Recorder(), inputs=inputs).fit(X, Y)
    for name, link in zip(Y, chain.estimators_, strict=True):
        assert_array_equal(link.y_, Y[name].dropna())
        assert link.X_.notna().all(axis=None)
    assert RegressorChain(inputs=inputs).fit(X, Y).score_targets(*sample(seed=1)).r2["v"] > 0.75


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("base", [MAIN_EFFECTS, DecisionTreeRegressor(max_features=1)])
def test_results_do_not_depend_on_threads(kind, base):
    X, Y = sample(100)
    one, many = (kind(base, cv=2, n_jobs=n_jobs).fit(X, Y) for n_jobs in (1, 4))
    assert_array_equal(one.predict(X, known=Y[["u"]]), many.predict(X, known=Y[["u"]]))


@pytest.mark.parametrize(
    "model",
    [
        *(kind(MAIN_EFFECTS) for kind in KINDS),
        RegressorChain(MAIN_EFFECTS, inputs="true"),
        RegressorChain(MAIN_EFFECTS, ["v", "w", "u"], inputs="fitted"),
        MultiTargetRegressor(RandomForestRegressor(10, bootstrap=False, max_features=2)),
    ],
)
def test_known_targets_help(model):
    model.fit(*sample())
    X, Y = sample(seed=1)
    known = Y[["w", "u"]].mask(np.add.outer(np.arange(len(Y)), [0, 1]) % 4 == 0)
    plain, informed = model.predict(X), model.predict(X, known=known)
    rows = known.u.notna()
    before, after = (np.std((Y.v - values[:, 1])[rows]) for values in (plain, informed))
    assert after < 0.7 * before
    assert_array_equal(informed[rows, 0], Y.u[rows])
    assert_array_equal(model.predict(X, known=known * np.nan), plain)


def test_known_shift_is_the_conditional_mean():
    X, Y = sample(5000)
    model = MultiTargetRegressor(DummyRegressor()).fit(X, Y)
    regression = LinearRegression().fit(Y[["u", "w"]], Y.v).predict(Y[["u", "w"]])
    assert_allclose(model.predict(X, known=Y[["u", "w"]])[:, 1], regression, atol=0.25)


def test_known_copes_with_copied_and_constant_targets():
    X, Y = sample()
    Y = Y.assign(copy=Y.u * 1e12, constant=3.0)
    model = MultiTargetRegressor(MAIN_EFFECTS).fit(X, Y)
    informed = model.predict(X, known=Y.drop(columns="v").assign(constant=4.0))
    assert r2_score(Y.v, informed[:, 1]) > 0.97


def test_known_leaves_no_mean_count_negative():
    X, Y = sample()
    counts = np.random.default_rng(0).poisson(np.exp(Y[["u", "u"]].to_numpy() + 1))
    model = MultiTargetRegressor(CWBoostRegressor("poisson", interactions=0)).fit(X, counts)
    assert model.predict(X, known=np.tile([-100, np.nan], (len(X), 1)))[:, 1].min() > 0


@pytest.mark.filterwarnings("ignore:.*copies of others")
@pytest.mark.parametrize("name", ["enb", "edm"])
def test_known_targets_help_on_public_data(public_data, name):
    data = pd.read_csv(public_data / "multi_target" / f"{name}.csv")
    X, Y = data.iloc[:, :-2], data.iloc[:, -2:]
    plain, informed = np.empty((2, *Y.shape))
    for train, test in KFold(10, shuffle=True, random_state=0).split(X):
        model = MultiTargetRegressor().fit(X.iloc[train], Y.iloc[train])
        plain[test] = model.predict(X.iloc[test])
        for j in (0, 1):
            informed[test, j] = model.predict(X.iloc[test], known=Y.iloc[test, [1 - j]])[:, j]
    assert arrmse(Y, informed, Y) < 0.99 * arrmse(Y, plain, Y)


def test_scores_by_target():
    model = MultiTargetRegressor(Ridge()).fit(*sample())
    X, Y = sample(seed=1)
    errors, spreads = Y - model.predict(X), Y - sample()[1].mean()
    scores = model.score_targets(X, Y[["w", "v", "u"]])
    assert_allclose(scores.r2, r2_score(Y, model.predict(X), multioutput="raw_values"))
    assert_allclose(scores.rmse, np.sqrt((errors**2).mean()))
    assert_allclose(scores.rrmse, np.sqrt((errors**2).sum() / (spreads**2).sum()))
    assert arrmse(Y, model.predict(X), sample()[1]) == pytest.approx(scores.rrmse.mean())
    gappy = Y.assign(u=Y.u.where(Y.index < 50))
    assert model.score_targets(X, gappy).rmse["u"] == pytest.approx(
        np.sqrt((errors.u[:50] ** 2).mean())
    )
    assert model.score(X, gappy) == model.score_targets(X, gappy).r2.mean()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("base", [MAIN_EFFECTS, CompboostRegressor(iterations=20)])
@pytest.mark.parametrize("as_array", [False, True])
def test_files_and_pickles_keep_predictions(kind, base, as_array, tmp_path):
    X, Y = (part.to_numpy() if as_array else part for part in sample(60))
    model = kind(base, cv=2).fit(X, Y)
    model.save(tmp_path / "model.json")
    known = np.asarray(Y) * [1, np.nan, np.nan]
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is kind
        assert_array_equal(copy.predict(X, known=known), model.predict(X, known=known))


def test_loaded_model_picks_its_columns(tmp_path):
    X, Y = sample(60)
    model = RegressorChain(MAIN_EFFECTS).fit(X, Y)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X.assign(extra=1).iloc[:, ::-1]), model.predict(X))
    with pytest.raises(ValueError, match="lacks the columns"):
        loaded.predict(X.drop(columns="b"))
    for either in (model, loaded):
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            assert_array_equal(either.predict(X.to_numpy()), model.predict(X))
    with pytest.raises(TypeError, match="Ridge"):
        RegressorChain(Ridge()).fit(X, Y).save(tmp_path / "ridge.json")


@pytest.mark.parametrize(("kind", "arrows"), [(RegressorChain, 3 + 3), (StackedRegressor, 6 + 6)])
def test_graph_shows_links_as_plain_text(kind, arrows):
    X, Y = sample(60)
    model = kind(MAIN_EFFECTS).fit(X, Y.set_axis([r"$\oops$", "<b>", "_w"], axis=1))
    ax = model.plot_graph()
    ax.figure.canvas.draw()
    texts = [text.get_text() for text in ax.texts]
    assert set(texts) == {"", "X", *model.target_names_}
    assert texts.count("") == arrows
    assert model.estimators_[-1].model_.plot("c").get_xlabel() == "c"


@pytest.mark.parametrize("as_array", [False, True])
def test_monotone_holds_through_the_chain(as_array):
    X, noise = sample()[0], 0.01 * sample()[1].w
    Y = pd.DataFrame({"u": X.a + noise, "v": np.sin(6 * X.a) + noise})
    grid = pd.DataFrame({"a": np.linspace(0, 1, 50), "b": 0.5, "c": 0.5})
    if as_array:
        X, grid = X.to_numpy(), grid.to_numpy()
    chain = RegressorChain(CWBoostRegressor(monotone={0 if as_array else "a": 1})).fit(X, Y)
    assert np.diff(chain.predict(grid), axis=0).min() > -1e-12


def test_regressors_that_work_in_place_change_nothing():
    X, Y = (part.to_numpy(copy=True) for part in sample())
    safe, in_place = (
        StackedRegressor(make_pipeline(StandardScaler(copy=copy), Ridge()), "fitted", 2).fit(X, Y)
        for copy in (True, False)
    )
    assert_allclose(in_place.predict(X), safe.predict(X))
    assert_array_equal(X, sample()[0])


def test_progress_is_reported_link_by_link(monkeypatch):
    reports = []

    @contextmanager
    def progress(total, description):
        yield lambda done: reports.append((done, total))

    monkeypatch.setattr("cwboost.api.multitarget.links.progress", progress)
    RegressorChain(Ridge(), cv=2).fit(*sample())
    assert reports == [(1, 3), (2, 3), (3, 3)]
