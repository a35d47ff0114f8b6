"""The sample candidates, as written in `samples/`."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Literal, NamedTuple, TypeVar

import msgspec

Sample = TypeVar("Sample")

_CHARACTERS_A_SECOND = 90
# Reading a proposal and approving it.
_SECONDS_TO_APPROVE = 50


class _Strict(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Step(_Strict, frozen=True):
    """Something that the person did, or one reply of the model's and what came of it."""

    # Minutes since Start. Without it, a step follows straight on.
    at: float = 0

    prompt: str = ""
    pastes_brief: bool = False
    # A question to the product owner.
    asks: str = ""
    commit: str = ""
    # The person made the edit or ran the tests themselves, so the gateway does not see it.
    by_hand: bool = False

    think: str = ""
    say: str = ""
    read: str = ""
    run: str = ""
    output: str = ""
    fails: bool = False
    edit: str = ""
    # Without `old`, the edit makes a new file.
    old: str = ""
    new: str = ""
    # What the person typed on refusing the edit.
    refused: str = ""

    @property
    def is_reply(self) -> bool:
        return not (self.prompt or self.pastes_brief or self.asks or self.commit or self.by_hand)

    @property
    def changes_files(self) -> bool:
        return bool(self.edit) and not self.refused


class Rating(_Strict, frozen=True):
    level: str
    note: str = ""
    # Words from each turn that is cited.
    cites: tuple[str, ...] = ()


class Remark(_Strict, frozen=True):
    on: str
    text: str


class Review(_Strict, frozen=True):
    by: str
    ratings: dict[str, Rating]
    note: str = ""
    comments: tuple[Remark, ...] = ()
    # For the interview.
    questions: tuple[str, ...] = ()


class Decision(_Strict, frozen=True):
    outcome: str
    note: str


class Script(_Strict, frozen=True):
    name: str
    ending: Literal["started", "submitted", "withdrawn", "declined"]
    started_hours_ago: float
    # Minutes since Start.
    ended_at: float = 0
    tool: str = ""
    recorded: bool = True
    steps: tuple[Step, ...] = ()
    reflection: dict[str, str] = {}
    reviews: tuple[Review, ...] = ()
    decision: Decision | None = None


class Timed(NamedTuple):
    """When a step is said to begin and end, in seconds since Start."""

    step: Step
    begins: float
    ends: float


def load_scripts() -> list[Script]:
    """The demo opens on the first."""
    recorded = [_load(name, Script) for name in ("maya", "tom", "priya", "daniel", "jonas")]
    return recorded + _load("others", dict[str, list[Script]])["candidates"]


def sample_text(name: str) -> str:
    return files(__package__).joinpath("samples", name).read_text(encoding="utf-8")


def _load(name: str, kind: type[Sample]) -> Sample:
    return msgspec.toml.decode(sample_text(f"{name}.toml"), type=kind)


def timed(script: Script) -> Iterator[Timed]:
    clock = 0.0
    for step in script.steps:
        begins = clock = max(clock, step.at * 60)
        if step.is_reply:
            clock += 1.5 + len(step.think + step.say + step.old + step.new) / _CHARACTERS_A_SECOND
        yield Timed(step, begins, clock)
        if step.is_reply:
            clock += _SECONDS_TO_APPROVE if step.edit or step.run else 2


def apply_edit(project: dict[str, str], step: Step) -> None:
    if step.changes_files:
        before, after = project[step.edit].split(step.old) if step.old else ("", "")
        project[step.edit] = before + step.new + after
