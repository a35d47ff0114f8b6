"""Turns for what the person did: typed, ran a command, stopped the model or approved a plan."""

from assessments.transcript.drafts import (
    AFTER_ERROR,
    APPROVAL,
    CORRECTION,
    INTERRUPTION,
    DerivedTurns,
    Draft,
)
from assessments.transcript.outcomes import read_outputs
from assessments.transcript.parts import ADDED, MessagePart
from assessments.transcript.state import State
from assessments.transcript.steering import only_resumes
from assessments.transcript.verdicts import joined, run_verdict


def is_own_words(state: State, part: MessagePart) -> bool:
    """A tool may send, as a prompt, text that the model wrote for the purpose."""
    if part.kind == "prompt":
        return part.content_key not in state.handed_over
    return part.kind == "local_command" and not part.approval


def add_typed(state: State, derived: DerivedTurns, part: MessagePart) -> Draft:
    if part.kind == "interruption":
        draft = derived.add(part.position, "context", part.text, "Interruption")
        if derived.conversation not in state.stopped:
            draft.signal = INTERRUPTION
        state.stopped.add(derived.conversation)
        return draft
    if part.kind == "prompt" and not is_own_words(state, part):
        return derived.add(part.position, "context", part.text, ADDED)
    draft = derived.add(part.position, part.kind, part.text, part.label)
    if part.starts_work:
        derived.prompt_id = draft.id
    if part.approval:
        draft.signal = APPROVAL
    elif part.correction and not only_resumes(part.text):
        draft.signal = CORRECTION
    if part.kind == "prompt" and derived.conversation in state.failed:
        draft.label = part.label or AFTER_ERROR
    if part.output is not None:
        printed = joined(read_outputs(part.output))
        output = derived.add(f"{part.position}.output", "tool_result", printed.text)
        output.call_turn_id = draft.id
        line = part.text.removeprefix("/run ").removeprefix("!")
        for name, value in run_verdict(line, printed.text, printed.exit_status).items():
            setattr(draft, name, value)
    return draft
