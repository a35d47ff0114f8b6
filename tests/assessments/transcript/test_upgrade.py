"""Sessions that earlier rules derived, and lists that show a prompt."""

from uuid import uuid4

from assessments.models.turn import Derivation, Turn
from assessments.transcript import derive
from assessments.transcript.derive import derive_waiting, rebuild_turns
from proxy.models import Exchange
from tests.assessments.coding_tools.speakers import GO, claude, cline
from tests.assessments.coding_tools.test_cline import DETAILS, TASK, WRITE, WROTE
from tests.support.dialogues import Result, model, user, wire
from tests.support.sessions import load_session, store_wires


def as_first_released():
    Exchange.objects.update(derived_version=1)
    Derivation.objects.update(parser_version=1, state=b"in an older form")
    Turn.objects.update(parser_version=1)


def as_read_then(turn, **fields):
    """The id that the turn had, which its place in the exchange no longer gives."""
    old_id = uuid4()
    Turn.objects.filter(pk=turn.pk).update(id=old_id, **fields)
    return old_id


def test_ids_follow_turns_that_are_now_read_otherwise(candidate):
    saved, resumed = "The content was successfully saved.", "[TASK RESUMPTION] Go on."
    told = [TASK, model(WRITE), user(Result(WROTE + saved), resumed, DETAILS)]
    load_session(candidate, [cline([TASK], WRITE), cline(told, "Ok.")])
    turns = candidate.turns
    ids = [
        as_read_then(turns.get(kind="edit"), kind="tool_call", text="{}", path="", applied=None),
        as_read_then(turns.get(kind="tool_result"), text=WROTE + saved),
        as_read_then(turns.get(text=resumed), kind="prompt"),
    ]
    as_first_released()

    derive_waiting()

    assert [turns.get(pk=old).kind for old in ids] == ["edit", "tool_result", "context"]
    assert turns.get(kind="tool_result").call_turn_id == ids[0]
    assert not Exchange.objects.filter(derived_version=1)


def test_a_turn_that_is_no_longer_made_keeps_a_place_and_none_of_its_text(candidate):
    prompt, answer = load_session(candidate, [wire([GO], "Ok.")])
    gone = Turn.objects.get(pk=prompt.pk)
    gone.pk, gone.text, gone.sequence = uuid4(), "A false prompt", 3
    gone.save(force_insert=True)
    as_first_released()

    derive_waiting()
    rebuild_turns(candidate)

    kept = list(candidate.turns.values_list("id", "kind", "sequence"))
    assert kept == [(prompt.id, "prompt", 1), (answer.id, "answer", 2), (gone.id, "context", 3)]
    assert not candidate.turns.filter(text=gone.text)


def test_a_live_session_does_not_wait_for_old_ones(candidate, other_candidate, monkeypatch):
    for enrollment in (candidate, other_candidate):
        load_session(enrollment, [wire([GO], "Ok.")])
    as_first_released()
    monkeypatch.setattr(derive, "MAX_UPGRADE_SECONDS", 0)

    derive_waiting()
    waiting = Derivation.objects.get(parser_version=1).enrollment
    store_wires(waiting, [wire([user("More")], "Fine.")])
    derive_waiting()

    assert waiting.turns.last().text == "Fine."
    assert not Derivation.objects.filter(parser_version=1)


def test_lists_of_exchanges_preview_only_what_was_typed(candidate):
    notice = "<task-notification>Done</task-notification>\nRead the output file"
    wires = [
        claude([GO], "Ok."),
        claude([GO, model("Ok."), user(notice)], "Read."),
        claude([GO, user("CRITICAL: Respond with TEXT ONLY")], "Summary"),
        cline([TASK], "Ok."),
    ]
    load_session(candidate, wires)
    assert list(Exchange.objects.values_list("preview", flat=True)) == ["Go", "Go", "", "Go"]
    candidate.summary.refresh_from_db()
    assert candidate.summary.average_prompt_length == 2
