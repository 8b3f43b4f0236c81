"""A loss from the user's own Python functions."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats, Labels
from cwboost.losses.base import Loss
from cwboost.losses.links import Link, link_of

RowFunction = Callable[[Floats, Floats], Floats]


class UserLoss(Loss):
    """A loss made of the user's code, which a saved model cannot hold."""

    name = "custom"
    response: Callable[[Floats], Floats] | None

    @property
    def link(self) -> Link:
        needed = f"{type(self).__name__}(..., response=...)"
        return link_of(
            self.response, f'predict(type="response") needs {needed}, such as numpy.exp.'
        )


@dataclass(frozen=True)
class LossCustom(UserLoss):
    """A loss given by functions of whole arrays.

    Parameters
    ----------
    loss, gradient
        `loss(y, f)` for each row, and its derivative in `f` (not the negative of it).
    init
        `init(y)`, the best constant. It is refined numerically under weights or an offset.
    response
        Turns scores into means, for `predict(type="response")`.
    hessian
        `hessian(y, f)`, the second derivative. It speeds up line searches and the estimators.

    Examples
    --------
    >>> import numpy as np
    >>> poisson = LossCustom(
    ...     loss=lambda y, f: np.exp(f) - y * f,
    ...     gradient=lambda y, f: np.exp(f) - y,
    ...     init=lambda y: np.log(y.mean()),
    ...     response=np.exp,
    ... )
    """

    loss: RowFunction
    gradient: RowFunction
    init: Callable[[Floats], float]
    _: KW_ONLY
    response: Callable[[Floats], Floats] | None = None
    hessian: RowFunction | None = None

    def __post_init__(self) -> None:
        for role, function in vars(self).items():
            if not callable(function) and (
                function is not None or role in ("loss", "gradient", "init")
            ):
                raise TypeError(f"{role} must be a function, not {function!r}.")

    def engine(self, classes: Labels | None, step: str) -> _core.Loss:
        return _core.python_loss(self._evaluate, self._start)

    def _start(self, y: Floats) -> float:
        start = np.asarray(self.init(y), float)
        if start.size != 1 or not np.isfinite(start).all():
            raise ValueError(f"The custom loss's init must return one finite number, not {start}.")
        return float(start.item())

    def _evaluate(
        self, y: Floats, f: Floats, risk: bool, descent: bool, curvature: bool
    ) -> tuple[Floats | None, Floats | None, Floats | None]:
        def call(role: str) -> Floats:
            # A trial step may overflow; the engine then takes a shorter one.
            with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
                values = np.asarray(getattr(self, role)(y.copy(), f.copy()), float)
            if values.shape != y.shape:
                raise ValueError(
                    f"The custom {role} function must return one value for each row, "
                    f"shape {y.shape}, not {values.shape}."
                )
            if (risk or curvature) and np.isnan(values).any():
                row = np.isnan(values).argmax()
                raise ValueError(
                    f"The custom {role} function returned NaN for y = {y[row]} and f = {f[row]}."
                )
            return values

        bend = None
        if curvature:
            bend = np.ones_like(y) if self.hessian is None else np.abs(call("hessian"))
        return call("loss") if risk else None, -call("gradient") if descent else None, bend
