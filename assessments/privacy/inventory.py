"""Every table that holds a candidate's data. Erasure, removal and export all work from this."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, Model, QuerySet

from assessments.models.assistant import AssistantMessage
from assessments.models.checks import CheckPlan, CheckRun
from assessments.models.clarifications import TaskQuestion
from assessments.models.enrollment import Consent, Enrollment, Summary
from assessments.models.insights import (
    Analysis,
    Excerpt,
    Observation,
    ObservationFlag,
    PassageVector,
    Question,
)
from assessments.models.integrations import Application, ApplicationEvent, ApplicationNote
from assessments.models.judge import Comparison, JudgeEntry
from assessments.models.llm import ModelCall, ModelCallSubject
from assessments.models.masking import KnownIdentifiers
from assessments.models.outbox import Delivery, Mail
from assessments.models.portal import CandidateNote
from assessments.models.retention import RightsRequest, Scope
from assessments.models.review import (
    Comment,
    Feedback,
    Fingerprints,
    InterviewQuestion,
    LineComment,
    Scorecard,
)
from assessments.models.snapshots import (
    Blob,
    BlobKey,
    OwnTestRun,
    Snapshot,
    SnapshotChange,
    SnapshotNote,
    SnapshotState,
    WatchPeriod,
)
from assessments.models.submission import Submission
from assessments.models.turn import Derivation, Turn
from proxy.models import Account, Body, Exchange, RemovedPassage, SetAsideEntry


class Holding(NamedTuple):
    model: type[Model]
    # The lookup from a row to its candidate's id.
    owner: str
    # The section of the export that gives it; empty for bookkeeping that says nothing new.
    section: str
    # What people call it, for those that are counted on confirmations and receipts.
    label: str = ""
    # Fields in which someone may have quoted a passage.
    quoting: tuple[str, ...] = ()

    def rows(self, enrollment_ids: Collection[UUID]) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{f"{self.owner}__in": enrollment_ids})


CONTENT = (
    Holding(Turn, "enrollment", "turns", "turns"),
    Holding(Derivation, "enrollment", ""),
    Holding(KnownIdentifiers, "enrollment", "masked_identifiers", quoting=("text",)),
    Holding(Body, "account", "exchanges"),
    Holding(Exchange, "account", "exchanges", "exchanges"),
    Holding(SetAsideEntry, "account", "unreadable_entries"),
    Holding(RemovedPassage, "account", ""),
    Holding(Summary, "enrollment", "summary"),
    Holding(Comparison, "first__enrollment", "judgements"),
    Holding(JudgeEntry, "enrollment", "judgements", "judge entries"),
    Holding(CheckRun, "enrollment", "checks", "check results"),
    Holding(CheckPlan, "enrollment", ""),
    Holding(Submission, "enrollment", "submissions", "submissions"),
    Holding(SnapshotNote, "enrollment", "snapshot_notes", "notes on snapshots", ("text",)),
    Holding(OwnTestRun, "enrollment", "own_test_runs", "own test runs", ("command", "output")),
    Holding(WatchPeriod, "enrollment", "watch_periods"),
    Holding(SnapshotChange, "snapshot__enrollment", "snapshots"),
    Holding(Snapshot, "enrollment", "snapshots", "snapshots"),
    Holding(Blob, "key__enrollment", "snapshots"),
    Holding(BlobKey, "enrollment", ""),
    Holding(SnapshotState, "enrollment", ""),
    Holding(TaskQuestion, "enrollment", "task_questions", "questions about the task", ("text",)),
    Holding(CandidateNote, "enrollment", "notes", "notes", ("text",)),
    Holding(
        AssistantMessage, "enrollment", "help_assistant", "help questions", ("question", "reply")
    ),
    Holding(Comment, "enrollment", "comments", "reviewers' comments", ("text",)),
    Holding(LineComment, "enrollment", "line_comments", "comments on lines", ("text",)),
    Holding(
        InterviewQuestion, "enrollment", "interview", "interview questions", ("text", "answer")
    ),
    Holding(Fingerprints, "enrollment", ""),
    Holding(ObservationFlag, "enrollment", "insights"),
    Holding(Observation, "enrollment", "insights", "model observations"),
    Holding(Analysis, "enrollment", "insights"),
    Holding(Excerpt, "enrollment", "insights"),
    Holding(Question, "concerns", "insights", "reviewers' questions"),
    Holding(Question.concerns.through, "enrollment", ""),
    Holding(PassageVector, "enrollment", "insights", "search vectors"),
    Holding(ModelCall, "subjects__enrollment", "insights", "model call logs"),
    Holding(ModelCallSubject, "enrollment", ""),
)
RECORD = (
    Holding(Consent, "enrollment", "consents", "consents"),
    Holding(Scorecard, "enrollment", "scorecards", "scorecards", ("note", "ratings")),
    Holding(Feedback, "enrollment", "feedback", "feedback", ("text",)),
    Holding(RightsRequest, "enrollment", "requests", "requests", ("text", "answer")),
    Holding(Mail, "enrollment", "mail", "mails"),
    Holding(Delivery, "enrollment", "webhook_deliveries", "webhook deliveries"),
    Holding(ApplicationNote, "application__enrollment", "application_notes", "application notes"),
    Holding(ApplicationEvent, "enrollment", "application_events"),
    Holding(Application, "enrollment", "applications", "linked applications"),
    Holding(Enrollment.reviewers.through, "enrollment", ""),
    Holding(Account.upstreams.through, "account", ""),
)


def holdings(scope: str) -> tuple[Holding, ...]:
    return CONTENT + RECORD if scope == Scope.RECORD else CONTENT


def count_holdings(enrollment_ids: Collection[UUID], scope: str) -> dict[UUID, Counter[str]]:
    counts: dict[UUID, Counter[str]] = {id_: Counter() for id_ in enrollment_ids}
    for holding in holdings(scope):
        if holding.label:
            grouped = holding.rows(enrollment_ids).order_by().values_list(holding.owner)
            for id_, count in grouped.annotate(Count("pk")):
                counts[id_][holding.label] = count
    return counts
