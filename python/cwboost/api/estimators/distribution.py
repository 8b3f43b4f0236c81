"""The estimator of a whole distribution."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.arguments import (
    Columns,
    prediction_table,
    record_names,
    set_columns,
    training_table,
)
from cwboost.api.estimators.distribution_fit import fit_models, read_target
from cwboost.api.exporting import ExportableEstimator
from cwboost.api.model import Model
from cwboost.base.checks import choice, number, warn
from cwboost.base.parameters import NestedParameters
from cwboost.base.typing import Data, Floats, Name
from cwboost.data.beside import aligned_column
from cwboost.data.features import Notes, one_warning
from cwboost.data.table import Table, is_dask
from cwboost.data.values import to_numbers
from cwboost.export.description import Formulas
from cwboost.export.formula import Value
from cwboost.learners.base import Baselearner
from cwboost.losses.families import FAMILIES, Distribution, Family, LossParameter
from cwboost.model.additive import AdditiveModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _parameters(family: Family, models: Sequence[AdditiveModel], jobs: Any, table: Table) -> Floats:
    with one_warning():  # the models read the same columns, and would each say the same of them
        return family.values(np.hstack([model.scores(table, jobs) for model in models]))


def _quantiles(levels: Floats, family: Family, values: Floats) -> Floats:
    return np.asarray(family.distribution(values).ppf(levels[:, None]).T)


def _mean(family: Family, values: Floats) -> Floats:
    return np.asarray(family.distribution(values).mean())


class CWBoostDistributionRegressor(RegressorMixin, ExportableEstimator, NestedParameters):  # type: ignore[misc]
    """An additive model for each parameter of the target's distribution. It needs no tuning.

    Parameters
    ----------
    family
        With its parameters, the location first: `"normal"` and `"lognormal"` (loc, scale), `"t"`
        (loc, scale, df), `"gamma"` (mean, cv), `"beta"` (mean, precision), `"negative_binomial"`
        (mean, dispersion), `"zero_inflated_poisson"` (rate, zero), `"hurdle_gamma"` (amount, cv,
        zero).
    features
        By parameter, the only columns that it may use. An empty list keeps it constant.
    mandatory, exposure, offset, fixed, monotone
        As for `CWBoostRegressor`, for the location. Only the families of counts take an exposure.
    terms, special, interactions, exclude_interactions, max_order, cv, n_jobs, random_state
        As for `CWBoostRegressor`, for every parameter.

    Attributes
    ----------
    models_ : dict[str, Model]
        By parameter. One that no feature explains on held-out rows is a constant.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((1000, 2))
    >>> y = rng.normal(X[:, 0], 0.2 + X[:, 1])
    >>> lower, upper = CWBoostDistributionRegressor().fit(X, y).predict_interval(X).T
    >>> round(float(np.mean((lower < y) & (y < upper))), 1)
    0.9
    """

    def __init__(
        self,
        family: str = "normal",
        features: Mapping[str, Sequence[Name]] | None = None,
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
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.family = family
        self.features = features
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
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        family = FAMILIES.get(str(self.family))
        tags.target_tags.positive_only = bool(family and not family.support.holds(np.array(-1.0)))
        return tags

    def fit(self, X: Data, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit a model for each parameter. The arguments are as for `CWBoostRegressor`."""
        if is_dask(X):
            raise TypeError(
                "CWBoostDistributionRegressor predicts on Dask, but cannot be fitted there. Fit it "
                "on a sample, or use CWBoostRegressor(LossQuantile([...]))."
            )
        table, options = training_table(self, X, y), self.get_params(deep=False)
        with one_warning():
            fits = fit_models(X, table, y, sample_weight, groups, **options)
        models = {name: Model(fit, self.n_jobs) for name, fit in fits.items()}
        self.adopt(models, Columns(table.names, table.is_array))
        record_names(self, X, table)
        return self

    def fitted_parts(self) -> dict[str, Any]:
        return {"models": self.models_, "columns": self.columns_}

    def adopt(self, models: dict[str, Model], columns: Columns) -> None:
        """Become the fitted estimator of those models."""
        first = next((model.loss for model in models.values()), None)
        name = first.family if isinstance(first, LossParameter) else self.family
        wanted = {
            p: LossParameter(name, p) for p in FAMILIES[choice("family", name, FAMILIES)].links
        }
        if {parameter: model.loss for parameter, model in models.items()} != wanted:
            raise ValueError(f"The models must be those of the parameters of {name!r}.")
        self.models_, self.family_ = {parameter: models[parameter] for parameter in wanted}, name
        set_columns(self, columns)

    def formulas(self, writer: Formulas, type: str) -> dict[Any, Value]:
        linked = choice("type", type, ("response", "link")) == "link"
        write = writer.scores if linked else writer.responses
        return {name: write(model.additive)[0] for name, model in self.models_.items()}

    def _predict(
        self, X: Data, summary: Callable[[Family, Floats], Floats], columns: Any = None
    ) -> Any:
        """A summary of each row's parameters: at once, or lazily on Dask."""
        if is_dask(X):
            from cwboost.api.dask.predict import lazy_predictions
            from cwboost.fitting.dask.partitions import header

        table = prediction_table(self, header(X) if is_dask(X) else X)
        family, models = FAMILIES[self.family_], [m.additive for m in self.models_.values()]
        if not is_dask(X):
            return summary(family, _parameters(family, models, self.n_jobs, table))
        names = table.names
        return lazy_predictions(
            X,
            lambda block: summary(family, _parameters(family, models, 1, Table(block, names))),
            list(self.models_ if columns is None else columns),
        )

    def predict(self, X: Data) -> Floats:
        """Each row's mean."""
        means: Floats = self._predict(X, _mean)
        return means

    def predict_params(self, X: Data) -> pd.DataFrame:
        """A column for each parameter, on X's index."""
        values = self._predict(X, lambda family, values: values)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return values if is_dask(X) else pd.DataFrame(values, index, list(self.models_))

    def predict_dist(self, X: Data) -> Distribution:
        """A frozen `scipy.stats` distribution over the rows, or an object with its methods."""
        if is_dask(X):
            raise TypeError("A distribution is not lazy. On Dask, use predict_params.")
        return self._predict(X, Family.distribution)

    def predict_quantiles(self, X: Data, levels: Sequence[float]) -> Floats:
        """Rows × levels."""
        checked = np.array([number("level", p, 0, 1) for p in np.atleast_1d(levels).tolist()])
        quantiles: Floats = self._predict(X, partial(_quantiles, checked), checked.tolist())
        return quantiles

    def predict_interval(self, X: Data, level: float = 0.9) -> Floats:
        """Rows × 2: the central interval that holds a row's target with that probability."""
        tail = (1 - number("level", level, 0, 1)) / 2
        return self.predict_quantiles(X, [tail, 1 - tail])

    def _beside(self, X: Data, y: Any, sample_weight: Any) -> tuple[Distribution, Floats, Floats]:
        """The distributions, targets and weights of the rows of positive weight."""
        table, notes = prediction_table(self, X), Notes()
        target = aligned_column(y, "y", X, table, notes)
        values, weights, kept = read_target(self.family_, X, table, target, sample_weight, notes)
        warn(notes.sentences())
        models, family = [m.additive for m in self.models_.values()], FAMILIES[self.family_]
        rows = table if len(kept) == table.rows else table.take(kept)
        return family.distribution(_parameters(family, models, self.n_jobs, rows)), values, weights

    def log_likelihood(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """The mean log density, or log probability, of the targets. Higher is better."""
        distribution, values, weights = self._beside(X, y, sample_weight)
        density = distribution.logpmf if FAMILIES[self.family_].is_discrete else distribution.logpdf
        return float(np.average(density(values), weights=weights))

    def plot(self, name: Name, *, ax: Sequence[Axes] | None = None) -> list[Axes]:
        """A feature's effect on each parameter, side by side. `ax` has axes for each."""
        from cwboost.plots.distributions import plot_parameters

        check_is_fitted(self)
        names = self.columns_.names
        header = (
            np.empty((0, len(names))) if self.columns_.from_array else pd.DataFrame([], [], names)
        )
        return plot_parameters(self.models_, Table(header).resolve(name, "feature"), ax)

    def plot_quantiles(
        self,
        X: Data,
        y: Any = None,
        *,
        by: Name | None = None,
        intervals: Sequence[float] = (0.5, 0.8, 0.95),
        ax: Axes | None = None,
    ) -> Axes:
        """A fan of the rows' central intervals around their medians, with any targets as points.

        The rows are in the order of the column `by`, or else of their medians.
        """
        from cwboost.plots.distributions import plot_fan

        table = prediction_table(self, X)
        name = next(iter(self.models_.values())).additive.target_label
        with one_warning() as notes:
            target = (
                None if y is None else to_numbers(aligned_column(y, "y", X, table, notes), name)
            )
        halves = {
            number("interval", level, 0, 1) / 2 for level in np.atleast_1d(intervals).tolist()
        }
        levels = sorted({0.5 + way * half for half in halves for way in (-1, 1)} | {0.5})
        along = None if by is None else table.series(by := table.resolve(by)).rename(by)
        return plot_fan(self.predict_quantiles(X, levels), levels, along, target, name, ax)

    def plot_pit(
        self, X: Data, y: Any, *, bins: int = 20, sample_weight: Any = None, ax: Axes | None = None
    ) -> Axes:
        """A histogram of where each target lies in its distribution: flat, if that is right."""
        from cwboost.plots.distributions import plot_pit

        return plot_pit(*self._beside(X, y, sample_weight), bins, ax)
