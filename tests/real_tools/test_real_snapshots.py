"""A session with a real coding tool and a person's own edits, read back through the staff API."""

import io
import json
import shlex
import shutil
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.real_tools.provider import declared, event, messages, responses
from tests.support.install import Install
from tests.support.isolation import rerun_isolated
from tests.support.project_folder import Folder
from tests.support.services import eventually

pytestmark = pytest.mark.real_tools

LONG = (
    "def allow(tokens_in_the_bucket, tokens_that_are_wanted, seconds_since_the_last_refill, "
    "refill_rate):"
)
BODY = "    return tokens_in_the_bucket > tokens_that_are_wanted"
REFILLED = (
    "    return tokens_in_the_bucket + seconds_since_the_last_refill > tokens_that_are_wanted"
)
TITLE, RETITLED = "A sample rate limiter.", "A title that the agent will take back."


class ClaudeCode:
    slug, kind, program, speak = "claude-code", "anthropic", "claude", staticmethod(messages)
    options = "--allowedTools Bash --permission-mode acceptEdits -p"
    agent_tool = "Bash"

    def create(self, path, lines):
        return [("Write", {"file_path": str(path), "content": "\n".join(lines) + "\n"})]

    def edit(self, path, old, new):
        change = {"file_path": str(path), "old_string": old, "new_string": new}
        return [("Read", {"file_path": str(path)}), ("Edit", change)]

    def shell(self, command):
        return [("Bash", {"command": command})]


class Codex:
    slug, kind, program, speak = "codex", "openai", "codex", staticmethod(responses)
    # Its narrower sandbox keeps .git read-only, and this session commits.
    options = "exec --sandbox danger-full-access"
    agent_tool = "exec"

    def create(self, path, lines):
        return self.patch(f"*** Add File: {path}", *(f"+{line}" for line in lines))

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}", "@@", f"-{old}", f"+{new}")

    def patch(self, *lines):
        patch = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
        return [("exec", f"text(await tools.apply_patch({json.dumps(patch)}));")]

    def shell(self, command):
        return [("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}));")]


class Model(ThreadingHTTPServer):
    """Answers the agent with the next step of `steps`, a generator that may wait and edit."""

    def __init__(self, tool):
        super().__init__(("127.0.0.1", 0), Handler)
        self.tool, self.steps, self.calls, self.failure = tool, iter(()), 0, None
        self.url = f"http://127.0.0.1:{self.server_port}" + ("/v1" if tool.kind == "openai" else "")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def next_step(self, body):
        items = body["input"] if isinstance(body.get("input"), list) else []
        offered = dict(declared([body.get("tools"), *(item.get("tools") for item in items)]))
        try:
            return next(self.steps, "Done.") if self.tool.agent_tool in offered else "Done."
        except AssertionError as error:
            self.failure = error
            return "Stopped."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            reply = {"input_tokens": 100}
        else:
            reply = self.server.tool.speak(body, self.server.next_step(body))
        streamed = isinstance(reply, list)
        data = "".join(map(event, reply)) if streamed else json.dumps(reply)
        self.server.calls += 1
        for name in ("toolu_1", "call_1", "msg_1", "resp_1", "item_custom_tool_call"):
            data = data.replace(f'"{name}"', f'"{name}_{self.server.calls}"')
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(data.encode())))
        self.end_headers()
        self.wfile.write(data.encode())

    def log_message(self, *_):
        pass


