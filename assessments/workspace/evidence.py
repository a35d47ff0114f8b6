"""One piece of evidence, and what a reviewer can do with it: comment, cite, or ask about it."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from assessments import access, masking
from assessments.forms.resending import refused
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.models.review import MAX_REMARK_CHARS
from assessments.models.submission import Submission
from assessments.review import comments, evidence, interview, scorecards
from assessments.workspace.header import workspace_context
from assessments.workspace.scoring import Citation

ByLine = dict[int, list[dict[str, Any]]]


@access.staff_page
def evidence_page(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """With `part`, only the card, for a script to show where the reviewer is reading."""
    enrollment = access.open_session(request, enrollment_id)
    user, reference = access.staff_user(request), request.GET.get("ref", "")
    quote = evidence.Quoter(enrollment, masking.mask_for(user, enrollment))(reference)
    if quote is None:
        raise Http404("There is no such evidence.")
    if request.method == "POST":
        return _act(request, enrollment, quote)
    card = scorecards.own_scorecard(user, enrollment)
    context = {
        "enrollment": enrollment,
        "quote": quote,
        "is_lines": evidence.Lines.of(reference),
        "criteria": enrollment.assessment.rubric if enrollment.started_at else [],
        "is_submitted": card and card.submitted_at,
        "max_remark_chars": MAX_REMARK_CHARS,
    }
    if "part" in request.GET:
        return render(request, "review/_evidence.html", context)
    return render(
        request, "review/evidence.html", workspace_context(request, enrollment, "") | context
    )


def _act(request: HttpRequest, enrollment: Enrollment, quote: evidence.Quote) -> HttpResponse:
    actor, text, chip = access.actor_of(request), request.POST.get("text", ""), ""
    by_script = "X-CSRFToken" in request.headers
    try:
        if key := request.POST.get("cite"):
            scorecards.cite(enrollment, actor, key, quote.reference)
            name = next(each["name"] for each in enrollment.assessment.rubric if each["key"] == key)
            news = f"Cited as evidence of {name}."
            chip = _chip(enrollment, key, quote)
        elif request.POST.get("do") == "comment":
            comments.add_line_comment(enrollment, actor, quote.reference, text)
            news = "Your comment is saved."
        else:
            interview.add_question(enrollment, actor, text, quote.reference)
            news = "Added to the interview."
    except Refused as refusal:
        if by_script:
            return JsonResponse({"detail": str(refusal)}, status=400)
        return refused(request, str(refusal), request.get_full_path())
    if by_script:
        return JsonResponse({"news": news, "chip": chip})
    messages.success(request, news)
    return redirect(quote.url)


def _chip(enrollment: Enrollment, key: str, quote: evidence.Quote) -> str:
    """The citation as the scorecard's panel shows it."""
    kind, _, id_ = quote.reference.partition(":")
    context = {"enrollment": enrollment, "key": key}
    if kind == "turn":
        citation = Citation(id_, quote.title.partition(" · ")[0])
        return render_to_string("review/_citation.html", context | {"citation": citation})
    cited = evidence.link(enrollment.pk, quote.reference)
    return render_to_string("review/_cited.html", context | {"cited": cited})


@access.staff_page
@require_POST
def delete_line_comment(
    request: HttpRequest, enrollment_id: UUID, line_comment_id: UUID
) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    visible = comments.visible_line_comments(access.staff_user(request), enrollment)
    comment = get_object_or_404(visible, pk=line_comment_id)
    comments.delete_comment(comment, access.actor_of(request))
    return redirect(evidence.link(enrollment.pk, comment.about).url)


def line_comments(
    request: HttpRequest, submission: Submission, mask: masking.Mask
) -> defaultdict[int, ByLine]:
    """By file and last line, for `review/_line_comments.html`."""
    user = access.staff_user(request)
    placed: defaultdict[int, ByLine] = defaultdict(dict)
    for comment in comments.visible_line_comments(user, submission.enrollment):
        lines = evidence.Lines.of(comment.about)
        if lines and lines.version == submission.version:
            is_own = comment.author == user
            text = comments.mask_for_writer(comment.author_id, user, mask)(comment.text)
            shown = {"comment": comment, "text": text, "is_own": is_own, "lines": lines}
            placed[lines.file].setdefault(lines.last, []).append(shown)
    return placed
