import pytest

from assessments.transcript.drafts import OUTSIDE_CHANGE
from assessments.transcript.history import CHANGED_ON_DISK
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


PLAN = "Implement the following plan:\n\n# Refunds\n\n1. Add `refund()`"
PLAN_ENDING = "\n\nIf you need specific details from before exiting plan mode, read: /t.jsonl"


@pytest.mark.parametrize(
    ("sent", "prompts"),
    [
        (PLAN, []),
        (PLAN + PLAN_ENDING, []),
        (f"{PLAN}{PLAN_ENDING}\n\nUser feedback on this plan: Skip step 2", ["Skip step 2"]),
    ],
)
def test_an_approved_plan_is_the_models(sent, prompts):
    turns = fold(claude([user(sent)], EDIT))
    assert turns.texts("prompt") == prompts
    assert turns.each("local_command", "signal") == [("approval",)]
    assert turns.each("context", "label") == [("Approved plan",)]
    assert turns.of("edit")[0].prompt_id == turns.of("local_command", "prompt")[-1].id


@pytest.mark.parametrize(
    "typed",
    ["Implement the following plan: add refunds", "Implement the following plan:\n- Add it"],
)
def test_the_persons_own_plan_is_a_prompt(typed):
    assert fold(claude([user(typed)], "Ok.")).texts("prompt") == [typed]


def test_a_plan_approved_in_the_same_conversation():
    approved = Result("User has approved your plan. You can now start coding.")
    turns = after(claude, Call("ExitPlanMode", {"plan": "# Refunds"}), approved, "Keep it small")
    assert turns.each("local_command", "signal") == [("approval",)]
    assert turns.each("prompt", "text", "signal") == [("Go", ""), ("Keep it small", "")]


@pytest.mark.parametrize(
    "added",
    [
        "<task-notification>\n<task-id>b1</task-id>\n</task-notification>\nRead the output: /t",
        "A background agent completed a task:\n<task-notification>x</task-notification>\nSee /t",
        '<teammate-message teammate_id="a">Done</teammate-message>\n\nThis is not your user.',
        "[SCHEDULED TASK - AUTOMATED FIRING OF A CONFIGURED PROMPT]\nCheck the build",
        "SessionStart:startup hook success: branch main",
        "<new-diagnostics>One issue</new-diagnostics>",
    ],
)
def test_notifications_and_what_follows_them_are_not_prompts(added):
    assert fold(claude([user(added, "Go")], "Ok.")).texts("prompt") == ["Go"]


def test_a_prompt_that_the_model_scheduled_is_not_the_persons():
    timer = Call("CronCreate", {"prompt": "Check the build"})
    told = [GO, model(timer), user(Result("Scheduled"))]
    fired = [*told, model("Set."), user("Check the build")]
    turns = fold(claude([GO], timer), claude(told, "Set."), claude(fired, "Green."))
    assert turns.texts("prompt") == ["Go"]


NOTES = [
    "Note: /srv/p/a.py was modified, either by the user or by a linter. Changes:\n1\tx = 2",
    "Note: /srv/p/a.py changed on disk since you last read it. That's usually deliberate.",
]


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize("in_result", [True, False])
@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("pytest", OUTSIDE_CHANGE),
        ("sed -i s/1/2/ a.py", CHANGED_ON_DISK),
        ("black .", CHANGED_ON_DISK),
    ],
)
def test_a_file_that_changed_on_disk(note, in_result, command, label):
    note = f"<system-reminder>\n{note}\n</system-reminder>"
    parts = [Result(f"ok\n\n{note}")] if in_result else [Result("ok"), note]
    turns = after(claude, Call("Bash", {"command": command}), *parts)
    assert turns.each("context", "label", "path") == [(label, "/srv/p/a.py")]


def test_an_edit_that_the_person_changed_before_accepting():
    said = (
        "The file a.py has been updated.  The user modified your proposed changes before accepting"
    )
    turns = after(claude, EDIT, Result(said))
    assert turns.each("edit", "applied") == [(True,)]
    assert turns.each("context", "label", "path") == [(OUTSIDE_CHANGE, "/srv/p/a.py")]


def test_a_sub_agents_test_runs_count():
    agent = speaking_as("claude-cli/2.1", "messages", **{"x-claude-code-agent-id": "a"})
    ran = [user("Check it"), model(TEST), user(Result("1 failed in 0.1s", is_error=True))]
    turns = fold(claude([GO], "Asking."), agent(ran[:1], TEST), agent(ran, "It fails."))
    assert turns.each("command", "by_subagent", "outcome") == [(True, "failed")]
    assert turns.texts("prompt") == ["Go"]


@pytest.mark.parametrize(
    "look",
    [
        Call("TaskOutput", {"task_id": "b7"}, "c2"),
        Call("Read", {"file_path": "/tmp/claude/p/tasks/b7.output"}, "c2"),
        Call("Bash", {"command": "tail -3 /tmp/claude/p/tasks/b7.output"}, "c2"),
    ],
)
def test_tests_in_the_background_have_no_verdict_until_their_output_is_read(look):
    started = [GO, model(TEST), user(Result("Command running in background with ID: b7. Output"))]
    read = [*started, model(look), user(Result("===== 3 passed in 0.2s =====", "c2"))]
    wires = [claude([GO], TEST), claude(started, look), claude(read, "Green.")]
    assert fold(*wires[:2]).of("command")[0].passed is None
    assert [turn.outcome for turn in fold(*wires) if turn.is_test] == ["passed"]


@pytest.mark.parametrize(
    ("result", "applied"),
    [
        (Result(""), True),
        (Result("Exit code 1\nbash: src/a.py: No such file or directory", is_error=True), False),
        (Result("bash: line 1: src/a.py: Permission denied\n1 passed in 0.1s"), False),
        (Result("Exit code 1\n1 failed in 0.1s", is_error=True), True),
        (Result("Exit code 2\nsomething else", is_error=True), None),
        (Result("[Tool result missing due to internal error]", is_error=True), None),
    ],
)
def test_a_here_document_is_applied_only_if_the_recording_says_so(result, applied):
    call = Call("Bash", {"command": "cat > src/a.py <<EOF\nx = 1\nEOF\npytest"})
    assert after(claude, call, result).each("edit", "applied") == [(applied,)]
