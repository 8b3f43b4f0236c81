"""How an exposure reaches each loss."""

import numpy as np
import pandas as pd
import pytest

import cwboost as cb
from cwboost.data.table import Table
from cwboost.model.outcome import learn_outcome


def learn(loss, years, y, weights=()):
    frame = pd.DataFrame({"years": years, "y": y, "shift": 0.5})
    table = Table(frame)
    weights = np.array(weights, float)
    return table, *learn_outcome(table, {"y": frame.y}, loss, weights, "shift", exposure="years")


@pytest.mark.parametrize("loss", [cb.LossPoisson(), cb.LossNegativeBinomial()])
def test_counts_get_an_offset_and_lose_unexposed_rows(loss):
    table, outcome, observed = learn(loss, [2, 0, 0.5], [3, 0, 1])
    assert observed.kept.tolist() == [0, 2]
    assert observed.y.ravel().tolist() == [3, 1]
    assert len(observed.weights) == 0
    np.testing.assert_allclose(observed.offset, np.log([2, 0.5]) + 0.5)
    np.testing.assert_allclose(np.exp(outcome.read_offset(table) - 0.5), [2, 0, 0.5])


@pytest.mark.parametrize("loss", [cb.LossTweedie(), cb.LossGamma()])
def test_amounts_become_rates_whose_weights_keep_the_number_of_rows(loss):
    table, outcome, observed = learn(loss, [6, 0, 2, 2], [3, 0, 4, 8], [1, 5, 1, 2])
    assert observed.y.ravel().tolist() == [0.5, 2, 4]
    np.testing.assert_allclose(observed.weights, [2, 2 / 3, 4 / 3])
    assert observed.offset.tolist() == [0.5] * 3
    np.testing.assert_allclose(np.exp(outcome.read_offset(table) - 0.5), [6, 0, 2, 2])


@pytest.mark.parametrize(
    ("years", "message"),
    [(0, "is 0 but the target 'y' is not"), (-1, "is negative"), (np.nan, "is missing")],
)
@pytest.mark.parametrize("loss", [cb.LossPoisson(), cb.LossTweedie()])
def test_a_bad_exposure_names_its_row_unless_the_row_has_no_weight(loss, years, message):
    with pytest.raises(ValueError, match=f"'years' {message}.* row 2"):
        learn(loss, [1, 1, years], [1, 2, 3], [0, 1, 1])
    assert len(learn(loss, [1, 1, years], [1, 2, 3], [1, 1, 0])[2].y) == 2


def test_other_losses_refuse_an_exposure():
    with pytest.raises(ValueError, match=r"LossQuadratic takes no exposure.*'poisson'"):
        learn(cb.LossQuadratic(), [1, 2], [1, 2])
