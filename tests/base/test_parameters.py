"""Searches reach into losses, learners and dicts, and leave the caller's objects alone."""

import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline

import cwboost as cw
from cwboost.base.parameters import NestedParameters


class Holder(NestedParameters):
    def __init__(self, loss=None, terms=None):
        self.loss = loss
        self.terms = terms


def test_setting_replaces_and_never_changes():
    loss = cw.LossTweedie(1.5)
    terms = {"a__b": cw.BaselearnerPSpline(), ("x", 2): cw.BaselearnerTensor(), "a": Holder(loss)}
    pipeline = Pipeline([("m", Holder(loss, terms))])
    changes = {
        "m__loss__power": 1.2,
        "m__terms__a__b__n_knots": 7,
        "m__terms__x:2__df": 9,
        "m__terms__a__loss__power": 1.9,
    }
    before = pipeline.get_params()
    after = clone(pipeline.set_params(**changes)).get_params()
    assert {name: after[name] for name in changes} == changes
    untouched = Pipeline([("m", Holder(loss, terms))]).get_params()
    assert all(untouched[name] == before[name] != changes[name] for name in changes)


def test_an_object_and_its_parameter_in_one_call():
    assert Holder().set_params(loss__power=1.1, loss=cw.LossTweedie()).loss == cw.LossTweedie(1.1)


@pytest.mark.parametrize(
    ("loss", "change", "message"),
    [
        (cw.LossTweedie(), {"loss__powr": 1.2}, "Did you mean 'power'"),
        (cw.LossTweedie(), {"loss__power": -7}, "power must be"),
        ("tweedie", {"loss__power": 1.2}, "Pass an object"),
        (None, {"los__power": 1.2}, "Invalid parameter 'los'"),
    ],
)
def test_bad_parameters_are_refused(loss, change, message):
    with pytest.raises(ValueError, match=message):
        Holder(loss).set_params(**change)
