"""Each tool's habits, in conversations made up for the purpose."""

import json
from dataclasses import replace
from functools import partial

import pytest

from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, system, user, wire


def speaking_as(agent, protocol, **headers):
    return partial(wire, protocol=protocol, headers={"user-agent": agent} | headers)


claude = speaking_as("claude-cli/2.1", "messages", **{"x-claude-code-session-id": "s"})
codex = speaking_as("codex-tui/0.1", "responses", **{"session-id": "s"})
gemini = speaking_as("GeminiCLI/0.7", "gemini")
opencode = speaking_as("opencode/1.1", "chat", **{"x-session-id": "s"})
cline = speaking_as("Cline/3", "chat")
continue_ = speaking_as("Continue/1", "chat")

GO = user("Go")
EDIT = Call("Edit", {"file_path": "/srv/p/a.py", "old_string": "x", "new_string": "y"})
TEST = Call("Bash", {"command": "pytest"})
MID_TURN = "The user sent a new message while you were working:\n{}\n\nThis is how Claude Code …"
PATCH = json.dumps("*** Begin Patch\n*** Update File: NAME\n-x\n+y\n*** End Patch")
SCRIPT = Call(
    "exec",
    "".join(f"await tools.apply_patch({PATCH.replace('NAME', name)});" for name in ("a.py", "b.py"))
    + "text(await tools.exec_command({cmd: 'pytest'}))",
)


def after(say, call, *parts):
    """The model makes a call, and the tool sends these parts back."""
    return fold(say([GO], call), say([GO, model(call), user(*parts)], "Noted."))


def codex_call(metadata, messages, reply="Side.", **headers):
    headers |= {"user-agent": "codex-tui/0.1", "x-codex-turn-metadata": json.dumps(metadata)}
    return wire(messages, reply, protocol="responses", headers=headers)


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


def test_gemini_cli_drops_a_refused_edit_from_its_history():
    said = [user("Hello"), model("Hi.")]
    turns = fold(
        gemini(said[:1], "Hi."), gemini([*said, GO], EDIT), gemini([*said, user("No")], "Ok.")
    )
    assert turns.each("edit", "applied", "signal") == [(False, "refusal")]
    assert turns.each("prompt", "signal")[-1] == ("correction",)


def test_gemini_cli_in_a_second_terminal_refuses_nothing():
    done = [GO, model(EDIT), user(Result("Successfully modified file"))]
    turns = fold(gemini([GO], EDIT), gemini([user("Other")], "Hi."), gemini(done, "Done."))
    assert turns.each("edit", "applied", "signal") == [(True, "")]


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


def test_cursor_wraps_the_prompt():
    cursor = speaking_as("Cursor/1.0", "responses")
    sent = "Open files: a.py\n<rules>\nBe kind\n</rules>\n<user_query>\nGo\n</user_query>"
    assert fold(cursor([user(sent)], "Ok.")).texts("prompt") == ["Go"]
