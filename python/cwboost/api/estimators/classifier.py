"""The self-tuning classifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from cwboost.api.estimators.base import SelfTuning
from cwboost.api.model import Model
from cwboost.base.typing import Data, Floats, Labels, Name
from cwboost.data.table import Table
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.lookup import as_loss, label_loss


def _probabilities(model: Model, table: Table) -> Floats:
    shares = model.predict(table, "response")
    return np.stack([1 - shares, shares], axis=1) if shares.ndim == 1 else shares


def _decisions(model: Model, table: Table) -> Floats:
    scores = model.predict(table)
    return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores


class CWBoostClassifier(ClassifierMixin, SelfTuning):  # type: ignore[misc]
    """An additive model of class probabilities, with pairwise interactions, that needs no tuning.

    Parameters
    ----------
    loss
        By default binomial for two classes, and multinomial for more.
    interactions, monotone, offset, cv, n_jobs, random_state
        As for `CWBoostRegressor`. A number of folds is stratified by class.

    Attributes
    ----------
    model_ : Model
        Explains, plots and saves the fit.
    classes_ : numpy.ndarray
        The sorted labels.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((500, 3))
    >>> labels = np.where(X[:, 0] > 0.5, "high", "low")
    >>> CWBoostClassifier().fit(X, labels).predict([[0.9, 0.5, 0.5]])
    array(['high'], dtype=object)
    """

    score = SelfTuning.score  # the mixin's cannot take Dask collections

    def __init__(
        self,
        loss: Loss | str | None = None,
        *,
        interactions: str | int | Sequence[tuple[Name, Name]] = "auto",
        monotone: Mapping[Name, int] | None = None,
        offset: Name | None = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.interactions = interactions
        self.monotone = monotone
        self.offset = offset
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _loss(self) -> Loss | Callable[[TargetColumns], Loss]:
        if self.loss is None:
            return label_loss
        loss = as_loss(self.loss)
        if loss.target_kind != "classes":
            raise ValueError(
                f'CWBoostClassifier needs the loss "binomial" or "multinomial", not {loss!r}.'
            )
        return loss

    def predict(self, X: Data) -> Labels:
        """The most probable class of each row."""
        labels: Labels = self._predict(X, partial(Model.predict, type="class"))
        return labels

    def predict_proba(self, X: Data) -> Floats:
        """The probabilities, as rows × `classes_`."""
        probabilities: Floats = self._predict(X, _probabilities)
        return probabilities

    def decision_function(self, X: Data) -> Floats:
        """The log odds of the second class, or with more classes a score for each."""
        decisions: Floats = self._predict(X, _decisions)
        return decisions
