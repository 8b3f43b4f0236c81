"""Bounds on the targets, and a total that they add up to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cwboost.api.multitarget.arguments import Mask, by_target
from cwboost.base.checks import number
from cwboost.base.typing import Floats

#: The typical training row may miss the total by this share of its cells' size.
TOTAL_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Constraints:
    #: By target; infinite where there is no bound.
    lower: Floats
    upper: Floats
    total: float | None = None
    #: How much each target gives way to meet the total. By default, in proportion to its value.
    give: Floats | None = None

    def within(self, ranges: Sequence[tuple[float, float]]) -> Constraints:
        """Narrowed to the range that each target's loss allows."""
        lowest, highest = np.array(ranges, float).T.clip(self.lower, self.upper)
        return replace(self, lower=lowest, upper=highest)

    def reach(self, values: Floats, fixed: Mask) -> tuple[Floats, Floats]:
        """Each cell's lowest and highest value, given the bounds and the total."""
        lower, upper = (np.where(fixed, values, end) for end in (self.lower, self.upper))
        if self.total is None:
            return lower, upper

        def left_by_others(ends: Floats, far: float) -> Floats:
            finite = np.nan_to_num(ends, posinf=0, neginf=0)
            unbounded = np.isinf(ends).sum(axis=1, keepdims=True) > np.isinf(ends)
            left = self.total - finite.sum(axis=1, keepdims=True) + finite
            return np.where(unbounded, far, left).clip(lower, upper)

        return left_by_others(upper, -np.inf), left_by_others(lower, np.inf)

    def notes_on(self, values: Floats) -> list[str]:
        """Of the rows whose known cells keep them from the total."""
        if self.total is None:
            return []
        sizes = np.abs(values).sum(axis=1)
        count = np.sum(np.abs(values.sum(axis=1) - self.total) > TOTAL_TOLERANCE * sizes)
        return [f"The known targets keep {count} rows from total={self.total:g}."] * bool(count)

    def apply(self, values: Floats, fixed: Mask, total: Floats | None = None) -> Floats:
        """The nearest rows within the bounds that have the total, or each row's own `total`.

        `fixed` cells stay as they are. If they put the total out of reach, the bounds win.
        """
        if self.total is None:
            return np.where(fixed, values, values.clip(self.lower, self.upper))
        totals = np.asarray(self.total if total is None else total)[..., None]
        give = np.abs(values) if self.give is None else self.give
        # Even targets that never err must give way once all others are fixed.
        give = give + 1e-12 * np.max(give, axis=-1, keepdims=True) + 1e-200
        while True:  # each pass fixes, at their bound, the cells on the side that oversteps more
            shares = give * ~fixed
            shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
            moved = values + shares * (totals - values.sum(axis=-1, keepdims=True))
            inside: Floats = np.where(fixed, moved, moved.clip(self.lower, self.upper))
            excess = moved - inside
            stuck = (np.abs(excess) > 0) & (excess * excess.sum(axis=-1, keepdims=True) >= 0)
            if not stuck.any():
                return inside
            values, fixed = np.where(stuck, inside, values), fixed | stuck


def _read_pair(name: str, pair: Any) -> tuple[float, float]:
    if isinstance(pair, str) or not np.iterable(pair) or len(ends := list(pair)) != 2:
        raise TypeError(f"{name} must be a pair such as (0, None), not {pair!r:.80}.")
    low, high = (
        far if end is None or end == far else number(f"An end of {name}", end)
        for end, far in zip(ends, (-np.inf, np.inf), strict=True)
    )
    if low > high:
        raise ValueError(f"{name} must have its lower end first, not {pair!r}.")
    return low, high


def read_constraints(
    bounds: Any, total: Any, targets: Sequence[str], Y: Floats | None = None
) -> Constraints:
    """The user's arguments. A total that the training targets `Y` do not have is refused."""
    pairs = [(-np.inf, np.inf) if bounds is None else bounds] * len(targets)
    if isinstance(bounds, Mapping):
        given = by_target("bounds", bounds, targets)
        pairs = [_read_pair(f"bounds[{t!r}]", given.get(t, (None, None))) for t in targets]
    lower, upper = np.array([_read_pair("bounds", pair) for pair in pairs]).T
    if total is None:
        return Constraints(lower, upper)
    total = number("total", total)
    if (
        not lower.sum() <= total <= upper.sum()
        and not np.isclose(total, [lower.sum(), upper.sum()]).any()
    ):
        raise ValueError(
            f"total={total:g} is out of reach: the bounds allow {lower.sum():g} to {upper.sum():g}."
        )
    if Y is not None and len(whole := Y[~np.isnan(Y).any(axis=1)]):
        typical = np.median(whole.sum(axis=1))
        if abs(typical - total) > TOTAL_TOLERANCE * np.abs(whole).sum(axis=1).mean():
            raise ValueError(f"total={total:g}, but a typical row of Y adds up to {typical:.4g}.")
    return Constraints(lower, upper, total)
