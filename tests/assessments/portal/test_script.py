"""The set-up script as a candidate runs it: downloaded, in real repositories, against a server."""

import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import httpx
import pytest
from django.utils import timezone

from assessments.diffs.parser import parse_diff
from assessments.enrollment import lifecycle
from assessments.models.assessment import StarterArchive
from assessments.models.enrollment import Enrollment
from tests.support.cast import consent

# Candidates may have an older Python than Hermes needs.
PYTHON = os.getenv("HERMES_TEST_SCRIPT_PYTHON", sys.executable)
STARTER = {"kit/bucket.py": b"tokens = 1\n", "kit/README.md": b"Sample starter\n"}


class Folder:
    def __init__(self, root, url):
        self.path, self.home, self.url = root / "my project", root / "home", url
        self.path.mkdir()
        self.home.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.write("hermes_setup.py", httpx.get(f"{url}/c/hermes_setup.py", trust_env=False).read())

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def files(self):
        found = (path for path in self.path.rglob("*") if path.is_file())
        named = {path.relative_to(self.path).as_posix(): path for path in found}
        return {name: path.read_bytes() for name, path in named.items() if name[:5] != ".git/"}

    def execute(self, command, typed="", succeeds=True):
        done = subprocess.run(
            command,
            cwd=self.path,
            env=self.environment,
            input=typed,
            capture_output=True,
            text=True,
            # Without a terminal of its own, the script reads the key from its input.
            start_new_session=True,
        )
        output = done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, output
        assert "Traceback" not in output
        return output

    def git(self, *words):
        return self.execute(["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words])

    def commit(self, files):
        for name, content in files.items():
            self.write(name, content)
        self.git("init")
        self.git("add", "--force", *files)
        self.git("commit", "-m", "Sample")

    def script(self, *words, **options):
        return self.execute([PYTHON, "-I", "-S", "hermes_setup.py", *words], **options)

    def set_up(self, key, *words, answer="y", **options):
        typed = f"{key}\n{answer}\n"
        return self.script("setup", "--url", self.url, *words, typed=typed, **options)


@pytest.fixture
def folder(tmp_path, live_server, settings):
    settings.PUBLIC_URL = live_server.url
    return Folder(tmp_path, live_server.url)


def submitted(enrollment):
    changes = parse_diff(bytes(enrollment.submissions.last().diff))
    return {change.path: (change.added, change.removed) for change in changes}


def archive(kind, files):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as zipped:
            for name, content in files.items():
                zipped.writestr(name, content)
    else:
        with tarfile.open(fileobj=data, mode="w:gz") as tar:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return data.getvalue()


def test_set_up_keeps_the_key_out_of_git_and_undo_restores_every_byte(folder, candidate):
    folder.commit({"bucket.py": b"tokens = 1\n"})
    folder.write(".env.local", b"MINE=caf\xe9\r\nLAST=no newline")
    before, excluded = folder.files(), (folder.path / ".git/info/exclude").read_bytes()

    for _ in range(2):
        output = folder.set_up(candidate.key, "--tool", "aider")
    assert "is recorded" in output
    assert "hermes_setup.py run" in output
    assert candidate.key not in output
    written = folder.files()
    assert written[".env.local"].startswith(before[".env.local"])
    assert written[".env.local"].count(candidate.key.encode()) == 1
    assert f"OPENAI_API_BASE={folder.url}/v1".encode() in written[".hermes/aider.env"]
    assert (folder.path / ".hermes/aider.env").stat().st_mode & 0o077 == 0
    assert folder.git("status", "--porcelain") == ""
    assert not list(folder.home.iterdir())

    folder.script("undo")
    assert folder.files() == before
    assert (folder.path / ".git/info/exclude").read_bytes() == excluded


@pytest.mark.parametrize("files", [{".env.local": b"A=1\n"}, {".gitignore": b"!.env.local\n"}])
@pytest.mark.slow
def test_the_key_is_not_written_where_git_would_see_it(folder, candidate, files):
    folder.commit(files)
    assert "left alone" in folder.set_up(candidate.key)
    folder.git("add", "--all")
    assert folder.git("diff", "--cached") == ""


@pytest.mark.slow
def test_run_gives_only_the_launched_program_the_gateway(folder, candidate):
    folder.set_up(candidate.key)
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    seen = json.loads(folder.script("run", sys.executable, "-c", show))
    assert (seen["OPENAI_BASE_URL"], seen["OPENAI_API_KEY"]) == (f"{folder.url}/v1", candidate.key)
    assert "not installed" in folder.script("run", "no-such-tool", succeeds=False)


@pytest.mark.slow
def test_a_refused_set_up_names_the_cause_and_writes_nothing(folder, candidate, assessment):
    assessment.allowed_models = ["llama-*"]
    assessment.save()
    attempts = [
        ("sk-personal", [], "y", "not a Hermes key"),
        ("hk-unknown", [], "y", "mistyped"),
        (candidate.key, ["--tool", "claude-code"], "y", "choose from: codex"),
        (candidate.key, ["--tool", "aider"], "y", "Add --model"),
        (candidate.key, ["--model", "gpt-5"], "y", "which allows: llama-*"),
        (candidate.key, [], "", "Nothing was changed"),
    ]
    for key, words, answer, cause in attempts:
        assert cause in folder.set_up(key, *words, answer=answer, succeeds=False)
    assert [path.name for path in folder.path.iterdir()] == ["hermes_setup.py"]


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

    folder.script("submit", typed="y\nThe clock.\n\n\n\n\ny\n")
    assert submitted(candidate) == {
        "bucket.py": (1, 1),
        "logo.png": (None, None),
        "old.txt": (0, 1),
        "tests/naïve test.py": (2, 0),
    }
    kept = candidate.submissions.get()
    assert kept.reflection == {"unexpected_outcomes": "The clock."}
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


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.slow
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


@pytest.mark.slow
def test_a_starter_cannot_write_outside_the_folder(folder, candidate, assessment):
    data = archive("zip", {"a.py": b"", "../outside.py": b""})
    StarterArchive.objects.create(assessment=assessment, file_name="kit.zip", data=data)
    folder.set_up(candidate.key)
    assert "Refusing" in folder.script("starter", succeeds=False)
    assert not (folder.path.parent / "outside.py").exists()


@pytest.mark.slow
def test_a_starter_repository_is_fetched_as_the_starting_point(folder, candidate, assessment):
    origin = Folder(folder.home, folder.url)
    origin.commit({"bucket.py": b"tokens = 1\n"})
    origin.git("update-server-info")
    files = partial(SimpleHTTPRequestHandler, directory=origin.path)
    with HTTPServer(("127.0.0.1", 0), files) as host:
        assessment.starter_url = f"http://127.0.0.1:{host.server_port}/.git"
        assessment.save()
        folder.set_up(candidate.key)
        threading.Thread(target=host.serve_forever, daemon=True).start()
        folder.script("starter")
        host.shutdown()
    folder.write("bucket.py", b"tokens = 1\nrate = 2\n")
    folder.script("submit", "--yes")
    assert submitted(candidate) == {"bucket.py": (1, 0)}


@pytest.mark.parametrize("refs", ["--all", "--branches"])
@pytest.mark.slow
def test_a_starter_bundle_is_fetched_as_the_starting_point(folder, candidate, assessment, refs):
    origin = Folder(folder.home, folder.url)
    origin.commit({"bucket.py": b"tokens = 1\n"})
    origin.git("bundle", "create", "kit.bundle", refs)
    data = origin.files()["kit.bundle"]
    StarterArchive.objects.create(assessment=assessment, file_name="kit.bundle", data=data)
    folder.set_up(candidate.key)
    folder.script("starter")
    folder.write("bucket.py", b"tokens = 1\nrate = 2\n")
    folder.script("submit", "--yes")
    assert submitted(candidate) == {"bucket.py": (1, 0)}


@pytest.mark.slow
def test_undo_keeps_settings_that_were_added_below_the_block(folder, candidate):
    folder.write(".env.local", b"ABOVE=no newline")
    folder.set_up(candidate.key)
    folder.write(".env.local", folder.files()[".env.local"] + b"BELOW=1\n")
    folder.script("undo")
    assert folder.files()[".env.local"] == b"ABOVE=no newline\nBELOW=1\n"


@pytest.mark.slow
def test_a_saved_diff_does_not_hold_the_one_saved_before(folder, candidate):
    folder.set_up(candidate.key)
    folder.write("bucket.py", b"tokens = 1\n")
    for _ in range(2):
        folder.script("submit", "--output", "work.diff")
    assert [change.path for change in parse_diff(folder.files()["work.diff"])] == ["bucket.py"]
