"""What a judgement would compare and cost, before anything is saved or spent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from assessments.authoring.versions import brief_for
from assessments.judge import tournament
from assessments.judge.comparing import patch_room
from assessments.judge.entries import Entrant, as_entrants, latest_submissions, prepare, unjudged
from assessments.lib.errors import Conflict, Refused
from assessments.llm.calls import estimate_micros
from assessments.llm.errors import NoModel
from assessments.llm.roles import CHARS_PER_TOKEN, Target, target_for
from assessments.models.assessment import Assessment
from assessments.models.judge import JudgeEntry, Judgement
from assessments.models.submission import Submission

State = Judgement.State


MAX_TASK_CHARS = 200_000
MAX_RUBRIC_CHARS = 20_000
# Instructions, schema and tool descriptions; then the reflection.
OVERHEAD_CHARS = 4_000
REPLY_TOKENS = 1_000
# Room for tool calls and retries, which the estimate leaves out.
DEFAULT_CAP_FACTOR = 3
MIN_DEFAULT_CAP_MICROS = 1_000_000
MIN_DEFAULT_CAP_TOKENS = 500_000

BRIEFS_DIFFER = (
    "Some candidates were given another version of this brief, so an entry that differs from it "
    "may be following theirs."
)


@dataclass(frozen=True)
class Estimate:
    comparisons: int
    tokens: int
    micros: int | None

    @property
    def default_cap_micros(self) -> int:
        return max(DEFAULT_CAP_FACTOR * (self.micros or 0), MIN_DEFAULT_CAP_MICROS)

    @property
    def default_cap_tokens(self) -> int:
        return max(DEFAULT_CAP_FACTOR * self.tokens, MIN_DEFAULT_CAP_TOKENS)


@dataclass(frozen=True)
class Plan:
    """Entries that are screened and priced. Nothing is saved or spent yet."""

    judgement: Judgement
    entries: list[JudgeEntry]
    estimate: Estimate


def plan_diffs(
    task: str, entrants: Sequence[Entrant], *, rubric: str = "", screening: bool = True
) -> Plan:
    return _plan(Judgement(task=task, rubric=rubric, screening=screening), entrants)


def plan_assessment(assessment: Assessment, *, screening: bool = True) -> Plan:
    _check_switched_on(assessment)
    rubric = "\n".join(
        f"{c['name']}. Weak: {c['weak']} Adequate: {c['adequate']} Strong: {c['strong']}"
        for c in assessment.rubric
    )
    submissions = latest_submissions(assessment)
    judgement = Judgement(
        assessment=assessment,
        task=_task(assessment, submissions),
        rubric=rubric,
        screening=screening,
    )
    return _plan(judgement, as_entrants(submissions))


def _task(assessment: Assessment, submissions: Sequence[Submission]) -> str:
    """With the brief that most of them were given, which may have been edited since."""
    given = Counter(brief_for(submission.enrollment) for submission in submissions)
    brief = max(given, key=given.__getitem__, default=assessment.brief)
    parts = (assessment.title, BRIEFS_DIFFER if len(given) > 1 else "", brief)
    return "\n\n".join(filter(None, parts)).strip()


def late_submissions(judgement: Judgement) -> list[Entrant]:
    """Submissions, and new versions of submissions, that the judgement has not seen."""
    if not judgement.assessment:
        return []
    _check_switched_on(judgement.assessment)
    return as_entrants(unjudged(judgement))


def plan_addition(judgement: Judgement, entrants: Sequence[Entrant]) -> Plan:
    if judgement.state != State.DONE:
        raise Conflict(f"Entries can be added once a judgement is done. This is {judgement.state}.")
    if not entrants:
        raise Refused("There is nothing new to compare.")
    replaced = [entrant.key for entrant in entrants if entrant.submission]
    present = list(judgement.entries.exclude(key__in=replaced).defer("posted_files"))
    entries = prepare(judgement, entrants, present)
    return Plan(judgement, entries, _estimate(judgement, _judge(), entries, present))


def _check_switched_on(assessment: Assessment) -> None:
    if not assessment.model_analysis:
        raise Conflict("Analysis by a model is switched off for this assessment.")


def _judge() -> Target:
    try:
        return target_for("judge")
    except NoModel as error:
        raise Conflict(str(error)) from None


def _plan(judgement: Judgement, entrants: Sequence[Entrant]) -> Plan:
    target = _judge()
    judgement.patch_room = patch_room(target)
    entries = prepare(judgement, entrants)
    usable = sum(not entry.set_aside for entry in entries)
    if usable < 2:
        reasons = [
            f" {entry.enrollment or entry.key}: {entry.set_aside}"
            for entry in entries
            if entry.set_aside
        ]
        raise Refused(
            f"A judgement needs at least two usable entries, and has {usable}."
            + "".join(reasons[:5])
        )
    return Plan(judgement, entries, _estimate(judgement, target, entries, []))


def _estimate(
    judgement: Judgement, target: Target, new: list[JudgeEntry], present: list[JudgeEntry]
) -> Estimate:
    room = judgement.patch_room
    sizes = {e.solution: min(len(e.diff), room) for e in present + new if not e.set_aside}
    newcomers = sizes.keys() - {entry.solution for entry in present}
    comparisons = tournament.most_calls(len(sizes), len(newcomers))
    preamble = min(len(judgement.task), room) + min(len(judgement.rubric), room // 4)
    # One more call explains the result.
    calls = comparisons + 1
    chars = int(OVERHEAD_CHARS + preamble + 2 * mean(sizes.values() or [0]))
    each = estimate_micros(target, chars, REPLY_TOKENS)
    return Estimate(
        comparisons,
        calls * (chars // CHARS_PER_TOKEN + REPLY_TOKENS),
        None if each is None else calls * each,
    )
