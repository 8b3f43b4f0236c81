"""What a column's values are: numbers, times or labels."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from decimal import Decimal
from itertools import compress
from numbers import Number, Real
from typing import Any, Literal, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cwboost.base.typing import Floats, Integers
from cwboost.data.rows import RowError

Kind: TypeAlias = Literal["number", "datetime", "zoned datetime", "duration", "factor"]

_NUMERIC = {
    "floating",
    "integer",
    "mixed-integer-float",
    "integer-na",
    "decimal",
    "boolean",
    "empty",
}
#: What a column of mixed objects is, if all are of these types. A timedelta64 is also a Real.
_OBJECT_TYPES: dict[str, tuple[type, ...]] = {
    "time": (datetime.time,),
    "timedelta": (datetime.timedelta, np.timedelta64),
    "datetime": (datetime.date, np.datetime64),
    "decimal": (Real, Decimal, np.bool_),
}
_LIKE_A_NUMBER = re.compile(
    r"[\s(<>+−$€£'-]*+[.,]?\d[\d\s.,'’]*+(?:[eE][+-]?\d+)?[\s)%$€£-]*+(?P<unit>[^\d]{0,8})"
)
_LIKE_A_DATE = re.compile(
    r"\s*(?:\d{1,4}([-/.])(?:\d{1,2}|[A-Za-z]{3})\1\d{2,4}"  # 2021-10-12, 12/Oct/21
    r"|(?:\d{1,2}\.? \w{3,9}\.?|\w{3,9}\.? \d{1,2},) \d{4})"  # 12 October 2021, Oct 12, 2021
    r"(?:[ T].*)?"
)


def label_of(value: object) -> str:
    """The text by which levels are matched, so that 10, 10.0 and "10" are one."""
    if isinstance(value, Number) and not isinstance(value, bool | int | np.integer):
        real = float(value)  # type: ignore[arg-type]
        return str(int(real)) if real.is_integer() else str(value)
    return normalize("NFC", str(value))  # an accent has two spellings


def folded(label: str) -> str:
    """What is left of a label without the ways in which people mistype it."""
    return " ".join(normalize("NFKC", label).casefold().split()).rstrip(".")


def factorize(column: Floats | pd.Series[Any], name: str) -> tuple[Integers, list[str]]:
    """Each row's position among the labels, or −1 if it is missing or blank. Labels may repeat."""
    values: Any
    try:
        if isinstance(column, pd.Series) and isinstance(column.dtype, pd.CategoricalDtype):
            codes, values = column.array.codes, column.dtype.categories
        else:
            codes, values = pd.factorize(column)
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} holds containers; each cell of the argument must be a string, "
            f"a number or a time ({error})."
        ) from None
    labels = [label_of(value) for value in values.tolist()]
    written = np.array([bool(label.strip()) for label in labels])
    if written.all():
        return codes, labels
    positions = np.append(np.where(written, written.cumsum() - 1, -1), -1)
    return positions[codes], list(compress(labels, written))


def is_blank(column: pd.Series[Any]) -> NDArray[np.bool_]:
    """Whether each cell is missing, or text of nothing but spaces."""
    if _inferred(column) in ("string", "categorical"):
        return factorize(column, str(column.name))[0] < 0
    return column.isna().to_numpy()


def _inferred(column: pd.Series[Any]) -> str:
    inferred: str = pd.api.types.infer_dtype(column, skipna=True)
    if inferred.startswith(("mixed", "unknown")):
        # pandas gives up at two types of number, or at a NaT among times of day.
        types = set(map(type, column.dropna().tolist()))
        for name, allowed in _OBJECT_TYPES.items():
            if all(issubclass(one, allowed) for one in types):
                return name
    return inferred


def kind_of(column: pd.Series[Any], name: str) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "factor"
    inferred = _inferred(column)
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if inferred in _NUMERIC or column.isna().all():
        return "number"
    if inferred.startswith("timedelta") or inferred == "time":
        return "duration"
    if inferred.startswith("date") or inferred == "period":
        zone = getattr(column.iloc[int(column.notna().argmax())], "tzinfo", None)
        return "datetime" if zone is None else "zoned datetime"
    return "factor"


def text_holds_numbers(labels: list[str], rows: int, name: str) -> bool:
    """Whether text is cleanly written measurements. Damaged numbers and dates are an error."""
    if len(labels) <= 12 and not (len(labels) >= 5 and 2 * len(labels) > rows):
        return False
    sample = labels[:: len(labels) // 500 + 1]
    advice = 'or, if these are labels, give the column the "category" dtype.'
    dates = [label for label in sample if _LIKE_A_DATE.fullmatch(label)]
    if len(dates) >= 0.7 * len(sample):
        raise ValueError(
            f"Column {name!r} is text, but holds dates such as {dates[0]!r}. "
            f"Convert it with pandas.to_datetime, {advice}"
        )
    units = Counter(match["unit"] for label in sample if (match := _LIKE_A_NUMBER.fullmatch(label)))
    if max(units.values(), default=0) < 0.7 * len(sample):
        return False
    unreadable = np.flatnonzero(pd.to_numeric(pd.Series(labels), errors="coerce").isna())
    if len(unreadable):
        raise ValueError(
            f"Column {name!r} is text, but holds mostly numbers; {labels[unreadable[0]]!r} is not "
            f"one. Read it with the right na_values, decimal or thousands, {advice}"
        )
    # Plain digits kept as text are codes, such as postcodes.
    return not all(label.isdigit() for label in labels)


def to_numbers(column: pd.Series[Any], name: str) -> Floats:
    kind = kind_of(column, name)
    if kind not in ("number", "factor"):
        raise TypeError(f"Column {name!r} must hold numbers, not {kind}s.")
    if kind == "number" and column.dtype.kind == "O":
        return column.astype(object).mask(column.isna(), np.nan).to_numpy(float)
    if not pd.api.types.is_numeric_dtype(column.dtype):
        converted = pd.to_numeric(column.astype(object), errors="coerce")
        unreadable = np.flatnonzero(converted.isna() & (factorize(column, name)[0] >= 0))
        if len(unreadable):
            raise RowError(
                f"Column {name!r} must hold numbers, but has {column.iloc[unreadable[0]]!r} in",
                unreadable[0],
                ". Convert the column, or make such cells missing.",
            )
        column = converted
    return column.to_numpy(float, na_value=np.nan)


def to_seconds(column: pd.Series[Any], kind: Kind, name: str) -> Floats:
    """A duration's length, or the time since 1970, whatever the unit or zone."""
    if column.isna().all():
        return np.full(len(column), np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if kind_of(column, name) != kind:
        raise TypeError(
            f"Column {name!r} was fitted as a {kind}, but now has dtype {column.dtype}. "
            "Convert it as it was for training."
        )
    if kind == "duration":
        if _inferred(column) == "time":
            column = column.astype(object).map(str, na_action="ignore")
        elapsed = pd.to_timedelta(column).to_numpy()
    else:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        utc = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)
        elapsed = utc.to_numpy() - np.datetime64(0, "s")
    seconds: Floats = elapsed / np.timedelta64(1, "s")
    return seconds
