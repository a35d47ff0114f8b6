"""Whether a candidate's tool is getting through, and what went wrong if it is not."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from proxy.accounts import recent_refusals, spend
from proxy.models import Exchange

RECENT = timedelta(hours=1)
MAX_PROBLEMS = 5

# `hermes_setup.py status` shows that the key works, and nothing about the candidate's tool.
_TRIAL = Q(request_headers__has_key="user-agent", **{"request_headers__user-agent": "hermes-setup"})
_OURS = "This is not your fault."
FAILED = (
    Exchange.Outcome.PROVIDER_ERROR,
    Exchange.Outcome.UPSTREAM_FAILED,
    Exchange.Outcome.INTERRUPTED,
)


@dataclass(frozen=True)
class Problem:
    at: datetime
    status: int | None
    message: str
    # The provider's own words.
    detail: str = ""


@dataclass(frozen=True)
class Connection:
    arrived: bool
    answered: bool
    latest: Exchange | None
    problems: list[Problem]
    key_replaced: bool


def connection_of(enrollment: Enrollment) -> Connection:
    """Only what the candidate's own tool did with the key that they hold now counts."""
    replacements = enrollment.audit_entries.filter(action="key_replaced")
    replaced_at = replacements.values_list("at", flat=True).first()
    earlier = _TRIAL | Q(started_at__lt=replaced_at) if replaced_at else _TRIAL
    exchanges = _exchanges(enrollment).exclude(earlier)
    latest, problems = exchanges.first(), recent_problems(enrollment)
    outcomes = set(exchanges.order_by().values_list("outcome", flat=True).distinct())
    # The meter knows of a call's end before the worker has stored it.
    answered = Exchange.Outcome.COMPLETED in outcomes or (
        outcomes <= {Exchange.Outcome.PENDING}
        and any(spend(enrollment.account_id))
        and not _exchanges(enrollment).filter(earlier).exists()
    )
    arrived = bool(answered or latest or problems)
    return Connection(arrived, answered, latest, problems, key_replaced=bool(replaced_at))


def recent_problems(enrollment: Enrollment) -> list[Problem]:
    """The last hour's refusals and failed calls, newest first, each kind once."""
    since = timezone.now() - RECENT
    failed = _exchanges(enrollment).filter(outcome__in=FAILED, started_at__gte=since)[:50]
    problems = [
        Problem(refusal.at, refusal.status, refusal.message)
        for refusal in recent_refusals(enrollment.account_id)
        if refusal.at >= since
    ] + [Problem(e.started_at, e.status, explain(e), e.error[:300]) for e in failed]
    distinct: dict[str, Problem] = {}
    for problem in sorted(problems, key=lambda problem: problem.at, reverse=True):
        distinct.setdefault(problem.message, problem)
    return list(distinct.values())[:MAX_PROBLEMS]


def tool_calls() -> QuerySet[Exchange]:
    """Everyone's, without the script's own trial calls."""
    return Exchange.objects.exclude(_TRIAL)


def _exchanges(enrollment: Enrollment) -> QuerySet[Exchange]:
    own = Exchange.objects.filter(account_id=enrollment.account_id).order_by("-started_at")
    return own.only("started_at", "outcome", "status", "error", "tool", "model_requested")


def explain(exchange: Exchange) -> str:
    status = exchange.status or 0
    if exchange.outcome == Exchange.Outcome.INTERRUPTED:
        return f"Hermes was interrupted during a call. {_OURS} Send it again."
    if exchange.outcome == Exchange.Outcome.UPSTREAM_FAILED:
        return f"The model provider could not be reached, or broke off. {_OURS} Try again."
    if status in (401, 402, 403):
        return f"The provider refused the assessment's account. {_OURS} Tell whoever invited you."
    if status == 404:
        return f"The provider does not know the model “{exchange.model_requested}”. Try another."
    if status == 429:
        return f"The model provider is limiting requests. {_OURS} Wait a moment and try again."
    if 400 <= status < 500:
        return "The provider could not accept a request. If the conversation is long, start anew."
    return f"The model provider had a fault. {_OURS} Try again in a moment."
