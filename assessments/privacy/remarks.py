"""Taking words out of what people wrote: notes, comments, scorecards and decisions."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from assessments.masking import is_unspaced
from assessments.models.enrollment import Enrollment
from assessments.models.review import Comment, Scorecard
from proxy.archive.rewriting import Finder, Span, replace

ERASED_MARK = "[erased candidate]"


def rewrite_fields(row: Any, fields: tuple[str, ...], find: Finder) -> bool:
    """Put marks in place of what `find` finds. True if it found anything."""
    cleaned = {name: _without(getattr(row, name), find) for name in fields}
    if all(getattr(row, name) == value for name, value in cleaned.items()):
        return False
    type(row).objects.filter(pk=row.pk).update(**cleaned)
    return True


def mask_mentions(erased: Sequence[Enrollment]) -> None:
    """Take these candidates' whole names and addresses out of what staff wrote about others.

    One word of a name may be somebody else's, or an ordinary word, so it stays.
    """
    for assessment_id in {enrollment.assessment_id for enrollment in erased}:
        gone = [enrollment for enrollment in erased if enrollment.assessment_id == assessment_id]
        others = Enrollment.objects.filter(assessment=assessment_id)
        others = others.exclude(pk__in=[enrollment.pk for enrollment in gone])
        find = _mention_finder(gone, others.values_list("name", flat=True))
        open_to_change = others.filter(legal_hold=False)
        _mask(Comment.objects.filter(enrollment__in=open_to_change), ("text",), find)
        _mask(Scorecard.objects.filter(enrollment__in=open_to_change), ("note", "ratings"), find)
        _mask(open_to_change.exclude(decision_note=""), ("decision_note",), find)


def _mask(rows: QuerySet[Any], fields: tuple[str, ...], find: Finder) -> None:
    for pk, *values in rows.values_list("pk", *fields):
        if any(_without(value, find) != value for value in values):
            # Read again under a lock, so that a save made meanwhile is not undone.
            with transaction.atomic():
                for row in rows.model.objects.select_for_update().filter(pk=pk):
                    rewrite_fields(row, fields, find)


def _mention_finder(people: Sequence[Enrollment], other_names: Iterable[str]) -> Finder:
    addresses = (
        rf"(?<![\w.+-]){re.escape(one.email)}(?![\w-]|\.\w)" for one in people if one.email
    )
    mention = _any_of([*addresses, *(_name_pattern(one.name) for one in people)])
    # Maria Garcia's name is also part of Maria Garcia Lopez's.
    in_use = _any_of([_name_pattern(name) for name in other_names if mention.search(name)])

    def find(text: str) -> list[Span]:
        if not (found := list(mention.finditer(text))):
            return []
        kept = [match.span() for match in in_use.finditer(text)]
        return [
            Span(*match.span(), ERASED_MARK)
            for match in found
            if not any(start <= match.start() and match.end() <= end for start, end in kept)
        ]

    return find


def _name_pattern(name: str) -> str:
    """Empty for a name that is a single word."""
    words = [re.sub("['’]", "['’]", re.escape(word)) for word in name.split()]
    if len(name) > 1 and is_unspaced("".join(name.split())):
        return r"\s*".join(words)
    return r"(?<![^\W_])" + r"\s+".join(words) + r"(?![^\W_])" if len(words) > 1 else ""


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, patterns), key=len, reverse=True)
    return re.compile("|".join(longest_first) or "(?!)", re.IGNORECASE)


def _without(value: Any, find: Finder) -> Any:
    if isinstance(value, dict):
        # A rating's level and cited turns are Hermes's own values, not anyone's words.
        return {
            name: item if name in ("level", "turns") else _without(item, find)
            for name, item in value.items()
        }
    return replace(value, find(value)) if isinstance(value, str) else value
