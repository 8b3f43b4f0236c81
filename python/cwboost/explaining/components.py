"""Which parts of its effect each feature needs."""

from __future__ import annotations

import pandas as pd

from cwboost.base.checks import number
from cwboost.model.additive import AdditiveModel

PARTS = ("linear", "nonlinear", "category")


def components(fit: AdditiveModel, min_share: float) -> pd.DataFrame:
    """The table of `Model.get_components`."""
    number("min_share", min_share, 0, 1, closed=True)
    drops = fit.importance
    total = drops.sum() or 1.0
    shares = {name: dict.fromkeys(PARTS, 0.0) for name in fit.features}
    for term, drop in zip(fit.terms, drops, strict=True):
        if not term.features:
            continue
        feature = term.features[0]
        part = term.kind
        if part not in PARTS or len(term.features) > 1:
            raise ValueError(
                f"Components need a model from boost_components, but this one has {term.name!r}."
            )
        shares[feature][part] += drop / total
    table = pd.DataFrame(list(shares.values()), pd.Index(shares, name="feature"), list(PARTS))
    order = table.sum(axis=1).sort_values(ascending=False, kind="stable").index
    table["needs"] = [
        " + ".join(part for part, share in parts.items() if share > min_share) or "constant"
        for parts in shares.values()
    ]
    return table.loc[order]
