"""Options that some models refuse. One is given up only when an error names it."""

import json
import re
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction

from assessments.llm.dialects import dialect_for
from assessments.llm.wire import Outgoing, Post, Said, ToolRound
from proxy.models import Upstream
from proxy.protocols.endpoints import Endpoint
from proxy.protocols.faults import Fault

MAX_PLAIN_OUTPUT_TOKENS = 4096
MAX_MODELS_REMEMBERED = 100


class Option(NamedTuple):
    # How an error names it, and how to tell that the request's JSON had it.
    named: str
    sent: str
    # What doing without it costs, for admins; empty if nothing.
    loss: str = ""


# In order: an error about tools on chat completions is cured by leaving chat completions.
OPTIONS = {
    "chat": Option(r"v1/responses|responses api", "/chat/completions"),
    "responses": Option(
        r"(not support|unsupported).{0,40}responses|operation is unsupp", "/responses"
    ),
    "reasoning": Option(r"encrypted.content", "include"),
    "stream_options": Option(r"stream_options|include_usage", "stream_options"),
    "long_replies": Option(
        r"max_?\w{0,12}tokens.{0,80}(too large|at most|maximum allowed|less than|supported range)",
        "",
        f"Replies are limited to {MAX_PLAIN_OUTPUT_TOKENS:,} tokens",
    ),
    "max_completion_tokens": Option(r"max_completion_tokens", "max_completion_tokens"),
    "schema": Option(
        r"response_?format|json_?schema|output_config|output.format|text\.format|response_?mime"
        r"|structured.output|json mode",
        "response_format text output_config responseJsonSchema",
        "The reply's format is asked for in words, and not enforced",
    ),
    "tools": Option(
        r"\btools?\b|tool_choice|function.?(call|declaration)",
        "tools",
        "It works without tools, so it cannot search or open files",
    ),
}
# Noticed in a successful reply, and only shown.
CONTEXT = "context"
_LOSSES = {name: option.loss for name, option in OPTIONS.items()} | {
    CONTEXT: "It seems to drop part of a long prompt. Give the server a larger context window"
}


def build(endpoint: Endpoint, outgoing: Outgoing) -> Post:
    """The request in the provider's protocol, less what it has refused."""
    without = outgoing.without
    if endpoint.service == "local":  # Ollama ignores the newer name without a word.
        without |= {"max_completion_tokens"}
    outgoing = replace(outgoing, model=endpoint.model_id(outgoing.model), without=without)
    if "tools" in without:
        history = [
            Said("user", "\n".join(entry.results)) if isinstance(entry, ToolRound) else entry
            for entry in outgoing.history
        ]
        outgoing = replace(outgoing, tools=(), history=history)
    if "schema" in without and outgoing.schema:
        ask = (
            f"\n\nGive your final reply as only JSON in this schema: {json.dumps(outgoing.schema)}"
        )
        outgoing = replace(outgoing, system=outgoing.system + ask, schema=None)
    if "long_replies" in without:
        limit = min(outgoing.max_output_tokens, MAX_PLAIN_OUTPUT_TOKENS)
        outgoing = replace(outgoing, max_output_tokens=limit)
    return dialect_for(endpoint, without).post(outgoing)


def refused(fault: Fault, post: Post, without: frozenset[str]) -> str:
    """The option of this request that the error names; empty if it names none."""
    if fault.cause not in ("request", "model", "route"):
        return ""
    said = f"{fault.parameter} {fault.message}"
    sent = {
        "",
        post.route.path.removeprefix("/v1"),
        *post.body,
        *post.body.get("generationConfig", ()),
    }
    for name, option in OPTIONS.items():
        was_sent = not sent.isdisjoint(option.sent.split(" "))
        if was_sent and name not in without and re.search(option.named, said, re.IGNORECASE):
            return name
    return ""


def remembered(upstream: Upstream, model: str) -> frozenset[str]:
    # Afresh, since a long job holds its provider while other calls learn.
    stored = Upstream.objects.filter(pk=upstream.pk).values_list("refused_options", flat=True)
    return frozenset((stored.first() or {}).get(model, ())) - {CONTEXT}


@transaction.atomic
def remember(upstream: Upstream, model: str, reasons: dict[str, str]) -> None:
    """An empty `reasons` forgets what the model refused, so that it is asked again."""
    rows = Upstream.objects.filter(pk=upstream.pk)
    for known in rows.select_for_update().values_list("refused_options", flat=True):
        earlier = known.pop(model, {})
        if reasons and len(known) < MAX_MODELS_REMEMBERED:
            known[model] = earlier | reasons
        rows.update(refused_options=known)


def losses(upstream: Upstream, model: str) -> list[str]:
    """What this model's calls do without, each with the provider's reason."""
    reasons = upstream.refused_options.get(model, {})
    return [f"{_LOSSES[name]}: {why}." for name, why in reasons.items() if _LOSSES.get(name)]
