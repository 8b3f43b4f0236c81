"""The coefficient path: every step of every iteration."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.model.terms import Term


class Iteration(NamedTuple):
    """The risk and the loss's state after an iteration, and by term what it changed."""

    risk: float
    state: float
    selected_term: int
    increments: Mapping[int, Floats]
    drops: Mapping[int, float]


def with_fits(terms: Sequence[Term], path: _core.Path) -> tuple[Term, ...]:
    """The terms, of which the opaque ones hold the functions that the engine's path gave them."""
    fits = _core.opaque_fits(path)
    return tuple(replace(t, fits=tuple(fits[j])) if j in fits else t for j, t in enumerate(terms))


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
    #: The increments, row by row.
    values: Floats

    @classmethod
    def of(cls, start: Floats, iterations: Iterable[Iteration]) -> Path:
        """From iteration 0 on."""
        records = [
            (
                [(j, values, one.drops[j]) for j, values in one.increments.items()],
                one.selected_term,
                one.risk,
                one.state,
            )
            for one in iterations
        ]
        return cls(**_core.write_path(start, records).arrays())

    @property
    def iterations(self) -> int:
        return len(self.selected_term)

    def coefficients(self, terms: Sequence[Term], iteration: int) -> dict[int, Floats]:
        """By position in `terms`, its summed increments."""
        steps, scores = self.step_end[iteration], len(self.start)
        if steps == 0:
            return {}
        used, slot = np.unique(self.term[:steps], return_inverse=True)
        lengths = np.diff(self.value_end[:steps], prepend=0)
        values = self.values[: lengths.sum()]
        sizes = np.array([terms[j].size * scores for j in used], np.int64)
        starts = np.cumsum(sizes) - sizes
        # Where each value belongs, among the coefficients of all used terms in a row.
        shift = starts[slot] + self.first[:steps] * scores - (self.value_end[:steps] - lengths)
        places = np.repeat(shift, lengths) + np.arange(len(values))
        totals = np.bincount(places, values, minlength=sizes.sum()).astype(float)
        return {
            int(j): totals[start : start + size].reshape(-1, scores)
            for j, start, size in zip(used, starts, sizes, strict=True)
        }

    def drops(self, iteration: int, term_count: int) -> Floats:
        steps = self.step_end[iteration]
        return np.bincount(self.term[:steps], self.drop[:steps], minlength=term_count).astype(float)
