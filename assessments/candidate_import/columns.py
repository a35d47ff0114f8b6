"""Works out which columns of a candidate list hold the name and the address."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from openpyxl.utils import get_column_letter

from assessments.candidate_import.spreadsheets import Row
from assessments.lib.errors import Refused

Role = Literal["email", "name", "first", "middle", "last"]

_HEADINGS: dict[Role, str] = {
    "email": "email, emails, emailaddress, emailaddresses, mail, emailid, emailadresse, courriel,"
    " adresseemail, adressemail, correo, correoelectronico, emailadres, epost, mailaddress",
    "name": "name, fullname, displayname, person,"
    " nom, nomcomplet, nombre, nombrecompleto, nome, nomecompleto, naam, namn, bewerber, kandidat",
    "first": "firstname, first, givenname, forename, fname, vorname, prenom, voornaam, fornamn",
    "middle": "middlename, middle, tussenvoegsel",
    "last": "lastname, last, surname, familyname, lname, nachname, familienname, nomdefamille,"
    " apellido, apellidos, cognome, sobrenome, achternaam, efternamn",
}
_ROLES = {word: role for role, words in _HEADINGS.items() for word in words.split(", ")}
_OWN = re.compile(
    r"^(jobconsiderations?|whatis)?((candidate|applicant|student|participant|your)s?)?"
    r"|of(the)?(candidate|applicant|student|participant)$"
)
_OWNER = re.compile(r"(person|contact|lead|profile|user|member)s? ?[:|>._-]+ ?(?=\w)", re.I)
_QUALIFIED = re.compile(r"^(primary|personal|preferred|legal|contact|home|work)|\d$")
_SOMEONE_ELSE = re.compile(
    r"recruit|owner|referr|manager|interviewer|coordinator|sourcer|agency|reviewer|credited|by\b"
)
_HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Layout:
    email: int
    name: tuple[int, ...]
    header: Row | None = None
    ignored: tuple[int, ...] = ()

    def label(self, column: int) -> str:
        return _label(self.header, column)


def _label(header: Row | None, column: int) -> str:
    letter = get_column_letter(column + 1)
    heading = header.cell(column)[:60] if header else ""
    return f"{letter} (“{heading}”)" if heading else letter


def _read_heading(heading: str) -> tuple[Role, int] | None:
    """What a heading announces, and how directly: 0 is plain, 1 is qualified."""
    if "@" in heading or len(heading) > 80:
        return None
    if owner := _OWNER.match(heading):  # "Person : Email", as report builders write it
        heading = heading[owner.end() :]
    if "/" in heading:  # "Surname / Family name"
        found = [read for part in heading.split("/") if (read := _read_heading(part))]
        return found[0] if found else None
    plain = unicodedata.normalize("NFKD", re.sub(r"\(.*?\)", "", heading)).casefold()
    whole = re.sub(r"[^a-z0-9]", "", plain)
    word = _OWN.sub("", whole)
    if whole and not word:  # plain "Candidate" may be an id when "Name" stands beside it
        return "name", 1
    if word in _ROLES:
        return _ROLES[word], 0
    word = _QUALIFIED.sub("", word)
    return (_ROLES[word], 1) if word in _ROLES else None


def heading_count(row: Row) -> int:
    """How many different things a row names, if it could be the header."""
    if any("@" in cell for cell in row.cells):
        return 0
    return len({found[0] for cell in row.cells if (found := _read_heading(cell))})


def find_header(rows: Sequence[Row]) -> Row | None:
    top = list(_until_the_first_candidate(rows[:_HEADER_SEARCH_ROWS]))
    # Of equally good rows the last is the header, and the earlier ones are titles.
    best = max(reversed(top), key=heading_count, default=None)
    if best is None or not heading_count(best):
        return None
    same = next(row for row in top if is_repeat(row, best))
    above = [row for row in top if row.number < same.number]
    # A title may name whoever exported the file, but a bare address belongs to a candidate.
    if heading_count(same) == 1 and any(_has_bare_address(row) for row in above):
        return None
    return same


def is_repeat(row: Row, header: Row) -> bool:
    """Lists that were joined, or printed in pages, have their header more than once."""
    width = max(len(row.cells), len(header.cells))
    return all(row.cell(at).casefold() == header.cell(at).casefold() for at in range(width))


def _until_the_first_candidate(rows: Sequence[Row]) -> Iterator[Row]:
    """A header further down must not turn the people above it into titles."""
    headed = False
    for row in rows:
        if headed and any("@" in cell for cell in row.cells):
            return
        headed = headed or heading_count(row) > 1
        yield row


def _has_bare_address(row: Row) -> bool:
    return any("@" in cell and (" " not in cell or cell.endswith(">")) for cell in row.cells)


def find_layout(header: Row | None, body: Sequence[Row]) -> Layout:
    width = max(len(row.cells) for row in [*body, *([header] if header else [])])
    filled = [column for column in range(width) if any(row.cell(column) for row in body)]
    named = _named_columns(header, filled) if header else {}
    email = _only(named.get("email") or _address_columns(header, body, filled), header, body)
    if email is None:
        raise Refused("No column holds email addresses.")
    others = [column for column in filled if column != email]
    name = _name_by_heading(named, header, body) or _name_by_content(header, body, others)
    name = tuple(column for column in name if column != email)
    return Layout(email, name, header, tuple(column for column in others if column not in name))


def _named_columns(header: Row, filled: list[int]) -> dict[Role, list[int]]:
    """For each role, the columns whose headings name it most directly."""
    found = {column: read for column in filled if (read := _read_heading(header.cell(column)))}
    named: dict[Role, list[int]] = {}
    for column, (role, rank) in found.items():
        if rank == min(other for same, other in found.values() if same == role):
            named.setdefault(role, []).append(column)
    return named


def _address_columns(header: Row | None, body: Sequence[Row], filled: list[int]) -> list[int]:
    counts = {
        column: sum("@" in row.cell(column) for row in body)
        for column in filled
        if not (header and _SOMEONE_ELSE.search(header.cell(column).casefold()))
    }
    most = max(counts.values(), default=0)
    return [column for column, count in counts.items() if count * 2 > most]


def _only(columns: list[int], header: Row | None, body: Sequence[Row]) -> int | None:
    """The one column meant. Several will do only if they agree on every row."""
    for row in body if len(columns) > 1 else ():
        for other in columns[1:]:
            first, second = row.cell(columns[0]), row.cell(other)
            if second and first.casefold() != second.casefold():
                raise Refused(
                    f"Row {row.number}: columns {_label(header, columns[0])} and "
                    f"{_label(header, other)} could both be the candidate's, and they differ "
                    f"(“{first[:80]}”, “{second[:80]}”). Head only the right ones “Name” and "
                    "“Email”, or remove the other."
                )
    return columns[0] if columns else None


def _name_by_heading(
    named: dict[Role, list[int]], header: Row | None, body: Sequence[Row]
) -> tuple[int, ...]:
    def column(role: Role) -> int | None:
        return _only(named.get(role, []), header, body)

    first, last = column("first"), column("last")
    if first is not None and last is not None:
        parts = [first, column("middle"), last]
    elif (whole := column("name")) is None:
        parts = [first, last]
    elif (part := first if first is not None else last) is None or all(
        row.cell(part).casefold() in row.cell(whole).casefold() for row in body
    ):
        parts = [whole]
    else:  # "Vorname" and "Name", or "Name" and "Surname": there "name" is the other half
        parts = [first, whole, last]
    return tuple(part for part in parts if part is not None)


def _name_by_content(header: Row | None, body: Sequence[Row], others: list[int]) -> tuple[int, ...]:
    named_beside_address = any("<" in cell and "@" in cell for cell in body[0].cells)
    if header and (named_beside_address or heading_count(header) > 1):
        return ()
    wordy = [
        column
        for column in others
        if sum(_could_be_name(row.cell(column)) for row in body) * 2
        > sum(bool(row.cell(column)) for row in body)
    ]
    if len(wordy) < 2 and not (header and wordy and header.cell(wordy[0]).isascii()):
        return tuple(wordy)
    single_words = sum(" " not in row.cell(wordy[0]) for row in body) * 2 > len(body)
    if not header and wordy[1:] == [wordy[0] + 1] and single_words:  # first and last name
        return tuple(wordy)
    raise Refused(
        f"Row {(header or body[0]).number}: it is not clear whether column "
        f"{' or '.join(_label(header, column) for column in wordy[:6])} holds the name. "
        "Head the columns “Name” (or “First name” and “Last name”) and “Email”."
    )


def _could_be_name(cell: str) -> bool:
    return any(char.isalpha() for char in cell) and not re.search(r"[\d@/]", cell)
