"""What is exported predicts as the model does, in each real engine."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from numpy.testing import assert_allclose

from support.random_models import GENERATORS, awkward_rows, random_model

pytestmark = pytest.mark.filterwarnings("ignore::cwboost.DataWarning")


def assert_agrees(engine, model, rows, type="response", expected=None, scores=None):
    expected = model.predict(rows, type) if expected is None else expected
    if scores is None and expected.ndim == 2:
        scores = model.additive.outcome.score_names
    found = engine.predict(model, rows, type, scores)
    if type == "class":
        assert list(map(str, found)) == list(map(str, expected))
    else:
        assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@settings(
    derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), max_examples=100
)
@given(GENERATORS)
def test_any_model_on_awkward_rows(engine, rng):
    model = random_model(rng)
    types = ["link", "response", "class"][: 2 + (model.classes is not None)]
    assert_agrees(engine, model, awkward_rows(rng, model), str(rng.choice(types)))
