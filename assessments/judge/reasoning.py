"""The account of a result: the summary model's if it checks out, else a plain one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from assessments.judge import tournament
from assessments.judge.citations import Account, find_fault, split_account
from assessments.judge.comparing import Terms
from assessments.judge.entries import patch_of, require_open
from assessments.judge.patches import Patch, excerpt
from assessments.judge.prompts import EXPLAIN
from assessments.judge.standings import Standings
from assessments.llm import calls
from assessments.llm.context import clip, group, tag
from assessments.llm.errors import ModelError
from assessments.llm.roles import target_for
from assessments.masking import withhold

FINALISTS = 3
LISTED = 10


@dataclass(frozen=True)
class Reasoning:
    account: Account
    by_model: bool
    # Why the plain account stands in.
    problem: str = ""


def reasoning_of(standings: Standings) -> Reasoning:
    judgement = standings.judgement
    account = split_account(judgement.reasoning)
    if account and judgement.reasoning_covers == standings.solutions:
        return Reasoning(account, by_model=True)
    problem = judgement.reasoning_problem or "An entry has been removed since the run."
    return Reasoning(plain_account(standings), by_model=False, problem=problem)


def write_reasoning(standings: Standings, terms: Terms) -> tuple[str, str]:
    """The model's checked text, or no text and the reason."""
    if len(standings.solutions) < 2:
        return "", "There was nothing to compare."
    if standings.unanswered == len(standings.choices):
        return "", "The judge gave no verdicts to explain."
    people = standings.candidates

    @cache
    def patch(solution: int) -> Patch:
        return patch_of(standings.groups[solution][0])

    finalists = [rating.entry for rating in standings.ratings[:FINALISTS]]
    try:
        room = min(target_for("summary").input_chars // (FINALISTS + 3), terms.patch_room)
        context = [
            tag("task", clip(terms.task, room)),
            tag("result", "\n".join([_verdict(standings), *_table(standings)])),
            *(tag("solution", excerpt(patch(n).files, room).text, number=n) for n in finalists),
            group("comparisons", *_findings(standings, finalists, room // FINALISTS)),
        ]
        message = withhold("\n".join(context), people)
        call = calls.Call(
            "summary",
            EXPLAIN,
            message,
            terms.budget,
            people,
            before_attempt=lambda: require_open(people),
        )
        text = calls.complete(call).value
    except ModelError as error:
        return "", str(error)
    if fault := find_fault(text, standings.solutions, patch, winner=standings.winner):
        return "", f"The summary model's text was not used: {fault}."
    return str(split_account(text)), ""


def plain_account(standings: Standings) -> Account:
    if standings.has_no_verdict:
        return Account(
            "There is no result: the judge's model gave no usable verdict.",
            f"None of its {len(standings.choices)} replies could be read. Try another model.",
        )
    lines = list(_table(standings))
    agreed, pairs = tournament.order_agreement(standings.wins)
    if pairs:
        lines.append(f"The two orders agreed in {agreed} of {pairs} pairs; the rest are ties.")
    if standings.unanswered:
        lines.append(
            f"In {standings.unanswered} of {len(standings.choices)} comparisons the model gave "
            "no usable verdict, and those pairs count as ties."
        )
    if standings.ratings:
        lines += _main_change(standings, standings.ratings[0].entry)
    return Account(_verdict(standings), "\n".join(lines) or "No entries remain.")


def _verdict(standings: Standings) -> str:
    if len(standings.solutions) < 2:
        identical = any(len(entries) > 1 for entries in standings.groups.values())
        cause = "the usable entries are identical" if identical else "too few entries remain"
        return f"Too close to call: {cause}."
    if standings.winner is None:
        first, second = (rating.entry for rating in standings.ratings[:2])
        return f"Too close to call: nothing separates Solution {first} and Solution {second}."
    copies = len(standings.groups[standings.winner])
    shared = f" {copies} identical entries share it." if copies > 1 else ""
    return f"Solution {standings.winner} did best in the comparisons.{shared}"


def _table(standings: Standings) -> Iterator[str]:
    for rating in standings.ratings[:LISTED]:
        record = tournament.record(rating.entry, standings.wins)
        yield (
            f"Rank {rating.rank}: Solution {rating.entry} won {record.won}, "
            f"tied {record.tied} and lost {record.lost}."
        )


def _main_change(standings: Standings, solution: int) -> list[str]:
    files = excerpt(patch_of(standings.groups[solution][0]).files, standings.judgement.patch_room)
    for change in sorted(files.files, key=lambda change: -len(list(change.lines))):
        for line in change.lines:
            if line.sign != " ":
                place = f"{' '.join(change.path.split())}:{line.new_number or line.old_number}"
                return [f"The largest change in Solution {solution} starts at {place}."]
    return []


def _findings(standings: Standings, finalists: list[int], room: int) -> Iterator[str]:
    among = standings.comparisons.filter(
        first__solution__in=finalists, second__solution__in=finalists
    ).order_by("first__solution", "second__solution")
    for first, second, choice, reflection in among.filter(choice__in=("A", "B")).values_list(
        "first__solution", "second__solution", "choice", "reflection"
    ):
        notes = [
            f"{e['patch']}, {e['path']}:{e['line']}: {e['note']}" for e in reflection["evidence"]
        ]
        text = clip("\n".join([reflection["synthesis"], *notes]), room)
        yield tag("comparison", text, A=f"Solution {first}", B=f"Solution {second}", chose=choice)
