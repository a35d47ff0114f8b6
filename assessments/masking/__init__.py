"""Who a candidate is, and hiding it: from blind reviewers, from models, and after erasure."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from anyascii import anyascii

from assessments.masking import machines
from assessments.masking.learning import known_identifiers
from assessments.masking.learning import learn as learn
from assessments.masking.names import NameFinder
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User
from proxy.archive.rewriting import Finder, Span, merged, replace

Mask = Callable[[str], str]

NAME_MARK = "[candidate]"
ADDRESS_MARK = "[address]"
HOST_MARK = "[host]"
ERASED_MARK = "[erased candidate]"
# For models, to which the text may speak of several people.
WITHHELD_MARK = "[name]"
MARKS = re.compile(r"\[(?:candidate|address|host|name)\]")

# Databases refuse NUL and lone surrogates; tag characters spell words that people cannot see.
UNFIT = re.compile("[\x00\ud800-\udfff\U000e0000-\U000e007f]")


def is_blind(user: User, enrollment: Enrollment) -> bool:
    """Admins enrol candidates, so they know who they are."""
    return enrollment.assessment.blind_review and not user.is_admin


def display_name(enrollment: Enrollment, *, blind: bool) -> str:
    return str(enrollment) if blind or not enrollment.name else enrollment.name


def mask_for(user: User, enrollment: Enrollment) -> Mask:
    """What this user's pages and API replies pass the candidate's text through."""
    return masker(enrollment, blind=is_blind(user, enrollment))


def masker(enrollment: Enrollment, *, blind: bool = True, in_list: bool = False) -> Mask:
    """`in_list` makes no query, and so leaves out what was learnt from the session."""
    if not blind:
        return str
    find = finder([enrollment], NAME_MARK, learnt=not in_list)
    return lambda text: replace(text, find(text))


def withhold(text: str, people: Iterable[Enrollment]) -> str:
    """The text as a model may be sent it."""
    text = UNFIT.sub("", text)
    return replace(text, finder(people, WITHHELD_MARK)(text))


def mask_values(value: Any, mask: Mask) -> Any:
    """Every text in nested lists and dictionaries, keys included."""
    if isinstance(value, dict):
        return {mask_values(key, mask): mask_values(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_values(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def finder(people: Iterable[Enrollment], mark: str, *, learnt: bool = True) -> Finder:
    """Finds these people, and anybody's address, login or host name where one usually stands."""
    known = [_identity(person, learnt) for person in people]
    marks = {"address": ADDRESS_MARK, "host": HOST_MARK}

    def find(text: str) -> list[Span]:
        placed = (*machines.authors_and_addresses(text), *machines.identifiers(text))
        spans = [Span(start, end, marks.get(kind, mark)) for kind, start, end in placed]
        for names, hosts in known:
            spans += (Span(*span, HOST_MARK) for span in hosts.mentions(text))
            spans += (Span(*span, mark) for span in names.mentions(text))
        # Text that was masked before keeps its marks, whatever the name.
        kept = {found.start() + 1 for found in MARKS.finditer(text)} if spans else ()
        return merged(span for span in spans if span.start not in kept)

    return find


def mention_finder(
    people: Iterable[Enrollment], others: Iterable[str] = (), *, whole_only: bool = False
) -> Finder:
    """Finds these people alone, in text about somebody else, unless one of `others` may be meant.

    One word of a name may be a colleague's, so `whole_only` asks for all of it or the address.
    """
    people, others = list(people), list(others)
    known = [_name_finder((person.name,), ()) for person in people]
    addresses = [rf"(?<![\w.+-]){re.escape(p.email)}(?![\w-]|\.\w)" for p in people if p.email]
    address = re.compile("|".join(addresses) or "(?!)", re.IGNORECASE)

    def spans_of(names: NameFinder, text: str) -> Iterable[tuple[int, int]]:
        return names.whole_names(text) if whole_only else names.mentions(text)

    # Maria Garcia's name is also part of Maria Garcia Lopez's.
    @functools.cache
    def namesakes() -> list[NameFinder]:
        alike = (name for name in others if any(any(spans_of(one, name)) for one in known))
        return [_name_finder((name,), ()) for name in alike]

    def find(text: str) -> list[Span]:
        found = [span for names in known for span in spans_of(names, text)]
        kept = [span for names in (namesakes() if found else ()) for span in spans_of(names, text)]
        own = list(_outside(found, kept))
        own += (match.span() for match in address.finditer(text))
        return merged(Span(*span, ERASED_MARK) for span in own)

    return find


def _outside(
    spans: list[tuple[int, int]], others: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """The spans that lie within none of the others."""
    waiting, covered = sorted(others, reverse=True), -1
    for start, end in sorted(spans):
        while waiting and waiting[-1][0] <= start:
            covered = max(covered, waiting.pop()[1])
        if end > covered:
            yield start, end


def named_in(text: str, people: Iterable[Enrollment]) -> list[Enrollment]:
    """Those of these people whom a short text mentions, by name or address."""
    plain = anyascii(text).lower().replace("e", "")
    # Building a finder for each of thousands is slow, so the start of a word must show first.
    likely = (
        person
        for person in people
        for words in [re.findall(r"\w+", anyascii(person.name).lower().replace("e", ""))]
        if "@" in text or any(word[:4] in plain for word in words) or not words
    )
    return [person for person in likely if mention_finder([person])(text)]


def _identity(enrollment: Enrollment, learnt: bool) -> tuple[NameFinder, NameFinder]:
    """Finders of the person and of their machines. What was learnt is read once for each object."""
    found: list[tuple[str, str]] = []
    if learnt and not enrollment._state.adding:
        if "_known_identifiers" not in vars(enrollment):
            vars(enrollment)["_known_identifiers"] = known_identifiers(enrollment)
        found = vars(enrollment)["_known_identifiers"]

    def of(kind: str) -> tuple[str, ...]:
        return tuple(value for its_kind, value in found if its_kind == kind)

    mailbox = enrollment.email.partition("@")[0].partition("+")[0]
    names = _name_finder((enrollment.name, *of("name")), (mailbox, *of("login")))
    return names, _name_finder((), of("host"))


_name_finder = functools.lru_cache(maxsize=256)(NameFinder)
