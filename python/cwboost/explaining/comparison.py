"""Actual against expected: by any column, around an effect, and in all."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import unknown
from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Feature, Notes
from cwboost.data.values import factorize, kind_of
from cwboost.explaining.bands import Banding, Bandings, Bands
from cwboost.explaining.calibration import cell_sizes, residual_centres, stacked
from cwboost.explaining.cells import cell_count, joint_codes, sample_bands
from cwboost.explaining.parts import column_name
from cwboost.explaining.sample import Sample
from cwboost.losses.links import CumulativeLogitLink, CustomLink, IdentityLink, LogitLink


def _totals(sample: Sample, values: Floats, cell: Integers, count: int) -> Floats:
    """Cells × responses."""
    return np.column_stack([np.bincount(cell, sample.weights * one, count) for one in values.T])


def _other_column(column: pd.Series[Any], name: str) -> tuple[Feature, Floats]:
    """A column that is no feature. Whatever it holds, it can group rows."""
    if (kind := kind_of(column, name)) != "factor":
        return Feature(name, kind), Feature(name, kind).read(column, Notes())
    codes, labels = factorize(column, name)
    in_order = labels if isinstance(column.dtype, pd.CategoricalDtype) else sorted(labels)
    feature = Feature(name, "factor", tuple(dict.fromkeys(in_order)), missing=True)
    return feature, feature.encode(codes, labels, Notes())


def _name(sample: Sample, by: Any) -> str:
    if np.ndim(by):
        return "by" if getattr(by, "name", None) is None else str(by.name)
    name = column_name(sample.model, by)
    return name if name in sample.model.features else sample.table.resolve(by)


def _grouping(sample: Sample, by: Any, banding: Banding) -> tuple[Bands, Integers]:
    """The bands of a feature, another column or values given apart; and the rows' cells."""
    name = _name(sample, by)
    if not np.ndim(by) and name in sample.model.features:
        bands, values = sample_bands(sample, name, banding), sample.column(name)
    else:
        column = sample.beside(by, "by") if np.ndim(by) else sample.table.series(name)
        feature, values = _other_column(column, name)
        bands = Bands.of_rows(feature, values, sample.mass, banding)
    return bands, bands.codes(values)


def _groups(sample: Sample, by: Any, banding: Bandings) -> tuple[Integers, Integers, pd.Index[Any]]:
    """Each row's cell, the cells that have rows, and their labels."""
    if by is None:
        return np.zeros(sample.table.rows, np.int64), np.arange(1), pd.Index(["(all)"])
    columns = list(by) if isinstance(by, list | tuple) else [by]
    names = [_name(sample, one) for one in columns]
    if not names:
        raise ValueError("by must name at least one column, or be None for the total.")
    asked: dict[str, Any] = dict.fromkeys(names, None if isinstance(banding, Mapping) else banding)
    for name, own in banding.items() if isinstance(banding, Mapping) else ():
        if column_name(sample.model, name) not in names:
            raise unknown("column in bands", name, names)
        asked[column_name(sample.model, name)] = own
    groupings = [_grouping(sample, one, asked[n]) for one, n in zip(columns, names, strict=True)]
    bands, codes = zip(*groupings, strict=True)
    count, cell = cell_count(bands), joint_codes(bands, codes)
    filled = np.flatnonzero(np.bincount(cell, minlength=count))
    places = zip(bands, np.unravel_index(filled, [*map(len, bands)]), strict=True)
    index = pd.MultiIndex.from_arrays([np.take(b.labels, at) for b, at in places], names=names)
    return cell, filled, index if len(names) > 1 else index.get_level_values(0)


def actual_vs_expected(sample: Sample, by: Any, bands: Bandings) -> pd.DataFrame:
    sample.require_one_target()
    if not sample.sums_compare:
        raise ValueError(
            f"The predictions of {sample.model.outcome.loss!r} are no means, so their sum need not "
            "be that of the targets. See calibration_table."
        )
    cell, filled, index = _groups(sample, by, bands)
    sizes = pd.DataFrame(cell_sizes(sample, cell, 0)).iloc[filled].set_axis(index)
    actual, expected = (
        _totals(sample, v, cell, 0)[filled] for v in (sample.actual, sample.expected)
    )
    tables = [sizes.assign(actual=a, expected=e) for a, e in zip(actual.T, expected.T, strict=True)]
    table = stacked(sample, tables)
    return table.assign(ratio=table["actual"] / table["expected"])


def has_residuals(sample: Sample) -> bool:
    inverts = not isinstance(sample.model.outcome.loss.link, CumulativeLogitLink | CustomLink)
    return inverts and sample.predicts_target


def residuals(sample: Sample, cell: Integers, count: int) -> Floats:
    """Cells × presented scores: what is observed less what is expected, on the score's scale."""
    if not sample.sums_compare:
        columns = range(sample.expected.shape[1])
        return np.column_stack([residual_centres(sample, k, cell, count) for k in columns])
    link, weight = sample.model.link, np.bincount(cell, sample.weights, count)[:, None]
    actual, expected = (_totals(sample, v, cell, count) for v in (sample.actual, sample.expected))
    with np.errstate(invalid="ignore"):
        return link(actual / weight) - link(expected / weight)


def _area_under_curve(y: Floats, scores: Floats, weights: Floats) -> float:
    codes = pd.factorize(scores, sort=True)[0]
    events, others = np.bincount(codes, weights * y), np.bincount(codes, weights * (1 - y))
    return float(events @ (others.cumsum() - others / 2) / (events.sum() * others.sum()))


def figures(sample: Sample) -> dict[str, Any]:
    """How well the model does on the sample."""
    model, observed, weights = sample.model, sample.observed, sample.weights
    loss, classes = model.outcome.loss, model.outcome.classes
    found: dict[str, Any] = {"Rows": sample.table.rows}
    # A custom loss may have been loaded without its code.
    with suppress(ValueError):
        engine = loss.engine(classes, "fixed")
        state = model.state if loss.has_dispersion else None
        constant = model.start + observed.offset[:, None] if len(observed.offset) else model.start
        fitted = sample.observed_scores
        for name, scores in {
            "Risk": fitted,
            "Risk of the constant model": constant + 0 * fitted,
        }.items():
            risk = engine.evaluate(observed.engine(), scores, state)[0]
            found[name] = risk / observed.all_weights.sum()
    if not sample.sums_compare or isinstance(loss.link, CustomLink):
        return found
    actual, expected = sample.actual, sample.expected
    if expected.shape[1] > 1:
        hits = actual[np.arange(len(actual)), expected.argmax(axis=1)]
        return found | {"Accuracy": float(np.average(hits, weights=weights))}
    y, mean = actual[:, 0], expected[:, 0]
    found |= {"Actual total": weights @ y, "Expected total": weights @ mean}
    if np.ptp(y) > 0 and isinstance(loss.link, LogitLink):
        found["Area under the ROC curve"] = _area_under_curve(y, mean, weights)
    elif np.ptp(y) > 0:
        error = np.average((y - mean) ** 2, weights=weights)
        found["Root mean squared error"] = error**0.5
        if isinstance(loss.link, IdentityLink):
            found["R²"] = 1 - error / np.cov(y, aweights=weights, ddof=0)
    return found
