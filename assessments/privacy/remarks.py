"""Taking words out of what people wrote: notes, comments, scorecards and decisions."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from assessments.masking import mention_finder
from assessments.models.enrollment import Enrollment
from assessments.models.review import Comment, Feedback, InterviewQuestion, LineComment, Scorecard
from proxy.archive.rewriting import Finder, replace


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
        find = mention_finder(gone, others.values_list("name", flat=True), whole_only=True)
        open_to_change = others.filter(legal_hold=False)
        _mask(Comment.objects.filter(enrollment__in=open_to_change), ("text",), find)
        _mask(LineComment.objects.filter(enrollment__in=open_to_change), ("text",), find)
        _mask(Feedback.objects.filter(enrollment__in=open_to_change), ("text",), find)
        asked = InterviewQuestion.objects.filter(enrollment__in=open_to_change)
        _mask(asked, ("text", "answer"), find)
        _mask(Scorecard.objects.filter(enrollment__in=open_to_change), ("note", "ratings"), find)
        _mask(open_to_change.exclude(decision_note=""), ("decision_note",), find)


def _mask(rows: QuerySet[Any], fields: tuple[str, ...], find: Finder) -> None:
    for pk, *values in rows.values_list("pk", *fields):
        if any(_without(value, find) != value for value in values):
            # Read again under a lock, so that a save made meanwhile is not undone.
            with transaction.atomic():
                for row in rows.model.objects.select_for_update().filter(pk=pk):
                    rewrite_fields(row, fields, find)


def _without(value: Any, find: Finder) -> Any:
    if isinstance(value, dict):
        # A rating's level and cited turns are Hermes's own values, not anyone's words.
        return {
            name: item if name in ("level", "turns", "evidence") else _without(item, find)
            for name, item in value.items()
        }
    return replace(value, find(value)) if isinstance(value, str) else value
