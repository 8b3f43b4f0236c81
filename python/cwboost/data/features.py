"""Features: learning each one's type from training rows, and reading it from any rows."""

from __future__ import annotations

import math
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
from cwboost.data.headers import SAVED_INDEX
from cwboost.data.rows import refuse_infinity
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
#: Up to this many cells, reading each in Python is quicker than reading columns through pandas.
_FEW_CELLS = 1000
_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
#: The types that `str` spells as their level is spelt.
_PLAIN_LABELS = frozenset({str, int, bool, np.str_, np.int64, np.int32, np.bool_})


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

    def _apart_from_levels(self, word: str) -> str:
        label = f"({word})"
        while label in self.levels:
            label = f"({label})"
        return label

    @property
    def missing_label(self) -> str:
        """What tables and plots call missing values: "(missing)", unless a level has that name."""
        return self._apart_from_levels("missing")

    @property
    def unseen_label(self) -> str:
        return self._apart_from_levels("unseen")

    @property
    def level_names(self) -> tuple[str, ...]:
        return (*self.levels, self.missing_label) if self.missing else self.levels

    @cached_property
    def positions(self) -> dict[str, int]:
        """By label. Only the levels of old files have outer spaces; there an exact match wins."""
        exact = {level: position for position, level in enumerate(self.levels)}
        return {level.strip(): position for level, position in exact.items()} | exact

    @cached_property
    def caseless_positions(self) -> dict[str, int]:
        """By casefolded label. Empty if case tells some levels apart, as in genotypes."""
        positions = {level.strip().casefold(): j for j, level in enumerate(self.levels)}
        return positions if len(positions) == len(self.levels) else {}

    def read(self, column: RawColumn, notes: Notes) -> Floats:
        if self.is_factor:
            return self.encode(*factorize(column, self.name), notes)
        if self.kind != "number":
            return to_seconds(pd.Series(column), self.kind, self.name)
        return column if isinstance(column, np.ndarray) else to_numbers(column, self.name)

    def encode(self, codes: Any, labels: list[str], notes: Notes) -> Floats:
        """The engine's column, from what `factorize` gives."""
        known = self.positions
        positions = [known.get(label, known.get(label.strip(), np.nan)) for label in labels]
        lookup = np.array([*positions, len(self.levels) if self.missing else np.nan], float)
        column: Floats = lookup.take(codes)
        if not (len(codes) and np.isnan(column.sum())):
            return column
        recased, unseen = [], []
        for code in np.unique(codes[np.isnan(column)]):
            if code < 0:
                notes.newly_missing.append(self.name)
            elif (key := labels[code].strip().casefold()) in self.caseless_positions:
                lookup[code] = self.caseless_positions[key]
                recased.append(labels[code])
            else:
                unseen.append(labels[code])
        if unseen:
            notes.unseen.append(self._describe_unseen(unseen))
        if recased:
            notes.recased.append(f"{self.name!r} has {listed(recased, 5)}")
            column = lookup.take(codes)
        return column

    def plain_value(self, cell: Any) -> float | None:
        """The engine's value of one cell, or None unless it needs no conversion and no note."""
        if self.kind == "number":
            if type(cell) in _PLAIN_NUMBERS and math.isfinite(cell):
                return cell  # type: ignore[no-any-return]
        elif type(cell) in _PLAIN_LABELS:
            return self.positions.get(str(cell))
        if self.missing and (cell is None or (type(cell) is float and cell != cell)):
            return len(self.levels) if self.is_factor else math.nan
        return None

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
    recased: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    other: list[str] = field(default_factory=list)

    def sentences(self) -> list[str]:
        if not any(vars(self).values()):
            return []
        average = "get the feature's average effect"
        found = {
            "Constant or empty columns get no effect": listed(self.constant),
            "Row numbers, and columns with nearly a level for each row, are taken for identifiers "
            "and get no effect": listed(self.identifiers),
            "Labels that differ only in case, spaces or dots are separate levels": "; ".join(
                self.lookalikes
            ),
            f"Missing values, where training had none, {average}": listed(self.newly_missing),
            "Labels are matched to known levels in another case": "; ".join(self.recased),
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
        levels = list(dict.fromkeys(labels[code].strip() for code in np.flatnonzero(counts)))
    elif text_holds_numbers(labels, len(column), name):
        return Feature(name), to_numbers(column, name)
    else:
        levels = sorted({label.strip() for label in labels})
    usual: dict[str, str] = {}
    for level in levels:
        if (other := usual.setdefault(folded(level), level)) != level:
            notes.lookalikes.append(f"{name!r} has {other!r} and {level!r}")
            break
    feature = Feature(name, "factor", tuple(levels), missing=bool((codes < 0).any()))
    feature.ordered = bool(getattr(column.dtype, "ordered", False))
    return feature, feature.encode(codes, labels, notes)


def _ranges(
    names: Sequence[str], columns: list[Floats], threads: int
) -> list[tuple[float, float, int]]:
    ranges = _core.column_ranges(columns, threads)
    for name, column, (low, high, _) in zip(names, columns, ranges, strict=True):
        if low == -np.inf or high == np.inf:
            refuse_infinity(name, column)
    return ranges


def _is_identifier(feature: Feature, rows: int) -> bool:
    if feature.kind == "number":
        return feature.name == SAVED_INDEX
    return len(feature.levels) > max(0.9 * rows, 20)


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
        elif _is_identifier(feature, table.rows):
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
        hint = table.why_absent(absent[0]) or hint
    raise ValueError(f"The data lacks the columns {listed(absent)}. {hint}")


def _read_cells(table: Table, features: Sequence[Feature]) -> Floats | None:
    """Rows × features, if the table is tiny and all its values are plain."""
    if not 0 < table.rows * len(features) <= _FEW_CELLS:
        return None
    if (rows := table.container.cells([table.positions[f.name] for f in features])) is None:
        return None
    values = [f.plain_value(cell) for row in rows for f, cell in zip(features, row, strict=True)]
    return None if None in values else np.array(values, float).reshape(len(rows), -1)


def read_features(
    table: Table, features: Sequence[Feature], notes: Notes, threads: int
) -> dict[str, Floats]:
    """The features' columns, as the engine takes them. No other column is read."""
    names = [feature.name for feature in features]
    require_columns(table, names)
    if (matrix := _read_cells(table, features)) is not None:
        return dict(zip(names, matrix.T, strict=True))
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
