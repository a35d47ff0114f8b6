"""The sample task and candidates, as written in `samples/`."""

import difflib
from importlib.resources import files
from typing import Literal, TypeVar

import msgspec

Sample = TypeVar("Sample")


class _Strict(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Task(_Strict, frozen=True):
    # The text of task.toml.
    manifest: str
    brief: str
    guide: str
    # A document for the candidate's assistant to search.
    questions: str
    files: dict[str, str]
    hidden: dict[str, str]
    solution: dict[str, str]


class Step(_Strict, frozen=True):
    """Something that the person did, or one reply of the model's and what came of it."""

    # Minutes since Start. Without it, a step follows straight on.
    at: float = 0

    prompt: str = ""
    pastes_brief: bool = False
    # A shell command that the person ran inside the tool.
    typed: str = ""
    # The edit was made in the person's own editor, so the gateway does not see it.
    by_hand: bool = False

    overloaded: bool = False
    think: str = ""
    say: str = ""
    read: str = ""
    run: str = ""
    output: str = ""
    fails: bool = False
    edit: str = ""
    old: str = ""
    new: str = ""
    # What the person typed on refusing the edit, or while the command ran.
    refused: str = ""
    meanwhile: str = ""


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


def load_task() -> Task:
    return _load("task", Task)


def load_scripts() -> list[Script]:
    recorded = [_load(name, Script) for name in ("maya", "tom", "priya", "jonas")]
    return recorded + _load("others", dict[str, list[Script]])["candidates"]


def _load(name: str, kind: type[Sample]) -> Sample:
    source = files(__package__).joinpath("samples", f"{name}.toml").read_bytes()
    return msgspec.toml.decode(source, type=kind)


def apply_edit(project: dict[str, str], step: Step) -> None:
    if step.edit and not step.refused:
        before, after = project[step.edit].split(step.old)
        project[step.edit] = before + step.new + after


def solution_diff(task: Task, script: Script) -> str:
    """What git would show after the script's edits."""
    project = dict(task.files)
    for step in script.steps:
        apply_edit(project, step)
    lines: list[str] = []
    for path, text in project.items():
        if text != task.files[path]:
            old, new = task.files[path].splitlines(True), text.splitlines(True)
            lines.append(f"diff --git a/{path} b/{path}\n")
            lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}")
    return "".join(lines)
