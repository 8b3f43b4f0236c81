"""Using the targets that are known: the others move by Σ_uk Σ_kk⁻¹ (y_k − ŷ_k)."""

from __future__ import annotations

import numpy as np
from sklearn.utils import gen_batches

from cwboost.base.typing import Floats

#: Keeps the shift bounded where two targets are copies of each other.
_LEAST_EIGENVALUE = 1e-4
_BATCH_CELLS = 1 << 22


def shrunk_covariance(residuals: Floats, weights: Floats) -> Floats:
    """The second moments of residuals with gaps, each pair's from the rows that have both.

    A correlation r with sampling variance v is shrunk to r·max(1 − v/r², 0), so that one which few
    rows support, or a few large residuals make, does no harm.
    """
    present = ~np.isnan(residuals)
    values, present = np.where(present, residuals, 0), present.astype(float)

    def total(left: Floats, right: Floats, weights: Floats = weights) -> Floats:
        return (left.T * weights) @ right

    def ratio(top: Floats, bottom: Floats) -> Floats:
        quotient: Floats = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
        return quotient

    scale = np.sqrt(ratio(weights @ values**2, weights @ present))
    values = ratio(values, scale)
    squares = total(values**2, present)
    norms = np.sqrt(squares * squares.T)
    correlation = ratio(total(values, values), norms)
    # Whole-number weights count rows. Never trust a correlation more than that of normal pairs.
    counts = total(present, present)
    variance = np.maximum(
        ratio(total(values**2, values**2), norms**2) - ratio(correlation**2, counts),
        ratio(np.ones_like(counts), counts),
    )
    correlation *= np.maximum(1 - ratio(variance, correlation**2), 0)
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    correlation = (vectors * np.maximum(eigenvalues, _LEAST_EIGENVALUE)) @ vectors.T
    covariance: Floats = correlation * np.outer(scale, scale)
    return covariance


def given_known(predictions: Floats, known: Floats, covariance: Floats) -> Floats:
    """The known cells as they are, and the others shifted by the errors on those."""
    scale = np.sqrt(np.diag(covariance))
    unit = np.where(scale > 0, scale, 1)
    correlation = covariance / np.outer(unit, unit)
    telling = ~np.isnan(known) & (scale > 0)
    errors = np.where(telling, (known - predictions) / unit, 0)
    pulls = np.empty_like(errors)
    for rows in gen_batches(len(known), _BATCH_CELLS // correlation.size + 1) if len(known) else ():
        # With the identity in place of the unknown part, one solve serves every pattern.
        both = telling[rows, :, None] & telling[rows, None, :]
        systems = np.where(both, correlation, np.eye(len(scale)))
        pulls[rows] = np.linalg.solve(systems, errors[rows, :, None])[..., 0]
    return np.where(np.isnan(known), predictions + pulls @ correlation * scale, known)
