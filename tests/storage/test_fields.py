"""Every field of a model survives a file. A new field fails here until a specimen has it."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

import cwboost as cw
from cwboost import _core
from cwboost.losses.base import Loss
from cwboost.storage.arrays import pack, unpack
from support.entry_points import reloaded, signal
from support.random_models import random_model

SHAPE = _core.AxisShape(_core.AxisKind.levels)


def defaults_of(value):
    if isinstance(value, _core.AxisShape):
        fields = (name for name, one in vars(type(SHAPE)).items() if isinstance(one, property))
        return {name: getattr(SHAPE, name) for name in fields}
    return {field.name: field.default for field in dataclasses.fields(value)}


def compare(saved, loaded, tried):
    """Assert equality, and note in `tried` whether each field has held more than its default."""
    if isinstance(saved, _core.Axis):
        compare(saved.shape, loaded.shape, tried)
    elif isinstance(saved, Loss):
        assert (type(loaded), vars(loaded)) == (type(saved), vars(saved))
    elif isinstance(saved, _core.AxisShape) or dataclasses.is_dataclass(saved):
        assert isinstance(loaded, type(saved))
        for name, default in defaults_of(saved).items():
            value, key = getattr(saved, name), f"{type(saved).__name__}.{name}"
            tried[key] = tried.get(key) or repr(value) != repr(default)
            compare(value, getattr(loaded, name), tried)
    elif isinstance(saved, Mapping):
        compare(list(saved.items()), list(loaded.items()), tried)
    elif isinstance(saved, list | tuple):
        for pair in zip(saved, loaded, strict=True):
            compare(*pair, tried)
    else:
        assert_array_equal(loaded, saved)


def specimens():
    yield from (random_model(np.random.default_rng(seed)) for seed in range(12))
    X, y, _ = signal(80)
    X["grade"] = pd.Categorical(np.arange(80) % 3, ordered=True)
    data = X.assign(time=np.exp(y), event=y > 0, w=np.arange(80) % 2 + 1)
    yield cw.boost_linear(data, ("time", "event"), "cox", 0.1, 5, weights="w", oob_fraction=0.2)
    counts = X.assign(years=X.b + 1)
    yield cw.CWBoostRegressor("gamma", exposure="years").fit(counts, np.exp(y)).model_.drop("b")
    yield cw.CWBoostRegressor(interactions=[(0, 1)]).fit(X[["a", "b"]].to_numpy(), y * X.b).model_


def test_no_field_is_dropped():
    tried = {}
    for model in specimens():
        compare(model.snapshot, reloaded(model).snapshot, tried)
    untried = [field for field, used in tried.items() if not used]
    assert untried == ["Term.opaque", "Term.fits"]  # a model with code is refused


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(
        st.sampled_from([np.float64, np.int64, np.bool_]),
        array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=14),
    )
)
def test_arrays_keep_their_bits(values):
    again = unpack(pack(values))
    assert (again.dtype, again.shape) == (values.dtype, values.shape)
    assert again.tobytes() == values.tobytes()


def test_the_steps_of_a_large_ridge_are_packed_without_loss(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": pd.Categorical(np.arange(1500) % 500), "y": rng.normal(size=1500)})
    model = cw.Compboost(data, "y")
    model.add_baselearner("g", "ridge", cw.BaselearnerCategorical(df=4))
    sizes = []
    for iterations in (20, 400):
        model.train(iterations).save(tmp_path / "last.json", history=False)
        sizes.append((tmp_path / "last.json").stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 100
    model.save(tmp_path / "all.json")
    assert (tmp_path / "all.json").stat().st_size < 3 * 500 * 400
    assert_array_equal(cw.load(tmp_path / "last.json").predict(data), model.predict(data))
    loaded = cw.load(tmp_path / "all.json").train(333)
    assert_array_equal(loaded.predict(data), model.train(333).predict(data))
