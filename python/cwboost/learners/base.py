"""What every base-learner does: turn training features into a design and a way to fit it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cwboost import _core
from cwboost.base.checks import listed, number, whole
from cwboost.base.typing import Floats
from cwboost.data.training import TrainingFeatures
from cwboost.model.terms import Input, Opaque, TermKind, Transform


@dataclass(slots=True, eq=False)
class Plan:
    """A base-learner on its training rows: a design, or else an opaque learner and its columns."""

    kind: TermKind
    inputs: tuple[Input, ...] = ()
    design: _core.Design | None = None
    spec: _core.LearnerSpec = field(default_factory=_core.LearnerSpec)
    opaque: Opaque | None = None
    columns: Sequence[Floats] = ()
    #: It is fitted in full, and does not compete.
    mandatory: bool = False

    @property
    def features(self) -> tuple[str, ...]:
        return sum([part.features for part in self.inputs], ())

    @property
    def size(self) -> int:
        assert self.design is not None
        return self.design.size

    @classmethod
    def on(cls, kind: TermKind, name: str, margin: _core.Margin, spec: _core.LearnerSpec) -> Plan:
        return cls(kind, (Input((name,), margin.axis),), _core.Design(margin), spec)

    @classmethod
    def product(
        cls,
        kind: TermKind,
        names: Sequence[str],
        margins: Sequence[_core.Margin],
        spec: _core.LearnerSpec,
    ) -> Plan:
        """On two margins, the outer one first."""
        inputs = tuple(Input((n,), m.axis) for n, m in zip(names, margins, strict=True))
        return cls(kind, inputs, _core.Design(*margins), spec)

    @classmethod
    def dense(
        cls,
        kind: TermKind,
        data: TrainingFeatures,
        names: tuple[str, ...],
        transform: Transform,
        spec: _core.LearnerSpec,
    ) -> Plan:
        margin = data.dense_margin(transform([data.columns[name] for name in names]))
        return cls(kind, (Input(names, margin.axis, transform),), _core.Design(margin), spec)

    def engine_rows(self) -> _core.TermRows:
        if self.opaque is not None:
            return _core.TermRows(self.opaque.on(self.columns))
        assert self.design is not None
        return _core.TermRows(self.design)

    def engine_term(self) -> _core.Term:
        return _core.Term(self.engine_rows(), self.spec, self.mandatory)


class Baselearner(ABC):
    """The base of all base-learners. Each is a frozen dataclass of its parameters."""

    #: Whether one constant column leaves the whole group without an effect.
    needs_every_feature: ClassVar[bool] = False

    @property
    def other_features(self) -> tuple[str | int, ...]:
        """Columns that it reads besides those it is added for."""
        return ()

    @abstractmethod
    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        """One learner for each group of features. Many come at once, for threads to share.

        A group of several may name constant columns, which `data.features` lacks.
        """

    def unpenalised_df(self, plan: Plan) -> int | None:
        """If its smoothness was left at the default, so that the estimators may tune it: the
        degrees of freedom that no penalty takes from the plan."""
        return None

    def _numeric_features(
        self, data: TrainingFeatures, group: tuple[str, ...], *, positional: bool = False
    ) -> tuple[str, ...]:
        """The group without its constant columns, which are an error if positions matter."""
        kind = type(self).__name__
        if positional and (constant := [name for name in group if name not in data.features]):
            raise ValueError(f"{kind} cannot use the constant columns {listed(constant)}.")
        names = tuple(name for name in group if name in data.features)
        if factors := [name for name in names if data.features[name].is_factor]:
            raise ValueError(f"{kind} on {listed(group)} needs numbers, not {listed(factors)}.")
        return names

    def _single_features(
        self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]], *, factor: bool
    ) -> list[str]:
        kind = type(self).__name__
        for group in groups:
            if len(group) != 1:
                raise ValueError(
                    f"{kind} takes one feature, not {listed(group)}. See BaselearnerTensor."
                )
            if data.features[group[0]].is_factor and not factor:
                raise ValueError(
                    f"{kind} needs a numeric feature, but {group[0]!r} is a factor. Use "
                    "BaselearnerCategorical or BaselearnerPolynomial, or convert it to numbers."
                )
            if factor and not data.features[group[0]].is_factor:
                raise ValueError(
                    f"{kind} needs a factor, but {group[0]!r} is numeric. "
                    'Give it the "category" dtype.'
                )
        return [name for (name,) in groups]


def check_basis(degree: int, n_knots: int, differences: int) -> None:
    whole("degree", degree, 0, _core.MAX_DEGREE)
    whole("n_knots", n_knots, 0, _core.MAX_KNOTS)
    whole("differences", differences, 0, _core.MAX_DEGREE)


def check_smoothing(penalty: float, df: float | None, unpenalised: int = 0) -> None:
    number("penalty", penalty, 0, closed=True)
    if df is not None and number("df", df, 0) < unpenalised:
        raise ValueError(
            f"df must be at least {unpenalised}, the dimensions that the penalty leaves free, "
            f"not {df}."
        )


def mean_of(data: TrainingFeatures, name: str) -> float:
    """The weighted mean of the values that are not missing."""
    column = data.columns[name]
    present = ~np.isnan(column)
    weights = data.weights[present] if len(data.weights) else None
    return float(np.average(column[present], weights=weights))
