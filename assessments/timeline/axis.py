"""Where each second of a session lies on the timeline."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import ceil

# The axis is labelled at round times, in about this many steps and this percentage apart at least.
TICKS = 6
TICK_ROOM = 12
TICK_SECONDS = (1, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
# A long silence is narrowed to this share of the rest, so that a night off hides nothing.
MAX_GAP = 0.25


class Axis:
    """Maps a second to a percentage, with long silences narrowed."""

    def __init__(self, seconds: list[int], idle: float) -> None:
        self.seconds = sorted(set(seconds))
        steps = [b - a for a, b in zip(self.seconds, self.seconds[1:], strict=False)]
        widest = max(sum(step for step in steps if step <= idle) * MAX_GAP, idle)
        widths = [min(step, widest) for step in steps]
        self.drawn_seconds = whole = sum(widths)
        self.places = [100 * x / whole for x in accumulate(widths, initial=0)] if whole else [50.0]

    def place(self, second: int) -> float:
        return round(_between(second, self.seconds, self.places), 2)

    def ticks(self, start: int) -> list[int]:
        """Both ends, and between them round times since `start`."""
        least = self.drawn_seconds / TICKS
        step = next((step for step in TICK_SECONDS if step >= least), TICK_SECONDS[-1])
        ticks = self.seconds[:1]
        while len(self.seconds) > 1:
            earliest = _between(self.place(ticks[-1]) + TICK_ROOM, self.places, self.seconds)
            second = start + max(ceil((earliest - start) / step), 0) * step
            if self.place(second) > 100 - TICK_ROOM:
                return [*ticks, self.seconds[-1]]
            ticks.append(second)
        return ticks


def _between(value: float, known: Sequence[float], mapped: Sequence[float]) -> float:
    """Linear interpolation, level beyond the ends."""
    index = bisect_right(known, value) - 1
    if index < 0 or index + 1 == len(known):
        return mapped[max(index, 0)]
    share = (value - known[index]) / (known[index + 1] - known[index])
    return mapped[index] + share * (mapped[index + 1] - mapped[index])
