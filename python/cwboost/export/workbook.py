"""A rating table as an Excel workbook."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Font

#: A sheet's rows, and a cell's characters.
MOST_ROWS, LONGEST_TEXT = 2**20, 32_767
WIDEST_COLUMN = 60
#: What XML cannot hold, and what a reader would take for the workbook's own escape of it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _cell_value(value: Any) -> Any:
    """Excel has no infinity, so an open end is an empty cell. Times are in UTC."""
    if pd.isna(value) or (isinstance(value, float) and np.isinf(value)):
        return None
    if isinstance(value, pd.Timestamp):
        return value.tz_convert(None) if value.tz else value
    if isinstance(value, int | float | np.number | pd.Timedelta):
        return value
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"A cell cannot hold the {len(text):,} characters of {text[:40]!r}….")
    return text


def _add_sheet(book: Workbook, title: str, rows: Iterable[Sequence[Any]]) -> None:
    sheet = book.create_sheet(title)
    for row in rows:
        sheet.append([_cell_value(value) for value in row])
    for cells in sheet.columns:
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # never a formula or an error code
                cell.quotePrefix = True  # not after it is edited either
        cells[0].font = Font(bold=True)
        width = max(len(str(cell.value)) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(width + 2, WIDEST_COLUMN)
    sheet.freeze_panes = "A2"


def workbook(table: pd.DataFrame, about: Mapping[str, str], edits: Sequence[str]) -> bytes:
    if len(table) >= MOST_ROWS:
        raise ValueError(f"The rating table has {len(table):,} rows, more than a sheet holds.")
    book, table = Workbook(), table.reset_index()
    book.remove(book.worksheets[0])
    _add_sheet(book, "Rating table", [list(table.columns), *table.itertuples(index=False)])
    _add_sheet(book, "Model", [("item", "value"), *about.items(), *(("Edit", e) for e in edits)])
    book.save(content := io.BytesIO())
    return content.getvalue()
