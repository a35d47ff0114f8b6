import pytest

from tests.assessments.coding_tools.speakers import (
    EDIT,
    GO,
    MID_TURN,
    TEST,
    after,
    claude,
    speaking_as,
)
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, system, user


@pytest.mark.parametrize(
    "parts",
    [
        [Result("ok"), MID_TURN.format("One\n\nmore"), MID_TURN.format("Two")],
        [Result("ok"), MID_TURN.format("One\n\nmore") + "\n" + MID_TURN.format("Two")],
        [
            Result(
                "ok\n"
                + "".join(
                    f"\n<system-reminder>\n{MID_TURN.format(text)}\n</system-reminder>"
                    for text in ("One\n\nmore", "Two")
                )
            )
        ],
    ],
)
def test_claude_code_messages_typed_mid_turn(parts):
    typed = after(claude, TEST, *parts).each("prompt", "text", "signal")[1:]
    assert typed == [("One\n\nmore", "correction"), ("Two", "correction")]


def test_claude_code_pasted_text_loses_its_wrapping():
    typed = '\n\n<pasted_content id="0a1b">\nThe brief\n</pasted_content id="0a1b">\n\nDo this'
    assert fold(claude([user(typed)], "Ok.")).texts("prompt") == ["The brief\nDo this"]


def test_claude_code_side_question_replaces_nothing():
    said = [GO, model("Done.")]
    aside = user(
        "<system-reminder>This is a side question from the user.</system-reminder>", "Why?"
    )
    turns = fold(
        claude([GO], "Done."), claude([*said, aside], "So."), claude([*said, user("On")], "Ok.")
    )
    assert turns.each("prompt", "label", "signal") == [("", ""), ("Side question", ""), ("", "")]


def test_claude_code_title_that_quotes_a_reminder():
    asked = user("<session>\nEarlier <system-reminder>x</system-reminder>\n</session>")
    assert fold(claude([asked], "Cart", tools=())).story == [("side_call", "Cart")]


def test_claude_code_skill_text_is_not_typed():
    turns = after(claude, Call("Skill", {"skill": "x"}), Result("Launching skill: x"), "Do x well.")
    assert turns.texts("prompt") == ["Go"]


def test_claude_code_paths_are_relative_to_the_project():
    turns = fold(
        claude([GO, system("# Environment\n - Primary working directory: /srv/p\n")], EDIT)
    )
    assert turns.each("edit", "path") == [("a.py",)]


def test_claude_code_refusal_inside_a_sub_agent_comes_out():
    inner = speaking_as("claude-cli/2.1", "messages", **{"x-claude-code-agent-id": "a"})
    refusal = Result("The user doesn't want to proceed.", is_error=True)
    turns = after(inner, EDIT, refusal, "[Tool call refused by user] Not that file")
    assert turns.each("prompt", "text", "signal") == [("Not that file", "correction")]
    assert turns.each("edit", "signal", "by_subagent") == [("refusal", True)]
