"""Between the engine's values and the user's: labels, times and numbers."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import unknown
from cwboost.base.typing import Floats
from cwboost.data.features import Feature, Notes


def as_given(feature: Feature, values: Floats) -> pd.Index[Any]:
    """The engine's values in the user's terms."""
    shown: Any = values
    if feature.is_factor:
        labels = np.array([*feature.level_names, feature.unseen_label], object)
        shown = labels[np.nan_to_num(values, nan=-1).astype(int)]
    elif feature.kind != "number":
        shown = np.round(values * 1e6).astype("timedelta64[us]")
    if feature.kind.endswith("datetime"):
        shown = pd.to_datetime(np.datetime64(0, "us") + shown, utc=feature.kind != "datetime")
    index: pd.Index[Any] = pd.Index(shown, name=feature.name)
    return index


def as_read(feature: Feature, values: Iterable[Any]) -> Floats:
    """Values as the column would hold them, in the engine's terms. Levels must be known."""
    column = pd.Series(list(values), dtype=object)
    read = feature.read(column if feature.is_factor else column.infer_objects(), Notes())
    if feature.is_factor and (strange := np.isnan(read)).any():
        raise unknown(f"level of {feature.name!r}", column[strange].iloc[0], feature.levels)
    return read


def _number_text(value: float, digits: int) -> str:
    if value == 0 or 1e-4 <= abs(value) < 1e15:
        # Adding 0 turns a negative zero into a plain one.
        return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")
    return f"{value:.{digits}g}"


def value_texts(feature: Feature, values: Floats, digits: int = 15) -> list[str]:
    """Texts of at most so many digits, or of as many as it takes to tell the values apart."""
    missing = feature.missing_label
    if feature.kind != "number":
        return as_given(feature, values).astype(str).fillna(missing).tolist()
    texts = [_number_text(value, digits) if value == value else missing for value in values]
    distinct = len(set(texts)) == len(np.unique(values))
    return texts if distinct or digits >= 17 else value_texts(feature, values, digits + 1)


def interval_labels(feature: Feature, cuts: Floats) -> list[str]:
    ends = value_texts(feature, cuts)
    inner = [f"[{low}, {high})" for low, high in pairwise(ends)]
    return [f"< {ends[0]}", *inner, f"≥ {ends[-1]}"] if ends else ["(all)"]
