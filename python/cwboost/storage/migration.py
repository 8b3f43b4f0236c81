"""From the records of format 1 to those of format 2."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from cwboost.base.checks import unique_name
from cwboost.model.path import Path
from cwboost.model.terms import TermKind
from cwboost.storage import schema, schema_1
from cwboost.storage.arrays import pack
from cwboost.storage.axes import ARRAYS
from cwboost.storage.consistency import check_steps, require
from cwboost.storage.paths import FLOATS, describe_path
from cwboost.storage.values import describe_value


class _About(schema.Record):
    kind: str
    features: list[str]
    fitted_on_array: bool
    targets: list[str]
    links: list[tuple[schema.Count, tuple[schema.Count, ...]]]
    outputs: list[int]
    means: list[float]
    covariance: list[list[float]] | None


def _kind(name: str, inputs: Sequence[schema_1.Input]) -> TermKind:
    """Format 1 has no kinds, but its inputs tell most, and the names that it gave the rest."""
    if not inputs:
        return "intercept"
    axis, transform = inputs[0].axis, inputs[0].transform
    if len(inputs) == 2:
        is_tensor = name.startswith("".join(f"{part.features[0]}_" for part in inputs))
        return "interaction" if is_tensor and axis.kind != "polynomial" else "varying"
    if isinstance(transform, schema.CurveScores):
        return "functional"
    if transform is not None or axis.kind == "polynomial":
        return "linear" if (transform or axis).degree == 1 else "polynomial"
    if axis.kind == "spline":
        id = name.removeprefix(f"{inputs[0].features[0]}_").partition("_")[0]
        return "nonlinear" if id == "nonlinear" else "spline"
    return "category" if axis.kind == "levels" else "design"


def _axis(old: schema_1.Axis) -> schema.Axis:
    values = structs.asdict(old)
    values |= {name: pack(np.array(values[name], float)) for name in ARRAYS if name in values}
    return schema.Axis(**values)


def _history(old: schema_1.Model) -> schema.History:
    lists: dict[str, Any] = {
        name: np.array(values, float if name in FLOATS else np.int64)
        for name, values in structs.asdict(old.path).items()
    }
    check_steps(path := Path(**lists))
    logs = [(name, pack(np.array(values, float))) for name, values in old.logs]
    return schema.History(describe_path(path), logs, old.held_out, old.learning_rate)


def _model(old: schema_1.Model, axes: list[schema.Axis]) -> schema.Model:
    require(
        all(j < len(old.inputs) for term in old.terms for j in term.inputs),
        "a term must name inputs",
    )
    inputs, fits = [], []
    for part in old.inputs:
        inputs.append(schema.Input(part.features, len(axes), part.transform))
        axes.append(_axis(part.axis))
    if old.baseline is not None:
        hazard = pack(np.reshape(old.baseline.log_hazard, (-1, 2)))
        fits.append(schema.Fit(old.baseline.iteration, figures={"baseline": hazard}))
    loss = schema.Loss(old.loss.name, _described(old.loss.parameters))
    if loss.name == "functional":
        loss.parameters["knots"] = "uniform"  # the only rule that there was
    return schema.Model(
        schema.Outcome(old.target, loss, old.classes, old.offset, old.weights),
        [schema.Feature(**structs.asdict(feature)) for feature in old.features],
        inputs,
        [
            schema.Term(
                t.name, _kind(t.name, [old.inputs[j] for j in t.inputs]), t.inputs, t.level_names
            )
            for t in old.terms
        ],
        old.iteration,
        fits,
        _history(old),
        old.array_widths,
    )


def _described(values: dict[str, Any]) -> dict[str, schema.Value]:
    return {name: describe_value(value, lambda record: record) for name, value in values.items()}


def _linked(old: schema_1.Linked, axes: list[schema.Axis]) -> schema.Instance:
    """Format 1 has none of the estimators' parameters, so they get their defaults."""
    about = msgspec.convert(old.about, _About)
    taken = {*about.features, *about.targets}
    passed_on = [unique_name(n, taken) if n in about.features else n for n in about.targets]
    estimators = []
    for (_, sources), link in zip(about.links, old.links, strict=True):
        names = about.features + [passed_on[about.links[source][0]] for source in sources]
        if about.fitted_on_array:
            names = [f"x{j}" for j in range(len(names))]
        model = _model(link, axes)
        parameters = _described({"loss": model.outcome.loss, "offset": link.offset})
        parts = {"model": model, "columns": {"names": names, "from_array": about.fitted_on_array}}
        estimators.append(schema.Instance("CWBoostRegressor", parameters, _described(parts)))
    parts = {
        "graph": {"links": about.links, "outputs": about.outputs},
        "estimators": estimators,
        "targets": about.targets,
        "means": np.array(about.means, float),
        "covariance": None if about.covariance is None else np.array(about.covariance, float),
        "columns": {"names": about.features, "from_array": about.fitted_on_array},
    }
    return schema.Instance(about.kind, {}, _described(parts))


def migrate(old: schema_1.Model | schema_1.Linked) -> schema.Content:
    axes: list[schema.Axis] = []
    saved = _model(old, axes) if isinstance(old, schema_1.Model) else _linked(old, axes)
    return schema.Content(axes, saved)
