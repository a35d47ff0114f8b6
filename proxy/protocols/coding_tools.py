"""Names the coding tool behind a request. The client chooses every clue, so none proves it."""

import re
from collections.abc import Mapping

from proxy.protocols.messages import Request

UNKNOWN = "Unknown"

# Looked for in the User-Agent, and in the headers in which tools announce themselves.
TOOLS = {
    r"claude-(cli|code)": "Claude Code",
    r"codex": "Codex",
    r"opencode": "opencode",
    r"gemini-?cli": "Gemini CLI",
    r"qwen-?code": "Qwen Code",
    r"cursor": "Cursor",
    r"aider": "aider",
    r"roo[- ]?code": "Roo Code",
    r"kilo[- ]?code": "Kilo Code",
    r"cline": "Cline",
    r"continue": "Continue",
    r"github-?copilot": "GitHub Copilot",
    r"zed/": "Zed",
    r"junie": "Junie",
    r"jetbrains|intellij": "JetBrains",
    r"windsurf": "Windsurf",
    r"goose": "Goose",
    r"(charm-)?crush": "Crush",
}
ANNOUNCING_HEADERS = ("user-agent", "originator", "x-title", "http-referer")

# For tools that send only their HTTP library's name: how their system prompts begin.
OPENINGS = {
    "You are Cline": "Cline",
    "You are Roo": "Roo Code",
    "You are Kilo Code": "Kilo Code",
    "You are an agent in the Continue CLI": "Continue",
    "<important_rules>": "Continue",
    "Act as an expert software developer": "aider",
    "Act as an expert code analyst": "aider",
    "Act as an expert architect engineer": "aider",
    "You are an expert software engineer that generates concise": "aider",
    "*Briefly* summarize this partial conversation": "aider",
}

LIBRARIES = {
    r"(async)?(azure)?openai/": "OpenAI SDK",
    r"(async)?anthropic/": "Anthropic SDK",
    r"google-genai-sdk": "Google GenAI SDK",
    r"litellm": "LiteLLM",
    r"ai-sdk": "AI SDK",
}


def name_tool(headers: Mapping[str, str], request: Request | None = None) -> str:
    lowered = {name.lower(): value[:300] for name, value in headers.items()}
    for header in ANNOUNCING_HEADERS:
        if tool := _first_match(TOOLS, lowered.get(header, "")):
            return tool
    if request and request.messages and request.messages[0].role == "system":
        for part in request.messages[0].parts:
            for opening, tool in OPENINGS.items():
                if part.text[:200].lstrip().startswith(opening):
                    return tool
    agent = lowered.get("user-agent", "")
    product = re.match(r"[A-Za-z][\w.-]{0,39}", agent, re.ASCII)
    return _first_match(LIBRARIES, agent) or (product[0] if product else UNKNOWN)


def _first_match(names: Mapping[str, str], text: str) -> str:
    if not text:
        return ""
    found = (name for pattern, name in names.items() if re.search(rf"\b(?:{pattern})", text, re.I))
    return next(found, "")
