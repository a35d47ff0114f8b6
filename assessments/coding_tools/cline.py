"""Cline and its forks, which may end with a call, and in an editor may write calls as tags."""

import re

from assessments.coding_tools.parser import ToolParser, correction
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.actions import Action, Answer, call_actions
from assessments.transcript.outcomes import is_refusal
from assessments.transcript.parts import COMPACTION, MessagePart, RecordedRequest, SideCall, context
from assessments.transcript.tags import inside, split_blocks
from proxy.protocols.messages import Message

ANSWER_ARGUMENTS = {
    "submit_and_exit": "summary",
    "attempt_completion": "result",
    "plan_mode_respond": "response",
}
TAGGED_EDITS = ("write_to_file", "replace_in_file", "apply_diff")
TAGGED_CALLS = ("execute_command", *TAGGED_EDITS)
_RESULT_HEADING = re.compile(
    r"\[(\w{1,40})(?: for '(.{0,2000}?)')?[^\n]{0,300}?\] Result:", re.DOTALL
)
_TYPED_IN_RESULT = ("feedback", "user_message", "answer")


class Cline(ToolParser):
    name = "cline"
    user_agents = ("Cline", "cline", "RooCode", "Kilo-Code")
    system_openings = ("You are Cline", "You are Roo", "You are Kilo Code")
    prompt_tags = ("user_input", "user_command", "task", *_TYPED_IN_RESULT)
    context_tags = ("environment_details", "mode_notice", "file_content", "explicit_instructions")
    guesses_tags = False
    context_openings = (
        "[SYSTEM]",
        "[ERROR] You did not use a tool",
        "# task_progress",
        "# TODO LIST UPDATE",
    )
    summary_openings = ("Context summary:", "This session is being continued")

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if not recorded.request.tool_names and recorded.system_opens_with("Summarize"):
            return SideCall(COMPACTION)
        return super().side_call(recorded)

    def recognises(self, recorded: RecordedRequest) -> bool:
        return super().recognises(recorded) or recorded.system_opens_with(
            "Summarize the provided coding"
        )

    def read_message(self, message: Message) -> list[MessagePart]:
        texts = [part.text for part in message.parts if part.kind == "text"]
        heading = _RESULT_HEADING.match(texts[0]) if texts and message.role == "user" else None
        if not heading:
            return super().read_message(message)
        output, tag, added = "\n".join(texts)[heading.end() :].partition("<environment_details>")
        # A command's result is matched to it by the command line.
        command = heading[2] if heading[1] == "execute_command" else ""
        result = MessagePart("result", output.strip(), name=command or "")
        return [*self.read_result(result), context(tag + added)]

    def read_user_text(self, text: str) -> list[MessagePart]:
        before, found, rest = text.partition("<mode_notice>")
        notice, closed, after = rest.partition("</mode_notice>")
        if not closed:
            return super().read_user_text(text)
        return [context(found + notice + closed), *super().read_user_text(before + after)]

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        opening = result.text[:200].lstrip()
        said = next(filter(None, (inside(result.text, tag) for tag in _TYPED_IN_RESULT)), "")
        if is_refusal(opening):
            return [result, correction(said)]
        is_reply = opening.startswith(
            ("The user has provided feedback", "<user_message>", "<answer>")
        )
        return [result, MessagePart("prompt", said)] if is_reply else [result]

    def call_actions(self, call: MessagePart) -> list[Action]:
        if call.name in ANSWER_ARGUMENTS and isinstance(call.arguments, dict):
            text = call.arguments.get(ANSWER_ARGUMENTS[call.name])
            if isinstance(text, str):
                return [Answer(text)]
        return super().call_actions(call)

    def text_actions(self, text: str, notation: str) -> list[Action]:
        actions = []
        for block in split_blocks(text, lambda tag: tag in TAGGED_CALLS):
            found = split_blocks(block.inner, lambda tag: True)
            arguments = {given.tag: given.inner.strip("\n") for given in found}
            actions += call_actions(block.tag, arguments)
        return actions


def _setup(route: Route) -> Setup:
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
        files={".hermes/cline/settings/providers.json": json_file(settings)},
        launch=("cline", "--data-dir", ".hermes/cline"),
    )


TOOL = CodingTool(
    slug="cline",
    name="Cline",
    kinds=("openai",),
    configure=_setup,
    caveat=("This sets up Cline's command line, not its editor extension."),
    parser=Cline(),
    named_by_header={"roo[- ]?code": "Roo Code", "kilo[- ]?code": "Kilo Code", "cline": "Cline"},
    named_by_prompt={
        "You are Cline": "Cline",
        "You are Roo": "Roo Code",
        "You are Kilo Code": "Kilo Code",
    },
)
