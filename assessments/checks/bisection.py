"""Chooses which snapshot of a session to run next, so that few runs find where results change."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

# A longer session gets a run for every third snapshot, up to the maximum.
USUAL_SNAPSHOT_RUNS = 70
MAX_SNAPSHOT_RUNS = 200
# While the candidate works, runs are saved for the changes that are still to come.
EARLY_RUNS = 12
WORKING_STRIDE = 8


class Position(NamedTuple):
    # Equal for snapshots that passed the same tests; None if it has not been run.
    result: Hashable | None
    ends_chapter: bool = False


def run_limit(snapshots: int) -> int:
    return min(max(USUAL_SNAPSHOT_RUNS, snapshots // 3), MAX_SNAPSHOT_RUNS)


def choose(positions: Sequence[Position], runs: int, *, working: bool) -> int | None:
    """The index to run next, or None. The first position is the starter's, and counts as known.

    The last snapshot and the ends of chapters go first, for up to a third of the limit. Then
    stretches whose ends differ are halved, and what is left explores the longest unknown ones.
    """
    limit, last = run_limit(len(positions) - 1), len(positions) - 1
    if runs >= limit or not last:
        return None
    early = runs < (EARLY_RUNS if working else limit // 3)
    if positions[last].result is None and (early or not working):
        return last
    known = [0, *(index for index in range(1, last + 1) if positions[index].result is not None)]
    stretches = [range(a + 1, b) for a, b in pairwise([*known, last + 1]) if b > a + 1]
    stretches.sort(key=len, reverse=True)

    if early:
        for stretch in stretches:
            if ends := [index for index in stretch if positions[index].ends_chapter]:
                return _nearest_the_middle(ends, stretch)
    for stretch in stretches:
        before, after = stretch.start - 1, stretch.stop
        if after <= last and positions[before].result != positions[after].result:
            return stretch[len(stretch) // 2]
    longest = stretches[0] if stretches else range(0)
    if len(longest) < (WORKING_STRIDE if working and not early else 1):
        return None
    if longest.stop > last:
        return last
    quarter = len(longest) // 4
    central = longest[quarter : len(longest) - quarter]
    return _nearest_the_middle(
        [i for i in central if positions[i].ends_chapter] or central, longest
    )


def _nearest_the_middle(indexes: Sequence[int], stretch: range) -> int:
    middle = stretch[len(stretch) // 2]
    return min(indexes, key=lambda index: abs(index - middle))
