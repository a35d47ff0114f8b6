"""The workspace's Submission tab: the diff, with where each added line came from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from assessments import access, audit, masking
from assessments.checks import results
from assessments.diffs.display import Mask, Row, readable, show_hunks
from assessments.diffs.generated import is_generated
from assessments.diffs.parser import text_lines
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.models.submission import Submission
from assessments.submission.provenance import TracedFile, Verdict, trace
from assessments.submission.reflection import answered
from assessments.submission.submit import find_version
from assessments.transcript.clock import Clock
from assessments.workspace import query_params
from assessments.workspace.evidence import ByLine, line_comments
from assessments.workspace.header import workspace_context
from assessments.workspace.similar import similar_links

# Files that do not fit on the first page are opened one at a time, this many lines to a page.
PAGE_LINES = 2000
PAGE_FILES = 100
PROMPT_CHARS = 240


@dataclass(frozen=True)
class TurnLink:
    url: str
    time: str
    words: str


@dataclass(frozen=True)
class Source:
    verdict: Verdict
    turn: TurnLink | None
    prompt: TurnLink | None
    # The line above has the same source, so this one says less.
    repeats: bool


class ShownRow(NamedTuple):
    old: Row | None
    new: Row | None
    source: Source | None
    comments: list[dict[str, Any]]


@dataclass
class FileView:
    index: int
    path: str
    old_path: str
    traced: TracedFile
    generated: bool
    split: bool
    # Each hunk's header, then its rows.
    hunks: list[tuple[str, list[ShownRow]]] = field(default_factory=list)
    comment_count: int = 0
    columns: int = 0

    @property
    def length(self) -> int:
        return sum(len(hunk.lines) for hunk in self.traced.change.hunks)

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@access.staff_page
def submission_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    context = workspace_context(request, enrollment, "submission")
    if submission := asked_for(request, enrollment):
        context |= _describe(request, submission, context["mask"])
        context["similar"] = similar_links(access.staff_user(request), enrollment)
        context["result"] = results.for_submission(submission, context["mask"])
    return render(request, "submission/tab.html", context)


@access.staff_page
def download(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    submission = asked_for(request, enrollment)
    if submission is None:
        raise Http404("Nothing has been submitted.")
    diff = bytes(submission.diff)
    if masking.is_blind(access.staff_user(request), enrollment):
        diff = masking.masker(enrollment)("\n".join(text_lines(diff)) + "\n").encode()
    audit.record(access.actor_of(request), "exported", enrollment, "submission")
    name = f"{str(enrollment).replace(' ', '-').lower()}-v{submission.version}.diff"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(diff, content_type="application/octet-stream", headers=headers)


def asked_for(request: HttpRequest, enrollment: Enrollment) -> Submission | None:
    version = request.GET.get("version", "")
    try:
        submission = find_version(enrollment, version)
    except Refused:
        submission = None
    if version and not submission:
        raise Http404("There is no such version.")
    return submission


def versions_of(enrollment: Enrollment) -> list[Any]:
    """For `submission/_versions.html`."""
    return list(enrollment.submissions.values("version", "late", "automatic", "superseded_at"))


def _describe(request: HttpRequest, submission: Submission, mask: Mask) -> dict[str, Any]:
    enrollment = submission.enrollment
    split = request.GET.get("view") == "split"
    everything = trace(submission)
    generated = [is_generated(traced.change) for traced in everything]
    asked = query_params.number(request, "file") or 0
    numbers = Paginator(range(1, len(everything) + 1), PAGE_FILES)
    file_page = numbers.get_page(
        (asked - 1) // PAGE_FILES + 1 if 0 < asked <= numbers.count else request.GET.get("files")
    )
    files = [
        FileView(
            index,
            readable(mask(traced.change.path)),
            readable(mask(traced.change.old_path)),
            traced,
            generated[index - 1],
            # A new or deleted file has only one side.
            split and traced.change.status not in ("added", "deleted"),
        )
        for index in file_page.object_list
        for traced in [everything[index - 1]]
    ]
    alone = next((file for file in files if file.index == asked), None)
    page: Page[int] | None = None
    if alone:
        page = Paginator(range(alone.length), PAGE_LINES).get_page(request.GET.get("page"))
    drawn = [alone] if alone else _fitting(files)
    links = _turn_links(enrollment, drawn, mask)
    comments = line_comments(request, submission, mask)
    for file in files:
        file.columns = 3 + file.split + enrollment.recorded
        file.comment_count = sum(map(len, comments[file.index].values()))
    start = (page.number - 1) * PAGE_LINES if page else 0
    for file in drawn:
        _draw(file, mask, links, comments[file.index], start)
    verdicts = Counter[Verdict]()
    for traced, is_left_out in zip(everything, generated, strict=True):
        verdicts.update({} if is_left_out else traced.verdicts)
    # How late it was gives the deadline away, and with it any extra time.
    deadline = enrollment.deadline if access.staff_user(request).is_admin else None
    late_by = deadline and (submission.submitted_at - deadline)
    return {
        "submission": submission,
        "versions": versions_of(enrollment),
        "seconds_late": late_by.total_seconds() if late_by else 0,
        "reflection": [
            (question, mask(text)) for question, text in answered(submission.reflection)
        ],
        "files": files,
        "file_page": file_page,
        "listed": [alone] if alone else files,
        "page": page,
        "split": split,
        "added": sum(traced.change.added or 0 for traced in everything),
        "removed": sum(traced.change.removed or 0 for traced in everything),
        "verdicts": dict(verdicts),
        "shares": _shares(verdicts),
        "has_generated": any(generated),
    }


def _fitting(files: list[FileView]) -> list[FileView]:
    fitting, room = [], PAGE_LINES
    for file in files:
        if not file.generated and file.length <= room:
            fitting.append(file)
            room -= file.length
    return fitting


def _turn_links(enrollment: Enrollment, files: list[FileView], mask: Mask) -> dict[str, TurnLink]:
    origins = {origin for file in files for origin in file.traced.origins.values()}
    wanted = {pk for origin in origins for pk in (origin.turn_id, origin.prompt_id) if pk}
    # Read past the end of what is shown, so that no name is cut in two before it is masked.
    turns = enrollment.turns.filter(pk__in=wanted).annotate(start=Left("text", 3 * PROMPT_CHARS))
    clock = Clock.of(enrollment)
    return {
        str(pk): TurnLink(
            reverse("review-turn", args=[enrollment.pk, pk]),
            clock(at),
            " ".join(mask(start)[:PROMPT_CHARS].split()),
        )
        for pk, at, start in turns.values_list("pk", "at", "start")
    }


def _draw(
    file: FileView, mask: Mask, links: dict[str, TurnLink], comments: ByLine, start: int
) -> None:
    for hunk in show_hunks(file.traced.change, mask, start, PAGE_LINES):
        rows, above = [], None
        for old, new in hunk.side_by_side if file.split else ((None, row) for row in hunk.rows):
            source = None
            if new and new.line.sign == "+":
                verdict = file.traced.verdict(new.line)
                origin = file.traced.origins.get(new.line.new_number or 0)
                turn = links.get(origin.turn_id) if origin else None
                prompt = links.get(origin.prompt_id or "") if origin else None
                source = Source(verdict, turn, prompt, (verdict, turn) == above)
                above = above if verdict == "short" else (verdict, turn)
            elif new:
                above = None
            number = new and new.line.new_number
            rows.append(ShownRow(old, new, source, comments.get(number or 0, [])))
        file.hunks.append((hunk.header, rows))


def _shares(verdicts: Counter[Verdict]) -> list[tuple[Verdict, str, str]]:
    """Each verdict's start and width in a bar, as percentages."""
    shares, start = [], 0.0
    order: tuple[Verdict, ...] = ("matched", "shown", "unseen", "short")
    for verdict in order:
        if verdicts[verdict]:
            width = 100 * verdicts[verdict] / verdicts.total()
            shares.append((verdict, f"{start:.2f}", f"{width:.2f}"))
            start += width
    return shares
