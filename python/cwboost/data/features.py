"""Features: learning each one's type from training rows, and reading it from any rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import gathered_notes, listed, warn
from cwboost.base.typing import Floats
from cwboost.data.rows import RowError
from cwboost.data.table import RawColumn, Table
from cwboost.data.values import (
    Kind,
    factorize,
    folded,
    kind_of,
    text_holds_numbers,
    to_numbers,
    to_seconds,
)

#: Values closer than this share of their size differ only by rounding, as 0.1 + 0.2 and 0.3 do.
_ROUNDING = 4e-15


@dataclass
class Feature:
    name: str
    kind: Kind = "number"
    #: A factor's labels. The engine sees their positions; one more stands for missing, if seen.
    levels: tuple[str, ...] = ()
    #: Whether some training values were missing.
    missing: bool = False
    #: The lowest and highest training value.
    extent: tuple[float, float] = (0.0, 0.0)
    #: Whether a factor's levels stand in a meaningful order.
    ordered: bool = False
    #: Rising codes, such as −999, which have effects of their own outside the curve.
    special: tuple[float, ...] = ()

    @property
    def is_factor(self) -> bool:
        return self.kind == "factor"

    @property
    def level_names(self) -> tuple[str, ...]:
        return self.levels + ("(missing)",) * self.missing

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    def read(self, column: RawColumn, notes: Notes) -> Floats:
        if self.is_factor:
            return self.encode(*factorize(column, self.name), notes)
        if self.kind != "number":
            return to_seconds(pd.Series(column), self.kind, self.name)
        return column if isinstance(column, np.ndarray) else to_numbers(column, self.name)

    def encode(self, codes: Any, labels: list[str], notes: Notes) -> Floats:
        positions = [self._positions.get(label, np.nan) for label in labels]
        lookup = np.array([*positions, len(self.levels) if self.missing else np.nan], float)
        column: Floats = lookup.take(codes)
        if len(codes) and np.isnan(column.sum()):
            strangers = np.unique(codes[np.isnan(column)])
            notes.newly_missing += [self.name] * int(strangers[0] < 0)
            if unseen := [labels[code] for code in strangers if code >= 0]:
                notes.unseen.append(self._describe_unseen(unseen))
        return column

    def _describe_unseen(self, labels: list[str]) -> str:
        known = {folded(level): level for level in self.levels}
        near = [known[folded(label)] for label in labels if folded(label) in known]
        hint = f" (did you mean {listed(dict.fromkeys(near), 5)}?)" if near else ""
        return f"{self.name!r} has {listed(labels, 5)}{hint}"


@dataclass
class Notes:
    """What one call found in its data, to be told in one warning."""

    constant: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    lookalikes: list[str] = field(default_factory=list)
    newly_missing: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    other: list[str] = field(default_factory=list)

    def sentences(self) -> list[str]:
        average = "get the feature's average effect"
        found = {
            "Constant or empty columns get no effect": listed(self.constant),
            "Columns with nearly a level for each row are taken for identifiers, and get no "
            "effect": listed(self.identifiers),
            "Labels that differ only in case, spaces or dots are separate levels": "; ".join(
                self.lookalikes
            ),
            f"Missing values, where training had none, {average}": listed(self.newly_missing),
            f"Unseen levels {average}": "; ".join(self.unseen),
        }
        return [f"{lead}: {details}." for lead, details in found.items() if details] + self.other


@contextmanager
def one_warning() -> Iterator[Notes]:
    """Tell the notes, and those of all that runs inside, in one warning at the end."""
    notes = Notes()
    with gathered_notes() as inner:
        yield notes
    # Sorted, as they may come in the order of the threads.
    warn(notes.sentences() + sorted(set(inner)))


def _learn(name: str, column: RawColumn, notes: Notes) -> tuple[Feature, Floats]:
    if isinstance(column, np.ndarray):
        return Feature(name), column
    feature = Feature(name, kind_of(column, name))
    if not feature.is_factor:
        return feature, feature.read(column, notes)
    codes, labels = factorize(column, name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        counts = np.bincount(codes.astype(np.int64) + 1, minlength=len(labels) + 1)[1:]
        levels = list(dict.fromkeys(labels[code] for code in np.flatnonzero(counts)))
    elif text_holds_numbers(labels, len(column), name):
        return Feature(name), to_numbers(column, name)
    else:
        levels = sorted(set(labels))
        usual = {folded(level): level for level in levels}
        if odd := [level for level in levels if usual[folded(level)] != level]:
            notes.lookalikes.append(f"{name!r} has {odd[0]!r} and {usual[folded(odd[0])]!r}")
    feature = Feature(name, "factor", tuple(levels), missing=bool((codes < 0).any()))
    feature.ordered = bool(getattr(column.dtype, "ordered", False))
    return feature, feature.encode(codes, labels, notes)


def _ranges(
    names: Sequence[str], columns: list[Floats], threads: int
) -> list[tuple[float, float, int]]:
    ranges = _core.column_ranges(columns, threads)
    for name, column, (low, high, _) in zip(names, columns, ranges, strict=True):
        if low == -np.inf or high == np.inf:
            raise RowError(
                f"Column {name!r} holds infinity, first in",
                np.isinf(column).argmax(),
                ". Replace it with a number, or with NaN for missing.",
            )
    return ranges


def learn_features(
    table: Table, names: Sequence[str], notes: Notes, threads: int
) -> dict[str, tuple[Feature, Floats] | None]:
    """Each column's type and values, or None if nothing can be learnt from it."""
    with table.numbered():
        learnt = [_learn(n, raw, notes) for n, raw in zip(names, table.columns(names), strict=True)]
        ranges = _ranges(names, [column for _, column in learnt], threads)
    result: dict[str, tuple[Feature, Floats] | None] = dict.fromkeys(names)
    for (feature, column), (low, high, missing) in zip(learnt, ranges, strict=True):
        feature.missing |= missing > 0
        feature.extent = low, high
        if low > high or (high - low <= _ROUNDING * abs(low) and not missing):
            notes.constant.append(feature.name)
        elif len(feature.levels) > max(0.9 * table.rows, 20):
            notes.identifiers.append(feature.name)
        elif max(-low, high) > 1e300 or 0 < high - low < 1e-300:
            raise ValueError(
                f"Column {feature.name!r} runs from {low:.3g} to {high:.3g}, at the limit of what "
                "floats can hold. Rescale it, or replace a code for missing with NaN."
            )
        else:
            result[feature.name] = feature, column
    return result


def require_columns(table: Table, names: Sequence[str]) -> None:
    absent = [name for name in names if name not in table.positions]
    if not absent:
        return
    if table.is_array:
        hint = "The model was fitted on named columns, so pass a data frame."
    else:
        present = {folded(name): name for name in table.positions}
        near = [present[folded(name)] for name in absent if folded(name) in present]
        hint = f"Rename {listed(near)}." if near else f"It has {listed(table.positions)}."
    raise ValueError(f"The data lacks the columns {listed(absent)}. {hint}")


def read_features(
    table: Table, features: Sequence[Feature], notes: Notes, threads: int
) -> dict[str, Floats]:
    names = [feature.name for feature in features]
    require_columns(table, names)
    with table.numbered():
        # As floats, booleans and long integers would no longer spell their labels.
        numeric = iter(table.columns([f.name for f in features if not f.is_factor]))
        columns = [
            f.read(table.series(f.name) if f.is_factor else next(numeric), notes) for f in features
        ]
        ranges = _ranges(names, columns, threads)
    for feature, (_, _, missing) in zip(features, ranges, strict=True):
        if missing and not feature.missing and not feature.is_factor:
            notes.newly_missing.append(feature.name)
    return dict(zip(names, columns, strict=True))
