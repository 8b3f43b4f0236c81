"""Saved models lose nothing, and damaged files never load."""

import errno
import json
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.tree import DecisionTreeRegressor

import cwboost as cw
from format_1 import write as format_1
from format_2 import write as format_2
from support.entry_points import quick_start, reloaded, signal

X, y, truth = signal()
NOBODY = 65534
ROWS = np.arange(300)
X = X.assign(g=np.where(ROWS % 3, 'é "[{', "v"), a=X.a.mask(ROWS % 10 == 0))
SQUARED = (lambda y, f: (y - f) ** 2 / 2, lambda y, f: f - y, np.mean)


def assert_same(loaded, model):
    for type in ("link", "response", "class")[: 2 + (model.classes is not None)]:
        assert_array_equal(loaded.predict(X, type), model.predict(X, type), strict=True)
    assert_frame_equal(loaded.predict_terms(X), model.predict_terms(X), check_exact=True)
    assert_frame_equal(loaded.get_logger_data(), model.get_logger_data(), check_exact=True)
    assert_series_equal(loaded.get_feature_importance(), model.get_feature_importance())
    np.testing.assert_equal(loaded.get_coef(), model.get_coef())
    assert_array_equal(loaded.get_inbag_risk(), model.get_inbag_risk())
    assert loaded.get_selected_baselearner() == model.get_selected_baselearner()
    assert (repr(loaded), loaded.dispersion) == (repr(model), model.dispersion)


def assert_survives(model):
    loaded = reloaded(model)
    assert_same(loaded, model)
    half = model.iteration // 2
    assert_same(reloaded(loaded.train(half)), model.train(half))


@pytest.mark.parametrize(
    "loss",
    [
        *("quadratic", "absolute", "huber", "poisson", "gamma", "negative_binomial"),
        *(cw.LossQuantile(0.1), cw.LossHuber(2), cw.LossExpectile(0.7), cw.LossTweedie(1.2)),
    ],
    ids=str,
)
def test_every_loss_survives(loss):
    assert_survives(quick_start(X, np.exp(y), ROWS % 4, loss=loss, iterations=30))


@pytest.mark.parametrize(
    "labels", [[False, True], [1, 2**62, -5], [1.0, 2.0], ["b", "a", "ü"], [1, "one"]], ids=str
)
def test_classes_keep_their_type(labels):
    target = pd.Series(labels).to_numpy()[ROWS % len(labels)]
    assert_survives(quick_start(X, target, loss="multinomial", iterations=20))


def test_classes_that_json_lacks_become_text():
    model = quick_start(X, pd.cut(y, [-9, 0, 9]))
    with pytest.warns(cw.DataWarning, match="saved as text"):
        loaded = reloaded(model)
    assert loaded.predict(X, "class").tolist() == list(map(str, model.predict(X, "class")))


def test_the_estimators_models_survive():
    assert_survives(cw.CWBoostRegressor().fit(X, y * X.b).model_)
    assert_survives(cw.CWBoostClassifier().fit(X, np.digitize(y, [0, 1])).model_)


def test_momentum_and_figures_that_are_not_finite_survive():
    model = quick_start(X, y, iterations=0, optimizer=cw.OptimizerAGBM())
    model.add_logger("z", cw.LoggerOobRisk(X.assign(y=y), lambda y, score: -np.inf))
    model.add_logger("a", cw.LoggerTime())
    assert_survives(model.train(20))


def test_a_cox_model_keeps_its_baseline():
    data = X.assign(time=np.exp(-y), event=ROWS % 4 > 0)
    model = cw.boost_splines(data, ("time", "event"), "cox", iterations=30).train(20)
    loaded = reloaded(model)
    expected = model.predict_survival(X, [0, 0.5, 2])
    assert_array_equal(loaded.predict_survival(X, [0, 0.5, 2]), expected)
    with pytest.raises(ValueError, match="iteration at which it was saved"):
        loaded.train(10).predict_survival(X, [1])
    assert_array_equal(reloaded(loaded).train(20).predict_survival(X, [0, 0.5, 2]), expected)


def test_a_custom_loss_saves_what_prediction_needs():
    model = quick_start(X, y, loss=cw.LossCustom(*SQUARED, response=np.exp))
    assert_array_equal(
        reloaded(reloaded(model)).predict(X, "response"), model.predict(X, "response")
    )
    model = quick_start(X, y, loss=cw.LossCustom(*SQUARED, response=lambda f: 2 * f))
    assert_array_equal(reloaded(model).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="holds no code"):
        reloaded(model).predict(X, "response")


