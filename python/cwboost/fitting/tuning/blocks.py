"""Blocks of coefficients, and effects that a stage builds on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cwboost.base.typing import Floats, Integers
from cwboost.model.terms import Input

#: The inputs of a term: none for the intercept, one for a main effect, two for a pair.
Block = tuple[Input, ...]


def block_starts(blocks: Sequence[Block]) -> Integers:
    """Where each block's coefficients start when stacked, and then their total."""
    return np.cumsum([0, *(math.prod([part.axis.size for part in block]) for block in blocks)])


@dataclass(frozen=True, eq=False)
class Fixed:
    """Effects that stay as they are while a stage adds to them."""

    blocks: Sequence[Block]
    #: Stacked by block, with each fold's scores side by side.
    coefficients: Floats
