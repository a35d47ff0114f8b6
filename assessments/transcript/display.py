"""Turns arranged for reading, by reviewers and by the candidate. See `transcript/turns.html`."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from assessments.diffs.changed_words import HTML_TAG, changed_parts, with_part_marked
from assessments.enrollment.summary import IDLE_GAP
from assessments.lib import formatting, markup
from assessments.models.turn import Turn
from assessments.transcript.clock import Clock
from assessments.transcript.drafts import OUTSIDE_CHANGE, TAB_COMPLETION
from assessments.transcript.narration import without_edits
from assessments.transcript.test_runs import Outcome
from proxy.archive.passages import REMOVED_MARK

Kind, Signal = Turn.Kind, Turn.Signal

KIND_NAMES: dict[str, str] = {
    Kind.PROMPT: "Candidate",
    Kind.CONTEXT: "Context added by the tool",
    Kind.ANSWER: "Model",
    Kind.REASONING: "Reasoning",
    Kind.EDIT: "Edit",
    Kind.COMMAND: "Command",
    Kind.LOCAL_COMMAND: "Candidate ran",
    Kind.TOOL_CALL: "Tool call",
    Kind.TOOL_RESULT: "Tool output",
    Kind.SIDE_CALL: "Side call",
}
# The kinds that are folded away, and what one or several of them are called.
_FOLDED: dict[str, tuple[str, str]] = {
    Kind.REASONING: ("reasoning", "reasoning"),
    Kind.TOOL_CALL: ("1 tool call", "{} tool calls"),
    Kind.TOOL_RESULT: ("1 tool output", "{} tool outputs"),
    Kind.CONTEXT: ("1 block of context from the tool", "{} blocks of context from the tool"),
    Kind.SIDE_CALL: ("1 side call", "{} side calls"),
}
# How much of a turn is shown before the reader asks for the rest.
MAX_OPEN_CHARS = 6000
MAX_FOLDED_CHARS = 1500
# A name that the cut would split must be whole when it is masked.
MASK_MARGIN = 400
TALL_LINES = 18

# The archive's marks. Markdown leaves their apostrophe as it is, and `escape` does not.
_REMOVED = re.compile(
    rf"{re.escape(REMOVED_MARK)}|{re.escape(escape(REMOVED_MARK))}|\[redacted: [\w -]{{1,40}}\]"
)
_LINE_STYLES = {"+": "added", "-": "deleted"}


class Status(NamedTuple):
    tone: str
    words: str


@dataclass
class Shown:
    """A turn whose text has been masked and cut. Templates print these fields, never `turn`'s."""

    turn: Turn
    time: str
    text: str
    label: str
    path: str
    is_cut: bool
    in_submission: bool
    # Whatever the page attaches to this turn: notes, comments.
    remarks: list[Any]
    results: list["Shown"] = field(default_factory=list)

    @property
    def name(self) -> str:
        is_approval = self.turn.signal == Signal.APPROVAL
        return KIND_NAMES[Kind.PROMPT if is_approval else self.turn.kind]

    @property
    def is_completion(self) -> bool:
        return self.turn.reported and self.turn.label == TAB_COMPLETION

    @property
    def first_line(self) -> str:
        return " ".join(self.text[:240].split())

    @property
    def fits_its_summary(self) -> bool:
        is_command = self.turn.kind in (Kind.COMMAND, Kind.LOCAL_COMMAND)
        return is_command and self.text == self.first_line

    @property
    def is_tall(self) -> bool:
        return self.text.count("\n") + len(self.text) // 200 > TALL_LINES

    @property
    def plain(self) -> SafeString:
        return show_removals(escape(self.text))

    @property
    def prose(self) -> SafeString:
        return show_removals(markup.render_markdown(self.text, typed=self.turn.kind == Kind.PROMPT))

    @cached_property
    def diff(self) -> SafeString:
        lines = self.text.removesuffix("\n").split("\n") if self.text else []
        rows = (
            f'<span class="line hunk">{escape(line)}\n</span>'
            if line.startswith("@@")
            else f'<span class="line {_LINE_STYLES.get(line[:1], "kept")}">{html}\n</span>'
            for line, html in zip(lines, _coloured(lines, self.path), strict=True)
        )
        return show_removals("".join(rows))

    @property
    def line_counts(self) -> Counter[str]:
        return Counter(_LINE_STYLES.get(line[:1], "") for line in self.turn.text.split("\n"))

    @property
    def status(self) -> Status | None:
        turn = self.turn
        if turn.signal == Signal.REFUSAL and turn.kind in (Kind.EDIT, Kind.COMMAND, Kind.TOOL_CALL):
            return Status("warn", "Proposed, refused by the candidate")
        if turn.signal == Signal.APPROVAL:
            return None
        if turn.signal:
            return Status("warn", Signal(turn.signal).label)
        if turn.kind == Kind.EDIT:
            if turn.applied is False:
                return Status("bad", "Not applied")
            if self.in_submission:
                return Status("", "In the submission")
            return Status("quiet", "Applied" if turn.applied else "Proposed")
        if turn.kind == Kind.COMMAND and turn.applied is False:
            return Status("quiet", "Not run")
        if turn.is_test and turn.passed is not None:
            tone, words = ("ok", "Tests passed") if turn.passed else ("bad", "Tests failed")
            if self.label[:1].isdigit():
                return Status(tone, self.label)
            return Status(tone, f"{words}: {self.label}" if self.label else words)
        if turn.is_test and turn.outcome:
            words = Outcome(turn.outcome).words
            return Status("quiet", f"{words} ({self.label})" if self.label else words)
        if turn.is_test:
            return Status("quiet", "Tests, result not seen")
        return None


