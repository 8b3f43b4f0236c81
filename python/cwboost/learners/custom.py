"""Any scikit-learn regressor as a base-learner."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan, mean_of


@dataclass(frozen=True, eq=False)
class BaselearnerCustom(Baselearner):
    """A scikit-learn regressor, fitted to the negative gradient in every iteration.

    It sees a numeric feature as it is and a factor as one indicator for each level. A missing
    number is replaced by the mean, beside an indicator. The model can be pickled but not saved.

    Parameters
    ----------
    estimator
        It is cloned, and any `random_state` of None is seeded, so that training is repeatable.
    """

    estimator: Any

    def __post_init__(self) -> None:
        methods = ("fit", "predict", "get_params")
        if isinstance(self.estimator, type) or not all(hasattr(self.estimator, m) for m in methods):
            raise TypeError(f"estimator must be a scikit-learn regressor, not {self.estimator!r}.")

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        from sklearn.base import clone  # slow to import, and needed by no other base-learner

        bound = []
        for group in groups:
            names = tuple(name for name in group if name in data.features)
            encodings = tuple(_Encoding.learn(data, data.features[name]) for name in names)
            opaque = _Regressor(names, encodings, cloudpickle.dumps(clone(self.estimator)))
            bound.append(
                Plan("custom", opaque=opaque, columns=[data.columns[name] for name in names])
            )
        return bound


@dataclass(frozen=True, eq=False)
class _Encoding:
    feature: Feature
    #: What stands in for NaN: a number's mean, or the shares of a factor's levels.
    filling: Floats

    @classmethod
    def learn(cls, data: TrainingFeatures, feature: Feature) -> _Encoding:
        if not feature.is_factor:
            return cls(feature, np.array([mean_of(data, feature.name)]))
        codes = data.columns[feature.name].astype(int)
        totals = np.bincount(codes, data.weights if len(data.weights) else None)
        return cls(feature, totals / totals.sum())

    def __call__(self, column: Floats) -> Floats:
        values, absent = column[:, None], np.isnan(column)[:, None]
        if self.feature.is_factor:
            return np.where(absent, self.filling, values == np.arange(len(self.filling)))
        filled = np.where(absent, self.filling, values)
        return np.hstack([filled, absent]) if self.feature.missing else filled

    def unknown(self, column: Floats) -> Any:
        return np.isnan(column) & (self.feature.is_factor or not self.feature.missing)


@dataclass(eq=False)
class _Regressor:
    features: tuple[str, ...]
    encodings: tuple[_Encoding, ...]
    unfitted: bytes

    def on(self, columns: Sequence[Floats]) -> _core.RowLearner:
        pairs = list(zip(self.encodings, columns, strict=True))
        x = np.hstack([encode(column) for encode, column in pairs])
        unknown = np.all([encoding.unknown(column) for encoding, column in pairs], axis=0)
        return _core.python_learner(_RegressorOnRows(self.unfitted, x, unknown))


@dataclass(frozen=True, eq=False)
class _RegressorOnRows:
    """A fit is the pickle of its mean and the fitted regressor.

    So there is no state: threads can share this, and a fit lives only if the path records it.
    """

    unfitted: bytes
    x: Floats
    #: The rows in which training has seen nothing like any of the features.
    unknown: Any

    def fit(self, residuals: Floats, weights: Floats) -> bytes:
        estimator = pickle.loads(self.unfitted)
        seed = zlib.crc32(residuals.tobytes())
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        rows, options = _weighted_rows(estimator, weights)
        estimator.fit(self.x[rows], residuals[rows], **options)
        mean = np.average(self._values(estimator), weights=weights)
        return bytes(cloudpickle.dumps((mean, estimator)))

    def predict(self, fit: bytes) -> Floats:
        mean, estimator = pickle.loads(fit)
        return np.where(self.unknown, mean, self._values(estimator))

    def _values(self, estimator: Any) -> Floats:
        values = np.asarray(estimator.predict(self.x.copy()), float).ravel()
        if len(values) != len(self.x) or not np.isfinite(values).all():
            kind = type(estimator).__name__
            raise ValueError(f"{kind}.predict must return one finite number for each row.")
        return values


def _weighted_rows(estimator: Any, weights: Floats) -> tuple[Any, dict[str, Floats]]:
    """The rows to fit on and the options of `fit`, which between them carry the weights."""
    from sklearn.utils.validation import has_fit_parameter

    rows = np.flatnonzero(weights)
    if (weights[rows] == 1).all():
        return rows, {}
    if has_fit_parameter(estimator, "sample_weight"):
        return rows, {"sample_weight": weights[rows]}
    if (weights == np.round(weights)).all():
        return np.repeat(rows, weights[rows].astype(int)), {}
    kind = type(estimator).__name__
    raise ValueError(f"{kind}.fit takes no sample_weight, so the weights must be whole numbers.")
