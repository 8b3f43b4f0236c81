"""All terms fitted together by Newton's method."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from cwboost.base.typing import Floats
from cwboost.data.training import NONE, constant_design
from cwboost.inference.blocks import Block
from cwboost.inference.columns import Columns
from cwboost.inference.likelihood import Likelihood, Slopes
from cwboost.inference.smoothing import Smoothing
from cwboost.learners.base import Plan

#: Directions that keep less of their least-squares fit hardly overlap with any other. They stay as
#: their own term's fit left them, and so do the weakest beyond the most columns.
LEAST_SHARE, MOST_COLUMNS = 0.03, 3000
#: Keeps the system regular. What the rows cannot tell apart gets an enormous interval by it.
LEAST_RIDGE = 1e-8
MOST_CURVATURES, MOST_STEPS, MOST_HALVINGS = 20, 8, 30
#: The curvature stands while that of no row moves by this share.
STALE = 0.01


class System:
    """The penalised information at some scores, with any group effects eliminated."""

    def __init__(self, fit: Fit, slopes: Slopes) -> None:
        columns = fit.columns
        self.curvature = slopes.curvature
        self.information = np.zeros((columns.size, columns.size))
        sums = np.zeros((len(fit.effects), columns.size))
        for rows, x in columns.chunks():
            self.information += slopes.information(x, columns.score, rows)
            if len(sums):
                sums += fit.by_group(x * self.curvature[rows], rows)
        if (lost := slopes.lost_to_state()) is not None:
            self.information -= np.outer(*[columns.project(lost)] * 2)
        self.masses = fit.by_group(self.curvature[:, 0]) + fit.ridge if len(sums) else NONE
        #: Groups × columns: how much of each column a group's effect takes up.
        self.means = sums / self.masses[:, None]
        self.information -= sums.T @ self.means
        self.inverse = _inverse(self.information + np.diag(fit.penalty))


def _inverse(matrix: Floats) -> Floats:
    """Finite differences can leave a flat direction slightly negative."""
    factor, failed = linalg.lapack.dpotrf(matrix)
    if not failed:
        return np.asarray(linalg.cho_solve((factor, False), np.eye(len(matrix))))
    sizes, directions = np.linalg.eigh(matrix)
    return np.asarray((directions / np.maximum(sizes, LEAST_RIDGE)) @ directions.T)


def _intercepts(likelihood: Likelihood) -> list[Block]:
    rows = len(likelihood.counts)
    plan = Plan("intercept", design=constant_design(rows))
    masses = likelihood.at(likelihood.offset + likelihood.start).curvature.sum(axis=0)
    return [
        Block(plan, score, np.array([[mass**-0.5]]), np.ones(1), np.zeros(1))
        for score, mass in enumerate(masses if likelihood.engine.has_intercept else ())
    ]


class Fit:
    def __init__(self, likelihood: Likelihood, smoothing: Smoothing) -> None:
        self.likelihood, blocks = likelihood, smoothing.blocks
        shares = np.sort(np.concatenate([block.shares for block in blocks]))[::-1]
        least = max(LEAST_SHARE, shares[MOST_COLUMNS] if len(shares) > MOST_COLUMNS else 0)
        # Each term keeps its leading direction, so that it can be tested.
        kept = [block.shares >= min(least, block.shares.max(initial=0)) for block in blocks]
        self.rest = [block.only(~own) for block, own in zip(blocks, kept, strict=True)]
        joint = [block.only(own) for block, own in zip(blocks, kept, strict=True)]
        rows, scores = likelihood.offset.shape
        in_chunks = likelihood.outcome.loss.adds_over_rows
        self.columns = Columns([*_intercepts(likelihood), *joint], rows, scores, in_chunks)
        rest = Columns(self.rest, rows, scores, in_chunks)
        self.rest_edf = float(rest.shares.sum())
        self.offset = likelihood.offset + rest.times(rest.values)
        self.penalty = 1 - self.columns.shares + LEAST_RIDGE
        groups = np.zeros(rows, int) if likelihood.groups is None else likelihood.groups
        self.groups = groups
        self._members = sparse.csc_array((np.ones(rows), (groups, np.arange(rows))))
        self.values, self.effects = self.columns.values, smoothing.group_effects
        self.ridge = smoothing.group_ridge
        start = self._scores(self.values, self.effects)
        self.offset += likelihood.engine.start(
            likelihood.targets, start[:, 0] if scores == 1 else NONE
        )

    def by_group(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Each group's sum of the values of these rows."""
        return np.asarray(self._members[:, rows] @ values)

    def _scores(self, values: Floats, effects: Floats) -> Floats:
        scores = self.offset + self.columns.times(values)
        return scores + effects[self.groups, None] if len(effects) else scores

    def _cost(self, values: Floats, effects: Floats) -> float:
        return float(self.penalty @ values**2 + self.ridge * effects @ effects) / 2

    def _step(self, system: System, slopes: Slopes) -> Slopes | None:
        """The slopes after one step, or None if there is nothing to gain."""
        pull = NONE
        if len(self.effects):
            pull = self.by_group(slopes.descent[:, 0]) - self.ridge * self.effects
        gradient = self.columns.project(slopes.descent) - self.penalty * self.values
        gradient -= pull @ system.means
        step = system.inverse @ gradient
        shift = pull / system.masses
        if gradient @ step + pull @ shift < 1e-9 * slopes.dispersion(0):
            return None
        shift -= system.means @ step
        before = slopes.risk + self._cost(self.values, self.effects)
        for length in 0.5 ** np.arange(MOST_HALVINGS):
            trial = self.values + length * step, self.effects + length * shift
            moved = self.likelihood.at(self._scores(*trial), slopes.state)
            if moved.risk + self._cost(*trial) < before:
                self.values, self.effects = trial
                return moved if moved.state is None else self.likelihood.at(moved.scores)
        return None

    def solve(self) -> tuple[System, Slopes]:
        slopes = self.likelihood.at(self._scores(self.values, self.effects)).exact()
        for _ in range(MOST_CURVATURES):
            system = System(self, slopes)
            for _ in range(MOST_STEPS):
                if (moved := self._step(system, slopes)) is None:
                    break
                slopes = moved
            slopes = slopes.exact()
            if np.allclose(slopes.curvature, system.curvature, STALE, 0):
                break
        return system, slopes
