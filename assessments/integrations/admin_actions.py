"""What an admin does with an integration, from the pages or the API."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.integrations import applications, calls
from assessments.integrations.registry import SYSTEMS
from assessments.integrations.system import Person, Standing
from assessments.integrations.trouble import notes_of
from assessments.lib import validators
from assessments.lib.errors import Conflict, Refused
from assessments.lib.task_queue import wake
from assessments.models.assessment import Assessment
from assessments.models.integrations import ApplicationEvent, Integration, StageRule
from assessments.outbox import attempts, webhooks
from assessments.outbox.notes import SEND_TASK
from proxy.encryption import UnreadableSecret
from proxy.protocols.values import storable

ADDRESSES = ("api_base_url", "auth_base_url")
CREDENTIALS = {name for system in SYSTEMS.values() for name in system.credentials}
MAX_SECRET_CHARS = 2000

Outcome = ApplicationEvent.Outcome


def webhook_url(integration: Integration) -> str:
    return settings.PUBLIC_URL + reverse("api-integration-webhook", args=[integration.pk])


def save(integration: Integration, given: Mapping[str, Any], actor: audit.Actor) -> None:
    """Sets the secrets, addresses and rules that are given. Raises `ValidationError` by field."""
    is_new = integration._state.adding
    changed = _set_addresses(integration, given)
    changed += _set_credentials(integration, given, all_needed=is_new or bool(changed))
    columns = [*ADDRESSES, "credentials_encrypted"] if changed else []
    if changed:
        integration.token_encrypted = integration.test_message = ""
        integration.token_expires_at = integration.paused_until = integration.test_passed = None
        columns += ["token_encrypted", "token_expires_at", "paused_until"]
        columns += ["test_passed", "test_message"]
    if given.get("webhook_secret") or is_new:
        integration.webhook_secret = given.get("webhook_secret") or secrets.token_hex(24)
        changed.append("webhook_secret")
        columns.append("webhook_secret_encrypted")
    with transaction.atomic():
        integration.save(update_fields=None if is_new else columns)
        audit.record_change(actor, "integration", str(integration), None if is_new else changed)
        if "rules" in given:
            _replace_rules(integration, given["rules"], actor)
        if "credentials_encrypted" in columns and not is_new:
            _retry_waiting(integration)


def _set_addresses(integration: Integration, given: Mapping[str, Any]) -> list[str]:
    changed = []
    for name in ADDRESSES:
        usual, old = getattr(SYSTEMS[integration.kind], name), getattr(integration, name)
        new = given.get(name, old).rstrip("/") or usual
        if new not in (old, usual):
            try:
                _check_address(new)
            except Refused as refusal:
                raise ValidationError({name: str(refusal)}) from None
        if new != old:
            setattr(integration, name, new)
            changed.append(name)
    return changed


def _check_address(url: str) -> None:
    webhooks.check_url(url)
    parts = urlsplit(url)
    if url != f"{parts.scheme}://{parts.netloc}":
        raise Refused("Give only the scheme and the host, such as https://api.example.com.")
    if parts.scheme != "https" and not settings.ALLOW_PRIVATE_WEBHOOKS:
        raise Refused("The credentials are sent there, so the address must start with https://.")


def _set_credentials(
    integration: Integration, given: Mapping[str, Any], *, all_needed: bool
) -> list[str]:
    names = SYSTEMS[integration.kind].credentials
    new = {name: given[name] for name in CREDENTIALS if given.get(name)}
    problems = dict.fromkeys(new.keys() - names.keys(), f"{integration} does not use this.")
    for name in new:
        try:
            validators.check_api_key(new[name])
        except ValidationError as error:
            problems[name] = error.messages[0]
    missing = names.keys() - new.keys()
    if all_needed:
        again = "Give this again: stored credentials are never sent to a new address."
        needed = f"{integration} needs this." if integration._state.adding else again
        problems |= dict.fromkeys(missing, needed)
    if problems:
        raise ValidationError(problems)
    if new:
        try:
            integration.credentials = (integration.credentials if missing else {}) | new
        except UnreadableSecret as error:
            raise ValidationError(dict.fromkeys(missing, f"{error} Give this again.")) from None
    return sorted(new)


def _replace_rules(
    integration: Integration, rules: Sequence[Mapping[str, Any]], actor: audit.Actor
) -> None:
    wanted = {(rule["job"], rule["stage"]): rule["assessment"] for rule in rules}
    if len(wanted) < len(rules):
        raise ValidationError({"rules": "Two rules name the same job and stage."})
    applications.lock(integration)
    for old in integration.rules.select_related("assessment"):
        if wanted.get((old.job, old.stage)) == old.assessment:
            del wanted[old.job, old.stage]
        else:
            delete_rule(old, actor)
    for (job, stage), assessment in wanted.items():
        add_rule(integration, job, stage, assessment, actor)


@transaction.atomic
def delete(integration: Integration, actor: audit.Actor) -> None:
    """Candidates stay, with the links to their applications."""
    applications.lock(integration)
    audit.record(actor, "integration_deleted", detail=str(integration))
    integration.delete()


def show_webhook_secret(integration: Integration, actor: audit.Actor) -> str:
    try:
        secret = integration.webhook_secret
    except UnreadableSecret as error:
        raise Conflict(f"{error} Add that key, or set a new secret.") from None
    audit.record(actor, "integration_secret_shown", detail=str(integration))
    return secret


def test(integration: Integration, actor: audit.Actor) -> None:
    """Calls the system and keeps the result. If it passes, what was waiting is tried again."""
    try:
        passed, message = True, SYSTEMS[integration.kind].test(integration)
    except (calls.CallFailed, UnreadableSecret) as error:
        passed, message = False, storable(str(error))
    integration.test_passed, integration.test_message = passed, message
    with transaction.atomic():
        Integration.objects.filter(pk=integration.pk).update(
            test_passed=passed, test_message=message
        )
        result = "passed" if passed else "failed"
        audit.record(actor, "integration_tested", detail=f"{integration}: {result}")
        if passed:
            _retry_waiting(integration)


def _retry_waiting(integration: Integration) -> None:
    events = attempts.troubled(integration.events.filter(outcome=Outcome.WAITING))
    if attempts.retry(events) + attempts.retry(attempts.troubled(notes_of(integration))):
        wake(SEND_TASK)


@transaction.atomic
def add_rule(
    integration: Integration, job: str, stage: str, assessment: Assessment, actor: audit.Actor
) -> StageRule:
    applications.lock(integration)
    if integration.rules.filter(job=job, stage=stage).exists():
        raise Conflict("This stage already has a rule. Remove that one first.")
    seen = integration.events.filter(job=job, stage=stage).values("job_name", "stage_name").first()
    names = dict(seen) if seen else {}
    rule = integration.rules.create(job=job, stage=stage, assessment=assessment, **names)
    audit.record(actor, "stage_rule_added", detail=f"{integration}, {rule}: {assessment.slug}")
    return rule


@transaction.atomic
def delete_rule(rule: StageRule, actor: audit.Actor) -> None:
    detail = f"{rule.integration}, {rule}: {rule.assessment.slug}"
    audit.record(actor, "stage_rule_deleted", detail=detail)
    rule.delete()


def missed_moves(integration: Integration, job: str, stage: str) -> list[ApplicationEvent]:
    """One move for each application that matched no rule and is not known to have left."""
    moves = integration.events.filter(outcome=Outcome.NO_RULE, job=job, stage=stage)
    histories = defaultdict(list)
    for event in integration.events.filter(external_id__in=moves.values("external_id")):
        histories[event.external_id].append(event)
    latest = map(applications.latest_of, histories.values())
    there = {e.external_id for e in latest if (e.stage, e.standing) == (stage, Standing.ACTIVE)}
    return list({move.external_id: move for move in moves if move.external_id in there}.values())


@transaction.atomic
def retry_events(
    integration: Integration, events: QuerySet[ApplicationEvent], actor: audit.Actor
) -> int:
    """Moves that wait or matched no rule. The worker asks the system who the candidate is."""
    applications.lock(integration)
    moves = events.filter(outcome__in=[Outcome.WAITING, Outcome.NO_RULE])
    fresh = {"status": ApplicationEvent.Status.PENDING, "attempts": 0, "due_at": timezone.now()}
    if count := moves.update(outcome=Outcome.WAITING, **fresh):
        audit.record(actor, "application_events_retried", detail=f"{integration}: {count} in all")
        wake(SEND_TASK)
    return count


@transaction.atomic
def enrol_by_hand(event: ApplicationEvent, person: Person, actor: audit.Actor) -> None:
    """With a name and an address that an admin typed."""
    applications.lock(event.integration)
    if not event.integration.events.filter(pk=event.pk, outcome=Outcome.WAITING).exists():
        raise Conflict("This event is no longer waiting.")
    event.refresh_from_db()
    applications.carry_out(event, person, applications.standing_of(event))
    if event.outcome == Outcome.WAITING:
        raise Refused(event.last_error)
    audit.record(actor, "application_completed", event.enrollment, str(event.integration))
