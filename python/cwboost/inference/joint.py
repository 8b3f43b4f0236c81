"""The covariance of the joint fit: a sandwich by rows, and one by groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cwboost.base.checks import warn
from cwboost.base.typing import Floats
from cwboost.inference.blocks import Block
from cwboost.inference.columns import Columns
from cwboost.inference.likelihood import Slopes
from cwboost.inference.newton import Fit, System
from cwboost.inference.smoothing import smooth
from cwboost.inference.study import Study
from cwboost.learners.base import Plan

#: A few rows say little about their own spread, so what all rows say counts as this many.
POOLED_ROWS = 8
#: The error of one effect rests on about this share of the rows.
BEARING_SHARE = 1 / 3
#: Under sampling weights, the least share of the model's own noise that any direction has.
LEAST_NOISE = 0.25
#: Stands for infinitely many degrees of freedom, which the F distribution does not take.
KNOWN_DF = 1e7
#: How often the groups' sums may refute group effects by chance.
REFUTING = 0.1
SEPARATED = (
    "Some rows are fitted with certainty, as when a level has no event. The effect behind that is "
    "unbounded, so its interval is enormous and its p-value too high."
)


@dataclass(frozen=True, eq=False)
class Spread:
    """One estimate of the noise in the coefficients."""

    covariance: Floats
    df: float
    #: It counts where its variance is over this many times that of the first estimate.
    margin: float = 0


@dataclass(frozen=True, eq=False)
class Joint:
    columns: Columns
    values: Floats
    #: Each column's effective degrees of freedom.
    edf: Floats
    #: By rows, and by groups if there are any. The wider interval counts.
    spreads: list[Spread]
    #: What smoothing may have removed, as a covariance.
    bias: Floats
    #: If rows were as the loss says: the covariance with the bias, and without.
    posterior: Floats
    nominal: Floats
    #: The directions outside the joint fit, whose variance is `dispersion` × design effect.
    rest: Sequence[Block]
    dispersion: float


def _expected_squares(slopes: Slopes, dispersion: float) -> Floats:
    """The rows' variances under a dispersion that may grow with the curvature, as that of
    overdispersed counts does. The growth is the one of highest quasi-likelihood."""
    nominal, squares = slopes.nominal[:, 0] + 1e-300, slopes.squares[:, 0]
    curvature = slopes.curvature[:, 0] / slopes.likelihood.observed.all_weights
    shapes = [nominal]
    if slopes.likelihood.outcome.loss.exposure_as == "offset":
        growths = np.geomspace(0.03, 10, 6) / curvature.mean()
        shapes += [nominal * (1 + growth * curvature) for growth in growths]
    best = min(shapes, key=lambda v: np.log(v).mean() + np.log((squares / v).mean() + 1e-300))
    return np.asarray(best * (dispersion * slopes.curvature.sum() / best.sum()))


def _row_noise(fit: Fit, system: System, slopes: Slopes, dispersion: float) -> tuple[Floats, float]:
    """The gradient's covariance from each row's own residual, and its degrees of freedom."""
    columns, likelihood = fit.columns, fit.likelihood
    noise, scatter = np.zeros_like(system.information), 1e-300
    expected = _expected_squares(slopes, dispersion)
    squares, curvature = slopes.squares[:, 0], slopes.curvature[:, 0]
    if not likelihood.outcome.loss.weights_are_trials:
        curvature = curvature / likelihood.counts
    # A row's leverage in each term alone is cheap, and their sum stands in for the joint one.
    places = [own for _, own in columns.placed()]
    penalised = system.information + np.diag(fit.penalty)
    alone = [np.linalg.inv(penalised[own, own]) for own in places]
    edf = sum(
        np.vdot(one, system.information[own, own]) for one, own in zip(alone, places, strict=True)
    )
    overlap = np.vdot(system.inverse, system.information) / edf
    for rows, x in columns.chunks():
        if len(fit.effects):
            x = x - system.means[fit.groups[rows]]
        own = np.array(
            [
                np.einsum("ij,ij->i", x[:, at] @ one, x[:, at])
                for one, at in zip(alone, places, strict=True)
            ]
        )
        leverage = overlap * own.sum(axis=0) * curvature[rows]
        if len(fit.effects):
            leverage += curvature[rows] / system.masses[fit.groups[rows]]
        pooled = POOLED_ROWS * own.max(axis=0) * curvature[rows]
        variance = (squares[rows] + pooled * expected[rows]) / ((1 - leverage).clip(0) + pooled)
        parts = x * np.sqrt(variance)[:, None]
        noise += parts.T @ parts
        scatter += (((variance - expected[rows]) / expected.sum()) ** 2).sum()
    noise += dispersion * fit.ridge * system.means.T @ system.means
    return noise, max(2 * BEARING_SHARE / scatter, POOLED_ROWS)


def _weighted_noise(fit: Fit, slopes: Slopes) -> Floats:
    """The gradient's covariance under a complete likelihood, whose rows have sampling weights."""
    noise = np.zeros((fit.columns.size,) * 2)
    for rows, x in fit.columns.chunks():
        parts = slopes.influence(x, fit.columns.score, rows)
        parts /= np.sqrt(fit.likelihood.counts[rows, None])
        noise += parts.T @ parts
    return noise