@pytest.mark.parametrize(
    "make",
    [
        lambda: cw.BaselearnerCustom(DecisionTreeRegressor(max_depth=1)),
        lambda: cw.BaselearnerDesign(np.sin),
    ],
)
def test_a_learner_with_code_says_why_it_cannot_be_saved(make, tmp_path):
    model = cw.Compboost(X.assign(y=y), "y")
    model.add_baselearner("b", "mine", make())
    with pytest.raises(ValueError, match=r"'b_mine' runs your own code.*pickle"):
        model.train(3).save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_loaded_model_refuses_what_needs_training_rows():
    loaded = reloaded(quick_start(X, y, iterations=10))
    for call in (lambda: loaded.train(11), loaded.predict):
        with pytest.raises(ValueError, match="holds no training rows"):
            call()
    for name in ("add_baselearner", "add_logger", "cross_validate", "bootstrap"):
        with pytest.raises(AttributeError, match="holds no training rows"):
            getattr(loaded, name)


@pytest.fixture
def file(tmp_path):
    quick_start(X, y, iterations=10).save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_file_holds_no_training_rows(file):
    text = file.read_text(encoding="utf-8")
    assert sum(repr(value) in text for value in [*X.a, *X.b, *y.tolist()]) <= 4  # the ranges' ends


def test_a_file_may_be_reformatted(file):
    expected = cw.load(file).predict(X)
    text = json.dumps(json.loads(file.read_bytes()), indent=2, sort_keys=True)
    file.write_text(text, newline="\r\n")
    assert_array_equal(cw.load(str(file)).predict(X), expected)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "truncated"),
        (lambda text: b"", "truncated"),
        (lambda text: b"\x80\x04cos\nsystem", "not a cwboost model"),
        (lambda text: b'{"learner": {}}', "not a cwboost model"),
        (lambda text: text.replace(b'"version":2', b'"version":3'), "format 3.*upgrade"),
        (lambda text: text.replace(b'"iteration":10', b'"iteration":9'), "edited"),
        (lambda text: b'{"x":' + b"[" * 10**6, "nested deeper"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_it(file, damage, cause):
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ValueError, match=rf"model\.json.*{cause}"):
        cw.load(file)


def test_a_file_beyond_the_size_limit_is_not_read(file):
    os.truncate(file, 2**30 + 1)
    with pytest.raises(ValueError, match=r"model\.json.*limit"):
        cw.load(file)


def test_a_save_that_fails_leaves_the_earlier_file(file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    earlier = file.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        quick_start(X, -y).save(file)
    assert file.read_bytes() == earlier
    assert list(file.parent.iterdir()) == [file]


def test_saving_again_keeps_links_and_permissions(file):
    link = file.with_name("latest.json")
    link.symlink_to(file)
    file.chmod(0o600)
    quick_start(X, y, iterations=3).save(link)
    assert link.is_symlink()
    assert (file.stat().st_mode & 0o777, cw.load(file).iteration) == (0o600, 3)


def test_a_write_protected_file_is_kept():
    model, is_root = quick_start(X, y, iterations=2), hasattr(os, "geteuid") and not os.geteuid()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        model.save(file := Path(folder, "model.json"))
        file.chmod(0o444)
        if is_root:  # who may write any file
            os.chown(folder, NOBODY, -1)
            os.seteuid(NOBODY)
            stack.callback(os.seteuid, 0)
        with pytest.raises(PermissionError, match=r"model\.json"):
            model.train(1).save(file)
        stack.close()
        assert (cw.load(file).iteration, os.listdir(folder)) == (2, ["model.json"])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        quick_start(X, y, iterations=2).save(pipe)
        assert json.load(reader)["version"] == 2
    assert pipe.is_fifo()


def test_without_its_history_a_model_cannot_rewind(tmp_path):
    model = quick_start(X, y, iterations=20).train(12)
    model.save(tmp_path / "model.json", history=False)
    loaded = reloaded(cw.load(tmp_path / "model.json"))
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_series_equal(loaded.get_feature_importance(), model.get_feature_importance())
    with pytest.raises(ValueError, match="no history"):
        loaded.train(5)


def test_format_1_keeps_the_even_knots_of_its_curves():
    assert cw.load(format_1.FOLDER / "curves.json").loss.knots == "uniform"


def test_format_1_gets_the_kinds_of_its_terms():
    kinds = [term.kind for term in cw.load(format_1.FOLDER / "every_term.json").additive.terms]
    assert kinds == [
        *["spline"] * 4,
        *("varying", "varying", "polynomial", "category", "linear", "interaction", "functional"),
        "category",
    ]


@pytest.mark.parametrize(
    ("written", "name"), [(f, name) for f in (format_1, format_2) for name in f.NAMES]
)
def test_files_of_every_format_still_predict_the_same(written, name):
    expected = json.loads((written.FOLDER / "expected.json").read_bytes())[name]
    file = written.FOLDER / f"{name}.json"
    for model in (cw.load(file), reloaded(cw.load(file))):
        assert_allclose(written.answers(model), expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize(
    "name", ["MultiTargetRegressor", "RegressorChain", "EnsembleRegressorChain", "StackedRegressor"]
)
def test_multi_target_models_survive(name):
    Y = pd.DataFrame({"y": y, "z": y * X.b})
    model = getattr(cw, name)().fit(X, Y)
    loaded = reloaded(reloaded(model))
    assert type(loaded) is type(model)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.predict(X, known=Y[["z"]]), model.predict(X, known=Y[["z"]]))
