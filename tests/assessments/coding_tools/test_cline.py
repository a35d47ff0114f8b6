from functools import partial

from tests.assessments.coding_tools.speakers import after, cline
from tests.assessments.transcript.folding import fold
from tests.support.dialogues import Call, Result, model, user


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
