"""One ridge over the lines of many correlated columns, such as a spectrum's.

There the signal lies in small differences between neighbours, which boosting one column at a time
hardly reaches. The lines go on beyond the training range, or those differences would break there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from cwboost.base.typing import Floats
from cwboost.data.training import TrainingFeatures
from cwboost.fitting.tuning.options import Ridge
from cwboost.fitting.tuning.sources import Sample
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.learners.polynomial import BaselearnerPolynomial

#: Rows and columns that are enough to tell whether most columns have a close neighbour.
GLANCE = 256
#: Penalties, as shares of the columns' summed variance.
PENALTIES = np.logspace(0, -9, 28)
#: The one Newton step falls short under other losses than the quadratic.
STRETCHES = (1, 1.5, 2.2, 3.3, 5)


def _standardised(columns: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """With missing values at the mean; and the means and deviations."""
    known, shares = ~np.isnan(columns), weights / weights.sum()
    means = shares @ np.where(known, columns, 0) / (shares @ known).clip(1e-300)
    centred = np.where(known, columns - means, 0)
    sizes = np.abs(centred).max(axis=0)  # squares could overflow
    sizes[sizes == 0] = 1
    deviations = sizes * np.sqrt(shares @ (centred / sizes) ** 2).clip(1e-8)
    return centred / deviations, means, deviations


def _closeness(columns: Sequence[Floats], rows: int) -> float:
    """The typical correlation of a column with the one most like it."""
    some = np.array(
        [own[: rows : ceil(rows / GLANCE)] for own in columns[:: ceil(len(columns) / GLANCE)]]
    )
    lines = _standardised(some.T, np.ones(some.shape[1]))[0]
    correlations = np.abs(lines.T @ lines) / len(lines)
    np.fill_diagonal(correlations, 0)
    return float(np.median(correlations.max(axis=0)))


def _path(lines: Floats, descent: Floats, curvature: Floats) -> Floats:
    """Penalties × (the constant and the lines) × scores of a penalised Newton step."""
    weights = curvature.mean(axis=1)
    total = max(weights.sum(), 1e-300)
    means = weights @ lines / total
    centred = lines - means
    values, vectors = np.linalg.eigh((centred.T * weights) @ centred)
    ridges = PENALTIES * max(values.sum(), 1e-300)
    along = vectors.T @ (centred.T @ descent)
    slopes = vectors @ (along / (values.clip(0) + ridges[:, None])[..., None])
    constants = descent.sum(axis=0) / total - means @ slopes
    return np.concatenate([constants[:, None], slopes], axis=1)


def _best_steps(rows: Sample, start: Stage, lines: Floats) -> Floats:
    """(The constant and the lines) × columns, at the penalty that held-out rows prefer."""
    (tested, observed), none = rows.tested, np.empty((0, rows.columns))
    before = rows.held_out_scores(start.effects)
    sums, changes, paths = (
        rows.sums([], start.effects),
        np.zeros((len(PENALTIES), *before.shape)),
        [],
    )
    for fold, test in enumerate(rows.folds.tests):
        paths.append(path := _path(lines, *sums.derivatives(none, fold)))
        changes[:, test] = path[:, :1] + lines[test] @ path[:, 1:]
    targets, state = observed.engine(), sums.states()[1, 0]
    stretches = (1,) if rows.outcome.loss.constant_curvature else STRETCHES
    risks = [
        [rows.loss.evaluate(targets, (before + s * own)[tested], state)[0] for s in stretches]
        for own in changes
    ]
    penalty, stretch = divmod(np.nan_to_num(risks, nan=np.inf).argmin(), len(stretches))
    steps: Floats = stretches[stretch] * np.hstack([path[penalty] for path in paths])
    return steps


def with_ridge(
    solver: Solver, data: TrainingFeatures, names: Sequence[str], start: Stage, options: Ridge
) -> Stage | None:
    """`start` and a line for each of these numbers, if they are many and correlated."""
    columns = [data.columns[name] for name in names]
    if len(names) < options.least_columns:
        return None
    if _closeness(columns, solver.sample.rows) < options.least_correlation:
        return None
    rows = solver.judge_of(max(options.least_rows, int(options.most_work / len(names) ** 2)))
    taken = np.array([rows.take(own) for own in columns]).T
    lines, means, deviations = _standardised(taken, rows.observed.all_weights)
    # With more columns than rows, the slopes lie in the span of the rows.
    basis = np.linalg.qr(lines.T)[0] if len(names) > len(lines) else np.eye(len(names))
    steps = _best_steps(rows, start, lines @ basis)
    slopes = basis @ steps[1:] / deviations[:, None]
    effects = {**start.effects, solver.intercept: start.effects[solver.intercept] + steps[:1]}
    plans = BaselearnerPolynomial().plan(data, [(name,) for name in names])
    for plan, slope, mean in zip(plans, slopes, means, strict=True):
        shape = plan.inputs[0].axis.shape
        effects[plan] = np.outer([shape.center - mean, shape.scale, 0][: plan.size], slope)
    return solver.measured(effects, replace(start, before=[start]))
