"""Checks on arguments, with errors that name the argument and its value."""

import contextlib
import difflib
import inspect
import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextvars import ContextVar
from numbers import Integral, Real
from pathlib import Path

import numpy as np


class DataWarning(UserWarning):
    """Something in the data was handled in a way that you should know of."""


_gathered: ContextVar[list[str] | None] = ContextVar("gathered", default=None)


def warn(notes: Sequence[str]) -> None:
    """Give one warning with all the notes, attributed to the first caller outside the package."""
    if not notes:
        return
    if (gathered := _gathered.get()) is not None:
        gathered.extend(notes)
        return
    ours = str(Path(__file__).parents[1]), contextlib.__file__
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(" ".join(notes), DataWarning, stacklevel=level)


@contextlib.contextmanager
def gathered_notes() -> Iterator[list[str]]:
    """Yield a list that receives the notes of all that runs inside, in place of warnings."""
    notes: list[str] = []
    token = _gathered.set(notes)
    try:
        yield notes
    finally:
        _gathered.reset(token)


def listed(items: Iterable[object], most: int = 10) -> str:
    shown = [repr(item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, value: object, known: Collection[str]) -> ValueError:
    folded = {name.strip().casefold(): name for name in known}
    near = difflib.get_close_matches(str(value).strip().casefold(), folded)
    if near:
        hint = f"Did you mean {listed(folded[name] for name in near)}?"
    else:
        hint = f"Choose from {listed(known)}."
    return ValueError(f"Unknown {what} {value!r}. {hint}")


def choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise unknown(name, value, options)
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def whole(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not low <= int(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")
    return int(value)


def number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    closed: bool = False,
) -> float:
    """A finite number between the bounds, which it may equal only if `closed`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    result = float(value)
    if not (math.isfinite(result) and (low <= result <= high if closed else low < result < high)):
        above, below = ("at least", "at most") if closed else ("above", "below")
        limits = {above: low, below: high}
        bounds = [f"{word} {limit:g}" for word, limit in limits.items() if math.isfinite(limit)]
        raise ValueError(f"{name} must be {' and '.join(bounds) or 'finite'}, not {value}.")
    return result


def unique_name(name: str, taken: set[str]) -> str:
    """Take `name`, or if it is taken already, the name with a number."""
    result, count = name, 1
    while result in taken:
        count += 1
        result = f"{name}_{count}"
    taken.add(result)
    return result
