"""The families of distributions, and the loss of one of their parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cwboost import _core
from cwboost.base.checks import choice
from cwboost.base.typing import Floats, Labels
from cwboost.data.rows import refuse_rows
from cwboost.data.targets import read_numbers
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.links import IdentityLink, Link, LogitLink, LogLink
from cwboost.losses.zero_inflated import ZeroInflatedAmounts, ZeroInflatedCounts

#: A frozen `scipy.stats` distribution over rows, or an object with its methods.
Distribution: TypeAlias = Any


@dataclass(frozen=True)
class Support:
    description: str
    holds: Callable[[Floats], NDArray[np.bool_]]


_NUMBERS = Support("any number", np.isfinite)
_POSITIVE = Support("values above 0", lambda y: y > 0)
_AMOUNTS = Support("values of 0 or more", lambda y: y >= 0)
_COUNTS = Support("whole numbers of 0 or more", lambda y: (y >= 0) & (y == np.round(y)))
_SHARES = Support("values strictly between 0 and 1", lambda y: (y > 0) & (y < 1))


@dataclass(frozen=True)
class Family:
    engine: _core.Family
    #: The parameters, in the engine's order. The first is the location.
    links: Mapping[str, Link]
    support: Support
    #: Makes the distribution from `scipy.stats` and the parameters' values.
    maker: Callable[..., Distribution]
    #: Whether the engine's distribution is that of log y.
    of_logs: bool = False

    @property
    def location(self) -> str:
        return next(iter(self.links))

    @property
    def has_thin_tails(self) -> bool:
        return self.engine == _core.Family.normal

    @property
    def is_discrete(self) -> bool:
        return self.support is _COUNTS

    def values(self, scores: Floats) -> Floats:
        """The parameters at rows × scores."""
        pairs = zip(self.links.values(), scores.T, strict=True)
        return np.column_stack([link.inverse(column) for link, column in pairs])

    def distribution(self, values: Floats) -> Distribution:
        """The distribution at rows × parameters."""
        from scipy import stats

        return self.maker(stats, *values.T)


def _gamma(stats: Any, mean: Floats, cv: Floats) -> Distribution:
    return stats.gamma(cv**-2, scale=mean * cv**2)


_LOCATION_SCALE = {"loc": IdentityLink(), "scale": LogLink()}
FAMILIES = {
    "normal": Family(
        _core.Family.normal, _LOCATION_SCALE, _NUMBERS, lambda stats, *p: stats.norm(*p)
    ),
    "t": Family(
        _core.Family.student,
        _LOCATION_SCALE | {"df": LogLink()},
        _NUMBERS,
        # The engine keeps df above 1, so that there is a mean, but only on the training rows.
        lambda stats, loc, scale, df: stats.t(np.maximum(df, 1.1), loc, scale),
    ),
    "lognormal": Family(
        _core.Family.normal,
        _LOCATION_SCALE,
        _POSITIVE,
        lambda stats, loc, scale: stats.lognorm(scale, scale=np.exp(loc)),
        of_logs=True,
    ),
    "gamma": Family(_core.Family.gamma, {"mean": LogLink(), "cv": LogLink()}, _POSITIVE, _gamma),
    "beta": Family(
        _core.Family.beta,
        {"mean": LogitLink(), "precision": LogLink()},
        _SHARES,
        lambda stats, mean, precision: stats.beta(mean * precision, (1 - mean) * precision),
    ),
    "negative_binomial": Family(
        _core.Family.negative_binomial,
        {"mean": LogLink(), "dispersion": LogLink()},
        _COUNTS,
        lambda stats, mean, dispersion: stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean)),
    ),
    "zero_inflated_poisson": Family(
        _core.Family.zero_inflated_poisson,
        {"rate": LogLink(), "zero": LogitLink()},
        _COUNTS,
        lambda stats, rate, zero: ZeroInflatedCounts(stats.poisson(rate), zero),
    ),
    "hurdle_gamma": Family(
        _core.Family.hurdle_gamma,
        {"amount": LogLink(), "cv": LogLink(), "zero": LogitLink()},
        _AMOUNTS,
        lambda stats, amount, cv, zero: ZeroInflatedAmounts(_gamma(stats, amount, cv), zero),
    ),
}


def read_in_support(family: str, column: Any, name: str) -> Floats:
    y, support = read_numbers(column, "target", name), FAMILIES[family].support
    problem = f"The target {name!r} is outside the family's support"
    refuse_rows(~support.holds(y), y, problem, f"{family!r} needs {support.description}.")
    return y


@dataclass(frozen=True)
class LossParameter(Loss):
    """A family's negative log-likelihood in one parameter, given the others.

    The target is a column of scores for each of the other parameters, and then y.
    """

    name = "parameter"
    target_kind = "parameter"
    family: str
    parameter: str

    def __post_init__(self) -> None:
        choice("parameter", self.parameter, FAMILIES[choice("family", self.family, FAMILIES)].links)

    @property
    def link(self) -> Link:
        return FAMILIES[self.family].links[self.parameter]

    @property
    def scale(self) -> str:  # type: ignore[override]
        prefix = {LogLink(): "log ", LogitLink(): "log odds of "}.get(self.link, "")
        return prefix + self.parameter

    @property
    def exposure_as(self) -> Literal["offset"] | None:  # type: ignore[override]
        family = FAMILIES[self.family]
        return "offset" if family.is_discrete and self.parameter == family.location else None

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        family = FAMILIES[self.family]
        return _core.parameter_loss(family.engine, list(family.links).index(self.parameter))

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        family = FAMILIES[self.family]
        if len(columns) != len(family.links):
            raise ValueError(
                f"This model is the {self.parameter!r} of a distribution, and cannot be compared "
                "with a target on its own. Use its estimator's plot_pit or log_likelihood."
            )
        *others, (name, column) = columns.items()
        y = read_in_support(self.family, column, name)
        given = (read_numbers(scores, "target", other) for other, scores in others)
        return np.column_stack([np.log(y) if family.of_logs else y, *given])
