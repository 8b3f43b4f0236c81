"""What `inference` returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost.base.checks import listed, number, unique_name, warn, whole
from cwboost.base.typing import Floats, Name
from cwboost.data.features import Notes, read_features
from cwboost.explaining.effect import points_table
from cwboost.explaining.parts import Part, score_labels
from cwboost.inference.estimates import Effect, Estimate
from cwboost.inference.joint import Joint, fit_jointly
from cwboost.inference.selection import Selection, needs_selection
from cwboost.inference.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ESTIMATES = ["estimate", "error", "lower", "upper"]


def _on_grid(part: Part) -> Floats:
    return part.values(part.model.coefficients)


def _read(part: Part, at: Any) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The points as they were given, and as the engine takes them."""
    table, notes = points_table(part, at), Notes()
    columns = read_features(table, [part.model.features[name] for name in part.inputs], notes, 1)
    if lacking := [*notes.unseen, *(f"a missing {name!r}" for name in notes.newly_missing)]:
        raise ValueError(f"The training rows say nothing about {'; '.join(lacking)}.")
    warn(notes.sentences())
    return pd.DataFrame({name: table.series(name).array for name in part.inputs}), columns


class Inference:
    """Intervals and tests for a model's effects, on the scale of its score.

    They come from a refit of all terms that the model was offered, so an `effect` may differ a
    little from the model's own. If the rows cannot bear all terms, each effect gets a refit of its
    own, with those that are tied to it or to the target.
    """

    def __init__(self, study: Study) -> None:
        if not study.plans:
            raise ValueError("The model has no term to estimate.")
        self._study, self._model = study, study.blank_model()
        self._selection = Selection(study) if needs_selection(study) else None
        self._joints: dict[tuple[int, ...], Joint] = {}
        self._adjusted: dict[str, Sequence[int]] = {}
        if self._selection is None:
            self._joint(range(len(study.plans)))

    def __repr__(self) -> str:
        rows, how = len(self._study.likelihood.counts), ", selected" * bool(self._selection)
        return f"Inference({len(self._study.plans):,} terms{how}, {rows:,} rows)"

    def _joint(self, positions: Sequence[int]) -> Joint:
        if (key := tuple(positions)) not in self._joints:
            self._joints[key] = fit_jointly(self._study, [self._study.plans[j] for j in key])
        return self._joints[key]

    def _part(self, name: Name | Sequence[Name]) -> Part:
        part = Part.named(self._model, name)
        if not part.positions:
            raise ValueError(f"The effect of {part.name!r} is fixed, so it has no interval.")
        return part

    def _refitted_with(self, part: Part) -> Sequence[int]:
        if self._selection is None:
            return range(len(self._study.plans))
        if part.name not in self._adjusted:
            self._adjusted[part.name] = self._selection.around(part.positions)
        return self._adjusted[part.name]

    def _effect(self, part: Part) -> Effect:
        plans = {self._study.plans[j]: j for j in part.positions}
        return Effect(part, plans, self._joint(self._refitted_with(part)))

    def adjusted_for(self, name: Name | Sequence[Name]) -> list[str]:
        """The other features and interactions in the refit behind an effect."""
        part = self._part(name)
        return self._groups_of(set(self._refitted_with(part)) - set(part.positions))

    def _groups_of(self, positions: set[int]) -> list[str]:
        return [name for name, own in self._model.terms_by_group.items() if positions & set(own)]

    def interval(
        self, name: Name | Sequence[Name], at: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Pointwise intervals for an effect, which is centred on the training rows.

        Parameters
        ----------
        name
            A feature, an interaction or a base-learner.
        at
            Values of the feature, as for `Model.effect`. By default its levels, or a grid.
        level
            How often an interval holds the truth, on average over a curve.

        Returns
        -------
        pandas.DataFrame
            The feature's values, then `effect`, `lower` and `upper`. With several classes there is
            a row for each, named in `score`.
        """
        part, level = self._part(name), number("level", level, 0, 1)
        if at is None:
            table = part.index.to_frame(index=False)
            found = self._effect(part).estimate(_on_grid, level)
        else:
            table, columns = _read(part, at)
            centred = len(columns) == 1 and part.level is None
            found = self._effect(part).estimate(lambda p: p.at(columns) - centred * p.mean(), level)
        scores, taken = score_labels(self._model), {"score", "effect", "lower", "upper"}
        table = table.loc[table.index.repeat(len(scores))].reset_index(drop=True)
        table.columns = pd.Index([unique_name(feature, taken) for feature in table.columns])
        if scores != [None]:
            table["score"] = scores * (len(table) // len(scores))
        return table.assign(
            effect=found.effect.ravel(), lower=found.lower.ravel(), upper=found.upper.ravel()
        )

    def contrast(
        self, name: Name | Sequence[Name], value: Any, base: Any, level: float = 0.95
    ) -> pd.Series[float] | pd.DataFrame:
        """The effect at `value` less that at `base`: `effect`, `lower` and `upper`.

        For an interaction, each is a tuple or a dict. With several classes, a row for each.
        """
        part, level = self._part(name), number("level", level, 0, 1)
        points = [
            _read(part, one if isinstance(one, Mapping) else [one])[1] for one in (value, base)
        ]
        if any(len(column) != 1 for one in points for column in one.values()):
            raise ValueError(f"value and base must be one point each of {listed(part.inputs)}.")
        found = self._effect(part).estimate(lambda p: p.at(points[0]) - p.at(points[1]), level)
        ends = {"effect": found.effect[0], "lower": found.lower[0], "upper": found.upper[0]}
        table = pd.DataFrame(ends, score_labels(self._model))
        return table.iloc[0].rename(part.name) if len(table) == 1 else table

    def _listed(self) -> dict[str, int]:
        """The parts of the summary, and among how many a search found each."""
        study, groups = self._study, self._model.terms_by_group
        if self._selection is None:
            return {name: study.pure.get(study.plans[own[0]], 1) for name, own in groups.items()}
        return {
            name: 1
            if any(study.plans[j].mandatory for j in groups[name])
            else max(study.pure.get(study.plans[groups[name][0]], 1), len(groups))
            for name in self._groups_of(set(self._selection.around([])))
        }

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each term, followed by one for each of its levels, such as `area[north]`.

        Returns
        -------
        pandas.DataFrame
            For terms: `edf`, the effective degrees of freedom, and `statistic` (F) and `p_value`
            for having no effect. That of a term which a search found is multiplied by the number
            searched. For slopes and centred levels: `estimate`, `error`, `lower` and `upper`.
        """
        level, scores = number("level", level, 0, 1), score_labels(self._model)
        rows: dict[str, dict[str, float]] = {}
        parts = self._listed()
        taken = set(parts)
        for name, searched in parts.items():
            part = self._part(name)
            effect = self._effect(part)
            statistic, p_value = effect.test()
            p_value = float(np.minimum(searched * p_value, 1))
            rows[name] = {"edf": effect.edf, "statistic": statistic, "p_value": p_value}
            for labels, found in _coefficients(part, effect, level):
                ends = np.stack([found.effect, found.error, found.lower, found.upper], axis=-1)
                for (row, k), _ in np.ndenumerate(found.effect):
                    tags = "".join(
                        f"[{one}]" for one in (labels[row], scores[k]) if one is not None
                    )
                    key = unique_name(name + tags, taken) if tags else name
                    rows.setdefault(key, {}).update(zip(_ESTIMATES, ends[row, k], strict=True))
        columns = ["edf", "statistic", "p_value", *_ESTIMATES]
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="term"), columns, float)

    def plot(
        self,
        name: Name | Sequence[Name],
        level: float = 0.95,
        *,
        score: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the effect as `Model.plot` does, with the band of `interval`."""
        from cwboost.plots.effects import draw_effect

        part = self._part(name)
        found = self._effect(part).estimate(_on_grid, number("level", level, 0, 1))
        return draw_effect(part, found.effect, np.stack([found.lower, found.upper]), score, ax)

    def plot_effects(self, num_feat: int = 12, columns: int = 3, level: float = 0.95) -> Figure:
        """The effects with the most evidence, side by side, with their bands."""
        from cwboost.plots.overview import needs_a_row, panels

        parts = [part for part in map(self._part, self._listed()) if part.drawable]
        if not parts:
            raise ValueError("No effect stands out. Draw any one with plot(name).")
        parts.sort(key=lambda part: _rank(self._effect(part)))
        parts = sorted(parts[: whole("num_feat", num_feat, 1, 100)], key=needs_a_row)
        return panels(parts, columns, lambda part, ax: self.plot(part.name, level, ax=ax))


def _rank(effect: Effect) -> tuple[float, float]:
    """Strong effects all have a p-value of 0, and one that cannot be tested has none."""
    statistic, p_value = effect.test()
    return (np.inf, 0) if np.isnan(p_value) else (p_value, -statistic)


def _coefficients(part: Part, effect: Effect, level: float) -> list[tuple[list[Any], Estimate]]:
    """The labels and estimates of a factor's levels or of a line's slope; else nothing."""
    if len(part.inputs) > 1:
        return []
    feature = part.model.features[part.inputs[0]]
    if feature.is_factor:
        return [(list(feature.level_names), effect.estimate(_on_grid, level))]
    low, high = feature.extent
    straight = all(
        term.kind == "linear" or (term.kind == "spline" and term.inputs[0].axis.curve_size == 2)
        for term in part.terms
    )
    if not straight or low == high:
        return []
    # Inner points are no special codes.
    ends = {feature.name: low + (high - low) * np.array([1 / np.pi, 2 / np.pi])}
    slope = effect.estimate(lambda p: np.diff(p.at(ends), axis=0) * np.pi / (high - low), level)
    return [([None], slope)]
