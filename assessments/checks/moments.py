"""What is worth a look in a session, found by rules. They state what happened, and grade nothing.

A rule is a function in `RULES`. It must hold with any of the three records missing, and its
queries must not grow with the session.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import apnumber
from django.db.models import F, Max, Min
from django.db.models.functions import Left
from django.utils.text import Truncator, capfirst

from assessments.checks import curve as curves
from assessments.checks import results
from assessments.checks.changed_tests import changed_tests
from assessments.checks.curve import Curve, Step
from assessments.checks.paths import is_test
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import ChangeOrigin, Snapshot, SnapshotChange
from assessments.models.submission import Submission
from assessments.models.turn import Turn
from assessments.snapshots import history
from assessments.snapshots.projects import starting_tree
from assessments.submission.submit import latest_submission
from assessments.transcript.counts import EDIT_MADE, EDIT_REFUSED, TEST_RAN, scored
from assessments.transcript.display import MASK_MARGIN, excerpt
from assessments.transcript.project_code import is_project_code

MAX_OF_A_KIND = 50
MAX_SHOWN_OF_A_KIND = 2
MAX_NAMED = 3
MAX_QUOTED_CHARS = 60

# Which kinds to show first where there is room for only a few.
WEIGHTS = {
    "starter_test_changed": 9,
    "checks_broke": 8,
    "checks_fixed": 8,
    "requirement_never_met": 7,
    "edit_refused": 6,
    "edit_reverted": 6,
    "changed_after_tests": 5,
    "correction": 4,
    "requirement_met": 2,
}
_CHANGES = {
    ChangeOrigin.AGENT.value: "an edit by the agent",
    ChangeOrigin.OUTSIDE.value: "a change outside the agent",
    ChangeOrigin.MIXED.value: "a change made partly through the agent",
}


@dataclass(frozen=True)
class Moment:
    kind: str
    at: datetime
    text: str
    # Both are None for a moment that rests on the submission alone.
    turn_id: UUID | None = None
    snapshot_id: UUID | None = None
    prompt_id: UUID | None = None

    @property
    def weight(self) -> int:
        return WEIGHTS[self.kind]


@dataclass(frozen=True)
class Session:
    enrollment: Enrollment
    curve: Curve | None
    submission: Submission | None
    last_snapshot: Snapshot | None
    mask: Mask


def moments(enrollment: Enrollment, mask: Mask, curve: Curve | None = None) -> list[Moment]:
    """Oldest first. Pass the curve if it is at hand."""
    session = Session(
        enrollment,
        curve or curves.curve(enrollment),
        latest_submission(enrollment),
        history.last_step(enrollment),
        mask,
    )
    found = [replace(each, text=mask(each.text)) for rule in RULES for each in rule(session)]
    return sorted(found, key=lambda moment: moment.at)


def worth_a_look(
    enrollment: Enrollment, mask: Mask, limit: int = 6, curve: Curve | None = None
) -> list[Moment]:
    """The weightiest, oldest first. Every kind has its turn before any kind has a second."""
    seen: Counter[str] = Counter()
    ranked = []
    for index, moment in enumerate(moments(enrollment, mask, curve)):
        seen[moment.kind] += 1
        if seen[moment.kind] <= MAX_SHOWN_OF_A_KIND:
            ranked.append((seen[moment.kind], -moment.weight, index, moment))
    return [moment for *_, moment in sorted(sorted(ranked)[:limit], key=lambda row: row[2])]


def _check_steps(session: Session) -> Iterator[Moment]:
    for step in session.curve.steps if session.curve else ():
        on = (step.turn_id, step.snapshot_id, step.prompt_id)
        if step.broke:
            text = f"{_checks(step.broke)} stopped passing {_after(step)}."
            yield Moment("checks_broke", step.at, text, *on)
        if step.mended:
            text = f"{_checks(step.mended)} passed again {_after(step)}."
            yield Moment("checks_fixed", step.at, text, *on)
        if step.met:
            text = f"All checks for {_listed([f'“{name}”' for name in step.met])} passed"
            yield Moment("requirement_met", step.at, f"{text} {_after(step)}.", *on)


def _requirements_never_met(session: Session) -> Iterator[Moment]:
    if not (session.submission and (result := results.for_submission(session.submission, str))):
        return
    met = set(session.curve.ever_met if session.curve else ())
    met |= results.met_in_any_submission(session.enrollment)
    last = session.last_snapshot
    for each in result.requirements:
        if each.passed is not None and each.starter_passed < each.total and each.name not in met:
            yield Moment(
                "requirement_never_met",
                session.submission.submitted_at,
                f"“{each.name}” was not met by any code that was checked: "
                f"{each.passed} of {each.total} in the submission.",
                snapshot_id=last.pk if last else None,
            )


def _starter_tests_changed(session: Session) -> Iterator[Moment]:
    """The first change to each, by the snapshots; failing those, by the submission."""
    submitted = dict(changed_tests(session.submission)) if session.submission else {}
    for change in _first_changes_to_tests(session):
        verb = "deleted" if change.status == "deleted" else "altered"
        text = f"{capfirst(_CHANGES[change.origin])} {verb} the starter's test {change.old_path}."
        if session.submission and submitted.pop(change.old_path, None) is None:
            text += " The submission has it as it was."
        on = (change.turn_id, change.snapshot_id, change.prompt_id)
        yield Moment("starter_test_changed", change.snapshot.taken_at, text, *on)
    if not (session.submission and submitted):
        return
    paths = list(submitted)[:MAX_OF_A_KIND]
    edits = scored(session.enrollment).filter(EDIT_MADE, path__in=paths).order_by("-sequence")
    first = {row[0]: row[1:] for row in edits.values_list("path", "at", "pk", "prompt_id")}
    for path in paths:
        at, turn_id, prompt_id = first.get(path, (session.submission.submitted_at, None, None))
        verb = "deleted" if submitted[path] else "changed"
        text = f"The starter's test {path} is {verb} in the submission."
        yield Moment("starter_test_changed", at, text, turn_id, prompt_id=prompt_id)


def _first_changes_to_tests(session: Session) -> list[SnapshotChange]:
    if session.last_snapshot is None:
        return []
    tests = set(filter(is_test, starting_tree(session.enrollment).files))
    changes = SnapshotChange.objects.filter(
        snapshot__enrollment=session.enrollment, snapshot__number__gt=0, old_path__in=tests
    ).exclude(status="added")
    firsts = changes.order_by().values("old_path").annotate(first=Min("pk")).values("first")
    found = SnapshotChange.objects.filter(pk__in=firsts).select_related("snapshot")
    return list(found.defer("lines")[:MAX_OF_A_KIND])


def _refused_edits(session: Session) -> Iterator[Moment]:
    refused = scored(session.enrollment).filter(EDIT_REFUSED)
    for pk, at, path, prompt in refused.values_list("pk", "at", "path", "prompt_id")[
        :MAX_OF_A_KIND
    ]:
        target = f" to {'the test ' if is_test(path) else ''}{path}" if path else ""
        yield Moment("edit_refused", at, f"Refused an edit{target}.", pk, prompt_id=prompt)


def _corrections(session: Session) -> Iterator[Moment]:
    typed = scored(session.enrollment).filter(kind=Turn.Kind.PROMPT, signal=Turn.Signal.CORRECTION)
    read = 2 * MAX_QUOTED_CHARS
    rows = typed.values_list("pk", "at", Left("text", read + MASK_MARGIN + 1))
    for pk, at, opening in rows[:MAX_OF_A_KIND]:
        # Masked before it is cut, or half of a name would pass.
        words = " ".join(excerpt(opening, read, session.mask).split())
        text = f"Corrected the agent: “{Truncator(words).chars(MAX_QUOTED_CHARS)}”"
        yield Moment("correction", at, text, pk, prompt_id=pk)


def _reverted_edits(session: Session) -> Iterator[Moment]:
    """A snapshot that puts the project back as it was before the agent's last change."""
    if session.last_snapshot is None:
        return
    undoing = Snapshot.objects.filter(
        enrollment=session.enrollment,
        number__gt=1,
        previous__origin=ChangeOrigin.AGENT,
        previous__previous__tree_hash=F("tree_hash"),
    ).exclude(origin="")
    rows = undoing.values_list("taken_at", "origin", "turn_id", "pk", "prompt_id")
    for at, origin, *on in rows[:MAX_OF_A_KIND]:
        by = "the agent itself" if origin == ChangeOrigin.AGENT else _CHANGES[origin]
        yield Moment("edit_reverted", at, f"An edit by the agent was undone by {by}.", *on)


