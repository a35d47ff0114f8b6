import random

import pytest

from assessments.checks.bisection import MAX_SNAPSHOT_RUNS, Position, choose


def explore(results, chapter_ends=(), *, live=False):
    """The order in which snapshots are run. `live` runs them as they arrive."""
    order = []
    stages = [(count, True) for count in range(1, len(results) + 1) if live]
    for count, working in [*stages, (len(results), False)]:
        positions = [Position(None, index in chapter_ends) for index in range(count)]
        for index in (0, *order):
            positions[index] = Position(results[index])
        while (index := choose(positions, len(order), working=working)) is not None:
            assert index not in order
            order.append(index)
            positions[index] = Position(results[index])
    return order


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("chapters", [0, 20, 150])
def test_ten_changes_in_200_snapshots_are_found_in_70_runs(chapters, live):
    for seed in range(4):
        draw = random.Random(seed)
        changes = draw.sample(range(1, 201), 10)
        results = [sum(change <= index for change in changes) for index in range(201)]
        order = explore(results, set(draw.sample(range(1, 201), chapters)), live=live)
        assert len(order) <= 70
        assert {*changes, *(change - 1 for change in changes)} <= {0, *order}


def test_the_end_and_the_ends_of_chapters_go_first():
    results = [0] * 201
    results[37] = 1
    order = explore(results, {37, 90})
    assert order[:3] == [200, 90, 37]
    assert {36, 38} <= set(order)


def test_a_short_session_is_run_whole_and_a_long_one_up_to_the_limit():
    assert sorted(explore([0] * 41)) == list(range(1, 41))
    assert len(explore(list(range(1001)))) == MAX_SNAPSHOT_RUNS
