"""A task's page, with its trial and its versions; and uploading and downloading one as a zip."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from assessments import access
from assessments.admin.assessment_new import import_in_pages
from assessments.authoring import exporting, versions
from assessments.authoring.folder import MAX_ZIP_BYTES, Task, read_zip
from assessments.checks import results, runners
from assessments.clarifications.asking import unanswered
from assessments.lib.downloads import download
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.task import TaskVersion

MAX_QUESTIONS_SHOWN = 30


class VersionForm(forms.Form):
    folder = forms.FileField(
        label="Task folder, as a zip",
        widget=forms.FileInput({"accept": ".zip,application/zip"}),
        help_text=f"task.toml and brief.md, with any of guide.md, starter/, hidden/ and solution/. "
        f"Up to {MAX_ZIP_BYTES >> 20} MB.",
    )

    def clean_folder(self) -> Task:
        try:
            return read_zip(self.cleaned_data["folder"].read(MAX_ZIP_BYTES + 1))
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class NewTaskForm(VersionForm):
    slug = forms.SlugField(
        label="Short name", max_length=100, help_text="For the API and commands."
    )
    field_order = ["slug", "folder"]

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"]
        if Assessment.objects.filter(slug=slug).exists():
            raise forms.ValidationError(
                "An assessment has this name. To give it a new version, upload on its Task page."
            )
        return slug


@access.admin_page
@require_http_methods(["GET", "POST"])
def upload(request: HttpRequest) -> HttpResponse:
    form = NewTaskForm(*_posted(request))
    if form.is_valid() and (version := _import(request, form, form.cleaned_data["slug"])):
        return redirect("assessment-task", version.assessment_id)
    return render(request, "hiring/task_upload.html", {"title": "Upload a task", "form": form})


@access.admin_page
@require_http_methods(["GET", "POST"])
def task_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    assessment = get_object_or_404(Assessment, pk=pk)
    form = VersionForm(*_posted(request))
    if form.is_valid() and _import(request, form, assessment.slug):
        return redirect("assessment-task", pk)
    latest = versions.latest(assessment)
    version = _chosen(request, assessment) or latest
    trial = results.trial(version) if version and version.has_checks else None
    listed = assessment.task_versions.annotate(started=Count("enrollments")).order_by("-number")
    readable = access.readable_enrollments(access.staff_user(request)).filter(assessment=assessment)
    context = {
        "title": f"Task: {assessment.title}",
        "assessment": assessment,
        "version": version,
        "is_latest": version == latest,
        "versions": listed.values("number", "created_at", "started"),
        "trial": trial,
        "needs_runner": trial and not trial.finished and not runners.online().exists(),
        "form": form,
        "unanswered": unanswered(readable).reverse()[:MAX_QUESTIONS_SHOWN],
    }
    return render(request, "hiring/task.html", context)


@access.admin_page
@require_GET
def task_zip(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    assessment = get_object_or_404(Assessment, pk=pk)
    chosen = _chosen(request, assessment)
    try:
        task = exporting.export_task(
            assessment, access.actor_of(request), chosen.number if chosen else None
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("assessment-task", pk)
    return download(request, exporting.zipped(task), f"{assessment.slug}.zip", "application/zip")


def _posted(request: HttpRequest) -> tuple[Any, ...]:
    return (request.POST, request.FILES) if request.method == "POST" else ()


def _import(request: HttpRequest, form: forms.Form, slug: str) -> TaskVersion | None:
    try:
        task, actor = form.cleaned_data["folder"], access.actor_of(request)
        imported = import_in_pages(task, slug, actor)
    except Refused as refusal:
        form.add_error("folder", str(refusal))
        return None
    messages.success(request, imported.summary)
    return imported.version


def _chosen(request: HttpRequest, assessment: Assessment) -> TaskVersion | None:
    number = request.GET.get("version")
    if number is None:
        return None
    if not (number.isdecimal() and len(number) < 10):
        raise Http404
    return get_object_or_404(assessment.task_versions, number=int(number))
