from tests.assessments.coding_tools.speakers import speaking_as
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import user


def test_cursor_wraps_the_prompt():
    cursor = speaking_as("Cursor/1.0", "responses")
    sent = "Open files: a.py\n<rules>\nBe kind\n</rules>\n<user_query>\nGo\n</user_query>"
    assert fold(cursor([user(sent)], "Ok.")).texts("prompt") == ["Go"]
