"""The estimators on Dask collections, with the local scheduler, against the fit in memory."""

from pickle import dumps, loads

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

from cwboost import (
    CWBoostClassifier,
    CWBoostRegressor,
    DataWarning,
    LossCustom,
    LossHuber,
    LossQuadratic,
    LossQuantile,
    MultiTargetRegressor,
    RegressorChain,
    load,
)
from cwboost.api.dask import fit as dask_fit
from cwboost.fitting.dask import survey, vetting
from cwboost.fitting.dask.shard import Shard

FEATURES = ["a", "b", "g"]
#: Uneven, with an empty partition and one of a single row.
CUTS = [0, 130, 130, 131]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def simulate(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": rng.random(rows), "b": rng.random(rows), "g": rng.choice(list("xyz"), rows)}
    )
    signal = np.sin(6 * frame.a) + 2 * frame.b * (frame.g == "x")
    noisy = signal + 0.3 * rng.normal(size=rows)
    return frame.assign(
        y=noisy,
        count=rng.poisson(np.exp(signal)),
        amount=np.exp(noisy),
        two=np.where(noisy > 0.5, "high", "low"),
        three=np.digitize(noisy, [0, 1]),
        w=rng.random(rows),
        exposure=0.3 * rng.normal(size=rows),
    )


def from_parts(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            lambda j: parts[j], range(len(parts)), meta=parts[0].iloc[:0], enforce_metadata=False
        )


def split(frame, cuts=CUTS):
    return from_parts([frame.iloc[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)])


def fit_both(estimator, frame, target="y", features=FEATURES, weight=None, lazy=None):
    def fit(data):
        weights = None if weight is None else data[weight]
        return clone(estimator).fit(data[features], data[target], sample_weight=weights)

    return fit(split(frame) if lazy is None else lazy), fit(frame)


def assert_same(on_dask, in_memory, X):
    assert in_memory.model_.iteration > 0
    np.testing.assert_allclose(on_dask.model_.predict(X), in_memory.model_.predict(X), 0, 1e-8)
    np.testing.assert_allclose(on_dask.model_.intercept, in_memory.model_.intercept, 0, 1e-8)
    np.testing.assert_allclose(
        on_dask.model_.get_inbag_risk(), in_memory.model_.get_inbag_risk(), 1e-8
    )


def quick(kind=CWBoostRegressor, **options):
    return kind(**{"interactions": 0, "cv": KFold(3)} | options)


CUSTOM = LossCustom(
    loss=lambda y, f: np.exp(f) - y * f,
    gradient=lambda y, f: np.exp(f) - y,
    hessian=lambda y, f: np.exp(f),
    init=lambda y: np.log(y.mean()),
)


