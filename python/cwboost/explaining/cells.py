"""A model as tables: each part's effect in every combination of its features' bands."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Floats, Integers, Name
from cwboost.explaining.bands import Banding, Bandings, Bands, bandings, by_feature
from cwboost.explaining.occupancy import marginal, mesh, shapes_of
from cwboost.explaining.parts import Part, score_labels, used_parts
from cwboost.explaining.sample import Sample
from cwboost.model.additive import AdditiveModel

MAX_CELLS = 10_000_000
#: Rows are summed a block at a time, so that a block's cells and effects stay in the cache.
_BLOCK = 2**15


@dataclass(frozen=True, eq=False)
class Cells:
    """One part. With no bands it is a single cell: the intercept, or a part of many features."""

    name: str
    bands: tuple[Bands, ...]
    #: A dimension for each of `bands`, then one for the engine's scores.
    effect: Floats
    #: Likewise, then one for the rows and each of `Sample.sizes`.
    sizes: Floats

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(one.feature.name for one in self.bands)


def sample_bands(sample: Sample, name: str, banding: Banding = None) -> Bands:
    """A feature's bands as asked for, and by default as the model has them."""
    feature = sample.model.features[name]
    own = Bands.of_steps(feature, sample.model.terms) if banding is None else None
    return own or Bands.of_rows(feature, sample.column(name), sample.mass, banding)


def cell_count(bands: Sequence[Bands]) -> int:
    if (count := math.prod(map(len, bands))) > MAX_CELLS:
        name = ":".join(one.feature.name for one in bands)
        raise ValueError(f"{name!r} would have {count:,} cells; the limit is {MAX_CELLS:,}.")
    return count


def joint_codes(bands: Sequence[Bands], codes: Sequence[Integers]) -> Integers:
    """Each row's cell among all combinations, in which the last feature varies fastest."""
    cell = codes[0]
    for one, own in zip(bands[1:], codes[1:], strict=True):
        cell = cell * len(one) + own
    return cell


def at_points(part: Part, bands: Sequence[Bands]) -> Floats:
    """The effect at a typical point of each cell."""
    cell_count(bands)
    columns = mesh(part.inputs, [one.points for one in bands])
    return part.at(columns).reshape(*map(len, bands), -1)


def _block_sums(
    sample: Sample, parts: Mapping[str, tuple[Bands, ...]], rows: slice
) -> list[Floats]:
    """For each part, (rows, each size, mass × each score) × cells."""
    effects, count = sample.model.effects, len(sample.weights[rows])
    columns = {name: column[rows] for name, column in sample.columns.items()}
    bands = {one.feature.name: one for own in parts.values() for one in own}
    codes = {name: one.codes(columns[name]) for name, one in bands.items()}
    # Weights of 1 need neither a sum nor a product.
    sizes = [None if (size[rows] == 1).all() else size[rows] for size in sample.sizes.values()]
    values = dict(zip(effects.group_names, effects.by_group(columns, count), strict=True))
    sums = []
    for name, own in parts.items():
        members = [codes[one.feature.name] for one in own] or [np.zeros(count, np.int64)]
        cell, cells = joint_codes(own, members), cell_count(own)
        counts = np.bincount(cell, minlength=cells)
        scores = values[name].T if sizes[-1] is None else values[name].T * sizes[-1]
        totals = [
            counts if one is None else np.bincount(cell, one, cells) for one in (*sizes, *scores)
        ]
        sums.append(np.array([counts, *totals], float))
    return sums


def _sums(sample: Sample, parts: Mapping[str, tuple[Bands, ...]]) -> dict[str, Floats]:
    step = max([_BLOCK, *map(cell_count, parts.values())])
    blocks = [slice(start, start + step) for start in range(0, sample.table.rows, step)]
    with ThreadPoolExecutor(sample.threads) as pool:
        own = pool.map(partial(_block_sums, sample, parts), blocks)
        return dict(zip(parts, reduce(lambda a, b: list(map(np.add, a, b)), own), strict=True))


