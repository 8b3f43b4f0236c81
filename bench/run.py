"""Prints the tables of docs/benchmarks.md, from one run.

python bench/run.py DATA speed      # ten minutes, on an idle machine
python bench/run.py DATA quality    # two hours; needs Rscript with mgcv

DATA is the folder of public tables. The figures of compboost, EBM, LightGBM stopped early and the
forests are the stored ones, which each script's header says how to renew.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

COMMANDS = {
    "speed": [
        "estimator_speed.py",
        "accuracy.py {data} cwboost lightgbm-defaults",
        "speed.py headline threads scaling prediction memory",
        "dask_speed.py",
        "dask_speed.py --scale 5 --repeats 1",
        "multi_target.py --many",
        "calls.py",
        "inference.py time",
        "resampling.py",
        "explaining.py",
        *(f"files.py {case}" for case in ("ridge", "chain", "export")),
    ],
    "quality": [
        "forecasts.py {data}",
        "curves.py",
        "inference.py bands --mgcv-runs 30",
        "inference.py pairs tests treatment hazards --band-runs 400 --data {data}/real",
        "bootstrap_coverage.py --resamples 99 --learning-rate 0.25",
        "uncertainty.py",
        "distributions.py truths",
        *(f"distributions.py tables {model}" for model in ("cwboost", "ngboost")),
        *(f"distributions.py survival {model}" for model in ("cwboost", "sksurv")),
        "multi_target.py ensemble",
        "multi_target_ranges.py --folds 10",
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("groups", nargs="+", choices=COMMANDS)
    arguments = parser.parse_args()
    data = os.environ["CWBOOST_DATA"] = str(arguments.data.resolve())
    for command in (one for group in arguments.groups for one in COMMANDS[group]):
        print(f"\n$ python bench/{command.format(data='DATA')}", flush=True)
        script, *words = (word.format(data=data) for word in command.split())
        subprocess.run([sys.executable, Path(__file__).parent / script, *words], check=True)


if __name__ == "__main__":
    main()
