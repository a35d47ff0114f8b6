"""Editing a task's brief, guide, clarifications and requirements. Each save adds a version."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from assessments import access
from assessments.authoring import editing, versions
from assessments.authoring.manifest import check_parts
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment

_SALT = "task"


class _Text(forms.CharField):
    def __init__(self, rows: int, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), label_suffix="", **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class _Lines(_Text):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class TextsForm(forms.Form):
    brief = _Text(16, max_length=200_000, help_text="Markdown. Candidates see it from Start.")
    guide = _Text(
        10, label="Reviewer's guide", required=False, max_length=200_000, help_text="Markdown."
    )


class ClarificationForm(forms.Form):
    topic = _Text(3, label="The matter, as a question", max_length=500)
    answer = _Text(3, label="The answer, word for word", max_length=4000)
    keywords = _Lines(3, label="Other words for it, one to a line", required=False)


class RequirementForm(forms.Form):
    name = forms.CharField(max_length=200, label_suffix="")
    tests = _Lines(2, label="Its tests, as globs, one to a line")


_LISTS = {
    name: forms.formset_factory(form, extra=2, can_delete=True, can_delete_extra=False, max_num=100)
    for name, form in (("clarifications", ClarificationForm), ("requirements", RequirementForm))
}


@access.admin_page
@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, pk: UUID) -> HttpResponse:
    assessment = get_object_or_404(Assessment, pk=pk)
    stored, posted, problem = editing.written_parts(assessment), request.POST or None, ""
    try:
        shown = signing.loads(request.POST.get("shown", ""), salt=_SALT)
    except signing.BadSignature:
        shown = stored
    texts = TextsForm(posted, initial=shown)
    lists = {name: made(posted, initial=shown[name], prefix=name) for name, made in _LISTS.items()}
    if all([texts.is_valid(), *(each.is_valid() for each in lists.values())]):
        try:
            return _save(request, assessment, shown, texts, lists)
        except Refused as refusal:
            problem = str(refusal)
            if shown != stored:
                problem += " Save again to put yours in its place."
                shown = _as_seen_now(shown, stored, _edited(shown, texts, lists))
    version = versions.latest(assessment)
    context = {
        "title": f"Edit the task: {assessment.title}",
        "assessment": assessment,
        "form": texts,
        "problem": problem,
        "shown": signing.dumps(shown, salt=_SALT, compress=True),
        "has_checks": version and version.has_checks,
        **lists,
    }
    return render(request, "hiring/task_edit.html", context)


def _save(
    request: HttpRequest,
    assessment: Assessment,
    shown: dict[str, Any],
    texts: TextsForm,
    lists: dict[str, Any],
) -> HttpResponse:
    edited = _edited(shown, texts, lists)
    check_parts(edited["clarifications"], edited["requirements"])
    if version := editing.revise_task(assessment, access.actor_of(request), shown, edited):
        news = f"Saved as version {version.number}. Candidates who have started keep theirs."
        messages.success(request, news)
    else:
        messages.info(request, "Nothing has changed.")
    return redirect("assessment-task", assessment.pk)


def _edited(shown: dict[str, Any], texts: TextsForm, lists: dict[str, Any]) -> dict[str, Any]:
    # A browser's form trims the ends of a text, and changes its line endings.
    edited = {
        name: shown[name] if text == shown[name].replace("\r\n", "\n").strip() else text
        for name, text in texts.cleaned_data.items()
    }
    for name, rows in lists.items():
        kept = (row.cleaned_data for row in rows if row not in rows.deleted_forms)
        edited[name] = [{key: value for key, value in row.items() if value} for row in kept if row]
    return edited


def _as_seen_now(
    shown: dict[str, Any], stored: dict[str, Any], edited: dict[str, Any]
) -> dict[str, Any]:
    """So that a second save replaces only the parts that this person changed."""
    return {name: part if edited[name] == part else stored[name] for name, part in shown.items()}
