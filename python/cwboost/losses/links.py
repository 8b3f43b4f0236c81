"""Links: how a score relates to what is predicted. Tell them apart by their class."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cwboost.base.typing import Floats


@dataclass(frozen=True)
class Link(ABC):
    #: Whether exp(effect) is a ratio: of means, odds, hazards or times.
    gives_ratios: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, responses: Floats) -> Floats:
        """The scores that give these responses."""

    @abstractmethod
    def inverse(self, scores: Floats) -> Floats:
        """The responses at these scores."""


class IdentityLink(Link):
    def __call__(self, responses: Floats) -> Floats:
        return responses

    def inverse(self, scores: Floats) -> Floats:
        return scores


@dataclass(frozen=True)
class LogLink(Link):
    gives_ratios = True
    #: No response is above it.
    ceiling: float = np.inf

    def __call__(self, responses: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(responses)

    def inverse(self, scores: Floats) -> Floats:
        if self.ceiling == np.inf:
            return np.exp(scores)
        return np.exp(np.minimum(scores, np.log(self.ceiling)))


class LogitLink(Link):
    gives_ratios = True

    def __call__(self, responses: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(responses) - np.log1p(-responses)

    def inverse(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            shares: Floats = np.reciprocal(1 + np.exp(-scores))
        return shares


class SoftmaxLink(Link):
    """Rows × classes. Adding a number to all of a row's scores changes nothing."""

    def __call__(self, responses: Floats) -> Floats:
        return LogLink()(responses)

    def inverse(self, scores: Floats) -> Floats:
        shares: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        return shares


class SortedLink(Link):
    """Rows × quantiles. Each row is sorted, so that quantiles never cross."""

    def __call__(self, responses: Floats) -> Floats:
        return responses

    def inverse(self, scores: Floats) -> Floats:
        return np.sort(scores, axis=-1)


@dataclass(frozen=True)
class CumulativeLogitLink(Link):
    """One score gives rows × grades: P(grade ≤ k) = expit(thresholds[k] − score)."""

    gives_ratios = True
    thresholds: tuple[float, ...] = ()

    def __call__(self, responses: Floats) -> Floats:
        return self.thresholds[0] - LogitLink()(responses[:, 0])

    def inverse(self, scores: Floats) -> Floats:
        if not self.thresholds:
            raise ValueError(
                "The thresholds need the training rows, so this model has them only for the "
                "iteration at which it was fitted or saved."
            )
        cuts = np.array([-np.inf, *self.thresholds, np.inf])
        distances, expit = cuts - scores[:, None], LogitLink().inverse
        # A product, as the difference of two probabilities near 1 would lose its digits.
        shares: Floats = expit(distances[:, 1:]) * expit(-distances[:, :-1])
        return shares * -np.expm1(-np.diff(cuts))


@dataclass(frozen=True)
class CustomLink(Link):
    """A user's response function, if it is known; if not, `advice` says what to do."""

    response: Callable[[Floats], Floats] | None
    advice: str = ""

    def __call__(self, responses: Floats) -> Floats:
        raise ValueError("A custom loss's response function cannot be inverted.")

    def inverse(self, scores: Floats) -> Floats:
        if self.response is None:
            raise ValueError(self.advice)
        return np.asarray(self.response(scores), float)


def link_of(response: Callable[[Floats], Floats] | None, advice: str) -> Link:
    """The link whose inverse is `response`."""
    from scipy.special import expit

    if response is np.exp:
        return LogLink()
    return LogitLink() if response is expit else CustomLink(response, advice)
