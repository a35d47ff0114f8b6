"""From stored exchanges to stored turns: in any order, by any number of workers."""

import sys
import threading
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assessments.models.turn import Derivation, Turn
from assessments.transcript import batches, derive, saving
from assessments.transcript.derive import derive_turns, derive_waiting, rebuild_turns
from proxy.archive import handover, pacing, persist
from proxy.archive.caches import Cache
from proxy.archive.removal import erase_account, replace_passage
from proxy.models import Body, Exchange
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.sessions import (
    load_session,
    store_wires,
    synthetic_session,
    synthetic_wires,
    wire_entries,
)

EDIT = Call("edit", {"path": "a.py", "old_string": "x", "new_string": "y"})
FIRST = wire([user("One")], "First.")
SECOND = wire([user("One"), model("First."), user("Two")], "Second.")
APART = wire([user("Apart")], "Elsewhere.")


def halves(enrollment, sent, second, **ending):
    at = enrollment.started_at + timedelta(seconds=second)
    return wire_entries(enrollment, sent, at, **ending)


def arrive(enrollment, *entries):
    persist.store(enrollment.pk, entries)
    derive_turns(enrollment)
    return texts(enrollment)


def texts(enrollment):
    return list(enrollment.turns.values_list("text", flat=True))


def rows(enrollment, *but):
    fields = [f.attname for f in Turn._meta.fields if f.attname not in ("revision", *but)]
    return list(enrollment.turns.values(*fields))


def test_a_prompt_shows_while_its_reply_is_pending(candidate, django_assert_max_num_queries):
    request, reply = halves(candidate, FIRST, 1)
    assert arrive(candidate, request) == ["One"]
    with django_assert_max_num_queries(4):
        derive_waiting()
    assert arrive(candidate, reply) == ["One", "First."]


def test_a_slow_reply_holds_nothing_up_and_goes_in_beside_its_request(candidate):
    request, reply = halves(candidate, FIRST, 1)
    assert arrive(candidate, request, *halves(candidate, APART, 2)) == [
        "One",
        "Apart",
        "Elsewhere.",
    ]
    seen = candidate.derivation.revision

    assert arrive(candidate, reply) == ["One", "First.", "Apart", "Elsewhere."]
    changed = candidate.turns.filter(revision__gt=seen)
    assert list(changed.values_list("sequence", flat=True)) == [2, 3, 4]


def test_a_late_exchange_takes_over_its_turns_and_their_ids(candidate):
    arrive(candidate, *halves(candidate, SECOND, 5))
    before = list(candidate.turns.values_list("id", "text"))
    assert candidate.turns.filter(unseen=True).count() == 2

    arrive(candidate, *halves(candidate, FIRST, 1))
    assert not candidate.turns.filter(unseen=True)
    assert list(candidate.turns.values_list("id", "text")) == before
    rebuild_turns(candidate)
    assert list(candidate.turns.values_list("id", "text")) == before


def test_a_turn_that_kept_its_id_still_gets_its_result(candidate):
    brought = [user("Go"), model(EDIT), user("Well?")]
    arrive(candidate, *halves(candidate, wire(brought, "Waiting."), 5))
    arrive(candidate, *halves(candidate, wire(brought[:1], EDIT), 1))
    told = [*brought, model("Waiting."), user(Result("Edited"))]
    arrive(candidate, *halves(candidate, wire(told, "Done."), 9))

    edit = candidate.turns.get(kind="edit")
    assert edit.applied
    assert candidate.turns.get(kind="tool_result").call_turn_id == edit.id


def test_a_model_that_hands_on_the_prompt_word_for_word(candidate):
    load_session(candidate, [wire([user("Fix it")], Call("task", {"prompt": "Fix it"}))])
    assert [turn.kind for turn in candidate.turns.all()] == ["prompt", "tool_call"]


def test_a_call_taken_for_lost_that_ends_after_all(candidate):
    request, reply = halves(candidate, FIRST, 1)
    persist.store(candidate.pk, [request])
    Exchange.objects.update(outcome=Exchange.Outcome.INTERRUPTED)
    derive_turns(candidate)
    assert arrive(candidate, reply) == ["One", "First."]


# Each example rolls back what it stored.
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(order=st.permutations(range(10)))
def test_the_order_of_arrival_does_not_change_the_transcript(candidate, order):
    wires = [*synthetic_wires(1)]
    wires.insert(2, APART)
    entries = [half for at, sent in enumerate(wires) for half in halves(candidate, sent, at * 10)]
    links = ("id", "prompt_id", "call_turn_id")
    with transaction.atomic():
        arrive(candidate, *entries)
        in_order = rows(candidate, *links)
        transaction.set_rollback(True)
    with transaction.atomic():
        for index in order:
            arrive(candidate, entries[index])
        shuffled = rows(candidate)
        assert rows(candidate, *links) == in_order
        rebuild_turns(candidate)
        assert rows(candidate) == shuffled
        transaction.set_rollback(True)


