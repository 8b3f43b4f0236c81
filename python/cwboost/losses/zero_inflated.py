"""Distributions with an extra probability at zero, which SciPy lacks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cwboost.base.typing import Floats


@dataclass(frozen=True, eq=False)
class _ZeroInflated:
    """0 with the probability `zero`, else a draw from `base`. It has SciPy's methods."""

    base: Any
    zero: Floats

    def cdf(self, y: Any) -> Any:
        return self.zero * np.greater_equal(y, 0) + (1 - self.zero) * self.base.cdf(y)

    def sf(self, y: Any) -> Any:
        return self.zero * np.less(y, 0) + (1 - self.zero) * self.base.sf(y)

    def logcdf(self, y: Any) -> Any:
        return _log(self.cdf(y))

    def logsf(self, y: Any) -> Any:
        return _log(self.sf(y))

    def ppf(self, q: Any) -> Any:
        at_zero = np.greater_equal(q, 0) & np.less_equal(q, self.zero)
        return np.where(at_zero, 0, self.base.ppf((q - self.zero) / (1 - self.zero)))

    def isf(self, q: Any) -> Any:
        return self.ppf(np.subtract(1, q))

    def median(self) -> Any:
        return self.ppf(0.5)

    def interval(self, confidence: float) -> tuple[Any, Any]:
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def support(self) -> Any:
        return self.base.support()

    def mean(self) -> Any:
        return (1 - self.zero) * self.base.mean()

    def var(self) -> Any:
        return (1 - self.zero) * (self.base.var() + self.zero * self.base.mean() ** 2)

    def std(self) -> Any:
        return np.sqrt(self.var())

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        rng = np.random.default_rng(random_state)
        draws = self.base.rvs(size=size, random_state=rng)
        return draws * (rng.random(np.shape(draws)) >= self.zero)


def _log(values: Any) -> Any:
    with np.errstate(divide="ignore"):
        return np.log(values)


class ZeroInflatedCounts(_ZeroInflated):
    def logpmf(self, y: Any) -> Any:
        return np.logaddexp(
            _log(self.zero * np.equal(y, 0)), _log(1 - self.zero) + self.base.logpmf(y)
        )

    def pmf(self, y: Any) -> Any:
        return np.exp(self.logpmf(y))


class ZeroInflatedAmounts(_ZeroInflated):
    def logpdf(self, y: Any) -> Any:
        """The log density, but at 0 the log probability, as the likelihood has it."""
        return np.where(np.equal(y, 0), _log(self.zero), _log(1 - self.zero) + self.base.logpdf(y))

    def pdf(self, y: Any) -> Any:
        return np.exp(self.logpdf(y))
