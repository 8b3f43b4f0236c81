"""Squared error under a log link, and the choice between that and the identity."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from cwboost.fitting.tuning.setting import Setting, Tuned, tune
from cwboost.fitting.tuning.sources import Sample, Source
from cwboost.losses.base import Loss
from cwboost.losses.residual import LossQuadratic

if TYPE_CHECKING:
    from cwboost.fitting.dask.source import DaskSource

#: The share of the held-out risk that the log link must save.
LEAST_GAIN = 0.005


def _mean(source: Source) -> float:
    return float(source.totals({})[0] / source.rows)


def _with_loss(source: Source, loss: Loss) -> Source:
    """The same rows in the same folds."""
    if not isinstance(source, Sample):
        return cast("DaskSource", source).with_loss(loss)
    outcome = replace(source.outcome, loss=loss)
    return Sample(outcome, source.observed, source.folds, source.threads, groups=source.groups)


def tune_log_link(setting: Setting) -> Tuned:
    if (mean := _mean(setting.source)) <= 0:
        name = setting.source.sample.outcome.target[0]
        raise ValueError(f"A log link needs a positive mean, but {name!r} has {mean:g}.")
    return tune(setting)


def tune_better_link(logged: Setting) -> Tuned:
    """The identity, unless held-out rows prefer the log link that `logged` has."""
    plain = tune(replace(logged, source=_with_loss(logged.source, LossQuadratic())))
    if _mean(logged.source) <= 0:
        return plain
    rival = tune(logged)
    return rival if rival.stage.test_risk < (1 - LEAST_GAIN) * plain.stage.test_risk else plain
