"""The real tournament code, run with a simulated judge whose errors are known."""

import random
from statistics import mean

import pytest

from assessments.judge import tournament
from assessments.judge.ratings import rank_correlation, strengths

pytestmark = pytest.mark.benchmark

CONTESTS = 2000
FIRST_POSITION_BIAS = 0.6


def contest(size, generator):
    """Quality is standard normal, and so is the noise on each call: 78% of calls are right."""
    entries = list(range(size))
    quality = [generator.gauss(0, 1) for _ in entries]

    def choose(pairs):
        return [
            a if quality[a] - quality[b] + FIRST_POSITION_BIAS + generator.gauss(0, 1) > 0 else b
            for a, b in pairs
        ]

    wins = tournament.play(entries, choose)
    strength = strengths(entries, wins)
    standing = sorted(entries, key=lambda entry: -strength[entry])
    best = max(entries, key=quality.__getitem__)
    named = tournament.winner(entries, wins)
    return {
        "best first": standing[0] == best,
        "best in top three": best in standing[:3],
        "rank correlation": rank_correlation(quality, [strength[e] for e in entries]) or 0,
        "calls": len(wins),
        "winner named": named is not None,
        "winner named and best": named == best,
    }


def simulate(size):
    generator = random.Random(size)
    contests = [contest(size, generator) for _ in range(CONTESTS)]
    figures = {name: mean(result[name] for result in contests) for name in contests[0]}
    print(f"\n{size} entries:", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
    return figures


def test_sixteen_entries_meet_the_targets():
    figures = simulate(16)
    assert figures["best first"] >= 0.63
    assert figures["best in top three"] >= 0.93
    assert figures["rank correlation"] >= 0.85
    assert figures["calls"] <= 105


@pytest.mark.parametrize("size", [4, 8])
def test_a_named_winner_is_right_more_often_than_a_bare_leader(size):
    figures = simulate(size)
    assert figures["calls"] == size * (size - 1)
    assert figures["winner named and best"] / figures["winner named"] > figures["best first"]
