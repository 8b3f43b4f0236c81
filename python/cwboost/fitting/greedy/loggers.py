"""Loggers record a number in each iteration, and can stop training."""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice, flag, number, whole
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data, Floats
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import constant_design
from cwboost.losses.base import Loss
from cwboost.losses.links import CustomLink, IdentityLink
from cwboost.losses.lookup import as_loss
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Term

_UNITS = {"minutes": 1 / 60, "seconds": 1, "milliseconds": 1e3, "microseconds": 1e6}


@dataclass(frozen=True)
class Context:
    """The model that a logger watches."""

    outcome: Outcome
    features: Mapping[str, Feature]
    terms: Sequence[Term]
    n_jobs: int | None
    notes: Notes


class Logger(ABC):
    """The base of all loggers. One object can serve several models."""

    #: Whether its values are a risk on held-out rows.
    is_held_out_risk = False

    def check(self, outcome: Outcome) -> None:  # noqa: B027
        """Refuse a model that it cannot watch."""

    @abstractmethod
    def engine(self, context: Context) -> _core.Logger: ...


class LoggerInbagRisk(Logger):
    """The training risk.

    Parameters
    ----------
    stop
        Whether to stop training once it stalls.
    eps, patience
        A stall is `patience` iterations in a row that each improve by a share of at most `eps`.
    """

    def __init__(self, *, stop: bool = False, eps: float = 0.0, patience: int = 10) -> None:
        self.stop = flag("stop", stop)
        self.eps = number("eps", eps)
        self.patience = whole("patience", patience, 1, _core.MAX_ITERATIONS)

    def _stall(self, greater_is_better: bool = False) -> _core.Stall:
        return _core.Stall(self.patience if self.stop else 0, self.eps, greater_is_better)

    def engine(self, context: Context) -> _core.Logger:
        return _core.risk_logger(self._stall())


class LoggerOobRisk(LoggerInbagRisk):
    """The risk, or any metric, on held-out rows.

    Parameters
    ----------
    data
        Rows with the features and the target. They are weighted if they have the weights' column.
    loss
        By default the model's. One such as `"absolute"` is measured on the predicted means,
        whatever the model's link. It may also be any `metric(y, score)`, such as AUC; that gets
        classes as their positions 0, 1, …, scores on the link scale, and any `sample_weight`.
    greater_is_better
        Whether the metric should rise.
    stop, eps, patience
        As for `LoggerInbagRisk`.
    """

    def __init__(
        self,
        data: Data,
        loss: Loss | str | Callable[[Floats, Floats], float] | None = None,
        *,
        stop: bool = False,
        eps: float = 0.0,
        patience: int = 10,
        greater_is_better: bool = False,
    ) -> None:
        super().__init__(stop=stop, eps=eps, patience=patience)
        self.greater_is_better = flag("greater_is_better", greater_is_better)
        is_metric = callable(loss) and not isinstance(loss, type)
        self._metric = loss if callable(loss) and is_metric else None
        self._loss = None if loss is None or is_metric else as_loss(loss)  # type: ignore[arg-type]
        self._table = data if isinstance(data, Table) else Table(data).take()
        self.is_held_out_risk = not is_metric

    def check(self, outcome: Outcome) -> None:
        self._read(outcome)
        self._relink(outcome)

    def _read(self, outcome: Outcome) -> Observed:
        if self._loss is not None and (
            outcome.classes is None or self._loss.target_kind != "number"
        ):
            outcome = replace(outcome, loss=self._loss)
        return outcome.read(self._table)

    def _relink(self, outcome: Outcome) -> Callable[[Floats], Floats] | None:
        """From the model's scores to those that the logger's own loss takes, if they differ."""
        model, own = outcome.loss, self._loss or outcome.loss
        # A custom loss that states no response is taken to be about the other's scores.
        unstated = [one.link for one in (model, own) if isinstance(one.link, CustomLink)]
        if own.link == model.link or any(link.response is None for link in unstated):
            return None
        if (
            not isinstance(own.link, IdentityLink)
            or model.has_baseline
            or len(outcome.score_names) > 1
        ):
            raise ValueError(
                f"The logger's {type(own).__name__} cannot judge the scores of a model with "
                f"{type(model).__name__}, as their links differ. Leave it out, or pass a function."
            )
        return model.link.inverse

    def _measure(self, observed: Observed, context: Context) -> Callable[[Floats], float] | None:
        if (metric := self._metric) is None:
            return None
        y, options = observed.y[:, 0] if observed.y.shape[1] == 1 else observed.y, {}
        if len(observed.weights) and _takes_weights(metric):
            options["sample_weight"] = observed.weights
        elif len(observed.weights):
            context.notes.other.append(
                "The logger's metric has no argument sample_weight, so it ignores the weights."
            )

        def measure(scores: Floats) -> float:
            copies = {name: values.copy() for name, values in options.items()}
            value = metric(y.copy(), context.outcome.loss.present(scores), **copies)
            if np.ndim(value) or not isinstance(value, Real) or math.isnan(value):
                raise ValueError(f"The logger's metric must return one number, not {value!r}.")
            return float(value)

        return measure

    def _term_rows(self, table: Table, context: Context) -> list[_core.TermRows]:
        threads = thread_count(context.n_jobs, table.rows * len(context.terms))
        columns = read_features(table, list(context.features.values()), context.notes, threads)
        inputs = [part for term in context.terms for part in term.inputs]
        read, axes = [part.read(columns) for part in inputs], [part.axis for part in inputs]
        margins = iter(_core.locate_margins(read, axes, threads))

        def rows_of(term: Term) -> _core.TermRows:
            if term.opaque is not None:
                return _core.TermRows(term.opaque.on([columns[name] for name in term.features]))
            if not term.inputs:
                return _core.TermRows(constant_design(table.rows))
            return _core.TermRows(_core.Design(*(next(margins) for _ in term.inputs)))

        return [rows_of(term) for term in context.terms]

    def engine(self, context: Context) -> _core.Logger:
        outcome = context.outcome
        observed = self._read(outcome)
        return _core.held_out_logger(
            self._term_rows(observed.rows_of(self._table), context),
            observed.engine(),
            observed.offset,
            None if self._loss is None else self._loss.engine(outcome.classes, "fixed"),
            self._relink(outcome),
            self._measure(observed, context),
            self._stall(self.greater_is_better),
        )


def _takes_weights(metric: Callable[..., float]) -> bool:
    try:
        return "sample_weight" in inspect.signature(metric).parameters
    except ValueError:  # a built-in function may have no signature
        return False


class LoggerTime(Logger):
    """The time spent training.

    Parameters
    ----------
    unit
        `"minutes"`, `"seconds"`, `"milliseconds"` or `"microseconds"`.
    max_time
        Stop training after this many units.
    """

    def __init__(self, unit: str = "seconds", max_time: float | None = None) -> None:
        self.unit = choice("unit", unit, _UNITS)
        self.max_time = None if max_time is None else number("max_time", max_time, 0)

    def engine(self, context: Context) -> _core.Logger:
        return _core.time_logger(_UNITS[self.unit], self.max_time or math.inf)


class LoggerIteration(Logger):
    """The iteration. It stops training at `max_iterations`."""

    def __init__(self, max_iterations: int) -> None:
        self.max_iterations = whole("max_iterations", max_iterations, 0, _core.MAX_ITERATIONS)

    def engine(self, context: Context) -> _core.Logger:
        return _core.iteration_logger(self.max_iterations)
