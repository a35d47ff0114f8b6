"""Bradley-Terry strengths from pairwise results, and how sure they are."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import mul

# A weak normal prior, which keeps an unbeaten entry's strength finite.
PENALTY = 0.1
SAMPLES = 1000

Win = tuple[int, int]
"""One model call's result: the entry that it chose, then the other."""
Matrix = list[list[float]]


@dataclass(frozen=True, slots=True)
class Rating:
    entry: int
    rank: int
    strength: float
    standard_error: float
    chance_best: float
    # Nine samples in ten put the entry's rank between these two.
    best_rank: int
    worst_rank: int


def strengths(entries: Sequence[int], wins: Iterable[Win]) -> dict[int, float]:
    """Rounded, so that equal records give equal strengths."""
    fitted, _ = _fit(entries, wins)
    return {entry: round(value, 6) + 0.0 for entry, value in zip(entries, fitted, strict=True)}


def rate(entries: Sequence[int], wins: Iterable[Win]) -> list[Rating]:
    """Best first. Uncertainty comes from the normal approximation to the fit's posterior."""
    fitted, factor = _fit(entries, wins)
    size = len(entries)
    columns = _columns(factor)
    generator = random.Random(0)
    ranks: list[list[int]] = [[] for _ in entries]
    squares = [0.0] * size
    for _ in range(SAMPLES):
        noise = _solve_upper(columns, [generator.gauss(0, 1) for _ in entries])
        shift = sum(noise) / size
        order = sorted(range(size), key=lambda index: -fitted[index] - noise[index])
        for rank, index in enumerate(order, 1):
            ranks[index].append(rank)
            squares[index] += (noise[index] - shift) ** 2
    rounded = [round(value, 6) + 0.0 for value in fitted]
    ratings = [
        Rating(
            entry=entry,
            rank=1 + sum(other > rounded[index] for other in rounded),
            strength=rounded[index],
            standard_error=math.sqrt(squares[index] / SAMPLES),
            chance_best=ranks[index].count(1) / SAMPLES,
            best_rank=sorted(ranks[index])[SAMPLES // 20],
            worst_rank=sorted(ranks[index])[-SAMPLES // 20],
        )
        for index, entry in enumerate(entries)
    ]
    return sorted(ratings, key=lambda rating: rating.rank)


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Spearman's coefficient; None when either side has no spread."""
    middle = (len(first) + 1) / 2
    xs, ys = ([rank - middle for rank in _mean_ranks(values)] for values in (first, second))
    spread = math.sqrt(sum(map(mul, xs, xs)) * sum(map(mul, ys, ys)))
    return sum(map(mul, xs, ys)) / spread if spread else None


def _mean_ranks(values: Sequence[float]) -> list[float]:
    return [
        sum(other < value for other in values) + (values.count(value) + 1) / 2 for value in values
    ]


def _fit(entries: Sequence[int], wins: Iterable[Win]) -> tuple[list[float], Matrix]:
    """Newton's method. Also returns the Cholesky factor of the curvature at the optimum."""
    size = len(entries)
    index = {entry: position for position, entry in enumerate(entries)}
    counts = Counter((index[winner], index[loser]) for winner, loser in wins)
    fitted = [0.0] * size
    for _ in range(100):
        gradient = [-2 * PENALTY * value for value in fitted]
        curvature = [[0.0] * row + [2 * PENALTY] for row in range(size)]
        for (winner, loser), count in counts.items():
            upset = 1 / (1 + math.exp(fitted[winner] - fitted[loser]))
            gradient[winner] += count * upset
            gradient[loser] -= count * upset
            weight = count * upset * (1 - upset)
            curvature[winner][winner] += weight
            curvature[loser][loser] += weight
            curvature[max(winner, loser)][min(winner, loser)] -= weight
        factor = _cholesky(curvature)
        step = _solve_upper(_columns(factor), _solve_lower(factor, gradient))
        largest = max(map(abs, step), default=0.0)
        # Full steps can overshoot while far from the optimum.
        damping = max(1.0, largest / 2)
        fitted = [value + change / damping for value, change in zip(fitted, step, strict=True)]
        if largest < 1e-6:
            break
    return fitted, factor


def _cholesky(lower_half: Matrix) -> Matrix:
    factor: Matrix = []
    for row in lower_half:
        solved = _solve_lower(factor, row[:-1])
        factor.append([*solved, math.sqrt(row[-1] - sum(map(mul, solved, solved)))])
    return factor


def _solve_lower(factor: Matrix, values: list[float]) -> list[float]:
    solved: list[float] = []
    for row, value in zip(factor, values, strict=True):
        solved.append((value - sum(map(mul, row, solved))) / row[-1])
    return solved


def _columns(factor: Matrix) -> Matrix:
    """The transpose with rows and columns reversed, which is lower triangular again."""
    backwards = range(len(factor) - 1, -1, -1)
    return [[factor[row][column] for row in backwards if row >= column] for column in backwards]


def _solve_upper(columns: Matrix, values: list[float]) -> list[float]:
    return _solve_lower(columns, values[::-1])[::-1]
