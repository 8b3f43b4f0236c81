"""The four arrangements of links."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.arguments import record_names
from cwboost.api.multitarget.arguments import labels_of, target_table
from cwboost.api.multitarget.base import LinkedRegressor
from cwboost.api.multitarget.constraints import read_constraints
from cwboost.api.multitarget.graph import Graph
from cwboost.base.checks import choice, listed, unknown, whole
from cwboost.base.typing import Data, Integers, Name
from cwboost.data.table import Table, is_dask

MAX_CHAINS = 1000
#: By default an ensemble has at most so many links, within this range of chains. Among many targets
#: each link already draws on a dozen others, which leaves little for more chains to average out.
AUTO_LINKS, AUTO_CHAINS = 600, (3, 10)
_Pair: TypeAlias = tuple[float | None, float | None]
Bounds: TypeAlias = _Pair | Mapping[Name, _Pair] | None


class MultiTargetRegressor(LinkedRegressor):
    """One model for each target.

    Given Dask collections, `fit` and `predict` pass them on to the estimator.

    Parameters
    ----------
    cv
        The folds that measure the errors for `known`, draws and intervals, or None to do without.
        `CWBoostRegressor` needs none, as it has folds of its own.
    estimator, bounds, total, n_jobs, random_state
        As for `RegressorChain`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 3,
        bounds: Bounds = None,
        total: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.bounds = bounds
        self.total = total
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _input_kind(self) -> None:
        return None

    def _arrange(self, targets: Sequence[str], random: np.random.Generator) -> Graph:
        return Graph.separate(len(targets))

    def _fit(self, X: Data, Y: Data, sample_weight: Any, groups: Any) -> None:
        if not is_dask(X):
            return super()._fit(X, Y, sample_weight, groups)
        from cwboost.api.multitarget.on_dask import check_collections, fit_separately
        from cwboost.fitting.dask.partitions import header

        check_collections(Y, sample_weight, groups)
        targets = target_table(header(Y))
        constraints = read_constraints(self.bounds, self.total, targets.names)
        network, means = fit_separately(self.estimator, targets.names, X, Y, sample_weight, groups)
        self._hold(network, labels_of(targets), means, constraints.within(network.ranges()), None)
        record_names(self, header(X), Table(header(X)))

    def predict(self, X: Data, known: Data = None, as_frame: bool = False) -> Any:
        if not is_dask(X) or known is not None:
            return super().predict(X, known, as_frame)  # type: ignore[call-overload]
        from cwboost.api.dask.predict import lazy_predictions

        check_is_fitted(self)
        # A copy, which a later fit leaves alone. Dask supplies the parallelism.
        model = copy.copy(self).set_params(n_jobs=1)
        lazy = lazy_predictions(X, model.predict, self._labels)
        return (
            lazy.to_dask_dataframe(self._labels) if as_frame and not hasattr(X, "columns") else lazy
        )


class _Chains(LinkedRegressor):
    def _orders(self) -> Integers:
        links = self.links_
        targets = [links[index].target for index in self._network.graph.outputs]
        return np.reshape(targets, (-1, len(self.target_names_)))