def _changed_after_tests(session: Session) -> Iterator[Moment]:
    """Only once the work is handed in: until then, most changes are still to be tested."""
    enrollment, submission = session.enrollment, session.submission
    if submission is None:
        return
    turns = scored(enrollment)
    runs = turns.filter(TEST_RAN).order_by("-sequence")
    last_run = runs.values_list("at", flat=True).first()
    # A command is timed when it is proposed, and what it wrote is seen when it has ended.
    ended = turns.filter(call_turn_id__in=runs.values("pk")[:1]).aggregate(at=Max("at"))["at"]
    own = enrollment.own_test_runs.aggregate(at=Max("ended_at"))["at"]
    tested_at = max(filter(None, (last_run, ended, own)), default=None)
    if tested_at is None:
        return
    text = "{} changed after the last test run that Hermes saw."
    edits = turns.filter(EDIT_MADE, at__gt=tested_at, at__lte=submission.submitted_at)
    for pk, at, path, prompt in edits.values_list("pk", "at", "path", "prompt_id")[:MAX_OF_A_KIND]:
        if is_project_code(path):
            yield Moment("changed_after_tests", at, text.format(path), pk, prompt_id=prompt)
            return
    # A snapshot is taken a little after its change, so it counts only if it began after the run.
    later = SnapshotChange.objects.filter(
        snapshot__enrollment=enrollment,
        snapshot__number__gt=0,
        snapshot__taken_at__range=(tested_at, submission.submitted_at),
        snapshot__unchanged_at__gte=tested_at,
    )
    rows = later.values_list("path", "snapshot__taken_at", "turn_id", "snapshot", "prompt_id")
    for path, at, *on in rows[:MAX_OF_A_KIND]:
        if is_project_code(path):
            yield Moment("changed_after_tests", at, text.format(path), *on)
            return


def _after(step: Step) -> str:
    if not step.exact:
        return "here or in an earlier snapshot that has no result"
    return f"after {_CHANGES.get(step.origin, 'a change')}"


def _checks(counts: dict[str, int]) -> str:
    """Starts a sentence. Small numbers are words, since a time stands before them."""
    text = _listed(
        [f"{apnumber(n)} “{name}” {'check' if n == 1 else 'checks'}" for name, n in counts.items()]
    )
    return str(capfirst(text))


def _listed(items: list[str]) -> str:
    *first, last = [*items[:MAX_NAMED], "more"] if len(items) > MAX_NAMED else items
    return f"{', '.join(first)} and {last}" if first else last


RULES: tuple[Callable[[Session], Iterator[Moment]], ...] = (
    _check_steps,
    _starter_tests_changed,
    _refused_edits,
    _reverted_edits,
    _corrections,
    _changed_after_tests,
    _requirements_never_met,
)
