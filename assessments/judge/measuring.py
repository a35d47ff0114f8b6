"""Measures a judge on tasks whose patches are known to pass or fail."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from statistics import mean

from django.db import connection
from pydantic import BaseModel, Field, StrictBool, ValidationError

from assessments.diffs.parser import DiffTooLarge
from assessments.judge import tournament
from assessments.judge.comparing import Terms, compare, patch_room
from assessments.judge.entries import MAX_ENTRIES
from assessments.judge.patches import Patch, blind_files
from assessments.judge.ratings import Win, strengths
from assessments.judge.screening import screen
from assessments.lib.errors import Refused
from assessments.llm.errors import UnusableReply
from assessments.llm.ledger import Budget
from assessments.llm.roles import Target


class KnownPatch(BaseModel):
    diff: str
    resolved: StrictBool


class KnownTask(BaseModel):
    task: str = Field(min_length=1)
    entries: list[KnownPatch] = Field(min_length=2, max_length=MAX_ENTRIES)

    def pass_rate(self, score: Callable[[str], float]) -> float:
        """The chance that the best-scoring patch passes, with ties settled by lot."""
        scores = [score(entry.diff) for entry in self.entries]
        best = max(scores)
        return mean(e.resolved for e, s in zip(self.entries, scores, strict=True) if s == best)


@dataclass(frozen=True)
class Trial:
    pass_rate: float
    decided: bool
    wins: list[Win]
    # For each call between a passing and a failing patch, whether it chose the passing one.
    telling_calls: list[bool]
    # "A", "B" or, where no verdict could be read, "-" for each call.
    choices: list[str]


def _lines_changed(diff: str) -> int:
    return sum(line.sign != " " for change in blind_files(diff) for line in change.lines)


BASELINES: dict[str, Callable[[str], float]] = {
    "random": lambda diff: 0,
    "shortest patch": lambda diff: -_lines_changed(diff),
    "longest patch": _lines_changed,
    "touches tests": lambda diff: any("test" in c.path.lower() for c in blind_files(diff)),
}


def read_tasks(lines: Iterable[str]) -> list[KnownTask]:
    tasks = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            tasks.append(KnownTask.model_validate_json(line))
            for entry in tasks[-1].entries:
                screen(entry.diff)
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f"{part}: " for part in first["loc"])
            raise Refused(f"Line {number}: {place}{first['msg']}.") from None
        except DiffTooLarge as error:
            raise Refused(f"Line {number}: {error}") from None
    if not tasks:
        raise Refused("The file holds no tasks.")
    return tasks


def run_trial(task: KnownTask, target: Target, budget: Budget, pool: Executor) -> Trial:
    """The same screening, prompt, tools and tournament as a real judgement."""
    screenings = {entry.diff: screen(entry.diff) for entry in task.entries}
    usable = {screenings[e.diff].digest: e for e in task.entries if not screenings[e.diff].problem}
    known = list(usable.values())
    patches = [Patch(blind_files(entry.diff)) for entry in known]
    terms = Terms(task.task, "", patch_room(target), budget)
    choices: dict[tournament.Pair, str] = {}

    def ask(pair: tournament.Pair) -> str:
        try:
            return compare(terms, patches[pair[0]], patches[pair[1]], target=target).value.winner
        except UnusableReply:
            return "-"
        finally:
            connection.close()

    def choose(pairs: list[tournament.Pair]) -> list[int]:
        answers = dict(zip(pairs, pool.map(ask, pairs), strict=True))
        choices.update(answers)
        return [chosen for chosen, _ in tournament.as_wins(answers)]

    numbers = range(len(known))
    wins = tournament.play(numbers, choose)
    strength = dict(zip(usable, strengths(numbers, wins).values(), strict=True))
    return Trial(
        task.pass_rate(lambda diff: strength.get(screenings[diff].digest, -math.inf)),
        tournament.winner(numbers, wins) is not None,
        wins,
        [
            choice == ("A" if known[first].resolved else "B")
            for (first, second), choice in choices.items()
            if known[first].resolved != known[second].resolved
        ],
        list(choices.values()),
    )


def standard_error(values: Sequence[float]) -> float:
    centre = mean(values)
    return math.sqrt(mean((value - centre) ** 2 for value in values) / max(len(values) - 1, 1))