@pytest.mark.parametrize(
    ("target", "loss"),
    [
        ("y", "quadratic"),
        ("y", "expectile"),
        ("y", LossQuantile(0.8)),
        ("y", "absolute"),
        ("y", LossHuber()),
        ("count", "poisson"),
        ("count", "tweedie"),
        ("count", "negative_binomial"),
        ("count", CUSTOM),
        ("amount", "gamma"),
        ("two", "binomial"),
        ("three", "multinomial"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_each_loss_with_weights_and_an_offset(target, loss):
    frame, features = simulate(), [*FEATURES, "exposure"]
    kind = CWBoostClassifier if target in ("two", "three") else CWBoostRegressor
    fits = fit_both(quick(kind, loss=loss, offset="exposure"), frame, target, features, "w")
    assert_same(*fits, frame[features])


def test_sorted_rows_missing_values_and_pairs():
    frame = simulate().sort_values("g", ignore_index=True)
    frame.loc[:130, "b"] = np.nan
    frame.loc[130, "g"] = "alone"
    frame.loc[590:, "g"] = None
    on_dask, in_memory = fit_both(
        CWBoostRegressor(cv=KFold(3, shuffle=True, random_state=0)), frame
    )
    assert any(name.endswith("tensor") for name in on_dask.model_.baselearner_names)
    assert_same(on_dask, in_memory, frame[FEATURES])


@pytest.mark.parametrize("weights", ["counts", "whole in one partition", "none in one partition"])
def test_weights_are_scaled_over_all_rows(weights):
    frame = simulate()
    if weights == "counts":
        frame["w"] = np.arange(600) % 4
    else:
        frame.loc[:129, "w"] = 3.0 if weights.startswith("whole") else 0.0
    assert_same(*fit_both(quick(), frame, weight="w"), frame[FEATURES])


def test_a_refit_and_a_monotone_feature():
    frame = simulate()
    assert_same(*fit_both(quick(cv=TimeSeriesSplit(3), monotone={"b": 1}), frame), frame[FEATURES])


def test_types_and_categories_that_differ_between_partitions():
    frame = simulate().sort_values("g", ignore_index=True)
    frame["a"] = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(frame.a, "D")
    frame["b"] = (frame.b * 9).round().astype("Int64")
    frame["text"] = np.where(frame.y > 0, "up", "down")
    frame.loc[:99, ["a", "b", "text"]] = None
    parts = [part.astype({"g": "category"}) for part in (frame[:100], frame[100:])]
    parts[0] = parts[0].assign(a=None, b=np.nan, text=np.nan)
    features = [*FEATURES, "text"]
    assert_same(*fit_both(quick(), frame, "y", features, lazy=from_parts(parts)), frame[features])


def test_arrays_with_any_chunks():
    frame = simulate()
    X, y = frame[["a", "b"]].to_numpy(), frame.y.to_numpy()
    lazy = da.from_array(X, (250, 1))
    on_dask, in_memory = quick().fit(lazy, da.from_array(y, 70)), quick().fit(X, y)
    assert on_dask.predict(lazy).shape == (600,)
    np.testing.assert_allclose(on_dask.predict(lazy), in_memory.predict(X), 0, 1e-8)


def test_what_the_sample_misses_is_still_learnt(monkeypatch):
    monkeypatch.setattr(dask_fit, "SAMPLE_ROWS", 30)
    frame = simulate(3000).assign(rare=0.0)
    frame.loc[500:505, "rare"], frame.loc[1500:1505, "g"], frame.loc[2500:2505, "b"] = 1, "q", None
    odd = np.r_[500:506, 1500:1506, 2500:2506]
    frame.loc[odd, "y"] += 20
    lazy, features = split(frame), [*FEATURES, "rare"]
    estimator = CWBoostRegressor(interactions=0).fit(lazy[features], lazy.y)
    assert estimator.model_.intercept == pytest.approx(frame.y.mean(), abs=1e-10)
    assert (estimator.predict(frame.loc[odd, features]) > 15).all()


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    group = rng.integers(40, size=800)
    frame = pd.DataFrame({"id": group.astype(str), "y": rng.normal(size=40)[group]})
    lazy = split(frame)
    by_row, by_group = (
        CWBoostRegressor().fit(lazy[["id"]], lazy.y, groups=groups).model_.get_logger_data()
        for groups in (None, lazy.id)
    )
    constant_risk = frame.y.var() / 2
    assert by_row.cv_risk.iloc[-1] < 0.05 * constant_risk
    assert by_group.cv_risk.min() > 0.95 * constant_risk  # one group tells nothing about another


@pytest.mark.parametrize("rows", [1, 3])
def test_very_few_rows(rows):
    lazy = split(pd.DataFrame({"a": np.arange(rows), "c": 1, "y": 0.1}), [0, 0, 1, 2])
    with pytest.warns(DataWarning, match="Constant"):
        estimator = CWBoostRegressor().fit(lazy[["a", "c"]], lazy.y)
    np.testing.assert_allclose(estimator.predict(lazy[["a", "c"]]), 0.1)


@pytest.mark.parametrize("most_levels", [50, 100_000])
def test_useless_columns_get_one_warning(most_levels, monkeypatch):
    monkeypatch.setattr(survey, "MOST_LEVELS", most_levels)
    frame = simulate().assign(one=1, id=[f"k{i}" for i in range(600)], step=np.arange(600) >= 130)
    lazy = split(frame)
    with pytest.warns(DataWarning, match="no effect: 'one'.*identifiers.*: 'id'") as caught:
        quick().fit(lazy[["a", "one", "id", "step"]], lazy.y)
    assert len(caught) == 1
    assert "step" not in str(caught[0].message)


def test_too_many_levels_are_refused(monkeypatch):
    monkeypatch.setattr(survey, "MOST_LEVELS", 2)
    lazy = split(simulate())
    with pytest.raises(ValueError, match="'g' has more than 2 levels"):
        quick().fit(lazy[FEATURES], lazy.y)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("a", np.inf, "'a' holds infinity"),
        ("amount", np.nan, "'amount' is missing"),
        ("amount", -1, "'amount' is negative"),
        ("w", -1, "'sample_weight' is negative"),
        ("exposure", np.nan, "offset 'exposure' is missing"),
        ("two", None, "'two' is missing"),
    ],
)
def test_a_bad_value_is_located(column, value, message):
    frame = simulate()
    frame.loc[132, "w"], frame.loc[140, column] = 0, value
    lazy = split(frame)
    estimator = CWBoostClassifier() if column == "two" else CWBoostRegressor("poisson")
    with pytest.raises(ValueError, match=rf"In partition 3: .*{message}.* row 9\b"):
        estimator.set_params(offset="exposure").fit(
            lazy[["a", "exposure"]], lazy["two" if column == "two" else "amount"], lazy.w
        )
    assert not hasattr(estimator, "model_")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda X, d: quick(loss="cox").fit(X, d.y), ValueError, "LossCox"),
        (lambda X, d: quick().fit(X, np.zeros(600)), TypeError, "same partitions"),
        (lambda X, d: quick().fit(X, d.y.repartition(npartitions=2)), ValueError, "4 partitions"),
        (lambda X, d: quick().fit(X, d.y[d.a > 0.5]), ValueError, "inconsistent numbers"),
        (lambda X, d: quick().fit(X, None), ValueError, "y is None"),
        (lambda X, d: quick().fit(d.a, d.y), ValueError, "2-D Dask array"),
        (lambda X, d: quick().fit(X[d.a > 1], d.y[d.a > 1]), ValueError, "no rows"),
        (lambda X, d: quick().fit(X, d.y, 0 * d.w), ValueError, "all zero"),
        (lambda X, d: quick(loss="poisson").fit(X, 0 * d.w), ValueError, "all zeros"),
        (lambda X, d: quick(cv=3).fit(X, d.y, groups=0 * d.w), ValueError, "one value only"),
        (lambda X, d: quick(cv=StratifiedKFold()).fit(X, d.y), ValueError, "StratifiedKFold"),
        (lambda X, d: CWBoostClassifier().fit(X, d.y), ValueError, "continuous"),
        (lambda X, d: CWBoostClassifier().fit(X, d.a > 1), ValueError, "one class"),
    ],
)
def test_refusals(call, error, message):
    lazy = split(simulate())
    with pytest.raises(error, match=message):
        call(lazy[FEATURES], lazy)


