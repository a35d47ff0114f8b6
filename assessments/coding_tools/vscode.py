"""VS Code's chat, through a custom endpoint."""

from assessments.coding_tools.tool import CodingTool, Route, Setup, json_file


def _setup(route: Route) -> Setup:
    model = {
        "id": route.model,
        "name": "Hermes",
        "url": f"{route.url}/chat/completions",
        "toolCalling": True,
    }
    return Setup(
        steps=(
            "Run Chat: Manage Language Models, choose Add Models, then Custom Endpoint.",
            "Name it Hermes, paste your key, and choose Chat Completions.",
            "In `chatLanguageModels.json`, which opens, give that entry the models below.",
            "Choose Hermes in the chat's model picker, in this project only.",
        ),
        snippet=json_file(
            {"models": [model | {"maxInputTokens": 128000, "maxOutputTokens": 16000}]}
        ),
    )


TOOL = CodingTool(
    slug="vscode",
    name="VS Code",
    kinds=("openai",),
    configure=_setup,
    chat_only=True,
    caveat=("Inline suggestions bypass Hermes."),
    named_by_header={"github-?copilot": "GitHub Copilot"},
)
