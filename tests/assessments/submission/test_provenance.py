"""From a recorded session and a submitted diff to the matched lines of the staff API."""

import pytest

from assessments.submission.provenance import trace, turns_in_submission
from assessments.submission.submit import submit
from tests.assessments.coding_tools.speakers import GO, claude, speaking_as
from tests.support.dialogues import Call, Result, model, user
from tests.support.sessions import load_session

OLD = "    total = sum(price for price, count in items)"
NEW = "    total = sum(price * count for price, count in items)"
EDIT = {"file_path": "a.py", "old_string": OLD, "new_string": NEW}


def work(*steps, say=claude):
    """Each step is a tool's name, its arguments and its result."""
    history, wires = [GO], []
    for number, (name, arguments, said) in enumerate(steps):
        call = Call(name, arguments, f"{id(say)}-{number}")
        wires.append(say(history, call))
        failed = said.startswith("<tool_use_error>")
        history = [*history, model(call), user(Result(said, call.id, is_error=failed))]
    return [*wires, say(history, "Done.")]


def traced(candidate, wires, *added):
    load_session(candidate, wires)
    lines = "".join(f"+{line}\n" for line in added)
    diff = f"--- a/a.py\n+++ b/a.py\n@@ -1 +1,{len(added)} @@\n-{OLD}\n{lines}"
    (file,) = trace(submit(candidate, diff.encode(), {}))
    return file


@pytest.mark.parametrize(
    "steps",
    [
        [("Edit", EDIT, "<tool_use_error>Not read yet"), ("Edit", EDIT, "Updated successfully")],
        [("Edit", EDIT | {"old_string": "(price for", "new_string": "(price * count for"}, "Done")],
        [("Bash", {"command": "sed -i 's/(price for/(price * count for/' a.py"}, "")],
        [("Bash", {"command": f"echo '{NEW}' >> a.py"}, "")],
    ],
)
def test_a_line_links_to_the_step_that_put_it_there(candidate, steps):
    file = traced(candidate, work(*steps, ("Read", {}, f"1→{NEW}")), NEW)
    last = candidate.turns.filter(applied=True).last()
    assert (file.matched, file.origins[1].turn_id) == (1, str(last.pk))
    assert turns_in_submission(candidate) == {last.pk}


def test_a_script_that_the_model_wrote_and_ran(candidate):
    script = f'open("a.py", "a").write("{NEW}\\n")'
    wires = work(
        ("Write", {"file_path": "/tmp/fix.py", "content": script}, "File created successfully"),
        ("Bash", {"command": "python /tmp/fix.py"}, ""),
    )
    file = traced(candidate, wires, NEW)
    assert file.origins[1].turn_id == str(candidate.turns.get(kind="command").pk)


def test_a_wrapped_line(candidate):
    wrapped = ["    total = sum(", "        price * count for price, count in items", "    )"]
    assert traced(candidate, work(("Edit", EDIT, "Done")), *wrapped).matched == 2


def test_what_a_sub_agent_read_and_wrote_again_is_not_the_models(candidate):
    agent = speaking_as("claude-cli/2.1", "messages", **{"x-claude-code-agent-id": "a"})
    rewrite = ("Write", {"file_path": "a.py", "content": NEW}, "Done")
    file = traced(candidate, work(("Read", {}, f"1→{NEW}"), rewrite, say=agent), NEW)
    assert dict(file.verdicts) == {"shown": 1}


def test_a_line_that_the_model_only_searched_for(candidate):
    wires = work(("Bash", {"command": f"grep -c '{NEW}' a.py"}, "1"))
    assert dict(traced(candidate, wires, NEW).verdicts) == {"unseen": 1}


def test_an_edit_of_which_only_imports_survive_is_not_in_the_submission(candidate):
    imports = ["from pathlib import Path", "from decimal import Decimal"]
    content = "\n".join([*imports, *(f"rate_{n} = Decimal({n}) / 100" for n in range(6))])
    traced(candidate, work(("Write", {"file_path": "a.py", "content": content}, "Done")), *imports)
    assert turns_in_submission(candidate) == set()
