"""The exact values of one effect."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import listed
from cwboost.data.features import one_warning, read_features
from cwboost.data.table import Table
from cwboost.explaining.parts import Part, column_name, present, score_labels


def points_table(part: Part, at: Any) -> Table:
    """`at` as a table of the part's features."""
    names = list(part.spoken or part.inputs)
    if isinstance(at, Mapping):
        columns = {column_name(part.model, name): values for name, values in at.items()}
        return Table(pd.DataFrame(columns if any(map(np.ndim, at.values())) else [columns]))
    if hasattr(at, "columns"):
        return Table(at)
    if len(names) == 1 and np.ndim(at) <= 1:
        return Table(pd.Series(at if np.ndim(at) else [at]).to_frame(names[0]))
    rows = np.atleast_2d(np.array(list(at) if np.iterable(at) else at, object))
    if rows.shape[1:] != (len(names),):
        raise ValueError(f"at must give a value of {listed(names)} for each point, not {at!r}.")
    return Table(pd.DataFrame(rows, columns=names).infer_objects())


def effect(part: Part, at: Any) -> pd.Series[float] | pd.DataFrame:
    model, scores = part.model, score_labels(part.model)
    if at is None:
        index, values = part.index, part.values(model.coefficients, center=False)
    else:
        table, features = points_table(part, at), [model.features[name] for name in part.inputs]
        with one_warning() as notes:
            values = present(model, part.at(read_features(table, features, notes, 1)))
        given = [pd.Index(table.series(name), name=name) for name in part.inputs]
        index = given[0] if len(given) == 1 else pd.MultiIndex.from_arrays(given)
    if scores == [None]:
        return pd.Series(values.ravel(), index, name="effect")
    return pd.DataFrame(values.reshape(-1, len(scores)), index, scores)
