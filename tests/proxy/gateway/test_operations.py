"""Health, metrics, a journal that cannot be written, and stopping."""

import logging
import os
import resource
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from proxy.live import open_live
from proxy.live.store import LiveUnavailable
from tests.support.gateway import PROVIDER_KEY, RunningGateway
from tests.support.install import Install
from tests.support.services import eventually
from tests.support.wire import CHAT

TOKEN = {"authorization": "Bearer sample-token"}


def total(gateway, name, **labels):
    page = gateway.http.get("/metrics", headers=TOKEN).text
    samples = (s for family in text_string_to_metric_families(page) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@contextmanager
def journal_refusing_writes(live_url):
    if str(live_url).startswith("redis"):
        with redis.Redis.from_url(live_url) as client:
            client.config_set("maxmemory", 1)
            yield
            client.config_set("maxmemory", 0)
        return
    database = sqlite3.connect(live_url, isolation_level=None)
    for table in ("journal", "gateway"):
        database.execute(
            f"""CREATE TRIGGER full_{table} BEFORE INSERT ON {table}
            BEGIN SELECT RAISE(FAIL, 'disk is full'); END"""
        )
    yield
    database.executescript("DROP TRIGGER full_journal; DROP TRIGGER full_gateway")
    database.close()


def test_metrics_need_the_token(gateway, live_url):
    assert gateway.http.get("/metrics").status_code == 401
    assert gateway.http.get("/metrics", headers={"authorization": "Bearer x"}).status_code == 401
    with RunningGateway(live_url) as without_token:
        assert without_token.http.get("/metrics", headers=TOKEN).status_code == 404


def test_any_process_reports_the_metrics_of_all(registry, gateway, live_url, scripted):
    resume = threading.Event()
    scripted.stream(CHAT.opening, resume, CHAT.rest)
    with RunningGateway(live_url, metrics_token="sample-token", beat_seconds=0.05) as second:
        ada = registry.holder(second, allowed_models=("gpt-4o",))
        ada.post(*CHAT.call(model="o1"))
        reply = ada.post(*CHAT.call(stream=True), stream=True)

        eventually(lambda: total(gateway, "hermes_open_streams") == 1)
        assert total(gateway, "hermes_refusals_total", reason="model_not_allowed") == 1
        assert total(gateway, "hermes_journal_backlog_entries") == 1
        resume.set()
        reply.read()
        eventually(lambda: total(gateway, "hermes_added_latency_seconds_count") == 1)
        assert total(gateway, "hermes_open_streams") == 0


def test_logs_hold_no_prompt_or_key(ada, scripted, caplog):
    caplog.set_level(logging.DEBUG, "proxy")
    scripted.answer(f'{{"error": "How? {PROVIDER_KEY}"}}'.encode(), status=400)
    ada.post(*CHAT.call())
    ada.post(*CHAT.call(stream_options="How?"))

    logged = str([vars(record) for record in caplog.records])
    assert "provider_error" in logged
    assert "invalid_request" in logged
    assert not any(secret in logged for secret in ("How?", ada.key, PROVIDER_KEY))


def test_nothing_is_forwarded_while_the_journal_cannot_be_written(ada, live_url, scripted):
    scripted.answer(CHAT.whole)
    with journal_refusing_writes(live_url):
        reply, health = ada.post(*CHAT.call()), ada.get("/healthz")

    assert (reply.status_code, health.status_code, scripted.seen) == (503, 503, [])
    assert "retry-after" in reply.headers
    assert ada.get("/healthz").status_code == ada.post(*CHAT.call()).status_code == 200
    assert (len(ada.recorded), ada.reserved) == (1, (0, 0))


def test_a_reservation_whose_answer_was_lost_is_freed(ada, scripted, monkeypatch):
    store = type(ada.registry.live)
    apply = store.apply

    def apply_and_lose_the_answer(self, writes):
        results = apply(self, writes)
        if any(results):
            raise LiveUnavailable("The connection was reset.")
        return results

    monkeypatch.setattr(store, "apply", apply_and_lose_the_answer)
    assert [ada.post(*CHAT.call()).status_code for _ in range(2)] == [503, 503]

    eventually(lambda: ada.reserved == (0, 0))
    assert [recorded.ended.outcome for recorded in ada.recorded] == ["interrupted"] * 2
    assert not scripted.seen


def test_a_reply_waits_out_a_short_outage_of_the_journal(ada, live_url, scripted):
    resume = threading.Event()
    scripted.answer(CHAT.whole, gate=resume)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(ada.post, *CHAT.call())
        eventually(lambda: scripted.seen)
        with journal_refusing_writes(live_url):
            resume.set()
            eventually(lambda: ada.get("/healthz").status_code == 503)
            assert not call.done()
        assert call.result().content == ada.last.reply == CHAT.whole


def test_a_reply_that_cannot_be_recorded_never_arrives_whole(registry, live_url, scripted):
    resume = threading.Event()
    scripted.stream(CHAT.opening, resume, CHAT.rest)
    with RunningGateway(live_url, journal_wait_seconds=0.05) as gateway:
        ada = registry.holder(gateway)
        reply = ada.post(*CHAT.call(stream=True), stream=True)
        with journal_refusing_writes(live_url):
            resume.set()
            assert b"[DONE]" not in reply.read()
        assert "could not record" in reply.text
        assert ada.last.reply == b"".join(CHAT.events)


def test_a_stream_that_outlasts_the_drain_is_recorded_and_charged(registry, live_url, scripted):
    scripted.stream(CHAT.opening, threading.Event())
    with RunningGateway(live_url) as gateway:
        ada = registry.holder(gateway, budget_micros=10**7)
        reply = ada.post(*CHAT.call(stream=True), stream=True)
        gateway.stop()
        with pytest.raises(httpx.RemoteProtocolError):
            reply.read()
    assert (ada.last.ended.outcome, ada.last.reply) == ("interrupted", CHAT.opening)
    assert (ada.spend.micros > 0, ada.reserved) == (True, (0, 0))


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("install")) as made:
        yield made


