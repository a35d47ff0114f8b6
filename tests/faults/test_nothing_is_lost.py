"""After each fault, every reply that a client received whole is stored exactly once."""

import json
import signal
import sqlite3
import threading
from contextlib import closing, contextmanager

import httpx
import pytest
import redis

from proxy.live.store import Spend
from tests.faults.rig import PATIENCE, TOKENS_A_CALL
from tests.support.services import eventually

pytestmark = pytest.mark.slow

both_sizes = pytest.mark.parametrize("installed", ["embedded", "scaled"], indirect=True)
scaled = pytest.mark.parametrize("installed", ["scaled"], indirect=True)


@both_sizes
def test_a_killed_gateway(rig):
    with httpx.stream(**rig.request("hold on")) as held, rig.load():
        chunks = held.iter_bytes()
        next(chunks)
        assert rig.live.reserved(rig.account) != Spend()
        rig.kill(rig.gateway)
        rig.start_gateway()

    outcomes = {exchange["preview"]: exchange["outcome"] for exchange in rig.assert_nothing_lost()}
    assert outcomes["hold on"] == "interrupted"


@both_sizes
def test_a_worker_killed_again_and_again(rig):
    with rig.load():
        for _ in range(2):
            before = len(rig.exchanges())
            eventually(lambda before=before: len(rig.exchanges()) > before, PATIENCE)
            rig.kill(rig.worker)
            rig.start_worker()
    rig.assert_nothing_lost()


@both_sizes
def test_a_worker_killed_between_its_commit_and_its_acknowledgement(rig):
    rig.kill(rig.worker)
    with rig.load():
        pass
    rig.run("shell", "--command", DIE_BEFORE_ACKNOWLEDGING, check=False)
    assert rig.exchanges()
    assert rig.live.backlog().entries == 2 * len(rig.received)

    rig.start_worker()
    assert len(rig.assert_nothing_lost()) == len(rig.received)


DIE_BEFORE_ACKNOWLEDGING = """
import os, time
from proxy.archive import persist
from proxy.connection import live
live().acknowledge = lambda entries, os=os: os.kill(os.getpid(), 9)
while True:
    persist.drain()
    time.sleep(0.2)
"""


@both_sizes
def test_two_workers_share_a_backlog_that_built_up_while_none_ran(rig):
    rig.kill(rig.worker, signal.SIGTERM)
    with rig.load():
        rig.await_replies(100)
        assert not rig.exchanges()
        rig.start_worker()
        second = rig.spawn("worker", "--queue", "records")
        eventually(rig.exchanges, PATIENCE)
        rig.await_replies(200)
    exchanges = rig.assert_nothing_lost()
    rig.kill(second)

    def summary():
        return rig.api.get(f"enrollments/{rig.candidate.id}/").json()["summary"] or {}

    eventually(lambda: summary().get("exchanges") == len(exchanges), PATIENCE)


@contextmanager
def database_down(rig):
    if rig.postgres:
        rig.postgres.stop(signal.SIGQUIT)
        try:
            yield
        finally:
            rig.postgres.start()
    else:
        with closing(sqlite3.connect(rig.data_dir / "hermes.sqlite3", timeout=60)) as holder:
            holder.execute("BEGIN EXCLUSIVE")
            yield


@both_sizes
def test_keys_work_while_the_database_is_down(rig):
    with rig.load():
        eventually(rig.exchanges, PATIENCE)
        with database_down(rig):
            logged = len(rig.log)
            assert {rig.call() for _ in range(5)} == {200}
            # Long enough for the worker to have tried, and failed.
            eventually(lambda: "waiting in the journal" in rig.log[logged:], PATIENCE)
            assert rig.live.backlog().entries >= 10
    rig.assert_nothing_lost()


@both_sizes
def test_entries_that_cannot_be_parsed_or_stored_as_text(rig):
    rig.live.append(rig.account, b'{"type": "began", "exchange_id": 7}', b"\xff\x00")
    assert rig.call("a NUL \x00 and half an emoji \ud83d") == 200
    [reply] = rig.received.values()
    rig.received.clear()
    rig.live.append(rig.account, b"", b"")
    assert rig.call() == 200

    awkward, _ = rig.assert_nothing_lost()

    assert awkward["text"] == "Re: a NUL \ufffd and half an emoji \ufffd"
    assert rig.api.get(f"exchanges/{awkward['id']}/response/").content == reply
    sent = json.loads(rig.api.get(f"exchanges/{awkward['id']}/request/").content)
    assert sent["messages"][-1]["content"] == "a NUL \x00 and half an emoji \ud83d"
    assert rig.run("verify").stdout.count(f"account {rig.account} could not be read") == 2


@scaled
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_restart_of_redis(rig, how):
    if how == signal.SIGKILL:
        # Otherwise Redis holds back writes that it has acknowledged while the disk is slow.
        with redis.Redis.from_url(rig.redis.url) as client:
            client.config_set("appendfsync", "always")
    spanning = threading.Thread(target=rig.call, args=["hold across the restart"])
    with rig.load():
        spanning.start()
        eventually(lambda: any("hold" in e["preview"] for e in rig.exchanges()), PATIENCE)
        rig.redis.stop(how)
        rig.provider.release.set()
        assert rig.call() == 503
        rig.redis.start()
    spanning.join()
    assert "hold across the restart" in rig.received
    rig.assert_nothing_lost()


@scaled
def test_spend_is_rebuilt_when_redis_has_lost_everything(rig):
    rig.begin(budget_tokens=4 * TOKENS_A_CALL)
    assert [rig.call() for _ in range(3)] == [200] * 3
    rig.await_drained()
    spent = rig.live.spend(rig.account)

    with redis.Redis.from_url(rig.redis.url) as client:
        client.flushall()
    rig.redis.stop()
    rig.redis.start()

    statuses = []
    eventually(lambda: statuses.append(rig.call()) or statuses[-1] == 200, PATIENCE)
    assert set(statuses) <= {200, 503}
    assert rig.live.spend(rig.account).micros == spent.micros // 3 * 4
    assert rig.call() == 402
    rig.assert_nothing_lost()


@scaled
def test_serve_warns_of_a_redis_that_would_forget(rig):
    rig.kill(rig.gateway)
    with redis.Redis.from_url(rig.redis.url) as client:
        client.config_set("appendonly", "no")
        rig.start_gateway()
        client.config_set("appendonly", "yes")
    assert "Set appendonly yes" in rig.log
