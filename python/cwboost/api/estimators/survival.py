"""The self-tuning estimator of times to an event."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cwboost.api.estimators.arguments import prediction_table
from cwboost.api.estimators.base import SelfTuning
from cwboost.api.estimators.survival_on_dask import SignedTimes, signed_times
from cwboost.api.model import Model
from cwboost.base.checks import choice, warn
from cwboost.base.typing import Data, Floats, Name
from cwboost.data.beside import check_pairing, sample_weights
from cwboost.data.features import Notes
from cwboost.data.table import Table, is_dask
from cwboost.data.vetting import refuse_leak, without_empty_rows
from cwboost.export.description import Formulas
from cwboost.export.formula import Value
from cwboost.fitting.distributions.cycles import restated
from cwboost.fitting.tuning.setting import tune
from cwboost.learners.base import Baselearner
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.concordance import concordance
from cwboost.losses.lookup import as_loss
from cwboost.losses.survival import LossAFT, SurvivalLoss

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _time_columns(X: Data, y: Any, table: Table, notes: Notes) -> TargetColumns:
    if isinstance(y, np.ndarray) and y.dtype.names:
        # scikit-survival's array has the event first.
        names = sorted(y.dtype.names, key=lambda name: y.dtype[name].kind == "b")
        y = pd.DataFrame({name: y[name] for name in names})
    if np.ndim(y) != 2 or np.shape(y)[1] not in (2, 3):
        raise ValueError(
            "y must have the columns (time, event) or (entry, time, event), but its shape is "
            f"{np.shape(y)}."
        )
    times = Table(y)
    check_pairing(y, times.rows, "y", X, table.rows, notes)
    names = times.names if not times.is_array else ["entry", "time", "event"][-len(times.names) :]
    return dict(zip(names, map(times.series, times.names), strict=True))


def _hazard_scores(model: Model, table: Table) -> Floats:
    assert isinstance(model.loss, SurvivalLoss)
    return model.loss.direction * model.predict(table)


def _survival(times: Any, model: Model, table: Table) -> Floats:
    return model.predict_survival(table, times)


class CWBoostSurvival(SelfTuning):
    """An additive model of censored times to an event, with interactions, that needs no tuning.

    `y` is a frame of (time, event) or (entry, time, event), or scikit-survival's array.

    Parameters
    ----------
    loss
        `"cox"`, `"aft"`, or an object such as `LossCox(strata="site", ties="efron")` or
        `LossAFT("lognormal")`.
    terms, mandatory, offset, special, fixed, monotone
        As for `CWBoostRegressor`. They speak of the model's score: the log hazard for Cox, but
        the log time for AFT.
    interactions, exclude_interactions, max_order, cv, n_jobs, random_state
        As for `CWBoostRegressor`.

    Attributes
    ----------
    model_ : Model
        Explains, plots and saves the fit.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((1000, 2))
    >>> life = rng.exponential(np.exp(-3 * X[:, 0]))
    >>> y = np.column_stack([np.minimum(life, 1), life < 1])
    >>> round(CWBoostSurvival().fit(X, y).score(X, y), 1)
    0.7
    """

    def __init__(
        self,
        loss: Loss | str = "cox",
        *,
        terms: Mapping[Any, Baselearner] | None = None,
        mandatory: Sequence[Name] | None = None,
        offset: Name | None = None,
        special: Mapping[Name, Any] | None = None,
        fixed: Mapping[Name, Any] | None = None,
        monotone: Mapping[Name, int] | None = None,
        interactions: str | int | Sequence[Sequence[Name]] = "auto",
        exclude_interactions: Sequence[Any] | None = None,
        max_order: int = 3,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.terms = terms
        self.mandatory = mandatory
        self.offset = offset
        self.special = special
        self.fixed = fixed
        self.monotone = monotone
        self.interactions = interactions
        self.exclude_interactions = exclude_interactions
        self.max_order = max_order
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.two_d_labels = True
        return tags

    def _loss(self) -> Loss:
        loss = as_loss(self.loss)
        if not isinstance(loss, SurvivalLoss):
            raise ValueError(f'CWBoostSurvival needs the loss "cox" or "aft", not {loss!r}.')
        return loss

    def _targets(self, X: Data, y: Any, table: Table, notes: Notes) -> TargetColumns:
        targets = _time_columns(X, y, table, notes)
        # The entry is known beforehand, so it may be a feature too.
        for name in list(targets)[-2:]:
            refuse_leak(table, name, targets[name])
        return targets

    def fit(self, X: Data, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model. The other arguments are as for `CWBoostRegressor`."""
        if not (is_dask(X) and isinstance(loss := self._loss(), LossAFT)):
            return super().fit(X, y, sample_weight, groups)
        from cwboost.api.dask.fit import on_dask

        times, names = signed_times(y)
        setting = on_dask(self, X, times, sample_weight, groups, SignedTimes(loss.family))
        self._keep(tune(setting), X)
        self.model_ = Model(restated(self.model_.snapshot, loss=loss, target=names), self.n_jobs)
        return self

    def formulas(self, writer: Formulas, type: str) -> dict[Any, Value]:
        """Both types are `predict`."""
        loss = self.model_.loss
        assert isinstance(loss, SurvivalLoss)
        choice("type", type, ("response", "link"))
        return {k: loss.direction * v for k, v in self.model_.formulas(writer, "link").items()}

    def predict(self, X: Data) -> Floats:
        """The log relative hazard, or for AFT minus the log time. Higher means an earlier event."""
        scores: Floats = self._predict(X, _hazard_scores)
        return scores

    def predict_survival(self, X: Data, times: Any) -> Floats:
        """The probability of outliving each of `times`, as rows × times."""
        if is_dask(X):
            from cwboost.api.dask.predict import block_predictor, lazy_predictions

            block = block_predictor(self, X, partial(_survival, times))
            return lazy_predictions(X, block, np.ravel(times).tolist())  # type: ignore[no-any-return]
        survival: Floats = self._predict(X, partial(_survival, times))
        return survival

    def score(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance: how often, of two rows at risk, the one predicted to fail does.

        Rows are compared within their strata only.
        """
        if is_dask(X):
            raise TypeError("The concordance compares pairs of rows. Compute the collection first.")
        table, notes = prediction_table(self, X), Notes()
        targets = _time_columns(X, y, table, notes)
        weights = sample_weights(sample_weight, X, table, notes)
        warn(notes.sentences())
        weights = without_empty_rows(table, targets.values(), weights)
        observed = self.model_.additive.outcome.observe(table, targets, weights)
        scores = _hazard_scores(self.model_, observed.rows_of(table))
        return concordance(observed.y, scores, observed.all_weights)

    def plot_survival(self, X: Data, times: Any = None, *, ax: Axes | None = None) -> Axes:
        """Each row's survival curve, named by X's index.

        `times` defaults to the training events for Cox, and for AFT to where the curves fall.
        """
        from cwboost.plots.survival import plot_survival

        table = prediction_table(self, X)
        return plot_survival(self.model_, table, times, ax)
