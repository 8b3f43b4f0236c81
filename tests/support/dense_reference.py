"""Boosting as it is defined: dense matrices, and every learner in every iteration."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import brentq
from scipy.special import expit

MEANS = {"quadratic": lambda f: f, "poisson": np.exp, "binomial": expit}


def spline(x, n_knots, degree, differences):
    """The design and penalty, with a last, unpenalised column for any missing values."""
    present = ~np.isnan(x)
    low, high = np.nanmin(x), np.nanmax(x)
    knots = low + (high - low) / (n_knots + 1) * np.arange(-degree, n_knots + degree + 2)
    filled = np.where(present, x, low)
    design = BSpline.design_matrix(filled, knots, degree, extrapolate=True).toarray()
    difference = np.diff(np.eye(design.shape[1]), differences, axis=0)
    penalty = difference.T @ difference
    if present.all():
        return design, penalty
    return np.column_stack([design * present[:, None], ~present]), np.pad(penalty, (0, 1))


def strength_for(design, penalty, weights, df):
    gram = design.T @ (weights[:, None] * design)

    def excess(log_strength):
        hat = np.linalg.solve(gram + np.exp(log_strength) * penalty, gram)
        return np.trace(2 * hat - hat @ hat) - df

    return np.exp(brentq(excess, -8, 20, xtol=1e-13))


def boost(learners, y, weights, offset, loss, rate, iterations):
    """`learners` maps names to (design, λ·penalty). Returns the selections and the last scores."""
    mean = MEANS[loss]
    solvers = {
        name: np.linalg.solve(B.T @ (weights[:, None] * B) + penalty, B.T * weights)
        for name, (B, penalty) in learners.items()
    }
    scores = offset + brentq(lambda c: weights @ (y - mean(offset + c)), -30, 30, xtol=1e-14)
    selected = []
    for _ in range(iterations):
        residuals = y - mean(scores)
        fits = {name: learners[name][0] @ (solve @ residuals) for name, solve in solvers.items()}
        best = min(fits, key=lambda name: weights @ (residuals - fits[name]) ** 2)
        selected.append(best)
        scores = scores + rate * fits[best]
    return selected, scores
