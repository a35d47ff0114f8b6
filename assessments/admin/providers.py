from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from assessments import access
from assessments.admin.base import Pages, button, pill
from assessments.admin.fields import LinesField
from assessments.lib import validators
from assessments.providers import upstreams
from proxy.models import Upstream

_PAGE = "admin:proxy_upstream_change"
_USUAL_BASE_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
_MODELS_NAMED = 8


class ProviderForm(forms.ModelForm[Upstream]):
    base_url = forms.CharField(
        label="Base URL",
        required=False,
        max_length=500,
        validators=[validators.check_base_url],
        help_text="Leave empty for OpenAI, Anthropic or Google themselves. For a compatible "
        "service, give it as the SDK takes it: https://openrouter.ai/api/v1",
    )
    api_key = forms.CharField(
        label="API key",
        required=False,
        max_length=4000,
        validators=[validators.check_api_key],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A local server may need none.",
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)
    served_models = LinesField(
        label="Models to send here",
        required=False,
        help_text="Names or globs, one to a line. Only needed to choose between providers of the "
        "same kind: empty takes any model.",
    )

    class Meta:
        model = Upstream
        fields = ["name", "kind", "base_url", "served_models"]
        help_texts = {"name": "Candidates see this name in the consent notice."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.api_key_encrypted:
            self.fields["api_key"].widget.attrs["placeholder"] = "Saved. Leave empty to keep it."

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if "base_url" not in given or "kind" not in given:
            return
        given["base_url"] = given["base_url"] or _USUAL_BASE_URLS[given["kind"]]
        if given.get("api_key") or given["remove_key"]:
            self.instance.api_key = given.get("api_key", "")
        elif upstreams.moves_key(self.instance, given["base_url"]):
            self.add_error("api_key", upstreams.KEY_NEEDED_AGAIN)


class ProviderPages(Pages[Upstream]):
    about = "Hermes swaps each candidate's key for yours, and forwards the call to one of these."
    when_empty = "Add your account at OpenAI, Anthropic, Google or any OpenAI-compatible service."
    form = ProviderForm
    change_form_template = "hiring/provider.html"
    list_display = ["name", "kind", "base_url", "key", "used_by"]

    def get_fields(self, request: HttpRequest, obj: Upstream | None = None) -> list[Any]:
        removal = ["remove_key"] if obj and obj.api_key_encrypted else []
        return ["name", "kind", "base_url", "api_key", *removal, "served_models"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Upstream]:
        return super().get_queryset(request).annotate(used_by=Count("assessments")).order_by("name")

    def key(self, upstream: Upstream) -> str:
        if upstream.is_demo:
            return pill("Demo: no real model", "warn")
        return pill("Saved", "ok") if upstream.api_key_encrypted else pill("None", "quiet")

    @admin.display(description="assessments")
    def used_by(self, upstream: Any) -> int:
        return int(upstream.used_by)

    def save_model(self, request: HttpRequest, obj: Upstream, form: Any, change: bool) -> None:
        upstreams.save_upstream(obj, access.actor_of(request), form.changed_data)

    def response_add(self, request: HttpRequest, obj: Upstream, *args: Any, **kwargs: Any) -> Any:
        messages.success(request, "The provider is saved. Test the connection before you use it.")
        return redirect(_PAGE, obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [str(each) for each in objs], {}, set(), upstreams.users_of(objs[0])

    def delete_model(self, request: HttpRequest, obj: Upstream) -> None:
        upstreams.delete_upstream(obj, access.actor_of(request))


@button(_PAGE)
def test_connection(request: HttpRequest, pk: UUID) -> HttpResponse | None:
    model = request.POST.get("model", "").strip()[: validators.MAX_MODEL_NAME_CHARS]
    found = upstreams.check_connection(get_object_or_404(Upstream, pk=pk), model)
    examples = ", ".join(name[:80] for name in found.models[:_MODELS_NAMED] if not model)
    text = f"{found.message} They include {examples}." if examples else found.message
    messages.add_message(request, messages.SUCCESS if found.ok else messages.ERROR, text)
    return None
