"""The table that a model of steps is."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Integers, Name
from cwboost.explaining.bands import Bands
from cwboost.explaining.cells import Cells, at_points, by_score, rebased, training_shares
from cwboost.explaining.labels import as_given
from cwboost.explaining.parts import Part, present, used_parts
from cwboost.model.additive import AdditiveModel


def step_cells(part: Part) -> Cells:
    """A part that is a step function, on the steps that its features have in the whole model."""
    model, bands = part.model, []
    used = [model.terms[j] for j in model.coefficients]
    for name in part.inputs:
        feature = model.features[name]
        own = Bands.of_steps(feature, used) or Bands.of_steps(feature, part.terms)
        if own is None:
            raise ValueError(
                f"The effect {part.name!r} is not a step function of {name!r}, so it has no "
                "table. Make it one with banded(bands, data)."
            )
        bands.append(own)
    shares = reduce(np.multiply.outer, [training_shares(model, one) for one in bands])
    return Cells(part.name, tuple(bands), at_points(part, bands), shares[..., None])


def _rows(bands: Bands) -> tuple[Integers, pd.DataFrame]:
    """The cell that each row of a feature's table shows, and its label and bounds."""
    feature, cells, labels = bands.feature, np.arange(len(bands)), bands.labels
    if feature.is_factor:
        if not feature.missing:
            cells = np.append(cells, cells[-1])
            labels = [*labels[:-1], feature.missing_label, labels[-1]]
        return cells, pd.DataFrame({"level": labels, "lower": np.nan, "upper": np.nan})
    cuts = as_given(feature, bands.cuts).tolist()
    apart = [*as_given(feature, np.array(feature.special, float)), np.nan]
    bounds = {"lower": [-np.inf, *cuts, *apart], "upper": [*cuts, np.inf, *apart]}
    return cells, pd.DataFrame({"level": labels, **bounds})


def _frame(table: Cells, numbered: bool) -> tuple[pd.DataFrame, Any]:
    """A row for each combination of the features' rows, and the effects."""
    cells, frames = zip(*map(_rows, table.bands), strict=True)
    places = np.indices([*map(len, cells)]).reshape(len(cells), -1)
    own = [rows.iloc[at].reset_index(drop=True) for rows, at in zip(frames, places, strict=True)]
    level = reduce(lambda first, second: first + " : " + second, [rows["level"] for rows in own])
    first = own[0].rename(columns={"level": "level_1"}) if numbered else own[0][["lower", "upper"]]
    others = [rows.add_suffix(f"_{k}") for k, rows in enumerate(own[1:], 2)]
    frame = pd.concat([first, *others], axis=1).assign(feature=table.name, level=level)
    return frame, table.effect[np.ix_(*cells)].reshape(len(frame), -1)


def rating_table(model: AdditiveModel, base: Mapping[Name, Any] | None = None) -> pd.DataFrame:
    """The table of `Model.rating_table`."""
    tables = [Cells("intercept", (), model.effects.constant, np.ones(1))]
    tables += map(step_cells, used_parts(model))
    if base is not None:
        tables = rebased(model, tables, base)
    numbered = any(len(table.bands) > 1 for table in tables)
    intercept = {"feature": ["intercept"], "level": "", "lower": np.nan, "upper": np.nan}
    pieces = [(pd.DataFrame(intercept), tables[0].effect[None])]
    pieces += [_frame(table, numbered) for table in tables[1:]]
    frames, effects = zip(*pieces, strict=True)
    frame = pd.concat(frames).set_index(["feature", "level"])
    ratios = model.outcome.loss.link.gives_ratios
    frame = by_score(model, frame, present(model, np.concatenate(effects)), ratios)
    leading = ["lower", "upper", "effect", *["relativity"] * ratios]
    return frame[[*leading, *frame.columns.drop(leading)]]
