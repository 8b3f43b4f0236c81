"""Named parts of a model: a feature, a pair or a base-learner, and its effect on a grid."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cwboost import _core
from cwboost.base.checks import listed, unknown
from cwboost.base.typing import Floats, Name
from cwboost.explaining.grids import Grid
from cwboost.model.additive import AdditiveModel
from cwboost.model.effects import Effects
from cwboost.model.terms import Term, own_scale
from cwboost.model.transforms import CurveScores


def score_labels(fit: AdditiveModel) -> list[Any]:
    """What each score is for: a class or a target column. A single score has the label None."""
    if present(fit, fit.start[None, :]).shape[1] == 1:
        return [None]
    classes = fit.outcome.classes
    return list(fit.outcome.target) if classes is None else classes.tolist()


def present(fit: AdditiveModel, scores: Floats) -> Floats:
    """The engine's scores as users get them, but always as rows × scores."""
    shown = fit.outcome.loss.present(scores)
    return shown[:, None] if shown.ndim == 1 else shown


@dataclass(frozen=True, eq=False)
class Part:
    fit: AdditiveModel
    name: str
    #: Positions in `fit.terms`. All are functions of the same features.
    positions: Sequence[int]
    #: For the base-learner of one level, which.
    level: int | None = None

    @classmethod
    def named(cls, fit: AdditiveModel, name: Name | Sequence[Name]) -> Part:
        groups = fit.terms_by_group
        several = isinstance(name, list | tuple)
        wanted = [
            f"x{one}" if fit.array_widths and isinstance(one, Integral) else str(one)
            for one in (name if isinstance(name, list | tuple) else [name])
        ]
        text = ":".join(wanted)
        if text in groups and not several:
            return cls(fit, text, groups[text])
        for j, term in enumerate(fit.terms if not several else ()):
            if term.features and text in term.learner_names:
                return cls(
                    fit, text, [j], term.level_names.index(text) if term.level_names else None
                )
        # A pair in either order, or a feature that acts only together with others.
        members = set(wanted if several or text in fit.features else text.split(":"))
        features = {group: set(fit.terms[js[0]].features) for group, js in groups.items()}
        found = [group for group in groups if members == features[group]]
        found = found or [group for group in groups if members <= features[group]]
        if len(found) == 1:
            return cls(fit, found[0], groups[found[0]])
        if found:
            raise ValueError(
                f"{text!r} acts only together with others. Choose from {listed(found)}."
            )
        if text in fit.features:
            # The estimators keep no term for a feature that they never selected.
            return cls(fit, text, [])
        learners = [one for term in fit.terms if term.features for one in term.learner_names]
        raise unknown("feature or base-learner", name, [*groups, *learners])

    @property
    def terms(self) -> list[Term]:
        return [self.fit.terms[j] for j in self.positions]

    @cached_property
    def multiplier(self) -> str | None:
        """The first feature of a pair, if the effect is proportional to it."""
        if not self.terms or any(len(term.inputs) != 2 for term in self.terms):
            return None
        outer = [term.inputs[0] for term in self.terms]
        forms = {(one.features, one.axis.shape.kind, one.axis.shape.degree) for one in outer}
        line = {(outer[0].features, _core.AxisKind.polynomial, 1)}
        return outer[0].features[0] if forms == line else None

    @cached_property
    def curve(self) -> CurveScores | None:
        """If the features are the points of one curve, how it is integrated."""
        found = [term.inputs[0].transform if term.inputs else None for term in self.terms]
        curves = [one for one in found if isinstance(one, CurveScores)]
        alike = len(curves) == len(found) and len({one.grid for one in curves}) == 1
        return curves[0] if alike else None

    @property
    def drawable(self) -> bool:
        return len(self.features) <= 2 or self.curve is not None

    @property
    def features(self) -> tuple[str, ...]:
        """Those that the effect is shown over."""
        names = self.terms[0].features if self.terms else (self.name,)
        return tuple(name for name in dict.fromkeys(names) if name != self.multiplier)

    @cached_property
    def grids(self) -> tuple[Grid, ...]:
        if self.curve is not None:
            return (Grid.along("t", self.curve.grid),)
        if not self.drawable:
            raise ValueError(
                f"{self.name!r} is a function of {len(self.features)} features, so it has no curve "
                "or surface. See predict_terms."
            )
        count = 200 if len(self.features) == 1 else 60
        inputs = [part for term in self.terms for part in term.inputs if part.transform is None]
        grids = [
            Grid.over(
                self.fit.features[name],
                [part.axis.shape for part in inputs if part.features == (name,)],
                count,
            )
            for name in self.features
        ]
        if self.level is not None:
            return (replace(grids[0], points=np.array([self.level], float)),)
        return tuple(grids)

    @property
    def index(self) -> pd.Index[Any]:
        labels = [grid.labels for grid in self.grids]
        return labels[0] if len(labels) == 1 else pd.MultiIndex.from_product(labels)

    def values(self, coefficients: Mapping[int, Floats], center: bool = True) -> Floats:
        """The effect, with a dimension for each grid and one for the scores.

        Base-learners pass a constant among them, so the effect of one feature is centred on its
        training mean. For a curve as a feature, it is the coefficient function.
        """
        own = {j: coefficients[j] for j in self.positions if j in coefficients}
        if self.curve is not None:
            function = np.zeros((len(self.curve.grid), len(self.fit.start)))
            function += sum(own_scale(self.fit.terms[j], values)[1:] for j, values in own.items())
            return present(self.fit, function)
        mesh = np.meshgrid(*(grid.points for grid in self.grids), indexing="ij")
        columns = {name: axis.ravel() for name, axis in zip(self.features, mesh, strict=True)}
        if self.multiplier is not None:
            columns[self.multiplier] = np.ones(mesh[0].size)
        shift = np.zeros_like(self.fit.start)
        for j in own if center and len(columns) == 1 and self.level is None else ():
            if len(inputs := self.fit.terms[j].inputs) == 1:
                shift -= inputs[0].axis.shape.mean @ own[j]
        effect = Effects(self.fit.terms, own, shift).total(columns, mesh[0].size)
        return present(self.fit, effect).reshape(*mesh[0].shape, -1)
