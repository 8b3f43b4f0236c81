"""The self-tuning classifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from cwboost.api.estimators.base import SelfTuning
from cwboost.api.model import Model
from cwboost.base.checks import choice, number, unknown
from cwboost.base.typing import Data, Floats, Labels, Name
from cwboost.data.table import Table
from cwboost.data.targets import sorted_order
from cwboost.data.values import label_of
from cwboost.learners.base import Baselearner
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.lookup import as_loss, label_loss
from cwboost.model.outcome import Outcome


def _probabilities(model: Model, table: Table) -> Floats:
    shares = model.predict(table, "response")
    shares = np.stack([1 - shares, shares], axis=1) if shares.ndim == 1 else shares
    return shares[:, sorted_order(model.classes)]


def _decisions(model: Model, table: Table) -> Floats:
    scores, order = model.predict(table), sorted_order(model.classes)
    if scores.ndim == 1 and len(order) == 2:
        return scores if order[0] == 0 else -scores
    scores = scores[:, order] if scores.ndim == 2 else np.log(_probabilities(model, table))
    return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores


class CWBoostClassifier(ClassifierMixin, SelfTuning):  # type: ignore[misc]
    """An additive model of class probabilities, with interactions, that needs no tuning.

    Parameters
    ----------
    loss
        By default binomial for two classes, and multinomial for more.
    class_weight
        Multiplies the weights of each class: a dict by label, or `"balanced"` for equal totals.
    terms, mandatory, offset, special, fixed, monotone, interactions, exclude_interactions
        As for `CWBoostRegressor`.
    max_order, cv, n_jobs, random_state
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
        terms: Mapping[Any, Baselearner] | None = None,
        mandatory: Sequence[Name] | None = None,
        offset: Name | None = None,
        special: Mapping[Name, Any] | None = None,
        fixed: Mapping[Name, Any] | None = None,
        monotone: Mapping[Name, int] | None = None,
        interactions: str | int | Sequence[Sequence[Name]] = "auto",
        exclude_interactions: Sequence[Any] | None = None,
        max_order: int = 3,
        class_weight: Mapping[Any, float] | str | None = None,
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
        self.class_weight = class_weight
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _loss(self) -> Loss | Callable[[TargetColumns], Loss]:
        if self.loss is None:
            return label_loss
        loss = as_loss(self.loss)
        if loss.target_kind != "classes":
            raise ValueError(
                'CWBoostClassifier needs the loss "binomial", "multinomial" or "ordinal", '
                f"not {loss!r}."
            )
        return loss

    def class_factors(self, outcome: Outcome, totals: Callable[[], Floats]) -> Floats | None:
        if outcome.classes is None:
            raise ValueError("CWBoostClassifier needs labels. For shares, use CWBoostRegressor.")
        if self.class_weight is None:
            return None
        if not isinstance(self.class_weight, Mapping):
            choice("class_weight", self.class_weight, ["balanced"])
            return 1 / totals()
        factors = dict.fromkeys(map(label_of, outcome.classes.tolist()), 1.0)
        for label, factor in self.class_weight.items():
            if label_of(label) not in factors:
                raise unknown("class in class_weight", label, factors)
            factors[label_of(label)] = number(f"class_weight[{label!r}]", factor, 0)
        return np.array(list(factors.values()))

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
