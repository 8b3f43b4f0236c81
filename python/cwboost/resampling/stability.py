"""Stability selection by complementary pairs, after Shah and Samworth (2013)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import choice, number, warn, whole
from cwboost.base.typing import Floats, Integers
from cwboost.fitting.greedy.training import Training
from cwboost.model.history import Snapshot
from cwboost.resampling.cross_validation import iterations_for
from cwboost.resampling.refits import MAX_RESAMPLES, Draw, Population, own_stream, refit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A subsample that has not found `q` features in this many full steps has no more to find.
_FULL_STEPS = 100


@dataclass(frozen=True, eq=False)
class StabilitySelection:
    """The result of `Compboost.stability_selection`."""

    #: By feature or pair, largest first, the share of subsamples that selected it.
    frequency: pd.Series[float] = field(repr=False)
    #: Those whose frequency reaches `cutoff`.
    selected: list[str]
    cutoff: float
    #: The bound on the expected number of false selections, at that cutoff.
    pfer: float

    def plot(self, num_feat: int = 20, ax: Axes | None = None) -> Axes:
        """Draw the leading frequencies against the cutoff."""
        from cwboost.plots.resampling import plot_frequency

        return plot_frequency(self.frequency, self.cutoff, num_feat, ax)


def error_bounds(q: int, candidates: int, pairs: int, assumption: str) -> tuple[Floats, Floats]:
    """The frequencies above a half, and the bound on false selections with each as the cutoff."""
    cutoffs = np.arange(pairs + 1, 2 * pairs + 1) / (2 * pairs)
    factors = 1 / (2 * cutoffs - 1)
    if assumption == "unimodal":
        share, tick = q / candidates, 1 / (2 * pairs)
        low = 1 / (2 * (2 * cutoffs - 1 - tick))
        sharper = np.where(cutoffs <= 0.75, low, 4 * (1 - cutoffs + tick) / (1 + 2 * tick))
        holds = cutoffs > 0.5 + max(tick, min(share**2, tick + 0.75 * share**2)) + 1e-12
        factors = np.where(holds & (share <= 3**-0.5), sharper, factors)
    return cutoffs, factors * q**2 / candidates


def _halves(population: Population, pairs: int, random_state: Any) -> Iterator[Draw]:
    rng, counts = own_stream(random_state), population.counts
    method: Any = "count" if population.size <= 10 * len(counts) else "marginals"
    for _ in range(pairs):
        first = rng.multivariate_hypergeometric(counts, population.size // 2, method=method)
        second = rng.multivariate_hypergeometric(
            counts - first, population.size // 2, method=method
        )
        yield population.draw(first)
        yield population.draw(second)


def stability_selection(
    training: Training,
    fit: Snapshot,
    q: int,
    pfer: float,
    pairs: int,
    assumption: str,
    groups: Any,
    counts: bool,
    random_state: Any,
) -> StabilitySelection:
    optional = {
        name: kept
        for name, positions in fit.model.terms_by_group.items()
        if (kept := [j for j in positions if not training.bound[j].mandatory])
    }
    if whole("q", q, 1) >= len(optional):
        raise ValueError(f"q must be below the {len(optional)} features that compete, not {q}.")
    pfer, pairs = number("pfer", pfer, 0), whole("n_pairs", pairs, 1, MAX_RESAMPLES // 2)
    choice("assumption", assumption, ("none", "unimodal"))
    group_of_term = np.full(len(fit.model.terms), -1)
    for group, positions in enumerate(optional.values()):
        group_of_term[positions] = group

    def first_selected(_: Draw, path: _core.Path, __: Floats) -> Integers:
        steps = path.arrays()
        chosen = group_of_term[steps["term"][steps["drop"] != 0]]
        return np.asarray(pd.unique(chosen[chosen >= 0])[:q])

    # The engine counts terms. So many of them cannot belong to fewer than q features.
    sizes = sorted(len(positions) for positions in optional.values())
    enough = sum(sizes[len(sizes) - (q - 1) :]) + 1
    iterations = max(fit.iteration, iterations_for(training, _FULL_STEPS))
    halves = _halves(Population.of(training, groups, counts), pairs, random_state)
    chosen = refit(training, fit, halves, 2 * pairs, first_selected, iterations, enough)
    shares = np.bincount(np.concatenate(chosen), minlength=len(optional)) / (2 * pairs)
    frequency = pd.Series(shares, pd.Index(optional, name="feature"), name="frequency")
    frequency = frequency.sort_values(ascending=False, kind="stable")

    cutoffs, bounds = error_bounds(q, len(optional), pairs, assumption)
    meeting = np.flatnonzero(bounds <= pfer * (1 + 1e-12))
    at = meeting[0] if len(meeting) else -1
    if not len(meeting):
        bound = f"With q={q} of {len(optional)} features, even the cutoff 1 bounds false selections"
        warn([f"{bound} only by {bounds[at]:.3g}, not by pfer={pfer:g}. Lower q."])
    selected = frequency.index[frequency >= cutoffs[at]].tolist()
    return StabilitySelection(frequency, selected, float(cutoffs[at]), float(bounds[at]))
