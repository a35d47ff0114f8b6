"""What goes into a judgement: posted diffs, or the submissions that may be judged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from django.db.models import Max

from assessments.access import CONTENT_IS_OPEN
from assessments.diffs.parser import DiffTooLarge, as_bytes
from assessments.enrollment.terms import may_analyse
from assessments.judge.patches import Contents, Patch, blind_files, excerpt
from assessments.judge.screening import screen
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.models.judge import JudgeEntry, Judgement
from assessments.models.submission import Submission
from assessments.submission.comparing import is_binary
from assessments.submission.starters import starter_tree

MAX_STARTER_FILE_BYTES = 1_000_000
MAX_ENTRIES = 200
MAX_POSTED_BYTES = 20_000_000


@dataclass(frozen=True)
class Entrant:
    key: str
    diff: bytes | str
    files: Contents = field(default_factory=dict)
    submission: Submission | None = None


class TakenBack(Exception):
    """A candidate left while their work was before a model."""


def require_open(people: Sequence[Enrollment]) -> None:
    """Read afresh before each attempt, since retries and tool rounds send the diffs again."""
    ids = {person.pk for person in people}
    if ids and Enrollment.objects.filter(CONTENT_IS_OPEN, pk__in=ids).count() < len(ids):
        raise TakenBack


def is_taken_back(enrollment: Enrollment) -> bool:
    """The candidate withdrew or asked for erasure, so no result may show or rest on their work."""
    left = enrollment.state in (State.WITHDRAWN, State.ERASED)
    return bool(left or enrollment.restricted_at or enrollment.content_erased_at)


def submitters(assessment: Assessment) -> tuple[list[Enrollment], list[Enrollment]]:
    """Those whose work may be judged, and those whose accepted notice does not cover it."""
    submitted = assessment.enrollments.filter(
        CONTENT_IS_OPEN, is_trial=False, submissions__isnull=False, submissions__superseded_at=None
    )
    covered: list[Enrollment] = []
    uncovered: list[Enrollment] = []
    for enrollment in submitted.distinct().prefetch_related("consents").order_by("id"):
        (covered if may_analyse(enrollment) else uncovered).append(enrollment)
    return covered, uncovered


def latest_submissions(assessment: Assessment) -> list[Submission]:
    """One for each candidate whose work may be judged. The diffs are read on first use."""
    covered = Submission.objects.standing().filter(enrollment__in=submitters(assessment)[0])
    versions = covered.defer("origins", "diff").order_by("enrollment", "version")
    return list({submission.enrollment_id: submission for submission in versions}.values())


def unjudged(judgement: Judgement) -> list[Submission]:
    """Submissions, and new versions of submissions, that have no place in the judgement."""
    judged = set(judgement.entries.filter(placed=True).values_list("submission_id", flat=True))
    latest = latest_submissions(judgement.assessment) if judgement.assessment else []
    return [submission for submission in latest if submission.pk not in judged]


def as_entrants(submissions: Sequence[Submission]) -> list[Entrant]:
    _check_count(len(submissions))
    return [Entrant(str(s.enrollment_id), bytes(s.diff), submission=s) for s in submissions]


def prepare(
    judgement: Judgement, entrants: Sequence[Entrant], present: Sequence[JudgeEntry] = ()
) -> list[JudgeEntry]:
    """Screen and number new entries, without saving them."""
    _check_limits(entrants, present)
    numbers = {entry.digest: entry.solution for entry in present}
    last = judgement.entries.aggregate(last=Max("solution", default=0))["last"] if present else 0
    entries = []
    for entrant in entrants:
        try:
            screening = screen(entrant.diff)
        except DiffTooLarge as error:
            raise Refused(f"Entry {entrant.key!r}: {error}") from None
        if screening.digest not in numbers:
            last += 1
            numbers[screening.digest] = last
        submission = entrant.submission
        entry = JudgeEntry(
            judgement=judgement,
            key=entrant.key,
            enrollment=submission.enrollment if submission else None,
            submission=submission,
            posted_diff=b"" if submission else as_bytes(entrant.diff),
            posted_files=entrant.files,
            digest=screening.digest,
            solution=numbers[screening.digest],
            set_aside=screening.problem if judgement.screening else "",
            flags=screening.flags,
        )
        if not entry.set_aside:
            entry.cuts = excerpt(patch_of(entry).files, judgement.patch_room).cuts
        entries.append(entry)
    return entries


def patch_of(entry: JudgeEntry, people: Sequence[Enrollment] = ()) -> Patch:
    """The entry without its author's name, nor those of `people`."""
    author = entry.enrollment
    people = [author, *people] if author else people

    @cache
    def read_starter(path: str) -> str | None:
        tree = starter_tree(author) if author else None
        if not tree or path not in tree.files or tree.files[path].size > MAX_STARTER_FILE_BYTES:
            return None
        content = tree.read(path)
        return None if is_binary(content) else content.decode(errors="replace")

    return Patch(blind_files(entry.diff, people), people, entry.posted_files, read_starter)


def _check_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise Refused(f"A judgement takes at most {MAX_ENTRIES} entries, and this has {count:,}.")


def _check_limits(entrants: Sequence[Entrant], present: Sequence[JudgeEntry]) -> None:
    _check_count(len(entrants) + len(present))
    keys = Counter([entry.key for entry in present] + [entrant.key for entrant in entrants])
    for key, count in keys.items():
        if count > 1:
            raise Refused(f"The id {key!r} is repeated. Each entry needs an id of its own.")
    posted = [entrant for entrant in entrants if not entrant.submission]
    texts = [entrant.diff for entrant in posted]
    texts += [text or "" for e in posted for file in e.files.values() for text in file.values()]
    if sum(len(as_bytes(text)) for text in texts) > MAX_POSTED_BYTES:
        raise Refused(f"The entries are over the limit of {MAX_POSTED_BYTES // 10**6} MB in all.")
