"""Running uvicorn. Imports no Django, so that a gateway-only process stays small."""

import resource
import signal
import sys
from contextlib import suppress

import uvicorn

APPS = {None: "whole", "gateway": "gateway_only", "web": "web_only"}
# How long open streams may take to finish after SIGTERM.
DRAIN_SECONDS = 600
# Longer than Caddy keeps an idle connection, two minutes, so that it never reuses a closed one.
KEEP_ALIVE_SECONDS = 135


def run_server(host: str, port: int, workers: int, only: str | None) -> None:
    _allow_many_connections()
    # uvicorn raises the signal again once it has drained; this lets the caller clean up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.run(
        f"hermes.asgi:{APPS[only]}",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=4096,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )


def _allow_many_connections() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65_536 if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


if __name__ == "__main__":
    run_server(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), "gateway")