@dataclass
class Block:
    """One turn, or a run of background turns folded into one line."""

    items: list[Shown]
    is_fold: bool
    # What changes here: the conversation, the clock, a long silence.
    headings: list[str]

    @property
    def first(self) -> Turn:
        return self.items[0].turn

    @property
    def version(self) -> str:
        """Changes whenever a turn in the block does."""
        shown = [each for item in self.items for each in (item, *item.results)]
        return f"{self.first.sequence}-{len(shown)}-{max(each.turn.revision for each in shown)}"

    @property
    def has_remarks(self) -> bool:
        return any(item.remarks for item in self.items)

    @property
    def summary(self) -> str:
        parts = []
        for kind, count in Counter(item.turn.kind for item in self.items).items():
            part = _FOLDED[kind][count > 1].format(count)
            names = {item.label: None for item in self.items if item.turn.kind == kind}
            if kind in (Kind.TOOL_CALL, Kind.SIDE_CALL) and any(names):
                part += f" ({', '.join(list(filter(None, names))[:3])})"
            parts.append(part)
        line = " · ".join(parts)
        return line[0].upper() + line[1:]


def blocks(
    turns: Iterable[Turn],
    clock: Clock,
    *,
    previous: Turn | None = None,
    mask: Callable[[str], str],
    cut: bool = True,
    with_silences: bool = True,
    remarks: Mapping[UUID, Sequence[Any]] | None = None,
    in_submission: Collection[UUID] = (),
) -> list[Block]:
    """`previous` is the turn before these. A result goes inside its call, where both are given."""
    made: list[Block] = []
    by_id: dict[UUID | None, Shown] = {}
    turns = list(turns)
    written = _paths_edited_in_answers(turns) if cut else {}
    for turn in turns:
        text = without_edits(turn.text, written[turn.id]) if turn.id in written else turn.text
        limit = (MAX_FOLDED_CHARS if _is_folded(turn) else MAX_OPEN_CHARS) if cut else len(text)
        shown = by_id[turn.id] = Shown(
            turn,
            time=clock(turn.at),
            text=excerpt(text, limit, mask),
            label=mask(turn.label),
            path=mask(turn.path),
            is_cut=len(text) > limit,
            in_submission=turn.id in in_submission,
            remarks=list((remarks or {}).get(turn.id, ())),
        )
        if turn.kind == Kind.TOOL_RESULT and (call := by_id.get(turn.call_turn_id)):
            call.results.append(shown)
            call.remarks += shown.remarks
            continue
        headings = list(_headings(previous, turn, clock, with_silences))
        if _is_folded(turn) and made and made[-1].is_fold and not headings:
            made[-1].items.append(shown)
        else:
            made.append(Block([shown], _is_folded(turn), headings))
        previous = turn
    return made


def excerpt(text: str, length: int, mask: Callable[[str], str]) -> str:
    if len(text) <= length:
        return mask(text)
    read = mask(text[: length + MASK_MARGIN])
    # Masking may shorten the text, which must not bring the margin's unmasked end into view.
    whole = len(text) <= length + MASK_MARGIN
    return read[: length if whole else max(min(length, len(read) - MASK_MARGIN // 2), 0)]


def show_removals(html: str) -> SafeString:
    """Sets off the marks that stand where a passage or a secret was taken out of escaped HTML."""
    if _REMOVED.search(html):
        pieces = HTML_TAG.split(html)
        pieces[::2] = [_REMOVED.sub(r'<span class="removed">\g<0></span>', p) for p in pieces[::2]]
        html = "".join(pieces)
    return mark_safe(html)


def _paths_edited_in_answers(turns: list[Turn]) -> dict[UUID, set[str]]:
    """An edit read from an answer follows it directly, and has no call's name as its label."""
    paths: dict[UUID, set[str]] = {}
    answer = None
    for turn in turns:
        if turn.kind == Kind.ANSWER:
            answer = turn
        elif turn.kind not in (Kind.EDIT, Kind.COMMAND) or turn.by_subagent:
            answer = None
        elif answer and answer.exchange_id == turn.exchange_id and turn.path and not turn.label:
            paths.setdefault(answer.id, set()).add(turn.path)
    return paths


def _is_folded(turn: Turn) -> bool:
    return turn.kind in _FOLDED and not (turn.signal or turn.label == OUTSIDE_CHANGE)


def _without_sign(line: str) -> str:
    return line[1:] if line[:1] in "+- " else line


def _coloured(diff: list[str], path: str) -> Iterator[str]:
    code = ["" if line.startswith("@@") else _without_sign(line) for line in diff]
    parts = changed_parts(diff)
    for number, html in enumerate(markup.highlight_lines(code, path)):
        # Colouring would split a removal's mark into tokens.
        if _REMOVED.search(code[number]):
            yield escape(code[number])
        else:
            yield with_part_marked(html, parts[number]) if number in parts else html


def _headings(
    previous: Turn | None, turn: Turn, clock: Clock, with_silences: bool
) -> Iterator[str]:
    if clock.is_before_start(turn.at):
        if previous is None:
            yield "Before the clock started: set-up, outside the score"
    elif previous and clock.is_before_start(previous.at):
        yield "The clock started"
    elif with_silences and previous and turn.at - previous.at > IDLE_GAP:
        yield f"{formatting.duration((turn.at - previous.at).total_seconds())} later"
    if turn.conversation != (previous.conversation if previous else 1):
        yield f"Conversation {turn.conversation}"
    if turn.unseen and not (previous and previous.unseen):
        yield "History sent by the tool: the gateway never saw it produced"
    elif previous and previous.unseen and not turn.unseen:
        yield "Recorded from here on"
