"""Folds exchanges into turns, one request or reply at a time. Needs neither Django nor I/O."""

from uuid import UUID

from assessments.coding_tools.parser import ToolParser, model_pieces, placed
from assessments.coding_tools.registry import UNKNOWN, parser_for, parser_named
from assessments.transcript.actions import delegated_prompts
from assessments.transcript.drafts import INTERRUPTION, REGENERATED, DerivedTurns, Draft
from assessments.transcript.history import (
    FROM_MODEL,
    Walk,
    advance,
    link_results,
    note_compaction,
    tail_start,
)
from assessments.transcript.parts import (
    COMPACTION,
    MessagePart,
    RecordedRequest,
    digest,
    prompt_key,
)
from assessments.transcript.proposals import Proposals
from assessments.transcript.questions import with_typed_answers
from assessments.transcript.side_calls import delegated, fold_side_reply, fold_side_request
from assessments.transcript.state import PendingRequest, State
from assessments.transcript.twins import Twins
from proxy.protocols.messages import Reply

# Raise this whenever the same exchanges would give other turns: sessions are then derived anew.
PARSER_VERSION = 2


def fold_request(
    state: State, derived: DerivedTurns, recorded: RecordedRequest, may_wait: bool = False
) -> bool:
    """False, with nothing changed, if it `may_wait` and its conversation awaits a reply."""
    parser = parser_for(recorded)
    pieces = parser.read(recorded)
    link_results(pieces)
    pieces = with_typed_answers(pieces)
    session = parser.session(recorded)
    root = digest("session", parser.name, session)
    asked = PendingRequest(parser.name, 1, root, text_notation=parser.text_notation(recorded))

    if side := parser.side_call(recorded) or delegated(state, pieces):
        # A known tool may ask for a title before its first conversation begins.
        first = max(state.conversations + (parser is not UNKNOWN), 1)
        latest = state.latest_conversation.get(parser.name, first)
        _enter(state, derived, state.sessions.get(root, latest) if session else latest)
        fold_side_request(state, parser, derived, pieces, side)
        asked.side_label = side.label
    else:
        previous_id = recorded.request.previous_response_id
        previous = state.responses.get(digest(previous_id)) if previous_id else None
        asked.chain = previous[0] if previous else digest(root, previous_id)
        known = previous[1] if previous else state.sessions.get(root) if session else None
        number = known or (not session and _continued(state, parser, asked.chain, pieces))
        twins = Twins(state) if parser.may_be_reported else None
        number = number or (twins.reported_conversation(pieces) if twins else None)
        if may_wait and number and state.latest_request.get(number) in state.asked:
            return False
        _enter(state, derived, number or state.new_conversation())
        if parser.forgets_refused_calls and not _has_results(pieces):
            # If the first prompt's call is refused, nothing is left to know the conversation by.
            before = number or state.latest_conversation.get(parser.name, 0)
            Proposals(state, parser, derived).refuse_unanswered(before)
        state.latest_conversation[parser.name] = state.sessions[root] = derived.conversation
        state.latest_request[derived.conversation] = derived.exchange_id
        if previous_id and not previous and asked.chain not in state.chains:
            state.chains[asked.chain] = derived.conversation
            state.continued[digest(previous_id)] = derived.conversation
            text = "This continues a reply that the gateway never saw."
            derived.add("request", "context", text, "Earlier conversation").unseen = True
        Walk(state, parser, derived, asked).run(pieces, may_be_edit=bool(session or previous))
        state.chains.add(asked.chain, derived.conversation)
        _set_aside_cut_reply(state, derived, asked)
        if twins:
            twins.note_gateway_turns(derived)
        if derived.prompt_id:
            state.latest_prompt[derived.conversation] = derived.prompt_id

    asked.conversation, asked.prompt_id = derived.conversation, derived.prompt_id
    state.asked[derived.exchange_id] = asked
    return True


def is_overtaken(state: State, exchange_id: UUID, reply: Reply) -> bool:
    """Whether a request that may build on this reply has been folded ahead of it."""
    asked = state.asked[exchange_id]
    if asked.side_label:
        return False
    return (
        state.latest_request[asked.conversation] != exchange_id
        or digest(reply.id) in state.continued
        or any(
            prompt_key(prompt) in state.seen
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
        fold_side_reply(state, proposals.parser, derived, asked, pieces, reply)
        return

    again = asked.key in state.answered
    chain = asked.chain
    for piece in pieces:
        chain = advance(chain, piece)
        said = digest(asked.key, piece.content_key, piece.call_id)
        if not (again and said in state.replied):
            _add_model_piece(proposals, asked, piece)
        state.seen[piece.content_key] = state.seen[piece.call_key] = asked.conversation
        if reply.finished:
            state.replied[said] = asked.conversation
    if again and (first := next((d for d in derived.drafts if d.kind != "reasoning"), None)):
        first.signal = REGENERATED
    _mark_interim(derived.drafts, pieces)
    if proposals.parser.may_be_reported:
        Twins(state).note_gateway_turns(derived)
    # A tool may send the reply's texts back one by one, or all as one.
    for text in (reply.text, *(part.text for part in reply.parts if part.kind == "text")):
        state.seen[MessagePart("answer", text).content_key] = asked.conversation
    if reply.id:
        state.responses[digest(reply.id)] = (chain, asked.conversation)

    is_whole = reply.finished and not reply.error
    if is_whole or client_left:
        state.failed.discard(asked.conversation)
    else:
        state.failed.add(asked.conversation)
    if is_whole:
        state.answered[asked.key] = asked.conversation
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
    # Work that begins with no prompt of its own, as after a summary, goes on from the last one.
    latest = state.latest_prompt
    derived.prompt_id = latest.get(conversation) or latest.get(conversation - 1)


def _continued(
    state: State, parser: ToolParser, chain: str, pieces: list[MessagePart]
) -> int | None:
    """The conversation that a request with no session id belongs to, if an earlier one."""
    by_chain = by_content = None
    for piece in pieces:
        chain = advance(chain, piece)
        by_chain = state.chains.get(chain, by_chain)
        if piece.kind in FROM_MODEL:
            by_content = state.seen.get(piece.content_key, by_content)
    compacted = any(piece.kind == "summary" for piece in pieces)
    latest = state.latest_conversation.get(parser.name) if compacted else None
    return by_chain or by_content or latest


def _has_results(pieces: list[MessagePart]) -> bool:
    return any(piece.kind == "result" for piece in pieces[tail_start(pieces) :])


def _add_model_piece(proposals: Proposals, asked: PendingRequest, piece: MessagePart) -> None:
    if piece.kind == "answer":
        proposals.add_answer(piece, asked.text_notation)
    elif piece.kind == "call":
        proposals.add_call(piece)
    elif piece.kind == "result":
        piece.answers = piece.call_key
        proposals.state.results[piece.answers] = asked.conversation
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
    state.cut_chains[asked.chain] = asked.conversation
    state.cut[asked.key] = [draft.id for draft in derived.drafts]


def _set_aside_cut_reply(state: State, derived: DerivedTurns, asked: PendingRequest) -> None:
    """A request that is sent again shows that the tool threw the broken reply away."""
    if asked.key not in state.cut:
        return
    for turn_id in state.cut.pop(asked.key):
        derived.amend(
            turn_id, kind="side_call", label="Cut off, then retried", signal="", is_test=False
        )
    state.cut_chains.pop(asked.chain, None)
    state.stopped.discard(asked.conversation)
