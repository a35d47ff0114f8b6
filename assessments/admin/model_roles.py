"""The page where an admin gives each of Hermes's own jobs a model."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import access
from assessments.forms.changes import ChangesOnly
from assessments.llm import options, roles
from assessments.llm.errors import ModelError
from assessments.llm.trial import try_role
from assessments.models.llm import ModelRole, Role
from proxy.models import Upstream
from proxy.pricing import prices_at
from proxy.protocols.messages import Usage
from proxy.rates import newest_of_family

ABOUT = {
    Role.SUMMARY: "Writes observations, the narrative and rubric evidence.",
    Role.ASK: "Answers reviewers' questions about sessions.",
    Role.JUDGE: "Compares submitted solutions in pairs.",
    Role.ASSISTANT: "Helps candidates with set-up and the rules.",
    Role.EMBEDDING: "Optional. Lets Ask search by meaning as well as by words.",
}


class RoleForm(ChangesOnly, forms.ModelForm[ModelRole]):
    class Meta:
        model = ModelRole
        fields = ["upstream", "model", "context_tokens"]
        labels = {"upstream": "Provider", "context_tokens": "Context window, in tokens"}

    def __init__(self, role: Role, assigned: ModelRole | None, data: Any) -> None:
        super().__init__(data, instance=assigned or ModelRole(role=role), prefix=role.value)
        if role == Role.EMBEDDING:
            del self.fields["context_tokens"]


@access.admin_page
def model_roles(request: HttpRequest) -> HttpResponse:
    assigned = ModelRole.objects.in_bulk()
    cards = []
    for role, about in ABOUT.items():
        is_sent = request.POST.get("role") == role
        form = RoleForm(role, assigned.get(role), request.POST if is_sent else None)
        if is_sent and _apply(request, role, form):
            return redirect("llm-roles")
        card = {"role": role.value, "label": role.label, "about": about, "form": form}
        cards.append({**card, "assigned": role in assigned, "warnings": _warnings(role)})
    context = {"title": "Model roles", "cards": cards, "has_providers": Upstream.objects.exists()}
    return render(request, "insights/roles.html", context)


def _warnings(role: Role) -> list[str]:
    if not roles.is_assigned(role):
        return []
    target = roles.target_for(role)
    warnings = options.losses(target.upstream, target.model)
    if prices_at(target.upstream).charge(Usage(), target.model).assumed:
        warnings.append(f"Its price is assumed to be that of {newest_of_family(target.model)}.")
    return warnings


def _apply(request: HttpRequest, role: Role, form: RoleForm) -> bool:
    actor = access.actor_of(request)
    if "off" in request.POST:
        roles.unassign(role, actor)
        messages.success(request, f"The {role} role is off.")
        return True
    if not form.is_valid():
        return False
    roles.assign(role, actor=actor, **form.cleaned_data)
    if "try" not in request.POST:
        messages.success(request, f"The {role} role is saved.")
        return True
    try:
        try_role(role)
        messages.success(request, f"The {role} role is saved, and its model answers.")
    except ModelError as problem:
        messages.error(request, f"The {role} role is saved, but does not work. {problem}")
    return True
