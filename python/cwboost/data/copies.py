"""Copies of rows. In different folds they reward memorising, so they must be held out together.

On a coarse table, rows are equal by chance and are separate observations. So a row is a copy only
if independent columns would hardly ever repeat it, and such rows nearly always share their target.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Notes
from cwboost.data.observed import Observed

#: A row is suspect if chance would give it less than this share of the repeats that it has.
CHANCE_REPEATS = 0.01
#: Copies are looked for if this share of the rows is suspect,
LEAST_SUSPECT = 0.05
#: and rows with equal features differ in their target at most this much as often as any two rows.
MOST_DISAGREEMENT = 0.1

Hashes: TypeAlias = NDArray[np.uint64]


def row_hashes(columns: Iterable[Floats], start: Hashes | None = None) -> Hashes:
    """64 bits that equal rows share. Among a million rows, others do so in one table of 10⁷."""
    hashes: Any = np.uint64(1) if start is None else start
    for column in columns:
        hashes = pd.util.hash_array(hashes + (column + 0.0).view(np.uint64))  # −0 is 0
    return hashes  # type: ignore[no-any-return]


def _repeats(values: NDArray[Any]) -> Integers:
    """For each row, how many rows have its value."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return np.bincount(codes)[codes]


def _whole_rows(inputs: list[Floats], targets: Hashes) -> Hashes | None:
    """The rows' hashes, or None as soon as the first columns show that too few rows repeat."""
    # Two rows that are equal make one tie.
    fewest_ties = LEAST_SUSPECT * (1 - MOST_DISAGREEMENT) * len(targets) / 2
    hashes, done = targets, 0
    while done < len(inputs):
        step = inputs[done : 4 * done + 1]
        hashes, done = row_hashes(step, hashes), done + len(step)
        ordered = np.sort(hashes)
        if np.count_nonzero(ordered[1:] == ordered[:-1]) < fewest_ties:
            return None
    return hashes


def find_copies(
    columns: Mapping[str, Floats], observed: Observed, notes: Notes, drawn_from: int | None = None
) -> Integers | None:
    """A code for each observed row, which copies share; or None if there are hardly any.

    Codes rise from 0 in the order of their first rows. `columns` hold the observed rows. If
    these are a sample, with all twins of each, `drawn_from` is the number of all rows.
    """
    inputs, rows = list(columns.values()), len(observed.y)
    inputs += [observed.offset] * bool(len(observed.offset))
    targets = row_hashes(observed.y.T)
    if not inputs or (whole := _whole_rows(inputs, targets)) is None:
        return None
    twins, target_share = _repeats(row_hashes(inputs)), _repeats(targets) / rows
    by_chance = (drawn_from or rows) * target_share
    for column in inputs:
        by_chance *= _repeats(column) / rows
    suspect = (twins > 1) & (by_chance < CHANCE_REPEATS * twins)
    disagreement = (twins - _repeats(whole))[suspect] / (twins[suspect] - 1)
    if (
        suspect.mean() < LEAST_SUSPECT
        or disagreement.sum() > MOST_DISAGREEMENT * (1 - target_share[suspect]).sum()
    ):
        return None
    codes = pd.factorize(np.where(suspect, pd.factorize(whole)[0], -1 - np.arange(rows)))[0]
    notes.other.append(
        f"{1 - (codes.max() + 1) / rows:.0%} of the rows are copies of others, and are held out "
        "with them. If they are separate observations, pass groups or a splitter as cv."
    )
    return codes


def within(copies: Integers, marks: Iterable[NDArray[Any]]) -> Integers:
    """The codes of the copies that agree in each of `marks` too."""
    return pd.factorize(row_hashes(mark.astype(float) for mark in (copies, *marks)))[0]


def merge_copies(observed: Observed, copies: Integers) -> tuple[Observed, Integers]:
    """Each set of copies as its first row, with their summed weight; and those rows' positions."""
    first = np.unique(copies, return_index=True)[1]
    offset = observed.offset[first] if len(observed.offset) else observed.offset
    weights = np.bincount(copies, observed.all_weights).astype(float)
    kept = first if observed.kept is None else observed.kept[first]
    return Observed(observed.y[first], weights, offset, kept), first
