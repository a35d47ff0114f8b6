import pytest

from tests.assessments.transcript.folding import fold
from tests.support.dialogues import model, system, user, wire

CODER = "Act as an expert software developer."
STAGED = [
    *(user("An example"), model("An example's answer")),
    *(user("I switched to a new code base."), model("Ok.")),
    *(user("I have *added these files to the chat*"), model("Ok, I will edit those.")),
]
BLOCK = "{}\n```python\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n```\n"
CHANGE = BLOCK.format("a.py") + BLOCK.format("b.py") + "\n```bash\n# Check\npytest\nls\n```"


def aider(messages, reply="Noted.", role=CODER, staged=STAGED):
    return wire([system(role), *staged, *messages], reply, tools=())


def after_change(*messages):
    return fold(aider([user("Go")], CHANGE), aider([user("Go"), model(CHANGE), *messages]))


def test_edits_and_commands_come_from_the_reply():
    turns = after_change(
        *(user("I committed the changes with git hash 1a2b"), model("Ok.")),
        *(user("Output from pytest\n1 failed\n\nOutput from ls\na.py\n"), model("Ok")),
        user("Why?"),
    )
    assert turns.texts("prompt", "answer") == ["Go", CHANGE, "Why?", "Noted."]
    assert turns.each("edit", "path", "applied") == [("a.py", True), ("b.py", True)]
    assert turns.each("command", "text", "applied", "passed") == [
        ("pytest", True, False),
        ("ls", True, None),
    ]


def test_a_block_that_did_not_match():
    report = (
        "# 1 SEARCH/REPLACE block failed to match!\nin b.py\nThe other was applied successfully."
    )
    turns = after_change(user(report))
    assert turns.each("edit", "applied") == [(True,), (False,)]
    assert turns.texts("prompt") == ["Go"]


@pytest.mark.parametrize(("chat", "applied"), [("USER: Go\n", True), ("", None)])
def test_a_commit_shows_that_an_edit_held(chat, applied):
    writer = "You are an expert software engineer that generates concise messages"
    commit = aider([user(f"{chat}# Diffs:\n+++ b/a.py\n")], role=writer, staged=())
    turns = fold(aider([user("Go")], CHANGE), commit)
    assert turns.each("edit", "applied") == [(applied,), (None,)]
    assert turns.each("side_call", "label") == [("Commit message",)]


@pytest.mark.parametrize(
    "appended",
    [
        "# *SEARCH/REPLACE block* Rules:\nMore",
        "Reply in English.\n",
        "You are diligent and tireless!",
    ],
)
def test_a_reminder_appended_to_the_prompt(appended):
    turns = fold(
        aider([user(f"Go\n\n{appended}")]), aider([user("Go"), model("Noted."), user("On")])
    )
    assert turns.each("prompt", "text", "unseen") == [("Go", False), ("On", False)]


@pytest.mark.parametrize(
    "typed", ["Output from pytest is wrong\nwhy?", "Don't try and edit the tests"]
)
def test_a_person_may_begin_as_the_tool_does(typed):
    assert fold(aider([user(typed)])).texts("prompt") == [typed]


def test_a_system_prompt_with_words_in_front():
    turns = fold(aider([user("Go")], role=f"Formatting re-enabled. {CODER}", staged=STAGED[4:]))
    assert turns.texts("prompt", "answer") == ["Go", "Noted."]


def test_a_listing_is_an_edit_only_in_the_whole_file_format():
    listing = "a.py\n```\nx = 2\n```"
    rules = f"{CODER}\nTo suggest changes to a file you MUST return it."
    assert fold(aider([user("Go")], listing, rules)).each("edit", "path", "text") == [
        ("a.py", "+x = 2")
    ]
    assert not fold(aider([user("Go")], listing)).of("edit")


def test_advice_changes_nothing():
    turns = fold(aider([user("How?")], CHANGE, "Act as an expert code analyst."))
    assert not turns.of("edit", "command")


def test_a_failing_test_run_that_is_sent_twice():
    ran = user("I ran this command:\n\npytest\n\nAnd got this output:\n\n1 failed\n")
    turns = fold(aider([ran, model("Ok."), ran]))
    assert turns.each("local_command", "text", "passed") == [("/run pytest", False)]
    assert not turns.of("prompt")


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (
            "I've written your instructions in comments.\n\na.py:\n│x = 1\n█# Use pence AI!",
            ["# Use pence AI!"],
        ),
        ("a.py\n<<<<<<< SEARCH\nx\n^^^ Expected `=======`", []),
    ],
)
def test_watched_comments_and_complaints_about_the_format(sent, typed):
    turns = fold(wire([user(sent)], "Ok.", headers={"user-agent": "aider/1"}, tools=()))
    assert turns.texts("prompt") == typed
