"""opencode, which writes the person's shell commands and its summaries as the model's turns."""

import re
from itertools import pairwise

from assessments.coding_tools.access import FAMILY_PREFIXES
from assessments.coding_tools.parser import ToolParser, correction
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.outcomes import is_refusal
from assessments.transcript.parts import (
    COMPACTION,
    HOUSEKEEPING,
    SUB_AGENT,
    TITLE,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
    plan_approval,
)
from assessments.transcript.tags import inside
from proxy.protocols.messages import Message

RAN_BY_USER = "The following tool was executed by the user"
ASKS_FOR_SUMMARY = "What did we do so far?"
CARRIES_ON = ("Continue if you have next steps", "The previous request exceeded the provider")
READ_FOR_USER = "Called the Read tool with"
MID_TURN = "The user sent the following message:"
ASSUMED_LIMITS = {"context": 128_000, "output": 16_000}
READING_RESOURCE = "Reading MCP resource: "
_APPROVED = re.compile(r"The plan at .{1,500} has been approved, you can now edit files")
_COMMENT = re.compile(r"The user made the following comment regarding .{1,500}?: ")


class Opencode(ToolParser):
    name = "opencode"
    user_agents = ("opencode/",)
    system_openings = ("You are opencode", "You are OpenCode")
    session_headers = ("x-session-id", "x-opencode-session-id", "x-session-affinity")
    prompt_tags = ()
    context_tags = ("system-reminder",)
    guesses_tags = False
    expansions = {
        "Create or update `AGENTS.md` for this repository.": "/init",
        "You are a code reviewer. Your job is": "/review",
    }
    context_openings = (
        RAN_BY_USER,
        READ_FOR_USER,
        *CARRIES_ON,
        READING_RESOURCE,
        "[Binary MCP resource",
        "Failed to read MCP resource",
        "<skill_content",
        "<path>",
        '<task id="',
        "Read tool failed to read",
        "Summarize the task tool output above",
        "Use the above message and context to generate a prompt",
        "Attached image(s) from tool result",
        "Attached media from tool result",
    )

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if not recorded.request.tool_names and recorded.system_texts:
            opening = recorded.system_texts[0][:120]
            if "title generator" in opening:
                return SideCall(TITLE)
            if "summariz" in opening:
                return SideCall(COMPACTION)
            if not recorded.system_opens_with(*self.system_openings):
                return SideCall(HOUSEKEEPING)
        return SideCall(SUB_AGENT) if "x-parent-session-id" in recorded.headers else None

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        pieces = super().read(recorded)
        spoken = [piece for piece in pieces if piece.kind not in ("context", "reasoning")]
        if len(spoken) > 1 and spoken[0].text == ASKS_FOR_SUMMARY and spoken[1].kind == "answer":
            # After compacting unasked, the tool tells the model to carry on.
            unasked = any(piece.text.startswith(CARRIES_ON) for piece in pieces)
            spoken[0].kind, spoken[1].kind = "context", "summary"
            spoken[1].typed = "" if unasked else "/compact"
        typed = [
            call
            for notice, call in pairwise(pieces)
            if notice.text == RAN_BY_USER and call.kind == "call"
        ]
        return self.as_local_commands([p for p in pieces if p.text != RAN_BY_USER], typed)

    def read_message(self, message: Message) -> list[MessagePart]:
        pieces = super().read_message(message)
        for notice, attached in pairwise(pieces):
            # An attached file's text follows the notice of it with no mark of its own.
            is_notice = notice.text.startswith((READ_FOR_USER, READING_RESOURCE))
            if is_notice and attached.kind == "prompt" and pieces[0].kind == "prompt":
                attached.kind, attached.label = "context", "Attachment"
        return pieces

    def read_user_text(self, text: str) -> list[MessagePart]:
        if _APPROVED.match(text):
            return plan_approval()
        if comment := _COMMENT.match(text):
            return [context(comment[0]), MessagePart("prompt", text[comment.end() :])]
        reminder = inside(text, "system-reminder")
        if text.lstrip().startswith("<system-reminder>") and reminder.startswith(MID_TURN):
            return [correction(reminder.removeprefix(MID_TURN).partition("\n\nPlease address")[0])]
        pieces = super().read_user_text(text)
        for piece in pieces:
            if piece.kind == "prompt":
                piece.text = _unquoted(piece.text.strip())
        return pieces

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        feedback = result.text.partition("with the following feedback:")[2]
        return [result, correction(feedback)] if is_refusal(result.text) else [result]


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes around an argument that holds a space."""
    inner = text[1:-1]
    if text[:1] == text[-1:] == '"' and " " in inner and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')
    return text


def _setup(route: Route) -> Setup:
    # Its own `openai` provider speaks Responses, which current models need for tools.
    responses = route.provider.speaks_responses
    name = route.kind if responses or route.kind == "anthropic" else "hermes"
    # It knows the limits of the makers' models. Without any, it never compacts.
    is_known = name != "hermes" and route.model.startswith(FAMILY_PREFIXES[route.kind])
    provider: dict[str, object] = {
        "options": {"baseURL": f"{route.access.url}/v1", "apiKey": "{env:HERMES_API_KEY}"},
        "models": {route.model: {} if is_known else {"limit": ASSUMED_LIMITS}},
    }
    if name == "hermes":
        provider |= {"name": "Hermes", "npm": "@ai-sdk/openai-compatible"}
    model = f"{name}/{route.model}"
    config = {"model": model, "enabled_providers": [name], "provider": {name: provider}}
    if route.pinned:
        config["small_model"] = model
    path = ".hermes/opencode.json"
    return Setup(
        files={path: json_file(config)},
        env={"HERMES_API_KEY": KEY, "OPENCODE_CONFIG": path},
        launch=("opencode",),
        probe=route.probe(responses=responses),
    )


TOOL = CodingTool(
    slug="opencode",
    name="opencode",
    kinds=("anthropic", "openai"),
    configure=_setup,
    parser=Opencode(),
    named_by_header={"opencode": "opencode"},
)
