"""Losses for censored times."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice, listed
from cwboost.base.typing import Floats, Labels, Name
from cwboost.data.observed import Observed
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers
from cwboost.data.values import factorize
from cwboost.losses.base import LogLinkLoss, TargetColumns, TargetKind
from cwboost.losses.links import LogitLink

#: The entry of a row that is at risk from the start, at time 0 too.
_FROM_THE_START = -1.0


class SurvivalLoss(LogLinkLoss):
    """Users give (time, event) or (entry, time, event). The engine takes the entry last."""

    target_kind: ClassVar[TargetKind] = "survival"
    #: 1 if a higher score means an earlier event, and −1 if a later one.
    direction: ClassVar[int]

    @abstractmethod
    def survival(
        self, scores: Floats, times: Floats, table: Table, baseline: Floats | None, state: float
    ) -> Floats:
        """The probability of outliving each of `times`, as rows × times, from n × 1 scores."""

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        if len(columns) not in (2, 3):
            raise ValueError(
                f'{type(self).__name__} needs target=("time", "event") or '
                f'("entry", "time", "event"), not {listed(columns)}.'
            )
        *entry_name, time_name, event_name = columns
        *entry, time, event = (read_numbers(c, "target", name) for name, c in columns.items())
        problem = f"The event {event_name!r} is neither 0 nor 1"
        advice = "Put the event last, with 1 for events and 0 if censored."
        refuse_rows(~np.isin(event, (0, 1)), event, problem, advice)
        self._check(time, time_name)
        for name, values in zip(entry_name, entry, strict=True):
            refuse_rows(values < 0, values, f"The entry {name!r} is negative", "Count from 0.")
            problem = f"The time {time_name!r} is not after the entry {name!r}"
            refuse_rows(time <= values, time, problem, "Such a row was never at risk: drop it.")
        return np.column_stack([time, event, *entry])

    def _check(self, y: Floats, name: str) -> None:
        refuse_rows(y < 0, y, f"The time {name!r} is negative", "Count from 0.")

    def check_learnable(self, y: Floats, name: str) -> None:
        if not y[:, 1].any():
            raise ValueError(
                f"All {len(y):,} rows of {name!r} are censored. "
                f"{type(self).__name__} needs an event."
            )


@dataclass(frozen=True)
class LossCox(SurvivalLoss):
    """Cox's negative partial log-likelihood. The score is the log of the relative hazard.

    The target is the columns `("time", "event")`, where the event is 1 or True if it was observed
    and 0 if the time is censored; or `("entry", "time", "event")` for rows that enter late.

    Parameters
    ----------
    strata
        A column whose levels each have their own baseline hazard.
    ties
        `"breslow"` or `"efron"`: the rule for events at the same time.
    """

    name = "cox"
    scale = "log hazard"
    direction = 1
    adds_over_rows = False
    has_baseline = True
    strata: Name | None = None
    ties: str = "breslow"
    #: The strata that a fit has found, in the order of their numbers in its baseline.
    levels: tuple[str, ...] = field(default=(), repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.strata, str | int | None):
            raise TypeError(f"strata must be the name of one column, not {self.strata!r}.")
        choice("ties", self.ties, _core.Ties.__members__)
        object.__setattr__(self, "levels", tuple(self.levels))

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.cox_loss(_core.Ties[self.ties])

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.strata is None else (str(self.strata),)

    def adapted(self, table: Table, targets: TargetColumns) -> LossCox:
        if self.strata is None:
            return self
        name = table.resolve(self.strata, "strata column")
        codes, labels = factorize(table.series(name), name)
        levels = sorted({labels[code] for code in np.unique(codes[codes >= 0])})
        return replace(self, strata=name, levels=tuple(levels))

    def read_strata(self, table: Table) -> Floats:
        """Each row's stratum number. Levels that the fit did not see come after its own."""
        name = table.resolve(self.columns[0], "strata column")
        column = table.series(name)
        codes, labels = factorize(column, name)
        with table.numbered():
            refuse_rows(codes < 0, column, f"The stratum {name!r} is missing", "Fill it in.")
        numbers = {label: j for j, label in enumerate(dict.fromkeys([*self.levels, *labels]))}
        return np.array([numbers[label] for label in labels], float)[codes]

    def read_beside(self, y: Floats, table: Table) -> Floats:
        if self.strata is None:
            return y
        entry = y[:, 2] if y.shape[1] > 2 else np.full(len(y), _FROM_THE_START)
        return np.column_stack([y[:, :2], entry, self.read_strata(table)])

    def baseline(self, observed: Observed, scores: Floats) -> Floats:
        return self.engine(None, "auto").baseline(observed.engine(), scores)

    def survival(
        self, scores: Floats, times: Floats, table: Table, baseline: Floats | None, state: float
    ) -> Floats:
        assert baseline is not None
        if self.strata is None:
            log_hazards = _reached(baseline, times)
        else:
            strata = self.read_strata(table)
            problem = f"The stratum {self.strata!r} has a level that training did not"
            advice = f"There are baseline hazards for {listed(self.levels)}."
            refuse_rows(strata >= len(self.levels), table.series(*self.columns), problem, advice)
            firsts = np.searchsorted(baseline[:, 2], range(1, len(self.levels)))
            curves = np.array([_reached(part, times) for part in np.split(baseline, firsts)])
            log_hazards = curves[strata.astype(int)]
        return _extreme_value_survival(scores + log_hazards)


def _reached(baseline: Floats, times: Floats) -> Floats:
    """The log cumulative hazard at each of `times`."""
    return np.append(-np.inf, baseline[:, 1])[np.searchsorted(baseline[:, 0], times, side="right")]


def _extreme_value_survival(z: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(-np.exp(z))


@dataclass(frozen=True)
class LossAFT(SurvivalLoss):
    """The negative log-likelihood of accelerated failure times: log T = score + σz.

    The target is as for `LossCox`. exp(effect) is a ratio of times. σ is estimated, and is the
    model's `dispersion`.

    Parameters
    ----------
    family
        The distribution of T: `"weibull"`, `"lognormal"` or `"loglogistic"`.
    """

    name = "aft"
    scale = "log time"
    direction = -1
    has_dispersion = True
    family: str = "weibull"

    def __post_init__(self) -> None:
        choice("family", self.family, _core.AftFamily.__members__)

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.aft_loss(_core.AftFamily[self.family])

    def _check(self, y: Floats, name: str) -> None:
        advice = "LossAFT needs positive times; LossCox allows 0."
        refuse_rows(y <= 0, y, f"The time {name!r} is zero or negative", advice)

    def survival(
        self, scores: Floats, times: Floats, table: Table, baseline: Floats | None, state: float
    ) -> Floats:
        from scipy.special import ndtr

        z = (self.link(np.maximum(times, 0)) - scores) / state
        if self.family == "weibull":
            return _extreme_value_survival(z)
        return np.asarray(ndtr(-z)) if self.family == "lognormal" else LogitLink().inverse(-z)
