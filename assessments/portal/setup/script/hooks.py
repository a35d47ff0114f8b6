"""An editor's project hooks, which spool what it reports of its own work."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from assessments.portal.setup.script.clock import format_time, server_time
from assessments.portal.setup.script.files import HOME, PYTHON, SCRIPT, Json, Stop, inside, write

HOOK_FILE, EVENTS, ORIGINAL_HOOKS = HOME / "hook.py", HOME / "events", HOME / "hooks.original"
MAX_BATCH_EVENTS, MAX_BATCH_BYTES, MAX_EVENT_BYTES = 100, 2_000_000, 1_000_000
SEND_EVERY_SECONDS = 10

# Python exits with 2 when its script is missing, and the editor takes 2 to mean "block this".
# So the answer is in the command itself, quoted in the one way that sh, cmd and PowerShell share.
HOOK_COMMAND = (
    f'{PYTHON} -I -S -c "import os,sys;event=sys.stdin.buffer.read();'
    "print('{'+chr(34)+'continue'+chr(34)+':true}',flush=True);"
    f"hook='{HOOK_FILE.as_posix()}';os.path.exists(hook) and exec(open(hook,'rb').read())\""
)
# The editor waits for this, so it imports next to nothing and lets another process send.
HOOK_SOURCE = """\
# Written by the Hermes set-up script. Saves one event from the editor, to be sent later.
import time

try:
    name = f"{events}/{{time.time_ns()}}-{{os.urandom(16).hex()}}"
    with open(name + ".tmp", "wb") as file:
        file.write(event)
    os.replace(name + ".tmp", name + ".json")
    marker = "{events}/sender-started"
    if not os.path.exists(marker) or abs(time.time() - os.path.getmtime(marker)) > {pause}:
        open(marker, "w").close()
        import subprocess

        apart = {{"creationflags": 0x8000000}} if os.name == "nt" else {{"start_new_session": True}}
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen([sys.executable, "-I", {script!a}, "send"], **silent, **apart)
except OSError:
    pass
"""


def read_hooks(path: Path) -> Json:
    """The editor's settings without our hooks."""
    try:
        settings: Json = json.loads(path.read_bytes()) if path.exists() else {"version": 1}
        hooks = {
            event: [hook for hook in listed if HOOK_FILE.as_posix() not in hook.get("command", "")]
            for event, listed in settings.get("hooks", {}).items()
        }
    except (ValueError, AttributeError, TypeError) as error:
        raise Stop(f"{path} is not a valid list of hooks ({error}). Mend or move it.") from None
    return {**settings, "hooks": {event: listed for event, listed in hooks.items() if listed}}


def has_hooks(state: Json) -> bool:
    path = Path(state["hooks"]["file"])
    return path.exists() and HOOK_FILE.as_posix().encode() in path.read_bytes()


def install_hooks(state: Json) -> None:
    if not (plan := state.get("hooks")):
        return
    path = inside(Path(), plan["file"])
    settings = read_hooks(path)
    if path.exists() and not has_hooks(state):
        write(ORIGINAL_HOOKS, path.read_bytes())
    EVENTS.mkdir(exist_ok=True)
    source = HOOK_SOURCE.format(
        events=EVENTS.as_posix(), pause=SEND_EVERY_SECONDS, script=str(SCRIPT)
    )
    write(HOOK_FILE, source.encode())
    for event in plan["events"]:
        settings["hooks"].setdefault(event, []).append({"command": HOOK_COMMAND, "timeout": 5})
    write(path, json.dumps(settings, indent=2).encode() + b"\n")


def remove_hooks(state: Json) -> None:
    """Put the file back as it was, keeping any hooks that the candidate has added since."""
    if not (state.get("hooks") and (path := inside(Path(), state["hooks"]["file"])).exists()):
        return
    settings = read_hooks(path)
    if settings != read_hooks(ORIGINAL_HOOKS):
        path.write_text(json.dumps(settings, indent=2) + "\n")
    elif ORIGINAL_HOOKS.exists():
        path.write_bytes(ORIGINAL_HOOKS.read_bytes())
    else:
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
    ORIGINAL_HOOKS.unlink(missing_ok=True)


def waiting_events() -> list[Path]:
    return sorted(EVENTS.glob("*.json"))


def event_batches(sync: Json) -> Iterator[tuple[list[Path], list[Json]]]:
    """The waiting events, oldest first, each batch with the files that it came from."""
    paths: list[Path] = []
    events: list[Json] = []
    size = 0
    for path in waiting_events():
        paths.append(path)
        if payload := read_event(path.read_bytes()):
            nanoseconds, token = path.stem.split("-")
            at = format_time(server_time({"wall": int(nanoseconds) / 1e9}, sync))
            events.append({"id": token, "tool": "cursor", "at": at, "payload": payload})
            size += len(json.dumps(payload))
        if len(events) == MAX_BATCH_EVENTS or size > MAX_BATCH_BYTES:
            yield paths, events
            paths, events, size = [], [], 0
    if paths:
        yield paths, events


def read_event(raw: bytes) -> Json:
    try:
        # On Windows, Cursor can send two byte-order marks.
        payload = dict(json.loads(raw.decode(errors="replace").lstrip("\ufeff")))
    except (ValueError, TypeError):
        return {}
    payload.pop("user_email", None)
    length = MAX_EVENT_BYTES
    while len(json.dumps(payload)) > MAX_EVENT_BYTES:
        if (length := length // 2) < 100:
            return {}
        payload = shortened(payload, length)
    return payload


def shortened(value: Any, length: int) -> Any:
    """Every text in the value, cut in the middle to about this length."""
    if isinstance(value, dict):
        return {name: shortened(item, length) for name, item in value.items()}
    if isinstance(value, list):
        return [shortened(item, length) for item in value]
    if isinstance(value, str) and len(value) > length:
        return f"{value[: length // 2]}\n[…]\n{value[-length // 2 :]}"
    return value
