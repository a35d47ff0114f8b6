"""Turns for what the model says and proposes, and the verdict that each result gives."""

import json

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.actions import (
    Action,
    Answer,
    Command,
    delegated_prompts,
    handed_over_prompts,
)
from assessments.transcript.drafts import (
    INTERRUPTION,
    OUTSIDE_CHANGE,
    REFUSAL,
    DerivedTurns,
    Draft,
)
from assessments.transcript.edits import Edit
from assessments.transcript.outcomes import Output, changed_before_saving, read_outputs
from assessments.transcript.parts import MessagePart, digest, prompt_key
from assessments.transcript.paths import project_path
from assessments.transcript.shell import without_heredocs
from assessments.transcript.state import Proposal, State
from assessments.transcript.test_runs import Outcome, runs_tests
from assessments.transcript.verdicts import (
    joined,
    not_carried_out,
    run_verdict,
    stopped_by_person,
    verdicts,
)

MAX_KEPT_COMMAND_CHARS = 2000


class Proposals:
    def __init__(
        self, state: State, parser: ToolParser, derived: DerivedTurns, by_subagent: bool = False
    ) -> None:
        """A sub-agent's talk is folded away, and only its edits and commands become turns."""
        self.state, self.parser, self.derived = state, parser, derived
        self.by_subagent = by_subagent

    def add_answer(self, answer: MessagePart, notation: str) -> list[Draft]:
        said = [] if self.by_subagent else [self._add(answer.position, "answer", answer.text)]
        actions = self.parser.text_actions(answer.text, notation) if notation else []
        made = self._add_actions(answer, actions)
        for prompt in self.parser.text_handovers(answer.text):
            self.state.handed_over[prompt_key(prompt)] = self.derived.conversation
        if notation:
            self.state.waiting.pop(self._text_key(""), None)
        if edits := [proposal for draft, proposal in made if draft.kind == "edit"]:
            self.state.await_result(self._text_key(""), edits)
        for draft, proposal in made:
            if draft.kind == "command":
                self.state.await_result(self._text_key(draft.text), [proposal])
        return said + [draft for draft, _ in made]

    def add_call(self, call: MessagePart) -> list[Draft]:
        made = self._add_actions(call, self.parser.call_actions(call))
        if not made and not self.by_subagent:
            draft = self._add(call.position, "tool_call", arguments_text(call), call.name)
            made = [(draft, Proposal(draft.id, draft.kind))]
        if made:
            # Gemini gives no ids, so two equal calls in one reply share a key.
            twin = any(
                waiting.turn_id == draft.id
                for waiting in self.state.waiting.get(call.call_key, [])[:1]
                for draft in self.derived.drafts[-50:]
            )
            earlier = self.state.waiting[call.call_key] if twin else []
            self.state.await_result(call.call_key, earlier + [proposal for _, proposal in made])
        for prompt in delegated_prompts(call.name, call.arguments):
            self.state.delegated[prompt_key(prompt)] = self.derived.conversation
        for prompt in handed_over_prompts(call.name, call.arguments):
            self.state.handed_over[prompt_key(prompt)] = self.derived.conversation
        return [draft for draft, _ in made]

    def awaiting(self, result: MessagePart) -> list[Proposal]:
        waiting = self.state.waiting.get(result.answers or self._text_key(result.name), [])
        if result.answers or not result.path:
            return waiting
        path = self.project_path(result.path)
        return [proposal for proposal in waiting if proposal.path == path]

    def settle(self, result: MessagePart) -> Draft:
        """Pass the result's verdict to the proposals that it answers, and add its turn."""
        proposals = self.awaiting(result)
        # Edits in a reply's text may be reported on twice: those that held, then those that failed.
        if result.answers or result.name:
            self.state.waiting.pop(result.answers or self._text_key(result.name), None)
        outputs = read_outputs(result.text, result.is_error)
        whole = joined(outputs)
        draft = self._add(result.position, "tool_result", whole.text, result.name)
        draft.call_turn_id = proposals[-1].turn_id if proposals else None
        handle = self.parser.polled(result.call) if result.call else ""
        running = self.state.waiting.get(self._running_key(handle), []) if handle else []
        stop = stopped_by_person(result, whole, proposals)
        if stop == REFUSAL:
            self._refuse(proposals)
        elif stop == INTERRUPTION:
            self.interrupt(running or proposals)
        elif running:
            self._settle_polled(handle, result, outputs, proposals)
        else:
            self.judge(result, outputs, proposals)
        if stop and not self.by_subagent:
            self.state.stopped.add(self.derived.conversation)
        if proposals and proposals[0].kind == "edit" and changed_before_saving(whole.text):
            text = "The tool says that this edit was changed before it was accepted."
            note = self._add(f"{result.position}.changed", "context", text, OUTSIDE_CHANGE)
            note.path = proposals[0].path
        return draft

    def note_ending(self, handle: str, exit_status: int) -> None:
        """A command in the background has ended. Its output may be read later, or never."""
        for command in self.state.waiting.get(self._running_key(handle), []):
            command.exit_status = exit_status
            if command.kind == "command":
                self._add_verdict(command, "")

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

    def project_path(self, path: str) -> str:
        return project_path(path, self.state.project_roots.get(self.derived.conversation, ""))

    def judge(self, result: MessagePart, outputs: list[Output], steps: list[Proposal]) -> None:
        for step, verdict in zip(steps, verdicts(self.parser, result, outputs, steps), strict=True):
            if verdict:
                self.derived.amend(step.turn_id, signal="", **verdict)
        if handle := self.parser.still_running(result):
            self.state.await_result(self._running_key(handle), steps)

    def _settle_polled(
        self, handle: str, result: MessagePart, outputs: list[Output], own: list[Proposal]
    ) -> None:
        """The result is that of an earlier command, which this call only asked after."""
        key, whole = self._running_key(handle), joined(outputs)
        running = self.state.waiting[key]
        for proposal in own:
            if proposal.kind == "command":
                self.derived.amend(proposal.turn_id, applied=True)
        if len(running) > 1:
            self.judge(result, outputs, self.state.waiting.pop(key))
            return
        (command,) = running
        if command.exit_status is None and not result.is_error:
            command.exit_status = whole.exit_status
        if command.kind != "command" or result.is_error:
            return
        self._add_verdict(command, whole.text)
        if following := self.parser.still_running(result):
            self.state.await_result(self._running_key(following), running)

    def _add_verdict(self, command: Proposal, output: str) -> None:
        """A later look may show less of the output, and must not undo an earlier verdict."""
        verdict = run_verdict(command.line, output, command.exit_status)
        if verdict["outcome"] not in ("", Outcome.UNCLEAR):
            self.derived.amend(command.turn_id, **verdict)

    def _refuse(self, proposals: list[Proposal]) -> None:
        for proposal in proposals:
            self.derived.amend(proposal.turn_id, signal=REFUSAL, **not_carried_out(proposal))

    def interrupt(self, proposals: list[Proposal]) -> None:
        for proposal in proposals:
            if proposal.is_test:
                self.derived.amend(proposal.turn_id, outcome=Outcome.UNCLEAR.value)
        if proposals and self.derived.conversation not in self.state.stopped:
            self.derived.amend(proposals[-1].turn_id, signal=INTERRUPTION)

    def _add(self, position: str, kind: str, text: str, label: str = "") -> Draft:
        draft = self.derived.add(position, kind, text, label)
        draft.by_subagent = self.by_subagent
        return draft

    def _add_actions(
        self, source: MessagePart, actions: list[Action]
    ) -> list[tuple[Draft, Proposal]]:
        made = []
        for index, action in enumerate(actions):
            position = f"{source.position}.{index}"
            if isinstance(action, Edit):
                draft = self._add(position, "edit", action.diff, source.name)
                draft.path = self.project_path(action.path)
                proposal = Proposal(draft.id, "edit", draft.path, joins_patch=action.joins_patch)
            elif isinstance(action, Command):
                draft = self._add(position, "command", action.line)
                draft.is_test = runs_tests(action.line)
                line = without_heredocs(action.line)[-MAX_KEPT_COMMAND_CHARS:]
                proposal = Proposal(draft.id, "command", is_test=draft.is_test, line=line)
            elif isinstance(action, Answer) and not self.by_subagent:
                draft = self._add(position, "answer", action.text)
                proposal = Proposal(draft.id, "answer")
            else:
                continue
            made.append((draft, proposal))
        return made

    def _running_key(self, handle: str) -> str:
        return digest("running", str(self.derived.conversation), handle)

    def _text_key(self, command: str) -> str:
        return digest("in text", str(self.derived.conversation), command)


def arguments_text(call: MessagePart) -> str:
    if call.arguments is None or isinstance(call.arguments, str):
        return call.arguments or ""
    return json.dumps(call.arguments, ensure_ascii=False)
