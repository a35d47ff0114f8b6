"""The Code tab, and the whole project as it was submitted."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from assessments import access
from assessments.checks.curve import curve
from assessments.code_view import steps
from assessments.code_view.archive import project_download
from assessments.code_view.files import Comparison, show_project
from assessments.diffs.display import readable
from assessments.lib.trees import Tree
from assessments.models.enrollment import Enrollment
from assessments.snapshots.projects import snapshot_project, starting_tree, submission_tree
from assessments.workspace import header, scoring
from assessments.workspace.checks import result_context, step_result_context
from assessments.workspace.conversation import Reader
from assessments.workspace.submission import asked_for, versions_of


def addresses(enrollment: Enrollment) -> steps.Addresses:
    code, session = (reverse(f"review-{n}", args=[enrollment.pk]) for n in ("code", "session"))
    return steps.Addresses(code, f"{session}turns/")


@access.staff_page
@require_safe
def code_tab(
    request: HttpRequest, enrollment_id: UUID, snapshot_id: UUID | None = None
) -> HttpResponse:
    """With `part`, only the step, for the slider."""
    reader = Reader.open(request, enrollment_id)
    enrollment, mask, query = reader.enrollment, reader.mask, request.GET.dict()
    context = {}
    if snapshot := steps.find_step(enrollment, snapshot_id, query):
        context = steps.step_context(snapshot, query, mask, addresses(enrollment))
        context |= step_result_context(snapshot, mask)
        context |= {"enrollment": enrollment, "step_actions": "review/_step_actions.html"}
        if "part" in query:
            return render(request, "code/_step.html", context)
    context |= {
        **header.workspace_context(request, enrollment, "code"),
        **header.timeline_context(enrollment, curve(enrollment)),
        **scoring.panel_context(access.staff_user(request), enrollment, mask),
        **result_context(enrollment, mask),
    }
    return render(request, "code/tab.html", context)


@access.staff_page
@require_safe
def step_archive(
    request: HttpRequest, enrollment_id: UUID, snapshot_id: UUID
) -> StreamingHttpResponse:
    reader = Reader.open(request, enrollment_id)
    listed = reader.enrollment.snapshots.filter(number__isnull=False)
    snapshot = get_object_or_404(listed, pk=snapshot_id)
    return _archive(reader, snapshot_project(snapshot), "snapshot", f"step-{snapshot.number}")


@access.staff_page
@require_safe
def submitted_files(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    context = header.workspace_context(request, enrollment, "submission")
    if submission := asked_for(request, enrollment):
        mask, tree = context["mask"], submission_tree(submission)
        comparison = Comparison(starting_tree(enrollment), tree, mask)
        url = f"{request.path}?version={submission.version}&"
        context |= {
            "submission": submission,
            "versions": versions_of(enrollment),
            "project": show_project(comparison, request.GET.dict(), url, whole=True),
            "file_count": len(tree.files),
            "missing": mask(tree.altered.get("", "")),
            "left_out": [
                (readable(mask(path)), mask(reason))
                for path, reason in tree.altered.items()
                if path
            ],
        }
    return render(request, "submission/files.html", context)


@access.staff_page
@require_safe
def submitted_archive(request: HttpRequest, enrollment_id: UUID) -> StreamingHttpResponse:
    reader = Reader.open(request, enrollment_id)
    submission = asked_for(request, reader.enrollment)
    if submission is None:
        raise Http404("Nothing has been submitted.")
    return _archive(reader, submission_tree(submission), "submission", f"v{submission.version}")


def _archive(reader: Reader, tree: Tree, what: str, suffix: str) -> StreamingHttpResponse:
    name = f"{str(reader.enrollment).replace(' ', '-').lower()}-{suffix}.zip"
    return project_download(reader.request, reader.enrollment, tree, what=what, name=name)
