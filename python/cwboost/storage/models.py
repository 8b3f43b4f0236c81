"""Between a model with its history and its record in a file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import structs

from cwboost import _core
from cwboost.base.checks import listed, warn
from cwboost.base.typing import Floats, Labels
from cwboost.data.features import Feature
from cwboost.data.targets import class_array
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import History, Snapshot, along
from cwboost.model.outcome import Outcome
from cwboost.model.path import Path
from cwboost.model.terms import Term
from cwboost.storage import schema
from cwboost.storage.arrays import counts, floats, pack
from cwboost.storage.axes import TRANSFORMS, AxisList, describe_input, restore_input
from cwboost.storage.consistency import check_fit, check_terms, distinct, require
from cwboost.storage.losses import describe_loss, restore_loss
from cwboost.storage.paths import describe_path, restore_path
from cwboost.storage.values import describe_value, restore_value

FIGURES: tuple[Any, ...] = ("start", "importance", "risk", "state", "baseline")


@dataclass(frozen=True, eq=False)
class SavedHistory(History):
    """A history that keeps what only the training rows could give again, such as a baseline."""

    kept: Mapping[int, AdditiveModel] = field(default_factory=dict)

    def at(self, iteration: int) -> AdditiveModel:
        return self.kept[iteration] if iteration in self.kept else super().at(iteration)


def _copied(source: object, record: type[Any], **changed: Any) -> Any:
    """A record of the source's attributes."""
    return record(**{name: getattr(source, name) for name in record.__struct_fields__} | changed)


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
        or any(part.transform and type(part.transform) not in TRANSFORMS for part in term.inputs)
    ]
    if names:
        raise ValueError(
            f"Predicting with {listed(names)} runs your own code, and a model file holds no code. "
            "Use pickle or joblib for this model."
        )


def _stacked(coefficients: Mapping[int, Floats], scores: int) -> Floats:
    return np.vstack([np.empty((0, scores)), *coefficients.values()])


def _describe_fit(fit: AdditiveModel, iteration: int, path: Path | None) -> schema.Fit:
    figures = {name: describe_value(getattr(fit, name), str) for name in FIGURES}
    terms, stacked = list(fit.coefficients), _stacked(fit.coefficients, len(fit.start))
    if path is not None:
        summed = path.coefficients(fit.terms, iteration)
        if terms == list(summed) and np.array_equal(stacked, _stacked(summed, len(fit.start))):
            return schema.Fit(iteration, figures=figures)
    return schema.Fit(iteration, pack(np.array(terms, np.int64)), pack(stacked), figures)


def describe_model(now: Snapshot, axes: AxisList, with_history: bool) -> schema.Model:
    fit, history = now.model, now.kept_history if with_history else None
    _refuse_code(fit)
    inputs = dict.fromkeys(part for term in fit.terms for part in term.inputs)
    positions = {part: position for position, part in enumerate(inputs)}
    classes = None if fit.outcome.classes is None else _describe_classes(fit.outcome.classes)
    record = schema.Model(
        _copied(fit.outcome, schema.Outcome, loss=describe_loss(fit.outcome.loss), classes=classes),
        [_copied(feature, schema.Feature) for feature in fit.features.values()],
        [describe_input(part, axes) for part in inputs],
        [
            _copied(
                term,
                schema.Term,
                inputs=tuple(positions[part] for part in term.inputs),
                joint_mean=None if term.joint_mean is None else pack(term.joint_mean),
            )
            for term in fit.terms
        ],
        now.iteration,
        array_widths=fit.array_widths,
        edits=fit.edits,
    )
    if history is None:
        return structs.replace(record, fits=[_describe_fit(fit, now.iteration, None)])
    fits = dict(history.kept) if isinstance(history, SavedHistory) else {}
    fits |= {history.path.iterations: history.last, now.iteration: fit}
    logs = [(name, pack(np.asarray(values, float))) for name, values in history.logs.items()]
    return structs.replace(
        record,
        fits=[_describe_fit(one, iteration, history.path) for iteration, one in fits.items()],
        history=_copied(history, schema.History, path=describe_path(history.path), logs=logs),
    )


def _restore_fit(record: schema.Fit, blank: AdditiveModel, path: Path | None) -> AdditiveModel:
    fit, changes = blank, {name: restore_value(value) for name, value in record.figures.items()}
    if path is not None:
        require(record.iteration <= path.iterations, "the iteration must lie on the path")
        fit = along(blank, path, record.iteration)
    if record.terms is None or record.coefficients is None:
        require(path is not None, "a model needs coefficients or a path")
    else:
        used, stacked = counts(record.terms).tolist(), floats(record.coefficients, 2)
        require(distinct(used) and max(used, default=-1) < len(fit.terms), "a fit must name terms")
        ends = np.cumsum([fit.terms[j].size for j in used], dtype=np.int64)
        require(ends[-1:].sum() == len(stacked), "a term needs a coefficient for each function")
        fit = replace(fit, coefficients=dict(zip(used, np.split(stacked, ends), strict=False)))
    fit = replace(fit, **changes)
    check_fit(fit)
    return fit


def _blank(record: schema.Model, axes: Sequence[_core.Axis]) -> AdditiveModel:
    """The model without the values that an iteration gives it."""
    require(distinct([f.name for f in record.features]), "the features' names must differ")
    require(
        all(j < len(record.inputs) for term in record.terms for j in term.inputs),
        "a term must name inputs",
    )
    inputs = [restore_input(part, axes) for part in record.inputs]
    outcome = structs.asdict(record.outcome)
    outcome["loss"] = restore_loss(record.outcome.loss)
    if record.outcome.classes is not None:
        outcome["classes"] = class_array(record.outcome.classes)
    terms = tuple(
        Term(
            term.name,
            term.kind,
            tuple(inputs[j] for j in term.inputs),
            term.level_names,
            joint_mean=None if term.joint_mean is None else floats(term.joint_mean),
        )
        for term in record.terms
    )
    features = {f.name: Feature(**structs.asdict(f)) for f in record.features}
    check_terms(terms, features)
    unknown: Any = None
    return AdditiveModel(
        Outcome(**outcome),
        features,
        terms,
        start=unknown,
        coefficients={},
        importance=unknown,
        risk=unknown,
        state=unknown,
        array_widths=record.array_widths,
        edits=record.edits,
    )


def restore_model(record: schema.Model, axes: Sequence[_core.Axis]) -> Snapshot:
    blank, saved = _blank(record, axes), record.history
    path = None if saved is None else restore_path(saved.path, blank.terms)
    needed = [record.iteration] if path is None else [record.iteration, path.iterations]
    fits = {at: schema.Fit(at) for at in needed} | {fit.iteration: fit for fit in record.fits}
    kept = {at: _restore_fit(fit, blank, path) for at, fit in fits.items()}
    if saved is None or path is None:
        return Snapshot(kept[record.iteration], record.iteration)
    logs = {name: floats(values) for name, values in saved.logs}
    require(
        all(len(values) == path.iterations + 1 for values in logs.values())
        and logs.keys() >= set(saved.held_out),
        "a logger needs one value for each iteration",
    )
    require(all(len(fit.start) == len(path.start) for fit in kept.values()), "scores must agree")
    last = kept.pop(path.iterations)
    history = SavedHistory(path, last, logs, saved.held_out, saved.learning_rate, kept)
    return history.snapshot(record.iteration)
