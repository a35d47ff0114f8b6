"""Reads the people in a CSV file, a workbook or pasted text. Touches no database.

A list is read whole or refused whole, and a refusal names the row, the cell and the cause.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from assessments.candidate_import import spreadsheets
from assessments.candidate_import.columns import (
    Layout,
    find_header,
    find_layout,
    heading_count,
    is_repeat,
)
from assessments.candidate_import.spreadsheets import Row
from assessments.lib.errors import Refused
from assessments.lib.formatting import counted, first_few
from assessments.lib.text import decode

MAX_CANDIDATES = 20_000
MAX_NAME_LENGTH = 200
MAX_PROBLEMS_SHOWN = 20
MAX_NAMES_SHOWN = 20

_MAX_CELL_LENGTH = 1000
_ADDRESS = re.compile(r"(?<![^\s<>(),;:\"\[\]])[^\s<>(),;:\"\[\]@]+@[^\s<>(),;:\"\[\]]+")
_RULE = re.compile(r"[-=_*+| :]+")
_FOOTER = re.compile(
    r"#(?!\d)|```|\(?\d+ (rows?|records?|candidates?|results?)\b|(source|notes?):"
    r"|(count|sum)\W*\d*$"
    r"|((grand )?totals?|generated|exported|printed|page \d+|confidential|copyright|end of)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    email: str
    row: int = field(default=0, compare=False)


@dataclass
class CandidateList:
    people: list[Person]
    #: How the file was understood, for the admin to check in the preview.
    notes: list[str]


class BadRows(Refused):
    def __init__(self, problems: list[str]) -> None:
        self.problems = problems[:MAX_PROBLEMS_SHOWN]
        if len(problems) > MAX_PROBLEMS_SHOWN:
            self.problems.append(f"… and {len(problems) - MAX_PROBLEMS_SHOWN:,} more.")
        super().__init__("\n".join(self.problems))


def read_file(data: bytes, *, encoding: str = "", sheet: str = "") -> CandidateList:
    check_size(len(data))
    if spreadsheets.is_workbook(data):
        return _read_sheets(spreadsheets.read_workbook(data), sheet)
    text, encoding = decode(data, encoding)
    found = read_text(text)
    if not encoding.startswith(("utf", "ascii")):
        accented = [person.name for person in found.people if not person.name.isascii()]
        names = f" Check these names: {first_few(accented, MAX_NAMES_SHOWN)}." if accented else ""
        found.notes.append(
            f"The file is not Unicode, and was read as {encoding}.{names} If letters are wrong, "
            "give its encoding (--encoding in the command), or save it as CSV UTF-8."
        )
    return found


def check_size(size: int) -> None:
    if size > spreadsheets.MAX_FILE_BYTES:
        raise Refused(
            f"The list is larger than {spreadsheets.MAX_FILE_BYTES >> 20} MB. "
            "Remove the columns that are not needed, or split it into parts."
        )


def read_text(text: str) -> CandidateList:
    check_size(len(text))
    sample = text[:30_000]
    separator = max(spreadsheets.SEPARATORS, key=lambda each: _fit(sample, each))
    return _read_rows(spreadsheets.split_text(text, separator))


def _fit(sample: str, separator: str) -> tuple[int, float]:
    """How well a separator sets headings and addresses apart."""
    try:
        rows = spreadsheets.split_text(sample, separator)
    except Refused:  # the sample may end inside a quoted cell
        rows = spreadsheets.split_text(sample.replace('"', ""), separator)
    header = find_header(rows)
    cells = [cell for row in rows for cell in row.cells if cell]
    alone = sum(
        cell.count("@") == 1 and (bool(_ADDRESS.fullmatch(cell)) or cell.endswith(">"))
        for cell in cells
        if not ("|" in cell or "\t" in cell)
    )
    # Headings such as "Person : Email" hold colons that part nothing in the rows below them.
    if separator == ":" and not any(row.cell(1) and alone for row in rows if _has_address(row)):
        header = None
    # The fewer cuts the better, so that "Lovelace, Ada <ada@…>" stays in one piece.
    return heading_count(header) if header else 0, alone - len(cells) / 100_000


def _read_sheets(sheets: dict[str, list[Row]], wanted: str) -> CandidateList:
    if wanted:
        if wanted not in sheets:
            raise Refused(f"There is no sheet “{wanted}”. The workbook has: {', '.join(sheets)}.")
        return _read_rows(sheets[wanted])
    lists = {name: rows for name, rows in sheets.items() if any(map(_has_address, rows))}
    headed = {name: rows for name, rows in lists.items() if find_header(rows)}
    lists = headed or lists
    if len({tuple(rows) for rows in lists.values()}) > 1:
        raise Refused(
            f"Several sheets hold addresses ({', '.join(lists)}). Name the sheet to import."
        )
    name, rows = next(iter((lists or sheets).items()), ("", []))
    found = _read_rows(rows)
    if len(sheets) > 1:
        found.notes.insert(0, f"Read the sheet “{name}”.")
    return found


def _has_address(row: Row) -> bool:
    return any("@" in cell for cell in row.cells)


def _read_rows(rows: Sequence[Row]) -> CandidateList:
    header = find_header(rows) or _unknown_header(rows)
    body = [
        row
        for row in rows
        if (not header or (row.number > header.number and not is_repeat(row, header)))
        and not _is_remark(row)
    ]
    hidden = {row.number for row in body if row.hidden and _has_address(row)}
    body = [row for row in body if not row.hidden]
    if hidden and not body:
        raise Refused("Every row with an address is hidden. Clear the workbook's filter.")
    if header is None:
        body = _one_address_per_row(_without_titles(body))
    if not body or not (header or any(map(_has_address, body))):
        raise Refused("The list holds no email addresses.")
    if len(body) > MAX_CANDIDATES:
        raise Refused(
            f"The list has {len(body):,} rows; one import takes at most {MAX_CANDIDATES:,}. "
            "Split it into parts."
        )
    found = _read_people(body, find_layout(header, body))
    if hidden:
        found.notes.insert(
            0,
            f"Left out: {counted(len(hidden), 'row')} that the workbook hides, by a filter or by "
            "hand. To import those too, show them and save it again.",
        )
    read = {row.number for row in body} | hidden
    if unread := [str(row.number) for row in rows if row.number not in read and _has_address(row)]:
        found.notes.append(
            f"Passed over as a title or footer, though it holds an address: "
            f"row {', '.join(unread[:MAX_PROBLEMS_SHOWN])}."
        )
    return found


def _unknown_header(rows: Sequence[Row]) -> Row | None:
    """A header in a script that we have no words for, just above the first address."""
    first = next((index for index, row in enumerate(rows) if _has_address(row)), 0)
    if not first:
        return None
    above = rows[first - 1]
    address = next(index for index, cell in enumerate(rows[first].cells) if "@" in cell)
    heading = above.cell(address)
    return above if heading and not heading.isascii() and "." not in heading else None


def _is_remark(row: Row) -> bool:
    """A total, a rule or a footer: no candidate is lost by leaving it out."""
    if _RULE.fullmatch("".join(row.cells)):
        return True
    first = next(cell for cell in row.cells if cell)
    return bool(_FOOTER.match(first)) and not any(_ADDRESS.fullmatch(cell) for cell in row.cells)


def _without_titles(rows: list[Row]) -> list[Row]:
    first = next((index for index, row in enumerate(rows) if _has_address(row)), 0)
    # A full row without an address is someone whose address is mistyped, not a title.
    return [row for row in rows[:first] if sum(map(bool, row.cells)) > 1] + rows[first:]


def _one_address_per_row(rows: list[Row]) -> list[Row]:
    """Unfolds lines pasted from a mail program's To field."""
    if not all("@" in cell for row in rows for cell in row.cells if cell):
        return rows
    return [
        Row(row.number, (entry,))
        for row in rows
        for cell in row.cells
        if cell
        for entry in _entries(cell)
    ]


