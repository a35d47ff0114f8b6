"""Gemini CLI, which streams the person's conversation and nothing else."""

import re

from assessments.coding_tools.parser import ToolParser, correction
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.outcomes import Output
from assessments.transcript.parts import (
    COMPACTION,
    HOUSEKEEPING,
    SUB_AGENT,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
)
from assessments.transcript.tags import inside
from proxy.protocols.messages import Message

REFERENCED_FILES = "--- Content from referenced files"
NO_VERTEX = {"GOOGLE_GENAI_USE_VERTEXAI": "false", "GOOGLE_GENAI_USE_ENTERPRISE": "false"}
PLAN_REJECTED = "Plan rejected. User feedback:"
RAN_BY_USER = "I ran the following shell command:"
_ENDED_BADLY = re.compile(r"^(?:Signal|Error|Background PIDs): (?!\(none\))", re.MULTILINE)
# The tool compresses unasked only when a large share of a million tokens is in use.
MIN_UNASKED_COMPRESSION_CHARS = 300_000


class GeminiCli(ToolParser):
    name = "gemini-cli"
    user_agents = ("GeminiCLI",)
    system_openings = ("You are Gemini CLI",)
    prompt_tags = ()
    context_tags = ("hook_context", "system_note", "loaded_context")
    guesses_tags = False
    forgets_refused_calls = True
    expansions = {"You are an AI agent that brings the power": "/init"}
    context_openings = (
        "<session_context>",
        "This is the Gemini CLI. We are setting up",
        "Here is the user's editor context",
        "Here is a summary of changes in the user's editor",
        "System: Please continue.",
        "[System: You previously",
        "System: Potential loop detected",
        "Background execution update:",
        "User has manually exited Plan Mode.",
        "[Continuing from previous AI thoughts",
        "Binary content provided",
    )
    approval_openings = ("Plan approved. Switching to",)
    summary_openings = ("<state_snapshot>",)
    canned_answers = (
        "Got it. Thanks for the additional context!",
        "Got it. Thanks for the context!",
        "[The previous response was interrupted before it completed.]",
        "Binary content received. Proceeding with analysis.",
    )

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if recorded.request.streamed:
            return SideCall(SUB_AGENT) if "complete_task" in recorded.request.tool_names else None
        system = "".join(recorded.system_texts)
        if "<state_snapshot>" in system or "<state_snapshot>" in recorded.last_user_text[:80]:
            size = sum(len(part.text) for said in recorded.request.messages for part in said.parts)
            first_pass = not recorded.last_user_text.startswith("Critically evaluate")
            asked = first_pass and size < MIN_UNASKED_COMPRESSION_CHARS
            return SideCall(COMPACTION, typed="/compress" if asked else "")
        if "who should logically speak next" in recorded.last_user_text[:600]:
            return SideCall(HOUSEKEEPING, nudge="Please continue.")
        return SideCall("Router" if "Routing" in system[:200] else HOUSEKEEPING)

    def read_message(self, message: Message) -> list[MessagePart]:
        pieces = []
        attached: MessagePart | None = None
        for part in message.parts if message.role == "user" else ():
            if attached is None and part.text.lstrip().startswith(REFERENCED_FILES):
                attached = context("", "Referenced files")
                pieces.append(attached)
            if attached is None or part.kind != "text":
                pieces += super().read_message(Message("user", (part,)))
                continue
            attached.text += part.text
            if part.text.strip() == "--- End of content ---":
                attached = None
        return pieces if message.role == "user" else super().read_message(message)

    def read_user_text(self, text: str) -> list[MessagePart]:
        if text.startswith(RAN_BY_USER):
            command, _, output = text.partition("\n```\n\nThis produced the following result:")
            line = re.sub(r"\\([\\`])", r"\1", command.partition("```sh\n")[2])
            return [
                MessagePart("local_command", f"!{line}", output=output.strip().strip("`").strip())
            ]
        if text.startswith(("User steering update:", "User hint:", "User hints:")):
            return [correction(inside(text, "user_input") or text.partition(":")[2])]
        return super().read_user_text(text)

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        if result.text.startswith(PLAN_REJECTED):
            said = result.text.removeprefix(PLAN_REJECTED).partition("\n\nThe plan is stored")[0]
            return [result, correction(said)]
        bare = result.text.removeprefix("<untrusted_context>\n")
        result.text = bare.removesuffix("\n</untrusted_context>")
        return [result]

    def exit_status(self, result: MessagePart, output: Output) -> int | None:
        ending = output.text[-400:]
        is_quiet = "Process Group PGID:" in ending and not _ENDED_BADLY.search(ending)
        return 0 if output.exit_status is None and is_quiet else output.exit_status


def _setup(route: Route) -> Setup:
    path = ".hermes/.gemini/settings.json"
    return Setup(
        files={path: json_file({"security": {"auth": {"selectedType": "gemini-api-key"}}})},
        env={
            "GOOGLE_GEMINI_BASE_URL": route.url,
            "GEMINI_API_KEY": KEY,
            **NO_VERTEX,
            "GEMINI_CLI_HOME": ".hermes",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        launch=("gemini", "--model", route.model) if route.pinned else ("gemini",),
    )


TOOL = CodingTool(
    slug="gemini-cli",
    name="Gemini CLI",
    kinds=("gemini",),
    configure=_setup,
    parser=GeminiCli(),
    named_by_header={"gemini-?cli": "Gemini CLI", "qwen-?code": "Qwen Code"},
)
