"""Folds exchanges into turns, one request or reply at a time. Needs neither Django nor I/O."""

from uuid import UUID

from assessments.coding_tools.parser import ToolParser, model_pieces, placed
from assessments.coding_tools.registry import UNKNOWN, parser_for, parser_named
from assessments.transcript.actions import delegated_prompts
from assessments.transcript.drafts import INTERRUPTION, REGENERATED, DerivedTurns, Draft
from assessments.transcript.history import (
    FROM_MODEL,
    Walk,
    add_typed,
    advance,
    link_results,
    note_compaction,
    resolve_call,
    shown_early,
    tail_start,
)
from assessments.transcript.parts import (
    COMPACTION,
    SUB_AGENT,
    MessagePart,
    RecordedRequest,
    SideCall,
    digest,
)
from assessments.transcript.proposals import Proposals, arguments_text, delegation_key
from assessments.transcript.questions import with_typed_answers
from assessments.transcript.state import PendingRequest, State
from proxy.protocols.messages import Reply

# Raise this whenever the same exchanges would give other turns: sessions are then derived anew.
PARSER_VERSION = 1


def fold_request(state: State, derived: DerivedTurns, recorded: RecordedRequest) -> None:
    parser = parser_for(recorded)
    pieces = parser.read(recorded)
    link_results(pieces)
    pieces = with_typed_answers(pieces)
    session = parser.session(recorded)
    root = digest("session", parser.name, session)
    asked = PendingRequest(parser.name, 1, root, text_notation=parser.text_notation(recorded))

    if side := parser.side_call(recorded) or _delegated(state, pieces):
        # A known tool may ask for a title before its first conversation begins.
        first = max(state.conversations + (parser is not UNKNOWN), 1)
        latest = state.latest_conversation.get(parser.name, first)
        _enter(state, derived, state.marks.get(root, latest) if session else latest)
        _fold_side_request(state, parser, derived, pieces, side)
        asked.side_label = side.label
    else:
        previous_id = recorded.request.previous_response_id
        previous = state.responses.get(digest(previous_id)) if previous_id else None
        asked.chain = previous[0] if previous else digest(root, previous_id)
        known = previous[1] if previous else state.marks.get(root) if session else None
        number = known or (not session and _continued(state, parser, asked.chain, pieces))
        _enter(state, derived, number or state.new_conversation())
        if parser.forgets_refused_calls and not _has_results(pieces):
            # If the first prompt's call is refused, nothing is left to know the conversation by.
            before = number or state.latest_conversation.get(parser.name, 0)
            Proposals(state, parser, derived).refuse_unanswered(before)
        state.latest_conversation[parser.name] = state.marks[root] = derived.conversation
        state.latest_request[derived.conversation] = derived.exchange_id
        if previous_id and not previous and asked.chain not in state.marks:
            state.marks[asked.chain] = derived.conversation
            state.marks[digest("continued", previous_id)] = derived.conversation
            text = "This continues a reply that the gateway never saw."
            derived.add("request", "context", text, "Earlier conversation").unseen = True
        Walk(state, parser, derived, asked).run(pieces, may_be_edit=bool(session or previous))
        state.marks.setdefault(asked.chain, derived.conversation)
        _set_aside_cut_reply(state, derived, asked)
        if derived.prompt_id:
            state.latest_prompt[derived.conversation] = derived.prompt_id

    asked.conversation, asked.prompt_id = derived.conversation, derived.prompt_id
    state.asked[derived.exchange_id] = asked


def is_overtaken(state: State, exchange_id: UUID, reply: Reply) -> bool:
    """Whether a request that may build on this reply has been folded ahead of it."""
    asked = state.asked[exchange_id]
    if asked.side_label:
        return False
    return (
        state.latest_request[asked.conversation] != exchange_id
        or digest("continued", reply.id) in state.marks
        or any(
            MessagePart("prompt", prompt).content_key in state.marks
            for call in reply.tool_calls
            for prompt in delegated_prompts(call.name, call.arguments)
        )
    )


