"""However the starter reaches the folder, it is the starting point and nobody's work."""

import html
import io
import re
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from assessments import audit
from assessments.authoring.editing import set_starter
from assessments.enrollment import lifecycle
from assessments.models.assessment import StarterArchive
from tests.assessments.portal.visiting import post, visit
from tests.support.cast import consent
from tests.support.project_folder import Folder, archive, submitted

pytestmark = pytest.mark.slow

STARTER = {"kit/bucket.py": b"tokens = 1\n", "kit/README.md": b"Sample starter\n"}
EDITED = b"tokens = 1\nrate = 2\n"


@pytest.fixture
def begin(folder, invited, assessment):
    """Gives the assessment an archive, sets the folder up and presses Start."""

    def with_starter(data, name="kit.zip"):
        if data:
            set_starter(assessment, name, data, audit.SYSTEM)
        folder.set_up(consent(invited))
        lifecycle.start(invited)

    return with_starter


@pytest.fixture
def origin(folder, assessment):
    """The starter as a repository of two commits, served over HTTP."""
    made = Folder(folder.home, folder.url)
    made.commit({"README.md": b"Sample starter\n"})
    made.commit({"bucket.py": b"tokens = 1\n"})
    made.git("update-server-info")
    files = partial(SimpleHTTPRequestHandler, directory=made.path)
    with HTTPServer(("127.0.0.1", 0), files) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        assessment.starter_url = f"http://127.0.0.1:{host.server_port}/.git"
        assessment.save()
        yield made
        host.shutdown()


def follow_the_recipe(folder, enrollment, below="."):
    page = visit(enrollment, "submit/").text
    commands = html.unescape(re.search(r"<code>(git add.*?)</code>", page, re.DOTALL)[1])
    folder.execute(["sh", "-ec", f"cd {below}\n{commands}"])
    diff = (folder.path / below / "../solution.diff").read_bytes()
    post(enrollment, {"diff": io.BytesIO(diff)}, "submit/")


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_the_starter_comes_at_start_and_is_not_counted_as_work(folder, invited, assessment, kind):
    data = archive(kind, STARTER)
    StarterArchive.objects.create(assessment=assessment, file_name=f"kit.{kind}", data=data)
    folder.set_up(consent(invited))
    assert "once you press Start" in folder.script("starter", succeeds=False)
    lifecycle.start(invited)
    folder.script("starter")
    assert "Nothing has changed" in folder.script("submit", "--yes", succeeds=False)

    folder.write("bucket.py", b"tokens = 1\nrate = 2\n")
    assert "would overwrite" in folder.script("starter", succeeds=False)
    folder.script("submit", "--yes")
    assert submitted(invited) == {"bucket.py": (1, 0)}


def test_a_fetched_starter_is_a_commit_and_the_pages_recipe_loses_nothing(folder, invited, begin):
    begin(archive("zip", STARTER))
    folder.script("starter")
    assert folder.git("log", "--format=%s") == "Starter\n"
    assert folder.git("status", "--porcelain") == ""
    folder.git("config", "diff.noprefix", "true")
    folder.git("config", "color.ui", "always")
    folder.commit({"bucket.py": EDITED})
    folder.write("clock.py", b"now = 0\n")
    follow_the_recipe(folder, invited)
    assert submitted(invited) == {"bucket.py": (1, 0), "clock.py": (1, 0)}


@pytest.mark.parametrize("by_hand", [False, True])
def test_ignored_files_of_the_starter_are_not_submitted_as_deleted(folder, invited, begin, by_hand):
    files = {".gitignore": b"*.csv\n", "rates.csv": b"1\n", "a.db": b"2\n", "bucket.py": b"3\n"}
    begin(archive("zip", files))
    if by_hand:
        zipfile.ZipFile(io.BytesIO(archive("zip", files))).extractall(folder.path)
    else:
        folder.script("starter")
    folder.write(".gitignore", b"*.csv\n*.db\n")
    folder.write("rates.csv", b"1\n2\n")
    folder.script("submit", "--yes")
    assert submitted(invited) == {".gitignore": (1, 0), "rates.csv": (1, 0)}


