"""The applications that `serve` runs. Each imports only its own half, to stay small."""

import asyncio
import gc
import logging.config
import os
from typing import cast

from django.conf import settings

from hermes.forwarding import PAGES_SOCKET, Forwarder
from hermes.queueing import queue_snapshots
from proxy.gateway.asgi import PLAIN, App, Receive, Scope, Send, respond
from proxy.gateway.config import Config

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hermes.settings")


def whole() -> App:
    """Both halves in one process, for another ASGI server. A slow page delays calls there."""
    return _gateway(beside=django_app())


def front() -> App:
    """The gateway of plain `serve`, which passes pages on to processes of their own."""
    logging.config.dictConfig(settings.LOGGING)
    return _gateway(beside=Forwarder(os.environ[PAGES_SOCKET]))


def gateway_only() -> App:
    """Reads the settings, but loads no Django app and opens no database."""
    logging.config.dictConfig(settings.LOGGING)
    return _gateway(beside=None)


def web_only() -> App:
    django = django_app()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            for step in ("startup", "shutdown"):
                await receive()
                await send({"type": f"lifespan.{step}.complete"})
        elif scope["path"] != "/healthz":
            await django(scope, receive, send)
        elif await asyncio.to_thread(_database_answers):
            await respond(send, 200, b"ok\n", PLAIN)
        else:
            await respond(send, 503, b"The database cannot be reached.\n", PLAIN)

    return app


def _gateway(beside: App | None) -> App:
    from proxy.gateway.hosting import Host

    config = Config(
        live_url=str(settings.LIVE_URL),
        encryption_keys=settings.ENCRYPTION_KEYS,
        metrics_token=settings.METRICS_TOKEN,
    )
    # What is loaded by now stays for good, so collections need not keep visiting it.
    gc.freeze()
    return Host(config, beside)


def django_app() -> App:
    from django.core.asgi import get_asgi_application

    from hermes.body_limit import limit_bodies

    return limit_bodies(queue_snapshots(cast(App, get_asgi_application())))


def _database_answers() -> bool:
    from django.db import Error, connection

    try:
        connection.ensure_connection()
    except Error:
        return False
    finally:
        connection.close()
    return True
