"""The log of Hermes's own model calls. It shows no input and no reply."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from assessments.admin.base import Pages
from assessments.lib.formatting import dollars, duration
from assessments.models.llm import ModelCall


class ModelCallAdmin(Pages[ModelCall]):
    about = "Every attempt by Hermes's own models. Inputs and replies are not shown."
    when_empty = "They begin once a role has a model."
    list_display = ["started_at", "role", "model", "prompt", "result", "tokens", "cost", "took"]
    list_filter = ["role", "outcome", "upstream_name", "prompt_name"]
    ordering = ["-started_at"]
    fields = [
        "started_at",
        "role",
        "upstream_name",
        "model",
        "prompt",
        "prompt_sha256",
        "result",
        "tokens",
        "cost",
        "took",
        "budget",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelCall]:
        return super().get_queryset(request).defer("reply")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def prompt(self, call: ModelCall) -> str:
        return f"{call.prompt_name} v{call.prompt_version}" if call.prompt_name else "–"

    @admin.display(ordering="outcome")
    def result(self, call: ModelCall) -> str:
        return f"Failed: {call.error}" if call.error else call.get_outcome_display()

    @admin.display(description="Tokens in / out")
    def tokens(self, call: ModelCall) -> str:
        return f"{call.input_tokens:,} / {call.output_tokens:,}"

    @admin.display(ordering="cost_micros")
    def cost(self, call: ModelCall) -> str:
        return "No price" if call.cost_micros is None else dollars(call.cost_micros)

    def took(self, call: ModelCall) -> str:
        end = call.finished_at
        return duration((end - call.started_at).total_seconds() if end else None)