class RegressorChain(_Chains):
    """A chain of regressors, in which each link sees X and the earlier targets.

    Parameters
    ----------
    estimator
        Any scikit-learn regressor, or a dict of them by target; by default `CWBoostRegressor()`.
    order
        The targets' names or positions, or `"random"`; by default the order of Y's columns.
    inputs
        What a link learns from in place of an earlier target: `"cv"` for out-of-fold predictions,
        which err as those on new data will; `"fitted"` for in-sample predictions; or `"true"`.
    cv
        The number of shuffled inner folds, or a splitter that holds out each row once.
    bounds
        The lowest and highest value, such as `(0, None)`, or a dict of such pairs by target.
    total
        What the targets of each row add up to.
    n_jobs
        Threads; by default all cores. Results do not depend on it.
    random_state
        Seeds the orders, the folds, and an estimator that has no seed of its own.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    >>> Y = pd.DataFrame({"sum": X.a + X.b, "wave": np.sin(4 * (X.a + X.b))})
    >>> chain = RegressorChain().fit(X, Y)
    >>> chain.link("wave").model_.get_feature_importance().index[0]
    'sum'
    >>> chain.predict_interval(X, joint=True).shape
    (200, 2, 2)
    """

    def __init__(
        self,
        estimator: Any = None,
        order: Sequence[Name] | str | None = None,
        inputs: str = "cv",
        cv: Any = 10,
        *,
        bounds: Bounds = None,
        total: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.inputs = inputs
        self.cv = cv
        self.bounds = bounds
        self.total = total
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _arrange(self, targets: Sequence[str], random: np.random.Generator) -> Graph:
        count = len(targets)
        if self.order is None:
            return Graph.chains([range(count)])
        if isinstance(self.order, str) or not np.iterable(self.order):
            choice("order", self.order, ["random"])
            return Graph.chains([random.permutation(count)])
        order = _positions(list(self.order), targets)
        if sorted(order) != list(range(count)):
            raise ValueError(
                f"order must have each of {listed(targets)} once, not {listed(self.order)}."
            )
        return Graph.chains([order])

    @property
    def order_(self) -> Integers:
        """The targets' positions in Y, from the first link to the last."""
        order: Integers = self._orders()[0]
        return order


def _positions(order: list[Any], targets: Sequence[str]) -> list[int]:
    """Whole numbers are positions, unless they are exactly the targets' names."""
    by_name = sorted(map(str, order)) == sorted(targets)
    positions = []
    for item in order:
        if isinstance(item, Integral) and not by_name:
            positions.append(whole("A position in order", item, 0, len(targets) - 1))
        elif str(item) in targets:
            positions.append(targets.index(str(item)))
        else:
            raise unknown("target in order", item, targets)
    return positions


class EnsembleRegressorChain(_Chains):
    """The mean of chains with distinct random orders.

    Chains that start alike share those links, so `estimators_` has each once.

    Parameters
    ----------
    n_chains
        The number of chains, or all orders if there are fewer. `"auto"` is 10 for up to 60 targets,
        and falls to 3 for more than 150.
    estimator, inputs, cv, bounds, total, n_jobs, random_state
        As for `RegressorChain`.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_chains: int | str = "auto",
        inputs: str = "cv",
        cv: Any = 10,
        *,
        bounds: Bounds = None,
        total: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.n_chains = n_chains
        self.inputs = inputs
        self.cv = cv
        self.bounds = bounds
        self.total = total
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _arrange(self, targets: Sequence[str], random: np.random.Generator) -> Graph:
        if self.n_chains == "auto":
            count = int(np.clip(AUTO_LINKS // len(targets), *AUTO_CHAINS))
        else:
            count = whole("n_chains", self.n_chains, 1, MAX_CHAINS)
        count = min(count, math.factorial(len(targets)))
        orders: dict[tuple[int, ...], None] = {}
        while len(orders) < count:
            orders[tuple(random.permutation(len(targets)))] = None
        return Graph.chains(orders)

    def link(self, target: Name) -> list[Any]:
        """The fitted estimators that predict a target: one for each chain."""
        position = self._position(target)
        return self._network.links_of(position)

    @property
    def orders_(self) -> Integers:
        """Chains × targets: the positions in Y, from each chain's first link to its last."""
        return self._orders()


class StackedRegressor(LinkedRegressor):
    """Two stages: a model for each target, then one that also sees the others' predictions.

    `estimators_` has the first stage, then the second, each in the order of Y's columns.

    Parameters
    ----------
    estimator, inputs, cv, bounds, total, n_jobs, random_state
        As for `RegressorChain`.
    """

    def __init__(
        self,
        estimator: Any = None,
        inputs: str = "cv",
        cv: Any = 10,
        *,
        bounds: Bounds = None,
        total: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.inputs = inputs
        self.cv = cv
        self.bounds = bounds
        self.total = total
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _arrange(self, targets: Sequence[str], random: np.random.Generator) -> Graph:
        return Graph.stacked(len(targets))
