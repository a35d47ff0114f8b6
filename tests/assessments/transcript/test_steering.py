"""Which prompts count as corrections."""

from dataclasses import replace

import pytest

from assessments.transcript.drafts import AFTER_ERROR
from tests.assessments.coding_tools.speakers import GO, TEST, claude
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Result, model, user, wire


def signal_of(typed, answer="Done."):
    turns = fold(claude([GO], answer), claude([GO, model(answer), user(typed)], "Ok."))
    return turns.of("prompt")[1].signal


@pytest.mark.parametrize(
    "typed",
    [
        "No, that's wrong: refunds round down",
        "no thats not what I meant",
        "That’s not right.",
        "Wait, you broke the parser",
        "Revert that and use a heap",
        "No, keep the old name",
        "It still doesn't work",
    ],
)
def test_an_objection_between_turns_is_a_correction(typed):
    assert signal_of(typed) == "correction"


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("No, use SQLite", "Shall I use PostgreSQL?"),
        ("No tests yet. Add some", "Done."),
        ("No, that's all for now", "Done."),
        ("Wrong passwords should lock the account", "Done."),
        ("No, looks good to me", "Let me know if anything should change."),
        ("Nope, all good thanks", "Tell me if I missed anything."),
        ("No, go ahead please", "Let me know if you want changes."),
        ("No, nothing else", "Let me know if you need more."),
        ("That was wrong of me, sorry", "Done."),
        ("You missed nothing, thanks", "Done."),
        ("Undo support comes next", "Done."),
        ("Now say what is wrong with it", "Done."),
    ],
)
def test_other_prompts_are_not(typed, answer):
    assert signal_of(typed, answer) == ""


def test_a_first_prompt_corrects_nothing():
    assert fold(claude([user("This is wrong: 1 + 1 = 3")], "Ok.")).of("prompt")[0].signal == ""


@pytest.mark.parametrize("status", [429, 500, 529])
@pytest.mark.parametrize("typed", ["continue", "Go", "Now the docs"])
def test_a_prompt_after_a_failed_call_neither_corrects_nor_repeats(status, typed):
    ran = [GO, model(TEST), user(Result("1 passed"))]
    failed = replace(claude(ran), status=status)
    turns = fold(claude([GO], TEST), failed, claude([*ran, user(typed)], "Ok."))
    assert turns.each("prompt", "text", "signal", "label")[1] == (typed, "", AFTER_ERROR)


def test_going_on_after_an_interruption_corrects_nothing():
    stopped = [GO, model("Hm"), user("[Request interrupted by user]", "Continue.")]
    assert fold(claude([GO], "Hm"), claude(stopped, "Ok.")).of("prompt")[1].signal == ""


def test_the_set_up_scripts_check_is_no_prompt():
    turns = fold(wire([user("Reply with OK.")], "OK", headers={"user-agent": "hermes-setup"}))
    assert turns.story == [("side_call", "OK")]
