import pytest

from tests.assessments.coding_tools.speakers import GO, continue_
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, system, user, wire


def test_continue_compaction_and_shell_commands():
    history = [
        *(model("Summary."), system("Chat history compacted successfully.")),
        *(model(Call("Bash", {"command": "ls"}, "shell-1")), user(Result("a.py", "shell-1")), GO),
    ]
    turns = fold(continue_(history, "Ok."))
    assert turns.texts("local_command", "prompt", "command", "answer") == [
        "/compact",
        "!ls",
        "Go",
        "Ok.",
    ]
    assert not fold(continue_([model("Summary."), user("continue")], "Ok.")).of("prompt")


EDITOR = system("<important_rules>\n  You are in agent mode.\n</important_rules>")


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("```src/a.py\nx = 1\n```\nFix a.py", "Fix a.py"),
        ("```README.md\n```sh\nmake\n```\n```\nShorten it", "Shorten it"),
        ("This is the currently open file:\n\n```a.py\nx = 1\n```\nWhy?", "Why?"),
        ("Explain\n\n```py src/a.py (1-2)\nx = 1\n```\n", "Explain"),
        ("Current terminal contents:\n\n$ make\nError 2\nWhy Terminal", "Why Terminal"),
        ("Like this:\n```python\nx = 1\n```", "Like this:\n```python\nx = 1\n```"),
    ],
)
def test_attachments_in_the_editor_are_not_typed(sent, typed):
    assert fold(wire([EDITOR, user(sent)], "Ok.")).texts("prompt") == [typed]


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("Given the following... please reply with a title for the chat\nFix it", []),
        ("ORIGINAL CODE:\n```\nx\n```\n\nSUGGESTED EDIT:", []),
        (
            "The user has requested a section of code in a file to be rewritten.\n\n"
            'The user\'s request is: "Use pence"\n\nDO NOT output any natural language',
            ["Use pence"],
        ),
    ],
)
def test_the_editors_own_requests(sent, typed):
    assert fold(wire([user(sent)], "Ok.", tools=())).texts("prompt") == typed


@pytest.mark.parametrize(
    ("result", "applied", "signal"),
    [
        ("File created successfuly", True, ""),
        ("The user cancelled this tool call.", False, "refusal"),
        ("No tool output", None, ""),
    ],
)
def test_edits_in_the_editor(result, applied, signal):
    call = Call("create_new_file", {"filepath": "a.py", "contents": "x = 1"})
    turns = fold(
        wire([EDITOR, GO], call), wire([EDITOR, GO, model(call), user(Result(result))], "Ok.")
    )
    assert turns.each("edit", "applied", "signal") == [(applied, signal)]
