"""Codex, which labels its own calls in a header and may act through JavaScript."""

import json
from typing import Any

from assessments.transcript.actions import Action, command_actions
from assessments.transcript.pieces import (
    COMPACTION,
    HOUSEKEEPING,
    SUB_AGENT,
    TITLE,
    Piece,
    Sent,
    SideCall,
)
from assessments.transcript.scripts import script_actions
from assessments.transcript.tags import inside
from assessments.transcript.tools.base import Habits


class Codex(Habits):
    name = "codex"
    user_agents = ("codex", "Codex")
    system_openings = ("You are Codex", "You are a coding agent running in the Codex CLI")
    session_headers = ("session-id", "session_id")
    prompt_tags = ()
    context_tags = ("skill", "subagent_notification", "recommended_plugins", "hook_prompt")
    context_openings = ("# AGENTS.md instructions", "Warning: apply_patch was", "<image", "</image")
    summary_openings = ("Another language model started",)
    interruption_openings = ("<turn_aborted>",)

    def side_call(self, sent: Sent) -> SideCall | None:
        metadata = _turn_metadata(sent)
        kind, source = metadata.get("request_kind", "turn"), metadata.get("thread_source", "user")
        last = sent.last_user_text
        if source == "thread_title" or last.startswith("Generate a concise, single-line task"):
            return SideCall(TITLE)
        if "x-openai-subagent" in sent.headers or "agent" in str(source):
            if kind != "compaction" and sent.headers.get("x-openai-subagent") != "compact":
                return SideCall(SUB_AGENT)
            return SideCall(COMPACTION)
        if kind == "compaction" or last.startswith("You are performing a CONTEXT CHECKPOINT"):
            compaction = metadata.get("compaction")
            manual = isinstance(compaction, dict) and compaction.get("trigger") == "manual"
            return SideCall(COMPACTION, typed="/compact" if manual else "")
        if kind != "turn" or source != "user":
            return SideCall(HOUSEKEEPING)
        return super().side_call(sent) if sent.path.endswith("/compact") else None

    def reads_text_edits(self, sent: Sent) -> bool:
        return False

    def read_system_text(self, text: str) -> list[Piece]:
        if text.startswith(self.interruption_openings):
            return [Piece("interruption", text)]
        return super().read_system_text(text)

    def read_user_text(self, text: str) -> list[Piece]:
        if text.lstrip().startswith("<user_shell_command>"):
            command = "!" + inside(text, "command")
            return [Piece("local_command", command, output=inside(text, "result"))]
        if text.lstrip().startswith("# Context from my IDE setup"):
            added, heading, typed = text.partition("## My request for Codex:")
            return [Piece("context", added + heading, label="Editor"), Piece("prompt", typed)]
        return super().read_user_text(text)

    def call_actions(self, call: Piece) -> list[Action]:
        if call.name.rpartition(".")[2] != "exec" or not isinstance(call.arguments, str):
            return super().call_actions(call)
        actions: list[Action] = []
        for found in script_actions(call.arguments):
            actions += command_actions(found) if isinstance(found, str) else [found]
        return actions


def _turn_metadata(sent: Sent) -> dict[str, Any]:
    try:
        metadata = json.loads(sent.headers.get("x-codex-turn-metadata", "{}"))
    except (ValueError, RecursionError):
        return {}
    return metadata if isinstance(metadata, dict) else {}
