"""CSV files whose cells cannot become formulas."""

import csv
import io
import re
from collections.abc import Iterable

from django.http import HttpResponse
from django.utils.http import content_disposition_header

# Where a cell can start: a spreadsheet set to another separator also splits at ; and tab.
_FORMULA_START = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=[ "\u00a0\ufeff]*+[=+\-@＝＋－＠])|^(?=\s)"""
)


def safe_cell(value: object) -> str:
    """Numbers stay numbers. An apostrophe goes before any text that could be run."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    return _FORMULA_START.sub("'", str(value))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Starts with a byte-order mark, without which Excel misreads accents."""
    written = io.StringIO()
    csv.writer(written).writerows(map(safe_cell, row) for row in rows)
    return "\ufeff" + written.getvalue()


def csv_response(file_name: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=file_name)
    return HttpResponse(
        csv_text(rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )
