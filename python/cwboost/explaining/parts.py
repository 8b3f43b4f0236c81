"""Named parts of a model: a feature, an interaction or a base-learner, and its effect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed, unknown
from cwboost.base.typing import Floats, Name
from cwboost.data.values import label_of
from cwboost.explaining.grids import Grid
from cwboost.explaining.occupancy import mesh, shapes_of
from cwboost.model.additive import AdditiveModel
from cwboost.model.effects import Effects
from cwboost.model.terms import Term, own_scale
from cwboost.model.transforms import CurveScores

#: By the number of features, the even points of each on a grid.
_GRID_POINTS = {1: 200, 2: 60, 3: 30}


def score_labels(model: AdditiveModel) -> list[Any]:
    """What each score is for: a class, quantile or target. A single score has the label None."""
    names = model.outcome.score_names
    return list(names) if len(names) > 1 else [None]


def score_position(labels: Sequence[Any], score: Any) -> int:
    if list(labels) == [None]:
        raise ValueError(f"This model has a single score, so score={score!r} chooses nothing.")
    known = [label_of(one) for one in labels]
    if label_of(score) not in known:
        raise unknown("score", score, known)
    return known.index(label_of(score))


def present(model: AdditiveModel, scores: Floats) -> Floats:
    """The engine's scores as users get them, but always with a last dimension for the scores."""
    shown = model.outcome.loss.present(scores.reshape(-1, scores.shape[-1]))
    return shown.reshape(*scores.shape[:-1], 1 if shown.ndim == 1 else shown.shape[1])


def require_ratios(model: AdditiveModel, advice: str = "") -> None:
    if not (loss := model.outcome.loss).link.gives_ratios:
        raise ValueError(
            f"Relativities need one score on a log scale, which {type(loss).__name__} does not "
            f"have. {advice}".strip()
        )


def column_name(model: AdditiveModel, name: object) -> str:
    return f"x{name}" if model.array_widths and isinstance(name, Integral) else str(name)


def used_parts(model: AdditiveModel) -> list[Part]:
    """The features and interactions that have an effect."""
    groups = model.terms_by_group.items()
    return [Part(model, name, js) for name, js in groups if model.coefficients.keys() & js]


