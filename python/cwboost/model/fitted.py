"""A fitted model's predictions and figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cwboost.base.checks import choice, whole
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data, Floats, Labels
from cwboost.losses.base import Loss
from cwboost.model.additive import AdditiveModel
from cwboost.model.effects import group_names
from cwboost.model.history import Snapshot
from cwboost.model.terms import own_scale

_NEED_ROWS = (
    "add_baselearner",
    "add_logger",
    "bootstrap",
    "cross_validate",
    "information_criterion",
    "stability_selection",
)


class FittedModel:
    """Predictions and the figures of a fit."""

    def __init__(self, snapshot: Snapshot, n_jobs: int | None = None) -> None:
        self._state: Snapshot | None = snapshot
        self.n_jobs = n_jobs

    if not TYPE_CHECKING:  # or a type checker would accept any attribute

        def __getattr__(self, name):
            if name in _NEED_ROWS:
                raise AttributeError(
                    f"This model holds no training rows, so it has no {name}. That needs a "
                    "Compboost, which pickle can keep."
                )
            return super().__getattribute__(name)

    @property
    def snapshot(self) -> Snapshot:
        assert self._state is not None
        return self._state

    @property
    def additive(self) -> AdditiveModel:
        return self.snapshot.model

    @property
    def iteration(self) -> int:
        """The current iteration."""
        return self.snapshot.iteration

    @property
    def loss(self) -> Loss:
        """The loss that was minimised."""
        return self.additive.outcome.loss

    @property
    def classes(self) -> Labels | None:
        """The sorted class labels, if the target has classes."""
        return self.additive.outcome.classes

    @property
    def intercept(self) -> float | Floats:
        """The starting constant; an array if there are several scores."""
        start = self.loss.present(self.additive.start[None, :].copy())[0]
        return start if np.ndim(start) else float(start)

    @property
    def dispersion(self) -> float | None:
        """The estimated Gamma shape or negative binomial θ, at the current iteration."""
        return (self.additive.state or None) if self.loss.has_dispersion else None

    @property
    def baselearner_names(self) -> list[str]:
        """The names of all base-learners, in the order in which they were added."""
        return [name for term in self.additive.terms for name in term.learner_names]

    def train(self, iterations: int) -> Self:
        """Set the model to an iteration that it has already reached, and return it."""
        history = self.snapshot.history
        if whole("iterations", iterations, 0) > history.path.iterations:
            raise ValueError(
                f"This model holds no training rows, so it cannot go past iteration "
                f"{history.path.iterations}. To train on later, pickle a Compboost."
            )
        self._state = history.snapshot(int(iterations))
        return self

    def _scores(self, data: Data) -> Floats:
        if data is None:
            raise ValueError("This model holds no training rows, so pass the data to predict.")
        return self.additive.scores(data, self.n_jobs)

    def predict(self, data: Data = None, type: str = "link") -> Labels:
        """Predict each row.

        Parameters
        ----------
        data
            A frame, matched by column names. A `Compboost` defaults to its training rows.
        type
            `"link"` for scores, `"response"` for means or probabilities, `"class"` for labels.

        Returns
        -------
        numpy.ndarray
            One value for each row; scores and probabilities of several classes have a column each.
        """
        choice("type", type, ("link", "response", "class"))
        loss, classes = self.loss, self.classes
        if type == "class" and classes is None:
            raise ValueError(f'type="class" needs a model of classes, not one with {loss!r}.')
        scores = loss.present(self._scores(data))
        if type == "class" and classes is not None:
            likeliest = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
            return np.asarray(classes[likeliest])
        return scores if type == "link" else loss.inverse_link(scores)

    def predict_terms(self, data: Data) -> pd.DataFrame:
        """Split each row's score into its parts.

        Returns
        -------
        pandas.DataFrame
            A column for each feature or pair (`"a:b"`) in the model, then `intercept` and any
            `offset`. Rows sum to the score. With several scores, columns are (score, part).
        """
        fit = self.additive
        table, columns = fit.read(data, self.n_jobs)
        effects = fit.effects
        threads = thread_count(self.n_jobs, table.rows * len(fit.coefficients))
        values = effects.by_group(columns, table.rows, threads)
        parts = dict(zip(effects.group_names, values, strict=True))
        parts["intercept"] = np.tile(effects.constant, (table.rows, 1))
        if fit.outcome.offset is not None:
            parts["offset"] = np.outer(
                fit.outcome.read_offset(table), np.ones(len(effects.constant))
            )
        stacked = np.stack([self.loss.present(part).T for part in parts.values()], axis=-2)
        if stacked.ndim == 2:
            return pd.DataFrame(stacked.T, table.index, list(parts), copy=False)
        scores = fit.outcome.target if self.classes is None else self.classes.tolist()
        header = pd.MultiIndex.from_product([scores, list(parts)])
        return pd.DataFrame(stacked.reshape(len(header), table.rows).T, table.index, header)

    def baseline_hazard(self) -> Floats:
        if (baseline := self.additive.baseline) is None:
            raise ValueError(
                "The baseline hazard needs the training rows, so a loaded model has it only for "
                "the iteration at which it was saved."
            )
        return baseline

    def predict_survival(self, data: Data, times: Any) -> Floats:
        """The probability of outliving each of `times`, as rows × times, from a Cox model."""
        if self.loss.target_kind != "survival":
            raise ValueError(f"predict_survival needs a model with LossCox(), not {self.loss!r}.")
        times = np.atleast_1d(np.asarray(times, float))
        if times.ndim != 1 or np.isnan(times).any():
            raise ValueError(f"times must be a list of numbers, not {times}.")
        event_times, log_hazard = self.baseline_hazard().T
        reached = np.append(-np.inf, log_hazard)[np.searchsorted(event_times, times, side="right")]
        scores = self._scores(data)
        with np.errstate(over="ignore"):
            survival: Floats = np.exp(-np.exp(scores + reached))
        return survival

    def get_inbag_risk(self) -> Floats:
        """The mean training loss at iterations 0 … `iteration`."""
        now = self.snapshot
        return now.history.path.risk[: now.iteration + 1].copy()

    def get_selected_baselearner(self) -> list[str]:
        """The name of the base-learner selected in each iteration."""
        now = self.snapshot
        fit, path = now.model, now.history.path
        terms = path.selected_term[: now.iteration].tolist()
        levels = path.selected_first[: now.iteration].tolist()
        return [fit.terms[j].learner_names[level] for j, level in zip(terms, levels, strict=True)]

    def get_coef(self) -> dict[str, Floats]:
        """The coefficients of each base-learner selected so far, on its feature's own scale.

        A polynomial's start with the lowest power. If the feature had missing values, their effect
        comes last. With several scores there is a column for each.
        """
        fit = self.additive
        result = {}
        for j, values in fit.coefficients.items():
            term = fit.terms[j]
            if term.opaque is not None:
                continue
            shown = self.loss.present(own_scale(term, values)).copy()
            if not term.level_names:
                result[term.name] = shown
            for level in np.flatnonzero(values.any(axis=1)) if term.level_names else ():
                result[term.level_names[level]] = shown[level : level + 1]
        return result

    def get_logger_data(self) -> pd.DataFrame:
        """A row for each iteration from 1: `_iterations`, then a column for each logger."""
        now = self.snapshot
        logs = {name: values[1 : now.iteration + 1] for name, values in now.history.logs.items()}
        return pd.DataFrame({"_iterations": np.arange(1, now.iteration + 1)} | logs)

    def get_feature_importance(self) -> pd.Series[float]:
        """The summed drop in training risk, by feature or pair in the model, largest first."""
        fit = self.additive
        used = [j for j in fit.coefficients if fit.terms[j].features]
        names = group_names([fit.terms[j] for j in used])
        totals = dict.fromkeys(names.values(), 0.0)
        for j in used:
            totals[names[frozenset(fit.terms[j].features)]] += fit.importance[j]
        importance = pd.Series(totals, dtype=float, name="risk reduction").rename_axis("feature")
        return importance.sort_values(ascending=False, kind="stable")

    def describe(self) -> dict[str, str]:
        fit = self.additive
        outcome = fit.outcome
        lines = {"Target": ", ".join(outcome.target)}
        if outcome.classes is not None:
            lines["Classes"] = ", ".join(map(str, outcome.classes))
        lines["Base-learners"] = f"{len(self.baselearner_names)} ({len(self.get_coef())} selected)"
        history = self.snapshot.kept_history
        if history is not None and history.learning_rate is not None:
            lines["Learning rate"] = f"{history.learning_rate:g}"
        lines["Iterations"] = str(self.iteration)
        constant = ", ".join(f"{value:.6g}" for value in np.atleast_1d(self.intercept)[:6])
        lines["Offset"] = constant + (f" + {outcome.offset}" if outcome.offset else "")
        lines["Loss"] = type(self.loss).__name__ if self.loss.name == "custom" else repr(self.loss)
        lines["Training risk"] = f"{fit.risk:.6g}"
        return lines

    def __repr__(self) -> str:
        lines = [f"  {label + ':':<15}{value}" for label, value in self.describe().items()]
        return "\n".join(["Component-wise gradient boosting", *lines])
