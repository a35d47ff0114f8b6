"""The parser for a tool that nobody has described, which each known tool refines."""

import re
from collections.abc import Iterable
from typing import ClassVar

from assessments.transcript.actions import Action, Command, call_actions
from assessments.transcript.edits import edits_in_text
from assessments.transcript.outcomes import Output, edit_applied
from assessments.transcript.parts import (
    ADDED,
    COMPACTION,
    PROBE,
    TITLE,
    MessagePart,
    RecordedRequest,
    SideCall,
    context,
    plan_approval,
)
from assessments.transcript.state import Proposal
from assessments.transcript.tags import split_blocks
from proxy.protocols.messages import Message, Part

SYSTEM_PROMPT = "System prompt"
EXPANSION = "Text of the command"
# How a tool takes edits from a reply's text: as differences, or as whole files.
DIFFS, WHOLE_FILES = "diffs", "whole files"
# The set-up script tries the key with this call.
SETUP_AGENT, SETUP_PROMPT = "hermes-setup", "Reply with OK."
_CONTEXT_TAG = re.compile(
    r"(?:.*[_-]|[a-z]+(?=[A-Z]))"
    r"(?i:context|reminder|info|details|instructions|rules|files|data|status|layout|notice)"
)
_ASKS_FOR_TITLE = re.compile(
    r"\b(?:generate|write|create|crafting|suggest|reply with)\b.{0,60}\btitles?\b.{0,120}"
    r"\b(?:this|the|following) (?:chat|conversation|session|thread)\b",
    re.IGNORECASE | re.DOTALL,
)
_ASKS_FOR_SUMMARY = re.compile(
    r"\bsummari[sz](?:e|ing)\b.{0,40}\b(?:conversations?|chat history)\b", re.IGNORECASE
)
_THINKING = re.compile(r"\A\s*<(think|thinking)>(.*?)</\1>", re.DOTALL)