def fold_reply(
    state: State, derived: DerivedTurns, reply: Reply, client_left: bool = False
) -> None:
    """Call once for each folded request, with an empty reply if it failed."""
    asked = state.asked.pop(derived.exchange_id)
    derived.conversation, derived.prompt_id = asked.conversation, asked.prompt_id
    proposals = Proposals(state, parser_named(asked.parser), derived)
    pieces = placed(model_pieces(reply.parts), "reply")
    if not reply.finished and pieces and _is_half_a_call(pieces[-1]):
        pieces.pop()
    compacted = asked.side_label == COMPACTION or any(p.kind == "summary" for p in pieces)
    if compacted and pieces and not reply.error:
        note_compaction(state, asked.conversation, pieces)
    if asked.side_label:
        _fold_side_reply(proposals, asked, pieces, reply)
        return

    answered = digest("answered", asked.key)
    again = answered in state.marks
    chain = asked.chain
    for piece in pieces:
        chain = advance(chain, piece)
        said = digest("said", asked.key, piece.content_key, piece.call_id)
        if not (again and said in state.marks):
            _add_model_piece(proposals, asked, piece)
        state.marks[piece.content_key] = state.marks[piece.call_key] = asked.conversation
        if reply.finished:
            state.marks[said] = asked.conversation
    if again and (first := next((d for d in derived.drafts if d.kind != "reasoning"), None)):
        first.signal = REGENERATED
    _mark_interim(derived.drafts, pieces)
    # A tool may send the reply's texts back one by one, or all as one.
    for text in (reply.text, *(part.text for part in reply.parts if part.kind == "text")):
        state.marks[MessagePart("answer", text).content_key] = asked.conversation
    if reply.id:
        state.responses[digest(reply.id)] = (chain, asked.conversation)

    if reply.finished and not reply.error:
        state.marks[answered] = asked.conversation
        state.latest_calls[asked.conversation] = [p.call_key for p in pieces if p.kind == "call"]
        state.stopped.discard(asked.conversation)
        for key in asked.prompt_keys:
            state.unanswered_prompts.pop(key, None)
    elif pieces or client_left:
        _note_cut_reply(state, derived, asked, client_left)
    else:
        state.unanswered_prompts.update(dict.fromkeys(asked.prompt_keys, asked.conversation))


def _enter(state: State, derived: DerivedTurns, conversation: int) -> None:
    derived.conversation = conversation
    derived.prompt_id = state.latest_prompt.get(conversation)


def _continued(
    state: State, parser: ToolParser, chain: str, pieces: list[MessagePart]
) -> int | None:
    """The conversation that a request with no session id belongs to, if an earlier one."""
    by_chain = by_content = None
    for piece in pieces:
        chain = advance(chain, piece)
        by_chain = state.marks.get(chain, by_chain)
        if piece.kind in FROM_MODEL:
            by_content = state.marks.get(piece.content_key, by_content)
    compacted = any(piece.kind == "summary" for piece in pieces)
    latest = state.latest_conversation.get(parser.name) if compacted else None
    return by_chain or by_content or latest


def _has_results(pieces: list[MessagePart]) -> bool:
    return any(piece.kind == "result" for piece in pieces[tail_start(pieces) :])


def _delegated(state: State, pieces: list[MessagePart]) -> SideCall | None:
    first = next((piece for piece in pieces if piece.kind == "prompt"), None)
    if not first or delegation_key(first) not in state.marks:
        return None
    # A model may hand on the person's own words, and the call that did so marks their side.
    handed_on = (
        MessagePart("prompt", prompt).content_key
        for piece in pieces
        if piece.kind == "call"
        for prompt in delegated_prompts(piece.name, piece.arguments)
    )
    return None if first.content_key in handed_on else SideCall(SUB_AGENT)


