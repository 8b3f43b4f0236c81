"""The self-tuning regressor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sklearn.base import RegressorMixin

from cwboost.api.estimators.base import SelfTuning
from cwboost.api.model import Model
from cwboost.base.typing import Data, Floats, Name
from cwboost.losses.base import Loss
from cwboost.losses.lookup import BY_NAME, as_loss


class CWBoostRegressor(RegressorMixin, SelfTuning):  # type: ignore[misc]
    """An additive model with pairwise interactions that needs no tuning.

    Parameters
    ----------
    loss
        A loss of one numeric target, or its name, such as `"poisson"`.
    interactions
        `"auto"`, the most pairs to take (0 for main effects only), or pairs of column names.
        Pairs are kept only if they lower the held-out risk.
    monotone
        Maps features to 1 (rising) or -1 (falling). It holds for the whole prediction, so these
        features join no pair.
    offset
        A column of X that is added to the score, such as the log of an exposure.
    cv
        The number of shuffled folds, or any scikit-learn splitter. The folds are boosted together,
        stopped on their held-out risk and averaged. A splitter that is no partition of the rows
        only chooses the stop for a fit on all of them.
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

    score = SelfTuning.score  # the mixin's cannot take Dask collections

    def __init__(
        self,
        loss: Loss | str = "quadratic",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Tags are read before any argument is checked.
        loss = BY_NAME.get(self.loss) if isinstance(self.loss, str) else self.loss
        tags.target_tags.positive_only = getattr(loss, "log_link", False)
        return tags

    def _loss(self) -> Loss:
        loss = as_loss(self.loss)
        if loss.target_kind != "number":
            other = "CWBoostClassifier" if loss.target_kind == "classes" else "Compboost"
            raise ValueError(f"CWBoostRegressor cannot use {type(loss).__name__}. Use {other}.")
        return loss

    def predict(self, X: Data) -> Floats:
        """The predicted means, or whatever else the loss estimates."""
        means: Floats = self._predict(X, partial(Model.predict, type="response"))
        return means
