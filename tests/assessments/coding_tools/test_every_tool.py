from dataclasses import replace

import pytest

from tests.assessments.coding_tools.speakers import (
    EDIT,
    GO,
    TEST,
    after,
    claude,
    cline,
    codex,
    continue_,
    gemini,
    opencode,
)
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, user


@pytest.mark.parametrize("say", [claude, codex, gemini, opencode, cline, continue_])
@pytest.mark.parametrize(
    "typed",
    [
        "Parse this:\n<test_data>\n1\n</test_data>\nthen stop",
        "What is a <system-reminder> tag?",
        "System: Ubuntu. Why does it fail?",
        "Write a title for this conversation view",
    ],
)
def test_typed_text_that_looks_like_a_tools_stays_a_prompt(say, typed):
    assert fold(say([user(typed)], "Ok.")).texts("prompt") == [typed]


@pytest.mark.parametrize(
    ("say", "added"),
    [
        (claude, "<system-reminder>\nNote\n</system-reminder>"),
        (claude, "<task-notification>done</task-notification>"),
        (claude, "[Your previous response had no visible output. Go on.]"),
        (codex, "# AGENTS.md instructions for /p"),
        (codex, "<user_action>\n<action>review</action>\n</user_action>\n"),
        (codex, "Side conversation boundary.\n\nMore."),
        (gemini, "<session_context>\nHello\n</session_context>"),
        (gemini, "System: Potential loop detected. Step back."),
        (opencode, "<system-reminder>\nPlan mode\n</system-reminder>"),
        (opencode, "Called the Read tool with the following input: {}"),
        (cline, "[SYSTEM] This run is not complete."),
        (continue_, '<context name="a.py">\nx\n</context>'),
    ],
)
def test_what_a_tool_adds_is_context(say, added):
    turns = fold(say([user(added, "Go")], "Ok."))
    assert (turns.texts("context"), turns.texts("prompt")) == ([added.strip()], ["Go"])


@pytest.mark.parametrize(
    ("say", "parts", "command"),
    [
        (
            claude,
            [
                "<command-message>fix</command-message><command-name>/fix</command-name>"
                "<command-args>a.py</command-args>",
                "Fix the file a.py",
            ],
            "/fix a.py",
        ),
        (claude, ["<bash-input>ls</bash-input>", "<bash-stdout>a.py</bash-stdout>"], "!ls"),
        (codex, ["<user_shell_command><command>ls</command></user_shell_command>"], "!ls"),
        (codex, ["Generate a file named AGENTS.md that serves as a guide."], "/init"),
        (gemini, ["\nYou are an AI agent that brings the power of it."], "/init"),
        (
            gemini,
            [
                "I ran the following shell command:\n```sh\necho \\`id\\`\n```\n\n"
                "This produced the following result:\n```\n0\n```"
            ],
            "!echo `id`",
        ),
        (opencode, ["Create or update `AGENTS.md` for this repository.\nMore."], "/init"),
    ],
)
def test_typed_commands_are_not_prompts(say, parts, command):
    assert fold(say([user(*parts)], "Ok.")).texts("local_command", "prompt") == [command]


@pytest.mark.parametrize(
    ("say", "parts"),
    [
        (
            claude,
            [
                Result(
                    "The user doesn't want to proceed. So the user said:\nUse a set", is_error=True
                ),
                "[Tool call refused by user] Use a set",
            ],
        ),
        (
            claude,
            [
                Result("The user doesn't want to proceed.", is_error=True),
                "[Request interrupted by user for tool use]\n",
                "Use a set",
            ],
        ),
        (
            codex,
            [Result("aborted by user after 3.0s"), "<turn_aborted>x</turn_aborted>", "Use a set"],
        ),
        (opencode, [Result("The user rejected permission with the following feedback: Use a set")]),
        (gemini, [Result("[Operation Cancelled] Reason: User denied execution."), "Use a set"]),
        (cline, [Result("The user denied this operation:\n<feedback>\nUse a set\n</feedback>")]),
        (continue_, [Result("Permission denied by user"), "Use a set"]),
    ],
)
def test_a_refused_edit_and_its_reason(say, parts):
    turns = after(say, EDIT, *parts)
    assert turns.each("edit", "applied", "signal") == [(False, "refusal")]
    assert turns.each("prompt", "text", "signal")[1:] == [("Use a set", "correction")]
    assert not any(turn.signal == "interruption" for turn in turns)


@pytest.mark.parametrize(
    ("say", "result"),
    [
        (
            claude,
            Result(
                "The user doesn't want to proceed. This call was stopped while running.",
                is_error=True,
            ),
        ),
        (codex, Result("aborted by user after 1.8s")),
        (
            gemini,
            Result("[Operation Cancelled] Reason: Operation cancelled by user", is_error=True),
        ),
        (
            opencode,
            Result("2 passed\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>"),
        ),
    ],
)
def test_a_command_that_was_stopped(say, result):
    assert after(say, TEST, result).each("command", "signal", "passed") == [("interruption", None)]


@pytest.mark.parametrize("kept", [[], ["<bash-input>ls</bash-input>"]])
def test_what_came_just_before_a_compaction_is_told_once(kept):
    last = user(
        Result("1 failed"), "<bash-input>ls</bash-input>", "CRITICAL: Respond with TEXT ONLY."
    )
    turns = fold(
        claude([GO], TEST),
        claude([GO, model(TEST), last], "Summary."),
        claude([user("This session is being continued. Summary.", *kept, "On")], "Ok."),
    )
    assert [kind for kind, _ in turns.story] == [
        "prompt",
        "command",
        "tool_result",
        "local_command",
        "side_call",
        "prompt",
        "answer",
    ]
    assert turns.each("command", "passed") == [(False,)]


@pytest.mark.parametrize("second", ["Next", "On"])
def test_two_compactions_with_the_same_summary(second):
    compact = user("CRITICAL: Respond with TEXT ONLY.")
    summary = user("This session is being continued. Summary.")
    resumed = [summary, user(second)]
    turns = fold(
        claude([GO], "One."),
        claude([GO, model("One."), compact], "Summary."),
        claude([summary, user("On")], "Two."),
        claude([summary, user("On"), model("Two."), compact], "Summary."),
        replace(claude(resumed, ""), status=500),
        claude(resumed, "Three."),
        claude([*resumed, model("Three."), user("Last")], "Four."),
    )
    assert turns.texts("prompt") == ["Go", "On", second, "Last"]
    assert turns.texts("context").count("This session is being continued. Summary.") == 2
    assert not any(turn.signal or turn.unseen for turn in turns)


@pytest.mark.parametrize(
    ("say", "name", "result", "typed"),
    [
        (
            claude,
            "AskUserQuestion",
            'The user answered: "Which?"="A "deque", please". Read on.',
            ['A "deque", please'],
        ),
        (
            opencode,
            "question",
            'User has answered your questions: "Which?"="List, Set". You can.',
            [],
        ),
        (gemini, "ask_user", '{"answers": {"0": "A deque"}}', ["A deque"]),
        (
            codex,
            "request_user_input",
            '{"answers": {"q": {"answers": ["Set", "user_note: frozen"]}}}',
            ["frozen"],
        ),
    ],
)
def test_an_answer_to_the_models_question_is_a_prompt_if_typed(say, name, result, typed):
    question = {"question": "Which?", "options": [{"label": "List"}, {"label": "Set"}]}
    turns = after(say, Call(name, {"questions": [question]}), Result(result))
    assert turns.each("prompt", "text", "signal")[1:] == [(text, "") for text in typed]
