"""Which parts of its effect each feature needs."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cwboost.base.checks import number
from cwboost.explaining.occupancy import stand_in_rows
from cwboost.explaining.parts import Part
from cwboost.model.additive import AdditiveModel

PARTS = ("linear", "nonlinear", "category")


def _share_of_gaps(part: Part) -> float:
    """How much of a line's variance is only that between missing and known values."""
    rows = stand_in_rows(part.terms)
    assert rows is not None
    columns, weights = rows
    gaps, effect = np.isnan(columns[part.inputs[0]]), part.at(columns)
    known = np.average(effect[~gaps], 0, weights[~gaps])
    within = weights[~gaps] @ ((effect[~gaps] - known) ** 2).sum(axis=1)
    between = weights[gaps].sum() * weights[~gaps].sum() * ((effect[gaps] - known) ** 2).sum()
    return float(between / (between + within or 1))


def components(model: AdditiveModel, min_share: float) -> pd.DataFrame:
    """The table of `Model.get_components`."""
    number("min_share", min_share, 0, 1, closed=True)
    gappy = {name for name, one in model.features.items() if one.missing and not one.is_factor}
    columns = [*PARTS, *["missing"] * bool(gappy)]
    shares = {name: dict.fromkeys(columns, 0.0) for name in model.features}
    drops = model.importance / (model.importance.sum() or 1)
    for j, (term, drop) in enumerate(zip(model.terms, drops, strict=True)):
        if not term.features:
            continue
        if term.kind not in PARTS or len(term.features) > 1:
            raise ValueError(
                f"Components need a model from boost_components, but this one has {term.name!r}."
            )
        (feature,) = term.features
        if term.kind == "linear" and feature in gappy:
            shares[feature]["missing"] += (of_gaps := drop * _share_of_gaps(Part(model, "", [j])))
            drop -= of_gaps
        shares[feature][term.kind] += drop
    table = pd.DataFrame(list(shares.values()), pd.Index(shares, name="feature"), columns)
    order = table.sum(axis=1).sort_values(ascending=False, kind="stable").index
    table["needs"] = [
        " + ".join(part for part, share in parts.items() if share > min_share) or "constant"
        for parts in shares.values()
    ]
    return table.loc[order]
