"""Taking words out of what people wrote: notes, comments, scorecards and decisions."""

import re
from collections.abc import Sequence
from typing import Any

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
        others = Enrollment.objects.filter(assessment=assessment_id, legal_hold=False)
        others = others.exclude(pk__in=[enrollment.pk for enrollment in gone])
        namesakes = others.filter(name__in=[enrollment.name for enrollment in gone])
        find = _mention_finder(gone, set(namesakes.values_list("name", flat=True)))
        for rows, fields in (
            (Comment.objects.filter(enrollment__in=others), ("text",)),
            (Scorecard.objects.filter(enrollment__in=others), ("note", "ratings")),
            (others.exclude(decision_note=""), ("decision_note",)),
        ):
            for row in rows.only(*fields):
                rewrite_fields(row, fields, find)


def _mention_finder(people: Sequence[Enrollment], still_in_use: set[str]) -> Finder:
    forms = [re.escape(person.email) for person in people]
    for person in people:
        if len(words := person.name.split()) > 1 and person.name not in still_in_use:
            forms.append(r"\s+".join(map(re.escape, words)))
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(forms)})(?!\w)", re.IGNORECASE)
    return lambda text: [Span(*found.span(), ERASED_MARK) for found in pattern.finditer(text)]


def _without(value: Any, find: Finder) -> Any:
    if isinstance(value, dict):
        # A rating's level and cited turns are Hermes's own values, not anyone's words.
        return {
            name: item if name in ("level", "turns") else _without(item, find)
            for name, item in value.items()
        }
    return replace(value, find(value)) if isinstance(value, str) else value
