"""The marks that a misread file leaves in a frame's header."""

from __future__ import annotations

import re

import numpy as np

from cwboost.data.containers import Container

_SEPARATORS = ";\t|,"
#: How pandas and polars name a column whose header is blank, unless it is the first.
_UNNAMED = re.compile(r"Unnamed: [1-9]\d*|_duplicated_\d+")
#: How pandas names the row numbers that `to_csv` writes.
SAVED_INDEX = "Unnamed: 0"
#: The rows in which a header is looked for.
_TOP = 10
_TITLE = "If the file has a title above the header, read it with skiprows"


def _wrong_separator(header: str, separator: str) -> str:
    return (
        f"The data has a column named {header!r}, so the file's separator is {separator!r}. "
        f"Read it with sep={separator!r}."
    )


def explain_absent(name: str, data: Container) -> str | None:
    """Why a frame lacks the column, if its name is part of a header or stands in a cell."""
    for header in map(str, data.names or ()):
        for separator in _SEPARATORS + " " * (data.shape[1] == 1):
            parts = [part.strip('" ') for part in header.strip().split(separator)]
            if len(parts) > 1 and name in parts:
                return _wrong_separator(header, separator)
    if data.shape[1] > 1000:
        return None
    top = data.take(np.arange(min(_TOP, data.shape[0]))).frame()
    # Under a title without separators, pandas takes all columns but the last for the index.
    for row, (index, *cells) in enumerate(top.itertuples(name=None)):
        cells += index if isinstance(index, tuple) else [index]
        if any(isinstance(cell, str) and cell.strip() == name for cell in cells):
            return f"It stands in row {row}, among the values. {_TITLE}."
    return None


def refuse_misread(data: Container) -> None:
    """Refuse a frame that is one column of whole lines, or has values under a blank header."""
    headers = [str(name) for name in data.names or ()]
    if len(headers) == 1 and ", " not in headers[0]:  # "city, state" is one column
        lines = data.series(0).iloc[:_TOP].dropna().astype(str)
        for separator in _SEPARATORS:
            in_lines = len(lines) > 0 and lines.str.contains(separator, regex=False).all()
            # Decimal commas split the lines too, so that the values may lack the semicolon.
            if separator in headers[0] and (in_lines or headers[0].count(";") > 1):
                raise ValueError(_wrong_separator(headers[0], separator))
    for j, header in enumerate(headers):
        if _UNNAMED.fullmatch(header) and data.series(j).notna().any():
            raise ValueError(
                f"The column {header!r} has values but no header. {_TITLE}; "
                "else name the column or drop it."
            )
