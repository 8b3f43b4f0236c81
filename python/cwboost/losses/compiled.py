"""A loss from the user's own C functions."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from cwboost import _core
from cwboost.base.pointers import address_of
from cwboost.base.typing import Floats, Labels
from cwboost.losses.custom import UserLoss

_SIGNATURE = "double (double, double)"


@dataclass(frozen=True, eq=False)
class LossCompiled(UserLoss):
    """A loss of C functions `double (double y, double f)`, which the engine calls without Python.

    Each is a ctypes function, a numba `cfunc` or a `scipy.LowLevelCallable`, and must be safe to
    call from several threads. The best constant is found numerically.

    Parameters
    ----------
    loss, gradient
        One row's loss, and its derivative in `f` (not the negative of it).
    response
        A Python function from scores to means, for `predict(type="response")`.
    hessian
        The second derivative. It speeds up line searches and the estimators.
    """

    loss: Any
    gradient: Any
    _: KW_ONLY
    response: Callable[[Floats], Floats] | None = None
    hessian: Any = None

    def __post_init__(self) -> None:
        if not (self.response is None or callable(self.response)):
            raise TypeError(f"response must be a function, not {self.response!r}.")
        self.engine(None, "auto")

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.compiled_loss(
            address_of("loss", self.loss, _SIGNATURE),
            address_of("gradient", self.gradient, _SIGNATURE),
            0 if self.hessian is None else address_of("hessian", self.hessian, _SIGNATURE),
        )
