"""Where the training rows lay, as far as a model remembers: its functions' means, and a rug."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import linalg

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.model.effects import Effects
from cwboost.model.terms import Term

_KIND = _core.AxisKind
#: An interaction fades where its rows are rarer than this share of what independence would give.
_SPARSE = 0.05
_MOST_ROWS = 20_000


def shapes_of(name: str, terms: Iterable[Term]) -> list[_core.AxisShape]:
    """The axes on which the terms have that feature as it is."""
    inputs = [part for term in terms for part in term.inputs if part.transform is None]
    return [part.axis.shape for part in inputs if part.features == (name,)]


def marginal(shape: _core.AxisShape) -> tuple[Floats, Floats]:
    """Points, and the share of the training weight near each. NaN stands for missing values."""
    shares = np.asarray(shape.mean)
    if shape.kind == _KIND.levels:
        return np.arange(shape.count, dtype=float), shares
    apart = np.array([*shape.special, *[np.nan] * shape.missing])
    size = len(shares) - len(apart)
    if shape.kind == _KIND.polynomial:
        rug = np.asarray(shape.rug)
        each = (1 - shares[size:].sum()) / max(len(rug), 1)
        return np.append(rug, apart), np.append(np.full(len(rug), each), shares[size:])
    # B-splines sum to one, so each one's mean is the share of the rows around its peak.
    peaks = np.arange(size) - (shape.degree - 1) / 2
    peaks = peaks % size if shape.cyclic else peaks
    return np.append(np.interp(peaks, range(len(shape.breaks)), shape.breaks), apart), shares


def has_local_functions(term: Term) -> bool:
    """Whether each function is a share of a row, so that its mean is a share of all rows."""
    kinds = {part.axis.shape.kind for part in term.inputs}
    return bool(kinds) and kinds <= {_KIND.spline, _KIND.levels}


def mesh(names: Sequence[str], points: Sequence[Floats]) -> dict[str, Floats]:
    """Columns of all combinations of the points, in which the last feature varies fastest."""
    axes = np.meshgrid(*points, indexing="ij")
    return {name: axis.ravel() for name, axis in zip(names, axes, strict=True)}


def stand_in_rows(terms: Sequence[Term]) -> tuple[dict[str, Floats], Floats] | None:
    """Weighted rows that resemble the training rows in the terms' features, if any term tells."""
    plain = [t for t in terms if t.inputs and all(part.transform is None for part in t.inputs)]
    if not plain:
        return None
    term = max(plain, key=lambda term: (has_local_functions(term), term.size))
    points, shares = zip(*(marginal(part.axis.shape) for part in term.inputs), strict=True)
    weights = term.mean if has_local_functions(term) else reduce(np.kron, shares)
    return mesh(term.features, points), weights


def _joint_mean(term: Term, columns: Mapping[str, Floats], weights: Floats) -> Floats:
    """The means of a product's functions over some rows."""
    rows = slice(None, None, len(weights) // _MOST_ROWS + 1)
    bases = [part.axis.evaluate(columns[part.features[0]][rows]) for part in term.inputs]
    *small, large = sorted(range(len(bases)), key=lambda axis: bases[axis].shape[1])
    product = reduce(linalg.khatri_rao, [bases[axis].T for axis in small])
    means = product * (weights[rows] / weights[rows].sum()) @ bases[large]
    means = means.reshape([bases[axis].shape[1] for axis in (*small, large)])
    return np.ravel(means.transpose(np.argsort([*small, large])))


def support(
    terms: Sequence[Term],
    names: Sequence[str],
    points: Sequence[Floats],
    rows: tuple[Mapping[str, Floats], Floats] | None,
) -> Floats | None:
    """On the mesh of an interaction's points, from 0 where it has no rows to 1 where it has some.

    The rows are columns with weights, or else the training rows if the model remembers them.
    """
    local = [term for term in terms if has_local_functions(term)]
    term = max(local, key=lambda term: term.size, default=None)
    joint = None if term is None else _joint_mean(term, *rows) if rows else term.joint_mean
    if term is None or joint is None:
        return None
    usual = _SPARSE * replace(term, joint_mean=None).mean
    covered = np.minimum(joint / np.maximum(usual, np.finfo(float).tiny), 1)
    columns = mesh(names, points)
    values = Effects([term], {0: covered[:, None]}, np.zeros(1)).total(
        columns, len(columns[names[0]])
    )
    return values.clip(0, 1).reshape([*map(len, points)])
