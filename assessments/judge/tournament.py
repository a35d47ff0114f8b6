"""Who meets whom, and who won. Pure functions of the results so far, so a run can resume."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from assessments.judge.ratings import Win, strengths

ROUND_ROBIN_LIMIT = 8
PLAYOFF_SIZE = 8
# The lead that decides when the top two's own meeting did not: odds of two to one.
DECISIVE_LEAD = math.log(2)

Pair = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Record:
    """Counted by pair: a win or a loss needs both orders to agree."""

    won: int
    tied: int
    lost: int


def swiss_rounds(size: int) -> int:
    return 0 if size <= ROUND_ROBIN_LIMIT else math.ceil(math.log2(size))


def total_rounds(size: int) -> int:
    """The Swiss rounds and the play-off. A round robin is a play-off among everyone."""
    return swiss_rounds(size) + 1


def most_calls(size: int, newcomers: int) -> int:
    """An upper bound on the model calls needed to place `newcomers` of `size` entries."""
    finalists = min(size, PLAYOFF_SIZE)
    playoff = math.comb(finalists, 2) - math.comb(max(finalists - newcomers, 0), 2)
    per_round = size // 2 if newcomers == size else newcomers
    unplayed = math.comb(size, 2) - math.comb(size - newcomers, 2)
    return 2 * min(swiss_rounds(size) * per_round + playoff, unplayed)


def pairings(
    round_number: int, entries: Sequence[int], wins: Collection[Win], newcomers: Collection[int]
) -> list[Pair]:
    """The pairs of one round, counted from 0. Each includes a newcomer, and none is a rematch.

    Everyone is a newcomer in a first run; later, only the late entries are.
    """
    strength = strengths(entries, wins)
    standing = sorted(entries, key=lambda entry: -strength[entry])
    met = {frozenset(win) for win in wins}
    if round_number >= swiss_rounds(len(entries)):
        return [
            (upper, lower)
            for upper, lower in combinations(standing[:PLAYOFF_SIZE], 2)
            if frozenset((upper, lower)) not in met and (upper in newcomers or lower in newcomers)
        ]
    games = Counter(entry for pair in met for entry in pair)
    waiting = [entry for entry in standing if entry in newcomers]
    if len(waiting) == len(entries) and len(entries) % 2:
        # The bye goes to the lowest entry that has not had one.
        waiting.remove(max(reversed(waiting), key=lambda entry: games[entry]))
    placed = [entry for entry in standing if entry not in newcomers]
    pairs = []
    while waiting:
        entry = waiting.pop(0)
        # Entries already placed are the better yardstick for a late one.
        opponents = [other for other in placed + waiting if frozenset((entry, other)) not in met]
        if opponents:
            opponent = min(opponents, key=lambda other: abs(strength[other] - strength[entry]))
            pairs.append((entry, opponent))
            if opponent in waiting:
                waiting.remove(opponent)
    return pairs


def play(entries: Sequence[int], choose: Callable[[list[Pair]], list[int]]) -> list[Win]:
    """A whole tournament in memory. `choose` gives the better entry of each ordered pair."""
    wins: list[Win] = []
    for round_number in range(total_rounds(len(entries))):
        ordered = both_orders(pairings(round_number, entries, wins, entries))
        for (first, second), chosen in zip(ordered, choose(ordered), strict=True):
            wins.append((first, second) if chosen == first else (second, first))
    return wins


def as_wins(choices: Mapping[Pair, str]) -> list[Win]:
    """From "A" or "B" for each ordered pair. Any other reply makes its pair a tie."""
    spoilt = {frozenset(pair) for pair, choice in choices.items() if choice not in ("A", "B")}
    return [
        (first, second)
        if choice == "A" or frozenset((first, second)) in spoilt
        else (second, first)
        for (first, second), choice in choices.items()
    ]


def both_orders(pairs: list[Pair]) -> list[Pair]:
    return [ordered for pair in pairs for ordered in (pair, pair[::-1])]


def winner(entries: Sequence[int], wins: Collection[Win]) -> int | None:
    """The leader, if it beat the runner-up, or did not lose to it and leads decisively."""
    if len(entries) < 2:
        return None
    strength = strengths(entries, wins)
    leader, runner_up = sorted(entries, key=lambda entry: -strength[entry])[:2]
    lead = strength[leader] - strength[runner_up]
    counts = Counter(wins)
    meeting = counts[leader, runner_up] - counts[runner_up, leader]
    decided = (meeting > 0 and lead > 0) or (meeting == 0 and lead >= DECISIVE_LEAD)
    return leader if decided else None


def record(entry: int, wins: Collection[Win]) -> Record:
    margins: Counter[int] = Counter()
    for chosen, other in wins:
        if chosen == entry:
            margins[other] += 1
        elif other == entry:
            margins[chosen] -= 1
    signs = Counter((margin > 0) - (margin < 0) for margin in margins.values())
    return Record(won=signs[1], tied=signs[0], lost=signs[-1])


def order_agreement(wins: Collection[Win]) -> tuple[int, int]:
    """In how many pairs both orders chose the same entry, and how many were judged both ways."""
    agreed = sum(count == 2 for count in Counter(wins).values())
    return agreed, sum(count == 2 for count in Counter(map(frozenset, wins)).values())
