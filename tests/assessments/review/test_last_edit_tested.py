"""What "Tests after the last edit" says, and that it never vouches for code that was not tested."""

from datetime import timedelta
from difflib import unified_diff

import pytest
from django.urls import reverse

from assessments.review.facts import session_facts
from assessments.submission.submit import submit
from assessments.transcript.drafts import OUTSIDE_CHANGE
from tests.assessments.review.working import work
from tests.support.cast import pages_for
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.sessions import load_session
from tests.support.snapshots import run_tests, snap, watched_candidate

CODE = "import math\n\ndef refill(bucket, now):\n    bucket.level += elapsed(now)\n    return 1\n"
DIFFERS, CHANGED = "Passed, but the submission differs", "Passed, then the code changed"


def write(path, content="x"):
    return "write", {"path": path, "content": content}, "Wrote file successfully."


def shell(command, output=""):
    return "bash", {"command": command}, output


EDIT = write("a.py", CODE)
PASS = shell("pytest", "4 passed in 0.01s")
FAIL = shell("pytest", "1 failed, 3 passed in 0.01s")
MISSING = shell("pytest", "Exit code 127\nbash: pytest: command not found")


def last_edit_tested(candidate):
    return {fact.key: fact for fact in session_facts(candidate)}.get("last_edit_tested")


def diff_of(files):
    return "".join(
        f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
        + "".join(unified_diff([], text.splitlines(True), "/dev/null", f"b/{path}"))
        for path, text in files.items()
    )


@pytest.mark.parametrize(
    "path",
    [
        *("README.md", "docs/notes.txt", ".gitignore", "$tmpfile", "/tmp/try.py", "../other/a.py"),
        *("/home/sam/.claude/plans/a.md", "~/.zshrc", ".claude/settings.json", "uv.lock"),
    ],
)
def test_an_edit_to_something_else_is_not_the_last_edit(candidate, path):
    work(candidate, "Go", EDIT, PASS, write(path))
    assert last_edit_tested(candidate).value == "Passed"


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ([PASS, write("tests/test_a.py")], "None seen"),
        ([PASS, write("requirements.txt")], "None seen"),
        ([PASS, shell("sed -i '3d' a.py")], "None seen"),
        ([PASS, shell("echo 'x = 1' >> a.py")], "None seen"),
        ([PASS, shell("python - <<'E'\nPath('a.py').write_text('x = 1')\nE")], "None seen"),
        ([shell("pytest; sed -i s/a/b/ a.py", PASS[2])], "None seen"),
        ([FAIL, shell("sed -i s/a/b/ a.py && pytest", PASS[2])], "Passed"),
        ([PASS, shell("python a.py > out.json; sed -n 1p a.py; echo x >> .gitignore")], "Passed"),
        ([PASS, shell("cd /tmp && echo 'x = 1' > try.py")], "Passed"),
        ([shell("mise run ci", PASS[2])], "Passed"),
        ([MISSING], "Did not run"),
        ([FAIL, MISSING], "Failed"),
        ([PASS, shell("pytest", "collecting ...")], "Result unclear"),
        ([FAIL, PASS], "Passed"),
        ([FAIL, shell("pytest -k a", "1 passed in 0.01s")], "Passed, after a larger run failed"),
        ([FAIL, PASS, shell("pytest -k a", "1 passed in 0.01s")], "Passed"),
    ],
)
def test_what_follows_an_edit(candidate, steps, value):
    work(candidate, "Go", EDIT, *steps)
    assert last_edit_tested(candidate).value == value


def test_absolute_paths_count_where_the_root_is_not_known(candidate):
    work(candidate, "Go", write("/srv/app/a.py"), PASS, write("/tmp/try.py"))
    assert last_edit_tested(candidate).value == "Passed"


def test_a_session_that_changed_no_code_has_no_such_fact(candidate):
    work(candidate, "Go", write("README.md"), PASS)
    assert last_edit_tested(candidate) is None


def test_a_sub_agents_edits_and_runs_both_count(candidate):
    task, edit, run = (
        Call("Task", {"prompt": "Fix"}, "a"),
        Call(*EDIT[:2], "b"),
        Call(*PASS[:2], "c"),
    )
    inner = [user("Fix"), model(edit), user(Result(EDIT[2], "b"))]
    ended = [*inner, model(run), user(Result(PASS[2], "c"))]
    wires = [wire([user("Go")], task), wire(inner[:1], edit), wire(inner, run), wire(ended, "Ok")]
    load_session(candidate, wires)
    fact = last_edit_tested(candidate)
    linked = candidate.turns.filter(pk__in=fact.turn_ids)
    assert (fact.value, [turn.by_subagent for turn in linked]) == ("Passed", [True, True])