def _row_spread(fit: Fit, system: System, slopes: Slopes, edf: float) -> Spread:
    likelihood, dispersion = fit.likelihood, slopes.dispersion(edf)
    df = slopes.residual_df(edf)
    if likelihood.is_exact:
        noise, df = dispersion * system.information, KNOWN_DF
    elif likelihood.is_complete:
        noise = _weighted_noise(fit, slopes) * likelihood.size / max(likelihood.size - edf, 1)
        # Rows that are fitted too well, as those of a level with no event, show no noise.
        noise = _at_least(noise, LEAST_NOISE * dispersion * system.information)
        df = likelihood.size
    elif likelihood.outcome.loss.weights_are_trials:
        noise, df = _row_noise(fit, system, slopes, dispersion)
    elif df >= 1:
        noise, own_df = _row_noise(fit, system, slopes, dispersion)
        df = min(df, own_df)
    else:
        raise ValueError(
            f"The terms fit the {len(likelihood.counts):,} rows exactly, so their noise is "
            "unknown. inference needs more rows or fewer terms."
        )
    return Spread(system.inverse @ noise @ system.inverse, df)


def _at_least(noise: Floats, floor: Floats) -> Floats:
    """The noise, raised to the floor in each direction in which it is lower."""
    sizes, axes = np.linalg.eigh(floor - noise)
    return np.asarray(noise + (axes * sizes.clip(0)) @ axes.T)


def _group_spread(fit: Fit, system: System, slopes: Slopes) -> Spread:
    """From each group's summed gradient, which holds under any dependence within groups."""
    columns = fit.columns
    sums = np.zeros((fit.groups.max() + 1, columns.size))
    for rows, x in columns.chunks():
        sums += fit.by_group(slopes.influence(x, columns.score, rows), rows)
    moves = sums @ system.inverse
    if not len(fit.effects):
        # The fit has moved towards each group, which hides some of its gradient. With group
        # effects, the spread by rows allows for that already.
        by_score = columns.score[:, None] == np.arange(slopes.scores.shape[1])
        for rows, x in columns.chunks():
            hidden = (x * moves[fit.groups[rows]]) @ by_score * slopes.curvature[rows]
            sums += fit.by_group(x * hidden[:, columns.score], rows)
        moves = sums @ system.inverse
    # Group effects explain the usual dependence, so they stand unless these sums refute them.
    df = len(sums) - 1
    margin = float(special.chdtri(df, REFUTING) / df) if len(fit.effects) else 0
    return Spread(moves.T @ moves, df, margin)


def fit_jointly(study: Study, plans: Sequence[Plan]) -> Joint:
    fit = Fit(study.likelihood, smooth(study, plans))
    system, slopes = fit.solve()
    warn([SEPARATED] * slopes.is_separated)
    edf = 1 - system.inverse.diagonal() * fit.penalty
    total = edf.sum() + fit.rest_edf + (1 - fit.ridge / system.masses).sum()
    spreads = [_row_spread(fit, system, slopes, total)]
    if study.likelihood.groups is not None:
        spreads.append(_group_spread(fit, system, slopes))
    dispersion = slopes.dispersion(total)
    posterior = dispersion * system.inverse
    nominal = posterior - (posterior * fit.penalty) @ system.inverse
    effects = np.repeat([b.design_effect for b in fit.columns.blocks], np.diff(fit.columns.starts))
    bias = (posterior * fit.penalty * effects) @ system.inverse
    return Joint(
        fit.columns, fit.values, edf, spreads, bias, posterior, nominal, fit.rest, dispersion
    )
