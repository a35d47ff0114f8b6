"""Cline and its forks, which may end with a call, and in an editor may write calls as tags."""

import re
from dataclasses import replace

from assessments.coding_tools.parser import ToolParser, result_piece
from assessments.coding_tools.tool import KEY, CodingTool, Route, Setup, json_file
from assessments.transcript.actions import Action, Answer, call_actions
from assessments.transcript.outcomes import is_refusal
from assessments.transcript.parts import (
    COMPACTION,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
    digest,
    outside_change,
    plan_approval,
)
from assessments.transcript.questions import ANSWER
from assessments.transcript.tags import inside, split_blocks
from proxy.protocols.messages import Message

ANSWER_ARGUMENTS = {
    "submit_and_exit": "summary",
    "attempt_completion": "result",
    "plan_mode_respond": "response",
}
TAGGED_EDITS = ("write_to_file", "replace_in_file", "apply_diff")
TAGGED_CALLS = ("execute_command", "apply_patch", *TAGGED_EDITS)
TYPED_IN_RESULT = ("feedback", "user_message", "answer")
FEEDBACK = "The user provided the following feedback:"
SWITCHED_TO_ACT = "[The user has switched to ACT MODE"
# How results begin that may hold the person's words. In any other, such a tag is a file's text.
REPLY_OPENINGS = (
    *(f"<{tag}>" for tag in TYPED_IN_RESULT),
    SWITCHED_TO_ACT,
    "The user has provided feedback",
    "The user provided feedback",
    "The user did not submit the bug",
    "The user approved this operation and",
    "Command is still running in the user's terminal",
)
# How the texts begin that may follow a result, and are no part of it.
AFTER_RESULT = ("<environment_details>", "<hook_context", "<explicit_instructions", FEEDBACK)
TO_DO_HEADINGS = ("# task_progress", "# TODO LIST", "# TASK_PROGRESS", "# AUTOMATIC TODO LIST")
MAX_CHANGED_FILES = 50
_RESULT_HEADING = re.compile(r"\[(\w{1,40})(?: for '?(.{0,20000}?)'?)?\] Result:", re.DOTALL)
_NOT_CARRIED_OUT = ("Skipping tool", "Tool was interrupted and not", "Tool [")
_MENTION = re.compile(r"'([^'\n]{1,300})' \(see below for (?:file|folder|site) content\)")
_CUT_SHORT = re.compile(r"\[Response interrupted by [^\]]{1,200}\]\Z")
_CHANGED_FILES = re.compile(
    r"(?:^# Recently Modified Files\nThese files have been modified|^CRITICAL FILE STATE ALERT)"
    r".{0,1000}\n((?:[^\n#<].{0,300}+\n){1,1000}?)(?=\n|</|Failure to)",
    re.MULTILINE,
)


