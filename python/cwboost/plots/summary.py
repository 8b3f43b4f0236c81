"""A model's summary as HTML, which needs no figures."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cwboost.explaining.importance import risk_importance
from cwboost.model.fitted import FittedModel

TEMPLATES = Environment(
    loader=PackageLoader("cwboost.plots"), autoescape=True, undefined=StrictUndefined
)
_LEADING = 8


def facts(model: FittedModel) -> dict[str, Any]:
    importance = risk_importance(model.additive)
    shares = importance / (importance.sum() or 1)
    summary = {label: text for label, text in model.describe().items() if label != "Edits"}
    return {
        "summary": summary,
        "edits": model.edits,
        "shares": shares.head(_LEADING),
        "used": len(shares),
    }


def notebook_view(model: FittedModel) -> str:
    return TEMPLATES.get_template("summary.html").render(facts(model))
