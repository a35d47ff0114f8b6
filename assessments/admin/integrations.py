"""Connecting an applicant-tracking system, and seeing what passes between the two."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from assessments import access
from assessments.admin import integration_log
from assessments.admin.base import button
from assessments.admin.integration_forms import AddressForm, IntegrationForm, RuleForm
from assessments.integrations import admin_actions, receiving
from assessments.integrations.registry import SYSTEMS
from assessments.integrations.system import Person
from assessments.integrations.trouble import notes_of
from assessments.lib.errors import Conflict, Refused
from assessments.lib.formatting import counted
from assessments.models.integrations import ApplicationEvent, Integration
from assessments.outbox import admin_actions as outbox
from assessments.outbox import attempts
from assessments.outbox.expiry import EVENTS_KEPT_DAYS

PAGE = "integration"


@access.admin_page
def integration_list(request: HttpRequest) -> HttpResponse:
    context = {
        "title": "Applicant tracking",
        "kinds": list(SYSTEMS),
        "connected": [(i, integration_log.stuck_count(i)) for i in Integration.objects.all()],
    }
    return render(request, "integrations/list.html", context)


@access.admin_page
def connect(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in SYSTEMS:
        raise Http404
    integration = Integration(kind=kind)
    return _credentials_form(
        request, integration, f"Connect {integration}", reverse("integrations")
    )


@access.admin_page
def edit(request: HttpRequest, pk: UUID) -> HttpResponse:
    integration = get_object_or_404(Integration, pk=pk)
    title = f"Credentials for {integration}"
    return _credentials_form(request, integration, title, reverse(PAGE, args=[pk]))


def _credentials_form(
    request: HttpRequest, integration: Integration, title: str, back_url: str
) -> HttpResponse:
    form, actor = IntegrationForm(request.POST or None, integration), access.actor_of(request)
    if form.is_valid():
        try:
            admin_actions.save(integration, form.cleaned_data, actor)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            admin_actions.test(integration, actor)
            messages.success(request, "Saved.")
            return redirect(PAGE, integration.pk)
    system = SYSTEMS[integration.kind]
    context = {"title": title, "form": form, "system": system, "back_url": back_url}
    return render(request, "integrations/credentials.html", context)


@access.admin_page
def integration_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _page(request, get_object_or_404(Integration, pk=pk))


def _page(request: HttpRequest, integration: Integration, secret: str = "") -> HttpResponse:
    only_stuck = request.GET.get("show") == "stuck"
    refused_at, heard_at = receiving.last_bad_signature(integration), integration.last_heard_at
    context = {
        "title": str(integration),
        "integration": integration,
        "system": SYSTEMS[integration.kind],
        "webhook_url": admin_actions.webhook_url(integration),
        "is_https": settings.PUBLIC_URL.startswith("https://"),
        "mail_enabled": settings.MAIL_ENABLED,
        "secret": secret,
        "refused_at": refused_at,
        "is_refusing": refused_at and not (heard_at and heard_at > refused_at),
        "rules": integration.rules.select_related("assessment"),
        "stages": integration_log.stages_without_rule(integration),
        "rows": integration_log.recent_rows(integration, only_stuck=only_stuck),
        "max_rows": integration_log.MAX_ROWS,
        "stuck": integration_log.stuck_count(integration),
        "only_stuck": only_stuck,
        "kept_days": EVENTS_KEPT_DAYS,
    }
    return render(request, "integrations/integration.html", context)


@button(PAGE)
def secret(request: HttpRequest, pk: UUID) -> HttpResponse:
    integration = get_object_or_404(Integration, pk=pk)
    shown = admin_actions.show_webhook_secret(integration, access.actor_of(request))
    return _page(request, integration, shown)


@button(PAGE)
def test(request: HttpRequest, pk: UUID) -> None:
    integration = get_object_or_404(Integration, pk=pk)
    admin_actions.test(integration, access.actor_of(request))
    if integration.test_passed:
        messages.success(request, "The test passed.")
    else:
        messages.error(request, "The test failed.")


@button(PAGE)
def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    integration = get_object_or_404(Integration, pk=pk)
    admin_actions.delete(integration, access.actor_of(request))
    messages.success(request, f"Disconnected. Remove the webhooks in {integration} too.")
    return redirect("integrations")


@access.admin_page
def add_rule(request: HttpRequest, pk: UUID) -> HttpResponse:
    integration, actor = get_object_or_404(Integration, pk=pk), access.actor_of(request)
    job, stage = request.GET.get("job", ""), request.GET.get("stage", "")
    form = RuleForm(request.POST or None, initial={"job": job, "stage": stage})
    seen = integration.events.filter(job=job, stage=stage).first() if job and stage else None
    missed = admin_actions.missed_moves(integration, job, stage) if seen else []
    if seen:
        for name in ("job", "stage"):
            form.fields[name].disabled = True
            form.fields[name].widget = form.fields[name].hidden_widget()
    if missed:
        label = f"Also invite those already moved there: {counted(len(missed), 'application')}"
        form.fields["invite_missed"].label = label
        form.fields["invite_missed"].help_text = f"Hermes asks {integration} for their addresses."
    else:
        del form.fields["invite_missed"]
    if form.is_valid():
        given = form.cleaned_data
        events = integration.events.filter(pk__in=[move.pk for move in missed])
        try:
            with transaction.atomic():
                admin_actions.add_rule(
                    integration, given["job"], given["stage"], given["assessment"], actor
                )
                count = given.get("invite_missed") and admin_actions.retry_events(
                    integration, events, actor
                )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            more = f" Looking up {counted(count, 'application')} to invite." if count else ""
            messages.success(
                request, f"The rule is made. It applies to every move from now on.{more}"
            )
            return redirect(PAGE, pk)
    about = (
        f"An application that is moved to “{seen.stage_name or stage}” in “{seen.job_name or job}” "
        "will be invited."
        if seen
        else "If you do not know the IDs, move a test application to the stage: "
        f"it then appears on the page for {integration}, with a button that fills them in."
    )
    return _form(request, form, pk, title="Make a rule", about=about, verb="Make the rule")


@button(PAGE)
def remove_rule(request: HttpRequest, pk: UUID) -> None:
    if not (rule := _chosen(request, get_object_or_404(Integration, pk=pk).rules.all()).first()):
        raise Conflict("That rule has already been removed.")
    admin_actions.delete_rule(rule, access.actor_of(request))
    messages.success(request, "The rule is removed. Those whom it invited are still invited.")


@button(PAGE)
def retry(request: HttpRequest, pk: UUID) -> None:
    integration, actor = get_object_or_404(Integration, pk=pk), access.actor_of(request)
    events, notes = integration.events.all(), notes_of(integration)
    if "all" in request.POST:
        events, notes = attempts.troubled(events), attempts.troubled(notes)
    else:
        events, notes = _chosen(request, events), _chosen(request, notes)
    count = admin_actions.retry_events(integration, events, actor) + outbox.retry(notes, actor)
    if not count:
        raise Conflict("There is nothing left to try again.")
    messages.info(request, f"Queued again: {count:,}. Reload in a few seconds to see how it went.")


@button(PAGE)
def dismiss(request: HttpRequest, pk: UUID) -> None:
    integration, actor = get_object_or_404(Integration, pk=pk), access.actor_of(request)
    events, notes = (
        _chosen(request, integration.events.all()),
        _chosen(request, notes_of(integration)),
    )
    if not outbox.dismiss(events, actor) + outbox.dismiss(notes, actor):
        raise Conflict("That is no longer waiting.")
    messages.info(request, "Cancelled. Hermes will not try that one again.")


@access.admin_page
def enter_address(request: HttpRequest, pk: UUID) -> HttpResponse:
    event = get_object_or_404(ApplicationEvent, pk=pk)
    form = AddressForm(request.POST or None)
    if form.is_valid():
        try:
            admin_actions.enrol_by_hand(
                event, Person(**form.cleaned_data, is_typed=True), access.actor_of(request)
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.info(request, f"{event.get_outcome_display()}.")
            return redirect(PAGE, event.integration_id)
    about = f"For application {event.external_id} in {event.integration}. {event.last_error}"
    words = {"title": "Enter the email address", "about": about, "verb": "Enrol and invite"}
    return _form(request, form, event.integration_id, **words)


def _form(request: HttpRequest, form: object, pk: UUID, **words: str) -> HttpResponse:
    context = {"form": form, "back_url": reverse(PAGE, args=[pk]), **words}
    return render(request, "hiring/form.html", context)


def _chosen(request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
    with suppress(ValueError):
        return rows.filter(pk=UUID(request.POST.get("id", "")))
    return rows.none()
