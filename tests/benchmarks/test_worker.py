"""What very large sessions cost the worker: its memory afterwards, and others' wait for SQLite."""

import time
from contextlib import contextmanager

import pytest
from django.db import connection

from assessments.transcript.derive import derive_turns, rebuild_turns
from hermes.memory import TRIM_SECONDS
from tests.benchmarks.gateway import contenders
from tests.benchmarks.gateway.load import MESSAGE_LENGTH, Target, Workload, measure, usage_of
from tests.support.install import Install
from tests.support.sessions import store_wires, synthetic_wires

pytestmark = pytest.mark.benchmark

# Three candidates, each with a history of 3 MB.
VERY_LARGE = Workload(1581, MESSAGE_LENGTH, 20, 0, 3, seconds=10, period_seconds=0.5, grows=True)


def test_memory_comes_back_after_very_large_sessions(tmp_path):
    with contenders.provider(tmp_path) as provider, Install(tmp_path, "embedded") as install:
        keys = contenders.enrol_candidates(install, provider, VERY_LARGE.clients)
        gateway = install.serve("--only", "gateway")
        worker = install.spawn("worker", "--queue", "records")
        time.sleep(2 * TRIM_SECONDS)
        _, idle = usage_of([worker.pid])

        result = measure(Target(install.port, [gateway.pid], keys), VERY_LARGE)
        assert contenders.wait_until_derived(install) == len(result.first_bytes)
        _, busy = usage_of([worker.pid])
        time.sleep(2 * TRIM_SECONDS)
        _, after = usage_of([worker.pid])

    print(
        f"\n{len(result.first_bytes)} calls of 3 MB: {idle:.0f} MB idle, {busy:.0f} MB at their "
        f"end, {after:.0f} MB soon after ({after / idle:.2f} times idle)"
    )
    assert not result.failures
    assert after <= 1.5 * idle


@contextmanager
def transactions():
    """Gives a list that gains the seconds for which each transaction held the lock."""
    held = []

    def watch(execute, sql, *rest):
        result = execute(sql, *rest)
        if sql.startswith("BEGIN"):
            began = time.monotonic()
            connection.run_on_commit.append(
                (set(), lambda: held.append(time.monotonic() - began), False)
            )
        return result

    with connection.execute_wrapper(watch):
        yield held


def test_no_transaction_grows_with_the_session(transactional_db, candidate):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has one lock for all writers.")
    wires = list(synthetic_wires(1000))
    jobs = {
        "storing": lambda: store_wires(candidate, wires),
        "deriving": lambda: derive_turns(candidate),
        "rebuilding": lambda: rebuild_turns(candidate),
    }
    for name, job in jobs.items():
        with transactions() as held:
            job()
        print(
            f"\n{name} {len(wires)} calls, {candidate.turns.count()} turns: "
            f"{len(held)} transactions, the longest {max(held):.2f} s"
        )
        assert max(held) < sum(held) / 4
