"""A damaged file of any format is refused by name, or else gives a model that works."""

import base64
import contextlib
import json
import tempfile
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cwboost as cw
from cwboost.storage import arrays, files, schema, schema_1
from format_1 import write as format_1
from format_2 import write as format_2

pytestmark = pytest.mark.filterwarnings("ignore::cwboost.DataWarning", "ignore::RuntimeWarning")
SEEDED = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
SAVED = [f.FOLDER / f"{name}.json" for f in (format_1, format_2) for name in f.NAMES]
VALUES = [0, 1, 2, 7, -1, 2**31 - 1, 1e308, -0.5, True, None, "", "a", "g", [], {}]


def load(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_bytes(text)
        try:
            return cw.load(Path(folder, "model.json"))
        except ValueError as error:
            assert "model.json" in str(error)  # noqa: PT017
            return None


def values_of(text):
    content = json.loads(text)
    return msgspec.convert(content, [schema_1, schema][content["version"] - 1].File).model


def signed(content):
    with contextlib.suppress(msgspec.ValidationError):
        content["checksum"] = files.checksum(values_of(json.dumps(content)))
    return json.dumps(content).encode()


@settings(SEEDED, max_examples=200)
@given(st.sampled_from(SAVED), st.floats(0, 1), st.integers(0, 3), st.binary(max_size=2))
def test_a_file_with_damaged_bytes_loads_only_if_it_says_the_same(file, where, lost, noise):
    text = file.read_bytes()
    at = int(where * len(text))
    damaged = text[:at] + noise + text[at + lost :]
    if load(damaged) is not None:
        assert values_of(damaged) == values_of(text)


def damaged_array(record, random):
    values = arrays.unpack(msgspec.convert(record, schema.Array))
    if values.size and random.random() < 0.6:
        numbers = [0, 1, 7, -1, 2**31 - 1] + [np.nan, 1e308] * (values.dtype == float)
        values.flat[random.randrange(values.size)] = random.choice(numbers)
    else:
        values = random.choice([values[1:], values.T, values.ravel(), values[None], values > 0])
    return msgspec.to_builtins(arrays.pack(values))


def places(node):
    """Each value, but only the first few of a list of plain ones."""
    for key, inner in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(inner, dict | list):
            yield from places(inner)
        if isinstance(inner, dict | list) or isinstance(key, str) or key < 2:
            yield node, key


@settings(SEEDED, max_examples=300)
@given(st.sampled_from(SAVED), st.randoms(use_true_random=True))
def test_sizes_and_indices_are_checked_even_if_the_checksum_is_right(file, random):
    content = json.loads(file.read_bytes())
    node, key = random.choice(list(places(content["model"])))
    if isinstance(node[key], dict) and node[key].get("type") == "array":
        node[key] = damaged_array(node[key], random)
    elif random.random() < 0.3:
        del node[key]
    else:
        node[key] = random.choice(VALUES)
    if (model := load(signed(content))) is None:
        return
    rows = format_2.new_rows()
    try:
        assert len(model.predict(format_2.columns_for(model, rows))) == len(rows)
    except (ValueError, TypeError) as error:
        # The edit may have renamed or retyped a column. A wrong parameter is named when it is used.
        causes = ["olumn", "feature", *(getattr(model, "get_params", dict)())]
        assert any(cause in str(error) for cause in causes)  # noqa: PT017
    if isinstance(model, cw.Model):
        assert len(model.get_coef()) >= len(model.get_feature_importance())
        if model.snapshot.kept_history is not None:
            assert len(model.get_selected_baselearner()) == len(model.get_logger_data())


@pytest.mark.parametrize("name", ["BaselearnerCompiled", "Compboost", "GridSearchCV", "load", "os"])
def test_a_file_names_only_classes_that_take_no_code(name, tmp_path):
    content = json.loads((format_2.FOLDER / "regressor.json").read_bytes())
    content["model"]["saved"]["parameters"]["cv"] = {"type": "instance", "name": name}
    (tmp_path / "model.json").write_bytes(signed(content))
    with pytest.raises(ValueError, match=f"names the class '{name}'"):
        cw.load(tmp_path / "model.json")


def test_arrays_beyond_the_limit_are_not_unpacked(tmp_path):
    content = json.loads((format_2.FOLDER / "regressor.json").read_bytes())
    content["model"]["axes"][0]["mean"] |= {
        "shape": [2**30],
        "data": base64.b64encode(b"").decode(),
    }
    (tmp_path / "model.json").write_bytes(signed(content))
    with pytest.raises(ValueError, match=r"its arrays take .* the limit"):
        cw.load(tmp_path / "model.json")
