"""JetBrains' AI Assistant."""

from assessments.coding_tools.tool import CodingTool, Route, Setup


def _setup(route: Route) -> Setup:
    return Setup(
        steps=(
            "Open Settings, Tools, AI Assistant, and add an OpenAI-compatible provider.",
            f"Enter the URL `{route.url}` and your key.",
            f"Choose `{route.model}` in chat mode, in this project only.",
        )
    )


TOOL = CodingTool(
    slug="jetbrains",
    name="JetBrains",
    kinds=("openai",),
    configure=_setup,
    caveat=("Only chat mode goes through Hermes."),
    named_by_header={"junie": "Junie", "jetbrains|intellij": "JetBrains"},
)
