"""task.toml: what it may hold, and reading and writing it."""

import difflib
import tomllib
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import tomli_w
from django.core.exceptions import ValidationError as InvalidURL
from django.core.validators import URLValidator
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)
from pydantic_core import ErrorDetails

from assessments.lib import bounded
from assessments.lib.errors import Refused
from assessments.models.assessment import MAX_MINUTES
from assessments.models.rubric import MAX_CRITERIA

MAX_TIMEOUT_SECONDS = 1800
MAX_SECONDS = 0.75
MAX_PROBLEMS_SHOWN = 5


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character")
    return text


_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_without_nul)
]
_Line = Annotated[_Text, Field(max_length=200)]
_Anchor = Annotated[_Text, Field(max_length=500)]
_Long = Annotated[_Text, Field(max_length=4000)]


class _Table(BaseModel):
    # A misspelt key would otherwise mean its default.
    model_config = ConfigDict(extra="forbid", strict=True)


class ChecksTable(_Table):
    command: _Long
    report: _Line
    timeout_seconds: int = Field(300, ge=1, le=MAX_TIMEOUT_SECONDS)
    setup: Annotated[str, AfterValidator(_without_nul)] = Field("", max_length=4000)
    image: str = Field("", max_length=300, pattern=r"^([A-Za-z0-9][A-Za-z0-9_.:/@-]*)?$")
    protect: list[_Line] = Field([], max_length=50)

    @field_validator("report")
    @classmethod
    def _inside_the_project(cls, given: str) -> str:
        path = given.removeprefix("./")
        parts = path.split("/")
        if {"", ".", ".."} & set(parts) or "\\" in path or "**" in path:
            raise ValueError("must be a path inside the project, such as report.xml or out/*.xml")
        if parts[-1].endswith("*"):
            raise ValueError("must not end in *, since what it matches is deleted before a run")
        return path


class Requirement(_Table):
    name: _Line
    tests: list[_Line] = Field(min_length=1, max_length=50)


class Clarification(_Table):
    topic: _Anchor
    answer: _Long
    keywords: list[_Line] = Field([], max_length=30)


class Criterion(_Table):
    # What scorecards know it by. It is made from the name unless given.
    key: str = Field("", max_length=50, pattern=r"^[A-Za-z0-9_-]*$")
    name: Annotated[_Text, Field(max_length=100)]
    weak: _Anchor
    adequate: _Anchor
    strong: _Anchor
    about: Literal["result", "process"] | None = None


class Manifest(_Table):
    format: int
    title: _Line
    # For whoever chooses among tasks. It is not imported.
    description: str = Field("", max_length=500)
    duration_minutes: int | None = Field(None, ge=1, le=MAX_MINUTES)
    starter_url: str = Field("", max_length=500)
    checks: ChecksTable | None = None
    requirements: list[Requirement] = Field([], max_length=50)
    clarifications: list[Clarification] = Field([], max_length=100)
    rubric: list[Criterion] = Field([], max_length=MAX_CRITERIA)

    @field_validator("starter_url")
    @classmethod
    def _a_url(cls, url: str) -> str:
        try:
            if url:
                URLValidator()(url)
        except InvalidURL:
            raise ValueError("must be a URL") from None
        return url

    @field_validator("requirements", "rubric")
    @classmethod
    def _distinct(cls, entries: list[Any]) -> list[Any]:
        _refuse_repeats(entry.name for entry in entries)
        _refuse_repeats(entry.key for entry in entries if getattr(entry, "key", ""))
        return entries


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"has {name!r} more than once")


def read_manifest(text: str) -> Manifest:
    try:
        # A dotted key takes time and memory by the square of its length.
        table, _ = bounded.for_files.run(tomllib.loads, text, seconds=MAX_SECONDS, megabytes=50)
    except (RecursionError, bounded.OverBudget):
        raise Refused("task.toml: it is nested too deeply.") from None
    except ValueError as error:
        raise Refused(f"task.toml: it is not valid TOML. {error}.") from None
    if table.get("format") != 1:
        raise Refused("task.toml: it must begin with `format = 1`, without quotation marks.")
    try:
        return Manifest.model_validate(table)
    except ValidationError as error:
        # A misspelt key first, since it explains a missing one.
        problems = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        said = " ".join(map(_in_words, problems[:MAX_PROBLEMS_SHOWN]))
        raise Refused(f"task.toml: {said}") from None


def check_parts(clarifications: list[Any], requirements: list[Any]) -> None:
    """Holds what the pages edit to the same limits as the file."""
    parts = {"clarifications": clarifications, "requirements": requirements}
    try:
        Manifest.model_validate({"format": 1, "title": "-", **parts})
    except ValidationError as error:
        raise Refused(" ".join(map(_in_words, error.errors()[:MAX_PROBLEMS_SHOWN]))) from None


def write_manifest(manifest: Manifest) -> str:
    return tomli_w.dumps(manifest.model_dump(exclude_defaults=True), multiline_strings=True)


def _in_words(problem: ErrorDetails) -> str:
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    place = "".join(steps)[1:100]
    match problem["type"]:
        case "missing":
            return f"`{place}` is missing."
        case "extra_forbidden":
            return f"`{place}` is not a setting.{_suggestion(str(problem['loc'][-1]))}"
        case "value_error":
            return f"`{place}` {problem['ctx']['error']}."
        case "string_too_short" | "too_short":
            return f"`{place}` is empty."
        case "string_pattern_mismatch":
            return f"`{place}` holds a character that it cannot have."
        case "model_type":
            return f"`{place}` must be a table, with its own heading in brackets."
        case _:
            return f"`{place}`: {problem['msg'][0].lower()}{problem['msg'][1:]}."


def _suggestion(key: str) -> str:
    if key in Manifest.model_fields:
        return " Move it above the first heading in brackets."
    known = {name for table in _Table.__subclasses__() for name in table.model_fields} - {key}
    near = difflib.get_close_matches(key[:100].lower(), sorted(known), 1)
    return f" Did you mean `{near[0]}`?" if near else ""
