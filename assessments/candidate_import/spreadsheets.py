"""Turns an uploaded file into rows of text, whatever program saved it."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import openpyxl

from assessments.lib.errors import Refused

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_UNPACKED_BYTES = 100 * 1024 * 1024
MAX_ROWS = 100_000
MAX_COLUMNS = 500

SEPARATORS = ",;\t|:"

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\u00ad\u200e\u200f\u202a\u202c\x1a"))
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table|meta)[\s>]", re.I)
_END_OF_FILE = "\x00end"


@dataclass(frozen=True, slots=True)
class Row:
    """A row that is not blank, numbered as a spreadsheet program would show it."""

    number: int
    cells: tuple[str, ...]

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
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Refused(
                    f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. "
                    "Remove the columns and sheets that are not needed."
                )
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {}
            for sheet in workbook.worksheets:
                if sheet.sheet_state == "visible":
                    # Exporters often declare a wrong size, which would cut the sheet short.
                    sheet.reset_dimensions()
                    sheets[sheet.title] = list(_numbered(sheet.iter_rows(values_only=True)))
            return sheets
    except Refused:
        raise
    except Exception as error:  # openpyxl lets out whatever a damaged part happens to raise
        raise Refused(
            "This file is damaged, or is not an .xlsx workbook. Save it as .xlsx or CSV."
        ) from error


def _numbered(records: Iterable[Sequence[object]]) -> Iterator[Row]:
    filled = 0
    for number, record in enumerate(records, start=1):
        cells = tuple(map(_tidy, record[:MAX_COLUMNS]))
        if any(cells):
            filled += 1
            yield Row(number, cells)
        # Excel pads a formatted sheet with blank rows, up to its own limit of 2**20.
        if filled > MAX_ROWS or number > 2**20 + 2:
            raise Refused(f"The file has more than {MAX_ROWS:,} rows. Split it into parts.")


def _tidy(value: object) -> str:
    if value is None or value == "":
        return ""
    text = str(value)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = " ".join(text.split())
    if text.startswith('="') and text.endswith('"'):  # how exporters force Excel to keep text
        return text[2:-1]
    return text
