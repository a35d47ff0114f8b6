"""Changes outside the agent, commits and own test runs, dressed as turns for a model to cite.

Such a turn is never saved. Its id is a reference such as `commit:<snapshot id>`.
"""

from collections.abc import Iterable, Iterator
from heapq import merge, nlargest
from uuid import UUID

from assessments.diffs.generated import is_generated
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import ChangeOrigin, Snapshot
from assessments.models.turn import Turn
from assessments.snapshots import history
from assessments.snapshots.store import snapshot_tree
from assessments.submission.comparing import Changed, file_diff

OUTSIDE, COMMIT, TEST_RUN = "outside_change", "commit", "own_test_run"
LABELS = {OUTSIDE: "Changed outside the agent", COMMIT: "Commit", TEST_RUN: "Own test run"}
# The largest changes are shown line by line, and the rest by their files' names.
MAX_DETAILED_CHANGES = 100
MAX_DETAILED_FILES = 5
MAX_LINES = 200
_OUTPUT_CHARS = 1500


def turn_ids(references: Iterable[str]) -> list[str]:
    return [reference for reference in references if ":" not in reference]


def event_ids(references: Iterable[str]) -> list[tuple[str, UUID]]:
    """The kind and id of each reference that is not to a turn."""
    parts = (reference.partition(":") for reference in references)
    return [(kind, UUID(id_)) for kind, _, id_ in parts if id_]


def with_events(turns: Iterable[Turn], enrollment: Enrollment) -> Iterator[Turn]:
    """In the order of time. An event takes the place in the session of the turn before it."""
    sequence, conversation = 0, 1
    for turn in merge(turns, _events(enrollment), key=lambda turn: turn.at):
        if turn.kind in LABELS:
            turn.sequence, turn.conversation = sequence, conversation
        sequence, conversation = turn.sequence, turn.conversation
        yield turn


def _events(enrollment: Enrollment) -> Iterator[Turn]:
    events = history.events(enrollment)
    changes = [event.snapshot for event in events if event.kind == "outside" and event.snapshot]
    detailed = set(nlargest(MAX_DETAILED_CHANGES, changes, lambda s: s.added + s.removed))
    for event in events:
        turn = Turn(enrollment=enrollment, at=event.at, kind=COMMIT, text=event.text)
        if run := event.test_run:
            turn.kind, turn.passed, turn.label = TEST_RUN, run.passed, run.tally
            turn.text = f"{run.command}\n{run.output[-_OUTPUT_CHARS:]}"
        elif event.kind == "outside" and event.snapshot:
            turn.kind, turn.path = OUTSIDE, event.text
            if event.snapshot in detailed:
                turn.text = "\n".join(_outside_lines(event.snapshot)) or event.text
        turn.pk = f"{turn.kind}:{event.id}"
        yield turn


def _outside_lines(snapshot: Snapshot) -> Iterator[str]:
    old, new = snapshot_tree(snapshot.previous), snapshot_tree(snapshot)
    changes = [each for each in snapshot.changes.all() if each.origin != ChangeOrigin.AGENT]
    for change in changes[:MAX_DETAILED_FILES]:
        changed = Changed(change.path, change.old_path, change.status)  # type: ignore[arg-type]
        diff = file_diff(old, new, changed, context=0)
        yield f"{change.path} ({change.status})"
        if is_generated(diff):
            continue
        # Lines that only moved or came back, and the agent's own, are not this change's work.
        origins = history.line_origins(snapshot, change.path, new)
        ours = {
            number
            for number, line in enumerate(origins, 1)
            if (line.origin, line.number) == ("outside", snapshot.number)
        }
        whole = change.origin == ChangeOrigin.OUTSIDE
        shown = [
            line for line in diff.lines if line.new_number in ours or (whole and line.sign == "-")
        ]
        yield from (line.sign + line.text for line in shown[:MAX_LINES])
        if carried := whole and (diff.added or 0) - len(ours):
            yield f"({carried} more lines were moved, reformatted or restored)"
