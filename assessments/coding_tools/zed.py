"""Zed's agent panel."""

from assessments.coding_tools.tool import CodingTool, Route, Setup, json_file


def _setup(route: Route) -> Setup:
    provider = {
        "api_url": route.url,
        "available_models": [{"name": route.model, "max_tokens": 128000}],
    }
    return Setup(
        steps=(
            "Add the settings below to Zed's `settings.json`.",
            "In the agent panel's settings, paste your key under Hermes.",
            "Choose the Hermes model in the agent panel, in this project only.",
        ),
        snippet=json_file({"language_models": {"openai_compatible": {"Hermes": provider}}}),
    )


TOOL = CodingTool(
    slug="zed",
    name="Zed",
    kinds=("openai",),
    configure=_setup,
    chat_only=True,
    caveat=("Edit prediction and external agents bypass Hermes."),
    named_by_header={"zed/": "Zed"},
)
