"""Runners and their queue, and running an assessment's checks again."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from assessments import access
from assessments.admin.base import show_secret
from assessments.authoring import versions
from assessments.checks import jobs, runners, scheduling
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.checks import CheckRun, Runner

MAX_JOBS_SHOWN = 50


class RunnerForm(forms.Form):
    name = forms.CharField(
        max_length=runners.MAX_NAME_CHARS, help_text="Such as the name of its machine."
    )

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if Runner.objects.filter(name=name, token_hash__isnull=False).exists():
            raise forms.ValidationError(
                "A runner has this name. Revoke it first, or choose another."
            )
        return name


@access.admin_page
def runner_list(request: HttpRequest) -> HttpResponse:
    form = RunnerForm(request.POST or None)
    if form.is_valid():
        name = form.cleaned_data["name"]
        try:
            token = runners.issue_token(name, access.actor_of(request))
        except Refused as refusal:
            form.add_error("name", str(refusal))
        else:
            return show_secret(
                request,
                title=f"Token for {name}",
                about="It is shown only once. On the runner's machine, set HERMES_RUNNER_TOKEN to "
                f"it and run: hermes runner --url {settings.PUBLIC_URL}",
                secret=token,
                back_url=reverse("checks-runners"),
            )
    queue = jobs.waiting().select_related("task_version__assessment", "enrollment", "runner")
    context = {
        "title": "Runners",
        "form": form,
        "runners": sorted(Runner.objects.all(), key=lambda runner: not runner.token_hash),
        "online": set(runners.online()),
        "status": runners.status(),
        "queue": queue[:MAX_JOBS_SHOWN],
        "now": timezone.now(),
    }
    return render(request, "checks/runners.html", context)


@access.admin_page
def revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    runner = get_object_or_404(Runner, pk=pk)
    if request.method == "POST":
        runners.revoke(runner, access.actor_of(request))
        messages.success(request, f"The token of {runner} no longer works.")
        return redirect("checks-runners")
    return render(request, "checks/revoke.html", {"title": f"Revoke {runner}"})


@access.admin_page
def run_again(request: HttpRequest, pk: UUID) -> HttpResponse:
    assessment = get_object_or_404(Assessment, pk=pk)
    if request.method == "POST":
        try:
            count = scheduling.run_again(assessment, access.actor_of(request))
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            whose = "1 candidate's" if count == 1 else f"{count:,} candidates'"
            messages.success(request, f"Queued: the task's trial, and then {whose} work.")
        return redirect("checks-again", pk)
    pinned = assessment.task_versions.exclude(command="").annotate(started=Count("enrollments"))
    current = CheckRun.objects.filter(
        kind=CheckRun.Kind.SUBMISSION,
        task_version__assessment=assessment,
        round=F("enrollment__check_plan__round"),
    )
    states = dict(current.order_by().values_list("state").annotate(Count("pk")))
    context = {
        "title": "Run the checks again",
        "assessment": assessment,
        "versions": [(version, versions.mended(version)) for version in pinned.order_by("number")],
        "states": [(states[s], s.label.lower()) for s in CheckRun.State if s in states],
    }
    return render(request, "checks/run_again.html", context)
