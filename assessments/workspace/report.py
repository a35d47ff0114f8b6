"""One candidate on paper: the facts, the scores with their evidence, and the decision."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from assessments import access, audit, masking
from assessments.models.enrollment import Enrollment
from assessments.review import comments, interview, scorecards
from assessments.review.evidence import Quoter
from assessments.review.facts import session_facts
from assessments.submission.reflection import answered
from assessments.transcript.clock import Clock
from assessments.transcript.display import KIND_NAMES, excerpt
from assessments.workspace import deciding, header, scoring, turn_windows
from assessments.workspace.checks import result_context
from assessments.workspace.conversation import Reader
from assessments.workspace.interview import as_read_by

QUOTE_LENGTH = 500


@access.staff_page
@require_safe
def report(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """The hiring record outlives the session, so this page does too."""
    user = access.staff_user(request)
    enrollment = get_object_or_404(access.visible_enrollments(user), pk=enrollment_id)
    audit.record_view(access.actor_of(request), enrollment, "report")
    reader = Reader(request, enrollment)
    name = masking.display_name(enrollment, blind=reader.blind)
    context = {
        "title": f"Report on {name}",
        "enrollment": enrollment,
        "candidate_name": name,
        "blind": reader.blind,
        "now": timezone.now(),
        **scoring.opinions_context(user, enrollment, reader.mask),
    }
    if access.readable_enrollments(user).filter(pk=enrollment.pk).exists():
        context |= _content(Reader.open(request, enrollment_id))
    else:
        context |= deciding.decision_context(user, enrollment)
    return render(request, "review/report.html", context)


def _content(reader: Reader) -> dict[str, Any]:
    enrollment, mask = reader.enrollment, reader.mask
    user, outcome = access.staff_user(reader.request), result_context(enrollment, mask)
    reflection = answered(outcome["submission"].reflection) if outcome["submission"] else []
    asked = interview.visible_questions(user, enrollment).exclude(answer="")
    return {
        **outcome,
        **header.overview_context(enrollment, blind=reader.blind),
        "readable": True,
        "facts": session_facts(enrollment),
        "evidence": _evidence(reader),
        "code_evidence": _code_evidence(reader),
        "interview": [as_read_by(user, question, mask) for question in asked],
        "reflection": [(question, mask(answer)) for question, answer in reflection],
        "outline": turn_windows.outline(enrollment, mask, length=None)[0],
    }


def _evidence(reader: Reader) -> list[dict[str, Any]]:
    """Paper has no links, so each turn that was cited or commented on is quoted."""
    enrollment: Enrollment = reader.enrollment
    cited_for: defaultdict[UUID, dict[str, None]] = defaultdict(dict)
    for card in scorecards.visible_scorecards(access.staff_user(reader.request), enrollment):
        for criterion in card.rubric:
            for turn_id in card.ratings[criterion["key"]]["turns"]:
                cited_for[UUID(turn_id)][criterion["name"]] = None
    wanted = [*cited_for, *(remark.turn_id for remark in reader.remarks)]
    clock = Clock.of(enrollment)
    return [
        {
            "time": clock(turn.at),
            "kind": f"{KIND_NAMES[turn.kind]} {reader.mask(turn.path)}",
            "cited_for": list(cited_for[turn.id]),
            "text": excerpt(turn.text, QUOTE_LENGTH, reader.mask)
            + ("…" if len(turn.text) > QUOTE_LENGTH else ""),
            "remarks": [remark for remark in reader.remarks if remark.turn_id == turn.id],
        }
        for turn in enrollment.turns.filter(pk__in=wanted)
    ]


def _code_evidence(reader: Reader) -> list[dict[str, Any]]:
    """Lines, steps and check results that were cited or commented on."""
    enrollment, user = reader.enrollment, access.staff_user(reader.request)
    found: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"cited_for": {}, "remarks": []})
    for card in scorecards.visible_scorecards(user, enrollment):
        for criterion in card.rubric:
            for reference in card.ratings[criterion["key"]].get("evidence", []):
                found[reference]["cited_for"][criterion["name"]] = None
    for comment in comments.visible_line_comments(user, enrollment):
        text = comments.mask_for_writer(comment.author_id, user, reader.mask)(comment.text)
        found[comment.about]["remarks"].append((comment.author, text))
    quoter = Quoter(enrollment, reader.mask)
    return [each | {"quote": quote} for about, each in found.items() if (quote := quoter(about))]