def _entries(cell: str) -> Iterator[str]:
    start = 0
    for address in list(_ADDRESS.finditer(cell))[:-1]:
        yield cell[start : address.end()]
        start = address.end()
    yield cell[start:]


def _read_people(body: Sequence[Row], layout: Layout) -> CandidateList:
    people: dict[str, Person] = {}
    problems = []
    for row in body:
        try:
            person = _read_person(row, layout)
        except Refused as problem:
            problems.append(str(problem))
            continue
        earlier = people.setdefault(person.email, person)
        if earlier.name == earlier.email:
            people[person.email] = person
        elif person.name.casefold() not in (earlier.name.casefold(), person.email):
            problems.append(
                f"Row {row.number}, column {layout.label(layout.email)}: {person.email} is "
                f"“{person.name}” here but “{earlier.name}” in row {earlier.row}. "
                "Correct or remove one of them."
            )
    if problems:
        raise BadRows(problems)
    found = list(people.values())
    return CandidateList(found, list(_describe(layout, body, found)))


def _read_person(row: Row, layout: Layout) -> Person:
    def refuse(column: int, cause: str) -> Refused:
        return Refused(f"Row {row.number}, column {layout.label(column)}: {cause}.")

    cell = row.cell(layout.email)
    if not cell:
        raise refuse(layout.email, "the email address is missing")
    found = _split_address(cell, may_hold_name=not layout.name)
    if found is None:
        raise refuse(layout.email, f"“{_printable(cell)}” is not an email address")
    beside, email = found
    name = " ".join(filter(None, map(row.cell, layout.name))) or beside
    if "<" in name and (inner := _split_address(name, may_hold_name=True)) and inner[1] == email:
        name = inner[0]
    column = layout.name[0] if layout.name else layout.email
    if len(name) > MAX_NAME_LENGTH:
        raise refuse(column, f"the name is longer than {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs") or char == "\ufffd" for char in name):
        raise refuse(column, f"the name “{_printable(name)}” holds an unreadable character")
    return Person(name or email[:MAX_NAME_LENGTH], email, row.number)


