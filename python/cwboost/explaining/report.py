"""A model as HTML: the notebook view, and the report."""

from __future__ import annotations

import base64
import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cwboost import __version__
from cwboost.model.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATES = Environment(
    loader=PackageLoader("cwboost.explaining"), autoescape=True, undefined=StrictUndefined
)


def _facts(model: FittedModel, leading: int) -> dict[str, Any]:
    importance = model.get_feature_importance()
    shares = importance / (importance.sum() or 1)
    return {"summary": model.describe(), "shares": shares.head(leading), "used": len(shares)}


def notebook_view(model: FittedModel) -> str:
    return _TEMPLATES.get_template("summary.html").render(_facts(model, 8))


def _panel() -> Axes:
    """Axes that pyplot does not know of, so that no window or notebook shows them."""
    from matplotlib.figure import Figure

    return Figure(figsize=(5.4, 3.8), layout="constrained").add_subplot()


def _image(ax: Axes) -> str:
    file = io.BytesIO()
    figure = ax.figure.figure
    figure.savefig(file, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def write_report(model: FittedModel, path: str | PathLike[str], num_feat: int) -> None:
    from cwboost.plots.overview import draw_on_one_scale, leading_parts
    from cwboost.plots.training import plot_importance, plot_risk

    parts = leading_parts(model, num_feat)
    panels = [_panel() for _ in parts]
    draw_on_one_scale(parts, panels)
    page = _TEMPLATES.get_template("report.html").render(
        _facts(model, 8),
        version=__version__,
        risk=_image(plot_risk(model, _panel())),
        importance=_image(plot_importance(model, 15, _panel())),
        effects={part.name: _image(ax) for part, ax in zip(parts, panels, strict=True)},
    )
    Path(path).write_text(page, encoding="utf-8")