@pytest.mark.parametrize(("kind", "target"), [(CWBoostRegressor, "y"), (CWBoostClassifier, "two")])
def test_scores_equal_those_in_memory(kind, target):
    frame = simulate().sort_values("y")
    frame.iloc[:200, frame.columns.get_loc("w")] = 0
    estimator = kind(interactions=0).fit(frame[FEATURES], frame[target])
    on_dask, in_memory = (
        [estimator.score(data[FEATURES], data[target], weights) for weights in (None, data.w)]
        for data in (split(frame), frame)
    )
    assert on_dask == pytest.approx(in_memory, rel=1e-12)


def test_prediction_is_lazy_and_keeps_its_model():
    frame, read = simulate(), []
    X = frame[FEATURES]
    estimator = quick(CWBoostClassifier).fit(X, frame.two)
    lazy = split(X).map_partitions(lambda part: read.append(1) or part, meta=X.iloc[:0])
    methods = [estimator.predict, estimator.predict_proba, estimator.decision_function]
    results = [(method(lazy), method(X)) for method in methods]
    with pytest.raises(ValueError, match="feature names"):
        estimator.predict(lazy[["a", "b"]])
    assert not read
    estimator.model_.train(0)
    for delayed, expected in results:
        assert isinstance(delayed, dd.Series if expected.ndim == 1 else dd.DataFrame)
        np.testing.assert_array_equal(delayed.compute(), expected)


