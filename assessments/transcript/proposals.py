"""Turns for what the model says and proposes, and the verdict that each result gives."""

import json

from assessments.transcript.actions import Action, Answer, Command, delegated_prompts
from assessments.transcript.drafts import INTERRUPTION, REFUSAL, Draft, Folded
from assessments.transcript.edits import Edit
from assessments.transcript.outcomes import (
    Output,
    is_interruption,
    is_refusal,
    read_outputs,
    tests_verdict,
)
from assessments.transcript.paths import project_path
from assessments.transcript.pieces import Piece, digest
from assessments.transcript.shell import runs_tests
from assessments.transcript.state import Proposal, State
from assessments.transcript.tools.base import Habits


class Proposals:
    def __init__(self, state: State, habits: Habits, folded: Folded) -> None:
        self.state, self.habits, self.folded = state, habits, folded

    def add_answer(
        self, answer: Piece, with_actions: bool, edits_only: bool = False
    ) -> list[Draft]:
        drafts = [] if edits_only else [self.folded.add(answer.position, "answer", answer.text)]
        actions = self.habits.text_actions(answer.text) if with_actions else []
        drafts += self._add_actions(answer, actions, edits_only)
        self.state.waiting.pop(self._text_key(""), None)
        if edits := [_proposal(draft) for draft in drafts if draft.kind == "edit"]:
            self.state.await_result(self._text_key(""), edits)
        for draft in drafts:
            if draft.kind == "command":
                self.state.await_result(self._text_key(draft.text), [_proposal(draft)])
        return drafts

    def add_call(self, call: Piece, edits_only: bool = False) -> list[Draft]:
        drafts = self._add_actions(call, self.habits.call_actions(call), edits_only)
        if not drafts and not edits_only:
            drafts = [self.folded.add(call.position, "tool_call", arguments_text(call), call.name)]
        if drafts:
            # Gemini gives no ids, so two equal calls in one reply share a key.
            twin = any(
                waiting.turn_id == draft.id
                for waiting in self.state.waiting.get(call.call_key, [])[:1]
                for draft in self.folded.drafts[-50:]
            )
            earlier = self.state.waiting[call.call_key] if twin else []
            self.state.await_result(call.call_key, earlier + [_proposal(d) for d in drafts])
        for prompt in delegated_prompts(call.name, call.arguments):
            self.state.marks[delegation_key(Piece("prompt", prompt))] = self.folded.conversation
        return drafts

    def awaiting(self, result: Piece) -> list[Proposal]:
        return self.state.waiting.get(result.answers or self._text_key(result.name), [])

    def settle(self, result: Piece, as_turn: bool = True) -> Draft | None:
        """Pass the result's verdict to the proposals that it answers."""
        proposals = self.awaiting(result)
        # Edits in a reply's text may be reported on twice: those that held, then those that failed.
        if result.answers or result.name:
            self.state.waiting.pop(result.answers or self._text_key(result.name), None)
        outputs = read_outputs(result.text, result.is_error)
        whole = _joined(outputs)
        # A file that a call read may well begin with such words.
        acted = result.is_error or any(proposal.kind != "tool_call" for proposal in proposals)
        may_be_stopped = whole.succeeded is not True and (acted or len(whole.text) < 400)
        refused = may_be_stopped and is_refusal(whole.text)
        interrupted = may_be_stopped and not refused and is_interruption(whole.text)
        first_stop = self.folded.conversation not in self.state.stopped
        for index, proposal in enumerate(proposals):
            if refused:
                self.folded.amend(proposal.turn_id, applied=False, signal=REFUSAL)
            elif interrupted and first_stop and not index:
                self.folded.amend(proposal.turn_id, signal=INTERRUPTION)
            elif not interrupted:
                own = outputs[index] if len(outputs) == len(proposals) else whole
                self._judge(proposal, own, proposals)
        if not as_turn:
            return None
        if refused or interrupted:
            self.state.stopped.add(self.folded.conversation)
        draft = self.folded.add(result.position, "tool_result", whole.text, result.name)
        draft.call_turn_id = proposals[-1].turn_id if proposals else None
        return draft

    def confirm_text_edits(self, paths: tuple[str, ...]) -> None:
        for proposal in self.state.waiting.get(self._text_key(""), []):
            if proposal.path in paths:
                self.folded.amend(proposal.turn_id, applied=True)

    def _judge(self, proposal: Proposal, output: Output, together: list[Proposal]) -> None:
        turn_id = proposal.turn_id
        if proposal.kind == "command":
            self.folded.amend(turn_id, applied=True)
            if proposal.is_test:
                passed, tally = tests_verdict(output)
                self.folded.amend(turn_id, passed=passed, label=tally)
        elif proposal.kind == "edit":
            applied = self.habits.edit_applied(output, proposal.path)
            if applied is not True and any(other.kind == "command" for other in together):
                # The output is shared with a command, whose failure says nothing of the edit.
                if any(other.is_test for other in together) and tests_verdict(output)[1]:
                    applied = True
                elif "patch" not in output.text[:300]:
                    applied = True if not output.text.strip() else None
            self.folded.amend(turn_id, applied=applied)

    def _add_actions(self, source: Piece, actions: list[Action], edits_only: bool) -> list[Draft]:
        drafts = []
        roots = self.state.project_roots
        for index, action in enumerate(actions):
            position = f"{source.position}.{index}"
            if isinstance(action, Edit):
                draft = self.folded.add(position, "edit", action.diff, source.name)
                draft.path = project_path(action.path, roots.get(self.folded.conversation, ""))
            elif isinstance(action, Command) and not edits_only:
                draft = self.folded.add(position, "command", action.line)
                draft.is_test = runs_tests(action.line)
            elif isinstance(action, Answer) and not edits_only:
                draft = self.folded.add(position, "answer", action.text)
            else:
                continue
            drafts.append(draft)
        return drafts

    def _text_key(self, command: str) -> str:
        return digest("in text", str(self.folded.conversation), command)


def delegation_key(prompt: Piece) -> str:
    return digest("delegated", prompt.content_key)


def arguments_text(call: Piece) -> str:
    if call.arguments is None or isinstance(call.arguments, str):
        return call.arguments or ""
    return json.dumps(call.arguments, ensure_ascii=False)


def _proposal(draft: Draft) -> Proposal:
    return Proposal(draft.id, draft.kind, draft.path, draft.is_test)


def _joined(outputs: list[Output]) -> Output:
    verdicts = {output.succeeded for output in outputs}
    text = "\n".join(output.text for output in outputs if output.text)
    return Output(text, verdicts.pop() if len(verdicts) == 1 else None)
