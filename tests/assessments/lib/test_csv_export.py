import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assessments.lib.csv_export import csv_text


def read(text, separator=","):
    return list(
        csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=separator)
    )


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1"])
def test_text_that_could_run_is_marked_as_text(cell):
    assert read(csv_text([[cell]]))[0][0].startswith("'")


def test_ordinary_cells_are_unchanged():
    row = ["Renée O'Neil-Ruiz", "a+b@example.com", 'said "hi", twice', -1.5, 0, None]
    assert read(csv_text([row])) == [[*row[:3], "-1.5", "0", ""]]


@given(st.lists(st.text('=+-@;,\t\r\n "a', max_size=8), min_size=1, max_size=3))
def test_no_cell_starts_a_formula_whichever_separator_reads_it(row):
    for separator in ",;\t":
        cells = [cell for line in read(csv_text([row]), separator) for cell in line]
        assert not [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@"))]
