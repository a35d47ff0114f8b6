"""A module per wire protocol, each with the functions of `wire.Dialect`."""

from collections.abc import Collection

from assessments.llm.dialects import anthropic, gemini, openai, responses
from assessments.llm.wire import Dialect
from proxy.protocols.endpoints import Endpoint

DIALECTS: dict[str, Dialect] = {
    "chat": openai,
    "responses": responses,
    "messages": anthropic,
    "gemini": gemini,
}


def dialect_for(endpoint: Endpoint, without: Collection[str]) -> Dialect:
    if endpoint.kind != "openai":
        return anthropic if endpoint.kind == "anthropic" else gemini
    needs_responses = "chat" in without or endpoint.speaks_responses
    return responses if needs_responses and "responses" not in without else openai
