"""What one embedded `serve` needs: with nobody there, and with candidates at work."""

import asyncio
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
import uvloop

from tests.benchmarks.gateway import contenders
from tests.benchmarks.gateway.load import AGENT, Target, checked, family, proportional_mb, usage_of
from tests.benchmarks.gateway.watchers import Watcher
from tests.support.install import Install
from tests.support.services import eventually

pytestmark = pytest.mark.benchmark

COUNTS = [int(count) for count in os.getenv("HERMES_TEST_CANDIDATES", "10,1000").split(",")]
# Each candidate's pace. A shorter one lets a few stand in for many.
PERIOD_SECONDS = float(os.getenv("HERMES_TEST_PERIOD", "60"))
PERIODS = 2


def test_idle(tmp_path):
    with Install(tmp_path, "embedded") as install:
        pids = [install.serve().pid]
        # Every sweep runs once at the start.
        time.sleep(15)
        before, _ = usage_of(pids)
        time.sleep(60)
        (after, resident), memory = usage_of(pids), proportional_mb(pids)

    percent = (after - before) / 60 * 100
    print(f"\nIdle: {percent:.2f}% of a core, {memory:.0f} MB (resident sum {resident:.0f})")
    assert percent <= 1
    assert memory <= 350


@pytest.mark.parametrize("candidates", COUNTS)
def test_candidates_at_work(candidates, tmp_path):
    """Each makes one agent request and one snapshot a period."""
    work = replace(AGENT, clients=candidates, seconds=PERIOD_SECONDS * PERIODS)
    work = replace(work, ramp_seconds=PERIOD_SECONDS, period_seconds=PERIOD_SECONDS)
    with (
        contenders.provider(tmp_path) as provider,
        Install(tmp_path / "hermes", "embedded") as install,
        ThreadPoolExecutor() as threads,
    ):
        keys = contenders.enrol_candidates(install, provider, candidates, record_workspace=True)
        target = Target(install.port, [install.serve().pid], keys)
        watchers = [Watcher(install.port, headers) for headers in keys]
        uvloop.run(start_all(watchers))
        wait_until_attributed(install)

        began, before = time.monotonic(), cpu_by_process(target)
        watching = threads.submit(uvloop.run, watch_all(watchers))
        result = checked(target, work)
        memory, ended = proportional_mb(target.pids), time.monotonic()
        assert contenders.wait_until_derived(install) == len(result.first_bytes)
        derived_after = time.monotonic() - ended
        watching.result()
        assert wait_until_attributed(install) == candidates * PERIODS
        elapsed, after = time.monotonic() - began, cpu_by_process(target)

    cores = {name: (after[name] - before[name]) / work.seconds for name in after}
    uploads = [seconds for watcher in watchers for seconds in watcher.seconds]
    print(
        f"\n{candidates} candidates: {sum(cores.values()):.2f} cores "
        f"({', '.join(f'{name} {share:.2f}' for name, share in cores.items())}), {memory:.0f} MB\n"
        f"First byte {spread(result.first_bytes)}; all derived {derived_after:.0f} s later\n"
        f"A snapshot {spread(uploads)}; {sum(watcher.retries for watcher in watchers)} retries; "
        f"all attributed {elapsed:.0f} s after the start"
    )


async def start_all(watchers):
    await asyncio.gather(*(watcher.start() for watcher in watchers))


async def watch_all(watchers):
    step = PERIOD_SECONDS / len(watchers)
    await asyncio.gather(
        *(watcher.work(n * step, PERIOD_SECONDS, PERIODS) for n, watcher in enumerate(watchers))
    )


def cpu_by_process(target):
    _, *children = family(target.pids)
    used = {child.name().removeprefix("hermes "): usage_of([child.pid])[0] for child in children}
    return {"gateway": usage_of(target.pids)[0] - sum(used.values()), **used}


def wait_until_attributed(install):
    """Returns how many snapshots there are, apart from the starting points."""
    with closing(sqlite3.connect(install.data_dir / "hermes.sqlite3")) as database:

        def count(condition):
            query = f"SELECT count(*) FROM assessments_snapshot WHERE {condition}"
            return database.execute(query).fetchone()[0]

        eventually(lambda: not count("number IS NULL"), 600)
        return count("NOT is_start")


def spread(seconds):
    ordered = sorted(seconds)
    middle, slowest = (ordered[len(ordered) * share // 100] * 1000 for share in (50, 99))
    return f"{middle:.1f} ms (p99 {slowest:.0f})"
