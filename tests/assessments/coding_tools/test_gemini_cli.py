import pytest

from tests.assessments.coding_tools.speakers import EDIT, GO, gemini
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Result, model, user


def test_gemini_cli_drops_a_refused_edit_from_its_history():
    said = [user("Hello"), model("Hi.")]
    turns = fold(
        gemini(said[:1], "Hi."), gemini([*said, GO], EDIT), gemini([*said, user("No")], "Ok.")
    )
    assert turns.each("edit", "applied", "signal") == [(False, "refusal")]
    assert turns.each("prompt", "signal")[-1] == ("correction",)


def test_gemini_cli_in_a_second_terminal_refuses_nothing():
    done = [GO, model(EDIT), user(Result("Successfully modified file"))]
    turns = fold(gemini([GO], EDIT), gemini([user("Other")], "Hi."), gemini(done, "Done."))
    assert turns.each("edit", "applied", "signal") == [(True, "")]


@pytest.mark.parametrize("checked", [True, False])
def test_please_continue_is_the_tools_only_after_it_asked_who_speaks_next(checked):
    check = gemini([GO, model("Next"), user("Determine who should logically speak next")], "{}")
    check.path = check.path.replace("streamG", "g")
    nudged = gemini([GO, model("Next"), user("Please continue.")], "Done.")
    turns = fold(gemini([GO], "Next"), *[check] * checked, nudged)
    assert turns.texts("prompt") == ["Go", *["Please continue."] * (not checked)]
