"""Each loss with a target that suits it, and its formula written apart from the engine."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import cwboost as cw
from cwboost.data.table import Table
from cwboost.losses.families import FAMILIES, LossParameter
from cwboost.losses.residual import LossLogQuadratic
from cwboost.model.outcome import learn_outcome

N = 400
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((N, 3)), columns=list("abc"))
SIGNAL = (np.sin(6 * X.a) + X.b).to_numpy()
NOISY = SIGNAL + RNG.normal(0, 0.2, N)
MEAN = np.exp(SIGNAL + 1)
WEIGHTS = RNG.integers(1, 4, N).astype(float)
GRID = np.linspace(0, 2, 9)
NONE = np.empty(0)
SITES = np.arange(N) % 3
EXACTLY = {"method": "Nelder-Mead", "tol": 1e-10}
LEVELS = np.array([0.2, 0.5, 0.9])


@dataclass
class Case:
    loss: object
    y: np.ndarray
    #: Each row's loss at scores f, written independently of the engine.
    formula: object
    invalid: float = np.inf
    #: How scores answer y·c: they "scale" by c, or "shift" by log c.
    rescaling: str | None = None
    #: The dispersion, δ or ramp at which `formula` holds.
    state: float | None = None

    def frame(self, factor=1):
        targets = pd.DataFrame(factor * self.y).add_prefix("y")
        sites = dict.fromkeys(self.loss.columns, SITES)
        return X.join(targets).assign(**sites), list(targets)

    def engine(self, weights=NONE):
        data, target = self.frame()
        outcome, observed = learn_outcome(Table(data), dict(data[target]), self.loss, weights, None)
        return outcome.loss.engine(outcome.classes, "fixed"), observed.engine()


def cox(y, f):
    at_risk = y[None, :, 0] >= y[:, None, 0]
    return y[:, 1] * (np.log(at_risk @ (WEIGHTS * np.exp(f))) - f)


def efron(y, f):
    """With late entry and strata, and each row repeated as its weight says."""
    rows = np.repeat(np.arange(N), WEIGHTS.astype(int))
    (entry, time, event), site, hazard = y[rows].T, SITES[rows], np.exp(f[rows])
    losses = np.zeros(N)
    for i in np.flatnonzero(y[:, 2]):
        at_risk = (site == SITES[i]) & (entry < y[i, 1]) & (y[i, 1] <= time)
        tied = hazard[at_risk & (time == y[i, 1]) & (event == 1)]
        losses[i] = np.log(hazard[at_risk].sum() - np.arange(len(tied)) * tied.mean()).mean() - f[i]
    return losses


def aft(family, life):
    def formula(y, f):
        (entry, time, event), known = y.T, life(np.exp(f))
        return known.logsf(entry) - np.where(event, known.logpdf(time), known.logsf(time))

    return Case(cw.LossAFT(family), LATE, formula, invalid=-1, state=0.8)


def ordinal(y, f):
    def losses(cuts):
        cuts = np.r_[-np.inf, cuts[0], cuts[0] + np.exp(cuts[1]), np.inf]
        return -np.log(special.expit(cuts[y + 1] - f) - special.expit(cuts[y] - f))

    return losses(optimize.minimize(lambda cuts: WEIGHTS @ losses(cuts), [-1, 1], **EXACTLY).x)


def parameter(name, position):
    """One parameter follows the signal, and the others' scores are further target columns."""
    family, rng = FAMILIES[name], np.random.default_rng(5)
    scores = rng.normal(0, 0.2, (N, len(family.links)))
    scores[:, position] = 1.2 * SIGNAL
    scores[:, 2:] += name == "t"
    scores[:, 0] += 2 * (family.is_discrete and position > 0)

    def distribution(f):
        columns = [f if k == position else column for k, column in enumerate(scores.T)]
        return family.distribution(family.values(np.column_stack(columns)))

    def formula(y, f):
        density = distribution(f).logpmf if family.is_discrete else distribution(f).logpdf
        return -density(y[:, -1]) - (np.log(y[:, -1]) if family.of_logs else 0)

    y = distribution(scores[:, position]).rvs(random_state=rng)
    y = np.clip(y, 1e-9, 1 - 1e-9) if name == "beta" else y
    loss = LossParameter(name, list(family.links)[position])
    return Case(loss, np.column_stack([np.delete(scores, position, axis=1), y]), formula)


def tweedie(y, f):
    return -4 * np.sqrt(y) + 2 * y * np.exp(-f / 2) + 2 * np.exp(f / 2)


def huber(y, f):
    return special.huber(0.3, y - f)


def cosh_start(y):
    return np.log(np.exp(y).sum() / np.exp(-y).sum()) / 2


