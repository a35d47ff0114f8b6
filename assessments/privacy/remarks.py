"""Taking words out of what people wrote: notes, comments, scorecards and decisions."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from assessments.masking import mention_finder
from assessments.models.enrollment import Enrollment
from assessments.models.review import Comment, Feedback, InterviewQuestion, LineComment, Scorecard
from proxy.archive.pacing import paced
from proxy.archive.rewriting import Finder, replace


def rewrite_rows(
    rows: QuerySet[Any],
    fields: tuple[str, ...],
    find: Finder,
    on_found: Callable[[], object] = lambda: None,
) -> None:
    """Put marks in place of what `find` finds. `on_found` is called before each change."""
    for pk, *values in paced(rows.values_list("pk", *fields)):
        if any(_without(value, find) != value for value in values):
            on_found()
            # Read again under a lock, so that a save made meanwhile is not undone.
            with transaction.atomic():
                this = rows.model.objects.filter(pk=pk)
                for row in this.select_for_update().values(*fields):
                    this.update(**{name: _without(row[name], find) for name in fields})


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
        rewrite_rows(Comment.objects.filter(enrollment__in=open_to_change), ("text",), find)
        rewrite_rows(LineComment.objects.filter(enrollment__in=open_to_change), ("text",), find)
        rewrite_rows(Feedback.objects.filter(enrollment__in=open_to_change), ("text",), find)
        asked = InterviewQuestion.objects.filter(enrollment__in=open_to_change)
        rewrite_rows(asked, ("text", "answer"), find)
        rewrite_rows(
            Scorecard.objects.filter(enrollment__in=open_to_change), ("note", "ratings"), find
        )
        rewrite_rows(open_to_change.exclude(decision_note=""), ("decision_note",), find)


def _without(value: Any, find: Finder) -> Any:
    if isinstance(value, dict):
        # A rating's level and cited turns are Hermes's own values, not anyone's words.
        return {
            name: item if name in ("level", "turns", "evidence") else _without(item, find)
            for name, item in value.items()
        }
    return replace(value, find(value)) if isinstance(value, str) else value
