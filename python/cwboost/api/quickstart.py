"""One call from a data frame to a trained model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.api.compboost import Compboost, resolve_names
from cwboost.base.checks import number, warn, whole
from cwboost.base.typing import Data, Name
from cwboost.data.features import Notes
from cwboost.data.table import Table
from cwboost.data.targets import holds_labels
from cwboost.fitting.greedy.loggers import LoggerOobRisk
from cwboost.learners.base import Baselearner
from cwboost.learners.categorical import BaselearnerCategorical
from cwboost.learners.polynomial import BaselearnerPolynomial
from cwboost.learners.spline import BaselearnerPSpline
from cwboost.losses.base import Loss

_DUMMIES = {"category": BaselearnerPolynomial(intercept=False)}


def add_to_all(
    model: Compboost,
    numeric: Mapping[str, Baselearner],
    factor: Mapping[str, Baselearner] = _DUMMIES,
) -> None:
    """Add the base-learners, by id, to every feature of their kind, in the columns' order."""
    training, notes = model._training, Notes()
    data = training.open_data("Base-learners")
    names = [name for name in data.table.names if name not in training.roles]
    if not names:
        raise ValueError("The data has no column besides the target, weights and offset.")
    usable = data.usable(names, notes)
    training.ready = True
    for is_factor, run in groupby(usable, lambda name: data.features[name].is_factor):
        groups = [(name,) for name in run]
        for id, learner in (factor if is_factor else numeric).items():
            training.add(groups, id, learner, False, notes)
    warn(notes.sentences())


def _split(
    table: Table, target: Name | Sequence[Name], fraction: float, random_state: int | None
) -> tuple[Table, Table]:
    """Hold out the fraction of rows, and of each class if the target has few values."""
    order = np.random.default_rng(random_state).permutation(table.rows)
    name = resolve_names(table, target, "target")[-1]
    codes, values = table.series(name).factorize()
    strata = (
        codes[order] if len(values) <= 2 or holds_labels(table.series(name), name) else 0 * order
    )
    by_stratum = pd.Series(order).groupby(strata)
    held = by_stratum.cumcount().to_numpy() < np.floor(
        fraction * by_stratum.transform("size").to_numpy()
    )
    if not held.any():
        raise ValueError(f"oob_fraction={fraction} holds out none of the {table.rows} rows.")
    return table.take(np.sort(order[~held])), table.take(np.sort(order[held]))


def _boost(
    data: Data,
    target: Name | Sequence[Name],
    numeric: Mapping[str, Baselearner],
    factor: Mapping[str, Baselearner],
    iterations: int,
    trace: int,
    oob_fraction: float | None = None,
    patience: int = 20,
    random_state: int | None = 0,
    **options: Any,
) -> Compboost:
    whole("iterations", iterations, 0, _core.MAX_ITERATIONS)
    table, held_out = Table(data), None
    if oob_fraction is not None:
        table, held_out = _split(
            table, target, number("oob_fraction", oob_fraction, 0, 1), random_state
        )
    elif iterations == 0:
        table = table.take()  # more base-learners may still be added
    model = Compboost(table, target, **options)
    add_to_all(model, numeric, factor)
    if held_out is None:
        return model.train(iterations, trace)
    model.add_logger("oob_risk", LoggerOobRisk(held_out, stop=True, patience=patience))
    model.train(iterations, trace)
    return model.train(int(model.snapshot.history.logs["oob_risk"].argmin()))


def boost_splines(
    data: Data,
    target: Name | Sequence[Name],
    loss: Loss | str | None = None,
    learning_rate: float = 0.05,
    iterations: int = 100,
    *,
    trace: int = 0,
    n_knots: int = 20,
    degree: int = 3,
    penalty: float = 2,
    differences: int = 2,
    df: float | None = None,
    knots: str = "auto",
    oob_fraction: float | None = None,
    **options: Any,
) -> Compboost:
    """Boost `<feature>_spline` for each numeric column, and a dummy for each factor level.

    Parameters
    ----------
    data, target, loss, learning_rate
        As for `Compboost`.
    iterations, trace
        As for `Compboost.train`.
    n_knots, degree, penalty, differences, df, knots
        As for `BaselearnerPSpline`.
    oob_fraction
        Hold out this share of the rows, stop once their risk has not fallen for `patience=20`
        iterations, and return to its lowest point. `random_state=0` chooses the rows.
    **options
        Passed to `Compboost`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> data = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    >>> model = boost_splines(data.assign(y=np.sin(6 * data.a)), target="y")
    >>> model.get_feature_importance().index[0]
    'a'
    """
    spline = BaselearnerPSpline(degree, n_knots, penalty, differences, df, knots)
    options |= {"loss": loss, "learning_rate": learning_rate, "oob_fraction": oob_fraction}
    return _boost(data, target, {"spline": spline}, _DUMMIES, iterations, trace, **options)


def boost_linear(
    data: Data,
    target: Name | Sequence[Name],
    loss: Loss | str | None = None,
    learning_rate: float = 0.05,
    iterations: int = 100,
    *,
    trace: int = 0,
    intercept: bool = True,
    oob_fraction: float | None = None,
    **options: Any,
) -> Compboost:
    """Boost `<feature>_linear` for each numeric column, and a dummy for each factor level.

    The arguments are those of `boost_splines`, and `intercept` of `BaselearnerPolynomial`.
    """
    line = BaselearnerPolynomial(intercept=intercept)
    options |= {"loss": loss, "learning_rate": learning_rate, "oob_fraction": oob_fraction}
    return _boost(data, target, {"linear": line}, _DUMMIES, iterations, trace, **options)


def boost_components(
    data: Data,
    target: Name | Sequence[Name],
    loss: Loss | str | None = None,
    learning_rate: float = 0.05,
    iterations: int = 100,
    *,
    trace: int = 0,
    n_knots: int = 20,
    degree: int = 3,
    knots: str = "auto",
    oob_fraction: float | None = None,
    **options: Any,
) -> Compboost:
    """Boost `<feature>_linear` and `<feature>_nonlinear` for each numeric column.

    The non-linear part is a spline orthogonal to the line, and a factor is one ridge learner,
    `<feature>_category`. Each has one degree of freedom beyond the constant, so that none is
    favoured. `get_components` then tells which parts each feature needs. The arguments are those
    of `boost_splines`.
    """
    curve = BaselearnerPSpline(degree, n_knots, df=1, knots=knots, centered=True)
    numeric = {"linear": BaselearnerPolynomial(), "nonlinear": curve}
    factor = {"category": BaselearnerCategorical(df=2, intercept=True)}
    options |= {"loss": loss, "learning_rate": learning_rate, "oob_fraction": oob_fraction}
    return _boost(data, target, numeric, factor, iterations, trace, **options)
