"""What is held about a candidate, as plain data. Staff are numbered, not named."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from assessments.checks.privacy import with_checks
from assessments.insights.privacy import export_insights
from assessments.integrations.privacy import export_applications
from assessments.judge.privacy import held_about
from assessments.masking.learning import known_identifiers
from assessments.models.enrollment import Enrollment, Summary
from assessments.models.review import Feedback
from assessments.privacy.erasure_dates import erasure_dates
from assessments.snapshots import privacy as snapshots
from proxy.models import Exchange, SetAsideEntry

PAGE = 200

_REVIEW_LISTS = ("scorecards", "comments", "line_comments", "interview", "judgements")
_CANDIDATE = (
    "id",
    "name",
    "email",
    "external_id",
    "external_url",
    "state",
    "recorded",
    "invited_at",
    "invitation_expires_at",
    "consented_at",
    "started_at",
    "deadline",
    "extra_minutes",
    "submitted_at",
    "declined_at",
    "withdrawn_at",
    "expired_at",
    "revoked_at",
    "restricted_at",
    "content_erased_at",
    "decision",
    "decision_note",
    "decided_on",
    "legal_hold",
    "budget_micros",
    "budget_tokens",
    "requests_per_minute",
    "max_concurrent",
    "allowed_models",
)


def short_sections(enrollment: Enrollment) -> dict[str, Any]:
    """Those that are small enough to hold in memory."""
    assessment = enrollment.assessment
    people = [
        *enrollment.scorecards.values_list("reviewer"),
        *enrollment.comments.values_list("author"),
        *enrollment.line_comments.values_list("author"),
    ]
    numbers = {id_: n for n, (id_,) in enumerate(dict.fromkeys(people), 1)}
    scorecards = enrollment.scorecards.values(
        "reviewer",
        "submitted_at",
        "revised_at",
        "score",
        "result_score",
        "process_score",
        "note",
        "ratings",
        "rubric",
    )
    comments = enrollment.comments.values("author", "written_at", "turn_id", "text")
    submissions = enrollment.submissions.values(
        "version", "submitted_at", "late", "automatic", "superseded_at", "reflection"
    )
    unreadable = SetAsideEntry.objects.filter(account=enrollment.pk).values("id", "at", "reason")
    sections = {
        "candidate": {name: getattr(enrollment, name) for name in _CANDIDATE},
        "assessment": {"slug": assessment.slug, "title": assessment.title},
        "erasure_dates": asdict(erasure_dates(enrollment)),
        "consents": _rows(enrollment.consents.order_by("pk"), "id", "enrollment_id"),
        "summary": next(
            iter(_rows(Summary.objects.filter(pk=enrollment.pk), "enrollment_id")), None
        ),
        "submissions": [{**row, "file": submission_file(row["version"])} for row in submissions],
        **snapshots.export_sections(enrollment),
        "notes": list(enrollment.candidate_notes.values("written_at", "turn_id", "text")),
        "task_questions": _rows(enrollment.task_questions.all(), "id", "enrollment_id"),
        "masked_identifiers": [
            {"kind": kind, "text": text} for kind, text in known_identifiers(enrollment)
        ],
        "help_assistant": _rows(enrollment.assistant_messages.all(), "id", "enrollment_id"),
        "scorecards": [{**row, "reviewer": numbers[row["reviewer"]]} for row in scorecards],
        "comments": [{**row, "author": numbers[row["author"]]} for row in comments],
        "line_comments": [
            {**row, "author": numbers[row["author"]]}
            for row in enrollment.line_comments.values("author", "written_at", "about", "text")
        ],
        "interview": [
            {"by_model": not q.author_id, "about": q.about, "text": q.text, "answer": q.answer}
            for q in enrollment.interview_questions.all()
        ],
        "feedback": Feedback.objects.filter(pk=enrollment.pk).values("text", "released_at").first(),
        "insights": export_insights(enrollment),
        "judgements": held_about(enrollment),
        "requests": list(
            enrollment.rights_requests.values("kind", "asked_at", "text", "answered_at", "answer")
        ),
        "mail": list(
            enrollment.mails.values("kind", "created_at", "status", "sent_at", "subject", "text")
        ),
        "webhook_deliveries": list(
            enrollment.deliveries.values("event", "created_at", "status", "payload")
        ),
        **export_applications(enrollment),
        "unreadable_entries": [{**row, "file": f"unreadable/{row['id']}"} for row in unreadable],
        "access_log": list(enrollment.audit_entries.values("at", "action", "channel")),
    }
    return with_checks(enrollment, sections)


def without_review(sections: dict[str, Any], until: datetime, contact: str) -> dict[str, Any]:
    """For the candidate's own download, while the outcome waits to be released."""
    emptied: dict[str, Any] = {name: [] for name in _REVIEW_LISTS}
    emptied |= {"feedback": None, "insights": {}}
    undecided = {"decision": "", "decision_note": ""}
    note = (
        "The review and the decision are left out until the hiring team has told you the outcome, "
        f"and until {until.day} {until:%B %Y} at the latest. To have them sooner, write to "
        f"{contact or 'the person who sent you your link'} and ask for a copy of your data."
    )
    candidate = sections["candidate"] | undecided
    return {"review_left_out": note} | sections | emptied | {"candidate": candidate}


def without_help_questions(sections: dict[str, Any]) -> dict[str, Any]:
    """For a copy made by staff, who by the notice see no named question to the assistant."""
    if not sections["help_assistant"]:
        return sections
    note = (
        "Staff may not read your questions to the help assistant, and this copy was made by staff. "
        "“Download everything” on your own page includes them."
    )
    return {"help_questions_left_out": note} | sections | {"help_assistant": []}


def turns(enrollment: Enrollment) -> Iterator[dict[str, Any]]:
    for page in pages(enrollment.turns.all()):
        yield from _rows(page, "enrollment_id", "revision", "parser_version")


def exchanges(enrollment: Enrollment) -> Iterator[dict[str, Any]]:
    for page in pages(Exchange.objects.filter(account=enrollment.pk), 20):
        for row in _rows(page, "account_id", "derived_version"):
            yield {
                **row,
                **{f"{way}_file": body_file(row["id"], way) for way in ("request", "response")},
            }


def pages(rows: QuerySet[Any], size: int = PAGE) -> Iterator[QuerySet[Any]]:
    """No cursor stays open between pages, so a slow download cannot hold up an erasure."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), size):
        yield rows.filter(pk__in=ids[start : start + size])


def submission_file(version: int) -> str:
    return f"submissions/{version}.diff"


def body_file(exchange_id: object, direction: str) -> str:
    return f"exchanges/{exchange_id}.{direction}.txt"


def _rows(rows: QuerySet[Any], *left_out: str) -> list[dict[str, Any]]:
    return [{name: row[name] for name in row if name not in left_out} for row in rows.values()]
