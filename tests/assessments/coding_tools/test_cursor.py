from tests.assessments.coding_tools.speakers import speaking_as
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import user


def test_cursor_wraps_the_prompt():
    cursor = speaking_as("Cursor/1.0", "responses")
    sent = "Open files: a.py\n<rules>\nBe kind\n</rules>\n<user_query>\nGo\n</user_query>"
    assert fold(cursor([user(sent)], "Ok.")).texts("prompt") == ["Go"]


def test_cursor_builds_a_plan_with_words_of_its_own():
    build = (
        "<user_query>\nRefunds\n\nImplement the plan as specified, it is attached for your "
        "reference. Do NOT edit the plan file itself.\n</user_query>"
    )
    turns = fold(speaking_as("Cursor/1", "chat")([user("A new kind of note"), user(build)], "Ok."))
    assert turns.story == [("local_command", "Approved the plan"), ("answer", "Ok.")]
