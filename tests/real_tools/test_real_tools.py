"""Real coding tools, configured by the set-up script, through Hermes to a scripted provider.

The tools are found on PATH, and one that is missing is skipped. docs/architecture.md installs them.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from tests.real_tools.provider import DONE, FILE_NAME, LINE, TESTS, Provider
from tests.support.install import Install
from tests.support.isolation import rerun_isolated
from tests.support.services import eventually

pytestmark = pytest.mark.real_tools

PROMPT = "Please write a small greeting program."
AIDER = (
    "--yes-always --no-check-update --no-show-model-warnings --no-show-release-notes "
    f"--auto-test --test-cmd '{TESTS}' --message"
)
# One of them fails, since aider tells the model only of a run that does.
OWN_TESTS = """import unittest

class Sample(unittest.TestCase):
    def test_passes(self):
        import greeting

    def test_fails(self):
        self.fail()
"""
# A stand-in at a cloud's address is set up for Responses, as OpenAI's own is.
RESPONSES = "openai on Responses"
# By test id: the set-up, the provider's kind, the program, and how it takes one prompt unattended.
RUNS = {
    "claude-code": ("claude-code", "anthropic", "claude", "--allowedTools=Bash,Write -p"),
    "codex": ("codex", "openai", "codex", "exec --sandbox workspace-write"),
    "opencode-anthropic": ("opencode", "anthropic", "opencode", "run"),
    "opencode-openai": ("opencode", "openai", "opencode", "run"),
    "opencode-responses": ("opencode", RESPONSES, "opencode", "run"),
    "copilot-anthropic": ("copilot-cli", "anthropic", "copilot", "--allow-all-tools -p"),
    "copilot-openai": ("copilot-cli", "openai", "copilot", "--allow-all-tools -p"),
    "copilot-responses": ("copilot-cli", RESPONSES, "copilot", "--allow-all-tools -p"),
    "aider-openai": ("aider", "openai", "aider", AIDER),
    "aider-anthropic": ("aider", "anthropic", "aider", AIDER),
    "gemini-cli": ("gemini-cli", "gemini", "gemini", "--approval-mode yolo -p"),
    "cline": ("cline", "openai", "cline", ""),
    "continue": ("continue", "openai", "cn", "--auto -p"),
}
# On Chat Completions these send what OpenAI's newest models refuse.
NEED_OLDER_MODEL, OLDER_MODEL = ("copilot-openai", "opencode-openai"), "gpt-4.1"
PROMPT_AND_SIDE_CALL = 2
# What a candidate may well have already. Each would take a careless set-up past the gateway.
ELSEWHERE = "http://127.0.0.1:9"
OWN_VARIABLES = {
    "ANTHROPIC_API_KEY": "sk-ant-sample-personal-key",
    "ANTHROPIC_BASE_URL": ELSEWHERE,
    "OPENAI_API_KEY": "sk-sample-personal-key",
    "OPENAI_BASE_URL": ELSEWHERE,
    "GEMINI_API_KEY": "sample-personal-key",
    "CLAUDE_CODE_USE_MANTLE": "1",
    "COPILOT_PROVIDER_BEARER_TOKEN": "sample-personal-token",
}
OWN_CLAUDE_SETTINGS = {"env": {"ANTHROPIC_BASE_URL": ELSEWHERE}}


class Machine:
    """A candidate's home and project folders."""

    def __init__(self, root):
        self.home, self.project = root / "home", root / "project"
        self.project.mkdir()
        (self.project / "test_greeting.py").write_text(OWN_TESTS)
        (self.home / ".claude").mkdir(parents=True)
        (self.home / ".claude/settings.json").write_text(json.dumps(OWN_CLAUDE_SETTINGS))
        (self.home / ".gitconfig").write_text("[user]\nname = Sample\nemail = a@example.com\n")

    def script(self, *words, **variables):
        basics = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        with (self.home / "output").open("w+") as output:
            process = subprocess.Popen(
                [sys.executable, "hermes_setup.py", *words],
                cwd=self.project,
                env=basics | OWN_VARIABLES | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(240)
            finished = process.poll() is not None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            output.seek(0)
            assert finished, output.read()
            return output.read()


@pytest.mark.parametrize("name", RUNS)
def test_a_real_tool_works_is_recorded_and_stops_at_a_spent_budget(name, request, tmp_path):
    tool, kind, program, options = RUNS[name]
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    if rerun_isolated(request):
        return
    machine, prompt = Machine(tmp_path), ["run", *shlex.split(options), PROMPT]
    with Install(tmp_path / "hermes") as hermes, Provider(machine.project) as provider:
        hermes.start()
        upstream = add_upstream(hermes, provider, kind)
        models = [OLDER_MODEL if name in NEED_OLDER_MODEL else "*"]
        candidate = hermes.enrol(hermes.add_assessment(upstream, models=models)).consent().start()
        record = f"enrollments/{candidate.id}/"
        script = httpx.get(f"{hermes.url}/c/hermes_setup.py").content
        (machine.project / "hermes_setup.py").write_bytes(script)
        setup = ["setup", "--url", hermes.url, "--tool", tool, "--yes"]
        assert "Done." in machine.script(*setup, HERMES_API_KEY=candidate.key)

        output = machine.script(*prompt)
        assert not provider.refusals
        assert (machine.project / FILE_NAME).exists(), output
        assert provider.credentials == {"sk-sample-key"}
        assert provider.limited
        assert kind != RESPONSES or provider.paths == {"responses"}
        assert "We received your first request" in httpx.get(candidate.link).text
        check_transcript(hermes, record, provider.calls)

        hermes.api.patch(record, json={"budget_tokens": 1}).raise_for_status()
        calls = provider.calls
        output = machine.script(*prompt)
        assert "budget of 1 tokens is spent" in " ".join(output.split())
        assert "budget of 1 tokens is spent" in httpx.get(candidate.link).text
        assert provider.calls == calls
        assert 1 <= hermes.log.count('"reason": "budget"') <= PROMPT_AND_SIDE_CALL, output

        assert "Submitted." in machine.script("submit", "--yes")
        files = hermes.api.get(f"{record}submission/").json()["files"]
        matched = {file["path"]: file["matched"] for file in files}
        assert matched == {FILE_NAME: 1, "test_greeting.py": 0}


def add_upstream(hermes, provider, kind):
    if kind != RESPONSES:
        return hermes.add_upstream(provider.url + ("/v1" if kind == "openai" else ""), kind)
    cloud = {"kind": "openai", "service": "foundry", "base_url": f"{provider.url}/openai/v1"}
    hermes.create("upstreams/", name="cloud", api_key="sk-sample-key", **cloud)
    return "cloud"


def check_transcript(hermes, record, calls):
    def all_stored():
        summary = hermes.api.get(record).json()["summary"]
        return summary and summary["exchanges"] == calls and summary["errors"] == 1

    def turns_to_the_end():
        turns = hermes.api.get(f"{record}transcript/").json()["results"]
        ended = any(DONE in turn["text"] and turn["kind"] != "side_call" for turn in turns)
        return ended and any(turn["outcome"] for turn in turns) and turns

    eventually(all_stored)
    turns = eventually(turns_to_the_end)
    assert [(t["text"], t["signal"]) for t in turns if t["kind"] == "prompt"] == [(PROMPT, "")]
    (run,) = (turn for turn in turns if turn["is_test"])
    assert (run["outcome"], run["label"]) == ("failed", "1 failed, 1 passed")
    (edit,) = (turn for turn in turns if turn["kind"] == "edit")
    assert edit["path"].endswith(FILE_NAME)
    assert f"+{LINE}" in edit["text"]
    assert edit["applied"]
