"""Terms with coefficients, evaluated on columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from cwboost import _core
from cwboost.base.checks import unique_name
from cwboost.base.typing import Floats
from cwboost.model.terms import Input, Term


def group_names(terms: Sequence[Term]) -> dict[frozenset[str], str]:
    """A name for each feature or set of features that some term is a function of."""
    features = {frozenset(term.features): term.features for term in terms if term.features}
    taken = {"intercept", "offset"}
    names = {}
    # Single features come first, so that they keep their own names.
    for group, members in sorted(features.items(), key=lambda item: len(item[1]) > 1):
        name = ":".join(members) if len(members) <= 4 else f"{members[0]}…{members[-1]}"
        names[group] = unique_name(name, taken)
    return names


class Effects:
    """A sum of terms, grouped by their features."""

    def __init__(
        self, terms: Sequence[Term], coefficients: Mapping[int, Floats], start: Floats
    ) -> None:
        self.terms = [(terms[j], values) for j, values in coefficients.items()]
        self.constant = start + sum(values[0] for term, values in self.terms if not term.features)
        # Names come from all terms, so that they do not change with what has been selected.
        used = {frozenset(term.features) for term, _ in self.terms}
        names = {group: name for group, name in group_names(terms).items() if group in used}
        self.group_names = list(names.values())
        self._groups = {group: position for position, group in enumerate(names)}
        self._inputs: dict[Input, int] = {}
        width = 0
        prepared = []
        for term, values in self.terms:
            for part in term.inputs:
                if part not in self._inputs:
                    self._inputs[part] = width
                    width += part.axis.column_count
            if term.inputs:
                inputs = [(part.axis, self._inputs[part]) for part in term.inputs]
                prepared.append((inputs, values, self._groups[frozenset(term.features)]))
        self._predictor = _core.Predictor(prepared)
        plain = all(part.transform is None for part in self._inputs)
        self._plain_sources = [part.features[0] for part in self._inputs] if plain else None
        self._opaque = [
            (term.opaque, term.fits, values) for term, values in self.terms if term.opaque
        ]

    def total(self, columns: Mapping[str, Floats], rows: int, threads: int = 1) -> Floats:
        """Rows × scores, the constant included."""
        out = np.empty((rows, len(self.constant)), order="F")
        out[:] = self.constant
        self._add(columns, False, out, threads)
        return out

    def by_group(self, columns: Mapping[str, Floats], rows: int, threads: int = 1) -> list[Floats]:
        """Rows × scores for each of `group_names`."""
        scores = len(self.constant)
        out = np.zeros((rows, len(self._groups) * scores), order="F")
        self._add(columns, True, out, threads)
        return [out[:, j : j + scores] for j in range(0, out.shape[1], scores)]

    def _add(
        self, columns: Mapping[str, Floats], by_group: bool, out: Floats, threads: int
    ) -> None:
        if out.size == 0:
            return
        if self._plain_sources is None:
            read = [column for part in self._inputs for column in part.read(columns)]
        else:
            read = [columns[name] for name in self._plain_sources]
        self._predictor.add_to(read, by_group, out, threads)
        for opaque, fits, multipliers in self._opaque:
            learner = opaque.on([columns[name] for name in opaque.features])
            group = self._groups[frozenset(opaque.features)] if by_group else 0
            for k in np.flatnonzero(multipliers):
                out[:, group] += multipliers[k] * learner.predict(fits[k])
