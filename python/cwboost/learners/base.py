"""What every base-learner does: turn training features into a design and a way to fit it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import _core
from .._checks import listed, number
from .._typing import Floats
from ..intake.training import TrainingFeatures
from ..model.terms import Input, Opaque


@dataclass(slots=True)
class Bound:
    """A base-learner on its training rows: a design, or else an opaque learner and its columns."""

    inputs: tuple[Input, ...] = ()
    design: _core.Design | None = None
    spec: _core.LearnerSpec = field(default_factory=_core.LearnerSpec)
    opaque: Opaque | None = None
    columns: Sequence[Floats] = ()

    @classmethod
    def on(cls, name: str, margin: _core.Margin, spec: _core.LearnerSpec) -> Bound:
        return cls((Input((name,), margin.axis),), _core.Design(margin), spec)

    def engine_rows(self) -> _core.TermRows:
        if self.opaque is not None:
            return _core.TermRows(self.opaque.on(self.columns))
        assert self.design is not None
        return _core.TermRows(self.design)


class Baselearner(ABC):
    """The base of all base-learners. Each is a frozen dataclass of its parameters."""

    @property
    def _other_features(self) -> tuple[str | int, ...]:
        """Columns that it reads besides those it is added for."""
        return ()

    @abstractmethod
    def _bind(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Bound]:
        """One learner for each group of features. Many come at once so that threads can share them."""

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


def check_smoothing(penalty: float, df: float | None) -> None:
    number("penalty", penalty, 0, closed=True)
    if df is not None:
        number("df", df, 0)
