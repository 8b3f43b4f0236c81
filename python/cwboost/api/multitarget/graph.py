"""Links, and how they feed each other."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Link(NamedTuple):
    """A regressor for one target, which sees X and the output of other links."""

    #: The target's position in Y.
    target: int
    #: The positions of the links that feed it.
    inputs: tuple[int, ...] = ()


@dataclass(frozen=True)
class Graph:
    """Distinct links, each after those that feed it."""

    links: list[Link]
    #: The links whose mean, by target, is the prediction. One that two chains share stands twice.
    outputs: list[int]

    @classmethod
    def separate(cls, targets: int) -> Graph:
        return cls([Link(target) for target in range(targets)], list(range(targets)))

    @classmethod
    def chains(cls, orders: Iterable[Iterable[int]]) -> Graph:
        positions: dict[Link, int] = {}
        outputs: list[int] = []
        for order in orders:
            chain: list[int] = []
            for target in order:
                chain.append(positions.setdefault(Link(int(target), tuple(chain)), len(positions)))
            outputs += chain
        return cls(list(positions), outputs)

    @classmethod
    def stacked(cls, targets: int) -> Graph:
        first = cls.separate(targets)
        if targets == 1:
            return first
        second = [Link(j, tuple(k for k in first.outputs if k != j)) for j in first.outputs]
        return cls(first.links + second, list(range(targets, 2 * targets)))

    def levels(self) -> list[list[int]]:
        """The links by their distance from X. Those of one level are independent."""
        depths: list[int] = []
        for link in self.links:
            depths.append(1 + max((depths[source] for source in link.inputs), default=-1))
        return [[i for i, d in enumerate(depths) if d == depth] for depth in range(max(depths) + 1)]

    def outputs_of(self, target: int) -> list[int]:
        return [i for i in self.outputs if self.links[i].target == target]

    def input_names(self, link: Link, names: Sequence[str]) -> list[str]:
        return [names[self.links[source].target] for source in link.inputs]
