"""The table of coefficients."""

from __future__ import annotations

from collections import defaultdict
from itertools import compress, product

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.explaining.parts import present, score_labels
from cwboost.model.additive import AdditiveModel
from cwboost.model.terms import Term, own_scale
from cwboost.model.transforms import CurveScores, Powers

_INTERCEPT = ("intercept", "")
_MISSING = "(missing)"


def _powers(degree: int) -> list[str]:
    return ["linear", *(f"power {power}" for power in range(2, degree + 1))]


def _keys(fit: AdditiveModel, group: str, term: Term, count: int) -> list[tuple[str, str]]:
    """The feature and the label of each of a term's coefficients."""
    numbered = [(group, f"{term.name}[{position}]") for position in range(count)]
    if len(term.inputs) == 2:
        return numbered
    names, shape, transform = term.features, term.inputs[0].axis.shape, term.inputs[0].transform
    if isinstance(transform, Powers):
        keys = [_INTERCEPT] * transform.intercept + [*product(names, _powers(transform.degree))]
        return keys + [(name, _MISSING) for name in compress(names, transform.missing)]
    if isinstance(transform, CurveScores):
        return [_INTERCEPT, *((group, name) for name in names)]
    if shape.kind == _core.AxisKind.levels:
        return [(group, level) for level in fit.features[names[0]].level_names]
    if shape.kind == _core.AxisKind.polynomial:
        numbered = [_INTERCEPT] * shape.intercept + [*product(names, _powers(shape.degree))]
    return numbered[: count - shape.missing] + [(group, _MISSING)] * shape.missing


def coefficient_table(fit: AdditiveModel) -> pd.DataFrame:
    totals: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros_like(fit.start))
    totals[_INTERCEPT] += fit.effects.constant
    for group, positions in fit.terms_by_group.items():
        for j in positions:
            if j in fit.coefficients and (term := fit.terms[j]).inputs:
                values = own_scale(term, fit.coefficients[j])
                keys = _keys(fit, group, term, len(values))
                for key, row in zip(keys, values, strict=True):
                    totals[key] += row
                # The intercept holds for missing values too, which a line's constant did not.
                if keys[0] == _INTERCEPT and term.inputs[0].axis.missing:
                    totals[keys[-1]] -= values[0]
    scores = score_labels(fit)
    return pd.DataFrame(
        present(fit, np.array(list(totals.values()))),
        pd.MultiIndex.from_tuples(list(totals), names=["feature", "term"]),
        ["coefficient"] if scores == [None] else scores,
    )
