"""What the self-tuning fit starts from."""

import numpy as np
import pandas as pd
import pytest

import cwboost as cw
from cwboost.api.estimators.distribution_fit import _Regressor
from cwboost.losses.families import LossParameter


def test_copies_are_one_row_though_other_parameters_scores_differ():
    rng, rows = np.random.default_rng(0), np.arange(400) // 2
    X, y = rng.random((200, 3))[rows], rng.normal(size=200)[rows]
    targets = {"score 1": pd.Series(rng.normal(0, 0.1, 400)), "y": pd.Series(y)}
    with pytest.warns(cw.DataWarning, match="copies of others"):
        model = _Regressor(LossParameter("normal", "scale")).fit(X, targets)
    assert model.rows_ == 200
