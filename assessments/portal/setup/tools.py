"""Each supported tool's set-up. The page, `me/` and the script all read it from here.

Configuration goes under `.hermes/` and is named at launch, which outranks the candidate's own
settings and leaves them as they are.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from assessments.coding_tools.access import Access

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
class Tool:
    slug: str
    name: str
    kinds: tuple[str, ...]
    configure: Callable[[Route], Setup]
    caveat: str = ""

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


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _claude_code(route: Route) -> Setup:
    env = {
        "ANTHROPIC_BASE_URL": route.url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        # Each of these, left over from the candidate's own work, would bypass the gateway.
        "ANTHROPIC_API_KEY": "",
        "CLAUDE_CODE_USE_BEDROCK": "",
        "CLAUDE_CODE_USE_VERTEX": "",
        "CLAUDE_CODE_USE_FOUNDRY": "",
    }
    if route.pinned:
        env["ANTHROPIC_MODEL"] = route.model
        for size in ("haiku", "sonnet", "opus"):
            if not route.access.allows(f"claude-{size}-\N{SNOWMAN}"):
                env[f"ANTHROPIC_DEFAULT_{size.upper()}_MODEL"] = route.model
    path = ".hermes/claude.json"
    return Setup(files={path: _json({"env": env})}, launch=("claude", "--settings", path))


def _codex(route: Route) -> Setup:
    options = [
        "model_provider=hermes",
        "model_providers.hermes.name=Hermes",
        f"model_providers.hermes.base_url={route.url}",
        "model_providers.hermes.env_key=HERMES_API_KEY",
        # Otherwise a refusal is sent six times before the candidate sees it.
        "model_providers.hermes.stream_max_retries=0",
        *([f"model={route.model}"] if route.pinned else []),
    ]
    flags = [word for option in options for word in ("-c", option)]
    return Setup(env={"HERMES_API_KEY": KEY}, launch=("codex", *flags))


def _gemini_cli(route: Route) -> Setup:
    path = ".hermes/.gemini/settings.json"
    return Setup(
        files={path: _json({"security": {"auth": {"selectedType": "gemini-api-key"}}})},
        env={
            "GOOGLE_GEMINI_BASE_URL": route.url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_HOME": ".hermes",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        launch=("gemini", "--model", route.model) if route.pinned else ("gemini",),
    )


def _opencode(route: Route) -> Setup:
    name = "anthropic" if route.kind == "anthropic" else "hermes"
    provider: dict[str, object] = {
        "options": {"baseURL": f"{route.access.url}/v1", "apiKey": "{env:HERMES_API_KEY}"},
        "models": {route.model: {}},
    }
    if route.kind == "openai":
        provider |= {"name": "Hermes", "npm": "@ai-sdk/openai-compatible"}
    model = f"{name}/{route.model}"
    config = {"model": model, "enabled_providers": [name], "provider": {name: provider}}
    if route.pinned:
        config["small_model"] = model
    path = ".hermes/opencode.json"
    return Setup(
        files={path: _json(config)},
        env={"HERMES_API_KEY": KEY, "OPENCODE_CONFIG": path},
        launch=("opencode",),
    )


def _aider(route: Route) -> Setup:
    prefix, model = route.kind.upper(), f"{route.kind}/{route.model}"
    lines = [
        f"{prefix}_API_BASE={route.url}",
        f"{prefix}_BASE_URL={route.url}",
        f"{prefix}_API_KEY={KEY}",
        # Named so that the candidate's own choices cannot send these calls elsewhere.
        f"AIDER_WEAK_MODEL={model}",
        f"AIDER_EDITOR_MODEL={model}",
        "AIDER_GITIGNORE=false",
    ]
    path = ".hermes/aider.env"
    return Setup(
        files={path: "\n".join(lines) + "\n"},
        launch=("aider", "--env-file", path, "--model", model),
    )


def _cline(route: Route) -> Setup:
    provider = {
        "provider": "openai-compatible",
        "apiKey": KEY,
        "model": route.model,
        "baseUrl": route.url,
    }
    settings = {
        "version": 1,
        "lastUsedProvider": "openai-compatible",
        "providers": {
            "openai-compatible": {
                "settings": provider,
                "updatedAt": "2026-01-01T00:00:00.000Z",
                "tokenSource": "manual",
            }
        },
    }
    return Setup(
        files={".hermes/cline/settings/providers.json": _json(settings)},
        launch=("cline", "--data-dir", ".hermes/cline"),
    )


def _continue(route: Route) -> Setup:
    model = {
        "name": "Hermes",
        "provider": "openai",
        "model": route.model,
        "apiBase": route.url,
        "apiKey": KEY,
    }
    # JSON is YAML, and needs no quoting rules of its own.
    config = _json({"name": "Hermes", "version": "1.0.0", "schema": "v1", "models": [model]})
    path = "./.hermes/continue.yaml"
    return Setup(files={path.removeprefix("./"): config}, launch=("cn", "--config", path))


def _cursor(route: Route) -> Setup:
    access = route.access
    aliases = (name for name in access.aliases if access.allows(name))
    model = access.chosen_model or next(aliases, route.model)
    return Setup(
        steps=(
            "Open Cursor Settings, then Models. Custom keys need a paid Cursor plan.",
            "Paste your key into OpenAI API Key, and switch it on.",
            f"Switch on Override OpenAI Base URL, and enter `{route.url}`.",
            f"Add a custom model named `{model}`. If Cursor refuses the name because it has such "
            "a model already, ask the hiring team for an alias.",
            "In the chat, switch Auto off and choose that model.",
            f"If your plan has no override, use the Azure OpenAI setting: base URL "
            f"`{access.url}`, deployment `{model}`, and your key.",
            "These settings apply to every Cursor window. Switch them off before you open another "
            "project, or that work is recorded too.",
        )
    )


def _vs_code(route: Route) -> Setup:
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
        snippet=_json({"models": [model | {"maxInputTokens": 128000, "maxOutputTokens": 16000}]}),
    )


def _zed(route: Route) -> Setup:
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
        snippet=_json({"language_models": {"openai_compatible": {"Hermes": provider}}}),
    )


def _jetbrains(route: Route) -> Setup:
    return Setup(
        steps=(
            "Open Settings, Tools, AI Assistant, and add an OpenAI-compatible provider.",
            f"Enter the URL `{route.url}` and your key.",
            f"Choose `{route.model}` in chat mode, in this project only.",
        )
    )


def _sdk(route: Route) -> Setup:
    names = {
        "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
        "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        "gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    }
    env: dict[str, str] = {}
    for kind in sorted(route.access.kinds):
        url_name, key_name = names[kind]
        env |= {url_name: route.access.base_url(kind), key_name: KEY}
    return Setup(
        env=env,
        steps=(
            "The official SDKs read these variables. Load `.env.local`, or start your program "
            "with the script's `run`, followed by your own command.",
        ),
    )


TOOLS = {
    tool.slug: tool
    for tool in (
        Tool("claude-code", "Claude Code", ("anthropic",), _claude_code),
        Tool("codex", "Codex", ("openai",), _codex),
        Tool(
            "cursor",
            "Cursor",
            ("openai",),
            _cursor,
            "Cursor's own servers make the calls, so they see your traffic too. Tab, inline edit, "
            "Composer and Auto bypass Hermes. Cursor shows most errors as rate limits: the real "
            "cause is on your page. Wait for your first request to arrive before you start.",
        ),
        Tool("gemini-cli", "Gemini CLI", ("gemini",), _gemini_cli),
        Tool("opencode", "opencode", ("anthropic", "openai"), _opencode),
        Tool("aider", "aider", ("openai", "anthropic"), _aider),
        Tool(
            "cline",
            "Cline",
            ("openai",),
            _cline,
            "This sets up Cline's command line, not its editor extension.",
        ),
        Tool(
            "continue",
            "Continue",
            ("openai",),
            _continue,
            "This sets up Continue's command line, not its editor extension.",
        ),
        Tool("vscode", "VS Code", ("openai",), _vs_code, "Inline suggestions bypass Hermes."),
        Tool("zed", "Zed", ("openai",), _zed, "Edit prediction and external agents bypass Hermes."),
        Tool(
            "jetbrains", "JetBrains", ("openai",), _jetbrains, "Only chat mode goes through Hermes."
        ),
        Tool("sdk", "SDK or other", ("openai", "anthropic", "gemini"), _sdk),
    )
}
