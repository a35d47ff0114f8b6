"""Finds what is new in a request that repeats the whole conversation.

A request is its history, up to the model's last words or a summary, and then its tail.
History is known by content alone, since tools trim and reorder it. The tail is known by a
chain of hashes over the conversation before it, so that a retry adds nothing while the same
words typed a second time do.
"""

from collections import defaultdict, deque
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from assessments.coding_tools.parser import ToolParser
from assessments.transcript.actions import Answer, Command, delegated_prompts
from assessments.transcript.drafts import CORRECTION, EDITED, DerivedTurns
from assessments.transcript.outcomes import without_colour
from assessments.transcript.parts import MessagePart, digest
from assessments.transcript.paths import stated_root
from assessments.transcript.proposals import Proposals
from assessments.transcript.shell import may_change_files
from assessments.transcript.state import Index, PendingRequest, State
from assessments.transcript.steering import objects, only_resumes
from assessments.transcript.typed import add_typed, is_own_words

CHANGED_ON_DISK = "Changed on disk, perhaps by the agent's command"
FROM_MODEL = ("answer", "call")
CHAINED = (*FROM_MODEL, "prompt", "local_command", "summary")

# Each request walks its history's chain again. This holds hashes only.
_link = lru_cache(maxsize=2**14)(digest)


def advance(chain: str, piece: MessagePart) -> str:
    """Results stay out of the chain, because tools blank old ones to save tokens."""
    if piece.kind not in CHAINED:
        return chain
    return _link(chain, piece.call_key if piece.kind == "call" else piece.content_key)


def link_results(pieces: list[MessagePart]) -> None:
    """Tell each result its call: by id, or where there is none by name and order."""
    calls: dict[str, deque[MessagePart]] = defaultdict(deque)
    for piece in pieces:
        if piece.kind == "call":
            calls[piece.call_id or piece.name].append(piece)
        elif piece.kind == "result" and (open_calls := calls.get(piece.call_id or piece.name)):
            call = open_calls.popleft()
            piece.answers, piece.name, piece.call = call.call_key, call.name, call
        elif piece.kind == "result" and piece.call_id:
            piece.answers = piece.call_key


def tail_start(pieces: list[MessagePart], kinds: tuple[str, ...] = (*FROM_MODEL, "summary")) -> int:
    return max((index + 1 for index, piece in enumerate(pieces) if piece.kind in kinds), default=0)


def resolve_call(state: State, result: MessagePart) -> None:
    """Gemini's calls have no id until the tool gives them one, so they wait under their content."""
    call = result.call
    if call and result.answers not in state.waiting and call.content_key in state.waiting:
        result.answers = call.content_key


def note_compaction(state: State, conversation: int, reply: list[MessagePart]) -> None:
    """Count summaries that repeat an earlier one, as a provider's sealed ones always do."""
    summary = digest(*(piece.content_key for piece in reply if piece.kind != "reasoning"))
    if not state.summaries.add(summary, conversation):
        state.repeated_summaries[conversation] = state.repeated_summaries.get(conversation, 0) + 1


