"""The self-tuning regressor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.base import SelfTuning
from cwboost.api.estimators.link import tune_better_link, tune_log_link
from cwboost.api.model import Model
from cwboost.base.checks import choice
from cwboost.base.typing import Data, Floats, Name
from cwboost.data.table import is_dask
from cwboost.fitting.tuning.setting import Setting, Tuned, tune
from cwboost.learners.base import Baselearner
from cwboost.losses.base import Loss
from cwboost.losses.lookup import BY_NAME, as_loss
from cwboost.losses.residual import LossLogQuadratic, LossQuadratic

_SUITED = {"classes": "CWBoostClassifier", "survival": "CWBoostSurvival", "curve": "Compboost"}


def as_number_loss(given: Loss | str) -> Loss:
    loss = as_loss(given).for_numbers()
    if loss.target_kind != "number":
        other = _SUITED[loss.target_kind]
        raise ValueError(f"A regressor cannot use {type(loss).__name__}. Use {other}.")
    return loss


def regression_score(estimator: Any, X: Data, y: Any, sample_weight: Any = None) -> float:
    """R²; or for several quantiles, the mean share of a constant's pinball loss that they save."""
    check_is_fitted(estimator)
    if not (levels := estimator.model_.loss.score_names):
        return SelfTuning.score(estimator, X, y, sample_weight)
    if is_dask(X):
        raise TypeError("Several quantiles are scored in memory. Compute the collection first.")
    shares = [
        d2_pinball_score(y, predicted, sample_weight=sample_weight, alpha=level)
        for level, predicted in zip(levels, estimator.predict(X).T, strict=True)
    ]
    return float(sum(shares) / len(shares))


class CWBoostRegressor(RegressorMixin, SelfTuning):  # type: ignore[misc]
    """An additive model with interactions that needs no tuning.

    Parameters
    ----------
    loss
        A loss of one numeric target, or its name, such as `"poisson"`.
    terms
        Maps a column, or a tuple of them, to a base-learner that replaces the automatic term. Its
        smoothness tunes itself unless `df` or `penalty` is given.
    mandatory
        Features that are fitted in full and never shrunk: as a line, as a factor, or as in `terms`.
    exposure
        A column of X, not logged, to which the target is proportional.
    offset
        A column of X that is added to the score.
    special
        Maps features to codes, such as -999, that get effects of their own outside the curve.
    fixed
        Maps features to given effects on the score: a dict by level or value, or a slope.
    monotone
        Maps numeric features or ordered categoricals to 1 (rising) or -1 (falling). It holds for
        the whole prediction, so these features join no interaction.
    interactions
        `"auto"`, the most pairs to take (0 for main effects only), or pairs and triples of columns.
        They are kept only if they lower the held-out risk.
    exclude_interactions
        Features, and tuples of them, that no automatic interaction may hold.
    max_order
        The most features in an automatic interaction, up to 3.
    link
        For squared error, `"log"` makes effects multiply, and `"auto"` lets held-out error choose.
    cv
        The number of shuffled folds, or any scikit-learn splitter. Held-out rows choose the stop
        and judge each stage; the model has the terms of a fit to all rows.
    n_jobs
        Threads; by default all cores. Results do not depend on it.
    random_state
        Seeds the shuffle.

    Attributes
    ----------
    model_ : Model
        Explains, plots and saves the fit.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((500, 3))
    >>> y = np.sin(6 * X[:, 0]) + X[:, 1]
    >>> round(CWBoostRegressor().fit(X, y).score(X, y), 2)
    1.0
    """

    score = regression_score

    def __init__(
        self,
        loss: Loss | str = "quadratic",
        *,
        terms: Mapping[Any, Baselearner] | None = None,
        mandatory: Sequence[Name] | None = None,
        exposure: Name | None = None,
        offset: Name | None = None,
        special: Mapping[Name, Any] | None = None,
        fixed: Mapping[Name, Any] | None = None,
        monotone: Mapping[Name, int] | None = None,
        interactions: str | int | Sequence[Sequence[Name]] = "auto",
        exclude_interactions: Sequence[Any] | None = None,
        max_order: int = 3,
        link: str = "identity",
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.terms = terms
        self.mandatory = mandatory
        self.exposure = exposure
        self.offset = offset
        self.special = special
        self.fixed = fixed
        self.monotone = monotone
        self.interactions = interactions
        self.exclude_interactions = exclude_interactions
        self.max_order = max_order
        self.link = link
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Tags are read before any argument is checked.
        loss = BY_NAME.get(self.loss) if isinstance(self.loss, str) else self.loss
        tags.target_tags.positive_only = getattr(loss, "log_link", False)
        return tags

    def _loss(self) -> Loss:
        loss = as_number_loss(self.loss)
        if choice("link", self.link, ["identity", "log", "auto"]) == "identity":
            return loss
        if not isinstance(loss, LossQuadratic):
            raise ValueError(
                f"link={self.link!r} is for squared error only. {type(loss).__name__} has its own."
            )
        if self.link == "auto" and (self.offset is not None or self.fixed):
            raise ValueError(
                'offset and fixed are on the scale of the link, so it cannot be "auto". '
                'Choose "identity" or "log".'
            )
        return LossLogQuadratic()

    def _best(self, setting: Callable[[Any], Setting]) -> Tuned:
        loss = self._loss()
        if not isinstance(loss, LossLogQuadratic):
            return tune(setting(loss))
        return (tune_better_link if self.link == "auto" else tune_log_link)(setting(loss))

    def predict(self, X: Data) -> Floats:
        """The predicted means, or whatever else the loss estimates."""
        means: Floats = self._predict(X, partial(Model.predict, type="response"))
        return means
