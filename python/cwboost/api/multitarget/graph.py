"""Links, and how they feed each other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cwboost.base.typing import Floats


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

    def pruned(self, choose: Callable[[int, list[int]], Iterable[int]]) -> Graph:
        """`choose(target, earlier targets)` gives those of them that a link is to see."""
        links = []
        for link in self.links:
            sources = {self.links[source].target: source for source in link.inputs}
            chosen = set(choose(link.target, list(sources)))
            links.append(Link(link.target, tuple(s for t, s in sources.items() if t in chosen)))
        return Graph(links, self.outputs)

    def check(self, targets: int) -> None:
        """Refuse a graph from a file that could not be walked."""
        links = self.links
        if not (
            all(0 <= link.target < targets for link in links)
            and all(0 <= j < i for i, link in enumerate(links) for j in link.inputs)
            and all(0 <= i < len(links) for i in self.outputs)
            and {links[i].target for i in self.outputs} == set(range(targets))
        ):
            raise ValueError("its targets and links do not fit together")

    def levels(self) -> list[list[int]]:
        """The links by their distance from X. Those of one level are independent."""
        depths: list[int] = []
        for link in self.links:
            depths.append(1 + max((depths[source] for source in link.inputs), default=-1))
        return [[i for i, d in enumerate(depths) if d == depth] for depth in range(max(depths) + 1)]

    def outputs_of(self, target: int) -> list[int]:
        return [i for i in self.outputs if self.links[i].target == target]

    def mean_outputs(self, values: Mapping[int, Floats]) -> Floats:
        """Rows × targets, from the values of each link."""
        by_target: dict[int, list[Floats]] = {}
        for index in self.outputs:
            by_target.setdefault(self.links[index].target, []).append(values[index])
        return np.column_stack([sum(each) / len(each) for _, each in sorted(by_target.items())])

    def sources(self, link: Link) -> list[int]:
        """The targets that feed it."""
        return [self.links[source].target for source in link.inputs]
