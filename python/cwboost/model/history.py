"""How a model came to be, which it can do without."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cwboost.base.typing import Floats
from cwboost.model.additive import AdditiveModel
from cwboost.model.path import Path


def along(model: AdditiveModel, path: Path, iteration: int) -> AdditiveModel:
    """The model's terms, with the coefficients that the path has at an iteration."""
    return replace(
        model,
        start=path.start,
        coefficients=path.coefficients(model.terms, iteration),
        importance=path.drops(iteration, len(model.terms)),
        risk=float(path.risk[iteration]),
        state=float(path.state[iteration]),
        baseline=None,
    )


@dataclass(frozen=True, eq=False)
class History:
    """The models from the constant one on."""

    path: Path
    #: The model at the end of the path.
    last: AdditiveModel
    #: By logger, its values from iteration 0.
    logs: Mapping[str, Floats] = field(default_factory=dict)
    #: The loggers whose values are held-out risks.
    held_out: tuple[str, ...] = ()
    learning_rate: float | None = None

    def at(self, iteration: int) -> AdditiveModel:
        if iteration == self.path.iterations:
            return self.last
        return along(self.last, self.path, iteration)

    def snapshot(self, iteration: int | None = None) -> Snapshot:
        """At that iteration, or else at the last."""
        iteration = self.path.iterations if iteration is None else iteration
        return Snapshot(self.at(iteration), iteration, self)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A model and its place in its history: one value, so that threads see both change at once."""

    model: AdditiveModel
    iteration: int
    kept_history: History | None = None

    @property
    def history(self) -> History:
        if self.kept_history is None:
            raise ValueError(
                "This model has no history of iterations, as it was edited or saved without one."
            )
        return self.kept_history
