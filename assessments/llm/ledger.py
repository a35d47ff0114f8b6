"""The log of Hermes's own calls: what they cost, whom they concern, and what can be reused."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Q, Sum
from django.utils import timezone

from assessments.llm.errors import CallFailed, OverBudget
from assessments.llm.prompts import Wording
from assessments.llm.roles import CHARS_PER_TOKEN, Target
from assessments.models.enrollment import Enrollment, State
from assessments.models.llm import ModelCall, ModelCallSubject
from proxy.pricing import prices_at
from proxy.protocols.messages import Usage

REPLY_FORMAT = 1
_ERASED = "This candidate's data has been erased."
UNOWNED_REPLY_LIFE = timedelta(days=30)


@dataclass(frozen=True)
class Spent:
    micros: int
    tokens: int


@dataclass(frozen=True)
class Budget:
    """A named pot. A model with no known price costs nothing here, so only tokens cap it."""

    name: str
    cap_micros: int | None = None
    cap_tokens: int | None = None
    # For caps that several pots share: what all of them have spent and reserved.
    total: Callable[[], Spent] | None = None


def spent(budget_name: str) -> Spent:
    sums = ModelCall.objects.filter(budget=budget_name).aggregate(
        micros=Sum("cost_micros", default=0),
        tokens=Sum("input_tokens", default=0) + Sum("output_tokens", default=0),
    )
    return Spent(int(sums["micros"]), int(sums["tokens"]))


def estimate_usage(input_chars: int, output_tokens: int) -> Usage:
    return Usage(input_tokens=input_chars // CHARS_PER_TOKEN, output_tokens=output_tokens)


def price(target: Target, usage: Usage) -> int | None:
    return prices_at(target.upstream).charge(usage, target.model).micros


def reserve(
    role: str,
    target: Target,
    wording: Wording | None,
    budget: Budget,
    enrollments: Sequence[Enrollment],
    likely: Usage,
) -> ModelCall:
    """Log an attempt at its likely cost, or raise if that passes the cap."""
    ids = {enrollment.pk for enrollment in enrollments}
    try:
        with transaction.atomic():
            entry = ModelCall.objects.create(
                role=role,
                upstream_name=target.upstream.name,
                model=target.model,
                prompt_name=wording.name if wording else "",
                prompt_version=wording.version if wording else 0,
                prompt_sha256=wording.sha256 if wording else "",
                budget=budget.name,
                input_tokens=likely.input_tokens,
                output_tokens=likely.output_tokens,
                cost_micros=price(target, likely),
            )
            ModelCallSubject.objects.bulk_create(
                ModelCallSubject(call=entry, enrollment_id=pk) for pk in ids
            )
    except IntegrityError:
        raise CallFailed(_ERASED) from None
    # Checked after the commit, so that parallel calls see each other's reservations.
    erased = Q(state=State.ERASED) | Q(content_erased_at__isnull=False)
    if Enrollment.objects.filter(erased, pk__in=ids).exists():
        entry.delete()
        raise CallFailed(_ERASED)
    total = budget.total() if budget.total else spent(budget.name)
    if budget.cap_micros is not None and (
        total.micros > budget.cap_micros or budget.cap_micros == 0
    ):
        entry.delete()
        raise OverBudget(f"The spending cap of ${budget.cap_micros / 1e6:,.2f} is reached.")
    if budget.cap_tokens is not None and total.tokens > budget.cap_tokens:
        entry.delete()
        raise OverBudget(f"The cap of {budget.cap_tokens:,} tokens is reached.")
    return entry


def settle(entry: ModelCall, target: Target, usage: Usage, *, error: str = "") -> int:
    """Replace the reservation with the real cost, and return that."""
    cost = price(target, usage)
    # An update, so that an entry erased during the call stays erased.
    ModelCall.objects.filter(pk=entry.pk).update(
        outcome=ModelCall.Outcome.FAILED if error else ModelCall.Outcome.OK,
        error=error[:500],
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost_micros=cost,
        finished_at=timezone.now(),
    )
    return cost or 0


def require_unerased(entry: ModelCall | None) -> None:
    """An entry that has gone was erased, and its input may hold what was to be removed."""
    if entry and not ModelCall.objects.filter(pk=entry.pk).exists():
        raise CallFailed(_ERASED)


def remember(entry: ModelCall, fingerprint: str, reply: Any) -> None:
    stored = json.dumps({"format": REPLY_FORMAT, "reply": reply})
    ModelCall.objects.filter(pk=entry.pk).update(input_sha256=fingerprint, reply=stored)


def recall(fingerprint: str) -> Any:
    stored = ModelCall.objects.filter(input_sha256=fingerprint).values_list("reply", flat=True)
    return next((json.loads(text)["reply"] for text in stored[:1]), None)


def forget_calls(enrollment: Enrollment) -> None:
    """Erase every call about this candidate, including those that also concern others."""
    ModelCall.objects.filter(subjects__enrollment=enrollment).delete()


def forget_budget(budget_name: str) -> None:
    ModelCall.objects.filter(budget=budget_name).delete()


def forget_unowned_replies() -> None:
    """No candidate's retention period covers a call about nobody, so its reply has its own."""
    old = ModelCall.objects.filter(started_at__lt=timezone.now() - UNOWNED_REPLY_LIFE)
    old.filter(subjects=None).exclude(input_sha256="").update(input_sha256="", reply="")
