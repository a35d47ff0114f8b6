"""A candidate with a row in every table that can hold one, each quoting their words."""

import uuid
from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.db.models import DateTimeField, F
from django.utils import timezone

from assessments import audit, masking
from assessments.enrollment import lifecycle
from assessments.enrollment.summary import refresh_summary
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, Summary
from assessments.models.insights import Analysis, PassageVector
from assessments.models.integrations import Integration
from assessments.models.judge import Judgement
from assessments.models.llm import ModelCall
from assessments.models.outbox import Webhook
from assessments.models.review import Feedback
from assessments.privacy import requests
from assessments.review import interview, similarity
from assessments.review.comments import add_comment, add_line_comment
from assessments.snapshots import attribution
from assessments.snapshots.notes import set_note
from assessments.snapshots.recording import record_files
from assessments.submission.submit import submit
from assessments.transcript.derive import derive_turns
from proxy.models import RemovedPassage, SetAsideEntry
from tests.support.checks import leave_results
from tests.support.recording import record_chat


def diff_of(words):
    header = "diff --git a/a.py b/a.py\nnew file mode 100644\n--- /dev/null\n+++ b/a.py\n"
    return f"{header}@@ -0,0 +1 @@\n+note = '{words}'\n"


def populate(enrollment, admin, words):
    actor = audit.Actor("page", admin)
    record_chat(enrollment, f"Please keep {words} in mind.", f"I will keep {words} in mind.")
    refresh_summary(enrollment.pk)
    derive_turns(enrollment)
    turn = enrollment.turns.first()
    SetAsideEntry.objects.create(
        id=uuid.uuid4(), account_id=enrollment.pk, header=b"?", body=words.encode()
    )
    RemovedPassage.objects.create(account_id=enrollment.pk, passage_encrypted="unreadable")
    Webhook.objects.get_or_create(url="https://hooks.invalid/")
    _add_application(enrollment)
    _add_snapshots(enrollment, words)
    submission = submit(enrollment, diff_of(words), f"I thought about {words}.")
    leave_results(enrollment, words)
    enrollment.task_questions.create(text=f"What of {words}?")
    enrollment.candidate_notes.create(turn_id=turn.pk, text=f"Note: {words}")
    enrollment.assistant_messages.create(question=f"Is {words} fine?", reply=f"Yes, {words}.")
    add_comment(enrollment, actor, turn.pk, f"They wrote {words}")
    add_line_comment(enrollment, actor, "lines:1:1:1-1", f"This line has {words}")
    asked = interview.add_question(enrollment, actor, f"Why {words}?", f"turn:{turn.pk}")
    interview.record_answer(asked, actor, f"They said {words}")
    similarity.fingerprint_new_submissions(enrollment.assessment_id)
    enrollment.reviewers.add(admin)
    rating = {"level": "strong", "note": f"Rated for {words}", "turns": [str(turn.pk)]}
    enrollment.scorecards.create(reviewer=admin, note=f"Liked {words}", ratings={"framing": rating})
    enrollment.mails.create(kind="receipt", recipient=enrollment.email, text=enrollment.name)
    masking.learn(enrollment, "/home/zebedee")
    requests.ask(enrollment, "correction", f"I meant {words}")
    lifecycle.decide(enrollment, actor, decision="advance", note=f"Because of {words}")
    Feedback.objects.create(
        enrollment=enrollment, text=f"We liked {words}", released_at=timezone.now()
    )
    LogEntry.objects.create(user=admin, object_id=enrollment.pk, action_flag=2, object_repr="x")
    _add_model_output(enrollment, admin, words, submission)
    return enrollment


def _add_application(enrollment):
    """Each later change of state leaves a note, which is never sent."""
    paused = {"paused_until": timezone.now() + timedelta(days=10_000)}
    integration, _ = Integration.objects.get_or_create(kind="ashby", defaults=paused)
    named = {"integration": integration, "external_id": f"application-{uuid.uuid4()}"}
    enrollment.external_id = named["external_id"]
    enrollment.external_url = f"https://tracking.invalid/{enrollment.external_id}"
    enrollment.save(update_fields=["external_id", "external_url"])
    enrollment.applications.create(**named)
    enrollment.application_events.create(digest=enrollment.pk.hex, status="sent", **named)


def _add_snapshots(enrollment, words):
    Assessment.objects.filter(pk=enrollment.assessment_id).update(record_workspace=True)
    enrollment.consents.update(terms=enrollment.consent.terms | {"snapshots": True})
    enrollment.refresh_from_db()
    began, now = enrollment.started_at, timezone.now()
    record_files(enrollment, {}, began, is_start=True)
    step = record_files(enrollment, {"a.py": f"note = '{words}'\n".encode()}, now, f"Keep {words}")
    attribution.refresh(enrollment.pk)
    set_note(step, f"Here I had {words}")
    enrollment.watch_periods.create(id=uuid.uuid4(), started_at=began, ended_at=now)
    enrollment.own_test_runs.create(
        snapshot=step,
        started_at=now,
        ended_at=now,
        exit_code=1,
        verdict="failed",
        command=f"pytest -k '{words}'",
        output=words,
    )


def _add_model_output(enrollment, admin, words, submission):
    assessment = enrollment.assessment
    Analysis.objects.create(enrollment=enrollment)
    seen = enrollment.observations.create(id=uuid.uuid4(), text=f"Said {words}", turn_ids=[])
    seen.flags.create(enrollment=enrollment, author=admin)
    question = assessment.questions.create(asked_by=admin, text="Who?", answer=f"One said {words}")
    question.concerns.add(enrollment)
    question.excerpts.create(enrollment=enrollment, number=1, text=words)
    PassageVector.objects.create(assessment=assessment, enrollment=enrollment, vector=b"1234")
    ModelCall.objects.create(reply=words).subjects.create(enrollment=enrollment)
    sizes = ("patch_room", "estimate_tokens", "expected_comparisons", "cap_micros", "cap_tokens")
    judgement = Judgement.objects.create(
        assessment=assessment, reasoning=words, state="cancelled", **dict.fromkeys(sizes, 1)
    )
    own = judgement.entries.create(
        key="a", enrollment=enrollment, submission=submission, solution=1
    )
    rival = judgement.entries.create(key="b", solution=2)
    for first, second in ((own, rival), (rival, own)):
        judgement.comparisons.create(
            first=first, second=second, choice="A", reflection={"synthesis": words}
        )


def age(enrollment, days):
    """As if everything had happened that many days earlier."""
    gap = timedelta(days=days)
    for model in (Enrollment, Summary):
        times = [f.name for f in model._meta.concrete_fields if isinstance(f, DateTimeField)]
        model.objects.filter(pk=enrollment.pk).update(**{name: F(name) - gap for name in times})
    decided = Enrollment.objects.filter(pk=enrollment.pk, decided_on__isnull=False)
    for row in decided:
        decided.update(decided_on=min(row.decided_on, timezone.localdate()) - gap)
    enrollment.refresh_from_db()