def _fold_side_request(
    state: State,
    parser: ToolParser,
    derived: DerivedTurns,
    pieces: list[MessagePart],
    side: SideCall,
) -> None:
    proposals = Proposals(state, parser, derived)
    proposals.confirm_text_edits(side.changed_paths)
    # What came last before a compaction, or was said to a sub-agent, is sent nowhere else.
    for piece in pieces[tail_start(pieces) :]:
        if piece.kind == "result" and piece.answers:
            answered = digest("result", piece.answers)
            resolve_call(state, piece)
            if proposals.awaiting(piece):
                state.marks[answered] = derived.conversation
                proposals.settle(piece, as_turn=side.label != SUB_AGENT)
        elif side.label in (SUB_AGENT, COMPACTION) and _is_newly_typed(state, piece):
            state.marks[piece.content_key] = state.marks[shown_early(piece)] = derived.conversation
            add_typed(state, derived, piece)
    typed = digest("typed", side.typed, *(piece.content_key for piece in pieces))
    if side.typed and typed not in state.marks:
        state.marks[typed] = derived.conversation
        derived.add("request", "local_command", side.typed)


def _is_newly_typed(state: State, piece: MessagePart) -> bool:
    """A plain prompt in a side call is the tool's own."""
    is_typed = piece.correction or piece.kind == "local_command"
    return is_typed and piece.content_key not in state.marks


def _fold_side_reply(
    proposals: Proposals, asked: PendingRequest, pieces: list[MessagePart], reply: Reply
) -> None:
    lines = [
        f"{piece.name} {arguments_text(piece)}" if piece.kind == "call" else piece.text
        for piece in pieces
        if piece.kind != "reasoning"
    ]
    proposals.derived.add("reply", "side_call", "\n".join(lines) or reply.error, asked.side_label)
    # A sub-agent's talk is folded away, but its edits reach the submission like any other.
    drafts: list[Draft] = []
    for piece in pieces if asked.side_label == SUB_AGENT else ():
        if piece.kind == "call":
            drafts += proposals.add_call(piece, edits_only=True)
        elif piece.kind == "answer":
            proposals.state.marks[piece.content_key] = asked.conversation
            drafts += proposals.add_answer(piece, asked.text_notation, edits_only=True)
    for draft in drafts:
        draft.by_subagent = True


def _add_model_piece(proposals: Proposals, asked: PendingRequest, piece: MessagePart) -> None:
    if piece.kind == "answer":
        proposals.add_answer(piece, asked.text_notation)
    elif piece.kind == "call":
        proposals.add_call(piece)
    elif piece.kind == "result":
        piece.answers = piece.call_key
        proposals.state.marks[digest("result", piece.answers)] = asked.conversation
        proposals.settle(piece)
    elif piece.kind == "reasoning":
        proposals.derived.add(piece.position, "reasoning", piece.text)


def _mark_interim(drafts: list[Draft], pieces: list[MessagePart]) -> None:
    if any(piece.kind == "call" for piece in pieces):
        # Where the model's last word comes as a call, that call ends the reply.
        closing = drafts[-1] if drafts and pieces[-1].kind == "call" else None
        for draft in drafts:
            draft.interim = draft.kind == "answer" and draft is not closing


def _is_half_a_call(piece: MessagePart) -> bool:
    return piece.kind == "call" and not isinstance(piece.arguments, dict)


def _note_cut_reply(
    state: State, derived: DerivedTurns, asked: PendingRequest, client_left: bool
) -> None:
    if client_left:
        text = "The reply was stopped before it ended."
        derived.add("reply", "context", text, "Interruption").signal = INTERRUPTION
        state.stopped.add(asked.conversation)
    state.marks[digest("cut", asked.chain)] = asked.conversation
    state.cut[asked.key] = [draft.id for draft in derived.drafts]


def _set_aside_cut_reply(state: State, derived: DerivedTurns, asked: PendingRequest) -> None:
    """A request that is sent again shows that the tool threw the broken reply away."""
    if asked.key not in state.cut:
        return
    for turn_id in state.cut.pop(asked.key):
        derived.amend(
            turn_id, kind="side_call", label="Cut off, then retried", signal="", is_test=False
        )
    state.marks.pop(digest("cut", asked.chain), None)
    state.stopped.discard(asked.conversation)
