"""The texts are those that Copilot CLI 1.0.102 sent, or holds."""

import pytest

from assessments.coding_tools.recognition import name_tool
from proxy.protocols.reading import read_request
from tests.assessments.coding_tools.speakers import speaking_as
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, system, user

copilot = speaking_as("OpenAI/JS 5.20.1", "chat")
NOW = "<current_datetime>2026-12-27T12:53:36.032+00:00</current_datetime>\n\n"
ASKED = [system("You are the GitHub Copilot CLI, a terminal assistant."), user(f"{NOW}Go")]
EDIT = Call("edit", {"path": "a.py", "old_str": "x", "new_str": "y"})


def test_it_is_named_by_its_system_prompt():
    sent = copilot(ASKED)
    assert name_tool(sent.headers, read_request("chat", sent.request)) == "Copilot CLI"


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (f"{NOW}[[PLAN]] More\n\n<system_reminder>\nTables\n</system_reminder>", ["More"]),
        (f"{NOW}<system_notification>\nAgent done\n</system_notification>", []),
        (f"{NOW}You have not yet marked the task as complete using the task_complete tool.", []),
    ],
)
def test_only_the_words_between_its_tags_are_typed(sent, typed):
    turns = fold(copilot(ASKED, "Ok."), copilot([*ASKED, model("Ok."), user(sent)], "Yes."))
    assert turns.texts("prompt") == ["Go", *typed]


@pytest.mark.parametrize(
    ("result", "applied", "typed"),
    [
        ("File /p/a.py updated with changes.", True, []),
        ("Modified 1 file(s): /p/a.py", True, []),
        ("No match found: old_str not found in /p/a.py; no changes made", False, []),
        ("The user rejected this tool call. User feedback: Use z", False, ["Use z"]),
    ],
)
def test_edits(result, applied, typed):
    turns = fold(copilot(ASKED, EDIT), copilot([*ASKED, model(EDIT), user(Result(result))], "Ok."))
    assert turns.each("edit", "applied") == [(applied,)]
    assert turns.texts("prompt") == ["Go", *typed]


def test_tests_that_report_later():
    run, read = Call("bash", {"command": "pytest"}), Call("read_bash", {"shellId": "0"}, "c2")
    started = [*ASKED, model(run), user(Result("<command started in background with shellId: 0>"))]
    ended = Result("1 failed in 0.1s\n<shellId: 0 completed with exit code 1>", "c2")
    told = [*started, model(read), user(ended)]
    turns = fold(copilot(ASKED, run), copilot(started, read), copilot(told, "Red."))
    assert turns.each("command", "outcome") == [("failed",)]


def test_a_sub_agent_is_known_by_its_task_or_by_its_header():
    task = Call("task", {"prompt": "Look around"})
    helper = system("You are an exploration agent.")
    labelled = speaking_as("OpenAI/JS", "chat", **{"x-interaction-type": "conversation-subagent"})
    turns = fold(
        copilot(ASKED, task),
        copilot([helper, user(f"{NOW}Look around")], "Seen."),
        labelled([helper, user("Review the diff")], "Fine."),
    )
    assert (turns.texts("prompt"), turns.texts("side_call")) == (["Go"], ["Seen.", "Fine."])
