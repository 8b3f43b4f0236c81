"""Losses in model files."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.checks import choice
from cwboost.base.typing import Floats, Labels
from cwboost.losses.base import Loss
from cwboost.losses.lookup import BY_NAME
from cwboost.storage import schema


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

    def inverse_link(self, scores: Floats) -> Floats:
        if self.response is None:
            raise ValueError(
                "A model file holds no code, so of a custom loss's response it keeps only "
                'numpy.exp or scipy.special.expit. Apply yours to predict(type="link"), or pickle.'
            )
        return _responses()[self.response](scores)


def describe_loss(loss: Loss) -> schema.Loss:
    if type(loss) not in (*BY_NAME.values(), SavedLoss):
        response = getattr(loss, "response", None)
        loss = SavedLoss(next((n for n, known in _responses().items() if known is response), None))
    parameters: dict[str, Any] = asdict(loss)  # type: ignore[call-overload]
    return schema.Loss(loss.name, parameters)


def restore_loss(record: schema.Loss) -> Loss:
    known: Mapping[str, Callable[..., Loss]] = BY_NAME | {SavedLoss.name: SavedLoss}
    try:
        return known[choice("loss", record.name, known)](**record.parameters)
    except TypeError as error:
        raise ValueError(f"the loss has wrong parameters ({error})") from None
