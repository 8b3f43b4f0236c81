"""Each feature's effect by level or band: a rating table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import unknown
from cwboost.base.typing import Data, Floats, Integers, Name
from cwboost.data.values import label_of
from cwboost.explaining.bands import cut
from cwboost.explaining.columns import row_weights
from cwboost.explaining.parts import present, score_labels
from cwboost.model.additive import AdditiveModel
from cwboost.model.effects import Effects

Bands = int | Mapping[Name, int | Sequence[Any]]


def _has_log_link(fit: AdditiveModel) -> bool:
    loss = fit.outcome.loss
    return loss.log_link or getattr(loss, "response", None) is np.exp


def _cells(
    fit: AdditiveModel,
    features: Sequence[str],
    columns: Mapping[str, Floats],
    mass: Floats,
    bands: Mapping[str, int | Sequence[Any]],
) -> tuple[Integers, list[str]]:
    """Each row's cell among those that have rows, and their labels."""
    if len(features) > 2:
        return np.zeros(len(mass), np.int64), ["(all)"]
    codes, labels = zip(
        *(cut(fit.features[name], columns[name], mass, bands[name]) for name in features),
        strict=True,
    )
    used, cell = np.unique(np.ravel_multi_index(codes, [*map(len, labels)]), return_inverse=True)
    members = zip(*np.unravel_index(used, [*map(len, labels)]), strict=True)
    return cell, [" : ".join(map(list.__getitem__, labels, member)) for member in members]


def _by_name(what: str, given: Mapping[Name, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    for name in given:
        if str(name) not in known:
            raise unknown(f"feature in {what}", name, known)
    return {str(name): value for name, value in given.items()}


def _base_position(group: str, labels: list[str], mass: Floats, base: Mapping[str, Any]) -> int:
    if group not in base:
        return int(mass.argmax())
    if label_of(base[group]) not in labels:
        raise unknown(f"base level of {group!r}", base[group], labels)
    return labels.index(label_of(base[group]))


def effect_table(
    fit: AdditiveModel,
    data: Data,
    bands: Bands,
    relativities: bool,
    base: Mapping[Name, Any] | None,
    sample_weight: Any,
) -> pd.DataFrame:
    scores, groups = score_labels(fit), fit.terms_by_group
    if relativities and not (_has_log_link(fit) or fit.outcome.loss.scale == "log odds"):
        raise ValueError(
            f"Relativities need one score on a log scale, which {type(fit.outcome.loss).__name__} "
            "does not have. Pass base={} for differences from the base levels."
        )
    rebased = relativities or base is not None
    bases = _by_name("base", base or {}, {**fit.features, **groups})
    chosen = _by_name("bands", bands, fit.features) if isinstance(bands, Mapping) else {}
    if factors := [name for name in chosen if fit.features[name].is_factor]:
        raise ValueError(f"bands are for numbers, but {factors[0]!r} is a factor.")
    chosen = dict.fromkeys(fit.features, 10 if isinstance(bands, Mapping) else bands) | chosen

    table, columns = fit.read(data)
    weights = row_weights(fit, data, table, sample_weight)
    kept = np.flatnonzero(weights)
    columns = {name: column[kept] for name, column in columns.items()}
    sizes = {"rows": np.ones(len(kept)), "weight": weights[kept]}
    if fit.outcome.offset is not None and _has_log_link(fit):
        sizes["exposure"] = (weights * np.exp(fit.outcome.read_offset(table)))[kept]
    mass = sizes.get("exposure", sizes["weight"])

    intercept = present(fit, fit.effects.constant[None, :].copy())
    index, effects = [("intercept", "")], [intercept]
    sums = [np.array([[size.sum() for size in sizes.values()]])]
    for group, positions in groups.items():
        if not (own := {j: fit.coefficients[j] for j in positions if j in fit.coefficients}):
            continue
        features = list(dict.fromkeys(fit.terms[positions[0]].features))
        cell, labels = _cells(fit, features, columns, mass, chosen)
        by_row = Effects(fit.terms, own, np.zeros_like(fit.start)).total(columns, len(kept))
        cell_mass = np.bincount(cell, mass).astype(float)
        totals = [np.bincount(cell, mass * score) for score in present(fit, by_row).T]
        effect = np.column_stack(totals) / cell_mass[:, None]
        if rebased:
            at_base = effect[_base_position(group, labels, cell_mass, bases)]
            intercept += at_base
            effect = effect - at_base
        index += [(group, label) for label in labels]
        effects.append(effect)
        sums.append(np.column_stack([np.bincount(cell, size) for size in sizes.values()]))

    keys = [(*key, score) for key, score in product(index, scores)]
    rows = pd.MultiIndex.from_tuples(keys, names=["feature", "level", "score"])
    result = pd.DataFrame(np.repeat(np.concatenate(sums), len(scores), axis=0), rows, list(sizes))
    result = result.astype({"rows": int}).assign(effect=np.concatenate(effects).ravel())
    if relativities:
        result["relativity"] = np.exp(result["effect"])
    return result.droplevel("score") if scores == [None] else result
