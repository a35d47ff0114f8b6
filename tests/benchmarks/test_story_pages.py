"""The Summary and a step of the Code tab, in a short session and a very long one."""

from copy import copy
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments.enrollment.summary import refresh_summary
from assessments.models.turn import Turn
from assessments.snapshots.attribution import refresh
from proxy.models import Exchange
from tests.assessments.review.arranging import url
from tests.benchmarks.test_review_pages import best_seconds
from tests.support.cast import pages_for
from tests.support.checks import STARTER_TEST, TESTS, code, give_task, hand_in, run_checks
from tests.support.sessions import load_session, synthetic_wires
from tests.support.snapshots import snap, watched_candidate

pytestmark = pytest.mark.benchmark

PARTS, LINES = 10, 60
SPAN = timedelta(minutes=55)


def repeat_session(enrollment, times):
    """Copies the rows of a derived session, since deriving 5,000 turns is not what is measured."""
    turns, exchanges = list(enrollment.turns.all()), list(enrollment.account.exchanges.all())
    length = SPAN / times
    rows = []
    for round_ in range(1, times):
        ids = {row.pk: uuid4() for row in (*turns, *exchanges)}
        for row in map(copy, exchanges):
            row.pk, row.started_at = ids[row.pk], row.started_at + length * round_
            rows.append(row)
        for row in map(copy, turns):
            for name in ("id", "exchange_id", "prompt_id", "call_turn_id"):
                setattr(row, name, ids.get(getattr(row, name)))
            row.sequence, row.at = row.sequence + len(turns) * round_, row.at + length * round_
            rows.append(row)
    for model in (Exchange, Turn):
        model.objects.bulk_create(row for row in rows if isinstance(row, model))
    refresh_summary(enrollment.pk)


def session_of(assessment, turns, snapshots):
    """The same project and the same changes of result, reached in more or fewer steps."""
    enrollment = watched_candidate(assessment, email=f"{turns}@example.com")
    load_session(enrollment, synthetic_wires(5), SPAN.total_seconds() / (turns / 50) / 21)
    repeat_session(enrollment, turns // 50)
    assert enrollment.turns.count() >= turns
    parts = [[f"value_{part}_{n} = 0\n" for n in range(LINES)] for part in range(PARTS)]
    files = {f"part_{part}.py": "".join(lines) for part, lines in enumerate(parts)}
    files |= {"tab.py": code(), "tests/test_tab.py": STARTER_TEST}
    snap(enrollment, files, at=enrollment.started_at, start=True)
    for number in range(1, snapshots + 1):
        part, line = number % PARTS, number // PARTS % (LINES - 10) + 5
        parts[part][line] = f"value_{part}_{line} = {number}\n"
        passing = TESTS[: 3 * number // snapshots]
        snap(
            enrollment,
            {f"part_{part}.py": "".join(parts[part]), "tab.py": code(*passing)},
            at=enrollment.started_at + SPAN * number / snapshots,
            commit=f"Sample commit {number}" if number % 20 == 0 else None,
        )
    refresh(enrollment.pk)
    hand_in(enrollment, *TESTS[:3])
    run_checks()
    return enrollment


def test_a_hundred_times_the_session_costs_at_most_twice_as_much(assessment, reviewer, monkeypatch):
    # Attribution runs once, after the last snapshot.
    monkeypatch.setattr("tests.support.snapshots.refresh", lambda _: None)
    give_task(assessment)
    sessions = {20: session_of(assessment, 50, 20), 2000: session_of(assessment, 5000, 2000)}
    assert [each.snapshots.filter(number__gt=0).count() for each in sessions.values()] == [20, 2000]
    pages = pages_for(reviewer)
    measured = {
        "Summary": lambda each, size: url("summary", each),
        "A step, by the slider": lambda each, size: f"{url('code', each)}?step={size}&part=step",
        "A step, as a whole page": lambda each, size: f"{url('code', each)}?step={size}",
    }

    def queries(address):
        with CaptureQueriesContext(connection) as made:
            pages.get(address)
        return len(made)

    print()
    found = {}
    for name, address in measured.items():
        urls = [address(each, size) for size, each in sessions.items()]
        small, large = best_seconds(pages, urls, rounds=5)
        few, many = map(queries, urls)
        print(
            f"{name}: {small * 1000:.0f} ms, then {large * 1000:.0f} ms ({large / small:.2f} times)"
        )
        print(f"  {few} queries, then {many}")
        found[name] = large <= 2 * small and many <= few
    assert all(found.values()), found
