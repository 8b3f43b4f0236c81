"""Saving and loading: the classes behind the records of a file."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, get_type_hints

import msgspec
import numpy as np

import cwboost
from cwboost.api.exporting import ExportableEstimator
from cwboost.api.model import Model
from cwboost.base.checks import flag, listed, warn
from cwboost.learners.base import Baselearner
from cwboost.learners.compiled import BaselearnerCompiled
from cwboost.learners.custom import BaselearnerCustom
from cwboost.losses.base import Loss
from cwboost.model.fitted import FittedModel
from cwboost.storage import files, schema
from cwboost.storage.axes import AxisList, restore_axis
from cwboost.storage.losses import describe_loss, restore_loss
from cwboost.storage.models import describe_model, restore_model
from cwboost.storage.values import describe_value, parameters_of, restore_value


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands for a parameter that was code. The fitted model does without it; a refit cannot."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}, which a model file cannot hold: set this parameter again>"

    def __iter__(self) -> Iterator[NoReturn]:
        raise ValueError(f"The estimator cannot be fitted with {self!r}.")


def _class_named(name: str) -> Any:
    """The class that a file may name so, if any. None of them takes code or an address."""
    if name == "RandomState":
        return np.random.RandomState
    if name in cwboost.__all__:  # type: ignore[attr-defined]
        found = getattr(cwboost, name)
        plain = isinstance(found, type) and found not in (BaselearnerCompiled, BaselearnerCustom)
        return found if plain and issubclass(found, Baselearner | ExportableEstimator) else None
    from sklearn import model_selection  # slow to import, and a plain model needs none of it

    found = vars(model_selection).get(name)
    return found if isinstance(found, type) and hasattr(found, "get_n_splits") else None


def _parameters(instance: Any) -> dict[str, Any]:
    if isinstance(instance, np.random.RandomState):
        return instance.get_state(legacy=False)
    if isinstance(instance, Baselearner):
        return parameters_of(instance)
    # scikit-learn's repeated splitters keep their inner splitter's arguments apart.
    values = getattr(instance, "cvargs", {}) | vars(instance)
    return {name: values[name] for name in inspect.signature(type(instance)).parameters}


class _Writer:
    def __init__(self, history: bool) -> None:
        self._history = history
        self.axes = AxisList()
        #: The classes of the parameters that were code.
        self.unsaved: list[str] = []

    def parameter(self, value: Any) -> schema.Value:
        name = type(value).__name__
        if isinstance(value, Loss):
            return describe_loss(value)
        if isinstance(value, Unsaved):
            return schema.Unsaved(value.name)
        if _class_named(name) is type(value):
            before, parameters = len(self.unsaved), self._each(_parameters(value), self.parameter)
            if len(self.unsaved) == before or isinstance(value, ExportableEstimator):
                return schema.Instance(name, parameters)
            del self.unsaved[before:]
        self.unsaved.append(name)
        return schema.Unsaved(name)

    def fitted(self, value: Any) -> Any:
        name = type(value).__name__
        if isinstance(value, FittedModel):
            return describe_model(value.snapshot, self.axes, self._history)
        if isinstance(value, Loss):
            return describe_loss(value)
        if is_dataclass(value):
            return describe_value(parameters_of(value), self.fitted)
        if not isinstance(value, ExportableEstimator):
            raise TypeError(f"A file holds no code, so it cannot hold a {name}. Use pickle.")
        value.require_exportable()
        parts = self._each(value.fitted_parts(), self.fitted)
        return schema.Instance(name, self._each(_parameters(value), self.parameter), parts)

    @staticmethod
    def _each(values: Mapping[str, Any], describe: Any) -> dict[str, schema.Value]:
        return {name: describe_value(value, describe) for name, value in values.items()}


def _adopt(estimator: Any, parts: Mapping[str, Any]) -> None:
    types = get_type_hints(estimator.adopt)
    # The hook passes arrays and our own objects on, and msgspec then checks their class.
    convert = partial(msgspec.convert, dec_hook=lambda _, value: value)
    estimator.adopt(**{name: convert(value, types[name]) for name, value in parts.items()})


def _restore(record: Any, axes: list[Any]) -> Any:
    if isinstance(record, schema.Model):
        return Model(restore_model(record, axes))
    if isinstance(record, schema.Loss):
        return restore_loss(record)
    if isinstance(record, schema.Unsaved):
        return Unsaved(record.name)
    if (kind := _class_named(record.name)) is None:
        raise ValueError(f"it names the class {record.name!r}, which a file cannot hold")
    restore = partial(restore_value, restore_object=partial(_restore, axes=axes))
    parameters = {name: restore(value) for name, value in record.parameters.items()}
    if kind is np.random.RandomState:
        instance = kind()
        instance.set_state(parameters)
    else:
        instance = kind(**parameters)
    if record.fitted is not None:
        _adopt(instance, {name: restore(value) for name, value in record.fitted.items()})
    return instance


def save(model: object, path: str | os.PathLike[str], history: bool = True) -> None:
    writer = _Writer(flag("history", history))
    saved = writer.fitted(model)
    files.write(schema.Content(writer.axes.records, saved), Path(path))
    if writer.unsaved:
        warn(
            [
                f"A file holds no code, so it leaves out {listed(dict.fromkeys(writer.unsaved))} "
                "among the parameters. The loaded estimator predicts, but needs them to refit."
            ]
        )


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that `save` wrote. No code in it is run.

    Returns
    -------
    Model or an estimator
        A `Model` predicts, rewinds, explains and plots, but cannot train on. An estimator comes
        back fitted, with its parameters.

    Examples
    --------
    >>> import pandas as pd
    >>> from cwboost import boost_linear
    >>> data = pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]})
    >>> boost_linear(data, target="y", learning_rate=0.5, iterations=100).save("line.json")
    >>> load("line.json").predict(pd.DataFrame({"x": [10]})).round(3)
    array([21.])
    """
    file = Path(path)
    try:
        content = files.read(file)
        if isinstance(content.saved, schema.Instance) and content.saved.fitted is None:
            raise ValueError("it holds nothing that was fitted")
        return _restore(content.saved, [restore_axis(axis) for axis in content.axes])
    except (ValueError, msgspec.MsgspecError) as error:
        reason = str(error).removesuffix(".")
    except (TypeError, LookupError, AttributeError, ArithmeticError) as error:
        reason = f"its parts do not fit their classes ({error})"
    raise ValueError(f"Cannot load {os.fspath(path)}: {reason}.")
