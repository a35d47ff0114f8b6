"""Folds the calls that a tool makes for itself: titles, compactions and sub-agents."""

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.actions import delegated_prompts
from assessments.transcript.drafts import DerivedTurns
from assessments.transcript.history import resolve_call, tail_start
from assessments.transcript.parts import (
    COMPACTION,
    SUB_AGENT,
    MessagePart,
    SideCall,
    digest,
    prompt_key,
)
from assessments.transcript.proposals import Proposals, arguments_text
from assessments.transcript.state import PendingRequest, State
from assessments.transcript.typed import add_typed
from proxy.protocols.messages import Reply


def delegated(state: State, parts: list[MessagePart]) -> SideCall | None:
    """A sub-agent that its tool does not label is known by the task that the model gave it."""
    first = next((part for part in parts if part.kind == "prompt"), None)
    if not first or first.content_key not in state.delegated:
        return None
    # A model may hand on the person's own words, and the call that did so marks their side.
    handed_on = (
        prompt_key(prompt)
        for part in parts
        if part.kind == "call"
        for prompt in delegated_prompts(part.name, part.arguments)
    )
    return None if first.content_key in handed_on else SideCall(SUB_AGENT)


def fold_side_request(
    state: State,
    parser: ToolParser,
    derived: DerivedTurns,
    parts: list[MessagePart],
    side: SideCall,
) -> None:
    conversation = derived.conversation
    proposals = Proposals(state, parser, derived, by_subagent=side.label == SUB_AGENT)
    proposals.confirm_text_edits(side.changed_paths)
    if side.nudge:
        state.handed_over[prompt_key(side.nudge)] = conversation
    # What came last before a compaction, or was said to a sub-agent, is sent nowhere else.
    for part in parts[tail_start(parts) :]:
        if part.kind == "result" and part.answers:
            answers = part.answers
            resolve_call(state, part)
            # What a sub-agent read is kept too, or it would be credited with repeating it.
            if proposals.awaiting(part) or (proposals.by_subagent and answers not in state.results):
                state.results[answers] = conversation
                proposals.settle(part)
        elif side.label in (SUB_AGENT, COMPACTION) and _is_newly_typed(state, part):
            state.seen[part.content_key] = state.shown_early[part.content_key] = conversation
            add_typed(state, derived, part)
    typed = digest(side.typed, *(part.content_key for part in parts)) if side.typed else ""
    if typed and state.typed.add(typed, conversation):
        derived.add("request", "local_command", side.typed)
    derived.typed = side.typed


def fold_side_reply(
    state: State,
    parser: ToolParser,
    derived: DerivedTurns,
    asked: PendingRequest,
    parts: list[MessagePart],
    reply: Reply,
) -> None:
    lines = [
        f"{part.name} {arguments_text(part)}" if part.kind == "call" else part.text
        for part in parts
        if part.kind != "reasoning"
    ]
    derived.add("reply", "side_call", "\n".join(lines) or reply.error, asked.side_label)
    proposals = Proposals(state, parser, derived, by_subagent=True)
    for part in parts if asked.side_label == SUB_AGENT else ():
        if part.kind == "call":
            proposals.add_call(part)
        elif part.kind == "answer":
            state.seen[part.content_key] = asked.conversation
            proposals.add_answer(part, asked.text_notation)


def _is_newly_typed(state: State, part: MessagePart) -> bool:
    """A plain prompt in a side call is the tool's own."""
    is_typed = part.correction or part.kind == "local_command"
    return is_typed and part.content_key not in state.seen
