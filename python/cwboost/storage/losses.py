"""Losses in model files."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice
from cwboost.base.typing import Floats, Labels
from cwboost.losses.base import Loss
from cwboost.losses.links import Link, link_of
from cwboost.losses.lookup import BY_NAME
from cwboost.storage import schema
from cwboost.storage.values import describe_value, parameters_of, restore_value


def _responses() -> dict[str, Callable[[Floats], Floats]]:
    """The response functions that a file can name."""
    from scipy.special import expit

    return {"exp": np.exp, "expit": expit}


@dataclass(frozen=True)
class SavedLoss(Loss):
    """What a file keeps of a loss that was the user's own code."""

    name = "custom"
    response: str | None = None

    def __post_init__(self) -> None:
        if self.response is not None:
            choice("response", self.response, _responses())

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        raise ValueError("A model file holds no code, so its custom loss cannot be evaluated.")

    @property
    def link(self) -> Link:
        return link_of(
            _responses().get(self.response or ""),
            "A model file holds no code, so of a custom loss's response it keeps only "
            'numpy.exp or scipy.special.expit. Apply yours to predict(type="link"), or pickle.',
        )


def describe_loss(loss: Loss) -> schema.Loss:
    if type(loss) not in (*BY_NAME.values(), SavedLoss):
        response = getattr(loss, "response", None)
        loss = SavedLoss(next((n for n, known in _responses().items() if known is response), None))
    # A label that JSON has no type for is saved as text, as the classes are.
    parameters = {name: describe_value(value, str) for name, value in parameters_of(loss).items()}
    return schema.Loss(loss.name, parameters)


def restore_loss(record: schema.Loss) -> Loss:
    known: Mapping[str, Callable[..., Loss]] = BY_NAME | {SavedLoss.name: SavedLoss}
    parameters = {name: restore_value(value) for name, value in record.parameters.items()}
    return known[choice("loss", record.name, known)](**parameters)
