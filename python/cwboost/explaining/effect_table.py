"""Each feature's effect by level or band, over some rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Name
from cwboost.explaining.bands import Bandings
from cwboost.explaining.cells import Cells, by_score, cell_labels, rebased, tabulate
from cwboost.explaining.parts import present, require_ratios
from cwboost.explaining.sample import Sample


def effect_table(
    sample: Sample, bands: Bandings, relativities: bool, base: Mapping[Name, Any] | None
) -> pd.DataFrame:
    model = sample.model
    if relativities:
        require_ratios(model, "Pass base={} for differences from the base levels.")
    totals = np.array([sample.table.rows, *(size.sum() for size in sample.sizes.values())])
    tables = [Cells("intercept", (), model.effects.constant, totals), *tabulate(sample, bands)]
    if relativities or base is not None:
        tables = rebased(model, tables, {} if base is None else base)
    index, sizes, effects = [("intercept", "")], [totals[None]], [tables[0].effect[None]]
    for table in tables[1:]:
        filled = np.flatnonzero(table.sizes[..., 0])
        index += [(table.name, label) for label in cell_labels(table.bands, filled)]
        sizes.append(table.sizes.reshape(-1, len(totals))[filled])
        effects.append(table.effect.reshape(-1, len(model.start))[filled])
    rows = pd.MultiIndex.from_tuples(index, names=["feature", "level"])
    frame = pd.DataFrame(np.concatenate(sizes), rows, ["rows", *sample.sizes]).astype({"rows": int})
    return by_score(model, frame, present(model, np.concatenate(effects)), relativities)
