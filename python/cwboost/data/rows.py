"""Errors that point at a row."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


class RowError(ValueError):
    """`RowError(before, row, after)`. A table of some of the user's rows corrects the number."""

    def __str__(self) -> str:
        return "{} row {}{}".format(*self.args)


def refuse_rows(bad: NDArray[np.bool_], values: Any, problem: str, advice: str) -> None:
    if bad.any():
        first = int(bad.argmax())
        raise RowError(
            f"{problem} in {bad.sum()} of {len(bad)} rows, first in",
            first,
            f" ({np.asarray(values)[first]}). {advice}",
        )


def refuse_infinity(name: str, values: NDArray[Any]) -> None:
    if (infinite := np.isinf(values)).any():
        raise RowError(
            f"Column {name!r} holds infinity, first in",
            int(infinite.argmax()),
            ". Replace it with a number, or with NaN for missing.",
        )
