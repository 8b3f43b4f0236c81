"""The coefficient path: every step of every iteration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cwboost.base.typing import Floats, Integers
from cwboost.model.terms import Term


@dataclass(frozen=True, eq=False)
class Path:
    """Flat arrays, never changed once made. An iteration is a run of steps, each on one term."""

    #: The constant model's scores.
    start: Floats
    #: From iteration 0: the mean training risk, the loss's state, and the count of steps so far.
    risk: Floats
    state: Floats
    step_end: Integers
    #: From iteration 1: the term selected, and which of its levels.
    selected_term: Integers
    selected_first: Integers
    #: By step: its term, its first coefficient, where its values end, and the drop in risk.
    term: Integers
    first: Integers
    value_end: Integers
    drop: Floats
    #: The increments, row by row. An opaque step has a multiplier, then its parameters.
    values: Floats

    @property
    def iterations(self) -> int:
        return len(self.selected_term)

    def coefficients(self, terms: Sequence[Term], iteration: int) -> dict[int, Floats]:
        """By position in `terms`, its summed increments; if opaque, a padded row for each step."""
        steps, scores = self.step_end[iteration], len(self.start)
        used, slot = np.unique(self.term[:steps], return_inverse=True)
        lengths = np.diff(self.value_end[:steps], prepend=0)
        values = self.values[: lengths.sum()]
        sizes = np.array([terms[j].size * scores for j in used], np.int64)
        starts = np.cumsum(sizes) - sizes
        # Where each value belongs, among the coefficients of all used terms in a row.
        shift = starts[slot] + self.first[:steps] * scores - (self.value_end[:steps] - lengths)
        places = np.repeat(shift, lengths) + np.arange(len(values))
        summed = np.array([terms[j].opaque is None for j in used], bool)
        chosen = slice(None) if summed.all() else np.repeat(summed[slot], lengths)
        totals = np.bincount(places[chosen], values[chosen], minlength=sizes.sum()).astype(float)
        result = {
            int(j): totals[start : start + size].reshape(-1, scores)
            for j, start, size in zip(used, starts, sizes, strict=True)
        }
        for position in np.flatnonzero(~summed):
            own = slot == position
            filled = np.arange(lengths[own].max()) < lengths[own][:, None]
            result[int(used[position])] = rows = np.zeros(filled.shape)
            rows[filled] = values[np.repeat(own, lengths)]
        return result

    def drops(self, iteration: int, term_count: int) -> Floats:
        steps = self.step_end[iteration]
        return np.bincount(self.term[:steps], self.drop[:steps], minlength=term_count).astype(float)
