"""The distribution regressor's arguments, turned into one self-tuning fit for each parameter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.estimators.statements import read_statements
from cwboost.base.checks import choice, listed, unique_name, warn
from cwboost.base.typing import Data, Floats, Integers
from cwboost.data.beside import sample_weights, target_column, target_name
from cwboost.data.features import Notes
from cwboost.data.table import Table
from cwboost.data.training import NONE
from cwboost.data.vetting import without_empty_rows
from cwboost.fitting.distributions.cycles import ParameterFit, fit_in_cycles, restated
from cwboost.fitting.tuning.setting import Tuned
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.families import FAMILIES, LossParameter, read_in_support
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import Snapshot
from cwboost.model.outcome import Outcome, learn_outcome

_FOR_THE_LOCATION = ("mandatory", "exposure", "offset", "fixed", "monotone")


class _Regressor(CWBoostRegressor):
    """Its y is the target columns of a `LossParameter`."""

    def _loss(self) -> Loss:
        assert isinstance(self.loss, Loss)
        return self.loss

    def _targets(self, X: Data, y: Any, table: Table, notes: Notes) -> TargetColumns:
        return dict(y)

    def _keep(self, tuned: Tuned, X: Data) -> None:
        super()._keep(tuned, X)
        self.rows_ = len(tuned.recipe.solver.sample.observed.y)


def read_target(
    family: str, X: Data, table: Table, target: pd.Series[Any], sample_weight: Any, notes: Notes
) -> tuple[Floats, Floats, Integers]:
    """The targets, weights and positions of the rows of positive weight."""
    weights = without_empty_rows(table, [target], sample_weights(sample_weight, X, table, notes))
    weights = weights if len(weights) else np.ones(table.rows)
    kept = np.flatnonzero(weights)
    with table.take(kept).numbered():
        return read_in_support(family, target.iloc[kept], target_name(target)), weights[kept], kept


def _unused(features: Any, family: str, table: Table, reserved: set[str]) -> dict[str, set[str]]:
    """By parameter, the columns that it must leave out."""
    if not isinstance(features, Mapping | None):
        raise TypeError(f"features must map parameters to lists of columns, not {features!r}.")
    unused = {parameter: set[str]() for parameter in FAMILIES[family].links}
    for parameter, names in (features or {}).items():
        choice(f"parameter of {family!r}", parameter, unused)
        if isinstance(names, str) or not np.iterable(names):
            raise TypeError(f"features[{parameter!r}] must be a list of columns, not {names!r}.")
        chosen = {table.resolve(name, "feature") for name in names}
        if chosen & reserved:
            raise ValueError(f"{listed(chosen & reserved)} is an offset or exposure, no feature.")
        unused[parameter] = set(table.names) - chosen - reserved
    return {p: names | reserved if k else names for k, (p, names) in enumerate(unused.items())}


def fit_models(
    X: Data,
    table: Table,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    family: str,
    features: Any,
    **options: Any,
) -> dict[str, Snapshot]:
    parameters = FAMILIES[choice("family", family, FAMILIES)].links
    losses, notes = [LossParameter(family, name) for name in parameters], Notes()
    _, offset, exposure = read_statements(_Regressor(**options), table)
    unused = list(_unused(features, family, table, {offset, exposure} - {None}).values())  # type: ignore[arg-type]
    for option in ("mandatory", "fixed", "monotone"):
        if lost := unused[0] & {table.resolve(name) for name in options[option] or ()}:
            raise ValueError(f"{option} names {listed(lost)}, which features denies the location.")
    target = target_column(y, X, table, notes).reset_index(drop=True)
    name, weights = target_name(target), sample_weights(sample_weight, X, table, notes)
    warn(notes.sentences())
    taken = {name, *table.names}
    labels = [unique_name(f"score {k}", taken) for k in range(1, len(losses))]

    def columns(others: Floats) -> TargetColumns:
        return dict(zip(labels, map(pd.Series, others.T), strict=True)) | {name: target}

    given = np.zeros((table.rows, len(labels)))
    weights = without_empty_rows(table, [target], weights)
    outcome, observed = learn_outcome(
        table, columns(given), losses[0], weights, offset, exposure=exposure
    )
    if not np.ptp(observed.y[:, 0]):
        raise ValueError(f"The target {name!r} is constant, or one sample: it has no spread.")
    kept = slice(None) if observed.kept is None else observed.kept
    weights = np.zeros(table.rows)

    def fit(k: int, others: Floats, row_weights: Floats) -> ParameterFit:
        own: dict[str, Any] = options | dict.fromkeys(_FOR_THE_LOCATION if k else ())
        estimator = _Regressor(losses[k], **own).for_columns(table, dict.fromkeys(unused[k]))
        rows = table.frame_with({}).drop(columns=list(unused[k])) if unused[k] else X
        given[kept], weights[kept] = others, row_weights
        scores = estimator.fit_held_out(rows, columns(given), weights, groups)[:, 0]
        if (never := np.isnan(scores)).any():  # the splitter did not hold these rows out
            scores[never] = estimator.model_.predict(observed.rows_of(table))[never]
        return ParameterFit(estimator.model_.snapshot, scores, estimator.rows_)

    reserved = set(outcome.reserved)
    varying = [k for k, names in enumerate(unused) if set(table.names) - names - reserved]
    estimates, risk = fit_in_cycles(losses, observed, varying, fit)

    def constant(loss: LossParameter) -> Snapshot:
        own = outcome if loss == losses[0] else Outcome((name,), loss)
        return Snapshot(AdditiveModel(own, {}, (), np.zeros(1), {}, NONE, risk, 0), 0)

    return {
        loss.parameter: restated(estimate.model or constant(loss), estimate.shift, target=(name,))
        for loss, estimate in zip(losses, estimates, strict=True)
    }
