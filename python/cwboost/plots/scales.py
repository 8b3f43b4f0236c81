"""Where a feature's values go on an axis."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from cwboost.base.typing import Floats, Integers
from cwboost.explaining.grids import Grid
from cwboost.explaining.labels import value_texts
from cwboost.plots.canvas import FAINT, label, name_ticks

MOST_LEVELS = 25
_MOST_NAMED_GRADES = 16
#: The room for a value that stands apart, as a share of the curve's width.
_SLOT = 0.12
_DAY, _YEAR = 86_400, 31_556_952
_TIME_UNITS = {"days": _DAY, "hours": 3600, "minutes": 60, "seconds": 1}
#: Further from 1970, times are shown as numbers of years, since calendars end in 9999.
_CALENDAR_REACH = 1000 * _YEAR


class Scale:
    """A grid along an axis. Far values are drawn nearer, and codes and gaps apart on the right."""

    def __init__(self, grid: Grid, values: Floats) -> None:
        self.grid, self._title = grid, grid.feature.name
        feature, count = grid.feature, len(grid.points)
        #: Which points are drawn, where, and how many of them are in a row before those apart.
        self.shown: Integers = np.arange(count)
        self.joined = grid.curve_size if not feature.is_factor or feature.ordered else count
        if feature.is_factor:
            self._choose_levels(values)
            self.x = np.arange(len(self.shown), dtype=float)
            return
        low, high = grid.body
        self._unit, self._zero, self._is_date = self._units(max(abs(low), abs(high)))
        self._slot = _SLOT * ((high - low) or self._unit)
        below, above = grid.far[grid.far < low], grid.far[grid.far > high]
        self._marks = np.concatenate([below, [low, high], above])
        self._near = np.append(
            low - self._slot * np.arange(len(below), -1, -1),
            high + self._slot * np.arange(len(above) + 1),
        )
        apart = self._near[-1] + self._slot * np.arange(1, count - self.joined + 1)
        self.x = np.append(self.place(grid.points[: self.joined]), apart / self._unit + self._zero)

    def _choose_levels(self, values: Floats) -> None:
        """Of many levels in no order, those of the largest effects."""
        count = len(values)
        if count > MOST_LEVELS and not self.grid.feature.ordered:
            flat = values.reshape(count, -1)
            largest = np.argsort(-np.abs(flat).max(axis=1), kind="stable")[:MOST_LEVELS]
            self.shown = largest[np.argsort(-flat[largest].mean(axis=1), kind="stable")]
            self._title += f" ({MOST_LEVELS} of {count:,} levels)"
            self.joined = MOST_LEVELS

    def _units(self, reach: float) -> tuple[float, float, bool]:
        """The size and origin of the axis's unit, and whether it is a calendar's."""
        kind = self.grid.feature.kind
        if kind == "number":
            return 1, 0, False
        if kind == "duration":
            unit = next((one for one, size in _TIME_UNITS.items() if reach >= 3 * size), "seconds")
            self._title += f" ({unit})"
            return _TIME_UNITS[unit], 0, False
        if reach > _CALENDAR_REACH:
            self._title += " (year)"
            return _YEAR, 1970, False
        self._title += " (UTC)" * (kind == "zoned datetime")
        return _DAY, dates.date2num(np.datetime64(0, "s")), True  # type: ignore[no-untyped-call]

    def place(self, values: Floats) -> Floats:
        """Where numbers on the curve go."""
        near = np.interp(values, self._marks, self._near) if len(self.grid.far) else values
        return np.asarray(near / self._unit + self._zero)

    def edges(self) -> list[tuple[slice, Floats]]:
        """Runs of the shown points, each with the edges of its cells."""
        x = self.x[: self.joined]
        if self.grid.feature.is_factor:
            return [(slice(None), np.arange(-0.5, len(self.x), dtype=float))]
        half = 0.3 * self._slot / self._unit
        inner = x[1:] if self.grid.stepped else (x[1:] + x[:-1]) / 2
        outline = np.concatenate([x[:1], inner, x[-1:]], dtype=float)
        runs: list[tuple[slice, Floats]] = [(slice(len(x)), outline)] if len(x) > 1 else []
        single = range(self.joined if len(x) > 1 else 0, len(self.x))
        return runs + [(slice(j, j + 1), self.x[j] + np.array([-half, half])) for j in single]

    def dress(self, axis: Axis) -> None:
        """Set the axis's label and ticks."""
        label(axis, self._title)
        across = axis is axis.axes.xaxis
        if self.grid.feature.is_factor:
            self._name_levels(axis, across)
            return
        corners, body = self.grid.corners, self.place(np.array(self.grid.body))
        locator: Any = MaxNLocator("auto", steps=[1, 2, 5, 10], integer=_are_whole(corners))
        if self._is_date:
            locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        apart = self.grid.points[self.joined :]
        if not len(named := np.append(self.grid.far, apart)):
            return
        # Beyond the body the axis has no scale, so it has no numbers but the values drawn there.
        low, high = locator.nonsingular(*body)
        axis.set_view_interval(low, high, ignore=True)
        ticks, slack = np.asarray(locator()), 0.02 * np.ptp(body)
        axis.set_ticks(ticks[(ticks >= body[0] - slack) & (ticks <= body[1] + slack)])
        texts = [
            value_texts(self.grid.feature, np.array([value]), 4)[0].strip("()").split(" ")[0]
            for value in named
        ]
        places = np.append(self.place(self.grid.far), self.x[self.joined :])
        if across:
            axis.set_tick_params("minor", labeltop=True, labelbottom=False)
        crowded = across and np.diff(places).min(initial=np.inf) < 1.5 * self._slot / self._unit
        names = [text.replace("-", "−", text.startswith("-")) for text in texts]
        name_ticks(axis, names, places, minor=True, fontsize="small", rotation=45 * crowded)
        axis.grid(True, "minor", color=FAINT, linestyle=":", linewidth=0.8)
        axis.axes.autoscale_view()

    def _name_levels(self, axis: Axis, across: bool) -> None:
        names = self.grid.labels[self.shown].tolist()
        step = -(-len(names) // _MOST_NAMED_GRADES) if self.grid.feature.ordered else 1
        places = [*range(0, self.joined, step), *range(self.joined, len(names))]
        names = [names[j] for j in places]
        slanted = across and len(names) * max(len(str(name)) + 1 for name in names) > 40
        size = "x-small" if len(names) > 16 else "small" if slanted or len(names) > 10 else None
        style = (
            {"rotation": 45 if len(names) <= 10 else 70, "ha": "right", "rotation_mode": "anchor"}
            if slanted
            else {}
        )
        name_ticks(
            axis,
            names,
            places,
            24 if across else 40,
            fontsize=size,
            **style,
        )


def _are_whole(values: Floats) -> bool:
    return bool(len(values) and (values == values.round()).all())
