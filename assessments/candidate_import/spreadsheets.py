"""Turns an uploaded file into rows of text, whatever program saved it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from xml.parsers import expat

import openpyxl

from assessments.lib import bounded
from assessments.lib.errors import Refused
from assessments.lib.unicode import normalized

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_UNPACKED_BYTES = 100 * 1024 * 1024
MAX_ROWS = 100_000
# Further columns are not read.
MAX_COLUMNS = 500
MAX_SHEETS = 50
MAX_PARTS = 2000
# In a text file. In a workbook, a cell takes up to six tags.
MAX_CELLS = 2_000_000
MAX_TAGS = 5_000_000
# Of the rectangles that a workbook's sheets span. A row counts for ten more, even if it is blank.
MAX_AREA = 15_000_000
MAX_SECONDS = 60
MAX_MEGABYTES = 250

SEPARATORS = ",;\t|:"

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\u00ad\u200e\u200f\u202a\u202c\x1a"))
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table|meta)[\s>]", re.I)
_END_OF_FILE = "\x00end"
_TOO_MANY_ROWS = f"The file has more than {MAX_ROWS:,} rows. Split it into parts."
_TOO_MANY_CELLS = (
    "The file has too many cells, counting blank ones. Copy the list alone into a new file."
)


@dataclass(frozen=True, slots=True)
class Row:
    """A row that is not blank, numbered as a spreadsheet program would show it."""

    number: int
    cells: tuple[str, ...]
    hidden: bool = False

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def is_workbook(data: bytes) -> bool:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refused(
            "This is an old-style (.xls) or password-protected workbook. "
            "Save it as .xlsx without a password, or as CSV."
        )
    if _MARKUP.match(data):
        raise Refused(
            "This is a web page or XML file, whatever its name says. "
            "Open it in a spreadsheet program, and save it as .xlsx or CSV."
        )
    return data.startswith(b"PK\x03\x04")


def split_text(text: str, separator: str) -> list[Row]:
    if text.count(separator) > MAX_CELLS or max(map(text.count, "\r\n")) > MAX_CELLS // 2:
        raise Refused(_TOO_MANY_CELLS)
    lines = io.StringIO(f"{text}\n{_END_OF_FILE}", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(_numbered(reader))
    except csv.Error:
        raise Refused(
            f"Line {reader.line_num}: a cell is too long. Is a closing quotation mark missing?"
        ) from None
    # An unclosed quotation mark would otherwise swallow everyone below it without a word.
    last = rows.pop()
    if last.cells != (_END_OF_FILE,):
        raise Refused(f"Row {last.number}: a quotation mark is opened and never closed.")
    return rows


def read_workbook(data: bytes) -> dict[str, list[Row]]:
    """The rows of each visible sheet, by the sheet's name."""
    try:
        _check_size(data)
        return bounded.for_files.run(
            _read_sheets, data, seconds=MAX_SECONDS, megabytes=MAX_MEGABYTES
        )[0]
    except (Refused, ChildProcessError):
        raise
    except bounded.OverBudget:
        raise Refused(_TOO_MANY_CELLS) from None
    except Exception as error:  # openpyxl lets out whatever a damaged part happens to raise
        raise Refused(
            "This file is damaged, or is not an .xlsx workbook. Save it as .xlsx or CSV."
        ) from error


def _check_size(data: bytes) -> None:
    """Counting is a hundred times as quick as parsing."""
    if data.count(b"PK\x01\x02") > MAX_PARTS:
        raise Refused(f"The workbook has more than {MAX_PARTS:,} parts. Save the list as CSV.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise Refused(
                f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. "
                "Remove the columns and sheets that are not needed."
            )
        tags = rows = 0
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            with archive.open(member) as part:
                while chunk := part.read(2**20):
                    tags += chunk.count(b"<")
                    rows += chunk.count(b"</c></row>")
                    if tags > MAX_TAGS or rows > MAX_ROWS:
                        raise Refused(_TOO_MANY_CELLS if tags > MAX_TAGS else _TOO_MANY_ROWS)


def _read_sheets(data: bytes) -> dict[str, list[Row]]:
    room = MAX_AREA

    def counted(records: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
        nonlocal room
        for record in records:
            if (room := room - len(record) - 10) < 0:
                raise Refused(_TOO_MANY_CELLS)
            yield record

    with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        if len(visible) > MAX_SHEETS:
            raise Refused(f"The workbook has more than {MAX_SHEETS} sheets. Keep only the list.")
        sheets = {}
        for sheet in visible:
            # Exporters often declare a wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            rows = list(_numbered(counted(sheet.iter_rows(values_only=True))))
            hidden = _hidden_rows(sheet)
            sheets[sheet.title] = [
                replace(r, hidden=True) if r.number in hidden else r for r in rows
            ]
        return sheets


def _hidden_rows(sheet: Any) -> set[int]:
    """By a filter or by hand. In its read-only mode, openpyxl does not say."""
    hidden, number = set(), 0

    def note(tag: str, attributes: dict[str, str]) -> None:
        nonlocal number
        if tag.endswith("/main row"):
            number = int(float(attributes.get("r", number + 1)))
            if attributes.get("hidden") in ("1", "true"):
                hidden.add(number)

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = note
    with sheet._get_source() as source:
        parser.ParseFile(source)
    return hidden


def _numbered(records: Iterable[Sequence[object]]) -> Iterator[Row]:
    filled = 0
    for number, record in enumerate(records, start=1):
        if record and any(cells := tuple(map(_tidy, record[:MAX_COLUMNS]))):
            filled += 1
            if filled > MAX_ROWS:
                raise Refused(_TOO_MANY_ROWS)
            yield Row(number, cells)


def _tidy(value: object) -> str:
    if value is None or value == "":
        return ""
    text = str(value)
    if not (text.isascii() and text.isprintable()):
        text = normalized("NFC", text.translate(_INVISIBLE))
    text = " ".join(text.split())
    if text.startswith('="') and text.endswith('"'):  # how exporters force Excel to keep text
        return text[2:-1]
    return text
