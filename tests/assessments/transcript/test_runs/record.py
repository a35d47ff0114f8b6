"""Runs real test runners on the small projects in `projects/`, and saves what they print.

    python tests/assessments/transcript/test_runs/record.py TOOLS [PROJECT...]

`install.sh TOOLS` installs the runners. Each runs with no network and an empty environment.
A project's `@STEP@` is replaced to make it pass, fail, not compile or hang, so the right reading
of each recording is known from how it was made.
"""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
ISOLATED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec bash -c "$0"']
MAX_SECONDS = 400


def cases(runner):
    """Each is a state of the project, a command, and whether it has a terminal."""
    command = runner["command"]
    for state in ("passing", "failing", "broken"):
        yield state, command, False
        yield state, f"{command} 2>&1 | tail -n {runner.get('tail', 8)}", False
        if state != "broken":
            yield state, command, True
            yield from ((state, other, False) for other in runner.get("also", []))
    yield "interrupted", command, False
    if "empty" in runner:
        yield "empty", runner["empty"], False


def run(command, folder, environment, terminal):
    reader, writer = pty.openpty() if terminal else os.pipe()
    process = subprocess.Popen(
        [*ISOLATED, command],
        cwd=folder,
        env=environment | {"TERM": "xterm-256color" if terminal else "dumb"},
        stdin=subprocess.DEVNULL,
        stdout=writer,
        stderr=writer,
        start_new_session=True,
        # A shell's background job would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(writer)
    printed = bytearray()

    def collect():
        with contextlib.suppress(OSError):
            while chunk := os.read(reader, 65536):
                printed.extend(chunk)

    collector = threading.Thread(target=collect, daemon=True)
    collector.start()
    deadline = time.monotonic() + MAX_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        for marker in folder.rglob("hanging"):
            marker.unlink()
            os.killpg(process.pid, signal.SIGINT)
            deadline = time.monotonic() + 15
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    status = process.wait()
    collector.join(5)
    os.close(reader)
    return printed.decode(errors="replace"), status if status >= 0 else 128 - status


def record(project, tools):
    recordings = []
    with tempfile.TemporaryDirectory() as temporary:
        folder, home = Path(temporary, "project"), Path(temporary, "home")
        home.mkdir()
        programs = [tools / name for name in project.get("path", [])]
        path = ":".join(map(str, [*programs, "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin"]))
        environment = {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8", "TOOLS": str(tools)}
        for name, value in project.get("env", {}).items():
            environment[name] = value.replace("$TOOLS", str(tools))
        planned = [(name, *case) for name, spec in project["run"].items() for case in cases(spec)]
        written = None
        for name, state, command, terminal in sorted(planned, key=lambda case: case[1]):
            if state != written:
                write(project, folder, state)
                if prepare := project.get("prepare"):
                    run(prepare, folder, environment, False)
                written = state
            output, status = run(command, folder, environment, terminal)
            output = output.replace(temporary, "").replace(str(tools), "/opt/tools")
            output = output.replace(f"../{tools.name}/", "../opt/tools/")
            for program in tools.iterdir():
                output = output.replace(str(program.resolve()), f"/opt/tools/{program.name}")
            output = output.replace(sys.base_prefix, "/opt/python")
            output = re.sub(rf"\b{re.escape(socket.gethostname())}\b", "host", output)
            recordings.append(
                {"runner": name, "state": state, "command": command, "terminal": terminal}
                | {"exit_status": status, "output": output}
            )
    return recordings


def write(project, folder, state):
    for name, text in project["files"].items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        step = project["step"]["passing" if state == "empty" else state]
        text = text.replace("@STEP@", step)
        if not file.exists() or file.read_text() != text:
            file.write_text(text)


if __name__ == "__main__":
    for source in sorted((HERE / "projects").glob("*.toml")):
        if source.stem in sys.argv[2:] or not sys.argv[2:]:
            made = record(tomllib.loads(source.read_text()), Path(sys.argv[1]).resolve())
            lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in made)
            (HERE / "recorded" / f"{source.stem}.jsonl").write_text("".join(lines))
            print(source.stem, len(made), flush=True)
