"""Cutting a feature's rows into labelled bands."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import whole
from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Feature, Notes
from cwboost.explaining.grids import as_given


def quantile_edges(values: Floats, weights: Floats, count: int) -> Floats:
    """The lower ends of up to `count` bands of about equal weight. Ties stay together."""
    shares = np.arange(count) / count
    return np.unique(np.quantile(values, shares, weights=weights, method="inverted_cdf"))


def value_texts(feature: Feature, values: Floats) -> list[str]:
    """Short texts, with as many digits as it takes to tell distinct values apart."""
    if feature.kind != "number":
        return as_given(feature, values).astype(str).fillna("(missing)").tolist()
    values = values + 0.0  # or a rounded −0.3 would show as "-0"
    for digits in range(6, 18):
        texts = [f"{value:.{digits}g}" if value == value else "(missing)" for value in values]
        if len(set(texts)) == len(np.unique(values)):
            break
    return texts


def _given_edges(feature: Feature, edges: Sequence[Any]) -> Floats:
    cuts = feature.read(pd.Series(list(edges)), Notes())
    if not len(cuts) or np.isnan(cuts).any() or (np.diff(cuts) <= 0).any():
        raise ValueError(f"The bands of {feature.name!r} must be rising cut points, not {edges!r}.")
    return cuts[np.isfinite(cuts)]


def cut(
    feature: Feature, column: Floats, weights: Floats, bands: int | Sequence[Any]
) -> tuple[Integers, list[str]]:
    """Each row's band, and the labels. The last band is for missing values or unseen levels."""
    known = ~np.isnan(column)
    if feature.is_factor:
        codes = np.where(known, column, len(feature.level_names)).astype(np.int64)
        return codes, [*feature.level_names, "(unseen)"]
    distinct = np.unique(column[known])
    if not isinstance(bands, Integral) and np.iterable(bands):
        cuts = _given_edges(feature, bands)
    elif len(distinct) <= (count := whole("bands", bands, 1)):
        return np.searchsorted(distinct, column), [*value_texts(feature, distinct), "(missing)"]
    else:
        cuts = quantile_edges(column[known], weights[known], count)[1:]
    ends = value_texts(feature, cuts)
    labels = [f"[{low}, {high})" for low, high in pairwise(ends)]
    labels = [f"< {ends[0]}", *labels, f"≥ {ends[-1]}"] if ends else ["(all)"]
    codes = np.where(known, np.searchsorted(cuts, column, side="right"), len(labels))
    return codes, [*labels, "(missing)"]
