"""Which features move each target, through the links.

A link's score is an intercept and a sum of effects. What an earlier target adds, compared with the
value that it has at its own intercept, goes back to the features that moved it from there, in
proportion to their shares. An interaction is split equally among its members.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cwboost.api.multitarget.network import Network, Reader, passed_model
from cwboost.base.typing import Floats
from cwboost.losses.links import IdentityLink
from cwboost.losses.links import Link as LinkFunction
from cwboost.model.effects import Effects


@dataclass
class Shares:
    """A quantity as an intercept, and rows × features of what moves it from there."""

    intercept: float
    features: Floats

    @property
    def total(self) -> Floats:
        total: Floats = self.intercept + self.features.sum(axis=1)
        return total

    def rescaled(self, change: Floats) -> Floats:
        """Rows × features: a `change` that this quantity's move has caused, shared out."""
        move = self.features.sum(axis=1)
        moved = np.abs(move) > 1e-13 * np.abs(self.features).sum(axis=1)
        shares: Floats = self.features * (change / np.where(moved, move, np.inf))[:, None]
        return shares

    def through(self, function: Any) -> Shares:
        """The shares of a function of this quantity."""
        start = float(function(np.array([self.intercept]))[0])
        return Shares(start, self.rescaled(function(self.total) - start))


def _inverse(shares: Shares, function: LinkFunction) -> Shares:
    return shares if isinstance(function, IdentityLink) else shares.through(function.inverse)


def _input_effects(
    effects: Effects, columns: Mapping[str, Floats], starts: Mapping[str, float], rows: int
) -> tuple[Floats, dict[str, Floats]]:
    """The effect with the inputs at their `starts`, and what each adds: the mean of moving them
    in one order and in the other, which for two is their Shapley value."""
    names = list(starts)

    def at(moved: Sequence[str]) -> Floats:
        still = {name: np.full(rows, starts[name]) for name in names if name not in moved}
        return effects.total({**columns, **still}, rows)[:, 0]

    base, added = at([]), {name: np.zeros(rows) for name in names}
    orders = [names, names[::-1]][: len(names)]
    for order in orders:
        steps = np.diff([base, *(at(order[: count + 1]) for count in range(len(order)))], axis=0)
        for name, step in zip(order, steps, strict=True):
            added[name] += step / len(orders)
    return base, added


def _link_shares(
    regressor: Any, reader: Reader, inputs: Sequence[Shares], withheld: Sequence[str]
) -> tuple[Shares, Shares]:
    """Of a link's score without its offset, and of the score that it passes on."""
    fit, table = regressor.model_.additive, reader.table
    earlier = dict(zip(regressor.columns_.names[len(table.positions) :], inputs, strict=True))
    columns = reader.columns(regressor, [shares.total for shares in inputs])
    passed = Shares(
        float(fit.effects.constant[0]), np.zeros((table.rows, len(table.positions)), order="F")
    )
    kept, part = Shares(0, np.zeros_like(passed.features)), passed_model(fit, withheld)
    for positions in fit.terms_by_group.values():
        if not (own := {j: fit.coefficients[j] for j in positions if j in fit.coefficients}):
            continue
        shares = passed if min(own) in part.coefficients else kept
        members = dict.fromkeys(fit.terms[positions[0]].features)
        starts = {name: earlier[name].intercept for name in members if name in earlier}
        features = [table.positions[name] for name in members if name not in earlier]
        effect, added = _input_effects(
            Effects(fit.terms, own, np.zeros(1)), columns, starts, table.rows
        )
        if not features:
            centre = effect[0]
        elif starts:
            centre = 0
        else:
            centre = sum(fit.terms[j].mean @ own[j][:, 0] for j in own if fit.terms[j].inputs)
        shares.intercept += float(centre)
        for name, change in added.items():
            shares.features += earlier[name].rescaled(change * len(starts) / len(members))
            effect = effect + change * len(features) / len(members)
        shares.features[:, features] += (effect - centre)[:, None] / max(len(features), 1)
    whole = Shares(passed.intercept + kept.intercept, passed.features + kept.features)
    if part.outcome.offset_columns:
        passed.features[:, table.positions[fit.outcome.offset_columns[0]]] += reader.offset(fit)
    return whole, passed


def contributions(network: Network, reader: Reader) -> list[Shares]:
    """For each target, the shares of its score, apart from any offset."""
    network.require_built_in("split their predictions by feature")
    scores: dict[int, Shares] = {}
    passed: list[Shares] = []
    for index, (link, regressor) in enumerate(
        zip(network.graph.links, network.regressors, strict=True)
    ):
        inputs = [passed[source] for source in link.inputs]
        both = _link_shares(regressor, reader, inputs, network.withheld)
        scores[index] = both[0]
        passed.append(_inverse(both[1], regressor.model_.loss.link))
    result = []
    for target in range(len(network.targets)):
        links, function = network.graph.outputs_of(target), network.link_function(target)
        if len(set(links)) == 1 and function == network.regressors[links[0]].model_.loss.link:
            result.append(scores[links[0]])
            continue
        # An ensemble averages its links' predictions, not their scores.
        each = [_inverse(scores[i], network.regressors[i].model_.loss.link) for i in links]
        mean = Shares(
            sum(shares.intercept for shares in each) / len(each),
            np.mean([shares.features for shares in each], axis=0),
        )
        result.append(mean if isinstance(function, IdentityLink) else mean.through(function))
    return result
