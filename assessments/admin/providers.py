from copy import copy
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from assessments import access
from assessments.admin.base import Pages, button, pill
from assessments.admin.fields import AliasesField, LinesField
from assessments.lib import validators
from assessments.llm import options
from assessments.providers import presets, upstreams
from proxy import model_names
from proxy.models import Upstream

_PAGE = "admin:proxy_upstream_change"
_TEST = "_test"
_MODELS_NAMED = 8


class _SecretField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return presets.tidy_secret(super().to_python(value) or "")


class _ModelMapField(AliasesField):
    default_validators = [presets.check_model_map]


class ProviderForm(forms.ModelForm[Upstream]):
    base_url = forms.CharField(
        label="Base URL",
        required=False,
        max_length=500,
        validators=[validators.check_base_url],
        help_text="Leave empty for the service's usual address. For a compatible or local server, "
        "give it as the SDK takes it: http://localhost:11434/v1",
    )
    api_key = _SecretField(
        label="API key",
        required=False,
        max_length=presets.MAX_SECRET_CHARS,
        validators=[validators.check_api_key],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A local server may need none. For a "
        "cloud, you can paste the JSON of an access key, service account or service principal.",
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)
    served_models = LinesField(
        label="Models to send here",
        required=False,
        help_text="Names or globs, one to a line. Only needed to choose between providers of the "
        "same kind: empty takes any model.",
    )
    model_map = _ModelMapField(
        label="Model IDs", required=False, help_text=presets.HELP["model_map"]
    )
    allowed_betas = LinesField(
        label="Beta headers", required=False, help_text=presets.HELP["allowed_betas"]
    )

    class Meta:
        model = Upstream
        fields = ["name", "kind", "base_url", "served_models", *presets.HELP]
        labels = {"kind": "API", "use_server_identity": "Use this server's own cloud identity"}
        help_texts = {"name": "Candidates see this name in the consent notice.", **presets.HELP}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.api_key_encrypted:
            self.fields["api_key"].widget.attrs["placeholder"] = "Saved. Leave empty to keep it."

    def clean(self) -> None:
        super().clean()
        if self.errors.keys() - {"name"}:
            return
        given, upstream = self.cleaned_data, copy(self.instance)
        for name in ("kind", "base_url", *presets.HELP):
            setattr(upstream, name, given[name])
        secret = given["api_key"] if given["api_key"] or given["remove_key"] else None
        problems = upstreams.complete_and_check(upstream, secret)
        given["base_url"] = upstream.base_url
        self.instance.api_key_encrypted = upstream.api_key_encrypted
        for name, problem in problems.items():
            self.add_error(name, problem)

    def is_valid(self) -> bool:
        """After a test, the page is shown again and nothing is saved."""
        return super().is_valid() and _TEST not in self.data


class ProviderPages(Pages[Upstream]):
    about = "Hermes swaps each candidate's key for yours, and forwards the call to one of these."
    when_empty = "Add your account at OpenAI, Anthropic, Google, a cloud or a compatible service."
    form = ProviderForm
    change_form_template = "hiring/provider.html"
    list_display = ["name", "kind", "base_url", "key", "used_by"]

    def get_fieldsets(self, request: HttpRequest, obj: Upstream | None = None) -> Any:
        removal = ["remove_key"] if obj and obj.api_key_encrypted else []
        return [
            (None, {"fields": ["name", "service", "kind", "base_url", "api_key", *removal]}),
            ("For a cloud", {"fields": ["region", "project", "use_server_identity", "model_map"]}),
            ("Rarely needed", {"fields": ["served_models", "workspace_id", "allowed_betas"]}),
        ]

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        saved = self.get_object(request, object_id) if object_id else None
        models = saved.refused_options if saved else ()
        losses = [(m, loss) for m in models if saved for loss in options.losses(saved, m)]
        # Here, because Django's own view holds a transaction open.
        if _TEST in request.POST and self.has_change_permission(request, saved):
            form = self.get_form(request, saved)(request.POST, instance=saved)
            if not form.errors.keys() - {"name"}:
                _report_connection(request, form.instance)
        return super().changeform_view(request, object_id, form_url, {"losses": losses})

    def get_queryset(self, request: HttpRequest) -> QuerySet[Upstream]:
        return super().get_queryset(request).annotate(used_by=Count("assessments")).order_by("name")

    def key(self, upstream: Upstream) -> str:
        if upstream.is_demo:
            return pill("Demo: no real model", "warn")
        if upstream.use_server_identity:
            return pill("The server's own", "ok")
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
    _report_connection(request, get_object_or_404(Upstream, pk=pk))
    return None


def _report_connection(request: HttpRequest, upstream: Upstream) -> None:
    model = request.POST.get("model", "").strip()[: validators.MAX_MODEL_NAME_CHARS]
    found = upstreams.check_connection(upstream, model)
    listed = [] if model or upstream.endpoint.is_cloud else model_names.for_chat(found.models)
    examples = ", ".join(name[:80] for name in listed[:_MODELS_NAMED])
    text = f"{found.message} They include {examples}." if examples else found.message
    messages.add_message(request, messages.SUCCESS if found.ok else messages.ERROR, text)