def _split_address(cell: str, *, may_hold_name: bool) -> tuple[str, str] | None:
    """The name written beside the cell's first address, if any, and that address."""
    match = _ADDRESS.search(cell) if len(cell) <= _MAX_CELL_LENGTH else None
    if match is None:
        return None
    before, after = cell[: match.start()], cell[match.end() :]
    before = re.sub(r"mailto:$", "", before, flags=re.IGNORECASE)
    # In a column of addresses, "ada lovelace@example.com" is a typo and not Ada at lovelace@.
    if before and not may_hold_name and not before.rstrip().endswith(("<", "(", "[")):
        return None
    if after.strip(" >)],;") and not re.match(r"[>)\]]?\s*([,;(]|\S+@)", after):
        return None
    email = match.group().strip("'").rstrip(".").lower()
    try:
        validate_email(email)
    except ValidationError:
        return None
    if len(email) > 254 or "." not in email.rpartition("@")[2]:
        return None
    return before.lstrip(" >)],;\"'").rstrip(" <([,;:-–\"'"), email


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text[:80])


def _describe(layout: Layout, body: Sequence[Row], people: list[Person]) -> Iterator[str]:
    yield f"Addresses come from column {layout.label(layout.email)}."
    if layout.name:
        yield f"Names come from column {' and '.join(map(layout.label, layout.name))}."
    if layout.ignored:
        yield f"Not imported: column {', '.join(map(layout.label, layout.ignored))}."
    if repeats := len(body) - len(people):
        yield f"Repeated rows, counted once: {repeats:,}."
    if several := sum(row.cell(layout.email).count("@") > 1 for row in body):
        yield f"Rows with several addresses, of which the first is used: {several:,}."
    if nameless := sum(person.name == person.email for person in people):
        yield f"Rows without a name, where the address stands in for it: {nameless:,}."
