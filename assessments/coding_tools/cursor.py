"""Cursor, whose servers make the call and put what the person typed in `<user_query>`."""

from dataclasses import replace
from urllib.parse import urlsplit

from assessments.coding_tools.access import Access
from assessments.coding_tools.parser import ToolParser
from assessments.coding_tools.tool import CodingTool, Route, Setup
from assessments.lib.hosts import is_private_host
from assessments.transcript.parts import (
    PROBE,
    MessagePart,
    RecordedRequest,
    SideCall,
    plan_approval,
)

BUILD_PLAN = "Implement the plan as specified, it is attached for your reference. Do NOT edit"
# None of them comes before a tool's call, which a hook that fails could block.
HOOK_EVENTS = (
    "beforeSubmitPrompt",
    "afterAgentResponse",
    "afterAgentThought",
    "afterFileEdit",
    "afterTabFileEdit",
    "afterShellExecution",
    "postToolUse",
    "postToolUseFailure",
    "stop",
)


class Cursor(ToolParser):
    name = "cursor"
    user_agents = ("Cursor/",)
    sure_prompt_tags = ("user_query",)
    context_tags = (
        "rules",
        "agent_skills",
        "agent_transcripts",
        "timestamp",
        "cursor_commands",
        "system_notification",
    )
    context_openings = (
        "Briefly inform the user about the task result",
        "The beginning of the above subagent result is already visible",
    )
    summary_openings = ("[Previous conversation summary]", "<summary>")

    def written_by_tool(self, text: str) -> list[MessagePart]:
        # The plan's title comes first.
        if BUILD_PLAN in text[:500] and "<user_query>" not in text:
            return plan_approval(text)
        return super().written_by_tool(text)

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if recorded.last_user_text.startswith(("Test prompt using", "Testing. Just say hi")):
            return SideCall(PROBE)
        return super().side_call(recorded)


def _hooks_setup(access: Access) -> Setup | None:
    if not access.cursor_hooks:
        return None
    step = (
        "Open this project in Cursor and trust the workspace. Hooks in `.cursor/hooks.json` then "
        "report your work with its AI here, Tab and Auto included, on your own Cursor account."
    )
    return Setup(steps=(step,), hooks={"file": ".cursor/hooks.json", "events": HOOK_EVENTS})


def _setup(route: Route) -> Setup:
    with_key = _key_setup(route)
    if hooks := _hooks_setup(route.access):
        optional = "To use the hiring team's models as well, follow the other steps."
        return replace(hooks, steps=(*hooks.steps, optional, *with_key.steps))
    return with_key


def _key_setup(route: Route) -> Setup:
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


def cursor_problem(public_url: str) -> str:
    """Why Cursor cannot reach this address, judged by its form alone. Empty if it should."""
    parts = urlsplit(public_url)
    if is_private_host(host := parts.hostname or ""):
        return f"Cursor calls from its own servers, which cannot reach the private address {host}."
    if parts.scheme != "https":
        return f"Cursor needs HTTPS, and {public_url} is plain HTTP."
    return ""


TOOL = CodingTool(
    slug="cursor",
    name="Cursor",
    kinds=("openai",),
    configure=_setup,
    configure_alone=_hooks_setup,
    caveat=(
        "Cursor's own servers make the calls, so they see your traffic too. Tab, inline edit, "
        "Composer and Auto do not use your key. Cursor shows most errors as rate limits: the real "
        "cause is on your page. Wait for your first request to arrive before you start."
    ),
    parser=Cursor(),
    named_by_header={"cursor": "Cursor"},
)
