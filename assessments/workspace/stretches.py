"""Neighbouring steps told as one change: "+9 in tab.py, over 3 steps"."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from assessments.diffs.display import readable
from assessments.lib.formatting import counted
from assessments.masking import Mask
from assessments.models.snapshots import Snapshot, SnapshotChange


class Step(NamedTuple):
    """The few columns of a snapshot that a list needs."""

    id: UUID
    number: int
    # The step that it is compared with: the one before, in its worktree.
    base: int
    taken_at: datetime
    origin: str
    added: int
    removed: int
    prompt_id: UUID | None
    worktree: str
    commit: dict[str, Any] | None
    unchanged_at: datetime | None


def load_steps(snapshots: QuerySet[Snapshot]) -> list[Step]:
    based = snapshots.annotate(base=Coalesce("previous__number", 0))
    return [Step(*row) for row in based.values_list(*Step._fields)]


def changed_paths(snapshots: QuerySet[Snapshot]) -> dict[int, set[str]]:
    """By step number."""
    paths: dict[int, set[str]] = defaultdict(set)
    changes = SnapshotChange.objects.filter(snapshot__in=snapshots.values("pk")).order_by()
    for number, path in changes.values_list("snapshot__number", "path"):
        paths[number or 0].add(path)
    return paths


def describe(steps: Sequence[Step], paths: dict[int, set[str]], mask: Mask) -> str:
    """Lines are summed over the steps, so a line that was changed twice counts twice."""
    changing = [step for step in steps if step.origin]
    touched = {path for step in changing for path in paths.get(step.number, ())}
    if not touched:
        return ""
    sums = (("+", sum(s.added for s in changing)), ("−", sum(s.removed for s in changing)))
    lines = " ".join(f"{sign}{count:,}" for sign, count in sums if count) or "A change"
    where = counted(len(touched), "file") if len(touched) > 1 else readable(mask(min(touched)))
    over = f", over {len(changing):,} steps" if len(changing) > 1 else ""
    return f"{lines} in {where}{over}"


def comparison_query(steps: Sequence[Step]) -> str:
    """What the Code tab's address needs to show these steps together."""
    return f"step={steps[-1].number}" + (f"&from={steps[0].base}" if len(steps) > 1 else "")