class Walk:
    """One pass over a request's pieces, adding a turn for each that is new."""

    def __init__(
        self, state: State, parser: ToolParser, derived: DerivedTurns, asked: PendingRequest
    ) -> None:
        self.state, self.derived, self.asked = state, derived, asked
        self.proposals = Proposals(state, parser, derived)
        self.chain = asked.chain
        self.result_keys: list[str] = []
        self.new_context = False
        # What the model said last before the part that is being read.
        self.last_reply: list[MessagePart] = []

    @property
    def key(self) -> str:
        return digest("request", self.chain, *self.result_keys)

    def run(self, pieces: list[MessagePart], may_be_edit: bool) -> None:
        pieces = self._as_replied(pieces)
        self._tell_summaries_apart(pieces)
        tail = tail_start(pieces)
        answered = tail_start(pieces, FROM_MODEL)
        mid_turn = False
        for index, piece in enumerate(pieces):
            chain = advance(self.chain, piece)
            if piece.kind in ("context", "summary"):
                self._context(piece)
            elif piece.kind in FROM_MODEL:
                self._from_model(piece)
                if index and pieces[index - 1].kind not in (*FROM_MODEL, "reasoning"):
                    self.last_reply = []
                self.last_reply.append(piece)
                may_be_edit = True
            elif piece.kind == "result":
                self._result(piece, in_tail=index >= tail)
                mid_turn = mid_turn or (index >= tail and self._calls_for_more(piece))
            elif index >= tail and piece.kind != "reasoning":
                self._typed_now(piece, chain, may_be_edit, mid_turn)
                mid_turn = mid_turn and not piece.approval
            elif piece.kind != "reasoning" and self._first_time(self.state.seen, piece.content_key):
                add_typed(self.state, self.derived, piece).unseen = index < answered
            if is_own_words(self.state, piece):
                self.derived.typed = piece.text
            self.chain = chain
        self.asked.chain, self.asked.key = self.chain, self.key
        self.state.project_roots.setdefault(self.derived.conversation, "")

    def _as_replied(self, pieces: list[MessagePart]) -> list[MessagePart]:
        """Undo what clients do to the model's words: store each chunk apart, or begin for it."""
        whole: list[MessagePart] = []
        for is_answer, group in groupby(pieces, lambda piece: piece.kind == "answer"):
            run = list(group)
            if is_answer and len(run) > 1:
                merged = replace(run[0], text="".join(piece.text for piece in run))
                run = [merged] if merged.content_key in self.state.seen else run
            whole += run
        if whole and whole[-1].kind == "answer" and whole[-1].content_key not in self.state.seen:
            whole[-1] = replace(whole[-1], kind="context", label="Start of the answer")
        return whole

    def _tell_summaries_apart(self, pieces: list[MessagePart]) -> None:
        repeats = self.state.repeated_summaries.get(self.derived.conversation)
        for piece in pieces if repeats else ():
            if piece.kind == "summary":
                piece.content_key = digest(piece.content_key, str(repeats))

    def _calls_for_more(self, result: MessagePart) -> bool:
        """Whether the model would have gone on from this result, had the person not typed."""
        actions = self.proposals.parser.call_actions(result.call) if result.call else []
        return bool(result.answers) and not any(isinstance(act, Answer) for act in actions)

    def _first_time(self, index: Index, key: str) -> bool:
        return index.add(key, self.derived.conversation)

    def _context(self, piece: MessagePart) -> None:
        roots = self.state.project_roots
        is_new = self._first_time(self.state.seen, piece.content_key)
        known = roots.get(self.derived.conversation)
        if (known is None or (is_new and not known)) and (root := stated_root(piece.text)):
            roots[self.derived.conversation] = root
        if is_new:
            self.new_context = True
            if piece.typed:
                self.derived.add(f"{piece.position}.typed", "local_command", piece.typed)
            label = "Summary of the conversation so far" if piece.kind == "summary" else piece.label
            if piece.path and any(map(self._may_change_files, self.last_reply)):
                label = CHANGED_ON_DISK
            draft = self.derived.add(piece.position, "context", without_colour(piece.text), label)
            draft.path = self.proposals.project_path(piece.path)
            if piece.ended:
                self.proposals.note_ending(*piece.ended)

    def _may_change_files(self, said: MessagePart) -> bool:
        """A tool tells of a file that it did not edit, even if its own command changed it."""
        parser = self.proposals.parser
        if said.kind == "call":
            actions = parser.call_actions(said)
        else:
            notation = self.asked.text_notation
            actions = parser.text_actions(said.text, notation) if notation else []
        return bool(delegated_prompts(said.name, said.arguments)) or any(
            isinstance(action, Command) and may_change_files(action.line) for action in actions
        )

    def _from_model(self, piece: MessagePart) -> None:
        seen = self.state.seen
        if piece.kind == "call" and piece.call_key in seen:
            return
        # A tool keeps as much of a broken reply as reached it, which may be less than was sent.
        if not self._first_time(seen, piece.content_key) or self.chain in self.state.cut_chains:
            return
        if piece.kind == "call":
            seen[piece.call_key] = self.derived.conversation
            drafts = self.proposals.add_call(piece)
        else:
            drafts = self.proposals.add_answer(piece, self.asked.text_notation)
        for draft in drafts:
            draft.unseen = True

    def _result(self, piece: MessagePart, in_tail: bool) -> None:
        answers = piece.answers or piece.content_key
        is_new = self._first_time(self.state.results, answers)
        if in_tail or is_new:
            resolve_call(self.state, piece)
        awaited = self.proposals.awaiting(piece)
        if in_tail:
            key = digest(self.chain, answers, piece.content_key, str(len(self.result_keys)))
            self.result_keys.append(key)
            is_new_here = self._first_time(self.state.placed_results, key)
            is_new = is_new_here and (is_new or bool(awaited) or not piece.call_id)
        if is_new:
            draft = self.proposals.settle(piece)
            latest = self.derived.drafts[-50:]
            draft.unseen = any(d.unseen and d.id == draft.call_turn_id for d in latest)

    def _typed_now(self, piece: MessagePart, chain: str, may_be_edit: bool, mid_turn: bool) -> None:
        conversation = self.derived.conversation
        key = piece.content_key
        self._first_time(self.state.seen, key)
        is_new = self._first_time(self.state.typed, digest(chain, key))
        is_new = not self.state.shown_early.pop(key, None) and is_new
        if piece.kind != "prompt" or not is_own_words(self.state, piece):
            if is_new:
                add_typed(self.state, self.derived, piece)
            return
        # A tool that is told its history is too long shortens it and sends the prompt again.
        failed_here = self.state.unanswered_prompts.get(key) == conversation
        resent = failed_here and key not in self.asked.prompt_keys
        self.asked.prompt_keys.append(key)
        # The same words about other files are a new question, not a wish for another answer.
        asked_anew = self.new_context and digest("request", chain) in self.state.answered
        if not (asked_anew or (is_new and not resent)):
            return
        draft = add_typed(self.state, self.derived, piece)
        if piece.label:
            return  # An aside or an answer to the model: neither steers nor replaces.
        replaces = not self._first_time(self.state.followed, digest(self.chain, *self.result_keys))
        # After a failed call the model was not working, and no answer was set aside.
        failed = conversation in self.state.failed
        stepped_in = conversation in self.state.stopped or (mid_turn and not failed)
        if piece.correction or stepped_in:
            draft.signal = "" if only_resumes(piece.text) else CORRECTION
        elif replaces and may_be_edit and not (asked_anew or failed):
            draft.signal = EDITED
        elif self._objects(piece):
            draft.signal = CORRECTION
        self.state.stopped.discard(conversation)

    def _objects(self, prompt: MessagePart) -> bool:
        has_spoken = self.last_reply or self.derived.conversation in self.state.latest_calls
        said = " ".join(part.text or str(part.arguments) for part in self.last_reply[-1:])
        # A request that names the reply before it does not show whether that asked anything.
        return bool(has_spoken) and objects(prompt.text, said or "?")
