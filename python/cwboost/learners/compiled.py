"""A base-learner from the user's own C functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.checks import whole
from cwboost.base.pointers import address_of
from cwboost.base.typing import Floats
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan

_FIT = "void (const double *, int64_t, int64_t, const double *, const double *, double *)"
_PREDICT = "void (const double *, int64_t, int64_t, const double *, double *)"


@dataclass(frozen=True, eq=False)
class BaselearnerCompiled(Baselearner):
    """A base-learner of two C functions, which the engine calls without Python.

    Each is a ctypes function, a numba `cfunc` or a `scipy.LowLevelCallable`, and must be safe to
    call from several threads. `x` holds the numeric features row by row, with NaN where missing.

    Parameters
    ----------
    fit
        `void fit(const double *x, int64_t rows, int64_t columns, const double *residuals,
        const double *weights, double *parameters)`. Weights may be zero.
    predict
        `void predict(const double *x, int64_t rows, int64_t columns, const double *parameters,
        double *out)`.
    n_parameters
        How many numbers describe one fit.
    """

    fit: Any
    predict: Any
    n_parameters: int

    def __post_init__(self) -> None:
        whole("n_parameters", self.n_parameters, 1, 10**6)
        self.addresses()

    def addresses(self) -> tuple[int, int]:
        return address_of("fit", self.fit, _FIT), address_of("predict", self.predict, _PREDICT)

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        checked = [self._numeric_features(data, group, positional=True) for group in groups]
        return [
            Plan(
                "custom",
                opaque=_Compiled(names, self),
                columns=[data.columns[name] for name in names],
            )
            for names in checked
        ]


@dataclass(eq=False)
class _Compiled:
    features: tuple[str, ...]
    learner: BaselearnerCompiled

    def on(self, columns: Sequence[Floats]) -> _core.RowLearner:
        fit, predict = self.learner.addresses()
        x = np.column_stack(columns)
        return _core.compiled_learner(fit, predict, self.learner.n_parameters, x)
