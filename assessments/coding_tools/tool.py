"""What Hermes knows of a coding tool. The page, `me/` and the script all read its set-up here.

Configuration goes under `.hermes/` and is named at launch, which outranks the candidate's own
settings and leaves them as they are.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from assessments.coding_tools.access import Access
from assessments.coding_tools.parser import ToolParser

KEY = "YOUR_HERMES_KEY"
MODEL = "MODEL_NAME"


@dataclass(frozen=True)
class Setup:
    files: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    launch: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    snippet: str = ""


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
    def pinned(self) -> bool:
        return not self.access.allows_family(self.kind)


@dataclass(frozen=True)
class CodingTool:
    slug: str
    name: str
    kinds: tuple[str, ...]
    configure: Callable[[Route], Setup]
    caveat: str = ""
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
            return None
        unnamed = Route(access, routes[0].kind, access.chosen_model or MODEL)
        return self.configure(next((route for route in routes if route.model), unnamed))


def json_file(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
