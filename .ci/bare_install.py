"""Run the README's example in an install with no extras, and call what needs one.

python .ci/bare_install.py README.md
"""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import cwboost

assert Path(cwboost.__file__).is_relative_to(sys.prefix), cwboost.__file__
assert not any(map(find_spec, ["dask", "onnx", "openpyxl", "sqlglot"]))

readme, names = Path(sys.argv[1]).read_text(encoding="utf-8"), {}
exec(re.search(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)[1], names)
estimator, X = names["estimator"], names["X"]
assert np.abs(estimator.predict(X) - names["rent"]).mean() < 0.15

estimator.save("rents.json")
assert np.array_equal(cwboost.load("rents.json").predict(X), estimator.predict(X))
estimator.model_.report("rents.html")

for extra, call in {
    "sql": lambda: estimator.to_sql("sqlite"),
    "onnx": estimator.to_onnx,
    "excel": lambda: estimator.model_.banded(10, X).to_excel("rents.xlsx"),
}.items():
    try:
        call()
    except ModuleNotFoundError as error:
        message = str(error)
    else:
        message = "no error"
    assert f"cwboost[{extra}]" in message, message
