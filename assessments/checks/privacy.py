"""Results as a candidate's data: what their export has, and what it must never have.

Erasure needs nothing here: it deletes their `CheckRun` and `CheckPlan` rows.
"""

import re
from typing import Any

from assessments.checks import grading, results
from assessments.checks.paths import is_test
from assessments.intake import Intake
from assessments.masking import Mask, mask_values
from assessments.models.checks import TRIAL_KINDS, UNFINISHED, CheckPlan, CheckRun
from assessments.models.enrollment import Enrollment, State
from assessments.snapshots.projects import submission_tree
from assessments.submission.starters import starter_tree
from assessments.submission.submit import why_closed

HIDDEN_MARK = "[hidden check]"
REMOVED_OUTPUT = "The output and messages were deleted when a passage was removed."
# A shorter name or line is more likely an ordinary word than a quotation.
MIN_QUOTED_CHARS = 8

# Where staff or a model may have quoted a result. The candidate's own words are left alone, or
# they could test a guess at a name.
_WRITTEN_BY_OTHERS = ("scorecards", "comments", "line_comments", "interview", "feedback")
_FIELDS_BY_OTHERS = {
    "candidate": ("decision_note",),
    "insights": ("questions",),
    "judgements": ("comparisons",),
    "requests": ("answer",),
}
_NAME_PARTS = re.compile(r"\.| > |/")
_LINE_PREFIX = re.compile(r"^(?:E |>)\s*")


def may_learn_results(enrollment: Enrollment) -> bool:
    """Once they can no longer submit, and cannot undo that themselves."""
    if enrollment.state == State.WITHDRAWN:
        was_reviewed = enrollment.state_before_withdrawal == State.REVIEWED
        return was_reviewed and enrollment.submissions.exists()
    return bool(why_closed(enrollment))


def with_checks(enrollment: Enrollment, sections: dict[str, Any]) -> dict[str, Any]:
    """Add "checks" to an export's sections, and take the hidden tests out of the others."""
    if not results.has_checks(enrollment):
        return sections | {"checks": []}
    hide = hider(enrollment)
    safe = sections | {name: mask_values(sections[name], hide) for name in _WRITTEN_BY_OTHERS}
    for name, fields in _FIELDS_BY_OTHERS.items():
        safe[name] = _hide_fields(sections[name], fields, hide)
    if may_learn_results(enrollment):
        return safe | {"checks": _totals(enrollment)}
    # The judge was given the totals, and may repeat them.
    waiting = [judgement | {"comparisons": []} for judgement in safe["judgements"]]
    note = "Results, and the judge's remarks, are given here once you can no longer submit."
    return safe | {"checks": [{"withheld": note}], "judgements": waiting}


def forget_texts(enrollment: Enrollment) -> None:
    """Call it after a passage was removed. Outcomes stay; texts go, since they may quote it cut up.

    Removal changes trees, so runs are matched to them again, and jobs under way start afresh.
    """
    runs = CheckRun.objects.filter(enrollment=enrollment)
    runs.filter(state__in=UNFINISHED).delete()
    clean = Intake(enrollment).text
    for pk in list(runs.values_list("pk", flat=True)):
        for run in runs.filter(pk=pk).select_related("snapshot"):
            source = run.snapshot.tree_hash if run.snapshot else run.tree_hash
            runs.filter(pk=pk).update(
                tree_hash=submission_tree(run.submission).hash if run.submission else source,
                tests=[(name, outcome, "") for name, outcome, _ in run.tests],
                explanation=clean(run.explanation),
                output=REMOVED_OUTPUT,
            )
    CheckPlan.objects.filter(pk=enrollment.pk).update(planned_snapshots=None)


def _hide_fields(section: Any, fields: tuple[str, ...], hide: Mask) -> Any:
    if isinstance(section, list):
        return [_hide_fields(row, fields, hide) for row in section]
    return section | {field: mask_values(section[field], hide) for field in fields}


def _totals(enrollment: Enrollment) -> list[dict[str, Any]]:
    submissions = list(enrollment.submissions.defer("diff", "origins"))
    return [
        {
            "version": submission.version,
            "state": result.state,
            "cause": result.cause,
            "passed": result.passed,
            "total": result.total,
            "requirements": [
                {"name": each.name, "passed": each.passed, "total": each.total}
                for each in result.requirements
            ],
        }
        for submission, result in zip(
            submissions, results.for_each(enrollment, submissions, str), strict=False
        )
    ]


def hider(enrollment: Enrollment) -> Mask:
    """Replaces each test's name and each line of a message, unless the starter's tests hold it."""
    starter = starter_tree(enrollment)
    visible = starter.contents(filter(is_test, starter.files))
    known = "\n".join(f"{path}\n{data.decode(errors='replace')}" for path, _, data in visible)
    trials = CheckRun.objects.filter(
        task_version__assessment=enrollment.assessment_id, kind__in=TRIAL_KINDS
    )
    quotable: set[str] = set()
    for runs in (trials, CheckRun.objects.filter(enrollment=enrollment)):
        for tests in runs.values_list("tests", flat=True).iterator(20):
            for name, outcome, message in tests:
                plain = name.partition("[")[0]
                quotable |= {name, plain, *_NAME_PARTS.split(plain)}
                if outcome != grading.PASSED:
                    quotable |= _quotable_lines(message)
    hidden = [text for text in quotable if len(text) >= MIN_QUOTED_CHARS and text not in known]
    hidden.sort(key=len, reverse=True)

    def hide(text: str) -> str:
        for quotation in hidden if len(text) >= MIN_QUOTED_CHARS else ():
            text = text.replace(quotation, HIDDEN_MARK)
        return text

    return hide


def _quotable_lines(message: str) -> set[str]:
    """Each line, and what follows the name of an error in it."""
    lines = {_LINE_PREFIX.sub("", line.strip()) for line in message.splitlines()}
    return lines | {line.partition(": ")[2] for line in lines}
