"""A model's plots and report. Matplotlib is imported only when one is asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from cwboost.api.model_tables import TabulatedModel
from cwboost.base.checks import choice, flag
from cwboost.base.typing import Data, Name
from cwboost.explaining.parts import Part, require_ratios
from cwboost.explaining.sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from cwboost.plots.report import Intervals


class PlottedModel(TabulatedModel):
    def _any_sample(self, data: Data, y: Any, sample_weight: Any) -> Sample | None:
        given = not (data is None and y is None and sample_weight is None)
        return self._sample(data, y, sample_weight) if given else None

    def _as_ratios(self, scale: str) -> bool:
        if wanted := choice("scale", scale, ("score", "relativity")) == "relativity":
            require_ratios(self.additive)
        return wanted

    def plot(
        self,
        name: Name | Sequence[Name],
        iters: int | Iterable[int] | None = None,
        *,
        score: Any = None,
        center: bool = True,
        scale: str = "score",
        data: Data = None,
        y: Any = None,
        sample_weight: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw an effect: a curve with a rug, bars for levels, a surface, or a row of panels.

        Parameters
        ----------
        name
            A feature, an interaction (`"a:b"` or `("a", "b")`, in any order) or a base-learner.
        iters
            Iterations at which to draw it, in place of the current one.
        score
            With several scores, the class or target column to draw. By default all are drawn, or
            where only one fits, that with the largest effect.
        center
            Take a single feature's mean training effect off it. False shows `predict_terms`.
        scale
            `"relativity"` shows exp(effect): a ratio of means, odds or hazards.
        data, y, sample_weight
            Rows to show as bars. Rings show what was observed, if `y` or the target is given: a
            band's effect plus what the model misses there. An interaction fades where it has none.
        ax
            The axes to draw on.
        """
        from cwboost.plots.effects import View, plot_effect

        if iters is not None and data is not None:
            raise ValueError("Rows are compared with the current iteration, so leave iters out.")
        now, sample = self.snapshot, self._any_sample(data, y, sample_weight)
        view = View(score, flag("center", center), self._as_ratios(scale), sample)
        return plot_effect(Part.named(now.model, name), view, ax, now, iters)

    def plot_effects(
        self,
        num_feat: int = 6,
        columns: int = 3,
        *,
        one_scale: bool = True,
        scale: str = "score",
        data: Data = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Figure:
        """Draw the most important effects as `plot` does, with curves and bars on `one_scale`."""
        from cwboost.plots.effects import View, plot_effect
        from cwboost.plots.overview import leading_parts, panels

        sample = self._any_sample(data, y, sample_weight)
        view = View(as_ratios=self._as_ratios(scale), sample=sample)
        parts, shared = leading_parts(self.additive, num_feat), flag("one_scale", one_scale)
        return panels(parts, columns, lambda part, ax: plot_effect(part, view, ax), shared)

    def plot_feature_importance(
        self, num_feat: int = 15, *, kind: str = "risk", ax: Axes | None = None
    ) -> Axes:
        """Draw the largest values of `get_feature_importance`."""
        from cwboost.plots.training import RISK_MEASURE, plot_importance

        measure = RISK_MEASURE if kind == "risk" else "Mean absolute effect"
        return plot_importance(self.get_feature_importance(kind), num_feat, ax, measure)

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

    def plot_quantiles(
        self, data: Data, y: Any = None, *, by: Name | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw the quantiles of `LossQuantile([...])` as a fan, with any targets as points.

        The rows are in the order of the column `by`, or else of their middle quantile.
        """
        from cwboost.plots.distributions import plot_fan

        if not (levels := self.loss.score_names):
            raise ValueError(
                f"plot_quantiles needs several, as in LossQuantile([0.1, 0.9]), not {self.loss!r}."
            )
        rows = self._sample(data, y)
        along = None if by is None else rows.table.series(by := rows.table.resolve(by)).rename(by)
        target = rows.actual[:, 0] if rows.has_target else None
        return plot_fan(rows.expected, levels, along, target, self.additive.target_label, ax)

    def report(
        self,
        path: str | PathLike[str],
        num_feat: int = 12,
        *,
        data: Data = None,
        y: Any = None,
        sample_weight: Any = None,
        inference: Intervals | None = None,
    ) -> None:
        """Write one self-contained HTML file: summary, edits, importance and the leading effects.

        Parameters
        ----------
        data, y, sample_weight
            Rows, best new ones, for test figures, calibration and observed values.
        inference
            The result of `inference` or `bootstrap`, to draw the effects with their bands.
        """
        from cwboost.plots.report import write_report

        write_report(self, path, num_feat, self._any_sample(data, y, sample_weight), inference)

    def _repr_html_(self) -> str:
        from cwboost.plots.summary import notebook_view

        return notebook_view(self)
