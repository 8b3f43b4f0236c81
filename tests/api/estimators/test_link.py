"""Squared error under a log link, stated or chosen."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold

from cwboost import CWBoostRegressor, DataWarning, RegressorChain, load

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((600, 2)), columns=["a", "b"])
NOISE = RNG.normal(0, 0.4, 600)
PRODUCT, SUM = np.exp(2 * X.a - X.b), 3 + 2 * X.a - 2 * X.b


def regressor(link, **options):
    return CWBoostRegressor(**{"link": link, "interactions": 0, "cv": KFold(3)} | options)


def is_logged(estimator):
    return estimator.model_.loss.name == "log_quadratic"


def on_dask(estimator, y):
    lazy = dd.from_pandas(X.assign(y=y), 2)
    with dask.config.set(scheduler="synchronous"):
        return clone(estimator).fit(lazy[["a", "b"]], lazy.y)


def test_effects_multiply_though_some_targets_are_negative():
    assert (PRODUCT + NOISE < 0).any()
    fit = regressor("log").fit(X, PRODUCT + NOISE)
    assert np.ptp(fit.model_.effect("a", [0.3, 0.8])) == pytest.approx(1, abs=0.08)
    np.testing.assert_allclose(fit.predict(X), np.exp(fit.model_.predict(X)))
    assert fit.score(X, PRODUCT) > 0.99


@pytest.mark.parametrize(
    ("mean", "link"), [(PRODUCT, "log"), (SUM, "identity"), (PRODUCT - 5, "identity")]
)
def test_held_out_rows_choose_the_link(mean, link, tmp_path):
    fit = regressor("auto").fit(X, mean + NOISE)
    expected = regressor(link).fit(X, mean + NOISE).predict(X)
    np.testing.assert_array_equal(fit.predict(X), expected)
    np.testing.assert_allclose(on_dask(fit, mean + NOISE).predict(X), expected, 0, 1e-8)
    fit.save(tmp_path / "fit.json")
    loaded = load(tmp_path / "fit.json")
    assert (loaded.link, is_logged(loaded)) == ("auto", link == "log")
    np.testing.assert_array_equal(loaded.predict(X), expected)


def test_both_links_share_one_reading_of_the_rows():
    with pytest.warns(DataWarning, match="Constant") as caught:
        fit = regressor("auto", cv=KFold(3).split(X)).fit(X.assign(one=1), PRODUCT + NOISE)
    assert len(caught) == 1
    assert is_logged(fit)


def test_the_weighted_mean_of_all_rows_must_be_positive():
    one_low, one_high = (PRODUCT + NOISE).copy(), NOISE - 1
    one_low[0], one_high[0] = -12, 9
    assert is_logged(on_dask(regressor("log"), one_low))
    with pytest.raises(ValueError, match="needs a positive mean"):
        on_dask(regressor("log"), one_high)
    with pytest.raises(ValueError, match="needs a positive mean"):
        regressor("log").fit(X, NOISE + 0.2, np.where(NOISE < 0, 9.0, 1.0))


def test_each_link_of_a_chain_chooses():
    Y = pd.DataFrame({"product": PRODUCT + NOISE, "negative": NOISE[::-1] - SUM})
    chain = RegressorChain(regressor("auto")).fit(X, Y)
    assert [is_logged(chain.link(name)) for name in Y] == [True, False]
    assert chain.score(X, np.column_stack([PRODUCT, -SUM])) > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "logit"}, "Did you mean .log."),
        ({"link": "log", "loss": "poisson"}, "squared error only"),
        ({"link": "auto", "loss": "absolute"}, "squared error only"),
        ({"link": "auto", "offset": "b"}, "scale of the link"),
        ({"link": "auto", "fixed": {"b": 1}}, "scale of the link"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        CWBoostRegressor(**options).fit(X, PRODUCT)
