"""CWBoostSurvival against known hazards, and the estimators with grades and shares."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.model_selection import cross_val_score

import cwboost as cw
from cwboost.losses.concordance import concordance

TIMES = np.array([0.3, 0.8, 1.5])


def simulate(rows=2500, seed=0, late=False):
    """Weibull times of shape 2. Late entry shows only those who outlived it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=list("abc"))
    hazard = np.exp(np.sin(3 * X.a) + 0.6 * X.b).to_numpy()
    life, entry = np.sqrt(rng.exponential(1 / hazard)), late * rng.uniform(0, 1, rows) ** 3
    leaving = entry + rng.exponential(2.5, rows)
    y = pd.DataFrame({"entry": entry, "time": np.minimum(life, leaving), "event": life < leaving})
    seen = life > entry
    return X[seen], y.loc[seen, "entry" if late else "time" :], hazard[seen]


def estimator(loss="cox", **options):
    return cw.CWBoostSurvival(loss, interactions=0, **options)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("loss", ["cox", cw.LossCox(ties="efron"), "aft"], ids=str)
def test_it_finds_the_survival_curves_and_survives_a_file(loss, late, tmp_path):
    model = estimator(loss).fit(*simulate(late=late)[:2])
    new, y, hazard = simulate(seed=1)
    curves = model.predict_survival(new, TIMES)
    assert np.abs(curves - np.exp(-np.outer(hazard, TIMES**2))).mean() < 0.025
    assert np.corrcoef(model.predict(new), np.log(hazard))[0, 1] > 0.98
    assert model.score(new, y) > concordance(y.to_numpy(float), hazard, np.ones(len(y))) - 0.01
    assert model.model_.dispersion == (pytest.approx(0.5, abs=0.04) if loss == "aft" else None)
    model.save(tmp_path / "model.json")
    loaded = cw.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_survival(new, TIMES), curves)


def test_strata_have_their_own_baselines_and_are_no_feature(tmp_path):
    X, y, hazard = simulate()
    slow = (X.c > 0).to_numpy()
    X, y = X.assign(site=np.where(slow, "$n", "s")), y.assign(time=y.time * (1 + slow))
    estimator(cw.LossCox("site")).fit(X, y).save(tmp_path / "model.json")
    model = cw.load(tmp_path / "model.json")
    truth = np.exp(-np.outer(hazard / (1 + slow) ** 2, TIMES**2))
    assert np.abs(model.predict_survival(X, TIMES) - truth).mean() < 0.025
    assert "site" not in model.model_.additive.features
    with pytest.raises(ValueError, match=r"level that training did not.*row 0 \(w\)"):
        model.predict_survival(X.assign(site="w"), TIMES)
    line = model.plot_survival(X[:2], TIMES).lines[1]
    np.testing.assert_array_equal(line.get_ydata(), model.predict_survival(X[1:2], TIMES)[0])
    plt.close("all")


def test_on_dask():
    dd, distributed = pytest.importorskip("dask.dataframe"), pytest.importorskip("distributed")
    X, y, hazard = simulate(1500, seed=5)
    lazy, target = dd.from_pandas(X, 2), dd.from_pandas(y, 2)
    spread = cw.CWBoostDistributionRegressor(interactions=0).fit(X, y.time)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None):
        model = estimator("aft").fit(lazy, target)
        curves = model.predict_survival(lazy, TIMES).compute()
        intervals = spread.predict_interval(lazy).compute()
        with pytest.raises(ValueError, match="LossCox cannot be fitted on Dask"):
            estimator().fit(lazy, target)
    assert np.abs(curves - np.exp(-np.outer(hazard, TIMES**2))).mean(axis=None) < 0.025
    assert model.model_.loss == cw.LossAFT()
    assert model.score(X, y) > 0.68
    np.testing.assert_array_equal(intervals, spread.predict_interval(X))


def test_every_form_of_y_gives_the_same_model():
    X, y, _ = simulate(300)
    records = np.rec.fromarrays([y.event, y.time], names=["status", "days"])
    first, *others = (estimator().fit(X, form).predict(X) for form in (y, records, y.to_numpy()))
    np.testing.assert_array_equal(others, [first, first])
    assert cross_val_score(estimator(), X, records, cv=2).min() > 0.6


@pytest.mark.parametrize("columns", [2, 3, 4])
def test_concordance_counts_the_pairs(columns):
    rng = np.random.default_rng(2)
    time, scores, weights = rng.integers(1, 9, (3, 200)).astype(float)
    event, site = rng.integers(0, 2, 200), rng.integers(0, 3, 200) * (columns > 3)
    entry = np.floor(time * rng.random(200)) * (columns > 2)
    now = time[:, None]
    outlives = (time > now) | ((time == now) & (event == 0))
    pairs = np.outer(weights * event, weights) * outlives * (entry < now) * (site == site[:, None])
    expected = np.average((np.sign(scores[:, None] - scores) + 1) / 2, weights=pairs)
    y = np.column_stack([time, event, entry, site])[:, :columns]
    assert concordance(y, scores, weights) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y.assign(entry=y.time * (np.arange(len(y)) == 5)), "not after the entry.*row 5"),
        (lambda y: y.assign(event=False), "censored"),
        (lambda y: y[["event", "time"]], "Put the event last"),
        (lambda y: y.time, r"y must have the columns \(time, event\)"),
        (lambda y: y[1:], "inconsistent numbers"),
    ],
)
def test_bad_targets(spoil, message):
    X, y, _ = simulate(60, late=True)
    with pytest.raises(ValueError, match=message):
        estimator().fit(X, spoil(y))


def test_the_classifier_fits_ordered_grades():
    rng, (X, _, hazard) = np.random.default_rng(3), simulate()
    score, cuts = 1.5 * np.log(hazard), np.array([-2, 0, 1])
    names = np.array(["poor", "fair", "good", "best"])
    y = pd.Categorical(names[np.digitize(score + rng.logistic(size=len(X)), cuts)], names, True)
    model = cw.CWBoostClassifier("ordinal", interactions=0).fit(X, y)
    truth = np.diff(expit(cuts - score[:, None]), prepend=0, append=1)
    found = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    assert np.abs(found[names] - truth).mean(axis=None) < 0.02
    np.testing.assert_array_equal(model.predict(X), found.idxmax(axis=1))


def test_the_regressor_fits_shares():
    rng, (X, _, hazard) = np.random.default_rng(4), simulate(600)
    trials, truth = rng.integers(1, 40, len(X)), hazard / (1 + hazard)
    shares = rng.binomial(trials, truth) / trials
    model = cw.CWBoostRegressor("binomial", interactions=0).fit(X, shares, trials)
    assert np.abs(model.predict(X) - truth).mean() < 0.02
    with pytest.raises(ValueError, match="CWBoostRegressor"):
        cw.CWBoostClassifier("binomial").fit(X, shares)
