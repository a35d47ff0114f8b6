"""One step of the Code tab, as its address asks for it. See `code/_step.html`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.http import Http404

from assessments.code_view.files import Comparison, Sources, show_project
from assessments.code_view.margin import Margin, Source, prompt_words
from assessments.diffs.display import readable
from assessments.lib.trees import Tree
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot
from assessments.snapshots import history
from assessments.snapshots.projects import starting_tree
from assessments.snapshots.store import snapshot_tree

MAX_LEFT_OUT_LISTED = 50
MAX_TEST_RUNS_LISTED = 5


class Addresses(NamedTuple):
    """Where this reader finds steps and turns. Each is followed by an id and a slash."""

    code: str
    turns: str


def find_step(
    enrollment: Enrollment, snapshot_id: UUID | None, query: Mapping[str, str]
) -> Snapshot | None:
    """The step with that id, else the one numbered in `step`, else the last to change a file.

    None if no snapshot came. A session often ends with a commit, which has no code to show.
    """
    last = history.steps(enrollment).exclude(origin="").last() or history.step(enrollment, 0)
    if snapshot_id:
        found = enrollment.snapshots.filter(pk=snapshot_id, number__isnull=False).first()
        if found is None:
            raise Http404("There is no such step.")
        return found
    return _numbered(enrollment, query.get("step", "")) or last


def step_context(
    snapshot: Snapshot, query: Mapping[str, str], mask: Mask, addresses: Addresses
) -> dict[str, Any]:
    """`query` may hold `from`, another step's number, and `whole`, beside `show_project`'s keys."""
    enrollment, number = snapshot.enrollment, snapshot.number or 0
    last = history.last_step(enrollment)
    base = _numbered(enrollment, query.get("from", ""))
    since_start = query.get("from") == "0"
    base_number = 0 if since_start else base.number if base else None
    whole = bool(query.get("whole")) or number == 0
    kept = _query(**{"from": base_number, "whole": query.get("whole") and 1})
    url = f"{addresses.code}{snapshot.pk}/"
    margin, tree = Margin(enrollment), snapshot_tree(snapshot)
    old = snapshot_tree(base) if base else tree_before(snapshot, since_start=since_start)
    comparison = Comparison(old, tree, mask, line_sources(snapshot, tree, margin))
    project = show_project(comparison, query, f"{url}?{kept}", whole=whole)
    followed = _query(file=project.chosen) if query.get("whole") else ""
    time = margin.clock(snapshot.taken_at)
    last_number = last.number if last else 0
    return {
        "snapshot": snapshot,
        "addresses": addresses,
        "step_url": url,
        "step_address": f"{url}?{kept}{_query(**_place(query))}".rstrip("?&"),
        "step_label": f"Step {number} of {last_number} · {time}" if number else "Starting point",
        "last_number": last_number,
        "base_number": base_number,
        "whole": whole,
        # What goes along from one step to the next.
        "kept": kept + followed,
        "project": project,
        "tree_title": f"Project at {time}" if number else "Project at the start",
        **_about(snapshot, mask),
        **sources_context(enrollment, margin, mask, snapshot.prompt_id),
    }


def tree_before(snapshot: Snapshot, *, since_start: bool = False) -> Tree:
    if snapshot.is_start:
        return snapshot_tree(snapshot)
    if snapshot.previous and not since_start:
        return snapshot_tree(snapshot.previous)
    return starting_tree(snapshot.enrollment)


def line_sources(snapshot: Snapshot, tree: Tree, margin: Margin) -> Sources:
    def for_path(path: str) -> Callable[[int], Source | None]:
        origins = history.line_origins(snapshot, path, tree)
        return lambda number: margin.source(origins[number - 1]) if number <= len(origins) else None

    return for_path


def sources_context(
    enrollment: Enrollment, margin: Margin, mask: Mask, prompt_id: UUID | None = None
) -> dict[str, Any]:
    """For `code/_sources.html`, once the lines are drawn."""
    sources = list(margin.sources.values())
    words = prompt_words(enrollment, [prompt_id, *(s.origin.prompt_id for s in sources)], mask)
    return {
        "sources": [(source, words.get(str(source.origin.prompt_id))) for source in sources],
        "prompt_words": words.get(str(prompt_id)),
        "with_seconds": margin.clock.with_seconds,
    }


def _about(snapshot: Snapshot, mask: Mask) -> dict[str, Any]:
    note = snapshot.enrollment.snapshot_notes.filter(snapshot=snapshot).first()
    following = history.step(snapshot.enrollment, (snapshot.number or 0) + 1)
    runs = snapshot.enrollment.own_test_runs.filter(ended_at__gte=snapshot.taken_at).defer("output")
    runs = runs.filter(ended_at__lt=following.taken_at) if following else runs
    return {
        "origin_words": history.ORIGIN_WORDS.get(snapshot.origin, ""),
        "commit_message": snapshot.commit and (mask(snapshot.commit["message"]) or "No message"),
        "worktree": readable(mask(snapshot.worktree)),
        "left_out": [
            (readable(mask(each["path"])), mask(each["reason"]))
            for each in snapshot.left_out[:MAX_LEFT_OUT_LISTED]
        ],
        "left_out_unlisted": max(len(snapshot.left_out) - MAX_LEFT_OUT_LISTED, 0),
        "note": note and mask(note.text),
        "test_runs": [
            (run, mask(run.command), mask(run.tally))
            for run in runs.order_by("-started_at")[:MAX_TEST_RUNS_LISTED]
        ][::-1],
    }


def _numbered(enrollment: Enrollment, number: str) -> Snapshot | None:
    is_number = number.isascii() and number.isdigit() and len(number) < 10
    return history.step(enrollment, int(number)) if is_number else None


def _place(query: Mapping[str, str]) -> dict[str, str | None]:
    return {name: query.get(name) for name in ("file", "folder", "page")}


def _query(**values: object) -> str:
    """Empty, or ending in "&"."""
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return f"{urlencode(given)}&" if given else ""
