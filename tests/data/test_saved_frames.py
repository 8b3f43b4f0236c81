"""Frames that pandas reads from files as people save them."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import cwboost as cw
from support.entry_points import signal

X, y, _ = signal(120)
ROWS = np.arange(120)
DATA = X.assign(b=5000 * X.b, g=np.where(ROWS % 2, "Île", "North"), y=y + ROWS % 2).round(3)
CSV = DATA.to_csv(index=False)
DAYS = pd.Series(pd.date_range("2020", periods=120))


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def fit(text, **options):
    return cw.boost_splines(read(text, **options), "y")


def test_the_same_values_give_the_same_model():
    expected = fit(CSV).predict(DATA)
    decomposed = CSV.replace("Île", unicodedata.normalize("NFD", "Île"), 9)
    for model in (fit(decomposed), fit(CSV, dtype=str), fit(CSV, dtype_backend="numpy_nullable")):
        assert_array_equal(model.predict(DATA), expected)
    with pytest.warns(cw.DataWarning, match="empty columns.*'Unnamed: 4'"):
        assert_array_equal(fit(CSV.replace("\n", ",\n")).predict(DATA), expected)


def test_blank_cells_are_missing():
    holes = DATA.assign(a=DATA.a.mask(ROWS % 5 == 0), g=DATA.g.mask(ROWS % 7 == 0))
    blank = holes.to_csv(index=False, na_rep=" ")
    assert_array_equal(fit(blank).predict(read(blank)), cw.boost_splines(holes, "y").predict(holes))


@pytest.mark.parametrize("typed", ["NORTH", "North.", "Ｎorth"])
def test_a_mistyped_label_is_pointed_out(typed):
    with pytest.warns(cw.DataWarning, match=f"separate levels: 'g' has .*'{typed}'"):
        fit(CSV.replace("North", typed, 1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV + "Source: ours,,,\n", r"'y' is missing.*row 120"),
        (CSV.upper(), "Did you mean 'Y'"),
        (CSV.replace(",", ";"), "'a;b;g;y'"),
        (CSV.replace("\n", "\nkg,m,,-\n", 1), r"'y' is text.*'-'"),
        (CSV + CSV, r"'y' is text.*'y' is not one"),
        (CSV.replace("-", "−"), r"'y' is text.*'−"),
        (DATA.assign(b=DATA.b.map("{:,.2f}".format)).to_csv(), r"'b' is text.*thousands"),
        *(
            (DATA.assign(day=DAYS.dt.strftime(form)).to_csv(), r"'day' is text.*to_datetime")
            for form in ("%Y-%m-%d", "%d.%m.%Y %H:%M", "%d %B %Y", "%b %d, %Y")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_misread_file_is_an_error_that_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        fit(text)