def test_parquet_in_and_an_ordinary_model_out(tmp_path):
    frame = simulate()
    dd.from_pandas(frame, npartitions=6).to_parquet(tmp_path / "rows")
    lazy = dd.read_parquet(tmp_path / "rows")
    on_dask, in_memory = fit_both(quick(), frame, lazy=lazy)
    assert_same(on_dask, in_memory, frame[FEATURES])
    on_dask.model_.save(tmp_path / "model.json")
    scored = lazy.assign(fit=on_dask.predict(lazy[FEATURES])).compute()
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(frame), scored.fit)
    assert on_dask.model_.plot("a").lines
    assert list(on_dask.feature_names_in_) == FEATURES


def test_a_column_of_numbers_here_and_labels_there_is_refused():
    frame = simulate()
    lazy = from_parts([frame[:300], frame[300:].assign(g=np.arange(300) % 5)])
    with pytest.raises(ValueError, match=r"In partition 1: .*'g' has '1'.* one dtype"):
        quick().fit(lazy[FEATURES], lazy.y)


def test_several_targets_with_missing_cells():
    frame, targets = simulate(), ["y", "amount"]
    frame.loc[::7, "amount"] = np.nan
    lazy = split(frame)
    on_dask = MultiTargetRegressor(quick()).fit(lazy[FEATURES], lazy[targets])
    expected = [
        quick().fit(frame[FEATURES], frame[name], frame[name].notna()).predict(frame[FEATURES])
        for name in targets
    ]
    np.testing.assert_allclose(on_dask.predict(lazy[FEATURES]).compute().T, expected, 0, 1e-8)
    np.testing.assert_allclose(on_dask.predict(frame[FEATURES]).T, expected, 0, 1e-8)
    with pytest.raises(TypeError, match="RegressorChain cannot take Dask"):
        RegressorChain().fit(lazy[FEATURES], lazy[targets])


def test_predictions_keep_their_rows_through_a_merge():
    frame = simulate().assign(key=np.arange(600) % 50)
    estimator = quick(CWBoostClassifier).fit(frame[FEATURES], frame.two)
    keys = dd.from_pandas(pd.DataFrame({"key": range(50), "extra": 1}), 3)
    merged = dd.from_pandas(frame, 5).merge(keys, on="key")
    X = merged[FEATURES]
    scored = merged.assign(
        label=estimator.predict(X), p=estimator.predict_proba(X)["low"]
    ).compute()
    assert scored.label.tolist() == estimator.predict(scored[FEATURES]).tolist()
    np.testing.assert_array_equal(scored.p, estimator.predict_proba(scored[FEATURES])[:, 1])


def test_a_bad_value_in_new_data_is_located():
    frame = simulate()
    estimator = quick().fit(frame[FEATURES], frame.y)
    frame.loc[140, "a"] = np.inf
    with pytest.raises(ValueError, match=r"In partition 3: .*infinity.* row 9"):
        estimator.predict(split(frame)[FEATURES]).compute()