@dataclass(frozen=True, eq=False)
class Part:
    model: AdditiveModel
    name: str
    #: Positions in `model.terms`. All are functions of the same features.
    positions: Sequence[int]
    #: For the base-learner of one level, which.
    level: int | None = None
    #: An interaction's features in the order in which the user named them.
    spoken: tuple[str, ...] = ()

    @classmethod
    def named(cls, model: AdditiveModel, name: Name | Sequence[Name], exact: bool = False) -> Part:
        """Unless `exact`, features that act only within one larger part stand for that part."""
        groups = model.terms_by_group
        wanted = tuple(
            column_name(model, one) for one in (name if isinstance(name, list | tuple) else [name])
        )
        text, single = ":".join(wanted), len(wanted) == 1
        if single and text in groups:
            return cls(model, text, groups[text])
        for j, term in enumerate(model.terms if single else ()):
            if term.features and text in term.learner_names:
                level = term.level_names.index(text) if term.level_names else None
                return cls(model, text, [j], level)
        members = {group: model.terms[js[0]].features for group, js in groups.items()}
        if single and text not in model.features:
            orders = (o for names in members.values() if len(names) < 5 for o in _orders(names))
            wanted = next((order for order in orders if ":".join(order) == text), wanted)
        found = [group for group in groups if set(wanted) == set(members[group])]
        if not found and not exact:
            found = [group for group in groups if set(wanted) <= set(members[group])]
        if len(found) == 1:
            whole = len(wanted) == len(members[found[0]])
            return cls(model, found[0], groups[found[0]], spoken=wanted * whole)
        if found:
            raise ValueError(
                f"{text!r} acts only together with others. Choose from {listed(found)}."
            )
        if single and text in model.features:
            # The estimators keep no term for a feature that they never selected.
            return cls(model, text, [])
        learners = [one for term in model.terms if term.features for one in term.learner_names]
        raise unknown("feature or base-learner", name, [*groups, *model.features, *learners])

    @property
    def terms(self) -> list[Term]:
        return [self.model.terms[j] for j in self.positions]

    @property
    def inputs(self) -> tuple[str, ...]:
        """All features that the effect depends on, in the order of its name."""
        return tuple(dict.fromkeys(self.terms[-1].features)) if self.positions else (self.name,)

    @cached_property
    def multiplier(self) -> str | None:
        """The first feature of a pair, if the effect is proportional to it."""
        if not self.terms or any(term.kind != "varying" for term in self.terms):
            return None
        outer = {(term.features[0], term.inputs[0].axis.shape.kind) for term in self.terms}
        name = self.terms[0].features[0]
        return name if outer == {(name, _core.AxisKind.polynomial)} else None

    @cached_property
    def curve(self) -> CurveScores | None:
        """If the features are the points of one curve, how it is integrated."""
        found = [term.inputs[0].transform if term.inputs else None for term in self.terms]
        curves = [one for one in found if isinstance(one, CurveScores)]
        alike = len(curves) == len(found) and len({one.grid for one in curves}) == 1
        return curves[0] if alike else None

    @property
    def tabular(self) -> bool:
        """Whether it has few enough features for a table of all their combinations."""
        return len(self.inputs) <= 2 or all(term.kind == "interaction" for term in self.terms)

    @property
    def drawable(self) -> bool:
        return self.tabular or self.curve is not None

    @property
    def features(self) -> tuple[str, ...]:
        """Those that the effect is shown over."""
        return tuple(name for name in self.inputs if name != self.multiplier)

    @cached_property
    def grids(self) -> tuple[Grid, ...]:
        if self.curve is not None:
            return (Grid.along("t", self.curve.grid),)
        if not self.drawable:
            raise ValueError(
                f"{self.name!r} is a function of {len(self.features)} features, so it has no curve "
                "or surface. See predict_terms."
            )
        count = _GRID_POINTS[len(self.features)]
        grids = [
            Grid.over(self.model.features[name], shapes_of(name, self.terms), count)
            for name in self.features
        ]
        if self.level is not None:
            return (replace(grids[0], points=np.array([self.level], float)),)
        return tuple(grids)

    @property
    def index(self) -> pd.Index[Any]:
        labels = [grid.labels for grid in self.grids]
        return labels[0] if len(labels) == 1 else pd.MultiIndex.from_product(labels)

    def _own(self, coefficients: Mapping[int, Floats] | None) -> list[tuple[Term, Floats]]:
        known = self.model.coefficients if coefficients is None else coefficients
        own = [(self.model.terms[j], known[j]) for j in self.positions if j in known]
        if self.level is None:
            return own
        return [(term, one * (np.arange(len(one)) == self.level)[:, None]) for term, one in own]

    def mean(self, coefficients: Mapping[int, Floats] | None = None) -> Floats:
        """The engine's scores, averaged over the training rows. Custom learners count as 0."""
        means = [term.mean @ values for term, values in self._own(coefficients) if term.inputs]
        return np.asarray(sum(means, np.zeros_like(self.model.start)))

    def at(
        self, columns: Mapping[str, Floats], coefficients: Mapping[int, Floats] | None = None
    ) -> Floats:
        """Rows × the engine's scores."""
        own = self._own(coefficients)
        values = {j: one for j, (_, one) in enumerate(own)}
        effects = Effects([term for term, _ in own], values, np.zeros_like(self.model.start))
        return effects.total(columns, len(columns[self.inputs[0]]))

    def values(self, coefficients: Mapping[int, Floats], center: bool = True) -> Floats:
        """The effect, with a dimension for each grid and one for the scores.

        Base-learners pass a constant among them, so the effect of one feature is centred on its
        training mean. For a curve as a feature, it is the coefficient function.
        """
        if self.curve is not None:
            function = np.zeros((len(self.curve.grid), len(self.model.start)))
            function += sum(own_scale(*own)[1:] for own in self._own(coefficients))
            return present(self.model, function)
        points = [grid.points for grid in self.grids]
        columns = mesh(self.features, points)
        if self.multiplier is not None:
            columns[self.multiplier] = np.ones(len(columns[self.features[0]]))
        effect = self.at(columns, coefficients)
        if center and len(columns) == 1 and self.level is None:
            effect -= self.mean(coefficients)
        return present(self.model, effect.reshape(*map(len, points), -1))


def _orders(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Every way to name two or more of an interaction's features."""
    return [order for count in range(2, len(names) + 1) for order in permutations(names, count)]
