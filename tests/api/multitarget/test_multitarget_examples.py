"""The quick multi-target example runs."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore:.*non-interactive")


def test_chain_of_linear_models():
    new = runpy.run_path(EXAMPLES / "chain_of_linear_models.py")["new"]
    assert new.notna().all(axis=None)
    assert (new.y1 - new.x1).abs().max() < 0.2
