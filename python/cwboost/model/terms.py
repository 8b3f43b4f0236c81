"""Terms: the functions of features that a model adds up."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal, Protocol, TypeAlias

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats

#: What a term is. A `"nonlinear"` one is a spline without its line, an `"interaction"` has several
#: inputs, and a `"design"` or a `"custom"` one is the user's own.
TermKind: TypeAlias = Literal[
    "intercept",
    "linear",
    "polynomial",
    "spline",
    "nonlinear",
    "category",
    "varying",
    "interaction",
    "functional",
    "design",
    "custom",
]


class Transform(Protocol):
    """Turns features into the columns of a dense axis."""

    def __call__(self, columns: Sequence[Floats]) -> Floats: ...

    def own_scale(self, coefficients: Floats) -> Floats:
        """The coefficients as users should see them."""
        ...


class Opaque(Protocol):
    """A learner with no design, such as a tree. Each of its fits is kept as bytes."""

    features: tuple[str, ...]

    def on(self, columns: Sequence[Floats]) -> _core.RowLearner: ...


@dataclass(frozen=True, eq=False, slots=True)
class Input:
    """Features on an axis: one feature as it is, or several through a transform."""

    features: tuple[str, ...]
    axis: _core.Axis
    transform: Transform | None = None

    def read(self, columns: Mapping[str, Floats]) -> list[Floats]:
        raw = [columns[name] for name in self.features]
        return raw if self.transform is None else list(self.transform(raw).T)


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """A function of one input, of the product of several, or of none: an intercept, or opaque."""

    name: str
    kind: TermKind
    inputs: tuple[Input, ...] = ()
    #: If each coefficient is a base-learner of its own, their names.
    level_names: tuple[str, ...] = ()
    opaque: Opaque | None = None
    #: The functions of an opaque term, which its coefficients multiply.
    fits: tuple[bytes, ...] = ()
    #: For a product, its functions' training means, which tell where the rows lie together.
    joint_mean: Floats | None = None

    @property
    def features(self) -> tuple[str, ...]:
        if self.opaque is not None:
            return self.opaque.features
        return sum([part.features for part in self.inputs], ())

    @property
    def learner_names(self) -> tuple[str, ...]:
        return self.level_names or (self.name,)

    @property
    def mean(self) -> Floats:
        """The functions' training means. Without `joint_mean`, inputs count as independent."""
        if self.joint_mean is not None:
            return self.joint_mean
        means = [part.axis.shape.mean for part in self.inputs] or [np.ones(1)]
        return np.ravel(reduce(np.multiply.outer, means))

    @property
    def size(self) -> int:
        return len(self.fits) or math.prod([part.axis.size for part in self.inputs])


def own_scale(term: Term, coefficients: Floats) -> Floats:
    """A polynomial's coefficients for powers of the feature itself; others as they are."""
    if len(term.inputs) == 1 and term.inputs[0].transform is not None:
        return term.inputs[0].transform.own_scale(coefficients)
    result = coefficients.reshape(*(part.axis.size for part in term.inputs), -1).copy()
    for position, part in enumerate(term.inputs):
        shape = part.axis.shape
        if shape.kind == _core.AxisKind.polynomial:
            first = 0 if shape.intercept else 1
            change = power_change(shape.center, shape.scale, shape.degree)[first:, first:]
            powers = np.moveaxis(result, position, 0)[: len(change)]
            powers[:] = np.tensordot(change, powers, 1)
    return result.reshape(coefficients.shape)


def power_change(center: float, scale: float, degree: int) -> Floats:
    """The matrix from coefficients of ((x − center) / scale)ᵏ to those of xᵏ."""
    change = np.zeros((degree + 1, degree + 1))
    change[0, 0] = 1
    for power in range(1, degree + 1):
        change[: power + 1, power] = np.convolve(
            change[:power, power - 1], [-center / scale, 1 / scale]
        )
    return change
