"""GitHub Copilot's command line, which puts the time before each prompt and notices after it."""

import re

from assessments.coding_tools.parser import ToolParser, correction
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup
from assessments.transcript.outcomes import is_refusal
from assessments.transcript.parts import (
    COMPACTION,
    HOUSEKEEPING,
    SUB_AGENT,
    MessagePart,
    RecordedRequest,
    SideCall,
)
from proxy.protocols.values import as_dict, as_text

IDENTITY = "You are the GitHub Copilot CLI"
ASKS_FOR_SUMMARY = "Please create a detailed summary of the conversation so far. The history is"
OWN_CALLS = {
    "conversation-subagent": SUB_AGENT,
    "conversation-compaction": COMPACTION,
    "conversation-background": HOUSEKEEPING,
    "conversation-sampling": HOUSEKEEPING,
}
_RUNNING = re.compile(
    r"<command (?:with|started in [\w ]{1,30} with) shellId: ([\w-]+)(?: is still running|>)"
)


class CopilotCli(ToolParser):
    name = "copilot-cli"
    system_openings = (IDENTITY,)
    prompt_tags = ()
    guesses_tags = False
    context_tags = (
        "current_datetime",
        "reminder",
        "system_reminder",
        "system_notification",
        "tagged_files",
        "ide_selection",
        "github_references",
        "extension_context",
        "todo_status",
        "invoked_skills",
        "skill-context",
        "context_window_reminder",
        "session_limits_status",
        "mode_changed_notice",
        "tools_changed_notice",
        "working_directory_changed",
        "additional_directories_changed",
        "user_shell_command_output",
    )
    context_openings = (
        "You have not yet marked the task as complete using the task_complete tool.",
        "This is an internal autopilot control message",
    )
    summary_openings = (
        "Some of the conversation history has been summarized",
        "The conversation history has been summarized",
    )
    approval_openings = ("Plan approved! Exited plan mode.",)

    def recognises(self, recorded: RecordedRequest) -> bool:
        # Its User-Agent is the SDK's, and its sub-agents have system prompts of their own.
        is_dated = any(text.startswith("<current_datetime>") for text in recorded.user_texts[:2])
        is_labelled = recorded.headers.get("x-interaction-type") in OWN_CALLS
        return is_dated or is_labelled or super().recognises(recorded)

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if label := OWN_CALLS.get(recorded.headers.get("x-interaction-type", "")):
            return SideCall(label)
        if ASKS_FOR_SUMMARY in recorded.last_user_text:
            return SideCall(COMPACTION)
        return super().side_call(recorded)

    def read_user_text(self, text: str) -> list[MessagePart]:
        pieces = super().read_user_text(text)
        for piece in pieces:
            if piece.kind == "prompt":
                piece.text = piece.text.strip().removeprefix("[[PLAN]] ")
        return pieces

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        said = result.text.partition("User feedback: ")[2]
        return [result, correction(said)] if said and is_refusal(result.text) else [result]

    def still_running(self, result: MessagePart) -> str:
        found = _RUNNING.search(result.text[-1000:])
        return found[1] if found else ""

    def polled(self, call: MessagePart) -> str:
        asks = call.name.startswith(("read_", "write_"))
        return as_text(as_dict(call.arguments).get("shellId")) if asks else ""


def _setup(route: Route) -> Setup:
    responses = route.provider.speaks_responses
    env = {
        "COPILOT_PROVIDER_TYPE": route.kind,
        "COPILOT_PROVIDER_BASE_URL": route.url,
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_PROVIDER_WIRE_API": "responses" if responses else "completions",
        "COPILOT_PROVIDER_TRANSPORT": "http",
        # Left over from the candidate's own work, these would outrank the key and the model.
        "COPILOT_PROVIDER_BEARER_TOKEN": "",
        "COPILOT_PROVIDER_API_KEY_COMMAND": "",
        "COPILOT_PROVIDER_WIRE_MODEL": route.model,
        "COPILOT_MODEL": route.model,
        # No call goes to GitHub, so none of its own models can be used unrecorded.
        "COPILOT_OFFLINE": "true",
    }
    return Setup(env=env, launch=("copilot",), probe=route.probe(responses=responses))


TOOL = CodingTool(
    slug="copilot-cli",
    name="Copilot CLI",
    kinds=("anthropic", "openai"),
    configure=_setup,
    caveat="No GitHub sign-in is needed. GitHub's own models and features are switched off.",
    parser=CopilotCli(),
    named_by_prompt={IDENTITY: "Copilot CLI"},
)
