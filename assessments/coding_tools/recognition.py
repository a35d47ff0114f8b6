"""Names the coding tool behind a request. The client chooses every clue, so none proves it."""

import re
from collections.abc import Mapping

from assessments.coding_tools.parser import SETUP_AGENT
from assessments.coding_tools.registry import TOOLS
from proxy.protocols.messages import Request

UNKNOWN = "Unknown"

_BY_HEADER = {
    **{pattern: name for tool in TOOLS.values() for pattern, name in tool.named_by_header.items()},
    # Not listed, but worth naming.
    r"windsurf": "Windsurf",
    r"goose": "Goose",
    r"(charm-)?crush": "Crush",
}
_BY_PROMPT = {
    opening: name for tool in TOOLS.values() for opening, name in tool.named_by_prompt.items()
}
ANNOUNCING_HEADERS = ("user-agent", "originator", "x-title", "http-referer")

LIBRARIES = {
    r"(async)?(azure)?openai/": "OpenAI SDK",
    r"(async)?anthropic/": "Anthropic SDK",
    r"google-genai-sdk": "Google GenAI SDK",
    r"litellm": "LiteLLM",
    r"ai-sdk": "AI SDK",
}


def name_tool(headers: Mapping[str, str], request: Request | None = None) -> str:
    lowered = {name.lower(): value[:300] for name, value in headers.items()}
    if lowered.get("user-agent", "").startswith(SETUP_AGENT):
        return ""  # Hermes's own check of the key is no tool of the candidate's.
    for header in ANNOUNCING_HEADERS:
        if tool := _first_match(_BY_HEADER, lowered.get(header, "")):
            return tool
    if request and request.messages and request.messages[0].role == "system":
        for part in request.messages[0].parts:
            for opening, tool in _BY_PROMPT.items():
                if part.text[:200].lstrip().startswith(opening):
                    return tool
    agent = lowered.get("user-agent", "")
    product = re.match(r"[A-Za-z][\w.-]{0,39}", agent, re.ASCII)
    return _first_match(LIBRARIES, agent) or (product[0] if product else UNKNOWN)


def _first_match(names: Mapping[str, str], text: str) -> str:
    """The earliest in the text: a tool names itself before its terminal or its library."""
    found = [
        (match.start(), name)
        for pattern, name in names.items()
        if text and (match := re.search(rf"\b(?:{pattern})", text, re.I))
    ]
    return min(found)[1] if found else ""
