"""Finding a loss by its name or by the target."""

import pandas as pd

from cwboost.base.checks import choice, listed
from cwboost.data.targets import holds_labels
from cwboost.losses import positive, residual
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.classification import LossBinomial, LossMultinomial, LossShares
from cwboost.losses.families import LossParameter
from cwboost.losses.functional import LossFunctional
from cwboost.losses.ordinal import LossOrdinal
from cwboost.losses.survival import LossAFT, LossCox

_BUILT_IN: list[type[Loss]] = [
    residual.LossQuadratic,
    residual.LossAbsolute,
    residual.LossQuantile,
    residual.LossHuber,
    residual.LossExpectile,
    positive.LossPoisson,
    positive.LossNegativeBinomial,
    positive.LossTweedie,
    positive.LossGamma,
    LossBinomial,
    LossMultinomial,
    LossOrdinal,
    LossCox,
    LossAFT,
    LossFunctional,
]
#: Fits make these, so only files name them.
_DERIVED: list[type[Loss]] = [residual.LossLogQuadratic, LossShares, LossParameter]
BY_NAME = {loss.name: loss for loss in _BUILT_IN + _DERIVED}


def as_loss(loss: Loss | str) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if not isinstance(loss, str):
        raise TypeError(f"loss must be an object such as LossPoisson() or a name, not {loss!r}.")
    if loss == LossFunctional.name:
        raise ValueError("A functional loss needs its grid: pass LossFunctional(grid).")
    return BY_NAME[choice("loss", loss, [known.name for known in _BUILT_IN])]()


def label_loss(columns: TargetColumns) -> Loss:
    classes = LossMultinomial().learn_classes(columns)
    return LossBinomial() if len(classes) == 2 else LossMultinomial()


def default_loss(columns: TargetColumns) -> Loss:
    if len(columns) > 1:
        raise ValueError(
            f"The target {listed(columns)} has several columns, so it needs a loss: "
            '"cox" or "aft" for times and events, or LossFunctional(grid) for a curve.'
        )
    for name, column in columns.items():
        if pd.api.types.infer_dtype(column, skipna=True) == "string":
            labels = column.dropna().unique()
            if len(labels) > 2 and all(label.isdigit() for label in labels):
                raise ValueError(
                    f"The target {name!r} is text of digits, such as {labels[0]!r}. Convert it to "
                    'numbers, or pass loss="multinomial" if these are classes.'
                )
    if any(holds_labels(column, name) for name, column in columns.items()):
        return label_loss(columns)
    return residual.LossQuadratic()
