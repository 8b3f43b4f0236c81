"""A model's tables. Each is made in a module of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cwboost.api.exporting import ExportableModel
from cwboost.base.checks import choice, flag
from cwboost.base.typing import Data, Name
from cwboost.explaining.bands import Bandings
from cwboost.explaining.calibration import calibration_table
from cwboost.explaining.coefficients import coefficient_table
from cwboost.explaining.comparison import actual_vs_expected
from cwboost.explaining.components import components
from cwboost.explaining.effect import effect
from cwboost.explaining.effect_table import effect_table
from cwboost.explaining.importance import effect_importance, risk_importance
from cwboost.explaining.parts import Part
from cwboost.explaining.rating import rating_table
from cwboost.explaining.rows import contributions, one_row, reason_codes
from cwboost.explaining.sample import Sample


class TabulatedModel(ExportableModel):
    def _sample(self, data: Data, y: Any = None, sample_weight: Any = None) -> Sample:
        return Sample.read(self.additive, data, y, sample_weight, self.n_jobs)

    def effect(
        self, name: Name | Sequence[Name], at: Any = None
    ) -> pd.Series[float] | pd.DataFrame:
        """The exact values of one effect, as `predict_terms` has them. No other column is needed.

        Parameters
        ----------
        name
            A feature, an interaction (`"a:b"` or `("a", "b")`, in any order) or a base-learner.
        at
            Values of the feature; for an interaction a frame, a dict of columns, or tuples in the
            order of `name`. By default, the levels or the points that `plot` draws.

        Returns
        -------
        pandas.Series
            By value. Several scores give a frame with a column each.
        """
        return effect(Part.named(self.additive, name), at)

    def get_feature_importance(
        self, kind: str = "risk", *, data: Data = None, sample_weight: Any = None
    ) -> pd.Series[float]:
        """How much each feature or interaction in the model matters, largest first.

        Parameters
        ----------
        kind
            `"risk"` for the training risk that it accounts for, or `"effect"` for its mean absolute
            centred effect, averaged over any several scores.
        data, sample_weight
            For `"effect"`, the rows to average over. By default it is estimated from the model's
            summary of where the training rows lay.
        """
        if choice("kind", kind, ("risk", "effect")) == "effect":
            given = data is not None or sample_weight is not None
            sample = self._sample(data, None, sample_weight) if given else None
            return effect_importance(self.additive, sample)
        if data is not None or sample_weight is not None:
            raise ValueError('kind="risk" is stored by the fit, so it takes no rows.')
        return risk_importance(self.additive)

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
            What a number tells by being `missing` is a part of its own.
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
        bands: Bandings = None,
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
            or the cut points. By default a banded feature keeps its own, and others get ten.
            A band's effect is the weighted mean over its rows.
        relativities
            Add `relativity`, the factor on the mean, odds or hazard against the base level.
        base
            By feature, a value or label of its base level. By default it is the heaviest.
        sample_weight
            A weight for each row. By default the model's column of weights, if `data` has it.

        Returns
        -------
        pandas.DataFrame
            By `feature` and `level`, after a row for the intercept: `rows`, `weight` and `effect`.
            With an exposure, or an offset on the log scale, the weight that counts is `exposure`.
        """
        flag("relativities", relativities)
        return effect_table(self._sample(data, None, sample_weight), bands, relativities, base)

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

        With an exposure, or an offset on the log scale, both are rates, and bins are by the rate.

        Parameters
        ----------
        data
            Best rows that were not trained on.
        y, sample_weight
            The target and weights, if they are not the model's columns of `data`.
        bins
            The most bins. Equal predictions stay together.
        """
        return calibration_table(self._sample(data, y, sample_weight), bins)

    def rating_table(self, base: Mapping[Name, Any] | None = None) -> pd.DataFrame:
        """The table that a model of levels and steps is, such as one from `banded`.

        Parameters
        ----------
        base
            By feature, a value or label whose effect is to be 0; for the others, the heaviest. By
            default the effects are as the model has them.

        Returns
        -------
        pandas.DataFrame
            By `feature` and `level`, after a row for the intercept: `lower` ≤ x < `upper`, `effect`
            and, on a log scale, `relativity`. Special codes, missing and unseen values have rows.
            Interactions add `level_1`, then `level_2`, `lower_2`, `upper_2` and so on.
        """
        return rating_table(self.additive, base)

    def actual_vs_expected(
        self,
        data: Data,
        y: Any = None,
        by: Any = None,
        *,
        bands: Bandings = None,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """The weighted totals of the target and of the predictions, by level or band.

        Parameters
        ----------
        data
            Best rows that were not trained on.
        y, sample_weight
            The target and weights, if they are not the model's columns of `data`.
        by
            Any column of `data`, a series or array beside it, or a list of these to cross. By
            default there is one row for all.
        bands
            As for `effect_table`.

        Returns
        -------
        pandas.DataFrame
            `rows`, `weight`, any `exposure`, `actual`, `expected` and their `ratio`.
        """
        return actual_vs_expected(self._sample(data, y, sample_weight), by, bands)

    def reason_codes(
        self, data: Data, top: int = 4, *, direction: str = "either", score: Any = None
    ) -> pd.DataFrame:
        """The parts that move each row's score furthest from that of the average training row.

        Parameters
        ----------
        top
            The most reasons for a row.
        direction
            `"up"` or `"down"` takes only the parts that raise, or that lower, the score.
        score
            Of several, the class or quantile to explain. By default it is each row's highest.

        Returns
        -------
        pandas.DataFrame
            `reason_1`, `contribution_1`, `reason_2` and so on; missing where a row has no more.
        """
        return reason_codes(self.additive, data, top, direction, score, self.n_jobs)
