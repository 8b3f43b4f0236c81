"""Fits Parquet data that exceeds the workers' memory on a local Dask cluster, and stores the costs.

python bench/distributed_fit.py FOLDER --rows 20_000_000

Bytes sent are those of the whole loopback interface, so other traffic on it counts too.
"""

import argparse
import json
import re
import time
from collections import Counter
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, SchedulerPlugin

from cwboost import CWBoostRegressor
from workloads import Workload

RESULTS = Path(__file__).parent / "results" / "distributed.json"
FEATURES = 20
SETTINGS = {
    # Stealing a task would copy its partition to the thief, and count as traffic.
    "distributed.scheduler.work-stealing": False,
    # By default glibc hands each freed array back to the system, and the next one faults in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}


class Tally(SchedulerPlugin):
    """Counts the client's requests, and the partitions' replies to those of the rounds."""

    name = "tally"

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def update_graph(self, scheduler, **details) -> None:
        self.counts["round_trips"] += 1

    def transition(self, key, start, finish, *args, **details) -> None:
        if finish == "memory" and key[0].startswith("fold_sums") and "nbytes" in details:
            self.counts["replies"] += 1
            self.counts["largest"] = max(self.counts["largest"], details["nbytes"])


def simulate(rows: int, seed: int) -> pd.DataFrame:
    return Workload(rows, FEATURES, "quadratic", 0, 0, 0).simulate(seed).astype(np.float32)


def write(folder: Path, rows: int, partitions: int) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{rows // partitions}-rows-{seed}.parquet" for seed in range(partitions)]
    for seed, path in enumerate(paths):
        if not path.exists():
            simulate(rows // partitions, seed).to_parquet(path, use_dictionary=False)
    return paths


def usage() -> np.ndarray:
    """This process's CPU seconds and peak resident bytes."""
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return np.array([time.process_time(), 1024 * int(kilobytes)])


def measure(client: Client, paths: list[Path], estimator: CWBoostRegressor) -> dict[str, float]:
    def meters() -> np.ndarray:
        workers = sum(client.run(usage).values())
        loopback = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        return np.array([time.perf_counter(), workers[0], usage()[0], loopback])

    client.register_plugin(Tally())
    frame, workers, before = dd.read_parquet(paths), client.run(lambda: 0).keys(), meters()
    estimator.fit(frame.drop(columns="y"), frame["y"])
    seconds, worker_cpu, client_cpu, sent = meters() - before
    assert client.run(lambda: 0).keys() == workers, "a worker was restarted, and its meters with it"
    counts, test = client.cluster.scheduler.plugins["tally"].counts, simulate(100_000, len(paths))
    errors = estimator.predict(test.drop(columns="y")) - test["y"].to_numpy()
    return {
        "seconds": round(seconds, 1),
        "worker_cpu_seconds": round(worker_cpu, 1),
        "client_cpu_seconds": round(client_cpu, 1),
        "workers_peak_bytes": int(sum(client.run(usage).values())[1]),
        "client_peak_bytes": int(usage()[1]),
        "round_trips": counts["round_trips"],
        "passes": counts["replies"] // len(paths),
        "largest_reply_bytes": counts["largest"],
        "bytes_sent": int(sent),
        "bytes_per_partition_and_pass": round(sent / counts["replies"]),
        "test_mse": round(float(np.mean(errors**2)), 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the Parquet files and for spilling")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--partitions", type=int, default=160)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", type=float, default=3e9, help="bytes, for all workers together")
    parser.add_argument("--cv", type=int, default=5)
    parser.add_argument("--interactions", type=int, default=0)
    settings = vars(parser.parse_args())
    folder = settings.pop("folder")
    paths = write(folder, settings["rows"], settings["partitions"])
    with (
        dask.config.set(SETTINGS),
        LocalCluster(
            n_workers=settings["workers"],
            threads_per_worker=1,
            memory_limit=int(settings["memory"] / settings["workers"]),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
        ) as cluster,
        Client(cluster) as client,
    ):
        estimator = CWBoostRegressor(interactions=settings["interactions"], cv=settings["cv"])
        figures = measure(client, paths, estimator)
    figures = settings | {"float64_bytes": 8 * FEATURES * settings["rows"]} | figures
    print(json.dumps(figures, indent=1))
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results[f"{settings['rows']} rows in {settings['partitions']} partitions"] = figures
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
