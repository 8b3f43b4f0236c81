"""Times cross-validation against one fit, and stability selection against mboost's stabsel.

python bench/resampling.py             # about 20 seconds
python bench/resampling.py --stabsel   # times mboost again, with the Rscript on PATH: 20 minutes
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import tables
from cwboost import boost_linear, boost_splines
from workloads import WORKLOADS

HERE = Path(__file__).parent
RESULTS = HERE / "results" / "stabsel.json"
ITERATIONS, LEARNING_RATE, Q, PAIRS = 50, 0.1, 10, 50


def fastest(make: Callable, work: Callable, repeats: int = 3) -> tuple[float, float]:
    """The wall and CPU seconds of `work(make())`. A fresh model has no Gram blocks from before."""
    timings = []
    for _ in range(repeats):
        subject = make()
        wall, cpu = time.perf_counter(), time.process_time()
        work(subject)
        timings.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(timings)


def cross_validation() -> None:
    workload = WORKLOADS["tall"]
    data = workload.simulate()

    def fit(_=None):
        return boost_splines(data, "y", **workload.options)

    one, ten = fastest(lambda: None, fit), fastest(fit, lambda model: model.cross_validate(10))
    print(f"tall, one fit:  {one[0]:.3f} s ({one[1]:.3f} s CPU)")
    print(f"tall, 10 folds: {ten[0]:.3f} s ({ten[1]:.3f} s CPU)")
    print(f"  costs {ten[0] / one[0]:.1f} fits ({ten[1] / one[1]:.1f} by CPU)")


def stability() -> None:
    genes = tables.read("real", "riboflavin")
    model = boost_linear(genes, "y", learning_rate=LEARNING_RATE, iterations=ITERATIONS)

    def select(model):
        return model.stability_selection(Q, n_pairs=PAIRS)

    wall, cpu = fastest(lambda: model, select)
    leading = select(model).frequency.index[:5].tolist()
    print(f"riboflavin, stability selection: {wall:.3f} s ({cpu:.3f} s CPU), {leading}")
    for name, peer in json.loads(RESULTS.read_text()).items():
        print(f"  stabsel on {name}: {peer['cpu_seconds']:.1f} s CPU, {peer['leading']}")
        seconds = peer["cpu_seconds"]
        print(f"    {seconds / wall:.1f} times ours ({seconds / cpu:.1f} by CPU)")


def time_stabsel() -> None:
    results = {}
    with tempfile.NamedTemporaryFile() as file:
        tables.read("real", "riboflavin").to_csv(file.name, index=False)
        for interface in ("glmboost", "mboost"):
            settings = (interface, file.name, ITERATIONS, LEARNING_RATE, Q, PAIRS)
            command = ["Rscript", HERE / "stabsel.R", *map(str, settings)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            results[interface] = json.loads(output.splitlines()[-1])
            RESULTS.write_text(json.dumps(results, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stabsel", action="store_true", help="time mboost and store the result")
    if parser.parse_args().stabsel:
        time_stabsel()
    else:
        warnings.filterwarnings("ignore", "The best iteration is the last")
        cross_validation()
        stability()


if __name__ == "__main__":
    main()
