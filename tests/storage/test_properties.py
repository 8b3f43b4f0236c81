"""Random frames and call sequences give a right answer or a clear error."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from numpy.testing import assert_allclose, assert_array_equal

import cwboost as cw
from support.entry_points import reloaded, signal

pytestmark = pytest.mark.filterwarnings("ignore::cwboost.DataWarning")
SEEDED = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
CELLS = [
    (st.floats(allow_infinity=False), "float64"),
    (st.floats(-5, 5, width=32), "float32"),
    (st.integers(-(2**63), 2**63 - 1), "int64"),
    (st.none() | st.integers(0, 3), "Int8"),
    (st.none() | st.booleans(), "boolean"),
    (st.none() | st.text(max_size=2), "object"),
    (st.none() | st.sampled_from(["u", "v", "(missing)", 1, "1"]), "category"),
    (st.none() | st.datetimes(), "datetime64[us]"),
]


@st.composite
def frames(draw):
    rows = draw(st.integers(1, 12))

    def column(cells, dtype):
        return pd.Series(draw(st.lists(cells, min_size=rows, max_size=rows)), dtype=dtype)

    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    X = pd.DataFrame({f"c{j}": column(*kind) for j, kind in enumerate(kinds)})
    return X, column(st.integers(1, 1000), "float64")


@settings(SEEDED, max_examples=150)
@given(
    frames(),
    st.sampled_from([cw.boost_splines, cw.boost_linear, cw.boost_components, None]),
    st.sampled_from(["quadratic", "poisson", "absolute", "gamma"]),
)
def test_any_frame_fits_or_is_refused_by_name(data, start, loss):
    X, y = data
    try:
        if start is None:
            model = cw.CWBoostRegressor(loss).fit(X, y).model_
        else:
            model = start(X.assign(y=y), "y", loss, iterations=10)
    except ValueError as error:
        assert str(error).startswith("Column 'c")  # noqa: PT017
        return
    scores = model.predict(X)
    assert np.isfinite(scores).all()
    assert_allclose(model.predict_terms(X).sum(axis=1), scores, atol=1e-6)
    assert_array_equal(model.predict(X[::-1]), scores[::-1])
    assert_array_equal(reloaded(model).predict(X), scores)
    if start is not None:
        assert_allclose(model.predict(), scores, atol=1e-6)


X, y, _ = signal(60)
DATA = X.assign(a=X.a.mask(X.index % 9 == 0), g=list("uvw") * 20, y=np.exp(y))
LEARNERS = [
    ("a", cw.BaselearnerPSpline(n_knots=5)),
    ("a", cw.BaselearnerPSpline(n_knots=5, centered=True, df=2)),
    ("b", cw.BaselearnerPSpline(n_knots=5, monotone=1)),
    ("b", cw.BaselearnerPSpline(n_knots=5, by="g")),
    ("g", cw.BaselearnerPolynomial()),
    ("g", cw.BaselearnerCategorical(df=2)),
    (["a", "b"], cw.BaselearnerPolynomial(2)),
    (["a", "b"], cw.BaselearnerTensor()),
]


class Calls(RuleBasedStateMachine):
    """However a model came to an iteration, it is the one that was trained straight there."""

    @initialize(
        loss=st.sampled_from(["quadratic", "gamma", "huber"]),
        optimizer=st.sampled_from([None, cw.OptimizerAGBM()]),
    )
    def start(self, loss, optimizer):
        self.blank = cw.Compboost(DATA, "y", loss, optimizer=optimizer)
        self.model, self.added, self.trained = copy.deepcopy(self.blank), [], False

    @rule(choice=st.sampled_from(LEARNERS), mandatory=st.sampled_from([False, False, True]))
    def add(self, choice, mandatory):
        feature, learner = choice
        mandatory &= isinstance(learner, cw.BaselearnerPolynomial)
        arguments = feature, f"id{len(self.added)}", learner
        if self.trained:
            with pytest.raises(ValueError, match="before training"):
                self.model.add_baselearner(*arguments)
        else:
            self.model.add_baselearner(*arguments, mandatory=mandatory)
            self.added.append((arguments, mandatory))

    @precondition(lambda self: self.added)
    @rule(iterations=st.integers(0, 25))
    def train(self, iterations):
        assert self.model.train(iterations).iteration == iterations
        self.trained |= iterations > 0

    @rule()
    def pickle(self):
        self.model = pickle.loads(pickle.dumps(self.model))

    @rule()
    def save(self):
        assert_array_equal(reloaded(self.model).predict(DATA), self.model.predict(DATA))

    @invariant()
    def is_the_straight_model(self):
        straight = copy.deepcopy(self.blank)
        for arguments, mandatory in self.added:
            straight.add_baselearner(*arguments, mandatory=mandatory)
        straight.train(self.model.iteration)
        assert_array_equal(self.model.predict(), straight.predict())
        assert_array_equal(self.model.get_inbag_risk(), straight.get_inbag_risk())


TestCalls = Calls.TestCase
TestCalls.settings = settings(SEEDED, max_examples=15, stateful_step_count=12)
