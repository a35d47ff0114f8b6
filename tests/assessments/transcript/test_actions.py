"""What a call proposes, and what its result says."""

import pytest

from assessments.transcript.actions import Command, call_actions
from assessments.transcript.edits import Edit, replacement
from assessments.transcript.outcomes import edit_applied, is_refusal, read_outputs
from assessments.transcript.paths import project_path, stated_root

SWAP = [Edit("a.py", "-x\n+y")]
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch"
HEREDOC = "cat > a.py <<'EOF'\npytest\nEOF"


@pytest.mark.parametrize(
    ("name", "arguments", "actions"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"}, SWAP),
        ("edit", {"filePath": "a.py", "oldString": "x", "newString": "y"}, SWAP),
        ("editor", {"path": "a.py", "old_text": "x", "new_text": "y"}, SWAP),
        (
            "MultiEdit",
            {"file_path": "a.py", "edits": [{"old_string": "x", "new_string": "y"}]},
            SWAP,
        ),
        (
            "apply_diff",
            {"path": "a.py", "diff": "<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE"},
            SWAP,
        ),
        ("apply_patch", PATCH, SWAP),
        ("apply_patch", {"patchText": PATCH}, SWAP),
        ("apply_patch", {"type": "update_file", "path": "a.py", "diff": "@@\n-x\n+y"}, SWAP),
        ("shell", {"command": ["apply_patch", PATCH]}, SWAP),
        ("apply_patch", "*** Delete File: a.py", [Edit("a.py", "@@ file deleted")]),
        ("write_file", {"file_path": "a.py", "content": "x\n\ny\n"}, [Edit("a.py", "+x\n+\n+y")]),
        ("Write", {"file_path": "__init__.py", "content": ""}, [Edit("__init__.py", "")]),
        ("Bash", {"command": HEREDOC}, [Edit("a.py", "+pytest"), Command(HEREDOC)]),
        ("shell", {"command": ["bash", "-lc", "ls -a"]}, [Command("ls -a")]),
        (
            "run_commands",
            {"commands": ["ls", {"command": "echo", "args": ["a b"]}]},
            [Command("ls"), Command("echo 'a b'")],
        ),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, []),
        ("TodoWrite", {"todos": [{"content": "x"}]}, []),
        ("SlashCommand", {"command": "/review"}, []),
        ("Edit", ["not", "an", "object"], []),
    ],
)
def test_what_a_call_proposes(name, arguments, actions):
    assert call_actions(name, arguments) == actions


@pytest.mark.parametrize(
    "lines", [["a", "b", "c"], ["same"] * 300, list(map(str, range(900)))], ids=len
)
def test_a_replacement_shows_only_what_changed(lines):
    diff = replacement("\n".join(lines), "\n".join([lines[0], "new", *lines[1:]])).split("\n")
    assert [line for line in diff if line[0] != " "] == ["+new"]
    assert [line[1:] for line in diff if line[0] == " "] == lines


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cd /tmp && cat > try.py <<EOF\nx\nEOF", ["/tmp/try.py"]),
        ("cd src; cat <<EOF | tee -a ../b.py > /dev/null\nx\nEOF", ["b.py"]),
        ('cat > "$tmpfile" <<EOF\nx\nEOF', ["$tmpfile"]),
        ("cat <<EOF | python > out.txt\nprint(1 > 0)\nEOF", []),
        ("git apply --check <<EOF\n--- a/a.py\n+++ b/a.py\n@@\n+x\nEOF", []),
    ],
)
def test_which_files_a_here_document_writes(command, paths):
    actions = call_actions("bash", {"command": command})
    assert [action.path for action in actions if isinstance(action, Edit)] == paths


@pytest.mark.parametrize(
    ("output", "applied"),
    [
        ("The file not found.txt has been updated successfully.", True),
        ("Wrote file successfully.\n\nErrors: x is not found", True),
        ("Could not find the text in success.py", False),
        ('{"result": "", "error": "no match", "success": false}', False),
        ("<tool_use_error>File has not been read yet.</tool_use_error>", False),
        ("The user has specified a rule which prevents this", False),
        ("42", None),
    ],
)
def test_whether_an_edit_was_applied(output, applied):
    assert edit_applied(read_outputs(output)[0]) is applied


def test_output_that_mentions_a_refusal_is_none():
    assert not is_refusal("auth.py:3:    # denied by user")


@pytest.mark.parametrize(
    ("context", "path", "expected"),
    [
        ("<cwd>/srv/my app</cwd>", "/srv/my app/src/a.py", "src/a.py"),
        ("Working directory: C:\\code\\p\n", "C:\\code\\p\\src\\a.py", "src/a.py"),
        ("The working directory is /srv/p. Stay in it.", "/srv/p/a.py", "a.py"),
        ("<cwd>/srv/p</cwd>", "/srv/p2/a.py", "/srv/p2/a.py"),
        ("", "/Users/sam/p/src/a.py", "src/a.py"),
        ("", "/home/sam/.claude/plans/a.md", "/home/sam/.claude/plans/a.md"),
        ("", "./a.py", "a.py"),
    ],
)
def test_paths_are_the_projects(context, path, expected):
    assert project_path(path, stated_root(context)) == expected
