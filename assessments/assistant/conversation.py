"""A candidate's questions: whether they may be kept and sent, their limits, and their history."""

import math
from collections.abc import Generator, Sequence
from datetime import timedelta
from time import monotonic

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from assessments.access import CONTENT_IS_OPEN, is_erased_or_being_rewritten
from assessments.assistant import configuration
from assessments.assistant.answering import Answer, from_model, from_search
from assessments.assistant.library import HelpDocument
from assessments.enrollment.terms import covers_assistant_provider
from assessments.intake import Intake
from assessments.lib.errors import Refused
from assessments.lib.formatting import duration
from assessments.llm import ledger
from assessments.llm.calls import Call
from assessments.llm.context import clean
from assessments.llm.errors import CallFailed
from assessments.llm.roles import Target
from assessments.masking import withhold
from assessments.models.assistant import AssistantMessage, AssistantSettings, Fallback, Guard
from assessments.models.enrollment import Enrollment, State
from assessments.models.llm import Role
from assessments.models.retention import RightsRequest

MAX_MESSAGE_CHARS = 4000
REMEMBERED_MESSAGES = 6
SHOWN_MESSAGES = 30
# No retry or tool round begins after this long.
PATIENCE_SECONDS = 90


class TooManyMessages(Refused):
    def __init__(self, seconds: int) -> None:
        wait = f"{seconds} seconds" if seconds <= 60 else duration(seconds)
        super().__init__(f"That is a lot of questions. Ask again in {wait}.")
        self.seconds = seconds


def checked_question(message: str) -> str:
    if len(message) > MAX_MESSAGE_CHARS:
        raise Refused(f"A message can have at most {MAX_MESSAGE_CHARS:,} characters.")
    if not (question := clean(message).strip()):
        raise Refused("Type a question first.")
    return question


def ask(
    enrollment: Enrollment, message: str, documents: Sequence[HelpDocument]
) -> Generator[str, None, Answer]:
    """Raises `Refused` at once. The result yields drafts, and returns the answer."""
    question = Intake(enrollment).text(checked_question(message))
    settings = configuration.settings_of(enrollment.assessment)
    return _answer(enrollment, settings, _admit(enrollment, settings), question, documents)


def may_keep(enrollment: Enrollment) -> bool:
    """Read afresh, since a withdrawal or an erasure can come in the middle of a reply."""
    in_force = Enrollment.objects.filter(
        CONTENT_IS_OPEN, consented_at__isnull=False, revoked_at=None
    ).exclude(state=State.DECLINED)
    return in_force.filter(pk=enrollment.pk).exists()


def why_no_model(enrollment: Enrollment, target: Target | None) -> Fallback | None:
    if not may_keep(enrollment):
        return Fallback.NO_CONSENT
    if target is None:
        return Fallback.NO_MODEL
    if not covers_assistant_provider(enrollment, target.upstream):
        return Fallback.UNNAMED_PROVIDER
    return None


def recent_messages(enrollment: Enrollment) -> list[AssistantMessage]:
    if is_erased_or_being_rewritten(enrollment):
        return []
    kept = enrollment.assistant_messages.filter(~Q(reply="") | Q(guard=Guard.PERSONAL_INFO))
    return list(kept.reverse()[:SHOWN_MESSAGES])[::-1]


@transaction.atomic
def _admit(enrollment: Enrollment, settings: AssistantSettings) -> AssistantMessage | None:
    _lock(enrollment)
    if not may_keep(enrollment):
        return None
    now = timezone.now()
    times = enrollment.assistant_messages.reverse().values_list("asked_at", flat=True)
    for most, period in (
        (settings.messages_per_day, timedelta(days=1)),
        (settings.messages_per_minute, timedelta(minutes=1)),
    ):
        for oldest in times.filter(asked_at__gt=now - period)[most - 1 : most]:
            raise TooManyMessages(math.ceil((oldest + period - now).total_seconds()))
    return enrollment.assistant_messages.create(asked_at=now)


def _answer(
    enrollment: Enrollment,
    settings: AssistantSettings,
    message: AssistantMessage | None,
    question: str,
    documents: Sequence[HelpDocument],
) -> Generator[str, None, Answer]:
    if message is None:
        return from_search(documents, question, Fallback.NO_CONSENT)
    target = configuration.target_for(settings)
    answer = None
    try:
        why = why_no_model(enrollment, target)
        if why or target is None:
            answer = from_search(documents, question, why or Fallback.NO_MODEL)
        else:
            call = _call(enrollment, settings, message)
            sent = withhold(question, [enrollment])
            answer = yield from from_model(call, target, documents, sent, _history(enrollment))
    finally:
        _finish(enrollment, message, question, answer)
    return answer


def _call(enrollment: Enrollment, settings: AssistantSettings, message: AssistantMessage) -> Call:
    began = monotonic()

    def check_again() -> None:
        if not may_keep(enrollment) or _passage_removed_since(message):
            raise CallFailed("The candidate has taken their data back.")
        if monotonic() - began > PATIENCE_SECONDS:
            raise CallFailed("The model took too long.")

    budget = ledger.Budget(
        _budget_name(message),
        settings.budget_micros,
        settings.budget_tokens,
        total=lambda: _spent(enrollment),
    )
    wording = configuration.wording_for(settings)
    return Call(Role.ASSISTANT, wording, (), budget, [enrollment], before_attempt=check_again)


def _history(enrollment: Enrollment) -> list[tuple[str, str]]:
    answered = enrollment.assistant_messages.filter(guard="", fallback="").exclude(reply="")
    latest = answered.reverse().values_list("question", "reply")[:REMEMBERED_MESSAGES]
    return [(withhold(question, [enrollment]), reply) for question, reply in list(latest)[::-1]]


def _budget_name(message: AssistantMessage) -> str:
    return f"assistant:{message.pk}"


def _spent(enrollment: Enrollment) -> ledger.Spent:
    """A finished message keeps its own cost, since the log of calls can be erased."""
    amounts = [
        ledger.Spent(message.cost_micros, message.tokens)
        if message.finished_at
        else ledger.spent(_budget_name(message))
        for message in enrollment.assistant_messages.only(
            "enrollment", "finished_at", "cost_micros", "tokens"
        )
    ]
    return ledger.Spent(sum(a.micros for a in amounts), sum(a.tokens for a in amounts))


@transaction.atomic
def _finish(
    enrollment: Enrollment, message: AssistantMessage, question: str, answer: Answer | None
) -> None:
    """Only updates, so that a message erased meanwhile stays erased."""
    _lock(enrollment)
    spent = ledger.spent(_budget_name(message))
    row = AssistantMessage.objects.filter(pk=message.pk)
    row.update(finished_at=timezone.now(), cost_micros=spent.micros, tokens=spent.tokens)
    if answer is None or not may_keep(enrollment):
        return
    row.update(guard=answer.guard, fallback=answer.fallback, unanswered=answer.unanswered)
    # The reply goes too, since it may repeat the details.
    if answer.guard != Guard.PERSONAL_INFO and not _passage_removed_since(message):
        row.update(question=question, reply=answer.reply, sources=answer.sources)


def _passage_removed_since(message: AssistantMessage) -> bool:
    """Such a removal could not reach words that were not yet written."""
    removals = RightsRequest.objects.filter(
        Q(answered_at=None) | Q(answered_at__gte=message.asked_at),
        enrollment=message.enrollment_id,
        kind=RightsRequest.Kind.PASSAGE,
    )
    return removals.exclude(answer="").exists()


def _lock(enrollment: Enrollment) -> None:
    Enrollment.objects.select_for_update().only("pk").get(pk=enrollment.pk)
