"""`status` tries the tool's own protocol through the real gateway, before the clock starts."""

import shutil

import httpx
import pytest

from tests.real_tools.provider import Provider
from tests.support.project_folder import Folder
from tests.support.services import eventually, free_port

pytestmark = pytest.mark.slow


def set_up(server, tmp_path, tool, url, kind):
    upstream = server.add_upstream(url + ("/v1" if kind == "openai" else ""), kind)
    candidate = server.enrol(server.add_assessment(upstream)).consent()
    folder = Folder(tmp_path, server.url)
    folder.set_up(candidate.key, "--tool", tool)
    return folder, candidate


@pytest.mark.parametrize(
    ("tool", "kind", "path"),
    [
        ("claude-code", "anthropic", "messages"),
        ("codex", "openai", "responses"),
        ("aider", "openai", "completions"),
        ("gemini-cli", "gemini", ":generateContent"),
    ],
)
def test_it_speaks_as_the_tool_would_until_start(server, tmp_path, tool, kind, path):
    with Provider(tmp_path) as provider:
        folder, candidate = set_up(server, tmp_path, tool, provider.url, kind)
        assert "answered through your key" in folder.script("status")
        route = f"enrollments/{candidate.id}/exchanges/"
        assert len(eventually(lambda: server.api.get(route).json()["results"])) == 1
        assert [asked.endswith(path) for asked in provider.paths] == [True]
        assert eventually(
            lambda: "Waiting for your first request" in httpx.get(candidate.link).text
        )

        candidate.start()
        assert "Not tried, since you have started" in folder.script("status")
        assert provider.calls == 1


def test_a_failure_comes_with_what_to_do(server, tmp_path):
    dead = f"http://127.0.0.1:{free_port()}"
    folder, candidate = set_up(server, tmp_path, "codex", dead, "openai")
    output = folder.script("status", succeeds=False)
    assert "did not answer as Codex needs" in output
    assert "What to do: This is not your fault" in output

    server.api.patch(f"enrollments/{candidate.id}/", json={"models": ["o9"]}).raise_for_status()
    assert "Run the set-up again with --model" in folder.script("status", succeeds=False)
    folder.environment["PATH"] = str(tmp_path)
    (tmp_path / "git").symlink_to(shutil.which("git"))
    assert "codex is not installed" in folder.script("status", succeeds=False)
