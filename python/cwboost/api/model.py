"""The public face of a fitted model: plots, tables and the report, each done in its own module."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from cwboost.api.exporting import ExportableModel
from cwboost.base.checks import flag
from cwboost.base.typing import Data, Name
from cwboost.explaining.calibration import calibration_table
from cwboost.explaining.coefficients import coefficient_table
from cwboost.explaining.components import components
from cwboost.explaining.effect_table import effect_table
from cwboost.explaining.parts import Part
from cwboost.explaining.rows import contributions, one_row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Model(ExportableModel):
    """A fitted model without its training rows. It predicts, rewinds, explains, plots and saves."""

    def get_components(self, min_share: float = 0.01) -> pd.DataFrame:
        """Tell which parts each feature needs, in a model from `boost_components`.

        Parameters
        ----------
        min_share
            A part is needed if it accounts for more than this share of the drop in training risk.

        Returns
        -------
        pandas.DataFrame
            By feature, most important first: the shares of its `linear`, `nonlinear` and `category`
            parts, and what it `needs`, such as `"linear + nonlinear"`, or only the `"constant"`.
        """
        return components(self.additive, min_share)

    def coefficient_table(self) -> pd.DataFrame:
        """The coefficients by feature and term, on the features' own scale, as a regression's are.

        The base-learners' constants are gathered in one intercept. Splines show their basis
        coefficients, and custom base-learners have none. Several scores have a column each.
        """
        return coefficient_table(self.additive)

    def effect_table(
        self,
        data: Data,
        bands: int | Mapping[Name, int | Sequence[Any]] = 10,
        *,
        relativities: bool = False,
        base: Mapping[Name, Any] | None = None,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """Each feature's effect by level or band, with the rows and weight that `data` has there.

        Parameters
        ----------
        data
            Rows with the features, such as the training rows.
        bands
            The most bands of about equal weight for a numeric feature; or by feature, that number
            or the cut points. A band's effect is the weighted mean over its rows.
        relativities
            Add `relativity`, the factor on the mean, odds or hazard against the base level.
        base
            By feature, the label of its base level. By default it is the heaviest.
        sample_weight
            A weight for each row. By default the model's column of weights, if `data` has it.

        Returns
        -------
        pandas.DataFrame
            By `feature` and `level`, after a row for the intercept: `rows`, `weight` and `effect`.
            With an offset on the log scale, the weight that counts is `exposure`, Σ w·exp(offset).
        """
        flag("relativities", relativities)
        return effect_table(self.additive, data, bands, relativities, base, sample_weight)

    def explain(self, row: Data) -> pd.Series[float] | pd.DataFrame:
        """The parts of one row's score: the intercept, any offset, then the features by size.

        Parameters
        ----------
        row
            A frame of one row, a series, a dict or a 1-D array.

        Returns
        -------
        pandas.Series
            Contributions that sum to the score. Several scores give a frame with a column each.
        """
        table = contributions(self, one_row(row))
        return table if table.shape[1] > 1 else table.iloc[:, 0]

    def calibration_table(
        self, data: Data, y: Any = None, *, bins: int = 10, sample_weight: Any = None
    ) -> pd.DataFrame:
        """The mean prediction and what was observed, in bins of the prediction of equal weight.

        Parameters
        ----------
        data
            Best rows that were not trained on.
        y, sample_weight
            The target and weights, if they are not the model's columns of `data`.
        bins
            The most bins. Equal predictions stay together.
        """
        return calibration_table(self.additive, data, y, bins, sample_weight)

    def plot(
        self,
        name: Name | Sequence[Name],
        iters: int | Iterable[int] | None = None,
        *,
        score: Any = None,
        center: bool = True,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw an effect: a curve with a rug, bars for levels, or a surface for a pair.

        Parameters
        ----------
        name
            A feature, a pair (`"a:b"` or `("a", "b")`) or a base-learner.
        iters
            Iterations at which to draw it, in place of the current one.
        score
            With several scores, the class or target column to draw. By default all are drawn, or
            where only one fits, that with the largest effect.
        center
            Take a single feature's mean training effect off it. False shows `predict_terms`.
        ax
            The axes to draw on.
        """
        from cwboost.plots.effects import plot_effect

        return plot_effect(
            Part.named(self.additive, name), self.snapshot, iters, score, flag("center", center), ax
        )

    def plot_effects(self, num_feat: int = 6, columns: int = 3) -> Figure:
        """Draw the most important effects in a grid, those of single features on one scale."""
        from cwboost.plots.overview import plot_effects

        return plot_effects(self, num_feat, columns)

    def plot_feature_importance(self, num_feat: int = 15, *, ax: Axes | None = None) -> Axes:
        """Draw the largest values of `get_feature_importance`."""
        from cwboost.plots.training import plot_importance

        return plot_importance(self, num_feat, ax)

    def plot_risk(self, *, ax: Axes | None = None) -> Axes:
        """Draw the training risk and any held-out risks, as far as the model was ever trained."""
        from cwboost.plots.training import plot_risk

        return plot_risk(self, ax)

    def plot_baselearner_traces(self, num_learners: int = 8, *, ax: Axes | None = None) -> Axes:
        """Draw how often each base-learner has been selected, and name the most frequent."""
        from cwboost.plots.training import plot_traces

        return plot_traces(self, num_learners, ax)

    def plot_explanation(
        self, row: Data, num_feat: int = 10, *, score: Any = None, ax: Axes | None = None
    ) -> Axes:
        """Draw `explain(row)` as a waterfall; of several scores, the highest or else `score`."""
        from cwboost.plots.predictions import plot_waterfall

        return plot_waterfall(self, row, num_feat, score, ax)

    def plot_calibration(
        self,
        data: Data,
        y: Any = None,
        *,
        bins: int = 10,
        sample_weight: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw `calibration_table` against the diagonal."""
        from cwboost.plots.predictions import plot_calibration

        table = self.calibration_table(data, y, bins=bins, sample_weight=sample_weight)
        return plot_calibration(self.additive, table, ax)

    def report(self, path: str | PathLike[str], num_feat: int = 12) -> None:
        """Write one self-contained HTML file: summary, risk, importance and the leading effects."""
        from cwboost.explaining.report import write_report

        write_report(self, path, num_feat)

    def _repr_html_(self) -> str:
        from cwboost.explaining.report import notebook_view

        return notebook_view(self)