class Session:
    def __init__(self, tool, folder, api, record):
        self.tool, self.folder, self.api, self.record = tool, folder, api, record
        self.expected = []

    def snapshots(self):
        return self.api.get(f"{self.record}snapshots/").json()["results"]

    def steps(self):
        return [
            (s["commit"] and s["commit"]["message"], {f["path"]: f["origin"] for f in s["files"]})
            for s in self.snapshots()
        ]

    def expect(self, files, commit=None):
        """Wait for the snapshot, as a model's thinking would, so that each step has its own."""
        self.expected.append((commit, files))
        eventually(lambda: len(self.snapshots()) >= len(self.expected))

    def first_turn(self):
        limiter = self.folder.path / "limiter.py"
        yield from self.tool.create(limiter, [LONG, BODY])
        self.expect({"limiter.py": "agent"})
        self.folder.write("notes.md", b"Typed while the model was thinking.\n")
        self.expect({"notes.md": "outside"})
        yield from self.tool.edit(limiter, BODY, REFILLED)
        self.expect({"limiter.py": "agent"})

    def mend_by_hand(self):
        mended = self.folder.files()["limiter.py"].replace(b" > ", b" >= ")
        self.folder.write("limiter.py", mended)
        self.expected.append((None, {"limiter.py": "outside"}))

    def second_turn(self):
        tool = self.tool
        yield from tool.shell(f"{shlex.quote(sys.executable)} -m ruff format limiter.py")
        self.expect({"limiter.py": "agent"})
        yield from tool.shell("git add --all && git commit -qm 'Add a limiter'")
        self.expect({}, commit="Add a limiter")
        yield from tool.edit(self.folder.path / "README.md", TITLE, RETITLED)
        self.expect({"README.md": "agent"})
        yield from tool.shell("git checkout -- README.md")
        self.expect({"README.md": "agent"})
        yield from tool.shell("mv limiter.py bucket.py")
        self.expect({"bucket.py": "agent"})
        yield from tool.shell("git worktree add -q trees/clock")
        yield from tool.create(self.folder.path / "trees/clock/clock.py", ["from time import time"])
        self.expect({"clock.py": "agent"})
        yield from tool.shell("cd trees/clock && git add . && git commit -qm 'Add a clock'")
        self.expect({}, commit="Add a clock")

    def archive(self, route):
        with zipfile.ZipFile(io.BytesIO(self.api.get(self.record + route).content)) as zipped:
            return {name: zipped.read(name) for name in zipped.namelist()}


@pytest.mark.parametrize("tool", [ClaudeCode(), Codex()], ids=lambda tool: tool.slug)
def test_each_change_is_recorded_with_its_origin(tool, request, tmp_path):
    if not shutil.which(tool.program):
        pytest.skip(f"{tool.program} is not on PATH")
    if rerun_isolated(request):
        return
    with Install(tmp_path / "hermes") as hermes, Model(tool) as model:
        hermes.start()
        upstream = hermes.add_upstream(model.url, tool.kind)
        candidate = hermes.enrol(hermes.add_assessment(upstream, record_workspace=True)).consent()
        folder = Folder(tmp_path, hermes.url)
        folder.commit({"README.md": f"{TITLE}\n".encode()})
        folder.set_up(candidate.key, "--tool", tool.slug)
        assert "answered through your key" in folder.script("status")
        candidate.start()
        session = Session(tool, folder, hermes.api, f"enrollments/{candidate.id}/")

        def prompt(words, steps):
            model.steps = steps
            output = folder.script("run", *tool.options.split(), words)
            assert not model.failure, (session.steps(), output)
            assert "Hermes:" not in output.replace("provider: hermes", "")

        prompt("Write a rate limiter.", session.first_turn())
        session.mend_by_hand()
        prompt("Format it, commit it and add a clock.", session.second_turn())
        try:
            eventually(lambda: session.steps() == session.expected, 30)
        finally:
            assert session.steps() == session.expected

        rename = session.snapshots()[-3]["files"][0]
        assert (rename["added"], rename["removed"]) == (0, 0)
        assert "Included: 1 changed file in the worktree" in folder.script("submit", "--yes")
        on_disk = folder.files()
        assert on_disk["bucket.py"].startswith(b"def allow(\n")
        project = {name: on_disk[name] for name in ("README.md", "notes.md", "bucket.py")}
        assert session.archive(f"snapshots/{session.snapshots()[-3]['id']}/archive/") == project
        clock = {"clock.py": on_disk["trees/clock/clock.py"]}
        assert session.archive("submission/archive/") == project | clock
