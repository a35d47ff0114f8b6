"""The judge's two read-only tools. They look at text held in memory, and execute nothing."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from assessments.judge.patches import Patch, render, render_line, shorten
from assessments.llm.calls import Tool
from assessments.llm.context import tag

MAX_HITS = 40
PAGE_LINES = 200

Side = Literal["A", "B"]


class Search(BaseModel):
    patch: Side
    text: str = Field(min_length=1, max_length=200, description="Plain text, in any letter case")


class OpenFile(BaseModel):
    patch: Side
    path: str = Field(max_length=500)
    version: Literal["before", "after"] = "after"
    start_line: int = Field(1, ge=1, le=10**9)


def tools_for(patches: Mapping[str, Patch]) -> list[Tool]:
    return [
        Tool(
            "search_patch",
            "Find the lines of a patch that contain some text, including parts that were cut.",
            Search,
            lambda asked: tag("found", search(patches[asked.patch], asked.text)),
        ),
        Tool(
            "open_file",
            f"Read {PAGE_LINES} lines of a file before or after a patch. "
            "Gives the patch's hunks when the whole file is not available.",
            OpenFile,
            lambda asked: tag("file", open_file(patches[asked.patch], asked)),
        ),
    ]


def search(patch: Patch, text: str) -> str:
    wanted = text.casefold()
    hits = [
        f"{change.path}:{render_line(line)}"
        for change in patch.files
        for line in change.lines
        if wanted in line.text.casefold()
    ]
    more = [f"[{len(hits) - MAX_HITS} more]"] if len(hits) > MAX_HITS else []
    return "\n".join(hits[:MAX_HITS] + more) or "No line contains that."


def open_file(patch: Patch, asked: OpenFile) -> str:
    whole = patch.whole_file(asked.path, asked.version)
    if whole is not None:
        heading = f"{asked.path}, {asked.version} the patch: {len(whole)} lines"
        rows = [(n, f"{n} {shorten(text)}") for n, text in enumerate(whole, 1)]
    elif change := patch.change(asked.path):
        if not change.hunks:
            return render(change)
        heading = f"Only the hunks of {asked.path} are available"
        rows = [
            (line.new_number or line.old_number or 0, render_line(line)) for line in change.lines
        ]
    else:
        changed = ", ".join(change.path for change in patch.files[:MAX_HITS])
        return f"That file is not available. The patch changes: {changed}"
    rest = [row for row in rows if row[0] >= asked.start_line]
    more = [f"[continues at line {rest[PAGE_LINES][0]}]"] if len(rest) > PAGE_LINES else []
    return "\n".join([heading, *(text for _, text in rest[:PAGE_LINES]), *more])
