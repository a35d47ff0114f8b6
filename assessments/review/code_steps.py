"""A session's changes to the project's code and its test runs, in order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from uuid import UUID

from django.db.models import Case, F, Q, TextField, Value, When

from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn
from assessments.transcript.counts import EDIT_MADE, TEST_RAN, scored
from assessments.transcript.project_code import is_project_code
from assessments.transcript.shell_writes import shell_steps, shell_text
from assessments.transcript.test_runs import Outcome, runs_tests

# A command's words are not marked as paths, so only what is plainly a source file counts.
_SOURCE_FILE = re.compile(
    r"[\w./-]{1,300}\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|[cf]s|rb|php|exs?"
    r"|[ch](?:pp|xx)?|cc|swift|dart|sql|s?css|html|toml)"
)
_MAY_WRITE = re.compile(r"(?<![2&])>|sed|perl|tee|[wW]rite")
_COMMAND_RAN = Q(kind=Turn.Kind.COMMAND) & ~Q(applied=False)


@dataclass(frozen=True, slots=True)
class Edit:
    turn_id: UUID
    prompt_id: UUID | None
    at: datetime
    path: str
    by_shell: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    # None for a run that the candidate made through the set-up script.
    turn_id: UUID | None
    at: datetime
    outcome: Outcome
    label: str


def code_steps(enrollment: Enrollment) -> list[Edit | Run]:
    """Sub-agents' steps are among them. A test command that was refused or has no result is not."""
    rows = enrollment.own_test_runs.values_list("ended_at", "verdict", "tally")
    own = [Run(None, at, Outcome(verdict), tally) for at, verdict, tally in rows]
    steps = list(_recorded_steps(enrollment))
    paths = [step.path for step in steps if isinstance(step, Edit) and not step.by_shell]
    root_known = not paths or any(map(is_project_code, paths))
    counted = (
        step
        for step in steps
        if isinstance(step, Run) or is_project_code(step.path, root_known=root_known)
    )
    return list(merge(counted, own, key=lambda step: step.at))


def _recorded_steps(enrollment: Enrollment) -> Iterator[Edit | Run]:
    not_run = Q(is_test=True, outcome=Outcome.NOT_RUN) & ~Q(signal=Turn.Signal.REFUSAL)
    turns = (
        scored(enrollment)
        .filter(EDIT_MADE | _COMMAND_RAN | TEST_RAN | not_run)
        .annotate(
            line=Case(
                When(kind=Turn.Kind.EDIT, then=Value("")),
                default=F("text"),
                output_field=TextField(),
            ),
            is_run=Case(When(TEST_RAN | not_run, then=True), default=False),
        )
    )
    fields = "id", "prompt_id", "at", "kind", "path", "applied", "passed", "outcome", "label"
    for turn in turns.values(*fields, "line", "is_run").iterator(chunk_size=500):
        made = turn["id"], turn["prompt_id"], turn["at"]
        if turn["kind"] == Turn.Kind.EDIT:
            yield Edit(*made, turn["path"])
            continue
        wrote = turn["kind"] == Turn.Kind.COMMAND and turn["applied"] is not False
        before, after = _written_files(turn["line"]) if wrote else ([], [])
        yield from (Edit(*made, path, by_shell=True) for path in before)
        if turn["is_run"]:
            # A session that has not been derived anew has only `passed`.
            stored = {True: Outcome.PASSED, False: Outcome.FAILED, None: Outcome.UNCLEAR}
            outcome = Outcome(turn["outcome"] or stored[turn["passed"]])
            yield Run(turn["id"], turn["at"], outcome, turn["label"])
        yield from (Edit(*made, path, by_shell=True) for path in after)


def _written_files(command: str) -> tuple[list[str], list[str]]:
    """The source files that a command line writes before its tests, and after them."""
    if not _MAY_WRITE.search(command) or not (text := shell_text(command)).writes:
        return [], []
    steps = shell_steps(command)
    tests = [index for index, step in enumerate(steps) if runs_tests(" ".join(step.words))]
    # A script names the file that it writes among its strings.
    has_script = any(step.program.startswith(("python", "node")) for step in steps)
    found = [(0, line) for line in (*text.lines, *text.removed) if has_script]
    folder = ""
    for index, step in enumerate(steps):
        words = step.arguments[1:]
        if step.program == "cd" and words:
            # The project's own folder is often given in full, so only a scratch one is believed.
            folder = "/tmp/" if words[0].startswith(("/tmp", "$", "/var/")) else ""
        in_place = step.program in ("sed", "gsed", "perl") and any(
            re.match(r"-[A-Za-z0]{0,4}i|--in-place", word) for word in words
        )
        found += [(index, folder + path) for path in step.outputs + (words if in_place else [])]
    files = [(index, path) for index, path in found if _SOURCE_FILE.fullmatch(path)]
    last_test = tests[-1] if tests else len(steps)
    return (
        [path for index, path in files if index <= last_test],
        [path for index, path in files if index > last_test],
    )
