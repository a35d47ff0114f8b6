"""Turns an uploaded file into rows of text, whatever program saved it."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import charset_normalizer
import openpyxl
from anyascii import anyascii as without_accents

from assessments.lib.errors import Refused

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_UNPACKED_BYTES = 100 * 1024 * 1024
MAX_ROWS = 100_000
MAX_COLUMNS = 500

SEPARATORS = ",;\t|:"

# What Excel writes for Latin alphabets, commonest first.
_LATIN_ENCODINGS = ("cp1252", "cp1250", "mac_roman", "cp850", "cp1254", "cp1257")
_SAMPLED_CHARS = 200_000
# Letters that Unicode does not take apart into a plain one and an accent.
_BARE_LETTERS = str.maketrans(
    {"ı": "i", "ł": "l", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ß": "ss"}
)
_OTHER_SPELLINGS = str.maketrans({"æ": "e", "ø": "oe", "å": "aa", "ä": "ae", "ö": "oe", "ü": "ue"})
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


def decode(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The file's text, and the encoding that it was read in."""
    encoding = encoding or _guess_encoding(data)
    try:
        return data.decode(encoding), encoding
    except LookupError:
        raise Refused(f"“{encoding}” is not a known text encoding.") from None
    except ValueError as error:
        raise Refused(f"The file is not valid {encoding} text: {error}.") from None


def _guess_encoding(data: bytes) -> str:
    if b"\x00" not in data:
        if _decoded(data, "utf-8") is not None:
            return "utf-8"
        # A few names are too little for statistics, which take José for Czech or Arabic.
        readings = {
            encoding: text[:_SAMPLED_CHARS]
            for encoding in _LATIN_ENCODINGS
            if (text := _decoded(data, encoding)) and _reads_as_latin_names(text)
        }
        if readings:
            return max(readings, key=lambda encoding: _names_in_addresses(readings[encoding]))
    # The old Macintosh alphabet shares its small letters with Windows's, and garbles the capitals.
    guess = charset_normalizer.from_bytes(data, cp_exclusion=["mac_cyrillic"]).best()
    if guess is None:
        raise Refused("This file is neither text nor an .xlsx workbook. Save it as CSV or .xlsx.")
    return guess.encoding


def _decoded(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None


def _names_in_addresses(text: str) -> int:
    """How many accented words recur without accents on their line, as Dvořák does in dvorak@."""
    found = 0
    for line in text.splitlines():
        lowered = line.lower()
        for word in re.findall(r"[^\W\d_]{3,}", line):
            if not word.isascii():
                found += any(form.isascii() and form in lowered for form in _plain_spellings(word))
    return found


def _plain_spellings(word: str) -> Iterator[str]:
    for spelling in (word.lower(), word.lower().translate(_OTHER_SPELLINGS)):
        yield without_accents(spelling).translate(_BARE_LETTERS)


def _reads_as_latin_names(text: str) -> bool:
    """False if a symbol or a stray capital is inside a word, or a word is all accents."""
    accents_in_a_row = 0
    for before, char, after in zip(f" {text}", text[:_SAMPLED_CHARS], f"{text[1:]} ", strict=False):
        accents_in_a_row = 0 if char.isascii() else accents_in_a_row + 1
        if char.isascii() or char in "’\u00a0":
            continue
        if char.isalpha():
            if accents_in_a_row > 3 or (char.isupper() and before.islower()):
                return False
        elif (before.isalpha() or after.isalpha()) and char not in "“”‘«»–—€°":
            return False
    return True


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
