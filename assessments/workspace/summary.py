"""The Summary tab: the result, the timeline, the chapters and what is worth a look."""

from typing import Any
from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from assessments import access
from assessments.checks.curve import Curve, curve
from assessments.checks.moments import worth_a_look
from assessments.code_view import steps
from assessments.code_view.files import Comparison
from assessments.code_view.margin import Margin, shortened
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.review.interview import reference_of
from assessments.snapshots import history
from assessments.snapshots.store import snapshot_tree
from assessments.submission.reflection import answered
from assessments.transcript import display
from assessments.transcript.clock import Clock
from assessments.workspace import header, query_params, scoring, turn_windows
from assessments.workspace.chapters import chapters
from assessments.workspace.check_curve import passed_by_step
from assessments.workspace.checks import result_context
from assessments.workspace.code import addresses
from assessments.workspace.conversation import Reader
from assessments.workspace.guide import questions_context
from assessments.workspace.similar import similar_links

MAX_CHAPTER_FILES = 8
MAX_ANSWER_CHARS = 400


@access.staff_page
@require_safe
def summary_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    context = header.workspace_context(request, enrollment, "summary")
    mask, checked, clock = context["mask"], curve(enrollment), Clock.of(enrollment)
    context |= result_context(enrollment, mask)
    reflection = answered(context["submission"].reflection) if context["submission"] else []
    context |= {
        **header.timeline_context(enrollment, checked),
        **scoring.panel_context(access.staff_user(request), enrollment, mask),
        **_chapters_context(request, enrollment, mask, checked),
        **questions_context(enrollment, mask, clock),
        "addresses": addresses(enrollment),
        "moments": [
            (moment, clock(moment.at), reference_of(moment, context["result"]))
            for moment in worth_a_look(enrollment, mask, curve=checked)
        ],
        "similar": similar_links(access.staff_user(request), enrollment),
        "reflection": [
            (question, shortened(text, mask, MAX_ANSWER_CHARS)) for question, text in reflection
        ],
        "has_steps": history.step(enrollment, 1) is not None,
    }
    return render(request, "review/summary.html", context)


@access.staff_page
@require_safe
def chapters_part(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    reader = Reader.open(request, enrollment_id)
    enrollment = reader.enrollment
    context = _chapters_context(request, enrollment, reader.mask, curve(enrollment))
    return render(request, "review/_chapters.html", context)


@access.staff_page
@require_safe
def chapter_part(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """What opens under a chapter: the diff of steps `first` to `last`, and a `prompt`'s turns."""
    reader = Reader.open(request, enrollment_id)
    prompt, first, last = (query_params.number(request, n) for n in ("prompt", "first", "last"))
    context = {
        "enrollment": reader.enrollment,
        "addresses": addresses(reader.enrollment),
        **(_diff_context(reader, first, last) if first and last else {}),
        **(_turns_context(reader, prompt) if prompt else {}),
    }
    return render(request, "review/_chapter.html", context)


def _chapters_context(
    request: HttpRequest, enrollment: Enrollment, mask: Mask, checked: Curve | None
) -> dict[str, Any]:
    start = query_params.number(request, "from") or 0
    made, rest = chapters(enrollment, mask, passed_by_step(checked) if checked else {}, start)
    return {"enrollment": enrollment, "chapters": made, "chapters_rest": rest, "is_later": start}


def _diff_context(reader: Reader, first: int, last: int) -> dict[str, Any]:
    enrollment = reader.enrollment
    opening, closing = history.step(enrollment, first), history.step(enrollment, last)
    if not (opening and closing):
        return {}
    margin, tree = Margin(enrollment), snapshot_tree(closing)
    sources = steps.line_sources(closing, tree, margin)
    comparison = Comparison(steps.tree_before(opening), tree, reader.mask, sources)
    files = list(comparison.changes().values())
    base = opening.previous.number if opening.previous else 0
    committed = enrollment.snapshots.filter(number__range=(first, last), commit__isnull=False)
    return {
        "files": files[:MAX_CHAPTER_FILES],
        "unlisted_count": len(files[MAX_CHAPTER_FILES:]),
        "file_url": f"{addresses(enrollment).code}{closing.pk}/?from={base}&",
        "commits": [
            shortened(commit["message"], reader.mask)
            for commit in committed.values_list("commit", flat=True)[:MAX_CHAPTER_FILES]
            if commit
        ],
        # Several chapters can be open on one page.
        "sources_id": f"{first}-",
        **steps.sources_context(enrollment, margin, reader.mask),
    }


def _turns_context(reader: Reader, sequence: int) -> dict[str, Any]:
    enrollment = reader.enrollment
    prompt = enrollment.turns.filter(sequence=sequence).first()
    if prompt is None:
        return {}
    turns = enrollment.turns.filter(Q(pk=prompt.pk) | Q(prompt_id=prompt.pk))
    window = turn_windows.window_from(turns, sequence)
    return {
        "window": window,
        "blocks": display.blocks(
            turn_windows.with_results(enrollment, window.turns),
            Clock.of(enrollment),
            previous=prompt,
            mask=reader.mask,
            with_silences=False,
        ),
    }