def curve_error(y, f):
    return 0.5 * np.trapezoid((y - f) ** 2, GRID)


CASES = {
    "quadratic": Case(cw.LossQuadratic(), NOISY, lambda y, f: (y - f) ** 2 / 2, rescaling="scale"),
    "log_quadratic": Case(
        LossLogQuadratic(50), MEAN + NOISY - SIGNAL, lambda y, f: (y - np.exp(f)) ** 2 / 2
    ),
    "absolute": Case(cw.LossAbsolute(), NOISY, lambda y, f: abs(y - f), rescaling="scale"),
    "quantile": Case(
        cw.LossQuantile(0.7), NOISY, lambda y, f: (y - f) * (0.7 - (y < f)), rescaling="scale"
    ),
    "huber": Case(cw.LossHuber(), NOISY, huber, rescaling="scale", state=0.3),
    "huber_fixed": Case(cw.LossHuber(0.3), NOISY, huber),
    "expectile": Case(
        cw.LossExpectile(0.7),
        NOISY,
        lambda y, f: abs(0.7 - (y < f)) * (y - f) ** 2,
        rescaling="scale",
    ),
    "poisson": Case(
        cw.LossPoisson(),
        RNG.poisson(MEAN),
        lambda y, f: -stats.poisson.logpmf(y, np.exp(f)),
        invalid=-1,
        rescaling="shift",
    ),
    "negative_binomial": Case(
        cw.LossNegativeBinomial(),
        RNG.negative_binomial(5, 5 / (5 + MEAN)),
        lambda y, f: -stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + np.exp(f))),
        invalid=-1,
        state=2.5,
    ),
    "gamma": Case(
        cw.LossGamma(),
        RNG.gamma(5, MEAN / 5),
        lambda y, f: -stats.gamma.logpdf(y, 2.5, scale=np.exp(f) / 2.5),
        invalid=0,
        rescaling="shift",
        state=2.5,
    ),
    "tweedie": Case(
        cw.LossTweedie(1.5), RNG.gamma(RNG.poisson(MEAN)), tweedie, invalid=-1, rescaling="shift"
    ),
    "binomial": Case(
        cw.LossBinomial(),
        RNG.binomial(1, special.expit(2 * SIGNAL - 1)),
        lambda y, f: np.logaddexp(0, f) - y * f,
        invalid=2,
    ),
    "multinomial": Case(
        cw.LossMultinomial(),
        np.digitize(NOISY, [0, 1]),
        lambda y, f: -special.log_softmax(f, axis=1)[np.arange(N), y],
        invalid=0.5,
    ),
    "cox": Case(
        cw.LossCox(),
        np.column_stack([np.ceil(RNG.exponential(40 / MEAN)), RNG.random(N) < 0.8]),
        cox,
        invalid=-1,
    ),
    "functional": Case(
        cw.LossFunctional(GRID, n_knots=2),
        np.outer(SIGNAL, np.cos(GRID)) + RNG.normal(0, 0.2, (N, len(GRID))),
        curve_error,
        rescaling="scale",
    ),
    "custom": Case(
        cw.LossCustom(lambda y, f: np.cosh(y - f), lambda y, f: np.sinh(f - y), cosh_start),
        NOISY,
        lambda y, f: np.cosh(y - f),
    ),
}

ENTRIES = np.floor(CASES["cox"].y[:, 0] * RNG.random(N) * (RNG.random(N) < 0.5))
LATE = np.column_stack([ENTRIES, CASES["cox"].y])
CASES |= {
    "cox_efron": Case(cw.LossCox("site", "efron"), LATE, efron, invalid=1e6),
    "aft": aft("weibull", lambda scale: stats.weibull_min(1.25, scale=scale)),
    "aft_lognormal": aft("lognormal", lambda scale: stats.lognorm(0.8, scale=scale)),
    "aft_loglogistic": aft("loglogistic", lambda scale: stats.fisk(1.25, scale=scale)),
    "ordinal": Case(cw.LossOrdinal(), np.digitize(NOISY, [0, 1]), ordinal, invalid=0.5),
    "quantiles": Case(
        cw.LossQuantile(LEVELS),
        NOISY,
        lambda y, f: ((y[:, None] - f) * (LEVELS - (y[:, None] < f))).sum(axis=1),
        rescaling="scale",
    ),
    "binomial_shares": Case(
        cw.LossBinomial().for_numbers(),
        RNG.binomial(8, special.expit(SIGNAL)) / 8,
        lambda y, f: np.logaddexp(0, f) - y * f,
        invalid=1.5,
    ),
}
PARAMETERS = {
    f"{name}_{label}": parameter(name, position)
    for name, family in FAMILIES.items()
    for position, label in enumerate(family.links)
}
