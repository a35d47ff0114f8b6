import math
import random
from collections import Counter

import pytest

from assessments.judge import tournament
from assessments.judge.ratings import PENALTY, rank_correlation, rate, strengths


def highest(pairs):
    return [max(pair) for pair in pairs]


@pytest.mark.parametrize("size", [2, 3, 8, 9, 16, 17, 40])
def test_a_perfect_judge_finds_the_best_within_the_estimate(size):
    entries = random.Random(size).sample(range(size), size)
    wins = tournament.play(entries, highest)
    assert tournament.winner(entries, wins) == size - 1
    assert set(Counter(map(frozenset, wins)).values()) == {2}
    assert len(wins) <= tournament.most_calls(size, size)
    assert (len(wins) == size * (size - 1)) == (size <= 8)


@pytest.mark.parametrize("size", [2, 5, 12])
def test_a_judge_that_always_picks_the_first_names_no_winner(size):
    entries = list(range(size))
    wins = tournament.play(entries, lambda pairs: [first for first, _ in pairs])
    assert tournament.winner(entries, wins) is None
    assert tournament.order_agreement(wins) == (0, len(wins) // 2)
    assert {rating.rank for rating in rate(entries, wins)} == {1}


def test_a_circle_is_too_close_to_call():
    wins = [(0, 1), (1, 2), (2, 0)] * 2
    assert tournament.winner([0, 1, 2], wins) is None
    assert tournament.record(0, wins) == tournament.Record(won=1, tied=0, lost=1)


@pytest.mark.parametrize("size", [4, 8, 16])
def test_a_late_entry_is_in_every_new_pair_and_can_win(size):
    wins = tournament.play(list(range(size)), highest)
    entries, before = list(range(size + 1)), len(wins)
    for number in range(tournament.total_rounds(size + 1)):
        for pair in tournament.pairings(number, entries, wins, {size}):
            assert size in pair
            wins += [(size, min(pair))] * 2
    assert tournament.winner(entries, wins) == size
    assert len(wins) - before <= tournament.most_calls(size + 1, 1)


def test_the_fit_is_the_optimum_of_the_penalised_likelihood():
    generator = random.Random(1)
    wins = [tuple(generator.sample(range(6), 2)) for _ in range(40)]

    def loss(strength):
        misfit = sum(math.log1p(math.exp(strength[b] - strength[a])) for a, b in wins)
        return misfit + PENALTY * sum(value**2 for value in strength.values())

    fitted = strengths(range(6), wins)
    for entry in fitted:
        for nudge in (-0.001, 0.001):
            assert loss(fitted) < loss({**fitted, entry: fitted[entry] + nudge})


def test_uncertainty_matches_the_closed_form_for_two_entries():
    best, other = rate([0, 1], [(0, 1), (0, 1)])
    upset = 1 / (1 + math.exp(best.strength - other.strength))
    variance_of_lead = 1 / (2 * upset * (1 - upset) + PENALTY)
    assert best.standard_error == pytest.approx(math.sqrt(variance_of_lead) / 2, rel=0.1)
    assert best.chance_best + other.chance_best == pytest.approx(1)
    assert rate([0, 1], [(0, 1)] * 20)[0].chance_best > best.chance_best > 0.5


def test_rank_correlation_averages_ties():
    assert rank_correlation([1, 2, 3], [30, 20, 10]) == -1
    assert rank_correlation([1, 2, 2, 3], [1, 2, 3, 4]) == pytest.approx(0.9487, abs=1e-4)
    assert rank_correlation([1, 1], [1, 2]) is None
