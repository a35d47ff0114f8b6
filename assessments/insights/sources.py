"""What a question is searched over: only what the person asking could open themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from assessments.documents.sections import sections
from assessments.insights import code_events, model_input
from assessments.insights.observations import visible_observations
from assessments.llm.context import clip
from assessments.models.assessment import Assessment
from assessments.models.documents import Document
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Excerpt
from assessments.models.staff import User
from assessments.models.turn import Turn
from assessments.search.retrieval import Passage, split_text

PIECE_CHARS = 1200
# Files that the agent read and long logs would otherwise be most of the index.
_OUTPUT_CHARS = 3 * PIECE_CHARS - 200
_WRITTEN_CHARS = 100 * PIECE_CHARS


@dataclass(frozen=True, eq=False)
class Source:
    """The key of a passage. Its text still has names in it."""

    kind: str
    label: str
    text: str
    enrollment: Enrollment | None = None
    turn_ids: list[str] = field(default_factory=list)
    by: str = ""
    # Reading order within the session.
    order: int = 0


def source_of(passage: Passage) -> Source:
    assert isinstance(passage.key, Source)
    return passage.key


def session_passages(user: User, enrollment: Enrollment) -> list[Passage]:
    turns = code_events.with_events(model_input.turns_of(enrollment).iterator(500), enrollment)
    passages = [passage for turn in turns for passage in turn_passages(turn, enrollment)]
    for title, text in model_input.submitted_texts(enrollment):
        by = "candidate" if title == model_input.REFLECTION else ""
        for piece in split_text(clip(text, _WRITTEN_CHARS), PIECE_CHARS):
            source = Source(Excerpt.Source.SUBMISSION, title, piece, enrollment, by=by)
            passages.append(Passage(source, f"submission {title}\n{piece}"))
    for seen in visible_observations(user, enrollment).filter(flags=None):
        label = seen.get_kind_display()
        source = Source(Excerpt.Source.OBSERVATION, label, seen.text, enrollment, seen.turn_ids)
        passages.append(Passage(source, f"{seen.text}\n{seen.quote}"))
    return passages


def turn_passages(turn: Turn, enrollment: Enrollment | None) -> Iterator[Passage]:
    kind = code_events.LABELS.get(turn.kind) or turn.get_kind_display()
    details = (kind, turn.path or turn.label, model_input.outcome(turn))
    label = " · ".join(filter(None, details))
    is_output = turn.kind in (Turn.Kind.TOOL_RESULT, Turn.Kind.TOOL_CALL, Turn.Kind.REASONING)
    text = clip(turn.text, _OUTPUT_CHARS if is_output else _WRITTEN_CHARS)
    for piece in split_text(text, PIECE_CHARS):
        source = Source(
            Excerpt.Source.TURN,
            label,
            piece,
            enrollment,
            [str(turn.pk)],
            model_input.author(turn),
            turn.sequence,
        )
        yield Passage(source, f"{label}\n{piece}", f"{turn.enrollment_id} {turn.conversation}")


def document_passages(assessment: Assessment, brief: str) -> list[Passage]:
    documents = Document.objects.for_staff(assessment).values_list("title", "text")
    return [
        Passage(
            Source(Excerpt.Source.DOCUMENT, part.label, part.text), f"{part.label}\n{part.text}"
        )
        for title, text in [("The brief", brief), *documents]
        for part in sections(title, text)
    ]