def client_of_new_candidate(install, scripted):
    web = install.serve("--only", "web")
    slug = install.add_assessment(install.add_upstream(f"{scripted.url}/v1"))
    headers = {"x-api-key": install.enrol(slug).consent().key}
    assert httpx.post(install.url + CHAT.path, headers=headers, trust_env=False).status_code == 404
    install.kill(web)
    return httpx.Client(base_url=install.url, headers=headers, trust_env=False, timeout=60)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--only", "gateway", "--workers", "2"]], ids=str)
def test_sigterm_lets_a_stream_finish(install, scripted, options):
    resume = threading.Event()
    scripted.stream(CHAT.opening, resume, CHAT.rest)
    path, body = CHAT.call(stream=True)
    with client_of_new_candidate(install, scripted) as client:
        server = install.serve(*options)
        with client.stream("POST", path, json=body) as reply:
            os.killpg(server.pid, signal.SIGTERM)
            with pytest.raises(psutil.TimeoutExpired):
                psutil.Process(server.pid).wait(2)
            resume.set()
            assert reply.read() == b"".join(CHAT.events)
    assert server.wait(60) == 0


@pytest.mark.slow
def test_the_gateway_alone_loads_no_database_driver_and_outlives_its_journal(install, scripted):
    scripted.answer(CHAT.whole)
    with client_of_new_candidate(install, scripted) as client:
        server = install.serve("--only", "gateway")
        assert "psycopg" not in Path(f"/proc/{server.pid}/maps").read_text()
        assert client.get("/admin/").status_code == 404
        url = install.redis.url if install.redis else install.data_dir / "live.sqlite3"
        before = open_live(str(url)).backlog().entries
        if install.redis:
            install.redis.stop()
        else:
            # No file can grow, which is how a full disk looks from inside.
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

        assert client.post(CHAT.path, json=CHAT.request).status_code == 503
        assert (client.get("/healthz").status_code, scripted.seen) == (503, [])

        if install.redis:
            install.redis.start()
        else:
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert client.post(CHAT.path, json=CHAT.request).status_code == 200
        assert open_live(str(url)).backlog().entries == before + 2
    install.kill(server)
