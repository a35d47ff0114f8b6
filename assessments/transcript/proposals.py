"""Turns for what the model says and proposes, and the verdict that each result gives."""

import json

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.actions import Action, Answer, Command, delegated_prompts
from assessments.transcript.drafts import INTERRUPTION, REFUSAL, DerivedTurns, Draft
from assessments.transcript.edits import Edit
from assessments.transcript.outcomes import read_outputs
from assessments.transcript.parts import MessagePart, digest
from assessments.transcript.paths import project_path
from assessments.transcript.shell import runs_tests
from assessments.transcript.state import Proposal, State
from assessments.transcript.verdicts import joined, stopped_by_person, verdicts


class Proposals:
    def __init__(self, state: State, parser: ToolParser, derived: DerivedTurns) -> None:
        self.state, self.parser, self.derived = state, parser, derived

    def add_answer(
        self, answer: MessagePart, notation: str, edits_only: bool = False
    ) -> list[Draft]:
        drafts = [] if edits_only else [self.derived.add(answer.position, "answer", answer.text)]
        actions = self.parser.text_actions(answer.text, notation) if notation else []
        drafts += self._add_actions(answer, actions, edits_only)
        if notation:
            self.state.waiting.pop(self._text_key(""), None)
        if edits := [_proposal(draft) for draft in drafts if draft.kind == "edit"]:
            self.state.await_result(self._text_key(""), edits)
        for draft in drafts:
            if draft.kind == "command":
                self.state.await_result(self._text_key(draft.text), [_proposal(draft)])
        return drafts

    def add_call(self, call: MessagePart, edits_only: bool = False) -> list[Draft]:
        drafts = self._add_actions(call, self.parser.call_actions(call), edits_only)
        if not drafts and not edits_only:
            drafts = [self.derived.add(call.position, "tool_call", arguments_text(call), call.name)]
        if drafts:
            # Gemini gives no ids, so two equal calls in one reply share a key.
            twin = any(
                waiting.turn_id == draft.id
                for waiting in self.state.waiting.get(call.call_key, [])[:1]
                for draft in self.derived.drafts[-50:]
            )
            earlier = self.state.waiting[call.call_key] if twin else []
            self.state.await_result(call.call_key, earlier + [_proposal(d) for d in drafts])
        for prompt in delegated_prompts(call.name, call.arguments):
            self.state.marks[delegation_key(MessagePart("prompt", prompt))] = (
                self.derived.conversation
            )
        return drafts

    def awaiting(self, result: MessagePart) -> list[Proposal]:
        return self.state.waiting.get(result.answers or self._text_key(result.name), [])

    def settle(self, result: MessagePart, as_turn: bool = True) -> Draft | None:
        """Pass the result's verdict to the proposals that it answers."""
        proposals = self.awaiting(result)
        # Edits in a reply's text may be reported on twice: those that held, then those that failed.
        if result.answers or result.name:
            self.state.waiting.pop(result.answers or self._text_key(result.name), None)
        outputs = read_outputs(result.text, result.is_error)
        whole = joined(outputs)
        call_turn_id = proposals[-1].turn_id if proposals else None
        if result.call and (handle := self.parser.polled(result.call)):
            proposals = self.state.waiting.pop(self._running_key(handle), proposals)
        stop = stopped_by_person(result, whole, proposals)
        if stop == REFUSAL:
            self._refuse(proposals)
        elif stop == INTERRUPTION:
            if proposals and self.derived.conversation not in self.state.stopped:
                self.derived.amend(proposals[-1].turn_id, signal=INTERRUPTION)
        else:
            judged = verdicts(self.parser, result, outputs, proposals)
            for proposal, verdict in zip(proposals, judged, strict=True):
                if verdict:
                    self.derived.amend(proposal.turn_id, signal="", **verdict)
            if handle := self.parser.still_running(result):
                self.state.await_result(self._running_key(handle), proposals)
        if not as_turn:
            return None
        if stop:
            self.state.stopped.add(self.derived.conversation)
        draft = self.derived.add(result.position, "tool_result", whole.text, result.name)
        draft.call_turn_id = call_turn_id
        return draft

    def refuse_unanswered(self, conversation: int) -> None:
        """The calls stay open, so that a result which comes after all has the last word."""
        for key in self.state.latest_calls.pop(conversation, []):
            if proposals := self.state.waiting.get(key):
                self._refuse(proposals)
                self.state.stopped.add(conversation)

    def confirm_text_edits(self, paths: tuple[str, ...]) -> None:
        for proposal in self.state.waiting.get(self._text_key(""), []):
            if proposal.path in paths:
                self.derived.amend(proposal.turn_id, applied=True)

    def _refuse(self, proposals: list[Proposal]) -> None:
        for proposal in proposals:
            self.derived.amend(proposal.turn_id, applied=False, signal=REFUSAL)

    def _add_actions(
        self, source: MessagePart, actions: list[Action], edits_only: bool
    ) -> list[Draft]:
        drafts = []
        roots = self.state.project_roots
        for index, action in enumerate(actions):
            position = f"{source.position}.{index}"
            if isinstance(action, Edit):
                draft = self.derived.add(position, "edit", action.diff, source.name)
                draft.path = project_path(action.path, roots.get(self.derived.conversation, ""))
            elif isinstance(action, Command) and not edits_only:
                draft = self.derived.add(position, "command", action.line)
                draft.is_test = runs_tests(action.line)
            elif isinstance(action, Answer) and not edits_only:
                draft = self.derived.add(position, "answer", action.text)
            else:
                continue
            drafts.append(draft)
        return drafts

    def _running_key(self, handle: str) -> str:
        return digest("running", str(self.derived.conversation), handle)

    def _text_key(self, command: str) -> str:
        return digest("in text", str(self.derived.conversation), command)


def delegation_key(prompt: MessagePart) -> str:
    return digest("delegated", prompt.content_key)


def arguments_text(call: MessagePart) -> str:
    if call.arguments is None or isinstance(call.arguments, str):
        return call.arguments or ""
    return json.dumps(call.arguments, ensure_ascii=False)


def _proposal(draft: Draft) -> Proposal:
    return Proposal(draft.id, draft.kind, draft.path, draft.is_test)
