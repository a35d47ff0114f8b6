"""What is held about a candidate, as plain data. Staff are numbered, not named."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet

from assessments.checks.privacy import with_checks
from assessments.insights.privacy import export_insights
from assessments.judge.privacy import held_about
from assessments.masking.learning import known_identifiers
from assessments.models.enrollment import Enrollment, Summary
from assessments.privacy.erasure_dates import erasure_dates
from assessments.snapshots import privacy as snapshots
from proxy.models import Exchange, SetAsideEntry

PAGE = 200

_CANDIDATE = (
    "id",
    "name",
    "email",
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
    ]
    numbers = {id_: n for n, (id_,) in enumerate(dict.fromkeys(people), 1)}
    scorecards = enrollment.scorecards.values(
        "reviewer",
        "submitted_at",
        "revised_at",
        "score",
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
        "masked_identifiers": [
            {"kind": kind, "text": text} for kind, text in known_identifiers(enrollment)
        ],
        "help_assistant": _rows(enrollment.assistant_messages.all(), "id", "enrollment_id"),
        "scorecards": [{**row, "reviewer": numbers[row["reviewer"]]} for row in scorecards],
        "comments": [{**row, "author": numbers[row["author"]]} for row in comments],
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
        "unreadable_entries": [{**row, "file": f"unreadable/{row['id']}"} for row in unreadable],
        "access_log": list(enrollment.audit_entries.values("at", "action", "channel")),
    }
    return with_checks(enrollment, sections)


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
