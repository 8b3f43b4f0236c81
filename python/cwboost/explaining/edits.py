"""Edits: each gives a new model, and records itself there."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed, unique_name
from cwboost.base.typing import Floats, Name
from cwboost.data.training import NONE
from cwboost.explaining.bands import Bandings, Bands
from cwboost.explaining.cells import Cells, tabulate
from cwboost.explaining.occupancy import shapes_of
from cwboost.explaining.parts import Part, column_name, present, used_parts
from cwboost.explaining.rating import step_cells
from cwboost.explaining.sample import Sample
from cwboost.losses.links import CumulativeLogitLink, CustomLink, SoftmaxLink
from cwboost.model.additive import AdditiveModel
from cwboost.model.terms import Input, Term, TermKind

_BALANCED = 1e-11


def _edited(
    model: AdditiveModel,
    edit: str,
    removed: Collection[int] = (),
    added: Sequence[tuple[Term, Floats, float]] = (),
    shift: Floats | float = 0.0,
) -> AdditiveModel:
    """`added` holds terms with their coefficients and importance."""
    kept = [j for j in range(len(model.terms)) if j not in removed]
    entries = [(model.terms[j], model.coefficients.get(j), model.importance[j]) for j in kept]
    taken = {name for term, _, _ in entries for name in term.learner_names}
    for term, values, importance in added:
        entries.append((replace(term, name=unique_name(term.name, taken)), values, importance))
    return replace(
        model,
        terms=tuple(term for term, _, _ in entries),
        start=model.start + shift,
        coefficients={j: values for j, (_, values, _) in enumerate(entries) if values is not None},
        importance=np.array([importance for _, _, importance in entries], float),
        edits=(*model.edits, edit),
    )


def drop(model: AdditiveModel, names: Name | Sequence[Any]) -> AdditiveModel:
    wanted = list(names) if np.iterable(names) and not isinstance(names, str | tuple) else [names]
    if not wanted:
        raise ValueError("names must hold at least one feature, interaction or base-learner.")
    removed: set[int] = set()
    gone, told = set[str](), list[str]()
    for name in wanted:
        if not isinstance(name, list | tuple) and column_name(model, name) in model.features:
            gone.add(feature := column_name(model, name))
            groups = model.terms_by_group.items()
            own = {group: js for group, js in groups if feature in model.terms[js[0]].features}
            removed.update(*own.values())
            told += own or [feature]
        elif (part := Part.named(model, name, exact=True)).level is None:
            removed.update(part.positions)
            told.append(part.name)
        else:
            raise ValueError(f"{name!r} is one level of a factor. Change it with set_effect.")
    # The mean stays in the model, as a term may carry any share of the constant.
    shift = Part(model, "", sorted(removed)).mean()
    edited = _edited(model, f"Dropped {listed(dict.fromkeys(told), 100)}.", removed, shift=shift)
    return replace(edited, features={n: f for n, f in model.features.items() if n not in gone})


def _step_input(model: AdditiveModel, bands: Bands, shares: Floats) -> Input:
    feature, cuts = bands.feature, bands.cuts
    if feature.is_factor:
        shape = _core.AxisShape(_core.AxisKind.levels, count=len(shares), mean=shares)
        return Input((feature.name,), _core.Axis(shape))
    # The outer bands are open, so their ends only say how far to draw them.
    marks = np.union1d(cuts, bands.middles)
    width = max(np.ptp(marks) / len(bands.middles), 1e-9 * np.abs(marks).max()) or 1.0
    low, high = np.clip(feature.extent, marks[0] - 2 * width, marks[-1] + 2 * width)
    first, last = (cuts[0], cuts[-1]) if len(cuts) else (high, low)
    shape = _core.AxisShape(
        _core.AxisKind.spline,
        breaks=[
            low if low < first else first - width,
            *cuts,
            high if high > last else last + width,
        ],
        missing=feature.missing,
        special=list(feature.special),
        mean=shares,
        rug=next((shape.rug for shape in shapes_of(feature.name, model.terms)), NONE),
    )
    return Input((feature.name,), _core.Axis(shape))


def _step_term(
    part: Part, cells: Cells, inputs: dict[str, Input] | None = None
) -> tuple[Term, Floats, float]:
    """The table as a term that stands in for the part. Terms may share their `inputs`."""
    model, inputs = part.model, {} if inputs is None else inputs
    fitted = tuple(slice(bands.fitted_size) for bands in cells.bands)
    shares = cells.sizes[fitted][..., -1]
    shares = shares / (shares.sum() or 1)
    for axis, bands in enumerate(cells.bands):
        if bands.feature.name not in inputs:
            own = np.moveaxis(shares, axis, 0).reshape(bands.fitted_size, -1).sum(axis=1)
            inputs[bands.feature.name] = _step_input(model, bands, own)
    kind: TermKind = "category" if cells.bands[0].feature.is_factor else "spline"
    several = len(cells.bands) > 1
    term = Term(
        "_".join([*cells.features, "steps"]),
        "interaction" if several else kind,
        tuple(inputs[name] for name in cells.features),
        joint_mean=shares.ravel() if several else None,
    )
    importance = float(model.importance[list(part.positions)].sum())
    return term, cells.effect[fitted].reshape(term.size, -1).copy(), importance


def banded(sample: Sample, bands: Bandings) -> AdditiveModel:
    model, parts = sample.model, used_parts(sample.model)
    if wide := [part.name for part in parts if not part.tabular]:
        raise ValueError(f"{listed(wide)} cannot be banded, as it has too many features.")
    tables, inputs = tabulate(sample, bands), dict[str, Input]()
    added = [_step_term(part, cells, inputs) for part, cells in zip(parts, tables, strict=True)]
    counts = {b.feature.name: len(b.middles) for t in tables for b in t.bands if len(b.middles)}
    told = ", ".join(f"{name!r} into {count}" for name, count in counts.items()) or "nothing"
    removed = {j for j, term in enumerate(model.terms) if term.features}
    return _edited(model, f"Banded on {sample.table.rows:,} rows, cutting {told}.", removed, added)


def _given_cells(part: Part, cells: Cells, values: Any) -> dict[tuple[int, ...], Any]:
    """The user's values by cell."""
    if not isinstance(values, Mapping | pd.Series):
        count = cells.bands[0].fitted_size
        if len(cells.bands) > 1 or np.shape(values)[:1] != (count,):
            raise ValueError(
                f"values must be a dict by level or band of {part.name!r}; or, for one feature, "
                f"a list with an effect for each of {listed(cells.bands[0].labels[:count])}."
            )
        return {(position,): value for position, value in enumerate(values)}
    given, order = {}, part.spoken or cells.features
    for key, value in values.items():
        levels = key if isinstance(key, tuple) else (key,)
        if len(levels) != len(order):
            raise ValueError(f"Each key must have a level of {listed(order)}, but one is {key!r}.")
        cell = tuple(one.find(levels[order.index(one.feature.name)]) for one in cells.bands)
        if any(at >= one.fitted_size for at, one in zip(cell, cells.bands, strict=True)):
            raise ValueError(f"Training had no {key!r}, so that gets the average effect.")
        if cell in given:
            raise ValueError(f"{key!r} names a level or band of {part.name!r} a second time.")
        given[cell] = value
    return given