def tabulate(sample: Sample, bands: Bandings) -> list[Cells]:
    """Each cell's mean effect over its rows. One without rows has the effect at its middle."""
    parts, asked = used_parts(sample.model), bandings(sample.model, bands)
    names = {name for part in parts if part.tabular for name in part.inputs}
    cut = {name: sample_bands(sample, name, asked[name]) for name in names}
    grids = {p.name: tuple(cut[name] for name in p.inputs if p.tabular) for p in parts}
    sums, tables = _sums(sample, grids), []
    for part in parts:
        own = grids[part.name]
        totals = sums[part.name].T.reshape(*map(len, own), -1)
        sizes, weighted = np.split(totals, [1 + len(sample.sizes)], axis=-1)
        effect = at_points(part, own) if own else np.zeros_like(weighted)
        # Where the effect is constant in a cell, a mean would only add rounding errors.
        if not own or not all(_constant_within(one, part) for one in own):
            np.divide(weighted, sizes[..., -1:], out=effect, where=sizes[..., -1:] > 0)
        tables.append(Cells(part.name, own, effect, sizes))
    return tables


def _constant_within(bands: Bands, part: Part) -> bool:
    steps = Bands.of_steps(bands.feature, part.terms)
    return steps is not None and bool(np.isin(steps.cuts, bands.cuts).all())


def training_shares(model: AdditiveModel, bands: Bands) -> Floats:
    """Each cell's share of the training weight; all 0 if no term remembers."""
    shapes = shapes_of(bands.feature.name, model.terms)
    if not shapes:
        return np.zeros(len(bands))
    points, shares = marginal(max(shapes, key=lambda shape: len(shape.mean)))
    return np.bincount(bands.codes(points), shares, len(bands)).astype(float)


def rebased(model: AdditiveModel, tables: Sequence[Cells], base: Mapping[Name, Any]) -> list[Cells]:
    """The same sums, with every effect 0 where one of its features is at its base level.

    The first table is the intercept. What a table had at a base level moves to the table of its
    other features, as in a regression on dummies.
    """
    given, bases = by_feature("base", base, model), {}
    for table in sorted(tables, key=lambda table: len(table.bands)):
        for axis, (name, bands) in enumerate(zip(table.features, table.bands, strict=True)):
            if name not in bases:
                mass = np.moveaxis(table.sizes[..., -1], axis, 0).reshape(len(bands), -1).sum(1)
                bases[name] = bands.find(given[name]) if name in given else int(mass.argmax())
    result = [replace(table, effect=table.effect.copy()) for table in tables]
    for whole in result[1:]:
        if not whole.bands:
            result[0].effect[...] += whole.effect
            whole.effect[...] = 0
    places = {frozenset(table.features): table for table in reversed(result)}
    for order in range(max(len(table.bands) for table in result), 0, -1):
        for table in [table for table in result if len(table.bands) == order]:
            for axis, name in enumerate(table.features):
                at_base = table.effect.take(bases[name], axis)
                table.effect[...] -= np.expand_dims(at_base, axis)
                rest = _without(table, axis)
                if (target := places.setdefault(frozenset(rest.features), rest)) is rest:
                    result.append(rest)
                order_there = [rest.features.index(other) for other in target.features]
                target.effect[...] += np.transpose(at_base, [*order_there, -1])
    return sorted(result, key=lambda table: len(table.bands))


def _without(table: Cells, axis: int) -> Cells:
    """A table of no effect over the other features."""
    bands = table.bands[:axis] + table.bands[axis + 1 :]
    name = ":".join(one.feature.name for one in bands)
    return Cells(name, bands, np.zeros_like(table.effect.take(0, axis)), table.sizes.sum(axis))


def cell_labels(bands: Sequence[Bands], cells: Integers) -> list[str]:
    if not bands:
        return ["(all)"]
    places = np.unravel_index(cells, [*map(len, bands)])
    texts = [np.array(one.labels, object)[own] for one, own in zip(bands, places, strict=True)]
    return [" : ".join(labels) for labels in zip(*texts, strict=True)]


def by_score(
    model: AdditiveModel, frame: pd.DataFrame, effects: Floats, relativities: bool
) -> pd.DataFrame:
    """The frame with its rows' presented effects, and so a row for each score."""
    scores = score_labels(model)
    if scores != [None]:
        frame = frame.iloc[np.arange(len(frame)).repeat(len(scores))]
        frame = frame.set_index(pd.Index(scores * len(effects), name="score"), append=True)
    frame = frame.assign(effect=effects.ravel())
    return frame.assign(relativity=np.exp(frame["effect"])) if relativities else frame