@pytest.mark.parametrize("into", [".", "download"])
def test_a_starter_unzipped_by_hand_is_not_work(folder, invited, begin, into):
    begin(data := archive("zip", STARTER))
    folder.write("kit.zip", data)
    zipfile.ZipFile(io.BytesIO(data)).extractall(folder.path / into)
    folder.write(f"{into}/kit/bucket.py", EDITED)
    folder.write("notes.md", b"Sample\n")
    assert "Compared with the starter" in folder.script("submit", "--yes", below=f"{into}/kit")
    assert submitted(invited) == {"bucket.py": (1, 0), "notes.md": (1, 0)}

    for name in ("bucket.py", "README.md"):
        (folder.path / into / "kit" / name).rename(folder.path / name)
    folder.write("README.md", b"Sample starter\nMore\n")
    folder.script("submit", "--yes")
    assert submitted(invited) == {"bucket.py": (1, 0), "README.md": (1, 0), "notes.md": (1, 0)}


def test_work_committed_before_the_set_up_counts_from_the_starter(folder, invited, begin):
    folder.commit({"bucket.py": EDITED, "README.md": b"Sample starter\n"})
    begin(archive("zip", STARTER))
    folder.script("submit", "--yes")
    assert submitted(invited) == {"bucket.py": (1, 0)}


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_a_source_folder_and_a_link_arrive_as_they_are(folder, invited, begin, kind):
    files = {
        "src/bucket.py": b"tokens = 1\r\n",
        'src/naïve "a".py': b"",
        "src/alias.py": "bucket.py",
    }
    begin(archive(kind, files), f"kit.{kind}")
    folder.git("config", "core.autocrlf", "true")
    folder.script("starter")
    assert str((folder.path / "src/alias.py").readlink()) == "bucket.py"
    assert folder.files()["src/bucket.py"] == b"tokens = 1\r\n"
    assert "Nothing has changed" in folder.script("submit", "--yes", succeeds=False)


def test_the_key_leaves_a_file_that_the_starter_tracks(folder, invited, begin):
    begin(archive("zip", {".env.local": b"PORT=1\n", "bucket.py": b""}))
    assert "your key is not kept there" in folder.script("starter")
    assert folder.files()[".env.local"] == b"PORT=1\n"


def test_a_starter_overwrites_nothing(folder, invited, begin):
    begin(archive("zip", STARTER | {"kit/clock.py": b""}))
    folder.write("README.md", b"Mine\n")
    assert "would overwrite README.md" in folder.script("starter", succeeds=False)
    assert folder.files()["README.md"] == b"Mine\n"
    assert b"HERMES_API_KEY" in folder.files()[".env.local"]


def test_a_starter_cannot_write_outside_the_folder(folder, candidate, assessment):
    data = archive("zip", {"a.py": b"", "../outside.py": b""})
    StarterArchive.objects.create(assessment=assessment, file_name="kit.zip", data=data)
    folder.set_up(candidate.key)
    assert "Refusing" in folder.script("starter", succeeds=False)
    assert not (folder.path.parent / "outside.py").exists()


@pytest.mark.parametrize("below", [".", "kit"])
def test_a_repository_is_the_starting_point_fetched_or_cloned(
    folder, invited, begin, origin, below
):
    begin(None)
    if below == ".":
        folder.script("starter")
    else:
        folder.git("clone", invited.assessment.starter_url, below)
    folder.write(f"{below}/bucket.py", EDITED)
    folder.git("-C", below, "commit", "-am", "Add a rate")
    folder.script("submit", "--yes")
    assert submitted(invited) == {"bucket.py": (1, 0)}
    folder.write(f"{below}/clock.py", b"now = 0\n")
    follow_the_recipe(folder, invited, below)
    assert submitted(invited) == {"bucket.py": (1, 0), "clock.py": (1, 0)}


@pytest.mark.parametrize("refs", ["--all", "--branches"])
def test_a_bundle_is_fetched_as_the_starting_point(folder, invited, begin, refs):
    source = Folder(folder.home, folder.url)
    source.commit({"bucket.py": b"tokens = 1\n"})
    source.git("bundle", "create", "kit.bundle", refs)
    begin(source.files()["kit.bundle"], "kit.bundle")
    folder.script("starter")
    folder.write("bucket.py", EDITED)
    folder.script("submit", "--yes")
    assert submitted(invited) == {"bucket.py": (1, 0)}