def test_a_session_that_stays_out_of_order_is_not_rebuilt_at_every_sweep(candidate):
    arrive(candidate, *halves(candidate, APART, 5))
    Derivation.objects.update(rebuild_after=timezone.now() + timedelta(minutes=1))
    later = wire([user("Later")], "Fine.")
    persist.store(candidate.pk, [*halves(candidate, FIRST, 1), *halves(candidate, later, 9)])

    derive_waiting()
    assert texts(candidate) == ["Apart", "Elsewhere.", "Later", "Fine."]
    Derivation.objects.update(rebuild_after=timezone.now())
    derive_waiting()
    assert texts(candidate)[:3] == ["One", "First.", "Apart"]


def test_a_request_waits_a_moment_for_the_reply_before_it(candidate):
    first, second = halves(candidate, FIRST, 1), halves(candidate, SECOND, 2)
    persist.store(candidate.pk, [first[0], *second])
    derive_waiting()
    assert texts(candidate) == ["One"]

    persist.store(candidate.pk, [first[1]])
    derive_waiting()
    assert texts(candidate) == ["One", "First.", "Two", "Second."]
    assert Derivation.objects.get().rebuild_after is None


def test_a_reply_that_does_not_come_holds_nothing_up_for_long(candidate, monkeypatch):
    persist.store(candidate.pk, [halves(candidate, FIRST, 1)[0], *halves(candidate, SECOND, 2)])
    later = candidate.started_at + timedelta(seconds=3) + derive.MAX_WAIT
    monkeypatch.setattr(timezone, "now", lambda: later)
    derive_waiting()
    assert texts(candidate) == ["One", "First.", "Two", "Second."]


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(pacing, "MAX_STEP_ROWS", 4)


def before_second_step(monkeypatch, happening):
    original = saving.paced

    def interrupted(steps):
        monkeypatch.setattr(saving, "paced", original)
        yield steps[0]
        happening()
        yield from steps[1:]

    monkeypatch.setattr(saving, "paced", interrupted)


def test_a_sweep_finishes_a_rebuild_that_was_cut_short(candidate, monkeypatch, small_steps):
    synthetic_session(candidate, 20)
    before = rows(candidate)
    candidate.turns.update(path="stale")
    before_second_step(monkeypatch, sys.exit)
    with pytest.raises(SystemExit):
        rebuild_turns(candidate)
    assert candidate.turns.exclude(path="stale").count() == 4

    derive_waiting()
    assert rows(candidate) == before
    assert not Exchange.objects.filter(derived_version=0)


def test_a_rebuild_does_not_bring_back_a_passage_removed_meanwhile(
    candidate, monkeypatch, small_steps
):
    before = synthetic_session(candidate, 20)
    assert "is done" in texts(candidate)[-1]

    def remove():
        replace_passage(candidate.pk, "is done")
        rebuild_turns(candidate)

    before_second_step(monkeypatch, remove)
    rebuild_turns(candidate)
    assert "is done" not in repr(rows(candidate))
    assert [row["id"] for row in rows(candidate)] == [turn.id for turn in before]


def test_a_rebuild_stops_at_an_erasure(candidate, monkeypatch, small_steps):
    synthetic_session(candidate, 20)
    before_second_step(monkeypatch, lambda: erase_account(candidate.pk))
    rebuild_turns(candidate)
    assert not Turn.objects.exists()


def test_a_call_with_too_many_turns_for_one_step_is_saved_in_several(
    candidate, monkeypatch, small_steps
):
    monkeypatch.setattr(saving, "MAX_APPENDED_ROWS", 5)
    said = [f"Line {number}" for number in range(11)]
    history = [(user, model)[number % 2](text) for number, text in enumerate(said)]
    load_session(candidate, [wire(history, "Ok.")])
    assert texts(candidate) == [*said, "Ok."]
    assert Derivation.objects.get().revision > 2


def forget_handover(monkeypatch):
    """As if another process had stored the exchanges."""
    monkeypatch.setattr(handover, "_waiting", Cache(2**20, seconds=1))


@pytest.mark.parametrize(("stored_here", "bodies_read"), [(True, 0), (False, 1)])
def test_a_new_exchange_reads_only_itself(candidate, monkeypatch, stored_here, bodies_read):
    synthetic_session(candidate, 30)
    before, read = list(candidate.turns.values()), []
    original = batches.read_request
    monkeypatch.setattr(batches, "read_request", lambda *given: read.append(1) or original(*given))

    store_wires(candidate, [APART])
    if not stored_here:
        forget_handover(monkeypatch)
    derive_turns(candidate)
    assert len(read) == bodies_read
    assert list(candidate.turns.values())[:-2] == before
    assert texts(candidate)[-2:] == ["Apart", "Elsewhere."]


def test_a_passage_removed_between_storing_and_deriving_stays_out(candidate):
    store_wires(candidate, [wire([user("See moonlit-harbour")], "About moonlit-harbour.")])
    with transaction.atomic():
        replace_passage(candidate.pk, "moonlit-harbour")
    derive_turns(candidate)
    assert [text[:3] for text in texts(candidate)] == ["See", "Abo"]
    assert "moonlit" not in repr(rows(candidate))


