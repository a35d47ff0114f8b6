"""Codex, which labels its own calls in a header and may act through JavaScript."""

import json
import re
from dataclasses import replace
from typing import Any

from assessments.coding_tools.parser import ToolParser, tag_label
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
)
from assessments.transcript.scripts import script_actions
from assessments.transcript.state import Proposal
from assessments.transcript.tags import inside

_ELEMENT = re.compile(r"\s*<(skill|[a-z]{1,30}(?:_[a-z]{1,30}){1,4})[ >]")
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
        "<image",
        "</image",
    )
    expansions = {"Generate a file named AGENTS.md that serves": "/init"}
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

    def read_system_text(self, text: str) -> list[MessagePart]:
        if text.startswith(self.interruption_openings):
            return [MessagePart("interruption", text)]
        return super().read_system_text(text)

    def read_user_text(self, text: str) -> list[MessagePart]:
        if text.lstrip().startswith("<user_shell_command>"):
            command = "!" + inside(text, "command")
            return [MessagePart("local_command", command, output=inside(text, "result"))]
        if text.lstrip().startswith("# Context from my IDE setup"):
            added, heading, typed = text.partition("## My request for Codex:")
            return [
                MessagePart("context", added + heading, label="Editor"),
                MessagePart("prompt", typed),
            ]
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
            return not (patch_failed(output.text) and path in output.text)
        return super().edit_applied(output, path)

    def steps_done(self, result: MessagePart, steps: list[Proposal]) -> list[bool | None]:
        if not (result.is_error and result.name == "exec"):
            return []
        error = result.text.partition("\n")[0]
        edits = [index for index, step in enumerate(steps) if step.kind == "edit"]
        if edits and patch_failed(error):
            failed = next((index for index in edits if steps[index].path in error), edits[0])
            return [index < failed for index in range(len(steps))]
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
        # Otherwise a refusal is sent six times before the candidate sees it.
        "model_providers.hermes.stream_max_retries=0",
        *([f"model={route.model}"] if route.pinned else []),
    ]
    flags = [word for option in options for word in ("-c", option)]
    return Setup(env={"HERMES_API_KEY": KEY}, launch=("codex", *flags))


TOOL = CodingTool(
    slug="codex",
    name="Codex",
    kinds=("openai",),
    configure=_setup,
    parser=Codex(),
    named_by_header={"codex": "Codex"},
)
