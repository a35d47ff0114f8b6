"""Submitted projects, rebuilt from what real git wrote."""

import io
import os
import subprocess
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments import audit
from assessments.authoring.editing import set_starter
from assessments.lib import archives
from assessments.lib.errors import Refused
from assessments.lib.trees import EXECUTABLE, FILE, LINK, Tree
from assessments.snapshots.projects import submission_tree
from assessments.submission import comparing
from assessments.submission.patching import apply_diff, write_diff
from assessments.submission.submit import submit
from tests.support.cast import api_for, api_with
from tests.support.repositories import Repository, contents, zipped
from tests.support.snapshots import snap

LONG = b"".join(b"line %d\n" % n for n in range(60))
NOISE = bytes(n * n % 251 for n in range(3000))
BEFORE = {
    ".gitignore": (b"*.log\n", FILE),
    "kept.log": (b"ignored, but given\n", FILE),
    "src/long.py": (LONG, FILE),
    "src/moved.py": (LONG.replace(b"line", b"row"), FILE),
    "gone.txt": (b"bye\n", FILE),
    "windows.txt": (b"one\r\ntwo\r\n", FILE),
    "latin.txt": (b"caf\xe9\n", FILE),
    "unended.txt": (b"a\nb", FILE),
    "image.bin": (NOISE, FILE),
    "run.sh": (b"true\n", FILE),
    "link": (b"src/long.py", LINK),
    "becomes": (b"a folder\n", FILE),
}
AFTER = {
    **{path: BEFORE[path] for path in (".gitignore", "kept.log")},
    "src/long.py": (LONG.replace(b"line 3\n", b"").replace(b"line 50\n", b"new\n\n"), FILE),
    'lib/né "w" name.py': (LONG.replace(b"line", b"row") + b"more\n", FILE),
    "windows.txt": (b"one\r\n2\r\n", FILE),
    "latin.txt": (b"caf\xe9\nth\xe9\n", FILE),
    "unended.txt": (b"a\nb\nc", FILE),
    "image.bin": (NOISE + b"\0more", FILE),
    "new.bin": (b"\0\1\2", FILE),
    "empty": (b"", FILE),
    "run.sh": (b"true\n", EXECUTABLE),
    "link": (b"run.sh", LINK),
    "becomes/file": (b"inside\n", FILE),
}


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "project")
    made.commit(BEFORE)
    return made


@pytest.mark.parametrize("kind", ["zip", "tar.gz", "bundle"])
def test_the_archive_is_exactly_the_work(candidate, reviewer, repository, kind):
    if kind == "bundle":
        starter = repository.git("bundle", "create", "-", "HEAD")
    else:
        starter = repository.git("archive", f"--format={kind}", "--prefix=task-main/", "HEAD")
    set_starter(candidate.assessment, f"starter.{kind}", starter, audit.SYSTEM)
    repository.commit(AFTER)
    diff = repository.git("diff", "--binary", "-M", "HEAD~")
    assert b"\ndelta " in diff
    submit(candidate, diff)

    url, api = f"/api/v1/enrollments/{candidate.pk}/submission/", api_for(reviewer)
    assert contents(archives.read_archive(api.get(f"{url}archive/").getvalue())) == AFTER
    assert (api.get(url).data["altered"], api.get(url).data["automatic"]) == ({}, False)
    root = api_with(candidate.key).get("/api/v1/me/").data["starter"]["root"]
    assert root == ("" if kind == "bundle" else "task-main/")


def test_a_series_of_patches_may_change_a_file_and_then_rename_it(repository):
    edited = BEFORE | {"src/long.py": (LONG + b"last\n", FILE)}
    repository.commit(edited)
    edited["renamed.py"] = edited.pop("src/long.py")
    repository.commit(edited)
    series = repository.git("format-patch", "--stdout", "-M", "HEAD~2")

    assert contents(apply_diff(Tree.of(BEFORE), series)[0]) == edited


def test_git_applies_the_diff_that_hermes_writes(repository):
    diff = write_diff(Tree.of(BEFORE), Tree.of(AFTER))
    subprocess.run(["git", "apply", "--index"], input=diff, cwd=repository.folder, check=True)
    tree = repository.git("write-tree").decode().strip()

    assert contents(archives.read_archive(repository.git("archive", tree))) == AFTER


TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"-- x\n", b"\xe9\n", b"\\", b"\0"]))
TREES = st.dictionaries(st.sampled_from(["a", "b c", "d/é"]), TEXTS.map(b"".join)).map(Tree.of)


@settings(max_examples=150)
@given(TREES, TREES)
def test_a_written_diff_rebuilds_its_tree(old, new):
    rebuilt, misfits = apply_diff(old, write_diff(old, new))
    assert (rebuilt.hash, misfits) == (new.hash, 0)


def test_a_file_past_the_aligned_length_still_gets_a_small_diff(monkeypatch):
    monkeypatch.setattr(comparing, "MAX_ALIGNED_LINES", 16)
    old, new = Tree.of({"a": LONG}), Tree.of({"a": LONG.replace(b"line 40\n", b"line 2\n")})

    [changed] = comparing.changed_files(old, new)
    change = comparing.file_diff(old, new, changed)
    assert (change.added, change.removed) == (1, 1)


def test_a_diff_too_large_to_store_names_its_largest_files():
    new = Tree.of({"data.csv": b"1\n" * 100_001, "a.py": b"x\n"})
    rebuilt, _ = apply_diff(Tree.of({}), write_diff(Tree.of({}), new))
    assert (list(rebuilt.files), list(rebuilt.altered)) == (["a.py"], ["data.csv"])


