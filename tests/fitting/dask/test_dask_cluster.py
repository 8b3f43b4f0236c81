"""The estimators on a cluster of two worker processes on loopback."""

import math
import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.model_selection import KFold

from cwboost import CWBoostRegressor, DataWarning
from cwboost.api.dask import fit as dask_fit
from cwboost.fitting.dask import source
from cwboost.fitting.dask.partitions import FAN_IN, Partitions

FEATURES = ["a", "b", "g"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health routes' port
    folder = tmp_path_factory.mktemp("workers")
    with (
        LocalCluster(n_workers=2, local_directory=folder, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def simulate(rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b, g = rng.random(rows), rng.random(rows), rng.choice(list("xyz"), rows)
    y = np.sin(6 * a) + 2 * b * (g == "x") + rng.normal(size=rows)
    return pd.DataFrame({"a": a, "b": b, "g": g, "y": y})


def fit(frame, partitions=3, **options):
    data = dd.from_pandas(frame, partitions) if partitions else frame
    return CWBoostRegressor(**options).fit(data[FEATURES], data.y)


def test_the_same_folds_give_the_same_predictions(client):
    frame = simulate(2000)
    on_dask, in_memory = fit(frame, cv=KFold(3)), fit(frame, None, cv=KFold(3))
    lazy = on_dask.predict(dd.from_pandas(frame[FEATURES], 3))
    np.testing.assert_allclose(lazy.compute(), in_memory.predict(frame[FEATURES]), 0, 1e-8)


def test_defaults_with_sampled_knots_are_as_accurate(client, monkeypatch):
    monkeypatch.setattr(dask_fit, "SAMPLE_ROWS", 3000)
    frame, test = simulate(30_000), simulate(30_000, seed=1)
    on_dask, in_memory = (
        np.mean((fit(frame, partitions).predict(test[FEATURES]) - test.y) ** 2)
        for partitions in (2, None)
    )
    assert on_dask == pytest.approx(in_memory, rel=0.002)


def test_replies_do_not_grow_with_the_rows(client):
    def reply_sizes(rows):
        with get_task_stream(client) as stream:
            fit(simulate(rows), 1, interactions=0, cv=2)
        return {task["nbytes"] for task in stream.data if task["key"][0].startswith("fold_sums")}

    assert max(reply_sizes(5000)) == max(reply_sizes(20_000))


@pytest.mark.parametrize("count", [FAN_IN, 2 * FAN_IN + 1])
def test_few_and_many_partitions_keep_their_order_and_their_numbers(client, count):
    parts = Partitions.of(da.arange(count, chunks=1)).persist()
    assert parts.reduce(np.add, np.concatenate, range(count)).tolist() == [*range(0, 2 * count, 2)]
    with pytest.raises(ValueError, match="In partition 5:"):
        parts.select([0, 5]).sum(lambda part: math.sqrt(4 - part[0]))


def test_warnings_of_lazy_predictions_reach_the_client(client):
    frame = simulate(300)
    estimator = fit(frame, None, interactions=0)
    with pytest.warns(DataWarning, match="'g' has 'new'"):
        estimator.predict(dd.from_pandas(frame[FEATURES].assign(g="new"), 1)).compute()


def test_losing_a_worker_changes_nothing(client, monkeypatch):
    frame = simulate(2000)
    undisturbed = fit(frame, 4, interactions=0)
    total, calls, pids = source.DaskSource.total, [], client.run(os.getpid)

    def kill_at_the_fifth_sum(*arguments):
        calls.append(arguments)
        if len(calls) == 5:
            holder, keys = max(client.has_what().items(), key=lambda item: len(item[1]))
            assert keys
            os.kill(pids[holder], signal.SIGKILL)
        return total(*arguments)

    monkeypatch.setattr(source.DaskSource, "total", kill_at_the_fifth_sum)
    disturbed = fit(frame, 4, interactions=0)
    assert len(calls) > 5
    assert not set(pids.values()) <= set(client.run(os.getpid).values())
    X = frame[FEATURES]
    np.testing.assert_array_equal(disturbed.predict(X), undisturbed.predict(X))
