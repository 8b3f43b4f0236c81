"""The loss for censored times."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Labels
from cwboost.data.observed import Observed
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers
from cwboost.losses.base import LogLinkLoss, TargetColumns


class SurvivalLoss(LogLinkLoss):
    @abstractmethod
    def survival(
        self, scores: Floats, times: Floats, table: Table, baseline: Floats | None, state: float
    ) -> Floats:
        """The probability of outliving each of `times`, as rows × times, from n × 1 scores."""


@dataclass(frozen=True)
class LossCox(SurvivalLoss):
    """Cox's negative partial log-likelihood, with Breslow's rule for ties.

    The target is a pair of columns, `("time", "event")`, where the event is 1 or True if it was
    observed and 0 if the time is censored. The score is the log of the relative hazard.
    """

    name = "cox"
    scale = "log hazard"
    target_kind = "survival"
    adds_over_rows = False
    has_baseline = True

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.cox_loss()

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        if len(columns) != 2:
            raise ValueError(f'LossCox needs target=("time", "event"), not {listed(columns)}.')
        time_name, event_name = columns
        time, event = (read_numbers(column, "target", name) for name, column in columns.items())
        refuse_rows(time < 0, time, f"The time {time_name!r} is negative", "Count from entry.")
        problem = f"The event {event_name!r} is neither 0 nor 1"
        refuse_rows(~np.isin(event, (0, 1)), event, problem, "Use 1 for events and 0 if censored.")
        return np.column_stack([time, event])

    def baseline(self, observed: Observed, scores: Floats) -> Floats:
        return _core.baseline_hazard(observed.engine(), scores[:, 0])

    def survival(
        self, scores: Floats, times: Floats, table: Table, baseline: Floats | None, state: float
    ) -> Floats:
        assert baseline is not None
        event_times, log_hazard = baseline.T
        reached = np.append(-np.inf, log_hazard)[np.searchsorted(event_times, times, side="right")]
        with np.errstate(over="ignore"):
            survival: Floats = np.exp(-np.exp(scores + reached))
        return survival

    def check_learnable(self, y: Floats, name: str) -> None:
        if not y[:, 1].any():
            raise ValueError(f"Every time in {name!r} is censored. LossCox needs an event.")
