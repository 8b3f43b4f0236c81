"""The table of coefficients."""

from __future__ import annotations

from collections import defaultdict
from itertools import compress, product

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.explaining.labels import value_texts
from cwboost.explaining.parts import present, score_labels
from cwboost.model.additive import AdditiveModel
from cwboost.model.terms import Term, own_scale
from cwboost.model.transforms import CurveScores, Powers

_INTERCEPT = ("intercept", "")
_MISSING = "(missing)"


def _powers(degree: int) -> list[str]:
    return ["linear", *(f"power {power}" for power in range(2, degree + 1))]


def _keys(model: AdditiveModel, group: str, term: Term, count: int) -> list[tuple[str, str]]:
    """The feature and the label of each of a term's coefficients."""
    numbered = [(group, f"{term.name}[{position}]") for position in range(count)]
    if len(term.inputs) > 1:
        return numbered
    names, shape, transform = term.features, term.inputs[0].axis.shape, term.inputs[0].transform
    if isinstance(transform, Powers):
        keys = [_INTERCEPT] * transform.intercept + [*product(names, _powers(transform.degree))]
        return keys + [(name, _MISSING) for name in compress(names, transform.missing)]
    if isinstance(transform, CurveScores):
        return [_INTERCEPT, *((group, name) for name in names)]
    if shape.kind == _core.AxisKind.levels:
        return [(group, level) for level in model.features[names[0]].level_names]
    if shape.kind == _core.AxisKind.polynomial:
        numbered = [_INTERCEPT] * shape.intercept + [*product(names, _powers(shape.degree))]
    apart = (
        value_texts(model.features[names[0]], np.array(shape.special)) + [_MISSING] * shape.missing
    )
    return numbered[: count - len(apart)] + [(group, label) for label in apart]


def coefficient_table(model: AdditiveModel) -> pd.DataFrame:
    totals: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros_like(model.start))
    totals[_INTERCEPT] += model.effects.constant
    for group, positions in model.terms_by_group.items():
        for j in positions:
            if j in model.coefficients and (term := model.terms[j]).inputs:
                values = own_scale(term, model.coefficients[j])
                keys = _keys(model, group, term, len(values))
                for key, row in zip(keys, values, strict=True):
                    totals[key] += row
                # The intercept holds for codes and gaps too, which a line's constant did not.
                if keys[0] == _INTERCEPT and term.inputs[0].transform is None:
                    for key in keys[term.inputs[0].axis.curve_size :]:
                        totals[key] -= values[0]
    scores = score_labels(model)
    return pd.DataFrame(
        present(model, np.array(list(totals.values()))),
        pd.MultiIndex.from_tuples(list(totals), names=["feature", "term"]),
        ["coefficient"] if scores == [None] else scores,
    )
