"""Times by the server's clock, since this machine's may be wrong, or be corrected half way."""

from __future__ import annotations

import functools
import subprocess
import sys
import time
import uuid
from datetime import datetime
from pathlib import Path

from assessments.portal.setup.script.files import Json


@functools.cache
def boot_id() -> str:
    """Uptimes can be compared while this stays the same: one boot, or else one process."""
    try:
        if sys.platform == "darwin":
            command = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
            return subprocess.run(command, capture_output=True, check=True).stdout.decode().strip()
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except (OSError, subprocess.CalledProcessError):
        return uuid.uuid4().hex


def uptime() -> float:
    """Seconds on a clock that nobody sets, and that runs on while the machine sleeps."""
    # Linux has the first. On macOS the second counts sleep, as the fallback does on Windows.
    for name in ("CLOCK_BOOTTIME", "CLOCK_MONOTONIC"):
        if sys.platform != "win32" and hasattr(time, name):
            return time.clock_gettime(getattr(time, name))
    return time.monotonic()


def stamp(sync: Json | None = None) -> Json:
    """This moment. `sync` is the last moment at which the server told its time."""
    now = {"wall": time.time(), "uptime": uptime(), "boot": boot_id()}
    return {**now, "server": server_time(now, sync)} if sync else now


def server_time(moment: Json, sync: Json) -> float:
    if moment.get("boot") == sync["boot"]:
        return float(sync["server"] + moment["uptime"] - sync["uptime"])
    return float(moment.get("server") or sync["server"] + moment["wall"] - sync["wall"])


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def format_time(seconds: float) -> str:
    whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(seconds)))
    return f"{whole}.{int(seconds % 1 * 1e6):06}Z"
