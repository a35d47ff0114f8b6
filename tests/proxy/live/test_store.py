"""One suite for both stores. HERMES_TEST_SIZE=scaled runs it on Redis."""

import asyncio
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxy.live import open_live
from proxy.live.committer import Committer
from proxy.live.store import (
    REFUSALS_KEPT,
    Admit,
    Beat,
    LiveUnavailable,
    NoteRefusal,
    Own,
    Settle,
    Spend,
    revision_of,
)
from tests.support.services import Redis

ADA, BRUNO = uuid.uuid4(), uuid.uuid4()
SCALED = os.getenv("HERMES_TEST_SIZE") == "scaled"


@pytest.fixture
def redis_server():
    server = Redis()
    yield server
    server.close()


@pytest.fixture
def live(tmp_path, redis_server):
    store = open_live(redis_server.start().url if SCALED else str(tmp_path / "live.sqlite3"))
    for shelf, name in (("install", "catalogue"), ("account", ADA), ("account", BRUNO)):
        store.put(shelf, str(name), b"{}")
    store.apply([Beat("gateway", time.time() + 600)])
    yield store
    store.close()


def admission(account=ADA, **fields):
    now, revision = time.time(), revision_of(b"{}")
    call = {"exchange": str(uuid.uuid4()), "gateway": "gateway", "now": now, "expires": now + 600}
    revisions = {"account_revision": revision, "catalogue_revision": revision}
    entry = {"header": b"began", "body": b"\x00\xff"}
    return Admit(account=str(account), **call | revisions | entry | fields)


def settlement(call, micros=7):
    entry = {"header": b"ended", "body": b""}
    return Settle(account=call.account, exchange=call.exchange, micros=micros, tokens=3, **entry)


def verdicts(live, *calls):
    return [decision.verdict for decision in live.apply(calls)]


def test_a_reservation_is_swapped_for_the_cost_once(live):
    call = admission(micros=100, tokens=50)
    live.apply([call])
    assert live.reserved(ADA) == (100, 50)
    live.apply([settlement(call), settlement(call)])
    assert (live.spend(ADA), live.reserved(ADA), live.spend(BRUNO)) == ((7, 3), (0, 0), (0, 0))


def test_a_refused_call_leaves_nothing_behind(live):
    live.raise_spend(ADA, Spend(10, 10))
    limits = [{"budget_micros": 10}, {"budget_tokens": 10}, {"account_revision": "old"}]
    calls = [admission(micros=5, **limit) for limit in limits]
    assert verdicts(live, *calls) == ["dollars_spent", "tokens_spent", "stale"]
    assert (live.backlog().entries, live.reserved(ADA)) == (0, (0, 0))


def test_admission_is_atomic_between_connections(live):
    calls = [admission(micros=10, budget_micros=100) for _ in range(40)]
    with ThreadPoolExecutor(8) as pool:
        results = [verdict for [verdict] in pool.map(lambda call: verdicts(live, call), calls)]
    assert sorted(results) == ["admitted"] * 10 + ["reserved"] * 30


def test_the_rate_window_slides(live):
    start = time.time()
    calls = [admission(per_minute=2, now=start + offset) for offset in (0, 30, 45, 61, 62)]
    decisions = live.apply(calls)
    assert [d.verdict for d in decisions] == ["admitted", "admitted", "rate", "admitted", "rate"]
    assert decisions[2].retry_after == pytest.approx(15, abs=0.1)


@pytest.mark.parametrize("lost", [{"gateway": "dead"}, {"expires": 1}])
def test_a_lost_call_is_freed_and_can_still_be_settled(live, lost):
    call = admission(micros=100, **lost)
    live.apply([call, admission(BRUNO, micros=5)])

    assert live.reap() == 1

    assert (live.reserved(ADA), live.reserved(BRUNO)) == ((0, 0), (5, 0))
    closing = [entry for entry in live.claim() if entry.account_id == ADA][-1]
    assert closing.read().outcome == "interrupted"
    live.apply([settlement(call)])
    assert (live.spend(ADA), live.reserved(ADA)) == ((7, 3), (0, 0))


def test_an_accounts_entries_go_to_one_worker_at_a_time_in_order(live):
    for number in range(3):
        live.append(ADA, b"%d" % number, b"\x00\xff")
    first = live.claim(limit=2)
    live.append(BRUNO, b"other", b"")

    assert [(entry.header, entry.body) for entry in first] == [(b"0", b"\0\xff"), (b"1", b"\0\xff")]
    assert [entry.header for entry in live.claim()] == [b"other"]
    live.acknowledge(first[:1])
    assert [entry.header for entry in live.claim()] == [b"1", b"2"]
    assert live.backlog().entries == 3


def test_entries_come_back_when_released_or_when_the_lease_ends(live):
    live.append(ADA, b"header", b"body")
    claimed = live.claim()
    live.release(claimed)
    assert live.claim(lease_seconds=0) == claimed == live.claim()


def test_spend_is_only_ever_raised(live):
    live.raise_spend(ADA, Spend(10**14, 5))
    live.raise_spend(ADA, Spend(3, 9))
    assert live.spend(ADA) == (10**14, 9)


def test_only_the_latest_refusals_are_kept(live):
    live.apply([NoteRefusal(str(ADA), b"%d" % number) for number in range(REFUSALS_KEPT + 5)])
    assert live.refusal_notes(ADA) == [b"%d" % n for n in range(REFUSALS_KEPT + 4, 4, -1)]


def test_erasing_drops_one_account_and_whatever_arrives_for_it_later(live):
    call = admission(micros=5)
    live.apply([call, admission(BRUNO), Own(str(ADA), ["a"]), Own(str(BRUNO), ["b"])])

    live.erase(ADA)
    live.apply([settlement(call), Own(str(ADA), ["a"]), NoteRefusal(str(ADA), b"note")])

    assert verdicts(live, admission()) == ["stale"]
    assert [entry.account_id for entry in live.claim()] == [BRUNO]
    assert (live.spend(ADA), live.refusal_notes(ADA), live.backlog().entries) == ((0, 0), [], 1)
    assert (live.unowned(ADA, ["a"]), live.unowned(BRUNO, ["a", "b"])) == (["a"], ["a"])


def test_an_odd_write_does_not_fail_those_committed_with_it(live):
    async def commit():
        committer = Committer(live)
        writes = [admission(), Own(str(BRUNO), ["\ud83d"]), admission()]
        results = await asyncio.gather(*map(committer.submit, writes), return_exceptions=True)
        await committer.close()
        return results

    first, odd, last = asyncio.run(commit())
    assert (first.verdict, last.verdict, type(odd)) == ("admitted", "admitted", LiveUnavailable)
    assert live.backlog().entries == 2


@pytest.mark.skipif(not SCALED, reason="needs Redis")
@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ([], ""),
        (["--appendonly", "no"], "Set appendonly yes"),
        (["--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"], "noeviction"),
    ],
)
def test_a_redis_that_could_lose_entries_is_reported(redis_server, options, remedy):
    problem = open_live(redis_server.start(*options).url).durability_problem()
    assert remedy in problem
    assert bool(problem) == bool(remedy)
