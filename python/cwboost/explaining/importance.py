"""How much each feature and interaction matters."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cwboost.explaining.occupancy import stand_in_rows
from cwboost.explaining.parts import Part, present, used_parts
from cwboost.explaining.sample import Sample
from cwboost.model.additive import AdditiveModel


def _ranked(values: dict[str, float], name: str) -> pd.Series[float]:
    importance = pd.Series(values, dtype=float, name=name).rename_axis("feature")
    return importance.sort_values(ascending=False, kind="stable")


def risk_importance(model: AdditiveModel) -> pd.Series[float]:
    drops = {p.name: float(model.importance[list(p.positions)].sum()) for p in used_parts(model)}
    return _ranked(drops, "risk reduction")


def _mean_deviation(part: Part, sample: Sample | None) -> float:
    rows = stand_in_rows(part.terms) if sample is None else (sample.columns, sample.weights)
    if rows is None:
        raise ValueError(
            f"The model does not remember where the training values of {part.name!r} lay. "
            "Pass them as data."
        )
    columns, weights = rows
    effect, shares = present(part.model, part.at(columns)), weights / (weights.sum() or 1)
    return float(np.mean(shares @ np.abs(effect - shares @ effect)))


def effect_importance(model: AdditiveModel, sample: Sample | None) -> pd.Series[float]:
    """The mean absolute centred effect, over the sample or else the model's memory of its rows."""
    sizes = {part.name: _mean_deviation(part, sample) for part in used_parts(model)}
    return _ranked(sizes, "mean absolute effect")
