import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")


@pytest.fixture
def public_data():
    """The folder of public tables that CWBOOST_DATA names. Tests that need it skip without it."""
    if "CWBOOST_DATA" not in os.environ:
        pytest.skip("CWBOOST_DATA is not set")
    return Path(os.environ["CWBOOST_DATA"])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
