"""A starter given as a URL, served on this machine by git's own HTTP back end."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assessments import audit
from assessments.authoring.editing import assessment_saved
from assessments.lib.trees import FILE, LINK
from assessments.submission import repositories
from assessments.submission.starters import starter_problem, starter_tree
from tests.support.cast import api_with, started
from tests.support.repositories import GIT_ENVIRONMENT, Repository, contents

FILES = {"src/a.py": (b"one\n", FILE), "link": (b"src/a.py", LINK)}


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        path, _, query = self.path.partition("?")
        status, head, body = 200, b"", b""
        if path.startswith("/old/"):
            status, head = 301, b"Location: " + self.path.replace("/old/", "/task/").encode()
        elif path.startswith("/static/"):
            file = self.server.root / "task/.git" / path.removeprefix("/static/")
            status, body = (200, file.read_bytes()) if file.is_file() else (404, b"")
        elif path.startswith("/page/"):
            head, body = b"Content-Type: text/html", b"<html>Sign in</html>"
        else:
            cgi = {
                "GIT_PROJECT_ROOT": str(self.server.root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            done = subprocess.run(
                ["git", "http-backend"], input=sent, env=GIT_ENVIRONMENT | cgi, capture_output=True
            )
            head, _, body = done.stdout.partition(b"\r\n\r\n")
            status = 404 if b"Status: 404" in head else 200
        lines = [b"HTTP/1.0 %d X" % status, head, b"Content-Length: %d" % len(body)]
        self.wfile.write(b"\r\n".join(filter(None, lines)) + b"\r\n\r\n" + body)

    do_POST = do_GET


@pytest.fixture
def host(tmp_path, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.root, server.asked = tmp_path, []
        server.repository = Repository(tmp_path / "task")
        server.repository.commit({"old": (b"history\n", FILE)})
        server.commit = server.repository.commit(FILES)
        server.repository.git("update-server-info")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def save(assessment, host, name):
    assessment.starter_url = f"http://127.0.0.1:{host.server_port}/{name}"
    assessment.save()
    assessment_saved(assessment, audit.SYSTEM, ["starter_url"])
    repositories.fetch_due()


@pytest.mark.parametrize("name", ["task", "old", "static"], ids=["smart", "moved", "dumb"])
def test_the_repository_is_copied_when_the_assessment_is_saved(candidate, host, name):
    save(candidate.assessment, host, name)

    assert starter_problem(candidate.assessment) == ""
    assert contents(starter_tree(candidate)) == FILES
    assert api_with(candidate.key).get("/api/v1/me/").data["starter"]["commit"] == host.commit


def test_an_assessment_from_before_an_upgrade_is_fetched_once_without_a_save(candidate, host):
    candidate.assessment.starter_url = f"http://127.0.0.1:{host.server_port}/task"
    candidate.assessment.save()
    repositories.fetch_due()
    assert contents(starter_tree(candidate)) == FILES

    host.asked.clear()
    repositories.fetch_due()
    assert host.asked == []


def test_a_candidate_keeps_the_commit_that_they_started_on(assessment, host):
    save(assessment, host, "task")
    early = started(assessment, "Ada Early", "early@example.com")
    host.repository.commit({"b": (b"two\n", FILE)})
    save(assessment, host, "task")
    late = started(assessment, "Bo Late", "late@example.com")

    assert [set(starter_tree(each).files) for each in (early, late)] == [set(FILES), {"b"}]


def test_a_private_address_is_not_called(candidate, host, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    save(candidate.assessment, host, "task")

    problem = starter_problem(candidate.assessment)
    assert "private address" in problem
    assert "will be missing" in problem
    assert "private address" in starter_tree(candidate).altered[""]
    assert host.asked == []


@pytest.mark.parametrize(
    ("name", "cause"), [("nowhere", "404"), ("page", "does not answer as"), ("task", "MB")]
)
def test_a_failure_is_explained(assessment, host, monkeypatch, name, cause):
    monkeypatch.setattr(repositories, "MAX_BYTES", 500)
    save(assessment, host, name)

    assert cause in starter_problem(assessment)
