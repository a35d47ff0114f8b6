"""The assistant's use, and each assessment's own prompt, model and limits, with a trial."""

import uuid
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from assessments import access
from assessments.admin.fields import DollarsField
from assessments.assistant import answering, configuration, conversation
from assessments.assistant.usage import usage_for
from assessments.forms.changes import ChangesOnly
from assessments.lib.errors import Refused
from assessments.lib.validators import check_api_key
from assessments.llm.calls import Call
from assessments.llm.ledger import Budget
from assessments.llm.prompts import MAX_PROMPT_CHARS
from assessments.llm.transport import finish
from assessments.models.assessment import Assessment
from assessments.models.assistant import AssistantSettings, Fallback
from assessments.models.enrollment import Enrollment, State
from assessments.models.llm import ModelRole, Role
from assessments.portal.help_documents import documents_for


class SettingsForm(ChangesOnly, forms.ModelForm[AssistantSettings]):
    prompt = forms.CharField(
        required=False,
        max_length=MAX_PROMPT_CHARS,
        widget=forms.Textarea({"rows": 14}),
        help_text="It must say when to use #irrelevant, #personal-info and #manipulation. "
        "Left empty or as the site's, it follows the site's prompt.",
    )
    api_key = forms.CharField(
        label="Own API key",
        required=False,
        max_length=4000,
        validators=[check_api_key],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Used in place of that provider's key, and never shown again.",
    )
    forget_key = forms.BooleanField(label="Forget the saved key", required=False)
    budget_micros = DollarsField(label="Budget for each candidate, in dollars")

    class Meta:
        model = AssistantSettings
        fields = (
            "prompt",
            "upstream",
            "model",
            "api_key",
            "forget_key",
            "context_tokens",
            "budget_micros",
            "budget_tokens",
            "messages_per_minute",
            "messages_per_day",
        )
        labels = {"upstream": "Own provider", "budget_tokens": "Tokens for each candidate"}
        help_texts = {
            "upstream": "Empty uses the site's assistant model. Candidates whose notice named "
            "another provider get a search of the documents instead.",
            "context_tokens": "How much the model named above can read at once.",
            "budget_tokens": "This also caps a model with no known price.",
        }

    def __init__(self, data: Any, settings: AssistantSettings) -> None:
        prompt = settings.prompt or configuration.PROMPT.current().text
        super().__init__(data, instance=settings, initial={"prompt": prompt})
        if not settings.api_key_encrypted:
            del self.fields["forget_key"]

    def clean_prompt(self) -> str:
        return configuration.own_prompt(self.cleaned_data["prompt"])

    def clean(self) -> None:
        data = self.cleaned_data
        key = data.get("api_key") or ("" if data.get("forget_key") else None)
        configuration.choose_model(self.instance, data.get("upstream"), data.get("model", ""), key)


@access.admin_page
def overview(request: HttpRequest) -> HttpResponse:
    context = {
        "title": "Help assistant",
        "usage": usage_for(access.staff_user(request)),
        "role": ModelRole.objects.filter(role=Role.ASSISTANT).first(),
        "assessments": Assessment.objects.select_related("assistant_settings__upstream"),
    }
    return render(request, "assistant/overview.html", context)


@access.admin_page
def assessment_settings(request: HttpRequest, slug: str) -> HttpResponse:
    assessment = get_object_or_404(Assessment, slug=slug)
    form = SettingsForm(request.POST or None, configuration.settings_of(assessment))
    context: dict[str, Any] = {"title": "Help assistant", "assessment": assessment, "form": form}
    if form.is_valid() and "save" in request.POST:
        configuration.save_settings(form.instance, access.actor_of(request), form.changed_data)
        messages.success(request, "Saved. It applies from the next message.")
        return redirect("assistant-settings", slug)
    if form.is_valid():
        try:
            context["answer"] = _try(form.instance, request.POST.get("message", ""))
        except Refused as refusal:
            context["refusal"] = str(refusal)
    context["usage"] = usage_for(access.staff_user(request), assessment)
    return render(request, "assistant/settings.html", context)


def _try(settings: AssistantSettings, message: str) -> answering.Answer:
    """As a candidate who has just started. Only the call's cost is logged."""
    question = conversation.checked_question(message)
    now, minutes = timezone.now(), settings.assessment.duration_minutes
    sample = Enrollment(
        assessment=settings.assessment,
        account_id=uuid.uuid4(),
        state=State.STARTED,
        consented_at=now,
        started_at=now,
        deadline=now + timedelta(minutes=minutes) if minutes else None,
    )
    documents, target = documents_for(sample), configuration.target_for(settings)
    if target is None:
        return answering.from_search(documents, question, Fallback.NO_MODEL)
    call = Call(Role.ASSISTANT, configuration.wording_for(settings), (), Budget("trial"))
    return finish(answering.from_model(call, target, documents, question))
