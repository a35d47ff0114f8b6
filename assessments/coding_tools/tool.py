"""What Hermes knows of a coding tool. The page, `me/` and the script all read its set-up here.

Configuration goes under `.hermes/` and is named at launch, which outranks the candidate's own
settings and leaves them as they are.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from assessments.coding_tools.access import Access, Provider
from assessments.coding_tools.parser import ToolParser

KEY = "YOUR_HERMES_KEY"
MODEL = "MODEL_NAME"
CHAT_ONLY = (
    "This tool uses Chat Completions, on which OpenAI's newest models refuse tools together with "
    "reasoning. If its calls are refused, choose an older model or another tool."
)


@dataclass(frozen=True)
class Setup:
    files: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    launch: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    snippet: str = ""
    # The protocol and model that the script's `status` tries.
    probe: dict[str, str] | None = None
    # The editor's file of project hooks, and the events that the script adds to it.
    hooks: dict[str, object] | None = None


@dataclass(frozen=True)
class Route:
    """The provider and model that one tool will use."""

    access: Access
    kind: str
    model: str

    @property
    def url(self) -> str:
        return self.access.base_url(self.kind)

    @property
    def provider(self) -> Provider:
        return self.access.provider(self.kind)

    def probe(self, *, responses: bool = False) -> dict[str, str]:
        openai = "openai-responses" if responses else "openai-chat"
        return {"protocol": openai if self.kind == "openai" else self.kind, "model": self.model}

    @property
    def pinned(self) -> bool:
        return not self.access.allows_family(self.kind)


@dataclass(frozen=True)
class CodingTool:
    slug: str
    name: str
    kinds: tuple[str, ...]
    configure: Callable[[Route], Setup]
    caveat: str = ""
    # Whether it sends tools over Chat Completions, and cannot be set to use Responses.
    chat_only: bool = False
    # Its set-up, if it has one, where no provider speaks its protocol.
    configure_alone: Callable[[Access], Setup | None] = lambda access: None
    # Reads its conversations. Without one, they are read as an unknown tool's.
    parser: ToolParser | None = None
    # What to call it and its forks, by a pattern in the headers in which tools announce themselves,
    # or, for those that send only their HTTP library's name, by how the system prompt begins.
    named_by_header: Mapping[str, str] = field(default_factory=dict)
    named_by_prompt: Mapping[str, str] = field(default_factory=dict)

    def setup(self, access: Access) -> Setup | None:
        """None when the assessment has no provider that speaks this tool's protocol."""
        routes = [
            Route(access, kind, access.model_for(kind))
            for kind in self.kinds
            if kind in access.kinds
        ]
        if not routes:
            return self.configure_alone(access)
        unnamed = Route(access, routes[0].kind, access.chosen_model or MODEL)
        route = next((route for route in routes if route.model), unnamed)
        setup = self.configure(route)
        warning = (CHAT_ONLY,) if self.chat_only and route.provider.speaks_responses else ()
        return replace(setup, probe=setup.probe or route.probe(), steps=setup.steps + warning)


def json_file(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
