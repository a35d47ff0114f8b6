"""A candidate walks every route, with a marker in each part of the task that is not theirs."""

from django.utils import timezone

from assessments import audit
from assessments.authoring import editing
from assessments.clarifications.asking import ask
from assessments.enrollment import lifecycle
from assessments.models.checks import CheckPlan, CheckRun
from assessments.models.enrollment import Enrollment
from assessments.review.decisions import save_feedback
from tests.support.cast import started
from tests.support.checks import HIDDEN_CLASS, TESTS, code, give_task, hand_in, run_checks
from tests.support.snapshots import snap
from tests.walls.expectations import admitted_to
from tests.walls.test_routes import Caller, calls

# The last test's name stands in the hidden file and in the solution.
MARKERS = ("guidemarker", "unaskedmarker", "solutionmarker", HIDDEN_CLASS, "tungsten")
CLARIFICATIONS = [
    {"topic": "Who gets the odd penny?", "answer": "The first by name."},
    {
        "topic": "Is unaskedmarker so?",
        "answer": "Yes, unaskedmarker.",
        "keywords": ["unaskedmarker"],
    },
]


def seen_by(caller):
    routes = [call for call in calls() if "candidate" in (admitted_to(*call) or ())]
    return " ".join(caller.call(*call).text for call in routes)


def test_nothing_hidden_reaches_a_candidate(world, assessment, admin):
    # The world's own task has no files that a runner could be given.
    CheckRun.objects.all().delete()
    CheckPlan.objects.all().delete()
    Enrollment.objects.update(task_version=None)
    assessment.task_versions.all().delete()
    Enrollment.objects.update(restricted_at=timezone.now())
    give_task(assessment, (*TESTS, "refund_solutionmarker"))
    shown = editing.written_parts(assessment)
    hidden = {"guide": "Look for guidemarker.", "clarifications": CLARIFICATIONS}
    editing.revise_task(assessment, audit.SYSTEM, shown, hidden)
    cleo = started(assessment, "Cleo Sample", "cleo@example.com")
    snap(cleo, {"tab.py": code()}, start=True)
    world.rows["snapshot_id"] = snap(cleo, {"tab.py": code(TESTS[0])}).pk
    ask(cleo, "Who gets the odd penny?")
    caller = Caller(world, enrollment=cleo)
    seen = seen_by(caller)

    hand_in(cleo, TESTS[0])
    run_checks()
    actor = audit.Actor("page", admin)
    lifecycle.decide(cleo, actor, decision="advance")
    save_feedback(cleo, actor, "Well done.", release=True)
    seen += seen_by(caller)
    assert "the first by name" in seen and "well done" in seen
    assert [marker for marker in MARKERS if marker in seen] == []
    staff = Caller(world, user=admin)
    world.rows["enrollment_id"] = cleo.pk
    for_staff = "".join(
        staff.call(f"admin/review/<enrollment_id>/{tab}/", "GET").text
        for tab in ("guide", "checks")
    )
    assert all(marker in for_staff for marker in MARKERS)
