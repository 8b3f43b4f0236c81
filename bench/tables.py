"""Public tables for the accuracy benchmarks, read from the folder that CWBOOST_DATA names."""

import json
import os
from pathlib import Path

import pandas as pd


def index(collection: str) -> dict[str, dict]:
    """Each table's target, task and factors, for `real` or `multi_target`."""
    return json.loads((Path(os.environ["CWBOOST_DATA"]) / collection / "index.json").read_text())


def read(collection: str, name: str) -> pd.DataFrame:
    path = Path(os.environ["CWBOOST_DATA"]) / collection / f"{name}.csv"
    # "None" and "NA" are real labels in some tables.
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.astype(dict.fromkeys(index(collection)[name].get("categorical", []), "category"))
