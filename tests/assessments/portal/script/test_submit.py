"""What the script submits is exactly the work."""

import pytest
from django.utils import timezone

from assessments.diffs.parser import parse_diff
from assessments.enrollment import lifecycle
from assessments.models.assessment import default_reflection
from assessments.models.enrollment import Enrollment
from tests.support.cast import consent
from tests.support.project_folder import submitted


def test_submit_shows_and_sends_all_the_work_and_nothing_else(folder, candidate):
    folder.commit({"bucket.py": b"tokens = 1\n", "old.txt": b"gone\n", ".gitignore": b"*.log\n"})
    folder.set_up(candidate.key, "--tool", "opencode")
    folder.commit({"bucket.py": b"tokens = 2\n"})
    (folder.path / "old.txt").unlink()
    folder.write("tests/naïve test.py", b"# caf\xe9\nKEY = '%s'\n" % candidate.key.encode())
    folder.write("logo.png", b"\x89PNG\0\1")
    folder.write("debug.log", b"noise\n")
    status = folder.git("status", "--porcelain")

    assert "+tokens = 2" in folder.script("submit", typed="n\nn\n", succeeds=False)
    assert not candidate.submissions.exists()

    folder.script("submit", typed="y\nThe clock.\n\n\ny\n")
    assert submitted(candidate) == {
        "bucket.py": (1, 1),
        "logo.png": (None, None),
        "old.txt": (0, 1),
        "tests/naïve test.py": (2, 0),
    }
    kept = candidate.submissions.get()
    assert kept.reflection == {default_reflection()[0]: "The clock."}
    assert b"caf\xe9\nKEY".replace(b"\n", b"\n+") in bytes(kept.diff)
    assert candidate.key.encode() not in bytes(kept.diff)
    assert folder.git("status", "--porcelain") == status


@pytest.mark.slow
def test_an_unrecorded_candidate_submits_late_from_a_new_folder(folder, invited):
    assert "unrecorded" in folder.set_up(consent(invited, recorded=False))
    folder.write("bucket.py", b"tokens = 1\n")
    assert "Press Start" in folder.script("submit", "--yes", succeeds=False)
    lifecycle.start(invited)
    Enrollment.objects.update(deadline=timezone.now())
    assert "marked late" in folder.script("submit", "--yes")
    assert submitted(invited) == {"bucket.py": (1, 0)}


@pytest.mark.slow
def test_a_saved_diff_does_not_hold_the_one_saved_before(folder, candidate):
    folder.set_up(candidate.key)
    folder.write("bucket.py", b"tokens = 1\n")
    for _ in range(2):
        folder.script("submit", "--output", "work.diff")
    assert [change.path for change in parse_diff(folder.files()["work.diff"])] == ["bucket.py"]


@pytest.mark.slow
def test_a_second_version_keeps_the_reflection(folder, candidate):
    folder.set_up(candidate.key)
    folder.write("bucket.py", b"tokens = 1\n")
    folder.script("submit", typed="y\nThe clock.\n\n\ny\n")
    for number, answers in enumerate(["n\ny\n", "y\n\n\n\ny\n"], start=2):
        folder.write("bucket.py", b"tokens = %d\n" % number)
        assert "earlier reflection is kept" in folder.script("submit", typed=answers)
        kept = candidate.submissions.get(version=number)
        assert kept.reflection == {default_reflection()[0]: "The clock."}


@pytest.mark.parametrize("place", [".claude/worktrees/fix", "../fix"])
@pytest.mark.slow
def test_work_in_a_worktree_is_included_or_named(folder, candidate, place):
    folder.commit({"bucket.py": b"tokens = 1\n"})
    folder.set_up(candidate.key)
    folder.git("worktree", "add", place)
    folder.write(f"{place}/bucket.py", b"tokens = 1\nrate = 2\n")
    folder.git("-C", place, "commit", "-am", "Add a rate")
    folder.write(f"{place}/clock.py", b"now = 0\n")
    folder.write("notes.md", b"Sample\n")

    assert "Included: 2 changed files in the worktree" in folder.script("submit", "--yes")
    assert submitted(candidate) == {"bucket.py": (1, 0), "clock.py": (1, 0), "notes.md": (1, 0)}
    assert "Left out, as you asked" in folder.script("submit", "--yes", "--no-worktrees")
    assert submitted(candidate) == {"notes.md": (1, 0)}

    folder.write("bucket.py", b"tokens = 3\n")
    assert "NOT included: 2 changed files" in folder.script("submit", "--yes")
    assert submitted(candidate) == {"bucket.py": (1, 1), "notes.md": (1, 0)}
    folder.script("submit", "--yes", "--worktree", "fix")
    assert submitted(candidate) == {"bucket.py": (1, 0), "clock.py": (1, 0)}

    folder.git("worktree", "remove", "--force", place)
    assert "other branches are NOT included: fix" in folder.script("submit", "--yes")


@pytest.mark.slow
def test_a_repository_inside_is_work_and_installed_packages_are_not(folder, candidate):
    folder.set_up(candidate.key)
    folder.git("init", "web")
    for name in ("web/app.js", "web/node_modules/a/a.js", "web/debug.log", "build/steps.py"):
        folder.write(name, b"sample\n")
    folder.write("web/.gitignore", b"*.log\n")
    folder.write("sandbox/pyvenv.cfg", b"home = /usr\n")
    output = folder.script("submit", "--yes")
    assert "Left out: sandbox/ (dependencies), web/node_modules/ (dependencies)" in output
    assert set(submitted(candidate)) == {"web/app.js", "web/.gitignore", "build/steps.py"}


@pytest.mark.slow
def test_work_from_before_the_set_up_is_reached_with_base(folder, candidate):
    folder.commit({"bucket.py": b"tokens = 1\n"})
    folder.commit({"clock.py": b"now = 0\n"})
    folder.set_up(candidate.key)
    assert "does not know" in folder.script("submit", "--base", "nothing", succeeds=False)
    folder.script("submit", "--yes", "--base", "HEAD~1")
    assert submitted(candidate) == {"clock.py": (1, 0)}
