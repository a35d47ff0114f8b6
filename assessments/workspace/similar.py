"""Two similar submissions, with the passages that they share side by side."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from assessments import access, masking
from assessments.diffs.changes import FileChange, Hunk
from assessments.diffs.display import readable, show_hunks
from assessments.diffs.parser import parse_diff
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User
from assessments.models.submission import Submission
from assessments.review import evidence, similarity
from assessments.submission.submit import latest_submission
from assessments.workspace.header import workspace_context

MAX_PASSAGES = 30
MAX_PASSAGE_LINES = 120


def similar_links(user: User, enrollment: Enrollment) -> list[dict[str, Any]]:
    """For `review/_similar.html`."""
    found = similarity.similar_to(user, enrollment.assessment_id).get(enrollment.pk, [])
    others = Enrollment.objects.in_bulk([each.enrollment_id for each in found])
    blind = masking.is_blind(user, enrollment)
    return [
        {"id": id_, "name": masking.display_name(others[id_], blind=blind), "share": share * 100}
        for id_, share in found
    ]


@access.staff_page
@require_safe
def similar_page(request: HttpRequest, enrollment_id: UUID, other_id: UUID) -> HttpResponse:
    user = access.staff_user(request)
    people = [access.open_session(request, id_) for id_ in (enrollment_id, other_id)]
    first, second = map(latest_submission, people)
    if not (first and second) or people[0].assessment_id != people[1].assessment_id:
        raise Http404("These are not two submissions to one task.")
    # Copied code may carry its first author's name, so each side hides both.
    masks = [masking.mask_for(user, person) for person in people]

    def mask(text: str) -> str:
        return masks[0](masks[1](text))

    sides = [(each, parse_diff(bytes(each.diff))) for each in (first, second)]
    passages = similarity.shared_passages(first, second)
    links = similar_links(user, people[0])
    blind = masking.is_blind(user, people[1])
    context = workspace_context(request, people[0], "submission") | {
        "other": people[1],
        "other_name": masking.display_name(people[1], blind=blind),
        "share": next((each["share"] for each in links if each["id"] == other_id), None),
        "compared": similarity.index_of(people[0].assessment_id).submissions,
        "passages": [
            [_shown(*side, passage, mask) for side, passage in zip(sides, pair, strict=True)]
            for pair in passages[:MAX_PASSAGES]
        ],
        "more": max(len(passages) - MAX_PASSAGES, 0),
    }
    return render(request, "review/similar.html", context)


def _shown(
    submission: Submission, files: list[FileChange], passage: similarity.Passage, mask: masking.Mask
) -> dict[str, Any]:
    change = files[passage.file - 1]
    lines = [
        line for line in change.lines if passage.first <= (line.new_number or 0) <= passage.last
    ]
    (hunk,) = show_hunks(
        FileChange(change.path, hunks=[Hunk("", "", lines)]), mask, 0, MAX_PASSAGE_LINES
    )
    reference = f"lines:{submission.version}:{passage.file}:{passage.first}-{passage.last}"
    return {
        "path": readable(mask(change.path)),
        "link": evidence.link(submission.enrollment_id, reference),
        "rows": hunk.rows,
        "more": len(lines) - len(hunk.rows),
    }
