import pytest

from tests.assessments.coding_tools.speakers import GO, opencode
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, user


def test_opencode_compaction_and_shell_commands():
    shell = Call("bash", {"command": "pytest"})
    history = [
        *(user("What did we do so far?"), model("Summary.")),
        *(
            user("The following tool was executed by the user"),
            model(shell),
            user(Result("1 passed")),
        ),
        user('"Say \\"hi\\" now"'),
    ]
    turns = fold(opencode(history, "Hi."), opencode([*history, model("Hi."), GO], "Ok."))
    assert turns.texts("local_command", "prompt", "command") == [
        "/compact",
        "!pytest",
        'Say "hi" now',
        "Go",
    ]
    assert turns.each("local_command", "passed") == [(None,), (True,)]


@pytest.mark.parametrize(
    ("parts", "typed"),
    [
        (["Go", "Called the Read tool with the following input: {}", "x = 1"], ["Go"]),
        (["The plan at a.md has been approved, you can now edit files. Execute the plan"], []),
        (["The user made the following comment regarding line 3 of a.py: Why?"], ["Why?"]),
    ],
)
def test_attachments_approvals_and_comments(parts, typed):
    assert fold(opencode([user(*parts)], "Ok.")).texts("prompt") == typed
