"""What the script reported between the turns: changes outside the agent, commits and test runs."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zlib import crc32

from django.urls import reverse

from assessments.code_view.margin import shortened
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import OwnTestRun
from assessments.snapshots import history
from assessments.snapshots.history import ORIGIN_WORDS
from assessments.transcript.clock import Clock
from assessments.transcript.display import Block, excerpt
from assessments.workspace import stretches
from assessments.workspace.stretches import Step

# Of the test runs between two turns, the last ones keep their output.
MAX_OUTPUTS = 10
MAX_OUTPUT_CHARS = 3000


@dataclass(frozen=True)
class CodeEvent:
    kind: Literal["outside", "commit", "test_run"]
    at: datetime
    time: str
    title: str
    text: str
    url: str = ""
    run: OwnTestRun | None = None
    tally: str = ""
    output: str = ""


@dataclass
class BlockWithEvents(Block):
    """`events` came before the turns. After the last turn, they stand in a block that has none."""

    events: list[CodeEvent]

    @property
    def version(self) -> str:
        told = "".join(f"{event.time}{event.title}{event.text}" for event in self.events)
        return f"{super().version if self.items else ''}-{crc32(told.encode(errors='replace'))}"


def with_events(
    enrollment: Enrollment, blocks: list[Block], mask: Mask, since: datetime | None, to_end: bool
) -> tuple[list[Block], Block | None]:
    """The blocks with the events that came before each, and a block for any that came after."""
    ends = sorted(block.items[-1].turn.at for block in blocks)
    snapshots = history.outside_or_committed(enrollment)
    runs = enrollment.own_test_runs.all()
    if since:
        snapshots, runs = snapshots.filter(taken_at__gt=since), runs.filter(ended_at__gt=since)
    if not to_end:
        if not ends:
            return blocks, None
        snapshots = snapshots.filter(taken_at__lte=ends[-1])
        runs = runs.filter(ended_at__lte=ends[-1])
    reported: dict[int, list[Step | OwnTestRun]] = defaultdict(list)
    steps = stretches.load_steps(snapshots)
    found: list[Step | OwnTestRun] = [*steps, *runs]
    for each in sorted(found, key=_time_of):
        reported[bisect_left(ends, _time_of(each))].append(each)
    teller = _Teller(
        reverse("review-code", args=[enrollment.pk]),
        Clock.of(enrollment),
        mask,
        stretches.changed_paths(snapshots) if steps else {},
    )
    told: list[Block] = [
        BlockWithEvents(**vars(block), events=teller.tell(reported[index]))
        for index, block in enumerate(blocks)
    ]
    last = teller.tell(reported[len(blocks)])
    return told, BlockWithEvents([], False, [], last) if last else None


def _time_of(reported: Step | OwnTestRun) -> datetime:
    return reported.taken_at if isinstance(reported, Step) else reported.ended_at


@dataclass(frozen=True)
class _Teller:
    code_url: str
    clock: Clock
    mask: Mask
    paths: dict[int, set[str]]

    def tell(self, reported: list[Step | OwnTestRun]) -> list[CodeEvent]:
        """Neighbouring changes become one event."""
        groups: list[list[Step]] = []
        others: list[CodeEvent] = []
        group: list[Step] | None = None
        with_output = [each for each in reported if isinstance(each, OwnTestRun)][-MAX_OUTPUTS:]
        for each in reported:
            if isinstance(each, OwnTestRun):
                others.append(self._test_run(each, with_output=each in with_output))
                group = None
                continue
            if each.origin in history.OUTSIDE:
                if group is None or not _follows(group[-1], each):
                    groups.append(group := [])
                group.append(each)
            if each.commit:
                others.append(self._commit(each, each.commit["message"]))
                group = None
        return sorted([*map(self._change, groups), *others], key=lambda event: event.at)

    def _change(self, steps: list[Step]) -> CodeEvent:
        first, last = steps[0], steps[-1]
        time = "–".join({self.clock(first.taken_at): None, self.clock(last.taken_at): None})
        url = f"{self.code_url}?{stretches.comparison_query(steps)}"
        text = stretches.describe(steps, self.paths, self.mask)
        return CodeEvent("outside", first.taken_at, time, ORIGIN_WORDS[first.origin], text, url)

    def _commit(self, step: Step, message: str) -> CodeEvent:
        at, url = step.taken_at, f"{self.code_url}{step.id}/"
        return CodeEvent("commit", at, self.clock(at), "Commit", shortened(message, self.mask), url)

    def _test_run(self, run: OwnTestRun, *, with_output: bool) -> CodeEvent:
        # A runner's summary is at the end, so that is the part to keep.
        output = self.mask(run.output)[-MAX_OUTPUT_CHARS:] if with_output else ""
        return CodeEvent(
            "test_run",
            run.ended_at,
            self.clock(run.ended_at),
            "Own test run",
            excerpt(run.command, 300, self.mask),
            run=run,
            tally=self.mask(run.tally),
            output=output,
        )


def _follows(earlier: Step, later: Step) -> bool:
    same = (earlier.origin, earlier.worktree) == (later.origin, later.worktree)
    return same and later.base == earlier.number
