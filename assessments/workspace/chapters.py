"""The session as chapters: each prompt, or stretch of work outside the agent, and what came of it.

They are read a page of prompts at a time, so that a long session costs no more than a short one.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import Count, Exists, Min, OuterRef, Q
from django.db.models.functions import Left

from assessments.code_view.margin import shortened
from assessments.diffs.display import readable
from assessments.lib.formatting import counted
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn
from assessments.snapshots import history
from assessments.transcript.clock import Clock
from assessments.transcript.counts import EDIT_MADE, PROMPT, counts_by_prompt, scored
from assessments.transcript.display import MASK_MARGIN
from assessments.transcript.drafts import OUTSIDE_CHANGE
from assessments.workspace import stretches
from assessments.workspace.stretches import Step
from assessments.workspace.turn_windows import last_test_run

Kind, Signal = Turn.Kind, Turn.Signal

PROMPTS_PER_PAGE = 10
MAX_WORDS_CHARS = 280
# A longer pause starts a new stretch of work outside the agent, as a commit does.
MAX_PAUSE = timedelta(minutes=15)

_OTHER_COUNTS = {
    "edited_files": Count("path", filter=EDIT_MADE, distinct=True),
    "edited_path": Min("path", filter=EDIT_MADE),
    "commands": Count("pk", filter=Q(kind=Kind.COMMAND) & ~Q(applied=False)),
    "tool_calls": Count("pk", filter=Q(kind=Kind.TOOL_CALL)),
    "noticed": Count("pk", filter=Q(kind=Kind.CONTEXT, label=OUTSIDE_CHANGE)),
    "answers": Count("pk", filter=Q(kind=Kind.ANSWER)),
}


class Prompt(NamedTuple):
    id: UUID
    sequence: int
    at: datetime
    signal: str
    unseen: bool
    reported: bool
    opening: str


@dataclass
class Chapter:
    # "continued" is more of the agent's work, after something else came between.
    kind: Literal["prompt", "outside", "continued", "commit"]
    at: datetime
    prompt: Prompt | None = None
    # Always neighbours, so that the diff from before the first to the last holds nothing else.
    steps: list[Step] = field(default_factory=list)
    own_test_runs: int = 0
    time: str = ""
    words: str = ""
    # A tone and a few words each.
    pills: list[tuple[str, str]] = field(default_factory=list)
    outcome: list[str] = field(default_factory=list)
    # The candidate's own, on its steps.
    notes: list[str] = field(default_factory=list)

    @property
    def part_query(self) -> str:
        named = {"prompt": self.prompt.sequence} if self.prompt else {}
        if self.steps:
            named |= {"first": self.steps[0].number, "last": self.steps[-1].number}
        return "&".join(f"{name}={value}" for name, value in named.items())

    @property
    def code_query(self) -> str:
        return stretches.comparison_query(self.steps) if self.steps else ""


def chapters(
    enrollment: Enrollment, mask: Mask, passed: dict[int, int], start: int = 0
) -> tuple[list[Chapter], int | None]:
    """Those from the prompt at sequence `start`, and where the next page starts.

    `passed` gives the checks that passed at each step where that is known.
    """
    # A custom command, or the approval of a plan, can start work as a prompt does.
    led_to = enrollment.turns.filter(prompt_id=OuterRef("pk"), sequence__gt=OuterRef("sequence"))
    # In this order, or SQLite runs the subquery for every turn.
    starts_work = PROMPT | (Q(kind=Kind.LOCAL_COMMAND) & Q(Exists(led_to)))
    typed = scored(enrollment).filter(starts_work, sequence__gte=start)
    opened = typed.annotate(opening=Left("text", MAX_WORDS_CHARS + MASK_MARGIN + 1))
    prompts = [Prompt(*row) for row in opened.values_list(*Prompt._fields)[: PROMPTS_PER_PAGE + 1]]
    following = prompts.pop() if len(prompts) > PROMPTS_PER_PAGE else None
    if start and not prompts:
        return [], None
    since, until = prompts[0].at if start else None, following.at if following else None
    snapshots = history.steps(enrollment).filter(_between("taken_at", since, until))
    made = _arrange(prompts, stretches.load_steps(snapshots))
    runs = enrollment.own_test_runs.filter(_between("started_at", since, until))
    _count_test_runs(made, runs.values_list("started_at", flat=True))
    totals = _totals(enrollment, prompts)
    paths, clock = stretches.changed_paths(snapshots), Clock.of(enrollment)
    notes = dict(enrollment.snapshot_notes.values_list("snapshot", "text"))
    for chapter in made:
        chapter.time = clock(chapter.at)
        if changed := stretches.describe(chapter.steps, paths, mask):
            chapter.outcome.append(changed)
        if prompt := chapter.prompt:
            chapter.words = shortened(prompt.opening, mask, MAX_WORDS_CHARS)
            _describe_prompt(chapter, prompt, totals.get(prompt.id), mask)
        _describe_steps(chapter, passed)
        chapter.notes = [
            shortened(notes[step.id], mask) for step in chapter.steps if step.id in notes
        ]
    return made, following.sequence if following else None


def _between(column: str, since: datetime | None, until: datetime | None) -> Q:
    bounds = {f"{column}__gte": since, f"{column}__lt": until}
    return Q(**{name: bound for name, bound in bounds.items() if bound})


def _arrange(prompts: list[Prompt], steps: list[Step]) -> list[Chapter]:
    by_prompt: dict[UUID | None, Chapter] = {p.id: Chapter("prompt", p.at, p) for p in prompts}
    made = list(by_prompt.values())
    asked = sorted(prompt.at for prompt in prompts)
    current = None
    for step in steps:
        if current is None or not _goes_on(current, step, asked):
            current = by_prompt.get(step.prompt_id) if step.origin != "outside" else None
            if current is None or current.steps:
                current = Chapter("continued", step.taken_at)
                if step.origin in ("outside", ""):
                    current.kind = "outside" if step.origin else "commit"
                made.append(current)
        current.steps.append(step)
    return sorted(made, key=lambda chapter: chapter.at)


def _goes_on(chapter: Chapter, step: Step, asked: list[datetime]) -> bool:
    first, last = chapter.steps[0], chapter.steps[-1]
    if step.worktree != last.worktree:
        return False
    if step.origin in ("agent", "mixed"):
        return chapter.kind in ("prompt", "continued") and step.prompt_id == first.prompt_id
    if bisect_right(asked, step.taken_at) != bisect_right(asked, last.taken_at):
        return False
    if not step.origin:
        return True
    is_soon = step.taken_at - last.taken_at <= MAX_PAUSE and step.unchanged_at is not None
    return chapter.kind == "outside" and is_soon and not last.commit


def _count_test_runs(made: list[Chapter], times: Iterable[datetime]) -> None:
    starts = [chapter.at for chapter in made]
    for at in times:
        if index := bisect_right(starts, at):
            made[index - 1].own_test_runs += 1


def _totals(enrollment: Enrollment, prompts: list[Prompt]) -> dict[UUID | None, Any]:
    ids = [prompt.id for prompt in prompts]
    counts = counts_by_prompt(enrollment, ids)
    others = scored(enrollment).filter(prompt_id__in=counts).values("prompt_id")
    return {
        row["prompt_id"]: row | counts[row["prompt_id"]] for row in others.annotate(**_OTHER_COUNTS)
    }


def _describe_prompt(chapter: Chapter, prompt: Prompt, totals: Any, mask: Mask) -> None:
    pills, outcome = chapter.pills, chapter.outcome
    if prompt.unseen:
        pills.append(("quiet", "not seen by the gateway"))
    if prompt.reported:
        pills.append(("quiet", "reported by the tool"))
    if prompt.signal:
        pills.append(("warn", Signal(prompt.signal).label.lower()))
    if not totals:
        return
    if refused := totals["refused"]:
        pills.append(("warn", f"refused {counted(refused, 'edit')}"))
    elif totals["refusals"]:
        pills.append(("warn", "refused a proposal"))
    if totals["interruptions"] and prompt.signal != Signal.INTERRUPTION:
        pills.append(("warn", "interrupted"))
    if totals["noticed"] and not chapter.steps:
        pills.append(("warn", "the tool saw a change outside the agent"))
    if totals["edits"] and not outcome:
        files, path = totals["edited_files"], readable(mask(totals["edited_path"]))
        where = counted(files, "file") if files > 1 or not path else path
        outcome.append(f"{counted(totals['edits'], 'edit')} in {where}")
    if totals["commands"]:
        outcome.append(counted(totals["commands"], "command"))
    if not outcome and totals["tool_calls"]:
        outcome.append(counted(totals["tool_calls"], "tool call"))
    if not outcome and totals["answers"]:
        outcome.append("an answer")
    if totals["last_run"]:
        outcome.append(f"the agent’s {last_test_run(totals)[1]}")


def _describe_steps(chapter: Chapter, passed: dict[int, int]) -> None:
    steps = chapter.steps
    if any(step.origin == "mixed" for step in steps):
        chapter.pills.append(("warn", "partly outside the agent"))
    if steps and steps[0].unchanged_at is None and chapter.kind == "outside":
        chapter.pills.append(("quiet", "after a gap"))
    if steps:
        before, after = passed.get(steps[0].base), passed.get(steps[-1].number)
        if before is not None and after is not None and before != after:
            chapter.pills.append(("ok" if after > before else "bad", f"checks {before} → {after}"))
    if chapter.own_test_runs:
        chapter.outcome.append(counted(chapter.own_test_runs, "own test run"))
    if commits := sum(bool(step.commit) for step in steps):
        chapter.outcome.append(counted(commits, "commit"))
