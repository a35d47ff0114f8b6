"""Rewording the prompts of Hermes's own models, with every version kept."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import access, audit
from assessments.assistant import configuration
from assessments.clarifications.choosing import CHOOSE
from assessments.forms.changes import ChangesOnly
from assessments.insights.prompts import ANSWER, OBSERVE, REFLECT, SEARCH, SUGGEST
from assessments.judge.prompts import COMPARE, EXPLAIN
from assessments.models.llm import PromptVersion

PROMPTS = {
    prompt.name: prompt
    for prompt in (
        SEARCH,
        ANSWER,
        OBSERVE,
        REFLECT,
        SUGGEST,
        COMPARE,
        EXPLAIN,
        configuration.PROMPT,
        CHOOSE,
    )
}


class PromptForm(ChangesOnly, forms.Form):
    text = forms.CharField(
        label="Wording",
        widget=forms.Textarea({"rows": 20}),
        help_text="Used from the next call. The reply's format and the checks on it are fixed.",
    )


@access.admin_page
def prompt_list(request: HttpRequest) -> HttpResponse:
    declared = sorted(PROMPTS.values(), key=lambda prompt: prompt.title)
    context = {"title": "Prompts", "prompts": [(prompt, prompt.current()) for prompt in declared]}
    return render(request, "insights/prompts.html", context)


@access.admin_page
def edit_prompt(request: HttpRequest, name: str) -> HttpResponse:
    if name not in PROMPTS:
        raise Http404
    prompt = PROMPTS[name]
    current = prompt.current()
    form = PromptForm(request.POST or None, initial={"text": current.text})
    if form.is_valid():
        try:
            saved = prompt.save(form.cleaned_data["text"], author=access.staff_user(request))
        except ValueError as problem:
            form.add_error("text", str(problem))
        else:
            if saved != current:
                detail = f"{name} version {saved.version}"
                audit.record(access.actor_of(request), "prompt_changed", detail=detail)
            messages.success(request, f"Version {saved.version} is in use.")
            return redirect("llm-prompt", name)
    history = PromptVersion.objects.filter(name=name).select_related("author").order_by("-version")
    versions = [
        {
            "number": version.version,
            "title": f"Version {version.version}",
            "text": version.text or prompt.default,
            "saved": version,
        }
        for version in history
    ]
    versions.append({"number": 0, "title": "Built in", "text": prompt.default})
    context = {"title": prompt.title, "form": form, "current": current, "versions": versions}
    return render(request, "insights/prompt.html", context)
