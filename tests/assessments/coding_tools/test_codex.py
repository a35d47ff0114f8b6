import json

import pytest

from tests.assessments.coding_tools.speakers import (
    GO,
    SCRIPT,
    after,
    codex,
    codex_call,
)
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, user


@pytest.mark.parametrize(
    ("status", "output", "applied", "passed"),
    [
        ("completed", '{"exit_code": 0, "output": "1 passed in 0.1s"}', [True] * 3, True),
        ("completed", '{"exit_code": 2, "output": "crash"}', [True, True, True], None),
        ("completed", '{}\n{}\n{"exit_code": 1, "output": "1 failed"}', [True, True, True], False),
        (
            "failed",
            "Script error:\napply_patch verification failed: in /p/b.py",
            [True, False, False],
            None,
        ),
        ("failed", "Script error:\nSyntaxError: no", [False, False, False], None),
        ("failed", "Script error:\npatch rejected by user", [False, False, False], None),
        ("failed", "Script error:\nTypeError: no", [None, None, None], None),
    ],
)
def test_codex_script_outcomes(status, output, applied, passed):
    turns = after(
        codex, SCRIPT, Result(f"Script {status}\nWall time 1 seconds\nOutput:\n\n{output}")
    )
    assert [turn.applied for turn in turns.of("edit", "command")] == applied
    assert turns.each("command", "passed") == [(passed,)]


@pytest.mark.parametrize(
    ("running", "poll"),
    [
        (
            "Process running with session ID 41\nOutput:\n",
            Call("write_stdin", {"session_id": 41}, "c2"),
        ),
        (
            '{"session_id":41,"output":""}',
            Call("exec", "tools.write_stdin({session_id: 41})", "c2"),
        ),
        ("Script running with cell ID 7\nOutput:\n", Call("wait", {"cell_id": "7"}, "c2")),
    ],
)
def test_codex_tests_that_report_later(running, poll):
    run = Call("exec_command", {"cmd": "pytest"})
    begun = [GO, model(run), user(Result(running))]
    wires = [codex([GO], run), codex(begun, poll)]
    assert fold(*wires).each("command", "passed") == [(None,)]
    wires.append(codex([*begun, model(poll), user(Result("2 failed", "c2"))], "Hm."))
    assert fold(*wires).each("command", "passed", "label") == [(False, "2 failed")]


def test_codex_labels_its_own_calls():
    turns = fold(
        codex_call({"thread_source": "thread_title"}, [user("Name it")]),
        codex_call({"request_kind": "compaction", "compaction": {"trigger": "auto"}}, [GO]),
        codex_call(
            {"thread_source": "subagent"}, [user("the sums")], **{"x-openai-subagent": "review"}
        ),
        codex_call({"thread_source": "memory"}, [user("Remember")]),
        codex_call({"thread_source": "side_chat", "turn_trigger": "user"}, [user("Aside")]),
    )
    labels = [turn.label for turn in turns.of("side_call")]
    assert labels == ["Title", "Compaction", "Sub-agent", "Housekeeping"]
    assert turns.texts("local_command", "prompt") == ["/review the sums", "Aside"]


def patch(*names):
    files = "".join(f"*** Update File: {name}\n-x\n+y\n" for name in names)
    return (
        f"await tools.apply_patch({json.dumps(f'*** Begin Patch{chr(10)}{files}*** End Patch')});"
    )


@pytest.mark.parametrize(
    ("script", "ending", "applied"),
    [
        (patch("a.py", "data.py"), "failed", [False, False]),
        (patch("a.py", "data.py"), "completed", [False, False]),
        (patch("a.py") + patch("b.py", "data.py"), "failed", [True, False, False]),
        (patch("data.py") + patch("data.py"), "failed", [None, False]),
    ],
)
def test_a_patch_that_fails_changes_none_of_its_files(script, ending, applied):
    error = "apply_patch verification failed: Failed to find expected lines in /p/data.py:\nx"
    marked = f"Script error:\n{error}" if ending == "failed" else error
    turns = after(codex, Call("exec", script), Result(f"Script {ending}\nOutput:\n{marked}"))
    assert [turn.applied for turn in turns.of("edit")] == applied


@pytest.mark.parametrize(
    ("sent", "prompts"),
    [
        ("# Files mentioned by the user:\n\n## a.py: /p\n\n## My request for Codex:\nFix", ["Fix"]),
        ("# Selected text:\n\nx = 1\n\n## My request:\nFix", ["Fix"]),
        ("# Notes\n\nMine", ["# Notes\n\nMine"]),
        ("PLEASE IMPLEMENT THIS PLAN:\n# Refunds", []),
        ("# Context from my IDE setup:\n## My request for Codex:\nPLEASE IMPLEMENT THIS PLAN:", []),
        ("A previous agent produced the plan below to accomplish the task.\n\n# Refunds", []),
        ("Implement the plan.", []),
        (
            '<send_user_message_question_reply>[{"answer": "Pence"}]'
            "</send_user_message_question_reply>",
            ["Pence"],
        ),
    ],
)
def test_what_the_editor_and_plan_mode_send(sent, prompts):
    plan = "<proposed_plan># Refunds</proposed_plan>"
    turns = fold(codex([GO], plan), codex([GO, model(plan), user(sent)], "Ok."))
    assert turns.texts("prompt") == ["Go", *prompts]
    assert len(turns.of("local_command")) == (not prompts)
