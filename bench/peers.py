"""Times compboost and mboost on the workloads, with the Rscript on PATH, and stores the results.

python bench/peers.py compboost compboost-binned mboost
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from workloads import WORKLOADS, Workload

HERE = Path(__file__).parent
RESULTS = HERE / "results" / "peers.json"
PEERS = ["compboost", "compboost-binned", "mboost"]


def stored() -> dict[str, dict[str, dict[str, float]]]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def seconds() -> pd.DataFrame:
    """Workloads × peers. Times from another processor are not kept, though their risks are."""
    times = {
        peer: {name: one["seconds"] for name, one in figures.items() if "seconds" in one}
        for peer, figures in stored().items()
    }
    return pd.DataFrame(times).dropna(axis=1, how="all")


def measure(peer: str, workload: Workload) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as file:
        workload.simulate().to_numpy(float).T.tofile(file.name)
        settings = (workload.loss, workload.n_knots, workload.learning_rate, workload.iterations)
        command = ["Rscript", HERE / "peers.R", peer, file.name, workload.rows, *settings]
        output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="+", choices=PEERS)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    arguments = parser.parse_args()
    for peer in arguments.peers:
        for name in arguments.workloads:
            figures = measure(peer, WORKLOADS[name])
            print(peer, name, figures, flush=True)
            results = stored()
            results.setdefault(peer, {})[name] = figures
            RESULTS.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
