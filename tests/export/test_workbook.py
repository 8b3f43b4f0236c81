"""A workbook holds the rating table, with names and labels as text."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from openpyxl.utils.escape import unescape

import cwboost as cw

LABELS = ["=1+1", "l'est", "#N/A", "007", "a\x07b", "_x0041_"]
ROWS = np.arange(240)
DATA = pd.DataFrame(
    {
        "=A1": np.array(LABELS)[ROWS % 6],
        "age": ROWS % 47 + 18,
        "day": pd.date_range("2021", periods=240, tz="Europe/Paris"),
        "y": ROWS % 6 + ROWS % 47 // 9 + ROWS // 60,
    }
)


@pytest.fixture(scope="module")
def model():
    return cw.boost_splines(DATA, "y", "poisson", 0.3, 60)


def test_the_sheet_is_the_rating_table(model, tmp_path):
    banded, base = model.banded({"age": [30, 50], "day": 2}, DATA), {"=A1": "l'est"}
    banded.to_excel(tmp_path / "tariff.xlsx", base)
    table, book = banded.rating_table(base), openpyxl.load_workbook(tmp_path / "tariff.xlsx")
    header, *rows = book["Rating table"].values
    sheet = pd.DataFrame(rows, columns=header).set_index("feature")
    assert_allclose(sheet[["effect", "relativity"]], table[["effect", "relativity"]], rtol=1e-14)
    assert set(LABELS) < set(map(unescape, sheet.level["=A1"]))
    assert sheet.lower["age"].tolist()[:3] == [None, 30, 50]
    assert sheet.upper["day"].iloc[0] == table.upper["day"].iloc[0].tz_convert(None)
    assert [value for item, value in book["Model"].values if item == "Edit"] == list(banded.edits)
    cells = [cell for page in book for row in page.rows for cell in row]
    assert not [cell for cell in cells if cell.data_type in ("f", "e")]


def test_curves_must_be_banded_first(model, tmp_path):
    with pytest.raises(ValueError, match="banded"):
        model.to_excel(tmp_path / "tariff.xlsx")
    assert not list(tmp_path.iterdir())
