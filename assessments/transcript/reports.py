"""Folds what Cursor's hooks report into turns, and shows once what the gateway saw as well.

Cursor reports an edit or a command twice, by a general hook and by a specific one, in either order.
"""

import json
from typing import Any

from assessments.coding_tools.cursor import Cursor
from assessments.coding_tools.parser import placed
from assessments.transcript.actions import Command, call_actions
from assessments.transcript.drafts import CORRECTION, TAB_COMPLETION, DerivedTurns
from assessments.transcript.edits import Edit
from assessments.transcript.outcomes import Output, read_outputs
from assessments.transcript.parts import MessagePart, digest
from assessments.transcript.paths import project_path
from assessments.transcript.proposals import Proposals
from assessments.transcript.state import Proposal, State
from assessments.transcript.steering import objects, only_resumes
from assessments.transcript.twins import Twins, action_key
from assessments.transcript.typed import add_typed
from assessments.transcript.verdicts import not_carried_out
from proxy.protocols.values import as_list, as_text, load, storable

_CURSOR = Cursor()
_SAID = {"afterAgentResponse": "answer", "afterAgentThought": "reasoning"}


def fold_report(state: State, derived: DerivedTurns, event: dict[str, Any]) -> None:
    name = as_text(event.get("hook_event_name"))
    report = _Report(state, derived, event)
    if name == "beforeSubmitPrompt":
        report.add_prompt()
    elif name == "afterTabFileEdit":
        report.add_completion()
    elif name in ("afterFileEdit", "afterShellExecution", "postToolUse", "postToolUseFailure"):
        report.add_call(name)
    elif name in _SAID or (name == "stop" and event.get("status") == "aborted"):
        report.add_words(_SAID.get(name, "interruption"))
    for draft in derived.drafts:
        draft.reported = True


class _Report:
    def __init__(self, state: State, derived: DerivedTurns, event: dict[str, Any]) -> None:
        self.state, self.derived, self.event = state, derived, event
        self.session = digest("reported", as_text(event.get("conversation_id")))
        self.proposals, self.twins = Proposals(state, _CURSOR, derived), Twins(state)

    def add_prompt(self) -> None:
        parts = placed(
            _CURSOR.read_user_text(f"<user_query>{self._text('prompt')}</user_query>"), ""
        )
        state, derived = self.state, self.derived
        keys = (part.content_key for part in parts if part.kind in ("prompt", "local_command"))
        key = next(keys, "")
        if twin := self.twins.take_prompt(key, reported=False):
            state.sessions.add(self.session, twin.conversation)
            state.latest_prompt[state.sessions[self.session]] = twin.turn_id
            return
        has_spoken = self.session in state.sessions
        self._enter()
        for part in parts:
            if part.kind == "context":
                derived.add(part.position, "context", part.text, part.label)
                continue
            draft = add_typed(state, derived, part)
            if part.kind == "prompt":
                derived.typed = part.text
                stepped_in = derived.conversation in state.stopped and not only_resumes(part.text)
                if stepped_in or (has_spoken and objects(part.text, "?")):
                    draft.signal = CORRECTION
            if part.content_key == key:
                self.twins.add_prompt(key, draft, reported=True)
                state.latest_prompt[derived.conversation] = draft.id
        state.stopped.discard(derived.conversation)

    def add_words(self, kind: str) -> None:
        self._enter()
        if self.twins.is_seen_both_ways(self.derived.prompt_id):
            return
        if kind == "interruption":
            stop = MessagePart("interruption", "The model was stopped.", position="report")
            add_typed(self.state, self.derived, stop)
        elif text := self._text("text").strip():
            self.derived.add("report", kind, text)

    def add_completion(self) -> None:
        """Tab answers no prompt, and belongs to no conversation."""
        self.derived.conversation = max(self.state.conversations, 1)
        for index, edit in enumerate(call_actions("edit", self.event)):
            if isinstance(edit, Edit):
                draft = self.derived.add(f"report.{index}", "edit", edit.diff, TAB_COMPLETION)
                draft.path, draft.applied = project_path(edit.path, self._root()), True

    def add_call(self, event_name: str) -> None:
        self._enter()
        call, output = self._call(event_name), self._output(event_name)
        action = next(reversed(_CURSOR.call_actions(call)), None)
        if not isinstance(action, Edit | Command):
            if not self.twins.is_seen_both_ways(self.derived.prompt_id):
                self._add(call, output)
            return
        subject = action.path if isinstance(action, Edit) else action.line
        key = action_key("edit" if isinstance(action, Edit) else "command", subject, self.derived)
        is_general = event_name.startswith("postToolUse")
        earlier = self.state.waiting.pop(digest(key, str(not is_general)), None)
        if earlier is None:
            steps = [] if self.twins.take_action(key) else self._add(call, output)
            self.state.await_result(digest(key, str(is_general)), steps)
        elif earlier and isinstance(action, Edit):
            if not is_general:
                self.derived.amend(earlier[-1].turn_id, text=storable(action.diff))
        elif earlier:
            self._judge(earlier, output, is_first=False)

    def _add(self, call: MessagePart, output: Output) -> list[Proposal]:
        self.proposals.add_call(call)
        steps = self.state.waiting.pop(call.call_key)
        self._judge(steps, output, is_first=True)
        return steps

    def _judge(self, steps: list[Proposal], output: Output, *, is_first: bool) -> None:
        """One of a command's two reports may hold its output, and the other its exit status."""
        last, failure = steps[-1], self.event.get("failure_type")
        if output.text and self.state.results.add(
            digest(str(last.turn_id), output.text.strip()), 0
        ):
            self.derived.add("result", "tool_result", output.text).call_turn_id = last.turn_id
        if output.exit_status is not None:
            last.exit_status = output.exit_status
        if self.event.get("is_interrupt"):
            self.proposals.interrupt(steps)
            self.state.stopped.add(self.derived.conversation)
        elif failure == "permission_denied" or (failure and last.kind == "edit"):
            for step in steps:
                self.derived.amend(step.turn_id, **not_carried_out(step))
        elif last.kind == "edit":
            self.derived.amend(last.turn_id, applied=True)
        elif is_first or (output.text and not failure):
            status = last.exit_status
            whole = Output(output.text, None if status is None else status == 0, status)
            self.proposals.judge(MessagePart("result", output.text), [whole], steps)

    def _call(self, event_name: str) -> MessagePart:
        name = {"afterFileEdit": "Edit", "afterShellExecution": "Shell"}.get(event_name)
        given = self.event if name else self.event.get("tool_input")
        arguments = load(given) if isinstance(given, str) else given
        name = name or self._text("tool_name")
        return MessagePart("call", name=name, arguments=arguments, position="report")

    def _output(self, event_name: str) -> Output:
        if event_name == "postToolUseFailure":
            return read_outputs(self._text("error_message"))[0]
        output = self.event.get("tool_output", self.event.get("output")) or ""
        return read_outputs(output if isinstance(output, str) else json.dumps(output))[0]

    def _enter(self) -> None:
        state = self.state
        if self.session not in state.sessions:
            state.sessions[self.session] = state.new_conversation()
        conversation = self.derived.conversation = state.sessions[self.session]
        self.derived.prompt_id = state.latest_prompt.get(conversation)
        state.project_roots[conversation] = self._root()

    def _root(self) -> str:
        root = "".join(map(as_text, as_list(self.event.get("workspace_roots"))[:1]))
        return root.replace("\\", "/").rstrip("/")

    def _text(self, field: str) -> str:
        return as_text(self.event.get(field))
