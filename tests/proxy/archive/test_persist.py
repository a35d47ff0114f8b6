import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from proxy.archive import persist
from proxy.archive.bodies import read_body
from proxy.archive.removal import erase_account, keep_out, replace_passage
from proxy.connection import live
from proxy.live import entries as journal_format
from proxy.live.entries import Entry, interruption
from proxy.models import Body, Exchange, SetAsideEntry
from tests.support.recording import chat_reply, chat_request, entries, journal, record, record_chat

PERSIST = "hermes.records.persist"


def test_the_worker_stores_a_call_and_summarises_it(work, candidate):
    request, reply = chat_request("First", "Sure", "x" * 600), chat_reply("Done.", "gpt-4o-0806")
    call = {"id": "a", "function": {"name": "run", "arguments": '{"command": "ls"}'}}
    reply["choices"][0]["message"]["tool_calls"] = [call]
    id_ = journal(candidate, request, reply, headers={"User-Agent": "opencode/1.2"})

    work(PERSIST)

    exchange = Exchange.objects.get(pk=id_)
    assert (exchange.outcome, exchange.status, exchange.tool) == ("completed", 200, "opencode")
    assert (exchange.model_requested, exchange.model) == ("gpt-4o", "gpt-4o-0806")
    assert (exchange.preview, exchange.prompt_length, exchange.text) == ("x" * 500, 600, "Done.")
    assert exchange.tool_calls == [{"name": "run", "arguments": {"command": "ls"}}]
    assert (exchange.input_tokens, exchange.output_tokens, exchange.cost_micros) == (
        1200,
        300,
        6000,
    )
    assert read_body(exchange, "request") == json.dumps(request).encode()
    assert read_body(exchange, "response") == json.dumps(reply).encode()
    assert candidate.summary.exchanges == 1
    assert live().backlog().entries == 0


def test_the_preview_passes_over_what_the_tool_added(candidate):
    reminder = {"type": "text", "text": "<system-reminder>Be brief.</system-reminder>"}
    messages = [
        {"role": "user", "content": [reminder, {"type": "text", "text": "Fix the test"}]},
        {"role": "assistant", "content": "Looking."},
        {"role": "user", "content": [{"type": "tool_result", "content": "1 failed"}, reminder]},
    ]
    exchange = record(candidate, {"model": "m", "messages": messages}, path="/v1/messages")
    assert (exchange.preview, exchange.outcome) == ("Fix the test", "pending")
    assert read_body(exchange, "response") == b""


@pytest.mark.parametrize("order", ["01", "10", "0101", "1100", "0011"])
@pytest.mark.parametrize("together", [True, False])
def test_entries_may_repeat_and_come_in_any_order(candidate, order, together):
    at = timezone.now()
    made = entries(candidate, chat_request("Why? " * 400), chat_reply("Because."), at=at)
    arriving = [made[int(index)] for index in order]
    for batch in [arriving] if together else [[entry] for entry in arriving]:
        persist.store(candidate.pk, batch)

    exchange = Exchange.objects.get()
    assert (exchange.outcome, exchange.text, exchange.started_at) == ("completed", "Because.", at)
    assert read_body(exchange, "request") == made[0].body
    assert (Body.objects.count(), SetAsideEntry.objects.count()) == (2, 0)


def test_a_real_ending_outranks_an_interruption_whichever_comes_first(candidate):
    began, ended = entries(candidate, chat_request("Hello"), chat_reply("Hi"))
    header = interruption(str(began.read().exchange_id), str(candidate.pk), 1e9)
    lapse = Entry("lapse", candidate.pk, header, b"")

    persist.store(candidate.pk, [began, lapse])
    assert Exchange.objects.get().outcome == "interrupted"
    Exchange.objects.update(derived_version=1)
    persist.store(candidate.pk, [ended, lapse])

    exchange = Exchange.objects.get()
    assert (exchange.outcome, exchange.error, exchange.derived_version) == ("completed", "", 0)


def test_nul_and_half_an_emoji_are_kept_in_the_body_and_marked_in_the_text(candidate):
    awkward = "a\x00b\ud83d"
    reply = chat_reply(awkward, model=awkward)
    call = {"function": {"name": awkward, "arguments": json.dumps({awkward: [awkward]})}}
    reply["choices"][0]["message"]["tool_calls"] = [call]

    exchange = record(candidate, chat_request(awkward, model=awkward), reply, error="x\x00")

    clean = "a\ufffdb\ufffd"
    assert (exchange.preview, exchange.text, exchange.model) == (clean, clean, clean)
    assert exchange.tool_calls == [{"name": clean, "arguments": {clean: [clean]}}]
    assert read_body(exchange, "response") == json.dumps(reply).encode()


@pytest.mark.parametrize("body", [b"", b"\xff\x00{", b"[" * 100_000, b'{"messages": 7}'], ids=len)
def test_a_body_that_cannot_be_parsed_is_stored_as_it_is(candidate, body):
    exchange = record(candidate, body, body)
    assert (read_body(exchange, "request"), read_body(exchange, "response")) == (body, body)