class ToolParser:
    name: ClassVar[str] = "unknown"
    # How the tool's User-Agent and system prompt begin; either one identifies it.
    user_agents: ClassVar[tuple[str, ...]] = ()
    system_openings: ClassVar[tuple[str, ...]] = ()
    session_headers: ClassVar[tuple[str, ...]] = ("x-session-id", "session-id")
    # Tags in a user message around what the person typed, and around what the tool added.
    prompt_tags: ClassVar[tuple[str, ...]] = ("user_query", "userRequest", "user_input")
    context_tags: ClassVar[tuple[str, ...]] = ()
    # A tool that uses one of these tags uses them for all that is typed.
    sure_prompt_tags: ClassVar[tuple[str, ...]] = ()
    # Whether a tag that is merely named like context counts too. People type tags as well.
    guesses_tags: ClassVar[bool] = True
    # How user messages that the tool wrote begin.
    context_openings: ClassVar[tuple[str, ...]] = ()
    summary_openings: ClassVar[tuple[str, ...]] = ()
    interruption_openings: ClassVar[tuple[str, ...]] = ()
    # How the messages and results begin that say that the person approved the model's plan.
    approval_openings: ClassVar[tuple[str, ...]] = ()
    # How the texts begin that stand in for a slash command, and that command.
    expansions: ClassVar[dict[str, str]] = {}
    # Whether the tool drops a refused call from its history, instead of reporting the refusal.
    forgets_refused_calls: ClassVar[bool] = False
    # Words that the tool puts in the model's mouth.
    canned_answers: ClassVar[tuple[str, ...]] = ()

    @property
    def may_be_reported(self) -> bool:
        """Whether hooks may report this tool's work too. Cursor does not always name itself."""
        return self.name in ("cursor", "unknown")

    def recognises(self, recorded: RecordedRequest) -> bool:
        return recorded.user_agent.startswith(self.user_agents) or recorded.system_opens_with(
            *self.system_openings
        )

    def session(self, recorded: RecordedRequest) -> str:
        named = (recorded.headers.get(header) for header in self.session_headers)
        return next(filter(None, named), recorded.request.session_id)

    def side_call(self, recorded: RecordedRequest) -> SideCall | None:
        if recorded.user_agent.startswith(SETUP_AGENT) and recorded.user_texts == [SETUP_PROMPT]:
            return SideCall(PROBE)
        if recorded.path.endswith("/compact"):
            return SideCall(COMPACTION)
        instructions = [*recorded.system_texts[:1], recorded.last_user_text]
        if not recorded.request.tool_names and any(
            _ASKS_FOR_TITLE.search(text[:300]) for text in instructions
        ):
            return SideCall(TITLE)
        system = "".join(recorded.system_texts[:1])[:200]
        if not recorded.request.tool_names and _ASKS_FOR_SUMMARY.search(system):
            return SideCall(COMPACTION)
        return None

    def read(self, recorded: RecordedRequest) -> list[MessagePart]:
        """Every piece of a request, in order."""
        pieces = []
        for index, message in enumerate(recorded.request.messages):
            pieces += placed(self.read_message(message), f"request.{index}")
        if any(piece.tag in self.sure_prompt_tags for piece in pieces):
            for piece in pieces:
                if piece.kind == "prompt" and not piece.tag:
                    piece.kind, piece.label = "context", ADDED
        return pieces

    def read_message(self, message: Message) -> list[MessagePart]:
        if message.role == "assistant":
            pieces = model_pieces(message.parts)
            return [
                context(piece.text) if piece.text in self.canned_answers else piece
                for piece in pieces
            ]
        pieces = []
        for part in message.parts:
            if part.kind == "tool_result":
                pieces += self.read_result(result_piece(part))
                if part.text.startswith(self.approval_openings):
                    pieces += plan_approval()
            elif part.kind == "media":
                pieces.append(context(part.text or "An image or file", "Attachment"))
            elif part.kind == "other" and "compaction" in part.name:
                pieces.append(_sealed_summary())
            elif part.kind == "text" and message.role == "user":
                pieces += self.read_user_text(part.text)
            elif part.kind == "text":
                pieces += self.read_system_text(part.text)
        return pieces

    def read_system_text(self, text: str) -> list[MessagePart]:
        return [context(text, SYSTEM_PROMPT)]

    def read_user_text(self, text: str) -> list[MessagePart]:
        if written := self.written_by_tool(text):
            return written
        blocks = split_blocks(text, lambda tag: tag in self.prompt_tags or self.is_context(tag))
        wrapped = any(block.tag in self.prompt_tags for block in blocks)
        pieces = []
        for block in blocks:
            if block.tag in self.prompt_tags or not (block.tag or wrapped):
                inner = self.written_by_tool(block.inner) or [MessagePart("prompt", block.inner)]
                for piece in inner:
                    piece.tag = block.tag
                pieces += inner
            else:
                pieces.append(context(block.whole, tag_label(block.tag)))
        return pieces

    def written_by_tool(self, text: str) -> list[MessagePart]:
        """Empty unless the text opens as one of the tool's own messages does."""
        opening = text.lstrip()
        if opening.startswith(self.summary_openings):
            return [MessagePart("summary", text)]
        if opening.startswith(self.interruption_openings):
            return [MessagePart("interruption", text)]
        if opening.startswith(self.approval_openings):
            return plan_approval(text)
        if opening.startswith(self.context_openings):
            return [context(text)]
        for start, command in self.expansions.items():
            if opening.startswith(start):
                return expanded(command, text)
        return []

    def is_context(self, tag: str) -> bool:
        return tag in self.context_tags or (self.guesses_tags and bool(_CONTEXT_TAG.fullmatch(tag)))

    def read_result(self, result: MessagePart) -> list[MessagePart]:
        """The result, followed by anything the person typed that the tool put inside it."""
        return [result]

    def call_actions(self, call: MessagePart) -> list[Action]:
        return call_actions(call.name, call.arguments)

    def as_local_commands(
        self, pieces: list[MessagePart], typed: list[MessagePart]
    ) -> list[MessagePart]:
        """Turn the calls that stand for the person's shell commands into those commands."""
        for call in typed:
            lines = [act.line for act in self.call_actions(call) if isinstance(act, Command)]
            call.kind, call.text = "local_command", "!" + (lines or [call.name])[-1]
        by_id = {call.call_id: call for call in typed}
        kept = []
        for piece in pieces:
            if piece.kind == "result" and piece.call_id in by_id:
                by_id[piece.call_id].output = piece.text
            else:
                kept.append(piece)
        return kept

    def text_notation(self, recorded: RecordedRequest) -> str:
        """Empty unless the tool acts on the reply's text. Beside tools, a diff only illustrates."""
        return "" if recorded.request.tool_names else DIFFS

    def text_actions(self, text: str, notation: str) -> list[Action]:
        return [*edits_in_text(text)]

    def text_handovers(self, text: str) -> list[str]:
        """What a reply's text has the tool send later, in the person's place."""
        return []

    def steps_done(self, result: MessagePart, steps: list[Proposal]) -> list[bool | None]:
        """For a call that broke off part-way, which of its steps it had carried out."""
        return []

    def still_running(self, result: MessagePart) -> str:
        """The handle by which a later call will ask after a command that has not ended."""
        return ""

    def polled(self, call: MessagePart) -> str:
        """The handle of the running command that this call asks after."""
        return ""

    def exit_status(self, result: MessagePart, output: Output) -> int | None:
        """For a tool that states a command's status only when it is not 0."""
        return output.exit_status

    def edit_applied(self, output: Output, path: str) -> bool | None:
        return edit_applied(output)


