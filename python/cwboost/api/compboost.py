"""The step-by-step interface."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.api.model import Model
from cwboost.base.checks import choice, flag, listed, number, warn, whole
from cwboost.base.runtime import check_jobs
from cwboost.base.typing import Data, Floats, Name
from cwboost.data.features import Notes
from cwboost.data.table import Table
from cwboost.data.targets import read_weights
from cwboost.data.training import NONE
from cwboost.fitting.greedy.loggers import Logger, LoggerOobRisk
from cwboost.fitting.greedy.optimizers import Optimizer, OptimizerCoordinateDescent, OptimizerHybrid
from cwboost.fitting.greedy.training import Settings, Training
from cwboost.learners.base import Baselearner
from cwboost.losses.base import Loss
from cwboost.losses.lookup import as_loss, default_loss
from cwboost.model.history import Snapshot
from cwboost.model.outcome import learn_outcome

if TYPE_CHECKING:
    from cwboost.inference.result import Inference
    from cwboost.resampling.bootstrap import Bootstrap
    from cwboost.resampling.criteria import InformationCriterion
    from cwboost.resampling.cross_validation import CrossValidation
    from cwboost.resampling.stability import StabilitySelection


def resolve_names(table: Table, names: Name | Sequence[Name], what: str) -> tuple[str, ...]:
    several = isinstance(names, list | tuple | range | np.ndarray | pd.Index)
    resolved = tuple(table.resolve(name, what) for name in (names if several else [names]))  # type: ignore[union-attr,arg-type]
    if not resolved or len(set(resolved)) < len(resolved):
        raise ValueError(f"The {what} must name one or more different columns, not {names!r}.")
    return resolved


class Compboost(Model):
    """Component-wise gradient boosting: add base-learners and loggers, then train.

    Parameters
    ----------
    data
        A pandas or polars frame, or a 2-D array, whose columns are then named x0, x1, ….
    target
        The target's column; for `LossCox`, the columns of time and event.
    loss
        An object or its name. By default quadratic for numbers, and binomial or multinomial for
        labels.
    learning_rate
        The share of each fit that is added to the model.
    weights, offset, exposure
        Columns that are then not features. The offset is added to the score, and predictions are
        proportional to the exposure, so new data needs both.
    step
        `"auto"` takes the published fixed step where that is well scaled, and shades into a share
        of the best step where not. `"line_search"` always takes that share; `"fixed"` never does.
    optimizer
        By default plain boosting; see `OptimizerAGBM` and `OptimizerHybrid`.
    n_jobs
        Threads; by default all cores. Results do not depend on it.

    Examples
    --------
    >>> import pandas as pd
    >>> from cwboost import BaselearnerPolynomial
    >>> data = pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]})
    >>> model = Compboost(data, target="y", learning_rate=0.5)
    >>> model.add_baselearner("x", "line", BaselearnerPolynomial())
    >>> model.train(30).predict().round(3)
    array([1., 3., 5., 7.])
    >>> model.train(1).predict()
    array([2.5, 3.5, 4.5, 5.5])
    """

    def __init__(
        self,
        data: Data,
        target: Name | Sequence[Name],
        loss: Loss | str | None = None,
        learning_rate: float = 0.05,
        *,
        weights: Name | None = None,
        offset: Name | None = None,
        exposure: Name | None = None,
        step: str = "auto",
        optimizer: Optimizer | None = None,
        n_jobs: int | None = None,
    ) -> None:
        if not isinstance(optimizer, Optimizer | None):
            raise TypeError(
                f"optimizer must be an object such as OptimizerAGBM(), not {optimizer!r}."
            )
        self.n_jobs = check_jobs(n_jobs)
        settings = Settings(
            number("learning_rate", learning_rate, 0),
            choice("step", step, ("auto", "line_search", "fixed")),
            optimizer or OptimizerCoordinateDescent(),
            self.n_jobs,
        )
        # Base-learners read their columns later, when the caller may have changed them.
        table = data if isinstance(data, Table) else Table(data).take()
        targets = resolve_names(table, target, "target")
        weights = None if weights is None else table.resolve(weights, "weights column")
        offset = None if offset is None else table.resolve(offset, "offset column")
        exposure = None if exposure is None else table.resolve(exposure, "exposure column")
        if weights in targets or offset in targets:
            raise ValueError(
                f"The target {listed(targets)} cannot also be the weights or the offset."
            )
        with table.numbered():
            row_weights = (
                NONE if weights is None else read_weights(table.series(weights), weights, table)
            )
        outcome, observed = learn_outcome(
            table,
            {name: table.series(name) for name in targets},
            default_loss if loss is None else as_loss(loss),
            row_weights,
            offset,
            weights,
            exposure,
        )
        self.training = Training(table, outcome, observed, settings)
        self._state = None

    @property
    def snapshot(self) -> Snapshot:
        if (state := self._state) is not None:
            return state
        with self.training.starting:
            self._state = self._state or self.training.snapshot(self.training.booster(None))
            return self._state

    @property
    def baselearner_names(self) -> list[str]:
        """The names of all base-learners, in the order in which they were added."""
        return [name for term in self.training.terms for name in term.learner_names]

    def add_baselearner(
        self,
        feature: Name | Sequence[Name],
        id: str,
        learner: Baselearner,
        *,
        mandatory: bool = False,
    ) -> None:
        """Add a base-learner named `<feature>_<id>`.

        Parameters
        ----------
        feature
            A column, or a list of them, whose names are joined by `_`.
        id
            Tells apart the base-learners of one feature.
        learner
            Such as `BaselearnerPSpline()`. A polynomial on a factor makes one base-learner for each
            level, `<feature>_<level>_<id>`.
        mandatory
            Fit it in full, jointly with the other mandatory ones, from iteration 0 on. Only its own
            penalty shrinks it.
        """
        if not isinstance(learner, Baselearner):
            raise TypeError(
                f"learner must be an object such as BaselearnerPSpline(), not {learner!r}."
            )
        group = resolve_names(self.training.open_data("Base-learners").table, feature, "feature")
        notes = Notes()
        with self.training.exclusive():
            self.training.add([group], str(id), learner, flag("mandatory", mandatory), notes)
            self._state = None
        warn(notes.sentences())

    def add_logger(self, name: str, logger: Logger) -> None:
        """Add a logger, whose values appear under `name` in traces and `get_logger_data`."""
        if not isinstance(logger, Logger):
            raise TypeError(f"logger must be an object such as LoggerTime(), not {logger!r}.")
        if str(name) in ("_iterations", *self.training.loggers):
            raise ValueError(f"The logger name {name!r} is taken.")
        with self.training.exclusive():
            self.training.add_logger(str(name), logger)
            self._state = None

    def train(self, iterations: int, trace: int = 0, stop: str = "any") -> Self:
        """Set the model to an iteration, training as far as needed, and return it.

        Parameters
        ----------
        iterations
            Going back, and forward again, costs no training.
        trace
            Print the risk and every logger at iteration 1 and each `trace`-th.
        stop
            Whether `"any"` or `"all"` of the stopping loggers must ask for training to end, or it
            `"never"` ends early.
        """
        iterations = whole("iterations", iterations, 0, _core.MAX_ITERATIONS)
        trace = whole("trace", trace, 0)
        choice("stop", stop, ("any", "all", "never"))
        training = self.training
        with training.exclusive():
            reached = self.snapshot.history.path.iterations
            if iterations <= reached:
                past = self.snapshot.history.snapshot(iterations)
                self._state = replace(past, model=training.with_baseline(past.model))
                return self
            if not training.ready:
                raise ValueError("The model has no base-learners. Call add_baselearner first.")
            watched = any(isinstance(logger, LoggerOobRisk) for logger in training.loggers.values())
            if isinstance(training.settings.optimizer, OptimizerHybrid) and not watched:
                raise ValueError("OptimizerHybrid needs a LoggerOobRisk, or an oob_fraction.")
            booster = training.booster(self._state)
            try:
                training.advance(booster, iterations, trace, stop)
            finally:
                self._state = training.snapshot(booster)
        if 0 < reached == self.iteration:
            warn(
                [f'A logger has ended training at iteration {reached}. Pass stop="never" to go on.']
            )
        return self

    def cross_validate(
        self, cv: Any = 10, groups: Any = None, *, random_state: Any = 0
    ) -> CrossValidation:
        """The held-out risk at each iteration so far. The model stays as it is.

        Parameters
        ----------
        cv
            The number of shuffled folds, stratified for classes; or any scikit-learn splitter, or
            pairs of training and test positions. Only test rows are scored.
        groups
            A label for each training row. Rows of one group are held out together.
        random_state
            Seeds the shuffle.

        Examples
        --------
        >>> from cwboost import boost_splines, datasets
        >>> wine = datasets.make_mulled_wine(n_apps=20).drop(columns="mw_consumption_cups")
        >>> model = boost_splines(wine, "mw_consumption", iterations=1000)
        >>> model.train(model.cross_validate().best_iteration).iteration < 1000
        True
        """
        from cwboost.resampling.cross_validation import cross_validate

        return cross_validate(self.training, self.snapshot, cv, groups, random_state)

    def information_criterion(
        self, criterion: str = "aicc", *, counts: bool = False
    ) -> InformationCriterion:
        """The corrected AIC (`"aicc"`) or `"gmdl"` at each iteration, for the quadratic loss.

        The sample size is the number of rows, or with `counts` the sum of their weights.
        """
        from cwboost.resampling.criteria import information_criterion

        return information_criterion(self.training, self.snapshot, criterion, counts)

    def stability_selection(
        self,
        q: int,
        pfer: float = 1.0,
        *,
        n_pairs: int = 50,
        assumption: str = "none",
        groups: Any = None,
        counts: bool = False,
        random_state: Any = 0,
    ) -> StabilitySelection:
        """The features that most halves of the rows select. The model stays as it is.

        Parameters
        ----------
        q
            Each half is boosted until it has selected this many features. A feature counts once,
            however many base-learners it has, and mandatory ones do not count.
        pfer
            The most false selections to expect. It sets the frequency that a feature needs.
        n_pairs
            How often the rows are split into two halves.
        assumption
            `"unimodal"` gives a lower cutoff, if the frequencies of noise features are unimodal.
        groups
            A label for each training row. Rows of one group stay together.
        counts
            Whether a row of weight w stands for w observations, which are drawn one by one.
        random_state
            Seeds the splits.
        """
        from cwboost.resampling.stability import stability_selection

        return stability_selection(
            self.training, self.snapshot, q, pfer, n_pairs, assumption, groups, counts, random_state
        )

    def bootstrap(
        self,
        n_resamples: int = 200,
        *,
        iterations: int | None = None,
        groups: Any = None,
        counts: bool = False,
        random_state: Any = 0,
    ) -> Bootstrap:
        """Refit on rows drawn with replacement, for bands on effects.

        Parameters
        ----------
        n_resamples
            The number of refits. The model itself stays as it is.
        iterations
            How far to train each refit. By default that is well past both the current and the
            cross-validated iteration, since a band around a shrunken effect misses the truth.
        groups
            A label for each training row. Whole groups are then drawn.
        counts
            Whether a row of weight w stands for w observations, which are drawn one by one.
        random_state
            Seeds the draws.
        """
        from cwboost.resampling.bootstrap import bootstrap

        return bootstrap(
            self.training, self.snapshot, n_resamples, iterations, groups, counts, random_state
        )

    def inference(self, groups: Any = None, counts: bool = False) -> Inference:
        """Intervals and tests, from a penalised refit of all base-learners at any iteration.

        Parameters
        ----------
        groups
            A label for each training row. Rows of one group may depend on each other.
        counts
            Whether a row of weight w stands for w observations. Binomial trials always do.
        """
        from cwboost.inference.result import Inference
        from cwboost.inference.study import study_of_training
        from cwboost.resampling.refits import read_groups, require_counts

        if flag("counts", counts):
            require_counts(self.training.observed.all_weights)
        labels = read_groups(self.training, groups)
        return Inference(study_of_training(self.training, labels, counts))

    def _scores(self, data: Data) -> Floats:
        return self.training.table_scores(self.additive) if data is None else super()._scores(data)