@pytest.mark.parametrize(
    ("files", "value"),
    [
        ({"a.py": CODE}, "Passed"),
        ({"a.py": CODE.replace("(bucket, now)", "(\n    bucket,\n    now,\n)")}, "Passed"),
        ({"a.py": CODE.replace("\n", "\r\n")}, "Passed"),
        ({"a.py": CODE, "README.md": "These notes were typed by hand.\n"}, "Passed"),
        ({"a.py": CODE + "raise SystemExit(undefined_name)\n"}, DIFFERS),
        ({"a.py": CODE, "b.py": "raise SystemExit(undefined_name)\n"}, DIFFERS),
        ({"a.py": CODE.replace("return 1", "return x")}, DIFFERS),
        ({"a.py": CODE.replace("import math\n", "")}, DIFFERS),
        ({"README.md": "The code was left out.\n"}, DIFFERS),
    ],
)
def test_the_submission_is_compared_with_the_recording(candidate, files, value):
    work(candidate, "Go", EDIT, PASS)
    submit(candidate, diff_of(files))
    fact = last_edit_tested(candidate)
    assert (fact.value, fact.qualified) == (value, value == DIFFERS)


def test_what_the_agent_itself_took_away_is_not_missed(candidate):
    change = "edit", {"path": "a.py", "old_string": "+=", "new_string": "-="}, "Edited"
    work(candidate, "Go", EDIT, change, write("try.py"), shell("rm try.py"), PASS)
    submit(candidate, diff_of({"a.py": CODE.replace("+=", "-=")}))
    assert last_edit_tested(candidate).value == "Passed"


def test_a_line_first_seen_after_the_run_may_not_have_been_tested(candidate):
    final = CODE + "raise SystemExit(undefined_name)\n"
    work(candidate, "Go", EDIT, PASS, "Look", shell("cat a.py", final))
    submit(candidate, diff_of({"a.py": final}))
    assert last_edit_tested(candidate).value == DIFFERS


def test_a_change_that_the_coding_tool_noticed(candidate):
    work(candidate, "Go", EDIT, PASS, "Thanks")
    note = candidate.turns.filter(text="Thanks")
    note.update(kind="context", label=OUTSIDE_CHANGE, path="a.py")
    fact = last_edit_tested(candidate)
    assert (fact.value, fact.turn_ids[-1]) == (CHANGED, note.get().pk)


def test_the_page_shows_the_reason_beside_a_qualified_result(candidate, admin):
    work(candidate, "Go", EDIT, PASS)
    submit(candidate, diff_of({"a.py": CODE + "raise SystemExit(undefined_name)\n"}))
    page = pages_for(admin).get(reverse("review-facts-part", args=[candidate.pk])).text
    assert f"<b>{DIFFERS}</b>" in page
    assert "<small>Tests after the last edit: In 1 file, the submitted code" in page


@pytest.fixture
def tested(assessment):
    """Has snapshots. The edit comes at 20 s, the run at 40 s, and its result at 60 s."""
    candidate = watched_candidate(assessment)
    snap(candidate, {}, at=candidate.started_at, start=True)
    work(candidate, "Go", EDIT, PASS)
    watched = {"started_at": candidate.started_at, "ended_at": second(candidate, 3000)}
    candidate.watch_periods.create(id=candidate.pk, **watched)
    return candidate


def second(candidate, count):
    return candidate.started_at + timedelta(seconds=count)


def test_snapshots_show_that_lines_typed_by_hand_were_tested(tested):
    by_hand = CODE + "LIMIT = typed_by_hand(10)\n"
    snap(tested, {"a.py": by_hand}, at=second(tested, 35))
    snap(tested, {"README.md": "Notes\n"}, at=second(tested, 90))
    submit(tested, diff_of({"a.py": by_hand, "README.md": "Notes\n"}))
    assert last_edit_tested(tested).value == "Passed"


@pytest.mark.parametrize(("written", "value"), [(39, "Passed"), (62, CHANGED)])
def test_a_snapshot_after_the_run_counts_by_when_the_file_was_written(tested, written, value):
    snap(tested, {"a.py": CODE}, at=second(tested, 63), written_at=second(tested, written))
    assert last_edit_tested(tested).value == value


def test_a_change_that_was_undone_is_none(tested):
    for at, text in ((35, CODE), (90, "x"), (120, CODE)):
        snap(tested, {"a.py": text}, at=second(tested, at))
    assert last_edit_tested(tested).value == "Passed"


def test_the_candidates_own_run_counts(tested):
    snap(tested, {"a.py": CODE + "x\n"}, at=second(tested, 90))
    run_tests(tested, "pytest", FAIL[2], 1, at=second(tested, 120))
    fact = last_edit_tested(tested)
    assert fact.value == "Failed"
    assert "the candidate’s machine reported it: 1 failed, 3 passed" in fact.detail
