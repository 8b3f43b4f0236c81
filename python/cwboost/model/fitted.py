"""A fitted model's predictions and figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cwboost.base.checks import choice, listed, whole
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data, Floats, Labels
from cwboost.data.table import Table
from cwboost.losses.base import Loss
from cwboost.losses.survival import SurvivalLoss
from cwboost.model.additive import AdditiveModel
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
        """The class labels in the order of the scores. Of two, the odds are those of the last."""
        return self.additive.outcome.classes

    @property
    def intercept(self) -> float | Floats:
        """The starting constant; an array if there are several scores."""
        start = self.loss.present(self.additive.start[None, :].copy())[0]
        return start if np.ndim(start) else float(start)

    @property
    def dispersion(self) -> float | None:
        """The estimated Gamma shape, negative binomial θ or AFT scale."""
        return (self.additive.state or None) if self.loss.has_dispersion else None

    @property
    def baselearner_names(self) -> list[str]:
        """The names of all base-learners, in the order in which they were added."""
        return [name for term in self.additive.terms for name in term.learner_names]

    @property
    def edits(self) -> list[str]:
        """What was changed after the fit, a sentence for each edit."""
        return list(self.additive.edits)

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
            A frame, matched by column names. A dict is one row, and a list of dicts several.
            A `Compboost` defaults to its training rows.
        type
            `"link"` for scores, `"response"` for means or probabilities, `"class"` for labels.

        Returns
        -------
        numpy.ndarray
            One value for each row; scores and probabilities of several classes have a column each.
        """
        choice("type", type, ("link", "response", "class"))
        model = self.additive
        loss, classes = model.outcome.loss, model.outcome.classes
        if type == "class" and classes is None:
            raise ValueError(f'type="class" needs a model of classes, not one with {loss!r}.')
        scores = loss.present(self._scores(data))
        if type == "link":
            return scores
        responses = model.link.inverse(scores)
        if type == "response" or classes is None:
            return responses
        likeliest = (scores > 0).astype(int) if responses.ndim == 1 else responses.argmax(axis=1)
        return np.asarray(classes[likeliest])

    def predict_terms(self, data: Data) -> pd.DataFrame:
        """Split each row's score into its parts.

        Returns
        -------
        pandas.DataFrame
            A column for each feature or interaction (`"a:b"`) in the model, then `intercept` and
            any `offset`, which holds the log exposure too. Rows sum to the score. With several
            scores, columns are (score, part).
        """
        model = self.additive
        table, columns = model.read(data, self.n_jobs)
        effects = model.effects
        threads = thread_count(self.n_jobs, table.rows * len(model.coefficients))
        values = effects.by_group(columns, table.rows, threads)
        parts = dict(zip(effects.group_names, values, strict=True))
        parts["intercept"] = np.tile(effects.constant, (table.rows, 1))
        if model.outcome.offset_columns:
            offset = model.outcome.read_offset(table)
            parts["offset"] = np.tile(offset[:, None], len(effects.constant))
        stacked = np.stack([self.loss.present(part).T for part in parts.values()], axis=-2)
        if stacked.ndim == 2:
            return pd.DataFrame(stacked.T, table.index, list(parts), copy=False)
        header = pd.MultiIndex.from_product([model.outcome.score_names, list(parts)])
        return pd.DataFrame(stacked.reshape(len(header), table.rows).T, table.index, header)

    def baseline_hazard(self) -> Floats:
        if (baseline := self.additive.baseline) is None:
            raise ValueError(
                "The baseline hazard needs the training rows, so a loaded model has it only for "
                "the iteration at which it was saved."
            )
        return baseline

    def predict_survival(self, data: Data, times: Any) -> Floats:
        """The probability of outliving each of `times`, as rows × times."""
        model = self.additive
        if not isinstance(loss := model.outcome.loss, SurvivalLoss):
            raise ValueError(
                f"predict_survival needs a survival loss such as LossCox(), not {loss!r}."
            )
        times = np.atleast_1d(np.asarray(times, float))
        if times.ndim != 1 or np.isnan(times).any():
            raise ValueError(f"times must be a list of numbers, not {times}.")
        baseline = self.baseline_hazard() if loss.has_baseline else None
        if data is None and loss.columns:
            raise ValueError(f"Pass the data, as the survival depends on {listed(loss.columns)}.")
        table = data if isinstance(data, Table) else Table(pd.DataFrame() if data is None else data)
        scores = self._scores(None if data is None else table)
        return loss.survival(scores, times, table, baseline, model.state)

    def get_inbag_risk(self) -> Floats:
        """The mean training loss at iterations 0 … `iteration`."""
        now = self.snapshot
        return now.history.path.risk[: now.iteration + 1].copy()

    def get_selected_baselearner(self) -> list[str]:
        """The name of the base-learner selected in each iteration."""
        now = self.snapshot
        model, path = now.model, now.history.path
        terms = path.selected_term[: now.iteration].tolist()
        levels = path.selected_first[: now.iteration].tolist()
        return [model.terms[j].learner_names[level] for j, level in zip(terms, levels, strict=True)]

    def get_coef(self) -> dict[str, Floats]:
        """The coefficients of each base-learner selected so far, on its feature's own scale.

        A polynomial's start with the lowest power. If the feature had missing values, their effect
        comes last. With several scores there is a column for each.
        """
        model = self.additive
        result = {}
        for j, values in model.coefficients.items():
            term = model.terms[j]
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

    def describe(self) -> dict[str, str]:
        model = self.additive
        outcome = model.outcome
        lines = {"Target": model.target_label}
        if outcome.classes is not None:
            lines["Classes"] = ", ".join(map(str, outcome.classes))
        lines["Base-learners"] = f"{len(self.baselearner_names)} ({len(self.get_coef())} selected)"
        history = self.snapshot.kept_history
        if history is not None and history.learning_rate is not None:
            lines["Learning rate"] = f"{history.learning_rate:g}"
        lines["Iterations"] = str(self.iteration)
        constant = ", ".join(f"{value:.6g}" for value in np.atleast_1d(self.intercept)[:6])
        lines["Offset"] = constant + (f" + {outcome.offset}" if outcome.offset else "")
        if outcome.exposure is not None:
            lines["Exposure"] = outcome.exposure
        lines["Loss"] = type(self.loss).__name__ if self.loss.name == "custom" else repr(self.loss)
        lines["Training risk"] = f"{model.risk:.6g}" + " (before the edits)" * bool(model.edits)
        if model.edits:
            lines["Edits"] = " ".join(model.edits)
        return lines

    def __repr__(self) -> str:
        lines = [f"  {label + ':':<15}{value}" for label, value in self.describe().items()]
        return "\n".join(["Component-wise gradient boosting", *lines])
