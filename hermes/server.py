"""Running uvicorn. Imports no Django, so that a gateway-only process stays small."""

import json
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from hermes.processes import Child, become, supervised

# How long open streams may take to finish after SIGTERM.
DRAIN_SECONDS = 600
# Longer than Caddy keeps an idle connection, two minutes, so that it never reuses a closed one.
KEEP_ALIVE_SECONDS = 135


def become_gateway(
    app: str, host: str, port: int, workers: int, children: Sequence[Child]
) -> NoReturn:
    become(["serve", "--as-gateway", json.dumps([app, host, port, workers, children])], children)


def run_gateway(plan: str) -> None:
    """Where `become_gateway` carries on."""
    app, host, port, workers, children = json.loads(plan)
    run_server(app, host, port, workers, [Child(*child) for child in children])


def run_server(app: str, host: str, port: int, workers: int, children: Sequence[Child]) -> None:
    """`app` names a function of `hermes.asgi`."""
    # Imported here, so that the processes forked from `serve` do not hold it.
    import uvicorn

    from proxy.gateway.serving import Protocol, Server

    # uvicorn raises the signal again once it has drained; this lets the caller clean up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    options: dict[str, Any] = {
        "app": f"hermes.asgi:{app}",
        "factory": True,
        "host": host,
        "port": port,
        "workers": workers,
        "http": Protocol,
        "lifespan": "on",
        "ws": "none",
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "backlog": 4096,
        "timeout_keep_alive": KEEP_ALIVE_SECONDS,
        "timeout_graceful_shutdown": DRAIN_SECONDS,
    }
    with supervised(children), suppress(KeyboardInterrupt):
        if workers > 1:
            uvicorn.run(**options)
            return
        server = Server(uvicorn.Config(**options))
        server.run()
        if not server.started:
            sys.exit(1)


def allow_many_connections() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65_536 if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
