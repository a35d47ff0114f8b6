"""The official SDKs, and any program that reads their variables."""

from assessments.coding_tools.gemini_cli import NO_VERTEX
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup


def _setup(route: Route) -> Setup:
    names = {
        "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
        "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        "gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    }
    env: dict[str, str] = {}
    for kind in sorted(route.access.kinds):
        url_name, key_name = names[kind]
        env |= {url_name: route.access.base_url(kind), key_name: KEY}
    if "gemini" in route.access.kinds:
        # Google's SDK prefers these to the two above.
        env |= {"GOOGLE_API_KEY": KEY, **NO_VERTEX}
    return Setup(
        env=env,
        steps=(
            "The official SDKs read these variables. Load `.env.local`, or start your program "
            "with the script's `run`, followed by your own command.",
        ),
    )


TOOL = CodingTool(
    slug="sdk",
    name="SDK or other",
    kinds=("openai", "anthropic", "gemini"),
    configure=_setup,
)
