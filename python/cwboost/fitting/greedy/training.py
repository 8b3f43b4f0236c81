"""The training rows of a `Compboost`, and the engine's booster on them."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cwboost import _core
from cwboost.base.checks import listed, unique_name, warn
from cwboost.base.runtime import cells_of, progress, thread_count
from cwboost.base.typing import Floats, Integers
from cwboost.data.copies import find_copies
from cwboost.data.features import Feature, Notes
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import TrainingFeatures, constant_design
from cwboost.data.vetting import empty_rows
from cwboost.fitting.greedy.loggers import Context, Logger
from cwboost.fitting.greedy.optimizers import Optimizer
from cwboost.learners.base import Baselearner, Plan
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import History, Snapshot, along
from cwboost.model.outcome import Outcome
from cwboost.model.path import Path, with_fits
from cwboost.model.terms import Term


@dataclass(frozen=True)
class Settings:
    learning_rate: float
    step: str
    optimizer: Optimizer
    n_jobs: int | None

    def engine(self) -> _core.BoostOptions:
        momentum, patience = (getattr(self.optimizer, name, 0) for name in ("momentum", "patience"))
        return _core.BoostOptions(self.learning_rate, _core.StepRule[self.step], momentum, patience)


class Training:
    def __init__(
        self, table: Table, outcome: Outcome, observed: Observed, settings: Settings
    ) -> None:
        self.outcome, self.observed, self.settings = outcome, observed, settings
        self.table_rows = table.rows
        #: The raw columns, until training starts.
        self.data: TrainingFeatures | None = TrainingFeatures(
            observed.rows_of(table), observed.weights, settings.n_jobs
        )
        #: The positions and the table of rows of weight 0, which are only ever predicted.
        self.weightless: tuple[Integers, Table] | None = None
        if observed.kept is not None:
            dropped = ~np.isin(np.arange(table.rows), observed.kept)
            rows = np.setdiff1d(np.flatnonzero(dropped), empty_rows(table, dropped))
            self.weightless = rows, table.take(rows)
        #: If a quick start has held rows out, which rows of the user's table are left.
        self.retained: NDArray[np.bool_] | None = None
        self.roles = {
            outcome.offset: "offset",
            outcome.weights: "weight",
            outcome.exposure: "exposure",
        }
        self.roles.update(dict.fromkeys(outcome.loss.columns, "stratum"))
        self.roles.update(dict.fromkeys(outcome.target, "target"))
        self.array_widths = self._array_widths(table)
        self.features: dict[str, Feature] = {}
        self.terms: list[Term] = []
        self.bound: list[Plan] = []
        self.loggers: dict[str, Logger] = {}
        #: A quick start's logger has done its work once it has chosen the iteration.
        self.loggers_may_stop = True
        self._copies: tuple[Integers | None, Notes] = None, Notes()
        #: Whether base-learners were asked for. With no usable feature, the constant is trained.
        self.ready = False
        self._with_intercept = False
        self._added: set[tuple[tuple[str, ...], str]] = set()
        self._names: set[str] = set()
        self._forget_engine()

    def _forget_engine(self) -> None:
        self._booster: _core.Booster | None = None
        self._logs: dict[str, _core.Logger] = {}
        self._lock = threading.Lock()
        #: Held while iteration 0 is fitted, which a mere reader may be the first to need.
        self.starting = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        transient = ("_booster", "_logs", "_lock", "starting")
        return {name: value for name, value in vars(self).items() if name not in transient}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_engine()

    def _array_widths(self, table: Table) -> tuple[int, ...]:
        """New arrays may leave off trailing targets and weights; other gaps shift columns."""
        names, widths = table.names, table.array_widths
        while widths and names and self.roles.get(names.pop()) in ("target", "weight"):
            widths += (len(names),)
        return widths

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError(
                "This model is already being trained, by another thread or a callback."
            )
        try:
            yield
        finally:
            self._lock.release()

    @property
    def mandatory(self) -> list[bool]:
        return [plan.mandatory for plan in self.bound]

    @property
    def threads(self) -> int:
        return thread_count(self.settings.n_jobs, cells_of(len(self.observed.y), len(self.terms)))

    def open_data(self, what: str) -> TrainingFeatures:
        if self.data is None:
            raise ValueError(f"{what} must be added before training. Make a new Compboost.")
        return self.data

    def copies(self, notes: Notes) -> Integers | None:
        """A code for each row, which its copies share; or None if there are hardly any."""
        if self.data is not None:
            found = Notes()
            self._copies = find_copies(self.data.columns, self.observed, found), found
        notes.other += self._copies[1].other
        return self._copies[0]

    def add(
        self,
        groups: Sequence[tuple[str, ...]],
        id: str,
        learner: Baselearner,
        mandatory: bool,
        notes: Notes,
    ) -> None:
        """Add `learner` once for each group of features that can have an effect."""
        data = self.open_data("Base-learners")
        others = [data.table.resolve(name, "feature") for name in learner.other_features]
        names = list(dict.fromkeys([*(name for group in groups for name in group), *others]))
        for name in self.roles.keys() & names:
            raise ValueError(f"{name!r} is the {self.roles[name]}, so it cannot be a feature.")
        for group in groups:
            if (group, id) in self._added:
                raise ValueError(f"{listed(group)} already has a base-learner with the id {id!r}.")
        usable = set(data.usable(names, notes))
        enough = usable.issuperset if learner.needs_every_feature else usable.intersection
        live = list(filter(enough, groups)) if usable.issuperset(others) else []
        for group, plan in zip(live, learner.plan(data, live), strict=True):
            plan.mandatory = mandatory
            self._append(plan, "_".join(group), id, data)
        self._added.update((group, id) for group in groups)
        self.ready, self._booster = True, None

    def _append(self, plan: Plan, stem: str, id: str, data: TrainingFeatures) -> None:
        levels: tuple[str, ...] = ()
        if plan.spec.by_level:
            labels = data.features[plan.features[0]].level_names
            levels = tuple(unique_name(f"{stem}_{label}_{id}", self._names) for label in labels)
            if plan.mandatory:
                plan.spec = _core.LearnerSpec()  # all levels in each iteration, not the best one
        term = Term(
            unique_name(f"{stem}_{id}", self._names), plan.kind, plan.inputs, levels, plan.opaque
        )
        for name in term.features:
            self.features[name] = data.features[name]
        self.terms.append(term)
        self.bound.append(plan)

    def add_logger(self, name: str, logger: Logger) -> None:
        self.open_data("Loggers")
        logger.check(self.outcome)
        self.loggers[name] = logger
        self._booster = None

    def _lacks_intercept(self) -> bool:
        """Whether there are mandatory designs, none of which fits a constant in full."""
        weights = self.observed.all_weights
        designs = [
            (plan.design, plan.spec)
            for plan in self.bound
            if plan.mandatory and plan.design is not None
        ]
        return bool(designs) and not any(
            np.allclose(design.times(spec.fit(design.gram(weights), design.project(weights))), 1)
            for design, spec in designs
            if not spec.pooled
        )

    def _all_terms(self) -> tuple[Term, ...]:
        return (*self.terms, *[Term("intercept", "intercept")] * self._with_intercept)

    def booster(self, reached: Snapshot | None) -> _core.Booster:
        """The engine's booster, at the end of the path `reached`.

        One that was pickled or broken off in mid-iteration is trained again: that is deterministic,
        so it arrives at the same bits.
        """
        if self._booster is not None and self._booster.intact:
            return self._booster
        loss = self.outcome.loss.engine(self.outcome.classes, self.settings.step)
        terms = [plan.engine_term() for plan in self.bound]
        self._with_intercept = not terms or (loss.has_intercept and self._lacks_intercept())
        if self._with_intercept:
            constant = _core.TermRows(constant_design(len(self.observed.y)))
            terms.append(_core.Term(constant, _core.LearnerSpec(), any(self.mandatory)))
        observed = self.observed
        problem = _core.Problem(
            terms, loss, observed.engine(), observed.offset, self.settings.engine()
        )
        context = Context(
            self.outcome, self.features, self._all_terms(), self.settings.n_jobs, Notes()
        )
        logs = {name: logger.engine(context) for name, logger in self.loggers.items()}
        booster = _core.Booster(problem, list(logs.values()), self.threads)
        if reached is not None and reached.history.path.iterations:
            booster.train(
                reached.history.path.iterations, _core.Stop.never, self.threads, lambda done: None
            )
            for name, log in logs.items():
                log.values = reached.history.logs[name].tolist()
        else:
            warn(list(dict.fromkeys(context.notes.sentences())))
        self._booster, self._logs = booster, logs
        return booster

    def advance(self, booster: _core.Booster, until: int, trace: int, stop: str) -> None:
        self.copies(Notes())  # while the columns are at hand
        self.data = None
        done = booster.path.iterations
        rule = _core.Stop[stop if self.loggers_may_stop else "never"]
        with progress(until, "Boosting", done) as report:
            while done < until:
                next_line = done - done % trace + trace if trace and done else 1
                goal = min(next_line, until) if trace else until
                stopped = booster.train(goal, rule, self.threads, report)
                done = booster.path.iterations
                report(done)
                if stopped:
                    break
                if trace and done == next_line:
                    print(f"{done:>{len(str(until))}}/{until}  {self._trace(booster)}", flush=True)

    def _trace(self, booster: _core.Booster) -> str:
        logged = [(name, log.last) for name, log in self._logs.items()]
        return "  ".join(f"{n} = {v:.6g}" for n, v in [("risk", booster.path.last_risk), *logged])

    def snapshot(self, booster: _core.Booster) -> Snapshot:
        path = Path(**booster.path.arrays())
        held_out = [name for name, logger in self.loggers.items() if logger.is_held_out_risk]
        features, terms = dict(self.features), with_fits(self._all_terms(), booster.path)
        blank = AdditiveModel(
            self.outcome, features, terms, path.start, {}, path.drop[:0], 0, 0, self.array_widths
        )
        return History(
            path,
            self.with_baseline(along(blank, path, path.iterations)),
            logs={name: log.values[: path.iterations + 1] for name, log in self._logs.items()},
            held_out=tuple(held_out),
            learning_rate=self.settings.learning_rate,
        ).snapshot()

    def with_baseline(self, fit: AdditiveModel) -> AdditiveModel:
        """The model, with what its loss estimates from the training rows' scores."""
        if not self.outcome.loss.has_baseline or fit.baseline is not None:
            return fit
        return replace(fit, baseline=self.outcome.loss.baseline(self.observed, self.scores(fit)))

    def scores(self, fit: AdditiveModel) -> Floats:
        """The scores of the rows of positive weight."""
        scores = np.tile(fit.effects.constant, (len(self.observed.y), 1))
        for j, values in fit.coefficients.items():
            if not fit.terms[j].features:
                continue
            if (plan := self.bound[j]).design is not None:
                scores += plan.design.times(values)
            elif plan.opaque is not None:
                learner = plan.opaque.on(plan.columns)
                for k in np.flatnonzero(values):
                    scores[:, 0] += values[k] * learner.predict(fit.terms[j].fits[k])
        return scores + self.observed.offset[:, None] if len(self.observed.offset) else scores

    def table_scores(self, fit: AdditiveModel) -> Floats:
        """The scores of all rows that the user passed, with NaN for empty ones."""
        if self.weightless is None:
            return self.scores(fit)
        rows, table = self.weightless
        scores = np.full((self.table_rows, len(fit.start)), np.nan)
        scores[self.observed.kept] = self.scores(fit)
        scores[rows] = fit.scores(table)
        return scores