def test_the_sweep_takes_sessions_in_batches(work, candidate, other_candidate, monkeypatch):
    monkeypatch.setattr(derive, "BATCH_EXCHANGES", 3)
    for enrollment in (candidate, other_candidate):
        store_wires(enrollment, synthetic_wires(2))
    work("hermes.records.derive")

    assert texts(candidate) == texts(other_candidate)
    assert list(candidate.turns.values_list("sequence", flat=True)) == list(range(1, 22))
    assert not Exchange.objects.filter(derived_version=0)
    swept = rows(candidate)
    rebuild_turns(candidate)
    assert rows(candidate) == swept


def meanwhile(monkeypatch, happening):
    """Has something happen once, after a worker has read a reply and before it saves."""
    original = batches.fold_reply

    def fold_then_wait(*given):
        monkeypatch.setattr(batches, "fold_reply", original)
        original(*given)
        happening()

    monkeypatch.setattr(batches, "fold_reply", fold_then_wait)


def test_a_worker_that_was_overtaken_saves_nothing(candidate, monkeypatch):
    meanwhile(monkeypatch, lambda: load_session(candidate, [SECOND]))
    load_session(candidate, [FIRST])
    assert texts(candidate) == ["One", "First.", "Two", "Second."]


def test_erasure_during_a_run_leaves_nothing(candidate, monkeypatch):
    meanwhile(monkeypatch, lambda: erase_account(candidate.pk))
    load_session(candidate, [FIRST])
    rebuild_turns(candidate)
    assert not Turn.objects.exists()
    assert not Derivation.objects.exists()


def test_a_passage_removed_during_a_run_does_not_come_back(candidate, monkeypatch):
    def remove():
        with transaction.atomic():
            replace_passage(candidate.pk, "First.")
            rebuild_turns(candidate)

    meanwhile(monkeypatch, remove)
    load_session(candidate, [FIRST])
    assert texts(candidate) == ["One", "[removed at the candidate's request]"]


def test_two_workers_at_once(transactional_db, candidate, monkeypatch):
    monkeypatch.setattr(derive, "BATCH_EXCHANGES", 2)
    store_wires(candidate, synthetic_wires(4))

    def sweep():
        derive_waiting()
        connection.close()

    workers = [threading.Thread(target=sweep) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert list(candidate.turns.values_list("sequence", flat=True)) == list(range(1, 42))


def test_bad_exchanges_block_nothing(candidate, caplog, monkeypatch):
    not_json = wire([], "Hm.")
    not_json.request = b"\xff not JSON"
    store_wires(
        candidate, [wire([user("Damaged")], "Lost."), not_json, wire([user("a\0b\ud800")], "Ok.")]
    )
    Body.objects.filter(exchange=Exchange.objects.first(), direction="response").update(data=b"x")
    forget_handover(monkeypatch)
    derive_turns(candidate)

    unreadable = "This response could not be read in full. See the raw exchange."
    assert texts(candidate) == ["Damaged", unreadable, "Hm.", "a\ufffdb\ufffd", "Ok."]
    assert "DamagedBody" in caplog.text


def test_a_removed_passage_leaves_no_trace_and_ids_hold(candidate):
    secret = "moonlit-harbour"
    opening = user(f"<env_info>Working directory: /srv/{secret}</env_info>", f"See {secret}")
    edit = Call("edit", {"path": f"{secret}.py", "content": secret})
    before = load_session(candidate, [wire([opening], [f"About {secret}.", edit])])
    assert secret.encode() in bytes(Derivation.objects.get().state)

    with transaction.atomic():
        replace_passage(candidate.pk, secret)
        rebuild_turns(candidate)

    assert secret not in repr(rows(candidate))
    assert secret.encode() not in bytes(Derivation.objects.get().state)
    assert [row["id"] for row in rows(candidate)] == [turn.id for turn in before]


def test_new_rules_rebuild_old_sessions_and_ids_follow_their_text(candidate, monkeypatch):
    [prompt, answer] = load_session(candidate, [wire([user("<note>x</note>\nGo")], "Ok.")])[-2:]
    monkeypatch.setattr("assessments.coding_tools.parser.ToolParser.context_tags", ("note",))
    for module in (derive, saving):
        monkeypatch.setattr(module, "PARSER_VERSION", module.PARSER_VERSION + 1)

    derive_waiting()

    assert texts(candidate) == ["<note>x</note>", "Go", "Ok."]
    assert candidate.turns.get(kind="prompt").id == prompt.id
    assert candidate.turns.get(kind="answer").prompt_id == prompt.id
    assert candidate.turns.get(kind="answer").id == answer.id


def test_the_command_restores_turns_under_their_ids(candidate, other_candidate, capsys):
    synthetic_session(candidate, 20)
    before = rows(candidate)
    Turn.objects.all().delete()

    call_command("rebuild_turns", assessment="limiter")

    assert rows(candidate) == before
    assert capsys.readouterr().out == "Sessions rebuilt: 1. Turns: 21.\n"


@pytest.mark.parametrize("option", ["--assessment=none", f"--enrollment={'0' * 32}"])
def test_the_command_names_what_it_cannot_find(db, option):
    with pytest.raises(CommandError, match="There is no"):
        call_command("rebuild_turns", option)
