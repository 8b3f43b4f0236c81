"""The report: one HTML file that loads nothing."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cwboost import __version__
from cwboost.explaining.calibration import calibration_table
from cwboost.explaining.comparison import figures, has_residuals
from cwboost.explaining.importance import risk_importance
from cwboost.explaining.parts import Part
from cwboost.explaining.sample import Sample
from cwboost.losses.links import CustomLink
from cwboost.model.fitted import FittedModel
from cwboost.plots.effects import View, plot_effect
from cwboost.plots.interactions import PANELS_SIZE
from cwboost.plots.overview import leading_parts, needs_a_row, share_scale
from cwboost.plots.predictions import plot_calibration
from cwboost.plots.summary import TEMPLATES, facts
from cwboost.plots.training import plot_importance, plot_risk


class Intervals(Protocol):
    """Draws an effect with its band, as the results of `inference` and `bootstrap` do."""

    def plot(self, name: Any, *, ax: Axes | None = None) -> Axes: ...


def _panel(wide: bool = False) -> Axes:
    """Axes that pyplot does not know of, so that no window or notebook shows them."""
    return Figure(figsize=PANELS_SIZE if wide else (5.4, 3.8), layout="constrained").add_subplot()


def _image(ax: Axes) -> str:
    """Text stays text, so the browser shows scripts for which Matplotlib has no font."""
    file = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        ax.figure.figure.savefig(file, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _effects(
    parts: Sequence[Part], sample: Sample | None, inference: Intervals | None
) -> list[dict[str, Any]]:
    panels = [_panel(needs_a_row(part)) for part in parts]
    for part, ax in zip(parts, panels, strict=True):
        if inference is None:
            plot_effect(part, View(sample=sample), ax)
        else:
            inference.plot(part.name, ax=ax)
    share_scale(parts, panels)
    return [
        {"name": part.name, "image": _image(ax), "wide": needs_a_row(part)}
        for part, ax in zip(parts, panels, strict=True)
    ]


def _figure_text(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def write_report(
    model: FittedModel,
    path: str | PathLike[str],
    num_feat: int,
    sample: Sample | None,
    inference: Intervals | None,
) -> None:
    additive = model.additive
    if inference is not None and additive.edits:
        raise ValueError("The bands of inference belong to the fit, but this model was edited.")
    parts, checks, calibration = leading_parts(additive, num_feat), {}, None
    if sample is not None and additive.outcome.loss.target_kind != "parameter":
        checks = {name: _figure_text(value) for name, value in figures(sample).items()}
        if sample.predicts_target and not isinstance(additive.link, CustomLink):
            calibration = _image(
                plot_calibration(additive, calibration_table(sample, 10), _panel())
            )
    has_rings = sample is not None and has_residuals(sample)
    drawn = sample if sample is None or has_rings else replace(sample, y=None)
    has_history = model.snapshot.kept_history is not None
    page = TEMPLATES.get_template("report.html").render(
        facts(model),
        version=__version__,
        risk=_image(plot_risk(model, _panel())) if has_history else None,
        importance=_image(plot_importance(risk_importance(additive), 15, _panel())),
        checks=checks,
        calibration=calibration,
        has_bars=sample is not None,
        has_rings=has_rings,
        has_bands=inference is not None,
        effects=_effects(parts, drawn, inference),
    )
    Path(path).write_text(page, encoding="utf-8")
