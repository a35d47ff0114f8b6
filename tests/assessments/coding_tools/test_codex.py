import pytest

from tests.assessments.coding_tools.speakers import GO, SCRIPT, after, codex, codex_call
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, user


@pytest.mark.parametrize(
    ("status", "output", "applied", "passed"),
    [
        ("completed", '{"exit_code": 0, "output": ""}', [True, True, True], True),
        ("completed", '{"exit_code": 2, "output": "crash"}', [True, True, True], False),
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
