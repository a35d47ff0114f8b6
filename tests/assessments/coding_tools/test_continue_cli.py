from tests.assessments.coding_tools.speakers import GO, continue_
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, system, user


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