def set_effect(model: AdditiveModel, name: Name | Sequence[Name], values: Any) -> AdditiveModel:
    part = Part.named(model, name, exact=True)
    if part.level is not None:
        raise ValueError(f"{name!r} is one level of a factor. Name the factor, {part.inputs[0]!r}.")
    if model.outcome.loss.target_kind == "curve":
        raise ValueError("set_effect needs a model of numbers or classes, not one of curves.")
    cells, told = step_cells(part), []
    for cell, value in _given_cells(part, cells, values).items():
        effect = np.atleast_1d(value)
        valid = effect.dtype.kind in "fiu" and effect.shape == model.start.shape
        if not (valid and np.isfinite(effect).all()):
            raise ValueError(
                f"An effect must be a finite number for each of the model's {len(model.start)} "
                f"scores, not {value!r}."
            )
        label = " : ".join(one.labels[at] for one, at in zip(cells.bands, cell, strict=True))
        told.append(f"{label!r} from {_text(cells.effect[cell])} to {_text(effect)}")
        cells.effect[cell] = effect
    if not told:
        raise ValueError("values must hold at least one effect.")
    term, coefficients, importance = _step_term(part, cells)
    known = [one for one in part.terms if (one.features, one.size) == (term.features, term.size)]
    term = replace(term, joint_mean=known[0].joint_mean if known else None)
    edit = f"Set {part.name!r} at {', at '.join(told)}."
    return _edited(model, edit, part.positions, [(term, coefficients, importance)])


def _text(scores: Floats) -> str:
    return "/".join(f"{score:.6g}" for score in scores)


def rebalance(sample: Sample) -> AdditiveModel:
    from scipy import optimize

    model, link = sample.model, sample.model.link
    loss = model.outcome.loss
    if not sample.sums_compare or isinstance(link, CumulativeLogitLink | CustomLink):
        raise ValueError(f"rebalance needs a model of means or probabilities, not {loss!r}.")
    shares = sample.weights / sample.weights.sum()
    wanted = link((shares @ sample.actual)[None])[0]
    if not np.isfinite(wanted).all():
        raise ValueError("No intercept gives this total, as a class or count is 0 in every row.")
    scores = sample.scores

    def gap(shift: Floats) -> Floats:
        return np.asarray(wanted - link((shares @ sample.responses(scores + shift))[None])[0])

    # The first step is exact for the identity link, and for a log link below any ceiling.
    shift = gap(np.zeros_like(model.start))
    tolerance = _BALANCED * (1 + np.abs(wanted).max())
    if np.abs(gap(shift)).max() > tolerance:
        found = optimize.root(gap, shift, method="lm", tol=1e-14)
        if np.abs(found.fun).max() > tolerance:
            raise ValueError("No intercept was found that gives this total.")
        shift = found.x - found.x.mean() * isinstance(link, SoftmaxLink)
    told = _text(present(model, shift))
    edit = f"Rebalanced on {sample.table.rows:,} rows, which moved the intercept by {told}."
    return _edited(model, edit, shift=shift)
