"""A multi-target model's predictions as formulas, for SQL and ONNX."""

from __future__ import annotations

import numpy as np

from cwboost.api.multitarget.constraints import Constraints
from cwboost.api.multitarget.network import Network, passed_model
from cwboost.export.description import Formulas
from cwboost.export.formula import Value, as_value, clip, maximum, total, where


def _constrained(values: list[Value], constraints: Constraints) -> list[Value]:
    """`Constraints.apply`, with its loop written out: each pass fixes at least one target."""
    bounds = list(zip(constraints.lower.tolist(), constraints.upper.tolist(), strict=True))
    inside = [clip(value, *ends) for value, ends in zip(values, bounds, strict=True)]
    if constraints.total is None:
        return inside
    give = values
    if constraints.give is not None:
        give = list(map(as_value, constraints.give / (constraints.give.max() or 1) + 1e-12))
    for _ in range(len(values) if np.isfinite(bounds).any() else 1):
        step = (constraints.total - total(values)) / maximum(total(give), 1e-30)
        moved = [value + step * share for value, share in zip(values, give, strict=True)]
        inside = [clip(value, *ends) for value, ends in zip(moved, bounds, strict=True)]
        side = where(total(moved) < total(inside), -1, 1)
        stuck = [side * (free - bound) > 0 for free, bound in zip(moved, inside, strict=True)]
        values = [where(*each) for each in zip(stuck, inside, values, strict=True)]
        give = [where(fixed, 0, share) for fixed, share in zip(stuck, give, strict=True)]
    return inside


def target_formulas(network: Network, constraints: Constraints, writer: Formulas) -> list[Value]:
    network.require_built_in("be exported")
    outputs: list[Value] = []
    passed: list[Value] = []
    for link, regressor in zip(network.graph.links, network.regressors, strict=True):
        fit, names = regressor.model_.additive, regressor.columns_.names
        inputs = names[len(names) - len(link.inputs) :]
        given = {name: passed[j] for name, j in zip(inputs, link.inputs, strict=True)}
        outputs += writer.responses(fit, given)
        part = passed_model(fit, network.withheld)
        passed += outputs[-1:] if part is fit else writer.responses(part, given)
    links = map(network.graph.outputs_of, range(len(network.targets)))
    return _constrained([total(outputs[i] for i in own) / len(own) for own in links], constraints)