def model_pieces(parts: Iterable[Part]) -> list[MessagePart]:
    """Read the model's output the same way in a reply and in the history that repeats it."""
    pieces: list[MessagePart] = []
    run: list[str] = []
    for part in [*parts, Part("other")]:
        if part.kind == "text" or part.name == "refusal":
            # Two messages in a row need a break, but a sentence cut at a citation does not.
            apart = run and run[-1].endswith((".", "!", "?")) and part.text[:1].isupper()
            run.append("\n\n" + part.text if apart else part.text)
            continue
        text, run = "".join(run), []
        if thinking := _THINKING.match(text):
            pieces.append(MessagePart("reasoning", thinking[2]))
            text = text[thinking.end() :]
        if text:
            pieces.append(MessagePart("answer", text))
        if part.kind == "reasoning":
            pieces.append(MessagePart("reasoning", part.text))
        elif part.kind == "tool_call":
            call = MessagePart(
                "call", call_id=part.call_id, name=part.name, arguments=part.arguments
            )
            pieces.append(call)
        elif part.kind == "tool_result":
            pieces.append(result_piece(part))
        elif "compaction" in part.name:
            pieces.append(_sealed_summary())
    return pieces


def result_piece(part: Part) -> MessagePart:
    return MessagePart(
        "result", part.text, call_id=part.call_id, name=part.name, is_error=part.is_error
    )


def placed(pieces: list[MessagePart], prefix: str) -> list[MessagePart]:
    """Number the pieces of one message, trim them, and drop those that say nothing."""
    for index, piece in enumerate(pieces):
        piece.position = f"{prefix}.{index}"
        if piece.kind != "result":
            piece.text = piece.text.strip()
    return [piece for piece in pieces if piece.text or piece.kind in ("call", "result")]


def tag_label(tag: str) -> str:
    return tag.replace("_", " ").replace("-", " ").capitalize() or ADDED


def expanded(command: str, text: str) -> list[MessagePart]:
    return [MessagePart("local_command", command, starts_work=True), context(text, EXPANSION)]


def correction(text: str) -> MessagePart:
    return MessagePart("prompt", text, correction=True)


def _sealed_summary() -> MessagePart:
    return MessagePart("summary", "The provider compacted the conversation so far.")
