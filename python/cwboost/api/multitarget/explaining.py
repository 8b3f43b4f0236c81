"""Reading a fitted multi-target model: its links, and each feature's effect through them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from cwboost.api.multitarget.contributions import contributions
from cwboost.api.multitarget.network import Reader
from cwboost.api.multitarget.predicting import FittedLinks
from cwboost.base.checks import unique_name, unknown
from cwboost.base.runtime import check_jobs
from cwboost.base.typing import Data, Floats, Name
from cwboost.data.features import one_warning
from cwboost.data.table import Table
from cwboost.explaining.rows import one_row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Contributions are held for so many cells of rows × features × links at a time.
BATCH_CELLS = 2**24
#: An effect is the mean over at most so many rows, at so many of the feature's values.
PLOTTED_ROWS, PLOTTED_VALUES = 200, 40


class ReadableLinks(FittedLinks):
    def _position(self, target: Name) -> int:
        check_is_fitted(self)
        names = self.target_names_
        if str(target) in names:
            return names.index(str(target))
        if isinstance(target, int | np.integer) and -len(names) <= target < len(names):
            return int(target) % len(names)
        raise unknown("target", target, names)

    def link(self, target: Name) -> Any:
        """The fitted estimator that predicts a target, given by its name or position."""
        position = self._position(target)
        return self._network.links_of(position)[0]

    def _by_feature(self, values: Floats) -> pd.DataFrame:
        """Features × targets, without the columns that are an offset or exposure in every link."""
        names, reserved = self.columns_.names, set(self._network.withheld)
        for regressor in self.estimators_:
            reserved &= set(regressor.model_.additive.outcome.offset_columns)
        frame = pd.DataFrame(values, pd.Index(names, name="feature"), pd.Index(self._labels))
        return frame.drop(list(reserved))

    def explain(self, row: Data) -> pd.DataFrame:
        """What each feature adds to each target for one row, through the links.

        The part of an earlier target goes back to the features that moved it.

        Parameters
        ----------
        row
            A frame of one row, a series, a dict or a 1-D array.

        Returns
        -------
        pandas.DataFrame
            Features × targets, then the `intercept`, any `offset`, and what `bounds` and `total`
            add as `constraints`. Each column adds up to the prediction, or to its logarithm or log
            odds where that is the links' score.
        """
        with one_warning():
            table, network = self._table(one_row(row).data, by_name=True), self._network
            shares = contributions(network, Reader(table, 1))
            free = self._run(table)[0]
        bound = self._constraints.apply(free, np.zeros(free.shape, bool))
        functions = list(map(network.link_function, range(len(shares))))
        before, after = (
            np.concatenate([function(values[:, j]) for j, function in enumerate(functions)])
            for values in (free, bound)
        )
        frame = self._by_feature(np.column_stack([one.features[0] for one in shares]))
        parts: dict[str, Any] = {"intercept": [one.intercept for one in shares]}
        has_offset = [
            bool(network.links_of(j)[0].model_.additive.outcome.offset_columns)
            for j in range(len(shares))
        ]
        if any(has_offset):
            parts["offset"] = np.where(has_offset, before - [one.total[0] for one in shares], 0)
        if self._constraints.total is not None or (bound != free).any():
            parts["constraints"] = np.subtract(
                after, before, out=np.zeros(len(shares)), where=after != before
            )
        taken = set(frame.index)
        for name, values in parts.items():
            frame.loc[unique_name(name, taken)] = values
        return frame

    def get_feature_importance(self, X: Data) -> pd.DataFrame:
        """Features × targets: the mean absolute value, over X's rows, of what `explain` gives."""
        table = self._table(X)
        if table.rows == 0:
            raise ValueError("X has no rows to take the mean over.")
        width = len(table.positions)
        sums = np.zeros((width, len(self.target_names_)))
        with one_warning():
            for rows in gen_batches(table.rows, BATCH_CELLS // (width * len(self.estimators_)) + 1):
                reader = Reader(
                    table.take(np.arange(rows.start, rows.stop)), check_jobs(self.n_jobs)
                )
                for j, shares in enumerate(contributions(self._network, reader)):
                    sums[:, j] += np.abs(shares.features).sum(axis=0)
        return self._by_feature(sums / table.rows)

    def effect(self, name: Name, X: Data) -> pd.DataFrame:
        """A feature's effect on each target's score, as a mean over X's rows, and centred.

        Returns
        -------
        pandas.DataFrame
            By the feature's values in X. Under `total` the feature moves the earlier targets too;
            under `direct` they stay as they are. Each has a column for every target.
        """
        table = self._table(X)
        name = table.resolve(name, "feature")
        values = _spread_values(table.series(name))
        if values.empty:
            raise ValueError(f"X has no value of {name!r} at which to take its effect.")
        rows = np.random.default_rng(0).permutation(table.rows)[:PLOTTED_ROWS]
        frame = table.take(np.tile(rows, len(values))).frame_with({}).reset_index(drop=True)
        with one_warning():
            still = self._run(Table(frame))[1]
            frame[name] = values.index.repeat(len(rows))
            kinds = {
                "total": self._run(Table(frame))[0],
                "direct": self._run(Table(frame), still)[0],
            }
        effects = {}
        for kind, predictions in kinds.items():
            scores = np.array(
                [self._network.link_function(j)(p) for j, p in enumerate(predictions.T)]
            )
            # A row of no exposure has no finite score.
            means = np.ma.masked_invalid(scores.T.reshape(len(values), len(rows), -1)).mean(axis=1)
            centred = (means - np.ma.average(means, 0, values.to_numpy())).filled(np.nan)
            effects[kind] = pd.DataFrame(centred, values.index.rename(name), pd.Index(self._labels))
        return pd.concat(effects, axis=1)

    def plot(
        self, name: Name, X: Data, targets: list[Name] | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Draw `effect`: a feature's total effect on each target, beside its direct one.

        Parameters
        ----------
        name
            A feature.
        X
            Rows with the features, such as the training rows.
        targets
            Those to draw; by default all.
        ax
            The axes to draw on.
        """
        from cwboost.api.multitarget.plot import plot_effects

        effects, count = self.effect(name, X), len(self.target_names_)
        wanted: Any = (
            range(count) if targets is None else [targets] if np.isscalar(targets) else targets
        )
        shown = [int(j) if targets is None else self._position(j) for j in wanted]
        scales = [self._network.scale_of(j) for j in shown]
        total, direct = (effects.iloc[:, [start + j for j in shown]] for start in (0, count))
        return plot_effects(total, direct, [self.target_names_[j] for j in shown], scales, ax)

    def plot_graph(self, ax: Axes | None = None) -> Axes:
        """Draw the links and what feeds them."""
        from cwboost.api.multitarget.plot import plot_graph

        check_is_fitted(self)
        return plot_graph(self._network.graph, self.target_names_, ax)


def _spread_values(column: pd.Series[Any]) -> pd.Series[int]:
    """A weight for each of some values, in order: the commonest labels, or numbers of even rank."""
    column = column.dropna()
    if column.nunique() > PLOTTED_VALUES and column.dtype.kind in "fiumM":
        ranks = np.linspace(0, len(column) - 1, PLOTTED_VALUES).round().astype(int)
        column = column.sort_values().iloc[ranks]
    counts = column.value_counts()
    counts = counts[counts > 0].iloc[:PLOTTED_VALUES]
    return counts.sort_index(
        key=(lambda index: index.astype(str)) if column.dtype == object else None
    )