def test_an_entry_that_cannot_be_read_is_kept_and_blocks_nothing(work, candidate):
    before = journal(candidate, chat_request("Before"), chat_reply("One"))
    live().append(candidate.pk, b"\x00not a header", b"my words AKIA" + b"A1" * 8)
    out_of_range = journal(candidate, chat_request("Odd"), chat_reply("Two"), status=-1)
    after = journal(candidate, chat_request("After"), chat_reply("Three"))

    work(PERSIST)

    outcomes = dict(Exchange.objects.values_list("pk", "outcome"))
    assert outcomes == {before: "completed", out_of_range: "pending", after: "completed"}
    kept = [bytes(row.body) for row in SetAsideEntry.objects.order_by("at")]
    assert kept[0] == b"my words [redacted: AWS key]"
    assert b"Two" in kept[1]
    assert live().backlog().entries == 0


def test_an_entry_from_a_newer_hermes_is_stored_after_the_upgrade(candidate, monkeypatch):
    began, ended = entries(candidate, chat_request("Hello"), chat_reply("Hi"), version=2)
    persist.store(candidate.pk, [began, ended, ended])
    assert persist.retry_set_aside() == set()
    assert SetAsideEntry.objects.count() == 1

    monkeypatch.setattr(journal_format, "VERSION", 2)

    assert persist.retry_set_aside() == {candidate.pk}
    assert (Exchange.objects.get().text, SetAsideEntry.objects.count()) == ("Hi", 0)


def test_an_entry_cannot_reach_another_account(candidate, other_candidate):
    began, ended = entries(candidate, chat_request("Hello"), chat_reply("Hi"))
    persist.store(candidate.pk, [began])
    persist.store(other_candidate.pk, [replace(ended, account_id=other_candidate.pk)])
    assert Exchange.objects.get().outcome == "pending"


def test_entries_wait_in_the_journal_while_the_database_fails(work, candidate):
    journal(candidate, chat_request("Hello"), chat_reply("Hi"))

    def fail_on_bodies(execute, sql, *arguments):
        if sql.startswith('INSERT INTO "proxy_body"'):
            raise OperationalError("database or disk is full")
        return execute(sql, *arguments)

    with connection.execute_wrapper(fail_on_bodies):
        work(PERSIST)
    assert (live().backlog().entries, Exchange.objects.count()) == (2, 0)

    work(PERSIST)
    assert (Exchange.objects.get().text, SetAsideEntry.objects.count()) == ("Hi", 0)


def test_a_call_whose_ending_was_lost_is_closed_once_it_cannot_be_running(candidate):
    long_ago = timezone.now() - timedelta(hours=2)
    lost = record(candidate, chat_request("Lost"), at=long_ago)
    running = record(candidate, chat_request("Running"))
    done = record_chat(candidate, "Done", at=long_ago)

    assert persist.close_lost_calls() == {candidate.pk}

    outcomes = dict(Exchange.objects.values_list("pk", "outcome"))
    assert outcomes == {lost.pk: "interrupted", running.pk: "pending", done.pk: "completed"}


def before_saving(monkeypatch, happening):
    """Has something happen once, after a worker has compressed a call and before it locks."""
    original = persist._Changes

    def prepare_then_wait(*given):
        monkeypatch.setattr(persist, "_Changes", original)
        changes = original(*given)
        happening()
        return changes

    monkeypatch.setattr(persist, "_Changes", prepare_then_wait)


def test_a_call_that_another_worker_stored_meanwhile_is_kept_once(candidate, monkeypatch):
    made = entries(candidate, chat_request("Why? " * 400), chat_reply("Because."))
    before_saving(monkeypatch, lambda: persist.store(candidate.pk, made))
    persist.store(candidate.pk, made)
    assert (Exchange.objects.count(), Body.objects.count()) == (1, 2)
    assert not SetAsideEntry.objects.exists()


def test_a_passage_removed_meanwhile_stays_out_of_the_call_being_stored(candidate, monkeypatch):
    pasted = "See moonlit-harbour. " + "Why? " * 400
    record_chat(candidate, pasted)
    before_saving(monkeypatch, lambda: replace_passage(candidate.pk, "moonlit-harbour"))
    later = record(candidate, chat_request(pasted, "Because.", "moonlit-harbour?"))
    assert b"moonlit" not in read_body(later, "request")
    assert "moonlit" not in later.preview


def test_a_call_is_not_built_on_a_body_that_was_rewritten_meanwhile(candidate, monkeypatch):
    shared = "".join(f"Line {number}. " for number in range(400))
    first = record_chat(candidate, "See moonlit-harbour. " + shared)
    keep_out(candidate.pk, "moonlit-harbour")
    before_saving(monkeypatch, lambda: replace_passage(candidate.pk, "moonlit-harbour"))
    request = chat_request(shared, "Because.", "Go on")
    later = record(candidate, request)
    assert later.bodies.get().base.exchange == first
    assert json.loads(read_body(later, "request")) == request


def test_an_account_erased_meanwhile_gains_nothing(candidate, monkeypatch):
    record_chat(candidate, "Why? " * 400)
    before_saving(monkeypatch, lambda: erase_account(candidate.pk))
    persist.store(candidate.pk, entries(candidate, chat_request("Why? " * 401)))
    assert not (
        Exchange.objects.exists() or Body.objects.exists() or SetAsideEntry.objects.exists()
    )
