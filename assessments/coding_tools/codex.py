"""Codex, which labels its own calls in a header and may act through JavaScript."""

import json
import re
from dataclasses import replace
from typing import Any

from assessments.coding_tools.parser import ToolParser, placed, tag_label
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup
from assessments.transcript.actions import Action
from assessments.transcript.outcomes import Output, patch_failed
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
from assessments.transcript.questions import ANSWER
from assessments.transcript.scripts import script_actions
from assessments.transcript.state import Proposal
from assessments.transcript.tags import inside
from proxy.protocols.values import as_text, dicts, load

_ELEMENT = re.compile(r"\s*<(skill|heartbeat|[a-z]{1,30}(?:_[a-z]{1,30}){1,4})[ >]")
# The editor extension and the app put files, selections and comments above this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
QUESTION_REPLY = "send_user_message_question_reply"
IMPLEMENT = "Implement the plan."
_RUNNING = re.compile(r'^Script running with cell ID (\w+)|(?:session ID |"session_id":)(\d+)')
_POLLED = re.compile(r"""\b(cell|session)_id['"]?: ?['"]?(\w+)""")


class Codex(ToolParser):
    name = "codex"
    user_agents = ("codex", "Codex")
    system_openings = ("You are Codex", "You are a coding agent running in the Codex CLI")
    session_headers = ("session-id", "session_id")
    prompt_tags = ()
    guesses_tags = False
    context_openings = (
        "# AGENTS.md instructions",
        "Warning: apply_patch was",
        "Warning: The maximum number of unified exec",
        "Side conversation boundary.",
        "Continue working toward the active thread goal",
        "Approved command prefix saved:",
        "An MCP app initiated this message.",
        "<audio",
        "<image",
        "</image",
    )
    approval_openings = ("PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below")
    expansions = {
        "Generate a file named AGENTS.md that serves": "/init",
        "## Code review guidelines:": "/review",
    }
    summary_openings = ("Another language model started",)
    interruption_openings = ("<turn_aborted>",)

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        metadata = _turn_metadata(recorded)
        kind, source = metadata.get("request_kind", "turn"), metadata.get("thread_source", "user")
        last = recorded.last_user_text
        if source == "thread_title" or last.startswith("Generate a concise, single-line task"):
            return SideCall(TITLE)
        if (role := recorded.headers.get("x-openai-subagent")) or "agent" in str(source):
            if kind == "compaction" or role == "compact":
                return SideCall(COMPACTION)
            asked = role == "review" and recorded.is_first
            return SideCall(SUB_AGENT, typed=f"/review {last}" if asked else "")
        if kind == "compaction" or last.startswith("You are performing a CONTEXT CHECKPOINT"):
            compaction = metadata.get("compaction")
            manual = isinstance(compaction, dict) and compaction.get("trigger") == "manual"
            return SideCall(COMPACTION, typed="/compact" if manual else "")
        if kind != "turn" or (source != "user" and metadata.get("turn_trigger") != "user"):
            return SideCall(HOUSEKEEPING)
        return super().side_call(recorded) if recorded.path.endswith("/compact") else None

    def text_notation(self, recorded: RecordedRequest) -> str:
        return ""

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        pieces: list[MessagePart] = []
        proposed = False
        for piece in super().read(recorded):
            if proposed and piece.kind == "prompt" and piece.text == IMPLEMENT:
                pieces += placed(plan_approval(), piece.position)
            else:
                pieces.append(piece)
            proposed = "<proposed_plan>" in piece.text if piece.kind == "answer" else proposed
        return pieces

    def read_system_text(self, text: str) -> list[MessagePart]:
        if text.startswith(self.interruption_openings):
            return [MessagePart("interruption", text)]
        return super().read_system_text(text)

    def read_user_text(self, text: str) -> list[MessagePart]:
        if text.lstrip().startswith("<user_shell_command>"):
            command = "!" + inside(text, "command")
            return [MessagePart("local_command", command, output=inside(text, "result"))]
        if text.lstrip().startswith(f"<{QUESTION_REPLY}>"):
            replies = load(inside(text, QUESTION_REPLY))
            replies = dicts(replies if isinstance(replies, list) else [replies])
            return [MessagePart("prompt", as_text(said.get("answer")), ANSWER) for said in replies]
        if written := self.written_by_tool(text):
            return written
        is_headed = text.lstrip().startswith(("#", "<")) and "## My request" in text
        if is_headed and (headings := list(_REQUEST_HEADING.finditer(text))):
            added, typed = text[: headings[-1].end()], text[headings[-1].end() :]
            return [context(added, "Editor"), *self.read_user_text(typed)]
        # What Codex adds is always a whole part, and one element.
        tag = _ELEMENT.match(text)
        if tag and tag[1] != "turn_aborted" and text.rstrip().endswith(f"</{tag[1]}>"):
            return [context(text, tag_label(tag[1]))]
        return super().read_user_text(text)

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        if not result.text.startswith("Script failed"):
            return [result]
        printed, _, error = result.text.partition("Output:\n")[2].rpartition("Script error:\n")
        return [replace(result, text=f"{error}\n\n{printed}".strip(), is_error=True)]

    def edit_applied(self, output: Output, path: str) -> bool | None:
        if output.text.startswith("Script completed"):
            # A patch that fails throws, so the script must have caught that to go on.
            return not (patch_failed(output.text) and _names(output.text, path))
        return super().edit_applied(output, path)

    def steps_done(self, result: MessagePart, steps: list[Proposal]) -> list[bool | None]:
        if not (result.is_error and result.name == "exec"):
            return []
        error = result.text.partition("\n")[0]
        if patch_failed(error) and (patches := _patches_that_may_have_failed(steps, error)):
            # Steps between two patches that could each be the one are not known to have run.
            first, last = patches[0], patches[-1]
            return [True if n < first else None if n < last else False for n in range(len(steps))]
        return [False if error.startswith("SyntaxError") else None] * len(steps)

    def still_running(self, result: MessagePart) -> str:
        found = _RUNNING.search(result.text[:300])
        return (f"cell {found[1]}" if found[1] else f"session {found[2]}") if found else ""

    def polled(self, call: MessagePart) -> str:
        if call.name not in ("exec", "wait", "write_stdin"):
            return ""
        found = _POLLED.search(str(call.arguments))
        return f"{found[1]} {found[2]}" if found else ""

    def call_actions(self, call: MessagePart) -> list[Action]:
        if call.name.rpartition(".")[2] != "exec" or not isinstance(call.arguments, str):
            return super().call_actions(call)
        return script_actions(call.arguments)


