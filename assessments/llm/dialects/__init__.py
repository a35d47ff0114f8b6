"""A module per upstream kind, each with the functions of `wire.Dialect`."""

from assessments.llm.dialects import anthropic, gemini, openai
from assessments.llm.wire import Dialect

DIALECTS: dict[str, Dialect] = {"openai": openai, "anthropic": anthropic, "gemini": gemini}