def added(path, line="x", mode="100644"):
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{header}@@ -0,0 +1 @@\n+{line}\n\\ No newline at end of file\n"


def changed(path, old="one", new="two"):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"


def test_what_cannot_be_rebuilt_is_named_and_the_rest_is_kept():
    diff = [
        added("../out"),
        added("up", "../../a", "120000"),
        added("inner", "Subproject commit " + "0" * 40, "160000"),
        changed("a", old="other"),
        changed("missing"),
        added("a/under"),
        "diff --git a/p.png b/p.png\nnew file mode 100644\nBinary files a and b differ\n",
        added("good"),
    ]
    tree, misfits = apply_diff(Tree.of({"a": b"one\n"}), "".join(diff).encode())

    assert contents(tree) == {"a": (b"one\n", FILE), "good": (b"x", FILE)}
    assert set(tree.altered) == {"../out", "up", "inner", "p.png", "a", "missing", "a/under"}
    assert misfits == 2


def test_a_diff_from_windows_fits_a_starter_with_carriage_returns():
    diff = changed("a").replace("\n", "\r\n").encode("utf-16")
    assert apply_diff(Tree.of({"a": b"one\r\nend\r\n"}), diff)[0].read("a") == b"two\r\nend\r\n"


@pytest.mark.parametrize(
    ("starter", "path", "expected"),
    [
        ({"src/a": "one\n", "src/b": ""}, "src/a", {"src/a", "src/b"}),
        ({"tab/a": "one\n", "tab/__init__.py": ""}, "tab/a", {"tab/a", "tab/__init__.py"}),
        ({"src/a": "one\n", "src/b": ""}, "a", {"a", "b"}),
        ({"task/a": "one\n", "task/b": "", "__MACOSX/._a": ""}, "task/a", {"task/a", "task/b"}),
    ],
    ids=["src stays", "a package stays", "flattened by the first script", "unzipped by hand"],
)
def test_the_starter_is_laid_out_as_the_candidate_had_it(candidate, starter, path, expected):
    set_starter(candidate.assessment, "starter.zip", zipped(starter), audit.SYSTEM)
    tree = submission_tree(submit(candidate, changed(path)))

    assert (set(tree.files), tree.read(path), tree.altered) == (expected, b"two\n", {})


def test_a_replaced_starter_is_kept_for_those_who_fetched_it(candidate, other_candidate):
    for person, data in ((candidate, "first"), (other_candidate, "second")):
        starter = zipped({"a": "one\n", "data": data})
        set_starter(person.assessment, "starter.zip", starter, audit.SYSTEM)
        assert api_with(person.key).get("/api/v1/me/starter/").getvalue() == starter

    trees = [submission_tree(submit(each, changed("a"))) for each in (candidate, other_candidate)]
    assert [tree.read("data") for tree in trees] == [b"first", b"second"]


def test_without_the_starter_the_first_snapshot_serves_or_the_tree_says_so(watched):
    watched.assessment.starter_url = "https://git.invalid/task"
    watched.assessment.save()
    submission = submit(watched, changed("a"))
    assert set(submission_tree(submission).altered) == {"", "a"}

    snap(watched, {"a": "one\n", "b": ""}, watched.started_at, start=True)
    tree = submission_tree(submission)
    assert (tree.read("a"), set(tree.files), tree.altered) == (b"two\n", {"a", "b"}, {})


def test_a_secret_that_the_starter_holds_stays_and_any_other_goes(candidate, reviewer):
    fixture, own = ("sk-ant-api03-" + part * 8 for part in ("aB3dE9", "Zy8xW7"))
    set_starter(candidate.assessment, "s.zip", zipped({"a": "one\n", "k": fixture}), audit.SYSTEM)
    diff = changed("a", new=fixture) + added("env", f"{own} {candidate.key}")
    body = {"diff": diff, "reflection": f"My key was {candidate.key}."}
    api = api_with(candidate.key)
    assert api.post("/api/v1/me/submission/", body, format="json").status_code == 201
    wide = (diff + added("b")).encode("utf-16")
    assert api.post("/api/v1/me/submission/", wide, content_type="text/x-diff").status_code == 201

    for version in (1, 2):
        url = f"/api/v1/enrollments/{candidate.pk}/submission/?version={version}"
        reply = api_for(reviewer).get(url)
        shown = reply.content.decode()
        assert (fixture in shown, own in shown, candidate.key in shown) == (True, False, False)
        assert list(reply.data["altered"]) == ["env"]
        assert reply.data["reflection"] == {"notes": "My key was [redacted: Hermes key]."}


def test_a_starter_is_read_within_limits_and_inside_the_project(monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, target in (("./a", None), ("../b", None), ("c", os.sep), ("d", "a")):
            member = tarfile.TarInfo(name)
            if target:
                member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member)
    tree = archives.read_archive(packed.getvalue())
    assert (set(tree.files), set(tree.altered)) == ({"a", "d"}, {"../b", "c"})

    for damaged in (b"PK\3\4", b"\x1f\x8b", b"# v2 git bundle\n", b"# v2 git bundle\n\nPACK\0"):
        with pytest.raises(Refused, match="damaged"):
            archives.read_archive(damaged)
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(Refused, match="unpacks to over"):
        archives.read_archive(zipped({"a": "0" * 1001}))