def _patches_that_may_have_failed(steps: list[Proposal], error: str) -> list[int]:
    """The step at which each begins."""
    starts: list[int] = []
    named = []
    for index, step in enumerate(steps):
        if step.kind == "edit" and not (step.joins_patch and starts):
            starts.append(index)
        if step.kind == "edit" and _names(error, step.path):
            named.append(starts[-1])
    return named or starts


def _names(error: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", error.replace("\\", "/")))


def _turn_metadata(recorded: RecordedRequest) -> dict[str, Any]:
    try:
        metadata = json.loads(recorded.headers.get("x-codex-turn-metadata", "{}"))
    except (ValueError, RecursionError):
        return {}
    return metadata if isinstance(metadata, dict) else {}


def _setup(route: Route) -> Setup:
    options = [
        "model_provider=hermes",
        "model_providers.hermes.name=Hermes",
        f"model_providers.hermes.base_url={route.url}",
        "model_providers.hermes.env_key=HERMES_API_KEY",
        *([f"model={route.model}"] if route.pinned else []),
    ]
    flags = [word for option in options for word in ("-c", option)]
    return Setup(
        env={"HERMES_API_KEY": KEY}, launch=("codex", *flags), probe=route.probe(responses=True)
    )


TOOL = CodingTool(
    slug="codex",
    name="Codex",
    kinds=("openai",),
    configure=_setup,
    parser=Codex(),
    named_by_header={"codex": "Codex"},
)
