"""Partitions of rows on the workers, and the few things that are done with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import call
from typing import Any, Generic, TypeVar
from uuid import uuid4

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.base import persist
from dask.delayed import delayed
from dask.utils import funcname
from distributed import Future, futures_of

from cwboost.base.typing import Data
from cwboost.data.rows import RowError

Part = TypeVar("Part")
Result = TypeVar("Result")
#: How many results one task merges.
FAN_IN = 8


def header(X: Any) -> Data:
    """The columns of a Dask frame or array, with no rows."""
    if isinstance(X, dd.DataFrame):
        return X._meta  # noqa: SLF001
    if isinstance(X, da.Array) and X.ndim == 2:
        return np.empty((0, X.shape[1]), X.dtype)
    raise ValueError(f"X must be a Dask data frame or a 2-D Dask array, not {X!r}.")


def row_blocks(collection: Any) -> list[Any]:
    """A delayed value for each partition of the rows."""
    if isinstance(collection, da.Array):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    # The optimiser joins small partitions, and would join those of y and of X differently.
    return list(collection.to_delayed(optimize_graph=False))


def located(index: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call the function, and let errors about the data name the partition."""
    try:
        return function(*arguments)
    except (ValueError, TypeError) as error:
        if type(error) not in (ValueError, RowError, TypeError):  # the user's own, so left alone
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In partition {index}: {error}") from error


@dataclass(frozen=True)
class Partitions(Generic[Part]):
    """Values that Dask keeps. Tasks never change them, so it may spill, move or remake any."""

    parts: Sequence[Any]
    #: Their positions in the user's collection, for error messages.
    numbers: Sequence[int]
    persisted: bool = False
    #: The last ones are let go only with the next request, which Dask would else hold back 10 ms.
    _replies: list[Future[Any]] = field(default_factory=list)

    @staticmethod
    def of(collection: Any) -> Partitions[Data]:
        blocks = row_blocks(collection)
        return Partitions(blocks, range(len(blocks)))

    def select(self, positions: Sequence[int]) -> Partitions[Part]:
        return Partitions(
            [self.parts[j] for j in positions], [self.numbers[j] for j in positions], self.persisted
        )

    def _keys(self, function: Callable[..., Any]) -> list[tuple[str, int]]:
        name = f"{funcname(function).strip('_')}-{uuid4().hex}"
        return [(name, number) for number in self.numbers]

    def map(self, function: Callable[..., Result], *each: Iterable[Any]) -> Partitions[Result]:
        """Apply the function to each part, and to its item of each further argument."""
        shared = delayed(partial(call, function), traverse=False)  # it is sent only once
        task = delayed(located)
        parts = [
            task(key[1], shared, *items, dask_key_name=key)
            for key, *items in zip(self._keys(function), self.parts, *each, strict=True)
        ]
        return Partitions(parts, self.numbers)

    def persist(self) -> Partitions[Part]:
        return Partitions(persist(*self.parts, optimize_graph=False), self.numbers, persisted=True)

    @cached_property
    def _futures(self) -> list[Future[Part]]:
        """Those of the parts, if a cluster keeps them."""
        return [one for part in self.parts for one in futures_of(part)] if self.persisted else []

    def reduce(
        self,
        function: Callable[..., Result],
        combine: Callable[[Sequence[Result]], Result],
        *each: Iterable[Any],
    ) -> Result:
        """Combine the results of `map`, in a fixed order, and fetch that."""
        if 0 < len(self._futures) <= FAN_IN:
            # Few partitions mostly wait for Dask's messages, of which this needs the fewest.
            client, functions = self._futures[0].client, [function] * len(self._futures)
            self._replies[:] = replies = client.map(
                located, self.numbers, functions, self._futures, *each, key=self._keys(function)
            )
            return combine(client.gather(replies))
        level, task = self.map(function, *each).parts, delayed(combine)
        while len(level) > FAN_IN:
            level = [task(level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
        result: Result = task(level).compute(optimize_graph=False)
        return result

    def sum(self, function: Callable[[Part], Result]) -> Result:
        total: Result = self.reduce(function, _total)
        return total


def _total(values: Sequence[Any]) -> Any:
    """The sum, item by item if the values are lists or tuples."""
    if isinstance(values[0], list | tuple):
        return type(values[0])(_total(items) for items in zip(*values, strict=True))
    return sum(values[1:], values[0])
