"""The model matrix of the joint fit, which is never held whole if it is large."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from cwboost import _core
from cwboost.base.runtime import check_cancelled
from cwboost.base.typing import Floats
from cwboost.inference.blocks import Block
from cwboost.inference.study import design_of

#: The most numbers in a chunk of rows.
CHUNK_CELLS = 4_000_000


class Columns:
    """The directions of some blocks, side by side."""

    def __init__(self, blocks: Sequence[Block], rows: int, scores: int, in_chunks: bool) -> None:
        self.blocks = [block for block in blocks if len(block.shares)]
        self._rows, self._scores = rows, scores
        sizes = [len(block.shares) for block in self.blocks]
        self.starts = np.cumsum([0, *sizes])
        self.size = int(self.starts[-1])
        self.score = np.repeat([block.score for block in self.blocks], sizes).astype(int)
        self._chunk = max(CHUNK_CELLS // max(self.size, 1), 1) if in_chunks else rows

    @property
    def shares(self) -> Floats:
        return np.concatenate([[], *(block.shares for block in self.blocks)])

    @property
    def values(self) -> Floats:
        return np.concatenate([[], *(block.values for block in self.blocks)])

    def placed(self) -> Iterator[tuple[Block, slice]]:
        return zip(self.blocks, map(slice, self.starts, self.starts[1:]), strict=False)

    def times(self, values: Floats) -> Floats:
        """Rows × scores."""
        scores = np.zeros((self._rows, self._scores))
        for block, own in self.placed():
            design = design_of(block.plan)
            scores[:, block.score] += design.times(block.basis @ values[own, None])[:, 0]
        return scores

    def project(self, residuals: Floats) -> Floats:
        return np.concatenate(
            [design_of(b.plan).project(residuals[:, b.score]) @ b.basis for b in self.blocks]
        )

    def _dense(self, rows: slice) -> Floats:
        chosen = np.arange(self._rows)[rows]
        x = np.empty((len(chosen), self.size), order="F")
        for block, own in self.placed():
            design = design_of(block.plan)
            if len(chosen) < self._rows:
                design = _core.Design(*(margin.subset(chosen) for margin in design.margins))
            x[:, own] = design.times(block.basis)
        return x

    @cached_property
    def _whole(self) -> Floats:
        return self._dense(slice(None))

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        for first in range(0, self._rows, self._chunk):
            check_cancelled()
            rows = slice(first, first + self._chunk)
            yield rows, self._whole if self._chunk >= self._rows else self._dense(rows)