@pytest.mark.parametrize("stated", [True, False])
def test_the_order_of_classes_is_the_stated_one_and_never_that_of_the_rows(stated):
    frame = simulate().sort_values("two", ascending=False)
    dtype = pd.CategoricalDtype(["low", "high"], ordered=True) if stated else "category"
    lazy = from_parts([part.astype({"two": dtype}) for part in (frame[:9], frame[9:])])
    model = CWBoostClassifier(interactions=0).fit(lazy[FEATURES], lazy.two).model_
    assert model.additive.outcome.classes[-1] == ("high" if stated else "low")


def test_empty_rows_are_dropped():
    frame = simulate()
    lazy = split(frame.reindex([*range(131), -1, *range(131, 600), -2]))
    on_dask, plain = (
        CWBoostRegressor(interactions=0).fit(data[FEATURES], data.y, data.w)
        for data in (lazy, split(frame))
    )
    assert_same(on_dask, plain, frame[FEATURES])


def test_totals_and_a_leaked_target_are_refused():
    frame = simulate()[["a", "b", "amount"]]
    lazy = split(pd.concat([frame, frame.sum().to_frame().T]))
    with pytest.raises(ValueError, match=r"In partition 3: .*row 469.*totals"):
        quick().fit(lazy[["a", "b"]], lazy.amount)
    with pytest.raises(ValueError, match="'amount' is also a column of X"):
        quick().fit(split(frame), split(frame).amount)


@pytest.mark.parametrize("sample", [20_000, 200])
def test_copies_in_other_partitions_are_held_out_together(sample, monkeypatch):
    monkeypatch.setattr(vetting, "COPY_SAMPLE", sample)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 7)), columns=[*"abcdefy"])
    lazy = from_parts([noise] * 3)
    with pytest.warns(DataWarning, match="6[67]% of the rows are copies"):
        estimator = CWBoostRegressor(interactions=0).fit(lazy[[*"abcdef"]], lazy.y)
    assert estimator.score(noise[[*"abcdef"]], noise.y) < 0.15


@pytest.mark.parametrize("sample", [100_000, 900])
def test_copies_count_once(sample, monkeypatch):
    monkeypatch.setattr(dask_fit, "SAMPLE_ROWS", sample)
    frame = simulate(300).assign(id=np.arange(300))
    once, five_times = (
        dask_fit.on_dask(quick(cv=3), lazy[FEATURES], lazy.y, None, lazy.id, LossQuadratic()).source
        for lazy in (from_parts([frame]), from_parts([frame] * 5))
    )
    assert five_times.rows == once.rows == 300
    assert five_times.test_weight == pytest.approx(300)
    assert five_times.totals({}) == pytest.approx(once.totals({}))
    drawn = five_times.sample
    assert len(set(drawn.observed.y[: drawn.rows, 0])) == drawn.rows
    assert drawn.observed.weights.sum() == pytest.approx(drawn.rows)


def test_stages_are_judged_by_group():
    frame = simulate()
    lazy = split(frame)
    setting = dask_fit.on_dask(quick(cv=3), lazy[["a"]], lazy.y, None, lazy.g, LossQuadratic())
    groups = setting.source.sample.groups[:600]
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(frame.g)[0])


def test_a_pass_owes_nothing_to_earlier_ones_or_to_spilling(monkeypatch):
    frame, sums = simulate(), Shard.sums
    lazy = from_parts([frame])
    kept = quick(interactions="auto").fit(lazy[FEATURES], lazy.y)
    monkeypatch.setattr(Shard, "sums", lambda own, focus: sums(loads(dumps(own)), focus))
    spilled = clone(kept).fit(lazy[FEATURES], lazy.y)
    np.testing.assert_array_equal(spilled.predict(frame[FEATURES]), kept.predict(frame[FEATURES]))
