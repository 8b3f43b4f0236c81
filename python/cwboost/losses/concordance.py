"""Harrell's concordance, without a loop over pairs."""

import numpy as np

from cwboost.base.typing import Floats, Integers


def _weight_later_and_lower(
    times: Integers, ranks: Integers, weights: Floats, after: Integers, below: Integers
) -> Floats:
    """For each query, the weight of the rows with a time above `after` and a rank under `below`.

    The ranks under a number are one aligned block for each of its set bits.
    """
    span, sums = max(times.max(), after.max()) + 1, np.zeros(len(after))
    for bit in range(int(below.max()).bit_length()):
        keys = (ranks >> bit) * span + times
        order = np.argsort(keys)
        running, block = np.append(0, weights[order].cumsum()), (below >> bit) - 1
        bounds = np.searchsorted(keys[order], block * span + [after, 0 * after + span - 1], "right")
        sums += np.where(below >> bit & 1, running[bounds[1]] - running[bounds[0]], 0)
    return sums


def concordance(y: Floats, scores: Floats, weights: Floats) -> float:
    """From rows of (time, event[, entry[, stratum]]) and scores that rise with the hazard.

    An event is compared with the rows of its stratum that were at risk then and had no event at
    that time. Tied scores count half.
    """
    events = y[:, 1] > 0
    strata = y[:, 3] if y.shape[1] > 3 else np.zeros(len(y))
    pairs, ranks = np.unique(np.column_stack([strata, scores]), axis=0, return_inverse=True)
    first, end = (np.searchsorted(pairs[:, 0], strata[events], side) for side in ("left", "right"))
    below = np.concatenate([first, ranks[events], ranks[events] + 1, end])
    # At one time, events come first. Then rows leave, and enter.
    moments = np.unique(y[:, [0, 2][: y.shape[1] - 1]])
    exits = 2 * np.searchsorted(moments, y[:, 0]) + ~events
    after = np.tile(exits[events], 4)
    at_risk = _weight_later_and_lower(exits, ranks, weights, after, below)
    if y.shape[1] > 2:
        entries = 2 * np.searchsorted(moments, y[:, 2]) + 1
        at_risk -= _weight_later_and_lower(entries, ranks, weights, after, below)
    none, lower, not_higher, every = at_risk.reshape(4, -1) @ weights[events]
    if not every - none > 0:
        raise ValueError("No event can be compared with a row that outlived it.")
    return float(((lower + not_higher) / 2 - none) / (every - none))
