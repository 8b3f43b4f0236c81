"""One call from a data frame to a trained model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from itertools import groupby
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.api.compboost import Compboost, resolve_names
from cwboost.base.checks import number, warn, whole
from cwboost.base.typing import Data, Name
from cwboost.data.copies import find_copies
from cwboost.data.features import Notes, one_warning
from cwboost.data.folds import group_codes, hold_out
from cwboost.data.table import Table
from cwboost.fitting.greedy.loggers import LoggerOobRisk
from cwboost.fitting.greedy.optimizers import OptimizerHybrid
from cwboost.fitting.greedy.training import Training
from cwboost.learners.base import Baselearner
from cwboost.learners.categorical import BaselearnerCategorical
from cwboost.learners.polynomial import BaselearnerPolynomial
from cwboost.learners.spline import BaselearnerPSpline
from cwboost.losses.base import Loss
from cwboost.resampling.cross_validation import MOST_STEPS, iterations_for, search_stop
from cwboost.resampling.refits import read_groups

_DUMMIES = {"category": BaselearnerPolynomial(intercept=False)}
_LINE = {"linear": BaselearnerPolynomial()}


def _features(training: Training, notes: Notes) -> list[str]:
    data = training.open_data("Base-learners")
    names = [name for name in data.table.names if name not in training.roles]
    if not names:
        raise ValueError("The data has no column besides the target, weights and offset.")
    return data.usable(names, notes)


def add_to_all(
    training: Training,
    numeric: Mapping[str, Baselearner],
    factor: Mapping[str, Baselearner] = _DUMMIES,
    mandatory: Name | Sequence[Name] | None = None,
) -> None:
    """Add the base-learners, by id, to every feature of their kind, in the columns' order.

    A mandatory feature gets a mandatory line or factor instead, beside which a curve may compete.
    """
    data = training.open_data("Base-learners")
    forced: tuple[str, ...] = ()
    if mandatory is not None and (not isinstance(mandatory, Sized) or len(mandatory)):
        forced = resolve_names(data.table, mandatory, "mandatory feature")
    for name in training.roles.keys() & forced:
        raise ValueError(f"{name!r} is the {training.roles[name]}, so it cannot be mandatory.")
    with one_warning() as notes:
        usable, training.ready = _features(training, notes), True
        for (is_factor, is_forced), run in groupby(
            usable, lambda name: (data.features[name].is_factor, name in forced)
        ):
            groups, learners = [(name,) for name in run], factor if is_factor else numeric
            if is_forced:
                ((id, whole_fit),) = (_DUMMIES if is_factor else _LINE).items()
                training.add(groups, id, whole_fit, True, notes)
                learners = {other: one for other, one in learners.items() if other != id}
                groups = [g for g in groups if len(np.unique(data.columns[g[0]])) > 2]
            for id, learner in learners.items():
                training.add(groups, id, learner, False, notes)


def train_to_stop(
    model: Compboost,
    iterations: int | None,
    trace: int = 0,
    cv: Any = None,
    groups: Any = None,
    random_state: Any = 0,
) -> Compboost:
    """Train for so many iterations, or with None as far as cross-validation finds best."""
    if iterations is not None:
        return model.train(iterations, trace)
    best = search_stop(model.training, model.snapshot, cv, groups, random_state)
    # At least one iteration, after which the model lets go of the caller's columns.
    return model.train(max(best, 1), trace).train(best)


def _held_out(training: Training, fraction: float, groups: Any, random_state: Any) -> Any:
    """Which rows of the table to hold out: that share of each class, or of the groups."""
    observed, outcome, notes = training.observed, training.outcome, Notes()
    if groups is None:
        _features(training, Notes())
        units = find_copies(training.open_data("Loggers").columns, observed, notes)
    else:
        units = group_codes(read_groups(training, groups), observed.kept)
    warn(notes.sentences())
    last = observed.y[:, -1]
    strata = last if outcome.classes is not None or len(np.unique(last)) <= 2 else None
    held = np.zeros(training.table_rows, bool)
    kept = slice(None) if observed.kept is None else observed.kept
    held[kept] = hold_out(fraction, strata, units, len(last), random_state)
    if not held.any():
        raise ValueError(f"oob_fraction={fraction} holds out none of the {len(held)} rows.")
    return held


def _boost(
    data: Data,
    target: Name | Sequence[Name],
    numeric: Mapping[str, Baselearner],
    factor: Mapping[str, Baselearner],
    iterations: int | None,
    trace: int,
    mandatory: Sequence[Name] | None,
    oob_fraction: float | None,
    patience: int = 20,
    cv: Any = None,
    groups: Any = None,
    random_state: int | None = 0,
    **options: Any,
) -> Compboost:
    if iterations is not None:
        whole("iterations", iterations, 0, _core.MAX_ITERATIONS)
    if cv is not None and (iterations is not None or oob_fraction is not None):
        raise ValueError("cv has no use beside iterations or oob_fraction. Leave one out.")
    if groups is not None and iterations is not None and oob_fraction is None:
        raise ValueError("groups has no use beside iterations, as no rows are held out.")
    table = Table(data)
    # With no iterations yet, more base-learners may read their columns later.
    model = Compboost(table.take() if iterations == 0 else table, target, **options)
    if oob_fraction is None:
        if iterations is None and isinstance(options.get("optimizer"), OptimizerHybrid):
            raise ValueError("OptimizerHybrid needs a LoggerOobRisk, or an oob_fraction.")
        add_to_all(model.training, numeric, factor, mandatory)
        return train_to_stop(model, iterations, trace, cv, groups, random_state)
    held = _held_out(
        model.training, number("oob_fraction", oob_fraction, 0, 1), groups, random_state
    )
    model = Compboost(table.take(np.flatnonzero(~held)), target, **options)
    model.training.retained = ~held
    add_to_all(model.training, numeric, factor, mandatory)
    watched = table.take(np.flatnonzero(held))
    model.add_logger("oob_risk", LoggerOobRisk(watched, stop=True, patience=patience))
    most = iterations_for(model.training, MOST_STEPS) if iterations is None else iterations
    model.train(most, trace).training.loggers_may_stop = iterations == 0
    return model.train(int(model.snapshot.history.logs["oob_risk"].argmin()))


def boost_splines(
    data: Data,
    target: Name | Sequence[Name],
    loss: Loss | str | None = None,
    learning_rate: float = 0.05,
    iterations: int | None = None,
    *,
    trace: int = 0,
    n_knots: int = 20,
    degree: int = 3,
    penalty: float | None = None,
    differences: int = 2,
    df: float | None = None,
    knots: str = "auto",
    mandatory: Sequence[Name] | None = None,
    oob_fraction: float | None = None,
    **options: Any,
) -> Compboost:
    """Boost `<feature>_spline` for each numeric column, and a dummy for each factor level.

    Parameters
    ----------
    data, target, loss, learning_rate
        As for `Compboost`.
    iterations, trace
        As for `Compboost.train`. With None, five-fold cross-validation chooses the iteration, or
        the rows of `oob_fraction` do.
    n_knots, degree, penalty, differences, df, knots
        As for `BaselearnerPSpline`.
    mandatory
        Features that get an unshrunk line, or all their levels, from iteration 0. A number's
        spline still competes for what the line leaves.
    oob_fraction
        Hold out this share of the rows, stop once their risk has not fallen for `patience=20`
        iterations, and return to its lowest point.
    **options
        `cv`, `groups` and `random_state` choose the held-out rows, as for
        `Compboost.cross_validate`. Others are passed to `Compboost`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> data = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    >>> model = boost_splines(data.assign(y=np.sin(6 * data.a)), target="y")
    >>> model.get_feature_importance().index[0]
    'a'
    """
    spline = BaselearnerPSpline(degree, n_knots, penalty, differences, df, knots)
    options |= {"loss": loss, "learning_rate": learning_rate}
    return _boost(
        data,
        target,
        {"spline": spline},
        _DUMMIES,
        iterations,
        trace,
        mandatory,
        oob_fraction,
        **options,
    )


def boost_linear(
    data: Data,
    target: Name | Sequence[Name],
    loss: Loss | str | None = None,
    learning_rate: float = 0.05,
    iterations: int | None = None,
    *,
    trace: int = 0,
    intercept: bool = True,
    mandatory: Sequence[Name] | None = None,
    oob_fraction: float | None = None,
    **options: Any,
) -> Compboost:
    """Boost `<feature>_linear` for each numeric column, and a dummy for each factor level.

    The arguments are those of `boost_splines`, and `intercept` of `BaselearnerPolynomial`.
    """
    line = BaselearnerPolynomial(intercept=intercept)
    options |= {"loss": loss, "learning_rate": learning_rate}
    return _boost(
        data,
        target,
        {"linear": line},
        _DUMMIES,
        iterations,
        trace,
        mandatory,
        oob_fraction,
        **options,
    )


def boost_components(
    data: Data,
    target: Name | Sequence[Name],
    loss: Loss | str | None = None,
    learning_rate: float = 0.05,
    iterations: int | None = None,
    *,
    trace: int = 0,
    n_knots: int = 20,
    degree: int = 3,
    knots: str = "auto",
    mandatory: Sequence[Name] | None = None,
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
    options |= {"loss": loss, "learning_rate": learning_rate}
    return _boost(
        data, target, numeric, factor, iterations, trace, mandatory, oob_fraction, **options
    )
