"""Why a row gets its score."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import choice, whole
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data
from cwboost.data.table import Table
from cwboost.explaining.parts import present, score_labels, score_position, used_parts
from cwboost.model.additive import AdditiveModel
from cwboost.model.fitted import FittedModel


def one_row(row: Data) -> Table:
    if isinstance(row, Mapping | pd.Series):
        row = pd.DataFrame([dict(row.items())])
    elif isinstance(row, np.ndarray | list | tuple) and np.ndim(row) == 1:
        row = row[None, :] if isinstance(row, np.ndarray) else [row]
    table = Table(row)
    if table.rows != 1:
        raise ValueError(f"Expected one row, not {table.rows}. For several, use predict_terms.")
    return table


def contributions(model: FittedModel, row: Table) -> pd.DataFrame:
    """Parts × scores: the intercept, any offset, then the features by the size of their effect."""
    terms = model.predict_terms(row)
    parts = list(dict.fromkeys(terms.columns.get_level_values(-1)))
    several = terms.columns.nlevels > 1
    scores = terms.columns.unique(0) if several else pd.Index(["contribution"])
    table = pd.DataFrame(terms.to_numpy().reshape(len(scores), -1).T, parts, scores)
    fixed = parts[parts.index("intercept") :]
    by_size = table.drop(fixed).abs().max(axis=1).sort_values(ascending=False, kind="stable")
    return table.loc[[*fixed, *by_size.index]].rename_axis("part")


def reason_codes(
    model: AdditiveModel, data: Data, top: int, direction: str, score: Any, n_jobs: int | None
) -> pd.DataFrame:
    """The table of `Model.reason_codes`."""
    top = whole("top", top, 1)
    choice("direction", direction, ("either", "up", "down"))
    table, columns = model.read(data, n_jobs)
    labels, effects, rows = score_labels(model), model.effects, np.arange(table.rows)
    threads = thread_count(n_jobs, table.rows * len(model.coefficients))
    result: dict[str, Any] = {}
    chosen: Any = 0 if score is None else score_position(labels, score)
    if score is None and labels != [None]:
        chosen = present(model, effects.total(columns, table.rows, threads)).argmax(axis=1)
        result["score"] = np.array(labels)[chosen]
    # Base-learners carry shares of the constant, which are no reasons.
    means = {part.name: part.mean() for part in used_parts(model)}
    parts = np.empty((table.rows, len(means)))
    for j, values in enumerate(effects.by_group(columns, table.rows, threads)):
        parts[:, j] = present(model, values - means[effects.group_names[j]])[rows, chosen]
    sizes = np.abs(parts) if direction == "either" else parts if direction == "up" else -parts
    for rank, j in enumerate(np.argsort(-sizes, axis=1, kind="stable")[:, :top].T, 1):
        counts = sizes[rows, j] > 0
        result[f"reason_{rank}"] = np.where(counts, np.array(effects.group_names, object)[j], None)
        result[f"contribution_{rank}"] = np.where(counts, parts[rows, j], np.nan)
    return pd.DataFrame(result, table.index)
