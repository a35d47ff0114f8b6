from functools import partial

import pytest

from assessments.transcript.drafts import OUTSIDE_CHANGE
from tests.assessments.coding_tools.speakers import after, cline
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, user


def test_cline_ends_with_a_call():
    done = Call("submit_and_exit", {"summary": "All done."})
    turns = after(cline, done, Result("Submitted"), '<user_input mode="act">More</user_input>')
    assert turns.each("answer", "text", "interim")[0] == ("All done.", False)
    assert turns.each("prompt", "text", "signal")[1] == ("More", "")


def test_cline_in_an_editor_writes_calls_as_tags():
    say = partial(cline, tools=())
    write = "<write_to_file>\n<path>a.py</path>\n<content>\nx = 1\n</content>\n</write_to_file>"
    run = "<execute_command>\n<command>pytest</command>\n</execute_command>"
    details = "<environment_details>\nopen tabs\n</environment_details>"
    asked = [user("<task>\nGo\n</task>", details)]
    wrote = [
        *asked,
        model(write),
        user("[write_to_file for 'a.py'] Result:", "Saved successfully", details),
    ]
    ran = [*wrote, model(run), user("[execute_command for 'pytest'] Result:", "1 failed", details)]
    turns = fold(say(asked, write), say(wrote, run), say(ran, "Hm."))
    assert turns.texts("prompt") == ["Go"]
    assert turns.each("edit", "path", "text", "applied") == [("a.py", "+x = 1", True)]
    assert turns.each("command", "text", "passed") == [("pytest", False)]


DETAILS = (
    "<environment_details>\n# Current Working Directory (/srv/p) Files\n</environment_details>"
)
TASK = user("<task>\nGo\n</task>", "\n# task_progress RECOMMENDED\n\nKeep a list.", DETAILS)
WRITE = Call("write_to_file", {"absolutePath": "/srv/p/a.py", "content": "x = 1\n"})
DONE = Call("attempt_completion", {"result": "Done."})
ASK = Call("ask_followup_question", {"question": "Which?", "options": '["Pence", "Pounds"]'})
PLAN = Call("plan_mode_respond", {"response": "First, read."})
WROTE = "[write_to_file for '/srv/p/a.py'] Result:\n"
FEEDBACK = "The user provided the following feedback:\n<feedback>\nUse pence\n</feedback>"


def in_editor(native, call, result, *before):
    """One call and its result, as a call of the protocol or written as tags."""
    if native:
        say, said, told = cline, call, user(Result(result), *before, DETAILS)
    else:
        given = "".join(f"<{name}>{value}</{name}>\n" for name, value in call.arguments.items())
        say, said = partial(cline, tools=()), f"<{call.name}>\n{given}</{call.name}>"
        told = user(*before, result, DETAILS)
    return fold(say([TASK], said), say([TASK, model(said), told], "Noted."))


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("result", "before", "applied", "typed"),
    [
        ("The content was successfully saved to a.py.\n\n<feedback>x</feedback>", [], True, []),
        ("The user made the following updates to your content:\n\n-x", [], True, []),
        ("The tool execution failed with the following error:\n<error>", [], False, []),
        ("The user denied this operation.", [FEEDBACK], False, [("Use pence", "correction")]),
    ],
)
def test_edits_in_the_editor(native, result, before, applied, typed):
    turns = in_editor(native, WRITE, WROTE + result, *before)
    assert turns.each("edit", "path", "applied") == [("a.py", applied)]
    assert turns.each("prompt", "text", "signal") == [("Go", ""), *typed]


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("call", "result", "typed"),
    [
        (
            DONE,
            "] Result: Done\nThe user has provided feedback.\n<feedback>\nMore\n</feedback>",
            ["More"],
        ),
        (
            DONE,
            "] Result:\n<feedback>\nSee 'a.py' (see below for file content)\n</feedback>",
            ["See @a.py"],
        ),
        (ASK, " for 'Which?'] Result:\n<answer>\nBoth\n</answer>", ["Both"]),
        (ASK, " for 'Which?'] Result:\n<answer>\nPence\n</answer>", []),
        (PLAN, "] Result:\n<user_message>\nMore\n</user_message>", ["More"]),
        (PLAN, "] Result:\n[The user has switched to ACT MODE, so you may now proceed.]", []),
    ],
)
def test_what_is_typed_in_the_editor(native, call, result, typed):
    turns = in_editor(native, call, f"[{call.name}{result}")
    assert turns.each("prompt", "text", "signal") == [(text, "") for text in ["Go", *typed]]


@pytest.mark.parametrize("native", [True, False])
def test_a_command_with_quotes_gets_its_result(native):
    line = "pytest -k 'not slow'"
    result = f"[execute_command for '{line}'] Result:\nCommand executed.\nOutput:\n2 passed in 0.1s"
    turns = in_editor(native, Call("execute_command", {"command": line}), result)
    assert turns.each("command", "passed") == [(True,)]


@pytest.mark.parametrize(
    "parts",
    [
        [
            "[TASK RESUMPTION] It was interrupted.",
            "New instructions:\n<user_message>\nMore\n</user_message>",
        ],
        ["[TASK RESUMPTION] It was interrupted.\n\nNew:\n<user_message>\nMore\n</user_message>"],
        ["A reminder that a later release words otherwise.", "<feedback>\nMore\n</feedback>"],
        [
            '<user_input mode="act">[TASK RESUMPTION] Go on.</user_input>',
            "<user_input>More</user_input>",
        ],
    ],
)
def test_a_resumed_task(parts):
    turns = fold(cline([TASK], "Hm."), cline([TASK, model("Hm."), user(*parts, DETAILS)], "Ok."))
    assert turns.texts("prompt") == ["Go", "More"]


def test_a_task_that_the_model_wrote_is_no_prompt():
    handover = Call("new_task", {"context": "1. Current work: refunds"})
    turns = fold(
        cline([TASK], handover), cline([user("<task>\n1. Current work: refunds\n</task>")], "Ok.")
    )
    assert turns.texts("prompt") == ["Go"]


def test_files_that_changed_in_the_editor():
    changed = (
        "<environment_details>\n# Recently Modified Files\nThese files have been modified since "
        "you last accessed them:\na.py\nsrc/b.py\n\n# Current Time\nNoon\n</environment_details>"
    )
    turns = fold(cline([user("<task>Go</task>", changed)], "Ok."))
    assert [turn.path for turn in turns if turn.label == OUTSIDE_CHANGE] == ["a.py", "src/b.py"]
