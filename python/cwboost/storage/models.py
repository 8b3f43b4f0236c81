"""Between a model and its record in a file."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
from msgspec import structs

from cwboost import _core
from cwboost.api.model import Model
from cwboost.base.checks import listed, warn
from cwboost.base.typing import Floats, Labels
from cwboost.data.features import Feature
from cwboost.data.targets import class_array
from cwboost.model.additive import AdditiveModel
from cwboost.model.fitted import FittedModel
from cwboost.model.history import History, Snapshot, along
from cwboost.model.outcome import Outcome
from cwboost.model.path import Path
from cwboost.model.terms import Input, Term
from cwboost.model.transforms import CurveScores, Powers
from cwboost.storage import schema
from cwboost.storage.consistency import check_fit, distinct, require
from cwboost.storage.losses import describe_loss, restore_loss

_TRANSFORMS: dict[type[Any], type[Any]] = {Powers: schema.Powers, CurveScores: schema.CurveScores}
_FIGURES = ("risk", "state", "drop")
_FLOATS = ("start", "values", *_FIGURES)


def _figures(values: Floats) -> list[Any]:
    figures: list[Any] = values.tolist()
    for position in np.flatnonzero(~np.isfinite(values)):
        figures[position] = str(figures[position])
    return figures


def _describe_axis(axis: _core.Axis) -> schema.Axis:
    shape = axis.shape
    values = {name: getattr(shape, name) for name in schema.Axis.__struct_fields__}
    values.update(kind=shape.kind.name, mean=shape.mean.tolist(), rug=shape.rug.tolist())
    return schema.Axis(**values)


def _restore_axis(record: schema.Axis) -> _core.Axis:
    # The means are in the file, so they bound what the engine is asked to allocate.
    require(len(record.mean) >= max(record.count, 1), "an axis needs a mean for each function")
    values = structs.asdict(record)
    values["kind"] = _core.AxisKind[record.kind]
    return _core.Axis(_core.AxisShape(**values))


def _describe_input(part: Input) -> schema.Input:
    record = schema.Input(part.features, _describe_axis(part.axis))
    if part.transform is not None:
        record.transform = _TRANSFORMS[type(part.transform)](**vars(part.transform))
    return record


def _restore_input(record: schema.Input) -> Input:
    axis = _restore_axis(record.axis)
    if record.transform is None:
        return Input(record.features, axis)
    kind = next(kind for kind, saved in _TRANSFORMS.items() if isinstance(record.transform, saved))
    transform = kind(**structs.asdict(record.transform))
    require(
        (transform.feature_count, transform.width) == (len(record.features), axis.column_count),
        "a transform must suit its features and its axis",
    )
    return Input(record.features, axis, transform)


def _describe_classes(classes: Labels) -> list[schema.Label]:
    labels = [label.item() if isinstance(label, np.number) else label for label in classes.tolist()]
    if all(isinstance(label, int | float | str) for label in labels):
        return labels
    warn([f"JSON has no type for the classes {listed(labels, 3)}, so they are saved as text."])
    return [str(label) for label in labels]


def _refuse_code(fit: AdditiveModel) -> None:
    names = [
        term.name
        for term in fit.terms
        if term.opaque is not None
        or any(part.transform and type(part.transform) not in _TRANSFORMS for part in term.inputs)
    ]
    if names:
        raise ValueError(
            f"Predicting with {listed(names)} runs your own code, and a model file holds no code. "
            "Use pickle or joblib for this model."
        )


def describe_model(model: FittedModel) -> schema.Model:
    fit, history = model.additive, model.snapshot.history
    outcome = fit.outcome
    _refuse_code(fit)
    baseline = None
    if outcome.loss.target_kind == "survival":
        with suppress(ValueError):
            baseline = model.iteration, model.baseline_hazard()
    inputs = dict.fromkeys(part for term in fit.terms for part in term.inputs)
    positions = {part: position for position, part in enumerate(inputs)}
    path = {
        name: _figures(values) if name in _FIGURES else values.tolist()
        for name, values in vars(history.path).items()
    }
    return schema.Model(
        target=outcome.target,
        loss=describe_loss(outcome.loss),
        features=[
            schema.Feature(
                **{
                    k: v
                    for k, v in asdict(feature).items()
                    if k in schema.Feature.__struct_fields__
                }
            )
            for feature in fit.features.values()
        ],
        inputs=[_describe_input(part) for part in inputs],
        terms=[
            schema.Term(term.name, tuple(positions[part] for part in term.inputs), term.level_names)
            for term in fit.terms
        ],
        path=schema.Path(**path),
        iteration=model.iteration,
        classes=None if outcome.classes is None else _describe_classes(outcome.classes),
        offset=outcome.offset,
        weights=outcome.weights,
        logs=[(name, _figures(values)) for name, values in history.logs.items()],
        held_out=history.held_out,
        learning_rate=history.learning_rate,
        array_widths=fit.array_widths,
        baseline=baseline and schema.Baseline(baseline[0], baseline[1].tolist()),
    )


def restore_model(record: schema.Model) -> Model:
    require(distinct([f.name for f in record.features]), "the features' names must differ")
    require(
        all(j < len(record.inputs) for term in record.terms for j in term.inputs),
        "a term must name inputs",
    )
    inputs = [_restore_input(part) for part in record.inputs]
    classes = None if record.classes is None else class_array(record.classes)
    baseline = None
    if record.baseline is not None:
        baseline = record.baseline.iteration, np.reshape(record.baseline.log_hazard, (-1, 2))
    path = {
        name: np.array(getattr(record.path, name), float if name in _FLOATS else np.int64)
        for name in (field.name for field in fields(Path))
    }
    steps = Path(**path)
    blank = AdditiveModel(
        Outcome(record.target, restore_loss(record.loss), classes, record.offset, record.weights),
        {f.name: Feature(**structs.asdict(f)) for f in record.features},
        tuple(
            Term(t.name, "spline", tuple(inputs[j] for j in t.inputs), t.level_names)
            for t in record.terms
        ),
        steps.start,
        {},
        steps.drop[:0],
        0,
        0,
        record.array_widths,
    )
    logs = {name: np.array(values, float) for name, values in record.logs}
    history = History(steps, blank, logs, record.held_out, record.learning_rate)
    check_fit(Snapshot(blank, record.iteration, history))
    now = replace(history, last=along(blank, steps, steps.iterations)).snapshot(record.iteration)
    if baseline is not None and baseline[0] == now.iteration:
        now = replace(now, model=replace(now.model, baseline=baseline[1]))
    return Model(now)