class Cline(ToolParser):
    name = "cline"
    user_agents = ("Cline", "cline", "RooCode", "Kilo-Code")
    system_openings = ("You are Cline", "You are Roo", "You are Kilo Code")
    prompt_tags = ("user_input", "user_command", "task", *TYPED_IN_RESULT)
    sure_prompt_tags = ("task",)
    context_tags = (
        "environment_details",
        "mode_notice",
        "explicit_instructions",
        "hook_context",
        "file_content",
        "folder_content",
        "url_content",
        "workspace_diagnostics",
        "terminal_output",
        "git_working_state",
        "git_commit",
    )
    guesses_tags = False
    context_openings = (
        *TO_DO_HEADINGS,
        "[SYSTEM]",
        "[ERROR] You did not use a tool",
        "[TASK RESUMPTION]",
        "[Continue assisting the user!]",
        "(The user did not provide a new message.",
        "Files attached by the user:",
        "The user provided additional content:",
        "mistake_limit_reached: retry with",
    )
    approval_openings = ("The user approved switching to act mode.",)
    summary_openings = ("Context summary:", "This session is being continued")
    canned_answers = ("Failure: I did not provide a response.",)

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if not recorded.request.tool_names and recorded.system_opens_with("Summarize"):
            return SideCall(COMPACTION)
        return super().side_call(recorded)

    def recognises(self, recorded: RecordedRequest) -> bool:
        return super().recognises(recorded) or recorded.system_opens_with(
            "Summarize the provided coding"
        )

    def read_message(self, message: Message) -> list[MessagePart]:
        if message.role == "assistant":
            return list(map(_as_the_model_said_it, super().read_message(message)))
        if message.role == "system":
            return super().read_message(message)
        pieces: list[MessagePart] = []
        result = None
        for part in message.parts:
            text = part.text.lstrip()
            if part.kind == "tool_result":
                pieces.append(result_piece(part))
            elif part.kind == "text" and _RESULT_HEADING.match(text):
                pieces.append(result := MessagePart("result", text))
            elif part.kind == "text" and result and not self._ends_result(text):
                result.text += f"\n{part.text}"
            else:
                result = None
                pieces += super().read_message(Message(message.role, (part,)))
        # The result of a call in text is read only once all of its parts are together.
        read = [
            found
            for piece in pieces
            for found in (self.read_result(piece) if piece.kind == "result" else [piece])
        ]
        # Feedback is sent ahead of the refusal that it explains.
        read.sort(key=lambda piece: piece.correction)
        return [found for piece in read for found in (piece, *_changed_files(piece))]

    def _ends_result(self, text: str) -> bool:
        others = (
            *AFTER_RESULT,
            *_NOT_CARRIED_OUT,
            "New instructions for",
            "New message to respond",
        )
        return text.startswith((*others, *self.context_openings))

    def written_by_tool(self, text: str) -> list[MessagePart]:
        # Older releases put the person's new instructions in the same text.
        if "\n<user_message>" in text and text.lstrip().startswith("[TASK RESUMPTION]"):
            return []
        return super().written_by_tool(text)

    def read_user_text(self, text: str) -> list[MessagePart]:
        before, found, rest = text.partition("<mode_notice>")
        notice, closed, after = rest.partition("</mode_notice>")
        pieces = super().read_user_text(before + after if closed else text)
        for piece in pieces:
            if piece.kind == "prompt":
                piece.text = _MENTION.sub(r"@\1", piece.text)
                piece.correction = bool(piece.tag) and text.startswith(FEEDBACK)
        return [context(found + notice + closed), *pieces] if closed else pieces

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        name, added = "", []
        if heading := _RESULT_HEADING.match(result.text):
            name, subject = heading[1], (heading[2] or "").strip()
            result.text = result.text[heading.end() :].strip()
            if not result.call_id:
                # With no id, a result is matched by its command line, or by its file.
                is_edit = name in TAGGED_EDITS
                result.path = subject if is_edit else ""
                if not (is_edit or name == "apply_patch"):
                    result.name = subject if name == "execute_command" else name
        output, tag, details = result.text.rpartition("<environment_details>")
        if tag and details.rstrip().endswith("</environment_details>"):
            result.text, added = output.strip(), [context(tag + details, "Environment details")]
        refused = is_refusal(result.text[:200])
        if not (refused or name == "attempt_completion" or result.text.startswith(REPLY_OPENINGS)):
            return [result, *added]
        mid_turn = refused or result.text.startswith("Command is still running")
        typed = [
            MessagePart(
                "prompt",
                _MENTION.sub(r"@\1", block.inner),
                label=ANSWER if block.tag == "answer" else "",
                correction=mid_turn,
                tag=block.tag,
            )
            for block in split_blocks(result.text, lambda tag: tag in TYPED_IN_RESULT)
            if block.tag
        ]
        approved = plan_approval() if result.text.startswith(SWITCHED_TO_ACT) else []
        return [result, *approved, *typed[:1], *added]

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
            if "command" in arguments:
                arguments["command"] = arguments["command"].strip()
            actions += call_actions(block.tag, arguments)
        return actions

    def text_handovers(self, text: str) -> list[str]:
        tasks = split_blocks(text, lambda tag: tag == "new_task")
        return [inside(task.inner, "context") for task in tasks if task.tag]


def _as_the_model_said_it(piece: MessagePart) -> MessagePart:
    if piece.kind == "answer" and piece.text.startswith("[NOTE] Some previous conversation"):
        return context(piece.text)
    cut = _CUT_SHORT.search(piece.text, max(len(piece.text) - 300, 0))
    return replace(piece, text=piece.text[: cut.start()]) if cut else piece


def _changed_files(added: MessagePart) -> list[MessagePart]:
    is_notice = added.label in ("Environment details", "Explicit instructions")
    if not (is_notice and "odified" in added.text and (found := _CHANGED_FILES.search(added.text))):
        return []
    changes = []
    for path in map(str.strip, found[1].splitlines()[:MAX_CHANGED_FILES]):
        changes.append(outside_change("The file has changed since the model last saw it.", path))
        changes[-1].content_key = digest(added.content_key, path)
    return changes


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
    chat_only=True,
    caveat=("This sets up Cline's command line, not its editor extension."),
    parser=Cline(),
    named_by_header={"roo[- ]?code": "Roo Code", "kilo[- ]?code": "Kilo Code", "cline": "Cline"},
    named_by_prompt={
        "You are Cline": "Cline",
        "You are Roo": "Roo Code",
        "You are Kilo Code": "Kilo Code",
    },
)
