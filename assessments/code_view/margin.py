"""The margin beside the code: when each line came, and whether through the agent."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models.functions import Left

from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.snapshots.history import LineOrigin
from assessments.transcript.clock import Clock
from assessments.transcript.display import MASK_MARGIN, excerpt

MAX_PROMPT_CHARS = 240


@dataclass(frozen=True)
class Source:
    """Where one or more lines came from."""

    index: int
    origin: LineOrigin
    time: str

    @property
    def words(self) -> str:
        return "through the agent" if self.origin.origin == "agent" else "outside the agent"


class Margin:
    """Collects the distinct sources of a page's lines, so that each is described once."""

    def __init__(self, enrollment: Enrollment) -> None:
        self.clock = Clock.of(enrollment)
        self.sources: dict[tuple[object, ...], Source] = {}

    def source(self, origin: LineOrigin) -> Source | None:
        if origin.origin == "start" or origin.at is None:
            return None
        key = (origin.origin, origin.snapshot_id, origin.turn_id, origin.by_timing)
        if key not in self.sources:
            self.sources[key] = Source(len(self.sources), origin, self.clock(origin.at))
        return self.sources[key]


def prompt_words(
    enrollment: Enrollment, prompt_ids: Iterable[UUID | None], mask: Mask
) -> dict[str, str]:
    """The opening of each prompt, by its id."""
    prompts = enrollment.turns.filter(pk__in={pk for pk in prompt_ids if pk})
    openings = prompts.annotate(opening=Left("text", MAX_PROMPT_CHARS + MASK_MARGIN + 1))
    return {str(pk): shortened(text, mask) for pk, text in openings.values_list("pk", "opening")}


def shortened(text: str, mask: Mask, length: int = MAX_PROMPT_CHARS) -> str:
    words = " ".join(excerpt(text, length, mask).split())
    return f"{words}…" if len(text) > length else words
